//! The compilers' warnings about one file, gathered across its targets so that each appears once.

use super::diagnostics::with_usual_places;
use super::quotes::Quoter;
use crate::world::console::Console;
use crate::world::roots::Roots;
use warpsmith_util::tabbed::{self, Writer};

#[derive(Default)]
pub struct Warnings(Vec<Warning>);

struct Warning {
    /// Its first line, and the notes and quoted code that follow.
    text: String,
    /// The targets whose compilers gave it.
    targets: Vec<String>,
}

impl Warnings {
    /// The warnings in what a tool printed for one target.
    pub fn of(diagnostics: &str, target: &str) -> Self {
        let mut warnings = Self::default();
        warnings.add(diagnostics, target);
        warnings
    }

    pub fn add(&mut self, diagnostics: &str, target: &str) {
        let target = target.to_owned();
        for text in split(diagnostics) {
            match self.0.iter_mut().find(|known| known.text == text) {
                Some(known) if known.targets.contains(&target) => {}
                Some(known) => known.targets.push(target.clone()),
                None => self.0.push(Warning { text, targets: vec![target.clone()] }),
            }
        }
    }

    /// Has each warning quote the user's own line. This is done anew in each build, since a cached
    /// warning may be older than an edit to a comment on that line.
    pub fn quoting_the_sources(mut self, roots: &Roots) -> Self {
        let mut quoter = Quoter::new(roots);
        for warning in &mut self.0 {
            warning.text = quoter.requote(&warning.text);
        }
        self
    }

    /// Prints each warning with its targets, and with `source` unless it names that file itself.
    pub fn report(&self, source: &str, console: &Console) {
        for Warning { text, targets } in &self.0 {
            let text = &with_usual_places(text);
            let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
            let place = if first.contains(source) { String::new() } else { format!("{source}, ") };
            console.warn(format!("{first} [{place}{}]\n{rest}", targets.join(", ")).trim_end());
        }
    }

    pub fn encode(&self) -> String {
        let mut out = Writer::default();
        for Warning { text, targets } in &self.0 {
            out.record("warning").text(text).texts(targets);
        }
        out.finish()
    }

    pub fn decode(text: &str) -> Option<Self> {
        let mut warnings = Vec::new();
        for (_, _, mut fields) in tabbed::read(text) {
            warnings.push(Warning { text: fields.text()?, targets: fields.collect() });
        }
        Some(Self(warnings))
    }
}

/// Cuts a tool's output into the text of each warning.
fn split(diagnostics: &str) -> Vec<String> {
    let mut texts: Vec<String> = Vec::new();
    for line in diagnostics.lines() {
        // `unit.cu` is the wrapper, which the user has never seen.
        if line.is_empty() || line.contains("included from unit.cu") {
            continue;
        }
        let is_continuation = line.starts_with(' ') || !line.contains("warning");
        match texts.last_mut() {
            Some(text) if is_continuation => text.extend(["\n", line]),
            _ => texts.push(line.to_owned()),
        }
    }
    texts
}
