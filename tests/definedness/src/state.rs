//! What holds at one place in a kernel, on every path that leads there.

use crate::bits::Bits;
use std::collections::BTreeMap;

/// What a register is known to hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Value {
    /// An address in a local variable, by the variable's index.
    Address { variable: usize, offset: i64 },
    /// The outcome of comparing two such addresses.
    Truth(bool),
}

#[derive(Clone, PartialEq)]
pub struct State {
    /// The registers that have been written.
    pub registers: Bits,
    pub has_carry: bool,
    /// The bytes that have been written, of all private variables laid end to end.
    pub bytes: Bits,
    /// For a predicate that was set to a literal, further bytes that are written if it is true.
    pub bytes_if: BTreeMap<usize, Bits>,
    pub values: BTreeMap<usize, Value>,
}

impl State {
    /// What holds where two paths join.
    pub fn meet(&self, other: &Self) -> Self {
        let mut bytes_if = BTreeMap::new();
        for (predicate, own) in &self.bytes_if {
            if let Some(theirs) = other.bytes_if.get(predicate) {
                let both = own.union(&self.bytes).intersection(&theirs.union(&other.bytes));
                bytes_if.insert(*predicate, both);
            }
        }
        let mut values = self.values.clone();
        values.retain(|register, value| other.values.get(register) == Some(value));
        Self {
            registers: self.registers.intersection(&other.registers),
            has_carry: self.has_carry && other.has_carry,
            bytes: self.bytes.intersection(&other.bytes),
            bytes_if,
            values,
        }
    }

    /// What holds on the side of a branch where a predicate has this value.
    pub fn given(&self, predicate: usize, is_true: bool) -> Self {
        let mut state = self.clone();
        if is_true && let Some(more) = self.bytes_if.get(&predicate) {
            state.bytes = self.bytes.union(more);
        }
        state
    }
}
