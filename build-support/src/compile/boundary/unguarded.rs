//! Naming the kernels that `WARPSMITH_GUARDS` does not check.

use crate::world::console::Console;
use warpsmith_inspect::metadata::{Kernel, Module};

/// `WARPSMITH_GUARDS` finds nothing in these, which must not pass for a clean bill.
pub(crate) fn warn_of_unguarded(module: &Module, console: &Console) {
    const MOST_NAMED: usize = 5;
    let refused = |kernel: &Kernel| {
        Some(format!("{}, since {}", kernel.name, module.guards.refusals.get(&kernel.symbol)?))
    };
    let all: Vec<String> = module.kernels.iter().filter_map(refused).collect();
    for each in all.iter().take(MOST_NAMED) {
        console.warn(format!("{}: WARPSMITH_GUARDS does not check {each}", module.source));
    }
    if all.len() > MOST_NAMED {
        let more = all.len() - MOST_NAMED;
        console.warn(format!(
            "{}: nor {more} more; `cargo warpsmith report` lists them",
            module.source
        ));
    }
}
