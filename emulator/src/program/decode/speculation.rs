//! Finds the loads that the compiler has moved out of an `if`.
//!
//! nvcc turns `if (threadIdx.x == 0 && x > best)` into a load by every thread and an `and`, since
//! loading a variable cannot fault. It may then move that load out of a loop. Only the threads that
//! use the value have read it in the source, so such a load is recorded where a thread first does.

use super::accesses;
use super::operands::Decoder;
use crate::modifiers::Modifiers;
use crate::program::instruction::{Action, LateRecord, Slot};
use crate::program::slots::{each_register, has_result};
use rustc_hash::{FxHashMap, FxHashSet};
use warpsmith_code::ptx::syntax::{
    Base, Body, Instruction, Operand, Register, Statement, Type, stem_of,
};

/// How many registers and uses a value is followed to, and over how many statements. A load that
/// reaches farther is recorded at once, which keeps the time in proportion to the function.
const MOST_FOLLOWED: usize = 64;
const MOST_STATEMENTS: usize = 1000;
/// The instructions that only pass a value on to their result.
#[rustfmt::skip]
const PASSING: [&str; 18] = [
    "mov", "cvt", "cvta", "add", "sub", "mul", "mad", "fma", "min", "max", "neg", "and", "or", "xor",
    "not", "shl", "shr", "setp",
];
/// The instructions after which another thread may rightly overwrite what was loaded.
const ORDERING: [&str; 9] =
    ["bar", "barrier", "membar", "fence", "atom", "red", "call", "mbarrier", "cp"];

/// The speculative loads of one function, by the indices of statements.
#[derive(Default)]
pub(super) struct Speculations {
    /// Each load has a slot that tells which lanes have not recorded it yet.
    pub loads: FxHashMap<usize, Slot>,
    uses: FxHashMap<usize, Vec<Use>>,
}

#[derive(Clone, Copy)]
struct Use {
    load: usize,
    /// The predicate that decides whether the value matters, and the value for which it does.
    only_if: Option<(Register, bool)>,
}

/// The statements that read each register, and those that branch to each label.
struct Index<'b, 'a> {
    statements: &'b [Statement<'a>],
    readers: Vec<Vec<usize>>,
    branches: Vec<Vec<usize>>,
}

impl Speculations {
    pub fn of(body: &Body, decoder: &mut Decoder) -> Self {
        let (mut found, mut index) = (Self::default(), None);
        for (load, statement) in body.statements.iter().enumerate() {
            let Some(result) = plain_load_of_variable(statement) else { continue };
            if decoder.guesses.contains(&result.index) {
                continue;
            }
            let index = index.get_or_insert_with(|| Index::of(body));
            if let Some(uses) = index.uses(load, result)
                && uses.iter().any(|(_, each)| each.only_if.is_some())
                && index.is_unordered(load, uses.iter().map(|(at, _)| *at).collect())
            {
                found.loads.insert(load, decoder.slots.lasting());
                for (at, each) in uses {
                    found.uses.entry(at).or_default().push(each);
                }
            }
        }
        found
    }

    /// Emits what must be recorded before this statement.
    pub fn record_before<'a>(&self, at: usize, body: &Body<'a>, decoder: &mut Decoder<'_, '_, 'a>) {
        for &Use { load, only_if } in self.uses.get(&at).into_iter().flatten() {
            if let Statement::Instruction(Instruction { opcode, operands, .. }) =
                &body.statements[load]
                && let Some(Action::Load(access, _)) =
                    accesses::load(decoder, &mut Modifiers::of(opcode), operands)
            {
                let only_if = only_if.map(|(it, wanted)| (decoder.slots.get(it, 0), wanted));
                let record = LateRecord { access, pending: self.loads[&load], only_if };
                decoder.emit(Action::LateRecord(Box::new(record)));
            }
        }
    }
}

fn plain_load_of_variable(statement: &Statement) -> Option<Register> {
    let Statement::Instruction(Instruction { condition: None, opcode, operands }) = statement
    else {
        return None;
    };
    let [Operand::Register(result), Operand::Address(Base::Symbol(_), _)] = operands[..] else {
        return None;
    };
    matches!(opcode.rsplit_once('.'), Some(("ld.shared" | "ld.global", _))).then_some(result)
}

impl<'b, 'a> Index<'b, 'a> {
    fn of(body: &'b Body<'a>) -> Self {
        let mut readers = vec![Vec::new(); body.registers.len()];
        let mut branches = vec![Vec::new(); body.labels];
        for (at, statement) in body.statements.iter().enumerate() {
            let Statement::Instruction(instruction) = statement else { continue };
            if let Some(condition) = instruction.condition {
                readers[condition.predicate.index].push(at);
            }
            for (place, operand) in instruction.operands.iter().enumerate() {
                match operand {
                    Operand::Register(_) if place == 0 && has_result(instruction.opcode) => {}
                    Operand::Label(label) => branches[label.0].push(at),
                    Operand::Targets(all) => all.iter().for_each(|to| branches[to.0].push(at)),
                    _ => each_register(operand, &mut |it| readers[it.index].push(at)),
                }
            }
        }
        Self { statements: &body.statements, readers, branches }
    }

    /// The statements at which a loaded value, or one that is computed from it, may have an effect.
    fn uses(&self, load: usize, result: Register) -> Option<Vec<(usize, Use)>> {
        let (mut followed, mut uses, mut next) = (vec![result], Vec::new(), 0);
        // The results of the `and` and `or` among the uses.
        let mut decided = Vec::new();
        while let Some(&register) = followed.get(next) {
            next += 1;
            let readers = &self.readers[register.index];
            if readers.len().max(uses.len()).max(followed.len()) > MOST_FOLLOWED {
                return None;
            }
            for &at in readers {
                let only_if = only_if(self.instruction(at)?, register);
                match self.result(at, &PASSING) {
                    Some(result) if only_if.is_none() => follow(&mut followed, result),
                    result => {
                        decided.extend(result);
                        uses.push((at, Use { load, only_if }));
                    }
                }
            }
            // In `best = is_first && x > best ? x : best`, the other threads only keep the value.
            uses.retain(|(at, each)| {
                let is_kept =
                    each.only_if.is_some_and(|(predicate, _)| decided.contains(&predicate));
                let Some(kept) = self.result(*at, &["selp"]).filter(|_| is_kept) else {
                    return true;
                };
                follow(&mut followed, kept);
                false
            });
        }
        for (_, each) in &mut uses {
            each.only_if.take_if(|(predicate, _)| followed.contains(predicate));
        }
        Some(uses)
    }

    fn instruction(&self, at: usize) -> Option<&Instruction<'a>> {
        if let Statement::Instruction(it) = &self.statements[at] { Some(it) } else { None }
    }

    /// The register that a statement sets in every lane, if it has one of these stems.
    fn result(&self, at: usize, stems: &[&str]) -> Option<Register> {
        let Instruction { condition: None, opcode, operands } = self.instruction(at)? else {
            return None;
        };
        let Operand::Register(result) = operands.first()? else { return None };
        stems.contains(&stem_of(opcode)).then_some(*result)
    }

    /// Whether no way from a load to these statements has an instruction that orders accesses.
    fn is_unordered(&self, load: usize, mut pending: Vec<usize>) -> bool {
        let mut seen = FxHashSet::from_iter([load]);
        while let Some(at) = pending.pop() {
            let jumps = match self.statements[at] {
                Statement::Label(label) => &self.branches[label.0][..],
                _ => &[],
            };
            let before = at.checked_sub(1).filter(|before| runs_on(&self.statements[*before]));
            for earlier in jumps.iter().copied().chain(before).filter(|each| seen.insert(*each)) {
                if let Statement::Instruction(Instruction { opcode, .. }) = self.statements[earlier]
                    && (ORDERING.contains(&stem_of(opcode)) || opcode.contains(".release"))
                {
                    return false;
                }
                pending.push(earlier);
            }
            if seen.len() > MOST_STATEMENTS {
                return false;
            }
        }
        true
    }
}

fn follow(followed: &mut Vec<Register>, register: Register) {
    if !followed.contains(&register) {
        followed.push(register);
    }
}

fn runs_on(statement: &Statement) -> bool {
    !matches!(statement, Statement::Instruction(Instruction { condition: None, opcode, .. })
        if matches!(stem_of(opcode), "bra" | "brx" | "ret" | "exit" | "trap"))
}

/// When a select, an `and` or an `or` depends on this source, if that is not always.
fn only_if(instruction: &Instruction, source: Register) -> Option<(Register, bool)> {
    let stem = stem_of(instruction.opcode);
    match (stem, &instruction.operands[..]) {
        ("selp", [_, a, b, Operand::Register(predicate)]) if a != b => {
            Some((*predicate, *a == Operand::Register(source)))
        }
        ("and" | "or", [_, Operand::Register(a), Operand::Register(b)])
            if source.of == Type::PREDICATE =>
        {
            Some((if *a == source { *b } else { *a }, stem == "and"))
        }
        _ => None,
    }
}
