//! This module decides whether a launch of a kernel needs `unsafe`, and makes rustc's error say why.
//!
//! Every launch takes a [`Permit`]. That of a guarded kernel comes from a safe function, and any
//! other from an `unsafe` one. Outside an `unsafe` block, rustc reports the call as error E0133.
//! That error shows nothing but the function's path, so each path here spells out a reason.
//!
//! A kernel's type does not hold its reason. For a constant kernel, `launch!` therefore computes a
//! number for the reason at compile time, and rustc infers the one type that [`Explains`] that
//! number. The bindings define such a type for each reason why one of their kernels has no guards.

use crate::guards::safety::{Guarded, Unsafe};
use crate::kernel::Kernel;
use std::cell::Cell;
use std::marker::PhantomData;
use warpsmith_arch::abi::Column;

/// Allows one launch of a kernel with this `Safety`.
#[doc(hidden)]
pub struct Permit<Safety> {
    /// Whether an `unsafe` function has let in an argument or option that a safe launch does not
    /// take. The launch is then an `unsafe` one of the original kernel.
    pub(super) waives_guards: Cell<bool>,
    safety: PhantomData<Safety>,
}

impl<Safety> Permit<Safety> {
    #[inline]
    fn new() -> Self {
        Self { waives_guards: Cell::new(false), safety: PhantomData }
    }
}

impl Permit<Unsafe> {
    /// # Safety
    ///
    /// The launch that gets this permit must uphold the contract of [`launch!`](crate::launch!).
    #[inline]
    pub unsafe fn assumed() -> Self {
        Self::new()
    }

    /// Allows `pdl`, as every `unsafe` launch does. For a guarded kernel, rustc finds the `unsafe`
    /// method of the same name instead.
    #[inline]
    pub fn __warpsmith_allow(&self) {}
}

#[doc(hidden)]
impl<Params> Kernel<Params, Guarded> {
    /// Permits a launch of a guarded kernel that is not a constant. This method takes `&self`, so
    /// that rustc prefers the `unsafe` one of the same name where a kernel's type is not yet
    /// inferred.
    #[inline]
    pub fn __warpsmith_launch(&self) -> Permit<Guarded> {
        Permit::new()
    }
}

/// The number of a reason, as a type.
#[doc(hidden)]
pub struct Reason<const NUMBER: u64>;

/// Ties a [`Reason`] to the type whose name spells it out. That type is a parameter of the trait,
/// because the orphan rule allows the bindings no other way to implement it.
#[doc(hidden)]
pub trait Explains<Explanation> {
    const EXPLANATION: Explanation;
}

/// Returns the value whose method `launch` permits a launch that has the reason `NUMBER`.
#[doc(hidden)]
#[inline]
pub fn explain<const NUMBER: u64, Explanation>() -> Explanation
where
    Reason<NUMBER>: Explains<Explanation>,
{
    Reason::<NUMBER>::EXPLANATION
}

const IS_GUARDED: u64 = 0;
const FILE_HAS_NO_GUARDS: u64 = 1;
const IS_THE_ORIGINAL: u64 = 2;
const IS_ERASED: u64 = 3;

/// Returns the number of the reason why a kernel's launches need `unsafe`, or of there being none.
#[doc(hidden)]
pub const fn reason_of<Params, Safety>(kernel: Kernel<Params, Safety>) -> u64 {
    let entry = kernel.entry;
    if kernel.needs_guards {
        return IS_GUARDED;
    }
    match entry.get(Column::Reason) {
        0 if entry.get(Column::SafeTwin) == 0 => FILE_HAS_NO_GUARDS,
        0 if entry.is_twin() => IS_ERASED,
        0 => IS_THE_ORIGINAL,
        number => entry.file().reasons + number as u64,
    }
}

/// Returns the number from which one use of `include_kernels!` counts its reasons.
///
/// rustc sees the impls of [`Explains`] in all crates of a program, and cannot choose between two
/// for one number. So the number is a hash of the `place` of the macro within a package, and of the
/// package. Cargo names the parent of `out_dir` after the package's version, source and features.
/// The rest of that path is left out, so that a build is the same in any folder.
#[doc(hidden)]
pub const fn first_reason(place: &str, binary: Option<&str>, is_test: bool, out_dir: &str) -> u64 {
    const fn hash_in(hash: u64, byte: u8) -> u64 {
        // This is a step of the 64-bit FNV-1a hash.
        (hash ^ byte as u64).wrapping_mul(0x0100_0000_01b3)
    }
    const fn hash_all(mut hash: u64, text: &str) -> u64 {
        let mut rest = text.as_bytes();
        while let [byte, later @ ..] = rest {
            hash = hash_in(hash, *byte);
            rest = later;
        }
        hash
    }
    let mut hash = hash_all(hash_in(0xcbf2_9ce4_8422_2325, is_test as u8), place);
    if let Some(binary) = binary {
        hash = hash_all(hash, binary);
    }
    let mut rest = out_dir.as_bytes();
    let mut separators = 0;
    while let [earlier @ .., byte] = rest
        && separators < 2
    {
        separators += matches!(byte, b'/' | b'\\') as u32;
        hash = hash_in(hash, *byte);
        rest = earlier;
    }
    // The result lies above this module's own reasons, and leaves room to count upwards.
    hash >> 2 | 1 << 62
}

/// The explanation of a constant kernel that needs no `unsafe`.
#[doc(hidden)]
pub struct IsGuarded;

impl Explains<IsGuarded> for Reason<IS_GUARDED> {
    const EXPLANATION: IsGuarded = IsGuarded;
}

impl IsGuarded {
    #[inline]
    pub fn launch(self) -> Permit<Guarded> {
        Permit::new()
    }
}

/// Defines the type `$name` as the explanation of the reason `$number`. The bindings call this
/// macro too, and may do so in a crate that forbids `unsafe`.
#[doc(hidden)]
#[macro_export]
macro_rules! __explanation {
    ($name:ident = $number:expr) => {
        pub struct $name;

        impl $crate::__private::Explains<$name> for $crate::__private::Reason<{ $number }> {
            const EXPLANATION: $name = $name;
        }

        impl $name {
            /// # Safety
            ///
            /// See `launch!`.
            #[inline]
            pub unsafe fn launch(self) -> $crate::__private::Permit<$crate::Unsafe> {
                // SAFETY: the caller upholds the contract of `launch!`.
                unsafe { $crate::__private::Permit::assumed() }
            }
        }
    };
}

/// Each item's path is the text of an error. The contract of each `unsafe` function is that of
/// [`launch!`](crate::launch!).
#[doc(hidden)]
#[allow(non_camel_case_types, clippy::missing_safety_doc)]
pub mod this_launch_needs_unsafe_since {
    use super::{FILE_HAS_NO_GUARDS, IS_ERASED, IS_THE_ORIGINAL, Permit};
    use crate::guards::safety::{Guarded, Unsafe};
    use crate::kernel::Kernel;

    __explanation!(its_file_is_built_without_guards__see_Build_guarded = FILE_HAS_NO_GUARDS);
    __explanation!(the_kernel_is_the_original__leave_out_unguarded = IS_THE_ORIGINAL);
    __explanation!(the_kernel_is_erased__call_guarded_on_it = IS_ERASED);

    /// Permits a launch of a kernel that is not a constant, so that its reason is unknown.
    pub trait the_kernel_is_not_Guarded__call_guarded_if_it_is_erased__else_its_docs_say_why:
        Sized
    {
        #[inline]
        unsafe fn __warpsmith_launch(self) -> Permit<Unsafe> {
            Permit::new()
        }
    }

    impl<Params> the_kernel_is_not_Guarded__call_guarded_if_it_is_erased__else_its_docs_say_why
        for Kernel<Params, Unsafe>
    {
    }

    /// Permits a launch with `..list`.
    #[inline]
    pub unsafe fn the_arguments_of_a_list_have_no_certain_length() -> Permit<Unsafe> {
        Permit::new()
    }

    /// Allows a literal `pdl` for a guarded kernel.
    pub trait pdl_could_start_the_kernel_while_its_buffers_are_still_in_other_use {
        unsafe fn __warpsmith_allow(&self);
    }

    impl pdl_could_start_the_kernel_while_its_buffers_are_still_in_other_use for Permit<Guarded> {
        #[inline]
        unsafe fn __warpsmith_allow(&self) {
            self.waives_guards.set(true);
        }
    }
}
