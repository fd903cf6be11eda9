//! These are the checks that `launch!` makes rustc evaluate at compile time. A check fails by
//! panicking, and the panic becomes the compile error.
//!
//! Each check of an option returns `false`, so that the macro has a value to branch on. A check's
//! `kernel` is `None` if the launch does not name the kernel as a constant. Only the limits that
//! hold for every GPU are then checked.
#![allow(missing_docs, reason = "hidden; only the macro calls these")]

mod alias;
mod enforce;
mod failure;
mod fast_path;
mod labels;
pub(crate) mod min_arch;
mod rule;
mod size;

pub use alias::check_same_as;
pub use labels::{check_label, check_labels};
pub use size::{SizeCheck, check_size};

use crate::check::min_arch::{first_gpu_from, is_capability, not_a_capability};
use crate::kernel::Kernel;
use failure::fail;
use rule::Check;
use warpsmith_arch::Shape;
use warpsmith_arch::message::Message;

/// Checks that `min_arch` is a capability, and that the kernel exists for some target from there
/// on.
#[track_caller]
pub const fn check_min_arch(kernel: Option<Kernel>, number: i128) -> bool {
    if !is_capability(number) {
        fail(&not_a_capability(number));
    }
    let Some(kernel) = kernel else { return false };
    let gpus = kernel.entry.file().gpus;
    let floor = first_gpu_from(number as u32);
    let mut is_built_at_floor = false;
    let mut has_older_code = false;
    let mut index = 0;
    while index < gpus.len() {
        let capability = gpus[index].capability.number();
        if kernel.entry.limits_in(index).is_some() {
            if capability >= floor.number() {
                return false;
            }
            has_older_code = true;
        }
        is_built_at_floor |= capability == floor.number();
        index += 1;
    }
    // No target from `min_arch` on has the kernel. That is an error only if the build includes the
    // target that `min_arch` names. Any other build may lack the kernel only because it targets the
    // GPUs of the machine that it is made on.
    if is_built_at_floor && has_older_code {
        let mut message = Message::EMPTY;
        message
            .text("no target from sm_")
            .number(number)
            .text(" on has ")
            .text(kernel.entry.title());
        fail(message.text(" (#if __CUDA_ARCH__); lower `min_arch`, or launch another kernel"));
    }
    false
}

#[track_caller]
pub const fn check_block(kernel: Option<Kernel>, min_arch: Option<i128>, block: Shape) -> bool {
    Check::Block(block).enforce(kernel, min_arch)
}

#[track_caller]
pub const fn check_shared(kernel: Option<Kernel>, min_arch: Option<i128>, bytes: i128) -> bool {
    match kernel {
        Some(known) if bytes == 0 => {
            known.entry.demands_options() && Check::NoShared.enforce(kernel, min_arch)
        }
        _ => Check::Shared(bytes).enforce(kernel, min_arch),
    }
}

/// Checks that a kernel needs none of the options that its launch leaves out, or turns off with a
/// literal.
#[track_caller]
pub const fn check_left_out(
    kernel: Option<Kernel>,
    min_arch: Option<i128>,
    [no_cluster, no_shared, not_cooperative]: [bool; 3],
) -> bool {
    if no_cluster {
        Check::Cluster(None).enforce(kernel, min_arch);
    }
    if let Some(known) = kernel
        && known.entry.demands_options()
    {
        if no_shared {
            Check::NoShared.enforce(kernel, min_arch);
        }
        if not_cooperative {
            Check::NotCooperative.enforce(kernel, min_arch);
        }
    }
    false
}

#[track_caller]
pub const fn check_cluster(
    kernel: Option<Kernel>,
    min_arch: Option<i128>,
    cluster: Option<Shape>,
) -> bool {
    Check::Cluster(cluster).enforce(kernel, min_arch)
}

#[track_caller]
pub const fn check_cooperative(kernel: Option<Kernel>, min_arch: Option<i128>) -> bool {
    Check::Cooperative.enforce(kernel, min_arch)
}

#[track_caller]
pub const fn check_grid(
    kernel: Option<Kernel>,
    min_arch: Option<i128>,
    grid: Shape,
    cluster: Option<Shape>,
) -> bool {
    Check::Grid(grid, cluster).enforce(kernel, min_arch)
}

#[track_caller]
pub const fn check_total_threads(
    kernel: Option<Kernel>,
    min_arch: Option<i128>,
    total: Shape,
    block: Shape,
    cluster: Option<Shape>,
) -> bool {
    // The driver reads a block of 1 as the kernel's required shape, if it has one. For an unknown
    // kernel, such a block could therefore have any size.
    let block = if kernel.is_none() && matches!(block.0, [Some(1), Some(1), Some(1)]) {
        Shape::UNKNOWN
    } else {
        block
    };
    Check::TotalThreads { total, block, cluster }.enforce(kernel, min_arch)
}

/// Makes rustc instantiate the body of `checks`, and so evaluate the constants in it. This function
/// is never called.
pub fn mention<Checks: Future>(checks: Checks) {
    std::mem::forget((checks, Checks::poll as fn(_, _) -> _));
}

/// Does nothing. `launch!` calls it as the body of each `if const { check }`.
pub fn nothing() {}
