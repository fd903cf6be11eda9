//! `answers.txt`, which has a digest of a real GPU's answers for each exact form.
//!
//! To keep the file small, it does not name the forms. Each line has the name of an instruction and
//! digests of its next forms, in the order of `forms.txt`.

use crate::forms::Form;
use crate::operands::Columns;
use crate::random::mix;
use std::collections::BTreeMap;
use std::fmt::Write;

const VERSION: &str = "version 1";

/// The variable that names the file to which the test `gpu` writes the digests anew.
pub const RECORD: &str = "ORACLE_RECORD";

/// Changed answers keep a digest of 24 bits once in 16 million times.
pub fn digest(form: &Form, answers: &Columns) -> u32 {
    let text = form.to_string();
    let values = text.bytes().map(u64::from).chain(answers.iter().flatten().copied());
    (values.fold(0, |state, value| mix(state ^ value).wrapping_add(1)) >> 40) as u32
}

fn by_name<'a>(digests: &[(&'a Form, u32)]) -> BTreeMap<&'a str, Vec<(&'a Form, String)>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (form, digest) in digests {
        groups.entry(form.name()).or_default().push((*form, format!("{digest:06x}")));
    }
    groups
}

/// The text of the file. `origin` names the GPU and its driver.
pub fn write(origin: &str, digests: &[(&Form, u32)]) -> String {
    let mut text = format!("{VERSION}\n{origin}\n");
    for (name, forms) in by_name(digests) {
        for line in forms.chunks(16) {
            let digests: Vec<&str> = line.iter().map(|(_, digest)| digest.as_str()).collect();
            writeln!(text, "{name} {}", digests.join(" ")).unwrap();
        }
    }
    text
}

/// Says in words how the digests of all exact forms differ from the stored ones.
pub fn differences(digests: &[(&Form, u32)]) -> Vec<String> {
    let mut lines = include_str!("../answers.txt").lines();
    assert_eq!(lines.next(), Some(VERSION), "answers.txt has another format");
    let origin = lines.next().expect("answers.txt names its GPU");
    let mut stored: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for line in lines {
        let (name, digests) = line.split_once(' ').expect("a line has a name and digests");
        stored.entry(name).or_default().extend(digests.split(' '));
    }

    let (mut differences, mut groups) = (Vec::new(), by_name(digests));
    for name in stored.keys() {
        groups.entry(name).or_default();
    }
    for (name, forms) in groups {
        let stored = stored.get(name).map_or(&[][..], Vec::as_slice);
        if stored.len() != forms.len() {
            differences.push(format!(
                "`{name}` has {} forms, but answers.txt has {}; on an H100 or H200, run the test `gpu` with {RECORD}=answers.txt",
                forms.len(),
                stored.len()
            ));
            continue;
        }
        for ((form, digest), stored) in forms.iter().zip(stored) {
            if digest != stored {
                differences.push(format!(
                    "`{form}` differs from {origin}; on an H100 or H200, the test `gpu` shows the operands"
                ));
            }
        }
    }
    differences
}

/// Fails with the first few of the faults, if there are any.
#[track_caller]
pub fn assert_none(faults: &[String]) {
    assert!(
        faults.is_empty(),
        "{} faults:\n{}",
        faults.len(),
        faults[..faults.len().min(40)].join("\n")
    );
}
