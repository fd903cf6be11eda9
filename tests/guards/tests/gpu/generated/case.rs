//! A test case is one set of random arguments, with which a kernel, its twin and its witness are
//! run.

use super::launchers::{Arguments, Launcher, THREADS};
use crate::arena::Arena;
use crate::random_kernels::TILE_BYTES;
use fastrand::Rng;
use std::fmt;
use std::sync::{Arc, LazyLock};
use warpsmith::cudarc::driver::{CudaSlice, CudaStream};

const ELEMENT_BYTES: [u64; 4] = [4, 1, 4, 4];
/// The most elements that a buffer gets. An index beyond that counts as wild.
pub const LONGEST: usize = 12_000;

static WORDS: LazyLock<Vec<u32>> =
    LazyLock::new(|| (0..LONGEST as u32).map(|at| at.wrapping_mul(0x9e37_79b1)).collect());
static BYTES: LazyLock<Vec<u8>> =
    LazyLock::new(|| WORDS.iter().map(|word| (word >> 24) as u8).collect());

pub struct Case<'a> {
    launcher: &'a dyn Launcher,
    stream: &'a Arc<CudaStream>,
    ids: CudaSlice<i32>,
    n: i32,
    stride: i64,
    offset: i64,
}

pub struct Outcome {
    pub overrun: Option<String>,
    /// What the buffers `out` and `sums` hold after the launch.
    pub results: [Vec<u32>; 2],
    /// For each buffer and the tile, the lowest and the highest byte offset that a witness recorded.
    extremes: Vec<i64>,
}

impl<'a> Case<'a> {
    pub fn new(
        launcher: &'a dyn Launcher,
        stream: &'a Arc<CudaStream>,
        random: &mut Rng,
        may_wrap: bool,
    ) -> Self {
        let ids: Vec<i32> = (0..THREADS).map(|_| random.i32(0..50)).collect();
        let (mut stride, mut offset) = (random.i64(-2..5), random.i64(0..700));
        let wrapping =
            [1 << 30, 1 << 31, 1 << 32, 1 << 60, 1 << 61, 1 << 62, i64::MAX / 3, i64::MAX / 6];
        let wild = if may_wrap { wrapping[random.usize(..wrapping.len())] } else { 1 << 14 };
        match random.usize(..8) {
            0 => stride += wild,
            1 => stride -= wild,
            2 => offset += wild - 400,
            3 => offset = random.i64(-3..3),
            _ => {}
        }
        let ids = stream.clone_htod(&ids).unwrap();
        Self { launcher, stream, ids, n: random.i32(0..26), stride, offset }
    }

    /// Runs the twin on buffers of these lengths. If a canary changes, the panic starts with
    /// `about`.
    pub fn guarded(&self, kernel: &str, lengths: [usize; 4], about: &str) -> Outcome {
        self.run(kernel, true, lengths).unwrap_or_else(|| panic!("{about} changed a canary"))
    }

    /// Runs the kernel without guards, so the lengths must fit its accesses.
    pub fn unguarded(&self, kernel: &str, lengths: [usize; 4]) -> Outcome {
        self.run(kernel, false, lengths).unwrap()
    }

    /// Asks the kernel's witness for the least length of each buffer. That is `None` if an index is
    /// negative or wild, and for all buffers if the kernel overruns its tile.
    pub fn needs(&self, kernel: &str) -> [Option<usize>; 4] {
        let extremes = self.unguarded(&format!("witness_of_{kernel}"), [1; 4]).extremes;
        if extremes[8] < 0 || extremes[9] > TILE_BYTES {
            return [None; 4];
        }
        std::array::from_fn(|which| {
            let length = (extremes[2 * which + 1] as u64).div_ceil(ELEMENT_BYTES[which]) as usize;
            (extremes[2 * which] == 0 && length <= LONGEST).then_some(length)
        })
    }

    /// Launches a kernel, and returns `None` if a canary or an input has changed.
    fn run(&self, kernel: &str, is_guarded: bool, lengths: [usize; 4]) -> Option<Outcome> {
        let Self { stream, ids, n, stride, offset, .. } = self;
        let [a, c, mut out] =
            [0, 2, 3].map(|which| Arena::witnessed(stream, &WORDS[..lengths[which]], 1));
        let b = Arena::witnessed(stream, &BYTES[..lengths[1]], 1);
        let mut sums = Arena::witnessed(stream, &[0; THREADS], 1_u32);
        let mut extremes = stream.alloc_zeros::<i64>(10).unwrap();
        let arguments = Arguments {
            a: a.view(),
            b: b.view(),
            c: c.view(),
            out: out.view_mut(),
            sums: sums.view_mut(),
            ids,
            extremes: &mut extremes,
            numbers: (*n, *stride, *offset),
        };
        let overrun = self.launcher.launch(kernel, is_guarded, stream, arguments);
        let results = [out.try_read()?, sums.try_read()?];
        let extremes = stream.clone_dtoh(&extremes).unwrap();
        let are_inputs_kept = a.is_unchanged() && b.is_unchanged() && c.is_unchanged();
        are_inputs_kept.then_some(Outcome { overrun, results, extremes })
    }
}

impl fmt::Display for Case<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "n = {}, s = {}, o = {}", self.n, self.stride, self.offset)
    }
}
