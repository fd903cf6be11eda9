//! Taking one cubin or PTX text out of a fat binary, which an object file may hold.
//!
//! NVIDIA does not document the format. cuobjdump reads it, but PTX should need no further tool.

use std::io::Read;
use warpsmith_arch::{Code, Suffix, Target};

const MAGIC: [u8; 4] = 0xba55_ed50_u32.to_le_bytes();
const PTX: usize = 1;
const CUBIN: usize = 2;
const LZ4: usize = 0x2000;
const ZSTD: usize = 0x8000;
const SUFFIXES: [(usize, Suffix); 2] = [(0x10_0000, Suffix::Specific), (0x20_0000, Suffix::Family)];

struct Entry<'a> {
    code: Code,
    header: &'a [u8],
    content: &'a [u8],
}

pub fn unpack(file: &[u8], code: Code) -> Option<Vec<u8>> {
    let starts = file.windows(MAGIC.len()).enumerate().filter(|(_, bytes)| *bytes == MAGIC);
    let entries = starts.into_iter().find_map(|(start, _)| entries(&file[start..]))?;
    // Older toolkits do not mark a suffix.
    let is_near = |entry: &&Entry| {
        entry.code.is_ptx() == code.is_ptx()
            && entry.code.target().capability == code.target().capability
    };
    entries.iter().filter(is_near).max_by_key(|entry| entry.code == code)?.expanded()
}

fn number(bytes: &[u8], offset: usize, size: usize) -> Option<usize> {
    let digits = bytes.get(offset..offset + size)?.iter().rev();
    digits.fold(0_u64, |number, byte| number << 8 | u64::from(*byte)).try_into().ok()
}

fn entries(fatbin: &[u8]) -> Option<Vec<Entry<'_>>> {
    let mut rest = fatbin.get(number(fatbin, 6, 2)?..)?.get(..number(fatbin, 8, 8)?)?;
    let mut entries = Vec::new();
    while !rest.is_empty() {
        let (header, after) = rest.split_at_checked(number(rest, 4, 4)?)?;
        let content;
        (content, rest) = after.split_at_checked(number(header, 8, 8)?)?;
        let flags = number(header, 40, 4)?;
        let suffix = SUFFIXES.iter().find(|(flag, _)| flags & flag != 0);
        let suffix = suffix.map_or(Suffix::Plain, |(_, suffix)| *suffix);
        let target = Target::new(number(header, 28, 4)?.try_into().ok()?, suffix);
        match number(header, 0, 2)? {
            PTX => entries.push(Entry { code: Code::Ptx(target), header, content }),
            CUBIN => entries.push(Entry { code: Code::Machine(target), header, content }),
            _ => {}
        }
    }
    Some(entries)
}

impl Entry<'_> {
    fn expanded(&self) -> Option<Vec<u8>> {
        let flags = number(self.header, 40, 4)?;
        let packed = || self.content.get(..number(self.header, 16, 4)?);
        if flags & LZ4 != 0 {
            lz4_flex::block::decompress(packed()?, number(self.header, 56, 4)?).ok()
        } else if flags & ZSTD != 0 {
            let mut bytes = Vec::new();
            ruzstd::decoding::StreamingDecoder::new(packed()?)
                .ok()?
                .read_to_end(&mut bytes)
                .ok()?;
            Some(bytes)
        } else {
            Some(self.content.to_vec())
        }
    }
}
