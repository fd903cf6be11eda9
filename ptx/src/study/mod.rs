//! A kernel as one flat function, and all that is known of it.

mod assumptions;
mod clipped;
mod definitions;
mod externals;
mod flow;
mod inline;
mod kept;
mod locals;
mod products;
mod ranges;
mod regions;
mod slots;
mod trace;

pub(crate) use clipped::Update;
pub(crate) use definitions::Definitions;
pub(crate) use flow::Flow;
pub(crate) use locals::Zeroing;
pub use regions::{Buffer, is_text};
pub(crate) use regions::{Region, Regions, Size};
pub(crate) use trace::{Choice, Target, Trace};

use crate::refusal::{Refusal, Result};
use crate::syntax::accesses::{self, Access, Extent};
use crate::syntax::model::{Base, Function, Kind, Register, Space};
use crate::syntax::module::Module;
use ranges::Ranges;

/// ptxas takes a minute for this many, beyond those that a few regions need.
const MOST_COMPARISONS: usize = 20_000;
const FEW_REGIONS: usize = 8;
/// The PTX manual, under `ldmatrix`: up to this target, all lanes must have valid addresses.
const LAST_TO_READ_ALL_ROWS: u32 = 75;

pub(crate) struct Study<'a> {
    pub function: Function<'a>,
    pub flow: Flow,
    pub definitions: Definitions,
    pub regions: Regions<'a>,
    pub trace: Trace,
    pub zeroing: Zeroing,
    /// For each block, in order, its accesses that are not proved to stay within a variable.
    pub doubtful: Vec<Vec<Doubtful>>,
}

/// An access that needs a check.
#[derive(Clone, Copy)]
pub(crate) struct Doubtful {
    /// The index of its statement.
    pub at: usize,
    pub register: Register,
    pub offset: i64,
    pub space: Space,
    pub is_write: bool,
    pub extent: Extent,
}

impl<'a> Study<'a> {
    pub fn of(module: &Module<'a>, kernel: &str, buffers: &[Buffer]) -> Result<Self> {
        let mut function = inline::flatten(module, kernel)?;
        clipped::copy_pointers(&mut function);
        products::move_to_their_sums(&mut function);
        let flow = Flow::of(&function);
        let definitions = Definitions::of(&function, &flow);
        let regions = Regions::of(module, &function, buffers)?;
        let ranges = Ranges::of(&function, &flow, &definitions);
        let trace = Trace::of(&function, &flow, &regions, &ranges);
        let mut doubtful = vec![Vec::new(); flow.blocks.len()];
        for block in &flow.order {
            for at in flow.blocks[*block].clone() {
                let Some(instruction) = function.instruction(at) else { continue };
                if matches!(instruction.kind, Kind::Calls) {
                    externals::check(module, &function, flow.blocks[*block].start..at, &ranges)?;
                }
                for access in accesses::of(instruction)? {
                    let Access { base, offset, space, is_write, .. } = access;
                    let extent = match access.extent {
                        Extent::InLanes { bytes, .. }
                            if module.capability <= LAST_TO_READ_ALL_ROWS =>
                        {
                            Extent::Aligned(bytes)
                        }
                        other => clipped::word(instruction, &access, &function, &definitions)
                            .map_or(other, Extent::Clipped),
                    };
                    match base {
                        _ if ranges.proves(&access, module, &function) => {}
                        Base::Register(register) if !is_write || space != Space::Parameter => {
                            doubtful[*block].push(Doubtful {
                                at,
                                register,
                                offset,
                                space,
                                is_write,
                                extent,
                            });
                        }
                        _ => {
                            let opcode = &instruction.opcode;
                            return Err(Refusal::new(format!(
                                "its `{opcode}` always misses its variable"
                            )));
                        }
                    }
                }
            }
        }
        let zeroing = Zeroing::of(&function, &flow);
        let study = Self { function, flow, definitions, regions, trace, zeroing, doubtful };
        let untraced = study.untraced();
        kept::check(&study.function, &study.regions, &study.trace, &untraced)?;
        study.check_size(untraced.len()).map(|()| study)
    }

    /// The address and space of each access that cannot be traced.
    fn untraced(&self) -> Vec<(Register, Space)> {
        let mut found = Vec::new();
        for Doubtful { register, space, .. } in self.doubtful.iter().flatten() {
            if self.trace.target(*register, *space, &self.regions) == Target::Anywhere {
                found.push((*register, *space));
            }
        }
        found
    }

    /// An access that cannot be traced is compared with every region.
    fn check_size(&self, untraced: usize) -> Result<()> {
        let regions = self.regions.all.len();
        if untraced * regions.saturating_sub(FEW_REGIONS) > MOST_COMPARISONS {
            return Err(Refusal::new(format!(
                "{untraced} of its accesses cannot be traced, which is too many for its {regions} buffers and variables"
            )));
        }
        Ok(())
    }
}
