//! The one GPU that is emulated, and its attributes.

use super::error::{Error, Result};
use warpsmith_arch::{Feature, Limits, Product};

/// The model that stands for a capability, where one is much better known than the others.
const BEST_KNOWN: [&str; 7] =
    ["Tesla V100", "Tesla T4", "A100", "RTX 3090", "RTX 4090", "H100", "RTX 5090"];
/// An H100 SXM's, which also serves if the catalogue has no number for a model.
const MULTIPROCESSORS: u32 = 132;

/// Attributes that `warpsmith-arch` does not describe, by their numbers in `CUdevice_attribute`.
/// Every emulated GPU has those of an H100.
#[rustfmt::skip]
const FIXED: &[(u32, i32)] = &[
    // Constant memory, the largest pitch, and the alignments of textures and surfaces.
    (9, 65536), (11, i32::MAX), (14, 512), (30, 512), (51, 32),
    // The clock, the memory bus, the L2 cache, and the speed of `float` over that of `double`. The
    // memory gets no clock, since a program would compare the emulator's speed with a GPU's peak.
    (13, 1_980_000), (37, 5120), (38, 50 << 20), (87, 2),
    // Copies and kernels that overlap, priorities of streams, L1 caches and preemption.
    (15, 1), (31, 1), (40, 3), (78, 1), (79, 1), (80, 1), (90, 1),
    // Mapped, registered and managed memory, unified addresses, and pools.
    (19, 1), (41, 1), (83, 1), (89, 1), (91, 1), (99, 1), (115, 1),
    // One domain of memory synchronization, and no NUMA node.
    (126, 1), (131, -1), (134, -1),
    // Textures.
    (21, 131072), (22, 131072), (23, 65536), (24, 16384), (25, 16384), (26, 16384), (27, 32768),
    (28, 32768), (29, 2048), (42, 32768), (43, 2048), (45, 32768), (46, 32768), (47, 8192),
    (48, 8192), (49, 32768), (52, 32768), (53, 32768), (54, 2046), (69, 1 << 28), (70, 131072),
    (71, 65000), (72, 2_097_120), (73, 32768), (74, 32768), (77, 32768),
    // Surfaces.
    (55, 32768), (56, 131072), (57, 65536), (58, 16384), (59, 16384), (60, 16384), (61, 32768),
    (62, 2048), (63, 32768), (64, 32768), (65, 2048), (66, 32768), (67, 32768), (68, 2046),
];
const LAST_ATTRIBUTE: u32 = 161;

pub struct Gpu {
    pub limits: &'static Limits,
    pub name: String,
    pub multiprocessors: u32,
}

impl Gpu {
    pub const MEMORY: u64 = 80 << 30;
    pub const UUID: [u8; 16] = *b"warpsmith-device";
    pub const BUS_ID: &str = "0000:00:00.0";

    pub(super) fn new(limits: &'static Limits) -> Self {
        let model = Product::all()
            .filter(|product| product.capability == limits.capability)
            .max_by_key(|product| (BEST_KNOWN.contains(&product.name), product.multiprocessors));
        let name = model.map_or(limits.architecture.name(), |model| model.name);
        let multiprocessors = model.and_then(|model| model.multiprocessors);
        Self {
            limits,
            // The runtime knows the emulator by the end of this name.
            name: format!("NVIDIA {name} (emulated)"),
            multiprocessors: multiprocessors.unwrap_or(MULTIPROCESSORS),
        }
    }

    /// Whether this value of `CUDA_VISIBLE_DEVICES` shows the GPU. The driver stops reading the
    /// list at its first invalid entry, so only the first can.
    pub(super) fn is_among(visible_devices: &str) -> bool {
        let first = visible_devices.split(',').next().unwrap_or_default().trim();
        let Some(prefix) = first.strip_prefix("GPU-") else { return first.parse() == Ok(0_u32) };
        let digits = format!("{:032x}", u128::from_be_bytes(Self::UUID));
        !prefix.is_empty() && digits.starts_with(&prefix.replace('-', "").to_ascii_lowercase())
    }

    /// The value of a `CUdevice_attribute`. A feature that the emulator lacks counts as absent.
    pub fn attribute(&self, attribute: u32) -> Result<i32> {
        let limits = self.limits;
        let has = |feature| u32::from(limits.capability.supports(feature));
        let value = match attribute {
            1 => limits.threads_per_block,
            2..=4 => limits.block[attribute as usize - 2],
            5..=7 => limits.grid[attribute as usize - 5],
            8 => limits.shared_per_block,
            10 => Limits::WARP_SIZE,
            12 => limits.registers_per_block,
            16 => self.multiprocessors,
            39 => limits.threads_per_sm,
            75 => limits.capability.major,
            76 => limits.capability.minor,
            81 => limits.shared_per_sm,
            82 => limits.registers_per_sm,
            95 => has(Feature::CooperativeLaunch),
            97 => limits.shared_per_block_opt_in,
            106 => limits.blocks_per_sm,
            111 => limits.shared_reserved_per_block,
            120 => has(Feature::Clusters),
            127 => has(Feature::TensorMemoryAccelerator),
            _ if (1..=LAST_ATTRIBUTE).contains(&attribute) => {
                let fixed = FIXED.iter().find(|(number, _)| *number == attribute);
                return Ok(fixed.map_or(0, |(_, value)| *value));
            }
            _ => return Err(Error::InvalidValue),
        };
        Ok(value.cast_signed())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use warpsmith_arch::ComputeCapability;

    #[test]
    fn a_capability_gets_a_model_with_its_multiprocessors() {
        for (number, name, multiprocessors) in
            [(90, "H100", 132), (80, "A100", 108), (75, "Tesla T4", 40), (100, "B200", 148)]
        {
            let gpu = Gpu::new(ComputeCapability::from_number(number).limits().unwrap());
            assert_eq!(gpu.name, format!("NVIDIA {name} (emulated)"));
            assert_eq!(gpu.attribute(16), Ok(multiprocessors));
        }
    }

    #[test]
    fn only_a_list_that_starts_with_the_gpu_shows_it() {
        for list in ["0", "0,1", " 0 ", "GPU-77617270-736d"] {
            assert!(Gpu::is_among(list), "{list}");
        }
        for list in ["", "1", "1,0", "-1", "none", "GPU-", "GPU-12"] {
            assert!(!Gpu::is_among(list), "{list}");
        }
    }
}
