//! Shows how to pass a tensor map to a kernel that uses Hopper's tensor memory accelerator (TMA).
//!
//! The accelerator fetches one tile of a matrix for each block, and the block adds it up. The map
//! borrows the matrix and the kernel has guards, so the launch needs no `unsafe`.
#![forbid(unsafe_code)]

use warpsmith::{TensorMapRef, launch};

warpsmith::include_kernels!(kernels);
use kernels::tiles::{self, TILE_COLUMNS, TILE_ROWS};

// Neither side of the matrix is a whole number of tiles. The accelerator reads zeros outside it.
const COLUMNS: usize = 100;
const ROWS: usize = 20;
const ACROSS: usize = COLUMNS.div_ceil(TILE_COLUMNS);
const DOWN: usize = ROWS.div_ceil(TILE_ROWS);

fn main() -> Result<(), warpsmith::Error> {
    let context = warpsmith::context(0)?;
    if !tiles::sum_tiles.runs_on(warpsmith::capability(&context)?) {
        println!("This GPU has no tensor memory accelerator.");
        return Ok(());
    }
    let stream = context.default_stream();
    let values: Vec<f32> = (0..ROWS * COLUMNS).map(|index| (index % 7) as f32).collect();
    let matrix = stream.clone_htod(&values)?;
    let mut sums = stream.alloc_zeros::<f32>(ACROSS * DOWN)?;

    let map = TensorMapRef::tiled(&matrix, [COLUMNS, ROWS], [TILE_COLUMNS, TILE_ROWS]).build()?;
    launch!(tiles::sum_tiles<<<(ACROSS, DOWN), TILE_COLUMNS, 0, &stream>>>(&map, &mut sums))?;
    warpsmith::synchronize(&stream)?;

    let mut expected = [0.0; ACROSS * DOWN];
    for (index, value) in values.iter().enumerate() {
        expected[index / COLUMNS / TILE_ROWS * ACROSS + index % COLUMNS / TILE_COLUMNS] += value;
    }
    assert_eq!(stream.clone_dtoh(&sums)?, expected);
    println!("{} tiles match the CPU", expected.len());

    // A map is refused at once if its tensor does not fit its buffer. The guards catch the rest.
    let short = matrix.slice(..values.len() - 1);
    let refused = TensorMapRef::tiled(&short, [COLUMNS, ROWS], [TILE_COLUMNS, TILE_ROWS]).build();
    println!("With a short matrix: {}", refused.expect_err("the tensor does not fit"));
    let mut short = sums.slice_mut(1..);
    launch!(tiles::sum_tiles<<<(ACROSS, DOWN), TILE_COLUMNS, 0, &stream>>>(&map, &mut short))?;
    let overrun = warpsmith::synchronize(&stream).expect_err("the guards stop the kernel");
    println!("With too few sums: {overrun}");
    Ok(())
}
