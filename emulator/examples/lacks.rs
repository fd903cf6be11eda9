//! Decodes every kernel of some PTX files, and fails if one has anything that the emulator lacks.
//! `cargo xtask candle` and `mistral` run it on those projects' kernels.

use std::collections::BTreeMap;
use std::error::Error;
use std::{env, fs};
use warpsmith_emulator::memory::Memory;
use warpsmith_emulator::program::{InvalidPtx, Module};

fn main() -> Result<(), Box<dyn Error>> {
    let mut kernels = 0;
    // For each thing that is lacking, the kernels that have it.
    let mut lacking = BTreeMap::<String, Vec<String>>::new();
    for path in env::args().skip(1) {
        let in_file = |InvalidPtx(why)| format!("{path}: {why}");
        let module = Module::load(fs::read(&path)?, &mut Memory::default()).map_err(in_file)?;
        for symbol in &module.kernels {
            let kernel = module.kernel(symbol).ok_or("a kernel is missing")?.map_err(in_file)?;
            for lack in &kernel.lacks {
                lacking.entry(lack.clone()).or_default().push(kernel.name.clone());
            }
            kernels += 1;
        }
    }
    for (lack, names) in &lacking {
        eprintln!("{lack} is in {} kernels, such as {}", names.len(), names[0]);
    }
    if kernels == 0 || !lacking.is_empty() {
        return Err(
            format!("the emulator lacks {} things in {kernels} kernels", lacking.len()).into()
        );
    }
    println!("All {kernels} kernels load on the emulator, with nothing lacking.");
    Ok(())
}
