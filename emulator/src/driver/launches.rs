//! Checks a launch against the rules of `warpsmith-arch`, and gives the driver's error for each.

use super::error::{Error, Result};
use super::functions::Configured;
use super::handles::{ContextId, FunctionId, StreamId};
use super::report;
use super::state::Driver;
use super::work::{CheckedLaunch, Work};
use std::ops::Range;
use std::sync::Arc;
use warpsmith_arch::{Feature, KernelLimits, Part, Rule, Shape, Violation};

/// The configuration of a launch, as the program gave it.
#[derive(Clone, Copy, Default)]
pub struct Shapes {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared: u32,
    pub cluster: Option<[u32; 3]>,
    pub is_cooperative: bool,
}

/// Copies the program's arguments, given where each parameter lies.
pub type Arguments<'a> = &'a dyn Fn(&[Range<usize>]) -> Result<Vec<u8>>;

impl Driver {
    pub fn launch(
        &mut self,
        function: FunctionId,
        shapes: Shapes,
        arguments: Arguments,
        stream: StreamId,
    ) -> Result<()> {
        let stream = self.resolve(stream)?;
        let context = self.streams.get(stream)?.context;
        match self.check_launch(function, context, shapes, arguments) {
            Ok(work) => self.submit(stream, work),
            Err(error) => Err(self.spoil(stream, error)),
        }
    }

    pub fn check_launch(
        &mut self,
        function: FunctionId,
        context: ContextId,
        shapes: Shapes,
        arguments: Arguments,
    ) -> Result<Work> {
        let function = self.function_in(function, context)?;
        let configured = self.configured(function)?;
        let Shapes { mut grid, block, dynamic_shared, cluster, is_cooperative } = shapes;
        let Configured { code, gpu, .. } = &configured;
        let refuse = |violation: Violation| {
            let (name, target) = (&code.kernel.name, Some(gpu.capability.into()));
            let why = || violation.describe(name, &code.limits, target).to_string();
            report::refusal("a launch", &why);
            error_of(violation)
        };
        check_shapes(&configured, shapes).map_err(refuse)?;

        let block = code.limits.required_block.unwrap_or(block);
        let cluster = code.limits.required_cluster.or(cluster);
        let blocks_per_cluster = cluster.map(|cluster| cluster.iter().product());
        let threads = block.iter().product();
        let resident_blocks =
            self.resident_blocks(&configured, threads, dynamic_shared, blocks_per_cluster);
        if is_cooperative {
            if !gpu.capability.supports(Feature::CooperativeLaunch) {
                return Err(Error::NotSupported);
            }
            code.limits.check_cooperative(&Shape::of(grid), resident_blocks).map_err(refuse)?;
        }
        if let Some(cluster) = cluster
            && code.limits.grid_counts_clusters
        {
            grid = [0, 1, 2].map(|axis| grid[axis] * cluster[axis]);
        }
        Ok(Work::Launch(Arc::new(CheckedLaunch {
            arguments: arguments(&code.kernel.parameters)?,
            kernel: code.kernel.clone(),
            grid,
            block,
            cluster,
            dynamic_shared,
            is_cooperative,
            resident_blocks,
        })))
    }
}

fn check_shapes(
    Configured { code, gpu, most_dynamic_shared }: &Configured,
    shapes: Shapes,
) -> std::result::Result<(), Violation> {
    let cluster = shapes.cluster.map(Shape::of);
    // A block that no kernel could have is an invalid value, even if it also lacks registers.
    KernelLimits::NONE.check_block(gpu, &Shape::of(shapes.block))?;
    code.limits.check_block(gpu, &Shape::of(shapes.block))?;
    code.limits.check_grid(gpu, &Shape::of(shapes.grid), cluster.as_ref())?;
    KernelLimits::check_opt_in(shapes.dynamic_shared.into(), *most_dynamic_shared)?;
    code.limits.check_stack()?;
    code.limits.check_cluster(gpu, cluster.as_ref())
}

pub(super) fn error_of(violation: Violation) -> Error {
    match (violation.part, violation.rule) {
        (Part::Cluster, _) | (_, Rule::WholeClusters) => Error::InvalidClusterSize,
        (_, Rule::Registers) => Error::LaunchOutOfResources,
        (_, Rule::Residency) => Error::CooperativeLaunchTooLarge,
        (_, Rule::NestedLaunch) => Error::NotPermitted,
        _ => Error::InvalidValue,
    }
}
