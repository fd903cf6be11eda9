//! Spreading a build over threads and processes, and stopping them all at the first failure.
//!
//! The threads mostly wait, for a job slot or for a process. So it is the job slots that limit the
//! load on the machine, and there may be more threads than cores.

use super::job_slots::{JobSlots, Slot};
use crate::util::error::{Error, ErrorKind, Result};
use crate::util::memo::lock;
use crate::world::World;
use crate::world::console::Console;
use crate::world::process::Group;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};
use std::thread;
use warpsmith_util::lists::sort;

/// One piece of work, which stores its own result. It hides the result's type, since rustc is slow
/// to compile the code for threads and locks anew for each type.
type Task<'a> = Box<dyn FnMut() -> Result<()> + Send + 'a>;

const LEFT_A_RESULT: &str = "work that did not fail left a result";

pub struct Scheduler {
    slots: JobSlots,
    pub(super) processes: Group,
    failure: OnceLock<Error>,
}

impl Scheduler {
    /// Allows as many jobs as Cargo does, or `max_jobs` if that is fewer.
    pub fn new(max_jobs: Option<usize>, world: &World) -> Self {
        let allowed = match world.env.cargo("NUM_JOBS").map(str::parse) {
            Some(Ok(jobs)) => jobs,
            _ => thread::available_parallelism().map_or(1, usize::from),
        };
        let limit = max_jobs.unwrap_or(allowed).min(allowed).max(1);
        let is_under_cargo = matches!(world.console, Console::Cargo);
        let slots = JobSlots::new(limit, is_under_cargo);
        Self { slots, processes: Group::new(), failure: OnceLock::new() }
    }

    /// Waits for the right to run at least one process, and at most `width`.
    pub(super) fn wait_for_slot(&self, priority: u64, width: usize) -> Result<Slot<'_>> {
        match self.slots.acquire(priority, width) {
            Some(slot) => Ok(slot),
            None => Err(Error::new(ErrorKind::Compile, "the build was stopped")),
        }
    }

    /// Stops the build. Returns its first error, since later ones come from being stopped.
    pub(super) fn fail(&self, error: Error) -> Error {
        let first = self.failure.get_or_init(|| error).clone();
        self.slots.close();
        self.processes.kill();
        first
    }

    /// Does two things at once.
    pub fn both<A: Send, B: Send>(
        &self,
        first: &(dyn Fn() -> Result<A> + Sync),
        second: &(dyn Fn() -> Result<B> + Sync),
    ) -> Result<(A, B)> {
        let (mut of_first, mut of_second) = (None, None);
        let run_first: Task = Box::new(|| {
            of_first = Some(first()?);
            Ok(())
        });
        let run_second: Task = Box::new(|| {
            of_second = Some(second()?);
            Ok(())
        });
        self.run_on_threads(vec![run_first, run_second], &|_| 0, 2)?;
        Ok((of_first.expect(LEFT_A_RESULT), of_second.expect(LEFT_A_RESULT)))
    }

    /// Works on all items at once, and returns the results in the order of the items.
    pub fn map<'i, T: Sync, R: Send>(
        &self,
        items: &'i [T],
        work: &(dyn Fn(&'i T) -> Result<R> + Sync),
    ) -> Result<Vec<R>> {
        self.collect(items.len(), &|_| 0, items.len(), &|index| work(&items[index]))
    }

    /// Like [`map`](Self::map), for lists that may be long. It starts with the heaviest items, and
    /// works on only a few at once, so that threads, memory and scratch space stay in proportion to
    /// the cores. Items of equal weight start in their order.
    pub fn map_heaviest_first<'i, T: Sync, R: Send>(
        &self,
        items: &'i [T],
        weight: &dyn Fn(&T) -> u64,
        work: &(dyn Fn(&'i T) -> Result<R> + Sync),
    ) -> Result<Vec<R>> {
        let (weight, most_threads) =
            (|index: usize| weight(&items[index]), 2 * self.slots.limit + 2);
        self.collect(items.len(), &weight, most_threads, &|index| work(&items[index]))
    }

    /// Works on the indices below `count`, and returns the results by index.
    fn collect<R: Send>(
        &self,
        count: usize,
        weight: &dyn Fn(usize) -> u64,
        most_threads: usize,
        work: &(dyn Fn(usize) -> Result<R> + Sync),
    ) -> Result<Vec<R>> {
        let mut cells = Vec::new();
        for _ in 0..count {
            cells.push(None);
        }
        let mut tasks: Vec<Task> = Vec::new();
        for cell in &mut cells {
            let index = tasks.len();
            tasks.push(Box::new(move || {
                *cell = Some(work(index)?);
                Ok(())
            }));
        }
        self.run_on_threads(tasks, weight, most_threads)?;
        let mut results = Vec::new();
        for cell in &mut cells {
            results.push(cell.take().expect(LEFT_A_RESULT));
        }
        Ok(results)
    }

    /// Runs each task once, on at most `most_threads` threads. `weight` takes a task's index, and
    /// the heaviest task starts first.
    fn run_on_threads(
        &self,
        tasks: Vec<Task>,
        weight: &dyn Fn(usize) -> u64,
        most_threads: usize,
    ) -> Result<()> {
        let mut order: Vec<usize> = (0..tasks.len()).collect();
        sort(&mut order, &|a, b| weight(*b).cmp(&weight(*a)));
        let mut shared = Vec::new();
        for task in tasks {
            shared.push(Mutex::new(task));
        }
        let next = AtomicUsize::new(0);
        let worker = || {
            while let Some(index) = order.get(next.fetch_add(1, Ordering::Relaxed)) {
                lock(&shared[*index])().map_err(|error| self.fail(error))?;
            }
            Ok(())
        };
        thread::scope(|scope| {
            // The calling thread is one of the workers.
            let mut threads = Vec::new();
            for _ in 1..most_threads.min(order.len()) {
                match thread::Builder::new().spawn_scoped(scope, worker) {
                    Ok(thread) => threads.push(thread),
                    Err(cause) => {
                        let message = format!("cannot start a thread: {cause}");
                        let error =
                            Error::new(ErrorKind::Io, message).help("build with a lower -j");
                        return Err(self.fail(error));
                    }
                }
            }
            worker()?;
            for thread in threads {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            }
            Ok(())
        })
    }
}
