//! Merges accesses at constant distances from each other, so that one comparison covers them.
//!
//! ```text
//! ld.global.u32 a, [base];
//! add.s64 next, base, 64;
//! ld.global.u32 b, [next+4];    // with the first, the range from `base` up to `base + 72`
//! ```
//!
//! Two addresses have a constant distance if their [sums](Sum) have the same terms. Merging is sound
//! because a region is contiguous: if the lowest and the highest byte of a range lie in one region,
//! so does every byte between them. It is exact because only accesses with the same premise are
//! merged, so all of them happen if one does.

use super::block::{Block, OFFSET_LIMIT, Value};
use super::spans::Premise;
use super::sums::{Atoms, Limits, Sum, lowest_bits};
use crate::analysis::Candidates;
use crate::subset::function::{Line, Operand, Space};

/// A stride within this distance of 0 can be added many times without wrapping.
const SMALL_STRIDE: i64 = 1 << 48;

/// The bytes from `base + first.offset` up to `base + end`, which enclose one or more accesses.
#[derive(Clone)]
pub struct AccessRange {
    pub base: Value,
    /// The exact sum of `base`.
    pub sum: Sum,
    pub space: Space,
    pub is_write: bool,
    /// Whether a check that passes also allows writes, as any check of a writable variable does.
    pub allows_writes: bool,
    pub candidates: Candidates,
    /// What must hold for the accesses to happen, given that the check is reached.
    pub premise: Option<Premise>,
    /// The access that starts lowest.
    pub first: Member,
    /// The access that ends highest.
    pub last: Member,
    pub end: i64,
}

/// What an alarm tells of one access of a range.
#[derive(Clone, Copy)]
pub struct Member {
    pub offset: i64,
    pub line: Option<Line>,
}

impl AccessRange {
    pub fn bits(&self) -> u32 {
        self.base.register.of.bits()
    }

    /// The regions to compare with before an earlier statement. Only a tag depends on the place.
    pub fn candidates_before(&self, span: &Block, at: usize) -> Option<Candidates> {
        match self.candidates {
            Candidates::Tagged(..) => candidates_at(span, self.base, self.space, at),
            fixed => Some(fixed),
        }
    }

    /// How far the base of `other` lies above this one's, if that is a small constant.
    fn distance_to(&self, other: &Self) -> Option<i64> {
        if self.sum.terms != other.sum.terms || self.bits() != other.bits() {
            return None;
        }
        let distance = lowest_bits(other.sum.constant.wrapping_sub(self.sum.constant), self.bits());
        let is_small = |offset: i64| distance.saturating_add(offset).unsigned_abs() < OFFSET_LIMIT;
        (distance == 0 || is_small(other.first.offset) && is_small(other.end)).then_some(distance)
    }

    /// Whether `other` lies within a region if this range has passed its check.
    pub fn covers(&self, other: &Self) -> bool {
        let Some(distance) = self.distance_to(other) else { return false };
        self.first.offset <= other.first.offset + distance
            && other.end + distance <= self.end
            && (self.allows_writes || !other.is_write)
            && (self.premise.is_none() || self.premise == other.premise)
            && self.space == other.space
            && self.candidates == other.candidates
    }

    /// Whether both ranges are compared with the same bounds, under the same premise.
    fn is_like(&self, other: &Self) -> bool {
        self.is_write == other.is_write
            && self.space == other.space
            && self.candidates == other.candidates
            && self.premise == other.premise
    }
}

/// The regions that a check before the statement `at` compares an address with. A tag is written
/// along with its pointer. So if the pointer is computed only after the check, the check uses the
/// tag of the pointer that it is computed from.
pub fn candidates_at(
    span: &Block,
    mut address: Value,
    space: Space,
    at: usize,
) -> Option<Candidates> {
    loop {
        let candidates = span.analysis.candidates(address.register, space);
        if !matches!(candidates, Candidates::Tagged(..)) || span.is_available(address, at) {
            return Some(candidates);
        }
        let mut pointers = Vec::new();
        for input in span.arithmetic(address)?.inputs {
            if let Operand::Register(register) = input
                && span.analysis.provenance.is_a_pointer(*register)
            {
                pointers.push(*register);
            }
        }
        let [source] = pointers[..] else { return None };
        address = span.input(address, source);
    }
}

/// Merges a range into a like one of a group, or else appends it. Returns `false`, and changes
/// nothing, if the group would then have more than `most` ranges.
pub fn add(group: &mut Vec<AccessRange>, range: AccessRange, most: usize) -> bool {
    for known in group.iter_mut() {
        if known.is_like(&range)
            && let Some(distance) = known.distance_to(&range)
        {
            if range.first.offset + distance < known.first.offset {
                known.first = Member { offset: range.first.offset + distance, ..range.first };
            }
            if range.end + distance > known.end {
                known.last = Member { offset: range.last.offset + distance, ..range.last };
                known.end = range.end + distance;
            }
            return true;
        }
    }
    let has_room = group.len() < most;
    if has_room {
        group.push(range);
    }
    has_room
}

/// The ranges of a group whose checks do not follow from those of others. Two kinds are left out:
///
/// - A range that another covers, such as a read of bytes that are also written.
/// - The middle one of three ranges at `a`, `a + stride` and `a + stride + stride` in one region.
///   It lies between the other two, since the stride is too small for those sums to wrap.
pub fn without_implied(mut group: Vec<AccessRange>, atoms: &Atoms) -> Vec<AccessRange> {
    for index in (0..group.len()).rev() {
        if (0..group.len()).any(|other| other != index && group[other].covers(&group[index])) {
            group.remove(index);
        }
    }
    let mut kept = Vec::new();
    for (index, range) in group.iter().enumerate() {
        let is_like = |other: &&AccessRange| other.is_like(range);
        let (before, after) =
            (group[..index].iter().rfind(is_like), group[index + 1..].iter().find(is_like));
        if !before
            .zip(after)
            .is_some_and(|(before, after)| lies_between([before, range, after], atoms))
        {
            kept.push(range.clone());
        }
    }
    kept
}

fn lies_between(ranges: [&AccessRange; 3], atoms: &Atoms) -> bool {
    let length = |range: &AccessRange| range.end - range.first.offset;
    let are_alike = |range: &&AccessRange| range.bits() == 64 && length(range) == length(ranges[0]);
    if !matches!(ranges[0].candidates, Candidates::One(_)) || !ranges.iter().all(are_alike) {
        return false;
    }
    let [first, middle, last] = ranges.map(|range| range.sum.shifted(range.first.offset));
    let stride = middle.minus(&first);
    stride == last.minus(&middle) && atoms.is_within(&stride, Limits::around_zero(SMALL_STRIDE))
}
