//! This module turns an alarm into a sentence that names the kernel, the buffer and the index.

use std::panic::Location;
use std::sync::atomic::{AtomicU64, Ordering};
use warpsmith_arch::guards::{Alarm, Misuse, NO_PLACE, UNTRACED, WIDTH_SHIFT, WRITES};

/// The names behind the numbers in one kernel's alarms.
pub(crate) struct AlarmNames {
    pub kernel: &'static str,
    /// The names of the kernel's pointer parameters, with a comma after each.
    pub buffers: &'static str,
    /// The names of variables and source files, each with the number that an alarm has for it.
    pub places: &'static [(u32, &'static str)],
}

impl AlarmNames {
    fn of_place(&self, number: u32) -> Option<&'static str> {
        match number {
            ..NO_PLACE => self.buffers.split(',').nth(number as usize),
            _ => self.places.iter().find(|(known, _)| *known == number).map(|(_, name)| *name),
        }
    }
}

fn read(word: &AtomicU64) -> u64 {
    word.load(Ordering::Relaxed)
}

pub(super) fn of(alarm: &Alarm<AtomicU64>, names: &AlarmNames, caller: &Location) -> String {
    let position = |axes: &[AtomicU64; 3]| match axes.each_ref().map(read) {
        [x, 0, 0] => x.to_string(),
        [x, y, 0] => format!("({x}, {y})"),
        [x, y, z] => format!("({x}, {y}, {z})"),
    };
    let line = read(&alarm.line);
    let source_line = match names.of_place((line >> 32) as u32) {
        Some(file) if line != 0 => format!(", at {file}:{}", line as u32),
        _ => String::new(),
    };
    format!(
        "{} {} (block {}, thread {}{source_line}; launched at {}:{})",
        names.kernel,
        describe_access(alarm, names),
        position(&alarm.block),
        position(&alarm.thread),
        caller.file(),
        caller.line()
    )
}

/// Says what the kernel did wrong, such as `wrote y[100], but y has 100 elements`.
fn describe_access(alarm: &Alarm<AtomicU64>, names: &AlarmNames) -> String {
    let flags = read(&alarm.flags) as u32;
    let place = read(&alarm.place) as u32;
    if let Some(misuse) = Misuse::of_flags(flags) {
        return describe_misuse(misuse, names.of_place(place));
    }
    let verb = if flags & WRITES != 0 { "wrote" } else { "read" };
    let Some(name) = names.of_place(place) else {
        return format!(
            "{verb} at address {:#x}, which is in none of its buffers and variables",
            read(&alarm.offset)
        );
    };
    let [first, spread, size, element] =
        [&alarm.offset, &alarm.spread, &alarm.size, &alarm.element]
            .map(|word| i128::from(read(word) as i64));
    let last = first + spread;
    let width = i128::from(flags >> WIDTH_SHIFT);
    let is_inside = first >= 0 && last + width <= size;
    // One guard may check several accesses, from `first` to `last`. The message names the first of
    // them, unless only the last is out of bounds.
    let byte = if is_inside || !(0..size).contains(&first) { first } else { last.max(size) };
    // The size of an element is 0 for a variable and for a null pointer, which are indexed by byte.
    let what = if element == 0 {
        format!("byte {byte} of {name}")
    } else if name.contains(' ') {
        // An unnamed parameter is called something like "parameter 2", which cannot take an index.
        format!("element {} of {name}", byte.div_euclid(element))
    } else {
        format!("{name}[{}]", byte.div_euclid(element))
    };
    let why = if is_inside && flags & WRITES != 0 {
        "is read-only".into()
    } else if is_inside {
        "cannot be reached with that stride or count".into()
    } else if element != 0 {
        has_count(size / element, "element")
    } else if place < NO_PLACE {
        "is null".into()
    } else {
        has_count(size, "byte")
    };
    if flags & UNTRACED != 0 && !is_inside {
        return format!("{verb} outside of its buffers: the nearest is {what}, but {name} {why}");
    }
    format!("{verb} {what}, but {name} {why}")
}

/// `map` is the name of the tensor map that was misused, if the twin knows which one it was.
fn describe_misuse(misuse: Misuse, map: Option<&str>) -> String {
    let map = map.unwrap_or("a tensor map");
    let fixed = match misuse {
        Misuse::BrokenWarp => "loaded or stored a matrix with fewer than a warp's 32 threads",
        Misuse::BrokenWarpgroup => {
            "reached `wgmma` or `setmaxnreg` with fewer than a warpgroup's 128 threads"
        }
        Misuse::StrayMatrix => {
            "gave `wgmma` a descriptor whose matrix does not lie within its shared variable"
        }
        Misuse::MisalignedCopy => {
            "made a bulk copy whose size or address is not a multiple of 16 bytes"
        }
        Misuse::MisalignedTile => "copied a tile that is not aligned to 128 bytes in shared memory",
        Misuse::UnknownMap => {
            "used a tensor map that is not one of its `__grid_constant__` parameters"
        }
        Misuse::WrongRank => {
            return format!(
                "copied a tile through {map}, which is null or has another number of axes"
            );
        }
        Misuse::ReadOnlyMap => return format!("stored a tile through {map}, which is read-only"),
        Misuse::UnknownTexture => "read a texture that the launch did not pass",
        Misuse::UnknownSurface => "used a surface that the launch did not pass",
        Misuse::NoSuchBlock => {
            "reached for the shared memory of a block that its cluster does not have"
        }
        Misuse::NotCooperative => "synchronized its grid, but the launch is not `cooperative`",
        Misuse::NotALiteral => "gave `printf` a text for `%s` that is not a string literal",
    };
    fixed.into()
}

fn has_count(count: i128, unit: &str) -> String {
    format!("has {count} {unit}{}", if count == 1 { "" } else { "s" })
}
