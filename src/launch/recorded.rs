//! This module adds a launch without `unsafe` to a graph that is being recorded.

use super::submit::CheckedLaunch;
use crate::arguments::prepared::{Prepared, borrows_of, first_object};
use crate::error::{Error, ErrorKind, Result};
use crate::graph::recording::{RecordedLaunch, Recording};
use crate::kernel::table::Entry;
use cudarc::driver::CudaStream;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::panic::Location;

/// Refuses a launch unless it is on the recording's stream, and uses only what the graph holds.
#[cold]
pub(super) fn check(
    recording: &Recording,
    twin: Entry,
    stream: &CudaStream,
    arguments: &[Prepared],
) -> Result<()> {
    // cudarc may have failed to make the captured stream wait for a buffer that is refused below.
    // It has then stored an error in the context, which must not fail some later call.
    let waited = stream.context().check_err();
    let name = twin.title();
    let refused = |why| Error::new(ErrorKind::Refused, format!("a launch of {name} {why}"));
    if recording.has_ended() {
        return Err(refused(
            "uses the stream of a `Graph::record` that has ended, or a buffer that was allocated on it; keep neither after the closure returns",
        ));
    }
    if !recording.is_on(stream) {
        return Err(refused(
            "uses the buffers of a graph that is being recorded, but not its stream; launch on the stream that the closure is given",
        ));
    }
    let refused_argument = |index: usize, why: &str| {
        Error::new(ErrorKind::Arguments, format!("argument {} of {name} {why}", index + 1))
    };
    if let Some(index) = first_object(arguments) {
        let why = "has a texture or surface, which a graph cannot keep alive; launch this kernel outside the graph";
        return Err(refused_argument(index, why));
    }
    for (index, borrow) in borrows_of(arguments) {
        if !recording.lends(borrow) {
            let why = "is not one of the views that the graph's closure is given, so the graph could outlive it; pass the buffer to `Graph::record`, and use the closure's view of it";
            return Err(refused_argument(index, why));
        }
    }
    Ok(waited?)
}

/// Adds a launch that has passed [`check`] to the recording.
///
/// # Safety
///
/// `pointers` must point to the twin's arguments, and then to `bounds_size` bytes with the bounds
/// of their buffers.
#[cold]
pub(super) unsafe fn add(
    recording: &Recording,
    (twin, checked): (Entry, CheckedLaunch),
    stream: &CudaStream,
    (pointers, bounds_size): (&[*mut c_void], usize),
    caller: &'static Location<'static>,
) -> Result<()> {
    let mut values = Vec::new();
    for (index, pointer) in pointers.iter().enumerate() {
        let size = twin.param(index).map_or(bounds_size, |param| param.size() as usize);
        // SAFETY: the argument has its parameter's size, and its padding stays uninitialized.
        values.push(
            unsafe { std::slice::from_raw_parts(pointer.cast::<MaybeUninit<u8>>(), size) }.to_vec(),
        );
    }
    let submit = move |stream: &CudaStream| {
        let function = checked.enter(stream)?;
        let mut pointers: Vec<_> =
            values.iter().map(|value| value.as_ptr().cast_mut().cast()).collect();
        // SAFETY: the values are copies of arguments that fit, and the twin stays within their
        // bounds. Those lie in the graph's buffers, which it holds for as long as it can run.
        unsafe { checked.submit(function, stream, &mut pointers, caller) }
    };
    let launch = RecordedLaunch { file: twin.file(), submit: Box::new(submit) };
    recording.add(launch, stream).map_err(|cause| {
        let failure = format!(
            "{} cannot be recorded, since something before it has spoiled the graph's capture",
            twin.title()
        );
        Error::of_driver(failure, cause)
    })
}
