//! A finding of compute-sanitizer, as `--json` prints it and as text.

use crate::output::{BAD, Page, paint};
use crate::units::listed_up_to;
use serde::Serialize;
use std::collections::HashMap;
use std::fmt;

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Line {
    pub file: String,
    pub line: u32,
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// A place in device code.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Place {
    /// What happened here: `at` or `called from`, or in a race, `read at` or `write at`.
    pub role: String,
    pub function: String,
    /// `None` if the code was built without line information.
    pub source: Option<Line>,
}

#[derive(Clone, Serialize)]
pub struct Finding {
    pub message: String,
    /// The kernel. For a race within a device function, the tool names only that function.
    pub function: Option<String>,
    /// The innermost call comes first.
    pub places: Vec<Place>,
    /// The line of host code that launched the kernel, or made the call that is at fault.
    pub host_line: Option<Line>,
    /// What else the tool said the first time, such as the thread and the address.
    pub details: Vec<String>,
    /// How often the tool reported this. It reports each thread.
    pub count: u64,
    pub programs: Vec<String>,
}

impl Finding {
    /// Writes the finding. It names its programs if it is `among_several`.
    pub fn write_to(&self, page: &mut Page, among_several: bool) {
        let mut headline = self.message.clone();
        if let Some(function) = &self.function {
            headline += &format!(" in `{function}`");
        }
        if let Some(line) = &self.host_line {
            let verb = if self.function.is_some() { "launched" } else { "called" };
            headline += &format!(", {verb} at {line}");
        }
        page.gap();
        page.line(format!("{}: {headline}", paint(BAD.bold(), "error")));
        for Place { role, function, source } in &self.places {
            let mut text = match source {
                Some(line) => format!("  {role} {line}"),
                None => format!("  {role} an unknown line"),
            };
            if Some(function) != self.function.as_ref() {
                text += &format!(" in `{function}`");
            }
            page.line(text);
        }
        for detail in &self.details {
            page.line(format!("  {detail}"));
        }
        if self.count > 1 {
            page.line(format!("  this is the first of {} reports", self.count));
        }
        if among_several {
            page.line(format!("  while running {}", listed_up_to(3, &self.programs)));
        }
    }
}

/// Merges the reports that differ only in their threads and addresses.
#[derive(Default)]
pub struct Distinct {
    pub findings: Vec<Finding>,
    indices: HashMap<(String, Vec<Place>, Option<Line>), usize>,
}

impl Distinct {
    pub fn add(&mut self, finding: Finding, program: &str) {
        // A report whose place could not be read has it in its first detail.
        let unread = finding.details.first().filter(|detail| detail.starts_with("at "));
        let words = finding.message.split(' ').filter(|word| !word.starts_with("0x"));
        let text = words.chain(unread.map(String::as_str)).collect();
        let key = (text, finding.places.clone(), finding.host_line.clone());
        let index = *self.indices.entry(key).or_insert(self.findings.len());
        match self.findings.get_mut(index) {
            Some(first) => first.count += 1,
            None => self.findings.push(finding),
        }
        let programs = &mut self.findings[index].programs;
        if !programs.iter().any(|known| known == program) {
            programs.push(program.to_owned());
        }
    }
}
