//! Gathers what one kernel reaches: functions, constants, operations and shared variables.

use super::addresses::{self, RESERVED_SHARED, SHARED_OFFSET_BITS, SharedVariable};
use super::guesses::Swappers;
use super::instruction::{Code, Source};
use super::variables::{InvalidPtx, Variable};
use crate::operation::{Lanes, Operation, WARP};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::sync::Arc;
use warpsmith_code::ptx::Module;
use warpsmith_code::ptx::syntax;
use warpsmith_cpp::mangled::names::variable_title;

pub(super) struct Linker<'m, 'a> {
    pub module: &'m Module<'a>,
    pub code: Code,
    /// The operations so far by their form, since a kernel repeats a few of them many times.
    pub operations: FxHashMap<String, Option<Arc<Operation>>>,
    pub swappers: Swappers<'a>,
    /// Whether the kernel asks where the driver's bytes of shared memory are.
    pub uses_reserved_shared: bool,
    globals: FxHashMap<&'m str, u64>,
    pointed_to: &'m BTreeSet<usize>,
    /// The item of each function that is decoded or waits to be.
    functions: Vec<usize>,
    function_of_item: FxHashMap<usize, usize>,
    constants: FxHashMap<u64, u32>,
    /// Each shared variable, with its place in the text as its identity.
    shared: Vec<syntax::Variable<'a>>,
    shared_by_place: FxHashMap<usize, usize>,
    /// The constants that get the address of a shared variable added, once those are laid out.
    shared_constants: Vec<(u32, usize)>,
}

pub(super) struct SharedLayout {
    pub variables: Vec<SharedVariable>,
    pub static_bytes: u32,
    pub dynamic_start: u32,
}

impl<'m, 'a> Linker<'m, 'a> {
    pub fn new(
        module: &'m Module<'a>,
        variables: &'m [Variable],
        pointed_to: &'m BTreeSet<usize>,
    ) -> Self {
        Self {
            module,
            code: Code::default(),
            operations: FxHashMap::default(),
            swappers: Swappers::default(),
            uses_reserved_shared: false,
            globals: variables.iter().map(|each| (each.symbol.as_str(), each.address)).collect(),
            pointed_to,
            functions: Vec::new(),
            function_of_item: FxHashMap::default(),
            constants: FxHashMap::default(),
            shared: Vec::new(),
            shared_by_place: FxHashMap::default(),
            shared_constants: Vec::new(),
        }
    }

    /// The index that this item's function will have in the code.
    pub fn function(&mut self, item: usize) -> usize {
        *self.function_of_item.entry(item).or_insert_with(|| {
            self.functions.push(item);
            self.functions.len() - 1
        })
    }

    /// Adds every function that a pointer may lead to.
    pub fn allow_calls_through_pointers(&mut self) {
        for &index in self.pointed_to {
            let item = &self.module.items[index];
            if item.has_code() && !item.is_kernel() {
                self.function(index);
            }
        }
    }

    /// The item of the next function that has no code yet.
    pub fn next_function(&self) -> Option<usize> {
        self.functions.get(self.code.functions.len()).copied()
    }

    /// A source that has this value in every lane.
    pub fn constant(&mut self, value: u64) -> Source {
        let constants = &mut self.code.constants;
        Source::Constant(*self.constants.entry(value).or_insert_with(|| {
            constants.push([value; WARP]);
            constants.len() as u32 - 1
        }))
    }

    pub fn constant_lanes(&mut self, lanes: Lanes) -> Source {
        self.code.constants.push(lanes);
        Source::Constant(self.code.constants.len() as u32 - 1)
    }

    /// The address of a variable in global or constant memory.
    pub fn global(&self, name: &str) -> Option<u64> {
        self.globals.get(name).copied()
    }

    pub fn shared(&mut self, variable: &syntax::Variable<'a>, offset: i64) -> Source {
        let place = variable.name.as_ptr().addr();
        let index = *self.shared_by_place.entry(place).or_insert_with(|| {
            self.shared.push(variable.clone());
            self.shared.len() - 1
        });
        self.shared_constants.push((self.code.constants.len() as u32, index));
        self.constant_lanes([offset as u64; WARP])
    }

    pub fn finish(mut self) -> Result<(Code, SharedLayout), InvalidPtx> {
        const END_OF_SPACE: u64 = 1 << SHARED_OFFSET_BITS;
        let mut starts = vec![0; self.shared.len()];
        let mut end = u64::from(RESERVED_SHARED);
        let mut dynamic_alignment = 16;
        // A variable's offset must not depend on which instruction happens to name it first.
        let mut in_text_order: Vec<_> = self.shared_by_place.iter().collect();
        in_text_order.sort_unstable();
        for (_, &index) in in_text_order {
            let variable = &self.shared[index];
            if variable.is_external {
                dynamic_alignment = variable.alignment.max(dynamic_alignment);
            } else {
                starts[index] = end.next_multiple_of(variable.alignment).min(END_OF_SPACE);
                end = starts[index] + variable.bytes.unwrap_or(0);
            }
        }
        let dynamic_start = end.next_multiple_of(dynamic_alignment);
        if dynamic_start >= END_OF_SPACE {
            return Err(InvalidPtx("a kernel has more shared memory than any GPU".into()));
        }

        let title = "the driver's reserved bytes".to_owned();
        let range = 0..if self.uses_reserved_shared { RESERVED_SHARED } else { 0 };
        let mut variables = vec![SharedVariable { title, range, is_dynamic: false }];
        for (variable, start) in self.shared.iter().zip(starts) {
            let is_dynamic = variable.is_external;
            let start = if is_dynamic { dynamic_start } else { start } as u32;
            let bytes = if is_dynamic { 0 } else { variable.bytes.unwrap_or(0) as u32 };
            let title = variable_title(variable.name);
            variables.push(SharedVariable { title, range: start..start + bytes, is_dynamic });
        }
        // All `extern __shared__` arrays are the same bytes, and a kernel may subtract their
        // addresses, so they get one tag.
        let first_dynamic = variables.iter().position(|variable| variable.is_dynamic);
        for (constant, index) in self.shared_constants {
            let variable = &variables[index + 1];
            let tag = first_dynamic.filter(|_| variable.is_dynamic).unwrap_or(index + 1);
            let address = addresses::shared(tag, variable.range.start);
            for lane in &mut self.code.constants[constant as usize] {
                *lane = lane.wrapping_add(address);
            }
        }
        let static_end = if first_dynamic.is_some() { dynamic_start } else { end };
        let static_bytes = static_end as u32 - RESERVED_SHARED;
        Ok((
            self.code,
            SharedLayout { variables, static_bytes, dynamic_start: dynamic_start as u32 },
        ))
    }
}
