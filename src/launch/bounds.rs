//! This module works out the bounds that a launch passes to a twin for each of its references.

use super::borrows::refused_argument;
use crate::arguments::prepared::Prepared;
use crate::error::Result;
use crate::kernel::table::Entry;
use std::mem::MaybeUninit;
use warpsmith_arch::abi::Param;
use warpsmith_arch::guards::{Bounds, Head, MOST_REFERENCES, Referent};

/// The twin's extra, last parameter. `references` is filled only as far as the twin has references,
/// and the driver reads no further than that.
#[repr(C)]
pub(super) struct AllBounds {
    head: Head,
    references: [MaybeUninit<Bounds>; MOST_REFERENCES],
}

impl AllBounds {
    #[inline]
    pub fn new(head: Head) -> Self {
        Self { head, references: [MaybeUninit::uninit(); MOST_REFERENCES] }
    }

    /// There must be one argument for each of the twin's parameters.
    #[inline]
    pub fn fill(&mut self, twin: Entry, arguments: &[Prepared]) {
        let unknown = self.head.untraced;
        for (place, reference) in self.references.iter_mut().zip(twin.references()) {
            let is_whole =
                matches!(twin.param(reference.parameter), Some(Param::Const(_) | Param::Mut(_)));
            place.write(match reference.to {
                Referent::Buffer { granule, is_const } if is_whole => {
                    of_pointer(&arguments[reference.parameter], is_const, unknown)
                        .for_granule(granule)
                }
                _ => unknown,
            });
        }
    }
}

/// Refuses a launch without `unsafe` unless each of its pointers has a trusted length.
pub(super) fn check_are_known(twin: Entry, arguments: &[Prepared]) -> Result<()> {
    for (index, argument) in arguments.iter().enumerate() {
        if !argument.is_trusted
            && matches!(twin.param(index), Some(Param::Const(_) | Param::Mut(_)))
        {
            let why = "has no certain length; pass a buffer of cudarc's own";
            return Err(refused_argument(twin, index, why));
        }
    }
    Ok(())
}

/// Returns the bounds of one pointer argument. An address that has no length gets `unknown`, unless
/// it is null.
fn of_pointer(argument: &Prepared, is_const: bool, unknown: Bounds) -> Bounds {
    let start = argument.as_address();
    let Some(borrow) = &argument.borrow else {
        return if start == 0 { Bounds::NOTHING } else { unknown };
    };
    let end = start.saturating_add(borrow.bytes);
    // No real buffer ends at so high an address. This one's size must have wrapped when it was
    // allocated, so the kernel may access none of it.
    if end > Bounds::FARTHEST as u64 {
        return Bounds::NOTHING;
    }
    let (start, end) = (start as i64, end as i64);
    Bounds {
        start,
        end,
        write_end: if borrow.is_mutable && !is_const { end } else { start },
        element: borrow.element.max(1).into(),
    }
}
