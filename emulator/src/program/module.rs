//! A loaded PTX text, whose kernels are decoded when they are first asked for.

use super::decode;
use super::instruction::{Action, Scope, Source};
use super::kernel::Kernel;
use super::lines::Lines;
use super::linker::Linker;
use super::twins;
use super::variables::{self, InvalidPtx, Variable};
use crate::memory::Memory;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};
use warpsmith_arch::{KernelLimits, guards};
use warpsmith_code::ptx::syntax::{Operand, Space, Statement, stem_of};
use warpsmith_code::ptx::{self, Item};
use warpsmith_cpp::mangled::{Symbol, name_or, without_static_prefix};
use warpsmith_cpp::preprocessed::unescape;

/// The most bytes that the parameters of a kernel may have on any GPU.
const MOST_PARAMETER_BYTES: u64 = 32_764;

pub struct Module {
    /// The first word of `.target`, such as `sm_90a`.
    pub target: String,
    /// The variables in global and constant memory.
    pub variables: Vec<Variable>,
    /// The symbols of the kernels.
    pub kernels: Vec<String>,
    text: Arc<[u8]>,
    limits: FxHashMap<String, KernelLimits>,
    /// The items whose address is taken, which a call through a pointer may therefore reach.
    pointed_to: BTreeSet<usize>,
    decoded: Mutex<FxHashMap<String, Arc<Kernel>>>,
}

impl Module {
    /// Reads a text, and allocates and initializes its variables.
    pub fn load(text: Vec<u8>, memory: &mut Memory) -> Result<Self, InvalidPtx> {
        Self::read(text.into(), &[], memory)
    }

    /// Loads the text again for another context, which shares only the managed variables.
    pub fn duplicate(&self, memory: &mut Memory) -> Result<Self, InvalidPtx> {
        Self::read(self.text.clone(), &self.variables, memory)
    }

    fn read(text: Arc<[u8]>, first: &[Variable], memory: &mut Memory) -> Result<Self, InvalidPtx> {
        let parsed = ptx::Module::parse(&text);
        if let Some(error) = parsed.error {
            return Err(error.into());
        }
        if parsed.target.is_empty() || parsed.address_bits != 64 {
            return Err(InvalidPtx("the text has no `.target` and `.address_size 64`".into()));
        }
        let pointed_to = functions_in_operands(&parsed)?;
        let entries = ptx::parse(&text).entries;
        let mut module = Self {
            target: parsed.target.to_owned(),
            variables: Vec::new(),
            kernels: entries.iter().map(|entry| entry.symbol.clone()).collect(),
            text: text.clone(),
            limits: entries.into_iter().map(|entry| (entry.symbol, entry.limits)).collect(),
            pointed_to,
            decoded: Mutex::default(),
        };
        match variables::allocate(&parsed, first, memory, &mut module.variables) {
            Ok(named) => module.pointed_to.extend(named),
            Err(error) => {
                module.variables.retain(|variable| first.is_empty() || !variable.is_managed);
                module.unload(memory);
                return Err(error);
            }
        }
        Ok(module)
    }

    /// Frees the variables.
    pub fn unload(&self, memory: &mut Memory) {
        for variable in &self.variables {
            memory.free(variable.address, None);
        }
    }

    /// `None` if the module has no kernel with this symbol.
    pub fn kernel(&self, symbol: &str) -> Option<Result<Arc<Kernel>, InvalidPtx>> {
        let mut decoded = self.decoded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(kernel) = decoded.get(symbol) {
            return Some(Ok(kernel.clone()));
        }
        let limits = *self.limits.get(symbol)?;
        let parsed = ptx::Module::parse(&self.text);
        let item = parsed.index_of(symbol.as_bytes())?;
        let kernel = self.decode(&parsed, item, limits).map(Arc::new);
        if let Ok(kernel) = &kernel {
            decoded.insert(symbol.to_owned(), kernel.clone());
        }
        Some(kernel)
    }

    fn decode(
        &self,
        parsed: &ptx::Module,
        item: usize,
        mut limits: KernelLimits,
    ) -> Result<Kernel, InvalidPtx> {
        let mut linker = Linker::new(parsed, &self.variables, &self.pointed_to);
        linker.function(item);
        let mut origins = Vec::new();
        while let Some(next) = linker.next_function() {
            decode::function(&mut linker, next, &mut origins)?;
        }
        let (mut code, mut shared) = linker.finish()?;
        let symbol = parsed.items[item].name;
        let titles = shared.variables.iter_mut().map(|variable| &mut variable.title);
        twins::restore_titles(parsed, symbol, Space::Shared, titles);
        let titles = code.functions[0].locals.iter_mut().map(|variable| &mut variable.title);
        twins::restore_titles(parsed, symbol, Space::Local, titles);

        let mut lacks = BTreeSet::new();
        let mut can_release = false;
        for instruction in &code.instructions {
            match &instruction.action {
                Action::Lacking(name) => drop(lacks.insert(name.to_string())),
                Action::Fence(scope) => can_release |= *scope == Scope::Device,
                Action::Store(access, _) => can_release |= access.releases,
                Action::Atomic(atomic) => can_release |= atomic.access.releases,
                Action::Barrier(barrier) => {
                    // ptxas reserves all sixteen barriers if a register chooses among them.
                    let highest = match barrier.number {
                        Source::Constant(index) => code.constants[index as usize][0].min(15),
                        Source::Register(_) => 15,
                    };
                    limits.barriers = limits.barriers.max(highest as u32 + 1);
                }
                _ => {}
            }
        }
        limits.static_shared = shared.static_bytes;
        let own_locals = code.functions[0].locals.iter().skip(1);
        limits.stack = own_locals.fold(0, |sum, local| sum.saturating_add(local.bytes));
        let item = &parsed.items[item];
        let symbol = without_static_prefix(item.name);
        let files = parsed.files.iter().map(|(number, path)| (*number, unescape(path.as_bytes())));
        Ok(Kernel {
            name: name_or(Symbol::parse(symbol).as_ref(), symbol),
            is_twin: symbol.ends_with(guards::SUFFIX),
            registers_at_entry: registers_at_entry(item, &limits),
            limits,
            most_registers: directive(item, ".maxnreg"),
            parameters: parameters(item)?,
            lacks: lacks.into_iter().collect(),
            can_release,
            code,
            shared: shared.variables,
            dynamic_shared_start: shared.dynamic_start,
            lines: Lines { text: self.text.clone(), files: files.collect(), origins },
        })
    }
}

/// The functions that an instruction other than a call names. This reads every body, so a damaged
/// one fails the load as it does with a real driver.
fn functions_in_operands(module: &ptx::Module) -> Result<BTreeSet<usize>, InvalidPtx> {
    let mut found = BTreeSet::new();
    for item in module.items.iter().filter(|item| item.has_code()) {
        for statement in module.body(item)?.statements {
            let Statement::Instruction(instruction) = statement else { continue };
            for operand in &instruction.operands {
                if let Operand::Function(name) = operand
                    && stem_of(instruction.opcode) != "call"
                {
                    found.extend(module.index_of(name.as_bytes()));
                }
            }
        }
    }
    Ok(found)
}

/// The first value of one of a kernel's directives.
fn directive(kernel: &Item, name: &str) -> Option<u32> {
    let directive = kernel.head()?.directives.iter().find(|directive| directive.name == name)?;
    ptx::integer(directive.values.first()?)?.try_into().ok()
}

fn registers_at_entry(kernel: &Item, limits: &KernelLimits) -> Option<u32> {
    /// Each quarter of a multiprocessor has this many registers for each lane, which it gives to
    /// its warps in steps of eight.
    const PER_LANE: u64 = 512;
    if let Some(most) = directive(kernel, ".maxnreg") {
        return Some(most.min(256).next_multiple_of(8));
    }
    let threads = match limits.required_block {
        Some(shape) => shape.into_iter().fold(1, u32::saturating_mul),
        None => limits.max_threads?,
    };
    let warps = u64::from(threads.div_ceil(32)) * u64::from(directive(kernel, ".minnctapersm")?);
    Some((PER_LANE.checked_div(warps.div_ceil(4))? / 8 * 8).min(256) as u32)
}

fn parameters(kernel: &Item) -> Result<Vec<Range<usize>>, InvalidPtx> {
    let mut ranges = Vec::new();
    let mut end = 0_u64;
    for parameter in kernel.head().map_or(&[][..], |head| &head.parameters) {
        let start = end.next_multiple_of(parameter.alignment);
        end = start + parameter.bytes.unwrap_or(0);
        if end > MOST_PARAMETER_BYTES {
            let name = kernel.name;
            return Err(InvalidPtx(format!(
                "{name} has over {MOST_PARAMETER_BYTES} bytes of parameters"
            )));
        }
        ranges.push(start as usize..end as usize);
    }
    Ok(ranges)
}
