//! Describes the platform that the crate is built for, from the variables that Cargo sets.

use super::family::Family;
use crate::world::environment::Environment;

/// The operating system and processor on which the crate's host code will run.
#[derive(Clone)]
pub struct Platform {
    /// Cargo's target triple. It is empty outside a build script.
    pub triple: String,
    /// Whether the program is for another kind of machine, so that this machine's GPUs say nothing
    /// about its targets.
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
        Self::of_triple(triple, env)
    }

    /// The platform of the machine that builds, if only one of it and the target is Windows. nvcc
    /// cannot use the other system's compiler, but device code is the same on both.
    pub fn of_other_system(env: &Environment) -> Option<Self> {
        let (host, target) = (env.cargo("HOST")?, env.cargo("TARGET")?);
        (is_windows(host) != is_windows(target)).then(|| Self::of_triple(host, env))
    }

    fn of_triple(triple: &str, env: &Environment) -> Self {
        // On Windows, nvcc works only with MSVC, even if Rust uses the GNU toolchain.
        let family = if is_windows(triple) {
            let features = env.cargo("CARGO_CFG_TARGET_FEATURE").unwrap_or_default();
            Family::Msvc { static_crt: features.contains("crt-static") }
        } else {
            Family::Gnu
        };
        Self {
            triple: triple.to_owned(),
            is_cross: env.cargo("HOST").is_some_and(|host| !are_one_kind_of_machine(host, triple)),
            is_aarch64: triple.starts_with("aarch64"),
            family,
        }
    }

    /// The prefix of the GNU tools that build for this platform, such as `aarch64-linux-gnu-`. It
    /// is empty unless this is a cross build that uses them.
    pub fn tool_prefix(&self) -> String {
        let uses_them = self.is_cross && self.family == Family::Gnu;
        if uses_them { self.triple.replace("-unknown", "") + "-" } else { String::new() }
    }
}

/// Whether two triples have the same processor, and both or neither are Windows. They may differ in
/// their C library.
fn are_one_kind_of_machine(a: &str, b: &str) -> bool {
    a.split('-').next() == b.split('-').next() && is_windows(a) == is_windows(b)
}

fn is_windows(triple: &str) -> bool {
    triple.contains("windows")
}
