//! [`Prepared`] is an argument that is ready for the driver, whatever its Rust type was.

use crate::arguments::argument_type::ArgumentType;
use crate::arguments::borrow::Borrow;
use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut};
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::NonNull;
use warpsmith_arch::guards::TensorMapBounds;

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

/// What an argument or a field lets the kernel reach, beyond what its borrow says.
#[derive(Clone, Copy)]
pub(crate) enum Grant<'a> {
    /// It is a value or an ordinary pointer.
    Plain,
    /// It is a buffer from `read_only`.
    ReadOnly,
    /// It is the same pointer as the argument with this index.
    SameAs(usize),
    /// It is an address, handle or map of which nothing is known. It never becomes trusted.
    Raw,
    /// It is a handle or map that leads to nothing.
    Null,
    Texture,
    Surface,
    /// It is a map of the borrowed buffer. Stores also need a borrow that is mutable.
    TensorMap(&'a TensorMapBounds),
    /// It is a struct with these references, in the order of their offsets. The `Prepared` borrows
    /// them exclusively for `'a`.
    Fields(NonNull<Vec<Field<'a>>>),
    /// It could not be prepared, so the launch is refused.
    Unfit(Flaw),
}

/// Why an argument could not be prepared.
#[derive(Clone, Copy)]
pub(crate) enum Flaw {
    /// The pointer at this offset in a struct lacks its type's alignment.
    Misaligned { offset: u32, align: u32 },
    /// A texture or surface belongs to another context than the launch.
    ForeignObject,
    /// An impl of `RefForm` that the build did not write has misplaced a field.
    Layout,
}

/// A pointer, texture, surface or tensor map within a struct argument.
pub(crate) struct Field<'a> {
    /// Its distance in bytes from the start of the argument.
    pub offset: usize,
    pub prepared: Prepared<'a>,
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
    /// The buffer that the argument is, or that its tensor map or texture lies in.
    pub(crate) borrow: Option<Borrow<'a>>,
    pub(crate) grant: Grant<'a>,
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
            grant: Grant::Plain,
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

    pub(crate) fn unfit(flaw: Flaw) -> Self {
        Self::inline(()).granting(Grant::Unfit(flaw))
    }

    #[inline]
    pub(crate) fn granting(self, grant: Grant<'a>) -> Self {
        Self { grant, ..self }
    }

    /// Makes the kernel receive `value`, in place of the address of the borrowed buffer.
    #[inline]
    pub(crate) fn with_value<T>(self, value: &'a T) -> Self {
        Self { borrowed: Some(NonNull::from(value).cast()), ..self }
    }

    #[inline]
    pub(crate) fn set_address(&mut self, address: CUdeviceptr) {
        self.inline = Inline::new(address);
    }

    #[inline]
    pub(crate) fn trusted(mut self) -> Self {
        self.trust();
        for field in self.fields_mut() {
            field.prepared.trust();
        }
        self
    }

    #[inline]
    fn trust(&mut self) {
        self.is_trusted = !matches!(self.grant, Grant::Raw);
        if let Some(borrow) = &mut self.borrow {
            borrow.trust();
        }
    }

    /// Returns whether the launch must pass this argument to `check_arguments`.
    #[inline]
    pub(crate) fn needs_checks(&self) -> bool {
        self.argument_type.is_some() || matches!(self.grant, Grant::SameAs(_) | Grant::Unfit(_))
    }

    /// Returns the references within a struct argument.
    #[inline]
    pub(crate) fn fields(&self) -> &[Field<'a>] {
        let Grant::Fields(fields) = self.grant else { return &[] };
        // SAFETY: `self` borrows the fields for `'a`.
        unsafe { fields.as_ref() }
    }

    #[inline]
    fn fields_mut(&mut self) -> &mut [Field<'a>] {
        let Grant::Fields(mut fields) = self.grant else { return &mut [] };
        // SAFETY: `self` borrows the fields exclusively for `'a`.
        unsafe { fields.as_mut() }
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

/// Returns every buffer that the arguments and their fields borrow, with the index of its argument.
#[inline]
pub(crate) fn borrows_of<'s, 'a>(
    arguments: &'s [Prepared<'a>],
) -> impl Iterator<Item = (usize, &'s Borrow<'a>)> {
    let mut arguments = arguments.iter().enumerate();
    let (mut index, mut fields) = (0, <&[Field]>::default().iter());
    // A loop stays small and fast in every launch that inlines it, which `flat_map` does not.
    std::iter::from_fn(move || {
        loop {
            let prepared = match fields.next() {
                Some(field) => &field.prepared,
                None => {
                    let (next, argument) = arguments.next()?;
                    (index, fields) = (next, argument.fields().iter());
                    argument
                }
            };
            if let Some(borrow) = &prepared.borrow {
                return Some((index, borrow));
            }
        }
    })
}

/// The counterpart of [`borrows_of`] that can change the borrows.
#[inline]
pub(crate) fn borrows_of_mut<'s, 'a>(
    arguments: &'s mut [Prepared<'a>],
) -> impl Iterator<Item = &'s mut Borrow<'a>> {
    let mut arguments = arguments.iter_mut();
    let mut fields = <&mut [Field]>::default().iter_mut();
    std::iter::from_fn(move || {
        loop {
            let prepared = match fields.next() {
                Some(field) => &mut field.prepared,
                None => arguments.next()?,
            };
            if matches!(prepared.grant, Grant::Fields(_)) {
                fields = prepared.fields_mut().iter_mut();
            } else if let Some(borrow) = &mut prepared.borrow {
                return Some(borrow);
            }
        }
    })
}

/// Returns the index of the first argument that is or has a texture or surface. No borrow keeps
/// those alive for a graph.
pub(crate) fn first_object(arguments: &[Prepared]) -> Option<usize> {
    let is_object = |each: &Prepared| matches!(each.grant, Grant::Texture | Grant::Surface);
    arguments.iter().position(|argument| {
        is_object(argument) || argument.fields().iter().any(|field| is_object(&field.prepared))
    })
}
