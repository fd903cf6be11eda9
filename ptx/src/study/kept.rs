//! Refusing a kernel that follows a pointer which is kept in one of its file's variables.
//!
//! The host or an earlier kernel put the pointer there, so it may well lead to a buffer that this
//! launch was not given. Guards would stop the kernel although it is right.

use super::regions::{self, Region, Regions};
use super::trace::{Target, Trace};
use crate::refusal::{Refusal, Result};
use crate::syntax::accesses::{self, Extent};
use crate::syntax::model::{
    Base, Function, Instruction, Kind, Operand, Register, Space, Statement, Symbol, Type,
};

/// `untraced` are the address and space of each access whose pointer cannot be traced.
pub fn check<'a>(
    function: &Function<'a>,
    regions: &Regions<'a>,
    trace: &Trace,
    untraced: &[(Register, Space)],
) -> Result<()> {
    let may_be_a_buffers =
        |(_, space): &&(Register, Space)| matches!(space, Space::Generic | Space::Global);
    let addresses = Vec::from_iter(untraced.iter().filter(may_be_a_buffers).map(|(it, _)| *it));
    if addresses.is_empty() {
        return Ok(());
    }
    let instructions = function.statements.iter().filter_map(|statement| match statement {
        Statement::Instruction(instruction) => Some(instruction),
        _ => None,
    });
    // For each register, the instructions that write it.
    let mut writers: Vec<Vec<&Instruction>> = vec![Vec::new(); function.registers.len()];
    // What is stored in the thread's or the block's own memory may come back as such an address.
    let mut stored = Vec::new();
    for instruction in instructions {
        instruction.each_written(&mut |register| writers[register.index].push(instruction));
        if instruction.stem() == "st" && !instruction.opcode.contains(".global") {
            instruction.each_read(&mut |register| stored.push(register));
        }
    }
    let (mut pending, mut is_seen) = (addresses, vec![false; function.registers.len()]);
    while let Some(register) = pending.pop() {
        if std::mem::replace(&mut is_seen[register.index], true) {
            continue;
        }
        for writer in &writers[register.index] {
            if !matches!(writer.kind, Kind::Accesses { .. }) {
                pending.extend(parts(writer, register, regions));
            } else if let Some(name) = loaded_variable(writer, regions, trace) {
                return Err(Refusal::new(format!(
                    "it follows a pointer that is kept in the variable `{name}`, whose buffer has no known length"
                )));
            } else {
                pending.append(&mut stored);
            }
        }
    }
    Ok(())
}

/// The registers that may bring a pointer, or half of one, into an instruction's result.
fn parts<'a>(writer: &Instruction<'a>, result: Register, regions: &Regions<'a>) -> Vec<Register> {
    let mut parts = Vec::new();
    match (writer.stem(), writer.results_and_inputs().1) {
        // These move bits, and may join halves or split them.
        ("mov" | "bfi", _) => writer.each_read(&mut |part| parts.push(part)),
        ("shfl", [Operand::Register(part), ..]) => parts.push(*part),
        // A narrower number that is extended is an index.
        _ => {
            parts = Trace::terms(writer, regions);
            parts.retain(|term| term.of.bits() >= result.of.bits());
        }
    }
    parts
}

/// The user's variable from which an instruction loads 64 bits or more, which may hold a pointer.
fn loaded_variable<'a>(
    load: &Instruction<'a>,
    regions: &Regions<'a>,
    trace: &Trace,
) -> Option<&'a str> {
    let lane = load.modifiers().find_map(Type::named)?;
    let [access] = accesses::of(load).ok()?[..] else { return None };
    let candidates = match access.base {
        _ if !lane.is_integer() || !matches!(access.extent, Extent::Aligned(8..)) => return None,
        Base::Symbol(symbol) => vec![regions.of_symbol(symbol)?],
        Base::Register(address) => match trace.target(address, access.space, regions) {
            Target::One(region) => vec![region],
            Target::Tagged(set, _) | Target::AnyOf(set) => Target::members(set).collect(),
            Target::Anywhere => return None,
        },
    };
    candidates.into_iter().find_map(|region| match regions.all[region] {
        Region::Variable {
            symbol: Symbol::OfFile(name),
            space: Space::Global | Space::Constant,
            ..
        } if !regions::is_the_compilers(name) => Some(name),
        _ => None,
    })
}
