//! [`Graph`] records launches without `unsafe` once, and replays them.
//!
//! # Why it is sound
//!
//! A replay is one safe launch of all the graph's buffers: `launch::borrows` orders it as it would a
//! kernel, and the graph holds the buffers for as long as it can be launched. What remains to show
//! is that the graph's work reaches nothing else.
//!
//! The graph that runs is never the one that the closure's stream captured. `launch!` only notes a
//! launch in the `recording`, after checking that each buffer lies within those that the graph
//! holds, and captures a placeholder. `steps` then reads the captured nodes, accepts copies and
//! memsets within the held buffers, and refuses all else. The real graph is captured from those
//! steps alone, on a stream that no other code ever sees. So whatever the closure does with its
//! stream or its views, it can only make the recording fail.
//!
//! The held buffers themselves are never handed out. The closure gets views of stand-ins, and
//! `buffers` makes new views at each call, so replacing or forgetting a view changes nothing.

mod buffers;
mod capture;
pub(crate) mod recording;
mod session;
mod steps;

pub use buffers::GraphBuffers;

use crate::arguments::prepared::{Prepared, borrows_of, borrows_of_mut};
use crate::driver::capture::{is_capturing, wait_for};
use crate::driver::streams::PER_THREAD;
use crate::error::{Error, ErrorKind, Result};
use crate::guards::alarms;
use crate::kernel::table::File;
use crate::launch::borrows::{objection_to, within_borrows};
use capture::Capture;
use cudarc::driver::sys::{self, CUgraphExec};
use cudarc::driver::{CudaStream, result};
use session::Session;
use std::fmt;
use std::sync::Arc;
use steps::Step;

/// Launches without `unsafe` that were recorded once, and can be replayed for the cost of about one
/// launch. The graph holds the buffers `B` that they use.
///
/// ```no_run
/// use warpsmith::{Graph, Guarded, Kernel, launch};
///
/// # fn run(saxpy: Kernel<(i32, f32, *const f32, *mut f32), Guarded>) -> Result<(), warpsmith::Error> {
/// let stream = warpsmith::context(0)?.default_stream();
/// let (mut x, mut y) = (stream.alloc_zeros::<f32>(4)?, stream.alloc_zeros::<f32>(4)?);
/// let mut graph = Graph::record(&stream, (&mut x, &mut y), |stream, (x, y)| {
///     stream.memset_zeros(y)?;
///     launch!(saxpy<<<1, 4, 0, stream>>>(4, 2.0, x, y))
/// })?;
///
/// stream.memcpy_htod(&[1.0, 2.0, 3.0, 4.0], &mut graph.buffers().0)?;
/// graph.launch()?;
/// assert_eq!(stream.clone_dtoh(&graph.buffers().1)?, [2.0, 4.0, 6.0, 8.0]);
/// # Ok(()) }
/// ```
pub struct Graph<B> {
    buffers: B,
    executable: Executable,
}

impl<B: GraphBuffers> Graph<B> {
    /// Records the work of `record` into a graph, which is later launched on `stream`. Nothing runs
    /// yet, but this waits for the stream's earlier work.
    ///
    /// The closure gets a stream of its own, and a reference to a view of each buffer, in the shape
    /// of `buffers`. On that stream it may make launches without `unsafe`, and call `memcpy_dtod`
    /// and `memset_zeros`. They may use only those views and their parts. All other arguments of a
    /// launch are copied, and stay the same in each replay.
    ///
    /// # Errors
    ///
    /// - The closure's own error.
    /// - [`ErrorKind::Refused`] if the closure does anything else with its stream.
    /// - [`ErrorKind::Arguments`] if a launch on `stream` could not take one of the buffers.
    /// - [`ErrorKind::Driver`] if the driver fails.
    pub fn record(
        stream: &Arc<CudaStream>,
        mut buffers: B,
        record: impl for<'v> FnOnce(&'v Arc<CudaStream>, B::Lent<'v>) -> Result<()>,
    ) -> Result<Self> {
        let mut held = Vec::new();
        let key = enter(stream)?;
        buffers.borrow_all(stream, &mut held);
        // After this wait the buffers are idle, so even a closure that misuses them races nothing.
        run_within(stream, key, &mut held, &mut || Ok(wait_for(stream)?))?;
        // A graph on the per-thread stream runs on the stream of whichever thread launches it.
        let key = if stream.cu_stream() == PER_THREAD { alarms::KEY_OF_GRAPHS } else { key };
        // SAFETY: `buffers` outlives the session, and `views_of` gives a mutable view only of a
        // buffer that is held mutably.
        let mut session = unsafe { Session::begin(stream.context(), key, &held) }?;
        let outcome = {
            let (own_stream, stand_ins) = session.parts();
            // SAFETY: the session has made a stand-in for each buffer, in this order.
            let mut views = unsafe { buffers.views_of(&mut stand_ins.iter_mut()) };
            // The pointer hides the borrow, which to rustc would last until `views` is dropped.
            let views = &raw mut views;
            // SAFETY: the closure takes any lifetime, so it can keep no reference. Dropping the
            // views afterwards only frees their `Vec`s.
            record(own_stream, B::lend(unsafe { &mut *views }))
        };
        let steps = session.end();
        drop(session);
        // The driver's error for a spoiled capture names no remedy, and the session's does.
        if !(steps.is_err()
            && outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Driver))
        {
            outcome?;
        }
        Ok(Self { executable: Executable::of(&steps?, stream)?, buffers })
    }

    /// Runs the recorded work on the graph's stream, without waiting for it. The buffers are ordered
    /// between streams as those of one launch are.
    ///
    /// [`synchronize`](crate::synchronize) on the graph's stream reports an overrun, with the line
    /// of the launch in the closure.
    ///
    /// # Errors
    ///
    /// Returns [`ErrorKind::Refused`] if the stream is being captured, [`ErrorKind::Arguments`] if a
    /// buffer's own stream is, and [`ErrorKind::Driver`] or [`ErrorKind::Overrun`] if the driver
    /// fails or an earlier kernel has faulted.
    pub fn launch(&mut self) -> Result<()> {
        let Executable { handle, stream, files } = &self.executable;
        let mut held = Vec::new();
        let key = enter(stream)?;
        self.buffers.borrow_all(stream, &mut held);
        run_within(stream, key, &mut held, &mut || {
            let _variables: Vec<_> = files.iter().map(|file| file.lock_variables()).collect();
            // SAFETY: the graph's work stays within the buffers, which are borrowed for it.
            unsafe { result::graph::launch(*handle, stream.cu_stream()) }
                .map_err(|cause| Error::of_driver("a graph was not launched", cause))
        })
    }

    /// Returns a view of each buffer, in the shape in which the graph holds them. Use the views
    /// between launches, to put in new inputs and to read results.
    pub fn buffers(&mut self) -> B::Views<'_> {
        self.buffers.views()
    }

    /// Ends the graph, and gives its buffers back. A launch that is still running goes on.
    pub fn into_buffers(self) -> B {
        self.buffers
    }
}

impl<B> fmt::Debug for Graph<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph").field("stream", &self.executable.stream).finish_non_exhaustive()
    }
}

/// Makes the context of a graph's stream current, and returns the stream's key in alarms.
fn enter(stream: &CudaStream) -> Result<u64> {
    stream.context().bind_to_thread()?;
    if is_capturing(stream) {
        return Err(captured());
    }
    Ok(alarms::stream_key(stream)?)
}

/// Calls `submit` as a safe launch of the `held` buffers would.
fn run_within(
    stream: &CudaStream,
    key: u64,
    held: &mut [Prepared],
    submit: &mut dyn FnMut() -> Result<()>,
) -> Result<()> {
    // While the buffers were borrowed, cudarc made the stream wait for them. It stored any error
    // from that in the context.
    let waited = stream.context().check_err();
    if recording::involved_in(stream, held).is_some() {
        let message = "a `Graph` cannot use the stream or the buffers that another graph's closure was given; record the two graphs one after the other";
        return Err(Error::new(ErrorKind::Refused, message.to_owned()));
    }
    for (index, borrow) in borrows_of(held) {
        if let Some(why) = objection_to(borrow, stream)? {
            let message = format!("buffer {} of a graph {why}", index + 1);
            return Err(Error::new(ErrorKind::Arguments, message));
        }
    }
    waited?;
    within_borrows(stream, key, held, submit, &captured)?;
    for borrow in borrows_of_mut(held) {
        borrow.record_use();
    }
    Ok(stream.context().check_err()?)
}

#[cold]
fn captured() -> Error {
    let message = "a `Graph` cannot be recorded or launched on a stream that is being captured, since that capture could outlive its buffers; end the capture first";
    Error::new(ErrorKind::Refused, message.to_owned())
}

/// The driver's executable graph. It is apart from [`Graph`], which then needs no destructor, so
/// that the borrows of its buffers end at its last use.
struct Executable {
    handle: CUgraphExec,
    stream: Arc<CudaStream>,
    /// One file of each image whose variables the kernels use, in the order of the images'
    /// addresses. Taking their locks in that order cannot deadlock.
    files: Vec<&'static File>,
}

// SAFETY: the driver takes the handle from any thread, as long as two do not use it at once.
unsafe impl Send for Executable {}
// SAFETY: the handle is used only through a `&mut Graph`, or when it is dropped.
unsafe impl Sync for Executable {}

impl Executable {
    fn of(steps: &[Step], stream: &Arc<CudaStream>) -> Result<Self> {
        let capture = Capture::new(stream.context())?;
        capture.begin()?;
        let mut files = Vec::new();
        for step in steps {
            // SAFETY: the step is only captured, and `Graph::launch` borrows the buffers to run it.
            unsafe { step.submit(&capture.stream) }?;
            if let Step::Launch(launch) = step
                && launch.file.guards_variables
            {
                files.push(launch.file);
            }
        }
        files.sort_by_key(|file| std::ptr::from_ref(file.image()));
        files.dedup_by_key(|file| std::ptr::from_ref(file.image()));
        let nodes = capture.end()?;
        let mut handle = std::ptr::null_mut();
        // SAFETY: the graph is live, and the pointer is to a live handle.
        unsafe { sys::cuGraphInstantiateWithFlags(&raw mut handle, nodes.graph, 0) }.result()?;
        Ok(Self { handle, stream: Arc::clone(stream), files })
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        // SAFETY: nothing uses the handle afterwards. The driver lets a running launch finish.
        let _ = unsafe { result::graph::exec_destroy(self.handle) };
    }
}
