//! Every variable that the manual lists has its effect.
#![cfg(target_os = "linux")]

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

const KERNEL: &str = "extern \"C\" __global__ void k(int* out) { *out = 1; }\n";

struct Crate(tempfile::TempDir);

impl Crate {
    fn new(preamble: &str) -> Self {
        let created = Self(tempfile::tempdir().unwrap());
        created.write("k.cu", &format!("{preamble}\n{KERNEL}"));
        created
    }

    fn path(&self, file: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(file)
    }

    fn write(&self, file: &str, text: &str) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), text).unwrap();
    }

    /// Written by a child, since a descriptor held here could leak into another test's fork.
    fn program(&self, file: &str, body: &str) -> PathBuf {
        self.write(file, "");
        let write = "printf '#!/bin/sh\\n%s\\n' \"$1\" >\"$0.new\"; chmod +x \"$0.new\"; mv \"$0.new\" \"$0\"";
        let mut shell = Command::new("sh");
        assert!(
            shell.args(["-c", write]).arg(self.path(file)).arg(body).status().unwrap().success()
        );
        self.path(file)
    }

    /// Runs another program, and leaves a file `ran` to show it.
    fn witness(&self, file: &str, program: &str) -> PathBuf {
        self.program(file, &format!(": >'{}'; exec {program} \"$@\"", self.path("ran").display()))
    }

    fn saw_a_run(&self) -> bool {
        fs::remove_file(self.path("ran")).is_ok()
    }

    /// A toolkit's folder, whose nvcc runs the real one.
    fn toolkit(&self, folder: &str) -> PathBuf {
        self.witness(&format!("{folder}/bin/nvcc"), &format!("'{}'", NVCC.display()));
        self.path(folder)
    }

    fn script(&self, case: &str) -> Command {
        let host = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
        let mut script = Command::new(env!("CARGO_BIN_EXE_released-script"));
        script.arg(case).env_clear().current_dir(self.path(""));
        script.env("PATH", format!("{}:/usr/bin:/bin", self.path("bin").display()));
        script.env("CARGO_MANIFEST_DIR", self.path("")).env("OUT_DIR", self.path("out"));
        script.env("HOME", self.path("home")).env("HOST", &host).env("TARGET", &host);
        script.env("NVCC", &*NVCC).env("WARPSMITH_ARCHS", "80");
        script
    }

    #[track_caller]
    fn says(&self, case: &str, variable: &str, value: impl AsRef<OsStr>, expected: &str) {
        assert_says(self.script(case).env(variable, value), expected);
    }
}

static NVCC: LazyLock<PathBuf> =
    LazyLock::new(|| warpsmith_build::Build::new().toolkit().unwrap().nvcc().to_owned());

/// Some line must be `expected`. Cargo's two ways to start an instruction count as one.
#[track_caller]
fn assert_says(script: &mut Command, expected: &str) {
    let output = script.output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout).replace("cargo::", "cargo:");
    assert!(said.lines().any(|line| line == expected), "no `{expected}` in {output:?}");
}

#[test]
fn the_toolkit() {
    let user = Crate::new("");
    let folder = user.toolkit("toolkit");
    let found = format!("nvcc {}", folder.join("bin/nvcc").display());
    user.says("toolkit", "NVCC", folder.join("bin/nvcc"), &found);
    for variable in ["NVCC", "CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"] {
        assert_says(user.script("toolkit").env_remove("NVCC").env(variable, &folder), &found);
    }
    user.says("toolkit", "NVCC", "/no/such/nvcc", "failed toolkit");

    // Only the host compiler, and so none of the machine's own toolkits.
    user.witness("bin/gcc", "/usr/bin/gcc");
    let unnamed = || {
        let mut script = user.script("toolkit");
        script.env_remove("NVCC").env("PATH", user.path("bin"));
        script
    };
    assert_says(unnamed().env("PATH", format!("{}/bin:/usr/bin", folder.display())), &found);
    for variable in ["CONDA_PREFIX", "VIRTUAL_ENV"] {
        assert_says(unnamed().env(variable, &folder), &found);
    }
    user.toolkit("data/warpsmith/toolkits/cuda-99.0");
    let mut installed = unnamed();
    assert_says(installed.env("XDG_DATA_HOME", user.path("data")), "done");
}

#[test]
fn the_targets() {
    let user = Crate::new("");
    let named = "targets sm_80, sm_90, compute_90 from WARPSMITH_ARCHS";
    user.says("targets", "WARPSMITH_ARCHS", "80;90", named);
    user.says("targets", "WARPSMITH_ARCHS", "80;90", "cargo:rustc-cfg=some_hopper");
    user.says("targets", "WARPSMITH_ARCHS", "8", "failed input");
    for (case, variable, expected) in [
        ("targets", "CUDAARCHS", "targets sm_86, compute_86 from CUDAARCHS"),
        ("targets", "CUDA_COMPUTE_CAP", "targets sm_86, compute_86 from CUDA_COMPUTE_CAP"),
        ("own targets", "CUDA_COMPUTE_CAP", "targets sm_86, sm_90a from the script"),
    ] {
        assert_says(user.script(case).env_remove("WARPSMITH_ARCHS").env(variable, "86"), expected);
    }
    user.program("bin/nvidia-smi", "echo 'NVIDIA L4, 8.9, 999.1'");
    user.says("targets", "WARPSMITH_ARCHS", "", "targets sm_89, compute_89 from the GPUs");
}

#[test]
fn the_host_compiler() {
    let user = Crate::new("");
    let compiler = user.witness("compilers/g++", "/usr/bin/g++");
    user.says("plain", "NVCC_CCBIN", &compiler, "done");
    assert!(user.saw_a_run());
    // Another kind of machine, for which this machine's compiler is passed off.
    let triple = "other-unknown-linux-gnu";
    for variable in [&format!("CXX_{triple}"), "CXX_other_unknown_linux_gnu", "TARGET_CXX"] {
        assert_says(user.script("plain").env("TARGET", triple).env(variable, &compiler), "done");
        assert!(user.saw_a_run(), "{variable}");
    }
}

#[test]
fn flags_and_headers() {
    let user = Crate::new("#include <needed.h>");
    user.write("headers/needed.h", "");
    assert_says(&mut user.script("plain"), "failed compile");
    assert_eq!(user.script("exit").output().unwrap().status.code(), Some(1));
    for variable in ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"] {
        user.says("plain", variable, "-O3 -Iheaders", "done");
    }
    for variable in ["CPATH", "CPLUS_INCLUDE_PATH"] {
        user.says("plain", variable, "headers", "done");
    }
    user.says("include_env", "DEP_FOO_INCLUDE", "headers", "done");
    assert_says(&mut user.script("include_env"), "failed input");
    for variable in ["PTXAS_FLAGS", "INCLUDES", "SOURCE_DATE_EPOCH"] {
        user.says("plain", "CPATH", "headers", &format!("cargo:rerun-if-env-changed={variable}"));
    }
}

#[test]
fn cutlass() {
    let user = Crate::new("#include <cutlass/cutlass.h>");
    user.write("vendor/include/cutlass/cutlass.h", "");
    assert_says(&mut user.script("cutlass"), "failed input");
    assert_says(&mut user.script("cutlass_at"), "done");
    for variable in ["CUTLASS_DIR", "CUTLASS_PATH", "DEP_CUTLASS_INCLUDE"] {
        user.says("cutlass", variable, user.path("vendor"), "done");
    }
}

#[test]
fn fast_compiles() {
    let user = Crate::new("");
    for switch in ["1", "true", "on", "yes", "0", "false", "off", "no"] {
        user.says("plain", "WARPSMITH_FAST_COMPILE", switch, "done");
    }
    user.says("debug", "WARPSMITH_FAST_COMPILE", "0", "done");
    user.says("plain", "WARPSMITH_FAST_COMPILE", "perhaps", "failed input");
}

#[test]
fn the_cache_and_the_launcher() {
    let user = Crate::new("");
    let launcher = user.witness("launcher", "");
    let compiles = |variable: &str, value: &OsStr| {
        let mut script = user.script("plain");
        assert_says(script.env("WARPSMITH_LAUNCHER", &launcher).env(variable, value), "done");
        user.saw_a_run()
    };
    for (variable, folder) in [("WARPSMITH_CACHE", "named"), ("XDG_CACHE_HOME", "parent")] {
        let folder = user.path(folder);
        assert_eq!([(); 2].map(|()| compiles(variable, folder.as_ref())), [true, false]);
        assert!(folder.is_dir());
    }
    for (variable, value) in [("WARPSMITH_CACHE", "off"), ("WARPSMITH_CACHE_SIZE", "0M")] {
        assert_eq!([(); 2].map(|()| compiles(variable, value.as_ref())), [true, true]);
    }
}

#[test]
fn snapshots() {
    let user = Crate::new("");
    user.says("snapshot", "WARPSMITH_CHECK_ONLY", "1", "failed io");
    user.says("snapshot", "WARPSMITH_UPDATE_SNAPSHOT", "1", "done");
    for variable in ["WARPSMITH_CHECK_ONLY", "DOCS_RS"] {
        let stored = "targets sm_80, compute_80 from the snapshot";
        user.says("stored targets", variable, "1", stored);
        assert_says(
            user.script("snapshot").env(variable, "1").env("NVCC", "/no/such/nvcc"),
            "done",
        );
    }
}

#[test]
fn what_a_static_library_links() {
    let user = Crate::new("");
    user.says("shared runtime", "CXXSTDLIB", "c++", "cargo:rustc-link-lib=c++");
    user.says("shared runtime", "CXXSTDLIB", "", "cargo:rustc-link-lib=dylib=cudart");
    let said = user.script("shared runtime").output().unwrap().stdout;
    assert!(String::from_utf8_lossy(&said).contains("rustc-link-lib=static:+whole-archive="));
}
