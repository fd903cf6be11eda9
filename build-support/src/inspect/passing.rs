//! From a C++ type to what Rust passes for it.

use super::cpp::types::Type;
use warpsmith_arch::abi::{Param, Scalar};

/// `size` is the parameter's size in the PTX; `None` if the type contradicts it.
pub(super) fn classify(declared: &Type, size: u32, long_is_32_bits: bool) -> Option<Param> {
    let kind = match declared.unqualified() {
        Type::Indirect(pointee, _) => {
            let element = scalar(pointee, long_is_32_bits);
            // Nothing is written through a pointer to a function.
            if pointee.is_const() || matches!(**pointee, Type::Function { .. }) {
                Param::Const(element)
            } else {
                Param::Mut(element)
            }
        }
        other => scalar(other, long_is_32_bits).map_or(Param::Bytes(size), Param::Value),
    };
    if kind.size() == size { Some(kind) } else { None }
}

pub(super) fn scalar(declared: &Type, long_is_32_bits: bool) -> Option<Scalar> {
    let name = match declared.unqualified() {
        Type::Builtin(name) => name,
        Type::Named { scope: None, name } if name.starts_with("__") => name.as_str(),
        _ => return None,
    };
    Some(match name {
        "bool" => Scalar::Bool,
        "char" | "signed char" => Scalar::I8,
        "unsigned char" | "char8_t" => Scalar::U8,
        "short" => Scalar::I16,
        "unsigned short" | "char16_t" => Scalar::U16,
        "int" => Scalar::I32,
        "unsigned int" | "char32_t" => Scalar::U32,
        "long" if long_is_32_bits => Scalar::I32,
        "unsigned long" if long_is_32_bits => Scalar::U32,
        "long" | "long long" => Scalar::I64,
        "unsigned long" | "unsigned long long" => Scalar::U64,
        "__int128" => Scalar::I128,
        "unsigned __int128" => Scalar::U128,
        "float" => Scalar::F32,
        "double" => Scalar::F64,
        "__half" => Scalar::F16,
        "__nv_bfloat16" => Scalar::Bf16,
        "__nv_fp8_e4m3" => Scalar::F8E4M3,
        "__nv_fp8_e5m2" => Scalar::F8E5M2,
        _ => return None,
    })
}
