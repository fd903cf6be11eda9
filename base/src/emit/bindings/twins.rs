//! Decides which guarded twins get a row in a file's table. Their rows follow those of all the
//! original kernels.

use warpsmith_arch::Code;
use warpsmith_model::{Kernel, Module, Variant};

/// The guarded copy of a kernel, as the bindings use it.
#[derive(Clone, Copy)]
pub(super) struct Twin<'a> {
    /// The index of the twin's row in the file's table.
    pub row: usize,
    /// The twin's variants. Some or all of the kernel's codes may have none.
    pub variants: &'a [Variant],
    /// Whether the twin may be launched without `unsafe`.
    pub is_safe: bool,
    /// Why some of the kernel's codes lack the twin, as a clause. It is empty if none does.
    pub refusal: &'a str,
}

impl Twin<'_> {
    pub fn variant_in(&self, code: Code) -> Option<&Variant> {
        self.variants.iter().find(|variant| variant.code == code)
    }
}

/// Returns the twin of each of `module.all_kernels()`. A twin that is not safe to launch is used
/// only under `WARPSMITH_GUARDS`.
pub(super) fn of(module: &Module) -> Vec<Option<Twin<'_>>> {
    let mut twins = Vec::new();
    let mut row = module.kernels.len() + module.absent.len();
    for kernel in module.all_kernels() {
        let twin = of_kernel(kernel, row, module);
        row += usize::from(twin.is_some());
        twins.push(twin);
    }
    twins
}

fn of_kernel<'a>(kernel: &Kernel, row: usize, module: &'a Module) -> Option<Twin<'a>> {
    let guards = &module.guards;
    let variants = guards.twin_of(kernel)?;
    let is_safe = guards.are_safe && module.why_unsafe(kernel).is_none();
    let is_complete = variants.len() == kernel.variants.len();
    let is_ever_launched = guards.are_everywhere && (is_complete || !variants.is_empty());
    if !is_safe && !is_ever_launched {
        return None;
    }
    let refusal = match guards.refusals.get(&kernel.symbol) {
        _ if is_complete => "",
        Some(reason) => reason,
        None => "it was built without guards",
    };
    Some(Twin { row, variants, is_safe, refusal })
}
