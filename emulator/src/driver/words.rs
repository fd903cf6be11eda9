//! Streams that write a word of memory, and streams that wait for its value.
//!
//! These accesses order streams as events do, so they are not checked for races.

use super::error::{Error, Result};
use super::handles::StreamId;
use super::report::{self, USE_A_GPU};
use super::state::Driver;

/// `CU_STREAM_WAIT_VALUE_FLUSH`, which concerns only writes by other devices.
const FLUSH: u32 = 1 << 30;

impl Driver {
    pub fn write_word(&mut self, stream: StreamId, address: u64, value: u64) -> Result<()> {
        let stream = self.check_word(stream, address)?;
        let (_, clock) = self.begin_work(stream)?;
        let written = self.memory.write(address, &value.to_le_bytes(), None);
        written.map_err(|_| Error::InvalidValue)?;
        self.written_words.insert(address, clock.clone());
        self.end_work(stream, clock)
    }

    /// `condition` is a `CUstreamWaitValue_flags`.
    pub fn wait_for_word(
        &mut self,
        stream: StreamId,
        address: u64,
        value: u64,
        condition: u32,
    ) -> Result<()> {
        let stream = self.check_word(stream, address)?;
        let mut bytes = [0; 8];
        self.memory.read(address, &mut bytes, None).map_err(|_| Error::InvalidValue)?;
        let word = u64::from_le_bytes(bytes);
        let is_met = match condition & !FLUSH {
            0 => word.wrapping_sub(value).cast_signed() >= 0,
            1 => word == value,
            2 => word & value != 0,
            3 => word | value != u64::MAX,
            _ => return Err(Error::InvalidValue),
        };
        // Work runs as it is submitted, so nothing could write the word during the wait.
        if !is_met {
            return Err(report::lacks("waits for a value that is written later", USE_A_GPU));
        }
        let (_, mut clock) = self.begin_work(stream)?;
        if let Some(written) = self.written_words.get(&address) {
            clock.join(written);
        }
        self.end_work(stream, clock)
    }

    fn check_word(&mut self, stream: StreamId, address: u64) -> Result<StreamId> {
        let stream = self.resolve(stream)?;
        if self.is_capturing(stream)? {
            return Err(report::lacks("captures of writes and waits of values", USE_A_GPU));
        }
        if address.is_multiple_of(8) { Ok(stream) } else { Err(Error::InvalidValue) }
    }
}
