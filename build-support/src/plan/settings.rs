//! Settings that are wrong whatever the machine.

use super::is_identifier;
use crate::builder::{Build, Output};
use crate::error::{Error, Result};

/// Refuses settings that contradict each other, before any tool is looked for.
pub(crate) fn check_settings(build: &Build, name: &str) -> Result<()> {
    let is_static = build.output == Output::StaticLib;
    let all_options =
        || std::iter::once(&build.common).chain(build.per_file.iter().map(|(_, options)| options));
    let instances = || all_options().flat_map(|options| &options.instances);
    let bad_instance = instances().find(|instance| {
        instance.expression.contains(['\n', '\r', ';', '#']) || instance.template().is_none()
    });
    let bad_name = instances()
        .filter_map(|instance| instance.rust_name.as_deref())
        .find(|name| !is_identifier(name));
    let as_identifier = if is_static { name.replace('-', "_") } else { name.to_owned() };

    let complaint = if !is_identifier(&as_identifier)
        || !is_static && crate::bindings::is_keyword(name)
    {
        format!("the build's name {name:?} must be an identifier, such as \"kernels\"")
    } else if build.max_jobs == Some(0) {
        "max_jobs(0) would compile nothing; give 1 or more".into()
    } else if build.device_link && build.output == Output::Ptx {
        "PTX text cannot be device-linked; use `Output::Fatbin`, or turn `device_link` off".into()
    } else if build.cuda_runtime.is_some() && !is_static {
        "`cuda_runtime` applies only to `Output::StaticLib`; other outputs link nothing".into()
    } else if is_static && instances().next().is_some() {
        "`instantiate` makes bindings, which a static library has none of; launch the instance from its C++ code".into()
    } else if let Some(instance) = bad_instance {
        format!(
            "instantiate({:?}) is not a template instance such as \"reduce<float, 256>\"",
            instance.expression
        )
    } else if let Some(name) = bad_name {
        format!(
            "the name {name:?} given to `instantiate_as` must be an identifier, such as \"reduce_f32\""
        )
    } else {
        return Ok(());
    };
    Err(Error::input(complaint))
}
