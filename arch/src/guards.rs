//! This module defines the memory that a twin (the guarded copy of a kernel) shares with the
//! runtime: the bounds that a launch passes in, and the alarm that a failed guard leaves behind.
//! Like `abi`, it is not a public interface.
//!
//! Every field has 8 bytes, so the layouts are the same wherever the build and the program run.

use core::fmt;

/// The end of every [`TwinSymbol`]. It is the type `warpsmith::Guards`, [mangled].
///
/// [mangled]: https://itanium-cxx-abi.github.io/cxx-abi/abi.html#mangle.nested-name
pub const SUFFIX: &str = "N9warpsmith6GuardsE";

/// Prints the symbol of the twin of the kernel with this symbol. It is the mangled name of an
/// overload with one more parameter, so profilers and debuggers show the kernel's own name for it.
pub struct TwinSymbol<'a>(pub &'a str);

impl fmt::Display for TwinSymbol<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(symbol) = self;
        // With relocatable device code, nvcc puts a prefix before a `static` kernel's mangled name.
        if symbol.starts_with("_Z") || symbol.starts_with("__nv_static_") {
            write!(f, "{symbol}{SUFFIX}")
        } else {
            write!(f, "_Z{}{symbol}{SUFFIX}", symbol.len())
        }
    }
}

/// The most [`Reference`]s that a guarded kernel can have.
pub const MOST_REFERENCES: usize = 64;
/// The most parameters of any kind that a guarded kernel can have.
pub const MOST_PARAMETERS: usize = 255;

/// A pointer, texture, surface or tensor map among a kernel's parameters. It is a whole parameter,
/// or a field of one at any depth. A twin reaches the launch's memory only through its references.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reference {
    /// The index of the parameter that holds it.
    pub parameter: usize,
    /// Its distance in bytes from the start of that parameter.
    pub offset: u32,
    pub to: Referent,
}

/// What a [`Reference`] leads to, which decides what a launch passes as its bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Referent {
    /// The [`Bounds`] are the buffer's addresses. The pointer's type gives its
    /// [granule](crate::abi::Param::granule), and says whether the kernel may write through it.
    Buffer { granule: u32, is_const: bool },
    /// The [`Bounds`] are the range of handles that the kernel may use: just the one that was
    /// passed, or none, or all.
    Texture,
    /// The [`Bounds`] are as for a texture, and `write_end` covers the handle only if the kernel
    /// may write the surface.
    Surface,
    /// A launch passes [`TensorMapBounds`] in place of [`Bounds`].
    TensorMap,
}

impl Reference {
    /// Packs a twin's reference into one word. A twin has at most 255 parameters, of 4,096 bytes.
    pub const fn pack(self) -> u32 {
        let (kind, granule) = match self.to {
            Referent::Buffer { granule, is_const } => (is_const as u32, granule),
            Referent::Texture => (2, 0),
            Referent::Surface => (3, 0),
            Referent::TensorMap => (4, 0),
        };
        self.parameter as u32 | kind << 8 | granule << 11 | self.offset << 16
    }

    /// The inverse of [`pack`](Self::pack).
    #[inline]
    pub const fn unpack(word: u32) -> Self {
        let to = match word >> 8 & 7 {
            kind @ (0 | 1) => Referent::Buffer { granule: word >> 11 & 31, is_const: kind == 1 },
            2 => Referent::Texture,
            3 => Referent::Surface,
            _ => Referent::TensorMap,
        };
        Self { parameter: word as usize & 255, offset: word >> 16, to }
    }
}

/// What a twin may do with one tensor map. The GPU keeps a copy within the map's tensor, so these
/// are only the facts about the map that the twin cannot read from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct TensorMapBounds {
    /// A bit for each number of axes with which the kernel may load through the map. It is
    /// `1 << rank` for a map that borrows its buffer, and 0 if the map must not be used.
    pub load_ranks: u64,
    /// The counterpart of `load_ranks` for stores and reductions. It is 0 for a read-only map.
    pub store_ranks: u64,
    /// How many bytes of shared memory the copy of one tile spans, with the gaps of its swizzle.
    pub tile_bytes: u64,
    /// The alignment that a tile's address in shared memory needs for `tile_bytes` to hold.
    pub tile_alignment: u64,
}

impl TensorMapBounds {
    pub const NOTHING: Self = Self { load_ranks: 0, store_ranks: 0, ..Self::EVERYTHING };
    /// The bounds of a map that an `unsafe` launch passes, of which nothing is known.
    pub const EVERYTHING: Self =
        Self { load_ranks: u64::MAX, store_ranks: u64::MAX, tile_bytes: 1, tile_alignment: 1 };
}

/// The start of a twin's extra, last parameter. The bounds of each [`Reference`] follow it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Head {
    /// The device address of the context's [`Alarms`].
    pub alarms: u64,
    /// Identifies the launch's stream in an [`Alarm`]. It is never 0, which marks a free slot.
    pub stream: u64,
    /// Identifies the kernel to the host. The twin only copies it into an [`Alarm`].
    pub kernel: u64,
    /// Identifies the Rust line of the launch to the host. The twin only copies it into an
    /// [`Alarm`].
    pub caller: u64,
    /// Is 1 if the launch is cooperative, and otherwise 0. Only such a launch has a barrier for
    /// `grid.sync()`. In any other, the registers that lead to it may keep an earlier launch's.
    pub is_cooperative: u64,
    /// The memory that a pointer of unknown origin may reach, beyond the kernel's buffers and
    /// variables.
    pub untraced: Bounds,
}

/// The addresses that a twin may access through one pointer. They are signed, so that a small
/// offset from a bound cannot wrap.
///
/// A twin need not compare an address with `start` if it only adds to the pointer. So the pointer
/// must be `start`, unless the bounds are [`EVERYTHING`](Self::EVERYTHING), or the pointer is not
/// negative and they are [`NOTHING`](Self::NOTHING).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Bounds {
    pub start: i64,
    /// The lowest address at which an access of one [granule](crate::abi::Param::granule) would run
    /// past the end of the memory. Most accesses have that size, so their guards use this bound
    /// without adjusting it.
    pub end: i64,
    /// The counterpart of `end` for writes. For a read-only buffer it is at most `start`, so that
    /// every write fails its guard.
    pub write_end: i64,
    /// The size of one element in bytes, so that an error can give an index.
    pub element: u32,
    /// An index of 32 bits is within bounds just if it is below this, without its sign. It counts
    /// the granules that may be written, or that may be read if the pointer is `const`.
    pub length: u32,
    /// The counterpart of `length` for an index of 64 bits.
    pub wide_length: u64,
}

impl Bounds {
    /// The greatest distance that any bound has from 0.
    pub const FARTHEST: i64 = 1 << 61;
    pub const NOTHING: Self =
        Self { start: 0, end: 0, write_end: 0, element: 0, length: 0, wide_length: 0 };
    pub const EVERYTHING: Self = Self {
        start: -Self::FARTHEST,
        end: Self::FARTHEST,
        write_end: Self::FARTHEST,
        element: 1,
        length: u32::MAX,
        wide_length: u64::MAX,
    };

    /// Converts bounds for accesses of one byte into those of a pointer, whose granule is a power of
    /// two.
    #[inline]
    pub const fn for_pointer(self, granule: u32, is_const: bool) -> Self {
        let end = if is_const { self.end } else { self.write_end };
        let granules = (end - self.start) >> granule.trailing_zeros();
        Self {
            // No index with a sign reaches further than 2^31, and a negative one must fail.
            length: match granules {
                _ if self.start < 0 => u32::MAX,
                ..0x8000_0000 => granules as u32,
                _ => 1 << 31,
            },
            wide_length: if self.start < 0 { u64::MAX } else { granules as u64 },
            end: self.end + 1 - granule as i64,
            write_end: self.write_end + 1 - granule as i64,
            ..self
        }
    }
}

/// The host memory in which a context's twins leave their alarms. The host can still read it after
/// a fault. `Word` is any type of 8 bytes.
///
/// The struct is aligned to the largest page that a host has, so that no two contexts share a page.
#[repr(C, align(65536))]
pub struct Alarms<Word> {
    /// If this is 0, an overrun makes the kernel fault. Otherwise it only ends the thread.
    pub keeps_running: Word,
    pub slots: [Alarm<Word>; ALARM_SLOTS],
}

pub const ALARM_SLOTS: usize = 256;

/// The record of the first overrun (an access that is out of bounds) on one stream.
#[repr(C)]
pub struct Alarm<Word> {
    /// The launch's [`Head::stream`], or 0 while the slot is free.
    pub stream: Word,
    /// The twin sets this once it has written all the fields below.
    pub is_complete: Word,
    /// A copy of [`Head::kernel`].
    pub kernel: Word,
    /// A copy of [`Head::caller`].
    pub caller: Word,
    /// The buffer or variable that was overrun: its index among the references, the
    /// [`name_number`] of a variable, or [`NO_PLACE`].
    pub place: Word,
    /// The low bits are the flags [`WRITES`] and [`UNTRACED`], or a [`Misuse`]. The bits from
    /// [`WIDTH_SHIFT`] up hold the size of the access in bytes. If the guard checks several
    /// accesses, that is the size of the one with the highest address.
    pub flags: Word,
    /// The distance in bytes from the start of the place to the lowest of the checked accesses.
    pub offset: Word,
    /// The distance in bytes from the lowest of the checked accesses to the highest.
    pub spread: Word,
    /// The size of the place in bytes.
    pub size: Word,
    /// The size of one element in bytes if the place is a buffer, and otherwise 0.
    pub element: Word,
    /// The source position of the access, or 0 if it is unknown. The upper half is the
    /// [`name_number`] of the file, and the lower half is the line.
    pub line: Word,
    pub block: [Word; 3],
    pub thread: [Word; 3],
}

/// The [`Alarm::place`] of an access that belongs to no buffer or variable. [`Alarm::offset`] then
/// holds the address itself.
pub const NO_PLACE: u32 = MOST_REFERENCES as u32;
/// This flag says that the access was a write.
pub const WRITES: u32 = 1;
/// This flag says that the pointer's origin is unknown, so the alarm's place is only the one that
/// is nearest to the address.
pub const UNTRACED: u32 = 2;
const MISUSE_SHIFT: u32 = 2;
pub const WIDTH_SHIFT: u32 = 8;

/// What stopped a thread, if it was not an address that is out of bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Misuse {
    /// A warp reached a matrix load or store without all its threads.
    BrokenWarp,
    /// A warpgroup reached `wgmma` or `setmaxnreg` without all its threads.
    BrokenWarpgroup,
    /// A descriptor of `wgmma` leads outside the shared variables.
    StrayMatrix,
    /// An address or the size of a bulk copy is no multiple of 16.
    MisalignedCopy,
    /// A tile lacks its map's [`tile_alignment`](TensorMapBounds::tile_alignment).
    MisalignedTile,
    UnknownMap,
    /// A copy has a number of coordinates that its tensor map does not allow.
    WrongRank,
    ReadOnlyMap,
    UnknownTexture,
    UnknownSurface,
    /// An address or a multicast names a block that the cluster does not have.
    NoSuchBlock,
    /// The text for a `%s` is not in a string literal.
    NotALiteral,
    /// The barrier of `grid.sync()` is used in a launch that has none.
    NotCooperative,
}

impl Misuse {
    const ALL: [Self; 13] = [
        Self::BrokenWarp,
        Self::BrokenWarpgroup,
        Self::StrayMatrix,
        Self::MisalignedCopy,
        Self::MisalignedTile,
        Self::UnknownMap,
        Self::WrongRank,
        Self::ReadOnlyMap,
        Self::UnknownTexture,
        Self::UnknownSurface,
        Self::NoSuchBlock,
        Self::NotALiteral,
        Self::NotCooperative,
    ];

    /// The value of [`Alarm::flags`] that stands for it.
    pub const fn flags(self) -> u32 {
        (self as u32 + 1) << MISUSE_SHIFT
    }

    pub fn of_flags(flags: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|misuse| misuse.flags() == flags)
    }
}

/// Returns the number that stands for a variable's or source file's name in machine code. It is
/// always above [`NO_PLACE`], so it cannot be taken for a parameter's index.
pub fn name_number(name: &str) -> u32 {
    // This is the 32-bit FNV-1a hash.
    let mut hash: u32 = 0x811c_9dc5;
    for &byte in name.as_bytes() {
        hash = (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    }
    hash | 1 << 31
}
