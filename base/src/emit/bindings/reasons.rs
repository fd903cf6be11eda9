//! Writes the reasons why some kernels of a guarded file need `unsafe`, as names of types. rustc
//! prints such a name when the kernel is launched outside an `unsafe` block. The runtime's
//! `launch::permit` explains how.

use super::names;
use std::collections::HashMap;
use warpsmith_model::Module;
use warpsmith_util::bytes::words;

/// A reason that quotes a line of PTX is cut off after this many words.
const MOST_WORDS: usize = 40;

/// The distinct reasons of one file.
#[derive(Default)]
pub(super) struct Reasons {
    /// Each reason as an identifier. Its number is 1 plus its index.
    names: Vec<String>,
    /// For each of `Module::all_kernels`, the number of its reason, or 0 if it has none.
    pub numbers: Vec<u32>,
}

impl Reasons {
    pub fn of(module: &Module) -> Self {
        let mut reasons = Self::default();
        let mut known: HashMap<String, usize> = HashMap::new();
        for kernel in module.all_kernels() {
            let mut number = 0;
            if module.guards.are_safe
                && let Some(clause) = module.why_unsafe(kernel)
            {
                let name = identifier(&clause);
                number = *known.entry(name.clone()).or_insert(reasons.names.len() + 1);
                if number > reasons.names.len() {
                    reasons.names.push(name);
                }
            }
            reasons.numbers.push(number as u32);
        }
        reasons
    }

    /// Writes a private module with a type for each reason. It belongs in the public module of the
    /// source with the index `file`, so that the path in rustc's error names that file.
    pub fn render(&self, file: usize) -> String {
        if self.names.is_empty() {
            return String::new();
        }
        let mut text = String::from("mod this_launch_needs_unsafe_since {\n");
        for (index, name) in self.names.iter().enumerate() {
            text += &format!(
                "super::__ws::explanation!({name} = super::__ws_tables::file{file}::REASONS + {});\n",
                index + 1
            );
        }
        text + "}\n"
    }
}

/// Spells a clause about a kernel as an identifier.
fn identifier(clause: &str) -> String {
    let clause = clause.replace('%', " percent ");
    let mut spelled = Vec::new();
    for word in words(&clause).take(MOST_WORDS) {
        spelled.push(match word {
            "it" if spelled.is_empty() => "the_kernel",
            _ => word,
        });
    }
    names::sanitized(&spelled.join("_"))
}
