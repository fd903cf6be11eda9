//! The compiler's warnings, gathered across targets.

use crate::world::console::Console;
use warpsmith_inspect::util::tabbed::{self, Writer};
use warpsmith_inspect::{preprocessed, resources};

/// A tool's output without the reports that were asked for.
pub(super) fn diagnostics(output: &str) -> String {
    let (_, rest) = preprocessed::search_list(output);
    let is_noise = |line: &str| {
        // cl.exe echoes the name of its input.
        let is_echo = line.starts_with("unit.") && !line.contains(' ');
        resources::is_report_line(line)
            || line.trim().is_empty()
            || line.starts_with("Remark: The warnings can be")
            // The count of errors, which names the wrapper and not the user's file.
            || line.contains(" detected in the compilation of \"unit.")
            || is_echo
    };
    rest.lines().filter(|line| !is_noise(line)).flat_map(|line| [line, "\n"]).collect()
}

/// Each distinct warning, with the targets that gave it.
#[derive(Debug, Default)]
pub(super) struct Warnings(Vec<(String, Vec<String>)>);

impl Warnings {
    pub fn add(&mut self, diagnostics: &str, target: &str) {
        let mut blocks: Vec<String> = Vec::new();
        for line in diagnostics
            .lines()
            .filter(|line| !line.is_empty() && !line.contains("included from unit.cu"))
        {
            let goes_on = line.starts_with(' ') || !line.contains("warning");
            match blocks.last_mut() {
                Some(block) if goes_on => block.extend(["\n", line]),
                _ => blocks.push(line.to_owned()),
            }
        }
        for block in blocks {
            match self.0.iter_mut().find(|(known, _)| *known == block) {
                Some((_, targets)) if targets.iter().any(|known| known == target) => {}
                Some((_, targets)) => targets.push(target.to_owned()),
                None => self.0.push((block, vec![target.to_owned()])),
            }
        }
    }

    pub fn report(&self, source: &str, console: &Console) {
        for (text, targets) in &self.0 {
            let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
            let place = if first.contains(source) { String::new() } else { format!("{source}, ") };
            console.warn(format!("{first} [{place}{}]\n{rest}", targets.join(", ")).trim_end());
        }
    }

    pub fn encode(&self) -> String {
        let mut out = Writer::default();
        for (text, targets) in &self.0 {
            out.record("warning").text(text).texts(targets);
        }
        out.finish()
    }

    pub fn decode(text: &str) -> Option<Self> {
        tabbed::read(text)
            .map(|(_, _, mut fields)| Some((fields.text()?, fields.collect())))
            .collect::<Option<_>>()
            .map(Self)
    }
}
