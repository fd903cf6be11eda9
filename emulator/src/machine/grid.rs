//! What stays the same throughout a launch: its shapes, its arguments and its numbering.

use super::launch::{Launch, MOST_THREADS, Options};
use super::races::actors::{Actors, Role};
use super::word::{self, Value, Word};
use crate::finding::{Finding, Kind};
use crate::program::Kernel;
use crate::program::instruction::{Code, Pc};
use std::ops::Range;

pub struct Grid<'a> {
    pub launch: &'a Launch<'a>,
    pub kernel: &'a Kernel,
    pub code: &'a Code,
    pub options: Options,
    pub actors: Actors,
    /// A launch without clusters has clusters of one block.
    pub cluster: [u32; 3],
    pub cluster_blocks: u32,
    pub clusters: u32,
    pub arguments: Vec<Word>,
    /// The offsets of each of the kernel's shared variables in this launch.
    pub shared: Vec<Range<u32>>,
    pub shared_bytes: u32,
    /// The address of the barrier of a cooperative launch, or else 0.
    pub workspace: u64,
}

impl<'a> Grid<'a> {
    pub fn new(launch: &'a Launch, options: Options) -> Result<Self, Finding> {
        let kernel = launch.kernel;
        let cluster = launch.cluster.unwrap_or([1; 3]);
        let volume = |shape: [u32; 3]| shape.iter().map(|size| u128::from(*size)).product::<u128>();
        let (threads, cluster_blocks) = (volume(launch.block) as u32, volume(cluster) as u32);
        let blocks = volume(launch.grid);
        let count = blocks * u128::from(threads);
        let actors =
            Actors::new(threads, cluster_blocks, blocks as u64, kernel.code.has_async_accesses);
        let Some(actors) = actors.filter(|_| count <= MOST_THREADS.into()) else {
            return Err(Finding::new(Kind::Unsupported, "a launch that is too large to emulate")
                .detail(format!(
                    "it has {count} threads, and the emulator runs at most {MOST_THREADS}"
                ))
                .help("test the kernel on less data"));
        };

        let mut arguments = vec![Word::default(); launch.arguments.len().div_ceil(8)];
        for (offset, byte) in launch.arguments.iter().enumerate() {
            word::write(&mut arguments, offset, 1, Value::of((*byte).into()));
        }
        let shared_bytes = kernel.dynamic_shared_start + launch.dynamic_shared;
        let mut shared = Vec::new();
        for variable in &kernel.shared {
            let end = if variable.is_dynamic { shared_bytes } else { variable.range.end };
            shared.push(variable.range.start..end);
        }
        Ok(Self {
            launch,
            kernel,
            code: &kernel.code,
            options,
            actors,
            cluster,
            cluster_blocks,
            clusters: blocks as u32 / cluster_blocks,
            arguments,
            shared,
            shared_bytes,
            workspace: 0,
        })
    }

    /// The grid's size in clusters.
    pub fn cluster_grid(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.launch.grid[axis] / self.cluster[axis])
    }

    /// The `blockIdx` of a block, where blocks are counted cluster by cluster.
    pub fn block_index(&self, block: u32) -> [u32; 3] {
        let cluster = coordinates(block / self.cluster_blocks, self.cluster_grid());
        let within = coordinates(block % self.cluster_blocks, self.cluster);
        [0, 1, 2].map(|axis| cluster[axis] * self.cluster[axis] + within[axis])
    }

    /// Such as `block 3` or `block (1, 2)`.
    pub fn name_block(&self, block: u32) -> String {
        format!("block {}", written(self.block_index(block), self.launch.grid))
    }

    /// Such as `thread 63 of block 0`.
    pub fn name(&self, actor: u32) -> String {
        let (block, role) = self.actors.identify(actor);
        let (block, shape) = (self.name_block(block), self.launch.block);
        let thread =
            |thread| format!("thread {} of {block}", written(coordinates(thread, shape), shape));
        match role {
            Role::Thread(index) => thread(index),
            Role::CopiesOf(index) => format!("an asynchronous copy by {}", thread(index)),
            Role::BulkCopies => format!("an asynchronous copy by {block}"),
            Role::ProductsOf(index) => format!("a `wgmma` by warpgroup {index} of {block}"),
        }
    }

    pub fn line(&self, pc: Pc) -> String {
        self.kernel.line_of(pc)
    }
}

/// The position of an item in a shape whose x changes fastest.
pub fn coordinates(index: u32, [x, y, _]: [u32; 3]) -> [u32; 3] {
    [index % x, index / x % y, index / x / y]
}

/// A position, without the last axes of a shape that does not use them.
fn written([x, y, z]: [u32; 3], shape: [u32; 3]) -> String {
    match shape {
        [_, 1, 1] => x.to_string(),
        [_, _, 1] => format!("({x}, {y})"),
        _ => format!("({x}, {y}, {z})"),
    }
}
