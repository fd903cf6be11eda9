//! Every spelling of `launch!`, and every type that the bindings give.

mod choosing;
mod options;
mod structs;
mod types;
mod values;

use std::fmt::Debug;
use std::sync::Arc;
use warpsmith::Error;
use warpsmith::cudarc::driver::{CudaContext, CudaStream};

warpsmith::include_kernels!(kernels);

/// A stream on a GPU of capability 9.0.
pub struct Gpu {
    stream: Arc<CudaStream>,
    runs_kernels: bool,
}

impl Gpu {
    #[track_caller]
    fn computed<T: PartialEq + Debug>(&self, got: Vec<T>, expected: &[T]) {
        if self.runs_kernels {
            assert_eq!(got, expected);
        }
    }
}

/// Makes every launch on a GPU of capability 9.0. Results are compared if it `runs_kernels`.
pub fn run(ordinal: usize, runs_kernels: bool) -> Result<(), Error> {
    let context: Arc<CudaContext> = warpsmith::context(ordinal)?;
    let loaded: Result<(), Error> = kernels::load_all(&context);
    loaded?;
    let gpu = Gpu { stream: context.new_stream()?, runs_kernels };
    options::run(&gpu)?;
    values::run(&gpu)?;
    choosing::run(&gpu)
}
