//! This module checks the demands of a kernel that no type can enforce: the options that it needs,
//! and the alignment of its buffers.

use super::submit::refusal;
use crate::arguments::prepared::Prepared;
use crate::error::{Error, Result};
use crate::kernel::table::Entry;
use crate::loading::loaded::LoadedKernel;
use warpsmith_arch::abi::Param;

/// Checks a launch that has one argument for each parameter. `shared` is `None` if the launch
/// computes it at run time. Such a value is not checked, since a computed 0 may be intended.
#[inline(never)]
pub(super) fn check(
    entry: Entry,
    loaded: &LoadedKernel,
    arguments: &[Prepared],
    shared: Option<i128>,
    is_cooperative: bool,
) -> Result<()> {
    if entry.demands_options() {
        let refuse = |violation| refusal(loaded, violation);
        loaded.limits().check_grid_sync(is_cooperative).map_err(refuse)?;
        if let Some(bytes) = shared {
            loaded.limits().check_shared_is_given(bytes).map_err(refuse)?;
        }
    }
    for (index, argument) in arguments.iter().enumerate() {
        if let Some(exact) = entry.exact(index)
            && matches!(entry.param(index), Some(Param::Const(_) | Param::Mut(_)))
            && argument.as_address() & (exact.align - 1) != 0
        {
            let address = argument.as_address();
            return Err(Error::misaligned(&entry.titled_signature(), index, address, exact.align));
        }
    }
    Ok(())
}
