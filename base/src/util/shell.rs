//! Helpers for text that passes through a shell, which is how nvcc runs its tools.

use std::path::Path;
use warpsmith_util::bytes::is_word_char;

/// Whether a shell would interpret part of this path, despite the double quotes that nvcc puts
/// around it.
pub(crate) fn upsets_a_shell(path: &Path) -> bool {
    cfg!(unix) && path.to_string_lossy().contains(['$', '`', '"', '\\'])
}

/// Makes a file name that is safe for any shell or tool. It resembles the name of `source`, so that
/// users recognise it in a tool's messages, and `index` makes it unique.
pub fn harmless_name(index: usize, source: &str) -> String {
    let name = source.rsplit(std::path::is_separator).next().unwrap_or(source);
    let harmless = |c: char| if c.is_ascii_alphanumeric() || c == '.' { c } else { '_' };
    format!("{index}-{}", name.chars().map(harmless).take(100).collect::<String>())
}

/// Splits a command line as this system's programs do. Returns `None` if a quote is never closed.
pub(crate) fn split_arguments(line: &str) -> Option<Vec<String>> {
    if cfg!(windows) { split_as_on_windows(line) } else { shlex::split(line) }
}

/// Splits a command line by Microsoft's rules, in which a backslash is special only before a quote:
/// <https://learn.microsoft.com/en-us/cpp/c-language/parsing-c-command-line-arguments>.
pub(crate) fn split_as_on_windows(line: &str) -> Option<Vec<String>> {
    let mut arguments = Vec::new();
    let mut current: Option<String> = None;
    let (mut is_quoted, mut backslashes) = (false, 0_usize);
    let mut rest = line.chars();
    while let Some(c) = rest.next() {
        if c.is_ascii_whitespace() && !is_quoted {
            arguments.extend(current.take());
        } else if c == '"' {
            let argument = current.get_or_insert_default();
            argument.truncate(argument.len() - backslashes.div_ceil(2));
            if backslashes % 2 == 1 {
                argument.push(c);
            } else if is_quoted && rest.as_str().starts_with('"') {
                argument.extend(rest.next());
            } else {
                is_quoted = !is_quoted;
            }
        } else {
            current.get_or_insert_default().push(c);
        }
        backslashes = if c == '\\' { backslashes + 1 } else { 0 };
    }
    arguments.extend(current);
    if is_quoted { None } else { Some(arguments) }
}

/// Removes the lines of a tool's output that have only a file's name. On Windows, nvcc and cl.exe
/// each print the name of every input.
pub(crate) fn without_echoes(output: &str) -> String {
    let mut kept = String::new();
    for line in output.split_inclusive('\n') {
        let name = line.trim_end();
        if !name.contains('.') || !name.chars().all(|c| is_word_char(c) || c == '.' || c == '-') {
            kept += line;
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_lines_split_by_microsofts_rules() {
        for (line, expected) in [
            (r#""a b c" d e"#, &["a b c", "d", "e"][..]),
            (r#""ab\"c" "\\" d"#, &["ab\"c", r"\", "d"]),
            (r#"a\\\b d"e f"g h"#, &[r"a\\\b", "de fg", "h"]),
            (r#"a\\\"b c d"#, &[r#"a\"b"#, "c", "d"]),
            (r#"a\\\\"b c" d e"#, &[r"a\\b c", "d", "e"]),
            (r#""a""b" "" it's"#, &["a\"b", "", "it's"]),
            (r#"-DNAME=\"x\" -I\\?\C:\inc"#, &["-DNAME=\"x\"", r"-I\\?\C:\inc"]),
        ] {
            assert_eq!(split_as_on_windows(line).unwrap(), expected, "{line}");
        }
        assert_eq!(split_as_on_windows(r#""-IC:\ends\""#), None);
    }
}
