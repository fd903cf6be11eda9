//! This module turns what a closure put on its stream into [`Step`]s, and refuses everything that
//! could reach beyond the graph's buffers.

use super::capture::Nodes;
use super::recording::{RecordedLaunch, Recording};
use crate::error::{Error, ErrorKind, Result};
use cudarc::driver::sys::{self, CUdeviceptr, CUgraphNode, CUgraphNodeType, CUmemorytype};
use cudarc::driver::{CudaStream, result};
use std::mem::MaybeUninit;

/// One piece of a graph's work, which stays within the graph's buffers.
pub(super) enum Step {
    Launch(RecordedLaunch),
    Copy { to: CUdeviceptr, from: CUdeviceptr, bytes: usize },
    Fill { to: CUdeviceptr, byte: u8, bytes: usize },
}

impl Step {
    /// Puts the step on a stream.
    ///
    /// # Safety
    ///
    /// The step must only run while the graph's buffers are borrowed.
    pub unsafe fn submit(&self, stream: &CudaStream) -> Result<()> {
        let handle = stream.cu_stream();
        // SAFETY: the addresses lie in the graph's buffers, with the rights that it holds.
        unsafe {
            match *self {
                Self::Launch(ref launch) => (launch.submit)(stream)?,
                Self::Copy { to, from, bytes } => {
                    result::memcpy_dtod_async(to, from, bytes, handle)?
                }
                Self::Fill { to, byte, bytes } => result::memset_d8_async(to, byte, bytes, handle)?,
            }
        }
        Ok(())
    }
}

const KERNEL: u32 = CUgraphNodeType::CU_GRAPH_NODE_TYPE_KERNEL as u32;
const COPY: u32 = CUgraphNodeType::CU_GRAPH_NODE_TYPE_MEMCPY as u32;
const FILL: u32 = CUgraphNodeType::CU_GRAPH_NODE_TYPE_MEMSET as u32;
const PLACEHOLDER: u32 = CUgraphNodeType::CU_GRAPH_NODE_TYPE_HOST as u32;
const ALLOCATION: u32 = CUgraphNodeType::CU_GRAPH_NODE_TYPE_MEM_ALLOC as u32;

/// Returns a node's `CUgraphNodeType` as a number, since a newer driver may have types that
/// cudarc's enum lacks.
fn type_of(node: CUgraphNode) -> Result<u32> {
    let mut number = 0_u32;
    // SAFETY: the node is live, and the enum has 32 bits.
    unsafe { sys::cuGraphNodeGetType(node, (&raw mut number).cast()) }.result()?;
    Ok(number)
}

/// Returns the steps of the captured `nodes`, or `None` if those are not of the capture that the
/// recording began. That capture has a placeholder at its start, and one for each launch.
pub(super) fn of(
    nodes: Nodes,
    launches: Vec<RecordedLaunch>,
    recording: &Recording,
) -> Result<Option<Vec<Step>>> {
    let mut typed = Vec::new();
    for node in nodes.in_order()? {
        typed.push((node, type_of(node)?));
    }
    if typed.iter().any(|(_, kind)| *kind == ALLOCATION) {
        // The closure may have kept the buffer. While the graph exists, no other allocation gets
        // that buffer's address.
        std::mem::forget(nodes);
        return Err(refused("an allocation; allocate the buffer first, and let the graph hold it"));
    }
    let placeholders = typed.iter().filter(|(_, kind)| *kind == PLACEHOLDER).count();
    if placeholders != launches.len() + 1 {
        return Ok(None);
    }
    let mut launches = launches.into_iter();
    let mut steps = Vec::new();
    for (node, kind) in typed.into_iter().skip(1) {
        steps.push(match kind {
            PLACEHOLDER => match launches.next() {
                Some(launch) => Step::Launch(launch),
                None => return Ok(None),
            },
            COPY => copy_of(node, recording)?,
            FILL => fill_of(node, recording)?,
            KERNEL => {
                return Err(refused(
                    "a kernel that no `launch!` without `unsafe` started; run it between two graphs, or capture the stream with cudarc",
                ));
            }
            _ => {
                return Err(refused(
                    "work other than launches without `unsafe`, `memcpy_dtod` and `memset_zeros`; do that outside the closure",
                ));
            }
        });
    }
    Ok(Some(steps))
}

fn copy_of(node: CUgraphNode, recording: &Recording) -> Result<Step> {
    let mut copy = MaybeUninit::<sys::CUDA_MEMCPY3D>::zeroed();
    // SAFETY: the node is a live copy, and the driver fills the whole struct if it succeeds.
    let copy = unsafe {
        sys::cuGraphMemcpyNodeGetParams(node, copy.as_mut_ptr()).result()?;
        copy.assume_init()
    };
    let is_by_address = |kind| {
        matches!(kind, CUmemorytype::CU_MEMORYTYPE_DEVICE | CUmemorytype::CU_MEMORYTYPE_UNIFIED)
    };
    let is_one_row = copy.Height <= 1
        && copy.Depth <= 1
        && [copy.srcY, copy.srcZ, copy.dstY, copy.dstZ] == [0; 4];
    let from = copy.srcDevice.wrapping_add(copy.srcXInBytes as u64);
    let to = copy.dstDevice.wrapping_add(copy.dstXInBytes as u64);
    let bytes = copy.WidthInBytes;
    if is_by_address(copy.srcMemoryType)
        && is_by_address(copy.dstMemoryType)
        && is_one_row
        && recording.allows(from, bytes as u64, false)
        && recording.allows(to, bytes as u64, true)
    {
        return Ok(Step::Copy { to, from, bytes });
    }
    Err(refused(
        "a copy from or to memory that it does not hold; let it hold both buffers, or make the copy between launches, through `buffers()`",
    ))
}

fn fill_of(node: CUgraphNode, recording: &Recording) -> Result<Step> {
    let mut fill = MaybeUninit::<sys::CUDA_MEMSET_NODE_PARAMS>::zeroed();
    // SAFETY: the node is a live memset, and the struct consists of integers.
    let fill = unsafe {
        sys::cuGraphMemsetNodeGetParams(node, fill.as_mut_ptr()).result()?;
        fill.assume_init()
    };
    let bytes = fill.width.saturating_mul(fill.elementSize as usize);
    let is_one_byte = fill.elementSize == 1 || fill.value == 0;
    if is_one_byte && fill.height <= 1 && recording.allows(fill.dst, bytes as u64, true) {
        return Ok(Step::Fill { to: fill.dst, byte: fill.value as u8, bytes });
    }
    Err(refused("a memset of memory that it does not hold; let it hold the buffer"))
}

/// The error for work that a graph cannot have. `what` names the work, and then gives a remedy.
#[cold]
fn refused(what: &str) -> Error {
    Error::new(ErrorKind::Refused, format!("a `Graph` cannot record {what}"))
}
