//! These functions let a program choose what an overrun does, and learn of one that a guard has
//! stopped.

use crate::error::{Error, ErrorKind, Result};
use crate::guards::alarms::{self, AlarmPage};
use cudarc::driver::{CudaContext, CudaStream};

/// What a guarded kernel does in place of an access that is out of bounds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Overrun {
    /// The kernel faults. Every later call on its context then fails, so a wrong result cannot be
    /// read by accident.
    #[default]
    Fault,
    /// The thread that made the access ends, and the context stays usable. Only [`synchronize`] on
    /// the launch's stream then tells that the results are incomplete.
    ///
    /// A kernel still faults if its other threads could wait for ever for that one. Such a kernel has
    /// a barrier with a thread count, an `mbarrier`, `wgmma`, distributed shared memory or
    /// `grid.sync()`.
    Report,
}

/// Chooses what guarded kernels do on an overrun in this context, from this call on. The default is
/// [`Overrun::Fault`].
///
/// ```no_run
/// let context = warpsmith::context(0)?;
/// warpsmith::on_overrun(&context, warpsmith::Overrun::Report)?;
/// # Ok::<(), warpsmith::Error>(())
/// ```
///
/// # Errors
///
/// Returns [`ErrorKind::Driver`] if the driver cannot map the page of host memory in which the
/// context's kernels report overruns.
pub fn on_overrun(context: &CudaContext, action: Overrun) -> Result<()> {
    context.bind_to_thread()?;
    AlarmPage::current()?.set_keeps_running(action == Overrun::Report);
    Ok(())
}

/// Waits for a stream's work to end, and reports the first overrun on that stream since the last
/// call.
///
/// ```no_run
/// # let stream = warpsmith::context(0)?.default_stream();
/// if let Err(error) = warpsmith::synchronize(&stream) {
///     // saxpy wrote y[100], but y has 100 elements (block 0, thread 100; launched at src/main.rs:12)
///     eprintln!("{error}");
/// }
/// # Ok::<(), warpsmith::Error>(())
/// ```
///
/// # Errors
///
/// Returns [`ErrorKind::Overrun`] if a guard stopped an access, and [`ErrorKind::Driver`] for any
/// other failure of the stream's work.
pub fn synchronize(stream: &CudaStream) -> Result<()> {
    stream.synchronize()?;
    let Some(page) = AlarmPage::existing() else { return Ok(()) };
    match page.take(alarms::stream_key(stream)?) {
        Some(message) => Err(Error::new(ErrorKind::Overrun, message)),
        None => Ok(()),
    }
}
