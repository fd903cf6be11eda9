//! Decides which calls are inlined, and which are kept as calls of a guarded copy.
//!
//! Inlining gives the most exact checks and the fastest ones, but a twin must grow with its
//! kernel's PTX and not with the number of calls. So each function, and each kernel, inlines:
//!
//! - the functions that the whole file calls only once, which adds no code;
//! - its cheapest other callees, up to a budget that is proportional to its own size;
//! - the functions that cannot have a copy, such as one that hands its parameter to `printf` as the
//!   format.
//!
//! A function decides once, from the leaves up, and its size then includes what it has inlined. So
//! nested calls cannot multiply, and a function's copies suit every kernel of the file.
//!
//! No decision here can be a hole, since inlined code and copies are both guarded.

use crate::analysis::inline::{self, Call, Callees, Caller, Inlining};
use crate::analysis::{Analysis, Linked, Region, noncoherent};
use crate::refusal::{Refusal, Result};
use crate::subset::function::{Function, Instruction, Kind, Space, Symbol};
use crate::subset::module::Module;
use std::collections::HashMap;
use warpsmith_arch::guards::{Reference, Referent};
use warpsmith_util::lists::sorted;

/// A function may inline this many statements, and [`BUDGET_PER_STATEMENT`] more for each of its
/// own.
const BASIC_BUDGET: usize = 600;
const BUDGET_PER_STATEMENT: usize = 2;
const DEEPEST_CALLS: usize = 64;

/// A pointer among a function's parameters whose region the caller passes. A list of these is a
/// *signature*, and a function has one copy for each signature that it is called with.
#[derive(Clone, Copy, PartialEq)]
pub struct TracedPointer {
    pub parameter: usize,
    /// Its distance in bytes from the start of that parameter.
    pub offset: u32,
    /// The state space that it points into.
    pub space: Space,
}

/// How much of a kernel the guards must see as one function, in order to check some code.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    /// The code's checks need only the bounds of plain memory, so it may be in a copy.
    Function,
    /// The code must be inlined into the kernel, since it needs more of what the launch passed.
    /// That holds for textures and tensor maps.
    Kernel,
    /// All calls of the kernel must be inlined. The code makes or uses values that the guards
    /// follow through registers, and would lose in a call: addresses in other blocks, the address
    /// of the grid's barrier, and the descriptors of `wgmma`.
    AllCalls,
}

/// What is known of a function, together with all that it calls.
#[derive(Clone, Copy)]
struct Facts {
    /// The number of its statements once it has inlined its calls.
    size: usize,
    /// The length of its longest chain of calls.
    depth: usize,
    scope: Scope,
    keeps_a_call: bool,
}

/// What a caller must know of a function that has a copy, and of all that this calls.
struct Summary<'a> {
    /// The file's variables that are among its regions.
    variables: Vec<&'a str>,
    needs_every_thread: bool,
}

/// A kernel or the copy of a function, ready to be written.
pub struct Unit<'a> {
    pub analysis: Analysis<'a>,
    /// Whether it or a callee would leave other threads waiting for ever if a thread exited.
    pub needs_every_thread: bool,
}

pub struct CallGraph<'m, 'a> {
    module: &'m Module<'a>,
    callees: Callees<'a>,
    facts: HashMap<&'a str, Facts>,
    /// `None` for a function that cannot have a copy. A function is missing until that matters.
    summaries: HashMap<&'a str, Option<Summary<'a>>>,
    /// How many calls of each function the file has. `None` until that matters.
    calls_in_file: Option<HashMap<&'a str, usize>>,
}

impl<'m, 'a> CallGraph<'m, 'a> {
    pub fn new(module: &'m Module<'a>) -> Self {
        let (callees, facts, summaries) = Default::default();
        Self { module, callees, facts, summaries, calls_in_file: None }
    }

    /// Parses a kernel and all that it calls. Returns it with the way in which to inline its calls.
    pub fn kernel(&mut self, name: &str) -> Result<(Caller<'a>, Inlining)> {
        let function = self.module.function(name)?;
        if !function.instructions().any(|instruction| instruction.kind == Kind::Calls) {
            return Ok((Caller { function, kept: Vec::new() }, Inlining::Everywhere));
        }
        let (kernel, facts) = self.decide(function, &mut Vec::new())?;
        let keeps_a_call = facts.scope < Scope::AllCalls && facts.keeps_a_call;
        Ok((kernel, if keeps_a_call { Inlining::WhereCheap } else { Inlining::Everywhere }))
    }

    /// The number of parameters of a function that a kernel calls.
    pub fn parameters_of(&self, name: &str) -> usize {
        self.callees[name].function.parameters
    }

    pub fn analyse_kernel(
        &self,
        kernel: Caller<'a>,
        inlining: Inlining,
        references: &[Reference],
    ) -> Result<Unit<'a>> {
        let function = inline::inline_calls(self.module, kernel, &self.callees, inlining)?;
        self.analyse(function, references, Vec::new())
    }

    /// Analyses the copy of a function. Its first regions are those of its signature.
    pub fn analyse_copy(&self, name: &str, signature: &[TracedPointer]) -> Result<Unit<'a>> {
        let is_traced = |index: usize, offset: u64| {
            signature.iter().any(|each| each.parameter == index && u64::from(each.offset) == offset)
        };
        let function = inline::wrapper_of(&self.callees[name].function, &is_traced);
        let wrapper = Caller { function, kept: Vec::new() };
        let mut function =
            inline::inline_calls(self.module, wrapper, &self.callees, Inlining::WhereCheap)?;
        // Nothing is known of what the caller does with the results, or with what is stored.
        noncoherent::drop_from_all(&mut function);
        let mut references = Vec::new();
        for &TracedPointer { parameter, offset, .. } in signature {
            let to = Referent::Buffer { granule: 1, is_const: false };
            references.push(Reference { parameter, offset, to });
        }
        self.analyse(function, &references, signature.iter().map(|each| each.space).collect())
    }

    fn analyse(
        &self,
        function: Function<'a>,
        references: &[Reference],
        argument_spaces: Vec<Space>,
    ) -> Result<Unit<'a>> {
        let mut kept = Vec::new();
        for instruction in function.instructions() {
            if instruction.opcode == inline::KEPT_CALL {
                kept.push(Call::of(instruction)?.callee);
            }
        }
        let mut linked = Linked { argument_spaces, variables: Vec::new() };
        let mut needs_every_thread = false;
        for name in sorted(kept) {
            let Some(summary) = &self.summaries[name] else { continue };
            linked.variables.extend_from_slice(&summary.variables);
            needs_every_thread |= summary.needs_every_thread;
        }
        let analysis = Analysis::of(self.module, function, references, &linked)?;
        needs_every_thread |= analysis.function.needs_every_thread();
        Ok(Unit { analysis, needs_every_thread })
    }

    /// `callers` are the functions that lead to this one, from the outermost.
    fn decide(
        &mut self,
        function: Function<'a>,
        callers: &mut Vec<&'a str>,
    ) -> Result<(Caller<'a>, Facts)> {
        let own_size = function.statements.len();
        let mut scope = function.instructions().map(scope_of).max().unwrap_or(Scope::Function);
        for variable in &function.variables {
            // Each copy would have a variable of its own.
            if variable.space == Space::Shared && !self.module.lifted.contains_key(variable.name) {
                scope = scope.max(Scope::Kernel);
            }
        }
        let mut facts = Facts { size: own_size, depth: 0, scope, keeps_a_call: false };
        // Each callee, with the number of statements that inlining all its calls would add.
        let mut costs = HashMap::new();
        callers.push(function.name);
        for name in self.called_by(&function)? {
            let of_callee = self.visit(name, callers)?;
            facts.depth = facts.depth.max(of_callee.depth + 1);
            facts.scope = facts.scope.max(of_callee.scope);
            let cost: &mut usize = costs.entry(name).or_default();
            *cost = cost.saturating_add(of_callee.size);
        }
        callers.pop();
        if facts.depth > DEEPEST_CALLS {
            return Err(too_deep());
        }

        let mut budget = BASIC_BUDGET + BUDGET_PER_STATEMENT * own_size;
        let mut kept = Vec::new();
        for (cost, name) in sorted(costs.iter().map(|(name, cost)| (*cost, *name))) {
            if cost <= budget {
                budget -= cost;
            } else if !self.is_called_once(name) && self.can_be_copied(name) {
                kept.push(name);
                facts.keeps_a_call = true;
                continue;
            }
            facts.keeps_a_call |= self.facts[name].keeps_a_call;
            facts.size = facts.size.saturating_add(cost);
        }
        Ok((Caller { function, kept }, facts))
    }

    fn visit(&mut self, name: &'a str, callers: &mut Vec<&'a str>) -> Result<Facts> {
        if let Some(known) = self.facts.get(name) {
            return Ok(*known);
        }
        if callers.contains(&name) {
            return Err(Refusal::new("it has a recursive call, whose stack could overflow"));
        }
        if callers.len() > DEEPEST_CALLS {
            return Err(too_deep());
        }
        let mut function = self.module.function(name)?;
        inline::prepare_callee(&mut function);
        let (callee, facts) = self.decide(function, callers)?;
        self.callees.insert(name, callee);
        self.facts.insert(name, facts);
        Ok(facts)
    }

    /// The callee of each of a function's calls, but for `printf` and `assert`.
    fn called_by(&self, function: &Function<'a>) -> Result<Vec<&'a str>> {
        let mut names = Vec::new();
        for instruction in function.instructions().filter(|each| each.kind == Kind::Calls) {
            let call = Call::of(instruction)?;
            if !call.is_a_system_call(self.module) {
                names.push(call.callee);
            }
        }
        Ok(names)
    }

    fn is_called_once(&mut self, name: &str) -> bool {
        if self.calls_in_file.is_none() {
            let mut counts = HashMap::new();
            for caller in self.module.defined() {
                // A function that guards refuse is in no twin, so its calls do not count.
                let Ok(caller) = self.module.function(caller) else { continue };
                for callee in self.called_by(&caller).unwrap_or_default() {
                    *counts.entry(callee).or_default() += 1;
                }
            }
            self.calls_in_file = Some(counts);
        }
        self.calls_in_file.as_ref().is_some_and(|counts| counts.get(name) == Some(&1))
    }

    fn can_be_copied(&mut self, name: &'a str) -> bool {
        if !self.summaries.contains_key(name) {
            let summary = self.summarize(name);
            self.summaries.insert(name, summary);
        }
        self.summaries[name].is_some()
    }

    fn summarize(&self, name: &str) -> Option<Summary<'a>> {
        let function = &self.callees[name].function;
        if self.facts[name].scope > Scope::Function || !inline::can_be_marshalled(function) {
            return None;
        }
        let Unit { analysis, needs_every_thread } = self.analyse_copy(name, &[]).ok()?;
        // Only a kernel can address its own parameters in their state space.
        if analysis.unproven.iter().flatten().any(|access| access.space == Space::Parameter) {
            return None;
        }
        // The text for a `%s` may be a literal that only the caller names.
        if analysis.requirements.iter().any(|of_statement| !of_statement.is_empty()) {
            return None;
        }
        let mut variables = Vec::new();
        for region in &analysis.regions.all {
            if let Region::Variable { symbol: Symbol::OfFile(name), .. } = region {
                variables.push(*name);
            }
        }
        Some(Summary { variables, needs_every_thread })
    }
}

fn too_deep() -> Refusal {
    Refusal::new(format!("its calls are nested more than {DEEPEST_CALLS} deep"))
}

/// An instruction that is not listed here is checked only within a kernel.
fn scope_of(instruction: &Instruction) -> Scope {
    if instruction.is_of_a_warpgroup() || instruction.finds_the_grid_barrier() {
        return Scope::AllCalls;
    }
    let has_any = |parts: &[&str]| parts.iter().any(|part| instruction.opcode.contains(part));
    let is_plain = match instruction.stem() {
        "mapa" => return Scope::AllCalls,
        "cp" => !has_any(&["bulk", "mbarrier"]),
        "ld" | "ldu" | "st" | "atom" | "red" | "prefetch" | "prefetchu" | "fence" => {
            !has_any(&["::cluster", "async", "bulk", "tensormap"])
        }
        "ldmatrix" | "stmatrix" | "wmma" | "mma" | "movmatrix" | "shfl" | "vote" | "match"
        | "redux" | "activemask" | "elect" | "bar" | "barrier" | "membar" | "nanosleep"
        | "pmevent" | "griddepcontrol" => true,
        _ => matches!(
            instruction.kind,
            Kind::Computes | Kind::Branches | Kind::Calls | Kind::Returns | Kind::Stops
        ),
    };
    if is_plain { Scope::Function } else { Scope::Kernel }
}
