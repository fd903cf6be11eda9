//! Lists what each instruction requires beyond the checks that `plan` places.
//!
//! `plan` merges and moves the checks of ordinary accesses. A [`Requirement`] is checked right
//! before its instruction: it is about an operand that is no address, or about an access that may
//! reach memory which is no region of the thread's own block.
//!
//! The analyses only narrow down what an operand is compared with, and each candidate is something
//! that the launch passed or the kernel owns. So a mistake in them is a false alarm, and no hole.

use super::ancestry;
use super::control_flow::ControlFlowGraph;
use super::definitions::Definitions;
use super::intervals::{AddressKind, Interval, Intervals};
use super::provenance::{Provenance, RegionSet, regions_in};
use super::regions::{Region, Regions};
use crate::refusal::{Refusal, Result};
use crate::subset::accesses::{Access, Extent};
use crate::subset::copies::{self, MapUse};
use crate::subset::function::{
    Base, Function, Instruction, Kind, Operand, Register, Space, Symbol,
};
use crate::subset::handles::{self, HandleUse};
use crate::subset::products::{self, Matrix};
use warpsmith_arch::guards::Referent;

/// How many earlier requirements are searched for one that covers another.
const MOST_SEARCHED: usize = 32;

/// An access to the address `register + offset` that is not proved to stay within a variable.
#[derive(Clone, Copy)]
pub struct UnprovenAccess {
    /// The index of the statement that makes the access.
    pub at: usize,
    pub register: Register,
    pub offset: i64,
    pub space: Space,
    pub is_write: bool,
    pub extent: Extent,
}

impl UnprovenAccess {
    /// `named_addresses` has moved each address that a check could accept into a register. So an
    /// access that still names its variable can never pass, and neither can a write to a parameter.
    pub fn of(instruction: &Instruction, at: usize, access: &Access) -> Result<Self> {
        let Access { offset, space, is_write, extent, .. } = *access;
        match access.base {
            Base::Register(register) if !is_write || space != Space::Parameter => {
                Ok(Self { at, register, offset, space, is_write, extent })
            }
            _ => Err(Refusal::new(format!(
                "its `{}` always misses its variable",
                instruction.opcode
            ))),
        }
    }
}

/// Where an access may lie, other than in a region.
#[derive(Clone, Copy, PartialEq)]
pub struct Reach {
    /// It may lie in the copy of a shared variable that another block of the cluster has.
    pub other_blocks: bool,
    /// It may be the barrier of `grid.sync()`.
    pub grid_barrier: bool,
}

impl Reach {
    pub const REGIONS: Self = Self { other_blocks: false, grid_barrier: false };
}

/// An instruction's accesses come last in its list, since a tile's size follows from its map.
pub enum Requirement<'a> {
    /// The map must be one of the references in `maps`, which must allow this use. `is_certain`
    /// says that there is one of them, and that the address is proved to be its own.
    Map {
        used: MapUse,
        maps: RegionSet,
        is_certain: bool,
    },
    /// The mask of a multicast must name only blocks of the cluster.
    Blocks(Operand<'a>),
    /// The handle must be that of one of these references.
    Handle(HandleUse, RegionSet),
    /// The matrix must lie in one of these shared variables.
    Matrix(Matrix, RegionSet),
    /// The block must have all 128 threads of this thread's warpgroup.
    WholeWarpgroup,
    /// The address must lie in one of these string literals.
    Literal(Register, RegionSet),
    Access(UnprovenAccess, Reach),
}

/// The requirements that need a check only once on any path. Each has its basic block, and is the
/// use of a handle, or `None` for a whole warpgroup.
#[derive(Default)]
pub struct Dominating(Vec<(usize, Option<HandleUse>)>);

impl Dominating {
    /// Whether an earlier check has surely established a requirement. If not, this notes that it
    /// will be checked. A handle must have a unique definition, which dominates the earlier check,
    /// and so cannot run again unless that does too.
    pub fn covers(
        &mut self,
        requirement: &Requirement,
        instruction: &Instruction,
        block: usize,
        cfg: &ControlFlowGraph,
        definitions: &Definitions,
    ) -> bool {
        let fact = match *requirement {
            Requirement::Handle(used, _) if definitions.unique(used.handle).is_some() => Some(used),
            Requirement::WholeWarpgroup => None,
            _ => return false,
        };
        let recent = &self.0[self.0.len().saturating_sub(MOST_SEARCHED)..];
        let is_covered =
            recent.iter().any(|(earlier, known)| *known == fact && cfg.dominates(*earlier, block));
        if !is_covered && instruction.condition.is_none() {
            self.0.push((block, fact));
        }
        is_covered
    }
}

/// Finds the requirements of a kernel's instructions.
pub struct Finder<'s, 'a> {
    regions: &'s Regions<'a>,
    provenance: &'s Provenance,
    intervals: &'s Intervals<'a>,
    /// For each register, a set that is not empty if it may come from `mapa`. The list is empty if
    /// the kernel has no `mapa`.
    from_mapa: Vec<RegionSet>,
    /// For each register, the shared variables whose address it may be computed from. The list is
    /// empty if the kernel has no `wgmma`.
    from_variables: Vec<RegionSet>,
    shared_variables: RegionSet,
    syncs_grid: bool,
}

impl<'s, 'a> Finder<'s, 'a> {
    pub fn new(
        function: &Function<'a>,
        regions: &'s Regions<'a>,
        provenance: &'s Provenance,
        intervals: &'s Intervals<'a>,
    ) -> Self {
        let shared_variables = regions
            .those(&|region| matches!(region, Region::Variable { space: Space::Shared, .. }));
        let (mut has_mapa, mut has_products) = (false, false);
        for instruction in function.instructions() {
            has_mapa |= instruction.opcode.starts_with("mapa");
            has_products |= instruction.is_a_warpgroup_product();
        }
        let (mut from_mapa, mut from_variables) = (Vec::new(), Vec::new());
        if has_mapa {
            from_mapa = ancestry::of(function, &|each| (each.stem() == "mapa").into());
        }
        if has_products {
            from_variables = ancestry::of(function, &|each| {
                let Some(Operand::Symbol(symbol)) = each.operands.get(1) else { return 0 };
                regions.of_symbol(*symbol).map_or(0, only) & shared_variables
            });
        }
        let syncs_grid = function.instructions().any(Instruction::finds_the_grid_barrier);
        Self {
            regions,
            provenance,
            intervals,
            from_mapa,
            from_variables,
            shared_variables,
            syncs_grid,
        }
    }

    /// The requirements of an instruction's operands other than addresses. `accesses::of` has
    /// accepted the instruction.
    pub fn of_operands(&self, instruction: &Instruction<'a>) -> Result<Vec<Requirement<'a>>> {
        let mut found = Vec::new();
        if instruction.is_of_a_warpgroup() && !instruction.ends_a_stage() {
            for matrix in products::matrices_of(instruction).unwrap_or_default() {
                let variables = match self.from_variables[matrix.descriptor.index] {
                    0 => self.shared_variables,
                    known => known,
                };
                found.push(Requirement::Matrix(matrix, variables));
            }
            found.push(Requirement::WholeWarpgroup);
        } else if !matches!(instruction.kind, Kind::Accesses { .. }) {
            return Ok(found);
        } else if copies::is_one(instruction)
            && let Some(transfer) = copies::of(instruction)
        {
            if let Some(used) = transfer.map {
                found.push(self.of_map(used)?);
            }
            if let Some(mask) = transfer.blocks {
                found.push(Requirement::Blocks(mask.clone()));
            }
        } else if handles::is_one(instruction)
            && let Some(used) = handles::of(instruction)
        {
            found.push(self.of_handle(used)?);
        }
        Ok(found)
    }

    /// Where an access through this register may lie.
    pub fn reach(&self, instruction: &Instruction, access: &Access, address: Register) -> Reach {
        let is_untraced = self.provenance.regions_of(address).is_none();
        let is_from_mapa = self.from_mapa.get(address.index).map(|marks| *marks != 0);
        let grid_barrier = self.syncs_grid
            && is_untraced
            && is_from_mapa != Some(true)
            && access.extent == Extent::Aligned(4)
            && matches!(access.space, Space::Generic | Space::Global)
            && ["atom.", "ld.acquire.", "ld.volatile."]
                .iter()
                .any(|start| instruction.opcode.starts_with(start));
        let other_blocks = access.may_be_remote && is_from_mapa.is_some_and(|is| is || is_untraced);
        Reach { other_blocks, grid_barrier }
    }

    fn of_map(&self, used: MapUse) -> Result<Requirement<'a>> {
        let all = self.regions.of_references(Referent::TensorMap);
        if let Some(Interval { base: Some(base), min, max }) =
            self.intervals.of_operand(&Operand::Register(used.address))
            && let Symbol::Own(parameter) = base.symbol
            && base.kind == AddressKind::Generic(Space::Parameter)
            && min == max
            && let Some(map) = self.regions.of_parameter(parameter, min)
            && all & only(map) != 0
        {
            return Ok(Requirement::Map { used, maps: only(map), is_certain: true });
        }
        let mut maps = all;
        if let Some(origins) = self.provenance.regions_of(used.address) {
            for map in regions_in(all) {
                let parameter = Symbol::Own(self.regions.references[map].parameter);
                if self.regions.of_symbol(parameter).map_or(0, only) & origins == 0 {
                    maps &= !only(map);
                }
            }
        }
        if maps == 0 {
            return Err(Refusal::new(
                "it uses a tensor map that is not a `CUtensorMap` in a `__grid_constant__` parameter",
            ));
        }
        Ok(Requirement::Map { used, maps, is_certain: false })
    }

    fn of_handle(&self, used: HandleUse) -> Result<Requirement<'a>> {
        let origins = self.provenance.regions_of(used.handle).unwrap_or(RegionSet::MAX);
        match self.regions.of_references(used.to) & origins {
            0 => Err(Refusal::new("it uses a texture or surface that is not among its parameters")),
            references => Ok(Requirement::Handle(used, references)),
        }
    }
}

/// The set with just this region. It is empty if the region has no bit.
fn only(region: usize) -> RegionSet {
    RegionSet::checked_shl(1, region as u32).unwrap_or(0)
}
