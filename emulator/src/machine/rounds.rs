//! Runs all clusters of a launch, on every core and yet repeatably.
//!
//! A *round* has three parts. The resident clusters run in parallel, each on its own copy of global
//! memory. They are committed in an order that the seed picks. Then each cluster that stopped at an
//! atomic gets a *turn*, in which it runs alone. Nothing here depends on the number of cores.

use super::cluster::{Cluster, Status};
use super::global::{Global, Reach};
use super::grid::Grid;
use super::hangs;
use crate::finding::{Finding, Kind};
use rayon::prelude::*;
use rustc_hash::FxHasher;
use std::hash::Hasher;

/// How many clusters are resident at first. More are admitted, up to what the GPU holds, while
/// these seem to wait for them.
const FIRST_WINDOW: usize = 64;
/// After this many rounds that changed no memory, the threads are watched for a repeated state.
const STILL_ROUNDS: u32 = 4;

pub struct Rounds<'a> {
    grid: &'a Grid<'a>,
    random: fastrand::Rng,
    resident: Vec<Cluster>,
    started: u32,
    /// The steps of the clusters that have finished.
    finished_steps: u64,
}

/// Tells when a launch has come back to an earlier state, from which it can only repeat itself.
#[derive(Default)]
struct Repetition {
    changes: u64,
    /// How often it has looked since the last change, and the count of steps at which it looks next.
    looks: u32,
    next_look: u64,
    remembered: u64,
}

impl<'a> Rounds<'a> {
    pub fn new(grid: &'a Grid) -> Self {
        let random = fastrand::Rng::with_seed(grid.options.seed);
        Self { grid, random, resident: Vec::new(), started: 0, finished_steps: 0 }
    }

    pub fn steps(&self) -> u64 {
        self.finished_steps + self.resident.iter().map(|cluster| cluster.state.steps).sum::<u64>()
    }

    pub fn run(&mut self, global: &mut Global) -> Result<(), Box<Finding>> {
        let grid = self.grid;
        let capacity = (grid.launch.resident_blocks / grid.cluster_blocks).max(1) as usize;
        let mut window = capacity.min(FIRST_WINDOW);
        let mut repetition = Repetition::default();
        let mut steps_at_last_finish = 0;
        loop {
            // A GPU starts blocks in about the order of their numbers, and scans rely on that.
            while self.resident.len() < window && self.started < grid.clusters {
                self.resident.push(Cluster::new(self.started));
                self.started += 1;
            }
            if self.resident.is_empty() {
                return Ok(());
            }
            let polls = self.polls();
            self.round(global)?;
            let has_polled = self.polls() != polls;

            let finished =
                self.resident.extract_if(.., |cluster| matches!(cluster.status, Status::Finished));
            if let Some(steps) = finished.map(|cluster| cluster.state.steps).reduce(|a, b| a + b) {
                self.finished_steps += steps;
                steps_at_last_finish = self.steps();
                repetition = Repetition::default();
            } else if has_polled && window < capacity && self.started < grid.clusters {
                window = capacity.min(2 * window);
            } else if repetition.is_seen_in(&self.resident, self.steps()) {
                return Err(self.repeats_for_ever());
            } else if self.steps() - steps_at_last_finish > grid.options.steps {
                return Err(self.out_of_steps());
            }
        }
    }

    fn polls(&self) -> u64 {
        self.resident.iter().map(|cluster| cluster.state.polls).sum()
    }

    fn round(&mut self, global: &mut Global) -> Result<(), Box<Finding>> {
        let grid = self.grid;
        if let [alone] = &mut self.resident[..] {
            alone.run(grid, Reach::Exclusive(global));
            return commit(alone, global, grid);
        }
        let shared = &*global;
        self.resident.par_iter_mut().for_each(|cluster| cluster.run(grid, Reach::Shared(shared)));

        let mut order: Vec<_> = self.resident.iter_mut().collect();
        self.random.shuffle(&mut order);
        for cluster in &mut order {
            commit(cluster, global, grid)?;
        }
        // A block mostly waits for an earlier one, so in this order a whole chain ends in one round.
        order.sort_by_key(|cluster| cluster.is_waiting.then_some(cluster.state.number));
        for cluster in order {
            if matches!(cluster.status, Status::NeedsTurn) {
                cluster.run(grid, Reach::Exclusive(global));
                commit(cluster, global, grid)?;
            }
        }
        Ok(())
    }

    fn hang(&self, kind: Kind, title: String) -> Finding {
        Finding {
            details: hangs::places(self.grid, &self.resident[0].warps),
            ..Finding::new(kind, title)
        }
    }

    fn repeats_for_ever(&self) -> Box<Finding> {
        let finding = self.hang(Kind::Deadlock, "deadlock in a loop that can never end".into());
        Box::new(finding.help(match self.grid.clusters - self.started {
            0 => "no thread changes what the loop waits for; the host and other streams do not run meanwhile",
            _ => "the GPU cannot hold all of the grid's blocks at once, so none may wait for a later one",
        }))
    }

    fn out_of_steps(&self) -> Box<Finding> {
        let title = format!("no block finished within {} steps", self.grid.options.steps);
        Box::new(
            self.hang(Kind::Endless, title)
                .help("if the kernel does end, allow it more with --steps"),
        )
    }
}

/// A cluster that failed is committed too, since a kernel may leave a message before it traps.
fn commit(cluster: &mut Cluster, global: &mut Global, grid: &Grid) -> Result<(), Box<Finding>> {
    let outcome = cluster.state.commit(global, grid);
    match &cluster.status {
        Status::Failed(finding) => Err(finding.clone()),
        _ => outcome,
    }
}

impl Repetition {
    /// This is Brent's method: each state is compared with the one that was remembered when the
    /// count of looks was last a power of two. Looks are spaced so that they take no longer than
    /// the steps between them.
    fn is_seen_in(&mut self, clusters: &[Cluster], steps: u64) -> bool {
        // Time passes, so a loop that reads a clock is not stuck.
        let changes =
            clusters.iter().map(|each| each.state.changes + each.state.clock_readings).sum();
        if changes != self.changes {
            *self = Self { changes, ..Self::default() };
        }
        if steps < self.next_look {
            return false;
        }
        self.looks += 1;
        if self.looks < STILL_ROUNDS {
            return false;
        }
        let mut hasher = FxHasher::default();
        let cost: u64 = clusters.iter().map(|cluster| cluster.hash_threads(&mut hasher)).sum();
        self.next_look = steps + cost;
        let is_seen = self.looks > STILL_ROUNDS && hasher.finish() == self.remembered;
        if self.looks.is_power_of_two() {
            self.remembered = hasher.finish();
        }
        is_seen
    }
}
