//! This module checks *foreign* buffers, which belong to another context than the launch.

use crate::arguments::prepared::{Prepared, borrows_of};
use crate::error::{Error, ErrorKind, Result};
use cudarc::driver::CudaContext;
use cudarc::driver::sys::{self, CUdeviceptr, CUpointer_attribute};

/// Checks each foreign buffer among the arguments. The kernel must be able to reach it, as it can
/// with peer access. The buffer is also refused if cudarc would try to record its use with an event
/// of the other context.
#[cold]
pub(crate) fn check(name: &str, context: &CudaContext, arguments: &[Prepared]) -> Result<()> {
    context.bind_to_thread()?;
    for (index, borrow) in borrows_of(arguments) {
        if !borrow.is_foreign {
            continue;
        }
        let why = if !can_reach(borrow.address) {
            "which this one cannot reach; copy it here, or launch on a stream of its own context"
        } else if borrow.has_event() && context.is_managing_stream_synchronization() {
            "and cudarc cannot order streams across contexts; copy it here, or pass a `RawPtr` and order them yourself"
        } else {
            continue;
        };
        let message = format!(
            "argument {} of {name} is a buffer of another GPU or context, {why}",
            index + 1
        );
        return Err(Error::new(ErrorKind::Arguments, message));
    }
    Ok(())
}

/// Returns whether kernels in the current context can access this address.
fn can_reach(address: CUdeviceptr) -> bool {
    // An empty buffer has the address 0, and nothing to reach.
    if address == 0 {
        return true;
    }
    let mut here: CUdeviceptr = 0;
    let attribute = CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_POINTER;
    // SAFETY: this attribute is an address, for which `here` has room.
    unsafe { sys::cuPointerGetAttribute((&raw mut here).cast(), attribute, address) }
        .result()
        .is_ok()
}
