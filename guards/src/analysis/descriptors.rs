//! Moves the arithmetic that makes matrix descriptors ahead of the `wgmma.fence` before it.
//!
//! Compilers put that arithmetic between the products, but the checks of all descriptors must come
//! before the fence, or ptxas would serialize the products.
//!
//! ```text
//! wgmma.fence;                becomes   add.s64 next, first, 2;
//! wgmma.mma_async .., first;            wgmma.fence;
//! add.s64 next, first, 2;               wgmma.mma_async .., first;
//! wgmma.mma_async .., next;             wgmma.mma_async .., next;
//! ```
//!
//! This pass runs before every analysis, so a mistake in it could change results but not be a hole.

use crate::subset::function::{Function, Instruction, Kind, Operand, Statement};

pub fn hoist(kernel: &mut Function) {
    // These are the statements from the last fence on that stay behind it, and the number of that
    // fence for each register that they read or write.
    let mut behind = Vec::new();
    let mut read_after = vec![0; kernel.registers.len()];
    let mut written_after = vec![0; kernel.registers.len()];
    let mut fence = 0;
    for statement in std::mem::take(&mut kernel.statements) {
        let instruction = match &statement {
            Statement::Instruction(first) if first.is_a_warpgroup_fence() => {
                kernel.statements.append(&mut behind);
                fence += 1;
                first
            }
            Statement::Instruction(next) if !behind.is_empty() && continues_the_products(next) => {
                next
            }
            _ => {
                kernel.statements.append(&mut behind);
                kernel.statements.push(statement);
                continue;
            }
        };
        let mut stays = !is_integer_arithmetic(instruction);
        instruction.each_read(&mut |register| stays |= written_after[register.index] == fence);
        instruction.each_written(&mut |register| {
            stays |= written_after[register.index] == fence || read_after[register.index] == fence
        });
        if stays {
            instruction.each_read(&mut |register| read_after[register.index] = fence);
            instruction.each_written(&mut |register| written_after[register.index] = fence);
            behind.push(statement);
        } else {
            kernel.statements.push(statement);
        }
    }
    kernel.statements.append(&mut behind);
}

fn continues_the_products(instruction: &Instruction) -> bool {
    instruction.is_a_warpgroup_product()
        || matches!(instruction.kind, Kind::Computes | Kind::Accesses { .. })
}

/// Whether an instruction computes on integers, and uses neither the carry flag nor a clock.
fn is_integer_arithmetic(instruction: &Instruction) -> bool {
    let is_a_clock = |operand: &Operand| matches!(operand, Operand::Special(name) if name.contains("clock") || name.contains("timer"));
    instruction.kind == Kind::Computes
        && matches!(instruction.opcode.as_bytes(), [.., b's' | b'u' | b'b', b'1' | b'3' | b'6', _])
        && !instruction.opcode.contains(".cc")
        && !matches!(instruction.stem(), "addc" | "subc" | "madc")
        && !instruction.operands.iter().any(is_a_clock)
}
