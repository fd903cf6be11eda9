//! Finds the loads that only give a compare-and-swap loop its first guess.
//!
//! CUDA's own recipe for a custom atomic starts with a plain load, while other threads swap the
//! same word. By the letter that is a race, but a stale guess only costs one more iteration.

use super::slots::each_register;
use rustc_hash::{FxHashMap, FxHashSet};
use warpsmith_code::ptx::Module;
use warpsmith_code::ptx::syntax::{Body, Instruction, Operand, Statement, stem_of};

/// Knows which functions of a module have a compare-and-swap, or call one that has. Under `-G`,
/// `atomicCAS` is such a function.
#[derive(Default)]
pub(super) struct Swappers<'a>(FxHashMap<&'a str, bool>);

impl<'a> Swappers<'a> {
    fn contains(&mut self, module: &Module<'a>, name: &'a str) -> bool {
        *self.0.entry(name).or_insert_with(|| {
            let reached = module.item(name).map_or(Vec::new(), |item| module.with_callees(item));
            reached.iter().any(|item| item.text.windows(5).any(|word| word == b".cas."))
        })
    }

    /// The registers whose value may reach the expected value of a compare-and-swap, unchanged or
    /// masked. A guarded kernel masks the bytes of the word that lie outside its buffer.
    pub fn guesses(&mut self, module: &Module<'a>, body: &Body<'a>) -> FxHashSet<usize> {
        let mut pending = Vec::new();
        let mut arguments = Vec::new();
        let mut copied_from: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
        for statement in &body.statements {
            let Statement::Instruction(Instruction { opcode, operands, .. }) = statement else {
                continue;
            };
            let (list, sources) = match (stem_of(opcode), &operands[..]) {
                ("atom", [_, _, _, _]) if opcode.contains(".cas") => {
                    (&mut pending, &operands[2..3])
                }
                ("st", [_, value @ ..]) if opcode.contains(".param") => (&mut arguments, value),
                ("mov" | "cvt" | "selp" | "and" | "or", [Operand::Register(to), sources @ ..]) => {
                    (copied_from.entry(to.index).or_default(), sources)
                }
                ("call", [Operand::Function(name), ..] | [_, Operand::Function(name), ..]) => {
                    if self.contains(module, name) {
                        pending.append(&mut arguments);
                    }
                    arguments.clear();
                    continue;
                }
                _ => continue,
            };
            for source in sources {
                each_register(source, &mut |register| list.push(register.index));
            }
        }
        let mut found = FxHashSet::default();
        while let Some(register) = pending.pop() {
            if found.insert(register) {
                pending.extend(copied_from.remove(&register).unwrap_or_default());
            }
        }
        found
    }
}
