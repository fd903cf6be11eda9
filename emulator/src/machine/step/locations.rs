//! Where a thread's address leads, and the finding if it may not go there.

use super::state::{Result, Step};
use crate::finding::{Finding, Kind};
use crate::machine::lanes::Mask;
use crate::machine::races::shadow::Race;
use crate::machine::wording;
use crate::memory::FIRST_REGION;
use crate::operation::Lanes;
use crate::program::addresses::{self, RANK_SHIFT, SHARED_OFFSET_BITS, SHARED_TAGS, Space};
use crate::program::instruction::Address;
use std::ops::Range;

/// Where a host program's memory may lie. A lower address is more likely an index from null.
const HOST_ADDRESSES: Range<u64> = 1 << 32..FIRST_REGION;

/// A place in memory. All but a global one are known to lie within their variable.
#[derive(Clone, Copy, PartialEq)]
pub enum Location {
    Global(u64),
    Shared { rank: u32, offset: u32, variable: u32 },
    Local { frame: u32, variable: u32, offset: u32 },
    Argument(u32),
}

impl Location {
    #[inline]
    pub fn plus(self, bytes: u32) -> Self {
        self.moved(bytes.into())
    }

    #[inline]
    pub fn moved(mut self, bytes: i64) -> Self {
        match &mut self {
            Self::Global(address) => *address = address.wrapping_add_signed(bytes),
            Self::Shared { offset, .. } | Self::Local { offset, .. } | Self::Argument(offset) => {
                *offset = offset.wrapping_add(bytes as u32);
            }
        }
        self
    }
}

/// What one thread is about to access.
#[derive(Clone, Copy)]
pub struct Span {
    pub bytes: u32,
    /// What the address must be a multiple of.
    pub alignment: u32,
    /// The size of an element, by which a message counts the index.
    pub element: u32,
    pub is_store: bool,
}

impl Span {
    #[inline]
    pub fn of(element: u32, count: usize, is_store: bool) -> Self {
        let bytes = element * count as u32;
        Self { bytes, alignment: bytes, element, is_store }
    }
}

impl Step<'_, '_, '_> {
    #[inline(always)]
    pub fn addresses(&self, address: Address, active: Mask) -> Result<Lanes> {
        let bases = self.written(address.base, active, "decides an address")?;
        Ok(std::array::from_fn(|lane| bases[lane].wrapping_add_signed(address.offset)))
    }

    #[inline(always)]
    pub fn locate(
        &self,
        lane: usize,
        mut space: Space,
        mut address: u64,
        span: Span,
    ) -> Result<Location> {
        if space == Space::Generic {
            space = Space::of_generic(address);
            address = address.wrapping_sub(space.window());
        }
        let (location, offset) = match space {
            Space::Generic | Space::Global => (Location::Global(address), address as u32),
            Space::Shared => self.locate_shared(lane, address as u32, span)?,
            Space::Local => self.locate_local(lane, address, span)?,
            Space::Argument => self.locate_argument(lane, address, span)?,
        };
        if offset & (span.alignment - 1) != 0 {
            return Err(self.misaligned(lane, location, span));
        }
        Ok(location)
    }

    #[inline(always)]
    fn locate_shared(&self, lane: usize, address: u32, span: Span) -> Result<(Location, u32)> {
        let offset = address & ((1 << SHARED_OFFSET_BITS) - 1);
        let tag = (address >> SHARED_OFFSET_BITS) % SHARED_TAGS;
        let rank = (address >> RANK_SHIFT).checked_sub(1).unwrap_or(self.warp.rank as u32);
        if self.cluster.blocks.get(rank as usize).is_some_and(|block| block.live_warps != 0) {
            let mut variable = tag;
            while let Some(range) = self.grid.shared.get(variable as usize) {
                if range.contains(&offset) && span.bytes <= range.end - offset {
                    return Ok((Location::Shared { rank, offset, variable }, offset));
                }
                variable += SHARED_TAGS;
            }
        }
        Err(self.outside_shared(lane, address, (rank, tag as usize, offset), span))
    }

    #[inline]
    fn locate_local(&self, lane: usize, address: u64, span: Span) -> Result<(Location, u32)> {
        let (number, offset) = addresses::split_local(address);
        let mut index = self.path.frame;
        while let frame = &self.warp.frames[index]
            && number < frame.first_local.into()
            && let Some((caller, _)) = frame.caller
        {
            index = caller;
        }
        let frame = &self.warp.frames[index];
        let variable = (number - u64::from(frame.first_local)) as usize;
        let Some(local) = frame.locals.get(variable) else {
            let place = format!(
                "local address {address:#x}, which is in no variable of a running function,"
            );
            return Err(self.outside(lane, "local memory", &place, span));
        };
        let location = Location::Local {
            frame: index as u32,
            variable: variable as u32,
            offset: offset as u32,
        };
        if offset < 0 || offset + i64::from(span.bytes) > local.bytes[lane].into() {
            let place =
                format!("{}, which has {} bytes,", self.describe(location, 1), local.bytes[lane]);
            return Err(self.outside(lane, "local memory", &place, span));
        }
        Ok((location, offset as u32))
    }

    #[inline]
    fn locate_argument(&self, lane: usize, address: u64, span: Span) -> Result<(Location, u32)> {
        let (index, offset) = addresses::split_local(address);
        let place = match self.grid.kernel.parameters.get(index as usize) {
            Some(range) if offset >= 0 && offset + i64::from(span.bytes) <= range.len() as i64 => {
                let offset = range.start as u32 + offset as u32;
                return Ok((Location::Argument(offset), offset));
            }
            Some(range) => {
                let (which, bytes) = (wording::ordinal(index as usize + 1), range.len());
                format!("byte {offset} of the {which} argument, which has {bytes} bytes,")
            }
            None => format!("address {address:#x}, which is in no argument,"),
        };
        Err(self.outside(lane, "an argument", &place, span))
    }

    /// Names a location, where an element has this many bytes.
    pub fn describe(&self, location: Location, element: u32) -> String {
        match location {
            Location::Global(address) => {
                wording::global(self.grid, self.reach.get().memory, address)
            }
            Location::Shared { rank, offset, variable } => {
                let name = wording::shared(self.grid, variable as usize, offset, element);
                if self.grid.cluster_blocks == 1 {
                    return name;
                }
                format!(
                    "{name} of {}",
                    self.grid.name_block(self.cluster.blocks[rank as usize].number)
                )
            }
            Location::Local { frame, variable, offset } => {
                let function = &self.grid.code.functions[self.warp.frames[frame as usize].function];
                let local = function.locals.get(variable as usize);
                format!(
                    "byte {} of {}",
                    offset as i32,
                    local.map_or("an `alloca`", |local| &local.title)
                )
            }
            Location::Argument(offset) => format!("byte {offset} of the arguments"),
        }
    }

    #[cold]
    pub fn race(&self, location: Location, bytes: u32, race: Race) -> Box<Finding> {
        let space = if matches!(location, Location::Global(_)) { "global" } else { "shared" };
        wording::race(self.grid, space, &self.describe(location, bytes), race)
    }

    #[cold]
    fn outside(&self, lane: usize, space: &str, place: &str, span: Span) -> Box<Finding> {
        let title = format!("out-of-bounds access to {space}");
        self.finding(Kind::OutOfBounds, &title, lane, &action(span, place))
    }

    #[cold]
    pub fn outside_global(&self, lane: usize, location: Location, span: Span) -> Box<Finding> {
        let place = self.describe(location, span.element);
        let address = if let Location::Global(address) = location { address } else { 0 };
        let memory = &self.reach.get().memory;
        if memory.was_freed(address) {
            return self.finding(
                Kind::OutOfBounds,
                "use after free",
                lane,
                &action(span, &format!("{place},")),
            );
        }
        let finding = self.outside(lane, "global memory", &place, span);
        if HOST_ADDRESSES.contains(&address) && memory.nearest(address).is_none() {
            return Box::new(
                finding.help("if this is a pointer to the host's memory, copy its data to the GPU"),
            );
        }
        finding
    }

    #[cold]
    fn outside_shared(
        &self,
        lane: usize,
        address: u32,
        parts: (u32, usize, u32),
        span: Span,
    ) -> Box<Finding> {
        let (rank, tag, offset) = parts;
        let tagged = (tag..self.grid.shared.len()).step_by(SHARED_TAGS as usize);
        let nearest = tagged.filter(|variable| *variable != 0).min_by_key(|variable| {
            let range = &self.grid.shared[*variable];
            range.start.abs_diff(offset).min(range.end.abs_diff(offset))
        });
        let (Some(variable), Some(block)) = (nearest, self.cluster.blocks.get(rank as usize))
        else {
            let place = format!("shared address {address:#x}, which is in no variable,");
            return self.outside(lane, "shared memory", &place, span);
        };
        let place = self
            .describe(Location::Shared { rank, offset, variable: variable as u32 }, span.element);
        if block.live_warps == 0 {
            let title = "access to the shared memory of a block that has exited";
            let finding = self.finding(Kind::OutOfBounds, title, lane, &action(span, &place));
            return Box::new(finding.help("end the kernel with cluster.sync()"));
        }
        let size = wording::size_of_shared(self.grid, variable);
        Box::new(self.outside(lane, "shared memory", &place, span).detail(size))
    }

    #[cold]
    fn misaligned(&self, lane: usize, location: Location, span: Span) -> Box<Finding> {
        let place = self.describe(location, span.element);
        let finding =
            self.finding(Kind::Misaligned, "misaligned access", lane, &action(span, &place));
        Box::new(finding.detail(format!("its address must be a multiple of {}", span.alignment)))
    }
}

/// Such as "read 4 bytes from s[64]".
fn action(Span { bytes, is_store, .. }: Span, place: &str) -> String {
    let unit = if bytes == 1 { "byte" } else { "bytes" };
    if is_store {
        format!("wrote {bytes} {unit} to {place}")
    } else {
        format!("read {bytes} {unit} from {place}")
    }
}
