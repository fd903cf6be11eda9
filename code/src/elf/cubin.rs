//! The launch limits that a cubin records, which are the ones that the driver enforces.
//!
//! The PTX has only the limits that the source gives, but a flag such as `-Xptxas --maxntid` sets
//! them too. A cubin stores its limits as records in the sections `.nv.info` and
//! `.nv.info.<kernel>`, as `cuobjdump -elf` shows.

use super::file::{self, Symbol, SymbolTable};
use std::collections::HashMap;
use warpsmith_arch::KernelLimits;

/// The format of a record that has data after it. Any other is four bytes long.
const WITH_DATA: u8 = 4;
/// The values of a record's attribute byte, which says what the record describes.
const MAX_THREADS: u8 = 0x05;
/// The symbols that the driver supplies to a kernel or to the functions that it calls.
const EXTERNALS: u8 = 0x0f;
const REQUIRED_BLOCK: u8 = 0x10;
/// The stack size of a kernel, including its deepest chain of calls.
const LEAST_STACK: u8 = 0x12;
const REGISTERS: u8 = 0x2f;
const REQUIRED_CLUSTER: u8 = 0x3d;
const MAX_CLUSTER_BLOCKS: u8 = 0x3f;
/// The stack size by which the linker marks recursion, which may go through other files.
const UNBOUNDED_STACK: u32 = u32::MAX;

/// What one cubin says of its kernels.
#[derive(Default)]
pub struct Cubin<'a> {
    /// The content of each function's section `.nv.info.<symbol>`.
    records: HashMap<&'a str, &'a [u8]>,
    /// The content of each function's section `.text.<symbol>`.
    code: HashMap<&'a str, &'a [u8]>,
    /// The bytes of stack that each kernel needs.
    stacks: HashMap<&'a str, u32>,
    /// The registers that each thread of a function needs.
    registers: HashMap<&'a str, u32>,
    symbols: Vec<Symbol<'a>>,
}

impl<'a> Cubin<'a> {
    /// A file that cannot be read gives an empty `Cubin`, not an error.
    pub fn parse(file: &'a [u8]) -> Self {
        let sections = file::sections(file).unwrap_or_default();
        let symbols = SymbolTable::of(&sections).map_or(Vec::new(), |table| table.symbols);
        let mut cubin = Self { symbols, ..Self::default() };
        for section in &sections {
            if let Some(function) = section.name.strip_prefix(".nv.info.") {
                cubin.records.insert(function, section.content);
            } else if let Some(function) = section.name.strip_prefix(".text.") {
                cubin.code.insert(function, section.content);
            } else if section.name == ".nv.info" {
                for Record { attribute, words } in records(section.content) {
                    let &[symbol, value] = &words[..] else { continue };
                    match (attribute, cubin.symbol(symbol)) {
                        (LEAST_STACK, Some(name)) => cubin.stacks.insert(name, value),
                        (REGISTERS, Some(name)) => cubin.registers.insert(name, value),
                        _ => None,
                    };
                }
            }
        }
        cubin
    }

    /// Whether the linker found that a kernel's calls may recurse.
    pub fn has_unbounded_stack(&self, symbol: &str) -> bool {
        self.stacks.get(symbol) == Some(&UNBOUNDED_STACK)
    }

    /// Whether the cubin defines this symbol, and does not just refer to it.
    pub fn defines(&self, symbol: &str) -> bool {
        self.symbols.iter().any(|each| each.name == symbol && each.section != 0)
    }

    /// The registers that each thread of a function needs.
    pub fn registers(&self, symbol: &str) -> Option<u32> {
        self.registers.get(symbol).copied()
    }

    /// The symbols of the functions that have a section of their own, in no particular order.
    pub fn functions(&self) -> Vec<&'a str> {
        self.code.keys().copied().collect()
    }

    /// The instructions of a function that has a section of its own.
    pub fn machine_code(&self, symbol: &str) -> Option<&'a [u8]> {
        self.code.get(symbol).copied()
    }

    /// A function's index in the symbol table, by which nvdisasm picks it. `None` unless the
    /// function has a section of its own.
    pub fn index_of(&self, symbol: &str) -> Option<u32> {
        self.records.get(symbol)?;
        self.symbols.iter().position(|each| each.name == symbol)?.try_into().ok()
    }

    fn symbol(&self, index: u32) -> Option<&'a str> {
        Some(self.symbols.get(index as usize)?.name)
    }

    /// Returns a kernel's `limits`, in which each limit that this cubin records is overwritten.
    pub fn corrected(&self, symbol: &str, mut limits: KernelLimits) -> KernelLimits {
        match self.stacks.get(symbol) {
            None | Some(&UNBOUNDED_STACK) => {}
            Some(bytes) => limits.stack = *bytes,
        }
        for Record { attribute, words } in
            records(self.records.get(symbol).copied().unwrap_or_default())
        {
            match (attribute, &words[..]) {
                (MAX_THREADS, &[x, y, z]) => {
                    limits.max_threads = Some(x.saturating_mul(y).saturating_mul(z))
                }
                (REQUIRED_BLOCK, &[x, y, z]) => limits.required_block = Some([x, y, z]),
                (REQUIRED_CLUSTER, &[x, y, z]) => limits.required_cluster = Some([x, y, z]),
                (MAX_CLUSTER_BLOCKS, &[most]) => limits.max_cluster_blocks = Some(most),
                (EXTERNALS, indices) => {
                    let mut names = indices.iter().filter_map(|index| self.symbol(*index));
                    limits.launches_kernels |= names.any(|name| {
                        name.starts_with("__cuda_syscall_") && name.contains("LaunchDevice")
                    });
                }
                _ => {}
            }
        }
        limits
    }
}

/// One fact in a section `.nv.info`.
struct Record {
    attribute: u8,
    words: Vec<u32>,
}

/// The records of a section. Those with over 12 bytes of data are skipped, since nothing here needs
/// them, except for `EXTERNALS`.
fn records(mut section: &[u8]) -> Vec<Record> {
    let mut found = Vec::new();
    while let [format, attribute, low, high, rest @ ..] = section {
        let length =
            if *format == WITH_DATA { u16::from_le_bytes([*low, *high]).into() } else { 0 };
        let Some((data, next)) = rest.split_at_checked(length) else { break };
        if length <= 12 || *attribute == EXTERNALS {
            let words = data.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
            found.push(Record { attribute: *attribute, words });
        }
        section = next;
    }
    found
}
