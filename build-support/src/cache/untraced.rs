//! What a file may do that the preprocessor's output leaves no trace of.

use crate::inspect::preprocessed::Lookup;
use crate::util::bytes;

#[derive(Debug, Default)]
pub(super) struct Untraced {
    /// The operands of `__has_include`.
    pub probes: Vec<Lookup>,
    /// It reads the clock, or probes for a header whose name cannot be read off its text.
    pub is_unpredictable: bool,
}

impl Untraced {
    pub fn scan(text: &[u8], path: &str) -> Self {
        let mut found = Self::default();
        // The upper-case form is how libraries spell their wrappers.
        for (word, rare) in [("has_include", b'h'), ("HAS_INCLUDE", b'H')] {
            for start in bytes::occurrences(text, word, rare) {
                found.add_probe(text, start, path);
            }
        }
        found.is_unpredictable |= ["__TIME__", "__DATE__", "__TIMESTAMP__"]
            .iter()
            .any(|clock| bytes::contains(text, clock, b'T'));
        found
    }

    fn add_probe(&mut self, text: &[u8], start: usize, path: &str) {
        let (before, from_name) = text.split_at(start);
        let name_length =
            from_name.iter().take_while(|byte| bytes::is_word_char(char::from(**byte))).count();
        let after_name = from_name[name_length..].trim_ascii_start();
        if let Some(operand) = after_name.strip_prefix(b"(") {
            let probe = Lookup::parse(operand, path);
            self.is_unpredictable |= probe.is_none();
            self.probes.extend(probe);
            return;
        }
        // Most often this is `#ifdef __has_include`. In a macro, the operand comes from elsewhere.
        let line = before.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
        let line = String::from_utf8_lossy(line);
        let is_in_macro = bytes::words(&line).next() == Some("define");
        let is_tested = bytes::words(&line).any(|word| word == "defined" || word.ends_with("def"));
        let is_continued = after_name.starts_with(b"\\") || after_name.starts_with(b"/*");
        self.is_unpredictable |= is_in_macro || is_continued && !is_tested;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scan(text: &str) -> Untraced {
        Untraced::scan(text.as_bytes(), "/a.h")
    }

    #[test]
    fn plain_probes_are_listed() {
        let found = scan(
            "#ifdef __has_include /* gcc */\n#if __has_include (<a/b.h>) || MY_HAS_INCLUDE(\"c.h\")",
        );
        let spellings: Vec<_> = found.probes.iter().map(|probe| &probe.spelling).collect();
        assert_eq!(spellings, ["a/b.h", "c.h"]);
        assert!(!found.is_unpredictable);
    }

    #[test]
    fn whatever_hides_an_input_is_unpredictable() {
        for text in [
            "#if __has_include(NAME)",
            "#define have __has_include\n",
            "#if __has_include \\\n(<a.h>)",
            "#if __has_include /* why */ (<a.h>)",
            "const char* built = __TIME__;",
        ] {
            assert!(scan(text).is_unpredictable, "{text}");
        }
    }
}
