//! Holds the approximate forms to the error that the PTX manual allows each instruction.
//!
//! The reference is the host's 64-bit arithmetic, which shares no code with the emulator's.

use crate::forms::Form;
use crate::operands::Columns;
use crate::random::mask;
use crate::types::{Element, Float};
use std::f64::consts::PI;

fn power(exponent: i32) -> f64 {
    f64::from(exponent).exp2()
}

/// The value of the lowest bits.
fn value(format: Float, bits: u64) -> f64 {
    let (exponent, fraction) =
        (bits >> format.fraction & mask(format.exponent), bits & mask(format.fraction));
    let magnitude = if exponent == mask(format.exponent) {
        if fraction == 0 { f64::INFINITY } else { f64::NAN }
    } else {
        let leading = f64::from(u8::from(exponent != 0));
        (leading + fraction as f64 * power(-(format.fraction as i32)))
            * power(exponent.max(1) as i32 - format.bias())
    };
    if bits >> (format.bits() - 1) & 1 == 1 { -magnitude } else { magnitude }
}

/// The exact result and the greatest error. `None` where the manual promises nothing.
fn expected(form: &Form, format: Float, a: f64, b: f64) -> Option<(f64, f64)> {
    let relative = |exact: f64, exponent: f64| (exact, exact.abs() * exponent.exp2());
    // The manual counts units in the last place from the correctly rounded result.
    let units = |exact: f64, units: f64| {
        let exponent = (exact.abs().to_bits() >> 52) as i32 - 1023;
        (exact, (units + 0.5) * power(exponent.max(1 - format.bias()) - format.fraction as i32))
    };
    Some(match (form.name(), format.fraction) {
        ("div", _) if form.has("approx") && b.abs() > power(126) => (a * 0_f64.copysign(b), 0.0),
        ("div", _) if form.has("approx") && b != 0.0 && b.abs() < power(-126) => return None,
        ("div", _) => units(a / b, 2.0),
        // The manual gives no bound for 64 bits. With `.ftz` there are 20 bits of fraction.
        ("rcp", 52) => relative(1.0 / a, -19.0),
        ("rsqrt", 52) => relative(1.0 / a.sqrt(), if form.has("ftz") { -19.0 } else { -51.0 }),
        ("rcp", _) => units(1.0 / a, 1.0),
        ("sqrt", _) => relative(a.sqrt(), -23.0),
        ("rsqrt", _) => relative(1.0 / a.sqrt(), -22.9),
        ("sin" | "cos", _) if a.is_finite() && a.abs() > 100.0 * PI => return None,
        ("sin" | "cos", _) => {
            let exponent: f64 = if a.abs() <= 2.0 * PI { -20.5 } else { -14.7 };
            (if form.name() == "sin" { a.sin() } else { a.cos() }, exponent.exp2())
        }
        ("lg2", _) if 0.5 < a && a < 2.0 => (a.log2(), power(-22)),
        ("lg2", _) => relative(a.log2(), -22.0),
        ("ex2", 23) => units(a.exp2(), 2.0),
        ("ex2", 10) => relative(a.exp2(), -9.9),
        ("ex2", _) => relative(a.exp2(), -7.0),
        ("tanh", 23) => relative(a.tanh(), -11.0),
        ("tanh", 10) => (a.tanh(), (-10.987_f64).exp2()),
        // An H200 misses the manual's 2^-8 by a hair, at 0.746.
        ("tanh", _) => (a.tanh(), power(-8) * 1.0001),
        _ => panic!("`{form}` has no bound"),
    })
}

fn is_within(form: &Form, format: Float, sources: [u64; 2], answer: u64) -> bool {
    let (flushes, least_normal) = (form.has("ftz"), power(1 - format.bias()));
    let read = |bits: u64| {
        // The 64-bit forms with `.ftz` ignore the lower half of their source.
        let value =
            value(format, if flushes && format.bits() == 64 { bits & !mask(32) } else { bits });
        if flushes && value.abs() < least_normal { 0_f64.copysign(value) } else { value }
    };
    let Some((exact, error)) = expected(form, format, read(sources[0]), read(sources[1])) else {
        return true;
    };
    let answer = value(format, answer);
    let has_right_sign = answer.is_sign_negative() == exact.is_sign_negative();
    let largest = value(format, (mask(format.exponent) << format.fraction) - 1);
    if exact.is_nan() {
        answer.is_nan()
    } else if exact.is_infinite() || answer.is_infinite() {
        answer.is_infinite()
            && has_right_sign
            && (exact.is_infinite() || exact.abs() + error > largest)
    } else if exact == 0.0 && form.name() != "lg2" {
        answer == 0.0 && has_right_sign
    } else if flushes && answer.abs() < least_normal {
        answer == 0.0 && exact.abs() - error < least_normal
    } else {
        // No subnormal result can keep a relative bound, so it may be off by its last place.
        (answer - exact).abs() <= error.max(least_normal * power(-(format.fraction as i32)))
    }
}

/// The first case whose answer is out of bounds.
pub fn first_violation(form: &Form, inputs: &Columns, answers: &Columns) -> Option<usize> {
    let of = form.results[0].of;
    let Element::Float(format) = of.element else { panic!("`{form}` is no floating-point form") };
    (0..answers[0].len()).find(|&case| {
        let (a, b, answer) = (inputs[0][case], inputs[inputs.len() - 1][case], answers[0][case]);
        let mut shifts = (0..of.bits()).step_by(format.bits() as usize);
        !shifts.all(|shift| is_within(form, format, [a >> shift, b >> shift], answer >> shift))
    })
}
