//! Tests of when Cargo runs a build script again, with the real Cargo and a real crate.

use crate::common::{output_of, storing, test_setting};
use crate::support::{SAXPY, assert_mentions, toolkit};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A crate at a fixed place, so that warpsmith-build is compiled only once for all tests. Cargo's
/// `target` folder is inside it, as it usually is.
struct Crate {
    root: PathBuf,
    _turn: MutexGuard<'static, ()>,
}

impl Crate {
    /// `script` is the body of the build script's `main`.
    fn new(script: &str) -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cargo-reruns");
        fs::create_dir_all(root.join("target")).unwrap();
        for entry in fs::read_dir(&root).unwrap().map(Result::unwrap) {
            if entry.file_name() != "target" {
                let path = entry.path();
                fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
            }
        }
        let created = Self { root, _turn: turn };
        let package = env!("CARGO_MANIFEST_DIR");
        created.write(
            "Cargo.toml",
            &format!(
                "[package]\nname = 'fixture'\nedition = '2024'\n[workspace]\n[profile.dev]\ndebug = false\n\
                 [build-dependencies]\nwarpsmith-build = {{ path = {package:?} }}\n"
            ),
        );
        fs::copy(Path::new(package).join("../Cargo.lock"), created.root.join("Cargo.lock"))
            .unwrap();
        created.write("src/main.rs", "fn main() {}");
        created.write(
            "build.rs",
            &format!("use warpsmith_build::*;\nfn main() {{ eprintln!(\"{STARTED}\"); {script} }}"),
        );
        created
    }

    fn write(&self, path: &str, content: &str) -> &Self {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    fn cargo(&self, verb: &str) -> Command {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args([verb, "--offline", "-vv"]).current_dir(&self.root);
        cargo.env("CARGO_TARGET_DIR", self.root.join("target")).env("NVCC", toolkit().nvcc());
        cargo.env("WARPSMITH_CACHE", self.root.join("cache")).env("WARPSMITH_ARCHS", "80");
        cargo
    }

    /// Builds twice, and asserts that the script runs only the first time. Returns that output.
    #[track_caller]
    fn assert_runs_once(&self, cargo: &mut Command) -> String {
        let [first, second] = [(); 2].map(|()| output_of(cargo));
        assert!(first.contains(STARTED), "the script did not run:\n{first}");
        assert!(!second.contains(STARTED), "the script ran again:\n{second}");
        first
    }
}

const STARTED: &str = "the script has started";

#[test]
fn edits_and_new_headers_rerun_the_script_and_nothing_else_does() {
    let fixture = Crate::new(
        r#"let generated = std::env::var("OUT_DIR").unwrap() + "/generated.cu";
        std::fs::write(&generated, "__global__ void made() {}").unwrap();
        Build::new().file("root.cu").file(generated).dir("kernels").output(Output::Ptx)
            .include("missing").include("include").include(".").compile("kernels");"#,
    );
    fixture.write("root.cu", &format!("#include \"value.h\"\n{}", storing("k", "VALUE")));
    fixture.write("include/value.h", "#define VALUE 1\n").write("kernels/a.cu", SAXPY);
    let cargo = &mut fixture.cargo("build");
    let steps = ["warpsmith: preprocess root.cu for sm_80", "warpsmith: compile root.cu for sm_80"];
    assert_mentions(&fixture.assert_runs_once(cargo), &steps);

    fixture.write("src/main.rs", "fn main() { }").write("notes.txt", "");
    assert!(!output_of(cargo).contains(STARTED));

    for (header, value) in [("include/value.h", 2), ("missing/value.h", 3), ("value.h", 4)] {
        fixture.write(header, &format!("#define VALUE {value}\n"));
        assert_mentions(&fixture.assert_runs_once(cargo), &steps);
    }
    fs::remove_file(fixture.root.join("value.h")).unwrap();
    fixture.assert_runs_once(cargo);

    // A file that is moved into place keeps a modification time from before the last build.
    fs::rename(fixture.root.join("include/value.h"), fixture.root.join("value.h")).unwrap();
    fixture.assert_runs_once(cargo);

    fixture.write("kernels/deeper/new.cu", SAXPY);
    assert_mentions(&fixture.assert_runs_once(cargo), &["compile kernels/deeper/new.cu"]);
    assert_mentions(&fixture.assert_runs_once(cargo.env("WARPSMITH_ARCHS", "86")), &["for sm_86"]);
}

#[test]
fn a_script_that_carries_on_after_an_error_runs_until_it_is_mended() {
    let fixture = Crate::new(
        r#"let built = Build::new().file("a.cu").output(Output::Ptx).try_compile("kernels");
        eprintln!("built: {}", built.is_ok());"#,
    );
    fixture.write("a.cu", "#include \"a.h\"\n").write("a.h", "#error broken\n");
    let cargo = &mut fixture.cargo("build");
    assert_mentions(&output_of(cargo), &["built: false"]);
    fixture.write("a.h", SAXPY);
    assert_mentions(&fixture.assert_runs_once(cargo), &["built: true"]);
}

#[test]
fn a_toolkit_that_appears_replaces_the_snapshot() {
    let fixture = Crate::new(
        // Another root for the system's folders hides the machine's own toolkits.
        r#"let mut env = internal::Environment::of_process();
        env.system_root = std::env::current_dir().unwrap().join("system");
        env.set("PATH", std::env::var("SCRIPT_PATH").unwrap());
        println!("cargo::rerun-if-env-changed=NVCC");
        let mut build = Build::new();
        internal::Context::for_cargo(env).compile(build.file("a.cu").snapshot("snapshot"), "kernels").unwrap();"#,
    );
    fixture.write("a.cu", SAXPY).write("bin/other", "");
    let host_tools = fixture.root.join("bin");
    let path = test_setting("PATH").unwrap();
    let gcc =
        std::env::split_paths(&path).map(|folder| folder.join("gcc")).find(|gcc| gcc.exists());
    symlink(gcc.unwrap(), host_tools.join("gcc")).unwrap();

    let cargo = &mut fixture.cargo("build");
    cargo.env("SCRIPT_PATH", &host_tools).env("XDG_DATA_HOME", fixture.root.join("data"));
    output_of(cargo.env("WARPSMITH_UPDATE_SNAPSHOT", "1"));
    for name in ["NVCC", "CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CONDA_PREFIX", "VIRTUAL_ENV"] {
        cargo.env_remove(name);
    }
    cargo.env_remove("WARPSMITH_UPDATE_SNAPSHOT");
    assert_mentions(&fixture.assert_runs_once(cargo), &["comes from its snapshot"]);

    fixture.write("system/usr/local/cuda/bin/other", "");
    symlink(toolkit().nvcc(), fixture.root.join("system/usr/local/cuda/bin/nvcc")).unwrap();
    let output = fixture.assert_runs_once(cargo);
    assert!(!output.contains("comes from its snapshot"), "{output}");
}

#[test]
fn one_script_makes_several_libraries_and_a_cfg_with_one_job() {
    let fixture = Crate::new(
        r#"let mut base = Build::new();
        cfg("ampere", base.targets().unwrap().all_at_least(80));
        base.clone().file("kernel.cu").compile("kernels");
        base.output(Output::StaticLib).cuda_runtime(CudaRuntime::Shared);
        base.clone().file("one.cu").compile("one");
        base.clone().file("two.cu").compile("two");"#,
    );
    fixture.write("kernel.cu", SAXPY);
    for (name, value) in [("one", 1), ("two", 2)] {
        fixture.write(
            &format!("{name}.cu"),
            &format!("extern \"C\" int {name}() {{ return {value}; }}"),
        );
    }
    fixture.write(
        "src/main.rs",
        r#"#[link(name = "one")]
        unsafe extern "C" { safe fn one() -> i32; safe fn two() -> i32; }
        fn main() { println!("result: {} {} {}", one(), two(), cfg!(ampere)); }"#,
    );
    assert_mentions(
        &fixture.assert_runs_once(fixture.cargo("run").arg("-j1")),
        &["result: 1 2 true"],
    );
}

/// Runs a crate whose `build.build-dir` is the `target` folder of the other tests, which saves
/// compiling the build crates again.
#[test]
fn with_a_build_dir_the_shared_runtime_is_found_and_the_script_rests() {
    let fixture = Crate::new(
        r#"Build::new().dir(".").output(Output::StaticLib).cuda_runtime(CudaRuntime::Shared).compile("m");"#,
    );
    let source = "extern \"C\" int version() { int v = 0; cudaRuntimeGetVersion(&v); return v; }";
    fixture.write("inner/a.cu", source).write(
        "inner/src/main.rs",
        r#"unsafe extern "C" { safe fn version() -> i32; }
        fn main() { println!("result: {} {}", version() > 0, std::hint::black_box(0.0_f64).cos()); }"#,
    );
    for file in ["Cargo.toml", "Cargo.lock", "build.rs"] {
        fs::rename(fixture.root.join(file), fixture.root.join("inner").join(file)).unwrap();
    }
    let cargo = &mut fixture.cargo("run");
    cargo.current_dir(fixture.root.join("inner")).env_remove("CARGO_TARGET_DIR");
    cargo.env("CARGO_BUILD_BUILD_DIR", fixture.root.join("target"));
    assert_mentions(&fixture.assert_runs_once(cargo), &["result: true 1"]);
}

#[test]
fn a_broken_kernel_fails_every_command_and_leaves_no_old_image() {
    let fixture = Crate::new(
        r#"Build::new().file("a.cu").output(Output::Ptx).compile("kernels");
        Build::new().file("b.cu").output(Output::Ptx).compile("later");"#,
    );
    // The script finds this macro call, and the `cfg` keeps rustc from expanding it.
    fixture.write("src/lib.rs", "#[cfg(any())]\nwarpsmith::include_kernels!(kernels);");
    let manifest = fs::read_to_string(fixture.root.join("Cargo.toml")).unwrap();
    for (library, command) in
        [("", ["doc", "--lib"]), ("[lib]\ncrate-type = ['cdylib']", ["check", "--bins"])]
    {
        fixture.write("Cargo.toml", &(manifest.clone() + library));
        fixture.write("a.cu", SAXPY).write("b.cu", SAXPY);
        let said = output_of(fixture.cargo("check").args(["--bins", "--message-format=json"]));
        let (_, rest) = said.rsplit_once("\"out_dir\":\"").unwrap();
        let folder = Path::new(rest.split('"').next().unwrap()).join("warpsmith");
        let images = ["kernels/a.ptx", "later/b.ptx"].map(|image| folder.join(image));
        assert!(images.iter().all(|image| image.exists()), "{images:?}");

        fixture.write("a.cu", "int x = oops;\nstatic_assert(false, \"a::b\");");
        let output = fixture.cargo(command[0]).arg(command[1]).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success(), "{said}");
        let is_the_error = |line: &str| line.starts_with("error") && line.contains("\"oops\"");
        assert!(said.lines().any(is_the_error), "{said}");
        assert!(said.contains("\"a::b\"") && !said.contains("a line "), "{said}");
        assert!(!images.iter().any(|image| image.exists()), "{command:?}");
    }
}
