//! The facts that the compilers report about one source file, and how they are cached together with
//! its compiled code.

use crate::compile::steps::{Entry, Keys};
use std::sync::Arc;
use warpsmith_arch::{Code, Target};
use warpsmith_base::cache::Cache;
use warpsmith_base::plan::Unit;
use warpsmith_base::tools::Warnings;
use warpsmith_code::elf::cubin::Cubin;
use warpsmith_code::ptx;
use warpsmith_code::resources::Report;
use warpsmith_model::cached::{decode_module, encode_module};
use warpsmith_model::{Definitions, Module};
use warpsmith_util::tabbed::{self, Writer};

/// A compiled file. Its `output` is an image or an object file, or the cubins and PTX from which one
/// will be made.
pub(crate) struct Compiled<C = Vec<u8>> {
    pub output: C,
    pub facts: Facts,
}

pub(crate) struct Facts {
    /// The kernels and variables of the targets that are built. No probe has added to it yet.
    pub module: Module,
    pub warnings: Warnings,
    pub empty_entries: Vec<EmptyEntry>,
    /// The types that were read while the file was compiled, which can make a probe unnecessary.
    /// They are not cached here, since a probe's result has a cache entry of its own.
    pub plain_types: Vec<Arc<PlainTypes>>,
}

/// A kernel whose PTX for one code does nothing.
pub(crate) struct EmptyEntry {
    pub symbol: String,
    pub code: Code,
}

/// The definitions of all types in one target's text. They come from the run of the parser that
/// compiled the text, and not from a probe.
pub(crate) struct PlainTypes {
    pub target: Target,
    pub types: Definitions,
}

impl EmptyEntry {
    pub fn all_in(ptx: &[u8], code: Code) -> Vec<Self> {
        ptx::empty_entries(ptx).into_iter().map(|symbol| Self { symbol, code }).collect()
    }
}

impl Facts {
    pub fn new(module: Module, warnings: Warnings, empty_entries: Vec<EmptyEntry>) -> Self {
        Self { module, warnings, empty_entries, plain_types: Vec::new() }
    }

    /// Caches these facts and the file's `code`. The facts are stored as a line for each empty
    /// entry, a NUL, and the module.
    pub fn store(&self, output: &[u8], keys: &Keys, cache: &Cache) {
        let mut list = Writer::default();
        for EmptyEntry { symbol, code } in &self.empty_entries {
            list.record("empty").text(symbol).value(code);
        }
        let facts = [list.finish().as_bytes(), b"\0", &encode_module(&self.module)].concat();
        keys.put(cache, [output, &facts], &self.warnings.encode());
    }
}

impl Compiled {
    /// Reads what [`Facts::store`] has cached.
    pub fn load(keys: &Keys, cache: &Cache) -> Option<Self> {
        let Entry { blobs: [output, facts], warnings } = keys.get(cache)?;
        let end_of_list = facts.iter().position(|byte| *byte == 0)?;
        let mut empty_entries = Vec::new();
        for (_, _, mut fields) in tabbed::read(std::str::from_utf8(&facts[..end_of_list]).ok()?) {
            empty_entries.push(EmptyEntry { symbol: fields.text()?, code: fields.value()? });
        }
        let module = decode_module(&facts[end_of_list + 1..])?;
        Some(Self {
            output,
            facts: Facts::new(module, Warnings::decode(&warnings)?, empty_entries),
        })
    }
}

/// Records the registers, stack, shared memory and spills of each kernel and twin for one code. The
/// report of ptxas or the linker is applied first, and the cubins' own attributes then correct it.
/// This does nothing if the code is PTX.
pub(crate) fn record_figures(module: &mut Module, code: Code, report: &Report, cubins: &[Cubin]) {
    module.each_variant(&mut |symbol, variant| {
        if variant.code != code || code.is_ptx() {
            return;
        }
        if let Some(usage) = report.get(&(code.target(), symbol.to_owned())) {
            variant.limits.registers = usage.registers;
            variant.limits.barriers = usage.barriers;
            variant.limits.static_shared = usage.static_shared;
            variant.limits.stack = usage.stack;
            // The linker says nothing of spills, so the assembler's figure stands.
            variant.spilled = variant.spilled.max(usage.spilled);
        }
        for cubin in cubins {
            variant.limits = cubin.corrected(symbol, variant.limits);
            variant.has_unbounded_stack |= cubin.has_unbounded_stack(symbol);
        }
    });
    take_launch_bounds_from_originals(module);
}

/// Gives each twin its original's bound on threads. A twin's machine code may have a bound that only
/// guides ptxas, and an error would blame that on `__launch_bounds__` which the user never wrote. A
/// twin accepts every block that its original does, so no real limit is lost.
fn take_launch_bounds_from_originals(module: &mut Module) {
    for kernel in &module.kernels {
        let Some(twins) = module.guards.twins.get_mut(&kernel.symbol) else { continue };
        for twin in twins {
            if let Some(original) = kernel.variants.iter().find(|each| each.code == twin.code) {
                twin.limits.max_threads = original.limits.max_threads;
            }
        }
    }
}

/// A file's module before anything is known of its kernels.
pub(crate) fn bare_module(unit: &Unit) -> Module {
    Module {
        source: unit.name.clone(),
        path: unit.module.clone(),
        codes: unit.codes.clone(),
        ..Module::default()
    }
}
