//! `cargo warpsmith`.

fn main() {}
