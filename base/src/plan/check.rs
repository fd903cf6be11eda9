//! Refuses settings that would be wrong on any machine.

use crate::settings::{Instance, NamedConstant, Output, Settings};
use crate::util::error::{Error, Result};
use crate::util::identifiers::{is_identifier, is_keyword};

/// Refuses a name that cannot be that of the build's folder and bindings.
pub fn check_name(settings: &Settings, name: &str) -> Result<()> {
    // A static library's name goes to the linker. Any other build's name becomes a Rust module.
    let is_name = if settings.output == Output::StaticLib {
        is_identifier(&name.replace('-', "_"))
    } else {
        is_identifier(name) && !is_keyword(name)
    };
    if is_name {
        return Ok(());
    }
    Err(Error::input(format!(
        "the build's name {name:?} must be an identifier, such as \"kernels\""
    )))
}

/// Refuses settings that contradict each other, before any tool is looked for.
pub fn check_settings(settings: &Settings) -> Result<()> {
    let is_static = settings.output == Output::StaticLib;
    let mut all_options = vec![&settings.common];
    for rule in &settings.per_file {
        all_options.push(&rule.options);
    }
    let mut instances: Vec<&Instance> = Vec::new();
    let mut has_guards = false;
    for options in all_options {
        for constant in &options.constants {
            check_constant(constant)?;
        }
        instances.extend(&options.instances);
        has_guards |= options.guarded == Some(true);
    }

    let complaint = if settings.max_jobs == Some(0) {
        "max_jobs(0) would compile nothing; give 1 or more"
    } else if settings.device_link && settings.output == Output::Ptx {
        "PTX text cannot be device-linked; use `Output::Fatbin`, or turn `device_link` off"
    } else if settings.incremental && (settings.device_link || settings.output != Output::Fatbin) {
        "`incremental` applies only to `Output::Fatbin` without `device_link`; turn it off"
    } else if settings.cuda_runtime.is_some() && !is_static {
        "`cuda_runtime` applies only to `Output::StaticLib`; other outputs link nothing"
    } else if !settings.libraries.is_empty() && !is_static {
        "`link_library` applies only to `Output::StaticLib`; other outputs have no host code"
    } else if settings.libraries.iter().any(|library| library.starts_with("cudart")) {
        "the CUDA runtime is always linked, so `link_library` would make it two; choose its kind with `cuda_runtime`"
    } else if is_static && has_guards {
        "`guarded` applies to the kernels that `launch!` starts, and C++ starts those of a static library; turn it off, or use `Output::Fatbin`"
    } else if is_static && !instances.is_empty() {
        "`instantiate` makes a kernel's binding, and Rust launches no kernel of a static library; launch the instance from its C++ code"
    } else {
        for instance in instances {
            check_instance(instance)?;
        }
        return Ok(());
    };
    Err(Error::input(complaint))
}

fn check_instance(instance: &Instance) -> Result<()> {
    let Instance { expression, rust_name } = instance;
    if expression.contains(['\n', '\r', ';', '#']) || instance.template().is_none() {
        return Err(Error::input(format!(
            "instantiate({expression:?}) is not a template instance such as \"reduce<float, 256>\""
        )));
    }
    match rust_name {
        Some(name) if !is_identifier(name) => Err(Error::input(format!(
            "the name {name:?} given to `instantiate_as` must be an identifier, such as \"reduce_f32\""
        ))),
        _ => Ok(()),
    }
}

fn check_constant(NamedConstant { expression, rust_name }: &NamedConstant) -> Result<()> {
    // The expression is pasted into generated C++. It must not end the code around it, or swallow
    // what follows.
    let count = |part| expression.matches(part).count();
    let is_open = count("(") != count(")") || count("{") != count("}") || count("[") != count("]");
    let escapes = ["\n", "\r", ";", "#", "//", "/*", "\""].iter().any(|part| count(part) > 0);
    if is_open || escapes || expression.trim().is_empty() {
        return Err(Error::input(format!(
            "the constant {expression:?} is not a number's expression such as \"sizeof(Stage<TILE>)\""
        )));
    }
    if !is_identifier(rust_name) {
        let message = format!("the constant {expression:?} cannot be named {rust_name:?} in Rust");
        return Err(
            Error::input(message).help("give `constant_as` an identifier, such as \"TILE\"")
        );
    }
    Ok(())
}
