//! Writes the code in which every failed check ends: it raises the alarm, and ends the thread.
//!
//! An *alarm* is a record in host memory, so it outlasts a fault of the kernel. A context has a
//! table of slots for alarms. The first thread of a stream to fail claims a slot and fills it, and
//! later ones leave it alone. Every path through this code ends with `exit` or `trap`.

use super::bounds::offset_of_buffer;
use super::writer::{AlarmRegisters, Writer, emit, predicate, value};
use crate::analysis::Region;
use crate::subset::function::{Label, Register, Type};
use std::mem::offset_of;
use warpsmith_arch::guards::{ALARM_SLOTS, Alarm, Alarms, Bounds, Head, UNTRACED};

/// An untraced address is blamed on a buffer only if it is within this many bytes of it.
const NEAR: u64 = 1 << 24;

type Slot = Alarm<u64>;

impl Writer<'_, '_> {
    /// Writes nothing for a twin without checks.
    pub fn write_alarm(&mut self) {
        let Some(alarm) = self.alarm else { return };
        self.in_cold_code(&mut |writer| {
            writer.write_label(alarm.label);
            let table = writer.load_passed(offset_of!(Head, alarms));
            let stream = writer.load_passed(offset_of!(Head, stream));
            let already_claimed = writer.new_label();
            let slot = writer.claim_slot(table, stream, already_claimed);
            writer.fill_slot(slot, alarm);
            writer.write_label(already_claimed);
            writer.end_thread(table, slot);
        });
    }

    /// Returns the address of the stream's slot. The code falls through if this thread claimed the
    /// slot, branches to `already_claimed` if another did, and faults if the table is full.
    fn claim_slot(
        &mut self,
        table: Register,
        stream: Register,
        already_claimed: Label,
    ) -> Register {
        let (try_slot, is_taken, claimed) = (self.new_label(), self.new_label(), self.new_label());
        let (first, size) = (offset_of!(Alarms<u64>, slots), size_of::<Slot>());
        let owner_field = offset_of!(Slot, stream);
        let slot = value!(self, Type::B64, "add.s64", "{table}, {first}");
        let end = self.add_constant(table, (first + ALARM_SLOTS * size) as i64);
        self.write_label(try_slot);
        emit!(self, ".pragma \"nounroll\"");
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
        emit!(self, "trap");
        self.write_label(claimed);
        slot
    }

    fn fill_slot(&mut self, slot: Register, alarm: AlarmRegisters) {
        if self.has_untraced_alarms {
            self.blame_the_nearest_buffer(alarm);
        }
        let element_size = self.describe_buffer(alarm);
        let offset = value!(self, Type::B64, "sub.s64", "{}, {}", alarm.address, alarm.start);
        let kernel = self.load_passed(offset_of!(Head, kernel));
        let caller = self.load_passed(offset_of!(Head, caller));
        self.store_field(slot, offset_of!(Slot, offset), offset);
        self.store_field(slot, offset_of!(Slot, size), alarm.size);
        self.store_field(slot, offset_of!(Slot, element), element_size);
        self.store_field(slot, offset_of!(Slot, spread), alarm.spread);
        self.store_field(slot, offset_of!(Slot, line), alarm.line);
        self.store_field(slot, offset_of!(Slot, place), alarm.place);
        self.store_field(slot, offset_of!(Slot, flags), alarm.flags);
        self.store_field(slot, offset_of!(Slot, kernel), kernel);
        self.store_field(slot, offset_of!(Slot, caller), caller);
        self.store_coordinates(slot, offset_of!(Slot, block), "%ctaid");
        self.store_coordinates(slot, offset_of!(Slot, thread), "%tid");
        emit!(self, "membar.sys");
        emit!(self, "st.volatile.global.b64 [{slot}+{}], 1", offset_of!(Slot, is_complete));
        emit!(self, "membar.sys");
    }

    /// If the alarm's `place`, the region to blame, is a buffer, sets its `start` and `size` from
    /// that buffer's bounds. Returns a register with the size of the buffer's elements, or with 0
    /// for any other place.
    fn describe_buffer(&mut self, alarm: AlarmRegisters) -> Register {
        let element_size = value!(self, Type::B64, "mov.b64", "0");
        for (index, region) in self.analysis.regions.all.iter().enumerate() {
            let Region::Buffer(buffer) = region else { continue };
            let bounds = offset_of_buffer(index);
            let start = self.load_passed(bounds + offset_of!(Bounds, start));
            let end_of_granules = self.load_passed(bounds + offset_of!(Bounds, end));
            let element = self.load_passed(bounds + offset_of!(Bounds, element));
            let is_the_place = predicate!(self, "setp.eq.b32", "{}, {index}", alarm.place);
            let end = self.add_constant(end_of_granules, i64::from(buffer.granule) - 1);
            emit!(self, "@{is_the_place} mov.b64 {}, {start}", alarm.start);
            emit!(self, "@{is_the_place} sub.s64 {}, {end}, {start}", alarm.size);
            emit!(self, "@{is_the_place} mov.b64 {element_size}, {element}");
        }
        element_size
    }

    /// If the failed access is untraced, makes the buffer that is nearest to it the alarm's place.
    fn blame_the_nearest_buffer(&mut self, alarm: AlarmRegisters) {
        let flag = value!(self, Type::B32, "and.b32", "{}, {UNTRACED}", alarm.flags);
        let is_untraced = predicate!(self, "setp.ne.b32", "{flag}, 0");
        emit!(self, "@{is_untraced} mov.b64 {}, 0", alarm.start);
        // For a traced access the distance to beat is 0, so no buffer replaces its `place`.
        let nearest = value!(self, Type::B64, "selp.b64", "{NEAR}, 0, {is_untraced}");
        for (index, region) in self.analysis.regions.all.iter().enumerate() {
            let Region::Buffer(_) = region else { continue };
            for field in [offset_of!(Bounds, end), offset_of!(Bounds, start)] {
                let edge = self.load_passed(offset_of_buffer(index) + field);
                let difference = value!(self, Type::B64, "sub.s64", "{}, {edge}", alarm.address);
                let distance = value!(self, Type::B64, "abs.s64", "{difference}");
                let is_not_null = predicate!(self, "setp.gt.s64", "{edge}, 0");
                let is_nearer = self.compare_and(Some(is_not_null), "lt", 'u', distance, &nearest);
                emit!(self, "@{is_nearer} mov.b64 {nearest}, {distance}");
                emit!(self, "@{is_nearer} mov.b32 {}, {index}", alarm.place);
            }
        }
    }

    /// Faults if the context is set to fault on overruns and the alarm is complete, and otherwise
    /// exits. An earlier fault would cut off the thread that is still writing the alarm.
    fn end_thread(&mut self, table: Register, slot: Register) {
        let is_complete = self.load_field(slot, offset_of!(Slot, is_complete));
        let setting = offset_of!(Alarms<u64>, keeps_running);
        // A barrier with a thread count would wait for ever for a thread that has exited, so such a
        // kernel must fault. It clears `keeps_running` to do so, since the host would otherwise not
        // attribute the fault to a guard.
        if self.analysis.function.needs_every_thread() {
            emit!(self, "st.volatile.global.b64 [{table}+{setting}], 0");
            emit!(self, "membar.sys");
        }
        let keeps_running = self.load_field(table, setting);
        let faults = predicate!(self, "setp.ne.b64", "{is_complete}, 0");
        emit!(self, "setp.eq.and.b64 {faults}, {keeps_running}, 0, {faults}");
        emit!(self, "@{faults} trap");
        emit!(self, "exit");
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
