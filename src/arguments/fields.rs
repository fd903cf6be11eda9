//! This module *lowers* a generated `NameRef` struct: it writes the bytes of the plain C++ struct,
//! and prepares each of its references as if that were an argument.
//!
//! # Why this is sound
//!
//! The bindings implement [`RefForm`] in the user's crate, so any crate can, and nothing here trusts
//! an impl. An impl only says at which offsets its fields go:
//!
//! - Only this crate's own field types can add a reference, and each brings its own borrow.
//! - The twin's bounds come from those borrows and not from the bytes. A reference of the twin that
//!   finds no field of its kind at its offset gets no bounds in a safe launch.
//! - The GPU does read a tensor map's extent from its bytes. Each write must therefore start after
//!   the end of the previous one, so that nothing overwrites a map.
//! - A write must end within the plain struct, whose size is that of the parameter.

use crate::arguments::argument_type::ArgumentType;
use crate::arguments::dynamic::{DynArg, Dynamic};
use crate::arguments::list::{Item, Listed, listed};
use crate::arguments::prepared::{Field, Flaw, Grant, Prepared};
use crate::arguments::typed::{Argument, fits, via};
use crate::guards::safety::Trusted;
use cudarc::driver::CudaStream;
use std::fmt;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

/// The form of a C++ type that borrows what its references lead to.
#[doc(hidden)]
#[diagnostic::on_unimplemented(message = "`{Self}` is not the `Ref` form of a C++ struct")]
pub trait RefForm {
    /// The type that has the C++ layout.
    type Plain: Copy + 'static;

    /// Adds each field to `to`, in the order of their offsets.
    fn lower<'s>(&'s mut self, to: &mut Lowering<'s, '_>);

    /// Copies the values of `plain`, and makes each reference null.
    fn without_references(plain: Self::Plain) -> Self;
}

impl<F: RefForm, const N: usize> RefForm for [F; N] {
    type Plain = [F::Plain; N];

    fn lower<'s>(&'s mut self, to: &mut Lowering<'s, '_>) {
        for (index, element) in self.iter_mut().enumerate() {
            to.field(index * size_of::<F::Plain>(), element);
        }
    }

    fn without_references(plain: Self::Plain) -> Self {
        plain.map(F::without_references)
    }
}

/// The memory in which a lowered struct stays during a launch. A `Prepared` owns nothing, and a
/// `NameRef` can have no hidden field, so each reference has a room and the first one's is used.
///
/// The type has no lifetime, so that its destructor does not prolong the borrows of a `NameRef`.
#[derive(Default)]
pub(crate) struct Room(Option<Box<Lowered>>);

#[derive(Default)]
struct Lowered {
    bytes: Vec<MaybeUninit<u8>>,
    /// These are valid only while the launch that wrote them borrows the room.
    fields: Vec<Field<'static>>,
}

// SAFETY: the contents are used only by the launch that wrote them, through a `&mut` of the room.
// Dropping them only frees memory.
unsafe impl Send for Room {}
// SAFETY: a `&Room` gives access to nothing.
unsafe impl Sync for Room {}

impl Room {
    pub(crate) const EMPTY: Self = Self(None);
}

impl fmt::Debug for Room {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

/// The state of lowering one argument, which is borrowed for `'s`.
#[doc(hidden)]
pub struct Lowering<'s, 'b> {
    pub(crate) stream: &'s CudaStream,
    bytes: &'b mut [MaybeUninit<u8>],
    /// The offset of the struct, array or reference that is being lowered.
    start: usize,
    /// The offset at which the last write ended.
    written: usize,
    /// The room of the first reference.
    lowered: Option<&'s mut Lowered>,
    flaw: Option<Flaw>,
}

impl<'s> Lowering<'s, '_> {
    /// Adds a field that has no reference in it.
    #[inline]
    pub fn value<T: Copy>(&mut self, offset: usize, value: &T) {
        // SAFETY: any bytes of a live value, padding too, are valid as `MaybeUninit<u8>`.
        let bytes =
            unsafe { std::slice::from_raw_parts(std::ptr::from_ref(value).cast(), size_of::<T>()) };
        self.write(offset, bytes);
    }

    /// Adds a field that is a reference, or has one in it.
    #[inline]
    pub fn field(&mut self, offset: usize, field: &'s mut impl RefForm) {
        let outer = self.start;
        self.start = outer.saturating_add(offset);
        field.lower(self);
        self.start = outer;
    }

    fn write(&mut self, offset: usize, bytes: &[MaybeUninit<u8>]) {
        let start = self.start.saturating_add(offset);
        let end = start.saturating_add(bytes.len());
        if start < self.written || end > self.bytes.len() {
            self.flaw = Some(Flaw::Layout);
            return;
        }
        self.bytes[start..end].copy_from_slice(bytes);
        self.written = end;
    }

    /// Adds a reference. The kernel receives `value` for it, and `prepared` says what it leads to.
    pub(crate) fn reference<T: Copy>(
        &mut self,
        value: &T,
        prepared: Prepared<'s>,
        room: &'s mut Room,
    ) {
        self.value(0, value);
        if let Grant::Unfit(flaw) = prepared.grant {
            self.flaw = Some(flaw);
        }
        let lowered = self.lowered.get_or_insert_with(|| {
            let lowered = room.0.get_or_insert_default();
            lowered.fields.clear();
            lowered
        });
        let field = Field { offset: self.start, prepared };
        // SAFETY: the room is borrowed for `'s`, and its next user clears it before reading it.
        lowered.fields.push(unsafe { std::mem::transmute::<Field<'s>, Field<'static>>(field) });
    }

    /// Refuses the launch unless the pointer that is being lowered has this alignment.
    pub(crate) fn demand_alignment(&mut self, address: u64, align: usize) {
        if !address.is_multiple_of(align as u64) {
            self.flaw = Some(Flaw::Misaligned { offset: self.start as u32, align: align as u32 });
        }
    }

    fn finish(self) -> Prepared<'s> {
        let (Some(lowered), None) = (self.lowered, self.flaw) else {
            return Prepared::unfit(self.flaw.unwrap_or(Flaw::Layout));
        };
        lowered.bytes.clear();
        lowered.bytes.extend_from_slice(self.bytes);
        let fields = Grant::Fields(NonNull::from(&mut lowered.fields));
        Prepared::borrowed(&*lowered.bytes).granting(fields)
    }
}

pub(crate) fn prepare<'s, R: RefForm>(form: &'s mut R, stream: &'s CudaStream) -> Prepared<'s> {
    let mut plain = MaybeUninit::<R::Plain>::zeroed();
    // SAFETY: the slice covers exactly `plain`, which may hold any bytes.
    let bytes =
        unsafe { std::slice::from_raw_parts_mut(plain.as_mut_ptr().cast(), size_of::<R::Plain>()) };
    let mut to = Lowering { stream, bytes, start: 0, written: 0, lowered: None, flaw: None };
    form.lower(&mut to);
    to.finish()
}

fits! {
    [P, R: RefForm<Plain = P>] R as P, via::Fields => |form, stream| prepare(form, stream);
    [P, R: RefForm<Plain = P>] &mut R as P, via::Fields<via::Reference> => |form, stream| prepare(*form, stream);
    [R: RefForm] R as Dynamic, via::Fields<via::RunTime> =>
        |form, stream| prepare(form, stream).checked_as(ArgumentType::value::<R::Plain>());
    [R: RefForm] &mut R as Dynamic, via::Fields<(via::RunTime, via::Reference)> =>
        |form, stream| prepare(*form, stream).checked_as(ArgumentType::value::<R::Plain>());
}

impl<A, How> Trusted<via::Fields<How>> for A {
    #[inline]
    fn waits_for_events(&self, stream: &CudaStream) -> bool {
        stream.context().is_managing_stream_synchronization()
    }
}

listed! {
    ['a, R: RefForm + Send] &'a mut R, via::Fields => |form| DynArg::of_form(form).into_item();
}

impl<'a> DynArg<'a> {
    fn of_form<R: RefForm + Send>(form: &'a mut R) -> Self {
        unsafe fn prepare_erased<R: RefForm>(form: *mut (), stream: &CudaStream) -> Prepared<'_> {
            // SAFETY: the caller passes the `&mut R` that was stored, with a lifetime within that
            // reference's own. The result borrows from the struct only for that lifetime.
            unsafe { std::mem::transmute(prepare(&mut *form.cast::<R>(), stream)) }
        }
        let argument_type = ArgumentType::value::<R::Plain>();
        // SAFETY: the function takes this pointer, which is a `&'a mut R` with `R: Send`.
        unsafe { Self::erased(std::ptr::from_mut(form).cast(), prepare_erased::<R>, argument_type) }
    }
}
