//! Takes from an image the PTX that the emulator runs, and the figures of its machine code.

use super::error::{Error, Result};
use super::report;
use crate::finding::{Finding, Kind};
use rustc_hash::FxHashMap;
use warpsmith_arch::{Code, ComputeCapability, KernelLimits};
use warpsmith_code::elf::cubin::Cubin;
use warpsmith_code::fatbin::{self, Entry};

/// The registers of a kernel that comes without machine code. With no more than these, registers
/// limit neither a block nor the occupancy, so no launch is refused on a guess.
const ASSUMED_REGISTERS: u32 = 32;

pub struct Image {
    pub(super) ptx: Vec<u8>,
    /// What the machine code for the GPU says of each kernel, if there is any.
    figures: FxHashMap<String, KernelLimits>,
}

impl Image {
    pub const ELF_MAGIC: [u8; 4] = *b"\x7fELF";

    /// Reads a fat binary or a PTX text. Of a cubin, the first four bytes are enough.
    pub fn read(file: &[u8], gpu: ComputeCapability) -> Result<Self> {
        if file.starts_with(&Self::ELF_MAGIC) {
            return Err(refuse_machine_code("a cubin", gpu));
        }
        if !file.starts_with(&fatbin::MAGIC) {
            return Self::of_text(file.to_vec());
        }
        let entries = fatbin::entries(file).ok_or(Error::InvalidImage)?;
        let (texts, cubins): (Vec<_>, Vec<_>) = entries.iter().partition(|it| it.code.is_ptx());
        let cubin = best(&cubins, gpu);
        // A GPU would run the cubin, so the PTX that it was made from comes first.
        let source = cubin.map(|cubin| Code::Ptx(cubin.code.target()));
        let exact = texts.iter().copied().find(|text| Some(text.code) == source);
        let Some(text) = exact.or(best(&texts, gpu)) else {
            let Some(cubin) = cubin else { return Err(Error::NoBinaryForGpu) };
            return Err(refuse_machine_code(&format!("only {}", cubin.code), gpu));
        };
        if texts.iter().filter(|other| other.code == text.code).count() > 1 {
            let help = "put what the kernels call in headers, and compile without `-rdc`";
            return Err(report::lacks("a linker for the PTX of several files", help));
        }

        let mut image = Self::of_text(text.unpack().ok_or(Error::InvalidImage)?)?;
        if let Some(cubin) = cubin {
            let bytes = cubin.unpack().ok_or(Error::InvalidImage)?;
            let cubin = Cubin::parse(&bytes);
            for symbol in cubin.functions() {
                let mut figures = cubin.corrected(symbol, KernelLimits::NONE);
                figures.registers = cubin.registers(symbol).unwrap_or(0);
                image.figures.insert(symbol.to_owned(), figures);
            }
        }
        Ok(image)
    }

    fn of_text(mut ptx: Vec<u8>) -> Result<Self> {
        ptx.truncate(ptx.iter().position(|byte| *byte == 0).unwrap_or(ptx.len()));
        if !ptx.windows(b".version".len()).any(|word| word == b".version") {
            return Err(Error::InvalidImage);
        }
        Ok(Self { ptx, figures: FxHashMap::default() })
    }

    /// Adds what only ptxas knows to the limits that a kernel's PTX shows.
    pub(super) fn complete(
        &self,
        symbol: &str,
        mut limits: KernelLimits,
        most_registers: Option<u32>,
    ) -> KernelLimits {
        let Some(figures) = self.figures.get(symbol).filter(|it| it.registers > 0) else {
            limits.registers = most_registers.unwrap_or(u32::MAX).clamp(1, ASSUMED_REGISTERS);
            return limits;
        };
        limits.registers = figures.registers;
        limits.stack = figures.stack;
        limits.launches_kernels |= figures.launches_kernels;
        limits.max_threads = figures.max_threads.or(limits.max_threads);
        limits
    }
}

fn best<'a, 'b>(entries: &[&'a Entry<'b>], gpu: ComputeCapability) -> Option<&'a Entry<'b>> {
    let codes: Vec<Code> = entries.iter().map(|entry| entry.code).collect();
    Some(entries[Code::best_for(&codes, gpu)?])
}

fn refuse_machine_code(content: &str, gpu: ComputeCapability) -> Error {
    let number = gpu.number();
    let finding = Finding::new(Kind::Unsupported, "an image without PTX cannot be loaded")
        .detail(format!("the image has {content}, and the emulator runs no machine code"))
        .help(format!(
            "build it under `cargo warpsmith emulate` and without device linking, or give nvcc \
             `-gencode arch=compute_{number},code=compute_{number}`"
        ));
    report::of_call(&finding);
    Error::NotSupported
}
