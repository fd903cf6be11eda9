//! Timing a stream's work by the GPU's own clock.

use crate::error::Result;
use crate::faults;
use crate::overrun::synchronize;
use cudarc::driver::sys::{self, CUevent_flags};
use cudarc::driver::{CudaEvent, CudaStream};
use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// The longest that a gate stays shut. The work behind it may be what the host is waiting for.
const PATIENCE: Duration = Duration::from_millis(5);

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

    /// The mean time of so many runs. The stream is idle afterwards.
    pub fn time(&self, repeats: u32, run: &mut dyn FnMut() -> Result<()>) -> Result<Duration> {
        let queued = self.queue(repeats, run);
        match (queued, synchronize(self.stream)) {
            // The launch itself may have named the kernel that faulted.
            (Err(error), _) if error.driver_error().is_some_and(faults::is_fault) => Err(error),
            (_, Err(error)) | (Err(error), Ok(())) => Err(error),
            (Ok(()), Ok(())) => {
                let seconds = f64::from(self.start.elapsed_ms(&self.end)?) / 1e3;
                Ok(Duration::try_from_secs_f64(seconds).unwrap_or_default() / repeats)
            }
        }
    }

    fn queue(&self, repeats: u32, run: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        let _gate = Gate::shut(self.stream)?;
        // A short kernel would else pay for what its predecessor left in the caches.
        if repeats > 1 {
            run()?;
        }
        self.start.record(self.stream)?;
        (0..repeats).try_for_each(|_| run())?;
        Ok(self.end.record(self.stream)?)
    }
}

/// Holds a stream back until it is dropped. A GPU that ran kernels as they came would wait for the
/// host between short ones, and all of those would seem equally fast.
struct Gate(Arc<AtomicBool>);

impl Gate {
    fn shut(stream: &CudaStream) -> Result<Self> {
        unsafe extern "C" fn wait(is_open: *mut c_void) {
            // SAFETY: this is the reference that `shut` gave away, and the driver calls once at most.
            let is_open = unsafe { Arc::from_raw(is_open.cast::<AtomicBool>()) };
            let started = Instant::now();
            while !is_open.load(Ordering::Relaxed) && started.elapsed() < PATIENCE {
                std::thread::yield_now();
            }
        }
        stream.context().bind_to_thread()?;
        let gate = Self(Arc::default());
        let shared = Arc::into_raw(Arc::clone(&gate.0)).cast_mut().cast();
        // SAFETY: the stream is live, and `wait` calls nothing of CUDA's.
        unsafe { sys::cuLaunchHostFunc(stream.cu_stream(), Some(wait), shared) }.result()?;
        Ok(gate)
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
