//! Compares the emulator's arithmetic on integers with the host's floating-point unit. This reaches
//! cases that random operands on a GPU rarely do, such as a product that its addend cancels.

use oracle_tests::operands;
use oracle_tests::types::Type;
use warpsmith_emulator::arithmetic::float::{F32, F64, Real, Rounding};

#[test]
fn rounding_to_nearest_agrees_with_the_host_and_lies_between_the_directed_roundings() {
    let columns = operands::generate(&[Type::parse("f64").unwrap(); 3], 20_000);
    for ((a, b), c) in columns[0].iter().zip(&columns[1]).zip(&columns[2]) {
        let [x, y, z] = [*a, *b, *c].map(f64::from_bits);
        let [a, b, c] = [*a, *b, *c].map(|bits| F64.decode(bits));
        let add = |a: Real, b| a.plus(b, Rounding::NearestEven);
        for (name, exact, expected) in [
            ("sum", add(a, b), x + y),
            ("product", a.times(b), x * y),
            ("quotient", a.over(b), x / y),
            ("root", a.square_root(), x.sqrt()),
            ("fma", add(a.times(b), c), x.mul_add(y, z)),
            ("residue", add(a.times(b), F64.decode((-x * y).to_bits())), x.mul_add(y, -x * y)),
            (
                "narrow f64",
                F32.decode(F32.round_f64(x, Rounding::NearestEven)),
                f64::from(x as f32),
            ),
            ("whole", a.whole(Rounding::NearestEven), x.round_ties_even()),
            ("narrow", F32.decode(F32.round(a, Rounding::NearestEven)), f64::from(x as f32)),
        ] {
            let [down, nearest, up] = [Rounding::Down, Rounding::NearestEven, Rounding::Up]
                .map(|rounding| f64::from_bits(F64.round(exact, rounding)));
            let is_right = nearest.to_bits() == expected.to_bits()
                && (nearest == down || nearest == up)
                && (down == up || down.next_up() == up);
            assert!(
                is_right || nearest.is_nan() && expected.is_nan(),
                "{name} of {x:e}, {y:e}, {z:e}"
            );
        }
    }
}
