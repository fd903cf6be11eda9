//! Tests that need a GPU. On the emulator, any use of a buffer that nothing orders fails them. On a
//! GPU, the kernels linger so that such a use gives a wrong result.
#![allow(clippy::undocumented_unsafe_blocks, reason = "each unsafe call has buffers that fit")]

#[path = "../../../launch/tests/support/alone.rs"]
mod alone;
#[path = "../../../launch/tests/support/mod.rs"]
mod support;

mod graph_resources;
mod graphs;
mod host_memory;
mod misused_graphs;
mod overlap;
mod per_thread;
mod random;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use stream_tests::kernels;
use warpsmith::Overrun;
use warpsmith::cudarc::driver::{CudaContext, CudaStream};

/// The cycles for which a slow kernel lingers, which are about 20 ms on a GPU.
const SLOW: i64 = 40_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Tracking {
    On,
    Off,
}

/// A new handle to the GPU, with its own state of cudarc. Tests take turns, since waiting for the
/// context would spoil another test's capture.
struct Gpu {
    context: Arc<CudaContext>,
    _turn: MutexGuard<'static, ()>,
}

impl Gpu {
    fn new(tracking: Tracking) -> Self {
        static TURNS: Mutex<()> = Mutex::new(());
        let _turn = TURNS.lock().unwrap_or_else(PoisonError::into_inner);
        let context = warpsmith::context(0).unwrap();
        warpsmith::on_overrun(&context, Overrun::Report).unwrap();
        // Loading a kernel later would wait for the whole context, and hide a missing order.
        kernels::load_all(&context).unwrap();
        if tracking == Tracking::Off {
            unsafe { context.disable_event_tracking() };
        }
        Self { context, _turn }
    }

    fn stream(&self) -> Arc<CudaStream> {
        self.context.new_stream().unwrap()
    }

    /// Runs `work` on a new thread, which has a per-thread stream of its own.
    fn elsewhere<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let context = &self.context;
        let run = || {
            context.bind_to_thread().unwrap();
            work()
        };
        thread::scope(|scope| scope.spawn(run).join().unwrap())
    }
}

impl Drop for Gpu {
    /// No test may leave an error stored in the context, or the context unusable.
    fn drop(&mut self) {
        if !thread::panicking() {
            self.context.synchronize().unwrap();
        }
    }
}
