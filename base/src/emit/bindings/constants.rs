//! Writes the Rust constants for the C++ constants that the script asked for.

use super::tree::{ItemKind, Tree};
use super::{docs, names};
use std::fmt::Write;
use warpsmith_model::{Constant, Module, Value};

/// Adds the constants of `module` to the Rust module `file`.
pub(super) fn add(file: &mut Tree, module: &Module) {
    for Constant { name, expression, value } in &module.constants {
        let (rust_type, literal) = match *value {
            // `usize` is the type of an array's length, and every option of a launch accepts it.
            Value::Integer(0..) => ("usize", value.to_string()),
            Value::Integer(_) => ("i64", value.to_string()),
            Value::Bool(_) => ("bool", value.to_string()),
            Value::Float(bits) => ("f32", format!("::core::primitive::f32::from_bits({bits:#x})")),
            Value::Double(bits) => ("f64", format!("::core::primitive::f64::from_bits({bits:#x})")),
        };
        let doc = format!(
            "{}`{}` in C++, which is {value}.",
            docs::comment(module, expression),
            expression.replace('`', "'")
        );
        let name = file.claim(names::identifier(name), ItemKind::Value);
        let _ = writeln!(file.code, "#[doc = {doc:?}]\npub const {name}: {rust_type} = {literal};");
    }
}
