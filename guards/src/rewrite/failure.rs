//! Writes the branch of a failed check, and the few instructions that say what it checked.
//!
//! A twin has many checks, and ptxas's time grows with the code behind each. So that code only
//! names the *suspects*, which are the footprints that the check covered. `diagnosis` finds the one
//! to blame and looks up its region, in code that all checks share.
//!
//! The last suspect is passed in the [`Suspect`] registers. Any earlier ones go to a local array,
//! since registers for them would raise the twin's count of registers.
//!
//! The cold code never returns to the kernel and accesses no buffer, so a mistake in it could only
//! make a message wrong.

use super::bounds::Footprint;
use super::writer::{Suspect, Writer, emit, value};
use crate::analysis::{Candidates, UnprovenAccess, regions_in};
use crate::subset::function::{Line, Operand, Register, Type};
use warpsmith_arch::guards::{NO_PLACE, UNTRACED, WIDTH_SHIFT, WRITES};

/// The local array with the earlier suspects. It is no region, so no access of the kernel gets
/// there.
pub const SUSPECTS: &str = "$guard_suspects";

/// The layout of [`Suspect::what`]. Its lower half is the alarm's flags, with a width of 8 bits.
pub mod what {
    /// The next 8 bits hold the index of the region, or [`NO_REGION`].
    pub const REGION_SHIFT: u32 = 16;
    /// No traced region has this index, since it lies beyond the bits of a `RegionSet`.
    pub const NO_REGION: u32 = 255;
    /// The address is generic.
    pub const GENERIC: u32 = 1 << 24;
    /// The footprint is known to be out of bounds. If it is known to be within, `what` is 0.
    pub const GUILTY: u32 = 1 << 25;
    /// In the last suspect, the remaining bits hold the number of earlier ones.
    pub const EARLIER_SHIFT: u32 = 26;
    pub const MOST_EARLIER: usize = 63;
}

/// What an alarm tells of the accesses in one footprint, if that fails its check.
pub struct Diagnostic {
    pub footprint: Footprint,
    pub candidates: Candidates,
    /// The distance in bytes from the lowest access to the highest.
    pub spread: Operand<'static>,
    /// The size in bytes of the highest access.
    pub width: u32,
    /// The source line of the lowest access.
    pub first_line: Option<Line>,
    /// The source line of the highest access.
    pub last_line: Option<Line>,
    /// A predicate that holds if the accesses are not made.
    pub is_skipped: Option<Register>,
}

/// The values for the fields of a [`Suspect`].
struct Description {
    address: Operand<'static>,
    what: Operand<'static>,
    spread: Operand<'static>,
    lines: [Option<Line>; 2],
}

impl Writer<'_, '_> {
    /// The diagnostic of one access of `width` bytes.
    pub fn diagnostic(
        &self,
        access: &UnprovenAccess,
        width: u32,
        line: Option<Line>,
    ) -> Diagnostic {
        let UnprovenAccess { register, offset, space, is_write, .. } = *access;
        let end = offset + i64::from(width);
        Diagnostic {
            footprint: Footprint {
                low: register,
                start: offset,
                high: register,
                end,
                space,
                is_write,
            },
            candidates: self.analysis.candidates(register, space),
            spread: Operand::Integer(0),
            width,
            first_line: line,
            last_line: line,
            is_skipped: None,
        }
    }

    /// Ends the thread unless `passes` holds, and reports the first footprint that is out of
    /// bounds.
    pub fn stop_unless(&mut self, passes: Register, diagnostics: &[Diagnostic]) {
        if !diagnostics.is_empty() {
            self.stop_unless_with(passes, &mut |writer| writer.name_suspects(diagnostics));
        }
    }

    /// Ends the thread unless `passes` holds. `name` writes the cold code, and must end with
    /// [`name_suspects`](Self::name_suspects). Before that it may compute their addresses, which
    /// then need no register in the kernel's own code.
    pub fn stop_unless_with(&mut self, passes: Register, name: &mut dyn FnMut(&mut Self)) {
        let failed = self.new_label();
        emit!(self, "@!{passes} bra {failed}");
        self.in_cold_code(&mut |writer| {
            writer.write_label(failed);
            name(writer);
        });
    }

    /// Ends the thread if `fails` holds, with an alarm that has these flags and no address. `place`
    /// is the index of a reference, or [`NO_PLACE`].
    pub fn stop_if(&mut self, fails: Register, place: u32, flags: u32, line: Option<Line>) {
        let failed = self.new_label();
        emit!(self, "@{fails} bra {failed}");
        let region = if place == NO_PLACE { what::NO_REGION } else { place };
        self.in_cold_code(&mut |writer| {
            writer.write_label(failed);
            writer.raise_alarm(&Description {
                address: Operand::Integer(0),
                what: Operand::Integer((flags | region << what::REGION_SHIFT).into()),
                spread: Operand::Integer(0),
                lines: [line; 2],
            });
        });
    }

    /// Raises the alarm for the first of these footprints that is out of bounds, or else for the
    /// last. There must be at least one.
    pub fn name_suspects(&mut self, diagnostics: &[Diagnostic]) {
        let (last, earlier) = diagnostics.split_last().expect("a check has a footprint");
        let earlier = &earlier[..earlier.len().min(what::MOST_EARLIER)];
        for (index, diagnostic) in earlier.iter().enumerate() {
            let Description { address, mut what, spread, lines } = self.describe(diagnostic, 0);
            if self.needs_a_verdict(diagnostic) {
                let is_within = self.is_within(diagnostic.footprint, diagnostic.candidates, None);
                let guilty = value!(self, Type::B32, "or.b32", "{what}, {}", what::GUILTY);
                let judged = value!(self, Type::B32, "selp.b32", "0, {guilty}, {is_within}");
                what = Operand::Register(judged);
            }
            if let Some(is_skipped) = diagnostic.is_skipped {
                what = Operand::Register(value!(
                    self,
                    Type::B32,
                    "selp.b32",
                    "0, {what}, {is_skipped}"
                ));
            }
            let record = index * self.suspect_bytes();
            emit!(self, "st.local.b64 [{SUSPECTS}+{record}], {address}");
            emit!(self, "st.local.v2.b32 [{SUSPECTS}+{}], {{{what}, {spread}}}", record + 8);
            if self.has_lines {
                let [first, last] = lines.map(|line| self.number_of_line(line));
                emit!(self, "st.local.v2.b64 [{SUSPECTS}+{}], {{{first}, {last}}}", record + 16);
            }
        }
        self.most_earlier_suspects = self.most_earlier_suspects.max(earlier.len());
        let description = self.describe(last, (earlier.len() as u32) << what::EARLIER_SHIFT);
        self.raise_alarm(&description);
    }

    /// The size of one suspect in [`SUSPECTS`], which has the fields of [`Suspect`] in their order.
    pub fn suspect_bytes(&self) -> usize {
        if self.has_lines { 32 } else { 16 }
    }

    fn raise_alarm(&mut self, description: &Description) {
        let (label, Suspect { address, what, spread, lines }) = self.alarm();
        emit!(self, "mov.b64 {address}, {}", description.address);
        emit!(self, "mov.b32 {what}, {}", description.what);
        emit!(self, "mov.b32 {spread}, {}", description.spread);
        for (register, line) in lines.into_iter().flatten().zip(description.lines) {
            let number = self.number_of_line(line);
            emit!(self, "mov.b64 {register}, {number}");
        }
        emit!(self, "bra {label}");
    }

    /// `bits` are added to the suspect's `what`.
    fn describe(&mut self, diagnostic: &Diagnostic, mut bits: u32) -> Description {
        let Diagnostic { footprint, candidates, width, first_line, last_line, .. } = *diagnostic;
        let mut low = footprint.low;
        if low.of.bits() != 64 {
            low = value!(self, Type::B64, "cvt.s64.s32", "{low}");
        }
        let is_generic = footprint.space.is_generic();
        bits |= width.min(255) << WIDTH_SHIFT;
        bits |= if footprint.is_write { WRITES } else { 0 };
        bits |= if is_generic { what::GENERIC } else { 0 };
        let of_region =
            |region: u32| Operand::Integer((bits | region << what::REGION_SHIFT).into());
        let what = match candidates {
            Candidates::One(region) => {
                self.suspected_regions.push((region, is_generic));
                of_region(region as u32)
            }
            Candidates::Tagged(regions, pointer) => {
                let selected = self.select_by_tag(regions, pointer, &mut |writer, region| {
                    writer.suspected_regions.push((region, is_generic));
                    vec![value!(writer, Type::B32, "mov.b32", "{}", of_region(region as u32))]
                });
                Operand::Register(selected[0])
            }
            Candidates::AnyOf(_) | Candidates::Untraced => {
                self.has_untraced_alarms = true;
                Operand::Integer((bits | UNTRACED | what::NO_REGION << what::REGION_SHIFT).into())
            }
        };
        let address = Operand::Register(self.add_constant(low, footprint.start));
        Description {
            address,
            what,
            spread: diagnostic.spread.clone(),
            lines: [first_line, last_line],
        }
    }

    /// Whether `diagnosis` could not tell by itself if a footprint is out of bounds. It looks at
    /// only one region, and takes every variable to be writable.
    fn needs_a_verdict(&self, diagnostic: &Diagnostic) -> bool {
        let regions = match diagnostic.candidates {
            Candidates::One(region) => 1 << region,
            Candidates::Tagged(regions, _) => regions,
            Candidates::AnyOf(_) | Candidates::Untraced => return true,
        };
        let all = &self.analysis.regions.all;
        diagnostic.footprint.is_write && regions_in(regions).any(|at| all[at].is_read_only())
    }
}
