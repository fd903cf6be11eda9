//! Correct kernels give their result and no finding, and faulty ones their finding, with any seed.

use crate::run::{CHECKED, Loaded, Run};
use emulator_tests::{Case, File};
use warpsmith_emulator::machine::Options;

const SEEDS: u64 = 4;

/// Runs every case with each of the options, and lists all that `judge` objects to.
fn check(files: Vec<File>, options: &[Options], judge: fn(&Case, &Run) -> bool) {
    let mut failures = Vec::new();
    for file in files {
        let mut loaded = Loaded::new(file.ptx.as_bytes()).unwrap();
        for case in &file.cases {
            for options in options {
                let run = loaded.run(case, *options).unwrap();
                if !judge(case, &run) {
                    let (kernel, seed, finding) =
                        (&case.kernel, options.seed, &run.outcome.finding);
                    let output = String::from_utf8_lossy(&run.outcome.output);
                    failures.push(format!(
                        "{kernel}, seed {seed}: {} {output:?} {finding:#?}",
                        run.first_word()
                    ));
                    break;
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn is_right(case: &Case, run: &Run) -> bool {
    run.outcome.finding.is_none()
        && Some(run.first_word()) == case.gives
        && run.outcome.output == case.prints.as_bytes()
}

fn is_found(case: &Case, run: &Run) -> bool {
    let Some(finding) = &run.outcome.finding else { return false };
    let is_said = |pattern: &String| finding.details.iter().any(|detail| fits(detail, pattern));
    Some(&finding.title) == case.finds.as_ref() && case.says.iter().all(is_said)
}

/// Whether a text fits a pattern in which `*` stands for anything.
fn fits(text: &str, pattern: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return text == pattern };
    text.strip_prefix(start)
        .is_some_and(|text| (0..=text.len()).any(|skipped| fits(&text[skipped..], rest)))
}

fn seeds(base: Options) -> Vec<Options> {
    (0..SEEDS).map(|seed| Options { seed, ..base }).collect()
}

const PATIENT: Options = Options { steps: 200_000, ..CHECKED };

#[test]
fn correct_kernels_raise_no_alarm() {
    check(emulator_tests::correct(), &seeds(PATIENT), is_right);
}

#[test]
fn correct_kernels_raise_no_alarm_when_compiled_for_debugging() {
    check(emulator_tests::correct_debugged(), &[PATIENT], is_right);
}

#[test]
fn correct_kernels_give_the_same_without_checks() {
    check(emulator_tests::correct(), &[Options { checks: false, ..PATIENT }], is_right);
}

#[test]
fn each_fault_is_found() {
    check(emulator_tests::faulty(), &seeds(CHECKED), is_found);
}

/// Faulty kernels are the harder case: without checks, their results depend on the order of all
/// their accesses.
#[test]
fn a_seed_repeats_a_run_on_any_number_of_cores() {
    let all_runs = |threads: usize, seed: u64| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let mut runs = Vec::new();
        for file in emulator_tests::faulty() {
            let mut loaded = Loaded::new(file.ptx.as_bytes()).unwrap();
            for case in &file.cases {
                for checks in [false, true] {
                    let run = pool
                        .install(|| loaded.run(case, Options { seed, checks, ..CHECKED }))
                        .unwrap();
                    runs.push((run.out, run.outcome.finding, run.outcome.steps));
                }
            }
        }
        runs
    };
    let on_one_core = all_runs(1, 7);
    assert!(on_one_core == all_runs(5, 7));
    assert!(on_one_core != all_runs(1, 8), "the seed picks nothing");
}
