//! Where the descriptor of a `wgmma` says that a matrix lies in shared memory.
//!
//! The tensor core reads *chunks* of 16 adjacent bytes. Eight *rows* of 16, 32, 64 or 128 bytes lie
//! one after the other, and the descriptor's two strides lead from each such group to the next.
//! Swizzling then exchanges the chunks within each 128 bytes, by the bits of their address.
//!
//! The guards check descriptors too. This module is what their checks are tested against, so the
//! two share no code. `tests/warp-oracle` holds it to a GPU's answers for random descriptors.
//!
//! <https://docs.nvidia.com/cuda/parallel-thread-execution/#asynchronous-warpgroup-level-matrix-shared-memory-layout>

use std::ops::Range;

/// The bytes of a chunk.
pub const CHUNK: u32 = 16;
/// The bytes of a line, which is a row of A or a column of B, for every type of element.
pub const LINE_BYTES: u32 = 32;

pub struct Descriptor {
    start: u32,
    leading_stride: u32,
    stride: u32,
    /// The row of the swizzling pattern that counts as its first.
    base_offset: u32,
    /// It is [`CHUNK`] where nothing is swizzled.
    row_bytes: u32,
}

/// Sixteen bytes of a matrix.
pub struct Chunk {
    /// Its offset in the block's shared memory. It may lie far past the end, since sums do not wrap.
    pub address: u32,
    /// The line of its first element, and that element's offset in the line, in bytes.
    pub line: u32,
    pub byte: u32,
}

impl Descriptor {
    /// The hardware ignores the bits between the fields.
    pub fn of(bits: u64) -> Self {
        let bytes = |from: u32| ((bits >> from) as u32 & 0x3fff) * CHUNK;
        Self {
            start: bytes(0),
            leading_stride: bytes(16),
            stride: bytes(32),
            base_offset: (bits >> 49) as u32 & 7,
            row_bytes: [CHUNK, 128, 64, 32][(bits >> 62) as usize],
        }
    }

    /// The chunks of some lines, whose range starts and ends at multiples of eight.
    ///
    /// A chunk is half of a line. In a transposed matrix, whose elements have 2 bytes, it has one
    /// element of each of eight lines instead.
    pub fn chunks(&self, lines: Range<u32>, is_transposed: bool) -> Vec<Chunk> {
        let mut chunks = Vec::with_capacity(2 * lines.len());
        for group in lines.start / 8..lines.end / 8 {
            for half in 0..2 {
                for row in 0..8 {
                    let offset = self.offset(group, half, is_transposed) + row * self.row_bytes;
                    let (line, byte) = match is_transposed {
                        true => (8 * group, half * CHUNK + 2 * row),
                        false => (8 * group + row, half * CHUNK),
                    };
                    chunks.push(Chunk { address: self.swizzle(self.start + offset), line, byte });
                }
            }
        }
        chunks
    }

    /// How far from the start the eight chunks begin that hold one half of a group of eight lines.
    fn offset(&self, group: u32, half: u32, is_transposed: bool) -> u32 {
        let per_row = self.row_bytes / CHUNK;
        if per_row == 1 {
            group * self.stride + half * self.leading_stride
        } else if is_transposed {
            group / per_row * self.leading_stride + group % per_row * CHUNK + half * self.stride
        } else {
            group * self.stride + half * CHUNK
        }
    }

    fn swizzle(&self, address: u32) -> u32 {
        let row = (address / 128).wrapping_sub(self.base_offset) % (self.row_bytes / CHUNK);
        address ^ (row * CHUNK)
    }
}
