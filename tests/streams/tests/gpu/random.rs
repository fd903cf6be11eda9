//! Random programs of safe launches and graphs must give what they would if each step ran to its end
//! before the next began. They allocate, launch and free on random streams and threads.
//!
//! `STREAM_PROGRAMS` sets how many programs run.

use crate::{Gpu, SLOW, Tracking};
use fastrand::Rng;
use std::sync::Arc;
use stream_tests::kernels::work;
use warpsmith::cudarc::driver::{CudaSlice, CudaStream, CudaView, CudaViewMut};
use warpsmith::{Error, Graph, launch};

const LENGTH: usize = 8;
const STEPS: usize = 40;

/// A buffer, and what it must hold once all work so far has run.
struct Buffer {
    slice: CudaSlice<u32>,
    expected: Vec<u32>,
    was_read: bool,
}

/// A launch of `mix` on random parts of two buffers.
#[derive(Clone, Copy)]
struct Mix {
    from: usize,
    to: usize,
    count: usize,
    salt: u32,
    cycles: i64,
}

impl Mix {
    fn new(rng: &mut Rng) -> Self {
        let count = rng.usize(1..=LENGTH);
        let [from, to] = [(); 2].map(|()| rng.usize(..=LENGTH - count));
        let cycles = if rng.u8(..3) == 0 { SLOW / 20 } else { 0 };
        Self { from, to, count, salt: rng.u32(..), cycles }
    }

    fn launch(
        self,
        on: &CudaStream,
        from: &CudaView<u32>,
        to: &mut CudaViewMut<u32>,
    ) -> Result<(), Error> {
        let (from, mut to) = (from.slice(self.from..), to.slice_mut(self.to..));
        launch!(work::mix<<<1, self.count, 0, on>>>(&from, &mut to, self.salt, self.cycles))
    }

    fn apply(self, from: &[u32], to: &mut [u32]) {
        for (from, to) in from[self.from..][..self.count].iter().zip(&mut to[self.to..]) {
            *to = to.wrapping_mul(31).wrapping_add(*from).wrapping_add(self.salt);
        }
    }
}

struct Program {
    rng: Rng,
    tracking: Tracking,
    streams: Vec<Arc<CudaStream>>,
    inputs: Vec<Buffer>,
    outputs: Vec<Buffer>,
}

impl Program {
    fn stream(&mut self) -> Arc<CudaStream> {
        self.rng.choice(&self.streams).unwrap().clone()
    }

    fn buffer(&mut self) -> Buffer {
        let expected: Vec<u32> = (0..LENGTH).map(|_| self.rng.u32(..)).collect();
        let stream = self.stream();
        let slice = stream.clone_htod(&expected).unwrap();
        // Without tracking, the program must itself order a buffer's first use after its allocation.
        if self.tracking == Tracking::Off {
            stream.synchronize().unwrap();
        }
        Buffer { slice, expected, was_read: false }
    }

    fn step(&mut self) {
        let [first, second] = [(); 2].map(|()| self.rng.usize(..self.inputs.len()));
        let (stream, mix) = (self.stream(), Mix::new(&mut self.rng));
        match self.rng.u8(..8) {
            // cudarc does not order its own copy into a new buffer against another thread's free.
            0 | 1 if self.inputs[first].was_read => {
                // The new buffer comes second, so that it may get the old one's memory.
                self.inputs.swap_remove(first);
                let buffer = self.buffer();
                self.inputs.push(buffer);
            }
            // Only event tracking orders a write against other streams' reads.
            2 | 3 if first != second && self.tracking == Tracking::On => {
                let [from, to] = self.inputs.get_disjoint_mut([first, second]).unwrap();
                mix.launch(&stream, &from.slice.as_view(), &mut to.slice.as_view_mut()).unwrap();
                mix.apply(&from.expected, &mut to.expected);
            }
            kind => {
                let mut to = self.buffer();
                self.inputs[first].was_read = true;
                let from = &self.inputs[first];
                if kind == 4 {
                    let held = (&from.slice, &mut to.slice);
                    let mut graph =
                        Graph::record(&stream, held, |on, (from, to)| mix.launch(on, from, to))
                            .unwrap();
                    graph.launch().unwrap();
                    graph.launch().unwrap();
                    mix.apply(&from.expected, &mut to.expected);
                } else {
                    mix.launch(&stream, &from.slice.as_view(), &mut to.slice.as_view_mut())
                        .unwrap();
                }
                mix.apply(&from.expected, &mut to.expected);
                self.outputs.push(to);
            }
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn random_programs_give_what_they_would_step_by_step() {
    let programs = std::env::var("STREAM_PROGRAMS").map_or(12, |count| count.parse().unwrap());
    for seed in 0..programs {
        let tracking = if seed % 3 == 0 { Tracking::Off } else { Tracking::On };
        let gpu = Gpu::new(tracking);
        let mut streams = vec![gpu.context.default_stream(), gpu.context.per_thread_stream()];
        // Without a stream of its own, a program is not in cudarc's multi-stream mode.
        streams.extend((0..seed % 4).map(|_| gpu.stream()));
        let rng = Rng::with_seed(seed);
        let mut program =
            Program { rng, tracking, streams, inputs: Vec::new(), outputs: Vec::new() };
        program.inputs = (0..3).map(|_| program.buffer()).collect();
        for _ in 0..STEPS {
            if program.rng.u8(..4) == 0 {
                gpu.elsewhere(|| program.step());
            } else {
                program.step();
            }
        }
        gpu.context.synchronize().unwrap();
        for Buffer { slice, expected, .. } in program.inputs.iter().chain(&program.outputs) {
            assert_eq!(&slice.stream().clone_dtoh(slice).unwrap(), expected, "program {seed}");
        }
    }
}
