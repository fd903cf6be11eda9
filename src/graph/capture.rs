//! [`Capture`] captures a new stream into a graph of the driver's, and [`Nodes`] reads that graph.

use crate::driver;
use crate::driver::capture::is_capturing;
use crate::error::Result;
use cudarc::driver::sys::{self, CUgraph, CUgraphNode, CUresult, CUstreamCaptureMode};
use cudarc::driver::{CudaContext, CudaStream, DriverError, result};
use std::collections::HashMap;
use std::ptr::null_mut;
use std::sync::Arc;

/// A stream that is being captured. Dropping this ends the capture.
pub(super) struct Capture {
    pub stream: Arc<CudaStream>,
}

impl Capture {
    /// Makes a stream for a capture, which has not begun yet.
    pub fn new(context: &Arc<CudaContext>) -> Result<Self> {
        Ok(Self { stream: context.new_stream()? })
    }

    /// The relaxed mode leaves this thread and all others free to load kernels and wait for streams.
    pub fn begin(&self) -> Result<(), DriverError> {
        self.stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED)
    }

    pub fn end(&self) -> Result<Nodes, DriverError> {
        // SAFETY: the stream is live. Its handle names its context, so that need not be current.
        let graph = unsafe { result::stream::end_capture(self.stream.cu_stream()) }?;
        Ok(Nodes { graph })
    }
}

impl Drop for Capture {
    fn drop(&mut self) {
        if is_capturing(&self.stream) {
            let _ = self.end();
        }
    }
}

/// A graph of the driver's, which is destroyed when this is dropped.
pub(super) struct Nodes {
    pub graph: CUgraph,
}

impl Nodes {
    /// Returns the nodes, each after all those that it depends on.
    pub fn in_order(&self) -> Result<Vec<CUgraphNode>> {
        let mut count = 0;
        // SAFETY: the graph is live, and a null list asks only for the count.
        unsafe { sys::cuGraphGetNodes(self.graph, null_mut(), &raw mut count) }.result()?;
        let mut nodes = vec![null_mut(); count];
        if count > 0 {
            // SAFETY: the list has room for `count` nodes.
            unsafe { sys::cuGraphGetNodes(self.graph, nodes.as_mut_ptr(), &raw mut count) }
                .result()?;
        }
        let mut dependents = HashMap::<CUgraphNode, Vec<CUgraphNode>>::new();
        let mut unplaced_dependencies = HashMap::<CUgraphNode, usize>::new();
        for (from, to) in self.edges()? {
            dependents.entry(from).or_default().push(to);
            *unplaced_dependencies.entry(to).or_default() += 1;
        }
        nodes.retain(|node| !unplaced_dependencies.contains_key(node));
        let mut next = 0;
        while let Some(node) = nodes.get(next) {
            next += 1;
            for dependent in dependents.remove(node).unwrap_or_default() {
                let unplaced = unplaced_dependencies.entry(dependent).or_default();
                *unplaced -= 1;
                if *unplaced == 0 {
                    nodes.push(dependent);
                }
            }
        }
        Ok(nodes)
    }

    fn edges(&self) -> Result<Vec<(CUgraphNode, CUgraphNode)>> {
        type GetEdges = unsafe extern "C" fn(
            CUgraph,
            *mut CUgraphNode,
            *mut CUgraphNode,
            *mut usize,
        ) -> CUresult;
        // Every driver has this function, but cudarc declares it only for CUDA 12.
        // SAFETY: the type is that of the function in `cuda.h`.
        let get_edges = unsafe { driver::function::<GetEdges>("cuGraphGetEdges") }?;
        let mut count = 0;
        // SAFETY: the graph is live, and null lists ask only for the count.
        unsafe { get_edges(self.graph, null_mut(), null_mut(), &raw mut count) }.result()?;
        let (mut from, mut to) = (vec![null_mut(); count], vec![null_mut(); count]);
        if count > 0 {
            // SAFETY: each list has room for `count` nodes.
            unsafe { get_edges(self.graph, from.as_mut_ptr(), to.as_mut_ptr(), &raw mut count) }
                .result()?;
        }
        Ok(from.into_iter().zip(to).collect())
    }
}

impl Drop for Nodes {
    fn drop(&mut self) {
        // SAFETY: the graph is live, and nothing uses it afterwards.
        let _ = unsafe { result::graph::destroy(self.graph) };
    }
}
