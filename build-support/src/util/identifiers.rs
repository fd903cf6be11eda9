//! What may be a name in C++ and in Rust.

const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum \
    extern false final fn for gen if impl in let loop macro match mod move mut override priv pub \
    ref return static struct trait true try type typeof unsafe unsized use virtual where while yield";

/// Keywords that `r#` cannot make into names.
pub(crate) const WITHOUT_RAW_FORM: [&str; 5] = ["_", "crate", "self", "Self", "super"];

pub(crate) fn is_keyword(name: &str) -> bool {
    WITHOUT_RAW_FORM.contains(&name) || KEYWORDS.split(' ').any(|keyword| keyword == name)
}

pub(crate) fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
