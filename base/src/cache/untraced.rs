//! Scans a source file for dependencies that leave no trace in the preprocessor's output:
//! `__has_include`, and the macros that read the clock.

use warpsmith_cpp::preprocessed::Lookup;
use warpsmith_cpp::tokens;
use warpsmith_cpp::tokens::{Kind, Token, Tokens};
use warpsmith_util::bytes;

const CLOCKS: [&str; 3] = ["__TIME__", "__DATE__", "__TIMESTAMP__"];

/// What the scan of one file found.
#[derive(Default)]
pub(super) struct Untraced {
    /// The operands of `__has_include`, and also those of `#include` if they are [`Unreported`].
    pub lookups: Vec<Lookup>,
    /// Whether the file reads the clock, or looks for a header whose name comes from a macro.
    pub is_unpredictable: bool,
}

/// Which lookups a preprocessor leaves out of its output.
#[derive(Clone, Copy, PartialEq)]
pub enum Unreported {
    /// gcc and clang report each `#include`, but no `__has_include`.
    HasInclude,
    /// MSVC reports neither. It shows which files it read, but not how their names were spelled.
    HasIncludeAndInclude,
}

impl Untraced {
    pub fn scan(source: &[u8], path: &str, unreported: Unreported) -> Self {
        let mut found = Self::default();
        let source = tokens::joined(source);
        // Most headers contain none of these words, and need not be tokenized.
        let is_of_interest = unreported == Unreported::HasIncludeAndInclude
            || bytes::contains(&source, "has_include", b'h')
            || bytes::contains(&source, "HAS_INCLUDE", b'H')
            || CLOCKS.iter().any(|clock| bytes::contains(&source, clock, b'T'));
        if !is_of_interest {
            return found;
        }
        for token in Tokens::new(&source) {
            if token.kind == Kind::Directive {
                found.add_directive(&token, path, unreported);
            } else if token.bytes.starts_with(b"__") {
                found.is_unpredictable |= CLOCKS.contains(&token.text());
            }
        }
        found
    }

    fn add_directive(&mut self, directive: &Token, path: &str, unreported: Unreported) {
        let words: Vec<Token> = directive.inside().collect();
        let operand = |at: usize| Lookup::parse(&directive.bytes[words.get(at)?.start..], path);
        let Some(name) = words.first() else { return };
        if name.is("include") && unreported == Unreported::HasIncludeAndInclude {
            self.add(operand(1));
        }
        for (at, word) in words.iter().enumerate().filter(|(_, word)| word.kind == Kind::Word) {
            self.is_unpredictable |= CLOCKS.contains(&word.text());
            // Libraries wrap `__has_include` in macros with upper-case names.
            if !word.text().contains("has_include") && !word.text().contains("HAS_INCLUDE") {
                continue;
            }
            if words.get(at + 1).is_some_and(|next| next.is("(")) {
                self.add(operand(at + 2));
            } else {
                // Without an operand, this is usually `#ifdef __has_include`. But in a `#define`,
                // the operand comes from wherever the macro is used.
                self.is_unpredictable |= name.is("define");
            }
        }
    }

    /// Adds a lookup. `None` stands for one whose header name cannot be read from the text.
    fn add(&mut self, lookup: Option<Lookup>) {
        match lookup {
            Some(lookup) => self.lookups.push(lookup),
            None => self.is_unpredictable = true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spellings(text: &str, unreported: Unreported) -> Option<Vec<String>> {
        let found = Untraced::scan(text.as_bytes(), "/a.h", unreported);
        (!found.is_unpredictable)
            .then(|| found.lookups.into_iter().map(|lookup| lookup.spelling).collect())
    }

    #[test]
    fn operands_of_has_include_are_listed_however_they_are_written() {
        for text in [
            "#ifdef __has_include /* gcc */\n#if __has_include (<a/b.h>) || MY_HAS_INCLUDE(\"c.h\")",
            "#if __has_include \\\n(<a/b.h>) || __has_inc\\\r\nlude /* why\n */ (\"c.h\")",
            "// __has_include(NAME) __TIME__\nauto s = R\"(\n#if __has_include(NAME)\n)\";\n\
             # if __has_include(<a/b.h>) && __has_include(/* which */ \"c.h\")",
        ] {
            assert_eq!(
                spellings(text, Unreported::HasInclude).unwrap(),
                ["a/b.h", "c.h"],
                "{text}"
            );
        }
    }

    #[test]
    fn whatever_hides_an_input_is_unpredictable() {
        for text in [
            "#if __has_include(NAME)",
            "#define have __has_include\n",
            "#define have \\\n __has_include\n",
            "const char* built = __TIME__;",
            "#define BUILT __DA\\\nTE__",
        ] {
            assert_eq!(spellings(text, Unreported::HasInclude), None, "{text}");
        }
    }

    #[test]
    fn includes_are_listed_for_a_preprocessor_that_hides_them() {
        let text = "\u{feff}#include <a.h>\n  # include \"b\\c.h\" // why\n";
        assert_eq!(spellings(text, Unreported::HasInclude).unwrap(), [""; 0]);
        assert_eq!(spellings(text, Unreported::HasIncludeAndInclude).unwrap(), ["a.h", "b\\c.h"]);
        assert_eq!(spellings("#include NAME", Unreported::HasIncludeAndInclude), None);
    }
}
