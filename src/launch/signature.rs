//! This module takes a kernel's type apart into one *slot* for each parameter. `launch!` matches
//! each argument with its slot, which is how rustc checks the argument's type.

use crate::arguments::dynamic::{self, Dynamic};
use crate::arguments::passing::Hint;
use crate::arguments::prepared::Prepared;
use crate::kernel::Kernel;
use crate::kernel::table::Entry;
use cudarc::driver::DeviceRepr;
use std::marker::PhantomData;
use warpsmith_arch::abi::Param;

/// The parameters of a kernel that can be launched with `COUNT` arguments.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "this kernel's parameters are `{Self}`, but the launch passes {COUNT}",
    label = "wrong number of arguments"
)]
pub trait Signature<const COUNT: usize> {
    type Slots;

    fn slots(entry: Entry) -> Self::Slots;
}

/// The slot of one argument. `P` is its parameter's type, or [`Dynamic`]. `RunTime` is `()` for a
/// typed parameter, and otherwise describes the parameter, so that a literal can be converted to
/// its type.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Position<P, RunTime>(RunTime, PhantomData<fn() -> P>);

type Typed<P> = Position<P, ()>;
/// The slot of a parameter that is known only at run time. It holds `None` if the parameter takes
/// no literal, or if the argument has no parameter at all.
type Untyped = Position<Dynamic, Option<Param>>;

#[doc(hidden)]
#[inline]
pub fn hint<P, RunTime, T>(_: &Position<P, RunTime>, argument: T) -> Hint<P, T> {
    Hint(argument, PhantomData)
}

impl<P> Typed<P> {
    /// Gives `value as _` the type of its parameter. The bound rules out pointers, for which
    /// `&value as _` would pass an address in the host's memory.
    #[inline]
    pub fn cast(self, value: P) -> Prepared<'static>
    where
        P: DeviceRepr,
    {
        Prepared::inline(value)
    }

    #[inline]
    pub fn integer(self, literal: P) -> Prepared<'static> {
        Prepared::inline(literal)
    }

    #[inline]
    pub fn float(self, literal: P) -> Prepared<'static> {
        Prepared::inline(literal)
    }
}

impl Untyped {
    #[inline]
    fn of(entry: Entry, index: usize) -> Self {
        // A texture's handle is an integer in the table, but no literal may be passed for one.
        match entry.param(index) {
            Some(param) if entry.exact(index).is_none() => Self(Some(param), PhantomData),
            _ => Self(None, PhantomData),
        }
    }

    pub fn integer(self, literal: i128) -> Prepared<'static> {
        dynamic::integer_for(self.0, literal)
    }

    pub fn float(self, literal: f64) -> Prepared<'static> {
        dynamic::float_for(self.0, literal)
    }
}

#[doc(hidden)]
#[inline]
pub fn slots<const COUNT: usize, Params: Signature<COUNT>, Safety>(
    kernel: Kernel<Params, Safety>,
) -> Params::Slots {
    Params::slots(kernel.entry)
}

/// Makes the slots of a launch that has more arguments than the longest tuple with a [`Signature`].
#[doc(hidden)]
pub fn many_slots<const COUNT: usize, Safety>(kernel: Kernel<Dynamic, Safety>) -> [Untyped; COUNT] {
    std::array::from_fn(|index| Untyped::of(kernel.entry, index))
}

/// Implements [`Signature`] for the tuple of the names in brackets, and for [`Dynamic`] with as
/// many arguments. It then moves the next name into the brackets, and repeats.
macro_rules! signatures {
    (@untyped $name:ident) => { Untyped };
    ([$($name:ident $index:literal)*] $count:literal $($next:ident $($rest:tt)*)?) => {
        #[diagnostic::do_not_recommend]
        impl<$($name),*> Signature<$count> for ($($name,)*) {
            type Slots = ($(Typed<$name>,)*);

            #[inline]
            #[allow(clippy::unused_unit)]
            fn slots(_: Entry) -> Self::Slots {
                ($(Position::<$name, ()>((), PhantomData),)*)
            }
        }

        #[diagnostic::do_not_recommend]
        impl Signature<$count> for Dynamic {
            type Slots = ($(signatures!(@untyped $name),)*);

            #[inline]
            #[allow(clippy::unused_unit)]
            fn slots(_entry: Entry) -> Self::Slots {
                ($(Untyped::of(_entry, $index),)*)
            }
        }

        signatures!(@next [$($name $index)*] $count $($next $($rest)*)?);
    };
    (@next [$($done:tt)*] $count:literal) => {};
    (@next [$($done:tt)*] $count:literal $next:ident $($rest:tt)*) => {
        signatures!([$($done)* $next $count] $($rest)*);
    };
}

signatures! {
    [] 0
    P1 1 P2 2 P3 3 P4 4 P5 5 P6 6 P7 7 P8 8 P9 9 P10 10 P11 11 P12 12 P13 13
    P14 14 P15 15 P16 16 P17 17 P18 18 P19 19 P20 20 P21 21 P22 22 P23 23 P24 24 P25 25 P26 26
    P27 27 P28 28 P29 29 P30 30 P31 31 P32 32 P33 33 P34 34 P35 35 P36 36 P37 37 P38 38 P39 39
    P40 40 P41 41 P42 42 P43 43 P44 44 P45 45 P46 46 P47 47 P48 48 P49 49 P50 50 P51 51 P52 52
    P53 53 P54 54 P55 55 P56 56 P57 57 P58 58 P59 59 P60 60 P61 61 P62 62 P63 63 P64 64
}
