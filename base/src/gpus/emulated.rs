//! The GPU that `cargo warpsmith emulate` has a build assume in place of the installed ones.

use crate::util::error::{Error, Result};
use crate::world::environment::Environment;
use warpsmith_arch::{ComputeCapability, Target};

/// The variable that has the capability of the GPU on whose emulator the program will run.
pub const EMULATED_GPU_VARIABLE: &str = "WARPSMITH_EMULATED_GPU";

pub(crate) fn emulated(env: &Environment) -> Result<Option<ComputeCapability>> {
    let Some(text) = env.text(EMULATED_GPU_VARIABLE)? else { return Ok(None) };
    match text.parse::<Target>() {
        Ok(target) if target.capability.limits().is_some() => Ok(Some(target.capability)),
        _ => {
            Err(Error::input(format!("{EMULATED_GPU_VARIABLE} is `{text}`, which is no known GPU"))
                .help("set it to one capability, such as 90, or unset it"))
        }
    }
}
