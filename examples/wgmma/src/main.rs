//! Shows a matrix product that uses Hopper's copy engine (TMA) and tensor cores (`wgmma`), in a
//! crate without `unsafe`.
//!
//! The tensor maps borrow their matrices, and the guards check the kernel's barriers, tiles and
//! matrix descriptors as well as its pointers.
#![forbid(unsafe_code)]

use half::bf16;
use warpsmith::{Swizzle, TensorMapRef, launch};

warpsmith::include_kernels!(kernels);
use kernels::product::{self, DEPTH, SHARED_BYTES, THREADS, TILE};

const ROWS: usize = 2 * TILE;
const COLUMNS: usize = TILE;
// This is no whole number of steps. The copy engine reads zeros beyond a row's end.
const INNER: usize = 5 * DEPTH + 8;

/// A matrix of small whole numbers, whose products add up exactly in any order.
fn matrix(rows: usize, period: usize) -> Vec<bf16> {
    (0..rows * INNER).map(|index| bf16::from_f32((index % period) as f32 - 4.0)).collect()
}

fn main() -> Result<(), warpsmith::Error> {
    let context = warpsmith::context(0)?;
    if !product::multiply.runs_on(warpsmith::capability(&context)?) {
        println!("This GPU has no wgmma.");
        return Ok(());
    }
    let stream = context.default_stream();
    let (a, b) = (matrix(ROWS, 11), matrix(COLUMNS, 7));
    let (a_on_gpu, b_on_gpu) = (stream.clone_htod(&a)?, stream.clone_htod(&b)?);
    let tiles = |matrix, rows| {
        TensorMapRef::tiled(matrix, [INNER, rows], [DEPTH, TILE]).swizzle(Swizzle::Bytes128).build()
    };
    let (a_tiles, b_tiles) = (tiles(&a_on_gpu, ROWS)?, tiles(&b_on_gpu, COLUMNS)?);
    let mut c = stream.alloc_zeros::<f32>(ROWS * COLUMNS)?;

    let (grid, steps) = ((COLUMNS / TILE, ROWS / TILE), INNER.div_ceil(DEPTH) as i32);
    launch!(product::multiply<<<grid, THREADS, SHARED_BYTES, &stream>>>(&a_tiles, &b_tiles, &mut c, steps))?;

    let [a, b] = [a, b].map(|matrix| matrix.into_iter().map(bf16::to_f32).collect::<Vec<f32>>());
    for (index, found) in stream.clone_dtoh(&c)?.into_iter().enumerate() {
        let (row, column) = (&a[index / COLUMNS * INNER..], &b[index % COLUMNS * INNER..]);
        assert_eq!(found, (0..INNER).map(|at| row[at] * column[at]).sum::<f32>());
    }
    println!("The product of {ROWS} by {COLUMNS} matches the CPU");

    // With room for only half of its stages, the kernel would copy a tile past its shared memory.
    launch!(product::multiply<<<grid, THREADS, SHARED_BYTES / 2, &stream>>>(&a_tiles, &b_tiles, &mut c, steps))?;
    let overrun = warpsmith::synchronize(&stream).expect_err("the guards stop the kernel");
    println!("With too little shared memory: {overrun}");
    Ok(())
}
