//! An access to a word of which only some bytes may be within bounds.
//!
//! The kernel sees the other bytes as zeroes, and is stopped if it would change one. So an atomic on
//! the last byte of a view works, and neither reads nor disturbs the next view's first bytes.

use super::bounds::Reach;
use super::checks::Suspect;
use super::writer::{Writer, emit, value};
use crate::study::{Doubtful, Target};
use crate::syntax::model::{Instruction, Operand, Register, Type};

impl<'a> Writer<'_, 'a> {
    /// Writes the check and the access, of `bytes` at `access`.
    pub fn clipped(
        &mut self,
        instruction: &Instruction<'a>,
        access: &Doubtful,
        bytes: u32,
        target: Target,
    ) {
        let Doubtful { register, space, is_write, .. } = *access;
        let word =
            Reach { low: register, first: 0, high: register, end: bytes.into(), space, is_write };
        let (of, bits) = (if bytes == 4 { Type::B32 } else { Type::B16 }, 8 * bytes);
        let inside = value!(self, of, "mov.b{bits}", "0");
        for byte in 0..word.end {
            let is_inside =
                self.is_within(Reach { first: byte, end: byte + 1, ..word }, target, None);
            emit!(self, "@{is_inside} or.b{bits} {inside}, {inside}, {}", 0xff_u32 << (8 * byte));
        }
        let outside = value!(self, of, "not.b{bits}", "{inside}");

        let has = |name: &str| instruction.modifiers().any(|modifier| modifier == name);
        // These follow the address.
        let changed = match &instruction.results_and_inputs().1[1..] {
            [expected, new, ..] if has("cas") => {
                value!(self, of, "xor.b{bits}", "{expected}, {new}")
            }
            [kept, ..] if has("and") => value!(self, of, "not.b{bits}", "{kept}"),
            [flipped, ..] if is_write => value!(self, of, "mov.b{bits}", "{flipped}"),
            _ => value!(self, of, "mov.b{bits}", "0"),
        };
        let trespass = value!(self, of, "and.b{bits}", "{changed}, {outside}");
        let is_harmless = value!(self, Type::PREDICATE, "setp.eq.b{bits}", "{trespass}, 0");
        let passes =
            value!(self, Type::PREDICATE, "setp.ne.and.b{bits}", "{inside}, 0, {is_harmless}");
        let (spread, lines) = (Operand::Integer(0), [instruction.line; 2]);
        self.stop_unless(passes, &[Suspect { reach: word, target, spread, width: bytes, lines }]);

        match &instruction.operands[..] {
            [Operand::Register(result), _, _, _, ..] if has("cas") => {
                self.compare_and_swap(instruction, *result, [inside, outside])
            }
            [Operand::Register(result), ..] => {
                emit!(self, "{instruction}");
                emit!(self, "and.b{bits} {result}, {result}, {inside}");
            }
            _ => emit!(self, "{instruction}"),
        }
    }

    /// The GPU compares the whole word. So this guesses the bytes that are outside, and tries again
    /// with the true ones for as long as only they differ.
    fn compare_and_swap(
        &mut self,
        instruction: &Instruction<'a>,
        result: Register,
        [inside, outside]: [Register; 2],
    ) {
        let (of, bits, mut attempt) = (inside.of, inside.of.bits(), instruction.clone());
        let (expected, new) = (&instruction.operands[2], &instruction.operands[3]);
        let own = [expected, new].map(|whole| value!(self, of, "and.b{bits}", "{whole}, {inside}"));
        let (neighbours, again) = (value!(self, of, "mov.b{bits}", "0"), self.label());
        self.place(again);
        let found = self.register(of);
        let [with_expected, with_new] =
            own.map(|own| value!(self, of, "or.b{bits}", "{own}, {neighbours}"));
        attempt.operands[0] = Operand::Register(found);
        attempt.operands[2] = Operand::Register(with_expected);
        attempt.operands[3] = Operand::Register(with_new);
        emit!(self, "{attempt}");
        emit!(self, "and.b{bits} {neighbours}, {found}, {outside}");
        let seen = value!(self, of, "and.b{bits}", "{found}, {inside}");
        let has_failed =
            value!(self, Type::PREDICATE, "setp.ne.b{bits}", "{found}, {with_expected}");
        let by_neighbours = value!(
            self,
            Type::PREDICATE,
            "setp.eq.and.b{bits}",
            "{seen}, {}, {has_failed}",
            own[0]
        );
        emit!(self, "@{by_neighbours} bra {again}");
        // The kernel tells success by a result that equals what it expected.
        let echoed = value!(self, of, "and.b{bits}", "{expected}, {outside}");
        emit!(self, "or.b{bits} {result}, {seen}, {echoed}");
    }
}
