//! Calling a static library's host functions with buffers and streams.
#![allow(missing_docs, reason = "hidden; only bindings use these")]

mod arguments;
mod refusal;

pub use arguments::{HostPointer, HostStream};
pub use refusal::Refusal;

use crate::error::{Error, ErrorKind, Result, watches_launches};
use crate::faults::watch::Turn;
use crate::launch::foreign;
use crate::prepared::Prepared;
use cudarc::driver::CudaStream;
use std::panic::Location;
use std::sync::Arc;

/// Hands over this thread's first refused launch, or forgets it if given null. The thread's launches
/// from then on are waited for, or not.
type Take = unsafe extern "C" fn(refusal: *mut Refusal, waits: bool);

/// One static library.
pub struct Library {
    /// `None` in bindings from a snapshot.
    take: Option<Take>,
    /// A line for each kernel with a mangled symbol: that, a space and its name.
    names: &'static str,
}

impl Library {
    pub const MISSING: Self = Self { take: None, names: "" };

    /// # Safety
    ///
    /// `take` is that of a library's launch hooks.
    pub const unsafe fn new(take: Take, names: &'static str) -> Self {
        Self { take: Some(take), names }
    }
}

/// One call of a host function.
pub struct HostCall<'a> {
    library: &'static Library,
    take: Take,
    name: &'static str,
    given: Option<&'a CudaStream>,
    /// Orders the buffers where no cudarc stream is given.
    implied: Option<Arc<CudaStream>>,
}

/// Stands for an argument that is passed as it is.
pub fn no_pointer() -> Prepared<'static> {
    Prepared::address(0)
}

impl<'a> HostCall<'a> {
    /// `stream` is `None` if the function has no such parameter, and `Some(None)` for a raw handle.
    /// `owners` are the streams of the buffers among its arguments.
    ///
    /// # Errors
    ///
    /// If the library was not built.
    pub fn new(
        library: &'static Library,
        name: &'static str,
        stream: Option<Option<&'a CudaStream>>,
        owners: &[Option<&Arc<CudaStream>>],
    ) -> Result<Self> {
        let Some(take) = library.take else {
            let message = format!(
                "{name} cannot run: its bindings come from a snapshot; build where there is a CUDA toolkit"
            );
            return Err(Error::new(ErrorKind::NoImage, message));
        };
        let implied = match (stream, owners.iter().flatten().next()) {
            // That is where C++ launches when it is given no stream.
            (None, Some(owner)) => Some(owner.context().default_stream()),
            (Some(None), Some(owner)) => Some(Arc::clone(owner)),
            _ => None,
        };
        Ok(Self { library, take, name, given: stream.flatten(), implied })
    }

    fn stream(&self) -> Option<&CudaStream> {
        self.given.or(self.implied.as_deref())
    }

    /// # Errors
    ///
    /// If a buffer is not aligned for its parameter, which has this index.
    pub fn hold<'s, P, Via, A: HostPointer<P, Via>>(
        &'s self,
        index: usize,
        argument: &'s mut A,
    ) -> Result<Prepared<'s>> {
        let prepared = argument.prepare(self.stream());
        if !prepared.as_address().is_multiple_of(A::ALIGN) {
            return Err(Error::misaligned(self.name, index, prepared.as_address(), A::ALIGN));
        }
        Ok(prepared)
    }

    /// `call` gets each argument's address.
    ///
    /// # Errors
    ///
    /// If a buffer is out of reach, or the runtime refuses a launch during the call.
    #[track_caller]
    pub fn run<const N: usize, R>(
        &self,
        mut arguments: [Prepared; N],
        call: impl FnOnce([u64; N]) -> R,
    ) -> Result<R> {
        if let Some(stream) = self.stream() {
            // The runtime launches in the thread's current context.
            stream.context().bind_to_thread()?;
            if arguments.iter().any(|argument| argument.is_foreign) {
                foreign::check(self.name, stream.context(), &arguments)?;
            }
        }
        let is_watched = watches_launches()?;
        let gpu = || self.stream().map_or(0, |stream| stream.context().ordinal());
        let turn = is_watched.then(|| Turn::on(gpu()));
        let mut refusal = Refusal::NONE;
        // SAFETY: it takes null. A raw call may have left a refusal that is not this call's.
        unsafe { (self.take)(std::ptr::null_mut(), is_watched) };
        let result = call(arguments.each_ref().map(Prepared::as_address));
        // SAFETY: it writes a whole `Refusal`, or nothing.
        unsafe { (self.take)(&raw mut refusal, turn.as_ref().is_some_and(Turn::is_nested)) };
        arguments.iter_mut().for_each(Prepared::record_use);
        refusal.into_result(self.name, self.library.names, Location::caller())?;
        if let Some(stream) = self.stream() {
            // cudarc parks a failure to record, which would else strike some later call.
            stream.context().check_err()?;
        }
        Ok(result)
    }
}
