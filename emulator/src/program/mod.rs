//! PTX, decoded once into instructions that the machine runs.

use crate::memory::Memory;
use std::ops::Range;
use std::sync::Arc;
use warpsmith_arch::KernelLimits;

/// A PTX text whose variables have their memory. Its kernels are decoded when first asked for.
pub struct Module {
    /// The first word of `.target`, such as `sm_90a`.
    pub target: String,
    /// The variables in global and constant memory.
    pub variables: Vec<Variable>,
    /// The symbols of the kernels.
    pub kernels: Vec<String>,
}

pub struct Variable {
    pub symbol: String,
    pub address: u64,
    pub bytes: u64,
    pub is_managed: bool,
}

/// Why a text is not PTX that a driver would take. It shows the line at fault.
#[derive(Debug)]
pub struct InvalidPtx(pub String);

pub struct Kernel {
    /// The name as the user wrote it, without parameter types.
    pub name: String,
    /// What the PTX shows, with static shared memory and the stack. It has no registers.
    pub limits: KernelLimits,
    /// The value of `.maxnreg`.
    pub most_registers: Option<u32>,
    /// Where each parameter lies in [`Launch::arguments`](crate::machine::Launch::arguments).
    pub parameters: Vec<Range<usize>>,
    /// The opcodes and functions in it that the emulator lacks. Reaching one stops a launch.
    pub lacks: Vec<String>,
}

impl Module {
    /// Reads a text, and allocates and initializes its variables.
    pub fn load(_text: Vec<u8>, _memory: &mut Memory) -> Result<Self, InvalidPtx> {
        Err(InvalidPtx("not yet".into()))
    }

    /// Frees the variables.
    pub fn unload(&self, _memory: &mut Memory) {}

    /// `None` if the module has no kernel with this symbol.
    pub fn kernel(&self, _symbol: &str) -> Option<Result<Arc<Kernel>, InvalidPtx>> {
        None
    }
}
