//! Writing each kernel's twin, the copy of its PTX that has guards. `warpsmith_guards` does the
//! rewriting; this tells it about the kernels, and caches what it writes.

use super::assembler::Assembler;
use crate::compile::tools::Job;
use crate::plan::Unit;
use crate::util::error::Result;
use crate::world::roots::Roots;
use std::collections::HashSet;
use warpsmith_arch::guards::{Reference, name_number};
use warpsmith_arch::{Code, KernelLimits, Limits};
use warpsmith_code::resources::{self, Report};
use warpsmith_cpp::mangled::names::variable_title;
use warpsmith_cpp::preprocessed::unescape;
use warpsmith_guards::{Request, guard, subset};
use warpsmith_model::cached::{decode_module, encode_module};
use warpsmith_model::{Definitions, Guards, Kernel, Module, Stage};
use warpsmith_util::digest::Digest;

/// The most registers per thread with which a multiprocessor can still hold its full number of
/// threads.
const FULL_OCCUPANCY_REGISTERS: u32 = 32;

/// Some kernels that are to get twins.
pub(crate) struct Originals<'a> {
    /// PTX that has these kernels.
    pub ptx: &'a [u8],
    pub code: Code,
    pub kernels: Vec<&'a Kernel>,
    /// The types of the kernels' parameters.
    pub types: &'a Definitions,
    /// The symbols of the variables whose types may hold a pointer.
    pub pointer_variables: &'a [String],
}

pub(crate) struct Twins {
    /// The twins' PTX, to be appended to that of the originals.
    pub ptx: Vec<u8>,
    /// Which kernels got a twin, and why the others did not.
    pub guards: Guards,
}

impl Assembler<'_> {
    pub fn twins(&self, unit: &Unit, originals: &Originals, roots: &Roots) -> Result<Twins> {
        let key = self.key_of_twins(unit, originals);
        if let Some(entry) = self.cache.get(key)
            && let Ok([ptx, module]) = <[_; 2]>::try_from(entry)
            && let Some(module) = decode_module(&module)
        {
            return Ok(Twins { ptx, guards: module.guards });
        }

        // A twin's limit on registers follows from how many its original has, so that is assembled
        // first. A limit in the file's own flags takes precedence.
        let Originals { ptx, code, .. } = *originals;
        let assembled = self.assemble(unit, ptx, Code::Machine(code.target()))?;
        let usage = if unit.flags.limits_registers() {
            Report::default()
        } else {
            resources::parse(&assembled.output, code.target())
        };
        let target = code.to_string();
        let job = Job::new(Stage::Guard, &unit.name, &target, ptx.len() as u64);
        let Twins { ptx, guards } =
            self.runner.in_process(job, &|| rewrite(originals, &usage, roots))?;

        let module = Module { codes: vec![code], guards, ..Module::default() };
        self.cache.put(key, &[&ptx, &encode_module(&module)]);
        Ok(Twins { ptx, guards: module.guards })
    }

    fn key_of_twins(&self, unit: &Unit, originals: &Originals) -> Digest {
        // The twins also depend on which parameters and variables hold pointers. The PTX does not
        // show that, so it is added to the key.
        let mut signatures = Vec::new();
        for kernel in &originals.kernels {
            let mut signature = kernel.symbol.as_bytes().to_vec();
            for reference in originals.references_of(kernel) {
                signature.extend_from_slice(&reference.pack().to_le_bytes());
            }
            signatures.push(signature);
        }
        (self.compiler.key("guard", &unit.flags))
            .with(originals.code.to_string())
            .with(Digest::of(originals.ptx))
            .with_all(signatures)
            .with_all(originals.pointer_variables)
            .finish()
    }
}

/// Writes the twins. A twin's registers are capped according to those of its original in `usage`.
/// If `usage` lacks the original, the twin gets no cap.
fn rewrite(originals: &Originals, usage: &Report, roots: &Roots) -> Twins {
    let target = originals.code.target();
    let gpu = Limits::or_guess(target.capability);
    let ptx = String::from_utf8_lossy(originals.ptx);
    let module = subset::Module::parse(&ptx);

    let mut text = String::new();
    let mut guards = Guards::default();
    let (mut variables, mut files) = (HashSet::new(), HashSet::new());
    for kernel in &originals.kernels {
        let Kernel { symbol, variants, .. } = kernel;
        let own_usage = usage.get(&(target, symbol.clone()));
        let request = Request {
            symbol,
            references: &originals.references_of(kernel),
            pointer_variables: originals.pointer_variables,
            most_registers: own_usage.map(|own| most_registers(own.registers, &gpu)),
        };
        let twin = match &module {
            _ if variants.iter().any(|variant| variant.limits.syncs_grid) => {
                Err("it synchronizes its grid, through the driver's own memory".into())
            }
            Ok(module) => guard(module, &request).map_err(|refusal| refusal.to_string()),
            Err(refusal) => Err(refusal.to_string()),
        };
        match twin {
            Ok(twin) => {
                text += &twin.text;
                variables.extend(twin.variables);
                files.extend(twin.files);
                guards.twins.insert(symbol.clone(), variants.clone());
            }
            Err(reason) => {
                guards.refusals.insert(symbol.clone(), reason);
            }
        }
    }
    // An alarm identifies a variable or a source file by a number, so the name for each number is
    // recorded.
    for symbol in &variables {
        guards.places.insert(name_number(symbol), variable_title(symbol));
    }
    for path in &files {
        guards.places.insert(name_number(path), roots.shorten(&unescape(path.as_bytes())));
    }
    Twins { ptx: text.into_bytes(), guards }
}

impl Originals<'_> {
    fn references_of(&self, kernel: &Kernel) -> Vec<Reference> {
        kernel.references(self.types).iter().map(|named| named.reference).collect()
    }
}

/// The most registers that a twin may have if its original has `of_original`. The twin must accept
/// every block size that the original does, and reach full occupancy if the original does.
fn most_registers(of_original: u32, gpu: &Limits) -> u32 {
    if of_original <= FULL_OCCUPANCY_REGISTERS {
        return FULL_OCCUPANCY_REGISTERS;
    }
    let largest_block = |registers| {
        let mut limits = KernelLimits::NONE;
        limits.registers = registers;
        limits.largest_block(gpu)
    };
    let mut most = of_original;
    while most < gpu.registers_per_thread && largest_block(most + 1) == largest_block(of_original) {
        most += 1;
    }
    most
}
