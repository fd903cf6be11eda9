//! A kernel that is ready to run.

use super::addresses::SharedVariable;
use super::instruction::{Code, Pc};
use super::lines::Lines;
use std::ops::Range;
use warpsmith_arch::KernelLimits;

pub struct Kernel {
    /// The name as the user wrote it, without parameter types.
    pub name: String,
    /// Whether it is the guarded copy of a kernel, whose name it shares.
    pub is_twin: bool,
    /// What the PTX shows, with static shared memory and the stack. It has no registers.
    pub limits: KernelLimits,
    /// The value of `.maxnreg`.
    pub most_registers: Option<u32>,
    /// The registers that each thread starts with, for `setmaxnreg`. ptxas drops that instruction
    /// from a kernel whose directives do not decide their number.
    pub registers_at_entry: Option<u32>,
    /// Where each parameter lies among the bytes of a launch's arguments.
    pub parameters: Vec<Range<usize>>,
    /// The opcodes and functions in it that the emulator lacks. Reaching one stops a launch.
    pub lacks: Vec<String>,
    /// Whether it has a fence or a release that can publish its writes to another kernel.
    pub can_release: bool,
    pub code: Code,
    /// The driver's reserved bytes, and then the variables.
    pub shared: Vec<SharedVariable>,
    /// The offset at which dynamic shared memory starts.
    pub dynamic_shared_start: u32,
    pub(super) lines: Lines,
}

impl Kernel {
    /// The CUDA line of an instruction, such as `kernels/flip.cu:4`.
    pub fn line_of(&self, instruction: Pc) -> String {
        self.lines.describe(instruction)
    }

    pub fn are_on_one_line(&self, a: Pc, b: Pc) -> bool {
        self.lines.are_alike(a, b)
    }
}
