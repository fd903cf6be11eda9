//! The instructions for which PTX only bounds the error.
//!
//! A GPU looks these up in tables that NVIDIA does not publish. The emulator rounds a 64-bit
//! result, so its last bits may differ from a GPU's. They are the same on every host, since the
//! functions are the `libm` crate's and not the host's.

use super::float::{BF16, F16, F32, F64};
use super::lanes::{each, elementwise};
use super::mode::{Mode, with_payload};
use super::opcode::{Opcode, Type, mask, require};
use super::unwritten::opaque;
use crate::operation::{Compute, Operation};

/// Decodes a form whose `.approx`, or `.full`, has been taken.
pub fn decode(opcode: &mut Opcode, of: Type, is_full: bool) -> Option<Operation> {
    let flushes = opcode.take("ftz");
    if (opcode.stem, of) == ("div", Type::Float(F32)) {
        return Some(opaque(&[of; 2], of, divide(flushes, is_full)));
    }
    require(!is_full)?;
    let function: fn(f64) -> f64 = match opcode.stem {
        "rcp" => |x| 1.0 / x,
        "sqrt" => f64::sqrt,
        "rsqrt" => |x| 1.0 / x.sqrt(),
        "sin" => libm::sin,
        "cos" => libm::cos,
        "lg2" => libm::log2,
        "ex2" => libm::exp2,
        "tanh" if !flushes => libm::tanh,
        _ => return None,
    };
    let compute = match (opcode.stem, of, of.format()?, flushes) {
        (_, Type::Float(F32), ..) => each(move |[a]| write(function(read(a, flushes)), flushes)),
        ("rsqrt", _, F64, false) => {
            each(move |[a]| with_payload(function(f64::from_bits(a)).to_bits(), [a]))
        }
        // These two read and write only the upper 32 bits.
        ("rcp" | "rsqrt", _, F64, true) => each(move |[a]| {
            let result = function(f64::from_bits(F64.flush(a & !mask(32))));
            (if result.is_nan() { mask(63) } else { F64.flush(result.to_bits()) }) & !mask(32)
        }),
        ("tanh", _, format @ (F16 | BF16), _)
        | ("ex2", _, format @ F16, false)
        | ("ex2", _, format @ BF16, true) => {
            let mode = Mode { flushes, ..Mode::nearest(format) };
            elementwise(of, move |[a]| mode.write_f64(function(mode.read_f64(a))))
        }
        _ => return None,
    };
    Some(opaque(&[of], of, compute))
}

fn read(bits: u64, flushes: bool) -> f64 {
    f32::from_bits(if flushes { F32.flush(bits) } else { bits } as u32).into()
}

fn write(value: f64, flushes: bool) -> u64 {
    let bits = if value.is_nan() { F32.nan() } else { (value as f32).to_bits().into() };
    if flushes { F32.flush(bits) } else { bits }
}

fn divide(flushes: bool, is_full: bool) -> Compute {
    each(move |[a, b]| {
        let (a, b) = (read(a, flushes), read(b, flushes));
        // `div.approx` multiplies by the reciprocal, which is zero where it would be subnormal.
        let vanishes = !is_full && b.abs() * f64::from(f32::MIN_POSITIVE) > 1.0;
        write(if vanishes { a * 0_f64.copysign(b) } else { a / b }, flushes)
    })
}
