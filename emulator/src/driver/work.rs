//! The work that a stream or a graph holds.

use super::handles::EventId;
use super::place::Trace;
use crate::program::Kernel;
use std::ffi::c_void;
use std::sync::Arc;

#[derive(Clone)]
pub enum Work {
    Launch(Arc<CheckedLaunch>),
    Transfer(Transfer),
    Fill(Fill),
    Call(Callback),
    /// An allocation of a graph. Its address is fixed when its node is made.
    Allocate {
        address: u64,
        bytes: u64,
    },
    Free(u64),
    Record(EventId),
    Wait(EventId),
    Nothing,
}

/// Work, and the place in the program that asked for it.
#[derive(Clone)]
pub struct Task {
    pub work: Work,
    pub place: Arc<Trace>,
}

impl Task {
    pub fn here(work: Work) -> Self {
        Self { work, place: Arc::new(Trace::here()) }
    }
}

/// A launch that has passed the GPU's rules, with a copy of its arguments.
pub struct CheckedLaunch {
    pub kernel: Arc<Kernel>,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub cluster: Option<[u32; 3]>,
    pub dynamic_shared: u32,
    pub is_cooperative: bool,
    pub arguments: Vec<u8>,
    pub resident_blocks: u32,
}

/// An address that a copy was given.
#[derive(Clone, Copy)]
pub struct Pointer {
    address: u64,
    may_be_pageable: bool,
}

impl Pointer {
    /// An address that must lie in memory that the driver knows.
    pub fn known(address: u64) -> Self {
        Self { address, may_be_pageable: false }
    }

    /// An address that may also lie in the host's ordinary memory.
    ///
    /// # Safety
    ///
    /// If it does, the bytes that a copy covers must be valid whenever that copy runs.
    pub unsafe fn any(address: u64) -> Self {
        Self { address, may_be_pageable: true }
    }

    pub fn address(self) -> u64 {
        self.address
    }

    pub fn may_be_pageable(self) -> bool {
        self.may_be_pageable
    }
}

/// The source or the destination of a copy.
#[derive(Clone, Copy)]
pub struct Side {
    pub base: Pointer,
    /// The first byte, row and slice.
    pub origin: [u64; 3],
    /// The bytes from one row to the next, and the rows from one slice to the next. With 0, they
    /// are those of the copy.
    pub pitch: u64,
    pub height: u64,
}

/// A copy of a box of bytes.
#[derive(Clone, Copy)]
pub struct Transfer {
    pub to: Side,
    pub from: Side,
    /// The bytes in a row, the rows in a slice, and the slices.
    pub extent: [u64; 3],
}

impl Transfer {
    pub fn linear(to: Pointer, from: Pointer, bytes: usize) -> Self {
        let side = |base| Side { base, origin: [0; 3], pitch: 0, height: 0 };
        Self { to: side(to), from: side(from), extent: [bytes as u64, 1, 1] }
    }
}

/// A memset of rows of elements.
#[derive(Clone, Copy)]
pub struct Fill {
    pub address: u64,
    pub pitch: u64,
    pub value: u32,
    pub element_bytes: u64,
    pub elements: u64,
    pub rows: u64,
}

/// A host function with its argument.
#[derive(Clone)]
pub struct Callback {
    pub call: Arc<dyn Fn() + Send + Sync>,
    /// Whether it is one of `cuStreamAddCallback`'s, which are told of a fault and not skipped.
    pub runs_after_fault: bool,
}

impl Callback {
    /// Passes the program's own pointer to `call`, on whichever thread runs it.
    pub fn new(data: *mut c_void, call: impl Fn(*mut c_void) + Send + Sync + 'static) -> Self {
        let data = data.expose_provenance();
        let call = Arc::new(move || call(std::ptr::with_exposed_provenance_mut(data)));
        Self { call, runs_after_fault: false }
    }
}
