//! Records the work of streams into a graph, and refuses the calls that a capture cannot record.
//!
//! NVIDIA's manual leaves many of these errors open. They are those of driver 580 on an H200.

use super::error::{Error, Result};
use super::handles::{ContextId, GraphId, NodeId, StreamId};
use super::objects::{Capture, CaptureMode, CapturePoint, StreamKind};
use super::report;
use super::state::Driver;
use super::work::Task;
use rustc_hash::FxHashSet;

impl Driver {
    pub fn begin_capture(&mut self, stream: StreamId, mode: CaptureMode) -> Result<()> {
        let origin = self.resolve(stream)?;
        if self.streams.get(origin)?.kind == StreamKind::Legacy {
            return Err(Error::CaptureUnsupported);
        }
        if self.is_capturing(origin)? {
            return Err(Error::IllegalState);
        }
        let (graph, thread) = (self.create_graph(), self.caller.thread);
        let capture =
            Capture { origin, streams: vec![origin], mode, thread, is_invalidated: false };
        self.captures.insert(graph, capture);
        self.streams.get_mut(origin)?.capturing = Some(CapturePoint { graph, tails: Vec::new() });
        Ok(())
    }

    pub fn end_capture(&mut self, stream: StreamId) -> Result<GraphId> {
        let stream = self.resolve(stream)?;
        let Some(point) = self.streams.get(stream)?.capturing.clone() else {
            return Err(Error::IllegalState);
        };
        if self.captures[&point.graph].origin != stream {
            return Err(self.spoil(stream, Error::CaptureUnmatched));
        }
        let Capture { mode, thread, is_invalidated, .. } = self.captures[&point.graph];
        self.close_capture(point.graph);
        let error = if mode != CaptureMode::Relaxed && thread != self.caller.thread {
            Error::CaptureWrongThread
        } else if is_invalidated {
            Error::CaptureInvalidated
        } else if !self.follows_all_nodes(&point)? {
            Error::CaptureUnjoined
        } else {
            return Ok(point.graph);
        };
        self.destroy_graph(point.graph)?;
        Err(error)
    }

    fn follows_all_nodes(&self, point: &CapturePoint) -> Result<bool> {
        let nodes = &self.graphs.get(point.graph)?.nodes;
        let mut followed: FxHashSet<NodeId> = point.tails.iter().copied().collect();
        for node in nodes {
            followed.extend(&self.nodes.get(*node)?.dependencies);
        }
        Ok(followed.len() == nodes.len())
    }

    pub(super) fn close_capture(&mut self, graph: GraphId) {
        let Some(capture) = self.captures.remove(&graph) else { return };
        for stream in capture.streams {
            if let Ok(stream) = self.streams.get_mut(stream) {
                stream.capturing = None;
            }
        }
    }

    /// The `CUstreamCaptureStatus` of a stream, with its graph and the nodes that its next work
    /// will depend on.
    pub fn capture_status(&mut self, stream: StreamId) -> Result<(u32, GraphId, &[NodeId])> {
        let stream = self.resolve(stream)?;
        if !self.implicitly_awaited(stream).is_empty() {
            return Err(Error::CaptureImplicit);
        }
        let Some(CapturePoint { graph, tails }) = &self.streams.get(stream)?.capturing else {
            return Ok((0, GraphId::NULL, &[]));
        };
        Ok((1 + u32::from(self.captures[graph].is_invalidated), *graph, tails))
    }

    pub fn exchange_capture_mode(&mut self, mode: CaptureMode) -> CaptureMode {
        std::mem::replace(&mut self.thread().capture_mode, mode)
    }

    pub(super) fn is_capturing(&self, stream: StreamId) -> Result<bool> {
        Ok(self.streams.get(stream)?.capturing.is_some())
    }

    /// How far a stream's capture has got. It must still be valid.
    pub(super) fn capture_point(&self, stream: StreamId) -> Result<CapturePoint> {
        let point = self.streams.get(stream)?.capturing.clone().ok_or(Error::IllegalState)?;
        if self.captures[&point.graph].is_invalidated {
            return Err(Error::CaptureInvalidated);
        }
        Ok(point)
    }

    pub(super) fn capture(&mut self, stream: StreamId, task: Task) -> Result<()> {
        let CapturePoint { graph, tails } = self.capture_point(stream)?;
        let tails = vec![self.add_task(graph, tails, task)?];
        self.streams.get_mut(stream)?.capturing = Some(CapturePoint { graph, tails });
        Ok(())
    }

    /// Makes a stream wait for an event that was recorded in a capture, which it thereby joins.
    pub(super) fn join_capture(&mut self, handle: StreamId, point: CapturePoint) -> Result<()> {
        let Some(capture) = self.captures.get_mut(&point.graph) else {
            return Err(self.spoil(handle, Error::InvalidValue));
        };
        if capture.is_invalidated {
            return Err(Error::CaptureInvalidated);
        }
        let stream = self.streams.get_mut(handle)?;
        match &mut stream.capturing {
            None if stream.kind == StreamKind::Legacy => {
                capture.is_invalidated = true;
                return Err(Error::CaptureImplicit);
            }
            None => {
                capture.streams.push(handle);
                stream.capturing = Some(point);
            }
            Some(own) if own.graph == point.graph => {
                own.tails.extend(point.tails);
                own.tails.sort();
                own.tails.dedup();
            }
            Some(_) => {
                capture.is_invalidated = true;
                return Err(self.spoil(handle, Error::CaptureMerge));
            }
        }
        Ok(())
    }

    /// Invalidates the capture of a stream, if it has one, and returns `error`.
    pub(super) fn spoil(&mut self, stream: StreamId, error: Error) -> Error {
        if let Ok(stream) = self.streams.get(stream)
            && let Some(point) = &stream.capturing
            && let Some(capture) = self.captures.get_mut(&point.graph)
        {
            capture.is_invalidated = true;
        }
        error
    }

    /// Fails with `error` and invalidates the captures of these streams, unless there are none.
    fn spoil_all(&mut self, streams: Vec<StreamId>, error: Error) -> Result<()> {
        let mut outcome = Ok(());
        let is_of_other_thread = |capture: &Capture| {
            capture.thread != self.caller.thread
                && capture.streams.iter().any(|stream| streams.contains(stream))
        };
        if self.captures.values().any(is_of_other_thread) {
            report::refusal("a call", &|| {
                "another thread is capturing a graph, which now fails too, as on a GPU; run tests \
                 that capture with --test-threads=1"
                    .to_owned()
            });
        }
        for stream in streams {
            outcome = Err(self.spoil(stream, error));
        }
        outcome
    }

    /// The error of a host's wait for an event that was recorded in a capture.
    pub(super) fn refuse_captured_event(&mut self, point: &CapturePoint) -> Error {
        let Some(capture) = self.captures.get_mut(&point.graph) else { return Error::InvalidValue };
        capture.is_invalidated = true;
        Error::CapturedEvent
    }

    pub(super) fn forbid_if_capturing(&mut self, stream: StreamId) -> Result<()> {
        if self.is_capturing(stream)? {
            return Err(self.spoil(stream, Error::CaptureUnsupported));
        }
        Ok(())
    }

    /// Refuses a call that might wait for the GPU, unless the capture modes allow it.
    pub(super) fn forbid_during_captures(&mut self) -> Result<()> {
        let own_mode = self.thread().capture_mode;
        let mut origins = Vec::new();
        for capture in self.captures.values() {
            let is_forbidden = if capture.thread == self.caller.thread {
                own_mode != CaptureMode::Relaxed && capture.mode != CaptureMode::Relaxed
            } else {
                own_mode == CaptureMode::Global && capture.mode == CaptureMode::Global
            };
            if is_forbidden {
                origins.push(capture.origin);
            }
        }
        self.spoil_all(origins, Error::CaptureUnsupported)
    }

    pub(super) fn forbid_if_any_is_capturing(&mut self, context: ContextId) -> Result<()> {
        self.spoil_all(self.capturing_streams(context, true), Error::CaptureUnsupported)
    }

    /// Refuses work on the legacy stream while a stream that it would wait for is being captured.
    pub(super) fn forbid_implicit_wait(&mut self, stream: StreamId) -> Result<()> {
        self.spoil_all(self.implicitly_awaited(stream), Error::CaptureImplicit)
    }

    fn implicitly_awaited(&self, stream: StreamId) -> Vec<StreamId> {
        match self.streams.get(stream) {
            Ok(stream) if stream.kind == StreamKind::Legacy => {
                self.capturing_streams(stream.context, false)
            }
            _ => Vec::new(),
        }
    }

    fn capturing_streams(&self, context: ContextId, with_non_blocking: bool) -> Vec<StreamId> {
        let mut found = Vec::new();
        for handle in self.captures.values().flat_map(|capture| &capture.streams) {
            if let Ok(stream) = self.streams.get(*handle)
                && stream.context == context
                && (with_non_blocking || stream.kind != StreamKind::NonBlocking)
            {
                found.push(*handle);
            }
        }
        found
    }
}
