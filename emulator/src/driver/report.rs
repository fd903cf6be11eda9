//! Prints findings. The text goes straight to the standard error, which Rust's test harness does
//! not capture.

use super::error::Error;
use super::place::Trace;
use crate::finding::{Finding, Kind};
use crate::settings;
use std::fs::File;
use std::io::{self, Write};
use std::sync::atomic::{AtomicUsize, Ordering};

/// The most refused calls that a process explains, since a test may make thousands on purpose.
const MOST_REFUSALS: usize = 20;

/// `whereabouts` follows the title, such as `` in `reverse`, launched at src/main.rs:14``.
pub fn finding(finding: &Finding, whereabouts: &str) {
    let mut text = format!("error: {}{whereabouts}\n", finding.title);
    let help = finding.help.as_ref().map(|help| format!("help: {help}"));
    for line in finding.details.iter().chain(&help).flat_map(|detail| detail.lines()) {
        text += &format!("  {line}\n");
    }
    print(&text);
    if let Some(path) = settings::findings_file()
        && !finding.kind.is_deliberate()
    {
        // One write keeps the text whole, although several processes may share the file.
        let file = File::options().create(true).append(true).open(&path);
        if let Err(cause) = file.and_then(|mut file| file.write_all(text.as_bytes())) {
            print(&format!("error: cannot record that in {}: {cause}\n", path.display()));
        }
    }
}

/// Reports a finding on the call that is under way.
pub fn of_call(of_call: &Finding) {
    finding(of_call, &Trace::here().clause("called"));
}

/// Reports that the emulator lacks what a call asks for, and returns the call's error.
pub fn lacks(what: &str, help: &str) -> Error {
    of_call(&Finding::new(Kind::Unsupported, format!("the emulator lacks {what}")).help(help));
    Error::NotSupported
}

/// The remedy for something that the emulator lacks and that has no substitute.
pub const USE_A_GPU: &str = "run this code on a GPU, and leave it out of emulated runs";

/// Explains an error that a real driver gives too. A program may expect such an error, so this
/// does not fail the command.
pub fn note(text: &str) {
    print(&format!("note: {text}\n"));
}

/// Like [`note`], with the line of the call. `what` is such as `a copy`.
pub fn refusal(what: &str, why: &dyn Fn() -> String) {
    static REFUSALS: AtomicUsize = AtomicUsize::new(0);
    let earlier = REFUSALS.fetch_add(1, Ordering::Relaxed);
    if earlier < MOST_REFUSALS {
        let place = Trace::here().line().map_or(String::new(), |line| format!(" at {line}"));
        note(&format!("{what}{place} is refused: {}", why()));
    } else if earlier == MOST_REFUSALS {
        note("further calls are refused, and are not explained");
    }
}

/// Passes on what a kernel's `printf` wrote.
pub fn kernel_output(bytes: &[u8]) {
    if !bytes.is_empty() {
        let mut stdout = io::stdout().lock();
        // A closed output is no reason to fail a launch.
        let _ = stdout.write_all(bytes).and_then(|()| stdout.flush());
    }
}

fn print(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}
