//! The arguments of `cuTensorMapEncodeTiled`, and the driver's rules for them.

/// The most dimensions that a tensor may have.
pub const MOST_RANK: usize = 5;

/// The most bytes that the driver allows in a box, which is the shared memory of a multiprocessor.
const MOST_BOX_BYTES: u64 = 228 << 10;

/// The arguments of `cuTensorMapEncodeTiled`, with the numbers of `cuda.h` for its enums. Entries
/// past the rank are ignored.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tiled {
    pub data_type: u32,
    pub rank: u32,
    pub address: u64,
    pub dimensions: [u64; MOST_RANK],
    /// The strides in bytes of the dimensions after the first.
    pub strides: [u64; MOST_RANK - 1],
    pub box_dimensions: [u32; MOST_RANK],
    pub element_strides: [u32; MOST_RANK],
    pub interleave: u32,
    pub swizzle: u32,
    pub l2_promotion: u32,
    pub out_of_bounds_fill: u32,
}

/// The PTX type and the size of each `CUtensorMapDataType` that an H100 has.
const ELEMENTS: [(&str, u64); 13] = [
    ("u8", 1),
    ("u16", 2),
    ("u32", 4),
    ("s32", 4),
    ("u64", 8),
    ("s64", 8),
    ("f16", 2),
    ("f32", 4),
    ("f64", 8),
    ("bf16", 2),
    ("f32", 4),
    ("f32", 4),
    ("f32", 4),
];

macro_rules! require {
    ($holds:expr, $($broken:tt)*) => {
        if !$holds {
            return Err(format!($($broken)*));
        }
    };
}

impl Tiled {
    /// Says what the emulator lacks of this description, although some real GPU may have it.
    pub fn lacks(&self) -> Option<&'static str> {
        if matches!(self.interleave, 1 | 2) {
            Some("interleaved tensor maps")
        } else if matches!(self.data_type, 13..=15) {
            Some("tensor maps of packed 4-bit and 6-bit elements")
        } else if matches!(self.swizzle, 4..=6) {
            Some("the swizzles CU_TENSOR_MAP_SWIZZLE_128B_ATOM_*")
        } else {
            None
        }
    }

    /// An error is a clause that states the broken rule, with the parameter names of `cuda.h`.
    pub(super) fn check(&self) -> Result<(), String> {
        if let Some(feature) = self.lacks() {
            return Err(format!("the emulator lacks {feature}"));
        }
        for (name, value, count) in [
            ("tensorDataType", self.data_type, ELEMENTS.len() as u32),
            ("interleave", self.interleave, 1),
            ("swizzle", self.swizzle, 4),
            ("l2Promotion", self.l2_promotion, 4),
            ("oobFill", self.out_of_bounds_fill, 2),
        ] {
            require!(value < count, "{name} is {value}, which is not a value of its enum");
        }
        let rank = self.rank as usize;
        require!((1..=MOST_RANK).contains(&rank), "tensorRank is {rank}, and must be 1 to 5");
        let past = self.address % 16;
        require!(past == 0, "globalAddress must be aligned to 16 bytes, and is {past} past that");
        for axis in 0..rank {
            for (name, size, most) in [
                ("globalDim", self.dimensions[axis], 1 << 32),
                ("boxDim", self.box_dimensions[axis].into(), 256),
                ("elementStrides", self.element_strides[axis].into(), 8_u64),
            ] {
                require!(
                    (1..=most).contains(&size),
                    "{name}[{axis}] is {size}, and must be 1 to {most}"
                );
            }
        }
        for (axis, stride) in self.strides[..rank - 1].iter().enumerate() {
            require!(
                stride.is_multiple_of(16) && *stride < 1 << 40,
                "globalStrides[{axis}] is {stride}, and must be a multiple of 16 under 2^40"
            );
        }
        require!(
            self.out_of_bounds_fill == 0 || self.element().contains('f'),
            "oobFill asks for NaN, which needs a floating-point tensorDataType"
        );
        self.check_box()
    }

    fn check_box(&self) -> Result<(), String> {
        let row = u64::from(self.box_dimensions[0]) * self.element_bytes();
        require!(row.is_multiple_of(16), "boxDim[0] is {row} bytes, and must be a multiple of 16");
        if let Some(span) = self.swizzle_span() {
            require!(row <= span, "boxDim[0] is {row} bytes, which is over the swizzle's {span}");
        }
        let mut bytes = self.element_bytes();
        for axis in 0..self.rank as usize {
            bytes *= u64::from(self.box_dimensions[axis] / self.element_strides[axis]);
        }
        require!(
            bytes <= MOST_BOX_BYTES,
            "the box has {bytes} bytes, which is over the {MOST_BOX_BYTES} of shared memory"
        );
        Ok(())
    }

    /// The PTX type of an element, such as `f16`.
    pub(super) fn element(&self) -> &'static str {
        ELEMENTS[self.data_type as usize].0
    }

    pub(super) fn element_bytes(&self) -> u64 {
        ELEMENTS[self.data_type as usize].1
    }

    /// Whether the type is `TFLOAT32` or `TFLOAT32_FTZ`.
    pub(super) fn is_tf32(&self) -> bool {
        matches!(self.data_type, 11 | 12)
    }

    /// Whether the type is `FLOAT32_FTZ` or `TFLOAT32_FTZ`, which only a reduction heeds.
    pub(super) fn flushes(&self) -> bool {
        matches!(self.data_type, 10 | 12)
    }

    /// The bytes within which the swizzle exchanges chunks of 16 bytes.
    pub(super) fn swizzle_span(&self) -> Option<u64> {
        if self.swizzle == 0 { None } else { Some(16 << self.swizzle) }
    }
}
