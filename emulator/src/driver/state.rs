//! [`Driver`] holds all the state of the emulated driver.

use super::clock::{Clock, Timeline};
use super::error::{Error, Result};
use super::gpu::Gpu;
use super::handles::*;
use super::history::History;
use super::objects::*;
use crate::machine::Options;
use crate::memory::Memory;
use crate::settings::Settings;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, VecDeque};

/// Who makes the call that is under way.
#[derive(Clone, Copy, Default)]
pub struct Caller {
    /// A number that no other thread of the process has had.
    pub thread: u64,
    /// Whether the null stream means the thread's own, as in the `_ptsz` and `_ptds` functions.
    pub is_per_thread: bool,
}

pub struct Driver {
    pub gpu: Gpu,
    pub caller: Caller,
    pub(super) options: Options,
    pub(super) threads: FxHashMap<u64, Thread>,
    pub(super) last_id: u64,

    pub(super) contexts: Table<ContextId, Context>,
    /// The primary context keeps its handle, but is among `contexts` only while it is active.
    pub(super) primary: ContextId,
    pub(super) primary_users: u64,
    pub(super) primary_flags: u32,
    pub(super) streams: Table<StreamId, Stream>,
    pub(super) events: Table<EventId, Event>,
    /// The work before the last `cuStreamWriteValue64` to each address.
    pub(super) written_words: FxHashMap<u64, Clock>,

    pub(super) memory: Memory,
    pub(super) buffers: BTreeMap<u64, Buffer>,
    /// The bytes of the GPU's memory that buffers take.
    pub(super) used: u64,
    pub(super) pools: Table<PoolId, Pool>,
    pub(super) default_pool: PoolId,
    pub(super) current_pool: PoolId,

    pub(super) modules: Table<ModuleId, Module>,
    pub(super) libraries: Table<LibraryId, Library>,
    pub(super) functions: Table<FunctionId, Function>,
    pub(super) ptx_error: String,

    /// The captures that are under way, by the graph that each will become.
    pub(super) captures: BTreeMap<GraphId, Capture>,
    pub(super) graphs: Table<GraphId, Graph>,
    pub(super) nodes: Table<NodeId, Node>,
    pub(super) executables: Table<ExecutableId, Executable>,
    /// The addresses at which the nodes of graphs allocate.
    pub(super) graph_allocations: FxHashSet<u64>,

    pub(super) timeline: Timeline,
    pub(super) history: History<Done>,
    pub(super) failures: VecDeque<Failure>,
    pub(super) fault: Option<Fault>,
}

impl Driver {
    pub fn new(settings: Settings) -> Result<Self> {
        if settings.visible_devices.is_some_and(|list| !Gpu::is_among(&list)) {
            return Err(Error::NoDevice);
        }
        let mut pools = Table::default();
        let default_pool = pools.add(Pool::default());
        Ok(Self {
            gpu: Gpu::new(settings.limits),
            caller: Caller::default(),
            options: settings.options,
            threads: FxHashMap::default(),
            last_id: 0,
            contexts: Table::default(),
            primary: ContextId::unused(),
            primary_users: 0,
            primary_flags: 0,
            streams: Table::default(),
            events: Table::default(),
            written_words: FxHashMap::default(),
            memory: Memory::default(),
            buffers: BTreeMap::new(),
            used: 0,
            pools,
            default_pool,
            current_pool: default_pool,
            modules: Table::default(),
            libraries: Table::default(),
            functions: Table::default(),
            ptx_error: String::new(),
            captures: BTreeMap::new(),
            graphs: Table::default(),
            nodes: Table::default(),
            executables: Table::default(),
            graph_allocations: FxHashSet::default(),
            timeline: Timeline::default(),
            history: History::default(),
            failures: VecDeque::new(),
            fault: None,
        })
    }

    pub(super) fn thread(&mut self) -> &mut Thread {
        self.threads.entry(self.caller.thread).or_default()
    }

    /// A number for a context, stream or buffer.
    pub(super) fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    /// Fails once a wait has reported a fault. On a real GPU that holds for every context of the
    /// process, even after a reset.
    pub(super) fn check_for_fault(&self) -> Result<()> {
        match self.fault {
            Some(Fault { error, is_seen: true }) => Err(error),
            _ => Ok(()),
        }
    }
}
