//! A broken launch rule, and the sentence that explains it.

use crate::message::Message;
use crate::{KernelLimits, Shape, Target};

/// The part of a launch that is at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Part {
    /// The grid.
    Grid,
    /// The thread count from which the grid is derived.
    TotalThreads,
    /// The block.
    Block,
    /// The dynamic shared memory.
    Shared,
    /// The cluster.
    Cluster,
    /// The kernel's own stack.
    Stack,
    /// That it is cooperative.
    Cooperative,
}

/// A launch rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Rule {
    /// A size is at least 1, and a count of bytes or total threads at least 0.
    TooSmall,
    /// Each axis has a hardware limit.
    AxisLimit,
    /// So has the product of a block's axes.
    ThreadsPerBlock,
    /// `__launch_bounds__` limits a block's threads and a cluster's blocks.
    LaunchBounds,
    /// A block's registers fit in an SM.
    Registers,
    /// A shape that the kernel fixes cannot be changed.
    RequiredShape,
    /// Static and dynamic shared memory fit in a block together.
    SharedMemory,
    /// Clusters need capability 9.0.
    NoClusters,
    /// A cluster has at most the portable number of blocks.
    ClusterSize,
    /// A kernel with an empty `__cluster_dims__()` needs a cluster from the launch.
    ClusterMissing,
    /// A grid is a whole number of clusters on each axis.
    WholeClusters,
    /// All blocks of a cooperative launch are resident at once.
    Residency,
    /// A thread's stack fits in its local memory.
    StackSize,
    /// A kernel that launches kernels is not launched cooperatively.
    NestedLaunch,
    /// A kernel that synchronizes its grid is launched cooperatively.
    GridSync,
    /// A kernel with an `extern __shared__` array is not given a constant 0 bytes.
    SharedMissing,
    /// A launch in C++ has no more dynamic shared memory than its kernel has opted in to.
    SharedOptIn,
}

/// Why a GPU would refuse a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Violation {
    /// What is at fault.
    pub part: Part,
    /// The rule that it breaks.
    pub rule: Rule,
    /// The axis (0 for x), where the rule is about one.
    pub axis: Option<usize>,
    /// The offending value; 0 for a rule that is not about one number.
    pub value: i128,
    /// The bound that it passes, or the number that it is no multiple of; 0 where there is none.
    pub limit: u32,
    shape: [Option<i32>; 3],
}

impl Violation {
    pub(crate) const fn new(part: Part, rule: Rule, value: i128, limit: u32) -> Self {
        Self { part, rule, axis: None, value, limit, shape: [None; 3] }
    }

    pub(crate) const fn on_axis(self, axis: usize) -> Self {
        Self { axis: Some(axis), ..self }
    }

    pub(crate) const fn of_shape(part: Part, rule: Rule, Shape([x, y, z]): Shape) -> Self {
        // Narrowed to keep the `Result` of every check small; only the message reads it.
        const fn narrow(size: Option<i128>) -> Option<i32> {
            match size {
                Some(size) if size as i32 as i128 == size => Some(size as i32),
                _ => None,
            }
        }
        Self { shape: [narrow(x), narrow(y), narrow(z)], ..Self::new(part, rule, 0, 0) }
    }

    /// A sentence with the value, the limit, its origin, the target (`None`: every GPU) and what
    /// would fit, for the kernel of this name and these limits.
    pub fn describe(
        &self,
        name: &str,
        kernel: &KernelLimits,
        on: Option<Target>,
    ) -> impl core::fmt::Display + use<> {
        self.explain(name, kernel, on)
    }

    /// The same, in `const` code.
    #[doc(hidden)]
    pub const fn explain(&self, name: &str, kernel: &KernelLimits, on: Option<Target>) -> Message {
        let mut message = Message::EMPTY;
        let out = &mut message;
        self.subject(out);
        self.complaint(out, name, kernel);
        match on {
            Some(target) => out
                .text(" on sm_")
                .number(target.capability.number() as i128)
                .text(target.suffix.as_str()),
            None => out.text(" on any GPU"),
        };
        self.remedy(out.text("; "), kernel);
        message
    }

    const fn subject(&self, out: &mut Message) {
        let (part, unit) = match self.part {
            Part::Grid => ("grid", " blocks"),
            Part::TotalThreads => ("total_threads", ""),
            Part::Block => ("block", " threads"),
            Part::Shared => ("dynamic shared memory", " bytes"),
            Part::Cluster => ("cluster", " blocks"),
            Part::Cooperative => ("a cooperative launch", ""),
            Part::Stack => ("stack", " bytes per thread"),
        };
        out.text(part);
        match (self.rule, self.axis) {
            (Rule::ClusterMissing | Rule::NestedLaunch | Rule::GridSync, _) => out,
            (Rule::RequiredShape, _) => write_shape(out.text(" of "), self.shape),
            (_, Some(axis)) => out.text([".x of ", ".y of ", ".z of "][axis]).number(self.value),
            (_, None) => out.text(" of ").number(self.value).text(unit),
        };
    }

    const fn complaint(&self, out: &mut Message, name: &str, kernel: &KernelLimits) {
        let limit = self.limit as i128;
        match self.rule {
            Rule::TooSmall | Rule::SharedMissing => {
                out.text(" is under the ").number(limit).text(" that ").text(name).text(" needs")
            }
            Rule::RequiredShape => {
                write_shape(out.text(" is not the "), self.required(kernel));
                out.text(" that ").text(name).text(" requires")
            }
            Rule::StackSize => {
                out.text(" is over the ").number(limit).text(" that ").text(name).text(" can have")
            }
            Rule::NoClusters | Rule::NestedLaunch => {
                out.text(" is more than ").text(name).text(" can have")
            }
            Rule::ClusterMissing => out.text(" is missing, and ").text(name).text(" needs one"),
            Rule::GridSync => out.text(" is what ").text(name).text(" needs"),
            Rule::WholeClusters => out
                .text(" is not a multiple of the ")
                .number(limit)
                .text(" that ")
                .text(name)
                .text(" needs"),
            _ => out.text(" is over the ").number(limit).text(" that ").text(name).text(" allows"),
        };
        out.text(" (");
        match self.rule {
            Rule::TooSmall | Rule::AxisLimit | Rule::ThreadsPerBlock => out.text("hardware limit"),
            Rule::LaunchBounds => out.text("__launch_bounds__"),
            Rule::Registers => out.number(kernel.registers as i128).text(" registers per thread"),
            Rule::RequiredShape if kernel.required_block.is_some() => out.text("__block_size__"),
            Rule::RequiredShape | Rule::ClusterMissing => out.text("__cluster_dims__"),
            Rule::SharedMemory if kernel.static_shared == 0 => out.text("hardware limit"),
            Rule::SharedMemory => out
                .text("hardware limit, less ")
                .number(kernel.static_shared as i128)
                .text(" static bytes"),
            Rule::NoClusters => out.text("clusters need sm_90 or later"),
            Rule::ClusterSize => out.text("portable cluster size"),
            Rule::NestedLaunch => out.text("it launches kernels itself"),
            Rule::GridSync => out.text("it synchronizes its grid"),
            Rule::SharedMissing => out.text("extern __shared__"),
            Rule::SharedOptIn => out.text("it has not opted in to more"),
            Rule::StackSize => out.text("512 KiB of local memory"),
            Rule::WholeClusters => out.text("cluster shape"),
            Rule::Residency => out.text("a cooperative launch keeps every block resident"),
        };
        out.text(")");
    }

    const fn remedy(&self, out: &mut Message, kernel: &KernelLimits) {
        let limit = self.limit as i128;
        match self.rule {
            Rule::TooSmall if matches!(self.part, Part::Grid) => {
                out.text("use at least 1, or `total_threads`, which launches nothing for 0")
            }
            Rule::TooSmall => out.text("use at least ").number(limit),
            Rule::RequiredShape => write_shape(out.text("use "), self.required(kernel)),
            Rule::NoClusters => {
                out.text("launch it only on newer GPUs, and say so with `min_arch = 90`")
            }
            Rule::ClusterMissing => out.text("add `cluster = ..`"),
            Rule::NestedLaunch => out.text("leave out `cooperative`"),
            Rule::GridSync => out.text("add `cooperative`"),
            Rule::SharedMissing => out.text("give `shared` the array's bytes, or write `{ 0 }`"),
            Rule::SharedOptIn => out.text("raise cudaFuncAttributeMaxDynamicSharedMemorySize"),
            Rule::StackSize => out.text("move its large local arrays into a buffer"),
            Rule::WholeClusters => out.text("use ").number((self.value / limit + 1) * limit),
            Rule::Registers => out
                .text("use at most ")
                .number(limit)
                .text(", or give the kernel __launch_bounds__"),
            _ => out.text("use at most ").number(limit),
        };
    }

    const fn required(&self, kernel: &KernelLimits) -> [Option<i32>; 3] {
        let required = if matches!(self.part, Part::Block) {
            kernel.required_block
        } else {
            kernel.required_cluster
        };
        match required {
            Some([x, y, z]) => [Some(x as i32), Some(y as i32), Some(z as i32)],
            None => [None; 3],
        }
    }
}

const fn write_shape(out: &mut Message, shape: [Option<i32>; 3]) -> &mut Message {
    let mut axis = 0;
    while axis < 3 {
        out.text(if axis == 0 { "(" } else { ", " });
        match shape[axis] {
            Some(size) => out.number(size as i128),
            None => out.text("_"),
        };
        axis += 1;
    }
    out.text(")")
}
