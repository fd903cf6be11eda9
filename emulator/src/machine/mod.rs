//! Runs one launch of a kernel, and checks it.
//!
//! | Module | Schedules |
//! |---|---|
//! | `rounds` | The clusters of the launch, on all cores |
//! | `cluster` | The warps of one cluster |
//! | `step` | The paths of one warp, whose instructions it runs for all of their lanes at once |

mod barriers;
mod block;
mod cluster;
mod footprint;
mod frame;
mod global;
mod grid;
mod hangs;
mod lanes;
mod launch;
mod products;
mod races;
mod rounds;
mod step;
mod warp;
mod word;
mod wording;

pub use launch::{DEFAULT_STEPS, Launch, MOST_THREADS, Options, Outcome, Touch};

use crate::memory::Memory;
use global::Global;
use grid::Grid;
use rounds::Rounds;

/// The size of the words with which cooperative groups synchronize a grid.
const WORKSPACE_BYTES: u64 = 8;

pub fn run(launch: &Launch, memory: &mut Memory, options: Options) -> Outcome {
    let mut grid = match Grid::new(launch, options) {
        Ok(grid) => grid,
        Err(finding) => return Outcome { finding: Some(finding), ..Outcome::default() },
    };
    if launch.is_cooperative
        && let Some(address) = memory.allocate(WORKSPACE_BYTES, Some("the grid's barrier".into()))
        && memory.fill(address, WORKSPACE_BYTES, 0).is_ok()
    {
        grid.workspace = address;
    }
    let mut global = Global::new(memory);
    let mut rounds = Rounds::new(&grid);
    let finding = rounds.run(&mut global).err().map(|finding| *finding);
    let mut footprint = footprint::of(&global.take_shadows(), launch.kernel);
    let Global { memory, output, .. } = global;
    memory.free(grid.workspace, None);
    // The launch may have freed memory of its own, which nothing else can race with any more.
    footprint.retain(|touch| memory.find(touch.range.start, 1).is_ok());
    Outcome { finding, output, footprint, steps: rounds.steps() }
}
