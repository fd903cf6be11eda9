//! Runs every case, and compares its answer with the digest in `answers.txt`. This needs an H100 or
//! an H200, since other GPUs round their matrix products differently, or the emulator.

use oracle_tests::digests::{self, Entry, RECORD, assert_none};
use rayon::prelude::*;
use std::path::Path;
use std::{env, fs};
use warp_oracle::case::Case;
use warp_oracle::{cases, launch};

/// Names a folder that gets each case's PTX and answer. To see how the emulator's answer differs,
/// fill one folder on a GPU and another on the emulator.
const KEEP: &str = "ORACLE_KEEP";

fn keep(folder: &Path, case: &Case, answer: &[u8]) {
    let name = case.name.replace(|letter: char| !letter.is_alphanumeric() && letter != '.', "_");
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join(format!("{name}.ptx")), case.text()).unwrap();
    fs::write(folder.join(format!("{name}.bin")), answer).unwrap();
}

#[test]
#[ignore = "needs a GPU"]
fn h100_gives_the_stored_answers() {
    let context = warpsmith::context(0).unwrap();
    let origin = digests::origin(&context);
    assert_eq!(context.compute_capability().unwrap(), (9, 0), "the answers are not for {origin}");
    let run = |(family, case): (&str, Case)| {
        let answer = context.new_stream().and_then(|stream| launch::answer(&stream, &case));
        // A fault ends the context, and with it the cases that run at the same time.
        let answer = answer.unwrap_or_else(|error| {
            panic!("`{}` or a case beside it: {error}; RAYON_NUM_THREADS=1 tells which", case.name)
        });
        if let Some(folder) = env::var_os(KEEP) {
            keep(folder.as_ref(), &case, &answer);
        }
        Entry::new(family, case.name, &[answer.into_iter().map(u64::from).collect()])
    };
    let entries: Vec<Entry> = cases::all().into_par_iter().map(run).collect();
    match env::var_os(RECORD) {
        Some(path) => fs::write(path, digests::write(&origin, &entries)).unwrap(),
        None => assert_none(&digests::differences(include_str!("../answers.txt"), &entries)),
    }
    println!("{} cases ran on {origin}.", entries.len());
}
