//! Follows the bits that nothing has written through an instruction.
//!
//! A result's bit counts as written only if it is the same whatever the unwritten bits hold.
//! Compilers mask, shift and add values of which only a part is written, so those operations are
//! followed bit by bit, as in Valgrind's memcheck.

use super::lanes::MAX_OPERANDS;
use super::opcode::{Integer, Type, mask};
use crate::operation::{Compute, Operation, Spread, WARP};
use std::ops::{BitAnd, BitOr, BitXor, Not, Shl, Shr};

/// A value of which some bits may be unwritten.
#[derive(Clone, Copy, Default)]
pub struct Partial {
    pub value: u64,
    pub unwritten: u64,
}

impl Partial {
    pub const UNKNOWN: Self = Self { value: 0, unwritten: u64::MAX };

    pub fn known(value: u64) -> Self {
        Self { value, unwritten: 0 }
    }

    /// The value with zeros for its unwritten bits.
    pub fn least(self) -> u64 {
        self.value & !self.unwritten
    }

    /// The value with ones for its unwritten bits.
    pub fn most(self) -> u64 {
        self.value | self.unwritten
    }

    /// Applies a function that only moves, copies or clears bits.
    pub fn moved(self, by: impl Fn(u64) -> u64) -> Self {
        Self { value: by(self.value), unwritten: by(self.unwritten) }
    }

    pub fn extend(self, of: Integer) -> Self {
        self.moved(|bits| of.extend(bits))
    }

    /// Adds two values and a carry, and returns the sum and the carry out of bit 63.
    ///
    /// No carry falls when an operand's bit rises. So a carry is settled if it is the same for the
    /// least operands as for the greatest.
    pub fn carrying_add(self, other: Self, carry: Self) -> (Self, Self) {
        let least =
            u128::from(self.least()) + u128::from(other.least()) + u128::from(carry.least());
        let most = u128::from(self.most()) + u128::from(other.most()) + u128::from(carry.most());
        let unwritten = (least ^ most) as u64 | self.unwritten | other.unwritten;
        let carry = Self { value: (least >> 64) as u64, unwritten: ((least ^ most) >> 64) as u64 };
        (Self { value: least as u64, unwritten }, carry)
    }

    pub fn plus(self, other: Self) -> Self {
        self.carrying_add(other, Self::known(0)).0
    }

    pub fn minus(self, other: Self) -> Self {
        self.carrying_add(!other, Self::known(1)).0
    }

    /// Multiplies by shifting and adding, so that a product with a power of two is a plain shift.
    pub fn times(self, other: Self) -> Self {
        let (shifted, factor) = if other.unwritten == 0 { (self, other) } else { (other, self) };
        let (mut sum, mut left) = (Self::known(0), factor.most());
        while left != 0 {
            let bit = left.trailing_zeros();
            if !sum.unwritten >> bit == 0 {
                break;
            }
            let is_set = (factor >> bit).extend(Integer { bits: 1, signed: true });
            sum = sum.plus((shifted << bit) & is_set);
            left &= left - 1;
        }
        sum
    }

    /// For each bit, takes `one` where this value has a one, and `zero` where it has a zero.
    pub fn select(self, one: Self, zero: Self) -> Self {
        let value = self.value & one.value | !self.value & zero.value;
        let taken = self.most() & one.unwritten | !self.least() & zero.unwritten;
        Self { value, unwritten: taken | self.unwritten & (one.value ^ zero.value) }
    }

    /// Copies a predicate to every bit.
    pub fn everywhere(self) -> Self {
        self.extend(Integer { bits: 1, signed: true })
    }

    /// The predicate that says whether any bit is set.
    pub fn is_not_zero(self) -> Self {
        let (surely, maybe) = (self.least() != 0, self.most() != 0);
        Self { value: u64::from(surely), unwritten: u64::from(surely != maybe) }
    }
}

impl Not for Partial {
    type Output = Self;
    fn not(self) -> Self {
        Self { value: !self.value, unwritten: self.unwritten }
    }
}

impl BitAnd for Partial {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        self.select(other, Self::known(0))
    }
}

impl BitOr for Partial {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        self.select(Self::known(u64::MAX), other)
    }
}

impl BitXor for Partial {
    type Output = Self;
    fn bitxor(self, other: Self) -> Self {
        self.select(!other, other)
    }
}

impl Shl<u32> for Partial {
    type Output = Self;
    fn shl(self, shift: u32) -> Self {
        self.moved(|bits| bits << shift)
    }
}

impl Shr<u32> for Partial {
    type Output = Self;
    fn shr(self, shift: u32) -> Self {
        self.moved(|bits| bits >> shift)
    }
}

/// One thread's sources or results.
pub type Partials = [Partial; MAX_OPERANDS];

/// Makes a spread from a rule for one thread, which sets the results.
pub fn spread_to_all(rule: impl Fn(&Partials, &mut Partials) + Send + Sync + 'static) -> Spread {
    spread_by(Box::new(rule))
}

/// Makes a spread from a rule for one thread, which returns the only result.
pub fn spread(rule: impl Fn(&Partials) -> Partial + Send + Sync + 'static) -> Spread {
    spread_to_all(move |sources, results| results[0] = rule(sources))
}

type Rule = Box<dyn Fn(&Partials, &mut Partials) + Send + Sync>;

// The rule is boxed so that this loop is compiled once.
fn spread_by(rule: Rule) -> Spread {
    Box::new(move |values, unwritten, results| {
        for lane in 0..WARP {
            let (mut inputs, mut outputs) = (Partials::default(), Partials::default());
            for (input, (value, unwritten)) in inputs.iter_mut().zip(values.iter().zip(unwritten)) {
                *input = Partial { value: value[lane], unwritten: unwritten[lane] };
            }
            if inputs.iter().any(|input| input.unwritten != 0) {
                rule(&inputs, &mut outputs);
            }
            for (result, output) in results.iter_mut().zip(outputs) {
                result[lane] = output.unwritten;
            }
        }
    })
}

/// An instruction that counts as arithmetic on its sources.
pub fn calculating(sources: &[Type], compute: Compute, spread: Spread) -> Operation {
    let sources = sources.iter().map(|source| source.literal()).collect();
    Operation {
        sources,
        reads_carry: false,
        writes_carry: false,
        only_moves_bits: false,
        compute,
        spread,
    }
}

/// An instruction that only moves, masks or selects bits.
pub fn moving(sources: &[Type], compute: Compute, spread: Spread) -> Operation {
    Operation { only_moves_bits: true, ..calculating(sources, compute, spread) }
}

/// An instruction whose result is wholly unwritten if any bit of a source is. If the result is a
/// pair, then so are the sources, and each half stands alone.
pub fn opaque(sources: &[Type], result: Type, compute: Compute) -> Operation {
    let types = sources.to_vec();
    let rule = move |sources: &Partials| {
        let (mut unwritten, bits) = (0, result.element_bits());
        for element in 0..result.elements() {
            for (source, of) in sources.iter().zip(&types) {
                let width = of.bits() / result.elements();
                if source.unwritten >> (element * width) & mask(width) != 0 {
                    unwritten |= mask(bits) << (element * bits);
                }
            }
        }
        Partial { value: 0, unwritten }.extend(result.as_integer())
    };
    calculating(sources, compute, spread(rule))
}
