//! Each way of writing to the shared memory of another block.

use crate::{assert_faults, each_alone, overrun, rounds, staged};
use hopper_guard_tests::kernels::raw;
use warpsmith::launch;

const WAYS: u64 = 6;
const MULTICAST: i32 = 5;
const BLOCKS: usize = 4;
const MESSAGE: [u32; 4] = [11, 12, 13, 14];

#[test]
#[ignore = "needs a GPU"]
fn a_write_reaches_any_block_but_only_within_its_variable() {
    each_alone(WAYS + 2, &mut |case, stream, random| {
        // The last two cases end with a wrong rank, in an address and in a mask.
        let way = [0, 1, 2, 3, 4, MULTICAST, random.i32(0..MULTICAST), MULTICAST][case as usize];
        let from = stream.clone_htod(&MESSAGE).unwrap();
        let words = 4 * random.usize(1..8);
        let mut to = stream.alloc_zeros::<u32>(BLOCKS * words).unwrap();
        // A copy between two blocks' shared memory must not go to the sender.
        let ranks =
            if way == MULTICAST { 1..1 << BLOCKS } else { u32::from(way > 2)..BLOCKS as u32 };
        for _ in 0..rounds().div_ceil(4) {
            let (rank, word) = (random.u32(ranks.clone()), 4 * random.usize(..words / 4));
            let launched = launch!(raw::send<<<BLOCKS, 32, 4 * words, stream>>>(&from, &mut to, way, rank, 4 * word as i32));
            assert_eq!(overrun(stream, launched), None, "way {way}");
            for (block, found) in stream.clone_dtoh(&to).unwrap().chunks(words).enumerate() {
                let mut expected: Vec<u32> = (0..words).map(|word| staged(block, word)).collect();
                if if way == MULTICAST { rank >> block & 1 != 0 } else { rank == block as u32 } {
                    expected[word..word + 4].copy_from_slice(&MESSAGE);
                }
                assert_eq!(found, expected, "way {way} to {rank}");
            }
        }
        let (rank, at, expected) = if case < WAYS {
            (random.u32(ranks), [-16, 4 * words as i32][random.usize(..2)], "but staged has")
        } else {
            (ranks.end + random.u32(..16), 0, "a block that its cluster does not have")
        };
        let launched =
            launch!(raw::send<<<BLOCKS, 32, 4 * words, stream>>>(&from, &mut to, way, rank, at));
        assert_faults(stream, launched, expected);
    });
}
