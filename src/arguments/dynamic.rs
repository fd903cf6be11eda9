//! This module handles arguments whose types are checked at run time: a [`DynArg`], and every
//! argument of a kernel whose parameters are [`Dynamic`].

use crate::arguments::argument_type::{ArgumentType, Literal};
use crate::arguments::borrow::Borrow;
use crate::arguments::prepared::{Grant, Inline, Prepared};
use crate::arguments::typed::{Argument, Null, RawPtr, fits, via};
use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, DeviceRepr, PinnedHostSlice};
use std::fmt;
use std::marker::PhantomData;
use warpsmith_arch::abi::{Param, Scalar};

/// Stands in a [`Kernel`](crate::Kernel)'s type for parameters that are known only at run time.
///
/// A launch of such a kernel takes any arguments, and checks them when it runs.
#[derive(Clone, Copy, Debug)]
pub enum Dynamic {}

/// A number or a buffer whose type is known only at run time.
///
/// It can be passed for any parameter of any kernel, and the launch checks that it fits.
///
/// ```
/// use warpsmith::DynArg;
///
/// # let wants_double = true;
/// let factor = if wants_double { DynArg::value(2.0_f64) } else { DynArg::value(2.0_f32) };
/// ```
pub struct DynArg<'a> {
    payload: Payload,
    argument_type: ArgumentType,
    /// Replaces the grant of the prepared payload.
    grant: Option<Grant<'static>>,
    borrow: PhantomData<&'a mut ()>,
}

// SAFETY: a `DynArg` holds plain bytes, a `&B` with `B: Sync`, or a `&mut B` with `B: Send`.
unsafe impl Send for DynArg<'_> {}

enum Payload {
    Value(Inline),
    /// A reference with its type erased, and a function that knows the type and prepares it.
    Borrowed(*mut (), Prepare),
}

type Prepare = for<'s> unsafe fn(*mut (), &'s CudaStream) -> Prepared<'s>;

impl<'a> DynArg<'a> {
    /// Wraps a number, or any other value of up to 16 bytes.
    pub fn value<T: DeviceRepr + Copy + 'static>(value: T) -> Self {
        Self::new(Payload::Value(Inline::new(value)), ArgumentType::value::<T>())
    }

    fn new(payload: Payload, argument_type: ArgumentType) -> Self {
        Self { payload, argument_type, grant: None, borrow: PhantomData }
    }

    pub(crate) fn address(address: u64) -> Self {
        Self::new(Payload::Value(Inline::new(address)), ArgumentType::Address)
    }

    /// Wraps a reference with its type erased.
    ///
    /// # Safety
    ///
    /// `reference` must be a reference for `'a` that is `Send`, and `prepare` must take it.
    pub(crate) unsafe fn erased(
        reference: *mut (),
        prepare: Prepare,
        argument_type: ArgumentType,
    ) -> Self {
        Self::new(Payload::Borrowed(reference, prepare), argument_type)
    }

    pub(crate) fn granting(self, grant: Grant<'static>) -> Self {
        Self { grant: Some(grant), ..self }
    }

    /// Wraps a buffer that the kernel only reads.
    pub fn buffer<T: 'static, B: DevicePtr<T> + Sync>(buffer: &'a B) -> Self {
        unsafe fn prepare<T, B: DevicePtr<T>>(
            buffer: *mut (),
            stream: &CudaStream,
        ) -> Prepared<'_> {
            // SAFETY: the caller passes the `&B` that was stored, with a lifetime within that
            // reference's own. cudarc's `SyncOnDrop` in the result borrows from the buffer, so it
            // is valid for that long too.
            unsafe { std::mem::transmute(Prepared::buffer(&*buffer.cast::<B>(), stream)) }
        }
        let payload =
            Payload::Borrowed(std::ptr::from_ref(buffer).cast_mut().cast(), prepare::<T, B>);
        Self::new(payload, ArgumentType::buffer::<T>())
    }

    /// Wraps a buffer that the kernel may write.
    pub fn buffer_mut<T: 'static, B: DevicePtrMut<T> + Send>(buffer: &'a mut B) -> Self {
        unsafe fn prepare<T, B: DevicePtrMut<T>>(
            buffer: *mut (),
            stream: &CudaStream,
        ) -> Prepared<'_> {
            // SAFETY: the caller passes the `&mut B` that was stored, with a lifetime within that
            // reference's own. The result borrows from the buffer only for that lifetime.
            unsafe { std::mem::transmute(Prepared::buffer_mut(&mut *buffer.cast::<B>(), stream)) }
        }
        let payload = Payload::Borrowed(std::ptr::from_mut(buffer).cast(), prepare::<T, B>);
        Self::new(payload, ArgumentType::buffer_mut::<T>())
    }

    /// Declares that the buffer holds elements of `T`, whatever its own element type. Use this for
    /// storage that is kept as bytes.
    ///
    /// It has no effect on an argument that is not a buffer.
    #[must_use]
    pub fn of_elements<T: 'static>(mut self) -> Self {
        self.argument_type = match self.argument_type {
            ArgumentType::Buffer { is_mutable: false, .. } => ArgumentType::buffer::<T>(),
            ArgumentType::Buffer { is_mutable: true, .. } => ArgumentType::buffer_mut::<T>(),
            other => other,
        };
        self
    }

    pub(crate) fn prepared<'s>(&'s mut self, stream: &'s CudaStream) -> Prepared<'s> {
        let prepared = match self.payload {
            Payload::Value(value) => Prepared::inline(value),
            Payload::Borrowed(buffer, prepare) => {
                // SAFETY: `prepare` was stored together with this pointer, and `self` keeps the
                // buffer borrowed for `'s`.
                unsafe { prepare(buffer, stream) }
            }
        };
        let grant = self.grant.unwrap_or(prepared.grant);
        prepared.granting(grant).checked_as(self.argument_type)
    }
}

impl fmt::Debug for DynArg<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DynArg({})", self.argument_type)
    }
}

fits! {
    [P] DynArg<'_> as P, via::RunTime => |argument, stream| argument.prepared(stream);

    [T: DeviceRepr + 'static] T as Dynamic, via::Same =>
        |value, _| Prepared::borrowed(value).checked_as(ArgumentType::value::<T>());
    [T: DeviceRepr + 'static] &T as Dynamic, via::Reference =>
        |value, _| Prepared::borrowed(*value).checked_as(ArgumentType::by_reference::<T>());
    [T: 'static, B: DevicePtr<T>] &B as Dynamic, via::Buffer<T, via::RunTime> =>
        |buffer, stream| Prepared::buffer(&**buffer, stream).checked_as(ArgumentType::buffer::<T>());
    [T: 'static, B: DevicePtrMut<T>] &mut B as Dynamic, via::Buffer<T, via::RunTime> =>
        |buffer, stream| Prepared::buffer_mut(&mut **buffer, stream).checked_as(ArgumentType::buffer_mut::<T>());
    [T: 'static] &PinnedHostSlice<T> as Dynamic, via::Buffer<T, via::Pinned> =>
        |buffer, stream| Prepared::of_borrow(Borrow::pinned(buffer, false, stream)).checked_as(ArgumentType::buffer::<T>());
    [T: 'static] &mut PinnedHostSlice<T> as Dynamic, via::Buffer<T, via::Pinned> =>
        |buffer, stream| Prepared::of_borrow(Borrow::pinned(buffer, true, stream)).checked_as(ArgumentType::buffer_mut::<T>());
    [] Null as Dynamic, via::Address => |_, _| Prepared::address(0).checked_as(ArgumentType::Address);
    [] RawPtr as Dynamic, via::Address => |pointer, _| Prepared::address(pointer.0).checked_as(ArgumentType::Address);
    [Via: via::Nullable, A: Argument<Dynamic, Via>] Option<A> as Dynamic, via::Optional<Via> =>
        |option, stream| match option {
            Some(argument) => argument.prepare(stream),
            None => Prepared::address(0).checked_as(ArgumentType::Address),
        };
}

/// Converts an integer literal to the integer type of `param`.
pub(crate) fn integer_for(param: Option<Param>, value: i128) -> Prepared<'static> {
    macro_rules! convert {
        ($($scalar:ident $type:ty),*) => {
            match param {
                $(Some(Param::Value(Scalar::$scalar)) => <$type>::try_from(value).ok().map(Prepared::inline),)*
                _ => None,
            }
        };
    }
    let converted = convert!(I8 i8, I16 i16, I32 i32, I64 i64, I128 i128, U8 u8, U16 u16, U32 u32, U64 u64, U128 u128);
    converted.unwrap_or_else(|| unfit_literal(Literal::Integer))
}

/// Converts a floating-point literal to the floating-point type of `param`.
pub(crate) fn float_for(param: Option<Param>, value: f64) -> Prepared<'static> {
    match param {
        Some(Param::Value(Scalar::F32)) if (value as f32).is_finite() => {
            Prepared::inline(value as f32)
        }
        Some(Param::Value(Scalar::F64)) => Prepared::inline(value),
        _ => unfit_literal(Literal::Float),
    }
}

/// Stands in for a literal that its parameter cannot hold, so that the launch refuses it.
fn unfit_literal(literal: Literal) -> Prepared<'static> {
    Prepared::inline(0).checked_as(ArgumentType::UnfitLiteral(literal))
}
