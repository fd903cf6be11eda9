//! A file's kernels and variables, from its PTX and what the front end declared.

use super::cpp_type::const_first;
use super::front_end::{Declarations, is_from_library};
use super::names::{Demangled, demangle};
use super::ptx::Ptx;
use crate::metadata::{Kernel, Module, Parameter, Variant};
use crate::settings::Instance;
use std::collections::BTreeMap;
use warpsmith_arch::Code;
use warpsmith_arch::abi::Param;

/// Starts the name of a variable that holds the address of a requested template instance.
pub(crate) const INSTANCE_PREFIX: &str = "__warpsmith_instance_";

/// The kernels and variables of one front-end run, and warnings about signatures that could not
/// be read.
pub(crate) fn describe(
    ptx: &Ptx,
    declarations: &Declarations,
    instances: &[Instance],
    code: Code,
) -> (Module, Vec<String>) {
    let mut module = Module { codes: vec![code], ..Module::default() };
    let mut warnings = Vec::new();
    let mut requests: BTreeMap<&str, Vec<&Instance>> = BTreeMap::new();
    for global in &ptx.globals {
        let index = global.symbol.strip_prefix(INSTANCE_PREFIX).and_then(|rest| rest.parse().ok());
        if let Some(instance) = index.and_then(|index: usize| instances.get(index))
            && let Some(symbol) = &global.points_to
        {
            requests.entry(symbol).or_default().push(instance);
        }
    }

    for entry in &ptx.entries {
        let signature = declarations.signature(entry, ptx);
        let name = signature.as_ref().map_or(entry.symbol.clone(), |found| found.name.clone());
        let requested = requests.get(entry.symbol.as_str());
        // A header's kernels are all templates, and users have namespaces called `cuda` too.
        let is_foreign = name.ends_with('>') && is_from_library(&name) && !name.starts_with("__");
        if is_foreign && requested.is_none() {
            continue;
        }
        let mut aliases =
            requested.into_iter().flatten().filter_map(|instance| instance.rust_name.as_ref());
        let alias = aliases.next().cloned();
        if let Some(first) = &alias
            && let Some(second) = aliases.find(|other| *other != first)
        {
            warnings.push(format!(
                "warning: `instantiate_as` names {name} both {first} and {second}; it is {first}"
            ));
        }
        let typed =
            signature.and_then(|found| declarations.parameters(entry, &found.parameter_types));
        let parameters = typed.unwrap_or_else(|| {
            warnings.push(format!(
                "warning: the parameter types of {name} could not be read, so `launch!` checks \
                 only their sizes"
            ));
            entry.parameter_sizes.iter().copied().map(known_by_size).collect()
        });
        module.kernels.push(Kernel {
            symbol: entry.symbol.clone(),
            name,
            alias,
            parameters,
            variants: vec![Variant { code, limits: entry.limits, spilled: 0, stack: 0 }],
        });
    }
    module.variables =
        ptx.globals.iter().filter_map(|global| declarations.variable(global)).collect();
    (module, warnings)
}

/// What a symbol alone tells, for a static library's report: parameters only if it is mangled.
pub(crate) fn describe_by_symbol(symbol: &str) -> Kernel {
    let Demangled { name, parameter_types } = demangle(symbol)
        .unwrap_or(Demangled { name: symbol.to_owned(), parameter_types: Vec::new() });
    let parameter = |cpp_type: &String| Parameter {
        name: String::new(),
        cpp_type: const_first(cpp_type),
        kind: Param::Bytes(0),
    };
    Kernel {
        symbol: symbol.to_owned(),
        name,
        parameters: parameter_types.iter().map(parameter).collect(),
        ..Kernel::default()
    }
}

fn known_by_size(size: u32) -> Parameter {
    Parameter {
        name: String::new(),
        cpp_type: format!("/* {size} bytes */"),
        kind: Param::Bytes(size),
    }
}
