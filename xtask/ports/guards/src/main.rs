//! Checks the guards on candle's kernels: how many kernels have them, and whether they hold.
//!
//! Usage: `guards [prove [n]]`, which tests every kernel, or only each `n`th.

mod proof;

use warpsmith::{Error, Kernel, Overrun};

warpsmith::include_kernels!(kernels);

fn main() -> Result<(), Error> {
    use kernels::*;
    let all: Vec<Kernel> = [
        affine::KERNELS,
        binary::KERNELS,
        cast::KERNELS,
        conv::KERNELS,
        fill::KERNELS,
        indexing::KERNELS,
        quantized::KERNELS,
        reduce::KERNELS,
        sort::KERNELS,
        ternary::KERNELS,
        unary::KERNELS,
    ]
    .concat();
    let guarded = all.iter().filter(|kernel| kernel.guarded().is_some()).count();
    println!("{guarded} of candle's {} kernels need no `unsafe`", all.len());
    assert!(100 * guarded >= 99 * all.len());
    let context = warpsmith::context(0)?;
    warpsmith::on_overrun(&context, Overrun::Report)?;
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let step = arguments.get(1).map_or(1, |step| step.parse().expect("n is a number"));
    let gpu = warpsmith::capability(&context)?;
    proof::prove(
        &context.default_stream(),
        all.into_iter().step_by(step).filter(|kernel| kernel.runs_on(gpu)),
    )
}
