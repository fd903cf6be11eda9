//! [`GraphBuffers`] are the buffers that a `Graph` can hold.

use crate::arguments::prepared::Prepared;
use cudarc::driver::{CudaSlice, CudaStream, CudaView, CudaViewMut};
use std::slice::IterMut;
use std::sync::Arc;

/// The buffers that a [`Graph`](crate::Graph) holds: one buffer, a tuple of up to 12, or a `Vec`.
/// Tuples and `Vec`s may be nested.
///
/// | The graph holds | Its work may | The closure gets | `buffers()` gives |
/// |---|---|---|---|
/// | A `&` of a `CudaSlice` or view, a `CudaView`, or an `Arc<CudaSlice>` | Read it | `&CudaView` | `CudaView` |
/// | A `CudaSlice` or `CudaViewMut`, or a `&mut` of one | Read and write it | `&mut CudaViewMut` | `CudaViewMut` |
///
/// No other crate can implement this trait.
#[diagnostic::on_unimplemented(
    message = "a graph cannot hold `{Self}`",
    label = "expected a `CudaSlice`, `CudaView` or `CudaViewMut`, a reference to one, or a tuple or `Vec` of those",
    note = "copy unified, pinned and ordinary host memory to or from a held buffer between launches"
)]
pub trait GraphBuffers: Held {}

/// The types in which a graph hands its buffers out. They are apart from the methods of [`Held`],
/// because rustc would demand `Self: 'v` there, which a closure for every `'v` can only meet with
/// buffers that live for ever.
#[doc(hidden)]
pub trait Shapes {
    /// A view of each buffer.
    type Views<'v>;
    /// A reference to each view.
    type Lent<'v>;
}

/// No other crate can name this trait, and so none can implement [`GraphBuffers`].
#[doc(hidden)]
pub trait Held: Shapes {
    fn views(&mut self) -> Self::Views<'_>;

    /// Borrows each buffer for work on `stream`, as a launch would.
    fn borrow_all<'a>(&'a mut self, stream: &'a CudaStream, all: &mut Vec<Prepared<'a>>);

    /// Makes views of the stand-ins, which are in the order of [`borrow_all`](Self::borrow_all).
    ///
    /// # Safety
    ///
    /// Each stand-in must have the bytes of its buffer.
    unsafe fn views_of<'v>(&self, stand_ins: &mut IterMut<'v, CudaSlice<u8>>) -> Self::Views<'v>;

    fn lend<'v>(views: &'v mut Self::Views<'v>) -> Self::Lent<'v>;
}

const HAS_STAND_IN: &str = "each buffer has a stand-in of its size";

/// Implements the traits for buffers that are only read. `$buffer` is cudarc's buffer in `$this`.
macro_rules! shared {
    ($($type:ty, |$this:ident| $buffer:expr;)*) => {$(
        impl<T: 'static> GraphBuffers for $type {}

        impl<T: 'static> Shapes for $type {
            type Views<'v> = CudaView<'v, T>;
            type Lent<'v> = &'v CudaView<'v, T>;
        }

        impl<T: 'static> Held for $type {
            fn views(&mut self) -> CudaView<'_, T> {
                self.slice(..)
            }

            fn borrow_all<'a>(&'a mut self, stream: &'a CudaStream, all: &mut Vec<Prepared<'a>>) {
                let $this = self;
                all.push(Prepared::buffer(&$buffer, stream).trusted());
            }

            unsafe fn views_of<'v>(&self, stand_ins: &mut IterMut<'v, CudaSlice<u8>>) -> CudaView<'v, T> {
                // SAFETY: the stand-in's bytes are this buffer's elements.
                stand_ins.next().and_then(|bytes| unsafe { bytes.transmute(self.len()) }).expect(HAS_STAND_IN)
            }

            fn lend<'v>(view: &'v mut CudaView<'v, T>) -> &'v CudaView<'v, T> {
                view
            }
        }
    )*};
}

/// The counterpart of `shared!` for buffers that may be written.
macro_rules! exclusive {
    ($($type:ty, |$this:ident| $buffer:expr;)*) => {$(
        impl<T: 'static> GraphBuffers for $type {}

        impl<T: 'static> Shapes for $type {
            type Views<'v> = CudaViewMut<'v, T>;
            type Lent<'v> = &'v mut CudaViewMut<'v, T>;
        }

        impl<T: 'static> Held for $type {
            fn views(&mut self) -> CudaViewMut<'_, T> {
                self.slice_mut(..)
            }

            fn borrow_all<'a>(&'a mut self, stream: &'a CudaStream, all: &mut Vec<Prepared<'a>>) {
                let $this = self;
                all.push(Prepared::buffer_mut(&mut $buffer, stream).trusted());
            }

            unsafe fn views_of<'v>(&self, stand_ins: &mut IterMut<'v, CudaSlice<u8>>) -> CudaViewMut<'v, T> {
                // SAFETY: the stand-in's bytes are this buffer's elements.
                stand_ins.next().and_then(|bytes| unsafe { bytes.transmute_mut(self.len()) }).expect(HAS_STAND_IN)
            }

            fn lend<'v>(view: &'v mut CudaViewMut<'v, T>) -> &'v mut CudaViewMut<'v, T> {
                view
            }
        }
    )*};
}

shared! {
    &CudaSlice<T>, |this| **this;
    &CudaView<'_, T>, |this| **this;
    &CudaViewMut<'_, T>, |this| **this;
    Arc<CudaSlice<T>>, |this| **this;
    CudaView<'_, T>, |this| *this;
}

exclusive! {
    &mut CudaSlice<T>, |this| **this;
    &mut CudaViewMut<'_, T>, |this| **this;
    CudaSlice<T>, |this| *this;
    CudaViewMut<'_, T>, |this| *this;
}

impl<B: GraphBuffers> GraphBuffers for Vec<B> {}

impl<B: Shapes> Shapes for Vec<B> {
    type Views<'v> = Vec<B::Views<'v>>;
    type Lent<'v> = Vec<B::Lent<'v>>;
}

impl<B: Held> Held for Vec<B> {
    fn views(&mut self) -> Self::Views<'_> {
        self.iter_mut().map(B::views).collect()
    }

    fn borrow_all<'a>(&'a mut self, stream: &'a CudaStream, all: &mut Vec<Prepared<'a>>) {
        for buffers in self {
            buffers.borrow_all(stream, all);
        }
    }

    unsafe fn views_of<'v>(&self, stand_ins: &mut IterMut<'v, CudaSlice<u8>>) -> Self::Views<'v> {
        // SAFETY: the elements take their stand-ins in the order of `borrow_all`.
        self.iter().map(|buffers| unsafe { buffers.views_of(stand_ins) }).collect()
    }

    fn lend<'v>(views: &'v mut Self::Views<'v>) -> Self::Lent<'v> {
        views.iter_mut().map(B::lend).collect()
    }
}

/// Implements the traits for the tuple of the names in brackets. It then moves the next name into
/// the brackets, and repeats.
macro_rules! tuples {
    ([$($name:ident $index:tt)*] $($rest:tt)*) => {
        impl<$($name: GraphBuffers),*> GraphBuffers for ($($name,)*) {}

        impl<$($name: Shapes),*> Shapes for ($($name,)*) {
            type Views<'v> = ($($name::Views<'v>,)*);
            type Lent<'v> = ($($name::Lent<'v>,)*);
        }

        #[allow(unused_variables, clippy::unused_unit, reason = "the first tuple is empty")]
        impl<$($name: Held),*> Held for ($($name,)*) {
            fn views(&mut self) -> Self::Views<'_> {
                ($(self.$index.views(),)*)
            }

            fn borrow_all<'a>(&'a mut self, stream: &'a CudaStream, all: &mut Vec<Prepared<'a>>) {
                $(self.$index.borrow_all(stream, all);)*
            }

            unsafe fn views_of<'v>(&self, stand_ins: &mut IterMut<'v, CudaSlice<u8>>) -> Self::Views<'v> {
                // SAFETY: the fields take their stand-ins in the order of `borrow_all`.
                ($(unsafe { self.$index.views_of(stand_ins) },)*)
            }

            fn lend<'v>(views: &'v mut Self::Views<'v>) -> Self::Lent<'v> {
                ($($name::lend(&mut views.$index),)*)
            }
        }

        tuples!(@next [$($name $index)*] $($rest)*);
    };
    (@next [$($done:tt)*]) => {};
    (@next [$($done:tt)*] $name:ident $index:tt $($rest:tt)*) => {
        tuples!([$($done)* $name $index] $($rest)*);
    };
}

tuples!([] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
