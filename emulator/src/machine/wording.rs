//! The words for places in memory and for races, which several parts of the machine report.

use super::grid::Grid;
use super::races::actors::Role;
use super::races::shadow::{Race, Record};
use super::word;
use crate::finding::{Finding, Kind};
use crate::memory::Memory;
use crate::program::instruction::Scope;

/// Such as "byte 12 of a buffer of 64 bytes (the 2nd argument)".
pub fn global(grid: &Grid, memory: &Memory, address: u64) -> String {
    let described = memory.describe(address);
    let Some(allocation) = memory.nearest(address) else { return described };
    for (index, parameter) in grid.kernel.parameters.iter().enumerate() {
        if parameter.len() == 8 && parameter.start % 8 == 0 {
            let pointer = word::read(&grid.arguments, parameter.start, 8).bits;
            if pointer.wrapping_sub(allocation.address) <= allocation.bytes {
                return format!("{described} (the {} argument)", ordinal(index + 1));
            }
        }
    }
    described
}

pub fn ordinal(number: usize) -> String {
    let ending = match (number % 100, number % 10) {
        (11..=13, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    };
    format!("{number}{ending}")
}

/// Such as `s[63]`. PTX keeps no type for an array, so the index counts elements of the size that
/// the instruction accesses.
pub fn shared(grid: &Grid, variable: usize, offset: u32, element_bytes: u32) -> String {
    let (title, range) = (&grid.kernel.shared[variable].title, &grid.shared[variable]);
    let from_start = i64::from(offset) - i64::from(range.start);
    if from_start == 0 && range.len() == element_bytes as usize {
        title.clone()
    } else if from_start % i64::from(element_bytes) == 0 {
        format!("{title}[{}]", from_start / i64::from(element_bytes))
    } else {
        format!("byte {from_start} of {title}")
    }
}

/// Such as "`s` has 256 bytes".
pub fn size_of_shared(grid: &Grid, variable: usize) -> String {
    let (declared, bytes) = (&grid.kernel.shared[variable], grid.shared[variable].len());
    match declared.is_dynamic {
        true => format!("the launch gives `{}` {bytes} bytes", declared.title),
        false => format!("`{}` has {bytes} bytes", declared.title),
    }
}

/// `space` is "shared" or "global", and `place` says which byte.
pub fn race(grid: &Grid, space: &str, place: &str, Race { earlier, later }: Race) -> Box<Finding> {
    let describe = |access: Record, object: &str| {
        let verb = match (access.is_store(), access.is_atomic()) {
            (true, false) => "wrote",
            (false, false) => "read",
            (true, true) => "atomically wrote",
            (false, true) => "atomically read",
        };
        format!("{} {verb} {object} at {}", grid.name(access.actor), grid.line(access.pc()))
    };
    let help = match (
        grid.actors.identify(earlier.actor).1,
        grid.actors.scope_of(earlier.actor, later.actor),
    ) {
        _ if earlier.is_atomic() && later.is_atomic() => {
            "give both atomics a scope that has both threads"
        }
        (Role::CopiesOf(_), _) => {
            "wait for the copy, and then synchronize the threads that use its bytes"
        }
        (Role::BulkCopies, _) => "wait for the copy's mbarrier first",
        (Role::ProductsOf(_), _) => {
            "wait for it with wgmma.wait_group, and then synchronize with the threads that overwrite its tile"
        }
        _ if earlier.pc() == later.pc() => "give each thread its own element, or use an atomic",
        (_, Scope::Block) => "put __syncthreads() between them",
        (_, Scope::Cluster) => "put cluster.sync() between them",
        _ => {
            "blocks run in any order: use atomics, a second kernel, or __threadfence() on both sides of an atomic flag"
        }
    };
    let finding = Finding::new(Kind::Race, format!("data race on {space} memory"))
        .detail(describe(earlier, place))
        .detail(describe(later, "it") + ", and nothing orders the two")
        .help(help);
    Box::new(finding)
}
