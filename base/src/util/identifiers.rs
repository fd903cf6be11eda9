//! The rules for identifiers in C++ and Rust.

const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum \
    extern false final fn for gen if impl in let loop macro match mod move mut override priv pub \
    ref return static struct trait true try type typeof unsafe unsized use virtual where while yield";

/// The Rust keywords that cannot be written as raw identifiers with `r#`.
pub(crate) const WITHOUT_RAW_FORM: [&str; 5] = ["_", "crate", "self", "Self", "super"];

/// Whether `name` is a Rust keyword, or is reserved as one.
pub(crate) fn is_keyword(name: &str) -> bool {
    WITHOUT_RAW_FORM.contains(&name) || KEYWORDS.split(' ').any(|keyword| keyword == name)
}

/// Whether `text` is an ASCII identifier in both languages, if keywords are ignored.
pub(crate) fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
