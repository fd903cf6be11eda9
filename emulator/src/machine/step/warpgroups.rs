//! `wgmma` and `setmaxnreg`.
//!
//! A GPU multiplies in the background. Here each warp computes its rows at once, and then waits
//! until the other three have done so too. The reads of shared memory are recorded for an actor
//! that stands for the whole warpgroup, which a thread catches up with by `wgmma.wait_group`. So a
//! write to a tile before that wait is a race, and one thread's wait frees the tile for all four
//! warps, as CUTLASS's pipelines assume.

use super::locations::Location;
use super::ports::Accessor;
use super::state::{Flow, Result, Step};
use crate::finding::Kind;
use crate::machine::frame::Origin;
use crate::machine::lanes::{self, ALL, Mask};
use crate::machine::races::clocks::Knowledge;
use crate::machine::races::view::View;
use crate::machine::warp::{GROUP_WARPS, State};
use crate::machine::word::{Value, low_bytes};
use crate::machine::wording;
use crate::matrix::{CHUNK, Descriptor, LINE_BYTES, ROWS_PER_WARP};
use crate::operation::{Lanes, WARP};
use crate::program::instruction::{Factor, Multiplication, Scope, Slot, Source, Tile, Warpgroup};
use std::ops::Range;

/// The values of some elements or registers, and the bits of them that nothing has written.
struct Operand<T> {
    bits: Vec<T>,
    unwritten: Vec<T>,
}

impl Step<'_, '_, '_> {
    pub fn warpgroup(&mut self, action: &Warpgroup, active: Mask) -> Result<Flow> {
        if !matches!(action, Warpgroup::Touch { .. }) && !self.converge(active)? {
            return Ok(Flow::Left);
        }
        match action {
            Warpgroup::Touch { reads, writes } => self.touch(reads, writes, active)?,
            // ptxas adds the fence where a kernel lacks it, so it has no effect to check.
            Warpgroup::Fence => {}
            Warpgroup::Multiply(multiplication) => {
                self.check_warpgroup()?;
                self.multiply(multiplication)?;
                self.cluster.changes += 1;
                return Ok(self.park(ALL, self.path.pc, State::AwaitsWarpgroup));
            }
            Warpgroup::Commit => self.warp.products.commit(),
            Warpgroup::Wait(pending) => {
                if let Some(time) = self.warp.products.wait(*pending) {
                    let actor = self.multiplier().actor;
                    let seen = View::of(actor..actor + 1, time, self.grid.actors.bits);
                    self.warp.clock.learn(ALL, &Knowledge::of(seen));
                }
            }
            Warpgroup::SetRegisters(count) => return Ok(self.set_registers(*count)),
        }
        Ok(Flow::Next)
    }

    fn multiplier(&self) -> Accessor {
        let block = self.cluster.blocks[self.warp.rank].number;
        let actor = self.grid.actors.products_of(block, self.warp.index / GROUP_WARPS);
        Accessor { lane: 0, actor, scope: Scope::None }
    }

    fn check_warpgroup(&self) -> Result<()> {
        let needed = (self.warp.index + 1).next_multiple_of(GROUP_WARPS) * WARP as u32;
        let threads = self.grid.actors.threads;
        if threads >= needed {
            return Ok(());
        }
        let title = "a `wgmma` without its whole warpgroup";
        let finding = self.finding(Kind::Disagreement, title, 0, "ran it");
        Err(Box::new(
            finding.detail(format!("the block has {threads} threads, and needs {needed}")),
        ))
    }

    fn multiply(&mut self, multiplication: &Multiplication) -> Result<()> {
        let Multiplication { product, d: results, a, b, accumulates, negates } = multiplication;
        let mut origin = None;
        self.warp.products.descriptors.clear();
        let a = match a {
            Factor::Registers(sources) => {
                let Operand { bits, unwritten } = self.registers(sources, &mut origin);
                let rows = |registers: Vec<Lanes>| product.rows_of_a(&Vec::from_iter(&registers));
                Operand { bits: rows(bits), unwritten: rows(unwritten) }
            }
            Factor::Shared(tile) => {
                let first = self.warp.index % GROUP_WARPS * ROWS_PER_WARP;
                self.read_tile("A", *tile, first..first + ROWS_PER_WARP, product.element_bytes())?
            }
        };
        let b = self.read_tile("B", *b, 0..product.columns(), product.element_bytes())?;
        let mut d = if self.uniform(*accumulates, "choice whether to add to D")? & 1 != 0 {
            let sources = Vec::from_iter(results.iter().map(|each| Source::Register(each.slot)));
            self.registers(&sources, &mut origin)
        } else {
            let zeros = vec![Lanes::default(); results.len()];
            Operand { bits: zeros.clone(), unwritten: zeros }
        };

        product.compute([a.bits, b.bits], *negates, &mut d.bits);
        for (result, values) in results.iter().zip(&d.bits) {
            self.frame_mut().set(*result, ALL, values);
        }
        if !self.grid.options.checks {
            return Ok(());
        }
        let (frame, pc) = (self.path.frame, self.path.pc);
        self.warp.products.start(frame, results, pc);
        let parts = [&a.unwritten, &b.unwritten, d.unwritten.as_flattened()];
        if parts.iter().all(|part| part.iter().all(|bits| *bits == 0)) {
            return Ok(());
        }
        product.spread([a.unwritten, b.unwritten], &mut d.unwritten);
        for (index, result) in results.iter().enumerate() {
            for lane in 0..WARP {
                let (bits, unwritten) = (d.bits[index][lane], d.unwritten[index][lane]);
                let value = Value { bits, unwritten, is_computed: true };
                self.frame_mut().set_lane(*result, lane, value, origin.unwrap_or(Some(pc)));
            }
        }
        Ok(())
    }

    /// Sets `origin` if a register has unwritten bits.
    fn registers(&self, sources: &[Source], origin: &mut Option<Origin>) -> Operand<Lanes> {
        let (frame, code) = (self.frame(), self.grid.code);
        let bits = sources.iter().map(|source| *frame.get(*source, code)).collect();
        let mut unwritten = vec![Lanes::default(); sources.len()];
        for (source, unwritten) in sources.iter().zip(&mut unwritten) {
            for lane in lanes::each(frame.unwritten_lanes(*source)) {
                unwritten[lane] = frame.value(*source, lane, code).unwritten;
                *origin = Some(frame.origin(*source));
            }
        }
        Operand { bits, unwritten }
    }

    /// An operand that the hardware takes from one lane for the whole warp.
    fn uniform(&self, source: Source, name: &str) -> Result<u64> {
        let values = self.written(source, ALL, "steers a `wgmma`")?;
        let Some(lane) = values.iter().position(|value| *value != values[0]) else {
            return Ok(values[0]);
        };
        let title = "threads of a warp disagree on an operand of `wgmma`";
        let action = format!("gave another {name} than lane 0 of its warp");
        Err(self.finding(Kind::Disagreement, title, lane, &action))
    }

    /// Reads the elements of some lines of the matrix `name`.
    fn read_tile(
        &mut self,
        name: &str,
        tile: Tile,
        lines: Range<u32>,
        element: u32,
    ) -> Result<Operand<u64>> {
        let descriptor = self.uniform(tile.descriptor, &format!("descriptor of {name}"))?;
        self.warp.products.descriptors.push(descriptor);
        let layout = Descriptor::of(descriptor);
        let chunks = layout.chunks(lines.clone(), tile.is_transposed);
        let variable = self.variable_at(layout.chunks(0..8, tile.is_transposed)[0].address);

        let length = (LINE_BYTES / element) as usize;
        let zeros = vec![0; lines.len() * length];
        let mut matrix = Operand { bits: zeros.clone(), unwritten: zeros };
        let (by, step) = (self.multiplier(), if tile.is_transposed { length } else { 1 });
        let (rank, range) = (self.warp.rank as u32, self.grid.shared[variable].clone());
        for chunk in chunks {
            let location =
                Location::Shared { rank, offset: chunk.address, variable: variable as u32 };
            if chunk.address < range.start || chunk.address + CHUNK > range.end {
                let action =
                    format!("read {CHUNK} bytes from {}", self.describe(location, element));
                let title = "out-of-bounds access to shared memory";
                let finding = self
                    .finding(Kind::OutOfBounds, title, 0, &action)
                    .detail(format!("the descriptor of {name}, {descriptor:#018x}, leads there"))
                    .detail(wording::size_of_shared(self.grid, variable));
                return Err(Box::new(finding));
            }
            let mut index =
                (chunk.line - lines.start) as usize * length + (chunk.byte / element) as usize;
            for offset in [0, 8] {
                let word = self.load(by, location.plus(offset), 8)?;
                for shift in (0..64).step_by(8 * element as usize) {
                    matrix.bits[index] = word.bits >> shift & low_bytes(element);
                    matrix.unwritten[index] = word.unwritten >> shift & low_bytes(element);
                    index += step;
                }
            }
        }
        Ok(matrix)
    }

    /// The shared variable that has this offset, or else the last one that starts before it. A
    /// descriptor has no room for an address's tag, so its whole matrix must lie in the variable in
    /// which it starts.
    fn variable_at(&self, offset: u32) -> usize {
        let before = self.grid.shared.iter().enumerate().filter(|(_, it)| it.start <= offset);
        before.max_by_key(|(_, range)| (range.start, range.end)).map_or(0, |(index, _)| index)
    }

    /// Checks an instruction that reads or overwrites accumulators.
    fn touch(&mut self, reads: &[Slot], writes: &[Slot], active: Mask) -> Result<()> {
        for slot in reads {
            if let Some(pc) = self.warp.products.writer_of(self.path.frame, *slot) {
                let title = "use of an accumulator before its `wgmma` has finished";
                let finding = self
                    .finding(Kind::Race, title, lanes::first(active), "read it")
                    .detail(format!("the `wgmma` at {} may still write it", self.grid.line(pc)));
                return Err(Box::new(finding.help(
                    "put wgmma.commit_group and wgmma.wait_group between them, and keep the compiler \
                     from moving the use with asm volatile(\"\" : \"+f\"(accumulator) :: \"memory\")",
                )));
            }
        }
        for slot in writes {
            self.warp.products.forget(self.path.frame, *slot);
        }
        Ok(())
    }

    /// A warp that wants more registers waits until others of its block have given them up.
    fn set_registers(&mut self, count: u32) -> Flow {
        let Some(at_entry) = self.grid.kernel.registers_at_entry else { return Flow::Next };
        let spare = &mut self.cluster.blocks[self.warp.rank].spare_registers;
        let Some(left) = (*spare + self.warp.registers.unwrap_or(at_entry)).checked_sub(count)
        else {
            return self.park(ALL, self.path.pc, State::AwaitsRegisters(count));
        };
        (*spare, self.warp.registers) = (left, Some(count));
        self.cluster.changes += 1;
        Flow::Next
    }
}
