//! Reading the compilers' errors and warnings, and respelling them as a person wants to read them.

use super::quotes;
use warpsmith_code::resources;
use warpsmith_cpp::preprocessed;

/// The words that follow the file and line in an error of nvcc's front end, gcc, clang or MSVC.
const ERROR_KINDS: [&str; 3] = [": error", ": fatal error", ": catastrophic error"];

/// A tool's output without blank lines, chatter, and the reports that the build itself asked for.
pub fn diagnostics(output: &str) -> String {
    let rest = preprocessed::parse_verbose(output).rest;
    rest.lines().filter(|line| !is_noise(line)).flat_map(|line| [line, "\n"]).collect()
}

fn is_noise(line: &str) -> bool {
    // The count of errors names the wrapper, and not the user's file.
    let is_error_count = line.contains(" detected in the compilation of \"unit.");
    is_error_count
        || resources::is_report_line(line)
        || line.trim().is_empty()
        || line.starts_with("Remark: The warnings can be")
}

/// The first line of a failed tool's output that reports an error. There is none if the tool
/// crashed or was killed.
pub fn first_error(output: &str) -> Option<&str> {
    output.lines().find(|line| line.contains(": error"))
}

/// Whether cicc's parser reported an error, which it does as `k.cu(5): error`.
///
/// This is also applied to runs that exited with 0, so it is stricter than [`first_error`]. It
/// ignores a launcher's own messages, and the indented source lines that a warning quotes.
pub fn parser_reports_an_error(output: &str) -> bool {
    output.lines().any(|line| !line.starts_with(' ') && line.contains("): error"))
}

/// Spells the front end's `k.cu(5)` as `k.cu:5`, which terminals and editors follow.
pub(super) fn with_usual_places(output: &str) -> String {
    let mut text = String::new();
    for line in output.lines() {
        text += with_usual_place(line).as_deref().unwrap_or(line);
        text.push('\n');
    }
    text
}

fn with_usual_place(line: &str) -> Option<String> {
    let is_quoted_code = line.starts_with(' ');
    if is_quoted_code {
        return None;
    }
    let (file, number, rest) = quotes::split_place(line)?;
    Some(format!("{file}:{number}: {rest}"))
}

/// Reorders a failed tool's [`diagnostics`], so that each error comes once and before all else.
/// Returns `None` if no error names a line. The first error loses its word "error", since whoever
/// prints the text puts that in front.
pub fn errors_first(output: &str) -> Option<String> {
    let mut errors: Vec<String> = Vec::new();
    let mut others: Vec<String> = Vec::new();
    let mut is_in_error = false;
    for line in with_usual_places(output).lines() {
        // `unit.cu` and `unit.c` are the wrapper, which the user has never seen.
        if line.contains(" from unit.c") {
            continue;
        }
        let is_continuation = line.starts_with(' ') || line.contains(": note");
        if !is_continuation {
            is_in_error = split_error(line).is_some();
        }
        let blocks = if is_in_error { &mut errors } else { &mut others };
        match blocks.last_mut() {
            Some(block) if is_continuation => block.extend(["\n", line]),
            _ => blocks.push(line.to_owned()),
        }
    }
    let (place, rest) = split_error(errors.first()?)?;
    let mut text = format!("{place}: {}", rest.strip_prefix(':').unwrap_or(rest).trim_start());
    for index in 1..errors.len() {
        if !errors[..index].contains(&errors[index]) {
            text.extend(["\n", &errors[index]]);
        }
    }
    others.retain(|other| other != "compilation terminated.");
    if !others.is_empty() {
        text.extend(["\n\n", &others.join("\n")]);
    }
    Some(text)
}

/// Splits `k.cu:5: error: what` into the place, and all that follows the kind of error.
fn split_error(text: &str) -> Option<(&str, &str)> {
    let (place, _) = text.split_once(": ")?;
    let rest = ERROR_KINDS.iter().find_map(|kind| text[place.len()..].strip_prefix(kind))?;
    let (_, number) = place.rsplit_once(':')?;
    number.parse::<u32>().is_ok().then_some((place, rest))
}
