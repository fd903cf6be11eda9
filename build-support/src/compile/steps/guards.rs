//! Writing each kernel's twin, the copy of its PTX that has guards. `warpsmith_guards` does the
//! rewriting; this tells it about the kernels, and caches what it writes.

use super::assembler::Assembler;
use std::collections::{HashMap, HashSet};
use warpsmith_arch::guards::{Reference, name_number};
use warpsmith_arch::{Code, KernelLimits, Limits, Target};
use warpsmith_base::plan::Unit;
use warpsmith_base::tools::Job;
use warpsmith_base::util::error::Result;
use warpsmith_base::world::roots::Roots;
use warpsmith_code::resources::{self, Report};
use warpsmith_cpp::mangled::names::variable_title;
use warpsmith_cpp::preprocessed::unescape;
use warpsmith_guards::{RegisterLimit, Request, TwinWriter, subset};
use warpsmith_model::cached::{decode_module, encode_module};
use warpsmith_model::{Guards, Kernel, Module, Stage, Variant};
use warpsmith_util::digest::{Digest, Key};

/// The references of each of a file's kernels, by the kernel's symbol. The PTX does not show them,
/// since it has neither pointer types nor the fields of structs.
pub(crate) type References = HashMap<String, Vec<Reference>>;

/// Lists the references of each kernel of a module whose types are known.
pub(crate) fn references_in(module: &Module) -> References {
    let mut references = References::new();
    for kernel in module.all_kernels() {
        let named = kernel.references(&module.types);
        references.insert(kernel.symbol.clone(), named.iter().map(|each| each.reference).collect());
    }
    references
}

/// Some kernels that are to get twins.
pub(crate) struct Originals<'a> {
    /// PTX that has these kernels.
    pub ptx: &'a [u8],
    pub target: Target,
    pub kernels: Vec<&'a Kernel>,
    pub references: &'a References,
    /// The symbols of the variables whose types may hold a pointer.
    pub pointer_variables: &'a [String],
}

pub(crate) struct Twins {
    /// The twins' PTX, which needs the functions and variables of the originals' PTX.
    pub ptx: Vec<u8>,
    /// Which kernels got a twin, as variants of the machine code, and why the others did not.
    pub guards: Guards,
}

impl Assembler<'_> {
    /// Writes the twins. A twin's limit on registers follows from how many its original has, so
    /// `ptxas_output` must give what ptxas reports for the originals. It is called only if the
    /// twins are not cached.
    pub fn twins(
        &self,
        unit: &Unit,
        originals: &Originals,
        ptxas_output: &dyn Fn() -> Result<String>,
        roots: &Roots,
    ) -> Result<Twins> {
        let key = self.key_of_twins(unit, originals);
        if let Some(entry) = self.cache.get(key)
            && let Ok([ptx, module]) = <[_; 2]>::try_from(entry)
            && let Some(module) = decode_module(&module)
        {
            return Ok(Twins { ptx, guards: module.guards });
        }

        let usage = resources::parse(&ptxas_output()?, originals.target);
        let cap = unit.flags.register_cap();
        let code = Code::Machine(originals.target);
        let target = code.to_string();
        let job = Job::new(Stage::Guard, &unit.name, &target, originals.ptx.len() as u64);
        let Twins { ptx, guards } =
            self.runner.in_process(job, &|| originals.rewrite(&usage, cap, roots))?;

        let module = Module { codes: vec![code], guards, ..Module::default() };
        self.cache.put(key, &[&ptx, &encode_module(&module)]);
        Ok(Twins { ptx, guards: module.guards })
    }

    fn key_of_twins(&self, unit: &Unit, originals: &Originals) -> Digest {
        let key = (self.compiler.key("guard", &unit.flags))
            .with(originals.target.to_string())
            .with(Digest::of(originals.ptx))
            .with_all(originals.pointer_variables);
        with_references(key, &originals.kernels, originals.references).finish()
    }
}

/// Adds some kernels and their references to a cache key.
pub(crate) fn with_references(key: Key, kernels: &[&Kernel], references: &References) -> Key {
    let mut signatures = Vec::new();
    for Kernel { symbol, .. } in kernels {
        signatures.push(format!("{symbol} {:?}", references.get(symbol)));
    }
    key.with_all(signatures)
}

impl Originals<'_> {
    /// Writes the twins. A twin's registers are capped according to those of its original in
    /// `usage`, and by the `cap` in the file's flags. If `usage` lacks the original, the twin gets
    /// no limit.
    pub fn rewrite(&self, usage: &Report, cap: Option<u32>, roots: &Roots) -> Twins {
        let gpu = Limits::or_guess(self.target.capability);
        let code = Code::Machine(self.target);
        let ptx = String::from_utf8_lossy(self.ptx);
        let module = subset::Module::parse(&ptx);
        let mut writer = module.as_ref().map(TwinWriter::new);

        let mut text = String::new();
        let mut guards = Guards::default();
        let (mut variables, mut files) = (HashSet::new(), HashSet::new());
        for Kernel { symbol, variants, .. } in &self.kernels {
            let own_usage = usage.get(&(self.target, symbol.clone()));
            let request = Request {
                symbol,
                references: &self.references[symbol],
                pointer_variables: self.pointer_variables,
                register_limit: own_usage.map(|own| register_limit(own.registers, cap, &gpu)),
            };
            let twin = match &mut writer {
                Ok(writer) => writer.guard(&request).map_err(|refusal| refusal.to_string()),
                Err(refusal) => Err(refusal.to_string()),
            };
            match twin {
                Ok(twin) => {
                    text += &twin.text;
                    variables.extend(twin.variables);
                    files.extend(twin.files);
                    let for_target = |variant: &Variant| Variant { code, ..*variant };
                    guards.twins.insert(symbol.clone(), variants.iter().map(for_target).collect());
                }
                Err(reason) => {
                    guards.refusals.insert(symbol.clone(), reason);
                }
            }
        }
        // An alarm identifies a variable or a source file by a number, so the name for each number
        // is recorded.
        for symbol in &variables {
            guards.places.insert(name_number(symbol), variable_title(symbol));
        }
        for path in &files {
            guards.places.insert(name_number(path), roots.shorten(&unescape(path.as_bytes())));
        }
        let functions = writer.map(TwinWriter::finish).unwrap_or_default();
        Twins { ptx: (functions + &text).into_bytes(), guards }
    }
}

/// The limit that lets a twin accept every block that its original does, given the original's
/// registers per thread.
fn register_limit(of_original: u32, of_flags: Option<u32>, gpu: &Limits) -> RegisterLimit {
    // An SM has four schedulers, so blocks of four warps show every step in occupancy.
    const FOUR_WARPS: u32 = 4 * Limits::WARP_SIZE;
    let with = |registers| {
        let mut limits = KernelLimits::NONE;
        limits.registers = registers;
        limits
    };
    let largest_block = with(of_original).largest_block(gpu);
    let warps = with(of_original).occupancy(gpu, FOUR_WARPS, 0).warps;
    let (mut for_blocks, mut for_occupancy) = (of_original, of_original);
    while for_blocks < gpu.registers_per_thread
        && with(for_blocks + 1).largest_block(gpu) == largest_block
    {
        for_blocks += 1;
        if with(for_blocks).occupancy(gpu, FOUR_WARPS, 0).warps == warps {
            for_occupancy = for_blocks;
        }
    }
    let largest_block = (largest_block == gpu.threads_per_block).then_some(largest_block);
    RegisterLimit { for_blocks, for_occupancy, largest_block, of_flags }
}
