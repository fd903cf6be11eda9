//! This module records a launch's read of a buffer, without forgetting the reads before it.
//!
//! cudarc 0.19 gives each buffer one event for its reads, which a later write or free waits for.
//! Recording that event on a second stream would make it forget the read on the first. So once
//! launches on two streams have read a buffer, a third stream, the *collector*, waits for both the
//! event and the new read, and the event is recorded there. The readers never wait for each other.
//!
//! A write to such a buffer may also wait for earlier reads of other buffers that several streams
//! share, since a context has only one collector.

use super::capture::is_capturing;
use super::streams::{self, PerContext};
use cudarc::driver::result::stream::StreamKind;
use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{CudaEvent, CudaStream, DriverError, result};
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

type Result<T> = std::result::Result<T, DriverError>;

/// The streams on which launches have read a buffer.
///
/// Nothing tells this module that a buffer was dropped, and the driver then gives its event's
/// handle to another buffer. Each variant therefore has a field that differs for most other
/// buffers. Where it does not, a launch only goes through the collector needlessly.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Readers {
    One { stream: u64, owner: usize },
    Several { allocation: u64 },
}

/// The readers of each buffer, by the handle of its event. The table has several parts, so that
/// threads with different buffers seldom wait for each other.
static READERS: [Mutex<BTreeMap<usize, Readers>>; 61] = [const { Mutex::new(BTreeMap::new()) }; 61];
static COLLECTORS: PerContext = PerContext::new();

/// Records in a buffer's `event` that the stream's work so far reads the buffer. `owner` identifies
/// the buffer's own stream, and `address` lies in the buffer.
pub(crate) fn record(
    event: &CudaEvent,
    stream: &CudaStream,
    owner: usize,
    address: CUdeviceptr,
) -> Result<()> {
    // Captured work does not run now, and the collector must not become part of the capture.
    if is_capturing(stream) {
        return event.record(stream);
    }
    stream.context().bind_to_thread()?;
    let (event, stream) = (event.cu_event(), stream.cu_stream());
    // SAFETY: the stream is live.
    let this_reader = Readers::One { stream: unsafe { streams::id_of(stream) }?, owner };
    // The lock is held to the end, so that two threads cannot both replace the same earlier read.
    let part = &READERS[event.addr() % READERS.len()];
    let mut part = part.lock().unwrap_or_else(PoisonError::into_inner);
    let readers = part.entry(event.addr()).or_insert(this_reader);
    if *readers != this_reader {
        let several = Readers::Several { allocation: streams::allocation_at(address).unwrap_or(0) };
        let is_same_buffer = match *readers {
            Readers::One { owner: earlier_owner, .. } => earlier_owner == owner,
            Readers::Several { .. } => *readers == several,
        };
        *readers = if is_same_buffer { several } else { this_reader };
    }
    // SAFETY: the event and the streams are live, and their context is current.
    unsafe {
        if *readers == this_reader {
            return result::event::record(event, stream);
        }
        let collector = COLLECTORS.get(|| result::stream::create(StreamKind::NonBlocking))?;
        // This wait fails if the event was last recorded in a capture, where no read has run.
        let has_earlier_read = streams::wait(collector, event).is_ok();
        result::event::record(event, stream)?;
        if has_earlier_read {
            streams::wait(collector, event)?;
            result::event::record(event, collector)?;
        }
    }
    Ok(())
}
