//! These are the buffers whose address and length a launch without `unsafe` can trust.
//!
//! `Borrow` recognizes the unified and pinned ones by their types. `launch::borrows` says how each
//! kind is kept alive until the kernel ends.

use super::safety::{AnyBits, Trusted, TrustedBuffer};
use crate::arguments::typed::via;
use cudarc::driver::{
    CudaSlice, CudaStream, CudaView, CudaViewMut, DeviceSlice, PinnedHostSlice, UnifiedSlice,
    UnifiedView, UnifiedViewMut,
};

/// Each line has a type, its marker in `via`, and `mut` if a kernel may write it. `$waits` tells
/// whether cudarc waits for events when `$buffer` is used.
macro_rules! trusted_buffers {
    (|$buffer:pat_param| $waits:expr; $type:ty, $via:ident $(, $mut:tt)?; $($rest:tt)*) => {
        impl<T> TrustedBuffer for $type {
            type Element = T;
            type Via = via::$via;
        }

        impl<T> Trusted<via::Buffer<T, via::$via>> for &$type {
            #[inline]
            fn waits_for_events(&self, _: &CudaStream) -> bool {
                let $buffer = &**self;
                $waits
            }
        }

        $(impl<T: AnyBits> Trusted<via::Buffer<T, via::$via>> for &$mut $type {
            #[inline]
            fn waits_for_events(&self, _: &CudaStream) -> bool {
                let $buffer = &**self;
                $waits
            }
        })?

        trusted_buffers!(|$buffer| $waits; $($rest)*);
    };
    (|$buffer:pat_param| $waits:expr;) => {};
}

// A `&mut` of `CudaView` or `UnifiedView` is left out. cudarc has no `DevicePtrMut` for them, so a
// user's crate could add an impl that returns any address.
trusted_buffers! {
    |buffer| DeviceSlice::stream(buffer).context().is_managing_stream_synchronization();
    CudaSlice<T>, Same, mut;
    CudaView<'_, T>, Same;
    CudaViewMut<'_, T>, Same, mut;
}

trusted_buffers! {
    |_| true;
    UnifiedSlice<T>, Same, mut;
    UnifiedView<'_, T>, Same;
    UnifiedViewMut<'_, T>, Same, mut;
    PinnedHostSlice<T>, Pinned, mut;
}

// A kernel whose parameters are `Dynamic` takes a buffer through cudarc's traits. These impls leave
// out `PinnedHostSlice`, for which a user's crate could implement those traits.
impl<'a, B: TrustedBuffer<Via = via::Same>, T> Trusted<via::Buffer<T, via::RunTime>> for &'a B
where
    &'a B: Trusted<via::Buffer<T, via::Same>>,
{
    #[inline]
    fn waits_for_events(&self, stream: &CudaStream) -> bool {
        Trusted::<via::Buffer<T, via::Same>>::waits_for_events(self, stream)
    }
}

impl<'a, B: TrustedBuffer<Via = via::Same>, T> Trusted<via::Buffer<T, via::RunTime>> for &'a mut B
where
    &'a mut B: Trusted<via::Buffer<T, via::Same>>,
{
    #[inline]
    fn waits_for_events(&self, stream: &CudaStream) -> bool {
        Trusted::<via::Buffer<T, via::Same>>::waits_for_events(self, stream)
    }
}
