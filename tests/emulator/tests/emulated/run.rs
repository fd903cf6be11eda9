//! Runs a case on the emulator's machine, without the driver's API in between.

use emulator_tests::{BUFFER_BYTES, Case};
use warpsmith_emulator::machine::{self, Launch, Options, Outcome};
use warpsmith_emulator::memory::Memory;
use warpsmith_emulator::program::{InvalidPtx, Module};

pub const CHECKED: Options = Options { seed: 0, checks: true, steps: 20_000 };

pub struct Loaded {
    memory: Memory,
    module: Module,
}

pub struct Run {
    pub outcome: Outcome,
    /// The bytes of `out` afterwards.
    pub out: Vec<u8>,
}

impl Loaded {
    pub fn new(ptx: &[u8]) -> Result<Self, InvalidPtx> {
        let mut memory = Memory::default();
        Ok(Self { module: Module::load(ptx.to_vec(), &mut memory)?, memory })
    }

    /// `None` if the module has no kernel that the case can launch.
    pub fn run(&mut self, case: &Case, options: Options) -> Option<Run> {
        let kernel = self.module.kernel(&case.kernel)?.ok()?;
        let memory = &mut self.memory;
        let buffers = [(); 2].map(|()| memory.allocate(BUFFER_BYTES as u64, None).unwrap());
        memory.fill(buffers[0], BUFFER_BYTES as u64, 0).unwrap();
        let mut arguments = buffers.map(u64::to_le_bytes).concat();
        arguments.resize(kernel.parameters.last().map_or(0, |last| last.end), 0);
        let launch = Launch {
            kernel: &kernel,
            grid: [case.blocks, 1, 1],
            block: [case.threads, 1, 1],
            cluster: case.cluster.map(|blocks| [blocks, 1, 1]),
            dynamic_shared: case.shared,
            is_cooperative: case.is_cooperative,
            arguments: &arguments,
            // This is a little more than the blocks that the emulator starts with.
            resident_blocks: 70,
            multiprocessors: 132,
        };
        let outcome = machine::run(&launch, memory, options);
        let mut out = vec![0; BUFFER_BYTES];
        memory.read(buffers[0], &mut out, None).unwrap();
        Some(Run { outcome, out })
    }
}

impl Run {
    pub fn first_word(&self) -> u32 {
        u32::from_le_bytes(*self.out.first_chunk().unwrap())
    }
}
