//! Making the optimizer skip some kernels of a text, template instances included.
//!
//! Each kernel's body starts with a constant test, which tells the optimizer that it never runs. The C++ is still read in
//! full, so every run has the same instances, variables and warnings as one of the plain text.

use crate::cpp::kernels;
use crate::util::bytes;
use crate::util::lists::{listed, sort, sorted};

/// The assembly of a kernel that is skipped. Its operand is the kernel's [`Id`].
pub(super) const MARK: &str = "\"// warpsmith %0\"";
const TEST_START: &str = "if(__warpsmith_skips<";
const TEST_END: &str = "::id));}";

/// A hash of a kernel's place and template arguments, which C++ can work out too.
pub type Id = u32;

pub struct Skippable<'a> {
    text: &'a [u8],
    /// The offsets after the kernels' opening braces.
    bodies: Vec<usize>,
    declarations: usize,
}

impl<'a> Skippable<'a> {
    pub fn of(text: &'a [u8]) -> Self {
        let starts = kernels::body_starts(text);
        Self { text, declarations: starts.len(), bodies: sorted(starts.into_iter().flatten()) }
    }

    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    /// How often it declares, instantiates or launches a kernel.
    pub fn mentions(&self) -> usize {
        self.declarations + bytes::occurrences(self.text, "<<<", b'<').count()
    }

    /// The text in which only these kernels have code. No line moves.
    pub fn keeping(&self, mut wanted: Vec<Id>) -> Vec<u8> {
        sort(&mut wanted, &Ord::cmp);
        let table = format!(
            "constexpr unsigned __warpsmith_count = {}, __warpsmith_wanted[] = {{{}}};\n",
            wanted.len(),
            listed(wanted.iter().chain([&0]).map(|id| format!("{id}u")))
        );
        let mut text = [table.as_bytes(), include_bytes!("skipping.cu")].concat();
        let mut copied = 0;
        for (index, start) in self.bodies.iter().enumerate() {
            let id = format!("__warpsmith_hash<>::of({index},__PRETTY_FUNCTION__)>");
            let test = format!(
                "{TEST_START}{id}::value){{__builtin_assume(0);asm volatile({MARK}::\"n\"(__warpsmith_skips<{id}{TEST_END}"
            );
            text.extend_from_slice(&self.text[copied..*start]);
            text.extend_from_slice(test.as_bytes());
            copied = *start;
        }
        text.extend_from_slice(&self.text[copied..]);
        text
    }
}

/// The compiler's messages about such a text, with the lines that they quote as they were.
pub fn without_tests(messages: &str) -> String {
    let mut lines: Vec<String> = messages.lines().map(str::to_owned).collect();
    for index in 0..lines.len() {
        while let Some(start) = lines[index].find(TEST_START)
            && let Some(length) = lines[index][start..].find(TEST_END)
        {
            let length = length + TEST_END.len();
            lines[index].drain(start..start + length);
            if let Some(pointer) = lines.get_mut(index + 1)
                && pointer.trim_start_matches(' ') == "^"
                && pointer.len() > length + start.min(pointer.len() - 1)
            {
                pointer.drain(..length);
            }
        }
    }
    lines.join("\n")
}
