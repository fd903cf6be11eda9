//! Traces the *provenance* of each register: the regions that it may point into.
//!
//! This is a flow-insensitive data-flow analysis. Loading a buffer's parameter, or taking a
//! variable's address, gives a pointer into that region. Copies and pointer arithmetic pass the
//! regions on, until nothing changes. PTX has no pointer type, so the rules are heuristics.
//!
//! The result only chooses the regions that an address is compared with, and the kernel may access
//! each of them. So a mistake here can raise a false alarm, or miss an overrun from one region into
//! another, but it cannot be a hole.
//!
//! A register that points into one of several regions gets a *tag*. That is a second register,
//! which holds the index of the right region at run time:
//!
//! ```text
//! selp.b32 tag, 0, 1, p;             // added
//! selp.b64 pointer, first, second, p;
//! ```

use super::control_flow::ControlFlowGraph;
use super::intervals::{Interval, Intervals};
use super::regions::Regions;
use crate::subset::function::{Function, Instruction, Kind, Operand, Register, Space, Symbol};

/// A set of regions, with a bit for each index. A pointer into a region without a bit is untraced.
pub type RegionSet = u128;

/// The indices of the regions in a set, in ascending order.
pub fn regions_in(mut set: RegionSet) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = set.trailing_zeros() as usize;
        set &= set.checked_sub(1)?;
        Some(index)
    })
}

/// The regions in which an access must lie to pass its check.
#[derive(Clone, Copy, PartialEq)]
pub enum Candidates {
    One(usize),
    /// The one of these regions that the register's tag names.
    Tagged(RegionSet, Register),
    /// Any of these regions, for an address that is computed from pointers into several.
    AnyOf(RegionSet),
    /// Any region at all, for an address whose provenance is unknown.
    Untraced,
}

/// The tag that one input of an instruction passes on to the result.
#[derive(Clone, Copy)]
pub enum Tag {
    /// The index of the only region that the input can point into.
    Constant(usize),
    /// Whatever the tag of this register holds.
    Of(Register),
}

/// What the analysis knows of one register. Bits and flags are only ever set, so the analysis ends.
#[derive(Clone, Copy, Default, PartialEq)]
struct Origin {
    regions: RegionSet,
    /// Whether the value may be computed from several pointers at once, as `a + (b - c)` is.
    is_mixed: bool,
    /// Whether the value may also have an unknown origin, such as a load from memory.
    may_be_unknown: bool,
    /// Whether one of its terms is 64 bits from memory, which may be a pointer or an offset.
    has_a_loaded_term: bool,
    /// Whether a term that may be a pointer is subtracted or masked, which may leave an offset.
    cancels_a_pointer: bool,
}

impl Origin {
    fn is_of_one_region(self) -> bool {
        self.regions.is_power_of_two() && self == Self { regions: self.regions, ..Self::default() }
    }
}

/// How the result of an instruction derives from its two [`Source`]s.
#[derive(Clone, Copy)]
enum Rule {
    /// The result is one of the sources.
    Copy,
    /// The result is computed from both sources. One that is no pointer is an offset.
    Combine,
    /// The result is the first source minus the second.
    Subtract,
    /// The result is the bitwise `and` of two registers.
    Mask,
    /// The result comes from memory or from another thread, and is wide enough for a pointer.
    Load,
    /// The result is no pointer, or none that can be traced.
    Opaque,
}

#[derive(Clone, Copy)]
enum Source {
    Nothing,
    Region(usize),
    Register(Register),
}

/// The transfer function of one instruction.
#[derive(Clone, Copy)]
struct Transfer {
    rule: Rule,
    first: Source,
    second: Source,
}

/// The analysis reaches a fixed point twice. The first phase finds the regions. Only then is it
/// clear which terms are mere offsets, so the second finds the values that may have an unknown
/// origin.
#[derive(Clone, Copy)]
enum Phase {
    FindRegions,
    FindUnknownOrigins,
}

/// The origin of each register, by the register's index.
pub struct Provenance(Vec<Origin>);

impl Provenance {
    pub(super) fn of<'a>(
        function: &Function<'a>,
        cfg: &ControlFlowGraph,
        regions: &Regions<'a>,
        intervals: &Intervals<'a>,
    ) -> Self {
        let mut transfers = Vec::new();
        for &block in &cfg.reverse_postorder {
            for at in cfg.blocks[block].clone() {
                let Some(instruction) = function.instruction(at) else { continue };
                let otherwise = if may_load_a_pointer(instruction) {
                    Transfer::unary(Rule::Load, Source::Nothing)
                } else {
                    Transfer::of_arithmetic(instruction, regions)
                };
                let loaded = loaded_references(instruction, regions, intervals);
                instruction.each_written(&mut |result| {
                    let transfer = match loaded.iter().find(|(register, _)| *register == result) {
                        Some((_, region)) => Transfer::unary(Rule::Copy, Source::Region(*region)),
                        None => otherwise,
                    };
                    transfers.push((result, transfer));
                });
            }
        }
        let mut provenance = Self(vec![Origin::default(); function.registers.len()]);
        while provenance.propagate(&transfers, Phase::FindRegions) {}
        while provenance.propagate(&transfers, Phase::FindUnknownOrigins) {}
        provenance
    }

    /// Applies each transfer function to its register once, and returns whether anything changed.
    fn propagate(&mut self, transfers: &[(Register, Transfer)], phase: Phase) -> bool {
        let mut has_changed = false;
        for (result, Transfer { rule, first, second }) in transfers {
            let derived = derive(*rule, self.of_source(*first), self.of_source(*second));
            let origin = &mut self.0[result.index];
            let old = *origin;
            origin.regions |= derived.regions;
            origin.is_mixed |= derived.is_mixed;
            origin.may_be_unknown |=
                derived.may_be_unknown && matches!(phase, Phase::FindUnknownOrigins);
            origin.has_a_loaded_term |= derived.has_a_loaded_term;
            origin.cancels_a_pointer |= derived.cancels_a_pointer;
            has_changed |= *origin != old;
        }
        has_changed
    }

    fn of_source(&self, source: Source) -> Origin {
        let (regions, may_be_unknown) = match source {
            Source::Register(register) => return self.0[register.index],
            Source::Nothing => (0, false),
            Source::Region(index) if index < RegionSet::BITS as usize => (1 << index, false),
            Source::Region(_) => (0, true),
        };
        Origin { regions, may_be_unknown, ..Origin::default() }
    }

    pub fn is_a_pointer(&self, register: Register) -> bool {
        self.0[register.index].regions != 0
    }

    /// The regions that a register may point into, or `None` if it may have an unknown origin.
    pub(super) fn regions_of(&self, register: Register) -> Option<RegionSet> {
        let Origin { regions, may_be_unknown, .. } = self.0[register.index];
        if regions == 0 || may_be_unknown { None } else { Some(regions) }
    }

    pub fn is_tagged(&self, register: Register) -> bool {
        let Origin { regions, is_mixed, may_be_unknown, .. } = self.0[register.index];
        regions.count_ones() > 1 && !is_mixed && !may_be_unknown
    }

    pub(super) fn candidates(
        &self,
        address: Register,
        space: Space,
        regions: &Regions,
    ) -> Candidates {
        let origin = self.0[address.index];
        let mut reachable: RegionSet = 0;
        for index in regions_in(origin.regions) {
            if regions.all[index].is_reached_through(space) {
                reachable |= 1 << index;
            }
        }
        if reachable == 0 || origin.may_be_unknown {
            Candidates::Untraced
        } else if reachable.is_power_of_two() {
            Candidates::One(reachable.trailing_zeros() as usize)
        } else if origin.is_mixed {
            Candidates::AnyOf(reachable)
        } else {
            Candidates::Tagged(reachable, address)
        }
    }

    /// For an instruction that writes a tagged register, the tag of each pointer that it takes.
    pub fn input_tags<'a>(&self, instruction: &Instruction<'a>, regions: &Regions<'a>) -> Vec<Tag> {
        let Transfer { first, second, .. } = Transfer::of_arithmetic(instruction, regions);
        let mut tags = Vec::new();
        for source in [first, second] {
            if let Source::Register(register) = source
                && self.is_tagged(register)
            {
                tags.push(Tag::Of(register));
            } else if let Some(region) = regions_in(self.of_source(source).regions).next() {
                tags.push(Tag::Constant(region));
            }
        }
        tags
    }
}

/// The origin of an instruction's result, given the origins of its two sources.
fn derive(rule: Rule, a: Origin, b: Origin) -> Origin {
    let (copies, subtracts) = (matches!(rule, Rule::Copy), matches!(rule, Rule::Subtract));
    if subtracts && a.is_of_one_region() && a == b {
        // The distance between two pointers into one region is a plain number.
        return Origin { may_be_unknown: true, ..Origin::default() };
    }
    let regions = a.regions | b.regions;
    let has_a_loaded_term =
        matches!(rule, Rule::Load) || a.has_a_loaded_term || b.has_a_loaded_term;
    let cancels_a_pointer = a.cancels_a_pointer
        || b.cancels_a_pointer
        || subtracts && (b.regions != 0 || b.has_a_loaded_term)
        || matches!(rule, Rule::Mask) && regions != 0;
    let may_be_unknown = if copies {
        a.may_be_unknown || b.may_be_unknown
    } else {
        // An unknown term beside a traced pointer is normally its offset. But a difference of
        // pointers may be an offset from the unknown term instead. The compiler reorders such
        // sums, so `p + (q - r)` may have been `q + (p - r)`.
        regions == 0
            || has_a_loaded_term && cancels_a_pointer
            || a.may_be_unknown && (a.regions != 0 || b.is_mixed || subtracts)
            || b.may_be_unknown && (b.regions != 0 || a.is_mixed)
    };
    let is_mixed =
        a.is_mixed || b.is_mixed || b.regions != 0 && (subtracts || a.regions != 0 && !copies);
    Origin { regions, is_mixed, may_be_unknown, has_a_loaded_term, cancels_a_pointer }
}

/// The references that an instruction loads from the kernel's parameters, as the register and the
/// region of each. A vector load may have several.
pub fn loaded_references<'a>(
    instruction: &Instruction<'a>,
    regions: &Regions<'a>,
    intervals: &Intervals<'a>,
) -> Vec<(Register, usize)> {
    let mut loaded = Vec::new();
    if let [results, Operand::Address(address, offset)] = &instruction.operands[..]
        && let Some(Interval { base: Some(base), min, max }) = intervals.of_base(*address)
        && let Symbol::Own(index) = base.symbol
        && min == max
        && instruction.opcode.ends_with("64")
    {
        let lanes = match results {
            Operand::Several(_, lanes) => &lanes[..],
            single => std::slice::from_ref(single),
        };
        for (lane, result) in lanes.iter().enumerate() {
            if let Operand::Register(register) = result
                && let Some(region) = regions.of_parameter(index, min + offset + 8 * lane as i64)
            {
                loaded.push((*register, region));
            }
        }
    }
    loaded
}

/// Whether an instruction may yield a pointer that cannot be traced. It may load 64 bits from
/// memory, or join two halves that a shuffle or a copy has moved.
fn may_load_a_pointer(instruction: &Instruction) -> bool {
    let mut is_wide = false;
    instruction.each_written(&mut |result| is_wide |= result.of.bits() == 64);
    is_wide
        && match (instruction.kind, &instruction.operands[..]) {
            (Kind::Accesses { .. }, _) => {
                instruction.opcode.ends_with("64") && !instruction.opcode.starts_with("ld.param")
            }
            (Kind::Computes, [_, Operand::Several(..)]) => true,
            _ => false,
        }
}

impl Transfer {
    const OPAQUE: Self = Self::unary(Rule::Opaque, Source::Nothing);

    const fn unary(rule: Rule, first: Source) -> Self {
        Self { rule, first, second: Source::Nothing }
    }

    /// Only arithmetic on integers of 32 or 64 bits passes a pointer on.
    fn of_arithmetic<'a>(instruction: &Instruction<'a>, regions: &Regions<'a>) -> Self {
        let (
            Kind::Computes,
            [Operand::Register(_), inputs @ ..],
            [.., b's' | b'u' | b'b', b'3' | b'6', b'2' | b'4'],
        ) = (instruction.kind, &instruction.operands[..], instruction.opcode.as_bytes())
        else {
            return Self::OPAQUE;
        };
        let source = |operand: &Operand<'a>| match operand {
            Operand::Register(register) => Source::Register(*register),
            Operand::Symbol(symbol) => {
                regions.of_symbol(*symbol).map_or(Source::Nothing, Source::Region)
            }
            _ => Source::Nothing,
        };
        let binary = |rule, a, b| Self { rule, first: source(a), second: source(b) };
        match (instruction.stem().as_bytes(), inputs) {
            (_, [Operand::Several(..) | Operand::Special(_), ..]) => Self::OPAQUE,
            (b"mov" | b"cvta" | b"cvt", [only]) => Self::unary(Rule::Copy, source(only)),
            (b"mapa", [address, _]) => Self::unary(Rule::Copy, source(address)),
            (b"selp", [a, b, _]) => binary(Rule::Copy, a, b),
            // A non-negative mask clears the upper bits, so the result may be a mere offset.
            (b"and", [_, Operand::Integer(0..)]) => Self::OPAQUE,
            (b"and", [a, b @ Operand::Register(_)]) => binary(Rule::Mask, a, b),
            (b"add" | b"and" | b"or" | b"xor" | b"min" | b"max", [a, b]) => {
                binary(Rule::Combine, a, b)
            }
            (b"sub", [a, b]) => binary(Rule::Subtract, a, b),
            (b"not" | b"neg", [only]) => {
                Self { rule: Rule::Subtract, first: Source::Nothing, second: source(only) }
            }
            (b"mad", [_, _, addend]) => Self::unary(Rule::Combine, source(addend)),
            _ => Self::OPAQUE,
        }
    }
}
