//! The variables through which `cargo warpsmith emulate` passes its options to the library.

use crate::machine::{DEFAULT_STEPS, Options};
use std::env;
use std::path::PathBuf;
use warpsmith_arch::{ComputeCapability, Limits};

const ARCH: &str = "WARPSMITH_EMULATOR_ARCH";
const SEED: &str = "WARPSMITH_EMULATOR_SEED";
const CHECKS: &str = "WARPSMITH_EMULATOR_CHECKS";
const STEPS: &str = "WARPSMITH_EMULATOR_STEPS";
const FINDINGS: &str = "WARPSMITH_EMULATOR_FINDINGS";

pub struct Settings {
    pub limits: &'static Limits,
    pub options: Options,
    /// The value of `CUDA_VISIBLE_DEVICES`.
    pub visible_devices: Option<String>,
}

impl Settings {
    /// An error says which variable is wrong.
    pub fn of_process() -> Result<Self, String> {
        Self::read(&|name| Some(env::var_os(name)?.to_string_lossy().into_owned()))
    }

    fn read(variable: &dyn Fn(&str) -> Option<String>) -> Result<Self, String> {
        let number = |name: &str, default: u64| match variable(name) {
            None => Ok(default),
            Some(text) => text.parse().map_err(|_| format!("{name} is `{text}`, and not a number")),
        };
        let arch = number(ARCH, 90)?;
        let capability = ComputeCapability::from_number(arch.try_into().unwrap_or(0));
        let Some(limits) = capability.limits() else {
            return Err(format!("{ARCH} is {arch}, which is no GPU's capability"));
        };
        let checks = match number(CHECKS, 1)? {
            0 => false,
            1 => true,
            other => return Err(format!("{CHECKS} is {other}, and not 0 or 1")),
        };
        let steps = number(STEPS, DEFAULT_STEPS)?;
        if steps == 0 {
            return Err(format!("{STEPS} is 0, so no kernel could run"));
        }
        let options = Options { seed: number(SEED, 0)?, checks, steps };
        Ok(Self { limits, options, visible_devices: variable("CUDA_VISIBLE_DEVICES") })
    }
}

/// The file to which findings are appended, so that they fail the command.
pub fn findings_file() -> Option<PathBuf> {
    env::var_os(FINDINGS).map(PathBuf::from)
}

#[test]
fn a_wrong_variable_is_named() {
    let with = |name: &str, value: &str| {
        Settings::read(&|asked| (asked == name).then(|| value.to_owned()))
    };
    for (name, value) in [(ARCH, "42"), (ARCH, "sm"), (SEED, "-1"), (CHECKS, "2"), (STEPS, "0")] {
        let error = with(name, value).err().unwrap();
        assert!(error.starts_with(name) && error.contains(value), "{error}");
    }
    assert_eq!(with(ARCH, "86").unwrap().limits.threads_per_sm, 1536);
    assert!(!with(CHECKS, "0").unwrap().options.checks);
}
