//! Tests of what differs on Windows, as far as Linux can show it: the habits of the tools there,
//! and builds for Windows. `cargo xtask test-windows` runs the real tools under Wine.

use crate::common::{fatbins, ptx, static_library, storing};
use crate::support::{Project, assert_mentions};
use warpsmith_build::Build;
use warpsmith_build::internal::metadata::Stage;

/// Makes nvcc print the name of its input, and write CRLF, as it does on Windows.
const WINDOWS_HABITS: &str = r#"
    printf 'unit.cu\r\ntmpxft_0000016c-7_unit.cudafe1.cpp\r\n'
    "$real" "$@" || exit
    case "$*" in *--dryrun*) ;; *'-o unit.ptx'*) sed -i 's/$/\r/' unit.ptx unit.gpu unit.stub.c ;; esac
    exit"#;

#[test]
fn echoed_names_and_crlf_change_nothing_in_a_build() {
    let mut project = Project::new();
    let source = |first: &str| -> String {
        let kernel = |index| storing(&format!("k{index}"), if index == 0 { first } else { "0" });
        (0..32).map(kernel).collect()
    };
    // Shards would run cicc without the nvcc that has those habits.
    let build = fatbins().incremental(true).whole_files(true).clone();
    project.set("WARPSMITH_ARCHS", "80-real").wrap_nvcc(WINDOWS_HABITS);
    let first = project.write("kernels/a.cu", source("1")).build(&build);
    assert_eq!((first.warnings(), first.ran(Stage::Assemble).len()), (vec![], 4));
    let edited = project.write("kernels/a.cu", source("2")).build(&build);
    assert_eq!(edited.ran(Stage::Assemble).len(), 1);
    assert!(!project.build(ptx().whole_files(true)).image(0).contains(&b'\r'));
}

#[test]
fn an_assert_with_wide_strings_keeps_its_guards_if_the_strings_end() {
    let mut project = Project::new();
    let source = r#"
        extern "C" __device__ void __assertfail(const void*, const void*, unsigned, const void*, size_t);
        #define KERNEL(name, text, function, width) \
            __global__ void name(int* x) { if (*x) __assertfail(text, u"a.cu", 1, function, width); }
        KERNEL(as_on_windows, u"*x == 0", nullptr, 2)
        KERNEL(half_a_nul, "abc", nullptr, 2)
        KERNEL(odd_length, "a\0", nullptr, 2)
        KERNEL(not_a_literal, x, nullptr, 2)
        KERNEL(wild_function, u"*x == 0", x, 2)
        KERNEL(too_wide, u"*x == 0", nullptr, 4)"#;
    project.set("WARPSMITH_ARCHS", "80-virtual").write("kernels/a.cu", source);
    let outcome = project.build(ptx().guarded(true));
    let module = &outcome.metadata().modules[0];
    let safe = module.all_kernels().filter(|kernel| module.why_unsafe(kernel).is_none());
    assert_eq!(safe.map(|kernel| &kernel.name).collect::<Vec<_>>(), ["as_on_windows"]);
}

#[test]
fn a_build_for_windows_has_the_device_code_of_this_machine_and_no_host_code() {
    let mut project = Project::new();
    let launcher = "__global__ void child() {}\n__global__ void parent() { child<<<1, 1>>>(); }";
    project.set("WARPSMITH_ARCHS", "80-real").write("kernels/a.cu", launcher);
    // This kernel needs the toolkit's library `cudadevrt`.
    let linked: Build = fatbins().device_link(true).clone();
    let native = project.build(&linked).products();

    // The compiler for the crate's C++ on Windows is no use to nvcc on Linux.
    project.set("TARGET_CXX", "no-such-clang-cl");
    for target in ["x86_64-pc-windows-msvc", "x86_64-pc-windows-gnu"] {
        assert!(project.set("TARGET", target).build(&linked).products() == native, "{target}");
        let error = project.build(&static_library()).error();
        assert_mentions(&error, &["a static library for", target, "fat binaries or PTX"]);
    }
}
