//! Takes apart the instructions that work with an `mbarrier` or the copy engine: `mbarrier.*`, the
//! bulk copies with and without a tensor map, `st.async` and `red.async`.
//!
//! A form is accepted only if all its modifiers are listed, and it has just the operands that they
//! call for. That leaves out im2col, gathers and scatters, and byte masks.

use super::extents::{Access, Count, Extent, bytes_of};
use super::function::{Base, Instruction, Joining, Operand, Register, Space};

/// The size of an `mbarrier` object. The GPU touches no other memory, whatever the object holds.
const BARRIER: Extent = Extent::Aligned(8);

/// What one of these instructions reaches.
#[derive(Default)]
pub struct Transfer<'i, 'a> {
    pub accesses: Vec<Access<'a>>,
    pub map: Option<MapUse>,
    /// The mask of the blocks that a multicast writes to. It reaches the same offsets in each.
    pub blocks: Option<&'i Operand<'a>>,
}

/// The use of a tensor map by a copy or a prefetch.
#[derive(Clone, Copy)]
pub struct MapUse {
    /// The register with the map's generic address.
    pub address: Register,
    /// The number of coordinates, or `None` if only the map itself is fetched.
    pub rank: Option<u32>,
    /// Whether the tensor is written.
    pub is_store: bool,
}

/// Whether an instruction of the kind `Accesses` is one for [`of`].
pub fn is_one(instruction: &Instruction) -> bool {
    match instruction.stem() {
        "mbarrier" => true,
        "cp" => !instruction.opcode.starts_with("cp.async.c"),
        "st" | "red" => instruction.opcode.contains(".async"),
        "prefetch" => instruction.opcode.ends_with(".tensormap"),
        _ => false,
    }
}

/// `None` if guards do not cover this form.
pub fn of<'i, 'a>(instruction: &'i Instruction<'a>) -> Option<Transfer<'i, 'a>> {
    let modifiers = Modifiers::of(instruction)?;
    let accesses = match (instruction.stem(), &instruction.operands[..]) {
        ("prefetch", [Operand::Address(Base::Register(address), 0)])
            if modifiers.spaces.is_empty() && address.of.bits() == 64 =>
        {
            let map = Some(MapUse { address: *address, rank: None, is_store: false });
            return Some(Transfer { map, ..Transfer::default() });
        }
        ("cp", _) if instruction.opcode.contains(".bulk.") => return bulk(instruction, &modifiers),
        _ if modifiers.is_multicast => return None,
        ("mbarrier" | "cp", _) => {
            let (result, [barrier, ..]) = instruction.results_and_inputs() else { return None };
            let mut access = write(barrier, modifiers.only_space()?, BARRIER)?;
            // Of another block's barrier, a thread may only change the counts.
            access.may_be_remote &= modifiers.only_counts && matches!(result, [] | [Operand::Sink]);
            vec![access]
        }
        ("st" | "red", [to, _, barrier]) if modifiers.has_a_barrier => {
            let space = modifiers.only_space()?;
            let extent = Extent::Aligned(modifiers.bytes? * modifiers.lanes);
            vec![write(to, space, extent)?, write(barrier, space, BARRIER)?]
        }
        _ => return None,
    };
    Some(Transfer { accesses, ..Transfer::default() })
}

/// A state space, and whether it takes in the shared memory of the whole cluster.
type Window = (Space, bool);

#[derive(Default)]
struct Modifiers {
    /// The destination's space comes before the source's.
    spaces: Vec<Window>,
    rank: Option<u32>,
    bytes: Option<u32>,
    lanes: u32,
    has_a_barrier: bool,
    has_a_policy: bool,
    is_multicast: bool,
    only_counts: bool,
}

impl Modifiers {
    fn of(instruction: &Instruction) -> Option<Self> {
        let mut found = Self { lanes: 1, ..Self::default() };
        for modifier in instruction.modifiers() {
            match modifier {
                "global" => found.spaces.push((Space::Global, false)),
                "shared" | "shared::cta" => found.spaces.push((Space::Shared, false)),
                "shared::cluster" => found.spaces.push((Space::Shared, true)),
                "1d" | "2d" | "3d" | "4d" | "5d" => found.rank = modifier[..1].parse().ok(),
                "v2" | "v4" => found.lanes *= modifier[1..].parse::<u32>().ok()?,
                "mbarrier::complete_tx::bytes" => found.has_a_barrier = true,
                "L2::cache_hint" => found.has_a_policy = true,
                "multicast::cluster" => found.is_multicast = true,
                "arrive" | "arrive_drop" | "expect_tx" | "complete_tx" => {
                    found.only_counts = instruction.stem() == "mbarrier"
                }
                "init" | "inval" | "test_wait" | "try_wait" | "parity" | "noComplete" | "noinc"
                | "mbarrier" => {}
                "async" | "bulk" | "reduce" | "tensor" | "tile" | "bulk_group" | "prefetch"
                | "L2" | "tensormap" => {}
                "weak" | "relaxed" | "acquire" | "release" | "cta" | "cluster" => {}
                "add" | "and" | "or" | "xor" | "inc" | "dec" | "min" | "max" | "noftz" => {}
                _ if found.bytes.is_none() => found.bytes = Some(bytes_of(modifier)?),
                _ => return None,
            }
        }
        Some(found)
    }

    /// The space of an instruction that reaches only shared memory.
    fn only_space(&self) -> Option<Window> {
        match self.spaces[..] {
            [] => Some((Space::GenericShared, true)),
            [shared @ (Space::Shared, _)] => Some(shared),
            _ => None,
        }
    }
}

fn bulk<'i, 'a>(
    instruction: &'i Instruction<'a>,
    modifiers: &Modifiers,
) -> Option<Transfer<'i, 'a>> {
    let mut transfer = Transfer::default();
    let mut rest = instruction.operands.iter();
    match (&modifiers.spaces[..], modifiers.rank) {
        ([to, from], None) => {
            let (destination, source) = (rest.next()?, rest.next()?);
            let extent = Extent::Bulk(Count::of(rest.next()?)?);
            transfer.accesses =
                vec![read(source, *from, extent)?, write(destination, *to, extent)?];
        }
        ([to @ (Space::Shared, _), (Space::Global, _)], Some(rank)) => {
            transfer.accesses.push(write(rest.next()?, *to, Extent::Tile)?);
            transfer.map = Some(map_use(rest.next()?, rank, false)?);
        }
        ([(Space::Global, _), from @ (Space::Shared, _)], Some(rank)) => {
            transfer.map = Some(map_use(rest.next()?, rank, true)?);
            transfer.accesses.push(read(rest.next()?, *from, Extent::Tile)?);
        }
        ([(Space::Global, _)], Some(rank)) if instruction.opcode.contains(".prefetch.") => {
            transfer.map = Some(map_use(rest.next()?, rank, false)?);
        }
        _ => return None,
    }
    if modifiers.has_a_barrier {
        // The barrier is in the destination's space.
        let space @ (Space::Shared, _) = modifiers.spaces[0] else { return None };
        transfer.accesses.push(write(rest.next()?, space, BARRIER)?);
    }
    if modifiers.is_multicast {
        transfer.blocks = Some(rest.next()?);
    }
    (rest.len() == usize::from(modifiers.has_a_policy)).then_some(transfer)
}

fn map_use(operand: &Operand, rank: u32, is_store: bool) -> Option<MapUse> {
    let Operand::Several(Joining::Brackets, parts) = operand else { return None };
    let [Operand::Register(address), _] = parts[..] else { return None };
    (address.of.bits() == 64).then_some(MapUse { address, rank: Some(rank), is_store })
}

fn read<'a>(address: &Operand<'a>, window: Window, extent: Extent) -> Option<Access<'a>> {
    let (Operand::Address(base, offset), (space, may_be_remote)) = (address, window) else {
        return None;
    };
    Some(Access { base: *base, offset: *offset, space, may_be_remote, is_write: false, extent })
}

fn write<'a>(address: &Operand<'a>, window: Window, extent: Extent) -> Option<Access<'a>> {
    Some(Access { is_write: true, ..read(address, window, extent)? })
}
