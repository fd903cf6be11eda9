//! Runs one case, checks its result, and prints the seconds that it took.
//!
//! Usage: `bench-emulator saxpy|product|scalar SIZE`. The first two time a kernel's first launch
//! and its wait, which includes loading it. `scalar` times the product's loops on one core.

use std::hint::black_box;
use std::time::{Duration, Instant};
use warpsmith::{Error, launch};

warpsmith::include_kernels!(kernels);

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let usage = "usage: bench-emulator saxpy|product|scalar SIZE";
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [case, size] = &arguments[..] else { return Err(usage.into()) };
    let time = match (case.as_str(), size.parse()?) {
        ("saxpy", length) => saxpy(length)?,
        ("product", side) => product(side)?,
        ("scalar", side) => scalar(side),
        _ => return Err(usage.into()),
    };
    println!("{}", time.as_secs_f64());
    Ok(())
}

/// Returns small whole numbers, so that their sums are exact.
fn numbers(count: usize, period: usize) -> Vec<f32> {
    (0..count).map(|index| (index % period) as f32).collect()
}

fn saxpy(length: usize) -> Result<Duration, Error> {
    let stream = warpsmith::context(0)?.default_stream();
    let (x, y) = (numbers(length, 7), numbers(length, 11));
    let (input, mut result) = (stream.clone_htod(&x)?, stream.clone_htod(&y)?);
    let started = Instant::now();
    // SAFETY: both buffers have `length` elements.
    unsafe {
        launch!(kernels::naive::saxpy<<<length.div_ceil(256), 256, 0, &stream>>>(length as i32, 2.0, &input, &mut result))
    }?;
    stream.synchronize()?;
    let time = started.elapsed();
    assert!(stream.clone_dtoh(&result)?.into_iter().eq(x.iter().zip(y).map(|(x, y)| 2.0 * x + y)));
    Ok(time)
}

fn product(side: usize) -> Result<Duration, Error> {
    let stream = warpsmith::context(0)?.default_stream();
    let (a, b) = (numbers(side * side, 7), numbers(side * side, 11));
    let (left, right) = (stream.clone_htod(&a)?, stream.clone_htod(&b)?);
    let mut result = stream.alloc_zeros::<f32>(side * side)?;
    let started = Instant::now();
    // SAFETY: all three matrices are `side` by `side`.
    unsafe {
        launch!(
            kernels::naive::product(side as i32, &left, &right, &mut result),
            stream = &stream,
            total_threads = (side, side),
            block = (16, 16)
        )
    }?;
    stream.synchronize()?;
    let time = started.elapsed();
    assert!(stream.clone_dtoh(&result)? == multiply(side, &a, &b));
    Ok(time)
}

fn scalar(side: usize) -> Duration {
    let (a, b) = (numbers(side * side, 7), numbers(side * side, 11));
    // The first run warms the caches, which favours this peer.
    black_box(multiply(side, black_box(&a), &b));
    let started = Instant::now();
    black_box(multiply(side, black_box(&a), &b));
    started.elapsed()
}

/// The kernel's loops. rustc may not reorder a sum of floats, so the inner one stays scalar.
fn multiply(side: usize, a: &[f32], b: &[f32]) -> Vec<f32> {
    let mut c = vec![0.0; side * side];
    for row in 0..side {
        for column in 0..side {
            let mut sum = 0.0;
            for k in 0..side {
                sum += a[row * side + k] * b[k * side + column];
            }
            c[row * side + column] = sum;
        }
    }
    c
}
