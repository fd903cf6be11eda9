//! Taking the requested constants out of a preprocessed text. The constants that a build script
//! requests are appended to the wrapper source, so that the preprocessor expands their macros.

use super::wrapper::{CONSTANT_MARK, INSTANCE_MARK};
use warpsmith_base::plan::Unit;
use warpsmith_cpp::tokens::{self, Kind, Token, Tokens, spelled};

/// Cuts the constants off a preprocessed text, so that no compiled code depends on the requests.
///
/// Returns one line for each constant, with its macros expanded. The line is empty if the expansion
/// uses a name that occurs nowhere in the text.
pub(super) fn take_from(raw: &mut Vec<u8>, unit: &Unit) -> String {
    let mut expansions = String::new();
    if unit.constants.is_empty() {
        return expansions;
    }
    let marks = tokens::words(raw, CONSTANT_MARK, b'x');
    let end = marks.first().map_or(raw.len(), |first| first.start);
    // The search for names stops before the requested template instances, since those may mention
    // names that the file itself lacks.
    let instances = tokens::words(raw, INSTANCE_MARK, b'q');
    let source = &raw[..instances.first().map_or(end, |first| first.start)];

    for mark in marks.iter().take(unit.constants.len()) {
        let rest = Tokens::after(raw, mark).code();
        let expansion: Vec<Token> = rest.take_while(|token| !token.is(CONSTANT_MARK)).collect();
        if !expansion.iter().any(|token| is_unknown_name(token, source)) {
            expansions += &spelled(&expansion).replace('\n', " ");
        }
        expansions.push('\n');
    }
    raw.truncate(end);
    expansions
}

fn is_unknown_name(token: &Token, source: &[u8]) -> bool {
    token.kind == Kind::Word
        // The compiler's own names need no declaration.
        && !token.text().starts_with("__builtin")
        && tokens::words(source, token.text(), token.bytes[0]).is_empty()
}

/// Whether an expansion has no names, and so means the same in any text.
pub(crate) fn is_literal(expansion: &str) -> bool {
    Tokens::new(expansion.as_bytes()).all(|token| token.kind != Kind::Word)
}
