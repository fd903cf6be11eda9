//! The kernel of `examples/tma`. The example forbids `unsafe`, so it cannot run the original itself.

use crate::{on_hopper, overrun, rounds};
use hopper_guard_tests::kernels::tma::{TILE_COLUMNS, TILE_ROWS, sum_tiles};
use warpsmith::{TensorMapRef, launch};

#[test]
#[ignore = "needs a GPU"]
fn the_tma_example_gives_the_same_sums_as_without_guards() {
    on_hopper(0, &mut |stream, random| {
        for _ in 0..rounds() {
            let (columns, rows) = (4 * random.usize(1..40), random.usize(1..30));
            let grid = (columns.div_ceil(TILE_COLUMNS), rows.div_ceil(TILE_ROWS));
            // The kernel's atomics run in any order, so the values are whole numbers, whose sums are
            // exact.
            let values = Vec::from_iter((0..columns * rows).map(|_| f32::from(random.u8(1..))));
            let matrix = stream.clone_htod(&values).unwrap();
            let map = TensorMapRef::tiled(&matrix, [columns, rows], [TILE_COLUMNS, TILE_ROWS]);
            let map = map.build().unwrap();
            let [mut sums, mut expected] =
                [0; 2].map(|_| stream.alloc_zeros::<f32>(grid.0 * grid.1).unwrap());

            let launched = launch!(sum_tiles<<<grid, TILE_COLUMNS, 0, stream>>>(&map, &mut sums));
            assert_eq!(overrun(stream, launched), None, "{columns} by {rows}");
            let original = sum_tiles.unguarded();
            unsafe { launch!(original<<<grid, TILE_COLUMNS, 0, stream>>>(&map, &mut expected)) }
                .unwrap();

            let sums = stream.clone_dtoh(&sums).unwrap();
            assert_eq!(sums, stream.clone_dtoh(&expected).unwrap(), "{columns} by {rows}");
            assert_eq!(sums.iter().sum::<f32>(), values.iter().sum(), "{columns} by {rows}");
        }
    });
}
