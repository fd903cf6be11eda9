//! The constant tables that bindings are made of.

use crate::image::Image;
use crate::loaded::Slot;
use warpsmith_arch::abi::{self, PACKED_WORDS, Param};
use warpsmith_arch::{Code, CudaVersion, KernelLimits, Limits};

/// One `.cu` file.
#[doc(hidden)]
pub struct File {
    pub source: &'static str,
    pub codes: &'static [Code],
    /// The limits of each code's own capability.
    pub gpus: &'static [Limits],
    /// The distinct limits of the file's kernels.
    pub limits: &'static [KernelLimits],
    pub toolkit: CudaVersion,
    /// The oldest driver that loads the machine code.
    pub driver: CudaVersion,
    /// Behind a function, since a constant may not refer to what can change.
    pub state: fn() -> (&'static Image, &'static [Slot]),
}

/// One kernel.
#[doc(hidden)]
pub struct Entry {
    pub file: &'static File,
    /// Its place among the file's slots.
    pub index: usize,
    pub name: &'static str,
    pub rust_name: &'static str,
    pub symbol: &'static str,
    pub signature: &'static str,
    pub params: &'static [Param],
    /// For each code: 0 if it lacks the kernel, or else one more than the index of its limits.
    pub rows: &'static [usize],
}

impl Entry {
    /// Its limits in the file's code with this index, if that code has it.
    pub(crate) const fn limits_in(&self, code: usize) -> Option<&'static KernelLimits> {
        match self.rows[code] {
            0 => None,
            row => Some(&self.file.limits[row - 1]),
        }
    }
}

#[doc(hidden)]
pub const fn gpus<const N: usize>(codes: [Code; N]) -> [Limits; N] {
    let mut gpus = [*Limits::WIDEST; N];
    let mut index = 0;
    while index < N {
        gpus[index] = Limits::or_guess(codes[index].target().capability);
        index += 1;
    }
    gpus
}

#[doc(hidden)]
pub const fn unpack_all<const N: usize>(packed: [[u32; PACKED_WORDS]; N]) -> [KernelLimits; N] {
    let mut limits = [KernelLimits::NONE; N];
    let mut index = 0;
    while index < N {
        limits[index] = abi::unpack(packed[index]);
        index += 1;
    }
    limits
}
