//! Random kernels with random arguments, beside witnesses that tell how far each buffer is reached.

use crate::arena::Arena;
use crate::{gpu, overrun};
use fastrand::Rng;
use guard_tests::random::generated;
use std::sync::Arc;
use warpsmith::cudarc::driver::{CudaSlice, CudaStream};
use warpsmith::{Kernel, launch};

const THREADS: usize = 48;
const NAMES: [&str; 4] = ["a", "b", "c", "out"];
const ELEMENT_BYTES: [i64; 4] = [4, 1, 4, 4];
/// In elements. Whatever goes further counts as wild.
const LONGEST: usize = 12_000;

struct Case {
    stream: Arc<CudaStream>,
    ids: CudaSlice<i32>,
    n: i32,
    stride: i64,
    offset: i64,
}

struct Outcome {
    overrun: Option<String>,
    /// What `out` and the threads' sums then hold.
    results: [Vec<u32>; 2],
    extremes: Vec<i64>,
}

impl Case {
    fn new(stream: &Arc<CudaStream>, random: &mut Rng, may_wrap: bool) -> Self {
        let ids: Vec<i32> = (0..THREADS).map(|_| random.i32(0..50)).collect();
        let (mut stride, mut offset) = (random.i64(-2..5), random.i64(0..700));
        let wrapping =
            [1 << 30, 1 << 31, 1 << 32, 1 << 60, 1 << 61, 1 << 62, i64::MAX / 3, i64::MAX / 6];
        let wild = if may_wrap { wrapping[random.usize(..wrapping.len())] } else { 1 << 18 };
        match random.usize(..8) {
            0 => stride += wild,
            1 => stride -= wild,
            2 => offset += wild - 400,
            3 => offset = random.i64(-3..3),
            _ => {}
        }
        Self {
            stream: stream.clone(),
            ids: stream.clone_htod(&ids).unwrap(),
            n: random.i32(0..26),
            stride,
            offset,
        }
    }

    fn run(&self, kernel: Kernel, lengths: [usize; 4]) -> Outcome {
        let Self { stream, ids, n, stride, offset } = self;
        let numbers = |length: usize| {
            Vec::from_iter((0..length as u32).map(|at| at.wrapping_mul(0x9e37_79b1)))
        };
        let [a, c, mut out] =
            [0, 2, 3].map(|which| Arena::new(stream, &numbers(lengths[which]), 1));
        let b = Arena::new(
            stream,
            &Vec::from_iter(numbers(lengths[1]).iter().map(|word| (word >> 24) as u8)),
            1,
        );
        let mut sums = Arena::new(stream, &[0; THREADS], 1_u32);
        let mut extremes = stream.alloc_zeros::<i64>(8).unwrap();
        macro_rules! launch_it {
            ($kernel:ident) => {
                launch!($kernel<<<1, THREADS, 0, stream>>>(&a.view(), &b.view(), &c.view(), &mut out.view_mut(), &mut sums.view_mut(), ids, &mut extremes, *n, *stride, *offset))
            };
        }
        let launched = match kernel.guarded().filter(|_| kernel.is_guarded()) {
            Some(guarded) => launch_it!(guarded),
            None => unsafe { launch_it!(kernel) },
        };
        Outcome {
            overrun: overrun(stream, launched),
            results: [out.read(), sums.read()],
            extremes: stream.clone_dtoh(&extremes).unwrap(),
        }
    }

    /// The least length of each buffer, or `None` if no length would do.
    fn needs(&self, kernel: Kernel) -> [Option<usize>; 4] {
        let witness = generated::get(&format!("witness_of_{}", kernel.name())).unwrap();
        let extremes = self.run(witness.unguarded(), [1; 4]).extremes;
        std::array::from_fn(|which| {
            let length =
                (extremes[2 * which + 1] as u64).div_ceil(ELEMENT_BYTES[which] as u64) as usize;
            (extremes[2 * which] == 0 && length <= LONGEST).then_some(length)
        })
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_guard_stops_a_kernel_exactly_when_its_witness_goes_out_of_bounds() {
    let (stream, mut random) = (gpu(), Rng::with_seed(1));
    let rounds = std::env::var("GUARD_ROUNDS").map_or(40, |rounds| rounds.parse().unwrap());
    let (mut fitting, mut short, mut wild) = (0, 0, 0);
    for kernel in generated::KERNELS.iter().filter(|kernel| !kernel.name().starts_with("witness")) {
        for _ in 0..rounds {
            let case = Case::new(&stream, &mut random, kernel.name().starts_with("unsigned"));
            let needs = case.needs(*kernel);
            let about = format!(
                "{} with n = {}, s = {}, o = {}: {needs:?}",
                kernel.name(),
                case.n,
                case.stride,
                case.offset
            );
            let lengths = needs.map(|length| length.unwrap_or(LONGEST));
            let guarded = case.run(*kernel, lengths);
            if needs.contains(&None) {
                assert!(guarded.overrun.is_some(), "{about}");
                wild += 1;
                continue;
            }
            assert_eq!(guarded.overrun, None, "{about}");
            assert!(guarded.results == case.run(kernel.unguarded(), lengths).results, "{about}");
            fitting += 1;
            for which in (0..4).filter(|which| lengths[*which] > 0) {
                let mut less = lengths;
                less[which] -= 1;
                let message = case
                    .run(*kernel, less)
                    .overrun
                    .unwrap_or_else(|| panic!("{} is short for {about}", NAMES[which]));
                assert!(
                    message.contains(&format!(" {}[{}], but", NAMES[which], less[which])),
                    "{about}: {message}"
                );
                short += 1;
            }
        }
    }
    println!(
        "{fitting} launches fit, {short} had a buffer one short, and {wild} went negative or wild"
    );
    assert!(fitting > 10 * rounds && short > fitting && wild > 5 * rounds);
}
