//! Copies the kernel's basic blocks into the twin, with each check before its statement.
//!
//! No branch can skip a check, because only a block's first statement keeps its label, and every
//! check of the block comes after that.

use super::checks::Established;
use super::writer::{Writer, emit, predication};
use crate::analysis::Tag;
use crate::plan::{Block, BlockPlan, Check, FastVersion, PlacedCheck};
use crate::subset::accesses::Extent;
use crate::subset::function::{Instruction, Operand, Statement};
use std::ops::Range;

impl<'a> Writer<'_, 'a> {
    pub fn write_block(&mut self, block: &Block<'_, 'a>, plan: &BlockPlan) {
        let Range { start, end } = block.statements;
        // ptxas heeds a loop's pragma only before the loop's first instruction, so the labels and
        // pragmas at the start of a block stay ahead of all added code.
        let mut first = start;
        while first < end && self.analysis.function.instruction(first).is_none() {
            first += 1;
        }
        self.write_statements(block, start..first, &[]);
        self.zero_lazily(block.index);
        match &plan.fast_version {
            Some(fast) => self.write_versioned_loop(block, first..end - 1, fast, &plan.checks),
            None => self.write_statements(block, first..end, &plan.checks),
        }
    }

    /// Writes the hoisted check and both versions of a loop. `body` lacks the loop's closing
    /// branch, since each version gets one of its own.
    fn write_versioned_loop(
        &mut self,
        block: &Block<'_, 'a>,
        body: Range<usize>,
        fast_version: &FastVersion,
        all_checks: &[PlacedCheck],
    ) {
        let (fast, checked, after) = (self.new_label(), self.new_label(), self.new_label());
        let counted_loop = &fast_version.hoisted.counted_loop;
        let (repeats_if, exit) = (counted_loop.repeats_if, counted_loop.exit.unwrap_or(after));
        let passes = self.write_hoisted_check(block, &fast_version.hoisted);
        emit!(self, "@!{passes} bra {checked}");

        self.write_label(fast);
        self.write_statements(block, body.clone(), &fast_version.checks);
        emit!(self, "@{repeats_if} bra {fast}");
        emit!(self, "bra {exit}");

        self.write_label(checked);
        emit!(self, ".pragma \"nounroll\"");
        self.write_statements(block, body, all_checks);
        emit!(self, "@{repeats_if} bra {checked}");
        emit!(self, "bra {exit}");
        self.write_label(after);
    }

    fn write_statements(
        &mut self,
        block: &Block<'_, 'a>,
        statements: Range<usize>,
        mut checks: &[PlacedCheck],
    ) {
        let mut established = Established::default();
        for at in statements {
            match &self.analysis.function.statements[at] {
                Statement::Label(label) if at == block.statements.start => self.write_label(*label),
                // No branch names a label inside a block.
                Statement::Label(_) => {}
                Statement::Pragma(text) => emit!(self, ".pragma {text}"),
                Statement::Instruction(instruction) => {
                    self.set_line(instruction.line);
                    let mut is_written = false;
                    while let [placed, later @ ..] = checks
                        && placed.at == at
                    {
                        match &placed.check {
                            Check::Group(ranges) => self.check_group(block, at, ranges),
                            Check::Single(access) => match access.extent {
                                Extent::Clipped(word) => {
                                    self.write_subword_atomic(instruction, access, word);
                                    is_written = true;
                                }
                                _ => self.check_single(instruction, access),
                            },
                        }
                        established.is_warp_complete = false;
                        checks = later;
                    }
                    if is_written {
                        continue;
                    }
                    self.check_operands(block, at, &mut established);
                    self.update_tag(instruction);
                    self.write_instruction(at, instruction);
                }
            }
        }
    }

    /// If an instruction writes a tagged pointer, sets that pointer's tag to the tag of the input
    /// that it comes from.
    fn update_tag(&mut self, instruction: &Instruction<'a>) {
        let analysis = self.analysis;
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
        let when = predication(instruction.condition);
        match (&input_tags[..], inputs) {
            ([a, b], [_, _, predicate]) => {
                emit!(self, "{when}selp.b32 {tag}, {a}, {b}, {predicate}")
            }
            ([only, ..], _) => emit!(self, "{when}mov.b32 {tag}, {only}"),
            ([], _) => {}
        }
    }
}
