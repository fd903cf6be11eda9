//! Turns the names of files, namespaces, kernels, variables and types into Rust identifiers.

use crate::util::identifiers::{WITHOUT_RAW_FORM, is_keyword};
use std::collections::BTreeSet;
use warpsmith_cpp::mangled::names::scopes;
use warpsmith_model::Kernel;
use warpsmith_util::bytes::words;
use warpsmith_util::digest::Digest;

/// The names of the items that every file's module has.
const TAKEN: [&str; 4] = ["get", "IMAGE", "KERNELS", "PTX"];

/// The names that no generated type may take. The generated code needs their usual meaning, and so
/// does a user who imports a file's module with `*`.
const UNSHADOWED: &str = "bool char str f32 f64 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize \
    std core alloc warpsmith cudarc";
/// The prelude's enum variants. A parameter with one of these names would be read as a pattern.
const VARIANTS: [&str; 4] = ["Err", "None", "Ok", "Some"];
/// A longer type name is cut off here and given a hash. Some of CUTLASS's types would otherwise
/// have names that fill many lines.
const LONGEST_TYPE_NAME: usize = 120;

/// The identifier for a module, or for a kernel, variable or constant in one.
pub(super) fn identifier(text: &str) -> String {
    let name = sanitized(text);
    if TAKEN.contains(&name.as_str()) { name + "_" } else { name }
}

/// The identifier for a type or a namespace of types. `Outer<float>::Inner` becomes
/// `Outer_float_Inner`.
pub(super) fn of_type(title: &str) -> String {
    let mut name = with_suffix(title, "").join("_");
    if name.contains('_') {
        name = name.replace("r#", "");
    }
    if name.len() > LONGEST_TYPE_NAME {
        name = format!("{}_{}", &name[..LONGEST_TYPE_NAME], &Digest::of(title).to_string()[..8]);
    }
    if UNSHADOWED.split(' ').any(|taken| taken == name) { name + "_" } else { name }
}

/// Gives distinct identifiers to the fields, enumerators or parameters of one item.
#[derive(Default)]
pub(super) struct Members {
    taken: BTreeSet<String>,
}

impl Members {
    /// Names the next member. One without a name in C++ is named after its position.
    pub fn member(&mut self, text: &str) -> String {
        let position = self.taken.len() + 1;
        let mut name =
            if text.is_empty() { format!("argument{position}") } else { sanitized(text) };
        while !self.taken.insert(name.clone()) {
            name.push('_');
        }
        name
    }

    /// Names the next parameter of a function.
    pub fn parameter(&mut self, text: &str) -> String {
        self.member(if VARIANTS.contains(&text) { "" } else { text })
    }
}

/// Makes any text into a valid identifier that does not clash with the generator's own names.
pub(super) fn sanitized(text: &str) -> String {
    let mut name = String::new();
    for c in text.chars() {
        if c.is_ascii_alphanumeric() {
            name.push(c);
        } else if c.is_ascii() {
            name.push('_');
        } else {
            name += &format!("u{:04x}", u32::from(c));
        }
    }
    if !name.starts_with(|c: char| !c.is_ascii_digit()) {
        name.insert(0, '_');
    }
    if WITHOUT_RAW_FORM.contains(&name.as_str()) || name.starts_with("__ws") {
        name + "_"
    } else if name.len() <= 8 && is_keyword(&name) {
        format!("r#{name}")
    } else {
        name
    }
}

/// The Rust path for a name such as `ns::name<arguments>`: a module for each namespace, and then
/// the item.
pub(super) fn of_qualified(name: &str) -> Vec<String> {
    with_suffix(name, "")
}

/// The Rust path for a kernel. An overloaded kernel's name ends with the types of its parameters.
pub(super) fn of_kernel(kernel: &Kernel, is_overloaded: bool) -> Vec<String> {
    let mut suffix = String::new();
    if is_overloaded {
        for parameter in &kernel.parameters {
            suffix += &parameter.cpp_type;
            suffix.push(' ');
        }
        if kernel.parameters.is_empty() {
            suffix += "void";
        }
    }
    let mut path = with_suffix(&kernel.name, &suffix);
    if let Some(alias) = &kernel.alias
        && let Some(last) = path.last_mut()
    {
        *last = identifier(alias);
    }
    path
}

/// Makes an identifier of each scope of a C++ name. Template arguments become part of their scope's
/// identifier, and the words of `suffix` become part of the last.
fn with_suffix(name: &str, suffix: &str) -> Vec<String> {
    let scopes = scopes(name);
    let mut path = Vec::new();
    for (index, scope) in scopes.iter().enumerate() {
        let (base, arguments) = scope.split_once('<').unwrap_or((scope, ""));
        let suffix = if index + 1 == scopes.len() { suffix } else { "" };
        let mut name = base.to_owned();
        for word in spell_out(&format!("{arguments} {suffix}")) {
            name.push('_');
            name += &word;
        }
        path.push(identifier(&name));
    }
    path
}

/// Turns C++ types and values into words. `const __half*, (unsigned int)4, -1` becomes
/// `const half ptr 4 neg1`.
fn spell_out(arguments: &str) -> Vec<String> {
    let mut text = arguments.replace("(anonymous namespace)", "");
    // Remove the casts that the demangler puts before literals.
    while let Some(close) = end_of_a_cast(&text) {
        text.replace_range(text[..close].rfind('(').unwrap_or(close)..=close, " ");
    }
    let text = text.replace('*', " ptr ").replace('&', " ref ").replace('-', " neg");
    let mut spelled = Vec::new();
    for word in words(&text) {
        let word = word.trim_matches('_');
        if !word.is_empty() {
            spelled.push(word.to_owned());
        }
    }
    spelled
}

/// The offset of the first `)` that a number follows.
fn end_of_a_cast(text: &str) -> Option<usize> {
    let is_before_a_number =
        |at: usize| text[at + 1..].starts_with(|c: char| c.is_ascii_digit() || c == '-');
    let (at, _) = text.match_indices(')').find(|(at, _)| is_before_a_number(*at))?;
    Some(at)
}
