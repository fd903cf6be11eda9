//! Prepares a kernel that uses `wgmma` or `setmaxnreg`, and refuses one that may use an accumulator
//! while a product is still *in flight*.
//!
//! `wgmma.mma_async` writes its accumulators at some time before the `wgmma.wait_group` that covers
//! it. An address or a loop's bound that came from one meanwhile could change between a check and
//! its access. So no other instruction may touch a register that is in flight, which the PTX ISA
//! manual forbids anyway. A forward data-flow analysis proves that, by counting commits as
//! `wait_group` does.
//!
//! Nor may a check read an accumulator early. So each wait is followed by a write to the registers
//! that it covers, under a predicate that is false. ptxas drops those writes, but no later stage
//! takes the register to hold the same value before the wait as after it.

use super::control_flow::ControlFlowGraph;
use super::descriptors;
use crate::refusal::{Refusal, Result};
use crate::subset::function::{
    Condition, Function, Instruction, Kind, Operand, Register, Statement, Type,
};

/// Sets of accumulators, with a bit for each. The first set is not yet committed. The one at index
/// `n + 1` is committed, and at least `n` more commits have followed.
type InFlight = [u64; 9];

/// The changes leave the kernel's results as they are.
pub fn prepare(kernel: &mut Function) -> Result<()> {
    if !kernel.instructions().any(Instruction::is_of_a_warpgroup) {
        return Ok(());
    }
    // Without a limit on the kernel's registers, ptxas ignores `setmaxnreg`. It must not come to
    // life under the limit that the twin then gets, since its counts would not add up.
    if !kernel.directives.contains(".maxnreg") && !kernel.directives.contains(".minnctapersm") {
        let sets_registers = |each: &Statement| matches!(each, Statement::Instruction(it) if it.stem() == "setmaxnreg");
        kernel.statements.retain(|each| !sets_registers(each));
    }
    // A literal `scale-d` of 0 shows that the accumulators are not read. The twin would otherwise
    // zero them at its start, and so keep their registers occupied from there on.
    let is_zero = registers_that_are_zero(kernel);
    for statement in &mut kernel.statements {
        if let Statement::Instruction(product) = statement
            && product.is_a_warpgroup_product()
            && let Some(scale @ &mut Operand::Register(Register { index, .. })) =
                product.operands.get_mut(3)
            && is_zero[index]
        {
            *scale = Operand::Integer(0);
        }
    }
    descriptors::hoist(kernel);
    let bits = bits_of_accumulators(kernel);
    let in_flight = in_flight_around_statements(kernel, &bits)?;
    redefine_after_waits(kernel, &bits, &in_flight);
    Ok(())
}

/// For each register, whether it is only ever set to 0, or to `0 != 0` if it is a predicate.
fn registers_that_are_zero(kernel: &Function) -> Vec<bool> {
    let mut writes = vec![0_usize; kernel.registers.len()];
    for instruction in kernel.instructions() {
        instruction.each_written(&mut |register| writes[register.index] += 1);
    }
    let mut is_zero = vec![false; kernel.registers.len()];
    for instruction in kernel.instructions() {
        if let [Operand::Register(result), inputs @ ..] = &instruction.operands[..]
            && (instruction.stem() == "mov" || instruction.opcode.starts_with("setp.ne."))
            && writes[result.index] == 1
        {
            is_zero[result.index] = inputs.iter().all(|input| match input {
                Operand::Register(register) => is_zero[register.index],
                other => *other == Operand::Integer(0),
            });
        }
    }
    is_zero
}

/// For each register, the bits that stand for it in [`InFlight`]. Products that share their first
/// register share a bit. So do any beyond the 64th, which can only make the analysis refuse more.
fn bits_of_accumulators(kernel: &Function) -> Vec<u64> {
    let mut bits = vec![0_u64; kernel.registers.len()];
    let mut next = 1_u64;
    for product in kernel.instructions().filter(|each| each.is_a_warpgroup_product()) {
        let mut bit = 0;
        product.each_written(&mut |register| {
            if bit == 0 {
                bit = bits[register.index];
            }
            if bit == 0 {
                (bit, next) = (next, next.rotate_left(1));
            }
            bits[register.index] |= bit;
        });
    }
    bits
}

/// For each `wgmma` statement, the accumulators that may be in flight before it, and those after it.
/// Refuses a kernel in which some path leads from a product to another use of its accumulators
/// without a wait that covers the product.
fn in_flight_around_statements(kernel: &Function, bits: &[u64]) -> Result<Vec<[u64; 2]>> {
    let cfg = ControlFlowGraph::of(kernel);
    let all = |in_flight: &InFlight| in_flight.iter().fold(0, |all, set| all | set);
    let mut around = vec![[0; 2]; kernel.statements.len()];
    let mut at_start = vec![InFlight::default(); cfg.blocks.len()];
    let mut has_changed = true;
    while has_changed {
        has_changed = false;
        for &block in &cfg.reverse_postorder {
            let mut in_flight = at_start[block];
            let mut before = all(&in_flight);
            for at in cfg.blocks[block].clone() {
                let Some(instruction) = kernel.instruction(at) else { continue };
                refuse_a_use(instruction, bits, before)?;
                if instruction.opcode.starts_with("wgmma") {
                    advance(instruction, bits, &mut in_flight);
                    around[at] = [before, all(&in_flight)];
                    before = around[at][1];
                }
            }
            for &successor in &cfg.successors[block] {
                for (known, new) in at_start[successor].iter_mut().zip(in_flight) {
                    has_changed |= new & !*known != 0;
                    *known |= new;
                }
            }
        }
    }
    Ok(around)
}

fn refuse_a_use(instruction: &Instruction, bits: &[u64], in_flight: u64) -> Result<()> {
    let mut used = 0;
    instruction.each_input(&mut |register| used |= bits[register.index]);
    // Products may add to the same accumulators one after another.
    if !instruction.is_a_warpgroup_product() {
        instruction.each_written(&mut |register| used |= bits[register.index]);
    }
    if used & in_flight != 0 {
        return Err(Refusal::new(format!(
            "its `{}` may use an accumulator of `wgmma` before a `wgmma.wait_group` has covered it",
            instruction.opcode
        )));
    }
    Ok(())
}

/// The transfer function of a `wgmma` instruction, on which `subset` allows no condition.
fn advance(instruction: &Instruction, bits: &[u64], in_flight: &mut InFlight) {
    instruction.each_written(&mut |register| in_flight[0] |= bits[register.index]);
    if instruction.opcode.starts_with("wgmma.commit_group") {
        let [.., before_oldest, oldest] = in_flight;
        *before_oldest |= std::mem::take(oldest);
        in_flight.rotate_right(1);
    } else if instruction.opcode.starts_with("wgmma.wait_group")
        && let [Operand::Integer(pending @ 0..8)] = instruction.operands[..]
    {
        in_flight[pending as usize + 1..].fill(0);
    }
}

fn redefine_after_waits(kernel: &mut Function, bits: &[u64], in_flight: &[[u64; 2]]) {
    let accumulators: Vec<usize> = (0..bits.len()).filter(|index| bits[*index] != 0).collect();
    let never = kernel.new_register(Type::PREDICATE);
    let clear = |opcode, register, condition| {
        let operands = vec![Operand::Register(register), Operand::Integer(0)];
        let instruction = Instruction::new(opcode, Kind::Computes, operands);
        Statement::Instruction(Instruction { condition, ..instruction })
    };
    let mut statements = vec![clear("mov.pred", never, None)];
    let condition = Some(Condition { predicate: never, is_negated: false });
    for (statement, [before, after]) in kernel.statements.drain(..).zip(in_flight) {
        statements.push(statement);
        if before & !after == 0 {
            continue;
        }
        for &index in &accumulators {
            if bits[index] & before != 0 && bits[index] & after == 0 {
                let register = Register { index, of: kernel.registers[index] };
                statements.push(clear("mov.b32", register, condition));
            }
        }
    }
    kernel.statements = statements;
}
