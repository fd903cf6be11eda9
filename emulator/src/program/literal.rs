//! The bits of a literal, which depend on the type that its instruction or variable has.

use crate::operation::Literal;

impl Literal {
    pub(super) fn of_type(name: &str) -> Self {
        match name {
            "f32" => Self::F32,
            "f64" => Self::F64,
            _ => Self::Bits,
        }
    }

    pub(super) fn integer(self, value: i64) -> u64 {
        match self {
            Self::Bits => value as u64,
            Self::F32 => (value as f32).to_bits().into(),
            Self::F64 => (value as f64).to_bits(),
        }
    }

    /// `None` if the text is not a floating-point literal.
    pub(super) fn float(self, text: &str) -> Option<u64> {
        let (is_negative, digits) =
            text.strip_prefix('-').map_or((false, text), |rest| (true, rest));
        let sign = u64::from(is_negative);
        let double = match digits.split_at_checked(2) {
            Some(("0f" | "0F", hexadecimal)) => {
                let bits = u64::from(u32::from_str_radix(hexadecimal, 16).ok()?) ^ sign << 31;
                let widened = f64::from(f32::from_bits(bits as u32)).to_bits();
                return Some(if self == Self::F64 { widened } else { bits });
            }
            Some(("0d" | "0D", hexadecimal)) => u64::from_str_radix(hexadecimal, 16).ok()?,
            _ => digits.parse::<f64>().ok()?.to_bits(),
        } ^ sign << 63;
        let narrowed = (f64::from_bits(double) as f32).to_bits().into();
        Some(if self == Self::F32 { narrowed } else { double })
    }
}
