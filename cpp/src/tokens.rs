//! Splits C++ into tokens, whether it is a source or the preprocessor's output.
//!
//! A preprocessed text has megabytes, and this crate runs unoptimised. So where a question is about
//! one word, [`words`] finds it with a byte search, and tokenizes only the lines that have it.

use std::borrow::Cow;
use std::ops::Range;
use warpsmith_util::bytes;
use warpsmith_util::lists::sorted;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An identifier or keyword.
    Word,
    Number,
    /// A string or character, with its prefix and quotes.
    Literal,
    /// An operator or bracket. `>>` is two tokens, since it may close two templates.
    Punctuation,
    /// An opening bracket that `syntax::brackets` has matched. The tokenizer gives it as
    /// punctuation.
    Group {
        /// The number of tokens from it to its closing bracket, both included.
        length: u32,
    },
    /// A whole line that starts with `#`.
    Directive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    pub kind: Kind,
    pub bytes: &'a [u8],
    /// Its offset in the text.
    pub start: usize,
}

impl<'a> Token<'a> {
    pub fn is(&self, text: &str) -> bool {
        self.bytes == text.as_bytes()
    }

    pub(crate) fn is_any(&self, texts: &[&str]) -> bool {
        // Comparing the lengths first avoids most calls of `is`, which are slow without
        // optimisation.
        let (mut rest, length) = (texts, self.bytes.len());
        while let [text, later @ ..] = rest {
            if text.len() == length && self.is(text) {
                return true;
            }
            rest = later;
        }
        false
    }

    /// The token as a string, which is empty if the token is not UTF-8.
    pub fn text(&self) -> &'a str {
        std::str::from_utf8(self.bytes).unwrap_or_default()
    }

    pub fn end(&self) -> usize {
        self.start + self.bytes.len()
    }

    /// The tokens of a directive after its `#`, with offsets into [`bytes`](Self::bytes).
    pub fn inside(&self) -> Tokens<'a> {
        Tokens { text: self.bytes, at: 1, starts_line: false }
    }
}

/// The tokens of a text, without its comments. A source's lines must have been [`joined`].
#[derive(Clone)]
pub struct Tokens<'a> {
    text: &'a [u8],
    at: usize,
    starts_line: bool,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self {
            text,
            at: if text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 },
            starts_line: true,
        }
    }

    /// The tokens of `text` that follow `token`.
    pub fn after(text: &'a [u8], token: &Token) -> Self {
        Self { text, at: token.end(), starts_line: false }
    }

    /// Leaves out directives, such as the line markers in the middle of a declaration.
    pub fn code(self) -> impl Iterator<Item = Token<'a>> + Clone {
        self.filter(|token| token.kind != Kind::Directive)
    }

    /// Skips white space and comments. A directive sets `within_line`, since it ends with its line.
    fn skip_space(&mut self, within_line: bool) {
        let text = self.text;
        while self.at < text.len() {
            match text[self.at] {
                b'\n' if within_line => return,
                b'\n' => {
                    self.at += 1;
                    self.starts_line = true;
                }
                b' ' | b'\t' | b'\r' | b'\x0b' | b'\x0c' => self.at += 1,
                b'/' if text[self.at..].starts_with(b"//") => self.at = self.line_end(),
                b'/' if text[self.at..].starts_with(b"/*") => {
                    self.at = self.past(self.at + 2, "*/", b'/')
                }
                _ => return,
            }
        }
    }

    fn line_end(&self) -> usize {
        let rest = &self.text[self.at..];
        self.at + bytes::occurrences(rest, "\n", b'\n').next().unwrap_or(rest.len())
    }

    /// The end of the first `closing` after the offset `from`, or else the end of the text.
    fn past(&self, from: usize, closing: &str, rare: u8) -> usize {
        match bytes::occurrences(&self.text[from..], closing, rare).next() {
            Some(found) => from + found + closing.len(),
            None => self.text.len(),
        }
    }

    fn directive(&mut self) {
        // Line markers are most lines of a preprocessed text, and have no comments.
        if matches!(self.text[self.at..], [b'#', b' ', b'0'..=b'9', ..]) {
            self.at = self.line_end();
            return;
        }
        self.at += 1;
        loop {
            self.skip_space(true);
            if self.at == self.text.len() || self.text[self.at] == b'\n' {
                return;
            }
            self.plain_token();
        }
    }

    fn plain_token(&mut self) -> Kind {
        let rest = &self.text[self.at..];
        match rest {
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number(),
            [b'"' | b'\'', ..] => self.quoted(),
            [first, ..] if is_word_byte(*first) => self.word(),
            _ => {
                self.at += match rest {
                    [b'.', b'.', b'.', ..] => 3,
                    [b'<' | b'>' | b'=' | b'!', b'=', ..] | [b'-', b'>', ..] => 2,
                    [first @ (b':' | b'&' | b'|' | b'<' | b'#'), second, ..] if first == second => {
                        2
                    }
                    _ => 1,
                };
                Kind::Punctuation
            }
        }
    }

    /// Reads a number, including the sign of its exponent and any `'` between its digits.
    fn number(&mut self) -> Kind {
        loop {
            self.at += match self.text[self.at..] {
                [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => 2,
                [b'\'', next, ..] if is_word_byte(next) => 2,
                [byte, ..] if byte == b'.' || is_word_byte(byte) => 1,
                _ => return Kind::Number,
            };
        }
    }

    /// Reads a string or character. One that is never closed ends with its line, as in
    /// `#error don't`.
    fn quoted(&mut self) -> Kind {
        let quote = self.text[self.at];
        self.at += 1;
        loop {
            match self.text[self.at..] {
                [] | [b'\n', ..] => return Kind::Literal,
                [b'\\', escaped, ..] if escaped != b'\n' => self.at += 2,
                [byte, ..] => {
                    self.at += 1;
                    if byte == quote {
                        return Kind::Literal;
                    }
                }
            }
        }
    }

    /// Reads a word, or a literal if the word is its prefix.
    fn word(&mut self) -> Kind {
        let (text, start) = (self.text, self.at);
        while self.at < text.len() && is_word_byte(text[self.at]) {
            self.at += 1;
        }
        if self.at == text.len() || !matches!(text[self.at], b'"' | b'\'') {
            return Kind::Word;
        }
        match &text[start..self.at] {
            b"L" | b"u" | b"U" | b"u8" => self.quoted(),
            b"R" | b"LR" | b"uR" | b"UR" | b"u8R" if text[self.at] == b'"' => self.raw_string(),
            _ => Kind::Word,
        }
    }

    fn raw_string(&mut self) -> Kind {
        let inside = &self.text[self.at + 1..];
        // The delimiter has at most 16 characters, and ends at a parenthesis.
        let length = inside.iter().take(17).position(|byte| b"( )\\\t\r\n".contains(byte));
        match length {
            Some(length) if inside[length] == b'(' => {
                let closing = format!("){}\"", String::from_utf8_lossy(&inside[..length]));
                self.at = self.past(self.at + length + 2, &closing, b'"');
                Kind::Literal
            }
            _ => self.quoted(),
        }
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        self.skip_space(false);
        let start = self.at;
        let kind = if *self.text.get(start)? == b'#' && self.starts_line {
            self.directive();
            Kind::Directive
        } else {
            self.plain_token()
        };
        self.starts_line = false;
        Some(Token { kind, bytes: &self.text[start..self.at], start })
    }
}

/// Tokenizes a whole text.
pub fn all(text: &[u8]) -> Vec<Token<'_>> {
    Tokens::new(text).collect()
}

fn is_word_byte(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | 0x80..)
}

/// Turns each carriage return that ends a line by itself into a line feed, as compilers do.
pub fn with_line_feeds(source: &[u8]) -> Cow<'_, [u8]> {
    let mut text = Cow::Borrowed(source);
    for at in bytes::occurrences(source, "\r", b'\r') {
        if source.get(at + 1) != Some(&b'\n') {
            text.to_mut()[at] = b'\n';
        }
    }
    text
}

/// Returns a source's lines as the tokenizer needs them. Each ends in a line feed, and one that ends
/// in a backslash is joined with the next, since such a break may split any token.
pub fn joined(source: &[u8]) -> Cow<'_, [u8]> {
    let source = with_line_feeds(source);
    let (mut text, mut copied) = (Vec::new(), 0);
    for start in bytes::occurrences(&source, "\\", b'\\') {
        // Compilers allow spaces after the backslash.
        let rest = &source[start + 1..];
        let spaces = rest.iter().take_while(|byte| b" \t\r".contains(byte)).count();
        if rest.get(spaces) == Some(&b'\n') {
            text.extend_from_slice(&source[copied..start]);
            copied = start + spaces + 2;
        }
    }
    if copied == 0 {
        return source;
    }
    text.extend_from_slice(&source[copied..]);
    Cow::Owned(text)
}

/// The tokens of a preprocessed text that cover these offsets, and all its raw strings.
///
/// Such a text has no comments, so only a raw string can span lines. Any line that starts outside
/// one can therefore be tokenized alone.
fn covering(text: &[u8], mut offsets: Vec<usize>) -> Vec<Token<'_>> {
    offsets.extend(bytes::occurrences(text, "R\"", b'R'));
    let mut found: Vec<Token> = Vec::new();
    let mut tokens = Tokens::new(text);
    for offset in sorted(offsets) {
        if offset < tokens.at {
            continue;
        }
        if let Some(line_break) = text[tokens.at..offset].iter().rposition(|byte| *byte == b'\n') {
            tokens.at += line_break + 1;
            tokens.starts_line = true;
        }
        found.extend(tokens.find(|token| token.end() > offset));
    }
    found
}

/// Finds each token of a preprocessed text that is `word`. The search looks for `rare`, which
/// should be the word's least common byte.
pub fn words<'a>(text: &'a [u8], word: &str, rare: u8) -> Vec<Token<'a>> {
    let mut found = covering(text, bytes::occurrences(text, word, rare).collect());
    found.retain(|token| token.is(word));
    found
}

/// The distinct words of a generated text that have `fragment` in them, sorted. Unlike [`words`],
/// this tokenizes nothing, so it also finds a word in a literal.
pub(crate) fn words_containing<'a>(text: &'a [u8], fragment: &str, rare: u8) -> Vec<&'a str> {
    let mut found = Vec::new();
    for middle in bytes::occurrences(text, fragment, rare) {
        let (mut start, mut end) = (middle, middle);
        while start > 0 && is_word_byte(text[start - 1]) {
            start -= 1;
        }
        while end < text.len() && is_word_byte(text[end]) {
            end += 1;
        }
        if let Ok(word) = str::from_utf8(&text[start..end]) {
            found.push(word);
        }
    }
    sorted(found)
}

/// The raw strings of a preprocessed text that span lines. A line in one may look like a directive.
pub fn spanning_lines(text: &[u8]) -> Vec<Range<usize>> {
    let mut found = covering(text, Vec::new());
    found.retain(|token| token.bytes.contains(&b'\n'));
    found.iter().map(|token| token.start..token.end()).collect()
}

/// Consumes tokens up to the bracket that closes `open`, and returns that bracket. This serves
/// readers that start in the middle of a large text, and so cannot match all its brackets first.
pub(crate) fn close<'a>(
    open: &Token,
    tokens: &mut impl Iterator<Item = Token<'a>>,
) -> Option<Token<'a>> {
    let closing = match open.bytes {
        b"(" => ")",
        b"[" => "]",
        _ => "}",
    };
    let mut depth = 1;
    for token in tokens {
        depth += i32::from(token.bytes == open.bytes) - i32::from(token.is(closing));
        if depth == 0 {
            return Some(token);
        }
    }
    None
}

/// Writes tokens on one line, with a space wherever their text had any.
pub fn spelled(tokens: &[Token]) -> String {
    let mut text = String::new();
    for (at, token) in tokens.iter().enumerate() {
        if at > 0 && tokens[at - 1].end() < token.start {
            text.push(' ');
        }
        text += token.text();
    }
    text
}
