//! Joining what each target's compiler said about one file.

use super::model::{Kernel, Module};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::lists::listed;
use std::collections::BTreeMap;
use warpsmith_arch::abi::Param;

/// Fills `module` from one part per code, in the order of its codes. Kernels end up sorted by name.
pub(crate) fn merge(mut module: Module, parts: Vec<Module>) -> Result<Module> {
    let mut kernels: BTreeMap<String, Kernel> = BTreeMap::new();
    let mut variables = BTreeMap::new();
    for part in parts {
        for kernel in part.kernels {
            match kernels.get_mut(&kernel.symbol) {
                Some(known) if kinds(known) != kinds(&kernel) => {
                    return Err(differs(&module, known, &kernel));
                }
                Some(known) => known.variants.extend(kernel.variants),
                None => drop(kernels.insert(kernel.symbol.clone(), kernel)),
            }
        }
        variables
            .extend(part.variables.into_iter().map(|variable| (variable.symbol.clone(), variable)));
    }
    let mut kernels: Vec<Kernel> = kernels.into_values().collect();
    kernels.sort_by(|a, b| a.name.cmp(&b.name));

    // A C++ kernel whose signature varies looks like overloads that never meet in one image.
    for overloads in kernels.chunk_by(|a, b| a.name == b.name) {
        let meets = |a: &Kernel, b: &Kernel| {
            a.variants.iter().any(|of_a| b.variants.iter().any(|of_b| of_a.code == of_b.code))
        };
        if let Some(other) = overloads
            .iter()
            .find(|other| !meets(&overloads[0], other) && !other.variants.is_empty())
        {
            return Err(differs(&module, &overloads[0], other));
        }
    }
    module.kernels = kernels;
    module.variables = variables.into_values().collect();
    Ok(module)
}

fn kinds(kernel: &Kernel) -> Vec<Param> {
    kernel.parameters.iter().map(|parameter| parameter.kind).collect()
}

fn differs(module: &Module, a: &Kernel, b: &Kernel) -> Error {
    let describe = |kernel: &Kernel| {
        let codes = listed(kernel.variants.iter().map(|variant| variant.code));
        format!("\n  {codes}: {}, in Rust ({})", kernel.signature(), listed(kinds(kernel)))
    };
    let message = format!(
        "{}: the signature of {} differs between targets:{}{}",
        module.source,
        a.name,
        describe(a),
        describe(b)
    );
    Error::new(ErrorKind::Compile, message)
        .help("one Rust call must suit every target: keep __CUDA_ARCH__ out of parameter types, or use two names")
}
