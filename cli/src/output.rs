//! A command returns its answer as a value, and this module prints it.
//!
//! Text always carries its terminal styles. `anstream` strips them unless the output is a terminal.

use anstyle::{AnsiColor, Style};
use cargo_warpsmith::error::{Error, Result};
use serde::{Serialize, Serializer};
use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const CAUTION: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
}

/// How a command ended. The discriminant is the exit code. `Failed` is 2 because clap also exits
/// with 2 on bad usage.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Yes = 0,
    No = 1,
    Failed = 2,
}

impl Verdict {
    pub fn yes_if(all_is_well: bool) -> Self {
        if all_is_well { Self::Yes } else { Self::No }
    }
}

/// What a command prints on stdout, and its exit code.
pub struct Answer {
    text: String,
    code: u8,
}

impl Answer {
    /// An answer that prints nothing, for a command that passes on the exit code of another.
    pub fn exit_code(code: u8) -> Self {
        Self { text: String::new(), code }
    }

    pub fn with_code(self, code: u8) -> Self {
        Self { code, ..self }
    }
}

impl Format {
    /// Makes an answer in this format: JSON serializes `data`, and text is what `describe` writes.
    pub fn answer(
        self,
        verdict: Verdict,
        data: &impl Serialize,
        describe: impl FnOnce(&mut Page),
    ) -> Result<Answer> {
        let text = match self {
            Self::Text => {
                let mut page = Page::default();
                describe(&mut page);
                page.0
            }
            Self::Json => to_json(data)?,
        };
        Ok(Answer { text, code: verdict as u8 })
    }
}

pub fn to_json(data: &impl Serialize) -> Result<String> {
    let json = serde_json::to_string_pretty(data);
    Ok(json.map_err(|cause| Error::new(format!("cannot write JSON: {cause}")))? + "\n")
}

/// Serializes a value as its `Display` text, for serde's `serialize_with`.
pub fn as_text<S: Serializer>(value: &impl Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}

/// The text form of an answer, which is built line by line.
#[derive(Default)]
pub struct Page(String);

impl Page {
    pub fn line(&mut self, text: impl Display) {
        self.0.push_str(text.to_string().trim_end());
        self.0.push('\n');
    }

    /// Adds an empty line, except at the top of the page.
    pub fn gap(&mut self) {
        if !self.0.is_empty() {
            self.0.push('\n');
        }
    }

    pub fn heading(&mut self, text: impl Display) {
        self.gap();
        self.line(paint(STRONG, text));
    }
}

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

pub fn error(text: impl Display) {
    tell(BAD, "error", text);
}

pub fn warn(text: impl Display) {
    tell(CAUTION, "warning", text);
}

pub fn note(text: impl Display) {
    tell(STRONG, "note", text);
}

fn tell(style: Style, label: &str, text: impl Display) {
    // There is nowhere left to report a failure of stderr.
    let _ = writeln!(anstream::stderr(), "{}: {text}", paint(style.bold(), label));
}

/// Prints a command's answer or its error, and returns the exit code.
pub fn finish(result: Result<Answer>) -> ExitCode {
    let code = result.and_then(print).unwrap_or_else(|cause| {
        error(cause);
        Verdict::Failed as u8
    });
    ExitCode::from(code)
}

fn print(answer: Answer) -> Result<u8> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(answer.text.as_bytes()).and_then(|()| stdout.flush()) {
        // A reader such as `head` closes the pipe once it has seen enough, which is no failure.
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::new(format!("cannot write the answer: {cause}")))
        }
        _ => Ok(answer.code),
    }
}
