//! Writes a call that is not inlined, as a call of the function's guarded copy.

use super::writer::{Link, Writer, emit};
use crate::analysis::Candidates;
use crate::analysis::inline::KEPT_CALL;
use crate::subset::function::{Instruction, Operand, Register};
use std::fmt::Write;

impl Writer<'_, '_> {
    /// Writes the kernel's instruction that is the statement `at`.
    pub fn write_instruction(&mut self, at: usize, instruction: &Instruction) {
        if instruction.opcode != KEPT_CALL {
            return emit!(self, "{instruction}");
        }
        let [Operand::Several(_, results), _, Operand::Several(_, arguments)] =
            &instruction.operands[..]
        else {
            unreachable!("a kept call has both its lists");
        };
        let link = self.links[&at].clone();
        let mut arguments: Vec<String> = arguments.iter().map(Operand::to_string).collect();
        let added = self.added_arguments(&link);
        self.text += "\t{\n";
        for (index, value) in added.iter().enumerate() {
            let name = format!("$guard_passed{index}");
            emit!(self, ".param .b32 {name}");
            emit!(self, "st.param.b32 [{name}+0], {value}");
            arguments.push(name);
        }
        let mut result = String::new();
        if let [variable] = &results[..] {
            let _ = write!(result, "({variable}), ");
        }
        emit!(self, "call.uni {result}{}, ({})", link.symbol, arguments.join(", "));
        self.text += "\t}\n";
    }

    /// The values for the copy's [added parameters](super::region_list::added_parameters).
    fn added_arguments(&mut self, link: &Link) -> Vec<Register> {
        if !link.needs.has_checks {
            return Vec::new();
        }
        let list = if link.needs.searches { self.list() } else { self.table.list };
        let mut added = vec![self.head(), list];
        for candidates in &link.traced {
            added.push(match *candidates {
                Candidates::One(region) => self.entry_of(region),
                Candidates::Tagged(regions, pointer) => {
                    self.select_by_tag(regions, pointer, &mut |writer, region| {
                        vec![writer.entry_of(region)]
                    })[0]
                }
                _ => unreachable!("a traced argument leads into one region"),
            });
        }
        added
    }
}
