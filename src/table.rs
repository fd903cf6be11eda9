//! The constant tables that bindings are made of.

use crate::image::Image;
use crate::loaded::Slot;
use warpsmith_arch::abi::{self, PACKED_WORDS, Param};
use warpsmith_arch::{Code, CudaVersion, KernelLimits, Limits};

/// Little-endian `u32`s. A byte string is one expression for rustc to check, however long it is.
type Words = [u8];

#[inline]
const fn word(words: &Words, index: usize) -> Option<u32> {
    let (words, _) = words.as_chunks();
    if index < words.len() { Some(u32::from_le_bytes(words[index])) } else { None }
}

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
    /// Each is a packed [`Param`].
    pub params: &'static Words,
    /// For each code: 0 if it lacks the kernel, or else one more than the index of its limits.
    pub rows: &'static Words,
    /// A code whose verdict on a block or a grid without clusters holds for all, if there is one.
    pub strictest: Option<usize>,
}

impl Entry {
    /// Its limits in the file's code with this index, if that code has it.
    pub(crate) const fn limits_in(&self, code: usize) -> Option<&'static KernelLimits> {
        match word(self.rows, code) {
            None | Some(0) => None,
            Some(row) => Some(&self.file.limits[row as usize - 1]),
        }
    }

    #[inline]
    pub(crate) fn param_count(&self) -> usize {
        self.params.len() / size_of::<u32>()
    }

    #[inline]
    pub(crate) fn param(&self, index: usize) -> Option<Param> {
        word(self.params, index).map(Param::unpack)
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
