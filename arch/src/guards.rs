//! What a guarded kernel and the run time hand each other. Like `abi`, it is no public interface.
//!
//! Every field has 8 bytes, so the layouts are the same wherever the build and the program run.

/// Ends the symbol of a kernel's guarded twin.
pub const SUFFIX: &str = "$guarded";
pub const MOST_BUFFERS: usize = 64;
pub const MOST_PARAMETERS: usize = 255;

/// A guarded kernel's last parameter: this, and then the [`Bounds`] of each pointer parameter.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Head {
    /// The device's address of the context's [`Alarms`].
    pub alarms: u64,
    /// Never 0.
    pub stream: u64,
    /// This and the next mean nothing to the kernel, which copies them into an [`Alarm`].
    pub kernel: u64,
    pub caller: u64,
    /// What else a pointer of unknown origin may reach.
    pub elsewhere: Bounds,
}

/// Addresses are compared with their sign, so that a small offset from a bound cannot wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Bounds {
    pub start: i64,
    /// The first address at which the parameter's granule no longer fits. Most accesses have that
    /// size, and are then compared with this as it is.
    pub end: i64,
    /// The same for writes, which a buffer that is only read has no room for.
    pub write_end: i64,
    /// The bytes of one element, for messages.
    pub element: u64,
}

impl Bounds {
    /// No bound is further from 0.
    pub const FARTHEST: i64 = 1 << 61;
    pub const NOTHING: Self = Self { start: 0, end: 0, write_end: 0, element: 0 };
    pub const EVERYTHING: Self =
        Self { start: -Self::FARTHEST, end: Self::FARTHEST, write_end: Self::FARTHEST, element: 1 };

    /// From bounds for single bytes.
    #[inline]
    pub const fn for_granule(self, bytes: u32) -> Self {
        Self {
            end: self.end + 1 - bytes as i64,
            write_end: self.write_end + 1 - bytes as i64,
            ..self
        }
    }
}

/// Host memory that a context's kernels can write, and that outlasts their fault. `Word` has 8
/// bytes. It fills the largest page that a host has, so that no two contexts share one.
#[repr(C, align(65536))]
pub struct Alarms<Word> {
    /// 0 if an overrun makes the kernel fault.
    pub keeps_running: Word,
    pub slots: [Alarm<Word>; ALARM_SLOTS],
}

pub const ALARM_SLOTS: usize = 256;

/// The first overrun on one stream.
#[repr(C)]
pub struct Alarm<Word> {
    /// 0 while the slot is free.
    pub stream: Word,
    /// Set once all that follows is written.
    pub is_complete: Word,
    pub kernel: Word,
    pub caller: Word,
    /// The index of a pointer parameter, the [`name_number`] of a variable, or [`NO_PLACE`].
    pub place: Word,
    /// [`WRITES`], [`UNTRACED`], [`BROKEN_WARP`], and from [`WIDTH_SHIFT`] up the bytes that the highest access needs.
    pub flags: Word,
    /// From the place's start to the lowest of the accesses that were checked together.
    pub offset: Word,
    /// From there to the highest.
    pub spread: Word,
    /// The place's bytes.
    pub size: Word,
    /// 0 unless the place is a buffer.
    pub element: Word,
    /// The [`name_number`] of the source file in the upper half, and its line in the lower. Or 0.
    pub line: Word,
    pub block: [Word; 3],
    pub thread: [Word; 3],
}

/// `offset` is then the address.
pub const NO_PLACE: u32 = MOST_BUFFERS as u32;
pub const WRITES: u32 = 1;
/// The place is only the nearest one.
pub const UNTRACED: u32 = 2;
/// No access failed, but a warp came to a matrix without all its lanes.
pub const BROKEN_WARP: u32 = 4;
pub const WIDTH_SHIFT: u32 = 8;

/// Stands for the name of a variable or source file in machine code. It is above [`NO_PLACE`].
pub fn name_number(name: &str) -> u32 {
    // FNV-1a.
    let mix = |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    name.bytes().fold(0x811c_9dc5, mix) | 1 << 31
}
