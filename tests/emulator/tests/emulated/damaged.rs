//! Fuzzes the reader, the decoder and the machine: damaged PTX is refused or runs, and never panics.
//!
//! `DAMAGE_SEED` picks other damage, and `DAMAGE_COUNT` says how many texts to try.

use crate::run::{CHECKED, Loaded};
use emulator_tests::Case;
use std::{env, panic};
use warpsmith_emulator::machine::Options;

#[rustfmt::skip]
const EXTREMES: [&str; 16] = [
    "0", "1", "-1", "31", "33", "4096", "2147483648", "4294967295", "9223372036854775807",
    "-9223372036854775808", "0f7FC00000", "_", "{}", "[0]", "%tid.x", "WARP_SZ",
];

/// The text with one kernel, its callees and the variables, so that the damage lands in what runs.
fn only(ptx: &str, case: &Case) -> String {
    let mut kept = String::new();
    let mut is_skipping = false;
    for line in ptx.lines() {
        is_skipping |= line.starts_with(".section")
            || line.contains(".entry ") && !line.contains(&format!(" {}(", case.kernel));
        let is_noise =
            line.trim_start().starts_with(".loc\t") || line.trim_start().starts_with("//");
        if !is_skipping && !is_noise && !line.is_empty() {
            kept += line;
            kept.push('\n');
        }
        is_skipping &= line != "}";
    }
    kept
}

fn damage(text: &str, random: &mut fastrand::Rng) -> Vec<u8> {
    let is_in_word = |c: char| c.is_alphanumeric() || "_%$".contains(c);
    // Half of the texts are cut into words and signs, and half into lines.
    let mut pieces: Vec<&str> = match random.bool() {
        true => text.split_inclusive('\n').collect(),
        false => text
            .split_inclusive(|c| !is_in_word(c))
            .flat_map(|piece| {
                let (word, sign) = piece.split_at(piece.trim_end_matches(|c| !is_in_word(c)).len());
                [word, sign]
            })
            .filter(|piece| !piece.is_empty())
            .collect(),
    };
    for _ in 0..random.usize(1..4) {
        let place = random.usize(..pieces.len());
        // A word is most often replaced by one of its own kind, which the reader may well accept.
        let kind = |piece: &str| {
            piece.chars().next().map(|c| (c.is_ascii_digit(), c == '%', c.is_alphabetic()))
        };
        let alike = (0..50)
            .map(|_| pieces[random.usize(..pieces.len())])
            .find(|other| kind(other) == kind(pieces[place]));
        match random.u8(..8) {
            0 => pieces[place] = "",
            1 => pieces.insert(place, pieces[place]),
            2 | 3 if pieces[place].starts_with(|c: char| c == '%' || c.is_ascii_digit()) => {
                pieces[place] = EXTREMES[random.usize(..EXTREMES.len())];
            }
            _ => pieces[place] = alike.unwrap_or(pieces[place]),
        }
    }
    let mut bytes = pieces.concat().into_bytes();
    match (random.u8(..20), random.usize(..bytes.len())) {
        (0, place) => bytes.truncate(place),
        (1, place) => bytes[place] = random.u8(..),
        _ => {}
    }
    bytes
}

#[test]
fn damaged_ptx_never_panics() {
    let setting = |name, default| env::var(name).map_or(default, |text| text.parse().unwrap());
    let (first_seed, count) = (setting("DAMAGE_SEED", 0), setting("DAMAGE_COUNT", 1200));
    let mut originals = Vec::new();
    for file in emulator_tests::correct().into_iter().chain(emulator_tests::faulty()) {
        for case in file.cases {
            let case = Case { blocks: case.cluster.unwrap_or(case.blocks.min(2)), ..case };
            originals.push((only(file.ptx, &case), case));
        }
    }
    let (mut refused, mut ran, mut panicked) = (0, 0, Vec::new());
    for seed in first_seed..first_seed + count {
        let mut random = fastrand::Rng::with_seed(seed);
        let (original, case) = &originals[random.usize(..originals.len())];
        let text = damage(original, &mut random);
        let options = Options { steps: 1000, checks: seed % 2 == 0, ..CHECKED };
        match panic::catch_unwind(|| Loaded::new(&text).ok()?.run(case, options)) {
            Ok(Some(_)) => ran += 1,
            Ok(None) => refused += 1,
            Err(_) => panicked.push(seed),
        }
    }
    assert!(panicked.is_empty(), "these seeds panicked: {panicked:?}");
    assert!(refused > count / 10 && ran > count / 10, "{refused} were refused and {ran} ran");
}
