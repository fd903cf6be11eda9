//! From linker symbols to C++ names.

use cpp_demangle::{DemangleOptions, Symbol};

pub(super) struct Demangled {
    /// With namespaces and template arguments.
    pub name: String,
    /// Empty for a variable, too.
    pub parameter_types: Vec<String>,
}

pub(super) fn demangle(symbol: &str) -> Option<Demangled> {
    let parsed =
        Symbol::new(Some(without_static_prefix(symbol)).filter(|symbol| symbol.starts_with("_Z"))?)
            .ok()?;
    let options = DemangleOptions::new().no_return_type();
    let name = parsed.demangle_with_options(&options.no_params()).ok()?;
    let whole = parsed.demangle_with_options(&options).ok()?;
    let list = whole
        .strip_prefix(&name)
        .and_then(|rest| rest.strip_prefix('(')?.strip_suffix(')'))
        .unwrap_or_default();
    let parameter_types = split_top_level(list, ",").into_iter().map(str::to_owned).collect();
    Some(Demangled { name: name.replace("(anonymous namespace)::", ""), parameter_types })
}

/// With `-rdc`, a static `name` becomes `__nv_static_N_`, N characters, `_` and `name`.
pub(super) fn without_static_prefix(symbol: &str) -> &str {
    let stripped = symbol.strip_prefix("__nv_static_").and_then(|rest| {
        let (length, rest) = rest.split_once('_')?;
        rest.get(length.parse::<usize>().ok()?.checked_add(1)?..)
    });
    stripped.unwrap_or(symbol)
}

/// Splits at separators that are outside all brackets, and trims the pieces.
pub(crate) fn split_top_level<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    let mut pieces = Vec::new();
    let (mut depth, mut start) = (0_usize, 0);
    let (bytes, separator) = (text.as_bytes(), separator.as_bytes());
    for (index, byte) in bytes.iter().enumerate() {
        match byte {
            b'(' | b'<' | b'[' | b'{' => depth += 1,
            b')' | b'>' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ if depth == 0
                && *byte == separator[0]
                && index >= start
                && bytes[index..].starts_with(separator) =>
            {
                pieces.push(text[start..index].trim());
                start = index + separator.len();
            }
            _ => {}
        }
    }
    pieces.extend(Some(text[start..].trim()).filter(|last| !last.is_empty()));
    pieces
}
