//! One call of a function by some threads of a warp: their registers and local variables.

use super::lanes::{self, ALL, Mask};
use super::word::{Column, Value, Word};
use crate::operation::{Lanes, WARP};
use crate::program::instruction::{Code, Destination, Pc, Slot, Source};
use std::hash::{Hash, Hasher};

pub struct Frame {
    pub function: usize,
    /// The caller's frame and its call. The kernel's frame has none.
    pub caller: Option<(usize, Pc)>,
    pub depth: u32,
    /// The lanes that have not returned yet.
    pub lanes: Mask,
    pub values: Vec<Lanes>,
    taints: Vec<Taint>,
    /// Each slot's unwritten bits, for the lanes in [`Taint::partly`]. It starts empty.
    unwritten_bits: Vec<Lanes>,
    pub locals: Vec<Local>,
    /// How many local variables the callers have.
    pub first_local: u32,
}

/// The lanes of a slot that hold something unwritten.
#[derive(Clone, Copy)]
struct Taint {
    wholly: Mask,
    partly: Mask,
    computed: Mask,
    origin: Origin,
}

/// The instruction that read an unwritten value. `None` for a register that nothing has set.
pub type Origin = Option<Pc>;

pub struct Local {
    /// The size for each lane. Sizes differ only after `alloca`.
    pub bytes: [u32; WARP],
    words_per_lane: usize,
    /// It stays empty until the variable is used, since many serve only a rare path.
    words: Vec<Word>,
}

impl Local {
    pub fn new(bytes: [u32; WARP]) -> Self {
        let largest = bytes.iter().copied().max().unwrap_or(0);
        Self { bytes, words_per_lane: largest.div_ceil(8) as usize, words: Vec::new() }
    }

    #[inline]
    pub fn words(&mut self, lane: usize) -> &mut [Word] {
        let (all, per_lane) = self.all_words();
        &mut all[lane * per_lane..][..per_lane]
    }

    /// The words of each lane in turn, and how many each has.
    #[inline]
    pub fn all_words(&mut self) -> (&mut [Word], usize) {
        if self.words.is_empty() {
            self.words = vec![[0; 3]; self.words_per_lane * WARP];
        }
        (&mut self.words, self.words_per_lane)
    }
}

impl Frame {
    /// The frame of a kernel. A callee's also needs its `caller`, `depth` and `first_local`.
    pub fn new(code: &Code, function: usize, lanes: Mask, checks: bool) -> Self {
        let slots = code.functions[function].slots as usize;
        let taint =
            Taint { wholly: if checks { ALL } else { 0 }, partly: 0, computed: 0, origin: None };
        let locals = code.functions[function].locals.iter();
        Self {
            function,
            caller: None,
            depth: 0,
            lanes,
            values: vec![[0; WARP]; slots],
            taints: vec![taint; slots],
            unwritten_bits: Vec::new(),
            locals: locals.map(|local| Local::new([local.bytes; WARP])).collect(),
            first_local: 0,
        }
    }

    #[inline]
    pub fn get<'a>(&'a self, source: Source, code: &'a Code) -> &'a Lanes {
        match source {
            Source::Register(slot) => &self.values[slot as usize],
            Source::Constant(index) => &code.constants[index as usize],
        }
    }

    #[inline]
    fn taint(&self, source: Source) -> Taint {
        match source {
            Source::Register(slot) => self.taints[slot as usize],
            Source::Constant(_) => Taint { wholly: 0, partly: 0, computed: 0, origin: None },
        }
    }

    /// The lanes in which a source has any unwritten bit.
    #[inline]
    pub fn unwritten_lanes(&self, source: Source) -> Mask {
        let taint = self.taint(source);
        taint.wholly | taint.partly
    }

    pub fn origin(&self, source: Source) -> Origin {
        self.taint(source).origin
    }

    #[inline]
    pub fn value(&self, source: Source, lane: usize, code: &Code) -> Value {
        let (bits, taint) = (self.get(source, code)[lane], self.taint(source));
        let unwritten = match source {
            Source::Register(slot) if taint.partly >> lane & 1 != 0 => {
                self.unwritten_bits[slot as usize][lane]
            }
            _ if taint.wholly >> lane & 1 != 0 => u64::MAX,
            _ => return Value::of(bits),
        };
        Value { bits, unwritten, is_computed: taint.computed >> lane & 1 != 0 }
    }

    /// Puts these lanes of a source into a column.
    #[inline]
    pub fn gather(&self, source: Source, mask: Mask, code: &Code, column: &mut Column) {
        let values = self.get(source, code);
        if mask == ALL {
            column.bits = *values;
        } else {
            lanes::each(mask).for_each(|lane| column.bits[lane] = values[lane]);
        }
        for lane in lanes::each(self.unwritten_lanes(source) & mask) {
            column.put(lane, self.value(source, lane, code));
        }
    }

    #[inline]
    pub fn set_column(&mut self, to: Destination, mask: Mask, column: &Column, origin: Origin) {
        self.set(to, mask, &column.bits);
        for lane in lanes::each(column.tainted & mask) {
            self.set_lane(to, lane, column.get(lane), origin);
        }
    }

    /// Returns how many bytes it has hashed.
    pub fn hash_content(&self, hasher: &mut impl Hasher) -> usize {
        self.values.hash(hasher);
        let mut bytes = size_of_val(&self.values[..]);
        for local in &self.locals {
            local.words.hash(hasher);
            bytes += size_of_val(&local.words[..]);
        }
        bytes
    }

    /// The lanes in which a predicate holds.
    #[inline]
    pub fn holds(&self, predicate: Slot) -> Mask {
        let values = &self.values[predicate as usize];
        lanes::select(ALL, |lane| values[lane] & 1 != 0)
    }

    /// Gives the lanes of `mask` values that are wholly written.
    #[inline]
    pub fn set(&mut self, Destination { slot, width }: Destination, mask: Mask, new: &Lanes) {
        let values = &mut self.values[slot as usize];
        if mask == ALL {
            *values = std::array::from_fn(|lane| new[lane] & width);
        } else {
            lanes::each(mask).for_each(|lane| values[lane] = new[lane] & width);
        }
        let taint = &mut self.taints[slot as usize];
        taint.wholly &= !mask;
        taint.partly &= !mask;
    }

    #[inline]
    pub fn set_lane(&mut self, to: Destination, lane: usize, value: Value, origin: Origin) {
        let (slot, bit) = (to.slot as usize, 1 << lane);
        self.values[slot][lane] = value.bits & to.width;
        let taint = &mut self.taints[slot];
        taint.wholly &= !bit;
        taint.partly &= !bit;
        let unwritten = value.unwritten & to.width;
        if unwritten == 0 {
            return;
        }
        taint.origin = origin;
        taint.computed = taint.computed & !bit | Mask::from(value.is_computed) << lane;
        if unwritten == to.width {
            taint.wholly |= bit;
        } else {
            taint.partly |= bit;
            if self.unwritten_bits.is_empty() {
                self.unwritten_bits = vec![[0; WARP]; self.values.len()];
            }
            self.unwritten_bits[slot][lane] = unwritten;
        }
    }
}
