//! Which bytes an instruction reads and writes.
//!
//! A modifier that is not listed here might change those bytes, so a kernel that has one is
//! refused.

pub use super::extents::{Access, Count, Extent, Word, bytes_of};
use super::function::{Base, Instruction, Kind, Operand, Space, Type};
use super::opcodes::not_covered;
use super::{copies, handles, products};
use crate::refusal::Result;

/// The accesses that an instruction makes through addresses. Only copies make more than one. What
/// it reaches through a tensor map, a handle or a matrix descriptor is not listed.
pub fn of<'a>(instruction: &Instruction<'a>) -> Result<Vec<Access<'a>>> {
    let mut addresses = Vec::new();
    for operand in &instruction.operands {
        if let Operand::Address(base, offset) = operand {
            addresses.push((*base, *offset));
        }
    }
    let found = match (instruction.kind, &addresses[..]) {
        (Kind::Accesses { .. }, _) if copies::is_one(instruction) => {
            copies::of(instruction).map(|transfer| transfer.accesses)
        }
        (Kind::Accesses { .. }, _) if handles::is_one(instruction) => {
            handles::of(instruction).map(|_| Vec::new())
        }
        (_, []) if instruction.is_a_warpgroup_product() => {
            products::matrices_of(instruction).map(|_| Vec::new())
        }
        (Kind::Accesses { .. }, [(base, offset)]) => {
            let shape = match instruction.stem() {
                "wmma" => matrix(instruction),
                "ldmatrix" | "stmatrix" => rows(instruction),
                "prefetch" => prefetch(instruction),
                _ => plain(instruction),
            };
            shape.map(|(space, extent)| {
                let reads = ["ld", "wmma.load", "prefetch"];
                let is_write = !reads.iter().any(|start| instruction.opcode.starts_with(start));
                let may_be_remote = matches!(instruction.stem(), "ld" | "st" | "atom" | "red")
                    && (space == Space::Generic || instruction.opcode.contains(".shared::cluster"));
                let (base, offset) = (*base, *offset);
                let access = Access { base, offset, space, may_be_remote, is_write, extent };
                vec![used_part(access, instruction.used_bytes)]
            })
        }
        (Kind::Accesses { .. }, [_, _]) => copy(instruction),
        (Kind::Accesses { .. }, _) => None,
        (Kind::Hints, _) | (_, []) => Some(Vec::new()),
        _ => None,
    };
    let has_a_wide_enough_address = |access: &Access| match (access.base, access.space) {
        (Base::Symbol(_), _) => true,
        (Base::Register(register), Space::Generic | Space::GenericShared | Space::Global) => {
            register.of.bits() == 64
        }
        (Base::Register(register), _) => matches!(register.of.bits(), 32 | 64),
    };
    let found = found.filter(|found| found.iter().all(has_a_wide_enough_address));
    found.ok_or_else(|| not_covered(&instruction.opcode))
}

/// Narrows an access to the span from its first used byte to its last, if it is a load that nvcc
/// has widened. The rest of an aligned load lies in the same page, so it cannot fault, and the twin
/// replaces it with zeros.
fn used_part(access: Access, used_bytes: Option<u32>) -> Access {
    let (Extent::Aligned(bytes), Some(mask @ 1..)) = (access.extent, used_bytes) else {
        return access;
    };
    let (first, end) = (mask.trailing_zeros(), u32::BITS - mask.leading_zeros());
    if end > bytes {
        return access;
    }
    Access {
        offset: access.offset + i64::from(first),
        extent: Extent::Aligned(end - first),
        ..access
    }
}

fn is_about_caches(modifier: &str) -> bool {
    matches!(modifier, "nc" | "ca" | "cg" | "cs" | "lu" | "cv" | "wb" | "wt")
        || modifier.starts_with("L1::")
        || modifier.starts_with("L2::")
}

/// Fills a field from a modifier. Returns `None` if an earlier modifier has filled it already.
fn set<T>(field: &mut Option<T>, value: T) -> Option<()> {
    field.replace(value).is_none().then_some(())
}

/// The space and extent of a load, a store or an atomic.
fn plain(instruction: &Instruction) -> Option<(Space, Extent)> {
    let (mut space, mut bytes, mut lanes) = (None, None, None);
    for modifier in instruction.modifiers() {
        if let Some(named) = Space::named(modifier) {
            set(&mut space, named)?;
        } else if let Some(size) = bytes_of(modifier) {
            set(&mut bytes, size)?;
        } else {
            match modifier {
                "v2" | "v4" | "v8" => set(&mut lanes, modifier[1..].parse().ok()?)?,
                "shared::cluster" => set(&mut space, Space::Shared)?,
                "weak" | "volatile" | "relaxed" | "acquire" | "release" | "acq_rel" | "cta"
                | "cluster" | "gpu" | "sys" => {}
                "add" | "and" | "or" | "xor" | "cas" | "exch" | "inc" | "dec" | "min" | "max"
                | "noftz" => {}
                _ if is_about_caches(modifier) => {}
                _ => return None,
            }
        }
    }
    let is_known = matches!(instruction.stem(), "ld" | "ldu" | "st" | "atom" | "red");
    is_known
        .then_some((space.unwrap_or(Space::Generic), Extent::Aligned(bytes? * lanes.unwrap_or(1))))
}

/// The space and extent of `prefetch` with `.valid_addr`, which the GPU may turn into a load.
fn prefetch(instruction: &Instruction) -> Option<(Space, Extent)> {
    let space = match &*instruction.opcode {
        "prefetch.L1::32B.valid_addr" => Space::Generic,
        "prefetch.global.L1::32B.valid_addr" => Space::Global,
        _ => return None,
    };
    Some((space, Extent::Aligned(1)))
}

/// The space and extent of `ldmatrix` or `stmatrix`. Eight lanes name the rows of each matrix.
fn rows(instruction: &Instruction) -> Option<(Space, Extent)> {
    let (mut space, mut matrices) = (None, None::<u32>);
    for modifier in instruction.modifiers() {
        match modifier {
            "x1" | "x2" | "x4" => set(&mut matrices, modifier[1..].parse().ok()?)?,
            "sync" | "aligned" | "m8n8" | "trans" | "b16" => {}
            _ => set(&mut space, Space::named(modifier)?)?,
        }
    }
    let extent = match matrices? {
        4 => Extent::Aligned(16),
        fewer => Extent::InLanes { bytes: 16, lanes: 8 * fewer },
    };
    Some((space.unwrap_or(Space::GenericShared), extent))
}

/// The space and extent of `wmma.load` or `wmma.store`.
fn matrix(instruction: &Instruction) -> Option<(Space, Extent)> {
    let (mut space, mut which, mut by_rows, mut shape, mut bytes) = (None, None, None, None, None);
    for modifier in instruction.modifiers().skip(1) {
        match modifier {
            "a" | "b" | "c" | "d" => set(&mut which, modifier)?,
            "row" | "col" => set(&mut by_rows, modifier == "row")?,
            "sync" | "aligned" => {}
            "m16n16k16" => set(&mut shape, [16, 16, 16])?,
            "m8n32k16" => set(&mut shape, [8, 32, 16])?,
            "m32n8k16" => set(&mut shape, [32, 8, 16])?,
            "m16n16k8" => set(&mut shape, [16, 16, 8])?,
            "m8n8k4" => set(&mut shape, [8, 8, 4])?,
            _ => match Space::named(modifier) {
                Some(named) => set(&mut space, named)?,
                None => set(&mut bytes, bytes_of(modifier)?)?,
            },
        }
    }
    let [m, n, k] = shape?;
    let (rows, columns) = match which? {
        "a" => (m, k),
        "b" => (k, n),
        _ => (m, n),
    };
    let (lines, length) = if by_rows? { (rows, columns) } else { (columns, rows) };
    let stride = match &instruction.operands[..] {
        [_, _] => Count::Constant(length),
        [_, _, stride] => Count::of(stride)?,
        _ => return None,
    };
    let extent = Extent::Matrix { lines, length, element_bytes: bytes?, stride };
    Some((space.unwrap_or(Space::Generic), extent))
}

/// The read and the write of `cp.async`, whose source may be shorter than its destination.
fn copy<'a>(instruction: &Instruction<'a>) -> Option<Vec<Access<'a>>> {
    let modifiers: Vec<&str> = instruction.modifiers().collect();
    let ["async", _, "shared" | "shared::cta", "global", hints @ ..] = &modifiers[..] else {
        return None;
    };
    let [
        Operand::Address(to, to_offset),
        Operand::Address(from, from_offset),
        Operand::Integer(size @ (4 | 8 | 16)),
        rest @ ..,
    ] = &instruction.operands[..]
    else {
        return None;
    };
    let (bytes, policies) = (*size as u32, usize::from(hints.contains(&"L2::cache_hint")));
    let source = match &rest[..rest.len().checked_sub(policies)?] {
        [] => Extent::Aligned(bytes),
        [Operand::Integer(count)] if count == size => Extent::Aligned(bytes),
        [Operand::Negated(predicate)] => {
            Extent::Unless { bytes, predicate: *predicate, is_negated: true }
        }
        [Operand::Register(predicate)] if predicate.of == Type::PREDICATE => {
            Extent::Unless { bytes, predicate: *predicate, is_negated: false }
        }
        [operand] => Extent::Counted { count: Count::of(operand)?, most: bytes },
        _ => return None,
    };
    if instruction.stem() != "cp" || !hints.iter().all(|hint| is_about_caches(hint)) {
        return None;
    }
    let access = |base, offset, space, is_write, extent| Access {
        base,
        offset,
        space,
        may_be_remote: false,
        is_write,
        extent,
    };
    Some(vec![
        access(*from, *from_offset, Space::Global, false, source),
        access(*to, *to_offset, Space::Shared, true, Extent::Aligned(bytes)),
    ])
}
