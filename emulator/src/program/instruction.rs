//! A decoded instruction, in which every name and modifier has become a number or an enum.

use super::addresses::Space;
use crate::matrix::{Transfer, WarpgroupProduct};
use crate::operation::{Lanes, Operation};
use crate::texture::Usage;
use std::sync::Arc;

/// A place in a frame that holds one register for all lanes. Registers whose lives do not overlap
/// share a slot, and a 128-bit register has two.
pub type Slot = u32;
/// Results that the instruction drops go here.
pub const DROPPED: Destination = Destination { slot: 0, width: 0 };
pub const CARRY: Slot = 1;

/// The index of an instruction among those of a kernel and its callees.
pub type Pc = u32;

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Register(Slot),
    /// An index into [`Code::constants`].
    Constant(u32),
}

#[derive(Clone, Copy)]
pub struct Destination {
    pub slot: Slot,
    /// The bits that the register has.
    pub width: u64,
}

/// A kernel and the functions that it may call. The kernel is the first function.
#[derive(Default)]
pub struct Code {
    pub instructions: Vec<Instruction>,
    pub functions: Vec<Function>,
    pub constants: Vec<Lanes>,
    /// Whether an instruction starts a copy or a product that finishes in the background.
    pub has_async_accesses: bool,
}

pub struct Function {
    pub address: u64,
    pub start: Pc,
    pub slots: u32,
    /// Its results, then its parameters, and then its other variables in local memory.
    pub locals: Vec<LocalVariable>,
    pub results: usize,
    pub parameters: usize,
}

pub struct LocalVariable {
    pub title: String,
    pub bytes: u32,
}

pub struct Instruction {
    /// The predicate of `@p`, and whether it is negated.
    pub condition: Option<(Slot, bool)>,
    pub action: Action,
    /// Its place in an order in which a branch's sides come before their join, and a loop before
    /// its exit. Of a warp's diverged threads those with the lowest rank run first, so they meet
    /// again as early as they can.
    pub rank: u32,
    /// Whether a branch or a return leads here, so that diverged threads may meet.
    pub is_join: bool,
}

pub enum Action {
    /// A hint, which changes no result.
    Nothing,
    /// Reaching it is an error. It has the name of what the emulator lacks.
    Lacking(Box<str>),
    Compute(Compute),
    /// The same, for an instruction that all threads of the warp must run together.
    ComputeInWarp(Compute),
    Special(Destination, Special),
    /// The address of a byte of one of the function's local variables.
    LocalAddress(Destination, u32, u32),
    /// `alloca`, with its size.
    Allocate(Destination, Source),
    SaveStack(Destination),
    RestoreStack(Source),

    Load(Access, Box<[Destination]>),
    LateRecord(Box<LateRecord>),
    Store(Access, Box<[Source]>),
    Atomic(Box<Atomic>),
    Matrix(Box<MatrixAccess>),
    Image(Box<ImageAccess>),
    Warpgroup(Warpgroup),
    Fence(Scope),

    Branch(Pc),
    BranchIndexed(Source, Box<[Pc]>),
    Call(Box<Call>),
    Return,
    Exit,
    Trap,

    ActiveMask(Destination),
    Collective(Box<Collective>),
    Barrier(Box<Barrier>),
    ClusterArrive,
    ClusterWait,
    Mbarrier(Address, Mbarrier),

    Copy(Box<AsyncCopy>),
    BulkCopy(Box<BulkCopy>),
    /// `st.async` or `red.async`, and the mbarrier that it signals.
    RemoteStore(Box<Atomic>, Address),
    Commit(Groups),
    /// Waits until no more than this many groups of copies are pending. `None` waits for every copy,
    /// even for those that are in no group yet.
    AwaitCopies(Groups, Option<u32>),
}

pub struct Compute {
    pub operation: Arc<Operation>,
    pub sources: Box<[Source]>,
    pub results: Box<[Destination]>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Special {
    Thread(usize),
    BlockSize(usize),
    Block(usize),
    GridSize(usize),
    Cluster(usize),
    Clusters(usize),
    BlockInCluster(usize),
    ClusterSize(usize),
    RankInCluster,
    BlocksInCluster,
    IsExplicitCluster,
    Warp,
    Multiprocessor,
    Multiprocessors,
    /// A clock or timer, shifted right by this many bits.
    Clock(u32),
    DynamicShared,
    TotalShared,
    /// The address of a cooperative launch's barrier, shifted right by this many bits.
    GridWorkspace(u32),
}

#[derive(Clone, Copy)]
pub struct Address {
    pub space: Space,
    pub base: Source,
    pub offset: i64,
}

/// The threads with which an atomic access or a fence can synchronize.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// A plain access, which PTX calls weak.
    None,
    Block,
    Cluster,
    Device,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub address: Address,
    /// The bytes of each element of the vector: 1, 2, 4 or 8.
    pub bytes: u32,
    pub is_signed: bool,
    pub scope: Scope,
    pub acquires: bool,
    pub releases: bool,
    /// Whether it reads the first guess of a compare-and-swap loop.
    pub is_guess: bool,
    /// A speculative load is not recorded. It sets this slot for a [`LateRecord`] instead.
    pub pending: Option<Slot>,
    /// A bit for each byte of the vector that is really accessed. nvcc joins the loads of three
    /// fields into one of four, whose other bytes may be another thread's or lie past the end.
    pub used_bytes: u32,
}

/// Records a speculative load for the threads that are about to use its value.
pub struct LateRecord {
    pub access: Access,
    /// It holds in the lanes that have run the load and not recorded it.
    pub pending: Slot,
    /// A predicate, and the value that it must have for the loaded value to matter.
    pub only_if: Option<(Slot, bool)>,
}

/// Computes the new value of memory from the old one and an operand.
pub type Combine = fn(u64, u64) -> u64;

pub struct Atomic {
    pub access: Access,
    pub update: Update,
    /// One for each element. `red` has no results.
    pub operands: Box<[Source]>,
    pub results: Box<[Destination]>,
}

pub enum Update {
    /// A sum of `f32` flushes subnormals only in global memory, so each space has its function.
    Arithmetic {
        global: Combine,
        shared: Combine,
    },
    And,
    Or,
    Exchange,
    /// It has the expected value.
    CompareAndSwap(Box<[Source]>),
}

/// `ldmatrix`, `stmatrix`, `wmma.load` or `wmma.store`.
pub struct MatrixAccess {
    pub transfer: Transfer,
    pub address: Address,
    pub stride: Source,
    pub fragment: Box<[Destination]>,
    /// What a store takes.
    pub values: Box<[Source]>,
}

/// An instruction that uses a texture or a surface.
pub struct ImageAccess {
    pub usage: Usage,
    pub handle: Source,
    pub coordinates: [Source; 2],
    /// The two offsets of a texture's coordinates, or what a surface gets.
    pub values: Vec<Source>,
    pub results: Vec<Destination>,
}

/// An instruction of the four warps that make up a warpgroup.
pub enum Warpgroup {
    Fence,
    Multiply(Box<Multiplication>),
    Commit,
    /// Waits until no more than this many groups of products are pending.
    Wait(u32),
    /// Checks the next instruction, which reads or overwrites these accumulators.
    Touch {
        reads: Box<[Slot]>,
        writes: Box<[Slot]>,
    },
    /// `setmaxnreg`.
    SetRegisters(u32),
}

/// `wgmma.mma_async`.
pub struct Multiplication {
    pub product: WarpgroupProduct,
    pub d: Box<[Destination]>,
    pub a: Factor,
    pub b: Tile,
    /// Whether the product is added to D, and does not replace it.
    pub accumulates: Source,
    pub negates: bool,
}

pub enum Factor {
    Registers([Source; 4]),
    Shared(Tile),
}

/// A matrix in shared memory.
#[derive(Clone, Copy)]
pub struct Tile {
    pub descriptor: Source,
    pub is_transposed: bool,
}

pub struct Call {
    pub callee: Callee,
    pub arguments: Box<[Parameter]>,
    pub results: Box<[Parameter]>,
}

/// The bytes of one of the caller's local variables that hold a `.param`.
#[derive(Clone, Copy)]
pub struct Parameter {
    pub variable: u32,
    pub offset: u32,
    pub bytes: u32,
}

#[derive(Clone, Copy)]
pub enum Callee {
    /// An index into [`Code::functions`].
    Function(usize),
    Pointer(Source),
    System(SystemCall),
}

#[derive(Clone, Copy)]
pub enum SystemCall {
    Printf,
    Assert,
    Malloc,
    Free,
}

/// An instruction that waits for the threads of its warp that `members` names.
pub struct Collective {
    pub kind: CollectiveKind,
    pub members: Source,
    /// The value, and for a shuffle the lane and the clamp.
    pub sources: [Source; 3],
    /// The result, and the predicate after a `|`.
    pub results: [Destination; 2],
}

#[derive(Clone, Copy, PartialEq)]
pub enum CollectiveKind {
    Sync,
    Shuffle(Shuffle),
    All,
    Any,
    Uniform,
    Ballot,
    /// Each has the bits that are compared.
    MatchAny(u64),
    MatchAll(u64),
    /// It has the operation and the type.
    Reduce(&'static str, &'static str),
    Elect,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

/// One of a block's sixteen barriers.
pub struct Barrier {
    pub number: Source,
    /// `None` if the whole block takes part.
    pub threads: Option<Source>,
    /// `bar.arrive` does not wait.
    pub waits: bool,
    /// Whether all threads must come to this very instruction, as for `__syncthreads()`.
    pub is_aligned: bool,
    pub reduction: Option<(Reduction, Destination, Source)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reduction {
    Count,
    And,
    Or,
}

/// The state that an arrival gives has the pending count from this bit up.
pub const PENDING_SHIFT: u32 = 44;

#[derive(Clone, Copy)]
pub enum Mbarrier {
    Init(Source),
    Invalidate,
    ExpectBytes(Source),
    CompleteBytes(Source),
    Arrive {
        state: Destination,
        count: Source,
        expected_bytes: Source,
        drops: bool,
    },
    /// `cp.async.mbarrier.arrive`. Without `.noinc` it leaves the pending count as it is.
    ArriveAfterCopies {
        counts: bool,
    },
    /// `phase` is the state from an arrival, or a parity. Both have the phase in their lowest bit.
    Test {
        result: Destination,
        phase: Source,
    },
}

/// `cp.async`, from global to shared memory.
pub struct AsyncCopy {
    pub to: Address,
    pub from: Address,
    pub bytes: u32,
    pub read: ReadBytes,
}

/// How many bytes a `cp.async` reads. It writes zeros for the rest.
#[derive(Clone, Copy)]
pub enum ReadBytes {
    Count(Source),
    NoneIf(Source),
}

/// `cp.async.bulk` or `cp.reduce.async.bulk`.
pub struct BulkCopy {
    pub to: Address,
    pub from: Address,
    pub extent: Extent,
    /// The operation of a reduction, and its type unless the tensor map gives that.
    pub reduction: Option<(&'static str, Option<&'static str>)>,
    /// `None` if the copy belongs to a bulk group.
    pub mbarrier: Option<Address>,
    /// A bit for each block of the cluster that gets the bytes.
    pub multicast: Option<Source>,
}

pub enum Extent {
    Bytes(Source),
    /// The box at these coordinates. The address that is not shared is that of a tensor map.
    Tensor(Box<[Source]>),
}

/// A thread has two separate queues of groups of copies.
#[derive(Clone, Copy, PartialEq)]
pub enum Groups {
    Plain,
    Bulk,
}
