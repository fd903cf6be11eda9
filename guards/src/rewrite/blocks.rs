//! Copies the kernel's basic blocks into the twin, with each check before its statement.
//!
//! No branch can skip a check, because only a block's first statement keeps its label, and every
//! check of the block comes after that. Only the branch that closes a loop is changed, to pass by the
//! shortcut before that loop.

use super::checks::Established;
use super::rematerialize::Rematerializer;
use super::steering::Frequency;
use super::writer::{Writer, emit, predication};
use crate::analysis::{Tag, loaded_references};
use crate::plan::{Block, Check, Compared, PlacedCheck, SpanPlan};
use crate::subset::accesses::Extent;
use crate::subset::function::{Instruction, Kind, Operand, Register, Statement};

/// The most ranges with one branch where a shortcut has failed. More would need registers that ptxas
/// takes from the hot code.
const MOST_COLD_RANGES: usize = 4;

impl<'a> Writer<'_, 'a> {
    pub fn write_span(&mut self, plan: &SpanPlan) {
        let analysis = self.analysis;
        let span = Block::of_span(analysis, &plan.blocks);
        let (mut checks, mut is_proved, mut again) = (&plan.checks[..], None, None);
        for index in plan.blocks.clone().filter(|index| analysis.cfg.is_reachable(*index)) {
            let block = Block::new(analysis, index);
            let first = self.write_head(&block);
            if let (true, Some(shortcut)) = (index == span.index, &plan.shortcut) {
                is_proved = Some(self.write_shortcut(&span, span.statements.start, shortcut));
                let label = *again.insert(self.new_label());
                self.write_label(label);
            }
            let mut established = Established::default();
            for at in first..block.statements.end {
                let instruction = match &analysis.function.statements[at] {
                    Statement::Instruction(instruction) => instruction,
                    Statement::Pragma(text) => {
                        emit!(self, ".pragma {text}");
                        continue;
                    }
                    // No branch names a label inside a block.
                    Statement::Label(_) => continue,
                };
                self.set_line(instruction.line);
                let mut is_written = false;
                while let [placed, later @ ..] = checks
                    && placed.at == at
                {
                    is_written |= self.write_check(&span, placed, instruction, is_proved);
                    established.is_warp_complete = false;
                    checks = later;
                }
                if (instruction.kind, instruction.condition) == (Kind::Returns, None) {
                    self.text += &self.steering.hint(Frequency::OfAReturn);
                }
                if let (Some(again), true) = (again, at + 1 == span.statements.end) {
                    emit!(self, "{}", Instruction::branch(instruction.condition, again));
                } else if !is_written {
                    self.check_operands(&block, at, &mut established);
                    self.update_tag(instruction);
                    match (self.copies_ahead.remove(&at), &instruction.operands[..]) {
                        (Some(copy), [result, ..]) => self.write_move(result, copy),
                        _ => self.write_instruction(at, instruction),
                    }
                }
            }
        }
        assert!(checks.is_empty(), "each check is placed before a reachable instruction");
    }

    fn write_move(&mut self, result: &Operand, source: Register) {
        match source.of.bits() {
            1 => emit!(self, "mov.pred {result}, {source}"),
            bits => emit!(self, "mov.b{bits} {result}, {source}"),
        }
    }

    /// Writes what goes before a block's first instruction, and returns that one's index. ptxas
    /// heeds a loop's pragma only there, so the label and the pragmas stay ahead of all added code.
    fn write_head(&mut self, block: &Block) -> usize {
        let mut at = block.statements.start;
        while at < block.statements.end {
            match &self.analysis.function.statements[at] {
                Statement::Label(label) if at == block.statements.start => self.write_label(*label),
                Statement::Label(_) => {}
                Statement::Pragma(text) => emit!(self, ".pragma {text}"),
                Statement::Instruction(_) => break,
            }
            at += 1;
        }
        self.zero_lazily(block.index);
        at
    }

    /// Returns whether the check has also written its instruction. `loop_is_proved` is the outcome of
    /// the span's shortcut.
    fn write_check(
        &mut self,
        span: &Block,
        placed: &PlacedCheck,
        instruction: &Instruction<'a>,
        loop_is_proved: Option<Register>,
    ) -> bool {
        let at = placed.at;
        match &placed.check {
            Check::Group(ranges) => {
                let mut values = Rematerializer::new(span, at);
                self.check_group(&mut values, ranges);
                values.replace_originals(self);
            }
            Check::Unless(shortcut, ranges) => {
                let is_proved = self.write_shortcut(span, at, shortcut);
                self.check_unless(is_proved, span, at, ranges);
            }
            Check::Hoisted(ranges) => {
                let is_proved = loop_is_proved.expect("a hoisted check has a shortcut");
                self.check_unless(is_proved, span, at, ranges);
            }
            Check::Single(access) => {
                let Extent::Clipped(word) = access.extent else {
                    self.check_single(instruction, access);
                    return false;
                };
                self.write_subword_atomic(instruction, access, word);
                return true;
            }
        }
        false
    }

    /// Unless a predicate holds, makes a detour through the cold code that checks these ranges.
    fn check_unless(&mut self, is_proved: Register, span: &Block, at: usize, ranges: &Compared) {
        let (exact, after) = (self.new_label(), self.new_label());
        emit!(self, "@!{is_proved} bra {exact}");
        self.write_label(after);
        // These checks append cold code of their own, so they are written apart at first.
        let hot = std::mem::take(&mut self.text);
        self.write_label(exact);
        // ptxas would merge a short detour into the hot code. This instruction only counts an event
        // for profilers, but ptxas must keep it off that path.
        emit!(self, "pmevent 15");
        for some in ranges.chunks(MOST_COLD_RANGES) {
            self.check_group(&mut Rematerializer::new(span, at), some);
        }
        emit!(self, "bra {after}");
        let checks = std::mem::replace(&mut self.text, hot);
        self.cold_text += &checks;
    }

    /// If an instruction writes a tagged pointer, sets that pointer's tag to the tag of the input
    /// that it comes from, or to the region of the reference that it loads.
    fn update_tag(&mut self, instruction: &Instruction<'a>) {
        let analysis = self.analysis;
        let when = predication(instruction.condition);
        for (pointer, region) in
            loaded_references(instruction, &analysis.regions, &analysis.intervals)
        {
            if analysis.provenance.is_tagged(pointer) {
                let tag = self.tag_of(pointer);
                emit!(self, "{when}mov.b32 {tag}, {region}");
            }
        }
        let ([Operand::Register(result)], inputs) = instruction.results_and_inputs() else {
            return;
        };
        if !analysis.provenance.is_tagged(*result) {
            return;
        }
        let mut input_tags = Vec::new();
        for tag in analysis.provenance.input_tags(instruction, &analysis.regions) {
            input_tags.push(match tag {
                Tag::Constant(region) => Operand::Integer(region as i64),
                Tag::Of(pointer) => Operand::Register(self.tag_of(pointer)),
            });
        }
        let tag = self.tag_of(*result);
        match (&input_tags[..], inputs) {
            ([a, b], [_, _, predicate]) => {
                emit!(self, "{when}selp.b32 {tag}, {a}, {b}, {predicate}")
            }
            ([only, ..], _) => emit!(self, "{when}mov.b32 {tag}, {only}"),
            ([], _) => {}
        }
    }
}
