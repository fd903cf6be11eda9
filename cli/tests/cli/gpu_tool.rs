//! What `profile` and `sanitize` share: finding the tool, running each program under it, and ending.

use crate::recordings::{exec, home_with_log, options, recorded, replay};
use crate::support::{Exits, Home, PROGRAM};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

#[test]
fn a_machine_without_a_driver_is_not_told_to_install_a_tool() {
    let home = Home::new();
    let doctor = home.bare(&["doctor", "--json"]).output().unwrap();
    let doctor: serde_json::Value = serde_json::from_slice(&doctor.stdout).unwrap();
    // The command would rightly find this machine's own driver.
    if !doctor["driver"].is_null() {
        return;
    }
    for subcommand in ["profile", "sanitize"] {
        let said = exec(&home, subcommand, "echo ran").exits(2);
        said.tells("needs an NVIDIA GPU").tells("cargo warpsmith emulate").omits("ran");
    }
}

#[test]
fn a_missing_tool_and_another_program_of_its_name_get_a_remedy() {
    let home = Home::new();
    home.stand_in("nvidia-smi", "nvidia-smi");
    home.stand_in("ncu", "nvidia-smi");
    for (subcommand, tool, remedy) in [
        ("profile", "ncu", "`nsight-compute` from conda-forge"),
        ("sanitize", "compute-sanitizer", "toolkit install --with tools"),
    ] {
        // The command would rightly find a tool that this machine has in a usual place.
        let places = ["/usr/local/cuda", "/opt/cuda", "/opt/nvidia/nsight-compute"];
        if places.iter().any(|place| std::path::Path::new(place).exists()) {
            continue;
        }
        let said = exec(&home, subcommand, "echo ran").exits(2);
        said.tells("is not installed")
            .tells(remedy)
            .tells(&format!("has `{tool}` first"))
            .omits("ran");
        assert_eq!(said.stderr.contains("bin/ncu is another program"), tool == "ncu");
    }
}

#[test]
fn the_programs_own_ending_counts_and_not_the_tools() {
    let home = home_with_log(&recorded("no-cuda.log"));
    exec(&home, "sanitize", "exit 101").exits(101);
    exec(&home, "sanitize", "kill -ABRT $$").exits(134).tells("SIGABRT");
    exec(&home, "sanitize", "").exits(1).tells("nothing was checked").tells("--include-ignored");
    exec(&home, "sanitize", "").env("REFUSES", "1").exits(2).tells("without an NVIDIA driver");
    let mut missing = home.bare(&["sanitize", "--exec", "kernels.cu"]);
    replay(&home, &mut missing);
    missing.exits(2).tells("write ./kernels.cu");
}

#[test]
fn no_process_stands_between_nsight_compute_and_the_program() {
    let home = home_with_log(&recorded("limits.log"));
    exec(&home, "profile", "/bin/cat /proc/$PPID/comm").exits(0).prints("ncu\n");
    exec(&home, "profile", "").env("REFUSES", "1").exits(2).tells("without an NVIDIA driver");
}

#[test]
fn results_are_shown_after_a_failure_and_after_ctrl_c() {
    let home = home_with_log(&recorded("limits.log"));
    exec(&home, "profile", "exit 3").exits(3).prints("Limited by").tells("may be incomplete");
    // The terminal sends the signal to the whole group, which here is the command's own.
    let said = exec(&home, "profile", "kill -INT 0; /bin/sleep 9").process_group(0).exits(130);
    said.prints("Limited by").tells("was interrupted");
}

#[test]
fn the_program_keeps_its_arguments_and_locale_and_json_has_stdout_to_itself() {
    let home = home_with_log(&recorded("clean.log"));
    let script = r#"printf '[%s]' "${LC_ALL-unset}" "$0" "$@""#;
    let said = exec(&home, "sanitize", script).args(["--json", "--", "a b", ""]).exits(0);
    said.prints("[unset][--json][--][a b][]");
    let said = exec(&home, "sanitize --json", script).env("LC_ALL", "POSIX").exits(0);
    assert_eq!(said.tells("[POSIX]").json()["checked_programs"], 1);
}

#[test]
fn a_passed_option_replaces_a_default_but_nothing_that_the_reader_needs() {
    let home = home_with_log(&recorded("clean.log"));
    exec(&home, "sanitize --pass=--padding=8 --pass --leak-check=full", "").exits(0);
    let given = options(&home);
    assert!(given.starts_with("--padding=8\n--leak-check=full\n") && !given.contains("=256"));
    exec(&home, "sanitize --pass=--demangle=full", "").exits(2).tells("sets that option itself");
    exec(&home, "sanitize --pass=-q", "").exits(2).tells("long name");
    exec(&home, "profile --pass=--launch-skip=5", "").exits(2).tells("add --every-launch");
    home.bare(&["sanitize", "test", "--tool", "race"]).exits(2).tells("put it before `test`");
}

/// Each program checks that it runs under the tool once, and through the user's own runner.
const LIBRARY: &str = r#"
pub fn check() {
    assert_eq!(std::env::var("UNDER_TOOL").unwrap(), "once");
    assert_eq!(std::env::var("OWN_RUNNER").unwrap(), "two words");
}
#[test]
fn unit() {
    check();
    assert!(env!("NVCC_APPEND_FLAGS").ends_with("-lineinfo"));
    assert!(option_env!("UNDER_TOOL").is_none(), "the compiler ran under the tool");
}
"#;

/// It runs Cargo in turn, as an `xtask` does.
const EXAMPLE: &str = r#"
fn main() {
    solver::check();
    println!("{:?}", Vec::from_iter(std::env::args().skip(1)));
    if std::env::args().len() > 1 {
        let mut cargo = std::process::Command::new(env!("CARGO"));
        assert!(cargo.args(["run", "--example", "x"]).status().unwrap().success());
    }
}
"#;

#[test]
fn cargo_runs_each_program_under_the_tool_and_keeps_the_users_runner() {
    let home = home_with_log(&recorded("race.log"));
    home.write("Cargo.toml", "[package]\nname = \"solver\"\nedition = \"2024\"\n[workspace]\n");
    home.write("src/lib.rs", LIBRARY);
    home.write("tests/outer.rs", "#[test] fn outer() { solver::check() }");
    home.write("examples/x.rs", EXAMPLE);
    let runner = "[target.'cfg(unix)']\nrunner = ['env', 'OWN_RUNNER=two words']\n";
    home.write(".cargo/config.toml", runner);
    home.write("temporary files/.keep", "");
    let cargo = |arguments: &str| {
        let mut command = Command::new(PROGRAM);
        command.args(arguments.split(' ')).current_dir(home.path(""));
        command.env("PATH", home.stand_ins_and_path()).env("TMPDIR", home.path("temporary files"));
        replay(&home, command.env_remove("CARGO_TARGET_DIR"));
        command
    };

    cargo("sanitize build").exits(0);
    cargo("sanitize check").exits(1).tells("Cargo started no program");
    let said = cargo("sanitize --json --tool race test --tests").exits(1);
    let report = said.tells("test unit ... ok").tells("test outer ... ok").json();
    let programs = report["findings"][0]["programs"].to_string();
    assert!(programs.starts_with("[\"solver-") && programs.contains("\"outer-"), "{report}");
    assert!(home.path("target/sanitized/debug").is_dir() && !home.path("target/debug").exists());

    // Cargo hands the program all that follows its first free argument, options included.
    let arguments = "input --target-dir x --config app.toml --target none";
    cargo(&format!("sanitize --tool race run --example x {arguments}"))
        .exits(1)
        .prints(&format!("{:?}", Vec::from_iter(arguments.split(' '))));
    assert!(home.path("target/sanitized/debug/examples/x").is_file());

    home.write("recording", recorded("limits.log"));
    let said = cargo("profile run --example x -- --json --").exits(0);
    said.prints("[\"--json\", \"--\"]\n[]\n").prints("1 call, ");
    assert!(home.path("target/debug/examples/x").is_file());
}

#[test]
fn the_ordinary_build_stays_fresh_and_the_command_may_lie_in_a_folder_with_spaces() {
    let home = home_with_log(&recorded("limits.log"));
    home.write("Cargo.toml", "[package]\nname = \"solver\"\nedition = \"2024\"\n[workspace]\n");
    home.write("build.rs", r#"fn main() { println!("cargo::rerun-if-env-changed=PATH") }"#);
    home.write("src/main.rs", "fn main() {}");
    home.write("my tools/.keep", "");
    let moved = home.path("my tools/cargo-warpsmith");
    // A child makes the copy. Other tests' children could inherit a file that this process writes,
    // and a program cannot start while it is open for writing.
    assert!(Command::new("cp").arg(PROGRAM).arg(&moved).status().unwrap().success());
    let profile = |program: &Path| {
        let mut command = Command::new(program);
        command.args(["profile", "run"]).current_dir(home.path(""));
        replay(
            &home,
            command.env("PATH", home.stand_ins_and_path()).env_remove("CARGO_TARGET_DIR"),
        );
        command.exits(0).prints("Limited by").stderr.contains("Compiling")
    };
    assert!(profile(PROGRAM.as_ref()));
    assert!(!profile(PROGRAM.as_ref()) || PROGRAM.contains(' '), "the crate was compiled again");
    profile(&moved);
}
