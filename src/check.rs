//! The checks that `launch!` runs in the compiler. Each fails by a panic, which becomes the error.
//!
//! They return `false`, so that the macro has something to branch on.
#![allow(missing_docs, reason = "hidden; only the macro calls these")]

use crate::Kernel;
use crate::table::Entry;
use std::marker::PhantomData;
use warpsmith_arch::abi::Column;
use warpsmith_arch::message::Message;
use warpsmith_arch::{Code, ComputeCapability, KernelLimits, Limits, Shape, Target, Violation};

/// One part of a launch, with what is known of the parts that it depends on.
enum Question {
    Block(Shape),
    Shared(i128),
    Cluster(Option<Shape>),
    Grid(Shape, Option<Shape>),
    TotalThreads { total: Shape, block: Shape, cluster: Option<Shape> },
}

impl Question {
    const fn ask(&self, kernel: &KernelLimits, gpu: &Limits) -> Result<(), Violation> {
        match self {
            Self::Block(block) => kernel.check_block(gpu, block),
            Self::Shared(bytes) => kernel.check_shared(gpu, *bytes),
            Self::Cluster(cluster) => kernel.check_cluster(gpu, cluster.as_ref()),
            Self::Grid(grid, cluster) => kernel.check_grid(gpu, grid, cluster.as_ref()),
            Self::TotalThreads { total, block, cluster } => {
                match kernel.covering_grid(total, block, cluster.as_ref()) {
                    Ok(grid) if grid.is_empty() => Ok(()),
                    Ok(grid) => kernel.check_grid(gpu, &grid, cluster.as_ref()),
                    Err(violation) => Err(violation),
                }
            }
        }
    }

    /// Whether it lies within the bounds that the rules gave when the bindings were written. That
    /// is nearly every launch, and spares rustc's slow interpreter the rules for each target.
    const fn is_plainly_within(&self, entry: Entry) -> bool {
        let most_threads = entry.get(Column::PlainThreads) as i128;
        match self {
            _ if most_threads == 0 => false,
            Self::Block(block) => {
                matches!(volume_within(block, Limits::WIDEST.block), Some(threads) if threads <= most_threads)
            }
            Self::Shared(bytes) => 0 <= *bytes && *bytes <= entry.get(Column::PlainShared) as i128,
            Self::Cluster(None) => true,
            // A grid has no more blocks than threads.
            Self::Grid(extent, None) | Self::TotalThreads { total: extent, cluster: None, .. } => {
                volume_within(extent, Limits::WIDEST.grid).is_some()
            }
            _ => false,
        }
    }

    /// Asks every target that has the kernel, and reports the strictest, so that the value which
    /// the error offers suits them all.
    #[track_caller]
    const fn enforce(&self, kernel: Option<Kernel>, min_arch: Option<i128>) -> bool {
        let Some(kernel) = kernel else {
            return self.enforce_for_any_gpu("this kernel");
        };
        let entry = kernel.entry;
        if has_own_code(entry, min_arch) && self.is_plainly_within(entry) {
            return false;
        }
        let floor = match min_arch {
            Some(number) if is_capability(number) => Some(first_gpu_from(number as u32)),
            // `check_min_arch` reports that.
            Some(_) => return false,
            None => None,
        };
        let codes = entry.file().codes;
        let mut strictest: Option<(Violation, &KernelLimits, Target)> = None;
        let mut was_asked = false;
        let mut index = 0;
        while index < codes.len() {
            let at_floor;
            let mut gpu = &entry.file().gpus[index];
            let mut applies = true;
            if let Some(floor) = floor
                && gpu.capability.number() < floor.number()
            {
                // Older code counts if it is what a GPU at the floor would run.
                applies = matches!(Code::best_for(codes, floor), Some(best) if best == index);
                at_floor = Limits::or_guess(floor);
                gpu = &at_floor;
            }
            if applies && let Some(limits) = entry.limits_in(index) {
                was_asked = true;
                if let Err(violation) = self.ask(limits, gpu)
                    && !matches!(strictest, Some((known, ..)) if known.limit <= violation.limit)
                {
                    strictest = Some((
                        violation,
                        limits,
                        Target { capability: gpu.capability, ..codes[index].target() },
                    ));
                }
            }
            index += 1;
        }
        match strictest {
            Some((violation, limits, target)) => {
                fail(&violation.explain(entry.name(), limits, Some(target)))
            }
            None => !was_asked && self.enforce_for_any_gpu(entry.name()),
        }
    }

    #[track_caller]
    const fn enforce_for_any_gpu(&self, name: &str) -> bool {
        // Whether a grid counts blocks or clusters is up to the kernel.
        let mut kernel = KernelLimits::NONE;
        kernel.grid_counts_clusters = true;
        match self.ask(&kernel, Limits::WIDEST) {
            Err(violation) => fail(&violation.explain(name, &kernel, None)),
            Ok(()) => false,
        }
    }
}

/// Whether a GPU at `min_arch`, if one is given, has machine code of its own capability. If not, it
/// runs older code, whose plain bounds are those of another GPU.
const fn has_own_code(entry: Entry, min_arch: Option<i128>) -> bool {
    let Some(number) = min_arch else { return true };
    let mut codes = entry.file().codes;
    while let [code, later @ ..] = codes {
        if matches!(code, Code::Machine(target) if target.capability.number() as i128 == number) {
            return true;
        }
        codes = later;
    }
    false
}

/// The product of the known axes, if each is from 1 to its `most`.
const fn volume_within(shape: &Shape, most: [u32; 3]) -> Option<i128> {
    let mut volume = 1;
    let mut axis = 0;
    while axis < 3 {
        match shape.0[axis] {
            None | Some(1) => {}
            Some(size) if 1 < size && size <= most[axis] as i128 => volume *= size,
            Some(_) => return None,
        }
        axis += 1;
    }
    Some(volume)
}

#[track_caller]
const fn fail(message: &Message) -> ! {
    panic!("{}", message.as_str())
}

/// The lowest known capability from this number on, or the number itself beyond them all.
const fn first_gpu_from(number: u32) -> ComputeCapability {
    let mut candidate = number;
    while candidate < number + 20 {
        if ComputeCapability::from_number(candidate).is_valid() {
            return ComputeCapability::from_number(candidate);
        }
        candidate += 1;
    }
    ComputeCapability::from_number(number)
}

pub(crate) const fn is_capability(number: i128) -> bool {
    20 <= number && number < 300
}

pub(crate) const fn not_a_capability(number: i128) -> Message {
    let mut message = Message::EMPTY;
    message
        .text("min_arch of ")
        .number(number)
        .text(" is not a capability; write 90 for 9.0, 120 for 12.0");
    message
}

#[track_caller]
pub const fn check_min_arch(kernel: Option<Kernel>, number: i128) -> bool {
    if !is_capability(number) {
        fail(&not_a_capability(number));
    }
    let Some(kernel) = kernel else { return false };
    let gpus = kernel.entry.file().gpus;
    let mut has_newer_code = false;
    let mut index = 0;
    while index < gpus.len() {
        if gpus[index].capability.number() as i128 >= number {
            if kernel.entry.limits_in(index).is_some() {
                return false;
            }
            has_newer_code = true;
        }
        index += 1;
    }
    // A build for older GPUs alone is no mistake: it never reaches this launch.
    if has_newer_code && !kernel.runs_on(first_gpu_from(number as u32)) {
        let mut message = Message::EMPTY;
        message.text("no target from sm_").number(number).text(" on has ").text(kernel.name());
        fail(message.text(" (#if __CUDA_ARCH__); lower `min_arch`, or launch another kernel"));
    }
    false
}

#[track_caller]
pub const fn check_block(kernel: Option<Kernel>, min_arch: Option<i128>, block: Shape) -> bool {
    Question::Block(block).enforce(kernel, min_arch)
}

#[track_caller]
pub const fn check_shared(kernel: Option<Kernel>, min_arch: Option<i128>, bytes: i128) -> bool {
    Question::Shared(bytes).enforce(kernel, min_arch)
}

#[track_caller]
pub const fn check_cluster(
    kernel: Option<Kernel>,
    min_arch: Option<i128>,
    cluster: Option<Shape>,
) -> bool {
    Question::Cluster(cluster).enforce(kernel, min_arch)
}

#[track_caller]
pub const fn check_grid(
    kernel: Option<Kernel>,
    min_arch: Option<i128>,
    grid: Shape,
    cluster: Option<Shape>,
) -> bool {
    Question::Grid(grid, cluster).enforce(kernel, min_arch)
}

#[track_caller]
pub const fn check_total_threads(
    kernel: Option<Kernel>,
    min_arch: Option<i128>,
    total: Shape,
    block: Shape,
    cluster: Option<Shape>,
) -> bool {
    // A block of 1 may stand for the required shape of a kernel that is not known here.
    let block = if kernel.is_none() && matches!(block.0, [Some(1), Some(1), Some(1)]) {
        Shape::UNKNOWN
    } else {
        block
    };
    Question::TotalThreads { total, block, cluster }.enforce(kernel, min_arch)
}

/// Shows that an argument of type `A` has the size of the struct that it is passed for, if any.
pub struct SizeCheck<A, Via>(PhantomData<fn(A, Via)>);

impl<A, Via> SizeCheck<A, Via> {
    pub const NOT_NEEDED: Self = Self(PhantomData);
}

#[track_caller]
pub const fn check_size<A, Via>(kernel: Option<Kernel>, index: usize) -> SizeCheck<A, Via> {
    let expected = size_of::<Via>();
    if expected > 0 && !crate::argument::fills(size_of::<A>(), expected) {
        let mut message = Message::EMPTY;
        message
            .text("argument ")
            .number(index as i128 + 1)
            .text(" has ")
            .number(size_of::<A>() as i128);
        message.text(" bytes, but its parameter has ").number(expected as i128);
        if let Some(kernel) = kernel {
            message.text(" in ").text(kernel.signature());
        }
        fail(message.text("; give the Rust type #[repr(C)] and the same fields"));
    }
    SizeCheck::NOT_NEEDED
}

/// Never runs. It makes the compiler instantiate the body of `checks`.
pub fn mention<Checks: Future>(checks: Checks) {
    std::mem::forget((checks, Checks::poll as fn(_, _) -> _));
}

pub fn nothing() {}
