//! When the compiler complains or dies, the message gives the place, the cause and a remedy.

use crate::stand_ins::IDLE_KERNEL;
use crate::support::{Project, assert_mentions, toolkit};
use warpsmith_build::{Build, ErrorKind};

/// The error of a build in which nvcc runs the shell commands `failure` in place of its first step.
fn error_after(failure: &str) -> String {
    let mut project = Project::new();
    project.intercept_nvcc(&format!("case \"$*\" in *unit.cu*) {failure};; esac"));
    project.compile(IDLE_KERNEL, &mut Build::new()).error()
}

#[test]
fn a_killed_compiler_is_blamed_on_memory() {
    for failure in [
        "kill -9 $$",
        "exit 137",
        "echo Killed; echo '# --error 0x89 --'; exit 1",
        "echo \"nvcc error   : 'cicc' died due to signal 9 (Kill signal)\"; exit 9",
        "echo 'LLVM ERROR: out of memory'; exit 1",
    ] {
        assert_mentions(&error_after(failure), &["lack of memory", "max_jobs", "k.cu for sm_80"]);
    }
}

#[test]
fn other_failures_are_not_blamed_on_memory() {
    let mut errors = vec![error_after("kill -TERM $$")];
    errors.push(error_after(
        "echo 'k.cu(1): error: identifier \"Killed\" is undefined'; echo '  Killed = 1;'; exit 1",
    ));
    for error in errors {
        assert!(error.contains("k.cu for sm_80") && !error.contains("memory"), "{error}");
    }
}

#[test]
fn known_complaints_get_their_remedy() {
    for (said, remedy) in [
        (
            "fatal error C1189: #error: -- unsupported Microsoft Visual Studio version!",
            "your Visual Studio",
        ),
        ("nvcc fatal : Cannot find compiler 'cl.exe' in PATH", "C++ build tools"),
        ("nvcc fatal : redefinition of argument 'compiler-bindir'", "unset NVCC_CCBIN"),
        ("ptxas fatal : Unsupported .version 9.5; current version is '9.0'", "from one release"),
        ("CUDA compiler and CUDA toolkit headers are incompatible", "from one release"),
        ("clang version must be less than 4 and greater than 3.2", "clang++ 3 or older"),
    ] {
        let error = error_after(&format!("echo \"{said}\"; echo 'and on stderr' >&2; exit 1"));
        assert_mentions(&error, &[said, "and on stderr", "command: ", remedy]);
    }
}

mod each_toolkit {
    use super::*;

    #[test]
    fn an_error_gives_file_line_target_and_toolkit() {
        let mut project = Project::new();
        project.set("WARPSMITH_ARCHS", "80;90");
        project.write(
            "inc/part.cuh",
            "\n#if __CUDA_ARCH__ == 900\n__device__ int f() { return oops; }\n#endif\n",
        );
        let error =
            project.compile("#include \"inc/part.cuh\"\n", &mut Build::new()).result.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Compile);
        assert_mentions(
            &error.to_string(),
            &["k.cu for sm_90", "inc/part.cuh:3: ", "oops", "toolkit: CUDA 1"],
        );
    }

    #[test]
    fn errors_come_first_and_once_for_all_targets() {
        let mut project = Project::new();
        project.set("WARPSMITH_ARCHS", "80;90");
        let source =
            "__device__ void f() { int idle; }\n__global__ void k() { one; }\nint x = two;\n";
        let error = project.compile(source, &mut Build::new()).error();
        assert!(error.starts_with("k.cu:2: identifier \"one\" is undefined\n"), "{error}");
        assert_eq!(error.matches("k.cu:3: error: identifier \"two\"").count(), 1, "{error}");

        let error = project.compile("\n#include \"gone.h\"\n", &mut Build::new()).error();
        assert!(error.starts_with("k.cu:2:10: gone.h: No such file"), "{error}");
        assert!(!error.contains("included from"), "{error}");
    }

    #[test]
    fn a_warning_appears_once_with_its_targets() {
        let mut project = Project::new();
        project.set("WARPSMITH_ARCHS", "80;86");
        let outcome = project.compile("__global__ void k() {\n  int idle;\n}\n", &mut Build::new());
        assert_eq!(outcome.warnings().len(), 1, "{:?}", outcome.warnings());
        assert_mentions(outcome.warnings()[0], &["k.cu:2: warning", "idle", "[sm_80, sm_86]"]);
    }

    #[test]
    fn code_for_newer_gpus_points_to_min_arch() {
        let mut project = Project::new();
        project.set("WARPSMITH_ARCHS", "75");
        let source = "__global__ void k() { asm volatile(\"cp.async.commit_group;\"); }";
        let error = project.compile(source, &mut Build::new()).error();
        assert_mentions(&error, &["k.cu for sm_75", ".min_arch(80)"]);
    }
}

#[test]
fn code_that_needs_a_suffix_or_a_library_is_told_which() {
    let mut project = Project::new();
    project.set("WARPSMITH_ARCHS", "90");
    let wgmma = "__global__ void k() { asm volatile(\"wgmma.fence.sync.aligned;\"); }";
    assert_mentions(&project.compile(wgmma, &mut Build::new()).error(), &[".only_archs(\"90a\")"]);
    // The header's name is made up, because a full toolkit has the real `cublas_v2.h`.
    let error = project.compile("#include <cublas_v9.h>", &mut Build::new()).error();
    assert_mentions(&error, &["cargo warpsmith toolkit install 1", " --with cublas`"]);
    assert!(!project.compile("#include <mine.h>", &mut Build::new()).error().contains("--with"));
}

#[test]
fn an_instruction_of_other_targets_is_told_which_have_it() {
    if !toolkit().capabilities().iter().any(|capability| capability.number() == 120) {
        return;
    }
    let fp4 = "{ .reg .b8 a; .reg .f32 b; cvt.rn.satfinite.e2m1x2.f32 a, b, b; }";
    let scaled = "{ .reg .f32 d; .reg .b32 a; \
        mma.sync.aligned.m16n8k64.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0 \
        {d,d,d,d}, {a,a,a,a}, {a,a}, {d,d,d,d}, a, {0,0}, a, {0,0}; }";
    let mut project = Project::new();
    for (target, instruction, remedy) in [
        ("120", scaled, ".only_archs(\"120a\")"),
        ("compute_120", fp4, ".only_archs(\"120a\")"),
        ("120a", "tcgen05.fence::before_thread_sync;", ".only_archs(\"100a;"),
    ] {
        let source = format!("__global__ void k() {{ asm volatile(\"{instruction}\"); }}");
        let error =
            project.set("WARPSMITH_ARCHS", target).compile(source, &mut Build::new()).error();
        assert_mentions(&error, &[remedy]);
        assert!(!error.contains("min_arch"), "{error}");
    }
}

#[test]
fn a_message_that_starts_with_a_scope_keeps_it() {
    let error = error_after("echo 'k.cu(1): error: ::a::b is wrong'; exit 1");
    assert!(error.starts_with("k.cu:1: ::a::b is wrong"), "{error}");
}

#[test]
fn a_message_from_within_a_macro_quotes_the_line_that_the_user_wrote() {
    let project = Project::new();
    let sums = "x[0] += x[1]; ".repeat(70);
    let define =
        format!("#define KERNEL(name) __global__ void name(int* x) {{ {sums} INNER; {sums} }}");
    let source = |inner| format!("#define INNER {inner}\r{define}\r\nKERNEL(one) // Mine.\n");
    let warning = project.compile(source("int idle"), &mut Build::new()).warnings().concat();
    let error = project.compile(source("oops"), &mut Build::new()).error();
    for (text, culprit) in [(warning, "int idle"), (error, "oops;")] {
        let (message, _) = text.split_once("\n\n").unwrap_or((&text, ""));
        assert!(message.starts_with("k.cu:3: ") && message.len() < 400, "{message}");
        // CUDA 12.0 quotes no code.
        if toolkit().version().major >= 13 {
            assert_mentions(message, &["\n  KERNEL(one) // Mine.\n", culprit]);
        }
    }
}
