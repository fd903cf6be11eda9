//! The emulator takes the same candidates as ptxas does, so the oracle misses none of them.

use crate::CANDIDATES;
use oracle_tests::digests::assert_none;
use oracle_tests::forms::Form;
use oracle_tests::kernel::{declarations, instruction};
use std::collections::HashMap;
use std::fmt::Write;
use std::process::Command;
use warpsmith_build::arch::CudaVersion;
use warpsmith_build::{Build, Toolkit};

/// The forms that ptxas takes though the manual lacks them, and that the emulator refuses. For most
/// of them a GPU does not compute what their names say: `fma.rz.bf16` reads its sources as `f16`.
fn is_undocumented(form: &Form) -> bool {
    let has_any = |words: &[&str]| words.iter().any(|word| form.has(word));
    match form.name() {
        "fma" => has_any(&["bf16", "bf16x2"]) && !form.has("f32") && !form.has("rn"),
        "addc" | "subc" | "madc" => has_any(&["u16", "s16", "sat"]),
        _ => false,
    }
}

/// Compiles each candidate on a line of its own, and compares the lines that have errors.
fn compare(toolkit: &Toolkit, version: &str, target: &str, is_in_target: impl Fn(&Form) -> bool) {
    let mut text =
        format!(".version {version} .target {target} .address_size 64 .entry all() {{\n");
    for (form, _) in CANDIDATES.iter() {
        writeln!(text, "{{ {} {} }}", declarations(form), instruction(form)).unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("all.ptx"), text + "}\n").unwrap();
    let mut nvcc = Command::new(toolkit.nvcc());
    let output =
        nvcc.args(["-cubin", "-arch", target, "all.ptx"]).current_dir(&folder).output().unwrap();

    let messages = String::from_utf8_lossy(&output.stderr);
    let mut errors = HashMap::new();
    for message in messages.lines() {
        if let Some((place, error)) = message.split_once("; error") {
            let line: usize = place.rsplit(' ').next().unwrap().parse().unwrap();
            errors.insert(line - 2, error);
        }
    }
    assert!(!errors.is_empty(), "{messages}");
    let mut faults = Vec::new();
    for (index, (form, is_accepted)) in CANDIDATES.iter().enumerate() {
        match (errors.get(&index), *is_accepted && is_in_target(form)) {
            (Some(error), true) => {
                faults.push(format!("ptxas refuses `{form}` for {target}{error}"))
            }
            (None, false) if !is_undocumented(form) => {
                faults.push(format!("ptxas takes `{form}` for {target}, but the oracle lacks it"))
            }
            _ => {}
        }
    }
    assert_none(&faults);
}

#[test]
fn the_emulator_and_ptxas_take_the_same_forms() {
    let toolkit = Build::new().toolkit().unwrap();
    if toolkit.version() < CudaVersion::new(13, 0) {
        eprintln!("skipped: the ptxas of CUDA {} lacks some of the forms", toolkit.version());
        return;
    }
    compare(&toolkit, "8.3", "sm_90", |form| !form.is_for_blackwell());
    if toolkit.version() >= CudaVersion::new(13, 1) {
        compare(&toolkit, "9.1", "sm_100a", |_| true);
    }
}
