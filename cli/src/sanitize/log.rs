//! Reads compute-sanitizer's log, in which each report is a headline with indented lines below it.
//!
//! The tool can also write XML, but that leaves out template arguments and namespaces. Whatever this
//! module does not know is passed on in the tool's own words, and still fails the command.

use super::finding::Finding;
use super::frames;
use std::path::Path;

const PREFIX: &str = "=========";
/// The options that make the tool write what [`read`] reads.
pub const OPTIONS: [&str; 2] = ["--demangle=no", "--strip-paths=no"];
/// The headlines that say how the program started and ended, which the caller knows better.
const ABOUT_THE_PROGRAM: [&str; 3] = [
    "COMPUTE-SANITIZER",
    "Target application returned an error",
    "Error: process didn't terminate successfully",
];
const NO_CUDA: &str = "Target application terminated before first instrumented API call";

#[derive(Default)]
pub struct Log {
    /// One for each report, so many may be alike.
    pub findings: Vec<Finding>,
    /// The reports that the tool left out because of its `--print-limit`.
    pub unlisted: u64,
    /// Whether the program used CUDA under the tool.
    pub was_checked: bool,
    /// The tool's own errors, one on each line.
    pub errors: String,
}

/// `is_tools_own` says whether a headline is known to be about the tool and not the program.
pub fn read(text: &str, root: Option<&Path>, is_tools_own: impl Fn(&str) -> bool) -> Log {
    let mut log = Log::default();
    let (mut counted, mut is_complete) = (0, false);
    for (headline, body) in reports(text) {
        if ABOUT_THE_PROGRAM.contains(&headline) {
            continue;
        }
        // Every report about a program has an address, if only that of an instruction.
        let has_address = body.iter().chain([&headline]).any(|line| line.contains("0x"));
        if let Some((_, summary)) = headline.split_once(" SUMMARY: ") {
            let count = summary.split(' ').next().and_then(|count| count.parse().ok()).unwrap_or(0);
            if summary.contains("not printed") {
                log.unlisted += count;
            } else {
                counted += count;
            }
            (log.was_checked, is_complete) = (true, true);
        } else if headline.ends_with(NO_CUDA) {
            is_complete = true;
        } else if has_address && !is_tools_own(headline) {
            log.findings.push(finding(headline, &body, root));
        } else {
            log.errors += &format!("{}\n", headline.trim_start_matches("Error: "));
        }
    }
    if log.errors.is_empty() && log.findings.is_empty() {
        if counted > 0 {
            log.errors = format!("it counted {counted} errors, and described none\n");
        } else if !is_complete && !text.is_empty() {
            log.errors = "it stopped before it had written its summary\n".into();
        }
    }
    log
}

/// Each headline, with the lines below it.
fn reports(text: &str) -> Vec<(&str, Vec<&str>)> {
    let mut reports: Vec<(&str, Vec<&str>)> = Vec::new();
    for line in text.lines() {
        let line = line.strip_prefix(PREFIX).unwrap_or(line).trim_end();
        match reports.last_mut() {
            _ if line.is_empty() => {}
            Some((_, body)) if line.starts_with("  ") => body.push(line.trim_start()),
            _ => reports.push((line.trim_start(), Vec::new())),
        }
    }
    reports
}

fn finding(headline: &str, body: &[&str], root: Option<&Path>) -> Finding {
    let headline = headline.trim_start_matches("Error: ").trim_start_matches("Warning: ");
    let sentences: Vec<_> = headline.split(". ").map(in_lower_case).collect();
    let mut finding = Finding {
        message: sentences.join(": "),
        function: None,
        places: Vec::new(),
        host_line: None,
        details: Vec::new(),
        count: 1,
        programs: Vec::new(),
    };
    let first_access = headline.strip_prefix("Race reported between ");
    let mut is_in_backtrace = false;
    for line in first_access.iter().chain(body) {
        is_in_backtrace |= line.starts_with("Saved host backtrace");
        if is_in_backtrace {
            if finding.host_line.is_none()
                && let Some(frame) = line.strip_prefix("Host Frame: ")
            {
                finding.host_line = frames::host(frame, root);
            }
        } else if let Some((role, frame)) = role_and_frame(line)
            && let Some(place) = frames::device(&role, frame, root)
        {
            finding.places.push(place);
        } else if !is_far_from_any_allocation(line) {
            finding.details.push(in_lower_case(line));
        }
    }
    let mut outermost = finding.places.last();
    if first_access.is_some() && outermost.is_some() {
        finding.message = "data race on shared memory".into();
        outermost = finding.places.first();
    }
    finding.function = outermost.map(|place| place.function.clone());
    finding
}

/// Splits a line that names a place in device code into what happened there, and the place.
fn role_and_frame(line: &str) -> Option<(String, &str)> {
    if let Some(frame) = line.strip_prefix("at ") {
        return Some(("at".into(), frame));
    }
    if let Some(frame) = line.strip_prefix("Device Frame: ") {
        return Some(("called from".into(), frame));
    }
    // A race has lines such as `and Read access at FRAME [512 hazards]`.
    let (access, frame) = line.trim_start_matches("and ").split_once(" access at ")?;
    let count = frame.rsplit_once(" [").filter(|(_, count)| count.contains("hazard"));
    Some((format!("{} at", access.to_lowercase()), count.map_or(frame, |(frame, _)| frame)))
}

/// Whether a line gives a distance of gigabytes to the nearest allocation. The tool does not count
/// memory from a pool as an allocation there, and cudarc's buffers come from one.
fn is_far_from_any_allocation(line: &str) -> bool {
    let Some(rest) = line.strip_prefix("and is ") else { return false };
    let distance = rest.split(' ').next().unwrap_or_default();
    distance.chars().filter(char::is_ascii_digit).count() > 10
}

/// Makes a sentence of the tool's fit into one of this program's.
fn in_lower_case(sentence: &str) -> String {
    let mut text = sentence.trim_end_matches('.').to_owned();
    // An abbreviation keeps its capitals.
    if text.chars().nth(1).is_some_and(char::is_lowercase)
        && let Some(first) = text.get_mut(..1)
    {
        first.make_ascii_lowercase();
    }
    text
}
