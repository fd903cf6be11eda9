//! This module makes tensor maps, which describe memory to the tensor memory accelerator (TMA) of
//! Hopper and later GPUs.

use super::tensor_rules::{Swizzle, Tiling};
use crate::arguments::argument_type::ArgumentType;
use crate::arguments::dynamic::Dynamic;
use crate::arguments::list::{Item, Listed, listed};
use crate::arguments::passing::PassOther;
use crate::arguments::prepared::Prepared;
use crate::arguments::typed::{Argument, Bytes, fits, via};
use crate::driver::{self, capability};
use crate::error::{Error, ErrorKind, Result};
use crate::types::plain::{plain, zeroed};
use cudarc::driver::{CudaContext, CudaStream, DevicePtr, sys};
use std::sync::Arc;

/// A `CUtensorMap`, which describes a tensor to the tensor memory accelerator (TMA).
///
/// A kernel takes it as a `const __grid_constant__` parameter. It needs capability 9.0 or later.
///
/// Axes are listed as in CUDA, with the contiguous axis first.
///
/// ```no_run
/// # use warpsmith::{TensorMap, cudarc::driver::CudaSlice};
/// # fn run(matrix: &CudaSlice<f32>) -> Result<(), warpsmith::Error> {
/// // 512 rows of 1024, which the kernel copies in tiles of 8 rows of 32.
/// let map = TensorMap::tiled(matrix, [1024, 512], [32, 8]).build()?;
/// # Ok(()) }
/// ```
///
/// The map does not borrow its buffer. Keep the buffer alive while a kernel can use the map, and
/// order other streams around that use yourself. A [`TensorMapRef`](crate::TensorMapRef) does both
/// for you.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(64))]
pub struct TensorMap([u64; 16]);

plain!([] TensorMap;);

/// The settings of a [`TensorMap`] with `RANK` axes. [`TensorMap::tiled`] makes one, and so
/// does [`TensorMapRef::tiled`](crate::TensorMapRef::tiled), whose builder holds the borrowed
/// `Buffer`.
#[derive(Clone, Debug)]
#[must_use]
pub struct TensorMapBuilder<const RANK: usize, Buffer = ()> {
    context: Arc<CudaContext>,
    data_type: sys::CUtensorMapDataType,
    pub(super) tiling: Tiling<RANK>,
    pub(super) buffer: Buffer,
}

/// An element type that a [`TensorMap`] can describe.
pub trait TensorElement {
    #[doc(hidden)]
    const DATA_TYPE: sys::CUtensorMapDataType;
    #[doc(hidden)]
    const HAS_NAN: bool;
}

macro_rules! elements {
    ($($(#[$only:meta])? $type:ty => $data_type:ident $has_nan:literal,)*) => {$(
        $(#[$only])?
        impl TensorElement for $type {
            const DATA_TYPE: sys::CUtensorMapDataType = sys::CUtensorMapDataType::$data_type;
            const HAS_NAN: bool = $has_nan;
        }
    )*};
}

// The driver has no signed type below 32 bits, and no 8-bit float. A copy only moves bits, so the
// unsigned type of the same size stands in for them.
elements! {
    u8 => CU_TENSOR_MAP_DATA_TYPE_UINT8 false,
    i8 => CU_TENSOR_MAP_DATA_TYPE_UINT8 false,
    u16 => CU_TENSOR_MAP_DATA_TYPE_UINT16 false,
    i16 => CU_TENSOR_MAP_DATA_TYPE_UINT16 false,
    u32 => CU_TENSOR_MAP_DATA_TYPE_UINT32 false,
    i32 => CU_TENSOR_MAP_DATA_TYPE_INT32 false,
    u64 => CU_TENSOR_MAP_DATA_TYPE_UINT64 false,
    i64 => CU_TENSOR_MAP_DATA_TYPE_INT64 false,
    f32 => CU_TENSOR_MAP_DATA_TYPE_FLOAT32 true,
    f64 => CU_TENSOR_MAP_DATA_TYPE_FLOAT64 true,
    #[cfg(feature = "f16")] half::f16 => CU_TENSOR_MAP_DATA_TYPE_FLOAT16 true,
    #[cfg(feature = "f16")] half::bf16 => CU_TENSOR_MAP_DATA_TYPE_BFLOAT16 true,
    #[cfg(feature = "f8")] float8::F8E4M3 => CU_TENSOR_MAP_DATA_TYPE_UINT8 false,
    #[cfg(feature = "f8")] float8::F8E5M2 => CU_TENSOR_MAP_DATA_TYPE_UINT8 false,
}

impl TensorMap {
    /// Starts a map that describes a buffer as a tensor of this `shape`, which a kernel copies one
    /// `tile` at a time. Both are counted in elements.
    pub fn tiled<T: TensorElement, const RANK: usize>(
        buffer: &impl DevicePtr<T>,
        shape: [usize; RANK],
        tile: [usize; RANK],
    ) -> TensorMapBuilder<RANK> {
        let (address, _) = buffer.device_ptr(buffer.stream());
        let tiling = Tiling {
            address,
            length: buffer.len(),
            element_bytes: size_of::<T>(),
            has_nan: T::HAS_NAN,
            shape,
            tile,
            strides: None,
            steps: [1; RANK],
            swizzle: Swizzle::None,
            fills_with_nan: false,
            l2_promotion: 0,
        };
        TensorMapBuilder {
            context: buffer.stream().context().clone(),
            data_type: T::DATA_TYPE,
            tiling,
            buffer: (),
        }
    }
}

impl<const RANK: usize> TensorMapBuilder<RANK> {
    /// Checks the settings, and has the driver encode them as a map.
    ///
    /// # Errors
    ///
    /// Returns [`ErrorKind::Arguments`] if the settings break one of the driver's rules, or if the
    /// tensor reaches past the end of its buffer. Returns [`ErrorKind::Refused`] on a GPU below
    /// capability 9.0.
    pub fn build(&self) -> Result<TensorMap> {
        self.encode(false)
    }

    pub(super) fn borrowing<Buffer>(self, buffer: Buffer) -> TensorMapBuilder<RANK, Buffer> {
        let Self { context, data_type, tiling, buffer: () } = self;
        TensorMapBuilder { context, data_type, tiling, buffer }
    }
}

pub(super) fn invalid(rule: String) -> Error {
    Error::new(ErrorKind::Arguments, format!("cannot make a tensor map: {rule}"))
}

impl<const RANK: usize, Buffer> TensorMapBuilder<RANK, Buffer> {
    /// Sets the distance between neighbouring elements on each axis, counted in elements. The first
    /// stride must be 1. By default, the tensor has no gaps.
    pub fn strides(mut self, elements: [usize; RANK]) -> Self {
        self.tiling.strides = Some(elements);
        self
    }

    /// Sets a step for each axis: with a step of `n`, the copy of a tile takes only every `n`th
    /// element. By default, it takes every element. The first step must be 1.
    pub fn steps(mut self, elements: [usize; RANK]) -> Self {
        self.tiling.steps = elements;
        self
    }

    /// Sets how a tile is shuffled in shared memory. By default, it is not.
    pub fn swizzle(mut self, swizzle: Swizzle) -> Self {
        self.tiling.swizzle = swizzle;
        self
    }

    /// Sets whether the elements outside the tensor read as NaN. By default, they read as zero.
    pub fn fill_with_nan(mut self, enabled: bool) -> Self {
        self.tiling.fills_with_nan = enabled;
        self
    }

    /// Makes the L2 cache fetch 64, 128 or 256 bytes at a time. The default, 0, leaves that to the
    /// GPU.
    pub fn l2_promotion(mut self, bytes: usize) -> Self {
        self.tiling.l2_promotion = bytes;
        self
    }

    /// Returns the size of an element as the GPU sees it, or `None` if that is no whole number of
    /// bytes.
    pub(super) fn bytes_of_data_type(&self) -> Option<usize> {
        // A `use` would add a second error for a cudarc that is too old. See `loading::image`.
        type Data = sys::CUtensorMapDataType;
        match self.data_type {
            Data::CU_TENSOR_MAP_DATA_TYPE_UINT8 => Some(1),
            Data::CU_TENSOR_MAP_DATA_TYPE_UINT16
            | Data::CU_TENSOR_MAP_DATA_TYPE_FLOAT16
            | Data::CU_TENSOR_MAP_DATA_TYPE_BFLOAT16 => Some(2),
            Data::CU_TENSOR_MAP_DATA_TYPE_UINT32
            | Data::CU_TENSOR_MAP_DATA_TYPE_INT32
            | Data::CU_TENSOR_MAP_DATA_TYPE_FLOAT32
            | Data::CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ
            | Data::CU_TENSOR_MAP_DATA_TYPE_TFLOAT32
            | Data::CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ => Some(4),
            Data::CU_TENSOR_MAP_DATA_TYPE_UINT64
            | Data::CU_TENSOR_MAP_DATA_TYPE_INT64
            | Data::CU_TENSOR_MAP_DATA_TYPE_FLOAT64 => Some(8),
            #[allow(unreachable_patterns, reason = "CUDA 12.8 added packed types")]
            _ => None,
        }
    }

    /// Checks the settings and encodes them. With `is_for_stores`, the buffer must also hold all
    /// that a store can write.
    pub(super) fn encode(&self, is_for_stores: bool) -> Result<TensorMap> {
        let gpu = capability(&self.context)?;
        let limits = warpsmith_arch::Limits::or_guess(gpu);
        let strides = self.tiling.check(&limits, driver::version()?).map_err(invalid)?;
        if is_for_stores {
            self.tiling.check_stores(&strides).map_err(invalid)?;
        }
        if gpu.number() < 90 {
            let message =
                format!("a tensor map needs sm_90 or later, and the GPU is sm_{}", gpu.number());
            return Err(Error::new(ErrorKind::Refused, message));
        }
        self.context.bind_to_thread()?;
        let Tiling { address, shape, tile, steps, .. } = self.tiling;
        // The driver takes no stride for the first axis. It still needs a valid array for a tensor
        // of one axis, so a 0 is appended.
        let strides = [&strides[1..], &[0]].concat();
        let mut map = sys::CUtensorMap { opaque: [0; 16] };
        // SAFETY: `map` is aligned for its type, and each array has as many items as the driver
        // reads for `RANK` axes.
        let status = unsafe {
            sys::cuTensorMapEncodeTiled(
                &raw mut map,
                self.data_type,
                RANK as u32,
                address as *mut _,
                shape.map(|size| size as u64).as_ptr(),
                strides.as_ptr(),
                tile.map(|size| size as u32).as_ptr(),
                steps.map(|step| step as u32).as_ptr(),
                sys::CUtensorMapInterleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
                self.swizzle_mode(),
                self.promotion(),
                self.fill(),
            )
        };
        status.result().map_err(|cause| Error::of_driver("cannot make a tensor map", cause))?;
        Ok(map.into())
    }

    fn swizzle_mode(&self) -> sys::CUtensorMapSwizzle {
        match self.tiling.swizzle {
            Swizzle::None => sys::CUtensorMapSwizzle::CU_TENSOR_MAP_SWIZZLE_NONE,
            Swizzle::Bytes32 => sys::CUtensorMapSwizzle::CU_TENSOR_MAP_SWIZZLE_32B,
            Swizzle::Bytes64 => sys::CUtensorMapSwizzle::CU_TENSOR_MAP_SWIZZLE_64B,
            Swizzle::Bytes128 => sys::CUtensorMapSwizzle::CU_TENSOR_MAP_SWIZZLE_128B,
        }
    }

    fn promotion(&self) -> sys::CUtensorMapL2promotion {
        match self.tiling.l2_promotion {
            64 => sys::CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_L2_64B,
            128 => sys::CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
            256 => sys::CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
            _ => sys::CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_NONE,
        }
    }

    fn fill(&self) -> sys::CUtensorMapFloatOOBfill {
        if self.tiling.fills_with_nan {
            sys::CUtensorMapFloatOOBfill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA
        } else {
            sys::CUtensorMapFloatOOBfill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE
        }
    }
}

/// The default map is all zeros. It lets a generated struct with such a field have a default.
impl Default for TensorMap {
    fn default() -> Self {
        zeroed()
    }
}

/// Wraps a map that you encoded with the driver's own functions, such as an im2col map.
impl From<sys::CUtensorMap> for TensorMap {
    fn from(map: sys::CUtensorMap) -> Self {
        Self(map.opaque)
    }
}

impl From<TensorMap> for sys::CUtensorMap {
    fn from(map: TensorMap) -> Self {
        Self { opaque: map.0 }
    }
}

// cudarc's `CUtensorMap` is not `DeviceRepr`, so each way of passing it needs an impl of its own.
impl PassOther for sys::CUtensorMap {}

fits! {
    [] sys::CUtensorMap as TensorMap, via::Handle => |map, _| Prepared::borrowed(&*map);
    [] &sys::CUtensorMap as TensorMap, via::Handle => |map, _| Prepared::borrowed(*map);
    [] sys::CUtensorMap as Bytes<128>, via::Handle => |map, _| Prepared::borrowed(&*map);
    [] &sys::CUtensorMap as Bytes<128>, via::Handle => |map, _| Prepared::borrowed(*map);
    [] sys::CUtensorMap as Dynamic, via::Handle => |map, _| Prepared::borrowed(&*map).checked_as(ArgumentType::value::<TensorMap>());
    [] &sys::CUtensorMap as Dynamic, via::Handle => |map, _| Prepared::borrowed(*map).checked_as(ArgumentType::value::<TensorMap>());
}

listed! {
    ['a] sys::CUtensorMap, via::Handle => |map| Item::copy_of(&map, ArgumentType::value::<TensorMap>());
    ['a] &sys::CUtensorMap, via::Handle => |map| Item::copy_of(map, ArgumentType::value::<TensorMap>());
}
