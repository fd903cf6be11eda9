//! What a user on Windows does with `cargo.exe`, and what must come of it.

use super::crates::Crate;
use super::machine::Machine;
use super::wine::Output;
use crate::workspace::Workspace;
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

type Check = fn(&Tester) -> Result<()>;

pub const CHECKS: [(&str, Check); 12] = [
    ("the README's crate", readme),
    ("guards", guards),
    ("shards and parts", shards_and_parts),
    ("headers", headers),
    ("another checkout", another_checkout),
    ("device linking", device_linking),
    ("a static library", static_library),
    ("errors", errors),
    ("variables", variables),
    ("a launcher", launcher),
    ("compile-commands", compile_commands),
    ("no toolkit", no_toolkit),
];

/// The folder into which all checks build, so that warpsmith's crates are compiled only once.
/// `cargo warpsmith emulate` adds the subfolder `emulated`, which plain Cargo is given too.
const TARGET_DIR: &str = r"C:\target";

pub struct Tester<'a> {
    pub workspace: &'a Workspace,
    pub machine: &'a Machine<'a>,
}

impl Tester<'_> {
    /// A crate's folder, which has a space and a letter outside ASCII in its path.
    fn folder(&self, name: &str) -> PathBuf {
        self.machine.wine.drive().join("Zoë's projects").join(name)
    }

    fn checkout(&self) -> String {
        self.machine.wine.path(&self.workspace.root)
    }

    fn features(&self, name: &str) -> Result<Crate> {
        Crate::of_features(self.workspace, self.folder(name), &self.checkout())
    }

    /// Empties warpsmith's cache.
    fn forget(&self) -> Result<()> {
        let cache = self.machine.wine.drive().join("cache");
        if cache.exists() {
            fs::remove_dir_all(cache)?;
        }
        Ok(())
    }

    /// A Cargo command. Its settings are those that `emulate` gives Cargo for the Rust code.
    fn cargo(&self, user: &Crate, arguments: &str) -> Command {
        let mut cargo = self.machine.cargo(&user.folder);
        cargo.args(arguments.split(' ')).env("WARPSMITH_CACHE", r"C:\cache");
        cargo.env("CARGO_PROFILE_DEV_DEBUG", "line-tables-only");
        cargo.env("CARGO_PROFILE_DEV_STRIP", "none").env("WARPSMITH_ARCHS", "90");
        let subfolder = if arguments.contains("emulate") { "" } else { r"\emulated" };
        cargo.env("CARGO_TARGET_DIR", format!("{TARGET_DIR}{subfolder}"));
        cargo
    }

    /// Runs a build, which must have no warnings, and returns the steps that it announces.
    fn steps(&self, cargo: &mut Command) -> Result<Vec<String>> {
        let Output { stderr, .. } = self.machine.wine.succeed(cargo.arg("-vv"))?;
        let is_own_warning = |line: &str| {
            line.starts_with("warning: features@") || line.starts_with("warning: readme@")
        };
        ensure!(!stderr.lines().any(is_own_warning), "the build has warnings:\n{stderr}");
        let steps = stderr.lines().filter_map(|line| Some(line.split_once("] warpsmith: ")?.1));
        Ok(steps.map(String::from).collect())
    }

    fn build(&self, user: &Crate) -> Result<Vec<String>> {
        self.steps(&mut self.cargo(user, "build"))
    }

    /// Runs the program of the last build on the emulator, and returns all that it printed.
    fn run(&self, user: &Crate, program: &str) -> Result<String> {
        let command = format!(r"warpsmith emulate --exec {TARGET_DIR}\emulated\debug\{program}");
        let Output { stdout, stderr, .. } =
            self.machine.wine.output(&mut self.cargo(user, &command))?;
        Ok(stdout + &stderr)
    }
}

fn expect(text: &str, parts: &[&str]) -> Result<()> {
    for part in parts {
        ensure!(text.contains(part), "`{part}` is missing from:\n{text}");
    }
    Ok(())
}

fn count(steps: &[String], start: &str) -> usize {
    steps.iter().filter(|step| step.starts_with(start)).count()
}

/// What the kernel `edited` of `large.cu` computes from its start value.
fn large_result(start: u32) -> String {
    let value = (0..128).fold(start, |value, _| value.wrapping_mul(3).wrapping_add(value >> 7));
    format!("large: {value}\n")
}

fn readme(tester: &Tester) -> Result<()> {
    tester.forget()?;
    let wine = tester.machine.wine;
    let user = Crate::of_readme(tester.workspace, tester.folder("readme"), &tester.checkout())?;
    let with_default_targets = |arguments| {
        let mut cargo = tester.cargo(&user, arguments);
        cargo.env_remove("WARPSMITH_ARCHS");
        cargo
    };
    let first = wine.succeed(&mut with_default_targets("build"))?.stderr;
    expect(&first, &["no GPU was found", "`portable` targets"])?;
    ensure!(first.matches("warning").count() == 1, "the build has other warnings:\n{first}");
    let again = wine.succeed(&mut with_default_targets("build"))?.stderr;
    ensure!(!again.contains("Compiling"), "nothing has changed, and yet:\n{again}");

    for (old, new, result) in [("+=", "+=", "2\n"), ("a * x[i]", "a + x[i]", "3\n")] {
        user.edit("kernels/blas.cu", old, new)?;
        let printed = wine.succeed(&mut with_default_targets("warpsmith emulate run"))?.stdout;
        ensure!(printed == result, "it printed {printed:?}, and not {result:?}");
    }
    user.edit("src/main.rs", "= 256", "= 512")?;
    let refused = wine.output(&mut with_default_targets("warpsmith emulate build"))?.stderr;
    expect(&refused, &["block of 512 threads is over the 256 that saxpy allows"])
}

fn guards(tester: &Tester) -> Result<()> {
    let user = tester.features("features")?;
    tester.build(&user)?;
    let fits = tester.run(&user, "features.exe 3")?;
    expect(&fits, &["hello, 4\n", "small: [0, 0, 0, 93], Visual Studio 2022"])?;
    expect(&tester.run(&user, "features.exe 4")?, &["wrote out[4], but out has 4 elements"])?;
    let mut cargo = tester.cargo(&user, "warpsmith emulate run -- -1");
    let finding = tester.machine.wine.output(&mut cargo)?.stderr;
    // The finding names no line of Rust, since Wine cannot read those from a PDB file.
    expect(&finding, &["assertion `at >= 0` failed", r" at kernels\small.cu:"])
}

fn shards_and_parts(tester: &Tester) -> Result<()> {
    tester.forget()?;
    let user = tester.features("features")?;
    let build = || tester.steps(tester.cargo(&user, "build").env("WARPSMITH_INCREMENTAL", "1"));
    let large = |steps: &[String]| {
        ["optimize", "assemble"].map(|stage| count(steps, &format!("{stage} kernels/large.cu")))
    };
    let cold = build()?;
    ensure!(large(&cold).iter().all(|runs| *runs > 2), "large.cu is not divided: {cold:#?}");
    expect(&tester.run(&user, "features.exe 0")?, &[&large_result(1000)])?;

    user.edit("kernels/large.cu", "edited, 1000", "edited, 2000")?;
    let edited = build()?;
    // ptxas runs once for the part's kernels, and once for their twins.
    ensure!(large(&edited) == [1, 2], "the edit recompiled other kernels: {edited:#?}");
    expect(&tester.run(&user, "features.exe 0")?, &[&large_result(2000)])
}

fn headers(tester: &Tester) -> Result<()> {
    let user = tester.features("features")?;
    tester.build(&user)?;
    user.edit("kernels/step.h", "100", "200")?;
    let steps = tester.build(&user)?;
    ensure!(!steps.concat().contains("large.cu"), "large.cu has no such header: {steps:#?}");
    expect(&tester.run(&user, "features.exe 0")?, &["small: [193,"])?;

    // A new header beside the source hides the one of Visual Studio.
    user.edit("kernels/small.cu", "<stdio.h>", "\"stdio.h\"")?;
    tester.build(&user)?;
    user.write("kernels/stdio.h", "#define GREETING \"hidden\"\n")?;
    tester.build(&user)?;
    expect(&tester.run(&user, "features.exe 0")?, &["hidden, 4\n"])
}

fn another_checkout(tester: &Tester) -> Result<()> {
    let build = |name| {
        let user = tester.features(name)?;
        user.edit("build.rs", ".compile(", ".output(warpsmith_build::Output::Ptx).compile(")?;
        tester.build(&user)
    };
    build("features")?;
    let steps = build("second checkout")?;
    ensure!(
        !steps.concat().contains(".cu"),
        "the cache does not serve another checkout: {steps:#?}"
    );

    // PTX spells a wide string as its bytes.
    let wide = |text: &str| text.bytes().map(|byte| format!("{byte}, 0, ")).collect::<String>();
    let program = fs::read(tester.machine.wine.drive().join("target/emulated/debug/features.exe"))?;
    let file_name = format!("{{{}", wide("kernels/small.c"));
    ensure!(String::from_utf8_lossy(&program).contains(&file_name), "`assert` has a long path");
    Ok(())
}

/// The emulator does not run linked machine code, so this only builds it.
fn device_linking(tester: &Tester) -> Result<()> {
    let user = Crate::of_readme(tester.workspace, tester.folder("readme"), &tester.checkout())?;
    user.edit("build.rs", ".compile(", ".device_link(true).instantiate(\"fill<3>\").compile(")?;
    user.write("kernels/next.cu", "__device__ int next(int n) { return n + 1; }")?;
    let caller = "__device__ int next(int);\n\
        template <int N> __global__ void fill(int* out) { *out = next(N); }";
    user.write("kernels/caller.cu", caller)?;
    user.write("src/main.rs", &naming("kernels::caller::fill_3"))?;
    tester.forget()?;
    expect(&tester.build(&user)?.concat(), &["link the device code"])
}

/// NVIDIA's runtime needs Microsoft's libraries, so the archive is made but not linked.
fn static_library(tester: &Tester) -> Result<()> {
    let user = Crate::of_readme(tester.workspace, tester.folder("readme"), &tester.checkout())?;
    user.edit("build.rs", ".guarded(true)", ".output(warpsmith_build::Output::StaticLib)")?;
    let source = "__global__ void idle() {}\nextern \"C\" void start() { idle<<<1, 1>>>(); }";
    user.write("kernels/blas.cu", source)?;
    user.write("src/main.rs", &naming("kernels::blas::start"))?;
    tester.forget()?;
    expect(&tester.steps(&mut tester.cargo(&user, "check"))?.concat(), &["kernels/blas.cu"])
}

/// A program that compiles only if the bindings have an item.
fn naming(item: &str) -> String {
    format!("warpsmith::include_kernels!(kernels);\nfn main() {{ let _ = {item}; }}\n")
}

fn errors(tester: &Tester) -> Result<()> {
    let user = tester.features("features")?;
    let outside = tester.machine.wine.drive().join("outside.h");
    fs::write(outside, "\n__device__ int broken() { return missing; }\n")?;
    for (include, expected) in [
        (r#""C:\outside.h""#, r#"C:\outside.h:2: identifier "missing" is undefined"#),
        (r#""absent.h""#, "small.cu:3: 'absent.h' file not found"),
    ] {
        user.write("kernels/small.cu", &format!("\n\n#include {include}\nconst int EDITION = 0;"))?;
        let failed = tester.machine.wine.output(&mut tester.cargo(&user, "build"))?;
        ensure!(!failed.succeeded && !failed.stderr.contains("unit.cu\n"), "{}", failed.stderr);
        expect(&failed.stderr, &[expected])?;
    }
    Ok(())
}

fn variables(tester: &Tester) -> Result<()> {
    let user = tester.features("features")?;
    let mut cargo = tester.cargo(&user, "build");
    cargo.env("NVCC_CCBIN", format!(r"\\?\{}", tester.machine.older_compiler()));
    cargo.env("NVCC_APPEND_FLAGS", r#"-std=c++17 -DGREETING=\"howdy\""#);
    // Without `CUDA_PATH`, the toolkit must be found in its usual folder.
    let steps = tester.steps(cargo.env_remove("CUDA_PATH"))?;
    ensure!(!steps.concat().contains("large.cu is compiled whole"), "{steps:#?}");
    expect(&tester.run(&user, "features.exe 0")?, &["howdy, 4\n", "Visual Studio 2019"])
}

fn launcher(tester: &Tester) -> Result<()> {
    let log = tester.machine.wine.drive().join("launched");
    for setting in [".compile(", ".whole_files(true).compile("] {
        tester.forget()?;
        fs::write(&log, "")?;
        let user = Crate::of_readme(tester.workspace, tester.folder("readme"), &tester.checkout())?;
        user.edit("build.rs", ".compile(", setting)?;
        let mut cargo = tester.cargo(&user, "build");
        cargo.env("WARPSMITH_LAUNCHER", r"C:\tools\launcher.exe").env("LAUNCHED", r"C:\launched");
        tester.steps(&mut cargo)?;
        expect(&fs::read_to_string(&log)?, &["cicc.exe\n", "ptxas.exe\n"])?;
    }
    Ok(())
}

fn compile_commands(tester: &Tester) -> Result<()> {
    let user = tester.features("features")?;
    tester.machine.wine.succeed(&mut tester.cargo(&user, "warpsmith compile-commands"))?;
    let database = fs::read(user.folder.join("compile_commands.json"))?;
    let entries: serde_json::Value = serde_json::from_slice(&database)?;
    let arguments = entries[0]["arguments"].as_array().context("there is no command")?;
    let command = arguments.iter().filter_map(|word| word.as_str()).collect::<Vec<_>>().join(" ");
    ensure!(!command.contains(r"\\?\"), "clangd gets a verbatim path: {command}");
    expect(&command, &["-D__CUDA_ARCH__=900", "NVIDIA GPU Computing", "Visual Studio"])
}

fn no_toolkit(tester: &Tester) -> Result<()> {
    let user = Crate::of_readme(tester.workspace, tester.folder("readme"), &tester.checkout())?;
    user.edit("build.rs", ".compile(", ".snapshot(\"kernels.snapshot\").compile(")?;
    let wine = tester.machine.wine;
    wine.succeed(tester.cargo(&user, "build").env("WARPSMITH_UPDATE_SNAPSHOT", "1"))?;

    let [installed, hidden] = ["NVIDIA GPU Computing Toolkit", "hidden"]
        .map(|name| wine.drive().join("Program Files").join(name));
    let _ = fs::remove_dir_all(&hidden);
    fs::rename(&installed, &hidden)?;
    let built = wine.succeed(tester.cargo(&user, "build -vv").env_remove("CUDA_PATH"));
    fs::rename(&hidden, &installed)?;
    let printed = built?.stdout;
    let is_watch = |line: &&str| line.starts_with("[readme") && line.contains("if-changed=");
    let watched: Vec<_> = printed.lines().filter(is_watch).collect();
    expect(&watched.join("\n"), &[r"warpsmith\toolkits"])?;
    let is_foreign = |line: &&str| !line.contains("readme\\") && !line.ends_with("toolkits");
    ensure!(!watched.iter().any(is_foreign), "Cargo watches foreign folders: {watched:#?}");
    Ok(())
}
