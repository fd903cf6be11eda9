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

use std::cell::RefCell;
use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;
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
    threads: RefCell<Vec<(mpsc::Sender<()>, JoinHandle<()>)>>,
    _watchdog: mpsc::Sender<()>,
    _turn: MutexGuard<'static, ()>,
}

impl Gpu {
    fn new(tracking: Tracking) -> Self {
        static TURNS: Mutex<()> = Mutex::new(());
        let _turn = TURNS.lock().unwrap_or_else(PoisonError::into_inner);
        let _watchdog = watchdog();
        let context = warpsmith::context(0).unwrap();
        warpsmith::on_overrun(&context, Overrun::Report).unwrap();
        // Loading a kernel later would wait for the whole context, and hide a missing order.
        kernels::load_all(&context).unwrap();
        if tracking == Tracking::Off {
            unsafe { context.disable_event_tracking() };
        }
        Self { context, threads: RefCell::default(), _watchdog, _turn }
    }

    fn stream(&self) -> Arc<CudaStream> {
        self.context.new_stream().unwrap()
    }

    /// Runs `work` on a new thread, which has a per-thread stream of its own. The thread lives until
    /// the test ends, since driver 580 can hang once a thread has ended while that stream was busy.
    fn elsewhere<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let context = Arc::clone(&self.context);
        let (send_result, result) = mpsc::channel();
        let (keep_alive, test_end) = mpsc::channel::<()>();
        let run = move || {
            context.bind_to_thread().unwrap();
            send_result.send(work()).unwrap();
            let _ = test_end.recv();
        };
        // The thread uses nothing that it borrows once it has sent the result, or has panicked.
        let thread = unsafe { thread::Builder::new().spawn_unchecked(run) }.unwrap();
        self.threads.borrow_mut().push((keep_alive, thread));
        result.recv().unwrap()
    }
}

impl Drop for Gpu {
    /// No test may leave an error stored in the context, or the context unusable.
    fn drop(&mut self) {
        if !thread::panicking() {
            self.context.synchronize().unwrap();
            for (keep_alive, thread) in self.threads.take() {
                drop(keep_alive);
                thread.join().unwrap();
            }
        }
    }
}

/// Ends the process unless the result is dropped in time. A mistake in ordering streams can make the
/// driver wait for ever.
fn watchdog() -> mpsc::Sender<()> {
    let (sender, test_end) = mpsc::channel();
    let test = thread::current().name().unwrap_or_default().to_owned();
    thread::spawn(move || {
        if test_end.recv_timeout(Duration::from_secs(30)) == Err(mpsc::RecvTimeoutError::Timeout) {
            // The test harness captures `eprintln!`, and would never get to print it.
            let _ = writeln!(std::io::stderr(), "{test} hangs");
            std::process::abort();
        }
    });
    sender
}
