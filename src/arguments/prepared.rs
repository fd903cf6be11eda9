//! [`Prepared`] is an argument that is ready for the driver, whatever its Rust type was.

use crate::arguments::argument_type::ArgumentType;
use crate::arguments::borrow::Borrow;
use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut};
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

/// Holds a value of up to 16 bytes in place, such as a number or an address.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(crate) struct Inline(MaybeUninit<[u8; 16]>);

impl Inline {
    #[inline]
    pub(crate) fn new<T>(value: T) -> Self {
        const {
            assert!(
                size_of::<T>() <= 16,
                "a DynArg holds at most 16 bytes; pass a larger struct as it is"
            )
        };
        let mut inline = Self(MaybeUninit::zeroed());
        // SAFETY: the value fits, as asserted, and the write does not need alignment.
        unsafe { inline.0.as_mut_ptr().cast::<T>().write_unaligned(value) };
        inline
    }
}

/// One argument of a launch. This type has no type parameter and no destructor, which keeps a
/// launch cheap for rustc to check.
#[doc(hidden)]
pub struct Prepared<'a> {
    inline: Inline,
    /// Points to the value in the caller's memory, which is borrowed for `'a`. If this is `None`,
    /// the value is in `inline`.
    borrowed: Option<NonNull<c_void>>,
    /// The argument's type, if the launch must still check it. It is `None` if the compiler has
    /// checked it.
    pub(crate) argument_type: Option<ArgumentType>,
    /// The buffer that the argument is, if it is one.
    pub(crate) borrow: Option<Borrow<'a>>,
    /// Whether the argument's type is `Trusted`, so that a launch without `unsafe` takes it.
    pub(crate) is_trusted: bool,
    /// Whether this is a placeholder for a buffer that was not prepared, because the stream is
    /// being captured. The launch is then refused.
    pub(crate) is_skipped_for_capture: bool,
}

impl<'a> Prepared<'a> {
    #[inline]
    pub(crate) fn inline<T>(value: T) -> Self {
        Self {
            inline: Inline::new(value),
            borrowed: None,
            argument_type: None,
            borrow: None,
            is_trusted: false,
            is_skipped_for_capture: false,
        }
    }

    #[inline]
    pub(crate) fn skipped_for_capture() -> Self {
        Self { is_skipped_for_capture: true, ..Self::inline(()) }
    }

    #[inline]
    pub(crate) fn address(address: CUdeviceptr) -> Self {
        Self::inline(address)
    }

    #[inline]
    pub(crate) fn borrowed<T: ?Sized>(value: &'a T) -> Self {
        // The driver reads one byte for an empty struct, but the Rust value has no bytes. The
        // driver is therefore pointed at `inline` instead.
        let borrowed =
            if size_of_val(value) > 0 { Some(NonNull::from(value).cast()) } else { None };
        Self { borrowed, ..Self::inline(()) }
    }

    #[inline]
    pub(crate) fn buffer<T>(buffer: &'a impl DevicePtr<T>, stream: &'a CudaStream) -> Self {
        Self::of_borrow(Borrow::shared(buffer, stream))
    }

    #[inline]
    pub(crate) fn buffer_mut<T>(
        buffer: &'a mut impl DevicePtrMut<T>,
        stream: &'a CudaStream,
    ) -> Self {
        Self::of_borrow(Borrow::exclusive(buffer, stream))
    }

    #[inline]
    pub(crate) fn of_borrow(borrow: Borrow<'a>) -> Self {
        let address = Self::address(borrow.address);
        Self { borrow: Some(borrow), ..address }
    }

    #[inline]
    pub(crate) fn trusted(mut self) -> Self {
        self.is_trusted = true;
        if let Some(borrow) = &mut self.borrow {
            borrow.trust();
        }
        self
    }

    /// Marks the argument, so that the launch checks at run time that `argument_type` fits the
    /// parameter.
    #[inline]
    pub(crate) fn checked_as(self, argument_type: ArgumentType) -> Self {
        Self { argument_type: Some(argument_type), ..self }
    }

    /// Returns the pointer from which the driver reads the value. It is valid until `self` moves.
    #[inline]
    pub(crate) fn pointer(&self) -> *mut c_void {
        self.borrowed.unwrap_or(NonNull::from(&self.inline).cast()).as_ptr()
    }

    /// Returns the device address of an argument that was prepared for a pointer parameter.
    #[inline]
    pub(crate) fn as_address(&self) -> CUdeviceptr {
        // SAFETY: all 16 bytes of `inline` can be read, since `Inline::new` zeroes those that the
        // value does not fill, and an address has no padding.
        unsafe { self.inline.0.as_ptr().cast::<CUdeviceptr>().read() }
    }
}

/// Returns every buffer that the arguments borrow, with the index of its argument.
#[inline]
pub(crate) fn borrows_of<'s, 'a>(
    arguments: &'s [Prepared<'a>],
) -> impl Iterator<Item = (usize, &'s Borrow<'a>)> {
    let indexed = arguments.iter().enumerate();
    indexed.filter_map(|(index, argument)| Some((index, argument.borrow.as_ref()?)))
}

/// The counterpart of [`borrows_of`] that can change the borrows.
#[inline]
pub(crate) fn borrows_of_mut<'s, 'a>(
    arguments: &'s mut [Prepared<'a>],
) -> impl Iterator<Item = &'s mut Borrow<'a>> {
    arguments.iter_mut().filter_map(|argument| argument.borrow.as_mut())
}
