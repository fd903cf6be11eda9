//! Unpacks one cubin or PTX text from a fat binary. cuobjdump could do that, but showing PTX should
//! need no tool other than nvcc.

use warpsmith_arch::Code;
use warpsmith_code::fatbin::{self, Entry};

/// The entry for `code` in a fat binary, or in an object file that holds one.
pub fn unpack(file: &[u8], code: Code) -> Option<Vec<u8>> {
    // Older toolkits do not record a target's suffix. So an exact match is preferred, but any entry
    // of the same kind and capability is accepted.
    let is_near = |entry: &Entry| {
        entry.code.is_ptx() == code.is_ptx()
            && entry.code.target().capability == code.target().capability
    };
    let near = fatbin::entries_within(file)?.into_iter().filter(is_near);
    near.max_by_key(|entry| entry.code == code)?.unpack()
}
