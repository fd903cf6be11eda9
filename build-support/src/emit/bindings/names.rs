//! Rust names for files, namespaces, kernels and variables.

use crate::inspect::scopes;
use crate::metadata::Kernel;
use crate::util::bytes::words;
use crate::util::identifiers::{WITHOUT_RAW_FORM, is_keyword};

/// The items that every file's module has.
const TAKEN: [&str; 4] = ["get", "IMAGE", "KERNELS", "PTX"];

pub(super) fn identifier(text: &str) -> String {
    let mut name = String::new();
    for c in text.chars() {
        match c {
            _ if c.is_ascii_alphanumeric() => name.push(c),
            _ if c.is_ascii() => name.push('_'),
            _ => name += &format!("u{:04x}", u32::from(c)),
        }
    }
    if !name.starts_with(|c: char| !c.is_ascii_digit()) {
        name.insert(0, '_');
    }
    if WITHOUT_RAW_FORM.contains(&name.as_str())
        || TAKEN.contains(&name.as_str())
        || name.starts_with("__ws")
    {
        name + "_"
    } else if name.len() <= 8 && is_keyword(&name) {
        format!("r#{name}")
    } else {
        name
    }
}

/// The modules and the name for `ns::name<arguments>`.
pub(super) fn of_qualified(name: &str) -> Vec<String> {
    with_suffix(name, "")
}

pub(super) fn of_kernel(kernel: &Kernel, is_overloaded: bool) -> Vec<String> {
    let types: Vec<&str> =
        kernel.parameters.iter().map(|parameter| parameter.cpp_type.as_str()).collect();
    let suffix = if types.is_empty() { "void".into() } else { types.join(" ") };
    let mut path = with_suffix(&kernel.name, if is_overloaded { &suffix } else { "" });
    if let Some((alias, last)) = kernel.alias.as_ref().zip(path.last_mut()) {
        *last = identifier(alias);
    }
    path
}

fn with_suffix(name: &str, suffix: &str) -> Vec<String> {
    let parts = scopes(name);
    let mut path = Vec::new();
    for (index, part) in parts.iter().enumerate() {
        let (base, arguments) = part.split_once('<').unwrap_or((part, ""));
        let suffix = if index + 1 == parts.len() { suffix } else { "" };
        let mut name = base.to_owned();
        for word in spell_out(&format!("{arguments} {suffix}")) {
            name.extend(["_", &word]);
        }
        path.push(identifier(&name));
    }
    path
}

/// `const __half*, (unsigned int)4, -1` becomes `const half ptr 4 neg1`.
fn spell_out(arguments: &str) -> Vec<String> {
    let mut text = arguments.replace("(anonymous namespace)", "");
    // The casts that the demangler puts before literals.
    while let Some(close) = text
        .match_indices(')')
        .map(|(at, _)| at)
        .find(|at| text[at + 1..].starts_with(|c: char| c.is_ascii_digit() || c == '-'))
    {
        text.replace_range(text[..close].rfind('(').unwrap_or(close)..=close, " ");
    }
    let text = text.replace('*', " ptr ").replace('&', " ref ").replace('-', " neg");
    words(&text)
        .map(|word| word.trim_matches('_').to_owned())
        .filter(|word| !word.is_empty())
        .collect()
}
