//! Runs one piece of work, and turns what goes wrong into the error of a later wait.

use super::clock::{Clock, Stamp};
use super::error::{Error, Result};
use super::handles::{EventId, StreamId};
use super::history::{Access, Usage};
use super::objects::{Doer, Done, Failure, Fault, Mark, Queue};
use super::state::Driver;
use super::work::{Callback, CheckedLaunch, Task, Work};
use super::{races, report};
use crate::finding::{Finding, Kind};
use crate::machine::{self, Launch, Outcome, Touch};
use crate::memory::FIRST_REGION;
use std::cell::Cell;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

/// The most failures that are kept for their waits. Only a program that never waits has more.
const MOST_FAILURES: usize = 1024;
/// After this long, the user is told why a host function may never return.
const PATIENCE: Duration = Duration::from_secs(10);
const GUARDS_TRAP: &str = "this kernel has guards, which trap at an access outside a buffer; \
    `warpsmith::synchronize` then names that access";

thread_local! {
    static IS_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

impl Driver {
    /// Whether this thread runs a host function, which may not call the driver.
    pub fn is_in_callback() -> bool {
        IS_CALLBACK.get()
    }

    /// Runs work that starts at `clock`, and moves that past it. An error means that the work's
    /// operands are invalid, and that nothing was done.
    pub(super) fn perform(&mut self, task: &Task, queue: Queue, clock: &mut Clock) -> Result<()> {
        let (name, accesses) = match &task.work {
            Work::Launch(launch) => {
                self.run_kernel(launch, task, queue, clock);
                return Ok(());
            }
            Work::Transfer(transfer) => ("a copy", self.transfer(transfer)?),
            Work::Fill(fill) => ("a memset", self.fill(fill)?),
            Work::Allocate { address, bytes } => {
                self.allocate_for_graph(*address, *bytes)?;
                ("an allocation", vec![Access::plain(*address..address + bytes, Usage::Allocate)])
            }
            Work::Free(address) => {
                let bytes = self.buffers.get(address).ok_or(Error::InvalidValue)?.bytes;
                ("a free", vec![Access::plain(*address..address + bytes, Usage::Free)])
            }
            Work::Call(callback) => {
                // The function may tell any host thread that the work before it is done.
                self.timeline.finish(clock);
                return self.call(callback);
            }
            Work::Record(event) => {
                self.mark_event(*event, queue.stream, clock);
                return Ok(());
            }
            Work::Wait(event) => {
                if let Mark::Stream { clock: recorded, .. } = &self.events.get(*event)?.mark {
                    clock.join(recorded);
                }
                return Ok(());
            }
            Work::Nothing => return Ok(()),
        };
        self.account(Doer::Driver(name), task, queue, clock, accesses);
        if let Work::Free(address) = task.work {
            self.remove_buffer(address, Some(task.place.clone()));
        }
        Ok(())
    }

    /// Runs a node of a graph. Its operands could not be checked when it was made, so a wrong one
    /// is a finding.
    pub(super) fn perform_node(&mut self, task: &Task, queue: Queue, clock: &mut Clock) {
        let Err(error) = self.perform(task, queue, clock) else { return };
        let finding = Finding::new(Kind::OutOfBounds, "invalid operand")
            .detail("its memory or its event does not exist when the graph runs")
            .help("keep what a graph uses until its last launch");
        report::finding(&finding, &format!(" in a node of a graph{}", task.place.clause("made")));
        let work = self.timeline.stamp(clock);
        self.fail_later(error, work, queue);
    }

    pub(super) fn mark_event(&mut self, event: EventId, stream: StreamId, clock: &Clock) {
        if let Ok(event) = self.events.get_mut(event) {
            event.mark = Mark::Stream { stream, clock: clock.clone(), time: Instant::now() };
        }
    }

    fn run_kernel(&mut self, launch: &CheckedLaunch, task: &Task, queue: Queue, clock: &mut Clock) {
        // As after a fault on a GPU, the kernels behind failed work do not run. They would only add
        // findings on the results that it left unfinished.
        let is_behind =
            |failure: &Failure| failure.thread == self.caller.thread && clock.follows(failure.work);
        if self.fault.is_some() || self.failures.iter().any(is_behind) {
            return;
        }
        let for_machine = Launch {
            kernel: &launch.kernel,
            grid: launch.grid,
            block: launch.block,
            cluster: launch.cluster,
            dynamic_shared: launch.dynamic_shared,
            is_cooperative: launch.is_cooperative,
            arguments: &launch.arguments,
            resident_blocks: launch.resident_blocks,
            multiprocessors: self.gpu.multiprocessors,
        };
        let Outcome { finding, output, footprint, .. } =
            machine::run(&for_machine, &mut self.memory, self.options);
        report::kernel_output(&output);

        let work = self.timeline.stamp(clock);
        let accesses: Vec<Access> = footprint.into_iter().map(access_of).collect();
        // A kernel may wait for one on another stream through a flag, after which it may use what
        // that one wrote before its fence.
        let has_fenced = |done: &Done| done.released.is_some();
        while let Some(Done { released: Some(released), .. }) =
            self.history.signalling(&accesses, clock, &has_fenced)
        {
            clock.join(released);
        }
        let doer = Doer::Kernel(launch.kernel.clone());
        let released = launch.kernel.can_release.then(|| clock.clone());
        let done = Done { doer, place: task.place.clone(), queue, released };
        // The host may wait for such a flag too, if it lies in host memory.
        let is_hosts_flag = |access: &Access| {
            access.is_atomic && access.usage != Usage::Read && access.range.start < FIRST_REGION
        };
        let signals_host = launch.kernel.can_release && accesses.iter().any(is_hosts_flag);
        match finding {
            Some(mut finding) => {
                if finding.kind == Kind::Trap && launch.kernel.is_twin {
                    finding = finding.help(GUARDS_TRAP);
                }
                self.report(&finding, &done.whereabouts(), work, queue);
            }
            None => self.look_for_race(done, work, clock, accesses),
        }
        if signals_host {
            self.timeline.finish(clock);
        }
    }

    /// Stamps work of the driver's own, and checks its accesses against the earlier ones.
    pub(super) fn account(
        &mut self,
        doer: Doer,
        task: &Task,
        queue: Queue,
        clock: &mut Clock,
        accesses: Vec<Access>,
    ) {
        let work = self.timeline.stamp(clock);
        let done = Done { doer, place: task.place.clone(), queue, released: None };
        self.look_for_race(done, work, clock, accesses);
    }

    fn look_for_race(&mut self, done: Done, work: Stamp, clock: &Clock, accesses: Vec<Access>) {
        if !self.options.checks {
            return;
        }
        if let Some((access, earlier)) = self.history.race(&accesses, clock) {
            let finding = races::describe((&done, access), earlier, &self.memory);
            // The title of a race with a free names the free already.
            let is_free = access.usage == Usage::Free;
            let whereabouts = if is_free { done.place_clause() } else { done.whereabouts() };
            // The work stays out of the history, so that one race is not reported again at each
            // later use of the same bytes.
            return self.report(&finding, &whereabouts, work, done.queue);
        }
        self.history.add(done, work, accesses);
    }

    fn report(&mut self, finding: &Finding, whereabouts: &str, work: Stamp, queue: Queue) {
        report::finding(finding, whereabouts);
        let (error, is_fault) = match finding.kind {
            Kind::OutOfBounds => (Error::IllegalAddress, true),
            Kind::Misaligned => (Error::MisalignedAddress, true),
            Kind::Trap => (Error::LaunchFailed, true),
            Kind::Assertion => (Error::Assert, true),
            // A real GPU survives the others, so they need not fail the program's other tests.
            Kind::Deadlock | Kind::Endless => (Error::LaunchTimeout, false),
            Kind::Unsupported => (Error::NotSupported, false),
            _ => (Error::LaunchFailed, false),
        };
        if is_fault {
            self.fault = Some(Fault { error, is_seen: false });
        } else {
            self.fail_later(error, work, queue);
        }
    }

    fn fail_later(&mut self, error: Error, work: Stamp, queue: Queue) {
        if self.failures.len() == MOST_FAILURES {
            self.failures.pop_front();
        }
        self.failures.push_back(Failure { error, work, thread: self.caller.thread, queue });
    }

    /// Runs a host function on a thread of its own, as a real driver does, and waits for it.
    fn call(&self, callback: &Callback) -> Result<()> {
        if self.fault.is_some() && !callback.runs_after_fault {
            return Ok(());
        }
        let (callback, (running, ended)) = (callback.call.clone(), mpsc::channel::<()>());
        let started = thread::Builder::new().spawn(move || {
            IS_CALLBACK.set(true);
            callback();
            drop(running);
        });
        started.map_err(|_| Error::OutOfMemory)?;
        if ended.recv_timeout(PATIENCE) == Err(mpsc::RecvTimeoutError::Timeout) {
            report::note(&format!(
                "a host function has run for {PATIENCE:?}; the emulator runs it inside the call \
                 that submits it, so it must not wait for anything that follows that call"
            ));
            let _ = ended.recv();
        }
        Ok(())
    }
}

fn access_of(touch: Touch) -> Access {
    let usage = match (touch.is_write, touch.is_store) {
        (true, _) => Usage::Write,
        (false, true) => Usage::Rewrite,
        (false, false) => Usage::Read,
    };
    Access { range: touch.range, usage, is_atomic: touch.is_atomic, instruction: touch.instruction }
}
