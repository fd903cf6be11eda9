//! What the handles stand for.

use super::clock::{Clock, Stamp};
use super::error::Error;
use super::handles::*;
use super::image::Image;
use super::place::Trace;
use super::work::Task;
use crate::program;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ffi::CString;
use std::sync::Arc;
use std::time::Instant;
use warpsmith_arch::KernelLimits;

#[derive(Default)]
pub struct Thread {
    /// The last is the current context.
    pub contexts: Vec<ContextId>,
    /// The thread's own default stream in each context where it has used one.
    pub streams: Vec<StreamId>,
    pub capture_mode: CaptureMode,
}

pub struct Context {
    /// Unlike the handle, this changes when the primary context starts anew.
    pub id: u64,
    pub flags: u32,
    pub legacy_stream: StreamId,
    /// The values that the program has given to each `CUlimit`.
    pub limits: BTreeMap<u32, usize>,
    pub cache_config: u32,
    /// Follows the work of the streams that synchronize with the legacy stream.
    pub blocking_work: Clock,
    pub all_work: Clock,
}

#[derive(Clone, Copy, PartialEq)]
pub enum StreamKind {
    Legacy,
    PerThread,
    Blocking,
    NonBlocking,
}

pub struct Stream {
    /// The number that `cuStreamGetId` gives, and that findings show.
    pub id: u64,
    pub context: ContextId,
    pub kind: StreamKind,
    pub priority: i32,
    pub clock: Clock,
    pub capturing: Option<CapturePoint>,
}

/// A point in a capture, given by the nodes that the next one will depend on.
#[derive(Clone)]
pub struct CapturePoint {
    pub graph: GraphId,
    pub tails: Vec<NodeId>,
}

pub struct Event {
    pub context: ContextId,
    pub is_timed: bool,
    pub mark: Mark,
}

/// Where an event was last recorded.
#[derive(Clone)]
pub enum Mark {
    Nowhere,
    Stream { stream: StreamId, clock: Clock, time: Instant },
    Capture(CapturePoint),
}

/// `CUstreamCaptureMode`, which says which threads may make calls that a capture cannot record.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum CaptureMode {
    #[default]
    Global,
    ThreadLocal,
    Relaxed,
}

pub struct Capture {
    pub origin: StreamId,
    /// The streams that record into it, with the origin.
    pub streams: Vec<StreamId>,
    pub mode: CaptureMode,
    pub thread: u64,
    pub is_invalidated: bool,
}

pub struct Graph {
    pub nodes: Vec<NodeId>,
    /// The executable of a graph that allocates or frees, which may have only one.
    pub only_executable: Option<ExecutableId>,
}

pub struct Node {
    pub graph: GraphId,
    pub task: Task,
    pub dependencies: Vec<NodeId>,
}

/// A graph that is ready to launch.
pub struct Executable {
    /// Each step comes after those that it depends on.
    pub steps: Arc<Vec<Step>>,
    pub flags: u64,
    /// Launches of one executable never overlap.
    pub last_launch: Clock,
}

#[derive(Clone)]
pub struct Step {
    pub node: NodeId,
    pub task: Task,
    /// The indices of earlier steps.
    pub dependencies: Vec<usize>,
}

/// An image whose variables have their memory in one context.
pub struct Module {
    pub context: ContextId,
    pub image: Arc<Image>,
    pub program: Arc<program::Module>,
    pub library: Option<LibraryId>,
    pub functions: FxHashMap<String, FunctionId>,
}

/// An image that gets a module in each context that uses it.
pub struct Library {
    pub image: Arc<Image>,
    /// The image as it was first read, which answers questions that need no context.
    pub program: Arc<program::Module>,
    /// Whether no context has yet taken `program` and its variables for its module.
    pub is_spare: bool,
    pub modules: FxHashMap<ContextId, ModuleId>,
    pub kernels: FxHashMap<String, FunctionId>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    /// The handle is a `CUfunction`.
    Module(ModuleId),
    /// The handle is a `CUkernel`.
    Library(LibraryId),
}

pub struct Function {
    pub owner: Owner,
    pub symbol: CString,
    /// `None` until the kernel is needed, as with a real driver's lazy loading.
    pub code: Option<Code>,
    /// The values that the program has given to each `CUfunction_attribute`.
    pub settings: BTreeMap<u32, i32>,
}

#[derive(Clone)]
pub struct Code {
    pub kernel: Arc<program::Kernel>,
    /// The kernel's own limits, with its registers.
    pub limits: KernelLimits,
}

/// An allocation that the program made. Variables have none.
pub struct Buffer {
    pub id: u64,
    pub bytes: u64,
    pub kind: BufferKind,
    /// The context whose end frees it. A pool's memory belongs to none.
    pub context: ContextId,
}

#[derive(Clone, Copy, PartialEq)]
pub enum BufferKind {
    Device,
    Pooled(PoolId),
    OfGraph,
    Managed,
    Pinned { flags: u32 },
    Registered { flags: u32 },
}

#[derive(Default)]
pub struct Pool {
    /// The values that the program has given to each `CUmemPool_attribute`.
    pub settings: BTreeMap<u32, u64>,
    pub used: u64,
    pub most_used: u64,
    pub limit: Option<u64>,
}

/// Work that has run, as a finding describes it.
pub struct Done {
    pub doer: Doer,
    pub place: Arc<Trace>,
    pub queue: Queue,
    /// The work's clock, if it may have published its writes with a fence.
    pub released: Option<Clock>,
}

pub enum Doer {
    Kernel(Arc<program::Kernel>),
    /// Such as `a copy`.
    Driver(&'static str),
}

/// Where work was submitted.
#[derive(Clone, Copy)]
pub struct Queue {
    pub stream: StreamId,
    pub stream_id: u64,
    pub kind: StreamKind,
    pub is_graph: bool,
}

/// A finding that leaves the GPU usable, and that has yet to fail a wait.
pub struct Failure {
    pub error: Error,
    pub work: Stamp,
    pub thread: u64,
    pub queue: Queue,
}

/// A finding that would end the use of a real GPU for the rest of the process.
#[derive(Clone, Copy)]
pub struct Fault {
    pub error: Error,
    /// Whether a wait has reported it. Until then calls succeed, as if the kernel still ran.
    pub is_seen: bool,
}
