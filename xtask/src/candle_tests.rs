//! `test-candle`: candle-core's own CUDA tests, on the emulator.
//!
//! candle is fetched, and built by its own build scripts. Only a workspace and a profile are added
//! to its manifest.

use crate::emulator::Emulator;
use crate::ports::{CANDLE, copy_changed};
use crate::tools::install;
use crate::workspace::{Workspace, json_lines};
use anyhow::{Context, Result, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const PACKAGE: &str = "candle-core";
/// The test programs that have CUDA tests. The library's unit tests have some too.
const PROGRAMS: [&str; 8] = [
    "bilinear_tests",
    "conv_tests",
    "grad_tests",
    "layout_tests",
    "matmul_tests",
    "pool_tests",
    "quantized_tests",
    "tensor_tests",
];
/// A CUDA test has one of these in its name.
const MARKS: [&str; 3] = ["_gpu", "cuda", "when_transferring"];

/// Why some tests fail.
struct Cause {
    reason: &'static str,
    /// Words of the emulator's finding, which each of the tests must print.
    finding: &'static str,
    tests: &'static [&'static str],
}

/// No test is listed for candle's static library, since those that use it call cuBLAS first.
#[rustfmt::skip]
const EXPECTED_FAILURES: &[Cause] = &[
    Cause {
        reason: "call cuBLAS",
        finding: "the emulator lacks cuBLAS",
        tests: &[
            "conv1d_gpu", "conv1d_small_gpu", "conv2d_c_eq_h_eq_w_gpu", "conv2d_gpu",
            "conv2d_grad_gpu", "conv2d_grad_noncontiguous_kernel_gpu", "conv2d_non_square_gpu",
            "conv2d_small_gpu", "conv2d_smaller_gpu", "matmul_bf16_gpu", "matmul_gpu",
            "matmul_grad_gpu", "mm_layout_gpu", "qmm_b_cuda", "qmm_cuda", "qmm_n_cuda",
            "quantized_matmul_q2k_cuda", "quantized_matmul_q3k_cuda", "quantized_matmul_q4_0_cuda",
            "quantized_matmul_q4_1_cuda", "quantized_matmul_q4k_cuda", "quantized_matmul_q5_0_cuda",
            "quantized_matmul_q5_1_cuda", "quantized_matmul_q5k_cuda", "quantized_matmul_q6k_cuda",
            "quantized_matmul_q8_0_cuda", "squeeze_mm_gpu", "unary_grad_gpu",
        ],
    },
    Cause {
        reason: "call cuRAND",
        finding: "the emulator lacks cuRAND",
        tests: &[
            "bilinear_pytorch_large_64x64_to_128x128_gpu", "broadcast_matmul_gpu",
            "broadcast_matmul_rank2_rhs_gpu", "broadcast_matmul_stride_zero_lhs_gpu", "randn_gpu",
            "ss_gpu",
        ],
    },
];

pub fn run(workspace: &Workspace) -> Result<()> {
    let folder = fetch(workspace)?;
    let emulator = Emulator::build(workspace)?;
    let (mut passed, mut failed_as_expected, mut surprises) = (0, Vec::new(), Vec::new());
    for program in build(&emulator, &folder)? {
        for test in cuda_tests(&emulator, &program)? {
            // Each test has a process of its own, so that a finding is known to be that test's.
            let mut command = emulator.exec(&program);
            let output = command.args(["--exact", &test]).current_dir(&folder).output()?;
            let said =
                String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
            let cause = EXPECTED_FAILURES.iter().find(|cause| cause.tests.contains(&test.as_str()));
            match (output.status.success() && said.contains(" 1 passed"), cause) {
                (true, None) => {
                    println!("test {test} ... ok");
                    passed += 1;
                }
                (false, Some(cause)) if said.contains(cause.finding) => {
                    println!("test {test} ... fails as expected");
                    failed_as_expected.push(test);
                }
                (true, Some(_)) => {
                    surprises.push(format!("{test} passes, but is listed as failing"))
                }
                (false, _) => {
                    println!("test {test} ... FAILED\n{said}");
                    surprises.push(format!("{test} fails, and not for a listed cause"));
                }
            }
        }
    }

    println!("{passed} of {PACKAGE} {}'s CUDA tests passed on the emulator.", CANDLE.version);
    for Cause { reason, tests, .. } in EXPECTED_FAILURES {
        println!("{} do not, since they {reason}: {}", tests.len(), tests.join(", "));
        for test in *tests {
            if !failed_as_expected.iter().any(|failed| failed == test) {
                surprises.push(format!("{test} did not fail as listed"));
            }
        }
    }
    ensure!(passed > 0, "no test passed");
    ensure!(
        surprises.is_empty(),
        "some results are not as expected:\n  {}",
        surprises.join("\n  ")
    );
    Ok(())
}

/// Copies the published crate below `target`, unless it is there.
fn fetch(workspace: &Workspace) -> Result<PathBuf> {
    install(workspace, &format!("{PACKAGE}-{}", CANDLE.version), |folder| {
        copy_changed(&workspace.fetch(PACKAGE, CANDLE.version)?, folder, None)?;
        let manifest = folder.join("Cargo.toml");
        let added = "\n[workspace]\n\n[profile.dev.package.\"*\"]\ndebug = 0\n";
        Ok(fs::write(&manifest, fs::read_to_string(&manifest)? + added)?)
    })
}

/// Builds the test programs as a user would, and returns their paths.
fn build(emulator: &Emulator, folder: &Path) -> Result<Vec<PathBuf>> {
    let mut cargo = emulator.command();
    cargo.args(["test", "--no-run", "--locked", "--features=cuda", "--lib"]);
    cargo.args(PROGRAMS.map(|name| format!("--test={name}")));
    cargo.arg("--message-format=json-render-diagnostics").current_dir(folder);
    // No machine code is run, so ptxas need not spend minutes on that of the static library.
    cargo.env("NVCC_APPEND_FLAGS", "-Xptxas=-O0");
    let messages = json_lines(&mut cargo)?;
    let programs = messages.iter().filter_map(|message| message["executable"].as_str());
    let mut programs: Vec<PathBuf> = programs.map(PathBuf::from).collect();
    programs.sort();
    Ok(programs)
}

fn cuda_tests(emulator: &Emulator, program: &Path) -> Result<Vec<String>> {
    // The program is linked to the driver, so it cannot even start without the emulator.
    let listed = output_of(emulator.exec(program).arg("--list"))?;
    let names = listed.lines().filter_map(|line| line.strip_suffix(": test"));
    Ok(names.filter(|name| MARKS.iter().any(|mark| name.contains(mark))).map(Into::into).collect())
}

fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed:\n{complaint}");
    String::from_utf8(output.stdout).context("the list of tests is not text")
}
