//! Putting the user's own line into the front end's messages.
//!
//! The front end quotes the preprocessed line, with a caret below it. Where a macro defines a
//! kernel, that line is the whole kernel.

use crate::world::roots::Roots;
use std::collections::HashMap;
use warpsmith_cpp::tokens;
use warpsmith_util::bytes::is_word_char;

/// How many characters of a long line are shown on each side of the caret.
const REACH: usize = 45;

/// Reads each source once, however many messages quote it.
pub(super) struct Quoter<'a> {
    roots: &'a Roots,
    lines_by_file: HashMap<String, Vec<String>>,
}

impl<'a> Quoter<'a> {
    pub fn new(roots: &'a Roots) -> Self {
        Self { roots, lines_by_file: HashMap::new() }
    }

    /// Replaces each quoted line of the front end's output with that line of the source.
    pub fn requote(&mut self, output: &str) -> String {
        let (mut text, mut place) = (String::new(), None);
        let mut lines = output.lines().peekable();
        while let Some(line) = lines.next() {
            if let Some((file, number)) = place
                && line.starts_with(' ')
                && let Some(caret) = lines.next_if(|next| next.trim() == "^")
            {
                text += &quote(self.line(file, number), line, caret.trim_end().len() - 1);
                continue;
            }
            if let Some((file, number, _)) = split_place(line.trim_start()) {
                place = Some((file, number));
            }
            text.extend([line, "\n"]);
        }
        text
    }

    /// A line of a source, which is empty if it cannot be read.
    fn line(&mut self, file: &str, number: usize) -> &str {
        let lines =
            self.lines_by_file.entry(file.to_owned()).or_insert_with(|| lines_of(file, self.roots));
        lines.get(number.wrapping_sub(1)).map_or("", |line| line.trim())
    }
}

/// Splits the front end's `k.cu(5): what` into the file, the line's number and the rest.
pub(super) fn split_place(line: &str) -> Option<(&str, usize, &str)> {
    let (place, rest) = line.split_once("): ")?;
    let (file, number) = place.rsplit_once('(')?;
    if file.contains(": ") { None } else { Some((file, number.parse().ok()?, rest)) }
}

fn lines_of(file: &str, roots: &Roots) -> Vec<String> {
    let source = std::fs::read(roots.expand(file)).unwrap_or_default();
    let mut lines = Vec::new();
    for line in String::from_utf8_lossy(&tokens::with_line_feeds(&source)).lines() {
        lines.push(line.trim_start_matches('\u{feff}').replace('\t', " "));
    }
    lines
}

/// Shows the line as it is `written`, given the `expanded` line and the caret's column in that.
fn quote(written: &str, expanded: &str, column: usize) -> String {
    let at = expanded.char_indices().nth(column).map_or(expanded.len(), |(at, _)| at);
    let (before, after) = expanded.split_at(at);
    if written.is_empty() || written == expanded.trim() {
        return with_caret("", before, after);
    }
    // The caret can move to the user's line if its word occurs just once in each line.
    let word = after.split(|c| !is_word_char(c)).next().unwrap_or_default();
    if !word.is_empty()
        && expanded.matches(word).count() == 1
        && let Some(at) = written.find(word)
        && written.rfind(word) == Some(at)
    {
        return with_caret("", &written[..at], &written[at..]);
    }
    format!("  {}\n{}", start_of(written, 2 * REACH), with_caret("expands to: ", before, after))
}

/// Two lines: the text on both sides of a place, and a caret below that place.
fn with_caret(label: &str, before: &str, after: &str) -> String {
    let before = before.trim_start();
    let reach = if before.len() + after.len() <= 3 * REACH { 3 * REACH } else { REACH };
    let start = match before.char_indices().nth_back(reach) {
        Some((at, _)) => format!("  {label}...{}", &before[at..]),
        None => format!("  {label}{before}"),
    };
    format!("{start}{}\n{}^\n", start_of(after, reach), " ".repeat(start.chars().count()))
}

fn start_of(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((at, _)) => format!("{}...", &text[..at]),
        None => text.to_owned(),
    }
}

#[test]
fn the_caret_stays_below_its_word() {
    let expanded = "  __attribute__((global)) void k() { int idle; }";
    let column = expanded.find("idle").unwrap();
    for (written, shown) in [
        ("__global__ void k() { int idle; }", "  __global__ void k() { int idle; }\n"),
        ("K(k)", "  K(k)\n  expands to: __attribute__((global)) void k() { int idle; }\n"),
        ("", "  __attribute__((global)) void k() { int idle; }\n"),
    ] {
        let indent = shown.lines().last().unwrap().find("idle").unwrap();
        assert_eq!(quote(written, expanded, column), format!("{shown}{}^\n", " ".repeat(indent)));
    }
    assert!(quote("é", "  éé", 99).ends_with("^\n"));
}
