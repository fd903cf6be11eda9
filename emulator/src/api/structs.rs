//! The structs of `cuda.h` that entry points read, and what they stand for.

use super::pointers::{AnyMemory, In, KernelArguments};
use crate::driver::report::{self, USE_A_GPU};
use crate::driver::*;
use std::ffi::c_void;

/// The values of `CUmemorytype`.
const HOST: u32 = 1;
const DEVICE: u32 = 2;
const ARRAY: u32 = 3;
const UNIFIED: u32 = 4;

/// The fields that each side of a copy has in both two and three dimensions.
#[derive(Clone, Copy)]
#[repr(C)]
struct Location {
    memory_type: u32,
    host: AnyMemory,
    device: AnyMemory,
    array: u64,
}

impl Location {
    fn of(pointer: Pointer) -> Self {
        let (address, none) = (AnyMemory::of(pointer), AnyMemory::NULL);
        if pointer.may_be_pageable() {
            Self { memory_type: HOST, host: address, device: none, array: 0 }
        } else {
            Self { memory_type: DEVICE, host: none, device: address, array: 0 }
        }
    }

    fn pointer(self) -> Result<Pointer> {
        match self.memory_type {
            HOST => Ok(self.host.pointer()),
            DEVICE => Ok(Pointer::known(self.device.pointer().address())),
            UNIFIED => Ok(self.device.pointer()),
            ARRAY => Err(report::lacks("three-dimensional copies of arrays", USE_A_GPU)),
            _ => Err(Error::InvalidValue),
        }
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Side2D {
    origin: [u64; 2],
    location: Location,
    pitch: u64,
}

/// `CUDA_MEMCPY2D`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Copy2D {
    from: Side2D,
    to: Side2D,
    extent: [u64; 2],
}

impl Copy2D {
    pub fn transfer(self, driver: &Driver) -> Result<Transfer> {
        let [bytes, rows] = self.extent;
        let side = |Side2D { origin: [x, y], location, pitch }| {
            if location.memory_type == ARRAY {
                let image = driver.array(location.array)?;
                if x.saturating_add(bytes) > image.row_bytes() {
                    return Err(Error::InvalidValue);
                }
                let (base, height) = (Pointer::known(image.address), image.rows().into());
                return Ok(Side { base, origin: [x, y, 0], pitch: image.pitch, height });
            }
            Ok(Side { base: location.pointer()?, origin: [x, y, 0], pitch, height: 0 })
        };
        Ok(Transfer { to: side(self.to)?, from: side(self.from)?, extent: [bytes, rows, 1] })
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Side3D {
    origin: [u64; 3],
    level_of_detail: u64,
    location: Location,
    context: usize,
    pitch: u64,
    height: u64,
}

/// `CUDA_MEMCPY3D`, and `CUDA_MEMCPY3D_PEER`, which has a context where the other has padding.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Copy3D {
    from: Side3D,
    to: Side3D,
    extent: [u64; 3],
}

impl Copy3D {
    pub fn of(Transfer { to, from, extent }: Transfer) -> Self {
        let side = |Side { base, origin, pitch, height }| {
            let location = Location::of(base);
            Side3D { origin, level_of_detail: 0, location, context: 0, pitch, height }
        };
        Self { from: side(from), to: side(to), extent }
    }

    pub fn transfer(self) -> Result<Transfer> {
        let side = |Side3D { origin, location, pitch, height, .. }| {
            Ok(Side { base: location.pointer()?, origin, pitch, height })
        };
        Ok(Transfer { to: side(self.to)?, from: side(self.from)?, extent: self.extent })
    }
}

/// `CUDA_MEMSET_NODE_PARAMS`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct MemsetNode {
    address: u64,
    pitch: u64,
    value: u32,
    element_bytes: u32,
    elements: u64,
    rows: u64,
}

impl MemsetNode {
    pub fn of(Fill { address, pitch, value, element_bytes, elements, rows }: Fill) -> Self {
        Self { address, pitch, value, element_bytes: element_bytes as u32, elements, rows }
    }

    pub fn work(self) -> Work {
        let Self { address, pitch, value, element_bytes, elements, rows } = self;
        let element_bytes = element_bytes.into();
        Work::Fill(Fill { address, pitch, value, element_bytes, elements, rows })
    }
}

pub type HostFunction = Option<extern "C" fn(*mut c_void)>;

/// `CUDA_HOST_NODE_PARAMS`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct HostNode {
    pub function: HostFunction,
    pub data: *mut c_void,
}

impl HostNode {
    pub fn work(self) -> Result<Work> {
        let function = self.function.ok_or(Error::InvalidValue)?;
        Ok(Work::Call(Callback::new(self.data, move |data| function(data))))
    }
}

/// The first version of `CUDA_KERNEL_NODE_PARAMS`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct KernelNode {
    function: FunctionId,
    grid: [u32; 3],
    block: [u32; 3],
    dynamic_shared: u32,
    arguments: KernelArguments,
}

impl KernelNode {
    pub fn work(self, driver: &mut Driver) -> Result<Work> {
        KernelNodeV2 { first: self, kernel: FunctionId::NULL, context: ContextId::NULL }
            .work(driver)
    }
}

/// `CUDA_KERNEL_NODE_PARAMS_v2`, which may name a kernel and a context in place of a function.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct KernelNodeV2 {
    first: KernelNode,
    kernel: FunctionId,
    context: ContextId,
}

impl KernelNodeV2 {
    pub fn work(self, driver: &mut Driver) -> Result<Work> {
        let KernelNode { function, grid, block, dynamic_shared, arguments } = self.first;
        let (function, context) = match function {
            FunctionId::NULL => (self.kernel, self.context),
            _ => (function, ContextId::NULL),
        };
        let shapes = Shapes { grid, block, dynamic_shared, ..Shapes::default() };
        driver.check_launch(function, context, shapes, &|parameters| arguments.copy(parameters))
    }
}

/// `CUmemLocation`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct MemoryLocation {
    kind: u32,
    id: i32,
}

impl MemoryLocation {
    const ON_DEVICE: u32 = 1;

    /// Accepts the GPU, and each of the ways to name the host.
    pub fn check(self) -> Result<()> {
        match (self.kind, self.id) {
            (Self::ON_DEVICE, 0) | (2..=4, _) => Ok(()),
            (Self::ON_DEVICE, _) => Err(Error::InvalidDevice),
            _ => Err(Error::InvalidValue),
        }
    }
}

/// `CUmemPoolProps`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PoolProperties {
    allocation_type: u32,
    handle_types: u32,
    location: MemoryLocation,
    security_attributes: usize,
    pub limit: u64,
    reserved: [u8; 56],
}

impl PoolProperties {
    const PINNED: u32 = 1;

    pub fn checked(self) -> Result<Self> {
        self.location.check()?;
        match (self.allocation_type, self.location.kind, self.handle_types) {
            (Self::PINNED, MemoryLocation::ON_DEVICE, 0) => Ok(self),
            (0, ..) => Err(Error::InvalidValue),
            _ => Err(report::lacks("pools of host, managed or exported memory", USE_A_GPU)),
        }
    }
}

/// `CUDA_MEM_ALLOC_NODE_PARAMS`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct AllocationNode {
    pub pool: PoolProperties,
    peers: [usize; 2],
    pub bytes: u64,
    pub address: u64,
}

/// `CUDA_GRAPH_INSTANTIATE_PARAMS`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Instantiation {
    pub flags: u64,
    pub upload_stream: StreamId,
    pub failed_node: NodeId,
    pub result: u32,
}

/// `CUlaunchAttribute`. Its value is a union, of which only the start is ever needed.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct LaunchAttribute {
    id: u32,
    padding: u32,
    value: [std::mem::MaybeUninit<u32>; 16],
}

impl LaunchAttribute {
    fn word(&self, index: usize) -> u32 {
        // SAFETY: only the words that the attribute's id gives a meaning are read.
        unsafe { self.value[index].assume_init() }
    }
}

/// `CUlaunchConfig`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct LaunchConfig {
    grid: [u32; 3],
    block: [u32; 3],
    dynamic_shared: u32,
    pub stream: StreamId,
    attributes: In<LaunchAttribute>,
    attribute_count: u32,
}

impl LaunchConfig {
    /// Returns the launch's shapes, and the events that it records.
    pub fn read(self) -> Result<(Shapes, Vec<EventId>)> {
        let Self { grid, block, dynamic_shared, .. } = self;
        let mut shapes = Shapes { grid, block, dynamic_shared, ..Shapes::default() };
        let mut events = Vec::new();
        for attribute in self.attributes.list(self.attribute_count as usize)? {
            match attribute.id {
                2 => shapes.is_cooperative = attribute.word(0) != 0,
                4 => shapes.cluster = Some([0, 1, 2].map(|axis| attribute.word(axis))),
                // These events may fire before the kernel ends. Here they fire at its end.
                7 | 12 => {
                    let [low, high] = [0, 1].map(|half| attribute.word(half) as usize);
                    events.push(EventId(high << 32 | low));
                }
                // These only permit an overlap, or say how a GPU might run the kernel faster.
                0 | 1 | 3 | 5 | 6 | 8..=11 | 14 | 16 => {}
                13 | 17 | 18 if attribute.word(0) == 0 => {}
                id @ (13 | 17 | 18) => {
                    return Err(report::lacks(&format!("attribute {id} of launches"), USE_A_GPU));
                }
                _ => return Err(Error::InvalidValue),
            }
        }
        Ok((shapes, events))
    }
}

/// Checks a `CUdevice`.
pub fn check_device(device: i32) -> Result<()> {
    if device == 0 { Ok(()) } else { Err(Error::InvalidDevice) }
}

/// Checks a `CUfunc_cache`.
pub fn check_cache_config(config: u32) -> Result<()> {
    if config < 4 { Ok(()) } else { Err(Error::InvalidValue) }
}
