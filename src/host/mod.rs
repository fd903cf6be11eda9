//! This module calls the host functions of a static library with cudarc's buffers and streams.
//!
//! The build links *launch hooks* into each library. They see every launch that the C++ code makes,
//! and record the first that fails.
#![allow(missing_docs, reason = "hidden; only bindings use these")]

mod arguments;
mod plain;
mod refusal;

pub use arguments::{HostPointer, HostStream};
pub use plain::with_plain;
pub use refusal::Refusal;

use crate::arguments::prepared::{Prepared, borrows_of, borrows_of_mut};
use crate::driver::sync_mode::GpuLock;
use crate::error::{Error, ErrorKind, Result, is_sync_mode_on};
use crate::launch::foreign;
use cudarc::driver::CudaStream;
use std::ffi::c_void;
use std::panic::Location;
use std::sync::Arc;

/// The entry point of a library's launch hooks. It runs `body` with `data`, and records in
/// `refusal` the first refused launch and any C++ exception that `body` throws. If `waits` is set,
/// each launch is waited for.
type Hook = unsafe extern "C-unwind" fn(
    refusal: *mut Refusal,
    waits: bool,
    body: HostBody,
    data: *mut c_void,
);
pub type HostBody = unsafe extern "C-unwind" fn(data: *mut c_void);

/// # Safety
///
/// `data` points to a live `&mut dyn FnMut()`.
unsafe extern "C-unwind" fn run_body(data: *mut c_void) {
    // SAFETY: the caller promises that `data` points to such a closure.
    unsafe { (*data.cast::<&mut dyn FnMut()>())() }
}

/// A static library that the build compiled.
pub struct Library {
    /// This is `None` if the bindings come from a snapshot, so that there is no library to call.
    hook: Option<Hook>,
    /// The names of the kernels whose symbols are mangled. Each line has a symbol, a space and the
    /// name.
    names: &'static str,
}

impl Library {
    pub const MISSING: Self = Self { hook: None, names: "" };

    /// # Safety
    ///
    /// `hook` is the function `call` of a library's launch hooks.
    pub const unsafe fn new(hook: Hook, names: &'static str) -> Self {
        Self { hook: Some(hook), names }
    }
}

/// One call of a host function.
pub struct HostCall<'a> {
    library: &'static Library,
    hook: Hook,
    name: &'static str,
    /// The cudarc stream that the caller passed, if any.
    given: Option<&'a CudaStream>,
    /// The stream that the function is assumed to use if the caller passed no cudarc stream. cudarc
    /// orders the use of the buffers on it.
    implied: Option<Arc<CudaStream>>,
}

/// Fills the place of an argument that is not a pointer, and so needs no preparation.
pub fn no_pointer() -> Prepared<'static> {
    Prepared::address(0)
}

impl<'a> HostCall<'a> {
    /// Begins a call. `stream` is `None` if the function has no stream parameter, and `Some(None)`
    /// if the caller passed a raw handle. `owners` are the streams of the buffers among the
    /// arguments.
    ///
    /// # Errors
    ///
    /// Fails if the bindings come from a snapshot, so that the library was not built.
    pub fn new(
        library: &'static Library,
        name: &'static str,
        stream: Option<Option<&'a CudaStream>>,
        owners: &[Option<&Arc<CudaStream>>],
    ) -> Result<Self> {
        let Some(hook) = library.hook else {
            let message = format!(
                "{name} cannot run: its bindings come from a snapshot; build where there is a CUDA toolkit"
            );
            return Err(Error::new(ErrorKind::NoImage, message));
        };
        let implied = match (stream, owners.iter().flatten().next()) {
            // A function without a stream parameter is assumed to launch on the default stream.
            (None, Some(owner)) => Some(owner.context().default_stream()),
            (Some(None), Some(owner)) => Some(Arc::clone(owner)),
            _ => None,
        };
        Ok(Self { library, hook, name, given: stream.flatten(), implied })
    }

    fn stream(&self) -> Option<&CudaStream> {
        self.given.or(self.implied.as_deref())
    }

    /// Prepares the pointer argument with this index, and keeps it borrowed for the call.
    ///
    /// # Errors
    ///
    /// Fails if a buffer is not aligned for its parameter.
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

    /// Runs `call` inside the launch hooks, and gives it the device address of each argument.
    ///
    /// # Errors
    ///
    /// Fails if the context cannot reach a buffer, if the CUDA runtime refuses a launch during the
    /// call, or if the call throws an exception.
    #[track_caller]
    pub fn run<const N: usize, R>(
        &self,
        mut arguments: [Prepared; N],
        call: impl FnOnce([u64; N]) -> R,
    ) -> Result<R> {
        if let Some(stream) = self.stream() {
            // The CUDA runtime launches in the thread's current context.
            stream.context().bind_to_thread()?;
            if borrows_of(&arguments).any(|(_, borrow)| borrow.is_foreign) {
                foreign::check(self.name, stream.context(), &arguments)?;
            }
        }
        let is_sync_mode = is_sync_mode_on()?;
        let gpu = self.stream().map_or(0, |stream| stream.context().ordinal());
        let _gpu_lock = if is_sync_mode { Some(GpuLock::on(gpu)) } else { None };
        let mut refusal = Refusal::NONE;
        let mut call = Some(call);
        // The result stays `None` if the function throws.
        let mut result = None;
        let addresses = arguments.each_ref().map(Prepared::as_address);
        let mut body: &mut dyn FnMut() = &mut || result = call.take().map(|call| call(addresses));
        // SAFETY: the hook writes only within the `Refusal`, and calls `run_body` with this pointer
        // before it returns. An exception may unwind through both, since they are "C-unwind".
        unsafe { (self.hook)(&raw mut refusal, is_sync_mode, run_body, (&raw mut body).cast()) };
        for borrow in borrows_of_mut(&mut arguments) {
            borrow.record_use();
        }
        refusal.check(self.name, self.library.names, Location::caller())?;
        let Some(result) = result else { return Err(refusal.exception(self.name)) };
        if let Some(stream) = self.stream() {
            // If recording a buffer's use failed, cudarc has stored the error in the context. It is
            // taken here, so that it does not fail some later call.
            stream.context().check_err()?;
        }
        Ok(result)
    }
}
