//! Times twins beside their original kernels, and requires the outputs of the two to be equal.
//!
//! Usage: `guards-speed [word]`, which runs only the cases whose project or kernel has that word.

mod arguments;
mod cases;

use cases::{Argument, Case, Role};
use std::sync::Arc;
use warpsmith::cudarc::driver::sys::CUevent_flags;
use warpsmith::cudarc::driver::{CudaSlice, CudaStream};
use warpsmith::{Error, Kernel, launch};

warpsmith::include_kernels!(candle);
warpsmith::include_kernels!(mistral);
warpsmith::include_kernels!(dfdx);
warpsmith::include_kernels!(llama);
warpsmith::include_kernels!(tract);
warpsmith::include_kernels!(products);
warpsmith::include_kernels!(loops);

const ROUNDS: usize = 15;
/// Each file's project, its stem, and its kernels.
static FILES: &[(&str, &str, &[Kernel])] = include!(concat!(env!("OUT_DIR"), "/files.rs"));
const TABLES: [(&str, &str); 7] = [
    ("candle", include_str!("../cases/candle.txt")),
    ("mistral", include_str!("../cases/mistral.txt")),
    ("dfdx", include_str!("../cases/dfdx.txt")),
    ("products", include_str!("../cases/products.txt")),
    ("loops", include_str!("../cases/loops.txt")),
    ("llama", include_str!("../cases/llama.txt")),
    ("tract", include_str!("../cases/tract.txt")),
];
/// The projects whose cases also have a mean in common.
const POOLED: [&str; 3] = ["candle", "mistral", "dfdx"];

fn main() -> Result<(), Error> {
    let word = std::env::args().nth(1).unwrap_or_default();
    let context = warpsmith::context(0)?;
    let stream = context.default_stream();
    println!("{}, medians of {ROUNDS} launches", context.name()?);
    let mut of_projects = Vec::new();
    for (project, table) in TABLES {
        let mut ratios = Vec::new();
        for case in cases::parse(table) {
            if project.contains(&word) || case.kernel.contains(&word) {
                ratios.push(compare(&stream, find(project, &case), &case)?);
            }
        }
        of_projects.push((project, ratios));
    }

    println!();
    let mut of_pooled = Vec::new();
    for (project, ratios) in &of_projects {
        if POOLED.contains(project) {
            summarize(project, ratios);
            of_pooled.extend(ratios);
        }
    }
    summarize("candle, mistral and dfdx together", &of_pooled);
    for (project, ratios) in &of_projects {
        match *project {
            "products" => summarize("Our own products", ratios),
            "loops" => summarize("Our own loops with a step known only at run time", ratios),
            "llama" => summarize("llama.cpp, which the guards were tuned on", ratios),
            "tract" => summarize("tract, which the guards were not tuned on", ratios),
            _ => {}
        }
    }
    Ok(())
}

fn summarize(title: &str, ratios: &[f32]) {
    let Some(worst) = ratios.iter().copied().reduce(f32::max) else { return };
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f32>() / ratios.len() as f32).exp();
    println!("{title}, {} cases: geometric mean {mean:.3}; worst {worst:.3}", ratios.len());
}

fn find(project: &str, case: &Case) -> Kernel {
    let (.., kernels) = FILES.iter().find(|file| (file.0, file.1) == (project, case.file)).unwrap();
    let mut found = kernels.to_vec();
    found.retain(|kernel| kernel.name() == case.kernel);
    if found.is_empty() && case.kernel.contains(['<', '>']) {
        found.extend(kernels.iter().filter(|kernel| kernel.name().contains(case.kernel)));
    }
    let [kernel] = found[..] else { panic!("`{}` names {found:?}", case.kernel) };
    assert!(kernel.is_guarded(), "{kernel:?} has no twin");
    kernel
}

/// Returns the ratio of the twin's time to the original's.
fn compare(stream: &Arc<CudaStream>, twin: Kernel, case: &Case) -> Result<f32, Error> {
    let (mut buffers, mut outputs) = (Vec::new(), Vec::new());
    for argument in &case.arguments {
        let Argument::Buffer(role, text) = argument else { continue };
        let buffer = upload(stream, text, buffers.len() as u64)?;
        if *role != Role::Input {
            outputs.push((buffers.len(), *role, buffer.try_clone()?));
        }
        buffers.push(buffer);
    }
    let Case { grid, block, shared, .. } = *case;
    let run = |kernel: Kernel, buffers: &mut [CudaSlice<u8>]| {
        let mut list = arguments::list(kernel, case, buffers);
        // SAFETY: the twin gets every buffer's bounds. An original runs only after its twin has
        // taken the same arguments without an overrun.
        unsafe { launch!(kernel<<<grid, block, shared, stream>>>(..list)) }
    };

    // The swap gives the original the contents that the twin started with.
    run(twin, &mut buffers)?;
    warpsmith::synchronize(stream)?;
    for (index, _, other) in &mut outputs {
        std::mem::swap(&mut buffers[*index], other);
    }
    run(twin.unguarded(), &mut buffers)?;
    for (index, role, of_twin) in &outputs {
        let (ours, theirs) = (stream.clone_dtoh(of_twin)?, stream.clone_dtoh(&buffers[*index])?);
        let agree =
            if *role == Role::AtomicSums { are_close(&ours, &theirs) } else { ours == theirs };
        assert!(agree, "{twin:?}, {}: the outputs differ", case.title);
    }

    let mut times = [Vec::new(), Vec::new()];
    let mark = || stream.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
    for _ in 0..ROUNDS {
        for (side, kernel) in [twin, twin.unguarded()].into_iter().enumerate() {
            // Some kernels take less time than their launch, so this keeps the GPU busy until the
            // host has submitted all that is timed.
            launch!(products::products::idle<<<1, 1, 0, stream>>>(600_000))?;
            run(kernel, &mut buffers)?;
            let start = mark()?;
            run(kernel, &mut buffers)?;
            times[side].push(start.elapsed_ms(&mark()?)?);
            warpsmith::synchronize(stream)?;
        }
    }
    let [ours, theirs] =
        times.map(|mut times| 1000.0 * *times.select_nth_unstable_by(ROUNDS / 2, f32::total_cmp).1);
    let (name, ratio) = (twin.name().split('<').next().unwrap(), ours / theirs);
    println!("{ratio:.3} {ours:7.1} us, unguarded {theirs:7.1} us: {name}, {}", case.title);
    Ok(ratio)
}

fn upload(stream: &Arc<CudaStream>, text: &str, seed: u64) -> Result<CudaSlice<u8>, Error> {
    let (pattern, size) = cases::contents(text, seed);
    let pattern = stream.clone_htod(&pattern)?;
    let mut buffer = stream.alloc_zeros::<u8>(size)?;
    for start in (0..size).step_by(pattern.len()) {
        let end = size.min(start + pattern.len());
        stream.memcpy_dtod(&pattern.slice(..end - start), &mut buffer.slice_mut(start..end))?;
    }
    Ok(buffer)
}

/// Compares two buffers of `f32`, each element of which is a sum of numbers from -1 to 1.
fn are_close(ours: &[u8], theirs: &[u8]) -> bool {
    let number = |bytes: &[u8]| f32::from_le_bytes(bytes.try_into().unwrap());
    ours.chunks(4).zip(theirs.chunks(4)).all(|(a, b)| (number(a) - number(b)).abs() < 1e-3)
}
