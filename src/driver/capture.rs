//! Some driver calls invalidate, or *spoil*, the capture of a stream into a graph. These helpers
//! keep this crate's own calls from doing that.

use cudarc::driver::sys::{self, CUresult, CUstream, CUstreamCaptureMode, CUstreamCaptureStatus};
use cudarc::driver::{CudaStream, DriverError, result};

type Result<T> = std::result::Result<T, DriverError>;

/// Returns whether the stream is being captured. If the driver cannot tell, this returns `false`,
/// since the launch that follows then fails too.
#[inline]
pub(crate) fn is_capturing(stream: &CudaStream) -> bool {
    let mut status = CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
    // The default stream cannot be captured.
    if !stream.cu_stream().is_null() {
        // SAFETY: the stream is live, and the pointer is to a live status.
        let _ = unsafe { sys::cuStreamIsCapturing(stream.cu_stream(), &raw mut status) };
    }
    status != CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE
}

/// Returns whether work on a live stream of the current context would be captured, or would spoil a
/// capture. The default stream's work spoils the capture of any stream that it would wait for.
pub(crate) fn may_be_captured(stream: CUstream) -> bool {
    let mut status = CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
    // SAFETY: the stream is live, and the pointer is to a live status.
    let outcome = unsafe { sys::cuStreamIsCapturing(stream, &raw mut status) };
    outcome == CUresult::CUDA_ERROR_STREAM_CAPTURE_IMPLICIT
        || status != CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE
}

/// Runs `calls` with this thread in the relaxed capture mode. In the default mode, the driver
/// forbids some calls while any thread captures a graph, and such a call spoils that graph.
pub(crate) fn in_relaxed_capture_mode(calls: &mut dyn FnMut() -> Result<()>) -> Result<()> {
    let mut mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
    // SAFETY: the pointer is to a live mode, which this swaps with the thread's own.
    let mut swap = || unsafe { sys::cuThreadExchangeStreamCaptureMode(&raw mut mode) }.result();
    swap()?;
    let outcome = calls();
    swap().and(outcome)
}

/// Waits for a stream, whose context must be current, without spoiling the capture of another.
pub(crate) fn wait_for(stream: &CudaStream) -> Result<()> {
    // SAFETY: the stream is live.
    in_relaxed_capture_mode(&mut || unsafe { result::stream::synchronize(stream.cu_stream()) })
}

/// Waits for a stream, even if another thread has begun a capture that forbids the wait. The first
/// attempt spoils that capture, and the wait goes ahead once the other thread has ended it.
#[cold]
pub(crate) fn wait_despite_captures(stream: &CudaStream) -> Result<()> {
    loop {
        match wait_for(stream) {
            Err(DriverError(
                CUresult::CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED
                | CUresult::CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
                | CUresult::CUDA_ERROR_STREAM_CAPTURE_IMPLICIT,
            )) => std::thread::sleep(std::time::Duration::from_millis(1)),
            outcome => return outcome,
        }
    }
}
