//! A [`Session`] is what the closure of `Graph::record` works on: a captured stream, and a
//! *stand-in* for each of the graph's buffers.
//!
//! A stand-in is a `CudaSlice` with its buffer's address, but with events of its own. cudarc makes
//! each use of a buffer wait for the buffer's events, and a captured stream may not wait for
//! anything from before the capture. So the real buffers could not be used with event tracking on.
//!
//! Each stand-in's event is recorded at the capture's start. Any other stream that uses a stand-in
//! thereby becomes part of the capture, or spoils it, so that such a use cannot go unnoticed.

use super::capture::Capture;
use super::recording::{self, Recording};
use super::steps::{self, Step};
use crate::arguments::prepared::{Prepared, borrows_of};
use crate::driver::capture::is_capturing;
use crate::error::{Error, ErrorKind, Result, describe};
use cudarc::driver::sys::CUevent;
use cudarc::driver::{
    CudaContext, CudaSlice, CudaStream, DevicePtr, DevicePtrMut, SyncOnDrop, result,
};
use std::mem::ManuallyDrop;
use std::sync::Arc;

pub(super) struct Session {
    capture: Capture,
    recording: Arc<Recording>,
    /// These must never be dropped, which would free their buffers.
    stand_ins: ManuallyDrop<Vec<CudaSlice<u8>>>,
    events: Vec<CUevent>,
    /// Whether the capture is known to have stayed in force while the closure ran.
    was_intact: bool,
}

impl Session {
    /// Begins a recording whose kernels report overruns under `key`.
    ///
    /// # Safety
    ///
    /// The buffers of `held` must stay borrowed until the session is dropped. A stand-in must only
    /// be written if its buffer is borrowed mutably.
    pub unsafe fn begin(context: &Arc<CudaContext>, key: u64, held: &[Prepared]) -> Result<Self> {
        let capture = Capture::new(context)?;
        let stream = Arc::clone(&capture.stream);
        let mut session = Self {
            recording: Recording::begin(&stream, key, held),
            capture,
            stand_ins: ManuallyDrop::new(Vec::new()),
            events: Vec::new(),
            was_intact: true,
        };
        for (_, borrow) in borrows_of(held) {
            // SAFETY: the buffer has these bytes for as long as the stand-in exists.
            let stand_in =
                unsafe { stream.upgrade_device_ptr(borrow.address, borrow.bytes as usize) };
            session.stand_ins.push(stand_in);
        }
        session.capture.begin()?;
        recording::add_placeholder(&stream)?;
        for stand_in in session.stand_ins.iter_mut() {
            // Dropping each `SyncOnDrop` records its event.
            session.events.extend(event_of(&stand_in.device_ptr(&stream).1));
            session.events.extend(event_of(&stand_in.device_ptr_mut(&stream).1));
        }
        context.check_err()?;
        session.was_intact = false;
        Ok(session)
    }

    /// Returns the stream and the stand-ins, in the order of the buffers.
    pub fn parts(&mut self) -> (&Arc<CudaStream>, &mut [CudaSlice<u8>]) {
        (&self.capture.stream, &mut self.stand_ins)
    }

    /// Ends the capture, and returns what the closure has recorded.
    pub fn end(&mut self) -> Result<Vec<Step>> {
        let launches = self.recording.end();
        let cause = if !is_capturing(&self.capture.stream) {
            "the closure ended the capture".to_owned()
        } else {
            match self.capture.end() {
                Err(cause) => describe(cause),
                Ok(nodes) => match steps::of(nodes, launches, &self.recording).transpose() {
                    None => "the closure ended the capture, or added a host function".to_owned(),
                    Some(steps) => {
                        self.was_intact = true;
                        return steps;
                    }
                },
            }
        };
        let message = format!(
            "a `Graph` could not be recorded: {cause}; in the closure, use only the stream and the buffers that it is given, and do not wait for that stream or for the whole context, even on another thread"
        );
        Err(Error::new(ErrorKind::Refused, message))
    }
}

fn event_of(tracking: &SyncOnDrop) -> Option<CUevent> {
    match tracking {
        SyncOnDrop::Record(Some((event, _))) => Some(event.cu_event()),
        _ => None,
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // The capture is still in force here if the closure has panicked.
        if is_capturing(&self.capture.stream) {
            let _ = self.end();
        }
        let stream = &self.capture.stream;
        if !self.was_intact {
            // cudarc has stored the errors of the spoiled capture, which must not fail later calls.
            let _ = stream.context().check_err();
            // Work that was not captured may be running on the buffers, whose borrows end next.
            let _ = stream.context().synchronize();
        }
        // `leak` waits for a stand-in's events, which fails while they belong to a finished capture.
        for event in &self.events {
            // SAFETY: the stream and the stand-ins' events are live.
            let _ = unsafe { result::event::record(*event, stream.cu_stream()) };
        }
        for stand_in in std::mem::take(&mut *self.stand_ins) {
            stand_in.leak();
        }
    }
}
