//! `wgmma` with random descriptors.

use crate::{assert_faults, each_alone, overrun, rounds};
use fastrand::Rng;
use hopper_guard_tests::kernels::raw;
use warpsmith::launch;

const SUMS: usize = 64 * 24;
const MOST_SHARED: usize = 48 << 10;

/// The fields of a matrix descriptor, with distances in bytes.
#[derive(Debug)]
struct Descriptor {
    start: usize,
    leading: usize,
    stride: usize,
    base_offset: usize,
    mode: usize,
}

impl Descriptor {
    fn new(random: &mut Rng) -> Self {
        let [start, leading, stride] = [0; 3].map(|_| 16 * random.usize(..200));
        Self { start, leading, stride, base_offset: random.usize(..8), mode: random.usize(..4) }
    }

    fn bits(&self) -> i64 {
        let Self { start, leading, stride, base_offset, mode } = self;
        (start >> 4 | leading << 12 | stride << 28 | base_offset << 49 | mode << 62) as i64
    }

    /// The end of the last chunk that the kernel's two products read, found by listing every chunk.
    fn end(&self, lines: usize, is_transposed: bool) -> usize {
        let width = [16, 128, 64, 32][self.mode];
        let (chunks, mut end) = (width / 16, 0);
        for index in 0..lines * 4 {
            let (product, half, row, core) = (index % 2, index / 2 % 2, index / 4 % 8, index / 32);
            let offset = match (self.mode, is_transposed) {
                (0, _) => core * self.stride + half * self.leading,
                (_, false) => core * self.stride + half * 16,
                (_, true) => core / chunks * self.leading + core % chunks * 16 + half * self.stride,
            };
            let address = self.start + 32 * product + row * width + offset;
            let flip = (address / 128 + 8 - self.base_offset) % chunks;
            end = end.max((address ^ (16 * flip)) + 16);
        }
        end
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_product_is_made_as_without_guards_unless_a_matrix_ends_outside() {
    each_alone(2 + rounds() / 200, &mut |case, stream, random| {
        // Each `f16` is between 1 and 2, so every byte that is read changes the sums.
        let halves: Vec<u32> =
            (0..MOST_SHARED / 4).map(|_| random.u32(..) & 0x03ff_03ff | 0x3c00_3c00).collect();
        let from = stream.clone_htod(&halves).unwrap();
        let [mut to, mut expected] = [0; 2].map(|_| stream.alloc_zeros::<f32>(SUMS).unwrap());
        let (is_transposed, original) = (case % 2 == 1, raw::multiply.unguarded());
        for round in (0..rounds().div_ceil(2)).rev() {
            let descriptors = [Descriptor::new(random), Descriptor::new(random)];
            let end =
                descriptors[0].end(64, is_transposed).max(descriptors[1].end(24, is_transposed));
            let [a, b] = descriptors.each_ref().map(Descriptor::bits);
            if round == 0 {
                let launched = launch!(raw::multiply<<<1, 128, end - 4, stream>>>(&from, &mut to, a, b, is_transposed, 128));
                return assert_faults(
                    stream,
                    launched,
                    "a descriptor whose matrix does not lie within",
                );
            }
            // The guards count whole rows of a swizzle, and a transposed matrix may start within one.
            let shared = end.next_multiple_of(128) + 128 * usize::from(is_transposed);
            let launched = launch!(raw::multiply<<<1, 128, shared, stream>>>(&from, &mut to, a, b, is_transposed, 128));
            assert_eq!(overrun(stream, launched), None, "{descriptors:?}");
            unsafe { launch!(original<<<1, 128, MOST_SHARED, stream>>>(&from, &mut expected, a, b, is_transposed, 128)) }.unwrap();
            let sums = stream.clone_dtoh(&to).unwrap();
            assert!(
                sums == stream.clone_dtoh(&expected).unwrap() && sums[0] >= 32.0,
                "{descriptors:?}"
            );
        }
    });
}

#[test]
#[ignore = "needs a GPU"]
fn a_product_needs_a_whole_warpgroup_and_a_start_within_the_variable() {
    let broken = "with fewer than a warpgroup's 128 threads";
    let cases =
        [(96, 128, 0_i64, broken), (128, 1, 0, broken), (128, 128, -1, "does not lie within")];
    each_alone(cases.len() as u64, &mut |case, stream, _| {
        let (block, threads, b, expected) = cases[case as usize];
        let (from, mut to) =
            (stream.alloc_zeros::<u32>(256).unwrap(), stream.alloc_zeros::<f32>(SUMS).unwrap());
        let launched = launch!(raw::multiply<<<1, block, 1024, stream>>>(&from, &mut to, 0, b, false, threads));
        assert_faults(stream, launched, expected);
    });
}
