//! Adapts a build to the emulator, which runs PTX and names source lines in its findings.
//!
//! The targets and the bindings stay those of a machine that has the emulated GPU. A launch that
//! would not compile there, or a file that has no code for that GPU, fails here in the same way.

use super::unit::Unit;
use crate::world::console::Console;
use warpsmith_arch::{Code, ComputeCapability};
use warpsmith_model::Product;

/// Gives each file line information, and has its image keep the PTX of the code that `gpu` would
/// run. `name` is the build's.
pub(super) fn prepare(
    name: &str,
    product: Product,
    gpu: ComputeCapability,
    units: &mut [Unit],
    console: &Console,
) {
    if product.is_library() {
        console.warn(format!(
            "`{name}` is a static library, so the emulator will refuse its calls of the CUDA \
             runtime; to emulate its kernels, build them as a fat binary and start them with \
             `launch!`"
        ));
    }
    for unit in units {
        unit.flags.record_lines();
        if !product.is_library()
            && let Some(index) = Code::best_for(&unit.codes, gpu)
            && !unit.codes.contains(&Code::Ptx(unit.codes[index].target()))
        {
            unit.emulated_code = Some(unit.codes[index]);
        }
    }
}
