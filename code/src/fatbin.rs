//! The reader of fat binaries, each of which holds the cubins and PTX of a file for several
//! targets.
//!
//! NVIDIA does not document the format. A fat binary is a header and then its entries, each of
//! which is a header and its content. The offsets here are those that fatbinary 12.0 to 13.5
//! writes.

use crate::fields::size_at;
use warpsmith_arch::{Code, Suffix, Target};

pub const MAGIC: [u8; 4] = 0xba55_ed50_u32.to_le_bytes();
/// The bytes that [`length`] needs.
pub const HEADER_BYTES: usize = 16;
/// The kinds of entry.
const PTX: usize = 1;
const CUBIN: usize = 2;
/// The flags of an entry.
const LZ4: usize = 0x2000;
const ZSTD: usize = 0x8000;
const SPECIFIC_TARGET: usize = 0x10_0000;
const FAMILY_TARGET: usize = 0x20_0000;

/// One cubin or PTX text.
pub struct Entry<'a> {
    pub code: Code,
    pub packing: Packing,
    pub content: &'a [u8],
}

/// How the content of an entry is compressed.
pub enum Packing {
    Plain,
    /// One LZ4 block, without a frame.
    Lz4 {
        unpacked_bytes: usize,
    },
    Zstd,
}

#[cfg(feature = "unpack")]
impl Entry<'_> {
    /// The content, decompressed. `None` if it is damaged.
    pub fn unpack(&self) -> Option<Vec<u8>> {
        /// LZ4 cannot compress by more than this factor.
        const MOST_LZ4_RATIO: usize = 255;
        match self.packing {
            Packing::Plain => Some(self.content.to_vec()),
            Packing::Lz4 { unpacked_bytes } => {
                let room = unpacked_bytes.min(self.content.len() * MOST_LZ4_RATIO);
                lz4_flex::block::decompress(self.content, room).ok()
            }
            Packing::Zstd => {
                let mut decoder = ruzstd::decoding::StreamingDecoder::new(self.content).ok()?;
                let mut bytes = Vec::new();
                std::io::Read::read_to_end(&mut decoder, &mut bytes).ok()?;
                Some(bytes)
            }
        }
    }
}

/// The length of the fat binary that has this header.
pub fn length(header: &[u8]) -> Option<usize> {
    size_at(header, 6, 2)?.checked_add(size_at(header, 8, 8)?)
}

/// Whether `file` starts with a fat binary, and has as many bytes as its header promises.
pub(crate) fn is_complete(file: &[u8]) -> bool {
    body(file).is_some()
}

/// The entries of the first fat binary in `file`, which may also be an object file that holds one.
pub fn entries_within(file: &[u8]) -> Option<Vec<Entry<'_>>> {
    (0..file.len()).find_map(|start| entries(&file[start..]))
}

/// The bytes after the header of the fat binary that starts `file`.
fn body(file: &[u8]) -> Option<&[u8]> {
    if !file.starts_with(&MAGIC) {
        return None;
    }
    file.get(size_at(file, 6, 2)?..length(file)?)
}

/// The entries of the fat binary that starts `file`.
pub fn entries(file: &[u8]) -> Option<Vec<Entry<'_>>> {
    let mut rest = body(file)?;
    let mut entries = Vec::new();
    while !rest.is_empty() {
        let (header, after_header) = rest.split_at_checked(size_at(rest, 4, 4)?)?;
        let (padded_content, next) = after_header.split_at_checked(size_at(header, 8, 8)?)?;
        rest = next;

        let flags = size_at(header, 40, 4)?;
        let suffix = match flags {
            _ if flags & SPECIFIC_TARGET != 0 => Suffix::Specific,
            _ if flags & FAMILY_TARGET != 0 => Suffix::Family,
            _ => Suffix::Plain,
        };
        let target = Target::new(size_at(header, 28, 4)?.try_into().ok()?, suffix);
        let code = match size_at(header, 0, 2)? {
            PTX => Code::Ptx(target),
            CUBIN => Code::Machine(target),
            _ => continue,
        };
        let packing = match flags {
            _ if flags & LZ4 != 0 => Packing::Lz4 { unpacked_bytes: size_at(header, 56, 4)? },
            _ if flags & ZSTD != 0 => Packing::Zstd,
            _ => Packing::Plain,
        };
        let content = match packing {
            Packing::Plain => padded_content,
            _ => padded_content.get(..size_at(header, 16, 4)?)?,
        };
        entries.push(Entry { code, packing, content });
    }
    Some(entries)
}
