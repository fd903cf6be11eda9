//! This module has CUDA's vector types, such as `float4` and `__half2`.
//!
//! A vector converts to and from an array of its components. A launch also takes such an array in
//! place of the vector.
//!
//! ```
//! use warpsmith::vector::Float2;
//!
//! let corner = Float2::from([0.0, 1.0]);
//! assert_eq!(corner, Float2 { x: 0.0, y: 1.0 });
//! assert_eq!(<[f32; 2]>::from(corner), [0.0, 1.0]);
//! ```
//!
//! The size of C++'s `long` depends on the platform, so `long4` is [`Longlong4`] on Linux and
//! [`Int4`] on Windows. The other vectors of `long` follow the same rule.

use crate::arguments::element::AlsoTakes;
use crate::arguments::prepared::Prepared;
use crate::arguments::typed::{Argument, fits, via};
use crate::float::stored::{bf16, f16};
use crate::types::plain::{Plain, plain};
use cudarc::driver::CudaStream;

/// Names a vector's component, or *lane*, and the array of its lanes.
#[doc(hidden)]
pub trait Vector: Plain {
    type Lane: 'static;
    type Array: 'static;
}

macro_rules! vector {
    ($name:ident, $align:literal, [$lane:ty; $count:literal], $($field:ident)*) => {
        #[doc = concat!("A vector of ", $count, " `", stringify!($lane), "`, aligned to ", $align, ".")]
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        #[repr(C, align($align))]
        pub struct $name {
            $(#[allow(missing_docs)] pub $field: $lane,)*
        }

        impl From<[$lane; $count]> for $name {
            fn from([$($field),*]: [$lane; $count]) -> Self {
                Self { $($field),* }
            }
        }

        impl From<$name> for [$lane; $count] {
            fn from(vector: $name) -> Self {
                [$(vector.$field),*]
            }
        }

        impl Vector for $name {
            type Lane = $lane;
            type Array = [$lane; $count];
        }

        plain!([] $name;);
        impl<Rules> AlsoTakes<$lane, Rules> for $name {}
        impl<Rules> AlsoTakes<[$lane; $count], Rules> for $name {}
        fits!([] [$lane; $count] as $name, via::Lanes => |lanes, _| Prepared::borrowed(lanes););
    };
}

/// Defines the four vectors of each lane type. Each number is the alignment of the vectors named
/// before it.
macro_rules! vectors {
    ($($lane:ty: $one:ident $three:ident $size:literal, $two:ident $pair:literal, $four:ident $quad:literal;)*) => {$(
        vector!($one, $size, [$lane; 1], x);
        vector!($two, $pair, [$lane; 2], x y);
        vector!($three, $size, [$lane; 3], x y z);
        vector!($four, $quad, [$lane; 4], x y z w);
    )*};
}

vectors! {
    i8: Char1 Char3 1, Char2 2, Char4 4;
    u8: Uchar1 Uchar3 1, Uchar2 2, Uchar4 4;
    i16: Short1 Short3 2, Short2 4, Short4 8;
    u16: Ushort1 Ushort3 2, Ushort2 4, Ushort4 8;
    i32: Int1 Int3 4, Int2 8, Int4 16;
    u32: Uint1 Uint3 4, Uint2 8, Uint4 16;
    i64: Longlong1 Longlong3 8, Longlong2 16, Longlong4 16;
    u64: Ulonglong1 Ulonglong3 8, Ulonglong2 16, Ulonglong4 16;
    f32: Float1 Float3 4, Float2 8, Float4 16;
    f64: Double1 Double3 8, Double2 16, Double4 16;
}
vector!(Half2, 4, [f16; 2], x y);
vector!(Bfloat162, 4, [bf16; 2], x y);
