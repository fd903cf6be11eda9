//! Gives the output of MSVC's preprocessor the form that gcc's has, so that all later steps read
//! only one.

use warpsmith_base::util::encoding::with_unix_line_ends;
use warpsmith_cpp::preprocessed::{escape, unescape};
use warpsmith_cpp::tokens;
use warpsmith_util::bytes;

/// Removes the CRs of line ends and the indentation of line markers. Each `__FILE__` is respelled
/// by `shorten`, as gcc's `-fmacro-prefix-map` does. Otherwise every `assert` would put the
/// checkout's location into code that other checkouts get from the cache.
pub(super) fn normalize(raw: &[u8], shorten: &dyn Fn(&str) -> String) -> Vec<u8> {
    let raw = &*with_unix_line_ends(raw);
    let mut raw_strings = tokens::spanning_lines(raw).into_iter().peekable();
    let mut text = Vec::with_capacity(raw.len());
    // The short path of the current file, unless it has none, as a system header does.
    let mut short_path = None;
    for (start, line) in bytes::lines(raw) {
        while raw_strings.next_if(|string| string.end <= start).is_some() {}
        let is_in_a_raw_string = raw_strings.peek().is_some_and(|string| string.start < start);
        let trimmed = line.trim_ascii_start();
        if !is_in_a_raw_string && trimmed.starts_with(b"#line ") {
            if let Some(name) = trimmed.split(|byte| *byte == b'"').nth(1) {
                let path = unescape(name);
                short_path = Some(shorten(&path)).filter(|short| *short != path);
            }
            text.extend_from_slice(trimmed);
        } else if let Some(short_path) = &short_path {
            respell_file_name(line, short_path, shorten, &mut text);
        } else {
            text.extend_from_slice(line);
        }
    }
    text
}

/// Appends a line of code to `text`, with `short_path` for each string that names that file.
fn respell_file_name(
    line: &[u8],
    short_path: &str,
    shorten: &dyn Fn(&str) -> String,
    text: &mut Vec<u8>,
) {
    let names_the_file = |path: &str| path != short_path && shorten(path) == short_path;
    let mut rest = line;
    loop {
        let (part, after) = rest.split_at(bytes::position(rest, b'"'));
        let Some(after) = after.strip_prefix(b"\"") else { return text.extend_from_slice(part) };
        if names_the_file(&unescape(part)) {
            text.extend(escape(short_path).bytes());
        } else if let Some(inner) = part.strip_suffix(b"\\")
            && names_the_file(&unescape(unescape(inner).as_bytes()))
        {
            // The operator `#` has put the string inside another one.
            text.extend((escape(&escape(short_path)) + "\\").bytes());
        } else {
            text.extend_from_slice(part);
        }
        text.push(b'"');
        rest = after;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn normalized(raw: &str) -> String {
        let shorten = |path: &str| match path.to_lowercase().strip_prefix(r"c:\crate\") {
            Some(rest) => rest.replace('\\', "/"),
            None => path.to_owned(),
        };
        String::from_utf8(normalize(raw.replace('\n', "\r\n").as_bytes(), &shorten)).unwrap()
    }

    #[test]
    fn markers_lose_their_indentation_except_in_a_raw_string() {
        let in_string = "auto s = R\"(\n  #line 7 \"b.h\"\n)\";\n";
        let text = normalized(&format!(" \t#line 1 \"a.h\"\n{in_string}  #line 2 \"c.h\"\n"));
        assert_eq!(text, format!("#line 1 \"a.h\"\n{in_string}#line 2 \"c.h\"\n"));
    }

    #[test]
    fn the_current_files_name_is_shortened_and_no_other_string() {
        let marker = r#"#line 3 "C:\\crate\\src\\k.cu""#;
        for (code, expected) in [
            (r#"f(L"n", L"C:\\crate\\src\\k.cu", 3);"#, r#"f(L"n", L"src/k.cu", 3);"#),
            (r#"f('"', "c:\\crate\\src\\K.cu");"#, r#"f('"', "src/k.cu");"#),
            (r#"f("\"C:\\\\crate\\\\src\\\\k.cu\"");"#, r#"f("\"src/k.cu\"");"#),
            (r#"f("C:\\crate\\data.bin", "");"#, r#"f("C:\\crate\\data.bin", "");"#),
        ] {
            let text = normalized(&format!("{marker}\n{code}\n"));
            assert_eq!(text, format!("{marker}\n{expected}\n"));
        }
    }
}
