//! `bench emulator`: kernels on the emulator, beside Numba's simulator and scalar Rust.

use crate::emulator::Emulator;
use crate::tools::{first_on_path, pip_packages};
use crate::workspace::Workspace;
use anyhow::{Result, ensure};
use std::path::Path;
use std::process::{Command, Stdio};
use warpsmith_bench::Samples;

pub const PACKAGE: &str = "bench-emulator";
const NUMBA: &str = "numba==0.68.1";
const SAXPY_LENGTH: &str = "65536";
const MATRIX_SIDE: &str = "256";

/// `program` is an optimised build of [`PACKAGE`].
pub fn measure(workspace: &Workspace, program: &Path, rounds: u32) -> Result<()> {
    let emulator = Emulator::build(workspace)?;
    let emulated = |options: &[&str], case: [&str; 2]| {
        let mut command = emulator.command();
        command.args(options).arg("--exec").arg(program).args(case);
        command
    };
    let mut numba = first_on_path(&["python3", "python"])?;
    numba.arg(workspace.root.join("bench/emulator/saxpy.py")).arg(SAXPY_LENGTH);
    numba.env("PYTHONPATH", pip_packages(workspace, "numba", &[NUMBA])?);
    numba.env("NUMBA_ENABLE_CUDASIM", "1");
    let mut scalar = Command::new(program);
    scalar.args(["scalar", MATRIX_SIDE]);

    let mut commands = [
        numba,
        emulated(&[], ["saxpy", SAXPY_LENGTH]),
        emulated(&["--no-checks"], ["saxpy", SAXPY_LENGTH]),
        scalar,
        emulated(&[], ["product", MATRIX_SIDE]),
        emulated(&["--no-checks"], ["product", MATRIX_SIDE]),
    ];
    let mut samples: [Samples; 6] = Default::default();
    for _ in 0..rounds {
        for (command, samples) in commands.iter_mut().zip(&mut samples) {
            samples.push(printed_seconds(command)?);
        }
    }

    println!("The emulator uses {} cores.", std::thread::available_parallelism()?);
    let [numba, saxpy, unchecked_saxpy, scalar, product, unchecked_product] =
        samples.map(|samples| 1000.0 * samples.median());
    for (checks, ours) in [("with", saxpy), ("without", unchecked_saxpy)] {
        println!(
            "saxpy of {SAXPY_LENGTH} elements, {checks} checks: {ours:.1} ms; Numba's simulator: \
             {numba:.0} ms; {:.0} times as fast",
            numba / ours
        );
    }
    for (checks, ours) in [("with", product), ("without", unchecked_product)] {
        println!(
            "A {MATRIX_SIDE} x {MATRIX_SIDE} product, {checks} checks: {ours:.1} ms; scalar Rust: \
             {scalar:.1} ms; ratio {:.1}",
            ours / scalar
        );
    }
    Ok(())
}

/// Runs a program that times itself, so that starting it does not count.
fn printed_seconds(command: &mut Command) -> Result<f64> {
    let output = command.stdin(Stdio::null()).output()?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed:\n{complaint}");
    Ok(String::from_utf8(output.stdout)?.trim().parse()?)
}
