//! These are the pointer fields of a generated `NameRef` struct, which borrow their buffers.

use crate::arguments::alias::ReadOnly;
use crate::arguments::element::Element;
use crate::arguments::fields::{Lowering, RefForm, Room};
use crate::arguments::lender::{Lender, Lends};
use crate::arguments::prepared::{Grant, Prepared};
use crate::arguments::typed::{Null, RawPtr};
use crate::types::pointer::{ConstPtr, MutPtr};
use cudarc::driver::sys::CUdeviceptr;
use std::fmt;
use std::marker::PhantomData;

#[derive(Debug)]
enum Target<'a> {
    Null,
    Raw(CUdeviceptr),
    Buffer(Lender<'a>),
}

impl Target<'_> {
    fn lower<'s>(&'s mut self, align: usize, room: &'s mut Room, to: &mut Lowering<'s, '_>) {
        let prepared = match self {
            Self::Null => Prepared::address(0),
            Self::Raw(address) => Prepared::address(*address).granting(Grant::Raw),
            Self::Buffer(lender) => lender.prepare(to.stream),
        };
        let address = prepared.as_address();
        to.demand_alignment(address, align);
        to.reference(&address, prepared, room);
    }
}

/// A reference to a buffer that a field which points to `T` can borrow. This trait joins the two
/// conditions, so that a wrong buffer gets one error, which shows only this trait's name.
#[doc(hidden)]
pub trait TrustedBufferOf<'a, T> {
    fn into_lender(self) -> Lender<'a>;
}

#[diagnostic::do_not_recommend]
impl<'a, T, L: Lends<'a, Element: Element<T>>> TrustedBufferOf<'a, T> for L {
    #[inline]
    fn into_lender(self) -> Lender<'a> {
        self.lender()
    }
}

macro_rules! pointers {
    ($($(#[$doc:meta])* $name:ident $plain:ident)*) => {$(
        $(#[$doc])*
        ///
        /// The field takes the same element types as a parameter of its C++ type. It also converts
        /// from [`Null`], from an `Option`, and from a [`RawPtr`] or a plain pointer. A launch
        /// without `unsafe` refuses the last two, unless they are null.
        pub struct $name<'a, T> {
            target: Target<'a>,
            room: Room,
            element: PhantomData<fn() -> T>,
        }

        impl<'a, T> $name<'a, T> {
            /// The null pointer, which is also the default.
            pub const NULL: Self = Self::to(Target::Null);

            const fn to(target: Target<'a>) -> Self {
                Self { target, room: Room::EMPTY, element: PhantomData }
            }
        }

        impl<T> Default for $name<'_, T> {
            fn default() -> Self {
                Self::NULL
            }
        }

        impl<T> fmt::Debug for $name<'_, T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match &self.target {
                    Target::Null => f.write_str("Null"),
                    Target::Raw(address) => write!(f, "{address:#x}"),
                    Target::Buffer(lender) => lender.fmt(f),
                }
            }
        }

        impl<T> From<Null> for $name<'_, T> {
            fn from(_: Null) -> Self {
                Self::NULL
            }
        }

        impl<T, A: Into<Self>> From<Option<A>> for $name<'_, T> {
            fn from(option: Option<A>) -> Self {
                option.map_or(Self::NULL, A::into)
            }
        }

        impl<T> From<RawPtr> for $name<'_, T> {
            fn from(pointer: RawPtr) -> Self {
                Self::to(if pointer.0 == 0 { Target::Null } else { Target::Raw(pointer.0) })
            }
        }

        impl<T> From<$plain<T>> for $name<'_, T> {
            fn from(pointer: $plain<T>) -> Self {
                RawPtr::from(pointer).into()
            }
        }

        impl<'a, T, B> From<ReadOnly<'a, B>> for $name<'a, T>
        where
            &'a B: TrustedBufferOf<'a, T>,
        {
            fn from(buffer: ReadOnly<'a, B>) -> Self {
                Self::to(Target::Buffer(buffer.0.into_lender()))
            }
        }

        impl<T: 'static> RefForm for $name<'_, T> {
            type Plain = $plain<T>;

            #[inline]
            fn lower<'s>(&'s mut self, to: &mut Lowering<'s, '_>) {
                self.target.lower(align_of::<T>(), &mut self.room, to);
            }

            #[inline]
            fn without_references(_: Self::Plain) -> Self {
                Self::NULL
            }
        }
    )*};
}

pointers! {
    /// A `const T*` field of a generated `NameRef` struct. It borrows its buffer, which a launch
    /// treats like an argument.
    ///
    /// ```no_run
    /// # fn run(x: &warpsmith::cudarc::driver::CudaSlice<f32>) {
    /// let input: warpsmith::ConstRef<f32> = x.into();
    /// # }
    /// ```
    ConstRef ConstPtr
    /// A `T*` field of a generated `NameRef` struct. It borrows its buffer, which a launch treats
    /// like an argument.
    ///
    /// ```no_run
    /// # use warpsmith::{MutRef, cudarc::driver::CudaSlice, read_only};
    /// # fn run(x: &CudaSlice<f32>, y: &mut CudaSlice<f32>) {
    /// let output: MutRef<f32> = y.into();
    /// let never_written: MutRef<f32> = read_only(x).into();
    /// # }
    /// ```
    MutRef MutPtr
}

impl<'a, T, B> From<&'a B> for ConstRef<'a, T>
where
    &'a B: TrustedBufferOf<'a, T>,
{
    fn from(buffer: &'a B) -> Self {
        Self::to(Target::Buffer(buffer.into_lender()))
    }
}

impl<'a, T, B> From<&'a mut B> for ConstRef<'a, T>
where
    &'a B: TrustedBufferOf<'a, T>,
{
    fn from(buffer: &'a mut B) -> Self {
        Self::from(&*buffer)
    }
}

impl<'a, T, B> From<&'a mut B> for MutRef<'a, T>
where
    &'a mut B: TrustedBufferOf<'a, T>,
{
    fn from(buffer: &'a mut B) -> Self {
        Self::to(Target::Buffer(buffer.into_lender()))
    }
}
