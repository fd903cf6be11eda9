//! The tests that need no GPU and no driver.

mod answers;
mod ptxas;
mod rounding;
mod unwritten;

use oracle_tests::forms::{Form, candidates};
use std::sync::LazyLock;

/// Each candidate, and whether the emulator takes it.
static CANDIDATES: LazyLock<Vec<(Form, bool)>> = LazyLock::new(|| {
    let judge = |form| {
        let is_accepted = oracle_tests::emulated::is_accepted(&form);
        (form, is_accepted)
    };
    candidates().into_iter().map(judge).collect()
});

/// The forms that the emulator takes and that pass a filter.
fn forms(keep: impl Fn(&Form) -> bool) -> Vec<&'static Form> {
    CANDIDATES
        .iter()
        .filter(|(form, is_accepted)| *is_accepted && keep(form))
        .map(|(form, _)| form)
        .collect()
}
