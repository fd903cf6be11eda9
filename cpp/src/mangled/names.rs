//! The names of kernels and variables as messages, bindings and documentation show them.
//!
//! A name may come from a snapshot, and an `extern "C"` kernel's symbol does not have its
//! namespaces. So most of these functions take a printed name and not a symbol.

use super::symbol::Symbol;
use crate::tokens::Tokens;

/// The name that messages use for the PTX variable with this symbol.
pub fn variable_title(symbol: &str) -> String {
    if let Some((_, index)) = symbol.rsplit_once("_param_")
        && let Ok(index) = index.parse::<u32>()
    {
        return format!("parameter {}", u64::from(index) + 1);
    }
    if let Some(parsed) = Symbol::parse(symbol)
        && let Some(name) = if parsed.is_local() { parsed.unscoped_name() } else { parsed.name() }
    {
        return name;
    }
    if symbol.starts_with("__local_depot") {
        "its local memory".to_owned()
    } else if symbol.starts_with("$str") {
        "a string literal".to_owned()
    } else {
        symbol.to_owned()
    }
}

/// Splits a printed name at each `::` that is outside all brackets.
pub fn scopes(name: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    let (mut depth, mut start) = (0_usize, 0);
    for token in Tokens::new(name.as_bytes()) {
        match token.bytes {
            b"(" | b"<" | b"[" | b"{" => depth += 1,
            b")" | b">" | b"]" | b"}" => depth = depth.saturating_sub(1),
            b"::" if depth == 0 => {
                parts.push(&name[start..token.start]);
                start = token.end();
            }
            _ => {}
        }
    }
    parts.push(&name[start..]);
    parts
}

/// The key under which the comment on a declaration is stored: its name without any template
/// arguments, since all instances of a template share one comment.
pub fn doc_key(name: &str) -> String {
    let mut parts = scopes(name);
    for part in &mut parts {
        if let Some((template, _)) = part.split_once('<') {
            *part = template;
        }
    }
    parts.join("::")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_has_the_title_that_its_author_knows() {
        for (symbol, title) in [
            ("_ZN1n5tableE", "n::table"),
            ("_ZZ6reduceIfEvPT_E4tile_0", "tile"),
            ("_ZZN1MltEiE4tile", "tile"),
            ("__nv_static_3_abc__ZN1n5tableE", "n::table"),
            ("_ZN13_INTERNAL_1_x5tableE", "table"),
            ("_Z1kPi_param_0", "parameter 1"),
            ("__local_depot3", "its local memory"),
            ("$str$1", "a string literal"),
            ("table", "table"),
        ] {
            assert_eq!(variable_title(symbol), title);
        }
    }

    #[test]
    fn scopes_inside_brackets_do_not_split_a_name() {
        assert_eq!(scopes("a::B<c::D>::k<f(e::G)::H>"), ["a", "B<c::D>", "k<f(e::G)::H>"]);
        assert_eq!(doc_key("a::B<c::D>::k<1>"), "a::B::k");
    }
}
