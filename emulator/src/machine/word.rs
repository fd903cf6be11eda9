//! Values in registers and in memory, along with which of their bits nothing has written.

use super::lanes::Mask;
use crate::operation::{Lanes, WARP};

/// The content of one thread's register, or of up to eight bytes of memory.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Value {
    pub bits: u64,
    /// The bits that depend on something that was never written.
    pub unwritten: u64,
    /// Whether arithmetic made those bits. Otherwise they were only copied, as padding is.
    pub is_computed: bool,
}

impl Value {
    pub const UNWRITTEN: Self = Self { bits: 0, unwritten: u64::MAX, is_computed: false };

    pub fn of(bits: u64) -> Self {
        Self { bits, unwritten: 0, is_computed: false }
    }

    /// The result of arithmetic, which is unwritten as a whole if any bit of a source was.
    pub fn computed(bits: u64, is_unwritten: bool) -> Self {
        Self { bits, unwritten: if is_unwritten { u64::MAX } else { 0 }, is_computed: is_unwritten }
    }

    /// Puts a part in at this bit, where the value has zeros so far.
    #[inline]
    pub fn with(self, part: Self, bit: u8) -> Self {
        Self {
            bits: self.bits | part.bits << bit,
            unwritten: self.unwritten | part.unwritten << bit,
            is_computed: self.is_computed || part.is_computed,
        }
    }

    /// Keeps the low bytes.
    #[inline]
    pub fn cut(self, bytes: u32) -> Self {
        let unwritten = self.unwritten & low_bytes(bytes);
        let is_computed = self.is_computed && unwritten != 0;
        Self { bits: self.bits & low_bytes(bytes), unwritten, is_computed }
    }

    /// Copies the top bit of the low bytes into all higher bits.
    #[inline]
    pub fn extend_sign(self, bytes: u32) -> Self {
        let extend = |bits: u64| ((bits << (64 - 8 * bytes)) as i64 >> (64 - 8 * bytes)) as u64;
        Self { bits: extend(self.bits), unwritten: extend(self.unwritten), ..self }
    }
}

/// A value for each lane of a warp.
#[derive(Default)]
pub struct Column {
    pub bits: Lanes,
    /// The lanes that have unwritten bits, and their values. There rarely are any.
    pub tainted: Mask,
    taints: Option<Box<[Value; WARP]>>,
}

impl Column {
    #[inline]
    pub fn get(&self, lane: usize) -> Value {
        match &self.taints {
            Some(taints) if self.tainted >> lane & 1 != 0 => taints[lane],
            _ => Value::of(self.bits[lane]),
        }
    }

    /// Sets a lane that has had no unwritten bits, or that keeps some.
    #[inline]
    pub fn put(&mut self, lane: usize, value: Value) {
        self.bits[lane] = value.bits;
        if value.unwritten != 0 {
            self.tainted |= 1 << lane;
            self.taints.get_or_insert_default()[lane] = value;
        }
    }
}

/// A mask of 1 to 8 bytes.
#[inline]
pub fn low_bytes(bytes: u32) -> u64 {
    u64::MAX >> (64 - 8 * bytes)
}

/// Eight aligned bytes of memory: their bits, those that are written, and those that are computed
/// from unwritten ones. All zeros mean unwritten, and a vector of zeroed arrays takes no memory
/// until it is touched.
pub type Word = [u64; 3];

/// Reads bytes that lie within one word.
#[inline]
pub fn read(words: &[Word], offset: usize, bytes: u32) -> Value {
    let [bits, written, computed] = words[offset / 8];
    let (shift, mask) = (offset % 8 * 8, low_bytes(bytes));
    Value {
        bits: bits >> shift & mask,
        unwritten: !written >> shift & mask,
        is_computed: computed >> shift & mask != 0,
    }
}

/// Writes bytes that lie within one word, and tells whether that changed them.
#[inline]
pub fn write(words: &mut [Word], offset: usize, bytes: u32, value: Value) -> bool {
    let shift = offset % 8 * 8;
    let mask = low_bytes(bytes) << shift;
    let computed = if value.is_computed { value.unwritten } else { 0 };
    let word = &mut words[offset / 8];
    let before = *word;
    for (part, new) in word.iter_mut().zip([value.bits, !value.unwritten, computed]) {
        *part = *part & !mask | new << shift & mask;
    }
    (word[0] ^ before[0]) | (word[1] ^ before[1]) != 0
}
