//! Copies and memsets.

use super::error::{Error, Result};
use super::handles::StreamId;
use super::history::{Access, Usage};
use super::objects::BufferKind;
use super::report;
use super::state::Driver;
use super::work::{Fill, Pointer, Side, Transfer, Work};
use crate::finding::{Finding, Kind};
use crate::memory::{FIRST_REGION, Memory};
use std::ptr;

/// How many bytes are handled at once. It is the size of the pages of device memory.
const CHUNK: u64 = 1 << 16;
/// What the host sees of a byte that nothing wrote. It makes a NaN of a float and -1 of an integer,
/// so that a test which counts on zeros fails.
const UNWRITTEN: u8 = 0xff;

/// Where the rows of one side of a copy lie.
#[derive(Clone, Copy)]
struct Rows {
    start: u64,
    pitch: u64,
    slice_pitch: u64,
    /// The bytes from the first to the last.
    span: u64,
}

impl Side {
    /// `None` if the rows would overlap, or leave the address space.
    fn rows(&self, [bytes, rows, slices]: [u64; 3]) -> Option<Rows> {
        let [x, y, z] = self.origin;
        let (least_pitch, least_height) = (x.checked_add(bytes)?, y.checked_add(rows)?);
        let pitch = if self.pitch == 0 { least_pitch } else { self.pitch };
        let height = if self.height == 0 { least_height } else { self.height };
        if pitch < least_pitch || height < least_height {
            return None;
        }
        let slice_pitch = pitch.checked_mul(height)?;
        let offset = |x: u64, y: u64, z: u64| {
            x.checked_add(y.checked_mul(pitch)?)?.checked_add(z.checked_mul(slice_pitch)?)
        };
        let start = self.base.address().checked_add(offset(x, y, z)?)?;
        let span = offset(bytes, rows - 1, slices - 1)?;
        start.checked_add(span)?;
        Some(Rows { start, pitch, slice_pitch, span })
    }
}

impl Transfer {
    fn is_empty(&self) -> bool {
        self.extent.contains(&0)
    }

    pub(super) fn check(&self) -> Result<()> {
        if self.is_empty() { Ok(()) } else { self.rows().map(drop) }
    }

    fn rows(&self) -> Result<(Rows, Rows)> {
        self.to.rows(self.extent).zip(self.from.rows(self.extent)).ok_or(Error::InvalidValue)
    }
}

impl Fill {
    pub(super) fn check(&self) -> Result<()> {
        self.sizes().map(drop)
    }

    /// The bytes of a row, and those from the first byte to the last.
    fn sizes(&self) -> Result<(u64, u64)> {
        let Self { address, pitch, element_bytes, elements, rows, .. } = *self;
        let row = elements.checked_mul(element_bytes).ok_or(Error::InvalidValue)?;
        let is_valid = matches!(element_bytes, 1 | 2 | 4)
            && address.is_multiple_of(element_bytes)
            && (rows <= 1 || pitch >= row && pitch.is_multiple_of(element_bytes));
        let span = pitch.checked_mul(rows.saturating_sub(1)).and_then(|to| to.checked_add(row));
        match span {
            Some(span) if is_valid => Ok((row, span)),
            _ => Err(Error::InvalidValue),
        }
    }
}

/// Some bytes, with a flag for each that says whether it was written.
#[derive(Default, PartialEq)]
struct Chunk {
    bytes: Vec<u8>,
    is_written: Vec<bool>,
}

impl Chunk {
    fn resize(&mut self, length: u64) {
        self.bytes.resize(length as usize, 0);
        self.is_written.resize(length as usize, true);
    }

    fn read(&mut self, memory: &Memory, address: u64, length: u64) -> Result<()> {
        self.resize(length);
        let read = memory.read(address, &mut self.bytes, Some(&mut self.is_written));
        read.map_err(|_| Error::InvalidValue)
    }

    /// Prepares the chunk for host memory, which does not keep track of what was written.
    fn expose_unwritten(&mut self) {
        for (byte, is_written) in self.bytes.iter_mut().zip(&self.is_written) {
            *byte = if *is_written { *byte } else { UNWRITTEN };
        }
        self.is_written.fill(true);
    }

    /// Stores the chunk, and returns how that used the memory. Bytes that stay as they are, or are
    /// all alike, take no memory. `old` is room for what was there.
    fn store(&self, memory: &mut Memory, address: u64, old: &mut Self) -> Result<Usage> {
        let length = self.bytes.len();
        old.read(memory, address, length as u64)?;
        if old == self {
            return Ok(Usage::Rewrite);
        }
        let is_uniform = self.bytes[1..] == self.bytes[..length - 1];
        let stored = if is_uniform && !self.is_written.contains(&false) {
            memory.fill(address, length as u64, self.bytes[0])
        } else {
            memory.write(address, &self.bytes, Some(&self.is_written))
        };
        stored.map(|()| Usage::Write).map_err(|_| Error::InvalidValue)
    }
}

/// Cuts a range at the edges of pages, into the offset and the length of each piece.
fn chunks(address: u64, bytes: u64) -> impl Iterator<Item = (u64, u64)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let length = (CHUNK - (address + offset) % CHUNK).min(bytes - offset);
        offset += length;
        (length > 0).then_some((offset - length, length))
    })
}

/// Adds an access to a list, or extends the last one if this continues it.
fn note(accesses: &mut Vec<Access>, address: u64, bytes: u64, usage: Usage) {
    match accesses.last_mut() {
        Some(last) if last.usage == usage && last.range.end == address => last.range.end += bytes,
        _ => accesses.push(Access::plain(address..address + bytes, usage)),
    }
}

impl Driver {
    /// Submits a copy. Without a stream it is one of the synchronous ones, on the default stream.
    ///
    /// The host waits as "API synchronization behavior" in the driver's manual says. A synchronous
    /// copy from pageable memory counts as finished, although the manual lets its last step run on.
    pub fn copy(&mut self, transfer: Transfer, stream: Option<StreamId>) -> Result<()> {
        let resolved = self.resolve(stream.unwrap_or(StreamId::NULL))?;
        if transfer.is_empty() {
            return Ok(());
        }
        transfer.check()?;
        let (to, from) = (transfer.to.base, transfer.from.base);
        let waits = match stream {
            None => self.is_on_host(to) || self.is_on_host(from),
            Some(_) => self.is_pageable(to) || self.is_on_host(to) && self.is_on_host(from),
        };
        if stream.is_none() {
            self.forbid_if_capturing(resolved)?;
        }
        self.submit(resolved, Work::Transfer(transfer))?;
        if waits && !self.is_capturing(resolved)? { self.finish_stream(resolved) } else { Ok(()) }
    }

    /// Submits a memset. Even without a stream, the host waits only for one of host memory.
    pub fn set_memory(&mut self, fill: Fill, stream: Option<StreamId>) -> Result<()> {
        let resolved = self.resolve(stream.unwrap_or(StreamId::NULL))?;
        if fill.elements == 0 || fill.rows == 0 {
            return Ok(());
        }
        fill.check()?;
        if stream.is_none() {
            self.forbid_if_capturing(resolved)?;
        }
        self.submit(resolved, Work::Fill(fill))?;
        let is_on_host = fill.address < FIRST_REGION;
        if stream.is_none() && is_on_host { self.finish_stream(resolved) } else { Ok(()) }
    }

    fn is_pageable(&self, pointer: Pointer) -> bool {
        pointer.may_be_pageable()
            && (1..FIRST_REGION).contains(&pointer.address())
            && self.memory.find(pointer.address(), 1).is_err()
            && !self.memory.is_dangling(pointer.address())
    }

    fn is_on_host(&self, pointer: Pointer) -> bool {
        match self.buffer_at(pointer.address()) {
            Some((_, buffer)) => {
                matches!(buffer.kind, BufferKind::Pinned { .. } | BufferKind::Registered { .. })
            }
            None => self.is_pageable(pointer),
        }
    }

    fn check_range(&self, what: &str, address: u64, bytes: u64) -> Result<()> {
        if self.memory.find(address, bytes).is_ok() {
            return Ok(());
        }
        let start = self.memory.describe(address);
        if self.memory.is_dangling(address) {
            let finding = Finding::new(Kind::OutOfBounds, format!("use after free in {what}"));
            report::of_call(&finding.detail(format!("it starts at {start}")));
        } else if self.memory.find(address, 1).is_ok() {
            report::refusal(what, &|| format!("its {bytes} bytes do not fit from {start}"));
        } else {
            report::refusal(what, &|| format!("it starts at {start}"));
        }
        Err(Error::InvalidValue)
    }

    /// Makes a copy, which carries along which bytes were written, and returns its accesses.
    pub(super) fn transfer(&mut self, transfer: &Transfer) -> Result<Vec<Access>> {
        if transfer.is_empty() {
            return Ok(Vec::new());
        }
        let (to, from) = transfer.rows()?;
        let to_pageable = self.is_pageable(transfer.to.base);
        let from_pageable = self.is_pageable(transfer.from.base);
        for (rows, is_pageable) in [(to, to_pageable), (from, from_pageable)] {
            if !is_pageable {
                self.check_range("a copy", rows.start, rows.span)?;
            }
        }

        let (mut reads, mut writes) = (Vec::new(), Vec::new());
        let (mut chunk, mut old) = (Chunk::default(), Chunk::default());
        let [bytes, rows, slices] = transfer.extent;
        for index in 0..rows * slices {
            let row = |side: Rows| {
                side.start + index / rows * side.slice_pitch + index % rows * side.pitch
            };
            for (offset, length) in chunks(row(to), bytes) {
                let (to, from) = (row(to) + offset, row(from) + offset);
                if from_pageable {
                    chunk.resize(length);
                    let from = ptr::with_exposed_provenance::<u8>(from as usize);
                    // SAFETY: whoever made the `Pointer` vouches for these bytes.
                    unsafe { from.copy_to(chunk.bytes.as_mut_ptr(), chunk.bytes.len()) };
                } else {
                    chunk.read(&self.memory, from, length)?;
                    note(&mut reads, from, length, Usage::Read);
                    if to < FIRST_REGION && self.options.checks {
                        chunk.expose_unwritten();
                    }
                }
                if to_pageable {
                    let to = ptr::with_exposed_provenance_mut::<u8>(to as usize);
                    // SAFETY: whoever made the `Pointer` vouches for these bytes.
                    unsafe { to.copy_from(chunk.bytes.as_ptr(), chunk.bytes.len()) };
                } else {
                    note(&mut writes, to, length, chunk.store(&mut self.memory, to, &mut old)?);
                }
            }
        }
        reads.append(&mut writes);
        Ok(reads)
    }

    /// Makes a memset, and returns its accesses.
    pub(super) fn fill(&mut self, fill: &Fill) -> Result<Vec<Access>> {
        let (row_bytes, span) = fill.sizes()?;
        self.check_range("a memset", fill.address, span)?;
        let element = &fill.value.to_le_bytes()[..fill.element_bytes as usize];
        let is_one_byte = element.iter().all(|byte| *byte == element[0]);

        let mut writes = Vec::new();
        let (mut chunk, mut old) = (Chunk::default(), Chunk::default());
        for row in 0..fill.rows {
            let start = fill.address + row * fill.pitch;
            for (offset, length) in chunks(start, row_bytes) {
                if chunk.bytes.len() as u64 != length {
                    chunk.bytes = element.repeat(length as usize / element.len());
                    chunk.resize(length);
                }
                let usage = chunk.store(&mut self.memory, start + offset, &mut old)?;
                note(&mut writes, start + offset, length, usage);
                // Once the memset has changed something, the rest is set without being compared.
                // Clearing a large buffer then takes no time.
                if usage == Usage::Write && is_one_byte {
                    let (rest, bytes) = (start + offset + length, row_bytes - offset - length);
                    if bytes > 0 {
                        self.memory
                            .fill(rest, bytes, element[0])
                            .map_err(|_| Error::InvalidValue)?;
                        note(&mut writes, rest, bytes, usage);
                    }
                    break;
                }
            }
        }
        Ok(writes)
    }
}
