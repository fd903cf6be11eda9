//! Chooses the cheapest exact comparison for a range, from what its sum shows.
//!
//! A GPU compares 32 bits at a time, so comparing an address with both bounds of a buffer takes four
//! instructions. An address that is computed from the buffer's own pointer often needs only one or
//! two. That the pointer is in the sum follows from the instructions themselves, so the provenance
//! analysis stays irrelevant to soundness: a cheaper comparison is chosen only where both agree.
//!
//! These comparisons rely on the runtime to pass bounds that start at the pointer, unless they hold
//! everything, or nothing and the pointer is not negative.

use super::access_ranges::AccessRange;
use super::block::{Block, Value};
use super::evaluation::exact_sum;
use super::sums::{Atom, Atoms, Limits, Sum, Term};
use crate::analysis::{Analysis, Candidates, Region, Size, regions_in};
use crate::subset::arithmetic::{Arithmetic, Operation};
use crate::subset::function::{Operand, Register, Space};
use warpsmith_arch::guards::Referent;

/// An offset below this cannot make a pointer wrap, even after a second one is added.
pub const FORWARD: Limits = Limits::up_to(1 << 60);

#[derive(Clone)]
pub enum Comparison {
    /// The range always lies within its variable.
    Needless,
    /// Both ends of the range are compared with the bounds.
    Addresses,
    /// The range cannot start below this buffer, so only its end is compared.
    End(usize),
    /// The same, for the buffer that a predicate chooses: the first if it holds.
    EndOfEither(Value, [usize; 2]),
    /// The range ends with this element of a buffer, and starts with it or at no negative one.
    Element { region: usize, index: Index, may_be_negative: bool },
    /// The range is one element of a buffer, whose index is this value of 64 bits.
    WideElement(usize, Value),
    /// The range lies within its variable just if the index is below `count`, without a sign.
    Below { index: Index, count: i64 },
    /// The range's offset from the start of this variable is compared with the size. The register,
    /// if there is one, already holds the variable's address.
    Offset(usize, Option<Register>),
}

/// A number of 32 bits.
#[derive(Clone, Copy)]
pub struct Index {
    pub value: Option<Value>,
    pub added: i64,
}

impl Comparison {
    /// Roughly how many instructions the comparison takes.
    pub fn cost(&self) -> usize {
        match self {
            Self::Needless => 0,
            Self::Below { .. } => 1,
            Self::Element { .. } | Self::Offset(..) => 2,
            Self::End(_) | Self::EndOfEither(..) => 3,
            Self::WideElement(..) => 4,
            Self::Addresses => 7,
        }
    }

    /// The comparison for a check before the statement `at`.
    pub fn of(span: &Block, atoms: &mut Atoms, range: &AccessRange, at: usize) -> Self {
        let cheaper = match range.candidates {
            Candidates::One(region) if is_a_buffer(span.analysis, range.base.register, region) => {
                with_buffer(span, atoms, range, region, at)
            }
            Candidates::One(region) => with_variable(span, atoms, range, region, at),
            Candidates::Tagged(..) => with_either(span, atoms, range, at),
            Candidates::AnyOf(_) | Candidates::Untraced => None,
        };
        cheaper.unwrap_or(Self::Addresses)
    }
}

/// Whether a region is a buffer, and an address in this register can be compared with it.
pub fn is_a_buffer(analysis: &Analysis, address: Register, region: usize) -> bool {
    address.of.bits() == 64 && matches!(analysis.regions.all[region], Region::Buffer(_))
}

/// The size of a variable, if a range has an address in its own space and may access it.
pub fn size_of_variable(span: &Block, range: &AccessRange, region: usize) -> Option<Size> {
    let Region::Variable { space, size, is_writable, .. } = span.analysis.regions.all[region]
    else {
        return None;
    };
    let is_own = space == range.space && !matches!(space, Space::Parameter | Space::Global);
    (is_own && (is_writable || !range.is_write)).then_some(size)
}

/// A buffer's granule, if the length that the runtime passes holds for this kind of access. That is
/// the length for writes, unless the pointer is `const`.
pub fn granule_of_length(span: &Block, region: usize, is_write: bool) -> Option<i64> {
    let Referent::Buffer { granule, is_const } = span.analysis.regions.references[region].to else {
        return None;
    };
    (is_const != is_write).then_some(granule.into())
}

fn with_buffer(
    span: &Block,
    atoms: &mut Atoms,
    range: &AccessRange,
    region: usize,
    at: usize,
) -> Option<Comparison> {
    let offset = range.sum.minus(&atoms.sum(Atom::Pointer(region)));
    let is_forward = atoms.is_within(&offset.shifted(range.first.offset), FORWARD);
    if let Some(granule) = granule_of_length(span, region, range.is_write)
        && (is_forward || range.end - range.first.offset == granule)
        && let Some(last) = offset.shifted(range.end - granule).divided(granule)
        && atoms.is_within(&last, Limits::I32)
        && let Some(index) = index_at(span, atoms, &last, at)
    {
        return Some(Comparison::Element { region, index, may_be_negative: !is_forward });
    }
    if is_forward {
        return Some(Comparison::End(region));
    }
    let granule = granule_of_length(span, region, range.is_write)?;
    if (range.first.offset, range.end) != (0, granule) || granule == 1 {
        return None;
    }
    let index = wide_index(span, atoms, range.base, region, granule)?;
    span.is_computable(index, at).then_some(Comparison::WideElement(region, index))
}

/// The index, if an address is computed as a buffer's pointer plus an index shifted by the granule.
fn wide_index(
    span: &Block,
    atoms: &mut Atoms,
    address: Value,
    region: usize,
    granule: i64,
) -> Option<Value> {
    let sum = Arithmetic::of(span.source(address)?)?;
    let offset = span.input(address, sum.register(1)?);
    let shift = Arithmetic::of(span.source(offset)?)?;
    let pointer = exact_sum(span, atoms, span.input(address, sum.register(0)?));
    let is_an_element = sum.operation == Operation::Add
        && pointer == atoms.sum(Atom::Pointer(region))
        && shift.operation == Operation::ShiftLeft
        && shift.literal(1) == Some(granule.trailing_zeros().into());
    is_an_element.then_some(span.input(offset, shift.register(0)?))
}

/// Kernels that may work in place choose their input with `x ? x[i] : out[i]`.
fn with_either(
    span: &Block,
    atoms: &mut Atoms,
    range: &AccessRange,
    at: usize,
) -> Option<Comparison> {
    let Candidates::Tagged(regions, _) = range.candidates else { return None };
    for term in &range.sum.terms {
        let (Atom::Value { value, .. }, 1) = (atoms.get(term.atom), term.factor) else { continue };
        let chosen = span.localized(*value);
        let Some(choice) = span.source(chosen) else { continue };
        let (
            None,
            "selp.b64" | "selp.u64",
            [_, Operand::Register(a), Operand::Register(b), Operand::Register(predicate)],
        ) = (choice.condition, &*choice.opcode, &choice.operands[..])
        else {
            continue;
        };
        let rest = range.sum.minus(&Sum::of_atom(term.atom)).shifted(range.first.offset);
        let mut buffer_of = |input| {
            let start = exact_sum(span, atoms, span.input(chosen, input)).plus(&rest, 1);
            regions_in(regions).find(|region| {
                let offset = start.minus(&atoms.sum(Atom::Pointer(*region)));
                is_a_buffer(span.analysis, range.base.register, *region)
                    && atoms.is_within(&offset, FORWARD)
            })
        };
        let (buffers, predicate) =
            ([buffer_of(*a)?, buffer_of(*b)?], span.input(chosen, *predicate));
        return span
            .is_computable(predicate, at)
            .then_some(Comparison::EndOfEither(predicate, buffers));
    }
    None
}

fn with_variable(
    span: &Block,
    atoms: &mut Atoms,
    range: &AccessRange,
    region: usize,
    at: usize,
) -> Option<Comparison> {
    let size = size_of_variable(span, range, region)?;
    let offset = range.sum.minus(&atoms.sum(Atom::Variable(region))).shifted(range.first.offset);
    if let Size::Bytes(bytes) = size {
        // This is the greatest offset at which the range fits.
        let room = bytes as i64 - (range.end - range.first.offset);
        if atoms.is_within(&offset, Limits::up_to(room)) {
            return Some(Comparison::Needless);
        }
        // An address of 32 bits wraps sooner than its sum does.
        let unwrapped =
            if range.bits() == 32 { Limits::I32 } else { Limits::around_zero(FORWARD.max) };
        if let [Term { atom, factor: factor @ 1.. }] = offset.terms[..]
            && atoms.is_within(&offset, unwrapped)
            && atoms.is_within(&Sum::of_atom(atom), Limits::I32)
            && offset.constant.unsigned_abs() < 1 << 30
        {
            let least = -offset.constant.div_euclid(factor);
            let count = ((room - offset.constant).div_euclid(factor) - least + 1).max(0);
            if let Some(index) = index_at(span, atoms, &Sum::of_atom(atom).shifted(-least), at) {
                return Some(Comparison::Below { index, count });
            }
        }
    }
    Some(Comparison::Offset(region, None))
}

/// A sum as an index, if it is a constant and at most one value that is computable before `at`.
fn index_at(span: &Block, atoms: &Atoms, sum: &Sum, at: usize) -> Option<Index> {
    let value = match sum.terms[..] {
        [] => None,
        [Term { atom, factor: 1 }] => {
            let Atom::Value { value, .. } = atoms.get(atom) else { return None };
            let value = span.localized(*value);
            Some(span.is_computable(value, at).then_some(value)?)
        }
        _ => return None,
    };
    Some(Index { value, added: sum.constant })
}
