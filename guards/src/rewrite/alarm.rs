//! Writes the code in which every failed check ends: it raises the alarm, and ends the thread.
//!
//! An *alarm* is a record in host memory, so it outlasts a fault of the kernel. A context has a
//! table of slots for alarms. The first thread of a stream to fail claims a slot and fills it, and
//! later ones leave it alone. Every path through this code ends with `exit` or `trap`.

use super::region_list::MUST_FAULT;
use super::steering::Frequency;
use super::writer::{Suspect, Writer, emit, predicate, value};
use crate::subset::function::{Label, Register, Type};
use std::mem::offset_of;
use warpsmith_arch::guards::{ALARM_SLOTS, Alarm, Alarms, Head};

/// How often a thread that must fault looks whether another has finished writing the alarm.
const MOST_POLLS: u32 = 1 << 20;

type Slot = Alarm<u64>;

impl Writer<'_, '_> {
    /// Writes nothing for a function without checks.
    pub fn write_alarm(&mut self) {
        let Some((label, suspect)) = self.alarm else { return };
        self.in_cold_code(&mut |writer| {
            writer.write_label(label);
            writer.text += &writer.steering.hint(Frequency::OfAnAlarm);
            let table = writer.load_from_head(offset_of!(Head, alarms));
            let stream = writer.load_from_head(offset_of!(Head, stream));
            let already_claimed = writer.new_label();
            let slot = writer.claim_slot(table, stream, already_claimed);
            writer.fill_slot(slot, suspect);
            writer.write_label(already_claimed);
            writer.end_thread(table, slot);
        });
    }

    /// Makes the kernel fault.
    pub fn fault(&mut self) {
        if !self.has_products {
            return emit!(self, "trap");
        }
        // ptxas makes every `wgmma` wait for its result if some path ends without a wait. So the
        // code has a wait that never runs, since a stream's key is never 0.
        let stream = self.load_from_head(offset_of!(Head, stream));
        let always = predicate!(self, "setp.ne.b64", "{stream}, 0");
        emit!(self, "@{always} trap");
        emit!(self, "wgmma.wait_group.sync.aligned 0");
        emit!(self, "exit");
    }

    fn load_from_head(&mut self, field: usize) -> Register {
        if !self.is_a_copy() {
            return self.load_passed(field);
        }
        let head = self.head();
        value!(self, Type::B64, "ld.local.b64", "[{head}+{field}]")
    }

    /// Returns the address of the stream's slot. The code falls through if this thread claimed the
    /// slot, branches to `already_claimed` if another did, and faults if the table is full.
    fn claim_slot(
        &mut self,
        table: Register,
        stream: Register,
        already_claimed: Label,
    ) -> Register {
        let (is_taken, claimed) = (self.new_label(), self.new_label());
        let (first, size) = (offset_of!(Alarms<u64>, slots), size_of::<Slot>());
        let owner_field = offset_of!(Slot, stream);
        let slot = value!(self, Type::B64, "add.s64", "{table}, {first}");
        let end = self.add_constant(table, (first + ALARM_SLOTS * size) as i64);
        let try_slot = self.start_loop();
        // Millions of threads may come here, and a load of host memory costs less than an atomic.
        let owner = self.load_field(slot, owner_field);
        let test = predicate!(self, "setp.ne.b64", "{owner}, 0");
        emit!(self, "@{test} bra {is_taken}");
        emit!(self, "atom.global.cas.b64 {owner}, [{slot}+{owner_field}], 0, {stream}");
        emit!(self, "setp.eq.b64 {test}, {owner}, 0");
        emit!(self, "@{test} bra {claimed}");
        self.write_label(is_taken);
        emit!(self, "setp.eq.b64 {test}, {owner}, {stream}");
        emit!(self, "@{test} bra {already_claimed}");
        emit!(self, "add.s64 {slot}, {slot}, {size}");
        emit!(self, "setp.ne.b64 {test}, {slot}, {end}");
        emit!(self, "@{test} bra {try_slot}");
        self.fault();
        self.write_label(claimed);
        slot
    }

    fn fill_slot(&mut self, slot: Register, suspect: Suspect) {
        let place = self.diagnose(suspect);
        let offset = value!(self, Type::B64, "sub.s64", "{}, {}", suspect.address, place.start);
        let flags = value!(self, Type::B32, "and.b32", "{}, 0xffff", suspect.what);
        // A slot may have been used before, so a function without lines must clear the field.
        let line = match suspect.lines {
            Some([first, last]) => {
                let first_fails = predicate!(self, "setp.ge.u64", "{offset}, {}", place.size);
                value!(self, Type::B64, "selp.b64", "{first}, {last}, {first_fails}")
            }
            None => value!(self, Type::B64, "mov.b64", "0"),
        };
        let kernel = self.load_from_head(offset_of!(Head, kernel));
        let caller = self.load_from_head(offset_of!(Head, caller));
        self.store_field(slot, offset_of!(Slot, offset), offset);
        self.store_field(slot, offset_of!(Slot, size), place.size);
        self.store_field(slot, offset_of!(Slot, element), place.element);
        self.store_field(slot, offset_of!(Slot, spread), suspect.spread);
        self.store_field(slot, offset_of!(Slot, line), line);
        self.store_field(slot, offset_of!(Slot, place), place.number);
        self.store_field(slot, offset_of!(Slot, flags), flags);
        self.store_field(slot, offset_of!(Slot, kernel), kernel);
        self.store_field(slot, offset_of!(Slot, caller), caller);
        self.store_coordinates(slot, offset_of!(Slot, block), "%ctaid");
        self.store_coordinates(slot, offset_of!(Slot, thread), "%tid");
        emit!(self, "membar.sys");
        emit!(self, "st.volatile.global.b64 [{slot}+{}], 1", offset_of!(Slot, is_complete));
        emit!(self, "membar.sys");
    }

    /// Faults if the context is set to fault on overruns and the alarm is complete, and otherwise
    /// exits. An earlier fault would cut off the thread that is still writing the alarm.
    fn end_thread(&mut self, table: Register, slot: Register) {
        if self.is_a_copy() {
            let may_exit = self.new_label();
            let must_fault = self.load_from_head(MUST_FAULT);
            let test = predicate!(self, "setp.eq.b64", "{must_fault}, 0");
            emit!(self, "@{test} bra {may_exit}");
            self.always_fault(table, slot);
            self.write_label(may_exit);
        } else if self.needs_every_thread {
            return self.always_fault(table, slot);
        }
        let is_complete = self.load_field(slot, offset_of!(Slot, is_complete));
        let keeps_running = self.load_field(table, offset_of!(Alarms<u64>, keeps_running));
        let faults = predicate!(self, "setp.ne.b64", "{is_complete}, 0");
        emit!(self, "setp.eq.and.b64 {faults}, {keeps_running}, 0, {faults}");
        emit!(self, "@{faults} trap");
        emit!(self, "exit");
    }

    /// Ends a thread for which others would wait for ever, so it never merely exits. It clears
    /// `keeps_running`, since the host would otherwise not attribute the fault to a guard. Its wait
    /// for the alarm is bounded, since the host may free the slot meanwhile.
    fn always_fault(&mut self, table: Register, slot: Register) {
        let setting = offset_of!(Alarms<u64>, keeps_running);
        emit!(self, "st.volatile.global.b64 [{table}+{setting}], 0");
        emit!(self, "membar.sys");
        let polls = value!(self, Type::B32, "mov.b32", "0");
        let again = self.start_loop();
        let is_complete = self.load_field(slot, offset_of!(Slot, is_complete));
        emit!(self, "add.s32 {polls}, {polls}, 1");
        let is_missing = predicate!(self, "setp.eq.b64", "{is_complete}, 0");
        let waits = self.compare_and(Some(is_missing), "lt", 'u', polls, &MOST_POLLS);
        emit!(self, "@{waits} bra {again}");
        self.fault();
    }

    fn load_field(&mut self, record: Register, field: usize) -> Register {
        value!(self, Type::B64, "ld.volatile.global.b64", "[{record}+{field}]")
    }

    /// Stores a register in a field of the alarm. Every field has 64 bits and starts as 0, so a
    /// 32-bit register needs to fill only the lower half.
    fn store_field(&mut self, slot: Register, field: usize, register: Register) {
        emit!(self, "st.volatile.global.b{} [{slot}+{field}], {register}", register.of.bits());
    }

    /// Stores the three components of a special register such as `%tid`.
    fn store_coordinates(&mut self, slot: Register, mut field: usize, name: &str) {
        for axis in ["x", "y", "z"] {
            let coordinate = value!(self, Type::B32, "mov.u32", "{name}.{axis}");
            self.store_field(slot, field, coordinate);
            field += size_of::<u64>();
        }
    }
}
