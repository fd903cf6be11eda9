//! Dividing a file's PTX among the parts of an incremental build. Each part is a small image, so
//! that an edit leaves most of them as they were.

use super::module::Item;
use super::references::References;
use super::summary::INSTANCES;
use super::syntax::{Linkage, Space};
use super::texts::LITERAL;
use std::collections::HashMap;
use warpsmith_util::digest::Digest;
use warpsmith_util::groups::{closure, tied_together};
use warpsmith_util::lists::sorted;

/// The number of parts is limited, because each one's image takes two processes to build and one
/// load at run time.
const MOST_PARTS: usize = 64;
const KERNELS_IN_A_PART: usize = 8;

/// The kernels and variables that share one image, which has code for all targets.
#[derive(Default)]
pub struct Part<'a> {
    /// Their symbols, sorted.
    pub symbols: Vec<&'a str>,
}

impl Part<'_> {
    pub fn contains(&self, symbol: &str) -> bool {
        self.symbols.binary_search(&symbol).is_ok()
    }
}

/// A file's PTX for one target, which can be divided.
pub struct Divisible<'a> {
    references: References<'a>,
    /// Maps each item's index to the indices of the items that it names.
    mentions: HashMap<usize, Vec<usize>>,
}

impl<'a> Divisible<'a> {
    /// `None` if the kernels may be tied in a way that their names do not show: by debug
    /// information, by pointers to functions, or by assembly outside of all functions.
    pub fn parse(text: &'a [u8]) -> Option<Self> {
        let references = References::of(text)?;
        let items = &references.module.items;
        let mut mentions = HashMap::new();
        for (index, item) in items.iter().enumerate() {
            let mentioned = references.mentions(index);
            let is_another_kernel = |other: &usize| *other != index && items[*other].is_kernel();
            // A visible function may be wanted although nothing here calls it.
            let is_exported = !item.is_kernel() && item.linkage == Linkage::Visible;
            if item.has_code() && (is_exported || mentioned.iter().any(is_another_kernel)) {
                return None;
            }
            mentions.insert(index, mentioned);
        }
        if references.has_function_pointers() { None } else { Some(Self { references, mentions }) }
    }

    /// The PTX of one part: its kernels and variables, and a copy of all else that they need.
    pub fn text_of(&self, part: &Part) -> Vec<u8> {
        let module = &self.references.module;
        let own = part.symbols.iter().filter_map(|name| module.index_of(name.as_bytes()));
        self.text_of_items(Vec::from_iter(closure(own.collect(), &self.mentions)))
    }

    /// The PTX of all that the kernels need, without the kernels themselves. Copies of the kernels
    /// can be added to it, to make a second image. `None` if a kernel uses a variable that must be
    /// in one image only.
    pub fn without_kernels(&self) -> Option<Vec<u8>> {
        let items = &self.references.module.items;
        let kernels = (0..items.len()).filter(|index| items[*index].is_kernel());
        let mut wanted = Vec::from_iter(closure(kernels.collect(), &self.mentions));
        wanted.retain(|index| !items[*index].is_kernel());
        if wanted.iter().any(|index| belongs_to_one_part(&items[*index])) {
            return None;
        }
        Some(self.text_of_items(wanted))
    }

    fn text_of_items(&self, mut wanted: Vec<usize>) -> Vec<u8> {
        let module = &self.references.module;
        // Every part keeps all `extern __shared__` declarations, since the highest alignment among
        // them decides where dynamic shared memory starts.
        for (index, item) in module.items.iter().enumerate() {
            if item.variable().is_some_and(|variable| variable.is_external) {
                wanted.push(index);
            }
        }
        let wanted = sorted(wanted);
        let mut text = module.header.to_vec();
        for index in &wanted {
            text.extend_from_slice(module.items[*index].prototype);
        }
        for has_code in [false, true] {
            for index in &wanted {
                if module.items[*index].has_code() == has_code {
                    text.extend_from_slice(&self.references.renumbered(*index, &HashMap::new()));
                }
            }
        }
        text
    }
}

/// Divides a file, given its PTX for each target. A variable shares its part with all kernels that
/// use it.
pub fn divide<'a>(texts: &[Divisible<'a>]) -> Vec<Part<'a>> {
    /// A key that ties all `__constant__` variables into one part, since their offsets would change
    /// if they were separated.
    const CONSTANT_BANK: &str = "";
    let mut ties = Vec::new();
    for Divisible { references, mentions } in texts {
        let items = &references.module.items;
        for (index, item) in items.iter().enumerate() {
            if !belongs_to_one_part(item) {
                continue;
            }
            for needed in closure(vec![index], mentions) {
                if belongs_to_one_part(&items[needed]) {
                    ties.push((item.name, items[needed].name));
                }
            }
            if item.variable().is_some_and(|variable| variable.space == Space::Constant) {
                ties.push((item.name, CONSTANT_BANK));
            }
        }
    }
    let names = sorted(ties.iter().map(|(name, _)| *name));
    let index_of = |name| names.binary_search(name).unwrap_or_default();
    let groups = tied_together(names.len(), ties.iter().map(|(name, tie)| (index_of(name), *tie)));

    let count = (names.len() / KERNELS_IN_A_PART).next_power_of_two().min(MOST_PARTS);
    let mut symbols_of_parts = vec![Vec::new(); count];
    for group in groups {
        // A group's part depends only on its first name and on the number of parts. So a new kernel
        // moves no other group, unless that number doubles.
        let place = usize::from(Digest::of(names[group[0]]).0[0]) % count;
        symbols_of_parts[place].extend(group.iter().map(|index| names[*index]));
    }
    let mut parts = Vec::new();
    for symbols in symbols_of_parts {
        if !symbols.is_empty() {
            parts.push(Part { symbols: sorted(symbols) });
        }
    }
    parts
}

/// Whether an item must be in one image only. Each image may have its own copy of any other.
fn belongs_to_one_part(item: &Item) -> bool {
    let Some(variable) = item.variable() else { return item.is_kernel() };
    match variable.space {
        Space::Constant => true,
        // String literals and the tables of CUDA's math functions never change, and only the build
        // reads `INSTANCES`. The signature that `assert` prints never changes either, but nothing in
        // the PTX tells it from a temporary that a kernel writes.
        Space::Global => {
            ![LITERAL, "__cudart_", INSTANCES].iter().any(|start| item.name.starts_with(start))
        }
        _ => false,
    }
}
