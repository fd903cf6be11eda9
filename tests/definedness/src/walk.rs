//! A forward data-flow analysis over the statements of a kernel or function.

use crate::bits::Bits;
use crate::bookkeeping::{self, SUSPECTS, TABLE};
use crate::state::{State, Value};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use warpsmith_guards::subset::function::{
    Base, Instruction, Kind, Operand, Space, Statement, Symbol, Type, Variable,
};
use warpsmith_guards::subset::{Function, Module};

/// The instructions that access memory and can reach neither local memory nor a parameter.
const NEVER_PRIVATE: [&str; 10] =
    ["tex", "tld4", "txq", "suld", "sust", "sured", "suq", "cp", "mbarrier", "prefetch"];

struct Walk<'f, 'a> {
    function: &'f Function<'a>,
    /// The place of each variable in `State::bytes`. It is empty unless the variable is private to
    /// the thread and starts unwritten.
    layout: Vec<Range<usize>>,
    /// The private variables whose address is taken, which an unknown pointer may lead to.
    exposed: BTreeSet<usize>,
    /// The registers that hold addresses of the guards' own tables.
    bookkeeping: Bits,
    module: &'f Module<'a>,
    /// For each label, the index of its statement.
    places: Vec<usize>,
    /// The state on entry to each block, by the index of the block's first statement.
    states: BTreeMap<usize, State>,
    /// The blocks whose entry state has changed since they last ran.
    pending: BTreeSet<usize>,
    /// The findings, by the index of their statement.
    found: BTreeMap<usize, String>,
}

pub fn undefined_reads<'a>(module: &Module<'a>, function: &Function<'a>) -> Vec<String> {
    let (mut layout, mut bytes) = (Vec::new(), 0);
    for (index, variable) in function.variables.iter().enumerate() {
        let is_passed = (function.results..function.results + function.parameters).contains(&index);
        let is_private = variable.space == Space::Local && variable.name != SUSPECTS
            || variable.space == Space::Parameter && !is_passed;
        let size = if is_private { variable.bytes.unwrap() as usize } else { 0 };
        layout.push(bytes..bytes + size);
        bytes += size;
    }
    let (mut exposed, mut places) = (BTreeSet::new(), vec![0; function.labels]);
    for (at, statement) in function.statements.iter().enumerate() {
        match statement {
            Statement::Label(label) => places[label.0] = at,
            Statement::Instruction(instruction) if instruction.kind != Kind::Calls => {
                exposed.extend(variables_among(&instruction.operands));
            }
            _ => {}
        }
    }
    let start = State {
        registers: Bits::none_of(function.registers.len()),
        has_carry: false,
        bytes: Bits::none_of(bytes),
        bytes_if: BTreeMap::new(),
        values: BTreeMap::new(),
    };
    let (states, pending, found) = Default::default();
    let bookkeeping = bookkeeping::registers(function);
    let mut walk =
        Walk { function, layout, exposed, bookkeeping, module, places, states, pending, found };
    walk.arrive(0, start);
    while let Some(start) = walk.pending.pop_first() {
        walk.run_from(start);
    }
    walk.found.into_values().collect()
}

/// The function's own variables that these operands name, other than in an address in brackets.
fn variables_among(operands: &[Operand]) -> Vec<usize> {
    let mut variables = Vec::new();
    for operand in operands {
        match operand {
            Operand::Symbol(Symbol::Own(index)) => variables.push(*index),
            Operand::Several(_, parts) => variables.extend(variables_among(parts)),
            _ => {}
        }
    }
    variables
}

impl Walk<'_, '_> {
    fn arrive(&mut self, at: usize, state: State) {
        let known = self.states.get(&at);
        let met = match known {
            Some(known) => known.meet(&state),
            None => state,
        };
        if known != Some(&met) {
            self.states.insert(at, met);
            self.pending.insert(at);
        }
    }

    /// Runs up to the next label, or to the end of the path.
    fn run_from(&mut self, start: usize) {
        let (mut state, mut at) = (self.states[&start].clone(), start);
        while let Some(statement) = self.function.statements.get(at) {
            match statement {
                Statement::Label(_) if at != start => return self.arrive(at, state),
                Statement::Label(_) | Statement::Pragma(_) => {}
                Statement::Instruction(instruction) => {
                    self.read(at, instruction, &state);
                    self.write(instruction, &mut state);
                    let target = instruction.target().map(|label| self.places[label.0]);
                    let leaves = matches!(instruction.kind, Kind::Returns | Kind::Stops);
                    match (target, instruction.condition) {
                        (Some(target), None) => return self.arrive(target, state),
                        (None, None) if leaves => return,
                        (None, _) => {}
                        (Some(target), Some(condition)) => {
                            let (predicate, taken_if) =
                                (condition.predicate.index, !condition.is_negated);
                            // A loop that steps through a variable is executed, to learn which bytes it writes.
                            match state.values.get(&predicate) {
                                Some(Value::Truth(truth)) if *truth != taken_if => {}
                                Some(Value::Truth(_)) if target == start => at = start,
                                _ => {
                                    self.arrive(target, state.given(predicate, taken_if));
                                    state = state.given(predicate, !taken_if);
                                }
                            }
                        }
                    }
                }
            }
            at += 1;
        }
    }

    /// Notes what an instruction reads unwritten.
    fn read(&mut self, at: usize, instruction: &Instruction, state: &State) {
        let mut what = None;
        instruction.each_read(&mut |register| {
            if !state.registers.has(register.index) {
                what = Some(register.to_string());
            }
        });
        if matches!(instruction.stem(), "addc" | "subc" | "madc") && !state.has_carry {
            what = Some("the carry flag".into());
        }
        let loads = matches!(instruction.kind, Kind::Accesses { .. })
            && !instruction.opcode.starts_with("st")
            && !instruction.opcode.starts_with("wmma.store")
            && !NEVER_PRIVATE.contains(&instruction.stem());
        let ranges = match self.known_bytes(instruction, state) {
            _ if instruction.kind == Kind::Calls => self.bytes_of_call(instruction),
            _ if instruction.kind == Kind::Returns => self.layout[..self.function.results].to_vec(),
            _ if !loads => Vec::new(),
            Some(bytes) => vec![bytes],
            None => self.possible_bytes(instruction),
        };
        if ranges.into_iter().flatten().any(|byte| !state.bytes.has(byte)) {
            what = Some("local memory or a call's parameter".into());
        }
        if let Some(what) = what {
            self.found.insert(at, format!("`{instruction}` reads {what}"));
        }
    }

    /// The private bytes that a function of the file may read: its arguments, and whatever a
    /// pointer can lead to. What `printf` reads decides no address.
    fn bytes_of_call(&self, call: &Instruction) -> Vec<Range<usize>> {
        let mut operands = call.operands.iter();
        let callee = operands.find_map(|operand| match operand {
            Operand::Function(name) => Some(*name),
            _ => None,
        });
        if !self.module.defined().any(|name| Some(name) == callee) {
            return Vec::new();
        }
        let arguments = variables_among(operands.as_slice());
        arguments.iter().chain(&self.exposed).map(|each| self.layout[*each].clone()).collect()
    }

    /// The private bytes that a plain access reaches, if its address is known.
    fn known_bytes(&self, instruction: &Instruction, state: &State) -> Option<Range<usize>> {
        let (base, offset) = instruction.operands.iter().find_map(|operand| match operand {
            Operand::Address(base, offset) => Some((*base, *offset)),
            _ => None,
        })?;
        let (variable, offset) = match base {
            Base::Symbol(Symbol::OfFile(_)) => return Some(0..0),
            Base::Symbol(Symbol::Own(variable)) => (variable, offset),
            Base::Register(register) => match state.values.get(&register.index)? {
                Value::Address { variable, offset: held } if space_of(instruction) == "local" => {
                    (*variable, held + offset)
                }
                _ => return None,
            },
        };
        let (mut size, mut lanes) = (None, 1);
        for modifier in instruction.modifiers() {
            size = size.or(Type::named(modifier).map(|of| i64::from(of.bits() / 8)));
            lanes = modifier.strip_prefix('v').and_then(|n| n.parse().ok()).unwrap_or(lanes);
        }
        let place = &self.layout[variable];
        let within = |offset: i64| place.start + offset.clamp(0, place.len() as i64) as usize;
        Some(within(offset)..within(offset + size? * lanes))
    }

    /// The private bytes that an access through an unknown pointer may reach.
    fn possible_bytes(&self, instruction: &Instruction) -> Vec<Range<usize>> {
        let is_bookkeeping = instruction.operands.iter().any(|operand| {
            matches!(operand, Operand::Address(Base::Register(base), _) if self.bookkeeping.has(base.index))
        });
        let may_reach = |variable: &&usize| {
            let Variable { name, space, .. } = self.function.variables[**variable];
            if is_bookkeeping {
                return name == TABLE;
            }
            ["", space.name()].contains(&space_of(instruction))
        };
        self.exposed.iter().filter(may_reach).map(|each| self.layout[*each].clone()).collect()
    }

    fn write(&self, instruction: &Instruction, state: &mut State) {
        let is_certain = instruction.condition.is_none();
        let value = if is_certain { self.value_of(instruction, state) } else { None };
        instruction.each_written(&mut |register| {
            state.values.remove(&register.index);
            state.values.extend(value.map(|value| (register.index, value)));
            state.bytes_if.remove(&register.index);
            if is_certain {
                state.registers.set(register.index, true);
            }
        });
        // The PTX manual, under "Extended-Precision Integer Arithmetic": no call keeps the carry.
        state.has_carry &= instruction.kind != Kind::Calls;
        if !is_certain {
            return;
        }
        state.has_carry |= instruction.modifiers().any(|modifier| modifier == "cc");
        if let (Some(mask), Some(Operand::Several(_, lanes))) =
            (instruction.used_bytes, instruction.operands.first())
        {
            // ptxas need not load the lanes that a pragma calls unused.
            let lane_bytes = instruction.modifiers().find_map(Type::named).unwrap().bits() / 8;
            for (index, lane) in (0..).zip(lanes) {
                if let Operand::Register(register) = lane {
                    let used = mask >> (index * lane_bytes) & ((1 << lane_bytes) - 1);
                    state.registers.set(register.index, used != 0);
                }
            }
        }
        let mut written = Vec::new();
        match (instruction.stem(), &instruction.operands[..]) {
            ("mov", [Operand::Register(flag), Operand::Integer(literal)])
                if flag.of == Type::PREDICATE =>
            {
                let implied = if *literal == 0 { state.bytes.all() } else { state.bytes.clone() };
                state.bytes_if.insert(flag.index, implied);
            }
            ("st", _) => written.extend(self.known_bytes(instruction, state)),
            ("call", [Operand::Several(_, results), ..]) => {
                for result in variables_among(results) {
                    written.push(self.layout[result].clone());
                }
            }
            _ => {}
        }
        written.into_iter().flatten().for_each(|byte| state.bytes.set(byte, true));
    }

    fn value_of(&self, instruction: &Instruction, state: &State) -> Option<Value> {
        let address = |operand: &Operand| match operand {
            Operand::Symbol(Symbol::Own(variable)) => Some((*variable, 0)),
            Operand::Register(register) => match state.values.get(&register.index)? {
                Value::Address { variable, offset } => Some((*variable, *offset)),
                Value::Truth(_) => None,
            },
            _ => None,
        };
        let (from, added) = match (&*instruction.opcode, &instruction.operands[..]) {
            ("mov.u64", [Operand::Register(_), from]) => (from, 0),
            ("add.s64", [_, from, Operand::Integer(added)]) => (from, *added),
            ("setp.lt.u64", [Operand::Register(_), left, right]) => {
                let (left, right) = (address(left)?, address(right)?);
                return (left.0 == right.0).then_some(Value::Truth(left.1 < right.1));
            }
            _ => return None,
        };
        let (variable, offset) = address(from)?;
        let (offset, size) = (offset.checked_add(added)?, self.layout[variable].len() as i64);
        // Only addresses within the variable are tracked, so every executed loop ends.
        let is_inside = size > 0 && (0..=size).contains(&offset) && (added > 0 || offset == 0);
        is_inside.then_some(Value::Address { variable, offset })
    }
}

/// The state space that an instruction names, or nothing if its address is generic.
fn space_of(instruction: &Instruction) -> &'static str {
    let named = |modifier: &str| Space::named(modifier.split("::").next()?);
    instruction.modifiers().find_map(named).map_or("", Space::name)
}
