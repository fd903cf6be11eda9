//! A build script, as a program that tests can run with any variables. Its argument names a case.

use std::path::Path;
use warpsmith_build::arch::{Code, ComputeCapability, CudaVersion};
use warpsmith_build::{
    Build, CudaRuntime, Error, ErrorKind, FileOptions, Origin, Output, Targets, Toolkit,
};

const _: () = {
    const fn setting<T: Clone + Default + std::fmt::Debug + Send + Sync>() {}
    const fn choice<T: Copy + Eq + std::fmt::Debug>() {}
    const fn answer<T: Clone + std::fmt::Debug + std::fmt::Display + Send + Sync>() {}
    const fn error<T: std::error::Error + Clone + Send + Sync + 'static>() {}
    setting::<(Build, FileOptions, Output, CudaRuntime)>();
    choice::<(Output, CudaRuntime, ErrorKind, Origin)>();
    answer::<Toolkit>();
    answer::<Targets>();
    answer::<Origin>();
    error::<Error>();
};

fn toolkit(build: &Build) -> Result<(), Error> {
    let toolkit: Toolkit = build.toolkit()?;
    let (nvcc, include): (&Path, &Path) = (toolkit.nvcc(), toolkit.include_dir());
    let (version, capabilities): (CudaVersion, &[ComputeCapability]) =
        (toolkit.version(), toolkit.capabilities());
    assert!(include.join("cuda_runtime.h").is_file() && version.major >= 12);
    assert!(capabilities.contains(&ComputeCapability::new(9, 0)));
    println!("nvcc {}", nvcc.display());
    Ok(())
}

fn targets(build: &Build) -> Result<(), Error> {
    let targets: Targets = build.targets()?;
    let (codes, capabilities): (&[Code], Vec<ComputeCapability>) =
        (targets.codes(), targets.capabilities());
    assert!(codes.len() >= capabilities.len() && targets == build.targets()?);
    let origin = match targets.origin() {
        Origin::Variable(name) => name,
        Origin::BuildScript => "the script",
        Origin::InstalledGpus => "the GPUs",
        Origin::Portable => "nowhere",
        Origin::Snapshot => "the snapshot",
        _ => "elsewhere",
    };
    println!("targets {targets} from {origin}");
    warpsmith_build::cfg("some_hopper", targets.any_at_least(90));
    Ok(())
}

fn run(case: &str) -> Result<(), Error> {
    let mut build = Build::new();
    build.file("k.cu");
    match case {
        "toolkit" => return toolkit(&build),
        "targets" => return targets(&build),
        "own targets" => return targets(build.archs("75;86;90").only_archs("Ampere;90a")),
        "stored targets" => return targets(build.snapshot("k.snapshot")),
        "plain" => &mut build,
        "snapshot" => build.snapshot("k.snapshot"),
        "debug" => build.line_info(true).device_debug(true).fast_math(true).fast_compile(true),
        "include_env" => build.include_env("DEP_FOO_INCLUDE"),
        "cutlass" => build.cutlass(),
        "cutlass_at" => build.cutlass_at("vendor"),
        "shared runtime" => build.output(Output::StaticLib).cuda_runtime(CudaRuntime::Shared),
        "exit" => {
            build.compile("kernels");
            return Ok(());
        }
        _ => panic!("no such case"),
    }
    .try_compile("kernels")
}

fn main() {
    let Err(error) = run(&std::env::args().nth(1).unwrap()) else { return println!("done") };
    let kind = match error.kind() {
        ErrorKind::NoToolkit => "no toolkit",
        ErrorKind::Toolkit => "toolkit",
        ErrorKind::Input => "input",
        ErrorKind::Compile => "compile",
        ErrorKind::Io => "io",
        _ => "other",
    };
    println!("failed {kind}\n{error}");
}
