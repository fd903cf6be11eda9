//! The build scripts under test. Each runs in a process of its own, as it would under Cargo.

use anyhow::{Context, Result, bail, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::{env, fs, thread};
use warpsmith_bench::{FLAGS, files_below};
use warpsmith_build::{Build, Output};

/// In `OUT_DIR`: the script's peak memory in KiB, where the system tells.
pub const PEAK_MEMORY_FILE: &str = "peak-memory";
/// Likewise, its own processor time in seconds.
pub const OWN_TIME_FILE: &str = "own-time";
const AS_OBJECTS: [&str; 3] = ["-c", "-Xcompiler=-fPIC", "-DNO_BF16_KERNEL"];

pub fn run(name: &str) -> Result<()> {
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    let mut ours = Build::new();
    FLAGS.iter().fold(ours.dir("kernels"), Build::flag);
    let cudaforge =
        || cudaforge::KernelBuilder::new().source_dir("kernels").args(FLAGS).compute_cap(80);
    match name {
        "fatbins" => ours.try_compile("kernels")?,
        "ptx" => ours.output(Output::Ptx).try_compile("kernels")?,
        "guarded" => ours.guarded(true).try_compile("kernels")?,
        "incremental" => ours.incremental(true).try_compile("kernels")?,
        // candle's bfloat16 kernels do not compile for the oldest of the portable targets.
        "library" => {
            ours.output(Output::StaticLib).define("NO_BF16_KERNEL", None).try_compile("kernels")?
        }
        "ptx-only-75" => ours.output(Output::Ptx).only_archs("75").try_compile("kernels")?,
        "cudaforge" => cudaforge().build_ptx()?.write(out_dir.join("ptx.rs"))?,
        "cudaforge-all-cores" => {
            cudaforge().thread_percentage(1.0).build_ptx()?.write(out_dir.join("ptx.rs"))?
        }
        "nvcc" => plain_nvcc(&ours, &["-fatbin"])?,
        "nvcc-threads" => plain_nvcc(&ours, &["-fatbin", "--threads=0"])?,
        "nvcc-objects" => plain_nvcc(&ours, &AS_OBJECTS)?,
        "nvcc-objects-threads" => plain_nvcc(&ours, &[&AS_OBJECTS[..], &["--threads=0"]].concat())?,
        _ => bail!("there is no script {name}"),
    }
    // Its 14th and 15th fields are the times in user and kernel mode, in hundredths.
    let stat = fs::read_to_string("/proc/self/stat").unwrap_or_default();
    let ticks: f64 = stat.split(' ').skip(13).take(2).flat_map(str::parse::<f64>).sum();
    fs::write(out_dir.join(OWN_TIME_FILE), (ticks / 100.0).to_string())?;
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
    Ok(fs::write(out_dir.join(PEAK_MEMORY_FILE), peak.unwrap_or("0"))?)
}

/// One nvcc for each file with all the targets that `build` would choose, and a file per core.
fn plain_nvcc(build: &Build, extra: &[&str]) -> Result<()> {
    let (toolkit, out_dir) = (build.toolkit()?, PathBuf::from(env::var("OUT_DIR")?));
    let gencodes: Vec<String> = build
        .targets()?
        .codes()
        .iter()
        .map(|code| format!("-gencode=arch=compute_{},code={code}", code.target()))
        .collect();
    let mut files = files_below(Path::new("kernels"))?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "cu"));
    files.sort();
    let queue = Mutex::new(files.iter());
    let next = || queue.lock().ok()?.next();
    let work = || {
        while let Some(file) = next() {
            let image = out_dir
                .join(file.file_name().context("a file has a name")?)
                .with_extension(if extra.contains(&"-c") { "o" } else { "fatbin" });
            let status = Command::new(toolkit.nvcc())
                .args(FLAGS)
                .args(&gencodes)
                .args(extra)
                .arg(file)
                .arg("-o")
                .arg(image)
                .status()?;
            ensure!(status.success(), "nvcc failed on {}", file.display());
        }
        Ok(())
    };
    thread::scope(|scope| {
        let workers: Vec<_> =
            (0..thread::available_parallelism()?.get()).map(|_| scope.spawn(work)).collect();
        workers
            .into_iter()
            .try_for_each(|worker| worker.join().ok().context("a worker panicked")?)
    })
}
