//! One PTX text from kernels that different runs of the front end compiled.
//!
//! Order, labels and the names of string literals all depend on what else a run compiled. The text
//! that is made here has none of that, so it is the same from one run of the whole file as from many.

use super::layout::{Kind, Layout};
use super::reach::Reach;
use crate::util::bytes;
use crate::util::digest::Digest;
use crate::util::lists::{sort, sorted};
use std::collections::{BTreeSet, HashMap};

/// A file with fewer kernels or instructions is left as nvcc wrote it, and never split.
pub const FEWEST_KERNELS: usize = 4;
const FEWEST_STATEMENTS: usize = 5000;

/// Whether a text is one that [`join`] is for. The answer is the same for what that makes of it.
pub fn is_large(ptx: &[u8]) -> bool {
    bytes::occurrences(ptx, ";\n\t", b';').nth(FEWEST_STATEMENTS).is_some()
}

/// Takes each of `reach`'s kernels from the run that `homes` names. The first run has the variables
/// that the host can reach. `None` if the runs disagree.
pub fn join(reach: &Reach, layouts: &[&Layout], homes: &[usize]) -> Option<Vec<u8>> {
    let ranks: HashMap<&str, usize> = reach.variables().zip(0..).collect();
    let mut runs = Vec::new();
    for layout in layouts {
        runs.push(Run::of(layout, &ranks)?);
    }
    let first = layouts[0];
    if first.kernels().count() != homes.len() {
        return None;
    }
    for (index, item) in first.items.iter().enumerate() {
        let is_memory = [Kind::Global, Kind::Constant].contains(&item.kind);
        if is_memory && ranks.contains_key(item.name) && !item.name.starts_with("_ZZ") {
            runs[0].want(index);
        }
    }
    let mut kernels = Vec::new();
    for (kernel, home) in reach.kernels.iter().zip(homes) {
        let run = &mut runs[*home];
        let index = run.layout.find(kernel.symbol)?;
        run.want(index);
        kernels.push(run.text_of(index));
    }

    let mut declarations = Declarations::default();
    for run in &runs {
        declarations.add(run, &ranks)?;
    }
    let mut text = [first.header, b"\n"].concat();
    let prototypes = sorted(first.kernels().map(|kernel| kernel.prototype));
    prototypes.iter().for_each(|prototype| text.extend_from_slice(prototype));
    declarations.write(&mut text);
    for kernel in kernels {
        text.push(b'\n');
        text.extend_from_slice(&kernel);
    }
    Some(text)
}

struct Run<'a> {
    layout: &'a Layout<'a>,
    /// For the constants that the compiler numbered, names after their content.
    new_names: HashMap<usize, String>,
    wanted: BTreeSet<usize>,
}

impl<'a> Run<'a> {
    fn of(layout: &'a Layout<'a>, ranks: &HashMap<&str, usize>) -> Option<Self> {
        let mut run = Self { layout, new_names: HashMap::new(), wanted: BTreeSet::new() };
        let mut placed = Vec::new();
        for (index, item) in layout.items.iter().enumerate() {
            let is_numbered = item.name.contains('$') || item.name.starts_with("__unnamed_");
            match (item.kind, ranks.get(item.name)) {
                (Kind::Global, None) if is_numbered => {
                    run.new_names.insert(index, String::new());
                    let content = Digest::of(run.text_of(index)).to_string();
                    run.new_names.insert(index, format!("$str${}", &content[..24]));
                }
                (Kind::Constant | Kind::Shared, Some(rank)) => placed.push(rank),
                _ => {}
            }
        }
        // Their order decides the offsets in the machine code, so it must be the one written here.
        placed.is_sorted().then_some(run)
    }

    /// An item, and all that it needs.
    fn want(&mut self, index: usize) {
        let mut pending = vec![index];
        while let Some(index) = pending.pop() {
            if self.wanted.insert(index) {
                let items = &self.layout.items;
                pending
                    .extend(items[index].mentions().filter(|at| items[*at].kind != Kind::Kernel));
            }
        }
    }

    fn name_of(&self, index: usize) -> &str {
        self.new_names.get(&index).map_or(self.layout.items[index].name, String::as_str)
    }

    fn text_of(&self, index: usize) -> Vec<u8> {
        self.layout.items[index].respelled(|other| self.new_names.get(&other).map(String::as_str))
    }
}

/// All but the kernels.
#[derive(Default)]
struct Declarations<'a> {
    data: HashMap<&'a str, Datum<'a>>,
    prototypes: Vec<&'a [u8]>,
    functions: Vec<Vec<u8>>,
}

#[derive(PartialEq)]
struct Datum<'a> {
    /// Its place in the source, if it is declared there.
    rank: Option<usize>,
    text: Vec<u8>,
    /// The names in its initial value.
    needs: Vec<&'a str>,
}

impl<'a> Declarations<'a> {
    fn add(&mut self, run: &'a Run, ranks: &HashMap<&str, usize>) -> Option<()> {
        let had_functions = !self.functions.is_empty();
        for index in run.wanted.iter().copied() {
            let item = &run.layout.items[index];
            let rank = ranks.get(item.name).copied();
            match item.kind {
                Kind::Kernel => {}
                Kind::Function if had_functions => return None,
                Kind::Function => {
                    self.prototypes.push(item.prototype);
                    self.functions.push(run.text_of(index));
                }
                Kind::Constant | Kind::Shared if rank.is_none() => return None,
                _ => {
                    let needs = item.mentions().map(|other| run.name_of(other)).collect();
                    let datum = Datum { rank, text: run.text_of(index), needs };
                    if self.data.get(run.name_of(index)).is_some_and(|known| *known != datum) {
                        return None;
                    }
                    self.data.insert(run.name_of(index), datum);
                }
            }
        }
        Some(())
    }

    fn write(mut self, text: &mut Vec<u8>) {
        let mut names: Vec<&str> = self.data.keys().copied().collect();
        sort(&mut names, &|a, b| (self.data[a].rank, a).cmp(&(self.data[b].rank, b)));
        for name in names {
            self.write_datum(name, text);
        }
        // A function without a prototype was defined ahead of all that call it, and still is.
        self.prototypes.iter().for_each(|prototype| text.extend_from_slice(prototype));
        for function in &self.functions {
            text.push(b'\n');
            text.extend_from_slice(function);
        }
    }

    fn write_datum(&mut self, name: &str, text: &mut Vec<u8>) {
        if let Some(datum) = self.data.remove(name) {
            datum.needs.iter().for_each(|needed| self.write_datum(needed, text));
            text.extend_from_slice(&datum.text);
        }
    }
}
