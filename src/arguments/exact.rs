//! The tables in the bindings describe a struct, vector or handle parameter only by its size.
//! [`Exact`] adds its Rust type, so that a check at run time can be as strict as one at compile
//! time.

use crate::arguments::argument_type::{ArgumentType, scalar_of};
use crate::arguments::rust_type::RustType;
use crate::vector::Vector;
use warpsmith_arch::abi::Scalar;

/// The Rust type of a parameter, or of the elements that a pointer parameter points to.
#[doc(hidden)]
pub struct Exact {
    pub(crate) rust_type: &'static RustType,
    lanes: Option<Lanes>,
    /// The alignment that a launch must check in a buffer's address. It is 1 unless the elements
    /// are vectors. A `float4*` also takes a buffer of `f32`, which may be less aligned, while any
    /// other buffer is aligned by its type.
    pub(crate) align: u64,
}

/// The other types that can stand in for a vector. For `Float4`, they are the array `[f32; 4]` and
/// the lane `f32`.
#[derive(Clone, Copy)]
struct Lanes {
    array: &'static RustType,
    lane: &'static RustType,
    scalar: fn() -> Option<Scalar>,
}

impl Exact {
    pub const fn of<T: 'static>() -> Self {
        Self { rust_type: RustType::of::<T>(), lanes: None, align: 1 }
    }

    pub const fn vector<V: Vector>() -> Self {
        let lanes = Some(Lanes {
            array: RustType::of::<V::Array>(),
            lane: RustType::of::<V::Lane>(),
            scalar: scalar_of::<V::Lane>,
        });
        Self { lanes, align: align_of::<V>() as u64, ..Self::of::<V>() }
    }

    /// Returns the type of a vector's lanes.
    pub(crate) fn lane(&self) -> Option<Scalar> {
        (self.lanes?.scalar)()
    }

    /// Returns whether the argument has this type, or one that can stand in for it. Its size and
    /// kind must already have passed [`ArgumentType::fits`].
    pub(crate) fn takes(&self, argument_type: ArgumentType) -> bool {
        match argument_type {
            ArgumentType::Value { of, .. } => {
                self.rust_type.is(of) || self.lanes.is_some_and(|lanes| lanes.array.is(of))
            }
            ArgumentType::Buffer { of, .. } => {
                self.rust_type.is(of)
                    || self.lanes.is_some_and(|lanes| lanes.array.is(of) || lanes.lane.is(of))
            }
            ArgumentType::Address | ArgumentType::UnfitLiteral(_) => true,
        }
    }
}
