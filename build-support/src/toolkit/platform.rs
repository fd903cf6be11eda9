//! The platform that the crate is built for.

use super::family::Family;
use crate::world::environment::Environment;

#[derive(Clone, Debug)]
pub(crate) struct Platform {
    /// Cargo's target triple; empty outside Cargo.
    pub triple: String,
    /// Whether the program is for another kind of machine, whose GPUs cannot be asked.
    pub is_cross: bool,
    pub is_aarch64: bool,
    pub family: Family,
}

impl Platform {
    pub fn of(env: &Environment) -> Self {
        let Some(triple) = env.cargo("TARGET") else {
            let family = if cfg!(target_env = "msvc") {
                Family::Msvc { static_crt: false }
            } else {
                Family::Gnu
            };
            let is_aarch64 = cfg!(target_arch = "aarch64");
            return Self { triple: String::new(), is_cross: false, is_aarch64, family };
        };
        // On Windows, nvcc works with no other compiler.
        let family = if triple.contains("windows") {
            let features = env.cargo("CARGO_CFG_TARGET_FEATURE").unwrap_or_default();
            Family::Msvc { static_crt: features.contains("crt-static") }
        } else {
            Family::Gnu
        };
        Self {
            triple: triple.to_owned(),
            is_cross: env.cargo("HOST").is_some_and(|host| machine(host) != machine(triple)),
            is_aarch64: triple.starts_with("aarch64"),
            family,
        }
    }

    /// What the names of its GNU tools start with on this machine, such as `aarch64-linux-gnu-`.
    pub fn tool_prefix(&self) -> String {
        if self.is_cross { self.triple.replace("-unknown", "") + "-" } else { String::new() }
    }
}

/// A triple's processor, and whether it is Windows. Another C library is the same machine.
fn machine(triple: &str) -> (Option<&str>, bool) {
    (triple.split('-').next(), triple.contains("windows"))
}
