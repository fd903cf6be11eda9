//! Recognizes the compiler's own texts, which guards keep read-only.
//!
//! A string literal's name starts with `$str`. The text of `__func__` or `__PRETTY_FUNCTION__` has a
//! name that starts with `__unnamed_`, but so has the temporary of `static int&& count = 0`. A
//! temporary that looks like a text is taken for one. So a variable may be protected because it is a
//! text, but must never be assumed not to change.

use super::syntax::Variable;

pub(super) const LITERAL: &str = "$str";
const UNNAMED: &str = "__unnamed_";

/// Whether a symbol is of the kind that texts have. This is for a caller that lacks the variable's
/// declaration, without which [`Variable::is_text`] cannot decide.
pub fn is_named_like_a_text(symbol: &str) -> bool {
    symbol.starts_with(LITERAL) || symbol.starts_with(UNNAMED)
}

impl Variable<'_> {
    /// Whether this is a string literal, or has the form of a function's name. The driver may read
    /// such a text up to its NUL, so no guarded kernel may write to it.
    pub fn is_text(&self) -> bool {
        self.name.starts_with(LITERAL) || self.function_name().is_some()
    }

    /// The initializer of an array of bytes. The front end may leave out the zeros at its end.
    pub fn initial_bytes(&self) -> Option<Vec<u8>> {
        if !self.qualifiers.ends_with(".b8") {
            return None;
        }
        let mut bytes = Vec::new();
        for number in self.initializer.split(['=', '{', '}', ',', ' ']) {
            if !number.is_empty() {
                bytes.push(number.parse().ok()?);
            }
        }
        Some(bytes)
    }

    /// The characters of an unnamed variable that they and one NUL fill exactly.
    fn function_name(&self) -> Option<Vec<u8>> {
        if !self.name.starts_with(UNNAMED) || self.alignment != 1 {
            return None;
        }
        let mut name = self.initial_bytes()?;
        name.pop_if(|last| *last == 0);
        let is_filled = !name.is_empty() && self.bytes == Some(name.len() as u64 + 1);
        (is_filled && !name.contains(&0)).then_some(name)
    }
}
