//! [`Stopwatch`] times a stream's work by the GPU's own clock.

use crate::driver::capture::is_capturing;
use crate::driver::{self, faults};
use crate::error::{Error, ErrorKind, Result};
use crate::guards::overrun::synchronize;
use cudarc::driver::sys::{self, CUevent, CUevent_flags, CUresult};
use cudarc::driver::{CudaEvent, CudaStream};
use std::ffi::c_void;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// The longest that a [`Gate`] stays shut. There is a limit because the candidate may wait on the
/// host for the very work that the gate holds back.
const LONGEST_WAIT: Duration = Duration::from_millis(5);

pub(super) struct Stopwatch<'a> {
    stream: &'a CudaStream,
    start: CudaEvent,
    end: CudaEvent,
}

impl<'a> Stopwatch<'a> {
    pub fn on(stream: &'a CudaStream) -> Result<Self> {
        let event = || stream.context().new_event(Some(CUevent_flags::CU_EVENT_DEFAULT));
        Ok(Self { stream, start: event()?, end: event()? })
    }

    pub fn is_captured(&self) -> bool {
        is_capturing(self.stream)
    }

    /// Returns the mean time of `repeats` runs. The stream is idle afterwards, unless a run began a
    /// capture.
    pub fn time(&self, repeats: u32, run: &mut dyn FnMut() -> Result<()>) -> Result<Duration> {
        let queued = self.queue(repeats, run);
        // If a run began a capture, waiting for the stream would invalidate it. Only the caller may
        // end that capture, so this returns without waiting.
        if self.is_captured() {
            let why = "it left the stream being captured; end the capture before it returns";
            return Err(Error::new(ErrorKind::Arguments, why.to_owned()));
        }
        match (queued, synchronize(self.stream)) {
            // A fault that the launch reported comes first, since its error may name the kernel.
            (Err(error), _) if error.driver_error().is_some_and(faults::is_fault) => Err(error),
            (_, Err(error)) | (Err(error), Ok(())) => Err(error),
            (Ok(()), Ok(())) => Ok(self.reading()? / repeats),
        }
    }

    /// Returns the time between the two events, which must have happened.
    fn reading(&self) -> Result<Duration> {
        type ElapsedTime = unsafe extern "C" fn(*mut f32, CUevent, CUevent) -> CUresult;
        // From CUDA 12.8 on, cudarc calls `cuEventElapsedTime_v2`, and panics on an older driver.
        // SAFETY: the type is that of the function in `cuda.h`.
        let elapsed_time = unsafe { driver::function::<ElapsedTime>("cuEventElapsedTime") }?;
        let mut milliseconds = 0.0;
        // SAFETY: both events are live, and the pointer is to a live float.
        unsafe { elapsed_time(&raw mut milliseconds, self.start.cu_event(), self.end.cu_event()) }
            .result()?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }

    fn queue(&self, repeats: u32, run: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        let _gate = Gate::shut(self.stream)?;
        // One run comes before the clock starts. A short kernel would otherwise pay for what the
        // previous candidate left in the caches.
        if repeats > 1 {
            run()?;
        }
        self.start.record(self.stream)?;
        for _ in 0..repeats {
            run()?;
        }
        Ok(self.end.record(self.stream)?)
    }
}

/// Holds a stream back until the gate is dropped, so that all the runs of a sample are queued
/// before any starts. Otherwise the GPU would wait for the host between short kernels, and they
/// would all seem equally fast.
///
/// The driver's callback gets the gate's number and not a pointer, so it owns no memory. That
/// matters because the driver may never call it, as after a fault, or call it many times, as from a
/// graph that captured the gate.
struct Gate(usize);

/// The numbers of the gates that are shut.
static SHUT: Mutex<Vec<usize>> = Mutex::new(Vec::new());

fn shut_gates() -> MutexGuard<'static, Vec<usize>> {
    SHUT.lock().unwrap_or_else(PoisonError::into_inner)
}

extern "C" fn wait_at_gate(number: *mut c_void) {
    let started = Instant::now();
    while started.elapsed() < LONGEST_WAIT && shut_gates().contains(&number.addr()) {
        std::thread::yield_now();
    }
}

impl Gate {
    fn shut(stream: &CudaStream) -> Result<Self> {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        stream.context().bind_to_thread()?;
        let gate = Self(NEXT.fetch_add(1, Ordering::Relaxed));
        shut_gates().push(gate.0);
        let number = std::ptr::without_provenance_mut(gate.0);
        // SAFETY: the stream is live, and the callback calls nothing of CUDA's and follows no
        // pointer.
        unsafe { sys::cuLaunchHostFunc(stream.cu_stream(), Some(wait_at_gate), number) }
            .result()?;
        Ok(gate)
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        shut_gates().retain(|number| *number != self.0);
    }
}
