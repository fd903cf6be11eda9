//! Reads the tables in `cases/`, which say what is launched. A case has two lines:
//!
//! ```text
//! file kernel: title
//!     grid block shared: argument argument ...
//! ```
//!
//! For a template, `kernel` is an instance's name, or a part of it that has a `<` or `>` and that
//! only one instance has. A number may be a product of powers, such as `7*2^21`. An argument is a
//! number, `null`, a struct, a divisor or a buffer.
//!
//! A struct such as `(1,0.5,1.0:2.0)` has an integer, an `f64` or a pair of `f32` for each 8 bytes,
//! and zeros in the rest. A divisor such as `/128` is the `uint3` with which llama.cpp divides by
//! that number. These are the buffers:
//!
//! | Buffer | Its elements |
//! |---|---|
//! | `f32[n]`, `f16[n]`, `bf16[n]` | Random numbers from -1 to 1 |
//! | `bytes[n]` | Random bytes that make a finite number of any type |
//! | `u8[n]`, `u32[n]`, `u64[n]` | Random bits |
//! | `u32[n]%m`, `u32[n]+m`, `u32[n]=m` | Random numbers below `m`, the multiples of `m`, or `m` |
//! | `u64{a,b,c}` | These numbers |
//!
//! A buffer that starts with `>` is an output. One that starts with `~` is an output of atomic
//! additions, whose order changes its last bits.

use warpsmith::float::{bf16, f16};

/// Random contents repeat after this many elements. It is a prime, so rows differ from each other.
const PERIOD: usize = 262_139;

pub struct Case {
    pub file: &'static str,
    pub kernel: &'static str,
    pub title: &'static str,
    pub grid: (u32, u32, u32),
    pub block: (u32, u32, u32),
    pub shared: u32,
    pub arguments: Vec<Argument>,
}

pub enum Argument {
    Null,
    Number(f64),
    Struct(Vec<u64>),
    Buffer(Role, &'static str),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Input,
    Output,
    AtomicSums,
}

pub fn parse(table: &'static str) -> Vec<Case> {
    let mut lines = table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let mut cases = Vec::new();
    while let (Some(head), Some(launch)) = (lines.next(), lines.next()) {
        let (names, title) = head.split_once(": ").unwrap();
        let (file, kernel) = names.split_once(' ').unwrap();
        let (shape, arguments) = launch.trim().split_once(": ").unwrap();
        let [grid, block, shared] = Vec::from_iter(shape.split(' '))[..] else {
            panic!("`{shape}` is not a grid, a block and a size")
        };
        cases.push(Case {
            file,
            kernel,
            title,
            grid: axes(grid),
            block: axes(block),
            shared: integer(shared) as u32,
            arguments: arguments.split(' ').map(argument).collect(),
        });
    }
    cases
}

fn argument(text: &'static str) -> Argument {
    match text.as_bytes()[0] {
        _ if text == "null" => Argument::Null,
        b'0'..=b'9' => Argument::Number(text.parse().unwrap_or_else(|_| integer(text) as f64)),
        b'(' => Argument::Struct(text[1..text.len() - 1].split_terminator(',').map(word).collect()),
        b'/' => Argument::Struct(divisor(integer(&text[1..]))),
        b'>' => Argument::Buffer(Role::Output, &text[1..]),
        b'~' => Argument::Buffer(Role::AtomicSums, &text[1..]),
        _ => Argument::Buffer(Role::Input, text),
    }
}

/// Returns the words of a multiplier, a shift and the divisor itself, which have 32 bits each.
fn divisor(by: u64) -> Vec<u64> {
    let power = by.next_power_of_two();
    let multiplier = ((power - by) << 32) / by + 1;
    vec![multiplier | (u64::from(power.ilog2()) << 32), by]
}

fn word(text: &str) -> u64 {
    if let Some((low, high)) = text.split_once(':') {
        let bits = |half: &str| u64::from(half.parse::<f32>().unwrap().to_bits());
        return bits(low) | (bits(high) << 32);
    }
    if text.contains('.') { text.parse::<f64>().unwrap().to_bits() } else { integer(text) }
}

fn axes(text: &str) -> (u32, u32, u32) {
    let mut lengths = text.split(',').map(|length| integer(length) as u32);
    let mut next = || lengths.next().unwrap_or(1);
    (next(), next(), next())
}

fn integer(text: &str) -> u64 {
    let mut product = 1;
    for factor in text.split('*') {
        let (base, power) = factor.split_once('^').unwrap_or((factor, "1"));
        product *= base.parse::<u64>().unwrap().pow(power.parse().unwrap());
    }
    product
}

/// Returns the first bytes of a buffer, which then repeat, and its whole size in bytes.
pub fn contents(buffer: &str, seed: u64) -> (Vec<u8>, usize) {
    if let Some(list) = buffer.strip_prefix("u64{") {
        let numbers = list.trim_end_matches('}').split(',');
        let bytes = Vec::from_iter(numbers.flat_map(|number| integer(number).to_le_bytes()));
        let size = bytes.len();
        return (bytes, size);
    }
    let (of, rest) = buffer.split_once('[').unwrap();
    let (length, rule) = rest.split_once(']').unwrap();
    let (rule, operand) = match rule.split_at_checked(1) {
        Some((rule, operand)) => (rule, integer(operand)),
        None => (of, 0),
    };
    let width = match of {
        "bytes" | "u8" => 1,
        "f16" | "bf16" => 2,
        "f32" | "u32" => 4,
        _ => 8,
    };
    let (length, mut state, mut bytes) = (integer(length) as usize, seed, Vec::new());
    for index in 0..length.min(PERIOD) as u64 {
        // This is the linear congruential generator of Knuth's MMIX.
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let random = state >> 32;
        let fraction = random as f32 / (1_u64 << 31) as f32 - 1.0;
        let bits = match rule {
            "%" => random % operand,
            "+" => index * operand,
            "=" => operand,
            "f32" => fraction.to_bits().into(),
            "f16" => f16::from_f32(fraction).to_bits().into(),
            "bf16" => bf16::from_f32(fraction).to_bits().into(),
            "bytes" => 32 + random % 32,
            _ => random,
        };
        bytes.extend_from_slice(&bits.to_le_bytes()[..width]);
    }
    (bytes, length * width)
}
