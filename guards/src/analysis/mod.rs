//! Analyses a kernel, or the copy of a function, and lists the accesses that need a check.
//!
//! `normalize`, `fetches` and `warpgroups` change the function. The analyses then only read it, so a
//! statement's index, which is always called `at`, identifies that statement from there on.
//!
//! Every access of a reachable basic block is either proved to lie within a variable, listed in
//! [`Analysis::unproven`] or [`Analysis::requirements`], or a reason to refuse the kernel. The twin
//! omits unreachable blocks.

mod ancestry;
mod call_parameters;
mod contraction;
mod control_flow;
mod definitions;
mod descriptors;
mod fetches;
mod format;
pub(crate) mod inline;
mod intervals;
mod named_addresses;
pub(crate) mod noncoherent;
mod normalize;
mod provenance;
mod regions;
mod requirements;
mod subword;
mod system_calls;
mod undefined_behavior;
mod warpgroups;
mod zeroing;

pub(crate) use inline::{ASSERT, PRINTF};
pub(crate) use provenance::{Candidates, RegionSet, Tag, loaded_references, regions_in};
pub(crate) use regions::{Linked, Region, Size};
pub(crate) use requirements::{Reach, Requirement, UnprovenAccess};
pub(crate) use subword::Update;

use crate::refusal::{Refusal, Result};
use crate::subset::accesses::{self, Extent};
use crate::subset::function::{Function, Instruction, Kind, Register, Space, Symbol};
use crate::subset::module::Module;
use control_flow::ControlFlowGraph;
use definitions::Definitions;
use intervals::Intervals;
use normalize::normalize;
use provenance::Provenance;
use regions::Regions;
use requirements::{Dominating, Finder};
use std::ops::Range;
use subword::SubwordAtomics;
use warpsmith_arch::guards::Reference;
use zeroing::Zeroing;

/// The limit on comparisons of untraced accesses with regions, since ptxas takes a minute for this
/// many. An access is *untraced* if the region of its pointer is unknown, so it is compared with
/// every region. Comparisons with the first [`UNCOUNTED_REGIONS`] do not count.
const MOST_COMPARISONS: usize = 20_000;
const UNCOUNTED_REGIONS: usize = 8;
/// Up to this compute capability, every lane must give `ldmatrix` a valid address, even a lane that
/// names no row. The PTX ISA manual says so under `ldmatrix`.
const LAST_TO_READ_ALL_ROWS: u32 = 75;

pub(crate) struct Analysis<'a> {
    /// The normalized kernel, which the other fields describe.
    pub function: Function<'a>,
    pub cfg: ControlFlowGraph,
    pub definitions: Definitions,
    pub regions: Regions<'a>,
    pub intervals: Intervals<'a>,
    pub provenance: Provenance,
    pub zeroing: Zeroing,
    /// For each basic block, the accesses that need a check, in the order of their statements.
    pub unproven: Vec<Vec<UnprovenAccess>>,
    /// For each statement, what is checked right before it, whatever `plan` decides.
    pub requirements: Vec<Vec<Requirement<'a>>>,
}

/// The values of [`Analysis::unproven`] and [`Analysis::requirements`].
type Checks<'a> = (Vec<Vec<UnprovenAccess>>, Vec<Vec<Requirement<'a>>>);

impl<'a> Analysis<'a> {
    /// `function` is a kernel or the copy of a function, as `inline` returns it.
    pub fn of(
        module: &Module<'a>,
        function: Function<'a>,
        references: &[Reference],
        linked: &Linked<'a>,
    ) -> Result<Self> {
        let mut function = normalize(module, function)?;
        fetches::pin_critical_values(&mut function);
        warpgroups::prepare(&mut function)?;
        let cfg = ControlFlowGraph::of(&function);
        let definitions = Definitions::of(&function, &cfg);
        let regions = Regions::of(module, &function, references, linked)?;
        let intervals = Intervals::of(&function, &cfg, &definitions);
        let provenance = Provenance::of(&function, &cfg, &regions, &intervals);
        let zeroing = Zeroing::of(&function, &cfg);
        let (unproven, requirements) = (Vec::new(), Vec::new());
        let mut analysis = Self {
            function,
            cfg,
            definitions,
            regions,
            intervals,
            provenance,
            zeroing,
            unproven,
            requirements,
        };
        (analysis.unproven, analysis.requirements) = analysis.find_checks(module)?;
        Ok(analysis)
    }

    /// The regions that an address in this register is compared with.
    pub fn candidates(&self, address: Register, space: Space) -> Candidates {
        self.provenance.candidates(address, space, &self.regions)
    }

    /// Refuses a kernel whose untraced accesses would make its twin too large, or stop it wrongly.
    /// `pointer_variables` are the file's variables whose type may hold a pointer.
    /// `in_a_callee` says that a function which is not inlined has an untraced access.
    pub fn check_untraced_accesses(
        &self,
        pointer_variables: &[String],
        in_a_callee: bool,
    ) -> Result<()> {
        let (mut untraced, mut may_reach_a_buffer) = (0, in_a_callee);
        let mut count = |access: &UnprovenAccess| {
            if self.candidates(access.register, access.space) == Candidates::Untraced {
                untraced += 1;
                may_reach_a_buffer |= matches!(access.space, Space::Generic | Space::Global);
            }
        };
        for access in self.unproven.iter().flatten() {
            count(access);
        }
        for requirement in self.requirements.iter().flatten() {
            if let Requirement::Access(access, Reach { grid_barrier: false, .. }) = requirement {
                count(access);
            }
        }
        // Each untraced access is compared with every region.
        let regions = self.regions.all.len();
        if untraced * regions.saturating_sub(UNCOUNTED_REGIONS) > MOST_COMPARISONS {
            return Err(Refusal::new(format!(
                "{untraced} of its accesses cannot be traced, which is too many for its {regions} buffers and variables"
            )));
        }
        // The host or an earlier kernel put the pointer into such a variable, so it may well lead
        // to a buffer that this launch was not given. Guards would stop a correct kernel there.
        for name in pointer_variables {
            if may_reach_a_buffer && self.regions.of_symbol(Symbol::OfFile(name)).is_some() {
                return Err(Refusal::new(format!(
                    "it may follow a pointer that is kept in the variable `{name}`, whose buffer has no known length"
                )));
            }
        }
        Ok(())
    }

    /// Examines every reachable instruction.
    fn find_checks(&self, module: &Module<'a>) -> Result<Checks<'a>> {
        let Self { function, cfg, definitions, regions, intervals, provenance, .. } = self;
        let subword_atomics = SubwordAtomics::new(function, definitions);
        let finder = Finder::new(function, regions, provenance, intervals);
        let mut established = Dominating::default();
        let mut unproven = vec![Vec::new(); cfg.blocks.len()];
        let mut requirements: Vec<Vec<Requirement>> = Vec::new();
        requirements.resize_with(function.statements.len(), Vec::new);
        for &block in &cfg.reverse_postorder {
            for at in cfg.blocks[block].clone() {
                let Some(instruction) = function.instruction(at) else { continue };
                if instruction.kind == Kind::Calls && instruction.opcode != inline::KEPT_CALL {
                    self.verify_system_call(
                        module,
                        instruction,
                        cfg.blocks[block].start..at,
                        &mut requirements,
                    )?;
                }
                let accesses = accesses::of(instruction)?;
                for requirement in finder.of_operands(instruction)? {
                    if !established.covers(&requirement, instruction, block, cfg, definitions) {
                        requirements[at].push(requirement);
                    }
                }
                for access in accesses {
                    if intervals.proves_in_bounds(&access, module, function) {
                        continue;
                    }
                    let mut found = UnprovenAccess::of(instruction, at, &access)?;
                    let reach = finder.reach(instruction, &access, found.register);
                    if reach != Reach::REGIONS
                        || matches!(access.extent, Extent::Bulk(_) | Extent::Tile)
                    {
                        requirements[at].push(Requirement::Access(found, reach));
                        continue;
                    }
                    if let Extent::InLanes { bytes, .. } = access.extent
                        && module.capability <= LAST_TO_READ_ALL_ROWS
                    {
                        found.extent = Extent::Aligned(bytes);
                    } else if let Some(word) = subword_atomics.word_of(instruction, &access) {
                        found.extent = Extent::Clipped(word);
                    }
                    unproven[block].push(found);
                }
            }
        }
        Ok((unproven, requirements))
    }

    /// Verifies a call of `assert` or `printf`, and gives each store of a text for `%s` its
    /// requirement. `before` has the statements of the call's basic block up to the call.
    fn verify_system_call(
        &self,
        module: &Module<'a>,
        call: &Instruction<'a>,
        before: Range<usize>,
        requirements: &mut [Vec<Requirement<'a>>],
    ) -> Result<()> {
        let Self { function, regions, intervals, provenance, .. } = self;
        let statements = &function.statements[before.clone()];
        for text in system_calls::verify(call, statements, module, function, intervals)? {
            let literals = system_calls::literals_of(text.pointer, module, regions, provenance)?;
            requirements[before.start + text.position]
                .push(Requirement::Literal(text.pointer, literals));
        }
        Ok(())
    }
}
