//! Writes the comparisons of an address with the bounds of its regions. `groups` has cheaper ones
//! for the most common cases.
//!
//! The bytes from `address + start` up to `address + end` lie within a region if
//!
//! ```text
//! address >= region_start - start   and   address < region_end - end + 1
//! ```
//!
//! The address may hold any bits, so adding an offset to it could wrap, which would be a hole. The
//! offsets therefore go to the region's side, and the comparisons are signed. That side cannot
//! wrap: a buffer's bounds lie within [`Bounds::FARTHEST`] of 0, and `subset`, `analysis` and
//! `plan` limit the offsets and the sizes of variables. For an address of 32 bits, this assumes
//! that shared, local and constant variables lie below 2^29 in their state spaces.

use super::writer::{BOUNDS, Writer, predicate, value};
use crate::analysis::{Candidates, Region, RegionSet, Size, regions_in};
use crate::plan::AccessRange;
use crate::subset::function::{Register, Space, Type};
use std::mem::offset_of;
use warpsmith_arch::guards::{Bounds, Head};

/// The bytes that a check covers: those from `low + start` up to `high + end`. The two registers
/// are the same, unless the number of bytes is known only at run time.
#[derive(Clone, Copy)]
pub struct Footprint {
    pub low: Register,
    pub start: i64,
    pub high: Register,
    pub end: i64,
    pub space: Space,
    pub is_write: bool,
}

impl Footprint {
    /// `base` is the register that holds the range's base.
    pub fn of(range: &AccessRange, base: Register) -> Self {
        let AccessRange { first, end, space, is_write, .. } = *range;
        Self { low: base, start: first.offset, high: base, end, space, is_write }
    }
}

/// A region's bounds, adjusted for one footprint. The footprint lies within the region if
/// `low >= lower` and `high < upper`.
#[derive(Clone, Copy)]
pub struct Limits {
    pub lower: Register,
    pub upper: Register,
}

/// Where a buffer's [`Bounds`] start in the twin's added parameter.
pub fn offset_of_buffer(index: usize) -> usize {
    size_of::<Head>() + index * size_of::<Bounds>()
}

fn end_field(is_write: bool) -> usize {
    if is_write { offset_of!(Bounds, write_end) } else { offset_of!(Bounds, end) }
}

impl Writer<'_, '_> {
    /// Returns a predicate that holds if `so_far` does and a footprint lies within one candidate.
    pub fn is_within(
        &mut self,
        footprint: Footprint,
        candidates: Candidates,
        so_far: Option<Register>,
    ) -> Register {
        if let Some(limits) = self.limits_of_one(candidates, footprint) {
            return self.is_between(footprint, limits, so_far);
        }
        let mut alternatives = Vec::new();
        if let Candidates::AnyOf(regions) = candidates {
            for region in regions_in(regions) {
                alternatives.push(self.limits(region, footprint));
            }
        } else if self.is_a_copy() {
            return self.is_in_a_listed_region(footprint, so_far);
        } else {
            // The runtime may pass further bounds for untraced pointers. For a safe launch it
            // passes empty ones.
            if matches!(footprint.space, Space::Generic | Space::Global) {
                alternatives.push(self.passed_limits(offset_of!(Head, untraced), 1, footprint));
            }
            for (index, region) in self.analysis.regions.all.iter().enumerate() {
                let is_forbidden = footprint.is_write && region.is_read_only();
                if region.is_reached_through(footprint.space) && !is_forbidden {
                    alternatives.push(self.limits(index, footprint));
                }
            }
        }
        let mut is_in_any = predicate!(self, "mov.pred", "0");
        for limits in alternatives {
            let is_in_this = self.is_between(footprint, limits, so_far);
            is_in_any = predicate!(self, "or.pred", "{is_in_any}, {is_in_this}");
        }
        is_in_any
    }

    fn is_between(
        &mut self,
        footprint: Footprint,
        limits: Limits,
        so_far: Option<Register>,
    ) -> Register {
        let is_above = self.compare_and(so_far, "ge", 's', footprint.low, &limits.lower);
        self.compare_and(Some(is_above), "lt", 's', footprint.high, &limits.upper)
    }

    /// The limits of the one region that a footprint must lie in, or `None` if any of several will
    /// do.
    pub fn limits_of_one(
        &mut self,
        candidates: Candidates,
        footprint: Footprint,
    ) -> Option<Limits> {
        match candidates {
            Candidates::One(region) => Some(self.limits(region, footprint)),
            Candidates::Tagged(regions, pointer) => {
                let selected = self.select_by_tag(regions, pointer, &mut |writer, region| {
                    let Limits { lower, upper } = writer.limits(region, footprint);
                    vec![lower, upper]
                });
                Some(Limits { lower: selected[0], upper: selected[1] })
            }
            Candidates::AnyOf(_) | Candidates::Untraced => None,
        }
    }

    /// Selects at run time among the registers that `of_region` gives for each region, by the
    /// pointer's tag. A tag that names none of `regions` selects the first, so even a wrong tag
    /// yields the bounds of a real region.
    pub fn select_by_tag(
        &mut self,
        regions: RegionSet,
        pointer: Register,
        of_region: &mut dyn FnMut(&mut Self, usize) -> Vec<Register>,
    ) -> Vec<Register> {
        let tag = self.tag_of(pointer);
        let mut selected = Vec::new();
        for region in regions_in(regions) {
            if selected.is_empty() {
                selected = of_region(self, region);
                continue;
            }
            let is_named = predicate!(self, "setp.eq.b32", "{tag}, {region}");
            for (index, own) in of_region(self, region).iter().enumerate() {
                let (other, bits) = (selected[index], own.of.bits());
                selected[index] =
                    value!(self, own.of, "selp.b{bits}", "{own}, {other}, {is_named}");
            }
        }
        selected
    }

    pub fn granule_of(&self, buffer: usize) -> i64 {
        let Region::Buffer(buffer) = self.analysis.regions.all[buffer] else {
            unreachable!("only a buffer has a granule")
        };
        buffer.granule.into()
    }

    /// Loads the first address at which a granule does not fit into a buffer.
    pub fn end_of(&mut self, buffer: usize, is_write: bool) -> Register {
        self.load_passed(offset_of_buffer(buffer) + end_field(is_write))
    }

    /// Returns a predicate that holds if `so_far` does and an address is not below a buffer.
    pub fn is_not_below(
        &mut self,
        buffer: usize,
        address: Register,
        so_far: Option<Register>,
    ) -> Register {
        let start = self.load_passed(offset_of_buffer(buffer) + offset_of!(Bounds, start));
        self.compare_and(so_far, "ge", 's', address, &start)
    }

    /// The same for a byte below a buffer's end. No buffer ends below 0, so this can compare without
    /// a sign, and thereby refuse an address that has wrapped.
    pub fn is_below_end(
        &mut self,
        buffer: usize,
        is_write: bool,
        byte: Register,
        so_far: Option<Register>,
    ) -> Register {
        let of_granules = self.end_of(buffer, is_write);
        let end = self.add_constant(of_granules, self.granule_of(buffer) - 1);
        self.compare_and(so_far, "lt", 'u', byte, &end)
    }

    /// The same for an index that is below a buffer's length, without a sign.
    pub fn is_an_element(
        &mut self,
        buffer: usize,
        index: Register,
        so_far: Option<Register>,
    ) -> Register {
        let length = if index.of.bits() == 64 {
            self.load_passed(offset_of_buffer(buffer) + offset_of!(Bounds, wide_length))
        } else {
            let field = offset_of_buffer(buffer) + offset_of!(Bounds, length);
            value!(self, Type::B32, "ld.param.b32", "[{BOUNDS}+{field}]")
        };
        self.compare_and(so_far, "lt", 'u', index, &length)
    }

    /// Loads the 64-bit field at this offset in the twin's added parameter.
    pub fn load_passed(&mut self, offset: usize) -> Register {
        value!(self, Type::B64, "ld.param.b64", "[{BOUNDS}+{offset}]")
    }

    /// The limits that follow from the [`Bounds`] at this offset in the added parameter. Their end
    /// is the first address at which `granule` bytes do not fit.
    fn passed_limits(&mut self, offset: usize, granule: u32, footprint: Footprint) -> Limits {
        let start = self.load_passed(offset + offset_of!(Bounds, start));
        let end = self.load_passed(offset + end_field(footprint.is_write));
        Limits {
            lower: self.add_constant(start, -footprint.start),
            upper: self.add_constant(end, i64::from(granule) - footprint.end),
        }
    }

    fn limits(&mut self, region: usize, footprint: Footprint) -> Limits {
        let (symbol, space, size, is_writable) = match self.analysis.regions.all[region] {
            Region::Buffer(buffer) => {
                return self.passed_limits(offset_of_buffer(region), buffer.granule, footprint);
            }
            Region::Argument(_) => return self.limits_of_argument(region, footprint),
            Region::Resource => unreachable!("no address is compared with a resource"),
            Region::Variable { symbol, space, size, is_writable, .. } => {
                (symbol, space, size, is_writable)
            }
        };
        let bits = footprint.low.of.bits();
        let of = if bits == 64 { Type::B64 } else { Type::B32 };
        let mut start = value!(self, of, "mov.u{bits}", "{symbol}");
        if footprint.space.is_generic() {
            let space = space.name();
            start = value!(self, of, "cvta.{space}.u64", "{start}");
        }
        let end = match size {
            // For a write, a read-only variable counts as empty, so the check always fails.
            _ if footprint.is_write && !is_writable => start,
            Size::Bytes(bytes) => self.add_constant(start, bytes as i64),
            Size::DynamicShared => {
                let bytes = value!(self, Type::B32, "mov.u32", "%dynamic_smem_size");
                let bytes = value!(self, of, "cvt.u{bits}.u32", "{bytes}");
                value!(self, of, "add.s{bits}", "{start}, {bytes}")
            }
        };
        Limits {
            lower: self.add_constant(start, -footprint.start),
            upper: self.add_constant(end, 1 - footprint.end),
        }
    }
}
