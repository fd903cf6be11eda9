//! From a C++ type to what Rust passes for it.

use crate::util::bytes::words;
use warpsmith_arch::abi::{Param, Scalar};

const QUALIFIERS: [&str; 5] = ["const", "volatile", "restrict", "__restrict__", "struct"];

/// `size` is the parameter's size in the PTX; `None` if the type contradicts it.
pub(super) fn classify(cpp_type: &str, size: u32, long_is_32_bits: bool) -> Option<Param> {
    let (base, declarator) = split_declarator(cpp_type);
    let kind = match declarator.matches(['*', '&']).count() {
        // A pointer to a member is an offset, or a pair of words.
        _ if declarator.contains("::*") || base.ends_with("::") => Param::Bytes(size),
        0 => scalar(base, long_is_32_bits).map_or(Param::Bytes(size), Param::Value),
        // Nothing is written through a pointer to a function.
        _ if declarator.contains(")(") => Param::Const(None),
        1 if declarator.contains('[') => pointer(base, None),
        1 => pointer(base, scalar(base, long_is_32_bits)),
        _ => pointer(declarator.rsplit(['*', '&']).nth(1).unwrap_or_default(), None),
    };
    (kind.size() == size).then_some(kind)
}

fn pointer(pointee: &str, element: Option<Scalar>) -> Param {
    // A `const` among template arguments says nothing about the pointee.
    let outside = [pointee.split('<').next(), pointee.rsplit('>').next()];
    let is_const = outside.into_iter().flatten().flat_map(words).any(|word| word == "const");
    if is_const { Param::Const(element) } else { Param::Mut(element) }
}

/// Splits before the first `*`, `&` or `(` that is outside template arguments.
fn split_declarator(cpp_type: &str) -> (&str, &str) {
    let skip = cpp_type.rfind("namespace)").map_or(0, |at| at + "namespace)".len());
    let mut depth = 0_usize;
    for (index, byte) in cpp_type.bytes().enumerate() {
        match byte {
            b'<' | b'{' => depth += 1,
            b'>' | b'}' => depth = depth.saturating_sub(1),
            b'*' | b'&' if depth == 0 => return cpp_type.split_at(index),
            b'(' if depth == 0
                && index >= skip
                && cpp_type[index + 1..].starts_with(['*', '&']) =>
            {
                return cpp_type.split_at(index);
            }
            _ => {}
        }
    }
    (cpp_type, "")
}

pub(super) fn scalar(base: &str, long_is_32_bits: bool) -> Option<Scalar> {
    let parts: Vec<&str> =
        base.split_whitespace().filter(|word| !QUALIFIERS.contains(word)).collect();
    let by_sign = |signed, unsigned| if parts.contains(&"unsigned") { unsigned } else { signed };
    let rest: Vec<&str> = parts
        .iter()
        .copied()
        .filter(|word| !["signed", "unsigned", "int"].contains(word))
        .collect();
    Some(match rest[..] {
        _ if parts.is_empty() => return None,
        [] => by_sign(Scalar::I32, Scalar::U32),
        ["long"] if long_is_32_bits => by_sign(Scalar::I32, Scalar::U32),
        ["long"] | ["long", "long"] => by_sign(Scalar::I64, Scalar::U64),
        ["short"] => by_sign(Scalar::I16, Scalar::U16),
        ["char"] => by_sign(Scalar::I8, Scalar::U8),
        ["__int128"] => by_sign(Scalar::I128, Scalar::U128),
        ["bool" | "__nv_bool"] => Scalar::Bool,
        ["float"] => Scalar::F32,
        ["double"] => Scalar::F64,
        ["char8_t"] => Scalar::U8,
        ["char16_t"] => Scalar::U16,
        ["char32_t"] => Scalar::U32,
        ["__half"] => Scalar::F16,
        ["__nv_bfloat16"] => Scalar::Bf16,
        ["__nv_fp8_e4m3"] => Scalar::F8E4M3,
        ["__nv_fp8_e5m2"] => Scalar::F8E5M2,
        _ => return None,
    })
}

/// The demangler's `float const*`, as people write it.
pub(super) fn const_first(cpp_type: &str) -> String {
    let (base, declarator) = split_declarator(cpp_type);
    base.strip_suffix(" const")
        .map_or(cpp_type.to_owned(), |base| format!("const {base}{declarator}"))
}
