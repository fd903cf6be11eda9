//! Decides which local variables a twin zeroes, and where.
//!
//! ptxas treats a load from local memory that nothing has stored as undefined, and may give each
//! use of it other bits. A check could then pass for one address while its access goes to another.
//! So it would be a hole if a load could come before all that it can reach has been written.
//!
//! A load can reach the variable that it names. Through a register, it can reach any local variable
//! whose address is taken, and its check keeps it out of all others. So can a function that is not
//! inlined. Shared memory needs no zeroing: other threads may write to it, so ptxas really loads
//! it.

use super::control_flow::ControlFlowGraph;
use super::inline::KEPT_CALL;
use crate::subset::accesses::{self, Access};
use crate::subset::function::{Base, Function, Kind, Operand, Space, Symbol};

/// The limit on lazily zeroed variables times the blocks that zero them, which bounds the size of
/// that code. Beyond it, all variables are zeroed at the kernel's start.
const MOST_LAZY_COPIES: usize = 64;

#[derive(Default)]
pub struct Zeroing {
    /// The variables that are zeroed as the kernel starts. Most are only accessed by name, so ptxas
    /// keeps them in registers and drops each zero that is never read.
    pub eager: Vec<usize>,
    /// The variables whose address is taken. They stay in memory and often serve only a rare path,
    /// like the array that `sinf` uses for huge angles. So they are zeroed when a thread first
    /// enters one of `lazy_blocks`.
    pub lazy: Vec<usize>,
    /// Basic blocks, one of which dominates each access that may reach a variable in `lazy`.
    pub lazy_blocks: Vec<usize>,
}

impl Zeroing {
    pub fn of(function: &Function, cfg: &ControlFlowGraph) -> Self {
        if !function.variables.iter().any(|variable| variable.space == Space::Local) {
            return Self::default();
        }
        let is_address_taken = address_taken_locals(function);
        let mut is_loaded_by_name = vec![false; function.variables.len()];
        let mut loading_blocks = Vec::new();
        let mut lazy_blocks: Vec<usize> = Vec::new();
        for &block in &cfg.reverse_postorder {
            let (mut needs_zeroing, mut may_load) = (false, false);
            for at in cfg.blocks[block].clone() {
                let Some(instruction) = function.instruction(at) else { continue };
                if instruction.opcode == KEPT_CALL {
                    (needs_zeroing, may_load) = (true, true);
                }
                for Access { base, space, .. } in accesses::of(instruction).unwrap_or_default() {
                    let loads = instruction.stem() != "st";
                    let may_reach_address_taken = match base {
                        Base::Symbol(Symbol::Own(variable)) => {
                            is_loaded_by_name[variable] |= loads;
                            is_address_taken[variable]
                        }
                        Base::Symbol(Symbol::OfFile(_)) => false,
                        Base::Register(_) => space == Space::Local || space.is_generic(),
                    };
                    // A store counts too, since zeroing after it would erase its value.
                    needs_zeroing |= may_reach_address_taken;
                    may_load |= may_reach_address_taken && loads;
                }
            }
            if may_load {
                loading_blocks.push(block);
            }
            // The list stops growing once it is over the limit, since all variables are then zeroed
            // at the start and the list is not used.
            if needs_zeroing
                && lazy_blocks.len() <= MOST_LAZY_COPIES
                && !lazy_blocks.iter().any(|earlier| cfg.dominates(*earlier, block))
            {
                lazy_blocks.push(block);
            }
        }

        let (mut eager, mut lazy) = (Vec::new(), Vec::new());
        for (index, variable) in function.variables.iter().enumerate() {
            if is_address_taken[index] && !loading_blocks.is_empty() {
                lazy.push(index);
            } else if variable.space == Space::Local && is_loaded_by_name[index] {
                eager.push(index);
            }
        }
        // A rare path loads what it has stored. A path that only stores feeds some other one, so the
        // variable is in wide use, and testing the flag in its loops would cost more than zeroing.
        let only_stores =
            |first: &usize| !loading_blocks.iter().any(|block| cfg.dominates(*first, *block));
        if lazy.len() * lazy_blocks.len() > MOST_LAZY_COPIES || lazy_blocks.iter().any(only_stores)
        {
            eager.append(&mut lazy);
        }
        Self { eager, lazy, lazy_blocks }
    }
}

/// For each variable, whether it is local and the kernel takes its address.
fn address_taken_locals(function: &Function) -> Vec<bool> {
    let mut is_address_taken = vec![false; function.variables.len()];
    for instruction in function.instructions() {
        if matches!(instruction.kind, Kind::Calls) {
            continue;
        }
        for operand in &instruction.operands {
            let elements = match operand {
                Operand::Several(_, elements) => &elements[..],
                single => std::slice::from_ref(single),
            };
            for element in elements {
                if let Operand::Symbol(Symbol::Own(index)) = element {
                    is_address_taken[*index] = function.variables[*index].space == Space::Local;
                }
            }
        }
    }
    is_address_taken
}
