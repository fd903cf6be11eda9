//! A fault is an error in a running kernel, such as an illegal address. It ends the kernel's
//! context, and the driver reports it only at some later call. This module recognizes faults, and
//! remembers which launch caused one.

use super::streams::current_context_id;
use super::sync_mode;
use cudarc::driver::sys::CUresult;
use cudarc::driver::{DriverError, result};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The errors that a running kernel causes. The CUDA runtime has the same numbers for them.
const FAULTS: [CUresult; 9] = [
    CUresult::CUDA_ERROR_ILLEGAL_ADDRESS,
    CUresult::CUDA_ERROR_LAUNCH_TIMEOUT,
    CUresult::CUDA_ERROR_ASSERT,
    CUresult::CUDA_ERROR_HARDWARE_STACK_ERROR,
    CUresult::CUDA_ERROR_ILLEGAL_INSTRUCTION,
    CUresult::CUDA_ERROR_MISALIGNED_ADDRESS,
    CUresult::CUDA_ERROR_INVALID_ADDRESS_SPACE,
    CUresult::CUDA_ERROR_INVALID_PC,
    CUresult::CUDA_ERROR_LAUNCH_FAILED,
];

/// The faults that CUDA 12.0 did not have, so that cudarc may have no name for them:
/// `CUDA_ERROR_CONTAINED` and `CUDA_ERROR_TENSOR_MEMORY_LEAK`.
const NEWER_FAULTS: [i64; 2] = [226, 721];

/// A launch whose fault was seen under `WARPSMITH_SYNC`.
struct FaultedLaunch {
    /// The context's id, if the driver still gave it after the fault.
    context: Option<u64>,
    cause: DriverError,
    description: String,
}

fn faulted_launches() -> MutexGuard<'static, Vec<FaultedLaunch>> {
    static LAUNCHES: Mutex<Vec<FaultedLaunch>> = Mutex::new(Vec::new());
    LAUNCHES.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn is_fault(cause: DriverError) -> bool {
    FAULTS.contains(&cause.0) || NEWER_FAULTS.contains(&(cause.0 as i64))
}

/// Returns the fault that a status of the CUDA runtime stands for, if it is one.
pub(crate) fn of_runtime(status: i64) -> Option<DriverError> {
    if NEWER_FAULTS.contains(&status) {
        // Only the driver can make a value that cudarc's enum may lack. It repeats a context's fault
        // in each later wait.
        return result::ctx::synchronize().err().filter(|cause| is_fault(*cause));
    }
    FAULTS.into_iter().find(|fault| *fault as i64 == status).map(DriverError)
}

/// Remembers which launch made the current context fault, so that later errors can name it.
pub(crate) fn record_launch(cause: DriverError, description: String) {
    faulted_launches().push(FaultedLaunch {
        context: current_context_id().ok(),
        cause,
        description,
    });
}

/// Explains a fault: it names the launch if that was recorded, and otherwise says how to find it.
/// `reason` is the driver's text for the fault.
pub(crate) fn explain(cause: DriverError, reason: &str) -> String {
    let current = current_context_id().ok();
    for launch in faulted_launches().iter().rev() {
        let may_be_this_context =
            launch.context.is_none() || current.is_none() || launch.context == current;
        if launch.cause == cause && may_be_this_context {
            return format!("earlier, {}", launch.description);
        }
    }
    let remedy = if is_emulated() {
        "the emulator's report on the standard error names it"
    } else if matches!(sync_mode::is_on(), Ok(true)) {
        "WARPSMITH_SYNC waited for each launch of warpsmith's, so it ran in a graph or was \
         launched another way; run `cargo warpsmith sanitize` to learn which"
    } else {
        "run with WARPSMITH_SYNC=1 to learn which, and where it was launched"
    };
    format!("an earlier kernel faulted: {reason}; {remedy}")
}

/// Whether the driver is warpsmith's emulator, which says so in the name of its one GPU.
fn is_emulated() -> bool {
    let name = result::device::get(0).and_then(result::device::get_name);
    name.is_ok_and(|name| name.ends_with("(emulated)"))
}
