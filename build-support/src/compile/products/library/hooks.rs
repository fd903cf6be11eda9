//! The launch hooks, which detect the launches that the CUDA runtime refuses inside a static
//! library.
//!
//! The stub that nvcc makes for `<<<>>>` discards the runtime's error code. So in the host
//! compiler's last step, macros redirect the runtime's launch functions to hooks. Each hook calls
//! the real function, and records the first error.

use crate::compile::other_targets::EmptyKernel;
use crate::compile::products::source_file::File;
use std::collections::HashMap;
use warpsmith_arch::Code;
use warpsmith_base::cache::Cache;
use warpsmith_base::plan::Unit;
use warpsmith_base::tools::{Compiler, Job, Runner, Scratch};
use warpsmith_base::util::error::Result;
use warpsmith_model::Stage;
use warpsmith_util::bytes;
use warpsmith_util::lists::sorted;

const SOURCE: &str = include_str!("hooks.cpp");
const SOURCE_FILE: &str = "hooks.cpp";
const OBJECT_FILE: &str = "hooks.o";
/// The functions that launch a kernel. Each also has a version for `--default-stream per-thread`.
const LAUNCHING: [&str; 4] = [
    "cudaLaunchKernel",
    "__cudaLaunchKernel",
    "cudaLaunchKernelExC",
    "cudaLaunchCooperativeKernel",
];
/// The functions that tell which kernel a launch's handle stands for.
const NAMING: [&str; 2] = ["__cudaRegisterFunction", "__cudaGetKernel"];

/// The `#define` lines that redirect the functions in `LAUNCHING` and `NAMING` to their hooks. They
/// act only in the host compiler's last step, which is the only one without `__NVCC__`.
pub(super) fn header(unit: &Unit) -> String {
    let Some(prefix) = &unit.hooks else { return String::new() };
    let mut lines = String::new();
    for (names, suffix) in [(&LAUNCHING[..], ""), (&NAMING, ""), (&LAUNCHING, "_ptsz")] {
        for name in names {
            lines += &format!("#define {name}{suffix} {prefix}{name}{suffix}\n");
        }
    }
    format!("#ifndef __NVCC__\n{lines}#endif\n")
}

/// The rows of the table `EMPTY_KERNELS` in `hooks.cpp`.
fn empty_kernel_rows(files: &[File]) -> String {
    // The hooks identify a kernel by its symbol, but static kernels in two files may share a
    // symbol. So a symbol counts as empty for a code only if all kernels with that symbol are.
    let mut built: HashMap<&str, Vec<Code>> = HashMap::new();
    let mut empty: HashMap<&str, Vec<Code>> = HashMap::new();
    for file in files {
        for kernel in &file.module.kernels {
            let codes = built.entry(&kernel.symbol).or_default();
            for variant in &kernel.variants {
                codes.push(variant.code);
            }
        }
        for EmptyKernel { symbol, codes } in &file.empty_kernels {
            empty.entry(symbol).or_default().extend_from_slice(codes);
        }
    }
    let mut rows = Vec::new();
    for (symbol, empty) in &empty {
        let built = &built[symbol];
        let count = |codes: &[Code], code: &Code| codes.iter().filter(|own| *own == code).count();
        let is_empty = |code: &Code| count(empty, code) == count(built, code);
        // The runtime reports the code that it runs by this number alone, so the hooks cannot tell
        // 90a from 90. `has_namesake` says that the kernel is not empty in another code with the
        // same number.
        let number = |code: &Code| code.target().capability.number();
        for code in empty.iter().filter(|code| is_empty(code)) {
            let has_namesake =
                built.iter().any(|own| number(own) == number(code) && !is_empty(own));
            rows.push(format!("{{{symbol:?}, {}, {has_namesake}}}, ", number(code)));
        }
    }
    sorted(rows).concat()
}

/// Compiles the hooks with the flags of `unit`, which may be any file of the library. They refuse
/// to launch the empty kernels of `files`.
pub(super) fn object(
    compiler: &Compiler,
    runner: &Runner,
    cache: &Cache,
    unit: &Unit,
    files: &[File],
) -> Result<Vec<u8>> {
    // Only the runtimes whose stubs can launch by handle have the functions for it.
    let stubs =
        std::fs::read(compiler.toolkit.crt_dir.join("crt/host_runtime.h")).unwrap_or_default();
    let by_handle = u8::from(bytes::contains(&stubs, "__cudaGetKernel", b'G'));
    let prefix = unit.hooks.as_deref().unwrap_or_default();
    let source = format!(
        "#define HOOK(name) {prefix}##name\n#define LAUNCHES_BY_HANDLE {by_handle}\n\
         #define EMPTY_KERNEL_ROWS {}\n{SOURCE}",
        empty_kernel_rows(files)
    );
    let object_flags = compiler.family().object_flags();
    let key = compiler.key("hooks", &unit.flags).with_all(object_flags).with(&source).finish();
    let run = |folder: &Scratch| {
        folder.write(SOURCE_FILE, source.as_bytes())?;
        let nvcc = compiler.nvcc(&unit.flags).args(object_flags);
        let nvcc = nvcc.args(["--disable-warnings", "-c", SOURCE_FILE, "-o", OBJECT_FILE]);
        runner.run(Job::new(Stage::Pack, "the launch hooks", "", Job::LAST), folder, &nvcc)
    };
    Ok(runner.cached(cache, key, OBJECT_FILE, &run)?.bytes)
}
