//! Times kernel builds beside cudaforge and plain nvcc. It needs no Rust toolchain to run.
//!
//! Usage: `bench-builds <case> <a corpus's folder of kernels> <rounds>`

mod cases;
mod checkout;
mod edits;
mod growth;
mod kernels;
mod scripts;

use anyhow::{Result, bail};
use std::num::NonZeroU32;
use std::path::Path;

const USAGE: &str = "usage: bench-builds <case> <a corpus's folder of kernels> <rounds>, where the case is one of \
    one-target, ptx, portable, portable-cold, small, scale, many, types, edits, library, portable-library, guarding";

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (case, corpus, rounds) = match &arguments[..] {
        [first, name] if first == "script" => return scripts::run(name),
        [case, corpus, rounds] => (case, Path::new(corpus), rounds.parse::<NonZeroU32>()?.get()),
        _ => bail!(USAGE),
    };
    match &**case {
        "one-target" => kernels::one_target(corpus, rounds),
        "ptx" => cases::ptx(corpus, rounds),
        "portable" => cases::portable(corpus, rounds),
        "portable-cold" => kernels::portable_cold(corpus, rounds),
        "small" => kernels::small_files(rounds),
        "scale" => cases::scale(rounds),
        "many" => growth::ten_times_the_file(rounds),
        "types" => cases::types(rounds),
        "edits" => edits::edits(corpus, rounds),
        "guarding" => kernels::guarding(corpus, rounds),
        "library" => kernels::library_edits(corpus, rounds),
        "portable-library" => kernels::portable_library(corpus, rounds),
        _ => bail!(USAGE),
    }
}
