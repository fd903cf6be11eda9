//! The functions that the driver supplies to kernels: `printf`, `assert`, `malloc` and `free`.

use super::locations::Span;
use super::printf;
use super::state::{Flow, Result, Step};
use crate::finding::Kind;
use crate::machine::global::Global;
use crate::machine::lanes::{self, Mask};
use crate::machine::word::{self, Value};
use crate::memory::Allocation;
use crate::program::addresses::Space;
use crate::program::instruction::{Call, Scope, SystemCall};

/// `malloc` in a kernel returns a null pointer once it has given out this much.
const HEAP_BYTES: u64 = 1 << 30;
/// What the allocations of `malloc` are called. `free` accepts no others.
const FROM_MALLOC: &str = "malloc()";
/// A launch keeps no more output than this. A GPU's buffer for `printf` is finite too.
const MOST_OUTPUT: usize = 64 << 20;

impl Step<'_, '_, '_> {
    pub fn system_call(&mut self, which: SystemCall, call: &Call, active: Mask) -> Result<Flow> {
        if matches!(which, SystemCall::Malloc | SystemCall::Free)
            && let Some(flow) = self.await_turn(active)
        {
            return Ok(flow);
        }
        self.cluster.changes += 1;
        for lane in lanes::each(active) {
            let mut arguments = [0; 5];
            for (argument, parameter) in arguments.iter_mut().zip(&call.arguments) {
                let words = self.frame_mut().locals[parameter.variable as usize].words(lane);
                if parameter.bytes > 0 {
                    *argument =
                        word::read(words, parameter.offset as usize, parameter.bytes.min(8)).bits;
                }
            }
            let result = match which {
                SystemCall::Printf => self.printf(lane, arguments[0], arguments[1])?,
                SystemCall::Assert => return self.fail_assertion(lane, arguments),
                SystemCall::Malloc => self.malloc(arguments[0]),
                SystemCall::Free => self.free(lane, arguments[0]).map(|()| 0)?,
            };
            for parameter in call.results.iter().filter(|parameter| parameter.bytes > 0) {
                let words = self.frame_mut().locals[parameter.variable as usize].words(lane);
                word::write(
                    words,
                    parameter.offset as usize,
                    parameter.bytes.min(8),
                    Value::of(result),
                );
            }
        }
        Ok(Flow::Next)
    }

    fn read_generic(&mut self, lane: usize, address: u64, bytes: u32) -> Result<u64> {
        let location = self.locate(lane, Space::Generic, address, Span::of(bytes, 1, false))?;
        Ok(self.load(self.accessor(lane, Scope::None), location, bytes)?.bits)
    }

    /// Reads up to a zero byte, or else `most` bytes.
    fn read_string(&mut self, lane: usize, address: u64, most: usize) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        while text.len() < most {
            match self.read_generic(lane, address.wrapping_add(text.len() as u64), 1)? {
                0 => break,
                byte => text.push(byte as u8),
            }
        }
        Ok(text)
    }

    /// Returns the number of arguments, as CUDA's `printf` does.
    fn printf(&mut self, lane: usize, format: u64, mut next: u64) -> Result<u64> {
        if format == 0 {
            return Ok(u64::MAX);
        }
        let format = self.read_string(lane, format, usize::MAX)?;
        let mut count = 0;
        let text = printf::format(&format, &mut |request| match request {
            printf::Request::Argument(bytes) => {
                let address = next.checked_next_multiple_of(bytes.into()).unwrap_or(0);
                next = address.wrapping_add(bytes.into());
                count += 1;
                Ok(self.read_generic(lane, address, bytes)?.to_le_bytes().to_vec())
            }
            printf::Request::Text { address, most } => self.read_string(lane, address, most),
        })?;
        if self.reach.get().output.len() + self.cluster.output.len() + text.len() > MOST_OUTPUT {
            let title = format!("over {} MiB of output from one launch", MOST_OUTPUT >> 20);
            return Err(self.finding(Kind::Unsupported, &title, lane, "called printf"));
        }
        self.cluster.output.extend(text);
        Ok(count)
    }

    fn fail_assertion(&mut self, lane: usize, [text, .., width]: [u64; 5]) -> Result<Flow> {
        // On Windows, the characters of an `assert` have two bytes.
        let condition = if width == 2 {
            let mut units = Vec::new();
            while let unit @ 1.. =
                self.read_generic(lane, text.wrapping_add(2 * units.len() as u64), 2)?
            {
                units.push(unit as u16);
            }
            String::from_utf16_lossy(&units)
        } else {
            String::from_utf8_lossy(&self.read_string(lane, text, usize::MAX)?).into_owned()
        };
        let title = format!("assertion `{condition}` failed");
        Err(self.finding(Kind::Assertion, &title, lane, "failed it"))
    }

    fn malloc(&mut self, bytes: u64) -> u64 {
        if let Some(Global { memory, .. }) = self.reach.exclusive()
            && bytes <= HEAP_BYTES - memory.heap_bytes
            && let Some(address) = memory.allocate(bytes, Some(FROM_MALLOC.into()))
        {
            memory.heap_bytes += bytes;
            return address;
        }
        0
    }

    fn free(&mut self, lane: usize, address: u64) -> Result<()> {
        let Some(global) = self.reach.exclusive().filter(|_| address != 0) else { return Ok(()) };
        // The cluster's copies of the allocation's lines must not outlive it.
        self.cluster.commit(global, self.grid)?;
        if let Ok(Allocation { bytes, variable: Some(variable), .. }) =
            global.memory.find(address, 0)
            && let (FROM_MALLOC, bytes) = (variable.as_str(), *bytes)
            && global.memory.free(address, Some(std::sync::Arc::new(self.grid.line(self.path.pc))))
        {
            global.memory.heap_bytes -= bytes;
            return Ok(());
        }
        let action = format!("freed {},", global.memory.describe(address));
        Err(self.finding(
            Kind::OutOfBounds,
            "free of memory that malloc did not give",
            lane,
            &action,
        ))
    }
}
