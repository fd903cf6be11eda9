//! Computes a value ahead of its definition, by writing copies of the instructions that compute it.
//!
//! Each copy writes a new register, so the kernel's own values stay as they are. The plan must have
//! found the value computable at that place, which makes the copies give the value that the
//! original instructions will.

use super::writer::{Writer, emit};
use crate::plan::{Block, Value};
use crate::subset::function::{Operand, Register};

pub struct Rematerializer<'b, 's, 'a> {
    block: &'b Block<'s, 'a>,
    /// The index of the statement that the copies go before.
    at: usize,
    /// The values that have been computed so far, and the registers that hold them.
    computed: Vec<(Value, Register)>,
}

impl<'b, 's, 'a> Rematerializer<'b, 's, 'a> {
    pub fn new(block: &'b Block<'s, 'a>, at: usize) -> Self {
        Self { block, at, computed: Vec::new() }
    }

    /// Lets the original instructions take their results from the copies, which must lie on every
    /// path to them. ptxas would otherwise often compute a value twice.
    pub fn replace_originals(self, writer: &mut Writer) {
        for (value, copy) in self.computed {
            // PTX has no move of 8 bits.
            if let Some(at) = value.definition
                && at >= self.at
                && copy.of.bits() != 8
            {
                writer.copies_ahead.insert(at, copy);
            }
        }
    }

    /// Returns a register that holds the value.
    pub fn value(&mut self, writer: &mut Writer, value: Value) -> Register {
        let block = self.block;
        let (false, Some(instruction)) =
            (block.is_available(value, self.at), block.instruction(value))
        else {
            return value.register;
        };
        if let Some((_, register)) = self.computed.iter().find(|(known, _)| *known == value) {
            return *register;
        }
        let mut copy = instruction.clone();
        for operand in &mut copy.operands[1..] {
            if let Operand::Register(register) = operand {
                *register = self.value(writer, block.input(value, *register));
            }
        }
        let result = writer.new_register(value.register.of);
        copy.operands[0] = Operand::Register(result);
        emit!(writer, "{copy}");
        self.computed.push((value, result));
        result
    }
}
