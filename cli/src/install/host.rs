//! The oldest CUDA 13 that suits this machine's C++ compiler and C library.
//!
//! The oldest, since PTX from a toolkit needs a driver at least as new.

use std::process::{Command, Stdio};
use warpsmith_arch::CudaVersion;
use warpsmith_build::internal::Environment;

/// A macro of the host compiler, the value from which on it rules out older releases, the first
/// release that works, and the reason.
const NEEDS: [(&str, u32, CudaVersion, &str); 2] = [
    ("__GNUC__", 16, CudaVersion::new(13, 4), "gcc 16 or later"),
    ("__GLIBC_MINOR__", 42, CudaVersion::new(13, 2), "glibc 2.42 or later"),
];

/// The release, and what makes an older one unfit.
pub(super) fn suitable_release(env: &Environment) -> (CudaVersion, Option<&'static str>) {
    let macros = predefined_macros(env).unwrap_or_default();
    let value_of = |name| {
        macros.lines().find_map(|line| {
            line.strip_prefix(&format!("#define {name} "))?.trim().parse::<u32>().ok()
        })
    };
    match NEEDS.iter().find(|(name, from, ..)| value_of(name) >= Some(*from)) {
        Some((.., release, reason)) => (*release, Some(reason)),
        None => (CudaVersion::new(13, 0), None),
    }
}

/// The headers are asked, and not the running system, since a sysroot may differ from it.
fn predefined_macros(env: &Environment) -> Option<String> {
    let named = ["NVCC_CCBIN", "CUDAHOSTCXX"]
        .into_iter()
        .filter_map(|name| env.unwatched(name)?.to_str().filter(|named| !named.is_empty()));
    let mut choices =
        named.flat_map(|named| [named.to_owned(), format!("{named}/gcc")]).chain(["gcc".into()]);
    let mut compiler = Command::new(choices.find_map(|name| env.which(name))?);
    compiler.args(["-x", "c++", "-E", "-dM", "-include", "features.h", "-"]).stdin(Stdio::null());
    Some(String::from_utf8_lossy(&compiler.output().ok()?.stdout).into_owned())
}
