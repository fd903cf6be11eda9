//! Compiling and describing one file of a static library. A `.c` file is compiled as C, and any
//! other as CUDA.

use super::objects::{Object, ObjectMaker};
use crate::compile::preprocess::{Pass, wrapper};
use crate::compile::probes::Probed;
use crate::compile::products::source_file::{Describer, File};
use warpsmith_base::plan::Unit;
use warpsmith_base::toolkit::Family;
use warpsmith_base::tools::{diagnostics, errors_first};
use warpsmith_base::util::error::{Error, ErrorKind, Result};
use warpsmith_cpp::tokens::{self, Tokens};
use warpsmith_util::lists::sorted;

const RENAME: &str = "a .c file is compiled as C; if it is CUDA or C++, rename it to .cu";

pub(super) fn compile<'u>(
    unit: &'u Unit,
    objects: &ObjectMaker,
    describer: &Describer,
) -> Result<File<'u>> {
    if unit.path.extension().is_none_or(|extension| extension != "c") {
        return as_cuda(unit, objects, describer);
    }
    // A kernel in a C file is refused here, since a C compiler would silently drop one that is
    // under `#ifdef __CUDACC__`.
    let source = std::fs::read(&unit.path).unwrap_or_default();
    if Tokens::new(&tokens::joined(&source)).any(|token| token.is("__global__")) {
        return Err(Error::input(format!("{} has a kernel", unit.name)).help(RENAME));
    }
    match as_c(unit, objects, describer) {
        Err(error) if error.kind() == ErrorKind::Compile => {
            let output = objects.roots.shorten_within(&diagnostics(&error.to_string()));
            let errors = errors_first(&output).unwrap_or(output);
            let message = format!("{errors}\n\ncannot compile {}", unit.name);
            Err(Error::new(ErrorKind::Compile, message).help(RENAME))
        }
        other => other,
    }
}

fn as_cuda<'u>(unit: &'u Unit, objects: &ObjectMaker, describer: &Describer) -> Result<File<'u>> {
    let texts = objects.preprocessor.texts(unit, &cuda_passes(unit, objects.compiler.family()))?;
    let (devices, host) = texts.split_at(texts.len() - 1);
    let probe = || describer.prober.cuda_library_file(unit, devices, &host[0]);
    let (Object { compiled, embedded }, probed) =
        describer.scheduler.both(&|| objects.of_cuda(unit, &texts), &probe)?;
    Ok(File { embedded, ..describer.finish(unit, compiled, &probed, texts)? })
}

/// A pass for each target, and then the host's. Each sees the macros that it would in an `nvcc -c`.
fn cuda_passes(unit: &Unit, family: Family) -> Vec<Pass> {
    let numbers = sorted(unit.targets().iter().map(|target| target.capability.number() * 10));
    let list = numbers.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
    let mut passes = Pass::for_devices(unit);
    for pass in &mut passes {
        pass.arguments =
            vec!["-U__CUDA_ARCH_LIST__".into(), format!("-D__CUDA_ARCH_LIST__={list}")];
        // The flags for an object define macros, such as `__PIC__`.
        pass.flags = family.object_flags().to_vec();
    }
    passes.push(passes[0].for_host());
    passes
}

/// Compiles and describes a C file. If that fails with the kind `Compile`, the error's text is just
/// what the compiler printed.
fn as_c<'u>(unit: &'u Unit, objects: &ObjectMaker, describer: &Describer) -> Result<File<'u>> {
    let for_device = Pass::for_device(unit.codes[0].target());
    let for_cpp = for_device.for_host();
    let flags = objects.compiler.family().object_flags().to_vec();
    let (name, source) = ("C".into(), wrapper::C_SOURCE);
    let for_c = Pass { name, source, flags, may_fail: true, ..for_device };
    let mut texts = vec![objects.preprocessor.text(unit, &for_c)?];
    let Object { compiled, embedded } = objects.of_c(unit, &texts)?;

    // A probe needs the system's headers as C++, so a file that is refused as C++ gets no bindings.
    let mut probed = Probed::default();
    if let Some(mut as_cpp) = objects.preprocessor.text_if_valid(unit, for_cpp)? {
        probed = describer.prober.c_library_file(unit, &texts[0], &as_cpp)?;
        // The warnings of that pass are only about reading C as C++.
        as_cpp.fingerprint.warnings.clear();
        texts.push(as_cpp);
    }
    Ok(File { embedded, ..describer.finish(unit, compiled, &probed, texts)? })
}
