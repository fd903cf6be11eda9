//! nvcc puts `static` functions and variables, and those of an anonymous namespace, into a namespace
//! of its own. Its name changes with the file's path and code, so no name that users see may have it.

/// The start of that namespace's name.
const MADE_UP_SCOPE: &str = "_INTERNAL_";

/// Whether a mangled symbol names such a namespace. Mangling puts a name's length before it.
pub fn has_a_made_up_scope(symbol: &str) -> bool {
    let is_after_a_length = |(at, _)| symbol[..at].ends_with(|c: char| c.is_ascii_digit());
    symbol.match_indices(MADE_UP_SCOPE).any(is_after_a_length)
}

/// Removes each such namespace from a printed name, including those in its template arguments.
pub fn without_made_up_scopes(name: &str) -> String {
    let is_in_a_word = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
    let (mut kept, mut rest) = (String::new(), name);
    while let Some((before, after)) = rest.split_once(MADE_UP_SCOPE) {
        kept += before;
        match after.trim_start_matches(is_in_a_word).strip_prefix("::") {
            Some(member) if !kept.ends_with(is_in_a_word) => rest = member,
            _ => {
                kept += MADE_UP_SCOPE;
                rest = after;
            }
        }
    }
    kept + rest
}
