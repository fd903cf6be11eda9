//! Writes the code that zeroes each register and local variable that may be read uninitialized.
//!
//! `analysis::definitions` and `analysis::zeroing` say which those are, and why it matters.

use super::writer::{Writer, emit, predicate, value};
use crate::subset::function::{Register, Symbol, Type};

/// A variable that would take more stores than this is zeroed by a loop.
const MOST_STORES: u64 = 32;
const WIDEST_STORE: u64 = 16;

impl Writer<'_, '_> {
    /// Writes the zeroing of the prologue. All other code must have been written, since it adds
    /// registers that need zeroing.
    pub fn zero_at_the_start(&mut self) {
        for register in &self.analysis.definitions.uninitialized {
            self.zero_register(*register);
        }
        for register in std::mem::take(&mut self.uninitialized) {
            self.zero_register(register);
        }
        for variable in &self.analysis.zeroing.eager {
            self.zero_variable(*variable);
        }
    }

    /// If a block may be the first to use the lazily zeroed variables, zeroes them at its start. A
    /// flag keeps a thread from doing so twice, which would erase what it has stored since.
    pub fn zero_lazily(&mut self, block: usize) {
        let zeroing = &self.analysis.zeroing;
        if zeroing.lazy.is_empty() || !zeroing.lazy_blocks.contains(&block) {
            return;
        }
        let is_done = self.lazy_zeroing_flag();
        let after = self.new_label();
        emit!(self, "@{is_done} bra {after}");
        for variable in &zeroing.lazy {
            self.zero_variable(*variable);
        }
        emit!(self, "mov.pred {is_done}, -1");
        self.write_label(after);
    }

    fn zero_register(&mut self, register: Register) {
        match register.of.bits() {
            1 => emit!(self, "mov.pred {register}, 0"),
            8 => emit!(self, "cvt.u8.u32 {register}, 0"),
            128 => emit!(self, "mov.b128 {register}, {{0, 0}}"),
            bits => emit!(self, "mov.b{bits} {register}, 0"),
        }
    }

    fn zero_variable(&mut self, index: usize) {
        let (variable, symbol) = (&self.analysis.function.variables[index], Symbol::Own(index));
        let size = variable.bytes.unwrap_or(0);
        let mut width = variable.alignment.min(WIDEST_STORE);
        let mut offset = 0;
        if size / width > MOST_STORES {
            offset = size - size % width;
            let address = value!(self, Type::B64, "mov.u64", "{symbol}");
            let end = self.add_constant(address, offset as i64);
            let again = self.start_loop();
            self.store_zeroes(format_args!("{address}"), width);
            emit!(self, "add.s64 {address}, {address}, {width}");
            let repeats = predicate!(self, "setp.lt.u64", "{address}, {end}");
            emit!(self, "@{repeats} bra {again}");
        }
        while offset < size {
            while offset + width > size {
                width /= 2;
            }
            self.store_zeroes(format_args!("{symbol}+{offset}"), width);
            offset += width;
        }
    }

    fn store_zeroes(&mut self, address: std::fmt::Arguments, bytes: u64) {
        match bytes {
            WIDEST_STORE => emit!(self, "st.local.v2.b64 [{address}], {{0, 0}}"),
            _ => emit!(self, "st.local.b{} [{address}], 0", 8 * bytes),
        }
    }
}
