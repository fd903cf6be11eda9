//! Naming the kernels that `WARPSMITH_GUARDS` does not check.

use warpsmith_base::world::console::Console;
use warpsmith_model::Module;
use warpsmith_util::lists::listed;

/// How many unchecked kernels get a warning of their own. A file may have hundreds, so the rest
/// share one warning.
const MOST_EXPLAINED: usize = 5;

/// Warns of each kernel with unchecked accesses. Otherwise a run that reports no overrun would
/// suggest that such a kernel is correct.
pub(super) fn warn_of_unguarded(module: &Module, console: &Console) {
    let (source, mut explained, mut others) = (&module.source, 0, Vec::new());
    for kernel in &module.kernels {
        let Some(reason) = module.why_unchecked(kernel) else { continue };
        if explained == MOST_EXPLAINED {
            others.push(&kernel.name);
            continue;
        }
        explained += 1;
        // A kernel that has a twin is still checked against the buffers that it is passed directly.
        let extent = if module.guards.twin_of(kernel).is_some() { "all of " } else { "" };
        let name = &kernel.name;
        console.warn(format!(
            "{source}: WARPSMITH_GUARDS does not check {extent}{name}, since {reason}"
        ));
    }
    if !others.is_empty() {
        console.warn(format!("{source}: nor does it check all of {}", listed(others)));
    }
}
