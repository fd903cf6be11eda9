//! Opens a GPU that reports overruns, and reads those reports.

use std::sync::Arc;
use warpsmith::cudarc::driver::CudaStream;
use warpsmith::{Error, ErrorKind, Overrun};

/// Returns a new stream, in a context that reports overruns instead of faulting.
pub fn gpu() -> Arc<CudaStream> {
    let context = warpsmith::context(0).unwrap();
    warpsmith::on_overrun(&context, Overrun::Report).unwrap();
    context.new_stream().unwrap()
}

/// Waits for a launch, and returns the message of its overrun, if any, without the thread and the
/// line.
#[track_caller]
pub fn overrun(stream: &CudaStream, launched: Result<(), Error>) -> Option<String> {
    launched.unwrap();
    let error = warpsmith::synchronize(stream).err()?;
    assert_eq!(error.kind(), ErrorKind::Overrun, "{error}");
    Some(error.to_string().split(" (block").next().unwrap().to_owned())
}
