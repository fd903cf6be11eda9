//! Writes the cold code that finds the suspect to blame for a failed check, and its region.
//!
//! A twin has this code once, and its length does not depend on the number of checks or buffers. It
//! reads a buffer's bounds through a *cursor*: in a kernel that is the index of a reference, and in
//! the copy of a function it is the address of an entry in the list of regions.

use super::bounds::offset_of_buffer;
use super::failure::{SUSPECTS, what};
use super::region_list::{END, entry};
use super::writer::{BOUNDS, Suspect, Writer, emit, predicate, value};
use crate::analysis::Region;
use crate::subset::function::{Register, Type};
use std::mem::offset_of;
use warpsmith_arch::guards::{Bounds, NO_PLACE, UNTRACED, WIDTH_SHIFT, WRITES};
use warpsmith_util::lists::sorted;

/// An untraced address is blamed on a buffer only if it is within this many bytes of it.
const NEAR: u64 = 1 << 24;

/// The registers that describe a region. All but `number` are 0 if there is none.
#[derive(Clone, Copy)]
pub struct Place {
    /// Its number in an alarm.
    pub number: Register,
    pub start: Register,
    pub size: Register,
    /// How many of its bytes the access may use, which is at most 0 if it writes a read-only
    /// buffer.
    usable: Register,
    /// The size of its elements if it is a buffer, and otherwise 0.
    pub element: Register,
}

impl Writer<'_, '_> {
    /// Leaves the suspect that is to blame in the registers of `suspect`, and returns its region.
    pub fn diagnose(&mut self, suspect: Suspect) -> Place {
        if self.most_earlier_suspects == 0 {
            return self.place_of(suspect);
        }
        let bytes = self.suspect_bytes();
        let record = value!(self, Type::B32, "mov.u32", "{SUSPECTS}");
        let earlier =
            value!(self, Type::B32, "shr.u32", "{}, {}", suspect.what, what::EARLIER_SHIFT);
        let last = value!(self, Type::B32, "mad.lo.u32", "{earlier}, {bytes}, {record}");
        let Suspect { address, what, spread, lines } = suspect;
        emit!(self, "st.local.b64 [{last}+0], {address}");
        emit!(self, "st.local.v2.b32 [{last}+8], {{{what}, {spread}}}");
        if let Some([first_line, last_line]) = lines {
            emit!(self, "st.local.v2.b64 [{last}+16], {{{first_line}, {last_line}}}");
        }

        let again = self.start_loop();
        emit!(self, "ld.local.b64 {address}, [{record}+0]");
        emit!(self, "ld.local.v2.b32 {{{what}, {spread}}}, [{record}+8]");
        if let Some([first_line, last_line]) = lines {
            emit!(self, "ld.local.v2.b64 {{{first_line}, {last_line}}}, [{record}+16]");
        }
        let place = self.place_of(suspect);
        let is_innocent = self.is_innocent(suspect, place);
        let repeats = self.compare_and(Some(is_innocent), "ne", 'b', record, &last);
        emit!(self, "add.s32 {record}, {record}, {bytes}");
        emit!(self, "@{repeats} bra {again}");
        place
    }

    fn is_innocent(&mut self, suspect: Suspect, place: Place) -> Register {
        let Suspect { address, what, spread, .. } = suspect;
        let width = value!(self, Type::B32, "bfe.u32", "{what}, {WIDTH_SHIFT}, 8");
        let span = value!(self, Type::B32, "add.s32", "{spread}, {width}");
        let span = value!(self, Type::B64, "cvt.u64.u32", "{span}");
        let offset = value!(self, Type::B64, "sub.s64", "{address}, {}", place.start);
        let room = value!(self, Type::B64, "sub.s64", "{}, {span}", place.usable);
        let is_not_judged = self.lacks_bits(what, what::GUILTY);
        let is_above = self.compare_and(Some(is_not_judged), "ge", 's', offset, &0);
        let is_within = self.compare_and(Some(is_above), "le", 's', offset, &room);
        predicate!(self, "setp.eq.or.b32", "{what}, 0, {is_within}")
    }

    fn place_of(&mut self, suspect: Suspect) -> Place {
        let what = suspect.what;
        let region = value!(self, Type::B32, "bfe.u32", "{what}, {}, 8", what::REGION_SHIFT);
        let mut cursor = region;
        if self.is_a_copy() {
            cursor = value!(self, Type::B32, "mov.b32", "{END}");
            for (index, entry) in self.argument_entries().into_iter().enumerate() {
                let is_it = predicate!(self, "setp.eq.b32", "{region}, {index}");
                cursor = value!(self, Type::B32, "selp.b32", "{entry}, {cursor}, {is_it}");
            }
        }
        if self.has_untraced_alarms {
            cursor = self.nearest_buffer(suspect, cursor);
        }
        let place = self.place_at(cursor, what);

        let mask = what::NO_REGION << what::REGION_SHIFT | what::GENERIC;
        let key = value!(self, Type::B32, "and.b32", "{what}, {mask}");
        for (index, is_generic) in sorted(std::mem::take(&mut self.suspected_regions)) {
            let Region::Variable { name, .. } = self.analysis.regions.all[index] else { continue };
            let generic = if is_generic { what::GENERIC } else { 0 };
            let own_key = (index as u32) << what::REGION_SHIFT | generic;
            let is_it = predicate!(self, "setp.eq.b32", "{key}, {own_key}");
            let (start, size) = self.start_and_size(index, is_generic, false);
            let number = self.number_of_variable(name);
            emit!(self, "@{is_it} mov.b32 {}, {number}", place.number);
            emit!(self, "@{is_it} mov.b64 {}, {start}", place.start);
            emit!(self, "@{is_it} mov.b64 {}, {size}", place.size);
            emit!(self, "@{is_it} mov.b64 {}, {size}", place.usable);
        }
        place
    }

    /// The region at a cursor, as an access that is described by `what` sees it.
    fn place_at(&mut self, cursor: Register, what: Register) -> Place {
        let [start, size, usable, element] =
            [(); 4].map(|()| value!(self, Type::B64, "mov.b64", "0"));
        let number = value!(self, Type::B32, "mov.b32", "{NO_PLACE}");
        let place = Place { number, start, size, usable, element };
        let only_reads = self.lacks_bits(what, WRITES);
        if self.is_a_copy() {
            self.read_entry(cursor, what, place);
        } else {
            self.read_bounds(cursor, place);
        }
        emit!(self, "@{only_reads} mov.b64 {usable}, {size}");
        place
    }

    fn read_entry(&mut self, cursor: Register, what: Register, place: Place) {
        let exists = predicate!(self, "setp.ne.b32", "{cursor}, {END}");
        let is_in_own_space = self.lacks_bits(what, what::GENERIC);
        let (own, generic) = (entry::OWN_START, entry::GENERIC_START);
        let field = value!(self, Type::B32, "selp.b32", "{own}, {generic}, {is_in_own_space}");
        let field = value!(self, Type::B32, "add.s32", "{cursor}, {field}");
        let Place { number, start, size, usable, element } = place;
        emit!(self, "@{exists} ld.local.b64 {start}, [{field}+0]");
        emit!(self, "@{exists} ld.local.v2.b64 {{{size}, {usable}}}, [{cursor}+{}]", entry::SIZE);
        emit!(self, "@{exists} ld.local.b32 {number}, [{cursor}+{}]", entry::NUMBER);
        emit!(self, "@{exists} ld.local.u32 {element}, [{cursor}+{}]", entry::ELEMENT);
    }

    fn read_bounds(&mut self, index: Register, place: Place) {
        let Place { number, start, size, usable, element } = place;
        let count = self.analysis.regions.references.len();
        let is_a_reference = predicate!(self, "setp.lt.u32", "{index}, {count}");
        emit!(self, "@{is_a_reference} mov.b32 {number}, {index}");

        // The passed ends lack all but one byte of a granule.
        let (mut lacking, mut first_granule, mut others) = (None, 0, 0_u64);
        for (own, region) in self.analysis.regions.all[..count].iter().enumerate() {
            let Region::Buffer(buffer) = region else {
                others |= 1 << own;
                continue;
            };
            let bytes = buffer.granule - 1;
            if let Some(lacking) = lacking
                && buffer.granule != first_granule
            {
                let is_it = predicate!(self, "setp.eq.b32", "{index}, {own}");
                emit!(self, "@{is_it} mov.b32 {lacking}, {bytes}");
            } else if lacking.is_none() {
                first_granule = buffer.granule;
                lacking = Some(value!(self, Type::B32, "mov.b32", "{bytes}"));
            }
        }
        let Some(lacking) = lacking else { return };
        let mut is_a_buffer = is_a_reference;
        if others != 0 {
            let shifted = value!(self, Type::B64, "shr.u64", "{}, {index}", others as i64);
            let bit = value!(self, Type::B64, "and.b64", "{shifted}, 1");
            is_a_buffer = self.compare_and(Some(is_a_reference), "eq", 'b', bit, &0);
        }

        let done = self.new_label();
        emit!(self, "@!{is_a_buffer} bra {done}");
        let all = value!(self, Type::B64, "mov.u64", "{BOUNDS}");
        let own =
            value!(self, Type::B64, "mad.wide.u32", "{index}, {}, {all}", size_of::<Bounds>());
        for (register, field) in [
            (start, offset_of!(Bounds, start)),
            (size, offset_of!(Bounds, end)),
            (usable, offset_of!(Bounds, write_end)),
        ] {
            emit!(self, "ld.param.b64 {register}, [{own}+{}]", offset_of_buffer(0) + field);
        }
        let field = offset_of_buffer(0) + offset_of!(Bounds, element);
        emit!(self, "ld.param.u32 {element}, [{own}+{field}]");
        let lacking = value!(self, Type::B64, "cvt.u64.u32", "{lacking}");
        let origin = value!(self, Type::B64, "sub.s64", "{start}, {lacking}");
        emit!(self, "sub.s64 {size}, {size}, {origin}");
        emit!(self, "sub.s64 {usable}, {usable}, {origin}");
        self.write_label(done);
    }

    /// Returns the cursor of the buffer that is nearest to an untraced suspect. It is `otherwise`
    /// for a traced one, or if no buffer is near.
    fn nearest_buffer(&mut self, suspect: Suspect, otherwise: Register) -> Register {
        let nearest = value!(self, Type::B32, "mov.b32", "{otherwise}");
        // For a traced suspect the distance to beat is 0, which no buffer does.
        let is_traced = self.lacks_bits(suspect.what, UNTRACED);
        let least = value!(self, Type::B64, "selp.b64", "0, {NEAR}, {is_traced}");
        let cursor = if self.is_a_copy() {
            let list = self.list();
            value!(self, Type::B32, "mov.b32", "{list}")
        } else {
            value!(self, Type::B32, "mov.b32", "0")
        };
        let again = self.start_loop();
        let place = self.place_at(cursor, suspect.what);
        let is_a_buffer = predicate!(self, "setp.lt.u32", "{}, {NO_PLACE}", place.number);
        let is_not_null = self.compare_and(Some(is_a_buffer), "gt", 's', place.start, &0);
        let mut offset = suspect.address;
        for edge in [place.start, place.size] {
            offset = value!(self, Type::B64, "sub.s64", "{offset}, {edge}");
            let distance = value!(self, Type::B64, "abs.s64", "{offset}");
            let is_nearer = self.compare_and(Some(is_not_null), "lt", 'u', distance, &least);
            emit!(self, "@{is_nearer} mov.b64 {least}, {distance}");
            emit!(self, "@{is_nearer} mov.b32 {nearest}, {cursor}");
        }
        let repeats = if self.is_a_copy() {
            emit!(self, "ld.local.b32 {cursor}, [{cursor}+{}]", entry::NEXT);
            predicate!(self, "setp.ne.b32", "{cursor}, {END}")
        } else {
            emit!(self, "add.s32 {cursor}, {cursor}, 1");
            predicate!(self, "setp.lt.u32", "{cursor}, {}", self.analysis.regions.references.len())
        };
        emit!(self, "@{repeats} bra {again}");
        nearest
    }

    fn lacks_bits(&mut self, register: Register, bits: u32) -> Register {
        let masked = value!(self, Type::B32, "and.b32", "{register}, {bits}");
        predicate!(self, "setp.eq.b32", "{masked}, 0")
    }
}
