//! Inlines a function's calls, so that one set of bounds serves all its code.
//!
//! A call of the original function would run code without guards. So each call is either inlined,
//! or becomes a [`KEPT_CALL`], which `rewrite` directs to a guarded copy of the function. The two
//! exceptions are the driver's `assert` and `printf`, which `system_calls` verifies.

mod marshalling;

use super::call_parameters;
use crate::refusal::{Refusal, Result};
use crate::subset::function::{
    Base, Condition, Function, Instruction, Joining, Kind, Label, Operand, Space, Statement,
    Symbol, Variable,
};
use crate::subset::module::Module;
pub use marshalling::{KEPT_CALL, can_be_marshalled, wrapper_of};
use std::collections::HashMap;
use warpsmith_code::ptx::MOST_REGISTERS;

/// The most statements that inlining may add to a kernel.
const MOST_INLINED: usize = 400_000;
pub const ASSERT: &str = "__assertfail";
pub const PRINTF: &str = "vprintf";

/// A function, and what is to become of its calls.
#[derive(Clone)]
pub struct Caller<'a> {
    pub function: Function<'a>,
    /// The functions whose calls it keeps. It inlines all others.
    pub kept: Vec<&'a str>,
}

/// Functions by their names. With each one, the map has all that it calls, and none is recursive.
pub type Callees<'a> = HashMap<&'a str, Caller<'a>>;

#[derive(Clone, Copy, PartialEq)]
pub enum Inlining {
    /// The calls in [`Caller::kept`] stay.
    WhereCheap,
    Everywhere,
}

/// Returns a function with its calls inlined. Its last statement is a `ret`.
pub fn inline_calls<'a>(
    module: &Module<'a>,
    Caller { function: mut root, kept }: Caller<'a>,
    callees: &Callees<'a>,
    inlining: Inlining,
) -> Result<Function<'a>> {
    call_parameters::round_passed_products(&mut root);
    let statements = std::mem::take(&mut root.statements);
    let mut inliner =
        Inliner { module, callees, inlining, root, frames: HashMap::new(), inlined: 0 };
    for statement in statements {
        inliner.add(statement, &kept)?;
    }
    let mut root = inliner.root;
    let last = Instruction::new("ret", Kind::Returns, Vec::new());
    root.statements.push(Statement::Instruction(last));
    Ok(root)
}

/// Prepares a function that is no kernel for [`Callees`].
pub fn prepare_callee(function: &mut Function) {
    call_parameters::make_indirect_accesses_local(function);
    call_parameters::round_passed_products(function);
}

/// A direct call, such as `call (result), callee, (first, second);`.
pub struct Call<'a> {
    pub callee: &'a str,
    /// The indices of the caller's variables for the results, and then for the arguments.
    pub parameters: Vec<usize>,
}

impl<'a> Call<'a> {
    pub fn of(instruction: &Instruction<'a>) -> Result<Self> {
        let (mut callee, mut parameters) = (None, Vec::new());
        let indirect = || Refusal::new("it calls through a pointer to a function");
        for operand in &instruction.operands {
            match operand {
                Operand::Function(name) if callee.is_none() => callee = Some(*name),
                Operand::Several(Joining::List, list) => {
                    for element in list {
                        let Operand::Symbol(Symbol::Own(variable)) = element else {
                            return Err(indirect());
                        };
                        parameters.push(*variable);
                    }
                }
                _ => return Err(indirect()),
            }
        }
        Ok(Self { callee: callee.ok_or_else(indirect)?, parameters })
    }

    pub fn is_a_system_call(&self, module: &Module) -> bool {
        matches!(self.callee, ASSERT | PRINTF) && !module.has_code_of(self.callee)
    }
}

struct Inliner<'m, 'a> {
    module: &'m Module<'a>,
    callees: &'m Callees<'a>,
    inlining: Inlining,
    root: Function<'a>,
    /// For each variable of each inlined function, what all its inlined copies use for it. `None`
    /// for a `.param` variable, of which each copy has its own.
    frames: HashMap<&'a str, Vec<Option<Symbol<'a>>>>,
    /// How many statements inlining has added.
    inlined: usize,
}

impl<'a> Inliner<'_, 'a> {
    /// Appends a statement, or what takes the place of a call. `kept` is the [`Caller::kept`] of
    /// the function that the statement comes from.
    fn add(&mut self, statement: Statement<'a>, kept: &[&str]) -> Result<()> {
        if let Statement::Instruction(instruction) = &statement
            && matches!(instruction.kind, Kind::Calls)
        {
            let call = Call::of(instruction)?;
            for &index in &call.parameters {
                let is_of_the_root = index < self.root.parameters;
                if is_of_the_root || self.root.variables[index].space != Space::Parameter {
                    return Err(unusual_call(call.callee));
                }
            }
            if !call.is_a_system_call(self.module) {
                let is_kept = self.inlining == Inlining::WhereCheap && kept.contains(&call.callee);
                return self.replace(call, instruction.condition, is_kept);
            }
        }
        self.root.statements.push(statement);
        Ok(())
    }

    fn replace(&mut self, call: Call, condition: Option<Condition>, is_kept: bool) -> Result<()> {
        let callee = &self.callees[call.callee];
        if call.parameters.len() != callee.function.results + callee.function.parameters {
            return Err(unusual_call(call.callee));
        }
        let end = self.root.new_label();
        if let Some(condition) = condition {
            let unless = Condition { is_negated: !condition.is_negated, ..condition };
            let skip = Instruction::branch(Some(unless), end);
            self.root.statements.push(Statement::Instruction(skip));
        }
        if is_kept {
            marshalling::add_kept_call(&mut self.root, &callee.function, &call.parameters);
            // The callee may write to any memory, so the call ends its basic block. Nothing that is
            // concluded within a block then reaches across it.
            self.root.statements.push(Statement::Instruction(Instruction::branch(None, end)));
        } else {
            self.inline(callee, &call.parameters, end)?;
        }
        self.root.statements.push(Statement::Label(end));
        Ok(())
    }

    fn inline(&mut self, callee: &Caller<'a>, parameters: &[usize], end: Label) -> Result<()> {
        let function = &callee.function;
        self.inlined += function.statements.len() + 1;
        if self.root.registers.len() + function.registers.len() > MOST_REGISTERS {
            return Err(Refusal::new(format!("its calls come to over {MOST_REGISTERS} registers")));
        }
        if self.inlined > MOST_INLINED {
            let reason =
                format!("the calls that it must inline come to over {MOST_INLINED} instructions");
            return Err(Refusal::new(reason));
        }
        // The callee's results and parameters become the very variables that the call names.
        let mut variables: Vec<Symbol> = parameters.iter().copied().map(Symbol::Own).collect();
        let frame = self.frame(function);
        for (index, variable) in function.variables.iter().enumerate().skip(variables.len()) {
            variables.push(match frame[index] {
                Some(common) => common,
                None => self.add_variable(variable),
            });
        }
        let renaming = Renaming {
            first_register: self.root.registers.len(),
            first_label: self.root.labels,
            variables,
            end,
        };
        self.root.registers.extend_from_slice(&function.registers);
        self.root.labels += function.labels;
        for statement in &function.statements {
            let mut statement = statement.clone();
            renaming.apply(&mut statement);
            self.add(statement, &callee.kept)?;
        }
        Ok(())
    }

    /// Without recursion only one inlined copy of a function runs at a time, so one frame serves
    /// them all.
    fn frame(&mut self, function: &Function<'a>) -> Vec<Option<Symbol<'a>>> {
        if let Some(known) = self.frames.get(function.name) {
            return known.clone();
        }
        let mut frame = Vec::new();
        for variable in &function.variables {
            frame.push(match variable.space {
                Space::Parameter => None,
                Space::Shared if self.module.lifted.contains_key(variable.name) => {
                    Some(Symbol::OfFile(variable.name))
                }
                _ => Some(self.add_variable(variable)),
            });
        }
        self.frames.insert(function.name, frame.clone());
        frame
    }

    fn add_variable(&mut self, variable: &Variable<'a>) -> Symbol<'a> {
        self.root.variables.push(variable.clone());
        Symbol::Own(self.root.variables.len() - 1)
    }
}

fn unusual_call(callee: &str) -> Refusal {
    Refusal::new(format!("it calls `{callee}` in an unusual way"))
}

/// Maps the registers, labels and variables of one inlined copy to those of the root.
struct Renaming<'a> {
    first_register: usize,
    first_label: usize,
    variables: Vec<Symbol<'a>>,
    /// The label after the copy, to which its `ret` branches.
    end: Label,
}

impl<'a> Renaming<'a> {
    fn apply(&self, statement: &mut Statement<'a>) {
        match statement {
            Statement::Label(label) => label.0 += self.first_label,
            Statement::Pragma(_) => {}
            Statement::Instruction(instruction) => {
                if let Some(condition) = &mut instruction.condition {
                    condition.predicate.index += self.first_register;
                }
                self.apply_to_operands(&mut instruction.operands);
                if instruction.kind == Kind::Returns {
                    *instruction = Instruction::branch(instruction.condition, self.end);
                }
            }
        }
    }

    fn apply_to_operands(&self, operands: &mut [Operand<'a>]) {
        for operand in operands {
            match operand {
                Operand::Register(register)
                | Operand::Negated(register)
                | Operand::Address(Base::Register(register), _) => {
                    register.index += self.first_register
                }
                Operand::Symbol(symbol) | Operand::Address(Base::Symbol(symbol), _) => {
                    if let Symbol::Own(index) = *symbol {
                        *symbol = self.variables[index];
                    }
                }
                Operand::Label(label) => label.0 += self.first_label,
                Operand::Several(_, elements) => self.apply_to_operands(elements),
                _ => {}
            }
        }
    }
}
