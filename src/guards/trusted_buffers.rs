//! These are the buffers whose address and length a launch without `unsafe` can trust.

use super::safety::{AnyBits, Trusted};
use crate::arguments::typed::via;
use cudarc::driver::{CudaSlice, CudaView, CudaViewMut, DeviceSlice};

macro_rules! trusted_buffers {
    ($([$($element:tt)*] $type:ty;)*) => {$(
        impl<$($element)*, Via> Trusted<via::Buffer<T, Via>> for $type {
            #[inline]
            fn waits_for_events(&self) -> bool {
                DeviceSlice::stream(&**self).context().is_managing_stream_synchronization()
            }
        }
    )*};
}

// `&mut CudaView` is left out. cudarc has no `DevicePtrMut` for it, so a user's crate could add an
// impl that returns any address.
trusted_buffers! {
    [T] &CudaSlice<T>;
    [T] &CudaView<'_, T>;
    [T] &CudaViewMut<'_, T>;
    [T: AnyBits] &mut CudaSlice<T>;
    [T: AnyBits] &mut CudaViewMut<'_, T>;
}
