//! The *list of regions*, through which the copy of a function learns what it may access.
//!
//! A copy serves many calls and kernels, so it knows none of their buffers or variables. Each
//! function that calls a copy with checks therefore has a table in its local memory, which it fills
//! as it starts. An *entry* of the table gives one region's bounds, and links to the next. A copy's
//! last entry links to its caller's list, so a list has exactly the regions that are alive.
//!
//! A call passes the address of the kernel's [`Head`], the start of the list, and the entry of each
//! traced pointer argument. The copy compares an address from such an argument with that entry
//! alone, and searches the list for an untraced address.
//!
//! This is sound because every entry has the bounds of a real region, as a check in the table's own
//! function would compute them. The table is no region itself, so no access of the kernel can
//! change it. The addresses of entries stay in registers and parameters that the kernel's code
//! cannot name.

use super::bounds::{Footprint, Limits, offset_of_buffer};
use super::writer::{BOUNDS, Writer, emit, predicate, value};
use crate::analysis::{Candidates, Region};
use crate::subset::function::{Register, Space, Symbol, Type};
use std::mem::offset_of;
use warpsmith_arch::guards::{Bounds, Head, NO_PLACE};
use warpsmith_util::lists::sort;

pub const TABLE: &str = "$guard_regions";
/// The link of the last entry. Local addresses have 32 bits, and start at 0.
pub const END: i32 = -1;
/// A kernel's table starts with the fields of its [`Head`] that an alarm needs. Then comes this
/// word, which is not 0 if the kernel needs every thread.
pub const MUST_FAULT: usize = (offset_of!(Head, caller) + 8).next_multiple_of(16);
const HEAD_BYTES: usize = MUST_FAULT + 16;
/// `cvta.param`, which gives a parameter a generic address, needs this compute capability.
const FIRST_WITH_GENERIC_PARAMETERS: u32 = 70;

/// The offsets of an entry's fields. The first four have 64 bits, and the others 32.
pub mod entry {
    pub const GENERIC_START: usize = 0;
    /// The start in the region's own state space.
    pub const OWN_START: usize = 8;
    pub const SIZE: usize = 16;
    /// How many bytes may be written. It is at most 0 for a read-only region.
    pub const WRITABLE_SIZE: usize = 24;
    pub const NEXT: usize = 32;
    pub const SPACE: usize = 36;
    /// The region's number in an alarm.
    pub const NUMBER: usize = 40;
    pub const ELEMENT: usize = 44;
    pub const BYTES: usize = 48;
}

/// The names of the parameters that a copy with checks has beyond its function's: the address of
/// the head, the start of the list, and an entry for each of its `arguments` regions.
pub fn added_parameters(arguments: usize) -> impl Iterator<Item = String> {
    (0..2 + arguments).map(|index| format!("$guard_link{index}"))
}

impl Writer<'_, '_> {
    /// A register with the address of the kernel's head in local memory.
    pub fn head(&mut self) -> Register {
        self.needs.has_checks = true;
        self.table.head
    }

    /// A register with the start of a list that has every region.
    pub fn list(&mut self) -> Register {
        self.needs.searches = true;
        self.table.list
    }

    /// For a copy, the registers with the entries of its first regions, which are its arguments'.
    pub fn argument_entries(&self) -> Vec<Register> {
        self.table.inherited.get(2..).unwrap_or_default().to_vec()
    }

    /// Returns a register with the address of a region's entry.
    pub fn entry_of(&mut self, region: usize) -> Register {
        if let Region::Argument(_) = self.analysis.regions.all[region] {
            return self.argument_entries()[region];
        }
        let listed = &mut self.table.listed;
        let position = listed.iter().position(|each| *each == region).unwrap_or(listed.len());
        if position == listed.len() {
            listed.push(region);
        }
        let table = value!(self, Type::B32, "mov.u32", "{TABLE}");
        self.add_constant(table, self.offset_of_entry(position) as i64)
    }

    /// The limits of a [`Region::Argument`].
    pub fn limits_of_argument(&mut self, region: usize, footprint: Footprint) -> Limits {
        let [start, size] = fields_for(footprint).map(|field| {
            for &(key, known) in &self.table.argument_fields {
                if key == (region, field) {
                    return known;
                }
            }
            let register = self.new_register(Type::B64);
            self.table.argument_fields.push(((region, field), register));
            register
        });
        self.limits_from(start, size, footprint)
    }

    /// Returns a predicate that holds if `so_far` does and a footprint lies within a listed region.
    pub fn is_in_a_listed_region(
        &mut self,
        footprint: Footprint,
        so_far: Option<Register>,
    ) -> Register {
        let list = self.list();
        let cursor = value!(self, Type::B32, "mov.b32", "{list}");
        let again = self.start_loop();
        let [start, size] = fields_for(footprint)
            .map(|field| value!(self, Type::B64, "ld.local.b64", "[{cursor}+{field}]"));
        let mut is_reached = None;
        if footprint.space != Space::Generic {
            let space = value!(self, Type::B32, "ld.local.b32", "[{cursor}+{}]", entry::SPACE);
            is_reached =
                Some(predicate!(self, "setp.eq.b32", "{space}, {}", code(footprint.space)));
        }
        let Limits { lower, upper } = self.limits_from(start, size, footprint);
        let is_above = self.compare_and(is_reached, "ge", 's', footprint.low, &lower);
        let is_within = self.compare_and(Some(is_above), "lt", 's', footprint.high, &upper);
        emit!(self, "ld.local.b32 {cursor}, [{cursor}+{}]", entry::NEXT);
        let repeats = predicate!(self, "setp.ne.and.b32", "{cursor}, {END}, !{is_within}");
        emit!(self, "@{repeats} bra {again}");
        match so_far {
            Some(so_far) => predicate!(self, "and.pred", "{is_within}, {so_far}"),
            None => is_within,
        }
    }

    fn limits_from(
        &mut self,
        mut start: Register,
        mut size: Register,
        footprint: Footprint,
    ) -> Limits {
        if footprint.low.of.bits() == 32 {
            start = value!(self, Type::B32, "cvt.u32.u64", "{start}");
            size = value!(self, Type::B32, "cvt.u32.u64", "{size}");
        }
        let bits = start.of.bits();
        let end = value!(self, start.of, "add.s{bits}", "{start}, {size}");
        Limits {
            lower: self.add_constant(start, -footprint.start),
            upper: self.add_constant(end, 1 - footprint.end),
        }
    }

    /// Returns registers of 64 bits with a region's start, and with the number of its bytes that
    /// may be read, or written. `is_generic` picks the generic address of the start.
    pub fn start_and_size(
        &mut self,
        region: usize,
        is_generic: bool,
        is_write: bool,
    ) -> (Register, Register) {
        // The limits depend only on the type of the footprint's registers.
        let low = Register { index: 0, of: Type::B64 };
        let space = if is_generic { Space::Generic } else { self.space_of(region) };
        let byte = Footprint { low, start: 0, high: low, end: 1, space, is_write };
        let limits = self.limits_of_one(Candidates::One(region), byte);
        let Limits { lower, upper } = limits.expect("one region has limits");
        (lower, value!(self, Type::B64, "sub.s64", "{upper}, {lower}"))
    }

    pub fn space_of(&self, region: usize) -> Space {
        space_of(&self.analysis.regions.all[region])
    }

    /// Writes the part of the prologue that reads a copy's added parameters, and fills the table.
    /// Returns the table's size in bytes, which is 0 if the function needs none.
    pub fn fill_table(&mut self) -> usize {
        if !self.needs.has_checks {
            return 0;
        }
        let inherited = self.table.inherited.clone();
        for (register, name) in inherited.iter().zip(added_parameters(inherited.len())) {
            emit!(self, "ld.param.b32 {register}, [{name}+0]");
        }
        if self.needs.searches {
            self.list_every_region();
        }
        // The entries are linked from the last to the first.
        let (head, list) = (self.table.head, self.table.list);
        let mut count = self.table.listed.len();
        if self.is_a_copy() {
            emit!(self, "mov.b32 {head}, {}", inherited[0]);
            emit!(self, "mov.b32 {list}, {}", inherited[1]);
        } else {
            self.fill_head();
            emit!(self, "mov.b32 {list}, {END}");
            if self.needs.searches {
                self.fill_entry_for_untraced(count);
                count += 1;
            }
        }
        for (position, region) in self.table.listed.clone().into_iter().enumerate().rev() {
            self.fill_entry_of_region(position, region);
        }
        let mut fields = std::mem::take(&mut self.table.argument_fields);
        sort(&mut fields, &|a, b| a.0.cmp(&b.0));
        for ((region, field), register) in fields {
            emit!(self, "ld.local.b64 {register}, [{}+{field}]", inherited[2 + region]);
        }
        self.offset_of_entry(count)
    }

    /// A kernel has all variables of the file that its copies use, so a copy adds only its own.
    fn list_every_region(&mut self) {
        let mut is_listed = vec![false; self.analysis.regions.all.len()];
        for region in &self.table.listed {
            is_listed[*region] = true;
        }
        for (index, region) in self.analysis.regions.all.iter().enumerate() {
            let is_wanted = match *region {
                Region::Buffer(_) => true,
                Region::Resource | Region::Argument(_) => false,
                Region::Variable { space: Space::Parameter, .. } => {
                    self.module.capability >= FIRST_WITH_GENERIC_PARAMETERS
                }
                Region::Variable { symbol, .. } => {
                    !self.is_a_copy() || matches!(symbol, Symbol::Own(_))
                }
            };
            if is_wanted && !is_listed[index] {
                self.table.listed.push(index);
            }
        }
    }

    fn fill_head(&mut self) {
        let head = self.table.head;
        emit!(self, "mov.u32 {head}, {TABLE}");
        for offset in (0..MUST_FAULT).step_by(16) {
            let (first, second) = (self.load_passed(offset), self.load_passed(offset + 8));
            emit!(self, "st.local.v2.b64 [{TABLE}+{offset}], {{{first}, {second}}}");
        }
        let must_fault = u8::from(self.needs_every_thread);
        emit!(self, "st.local.v2.b64 [{TABLE}+{MUST_FAULT}], {{{must_fault}, 0}}");
    }

    fn fill_entry_of_region(&mut self, position: usize, region: usize) {
        let (generic_start, size) = self.start_and_size(region, true, false);
        let (own_start, writable_size) = self.start_and_size(region, false, true);
        let (number, element) = match self.analysis.regions.all[region] {
            Region::Variable { name, .. } => {
                (self.number_of_variable(name), value!(self, Type::B32, "mov.b32", "0"))
            }
            _ => {
                let bounds = offset_of_buffer(region);
                let field = bounds + offset_of!(Bounds, element);
                (region as u32, value!(self, Type::B32, "ld.param.b32", "[{BOUNDS}+{field}]"))
            }
        };
        let words = [generic_start, own_start, size, writable_size];
        self.fill_entry(position, words, self.space_of(region), number, element);
    }

    /// The runtime may pass further bounds for untraced pointers, which a safe launch leaves empty.
    fn fill_entry_for_untraced(&mut self, position: usize) {
        let [start, end, write_end] =
            [offset_of!(Bounds, start), offset_of!(Bounds, end), offset_of!(Bounds, write_end)]
                .map(|field| self.load_passed(offset_of!(Head, untraced) + field));
        let [size, writable_size] =
            [end, write_end].map(|end| value!(self, Type::B64, "sub.s64", "{end}, {start}"));
        let element = value!(self, Type::B32, "mov.b32", "0");
        let words = [start, start, size, writable_size];
        self.fill_entry(position, words, Space::Global, NO_PLACE, element);
    }

    /// Writes all of an entry, and puts it at the start of the list.
    fn fill_entry(
        &mut self,
        position: usize,
        [generic_start, own_start, size, writable_size]: [Register; 4],
        space: Space,
        number: u32,
        element: Register,
    ) {
        let (offset, list, space) = (self.offset_of_entry(position), self.table.list, code(space));
        let [starts, sizes, rest] =
            [entry::GENERIC_START, entry::SIZE, entry::NEXT].map(|field| offset + field);
        emit!(self, "st.local.v2.b64 [{TABLE}+{starts}], {{{generic_start}, {own_start}}}");
        emit!(self, "st.local.v2.b64 [{TABLE}+{sizes}], {{{size}, {writable_size}}}");
        emit!(self, "st.local.v4.b32 [{TABLE}+{rest}], {{{list}, {space}, {number}, {element}}}");
        emit!(self, "mov.u32 {list}, {TABLE}");
        emit!(self, "add.s32 {list}, {list}, {offset}");
    }

    fn offset_of_entry(&self, position: usize) -> usize {
        position * entry::BYTES + if self.is_a_copy() { 0 } else { HEAD_BYTES }
    }
}

/// The state space in which a region lies.
pub fn space_of(region: &Region) -> Space {
    match *region {
        Region::Variable { space, .. } | Region::Argument(space) => space,
        Region::Buffer(_) | Region::Resource => Space::Global,
    }
}

/// The number that stands for a state space in an entry.
fn code(space: Space) -> u32 {
    if space == Space::GenericShared { Space::Shared as u32 } else { space as u32 }
}

/// The offsets of the start and the size with which a footprint is compared.
fn fields_for(footprint: Footprint) -> [usize; 2] {
    [
        if footprint.space.is_generic() { entry::GENERIC_START } else { entry::OWN_START },
        if footprint.is_write { entry::WRITABLE_SIZE } else { entry::SIZE },
    ]
}
