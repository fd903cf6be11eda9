//! Writes the branch of a failed check, and the cold code that finds out which access failed it.
//!
//! That code fills the [`AlarmRegisters`](super::writer::AlarmRegisters), and then goes on to the
//! code that `alarm` writes. It never returns to the kernel and accesses no buffer, so a mistake in
//! it could only make a message wrong.

use super::bounds::{Footprint, Limits};
use super::writer::{Writer, emit, predicate, value};
use crate::analysis::{Candidates, Region, UnprovenAccess, regions_in};
use crate::subset::function::{Line, Operand, Register, Type};
use warpsmith_arch::guards::{NO_PLACE, UNTRACED, WIDTH_SHIFT, WRITES};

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
        }
    }

    /// Ends the thread unless `passes` holds, and reports the first footprint that is out of
    /// bounds.
    pub fn stop_unless(&mut self, passes: Register, diagnostics: &[Diagnostic]) {
        let Some((last, others)) = diagnostics.split_last() else { return };
        let failed = self.new_label();
        let alarm = self.alarm_registers();
        emit!(self, "@!{passes} bra {failed}");
        self.in_cold_code(&mut |writer| {
            writer.write_label(failed);
            writer.describe_no_variable();
            // The last footprint is to blame unless an earlier one overwrites its description.
            writer.describe(last, "");
            for other in others.iter().rev() {
                let is_within = writer.is_within_again(other.footprint, other.candidates);
                writer.describe(other, &format!("@!{is_within} "));
            }
            emit!(writer, "bra {}", alarm.label);
        });
    }

    /// Ends the thread if `fails` holds, with an alarm that has this place and these flags, and no
    /// address.
    pub fn stop_if(&mut self, fails: Register, place: u32, flags: u32, line: Option<Line>) {
        let failed = self.new_label();
        let alarm = self.alarm_registers();
        emit!(self, "@{fails} bra {failed}");
        self.in_cold_code(&mut |writer| {
            writer.write_label(failed);
            writer.describe_no_variable();
            for unused in [alarm.address, alarm.spread] {
                emit!(writer, "mov.b64 {unused}, 0");
            }
            let line = writer.number_of_line(line);
            emit!(writer, "mov.b64 {}, {line}", alarm.line);
            emit!(writer, "mov.b32 {}, {place}", alarm.place);
            emit!(writer, "mov.b32 {}, {flags}", alarm.flags);
            emit!(writer, "bra {}", alarm.label);
        });
    }

    /// Initializes the two alarm registers that [`describe`](Self::describe) does not always set.
    fn describe_no_variable(&mut self) {
        let alarm = self.alarm_registers();
        emit!(self, "mov.b64 {}, 0", alarm.start);
        emit!(self, "mov.b64 {}, 0", alarm.size);
    }

    /// Fills the alarm registers. `when` is a prefix such as `@!p` for the instructions that do so,
    /// or is empty.
    fn describe(&mut self, diagnostic: &Diagnostic, when: &str) {
        let Diagnostic { footprint, candidates, width, .. } = *diagnostic;
        let alarm = self.alarm_registers();
        let low = self.sign_extended(footprint.low);
        emit!(self, "{when}add.s64 {}, {low}, {}", alarm.address, footprint.start);
        match &diagnostic.spread {
            Operand::Register(spread) => {
                emit!(self, "{when}cvt.u64.u32 {}, {spread}", alarm.spread)
            }
            literal => emit!(self, "{when}mov.b64 {}, {literal}", alarm.spread),
        }
        let mut flags = (width << WIDTH_SHIFT) + if footprint.is_write { WRITES } else { 0 };
        let place = match candidates {
            Candidates::One(region) => Operand::Integer(self.number_of_region(region).into()),
            Candidates::Tagged(regions, pointer) => {
                let selected = self.select_by_tag(regions, pointer, &mut |writer, region| {
                    let number = writer.number_of_region(region);
                    vec![value!(writer, Type::B32, "mov.b32", "{number}")]
                });
                Operand::Register(selected[0])
            }
            Candidates::AnyOf(_) | Candidates::Untraced => {
                self.has_untraced_alarms = true;
                flags += UNTRACED;
                Operand::Integer(NO_PLACE.into())
            }
        };
        emit!(self, "{when}mov.b32 {}, {flags}", alarm.flags);
        emit!(self, "{when}mov.b32 {}, {place}", alarm.place);
        let first_line = self.number_of_line(diagnostic.first_line);
        let last_line = self.number_of_line(diagnostic.last_line);
        emit!(self, "{when}mov.b64 {}, {last_line}", alarm.line);

        // The code in `alarm.rs` looks up a buffer's bounds itself. So for buffers, the bounds are
        // needed here only to choose between two source lines.
        if first_line == last_line && self.are_all_buffers(candidates) {
            return;
        }
        let one_byte = Footprint { is_write: false, ..footprint.of_one_byte() };
        let Some(Limits { lower, upper }) = self.limits_of_one(candidates, one_byte) else {
            return;
        };
        let (start, end) = (self.sign_extended(lower), self.sign_extended(upper));
        emit!(self, "{when}mov.b64 {}, {start}", alarm.start);
        emit!(self, "{when}sub.s64 {}, {end}, {start}", alarm.size);
        if first_line != last_line {
            let offset = value!(self, Type::B64, "sub.s64", "{}, {start}", alarm.address);
            let first_fails = predicate!(self, "setp.ge.u64", "{offset}, {}", alarm.size);
            emit!(self, "{when}selp.b64 {}, {first_line}, {last_line}, {first_fails}", alarm.line);
        }
    }

    fn are_all_buffers(&self, candidates: Candidates) -> bool {
        let is_a_buffer =
            |index: usize| matches!(self.analysis.regions.all[index], Region::Buffer(_));
        match candidates {
            Candidates::One(region) => is_a_buffer(region),
            Candidates::Tagged(regions, _) => regions_in(regions).all(is_a_buffer),
            Candidates::AnyOf(_) | Candidates::Untraced => false,
        }
    }

    /// The number that stands for a region in an alarm's `place`.
    fn number_of_region(&mut self, region: usize) -> u32 {
        match self.analysis.regions.all[region] {
            Region::Buffer(_) | Region::Resource => region as u32,
            Region::Variable { name, .. } => self.number_of_variable(name),
        }
    }

    fn sign_extended(&mut self, register: Register) -> Register {
        if register.of.bits() == 64 {
            register
        } else {
            value!(self, Type::B64, "cvt.s64.s32", "{register}")
        }
    }
}
