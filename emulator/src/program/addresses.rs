//! How the emulator numbers the bytes of each state space.
//!
//! An address in shared, local or parameter memory has a *tag* above its offset. The tag says which
//! variable the address was taken from, so an index that runs on into the next variable is caught.

use std::ops::Range;

/// A state space. Constant memory is a part of global memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Space {
    Generic,
    Global,
    /// The shared memory of any block of the cluster.
    Shared,
    /// A thread's local variables, and the parameters of its calls.
    Local,
    /// The parameters of the kernel.
    Argument,
}

/// The generic addresses of the spaces that are not global start here, above every allocation.
const WINDOWS: u64 = 1 << 60;
const WINDOW_BITS: u32 = 48;

impl Space {
    /// What `cvta` adds to an address of this space. That is the middle of the space's window, so
    /// a negative index stays within the window too.
    pub fn window(self) -> u64 {
        let number = match self {
            Self::Generic | Self::Global => return 0,
            Self::Shared => 0,
            Self::Local => 1,
            Self::Argument => 2,
        };
        WINDOWS + (number << WINDOW_BITS) + (1 << (WINDOW_BITS - 1))
    }

    /// The space in whose window a generic address lies.
    #[inline]
    pub fn of_generic(address: u64) -> Self {
        match address.wrapping_sub(WINDOWS) >> WINDOW_BITS {
            0 => Self::Shared,
            1 => Self::Local,
            2 => Self::Argument,
            _ => Self::Global,
        }
    }
}

/// The low bits of a shared address are its real offset in the block's shared memory, since
/// swizzling depends on them.
pub const SHARED_OFFSET_BITS: u32 = 18;
/// Six bits of tag follow. A kernel with more variables than tags uses each tag several times.
pub const SHARED_TAGS: u32 = 64;
/// The top byte is 0 for the thread's own block, and otherwise one more than a block's rank.
pub const RANK_SHIFT: u32 = 24;
/// The bytes at the start of shared memory that belong to the driver. Cooperative groups use them.
pub const RESERVED_SHARED: u32 = 1024;

/// A variable in shared memory.
pub struct SharedVariable {
    pub title: String,
    pub range: Range<u32>,
    /// Whether it is an `extern __shared__` array, which ends where the launch says.
    pub is_dynamic: bool,
}

/// The address of a byte of the shared variable with this index.
pub fn shared(variable: usize, offset: u32) -> u64 {
    u64::from((variable as u32 % SHARED_TAGS) << SHARED_OFFSET_BITS | offset)
}

/// A local address has the offset in its variable here, with room for twice the largest stack.
pub const LOCAL_OFFSET_BITS: u32 = 20;
/// How many local variables a thread may have at once, so that their addresses fit in 32 bits.
pub const LOCAL_TAGS: u32 = (1 << (32 - LOCAL_OFFSET_BITS)) - 2;

/// The address of the local variable that has this number among those of its thread.
pub fn local(variable: u32) -> u64 {
    u64::from(variable + 1) << LOCAL_OFFSET_BITS
}

/// The address of a kernel's parameter. It has the same form as a local one.
pub fn argument(parameter: usize) -> u64 {
    local(parameter as u32)
}

/// The variable's number and the offset in it, for a local address or that of a parameter. An
/// address just before a variable gets a negative offset.
#[inline]
pub fn split_local(address: u64) -> (u64, i64) {
    let from_first = address.wrapping_add(1 << (LOCAL_OFFSET_BITS - 2)) >> LOCAL_OFFSET_BITS;
    (from_first.wrapping_sub(1), address.wrapping_sub(from_first << LOCAL_OFFSET_BITS) as i64)
}

/// The address of the function that is this item of its module. No memory lies there.
pub fn function(item: usize) -> u64 {
    (1 << 61) + item as u64 * 16
}
