//! Where each instruction came from: a line of CUDA, or else a line of the PTX.

use super::instruction::Pc;
use crate::finding::shown_path;
use rustc_hash::FxHashMap;
use std::path::Path;
use std::sync::Arc;
use warpsmith_code::ptx::syntax::{Location, Position};

/// A line of a source file.
#[derive(Clone, Copy, PartialEq)]
struct Line {
    file: u32,
    number: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Origin {
    /// The line of the function that holds the instruction, and the line of the innermost function
    /// that was inlined there.
    source: Option<[Line; 2]>,
    /// The offset of the opcode in the PTX.
    offset: usize,
}

pub(super) struct Lines {
    pub text: Arc<[u8]>,
    pub files: FxHashMap<u32, String>,
    /// One for each instruction.
    pub origins: Vec<Origin>,
}

/// Follows the `.loc` directives of one function.
#[derive(Default)]
pub(super) struct Tracker {
    current: Option<[Line; 2]>,
    /// A directive names only the call that it was inlined at. This has the outermost call for
    /// each such position.
    outermost: FxHashMap<Position, Line>,
}

impl Tracker {
    pub fn pass(&mut self, Location { position, inlined_at }: Location) {
        let line = |position: Position| Line { file: position.file, number: position.line };
        let outer = match inlined_at {
            Some(call) => self.outermost.get(&call).copied().unwrap_or(line(call)),
            None => line(position),
        };
        self.outermost.insert(position, outer);
        // The compiler gives line 0 to code that it has merged from several lines.
        if outer.number != 0 {
            self.current = Some([outer, if position.line == 0 { outer } else { line(position) }]);
        }
    }

    pub fn origin(&self, offset: usize) -> Origin {
        Origin { source: self.current, offset }
    }
}

impl Lines {
    /// Such as `kernels/sum.cu:12`, or `kernels/sum.cu:12 (in warp.cuh:5)` for inlined code.
    pub fn describe(&self, pc: Pc) -> String {
        let Origin { source, offset } = self.origins[pc as usize];
        let path = |line: Line| self.files.get(&line.file).map(Path::new);
        if let Some([outer, inner]) = source
            && let Some(outer_path) = path(outer)
        {
            let shown = shown_path(outer_path);
            return match path(inner).and_then(Path::file_name) {
                Some(name) if inner != outer => {
                    format!("{shown}:{} (in {}:{})", outer.number, name.display(), inner.number)
                }
                _ => format!("{shown}:{}", outer.number),
            };
        }
        let breaks = self.text[..offset].iter().filter(|byte| **byte == b'\n').count();
        format!("line {} of the PTX", breaks + 1)
    }

    /// Whether [`describe`](Self::describe) says the same of two instructions.
    pub fn are_alike(&self, a: Pc, b: Pc) -> bool {
        let source = |pc: Pc| self.origins[pc as usize].source;
        a == b || source(a).is_some() && source(a) == source(b)
    }
}
