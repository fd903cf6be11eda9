//! These cases cover labelled arguments.

use crate::cases::{Case, case, good};

#[rustfmt::skip]
pub const NAMES: &[Case] = &[
    case("launch!(basics::saxpy<<<1, 1, 0, s>>>(n = 1, § = 2.0, &it.x, y = &mut it.y))", ["a", "alpha"],
        "argument 2 of saxpy is labelled `alpha`, but that parameter is `a`; the order is (n, a, x, y)"),
    case("launch!(arguments::labelled(§, 3, 4, Null), stream = s, grid = 1, block = 1)", ["rows = 1, type = 2", "type = 2, rows = 1"],
        "argument 1 of labelled is labelled `type`, but that parameter is `rows`; the order is (rows, type, _, self, in)").at("type"),
    case("launch!(arguments::labelled<<<1, 1, 0, s>>>(1, 2, §3, self = 4, in = Null))", ["", "third = "], "that parameter has no name in C++").at("third"),
    case("launch!(arguments::labelled<<<1, 1, 0, s>>>(1, 2, 3, 4, §=Null), min_arch = it.count)", ["r#in", "r#ref"], "labelled `ref`, but that parameter is `in`"),
    case("launch!(arguments::math::fill_half<<<1, 1, 0, s>>>(§ = f16::ONE, Null))", ["value", "out"], "argument 1 of fill_half (math::fill<__half, 3>) is labelled `out`"),
    case("launch!(buffers::poke<<<1, 1, 0, s>>>(Null, § = 0))", ["at", "a"], "that parameter is `at`").safely(),
    case("macro_rules! go { ($($argument:expr),*) => { launch!(basics::saxpy<<<1, 1, 0, s>>>($($argument),*)) } } go!(§ = 1, 2.0, x = &it.x, Null)", ["n", "nn"], "labelled `nn`"),
];

#[rustfmt::skip]
pub const SYNTAX: &[Case] = &[
    case("launch!(basics::saxpy<<<1, 1, 0, s>>>(§ = 1, 2.0, Null, Null))", ["n", "it.count"], "a label is the C++ name of a parameter"),
    case("let mut list = renamed::Arguments::new(); launch!(basics::nothing<<<1, 1, 0, s>>>(§..list))", ["", "all = "], "so it takes no label").at("all"),
    case("launch!(basics::saxpy<<<1, 1, 0, s>>>(n = 1, a = §, Null, Null))", ["2.0_f32", "2.0_f64"], "a kernel parameter of type `f32` cannot take `f64`"),
];

#[rustfmt::skip]
pub const ONLY_GOOD: &[Case] = &[
    // A label is no variable, and its value is passed as if it had no label.
    good("let (n, y) = (1, &mut it.y); for _ in 0..2 { launch!(basics::saxpy<<<1, 1, 0, s>>>(n = n, a=-2.0, x = None, y = y))?; } Ok(())"),
    good("let (n, saxpy) = (it.count, basics::saxpy); launch!(saxpy(n = i32::from(n == 1), 2.0, x=&it.x, y = &mut it.y), stream = s, grid = 1, block = 1)"),
];
