//! How much of a program's memory an object file fills.

use super::file::sections;

/// `SHF_ALLOC`, the flag of a section that is loaded with the program.
const IS_LOADED: u64 = 2;

/// The bytes of an object's code and data, without its symbols and debug information. Returns
/// `None` if it is no ELF file.
pub fn size(object: &[u8]) -> Option<u64> {
    let mut total = 0;
    for section in sections(object)? {
        if section.flags & IS_LOADED != 0 {
            total += section.content.len() as u64;
        }
    }
    Some(total)
}
