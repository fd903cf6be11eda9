//! The C++ compiler that nvcc runs.

use crate::stand_ins::EMPTY_KERNEL;
use crate::support::{Project, assert_mentions};
use std::path::PathBuf;
use warpsmith_build::Build;

/// The real g++ under another name, with one more argument.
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
    assert_eq!(project.compile(EMPTY_KERNEL, &mut Build::new()).constants(), ["k::k"]);
}

#[test]
fn a_compiler_that_cannot_be_run_is_refused_with_its_source() {
    let mut project = Project::new();
    let hostile = compiler_with(&project, "$(true)/g++", "");
    for (value, why) in
        [("ccache g++".into(), "no wrapper"), ("g++-99".into(), "no program"), (hostile, "shell")]
    {
        let error =
            project.set("NVCC_CCBIN", value).compile(EMPTY_KERNEL, &mut Build::new()).error();
        assert_mentions(&error, &["NVCC_CCBIN", why]);
    }
}

#[test]
fn a_broken_default_compiler_is_named_as_the_cause() {
    let project = Project::new();
    project.script("bin/gcc", "exit 127");
    let error = project.compile(EMPTY_KERNEL, &mut Build::new()).error();
    assert_mentions(&error, &["cannot use its host compiler", "NVCC_CCBIN"]);
}

#[test]
fn a_cross_build_that_cannot_work_says_what_is_missing() {
    let mut project = for_another_machine();
    project.set("TARGET", "aarch64-acme-linux-gnu");
    let error = project.compile(EMPTY_KERNEL, &mut Build::new()).error();
    assert_mentions(&error, &["aarch64-acme-linux-gnu-g++ is not on PATH", "NVCC_CCBIN"]);

    project.set("TARGET", "x86_64-pc-windows-msvc");
    let error = project.compile(EMPTY_KERNEL, &mut Build::new()).error();
    assert_mentions(&error, &["only on Windows", "WARPSMITH_CHECK_ONLY"]);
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
        // Every version, so that the newest which fits is ours whatever the machine has.
        (8..40).for_each(|version| _ = project.link(format!("../bin/g++-{version}"), &too_new));
        let error =
            project.set("NVCC_CCBIN", too_new).compile(EMPTY_KERNEL, &mut Build::new()).error();
        let remedy = format!("or older: set NVCC_CCBIN={}", project.outside("bin/g++-").display());
        assert_mentions(&error, &["unsupported GNU version", &remedy]);
    }
}
