//! The list of opcodes that a guarded kernel may have.
//!
//! An opcode that is not listed might reach memory in a way that no check covers.

use super::function::{Kind, stem_of};
use crate::refusal::Refusal;

pub fn not_covered(opcode: &str) -> Refusal {
    Refusal::new(format!("it uses `{opcode}`, which guards do not cover"))
}

/// What an opcode does, or `None` if guards do not cover it.
pub fn kind_of(opcode: &str) -> Option<Kind> {
    let stem = stem_of(opcode);
    let rest = opcode.split_at(stem.len()).1;
    Some(match stem.as_bytes() {
        b"add" | b"mov" | b"cvt" | b"mul" | b"setp" | b"and" | b"shl" | b"fma" | b"sub"
        | b"shr" | b"or" | b"mad" | b"cvta" | b"selp" | b"div" | b"rem" | b"xor" | b"not"
        | b"min" | b"max" | b"neg" | b"abs" | b"prmt" | b"dp4a" | b"dp2a" | b"mul24" | b"mad24"
        | b"sad" | b"popc" | b"clz" | b"bfind" | b"fns" | b"brev" | b"bfe" | b"bfi" | b"szext"
        | b"bmsk" | b"addc" | b"subc" | b"madc" | b"testp" | b"copysign" | b"rcp" | b"sqrt"
        | b"rsqrt" | b"sin" | b"cos" | b"lg2" | b"ex2" | b"tanh" | b"set" | b"slct" | b"cnot"
        | b"lop3" | b"shf" | b"isspacep" | b"createpolicy" | b"mapa" | b"getctarank" => {
            Kind::Computes
        }
        [b'v', video @ ..] if is_video(video) => Kind::Computes,
        b"ld" | b"ldu" | b"atom" | b"ldmatrix" => Kind::Accesses { has_result: true },
        b"st" | b"red" | b"stmatrix" => Kind::Accesses { has_result: false },
        b"tex" | b"tld4" | b"txq" | b"suld" | b"suq" => Kind::Accesses { has_result: true },
        b"sust" | b"sured" => Kind::Accesses { has_result: false },
        b"bra" => Kind::Branches,
        b"call" => Kind::Calls,
        b"ret" => Kind::Returns,
        b"exit" | b"trap" => Kind::Stops,
        b"shfl" | b"vote" | b"match" | b"redux" | b"activemask" | b"elect" | b"mma"
        | b"movmatrix" => Kind::Synchronizes { has_result: true },
        b"bar" | b"barrier" => Kind::Synchronizes { has_result: rest.contains(".red.") },
        b"membar" | b"fence" | b"nanosleep" | b"pmevent" | b"griddepcontrol" | b"setmaxnreg"
        | b"brkpt" => Kind::Synchronizes { has_result: false },
        // `.valid_addr` promises that the address is valid, so the GPU may load from it.
        b"prefetch" if rest.ends_with(".valid_addr") => Kind::Accesses { has_result: false },
        b"prefetch" if rest == ".tensormap" => Kind::Accesses { has_result: false },
        b"prefetch" | b"prefetchu" if rest.split('.').all(is_of_a_plain_prefetch) => Kind::Hints,
        b"wmma" => match stem_of(rest.get(1..)?) {
            "mma" => Kind::Synchronizes { has_result: true },
            "load" => Kind::Accesses { has_result: true },
            "store" => Kind::Accesses { has_result: false },
            _ => return None,
        },
        b"wgmma" => match stem_of(rest.get(1..)?) {
            "mma_async" => Kind::Synchronizes { has_result: true },
            "fence" | "commit_group" | "wait_group" => Kind::Synchronizes { has_result: false },
            _ => return None,
        },
        b"mbarrier" => match stem_of(rest.get(1..)?) {
            "arrive" | "arrive_drop" | "test_wait" | "try_wait" => {
                Kind::Accesses { has_result: true }
            }
            "init" | "inval" | "expect_tx" | "complete_tx" => Kind::Accesses { has_result: false },
            "pending_count" => Kind::Computes,
            _ => return None,
        },
        b"cp" if rest.starts_with(".reduce.async.bulk.") => Kind::Accesses { has_result: false },
        b"cp" => match rest.strip_prefix(".async.")? {
            "commit_group"
            | "wait_group"
            | "wait_all"
            | "bulk.commit_group"
            | "bulk.wait_group"
            | "bulk.wait_group.read" => Kind::Synchronizes { has_result: false },
            "bulk.prefetch.L2.global" | "bulk.prefetch.L2.global.L2::cache_hint" => Kind::Hints,
            copy if matches!(stem_of(copy), "ca" | "cg" | "bulk" | "mbarrier") => {
                Kind::Accesses { has_result: false }
            }
            _ => return None,
        },
        _ => return None,
    })
}

fn is_of_a_plain_prefetch(modifier: &str) -> bool {
    matches!(
        modifier,
        "" | "global" | "local" | "L1" | "L2" | "L2::evict_last" | "L2::evict_normal"
    )
}

/// Whether `v` followed by this name is one of PTX's video instructions, such as `vadd4`.
fn is_video(name: &[u8]) -> bool {
    let name = name.strip_suffix(b"2").or(name.strip_suffix(b"4")).unwrap_or(name);
    matches!(
        name,
        b"add"
            | b"sub"
            | b"absdiff"
            | b"min"
            | b"max"
            | b"avrg"
            | b"set"
            | b"shl"
            | b"shr"
            | b"mad"
    )
}
