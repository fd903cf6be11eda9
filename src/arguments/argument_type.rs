//! [`ArgumentType`] describes an argument's type as a value, so that a launch can compare it with a
//! parameter at run time.

use crate::arguments::rust_type::RustType;
use crate::float::{F8E4M3, F8E5M2, bf16, f16};
use crate::types::handle::{SurfaceHandle, TextureHandle};
use std::any::TypeId;
use std::fmt;
use warpsmith_arch::abi::{Param, Scalar};

#[derive(Clone, Copy, Debug)]
pub(crate) enum ArgumentType {
    /// A value of `size` bytes. `scalar` is `None` unless it is a number.
    Value { scalar: Option<Scalar>, size: u32, of: &'static RustType },
    /// A buffer. `element` is `None` unless its elements are numbers.
    Buffer { element: Option<Scalar>, is_mutable: bool, of: &'static RustType },
    /// `Null` or a `RawPtr`, which fits any pointer.
    Address,
    /// A literal that its parameter cannot hold.
    UnfitLiteral(Literal),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Literal {
    Integer,
    Float,
}

#[inline]
pub(crate) fn scalar_of<T: 'static>() -> Option<Scalar> {
    macro_rules! first_match {
        ($($type:ty => $scalar:ident),*) => {
            $(if TypeId::of::<T>() == TypeId::of::<$type>() { Some(Scalar::$scalar) } else)* { None }
        };
    }
    first_match!(
        f32 => F32, i32 => I32, u32 => U32, usize => U64, u64 => U64, f64 => F64, i64 => I64, isize => I64,
        f16 => F16, bf16 => Bf16, u8 => U8, i8 => I8, u16 => U16, i16 => I16, bool => Bool,
        F8E4M3 => F8E4M3, F8E5M2 => F8E5M2, u128 => U128, i128 => I128,
        TextureHandle => U64, SurfaceHandle => U64
    )
}

/// Returns whether a scalar fits `wanted`. A C++ `char` is `I8` on every platform, so `I8` also
/// takes `u8` on platforms whose `c_char` is unsigned.
#[inline]
fn passes_for(given: Option<Scalar>, wanted: Scalar) -> bool {
    given == Some(wanted) || wanted == Scalar::I8 && given == scalar_of::<std::ffi::c_char>()
}

/// Returns whether a pointer to `wanted` takes a buffer of `given`.
#[inline]
fn points_to(wanted: Scalar, given: Option<Scalar>) -> bool {
    match wanted {
        Scalar::U8 | Scalar::I8 => true,
        Scalar::Bool => matches!(given, Some(Scalar::Bool | Scalar::U8)),
        _ => given == Some(wanted),
    }
}

impl ArgumentType {
    pub(crate) fn value<T: 'static>() -> Self {
        Self::Value {
            scalar: scalar_of::<T>(),
            size: size_of::<T>() as u32,
            of: RustType::of::<T>(),
        }
    }

    /// Describes a value that is passed by `&`. Only structs may be passed that way, so the result
    /// never fits a parameter that is a number.
    pub(crate) fn by_reference<T: 'static>() -> Self {
        Self::Value { scalar: None, size: size_of::<T>() as u32, of: RustType::of::<T>() }
    }

    pub(crate) fn buffer<T: 'static>() -> Self {
        Self::Buffer { element: scalar_of::<T>(), is_mutable: false, of: RustType::of::<T>() }
    }

    pub(crate) fn buffer_mut<T: 'static>() -> Self {
        Self::Buffer { element: scalar_of::<T>(), is_mutable: true, of: RustType::of::<T>() }
    }

    /// Applies at run time the rules that the impls of `Argument` apply at compile time.
    #[inline]
    pub(crate) fn fits(self, param: Param) -> bool {
        match (self, param) {
            (Self::Value { scalar, .. }, Param::Value(wanted)) => passes_for(scalar, wanted),
            (Self::Value { size, .. }, Param::Bytes(wanted)) => {
                size_fits(size as usize, wanted as usize)
            }
            (Self::Buffer { element, .. }, Param::Const(wanted))
            | (Self::Buffer { element, is_mutable: true, .. }, Param::Mut(wanted)) => {
                wanted.is_none_or(|wanted| points_to(wanted, element))
            }
            (Self::Address, Param::Const(_) | Param::Mut(_))
            | (Self::Address | Self::Buffer { .. } | Self::Value { size: 8, .. }, Param::Unknown) => {
                true
            }
            _ => false,
        }
    }
}

impl fmt::Display for ArgumentType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            // A handle passes for a `u64`, but the user did not write one.
            Self::Value { of, .. }
                if of.is(RustType::of::<TextureHandle>())
                    || of.is(RustType::of::<SurfaceHandle>()) =>
            {
                write!(f, "a `{}`", of.name())
            }
            Self::Value { scalar: Some(scalar), .. } => write!(f, "`{}`", scalar.rust_name()),
            Self::Value { size, of, .. } => write!(f, "a value of {size} bytes (`{}`)", of.name()),
            Self::Buffer { element, is_mutable, of } => {
                let borrow = if is_mutable { "&mut" } else { "&" };
                match element {
                    Some(scalar) => write!(f, "a `{borrow}` buffer of {}", scalar.rust_name()),
                    None => write!(f, "a `{borrow}` buffer of structs (`{}`)", of.name()),
                }
            }
            Self::Address => f.write_str("a pointer"),
            Self::UnfitLiteral(Literal::Integer) => f.write_str("this integer literal"),
            Self::UnfitLiteral(Literal::Float) => f.write_str("this floating-point literal"),
        }
    }
}

/// Returns whether a value of `size` bytes suits a struct parameter of `parameter` bytes. An empty
/// struct has no bytes in Rust, and one in C++.
pub(crate) const fn size_fits(size: usize, parameter: usize) -> bool {
    size == parameter || size == 0 && parameter == 1
}
