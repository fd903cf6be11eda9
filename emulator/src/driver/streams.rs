//! Streams and events, the order that they give to work, and the host's waits for it.

use super::clock::Clock;
use super::error::{Error, Result};
use super::handles::{ContextId, EventId, StreamId};
use super::objects::{Event, Mark, Queue, Stream, StreamKind};
use super::state::Driver;
use super::work::{Task, Work};

const LEGACY: StreamId = StreamId(1);
const PER_THREAD: StreamId = StreamId(2);
/// The bits of `CUevent_flags`.
const UNTIMED: u32 = 2;
const INTERPROCESS: u32 = 4;
const ALL_EVENT_FLAGS: u32 = 7;

impl Driver {
    /// The priorities of streams, from the least urgent to the most.
    pub const PRIORITIES: [i32; 2] = [0, -5];

    /// Checks a stream, and replaces the handle of a default stream with that stream's own.
    pub fn resolve(&mut self, given: StreamId) -> Result<StreamId> {
        let is_per_thread = match given {
            StreamId::NULL => self.caller.is_per_thread,
            LEGACY => false,
            PER_THREAD => true,
            _ => {
                self.streams.get(given)?;
                return self.check_for_fault().map(|()| given);
            }
        };
        let context = self.current()?;
        if !is_per_thread {
            return Ok(self.contexts.get(context)?.legacy_stream);
        }
        let mut own = std::mem::take(&mut self.thread().streams);
        own.retain(|stream| self.streams.has(*stream));
        let is_here = |stream| self.streams.get(stream).is_ok_and(|it| it.context == context);
        let stream = own.iter().copied().find(|stream| is_here(*stream)).unwrap_or_else(|| {
            let stream = self.add_stream(context, StreamKind::PerThread, 0);
            own.push(stream);
            stream
        });
        self.thread().streams = own;
        Ok(stream)
    }

    pub fn create_stream(&mut self, flags: u32, priority: i32) -> Result<StreamId> {
        let context = self.current()?;
        let kind = match flags {
            0 => StreamKind::Blocking,
            1 => StreamKind::NonBlocking,
            _ => return Err(Error::InvalidValue),
        };
        let [least, most] = Self::PRIORITIES;
        Ok(self.add_stream(context, kind, priority.clamp(most, least)))
    }

    pub(super) fn add_stream(
        &mut self,
        context: ContextId,
        kind: StreamKind,
        priority: i32,
    ) -> StreamId {
        let (id, clock) = (self.new_id(), Clock::default());
        self.streams.add(Stream { id, context, kind, priority, clock, capturing: None })
    }

    pub fn destroy_stream(&mut self, stream: StreamId) -> Result<()> {
        self.streams.get(stream)?;
        self.check_for_fault()?;
        self.remove_stream(stream)
    }

    pub(super) fn remove_stream(&mut self, handle: StreamId) -> Result<()> {
        if let Some(point) = self.streams.remove(handle)?.capturing
            && self.captures.get(&point.graph).is_some_and(|capture| capture.origin == handle)
        {
            self.close_capture(point.graph);
            self.destroy_graph(point.graph)?;
        }
        Ok(())
    }

    pub fn stream_context(&mut self, stream: StreamId) -> Result<ContextId> {
        let stream = self.resolve(stream)?;
        Ok(self.streams.get(stream)?.context)
    }

    /// A stream's id, flags and priority, which the driver does not give during a capture.
    pub fn stream_facts(&mut self, stream: StreamId) -> Result<(u64, u32, i32)> {
        let stream = self.resolve(stream)?;
        self.forbid_if_capturing(stream)?;
        let Stream { id, kind, priority, .. } = *self.streams.get(stream)?;
        Ok((id, u32::from(kind == StreamKind::NonBlocking), priority))
    }

    /// The `CUresult` that a callback of `cuStreamAddCallback` gets. A capture cannot record one.
    pub fn status_for_callback(&mut self, stream: StreamId) -> Result<u32> {
        let stream = self.resolve(stream)?;
        self.forbid_if_capturing(stream)?;
        Ok(self.fault.map_or(0, |fault| fault.error as u32))
    }

    /// Runs work on a stream, or records it if the stream is being captured.
    pub fn submit(&mut self, stream: StreamId, work: Work) -> Result<()> {
        let stream = self.resolve(stream)?;
        let task = Task::here(work);
        if self.is_capturing(stream)? {
            return self.capture(stream, task);
        }
        let (queue, mut clock) = self.begin_work(stream)?;
        self.perform(&task, queue, &mut clock)?;
        self.end_work(stream, clock)
    }

    /// The clock at which the next work of a stream starts. The legacy stream and the blocking
    /// streams of its context wait for each other.
    pub(super) fn begin_work(&mut self, handle: StreamId) -> Result<(Queue, Clock)> {
        self.forbid_implicit_wait(handle)?;
        let stream = self.streams.get(handle)?;
        let context = self.contexts.get(stream.context)?;
        let mut clock = stream.clock.clone();
        match stream.kind {
            StreamKind::NonBlocking => {}
            StreamKind::Legacy => clock.join(&context.blocking_work),
            StreamKind::Blocking | StreamKind::PerThread => {
                clock.join(&self.streams.get(context.legacy_stream)?.clock);
            }
        }
        Ok((self.queue_of(handle)?, clock))
    }

    pub(super) fn queue_of(&self, stream: StreamId) -> Result<Queue> {
        let Stream { id, kind, .. } = *self.streams.get(stream)?;
        Ok(Queue { stream, stream_id: id, kind, is_graph: false })
    }

    pub(super) fn end_work(&mut self, stream: StreamId, clock: Clock) -> Result<()> {
        let stream = self.streams.get_mut(stream)?;
        let context = self.contexts.get_mut(stream.context)?;
        if stream.kind != StreamKind::NonBlocking {
            context.blocking_work.join(&clock);
        }
        context.all_work.join(&clock);
        stream.clock = clock;
        Ok(())
    }

    /// Waits for a stream. A query does the same, since it always finds the stream idle.
    pub fn wait_for_stream(&mut self, stream: StreamId) -> Result<()> {
        let stream = self.resolve(stream)?;
        self.forbid_if_capturing(stream)?;
        self.forbid_during_captures()?;
        self.finish_stream(stream)
    }

    pub(super) fn finish_stream(&mut self, stream: StreamId) -> Result<()> {
        let (_, clock) = self.begin_work(stream)?;
        self.wait(&clock, stream)
    }

    pub fn wait_for_context(&mut self, context: ContextId) -> Result<()> {
        let context = self.usable(context)?;
        self.forbid_if_any_is_capturing(context)?;
        let clock = self.contexts.get(context)?.all_work.clone();
        self.wait(&clock, StreamId::NULL)
    }

    /// Waits for a context's work as a side effect of a call, which reports no finding.
    pub(super) fn drain(&mut self, context: ContextId) -> Result<()> {
        self.timeline.finish(&self.contexts.get(context)?.all_work);
        self.history.forget(self.timeline.finished());
        Ok(())
    }

    /// Waits for the work before `clock`, on behalf of `stream`, and fails if that work did.
    ///
    /// The tests of one program share a context and its legacy stream. So a failure goes only to
    /// the thread that submitted the work, or to one that waits for the very stream that was
    /// created for it.
    fn wait(&mut self, clock: &Clock, stream: StreamId) -> Result<()> {
        self.timeline.finish(clock);
        self.history.forget(self.timeline.finished());
        if let Some(fault) = &mut self.fault {
            fault.is_seen = true;
            return Err(fault.error);
        }
        let mut outcome = Ok(());
        self.failures.retain(|failure| {
            let is_own_stream =
                failure.queue.stream == stream && failure.queue.kind != StreamKind::Legacy;
            let is_due = clock.follows(failure.work)
                && (failure.thread == self.caller.thread || is_own_stream);
            if is_due {
                outcome = outcome.and(Err(failure.error));
            }
            !is_due
        });
        outcome
    }

    pub fn create_event(&mut self, flags: u32) -> Result<EventId> {
        let context = self.current()?;
        let is_timed = flags & UNTIMED == 0;
        if flags & !ALL_EVENT_FLAGS != 0 || is_timed && flags & INTERPROCESS != 0 {
            return Err(Error::InvalidValue);
        }
        Ok(self.events.add(Event { context, is_timed, mark: Mark::Nowhere }))
    }

    pub fn event(&self, event: EventId) -> Result<&Event> {
        let event = self.events.get(event)?;
        self.check_for_fault().map(|()| event)
    }

    pub fn destroy_event(&mut self, event: EventId) -> Result<()> {
        self.event(event)?;
        self.events.remove(event).map(drop)
    }

    /// In a capture, an external event gets a node. Any other only marks a point of the capture.
    pub fn record_event(
        &mut self,
        event: EventId,
        stream: StreamId,
        is_external: bool,
    ) -> Result<()> {
        let stream = self.resolve(stream)?;
        if self.event(event)?.context != self.streams.get(stream)?.context {
            return Err(Error::InvalidHandle);
        }
        match (self.is_capturing(stream)?, is_external) {
            (true, true) => self.capture(stream, Task::here(Work::Record(event))),
            (true, false) => {
                self.events.get_mut(event)?.mark = Mark::Capture(self.capture_point(stream)?);
                Ok(())
            }
            (false, true) => Err(Error::IllegalState),
            (false, false) => {
                let (_, clock) = self.begin_work(stream)?;
                self.mark_event(event, stream, &clock);
                self.end_work(stream, clock)
            }
        }
    }

    pub fn make_stream_wait(
        &mut self,
        stream: StreamId,
        event: EventId,
        is_external: bool,
    ) -> Result<()> {
        let stream = self.resolve(stream)?;
        match (self.event(event)?.mark.clone(), self.is_capturing(stream)?) {
            (_, true) if is_external => self.capture(stream, Task::here(Work::Wait(event))),
            (_, false) if is_external => Err(Error::IllegalState),
            (Mark::Nowhere, _) => Ok(()),
            (Mark::Capture(point), _) => self.join_capture(stream, point),
            (Mark::Stream { .. }, true) => Err(self.spoil(stream, Error::CaptureIsolation)),
            (Mark::Stream { clock: recorded, .. }, false) => {
                let (_, mut clock) = self.begin_work(stream)?;
                clock.join(&recorded);
                self.end_work(stream, clock)
            }
        }
    }

    /// Waits for an event. A query does the same, since it always finds the event complete.
    pub fn wait_for_event(&mut self, event: EventId) -> Result<()> {
        match self.event(event)?.mark.clone() {
            Mark::Nowhere => Ok(()),
            Mark::Capture(point) => Err(self.refuse_captured_event(&point)),
            Mark::Stream { stream, clock, .. } => {
                self.forbid_during_captures()?;
                self.wait(&clock, stream)
            }
        }
    }

    /// The milliseconds that the emulator took between two events.
    pub fn time_between(&mut self, events: [EventId; 2]) -> Result<f32> {
        let mut times = Vec::new();
        for event in events {
            let Event { is_timed, mark, .. } = self.event(event)?;
            match mark.clone() {
                Mark::Capture(point) => return Err(self.refuse_captured_event(&point)),
                Mark::Stream { stream, clock, time } if *is_timed => {
                    self.wait(&clock, stream)?;
                    times.push(time);
                }
                _ => return Err(Error::InvalidHandle),
            }
        }
        let forward = times[1].saturating_duration_since(times[0]).as_secs_f32();
        let backward = times[0].saturating_duration_since(times[1]).as_secs_f32();
        Ok((forward - backward) * 1e3)
    }
}
