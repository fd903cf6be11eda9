//! The arithmetic of `atom`, `red` and `redux.sync`.

use super::float::{BF16, F16, F32, F64, Format, Rounding};
use super::floating::extreme;
use super::mode::with_payload;
use super::opcode::mask;

/// The function that gives the new value in memory from the old one and the operand.
///
/// `operation` is such as `add`, and `of` such as `f16x2`. The function ignores the bits above the
/// type's width, and returns zeros there. `None` if the operation does not exist for the type.
pub fn atomic(operation: &str, of: &str, space_is_global: bool) -> Option<fn(u64, u64) -> u64> {
    Some(match (operation, of) {
        ("add", "u32" | "s32") => |old, operand| old.wrapping_add(operand) & mask(32),
        ("add", "u64" | "s64") => u64::wrapping_add,
        ("min", "u32") => |old, operand| (old as u32).min(operand as u32).into(),
        ("max", "u32") => |old, operand| (old as u32).max(operand as u32).into(),
        ("min", "s32") => |old, operand| ((old as i32).min(operand as i32) as u32).into(),
        ("max", "s32") => |old, operand| ((old as i32).max(operand as i32) as u32).into(),
        ("min", "u64") => u64::min,
        ("max", "u64") => u64::max,
        ("min", "s64") => |old, operand| (old as i64).min(operand as i64) as u64,
        ("max", "s64") => |old, operand| (old as i64).max(operand as i64) as u64,
        ("inc", "u32") => {
            |old, last| if old as u32 >= last as u32 { 0 } else { (old as u32 + 1).into() }
        }
        ("dec", "u32") => |old, last| (old as u32).wrapping_sub(1).min(last as u32).into(),
        ("and", "b32") => |old, operand| old & operand & mask(32),
        ("or", "b32") => |old, operand| (old | operand) & mask(32),
        ("xor", "b32") => |old, operand| (old ^ operand) & mask(32),
        ("exch", "b32") => |_, operand| operand & mask(32),
        ("and", "b64") => |old, operand| old & operand,
        ("or", "b64") => |old, operand| old | operand,
        ("xor", "b64") => |old, operand| old ^ operand,
        ("exch", "b64") => |_, operand| operand,
        // The memory system adds in global memory, and it has no subnormal `f32`.
        ("add", "f32") if space_is_global => {
            |old, operand| F32.flush(add(F32, F32.flush(old), F32.flush(operand)))
        }
        ("add", "f32") => |old, operand| add(F32, old, operand),
        // The memory system also passes a signalling NaN on as it is.
        ("add", "f64") if space_is_global => |old, operand| {
            let nan = [operand, old].into_iter().find(|bits| F64.is_nan(*bits));
            nan.unwrap_or_else(|| add_64(old, operand))
        },
        ("add", "f64") => add_64,
        ("add", "f16") => |old, operand| add(F16, old, operand),
        ("add", "bf16") => |old, operand| add(BF16, old, operand),
        ("add", "f16x2") => |old, operand| halves(old, operand, |a, b| add(F16, a, b)),
        ("add", "bf16x2") => |old, operand| halves(old, operand, |a, b| add(BF16, a, b)),
        ("min", "f32") => |old, operand| extreme(F32, false, old, operand),
        ("max", "f32") => |old, operand| extreme(F32, true, old, operand),
        ("min", "f16") => |old, operand| extreme(F16, false, old, operand),
        ("max", "f16") => |old, operand| extreme(F16, true, old, operand),
        ("min", "bf16") => |old, operand| extreme(BF16, false, old, operand),
        ("max", "bf16") => |old, operand| extreme(BF16, true, old, operand),
        ("min", "f16x2") => |old, operand| halves(old, operand, |a, b| extreme(F16, false, a, b)),
        ("max", "f16x2") => |old, operand| halves(old, operand, |a, b| extreme(F16, true, a, b)),
        ("min", "bf16x2") => |old, operand| halves(old, operand, |a, b| extreme(BF16, false, a, b)),
        ("max", "bf16x2") => |old, operand| halves(old, operand, |a, b| extreme(BF16, true, a, b)),
        _ => return None,
    })
}

fn add(format: Format, a: u64, b: u64) -> u64 {
    format.round(
        format.decode(a).plus(format.decode(b), Rounding::NearestEven),
        Rounding::NearestEven,
    )
}

fn add_64(a: u64, b: u64) -> u64 {
    with_payload((f64::from_bits(a) + f64::from_bits(b)).to_bits(), [a, b])
}

fn halves(a: u64, b: u64, operation: fn(u64, u64) -> u64) -> u64 {
    operation(a >> 16, b >> 16) << 16 | operation(a, b)
}
