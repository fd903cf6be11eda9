//! This module checks a tiled tensor map against the [driver's
//! rules](https://docs.nvidia.com/cuda/cuda-driver-api/group__CUDA__TENSOR__MEMORY.html). The
//! driver itself answers any broken rule with just "invalid argument".

use warpsmith_arch::{CudaVersion, Limits};

/// How the rows of a [`TensorMap`](crate::TensorMap)'s tile are shuffled in shared memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Swizzle {
    /// The rows are not shuffled.
    #[default]
    None = 0,
    /// The rows are shuffled within spans of 32 bytes.
    Bytes32 = 32,
    /// The rows are shuffled within spans of 64 bytes.
    Bytes64 = 64,
    /// The rows are shuffled within spans of 128 bytes.
    Bytes128 = 128,
}

/// The settings of a tiled tensor map. All sizes count elements, except `element_bytes` and
/// `l2_promotion`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tiling<const RANK: usize> {
    pub address: u64,
    /// The length of the buffer.
    pub length: usize,
    pub element_bytes: usize,
    /// Whether the driver can fill with NaN for this element type.
    pub has_nan: bool,
    pub shape: [usize; RANK],
    pub tile: [usize; RANK],
    pub strides: Option<[usize; RANK]>,
    pub steps: [usize; RANK],
    pub swizzle: Swizzle,
    pub fills_with_nan: bool,
    pub l2_promotion: usize,
}

macro_rules! require {
    ($holds:expr, $($broken:tt)*) => {
        if !$holds {
            return Err(format!($($broken)*));
        }
    };
}

impl<const RANK: usize> Tiling<RANK> {
    /// Checks every rule, and returns the strides in bytes. An error is a clause that states the
    /// broken rule.
    pub(crate) fn check(&self, gpu: &Limits, driver: CudaVersion) -> Result<[u64; RANK], String> {
        require!((1..=5).contains(&RANK), "it has {RANK} axes, and may have 1 to 5");
        let past = self.address % 16;
        require!(
            past == 0,
            "the buffer must be aligned to 16 bytes, and starts {past} bytes past that"
        );
        // `cuda.h` gives the longest axis as 2^32 up to CUDA 13.4, and as 2^31 from 13.5 on.
        let longest: u64 = if driver >= CudaVersion::new(13, 5) { 1 << 31 } else { 1 << 32 };
        for (what, sizes, most) in
            [("shape", self.shape, longest), ("tile", self.tile, 256), ("steps", self.steps, 8)]
        {
            for (axis, size) in sizes.into_iter().enumerate() {
                require!(
                    (1..=most).contains(&(size as u64)),
                    "{what}[{axis}] is {size}, and must be 1 to {most}"
                );
            }
        }
        // The driver accepts any first step, but the GPU then copies every element.
        let first = self.steps[0];
        require!(first == 1, "steps[0] is {first}, and must be 1, since the GPU ignores it");
        self.check_tile(gpu)?;
        require!(
            self.has_nan || !self.fills_with_nan,
            "`fill_with_nan` needs elements of 16 to 64 bits that are floats"
        );
        let bytes = self.l2_promotion;
        require!(
            [0, 64, 128, 256].contains(&bytes),
            "`l2_promotion` is {bytes}, and must be 0, 64, 128 or 256"
        );
        self.strides_in_bytes()
    }

    /// Checks that the buffer holds all that a store can write. A store writes 16 bytes at a time,
    /// and so also the padding after a row, even after the last. `strides` are those of
    /// [`check`](Self::check).
    pub(crate) fn check_stores(&self, strides: &[u64; RANK]) -> Result<(), String> {
        let element = self.element_bytes as u128;
        let mut end = (self.shape[0] as u128 * element).next_multiple_of(16);
        for (size, stride) in self.shape.iter().zip(strides).skip(1) {
            end += (*size as u128 - 1) * u128::from(*stride);
        }
        let (needed, length) = (end / element, self.length);
        require!(
            needed <= length as u128,
            "a store writes 16 bytes at a time, so the buffer needs {needed} elements, and has {length}"
        );
        Ok(())
    }

    /// Returns how many bytes of shared memory a copy of one tile spans. The settings must have
    /// passed [`check`](Self::check).
    pub(crate) fn bytes_in_shared_memory(&self) -> u64 {
        // A swizzled row takes up its whole span.
        let mut bytes = (self.tile[0] * self.element_bytes).max(self.swizzle as usize) as u64;
        for (size, step) in self.tile.iter().zip(self.steps).skip(1) {
            bytes *= size.div_ceil(step) as u64;
        }
        bytes
    }

    fn check_tile(&self, gpu: &Limits) -> Result<(), String> {
        let row = self.tile[0] * self.element_bytes;
        let span = self.swizzle as usize;
        require!(row.is_multiple_of(16), "tile[0] is {row} bytes, and must be a multiple of 16");
        require!(
            span == 0 || row <= span,
            "tile[0] is {row} bytes, which is over the swizzle's {span}"
        );
        let copied = self.tile.iter().zip(self.steps).map(|(size, step)| (size / step) as u64);
        let bytes = copied.product::<u64>() * self.element_bytes as u64;
        let most = gpu.shared_per_sm;
        require!(
            bytes <= most.into(),
            "a tile has {bytes} bytes, which is over the {most} of shared memory"
        );
        Ok(())
    }

    fn strides_in_bytes(&self) -> Result<[u64; RANK], String> {
        let mut strides = [0; RANK];
        // This is the stride of the next axis in a tensor without gaps.
        let mut packed = 1_u128;
        // This is the index of the tensor's last element in the buffer.
        let mut last = 0_u128;
        for axis in 0..RANK {
            let stride = self.strides.map_or(packed, |given| given[axis] as u128);
            let bytes = stride * self.element_bytes as u128;
            require!(axis > 0 || stride == 1, "strides[0] is {stride}, and must be 1");
            require!(
                axis == 0 || bytes.is_multiple_of(16),
                "the stride of axis {axis} is {bytes} bytes, and must be a multiple of 16; pad the axis before it"
            );
            require!(
                bytes < 1 << 40,
                "the stride of axis {axis} is {bytes} bytes, and must be under 2^40"
            );
            last += (self.shape[axis] as u128 - 1) * stride;
            strides[axis] = bytes as u64;
            packed = stride * self.shape[axis] as u128;
        }
        // The driver does not know where the buffer ends, and would let a copy go past that.
        let length = self.length;
        require!(
            last < length as u128,
            "the tensor needs {} elements, and the buffer has {length}",
            last + 1
        );
        Ok(strides)
    }
}
