//! This module works out the bounds that a launch passes to a twin for each of its references.
//!
//! The twin's table says where each reference lies and of what kind it is. Bounds come only from an
//! argument or field of that kind in that place, and anything else gets none in a safe launch.

use super::borrows::refused_argument;
use crate::arguments::prepared::{Grant, Prepared};
use crate::error::Result;
use crate::kernel::table::Entry;
use std::mem::MaybeUninit;
use warpsmith_arch::abi::Param;
use warpsmith_arch::guards::{Bounds, Head, MOST_REFERENCES, Reference, Referent, TensorMapBounds};

/// The twin's extra, last parameter. `references` is filled only as far as the twin has references,
/// and the driver reads no further than that.
#[repr(C)]
pub(super) struct AllBounds {
    head: Head,
    references: [MaybeUninit<OfReference>; MOST_REFERENCES],
}

#[derive(Clone, Copy)]
#[repr(C)]
union OfReference {
    range: Bounds,
    tensor_map: TensorMapBounds,
}

impl AllBounds {
    #[inline]
    pub fn new(head: Head) -> Self {
        Self { head, references: [MaybeUninit::uninit(); MOST_REFERENCES] }
    }

    /// The arguments must have passed `check_arguments`.
    #[inline]
    pub fn fill(&mut self, twin: Entry, arguments: &[Prepared]) {
        let unknown = self.head.untraced;
        for (place, reference) in self.references.iter_mut().zip(twin.references()) {
            let given = given_for(reference, twin, arguments);
            place.write(match reference.to {
                Referent::Buffer { granule, is_const } => {
                    let range = given.map_or(unknown, |given| of_pointer(given, is_const, unknown));
                    OfReference { range: range.for_pointer(granule, is_const) }
                }
                Referent::TensorMap => OfReference { tensor_map: of_tensor_map(given, unknown) },
                object => OfReference { range: of_object(given, object, unknown) },
            });
        }
    }
}

/// Returns the argument or field that the launch passes for a reference. Returns `None` if the
/// reference is among the bytes of a plain value.
#[inline]
fn given_for<'s, 'a>(
    reference: Reference,
    twin: Entry,
    arguments: &'s [Prepared<'a>],
) -> Option<&'s Prepared<'a>> {
    let argument = &arguments[reference.parameter];
    match argument.grant {
        Grant::Plain if !is_pointer(twin, reference.parameter) => None,
        Grant::SameAs(other) => arguments.get(other),
        Grant::Fields(_) => {
            let fields = argument.fields();
            let offset = reference.offset as usize;
            let index = fields.binary_search_by_key(&offset, |field| field.offset).ok()?;
            Some(&fields[index].prepared)
        }
        _ if reference.offset == 0 => Some(argument),
        _ => None,
    }
}

#[inline]
fn is_pointer(twin: Entry, index: usize) -> bool {
    matches!(twin.param(index), Some(Param::Const(_) | Param::Mut(_)))
}

/// Refuses a launch without `unsafe` unless each of its references borrows what it leads to.
pub(super) fn check_are_known(twin: Entry, arguments: &[Prepared]) -> Result<()> {
    for (number, reference) in twin.references().enumerate() {
        let given = given_for(reference, twin, arguments);
        if !given.is_some_and(|given| given.is_trusted) {
            let why = why_unknown(twin, number, reference, given.is_some());
            return Err(refused_argument(twin, reference.parameter, &why));
        }
    }
    Ok(())
}

/// Says what is wrong with an argument that passes no trusted value for the reference `number`.
/// `is_given` is false if the argument is a plain value.
#[cold]
fn why_unknown(twin: Entry, number: usize, reference: Reference, is_given: bool) -> String {
    if is_pointer(twin, reference.parameter) {
        return "has no certain length; pass a buffer of cudarc's own".into();
    }
    let name = twin.buffers().split(',').nth(number).unwrap_or_default();
    let remedy = match reference.to {
        _ if !is_given && name.contains(['.', '[']) => "the struct's `Ref` form",
        Referent::Buffer { .. } => "a buffer of cudarc's own",
        Referent::Texture => "a `Texture` of its own texels or of a `CudaSlice`",
        Referent::Surface => "a `Surface`",
        Referent::TensorMap => "a `TensorMapRef` from `tiled`",
    };
    format!("does not borrow the memory of `{name}`; pass {remedy}")
}

/// Returns the bounds of a pointer. An address that has no length gets `unknown`, unless it is null.
fn of_pointer(given: &Prepared, is_const: bool, unknown: Bounds) -> Bounds {
    let start = given.as_address();
    let (Some(borrow), Grant::Plain | Grant::ReadOnly) = (&given.borrow, given.grant) else {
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
        element: borrow.element.max(1),
        ..Bounds::NOTHING
    }
}

/// Returns the range of handles that the twin may use for a texture or surface.
fn of_object(given: Option<&Prepared>, kind: Referent, unknown: Bounds) -> Bounds {
    let Some(given) = given else { return unknown };
    let start = given.as_address() as i64;
    let end = start.saturating_add(1);
    match (given.grant, kind) {
        (Grant::Texture, Referent::Texture) => {
            Bounds { start, end, write_end: start, element: 1, ..Bounds::NOTHING }
        }
        (Grant::Surface, Referent::Surface) => {
            Bounds { start, end, write_end: end, element: 1, ..Bounds::NOTHING }
        }
        (Grant::Null, _) => Bounds::NOTHING,
        _ => unknown,
    }
}

fn of_tensor_map(given: Option<&Prepared>, unknown: Bounds) -> TensorMapBounds {
    match given.map(|given| (given.grant, &given.borrow)) {
        Some((Grant::TensorMap(bounds), Some(borrow))) if borrow.is_mutable => *bounds,
        Some((Grant::TensorMap(bounds), Some(_))) => TensorMapBounds { store_ranks: 0, ..*bounds },
        Some((Grant::Null, _)) => TensorMapBounds::NOTHING,
        _ if unknown == Bounds::EVERYTHING => TensorMapBounds::EVERYTHING,
        _ => TensorMapBounds::NOTHING,
    }
}
