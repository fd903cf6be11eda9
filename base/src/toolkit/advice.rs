//! Suggests remedies for the compiler failures whose own messages mislead.

use super::installed::Toolkit;
use super::libraries::install_advice;
use super::platform::Platform;
use crate::world::environment::Environment;
use crate::world::process::Finished;
use warpsmith_util::bytes::words;

/// The remedy for a toolkit whose components come from different releases.
pub const REINSTALL: &str = "install all parts from one release, into an empty folder: \
    `cargo warpsmith toolkit install`, or pip's `cuda-toolkit[nvcc,cudart,cccl,crt,nvvm]==13.0.*`";

const LIMIT_TARGETS: &str = "if this file needs newer GPUs, say so with `.min_arch(..)` or \
    `.only_archs(..)`; `.for_files(..)` sets them for one file";

/// The remedy where glibc declares `rsqrt` as `noexcept` and CUDA's `math_functions.h` does not:
/// <https://github.com/NixOS/nixpkgs/pull/484031>.
const NEWER_GLIBC: &str = "glibc 2.42 and later declare rsqrt, which toolkits before CUDA 13.2 \
    declare differently. `cargo warpsmith toolkit install` installs one that suits; name it in NVCC. \
    To keep this one, pass a header that renames glibc's with `-Xcompiler=-include,shim.h`, \
    as docs/environment.md shows";

/// Pairs of a text in a tool's output and the remedy for it. The first match wins.
const BY_MESSAGE: [(&str, &str); 16] = [
    (
        "fatal error: cudnn",
        "cuDNN is no part of a toolkit: install pip's `nvidia-cudnn-cu13` (or `-cu12`), and pass its `include` folder to `.include(..)`",
    ),
    ("previous function \"rsqrt", NEWER_GLIBC),
    ("CUDA compiler and CUDA toolkit headers are incompatible", REINSTALL),
    ("Unsupported .version", REINSTALL),
    (
        "unsupported Microsoft Visual Studio version",
        "this toolkit is older or newer than your Visual Studio allows: \
        update the toolkit, or set NVCC_CCBIN to the cl.exe of a version that it supports",
    ),
    (
        "Cannot find compiler 'cl.exe'",
        "install Visual Studio's C++ build tools, or set NVCC_CCBIN to cl.exe",
    ),
    (
        "redefinition of argument 'compiler-bindir'",
        "this nvcc is a wrapper that picks the host compiler itself; unset NVCC_CCBIN",
    ),
    (
        "-fmacro-prefix-map",
        "the host compiler is too old; set NVCC_CCBIN to g++ 8, clang++ 10 or later",
    ),
    (
        "Unresolved extern function",
        "to call device functions in other files, use `.device_link(true)`",
    ),
    (
        "requires separate compilation mode",
        "to launch kernels from a kernel, use `.device_link(true)`",
    ),
    ("No space left on device", "free some disk space and build again"),
    ("not supported for this GPU architecture", LIMIT_TARGETS),
    ("requires .target sm_", LIMIT_TARGETS),
    ("not supported on .target", LIMIT_TARGETS),
    ("nvcuda::wmma::fragment", LIMIT_TARGETS),
    // Some releases report a missing `wmma::fragment` without naming the type.
    ("incomplete type is not allowed", LIMIT_TARGETS),
];

/// Returns a remedy for a tool's failure, if its cause is a known one.
pub fn advice(finished: &Finished, toolkit: &Toolkit, env: &Environment) -> Option<String> {
    let output = &finished.output;
    if ran_out_of_memory(finished) {
        return Some(
            "the compiler was killed, probably for lack of memory: one heavy kernel can take 5 GB. \
             Lower Cargo's -j or `.max_jobs(..)`; finished steps are kept"
                .into(),
        );
    }
    if let Some(remedy) =
        unsupported_compiler(output, env).or_else(|| missing_library(output, toolkit))
    {
        return Some(remedy);
    }
    let (_, remedy) = BY_MESSAGE.iter().find(|(sign, _)| output.contains(sign))?;
    Some((*remedy).to_owned())
}

/// Whether the output has an error at a line of code. A compiler that crashed, or could not write
/// its output, reports none.
pub(crate) fn blames_the_code(finished: &Finished) -> bool {
    let is_about_a_line = |line: &str| {
        line.contains("): error") || line.contains(": error: ") || line.contains("; error ")
    };
    finished.output.lines().any(is_about_a_line)
}

/// Whether a tool seems to have died for lack of memory, which usually means by SIGKILL.
pub(crate) fn ran_out_of_memory(finished: &Finished) -> bool {
    const SIGNS: [&str; 6] =
        ["--error 0x89", "signal 9", "Killed", "std::bad_alloc", "out of memory", "Out of memory"];
    #[cfg(unix)]
    if std::os::unix::process::ExitStatusExt::signal(&finished.status) == Some(9) {
        return true;
    }
    // Diagnostics quote the user's code, which may contain the same words by chance.
    let is_about_code = |line: &str| {
        line.starts_with(' ') || [": error", ": warning"].iter().any(|mark| line.contains(mark))
    };
    let mut from_tools = finished.output.lines().filter(|line| !is_about_code(line));
    finished.status.code() == Some(137)
        || from_tools.any(|line| SIGNS.iter().any(|sign| line.contains(sign)))
}

/// If a header of one of NVIDIA's libraries was not found, says how to install that library.
fn missing_library(output: &str, toolkit: &Toolkit) -> Option<String> {
    // gcc and MSVC use the first wording, and clang the second.
    let signs = ["No such file or directory", "' file not found"];
    let line = output.lines().find(|line| signs.iter().any(|sign| line.contains(sign)))?;
    let (_, about_header) = line.split_once("fatal error")?;
    words(about_header).find_map(|word| install_advice(word, toolkit))
}

/// If nvcc refused the host compiler as too new, says which one to use instead.
fn unsupported_compiler(output: &str, env: &Environment) -> Option<String> {
    let bound_after =
        |phrase: &str| words(output.split_once(phrase)?.1).next()?.parse::<u32>().ok();
    let (compiler, newest) = match bound_after("gcc versions later than") {
        Some(newest) => (Platform::of(env).tool_prefix() + "g++", newest),
        None => ("clang++".into(), bound_after("clang version must be less than")?.checked_sub(1)?),
    };
    let installed =
        (8..=newest.min(99)).rev().find_map(|version| env.which(format!("{compiler}-{version}")));
    Some(match installed {
        Some(path) => format!(
            "this toolkit needs {compiler} {newest} or older: set NVCC_CCBIN={}",
            path.display()
        ),
        None => format!(
            "this toolkit needs {compiler} {newest} or older: install one and name it in NVCC_CCBIN, or use a newer toolkit"
        ),
    })
}
