//! Operands of each PTX type, at random but the same in every run.

use oracle_tests::random;

/// The bits of an element of a type, such as 16 for `bf16x2`.
pub fn bits(kind: &str) -> u32 {
    match kind {
        "e4m3" | "e5m2" => 8,
        "tf32" => 32,
        _ => {
            let digits = kind.trim_end_matches("x2").trim_start_matches(char::is_alphabetic);
            digits.parse().expect("a PTX type ends in its width")
        }
    }
}

/// The bits of the exponent, if the type is a floating-point one.
fn exponent_bits(kind: &str) -> Option<u32> {
    match kind.trim_end_matches("x2") {
        "e4m3" => Some(4),
        "e5m2" | "f16" => Some(5),
        "bf16" | "tf32" | "f32" => Some(8),
        "f64" => Some(11),
        _ => None,
    }
}

/// A family of values. A sum of products shows its rounding only if the terms are of like size, so
/// each matrix takes all its elements from one family.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Range {
    /// Within a factor of 4 of one.
    Narrow,
    /// Positive and just under two, so that sums carry as far as they can.
    Full,
    /// Within a factor of 128 of one.
    Wide,
    /// Of any finite size.
    Finite,
    /// Subnormal, or nearly.
    Tiny,
    /// Such that a product of two is about subnormal.
    RootOfTiny,
    /// Close to the largest.
    Huge,
    /// Such that a product of two is close to the largest.
    RootOfHuge,
    /// Mostly zero.
    Sparse,
    /// Zero of either sign.
    Zero,
    /// Negative zero.
    MinusZero,
    /// Narrow, with an edge such as an infinity or a NaN now and then.
    FewEdges,
    /// Edges, narrow values and any bits.
    Mixed,
}

/// A source of operands.
pub struct Random(random::Random);

impl Random {
    pub(crate) fn named(name: &str) -> Self {
        let mut source = random::Random(0);
        for byte in name.bytes() {
            source.0 = source.bits() ^ u64::from(byte);
        }
        Self(source)
    }

    /// 64 bits.
    pub fn word(&mut self) -> u64 {
        self.0.bits()
    }

    /// A number under `end`.
    pub fn below(&mut self, end: u64) -> u64 {
        self.word() % end
    }

    /// Any bytes. The count is a multiple of 8.
    pub fn bytes(&mut self, count: usize) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(count);
        while bytes.len() < count {
            bytes.extend_from_slice(&self.word().to_le_bytes());
        }
        bytes
    }

    /// Bytes that hold mixed elements of a type. The count is a multiple of 8.
    pub fn elements(&mut self, kind: &str, count: usize) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(count);
        while bytes.len() < count {
            bytes.extend_from_slice(&self.packed(kind, Range::Mixed, 64).to_le_bytes());
        }
        bytes
    }

    /// As many elements of a type as fit in `width` bits.
    pub fn packed(&mut self, kind: &str, range: Range, width: u32) -> u64 {
        let (bits, exponent_bits) = (bits(kind).min(64), exponent_bits(kind));
        if bits < 8 {
            return self.word();
        }
        let mut packed = 0;
        for index in 0..width / bits {
            let element = match exponent_bits {
                Some(exponent_bits) => self.float(bits, exponent_bits, range),
                None => self.integer(bits, range),
            };
            packed |= element << (index * bits);
        }
        packed
    }

    fn integer(&mut self, bits: u32, range: Range) -> u64 {
        let (sign, all) = (1 << (bits - 1), u64::MAX >> (64 - bits));
        let value = match range {
            Range::Huge => (sign - 2048.min(sign)) + self.below(4096),
            Range::Mixed if self.below(2) == 0 => {
                [0, 1, 2, sign - 1, sign, all][self.below(6) as usize]
            }
            _ => self.word(),
        };
        value & all
    }

    fn float(&mut self, bits: u32, exponent_bits: u32, range: Range) -> u64 {
        let fraction_bits = bits - 1 - exponent_bits;
        let (top, ones) = ((1 << exponent_bits) - 1, (1 << fraction_bits) - 1);
        let bias = top / 2;
        let sign = self.below(2) << (bits - 1);
        let fraction = self.word() & ones;
        let exponent = match range {
            Range::Zero => return sign,
            Range::MinusZero => return 1 << (bits - 1),
            Range::Sparse if self.below(4) > 0 => return sign,
            Range::Full => return bias << fraction_bits | fraction | (ones ^ ones >> 2),
            Range::FewEdges | Range::Mixed
                if self.below(if range == Range::Mixed { 3 } else { 24 }) == 0 =>
            {
                let exponent = [0, 0, 1, top - 1, top, top][self.below(6) as usize];
                let fraction = [0, 0, 1, ones, fraction][self.below(5) as usize];
                return sign | exponent << fraction_bits | fraction;
            }
            Range::Mixed if self.below(4) == 0 => self.below(top + 1),
            Range::Narrow | Range::FewEdges | Range::Mixed => bias - 2 + self.below(4),
            Range::Wide | Range::Sparse => bias - 7 + self.below(14),
            Range::Finite => self.below(top),
            Range::Tiny => {
                return sign | (self.below(3) << fraction_bits | fraction) >> self.below(8);
            }
            Range::RootOfTiny => (bias / 2 + 1).saturating_sub(self.below(12)),
            Range::Huge => top - 1 - self.below(2),
            Range::RootOfHuge => bias + bias / 2 - 2 + self.below(4),
        };
        sign | exponent << fraction_bits | fraction
    }
}
