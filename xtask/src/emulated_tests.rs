//! Runs the GPU tests and the examples on the emulator.
//!
//! The test programs are those of the ordinary build, whose scripts keep PTX that an H100 runs. The
//! examples are built by the command, as a user's crate would be.

use crate::emulator::Emulator;
use crate::failures::Failures;
use crate::workspace::{Workspace, built_program, json_lines};
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::path::Path;
use std::process::Command;

const STAGE: &str = "emulated";

/// Why some tests and examples cannot pass on the emulator.
struct LeftOut {
    reason: &'static str,
    /// Each entry has a package's folder, and the start of its tests' names. That is empty for an
    /// example.
    entries: &'static [(&'static str, &'static str)],
}

const LEFT_OUT: [LeftOut; 7] = [
    LeftOut {
        reason: "the emulator refuses a static library's calls of the CUDA runtime",
        entries: &[
            ("examples/cub-sort", ""),
            ("tests/ffi", "empty_kernels::a_launch_from_cpp"),
            ("tests/ffi", "faults::"),
            ("tests/ffi", "host_functions::"),
        ],
    },
    LeftOut {
        reason: "the emulator lacks launches from a kernel",
        entries: &[("tests/launch", "loading::a_linked_kernel_launches")],
    },
    LeftOut {
        reason: "the emulator runs one kernel at a time",
        entries: &[("tests/streams", "overlap::kernels_that_share_an_input_meet")],
    },
    LeftOut {
        reason: "`tune` needs a GPU's clock",
        entries: &[("examples/tune", ""), ("tests/launch", "tuning::")],
    },
    LeftOut {
        reason: "one released program uses `tune` and a static library",
        entries: &[("tests/released", "released_types")],
    },
    LeftOut {
        reason: "the test is of what ptxas decides: a kernel's registers, or which products it fuses",
        entries: &[
            ("tests/guards", "spaces::a_product_is_fused"),
            ("tests/launch", "loading::ptx_gets_its_limits"),
        ],
    },
    LeftOut {
        reason: "the test launches billions of threads",
        entries: &[
            ("tests/launch", "options::the_longest_grid"),
            ("tests/launch", "sweep::verdicts_"),
        ],
    },
];

/// The starts of the names that are left out of the package in `folder`.
fn left_out_of(folder: &Path) -> Vec<&'static str> {
    let mut starts = Vec::new();
    for (own, start) in LEFT_OUT.iter().flat_map(|each| each.entries) {
        if Path::new(own) == folder {
            starts.push(*start);
        }
    }
    starts
}

/// Fewer random kernels and arguments than a GPU gets, unless the variables ask for more.
const SIZES: [(&str, &str); 2] = [("FRESH_KERNELS", "25"), ("GUARD_ROUNDS", "8")];

/// `messages` are those of the Cargo command that built the workspace's tests.
pub fn run(
    workspace: &Workspace,
    messages: &[Value],
    examples: &[&str],
    failures: &mut Failures,
) -> Result<()> {
    let emulator = Emulator::among(workspace, messages)?;
    let tests =
        run_all(&workspace.root, messages, &|program| emulator.exec(program), &[], failures)?;

    let mut examples = examples.to_vec();
    examples.retain(|name| left_out_of(&Path::new("examples").join(name)).is_empty());
    let mut build = emulator.command();
    build.args(["build", "--message-format=json-render-diagnostics"]);
    let built = json_lines(build.args(examples.iter().map(|name| format!("--package={name}"))))?;
    for name in &examples {
        failures.run(STAGE, &mut emulator.exec(&built_program(&built, name)?))?;
    }

    eprintln!(
        "{tests} GPU tests and {} examples were emulated. None ran on a GPU, so this says nothing \
         of ptxas, the driver or the hardware. `cargo xtask gpu-bundle` packs them for a GPU. These \
         did not run:",
        examples.len()
    );
    for LeftOut { reason, entries } in LEFT_OUT {
        eprintln!("  because {reason}:");
        for (folder, start) in entries {
            eprintln!("    {}", [*folder, start].join(" ").trim_end());
        }
    }
    Ok(())
}

/// Makes the command that runs a program on the emulator.
type Exec<'a> = &'a dyn Fn(&Path) -> Command;

/// Runs each test program called `gpu` that Cargo built in the workspace at `root`, and returns the
/// number of tests. Those that are `skipped` are left out, besides the usual ones.
pub fn run_all(
    root: &Path,
    messages: &[Value],
    exec: Exec,
    skipped: &[&str],
    failures: &mut Failures,
) -> Result<usize> {
    let mut tests = 0;
    for message in messages {
        if message["target"]["name"] == "gpu"
            && let Some(program) = message["executable"].as_str()
        {
            let manifest = Path::new(message["manifest_path"].as_str().context("no manifest")?);
            let folder = manifest.parent().unwrap_or(manifest).strip_prefix(root)?;
            tests += run_tests(exec, Path::new(program), folder, skipped, failures)?;
        }
    }
    ensure!(tests > 0, "Cargo built no test program named `gpu`");
    Ok(tests)
}

/// Runs the ignored tests of the package in `folder`, and returns their number.
fn run_tests(
    exec: Exec,
    program: &Path,
    folder: &Path,
    skipped: &[&str],
    failures: &mut Failures,
) -> Result<usize> {
    let listed = Command::new(program).args(["--ignored", "--list"]).output()?;
    ensure!(listed.status.success(), "{} cannot list its tests", program.display());
    let listed = String::from_utf8(listed.stdout)?;
    let mut names: Vec<&str> =
        listed.lines().filter_map(|line| line.strip_suffix(": test")).collect();
    for start in left_out_of(folder) {
        let before = names.len();
        names.retain(|name| !name.starts_with(start));
        ensure!(names.len() < before, "{} has no test {start} to leave out", folder.display());
    }
    names.retain(|name| !skipped.contains(name));
    if names.is_empty() {
        return Ok(0);
    }

    eprintln!("Emulating the GPU tests of {}", folder.display());
    let mut command = exec(program);
    command.args(["--ignored", "--exact"]).args(&names);
    for (variable, size) in SIZES {
        if std::env::var_os(variable).is_none() {
            command.env(variable, size);
        }
    }
    failures.run(&format!("{STAGE}, {}", folder.display()), &mut command)?;
    Ok(names.len())
}
