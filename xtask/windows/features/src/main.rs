//! Launches the kernels of `cargo xtask test-windows`. Its argument is the index that `add` writes.
#![forbid(unsafe_code)]

warpsmith::include_kernels!(kernels);
use kernels::{large, small};
use warpsmith::launch;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let at: i32 = std::env::args().nth(1).ok_or("give an index")?.parse()?;
    let stream = warpsmith::context(0)?.default_stream();

    let mut value = stream.alloc_zeros::<u32>(1)?;
    launch!(large::edited<<<1, 1, 0, &stream>>>(&mut value))?;
    println!("large: {}", stream.clone_dtoh(&value)?[0]);

    let term = small::Term { factor: 7, sign: small::Sign::Minus };
    let mut sums = stream.alloc_zeros::<i32>(4)?;
    launch!(small::add<<<1, 1, 0, &stream>>>(term, at, &mut sums))?;
    warpsmith::synchronize(&stream).inspect_err(|error| println!("{error}"))?;
    println!("small: {:?}, Visual Studio {}", stream.clone_dtoh(&sums)?, small::EDITION);
    Ok(())
}
