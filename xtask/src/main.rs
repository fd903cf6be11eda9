//! The project's own commands, run as `cargo xtask <command>`.

mod analyzer;
mod bench;
mod bundle;
mod candle_op;
mod candle_tests;
mod check_cost;
mod corpus;
mod declarations;
mod docs_rs;
mod emulated_tests;
mod emulator;
mod emulator_speed;
mod extras;
mod failures;
mod flash_attention;
mod installation;
mod old_driver;
mod opaque;
mod packages;
mod platforms;
mod ports;
mod suite;
mod tools;
#[cfg(target_os = "linux")]
mod windows;
mod workspace;

use clap::Parser;
use emulator::Emulator;
use workspace::{Workspace, gpu, run};

#[derive(Parser)]
#[command(
    bin_name = "cargo xtask",
    about = "Each command first installs a CUDA toolkit if it finds none"
)]
enum Task {
    /// Build three kernels, and run them on the GPU, or else on the emulator
    Demo,
    /// Run the whole suite, with the GPU tests on the GPU, or else on the emulator
    Test {
        /// Leave out the slow test programs and the examples in the docs, to finish within two minutes
        #[arg(long)]
        quick: bool,
    },
    /// Run only the GPU tests and the examples, on the emulator even if there is a GPU
    TestEmulated,
    /// Run the runtime's GPU tests on an emulator that has only the functions of driver 525
    TestOldDriver,
    /// Fetch candle-core, and run its own CUDA tests on the emulator
    TestCandle,
    /// Run the tests that depend on the toolkit with each of several toolkits
    TestToolkits {
        #[arg(default_values = suite::TOOLKITS)]
        versions: Vec<String>,
    },
    /// Install sccache, CUTLASS, clangd and the like below target/, and run the tests that need them or a full disk
    TestExtras,
    /// Install from a git URL and from packages, and each time build, emulate and check a new crate
    TestInstall,
    /// Package the crates, check their contents, and build their documentation as docs.rs does
    CheckPackages,
    /// Compare the machine code of candle's kernels, compiled in shards, with plain nvcc's
    TestCorpus {
        /// Such as quantized.cu; by default, all
        files: Vec<String>,
    },
    /// Install Wine and the Windows tools below target/, and build and run kernels with them
    #[cfg(target_os = "linux")]
    TestWindows(windows::Options),
    /// Type-check the public crates for Windows and aarch64, with the oldest Rust that they support
    CheckPlatforms,
    /// Measure builds and launches beside their peers
    Bench(bench::Options),
    /// Pack the GPU tests and examples into gpu-bundle/, for a machine without Rust
    GpuBundle(bundle::Options),
    /// Build candle-kernels with warpsmith, and check its kernels on the GPU or the emulator
    Candle,
    /// The same for mistralrs-paged-attn
    Mistral,
    /// Guard candle's kernels, and prove the guards on the GPU or the emulator
    Guards,
    /// Guard candle-flash-attn's forward kernel, and check it on the GPU or the emulator
    FlashAttention,
    /// Run examples/candle-op, a custom operation of candle without `unsafe`, on the GPU or the emulator
    CandleOp,
    /// Count the parameters of candle's and mistral.rs's kernels that get no Rust type
    Opaque,
    /// Install a toolkit unless it is there, and print the path of its nvcc
    Toolkit { version: String },
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Demo => demo(&Workspace::with_toolkit()?),
        Task::Test { quick: true } => suite::quick(&Workspace::with_toolkit()?),
        Task::Test { quick: false } => suite::everything(&Workspace::with_toolkit()?),
        Task::TestToolkits { versions } => {
            suite::on_each_toolkit(&Workspace::with_toolkit()?, &versions)
        }
        Task::TestEmulated => suite::emulated(&Workspace::with_toolkit()?),
        Task::TestOldDriver => old_driver::test(&Workspace::with_toolkit()?),
        Task::TestCandle => candle_tests::run(&Workspace::with_toolkit()?),
        Task::TestInstall => installation::test(&Workspace::with_toolkit()?),
        Task::CheckPackages => docs_rs::check(&Workspace::with_toolkit()?),
        Task::TestExtras => extras::test(&Workspace::with_toolkit()?),
        Task::TestCorpus { files } => corpus::compare(&Workspace::with_toolkit()?, &files),
        #[cfg(target_os = "linux")]
        Task::TestWindows(options) => windows::test(&Workspace::with_toolkit()?, &options),
        Task::CheckPlatforms => platforms::check(&Workspace::with_toolkit()?),
        Task::Bench(options) => bench::run_all(&Workspace::with_toolkit()?, &options),
        Task::GpuBundle(options) => bundle::pack(&Workspace::with_toolkit()?, &options),
        Task::Candle => ports::CANDLE.build_and_check(&Workspace::with_toolkit()?),
        Task::Mistral => ports::MISTRAL.build_and_check(&Workspace::with_toolkit()?),
        Task::Guards => ports::GUARDED_CANDLE.build_and_check(&Workspace::with_toolkit()?),
        Task::FlashAttention => flash_attention::build_and_check(&Workspace::with_toolkit()?),
        Task::CandleOp => candle_op::build_and_run(&Workspace::with_toolkit()?),
        Task::Opaque => opaque::measure(&Workspace::with_toolkit()?),
        Task::Toolkit { version } => {
            println!("{}", cargo_warpsmith::install::ensure(Some(&version), &[])?.display());
            Ok(())
        }
    }
}

fn demo(workspace: &Workspace) -> anyhow::Result<()> {
    let mut cargo = if gpu().is_some() {
        workspace.cargo()
    } else {
        eprintln!("There is no GPU, so the demo's kernels will run on the emulator.");
        Emulator::build(workspace)?.command()
    };
    run(cargo.args(["run", "--package", "demo"]))
}
