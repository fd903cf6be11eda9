//! Sums a launch's accesses up as ranges, for the check between streams.

use super::launch::Touch;
use super::races::shadow::{LINE, Shadow};
use crate::program::Kernel;
use rayon::prelude::*;

/// How many lines one core takes at a time. A range ends where such a batch does.
const BATCH: usize = 2048;

/// `lines` has each line's key and its records, in the order of the keys.
pub fn of(lines: &[(u64, Shadow)], kernel: &Kernel) -> Vec<Touch> {
    // Waking the other cores would take longer than a small launch does.
    if lines.len() <= BATCH {
        return of_batch(lines, kernel);
    }
    lines.par_chunks(BATCH).flat_map_iter(|batch| of_batch(batch, kernel)).collect()
}

fn of_batch(lines: &[(u64, Shadow)], kernel: &Kernel) -> Vec<Touch> {
    let mut touches: Vec<Touch> = Vec::new();
    for (key, shadow) in lines {
        let mut address = key & !(LINE as u64 - 1);
        for cell in &shadow.cells {
            let range = address..address + (1 << shadow.shift);
            address = range.end;
            let is_write = cell.write.exists();
            let record = if is_write { cell.write } else { cell.reads[0] };
            let (is_store, is_atomic, instruction) =
                (record.is_store(), record.is_atomic(), record.pc());
            match touches.last_mut() {
                _ if !record.exists() => {}
                Some(last)
                    if last.range.end == range.start
                        && (last.is_write, last.is_store) == (is_write, is_store)
                        && last.is_atomic == is_atomic
                        && kernel.are_on_one_line(last.instruction, instruction) =>
                {
                    last.range.end = range.end;
                }
                _ => touches.push(Touch { range, is_write, is_store, is_atomic, instruction }),
            }
        }
    }
    touches
}
