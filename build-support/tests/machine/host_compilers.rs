//! A build chooses the right host compiler for nvcc, also in a cross build, and explains one that
//! cannot be used.

use crate::stand_ins::IDLE_KERNEL;
use crate::support::{Project, assert_mentions};
use std::path::PathBuf;
use warpsmith_build::{Build, Output};

/// Writes a script at `path` that runs the real g++ with one more argument.
fn compiler_with(project: &Project, path: &str, argument: &str) -> PathBuf {
    project.script(path, &format!("exec g++ {argument} \"$@\""))
}

fn for_another_machine() -> Project {
    let mut project = Project::new();
    project.set("HOST", "riscv64-unknown-linux-gnu").set("TARGET", "aarch64-unknown-linux-gnu");
    project
}

#[test]
fn nvcc_keeps_its_own_choice_unless_asked() {
    let mut project = Project::new();
    project
        .set("CXX", "ccache g++")
        .intercept_nvcc(r#"case "$*" in *-ccbin*|*-allow-unsupported*) exit 9;; esac"#);
    assert_eq!(project.compile(IDLE_KERNEL, &mut Build::new()).constants(), ["k::k"]);
}

#[test]
fn a_compiler_that_cannot_be_run_is_refused_with_its_source() {
    let mut project = Project::new();
    let hostile = compiler_with(&project, "$(true)/g++", "");
    for (value, why) in
        [("ccache g++".into(), "no wrapper"), ("g++-99".into(), "no program"), (hostile, "shell")]
    {
        let error =
            project.set("NVCC_CCBIN", value).compile(IDLE_KERNEL, &mut Build::new()).error();
        assert_mentions(&error, &["NVCC_CCBIN", why]);
    }
}

#[test]
fn a_broken_default_compiler_is_named_as_the_cause() {
    let project = Project::new();
    project.script("bin/gcc", "exit 127");
    let error = project.compile(IDLE_KERNEL, &mut Build::new()).error();
    assert_mentions(&error, &["cannot use its host compiler", "NVCC_CCBIN"]);
}

#[test]
fn a_cross_build_that_cannot_work_says_what_is_missing() {
    let mut project = for_another_machine();
    project.set("TARGET", "aarch64-acme-linux-gnu");
    let error = project.compile(IDLE_KERNEL, &mut Build::new()).error();
    assert_mentions(&error, &["aarch64-acme-linux-gnu-g++ is not on PATH", "NVCC_CCBIN"]);
}

mod each_toolkit {
    use super::*;

    #[test]
    fn a_cross_build_uses_the_cross_compiler() {
        let mut project = for_another_machine();
        let source = "extern \"C\" __global__ void NAME() {}";
        compiler_with(&project, "bin/aarch64-linux-gnu-g++", "-DNAME=usual");
        assert_eq!(project.compile(source, &mut Build::new()).constants(), ["k::usual"]);

        compiler_with(&project, "bin/sdk-g++", "-DNAME=named");
        project.set("CXX_aarch64_unknown_linux_gnu", "ccache sdk-g++");
        assert_eq!(project.compile(source, &mut Build::new()).constants(), ["k::named"]);
    }

    #[test]
    fn nvcc_ccbin_overrides_the_build_script() {
        let mut project = Project::new();
        let compiler = compiler_with(&project, "my tools/g++", "-DNAME=chosen");
        project.set("NVCC_CCBIN", compiler);
        let source = "extern \"C\" __global__ void NAME() {}";
        assert_eq!(
            project.compile(source, Build::new().flag("-ccbin=g++")).constants(),
            ["k::chosen"]
        );
    }

    #[test]
    fn an_unsupported_gcc_points_to_one_that_fits() {
        let mut project = Project::new();
        let too_new = compiler_with(&project, "bin/g++-99", "-U__GNUC__ -D__GNUC__=99");
        // Every version exists here, so the advice names one of these whatever the machine has.
        for version in 8..40 {
            project.link(format!("../bin/g++-{version}"), &too_new);
        }
        let error =
            project.set("NVCC_CCBIN", too_new).compile(IDLE_KERNEL, &mut Build::new()).error();
        let remedy = format!("or older: set NVCC_CCBIN={}", project.outside("bin/g++-").display());
        assert_mentions(&error, &["unsupported GNU version", &remedy]);
    }
}

#[test]
fn cmakes_variable_is_honoured_after_nvccs_own() {
    let mut project = Project::new();
    let [of_cmake, of_nvcc] = ["cmake", "nvcc"]
        .map(|name| compiler_with(&project, &format!("{name}/g++"), &format!("-DNAME=by_{name}")));
    let source = "__global__ void NAME() {}";
    assert_eq!(
        project.set("CUDAHOSTCXX", of_cmake).compile(source, &mut Build::new()).constants(),
        ["k::by_cmake"]
    );
    assert_eq!(
        project.set("NVCC_CCBIN", of_nvcc).compile(source, &mut Build::new()).constants(),
        ["k::by_nvcc"]
    );
    let error = project
        .unset("NVCC_CCBIN")
        .set("CUDAHOSTCXX", "g++-99")
        .compile(source, &mut Build::new())
        .error();
    assert_mentions(&error, &["CUDAHOSTCXX is `g++-99`"]);
}

#[test]
fn a_clash_with_glibc_has_its_remedy_and_a_shim_gets_past_it() {
    let project = Project::new();
    let math = "#include_next <math.h>\nextern \"C\" double rsqrt(double) noexcept(true);\n";
    project.write("libc/math.h", format!("#pragma once\n{math}"));
    let shim = include_str!("../../../docs/environment.md").split("```c\n").nth(1).unwrap();
    let shim = shim.split("```").next().unwrap();
    project
        .write("my shim.h", shim)
        .write("k.cu", "#include <math.h>\n__global__ void k(double* x) { *x = rsqrt(*x); }");
    let mut build = Build::new();
    build.file("k.cu").flag("-isystem").flag("libc");
    if crate::support::toolkit().version() < warpsmith_build::arch::CudaVersion::new(13, 2) {
        assert_mentions(
            &project.build(&build).error(),
            &["rsqrt", "glibc 2.42", "toolkit install", "-Xcompiler=-include,"],
        );
    }
    for (flags, output) in [
        (&["-Xcompiler=-Wall,-include,my shim.h"][..], Output::Fatbin),
        (&["-Xcompiler", "-include", "-Xcompiler", "my shim.h"], Output::StaticLib),
        (&["--compiler-options", "-O2 -include my shim.h -Wall"], Output::Ptx),
    ] {
        let mut shimmed = build.clone();
        shimmed.output(output);
        for flag in flags {
            shimmed.flag(flag);
        }
        project.write("my shim.h", shim).build(&shimmed).metadata();
        assert_mentions(
            &project.write("my shim.h", "#error edited").build(&shimmed).error(),
            &["edited"],
        );
    }
}
