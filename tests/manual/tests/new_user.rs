//! These tests follow the README and the guide as a new user would. Each one copies the manual's
//! code blocks, word for word, into a crate outside the checkout, and runs Cargo on it.
#![cfg(unix)]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};
use warpsmith_build::internal::{Context, Environment};

const RUNTIME_PATH: &str = "path = \"../warpsmith\"";
const BUILD_PATH: &str = "path = \"../warpsmith/build-support\"";
const CUDA_12: &str = ", features = [\"cuda-12\"]";
const LIBRARIES: [&str; 10] = [
    "warpsmith-arch",
    "warpsmith-code",
    "warpsmith-cpp",
    "warpsmith-model",
    "warpsmith-util",
    "warpsmith-guards",
    "warpsmith-base",
    "warpsmith-build",
    "warpsmith-macros",
    "warpsmith",
];

/// The README's first code block that contains `marker`.
fn block(marker: &str) -> &'static str {
    block_of("README.md", marker)
}

fn block_of(page: &str, marker: &str) -> &'static str {
    let (_, text) = manual_tests::PAGES.iter().find(|(path, _)| *path == page).unwrap();
    let mut blocks = text.split("```").skip(1).step_by(2);
    blocks.find(|block| block.contains(marker)).unwrap().split_once('\n').unwrap().1
}

fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// The workspace's target folder, which has the third-party crates built already.
fn target_folder() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("..")
}

/// The README's dependencies for a crate that leaves cudarc's CUDA version to others.
fn without_cuda_12() -> String {
    assert!(block("# Cargo.toml").contains(CUDA_12));
    block("# Cargo.toml").replace(CUDA_12, "")
}

#[track_caller]
fn run(command: &mut Command) -> Result<String, String> {
    let output = command.output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() { Ok(said) } else { Err(said) }
}

#[track_caller]
fn succeed(command: &mut Command) -> String {
    run(command).unwrap_or_else(|said| panic!("{command:?} failed:\n{said}"))
}

struct NewUser {
    home: tempfile::TempDir,
    /// The tests run one at a time, because they build programs of one name in one target folder.
    _exclusive: MutexGuard<'static, ()>,
}

impl NewUser {
    fn new() -> Self {
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let exclusive = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
        // All tests use the same path, so that Cargo compiles the checkout beside it only once.
        let name = format!("new-user-{}", std::process::id());
        let home = tempfile::Builder::new().prefix(&name).rand_bytes(0).tempdir().unwrap();
        let user = Self { home, _exclusive: exclusive };
        for file in ["build.rs", "kernels/blas.cu", "src/main.rs"] {
            user.write(file, block(&format!("// {file}")));
        }
        // The workspace's lock file selects dependencies that are already downloaded.
        user.write("Cargo.lock", &fs::read_to_string(checkout().join("Cargo.lock")).unwrap());
        user.depend(block("# Cargo.toml"));
        user
    }

    fn beside_a_checkout() -> Self {
        let user = Self::new();
        std::os::unix::fs::symlink(checkout(), user.path("../warpsmith")).unwrap();
        user
    }

    fn path(&self, file: &str) -> PathBuf {
        self.home.path().join("app").join(file)
    }

    fn write(&self, file: &str, text: &str) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path(file), text).unwrap();
    }

    fn depend(&self, tables: &str) {
        self.write(
            "Cargo.toml",
            &format!("[package]\nname = \"app\"\nedition = \"2024\"\n{tables}"),
        );
    }

    fn cargo(&self, arguments: &[&str]) -> Command {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(arguments).current_dir(self.path("")).env("WARPSMITH_ARCHS", "75");
        cargo.env("CARGO_TARGET_DIR", target_folder());
        cargo.env("CARGO_PROFILE_DEV_DEBUG", "false").env("CARGO_INCREMENTAL", "0");
        cargo
    }

    /// Returns a Cargo command whose PATH starts with a fake nvcc, which only prints `release`.
    /// `NVCC` names the real compiler, so the kernels are still built.
    fn with_nvcc_on_path(&self, release: &str) -> Command {
        self.write("bin/nvcc", &format!("#!/bin/sh\nprintf '\\n\\n\\nCuda compilation tools, release {release}, V{release}.1\\n'\n"));
        succeed(Command::new("chmod").arg("+x").arg(self.path("bin/nvcc")));
        let toolkit = Context::captured(Environment::of_process()).toolkit().unwrap();
        let path = format!("{}:{}", self.path("bin").display(), std::env::var("PATH").unwrap());
        let mut cargo = self.cargo(&[]);
        // cudarc's build script does not watch PATH, so a change of `CUDNN_LIB` makes it run again.
        cargo.env("PATH", path).env("NVCC", toolkit.nvcc()).env("CUDNN_LIB", release);
        cargo
    }

    /// Commits a copy of the working tree to a new git repository, and returns its folder.
    fn repository(&self) -> PathBuf {
        let folder = self.home.path().join("repository");
        let script = "mkdir \"$1\" && tar -C \"$0\" -c --exclude=./target --exclude=./.git --exclude=./gpu-bundle . | tar -C \"$1\" -x \
            && cd \"$1\" && git init -q && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm copy";
        succeed(Command::new("sh").args(["-c", script]).args([&checkout(), &folder]));
        folder
    }

    /// Runs the program. With a GPU, its output must end with `last_line`. Without one, it must
    /// fail with the error that says why there is none.
    #[track_caller]
    fn assert_runs(&self, last_line: &str) {
        match (warpsmith::context(0), run(&mut self.cargo(&["run", "--quiet"]))) {
            (Ok(_), Ok(said)) => assert_eq!(said.lines().last(), Some(last_line)),
            (Err(why), Err(said)) => assert_eq!(said, format!("Error: {why}\n")),
            unexpected => panic!("{unexpected:?}"),
        }
    }
}

#[test]
fn the_readme_works_beside_a_checkout_and_gives_the_error_that_it_shows() {
    let user = NewUser::beside_a_checkout();
    user.assert_runs("2");
    let program = target_folder().join("debug/app");
    assert!(
        !succeed(Command::new("ldd").arg(program)).contains("libcud"),
        "it should start without CUDA"
    );

    user.write("src/main.rs", &block("// src/main.rs").replace("= 256", "= 512"));
    let said = run(&mut user.cargo(&["check"])).unwrap_err();
    assert!(
        said.contains(block("block of 512").trim()) && said.contains("due to 1 previous error"),
        "{said}"
    );
}

#[test]
fn the_guide_works() {
    let user = NewUser::beside_a_checkout();
    fs::remove_file(user.path("kernels/blas.cu")).unwrap();
    user.depend(block_of("docs/guide.md", "# Cargo.toml"));
    for file in ["build.rs", "kernels/rows.cu", "src/main.rs"] {
        user.write(file, block_of("docs/guide.md", &format!("// {file}")));
    }
    user.assert_runs("1");
}

#[test]
fn an_error_in_a_kernel_comes_first_and_reaches_editors() {
    let user = NewUser::beside_a_checkout();
    succeed(&mut user.cargo(&["check"]));
    user.write("kernels/blas.cu", "\n__global__ void saxpy() { oops; }");
    let error = "kernels/blas.cu:2: identifier \"oops\" is undefined";
    let said = run(&mut user.cargo(&["check", "--quiet"])).unwrap_err();
    assert!(said.starts_with(&format!("error: {error}\n")), "{said}");
    assert!(
        said.contains("--> src/main.rs:") && said.contains("due to 1 previous error"),
        "{said}"
    );
    let said = run(&mut user.cargo(&["check", "--message-format=json"])).unwrap_err();
    assert!(said.contains(&format!("\"message\":\"{}", error.replace('"', "\\\""))), "{said}");

    // The script exits successfully and leaves the error in the bindings. A crate that never
    // includes them must still fail.
    user.write("src/main.rs", "#[cfg(any())]\nwarpsmith::include_kernels!(kernels);\nfn main() {}");
    let said = run(&mut user.cargo(&["check"])).unwrap_err();
    assert!(said.contains("kernels/blas.cu line 2") && said.contains(error), "{said}");

    // A library beside the program is compiled first. It must show the error, although it does not
    // include the bindings.
    user.write("src/main.rs", block("// src/main.rs"));
    user.write("src/lib.rs", "");
    let said = run(&mut user.cargo(&["check"])).unwrap_err();
    assert!(said.contains(error), "{said}");

    for file in ["kernels/blas.cu", "src/main.rs"] {
        user.write(file, block(&format!("// {file}")));
    }
    succeed(&mut user.cargo(&["check"]));
}

#[test]
fn the_readme_works_from_a_git_url() {
    let user = NewUser::new();
    let git = format!("git = \"file://{}\"", user.repository().display());
    user.depend(&block("# Cargo.toml").replace(RUNTIME_PATH, &git).replace(BUILD_PATH, &git));
    user.assert_runs("2");
}

#[test]
fn the_readme_works_from_the_packages_and_its_docs_build_without_cuda() {
    let user = NewUser::new();
    let (repository, packages) = (user.repository(), user.home.path().join("packages"));
    let mut package = user.cargo(&["package", "--no-verify", "--target-dir"]);
    succeed(
        package
            .arg(&packages)
            .args(LIBRARIES.map(|name| format!("--package={name}")))
            .current_dir(repository),
    );

    let release = env!("CARGO_PKG_VERSION");
    let version = format!("version = {release:?}");
    let mut tables =
        block("# Cargo.toml").replace(RUNTIME_PATH, &version).replace(BUILD_PATH, &version);
    tables += "[patch.crates-io]\n";
    for name in LIBRARIES {
        let unpacked = format!("{name}-{release}");
        let archive = format!("package/{unpacked}.crate");
        succeed(Command::new("tar").args(["xzf", &archive]).current_dir(&packages));
        tables += &format!("{name}.path = {:?}\n", packages.join(unpacked));
    }
    user.depend(&tables);
    user.assert_runs("2");

    user.write(
        "build.rs",
        &block("// build.rs").replace(".compile", ".snapshot(\"kernels.snapshot\").compile"),
    );
    succeed(user.cargo(&["check"]).env("WARPSMITH_UPDATE_SNAPSHOT", "1"));
    let on_docs_rs = |arguments: &[&str]| {
        let mut cargo = user.cargo(arguments);
        cargo.env("DOCS_RS", "1").env("NVCC", "/no/such/nvcc").env("RUSTDOCFLAGS", "-D warnings");
        cargo
    };
    succeed(&mut on_docs_rs(&["doc", "--no-deps"]));
    let page = target_folder().join("doc/app/kernels/blas/constant.saxpy.html");
    let page = fs::read_to_string(page).unwrap();
    assert!(
        page.contains("saxpy(int n, float a, const float* x, float* y)")
            && page.contains("<td>sm_75</td><td>256</td>"),
        "{page}"
    );

    user.write("src/main.rs", &block("// src/main.rs").replace("= 256", "= 512"));
    assert!(run(&mut on_docs_rs(&["check"])).unwrap_err().contains(block("block of 512").trim()));
}

/// candle, for example, turns on cudarc's `dynamic-linking` and picks its CUDA version. The test
/// only checks the crate, because linking it would need a driver.
#[test]
fn another_crate_may_pick_cudarcs_version_and_link_mode() {
    let user = NewUser::beside_a_checkout();
    let cudarc = "[dependencies.cudarc]\nversion = \"0.19\"\ndefault-features = false\nfeatures = [\"cuda-13000\", \"dynamic-linking\"]\n";
    user.depend(&(without_cuda_12() + cudarc));
    let pinned = "const _: () = assert!(cudarc::driver::sys::CUDA_VERSION == 13000);\n";
    user.write("src/main.rs", &(block("// src/main.rs").to_owned() + pinned));
    let toolkit = Context::captured(Environment::of_process()).toolkit().unwrap();
    succeed(user.cargo(&["check"]).env("CUDA_HOME", toolkit.include_dir().parent().unwrap()));
}

/// cudarc's `runtime` and `cublas` load libraries by cudarc's CUDA version, so that version must
/// follow the installed toolkit.
#[test]
fn without_cuda_12_cudarc_follows_the_installed_version() {
    let user = NewUser::beside_a_checkout();
    user.depend(&without_cuda_12());
    let pinned = "const _: () = assert!(warpsmith::cudarc::driver::sys::CUDA_VERSION == 13010);\n";
    user.write("src/main.rs", &(block("// src/main.rs").to_owned() + pinned));
    succeed(user.with_nvcc_on_path("13.1").arg("check"));
}

/// cudarc's build script panics if it asks an nvcc that is newer than those it knows.
#[test]
fn the_readme_works_with_an_nvcc_from_the_future_on_path() {
    succeed(NewUser::beside_a_checkout().with_nvcc_on_path("99.9").arg("check"));
}

#[test]
fn an_old_nvcc_on_path_is_one_error_with_its_remedy() {
    let user = NewUser::beside_a_checkout();
    user.depend(&without_cuda_12());
    let said = run(user.with_nvcc_on_path("11.5").arg("check")).unwrap_err();
    assert!(
        said.contains("due to 1 previous error")
            && said.contains("Set CUDARC_CUDA_VERSION, such as 13000"),
        "{said}"
    );
}

#[test]
fn a_crate_for_an_older_rust_may_have_kernels_as_an_option() {
    let user = NewUser::beside_a_checkout();
    let tables = block("# Cargo.toml").replace(" }", ", optional = true }");
    let package = "[package]\nname = \"app\"\nedition = \"2021\"\nrust-version = \"1.75\"\n";
    user.write("Cargo.toml", &format!("{package}{tables}"));
    succeed(&mut user.cargo(&["check", "--all-features"]));
}
