//! Copies the kernel's basic blocks into the twin, with each check before its statement.
//!
//! No branch can skip a check, because only a block's first statement keeps its label, and every
//! check of the block comes after that. The exception is the branch that closes a loop whose checks
//! are [hoisted](crate::plan): it skips them just if the loop's shortcut has passed.

use super::checks::Established;
use super::writer::{Writer, emit, predicate, predication, value};
use crate::analysis::{Tag, loaded_references};
use crate::plan::{Block, Check, Compared, HoistedChecks, Latch, PlacedCheck, SpanPlan};
use crate::subset::accesses::Extent;
use crate::subset::function::{Instruction, Label, Operand, Register, Statement, Type};

/// The most ranges with one branch where a shortcut has failed. More would need registers that ptxas
/// takes from the hot code.
const MOST_COLD_RANGES: usize = 4;

/// A loop with hoisted checks that is being written. `plan::hoisting` shows its code.
#[derive(Clone, Copy)]
struct Loop {
    latch: Option<Latch>,
    is_proved: Register,
    again: Label,
    /// `None` if nothing is checked at the start of an iteration.
    body: Option<Label>,
}

impl<'a> Writer<'_, 'a> {
    pub fn write_span(&mut self, plan: &SpanPlan) {
        let analysis = self.analysis;
        let span = Block::of_span(analysis, &plan.blocks);
        let (mut checks, mut hoisted) = (&plan.checks[..], None);
        for index in plan.blocks.clone().filter(|index| analysis.cfg.is_reachable(*index)) {
            let block = Block::new(analysis, index);
            let first = self.write_head(&block);
            if let (true, Some(of_loop)) = (index == span.index, &plan.hoisted) {
                hoisted = Some(self.enter_loop(&span, of_loop));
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
                    is_written |= self.write_check(&span, placed, instruction, hoisted);
                    established.is_warp_complete = false;
                    checks = later;
                }
                if let Some(hoisted) = hoisted {
                    is_written |= self.close_loop(&span, at, instruction, hoisted);
                }
                if !is_written {
                    self.check_operands(&block, at, &mut established);
                    self.update_tag(instruction);
                    self.write_instruction(at, instruction);
                }
            }
        }
        assert!(checks.is_empty(), "each check is placed before a reachable instruction");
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

    /// Returns whether the check has also written its instruction.
    fn write_check(
        &mut self,
        span: &Block,
        placed: &PlacedCheck,
        instruction: &Instruction<'a>,
        hoisted: Option<Loop>,
    ) -> bool {
        let at = placed.at;
        match &placed.check {
            Check::Group(ranges) => self.check_group(span, at, ranges),
            Check::Unless(shortcut, ranges) => {
                let is_proved = self.write_shortcut(span, at, shortcut);
                self.check_unless(is_proved, span, at, ranges);
            }
            Check::Hoisted(ranges) => {
                let hoisted = hoisted.expect("a hoisted check is in a loop");
                self.check_unless(hoisted.is_proved, span, at, ranges);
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

    /// Checks ranges in the cold code unless a predicate holds. Returns the label at which the
    /// thread goes on either way.
    fn check_unless(
        &mut self,
        is_proved: Register,
        span: &Block,
        at: usize,
        ranges: &Compared,
    ) -> Label {
        let (exact, after) = (self.new_label(), self.new_label());
        emit!(self, "@!{is_proved} bra {exact}");
        self.write_label(after);
        // These checks append cold code of their own, so they are written apart at first.
        let hot = std::mem::take(&mut self.text);
        self.write_label(exact);
        for some in ranges.chunks(MOST_COLD_RANGES) {
            self.check_group(span, at, some);
        }
        emit!(self, "bra {after}");
        let checks = std::mem::replace(&mut self.text, hot);
        self.cold_text += &checks;
        after
    }

    fn enter_loop(&mut self, span: &Block, hoisted: &HoistedChecks) -> Loop {
        let HoistedChecks { shortcut, latch, at_start } = hoisted;
        let start = span.statements.start;
        let is_proved = self.write_shortcut(span, start, shortcut);
        let again = self.new_label();
        self.write_label(again);
        let mut body = None;
        if !at_start.is_empty() {
            body = Some(self.check_unless(is_proved, span, start, at_start));
        }
        Loop { latch: *latch, is_proved, again, body }
    }

    /// Writes the branches that close a loop. Returns whether they replace the statement `at`.
    fn close_loop(
        &mut self,
        span: &Block,
        at: usize,
        instruction: &Instruction<'a>,
        hoisted: Loop,
    ) -> bool {
        let Loop { latch, is_proved, again, body } = hoisted;
        if let (Some(latch), Some(body)) = (latch, body)
            && at == latch.decides_at
        {
            let stays = predicate!(self, "and.pred", "{is_proved}, {}", latch.repeats_if);
            emit!(self, "@{stays} bra {body}");
        }
        let is_last = at + 1 == span.statements.end;
        if is_last {
            emit!(self, "{}", Instruction::branch(instruction.condition, again));
        }
        is_last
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
