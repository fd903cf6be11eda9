//! What a kernel reads for the bits of a channel, alone or blended with those of its neighbours.

use super::image::Channel;
use crate::arithmetic::float::{F16, F32, Format, Real, Rounding};

/// The bits beyond its format's that each term of a blend keeps.
const EXTRA_BITS: u32 = 4;

/// The 32 bits that a channel becomes without filtering.
pub fn widen(channel: Channel, bits: u64, reads_integers: bool) -> u32 {
    match channel {
        Channel::Float => bits as u32,
        Channel::Half => from_half(bits),
        _ if reads_integers => integer(channel, bits) as u32,
        Channel::Unsigned(bytes) => fraction(integer(channel, bits), (1 << (8 * bytes)) - 1),
        Channel::Signed(bytes) => fraction(integer(channel, bits), (1 << (8 * bytes - 1)) - 1),
    }
}

/// The same for `tld4`, whose floats pass through the filter one at a time.
pub fn gather(channel: Channel, bits: u64, reads_integers: bool) -> u32 {
    if reads_integers { widen(channel, bits, true) } else { blend(channel, &[(bits, 256)]) }
}

/// The `f32` for a blend of channels, each of which comes with its weight out of 256.
pub fn blend(channel: Channel, terms: &[(u64, u32)]) -> u32 {
    let term = |&(bits, weight): &(u64, u32)| integer(channel, bits) * i64::from(weight);
    let sum = || terms.iter().map(term).sum::<i64>();
    // A blend of integers is rounded to an integer of 16 bits, and then becomes a fraction.
    match channel {
        Channel::Float => F32.flush(blend_floats(F32, terms)) as u32,
        Channel::Half => from_half(blend_floats(F16, terms)),
        Channel::Unsigned(1) => fraction((257 * sum() + 128) >> 8, 65535),
        Channel::Unsigned(_) => fraction((sum() + 128) >> 8, 65535),
        Channel::Signed(1) => fraction(sum() + (((sum() >> 4) * 257 + 1024) >> 11), 32767),
        Channel::Signed(_) => fraction((sum() + 128) >> 8, 32767),
    }
}

/// The `f16` that an instruction with such results makes of a result of 32 bits.
pub fn to_half(bits: u64) -> u64 {
    F16.round(F32.decode(bits), Rounding::NearestEven)
}

fn integer(channel: Channel, bits: u64) -> i64 {
    let unused = if let Channel::Signed(bytes) = channel { 64 - 8 * bytes } else { 0 };
    (bits << unused) as i64 >> unused
}

/// The lowest signed integer gives -1, as the one above it does.
fn fraction(value: i64, largest: i64) -> u32 {
    (value.max(-largest) as f32 / largest as f32).to_bits()
}

/// A NaN keeps its sign and its payload.
fn from_half(bits: u64) -> u32 {
    if F16.is_nan(bits) {
        return ((bits & F16.sign()) << 16 | F32.infinity() | (bits & 0x3ff) << 13) as u32;
    }
    F32.round(F16.decode(bits), Rounding::Zero) as u32
}

/// The terms are aligned to the largest exponent among them, and cut off toward zero. Their
/// weighted sum is exact, and is rounded to the format of the texels.
fn blend_floats(format: Format, terms: &[(u64, u32)]) -> u64 {
    let (mut special, mut finite) = (Real::zero(false), Vec::new());
    for &(bits, weight) in terms {
        match format.decode(if format == F32 { F32.flush(bits) } else { bits }) {
            Real::Finite { .. } if weight == 0 => {}
            Real::Finite { negative, significand, exponent } => {
                finite.push((negative, significand as i64, exponent, i64::from(weight)));
            }
            other => special = special.plus(other, Rounding::Zero),
        }
    }
    if !special.is_zero() {
        return format.round(special, Rounding::Zero);
    }
    let top = finite.iter().map(|(_, _, exponent, _)| *exponent).max().unwrap_or(0);
    let mut total = 0;
    for &(negative, significand, exponent, weight) in &finite {
        let term = weight * (significand << EXTRA_BITS).unbounded_shr(top.abs_diff(exponent));
        total += if negative { -term } else { term };
    }
    let negative = total < 0 || finite.iter().all(|(negative, ..)| *negative);
    let (significand, exponent) = (total.unsigned_abs().into(), top - EXTRA_BITS as i32 - 8);
    format.round(Real::Finite { negative, significand, exponent }, Rounding::NearestAway)
}
