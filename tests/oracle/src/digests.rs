//! A file with a digest of a real GPU's answers for each of many tests, such as `answers.txt`.
//!
//! To keep the file small, it does not name each entry. A line has the name of a group, and the
//! digests of that group's next entries.

use crate::random::mix;
use std::collections::BTreeMap;
use std::fmt::Write;
use warpsmith::cudarc::driver::{CudaContext, sys};

const VERSION: &str = "version 1";

/// The variable that names the file to which the test `gpu` writes the digests anew.
pub const RECORD: &str = "ORACLE_RECORD";

/// The digest of the answers for one form.
pub struct Entry {
    /// One word, such as an instruction's name.
    pub group: String,
    pub label: String,
    pub digest: u32,
}

impl Entry {
    /// Changed answers keep a digest of 24 bits once in 16 million times.
    pub fn new(group: &str, label: String, answers: &[Vec<u64>]) -> Self {
        let step = |state: u64, value: u64| mix(state ^ value).wrapping_add(1);
        let mut state = label.bytes().map(u64::from).fold(0, step);
        for column in answers {
            state = column.iter().copied().fold(state, step);
        }
        Self { group: group.to_owned(), label, digest: (state >> 40) as u32 }
    }

    fn text(&self) -> String {
        format!("{:06x}", self.digest)
    }
}

fn by_group(entries: &[Entry]) -> BTreeMap<&str, Vec<&Entry>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for entry in entries {
        groups.entry(entry.group.as_str()).or_default().push(entry);
    }
    groups
}

/// Names the GPU and its driver.
pub fn origin(context: &CudaContext) -> String {
    let mut version = 0;
    // SAFETY: The driver writes one integer.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result().unwrap();
    let (major, minor) = (version / 1000, version % 1000 / 10);
    format!("{} with the driver of CUDA {major}.{minor}", context.name().unwrap())
}

/// The text of the file.
pub fn write(origin: &str, entries: &[Entry]) -> String {
    assert!(!origin.contains("emulated"), "{RECORD} is for a real GPU, but this is {origin}");
    let mut text = format!("{VERSION}\n{origin}\n");
    for (group, entries) in by_group(entries) {
        for line in entries.chunks(16) {
            let digests: Vec<String> = line.iter().map(|entry| entry.text()).collect();
            writeln!(text, "{group} {}", digests.join(" ")).unwrap();
        }
    }
    text
}

/// Says in words how a whole list of entries differs from the text of a file.
pub fn differences(file: &str, entries: &[Entry]) -> Vec<String> {
    let mut lines = file.lines();
    assert_eq!(lines.next(), Some(VERSION), "the stored digests have another format");
    let origin = lines.next().expect("the stored digests name their GPU");
    let mut stored: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for line in lines {
        let (group, digests) = line.split_once(' ').expect("a line has a group and digests");
        stored.entry(group).or_default().extend(digests.split(' '));
    }

    let (mut differences, mut groups) = (Vec::new(), by_group(entries));
    for group in stored.keys() {
        groups.entry(group).or_default();
    }
    for (group, entries) in groups {
        let stored = stored.get(group).map_or(&[][..], Vec::as_slice);
        if stored.len() != entries.len() {
            differences.push(format!(
                "`{group}` has {} forms, but {} digests are stored; on an H100 or H200, run this \
                 package's test `gpu` with {RECORD}=answers.txt",
                entries.len(),
                stored.len()
            ));
            continue;
        }
        for (entry, stored) in entries.iter().zip(stored) {
            if entry.text() != *stored {
                differences.push(format!(
                    "`{}` differs from {origin}; on such a GPU, the test `gpu` shows the operands",
                    entry.label
                ));
            }
        }
    }
    differences
}

/// Fails with the first few of the faults, if there are any.
#[track_caller]
pub fn assert_none(faults: &[String]) {
    let shown = faults[..faults.len().min(40)].join("\n");
    assert!(faults.is_empty(), "{} faults:\n{shown}", faults.len());
}
