//! [`TensorMapRef`] is a tensor map that borrows its buffer.
//!
//! # Why this is sound
//!
//! The GPU keeps each copy within the tensor that the map describes. [`TensorMapBuilder::build`]
//! encodes only tensors that lie within the borrowed buffer, with the padding that a store also
//! writes, and nothing can change the map afterwards. The buffer keeps its address while it is
//! borrowed, and each launch orders it like an argument. The twin gets the rest as
//! `TensorMapBounds`: the number of axes, whether it may store, and the size of a tile.

use super::tensor_map::{TensorElement, TensorMap, TensorMapBuilder, invalid};
use crate::arguments::argument_type::ArgumentType;
use crate::arguments::dynamic::{DynArg, Dynamic};
use crate::arguments::fields::{Lowering, RefForm, Room};
use crate::arguments::lender::{Lender, Lends};
use crate::arguments::list::{Item, Listed, listed};
use crate::arguments::passing::PassOther;
use crate::arguments::prepared::{Grant, Prepared};
use crate::arguments::typed::{Argument, Null, fits, via};
use crate::error::Result;
use crate::guards::safety::TrustedBuffer;
use crate::types::plain::zeroed;
use cudarc::driver::{CudaStream, DevicePtr};
use std::ops::Deref;
use warpsmith_arch::guards::{Bounds, TensorMapBounds};

/// A swizzle only exchanges bytes within a row's span, so every tile needs just this alignment.
const TILE_ALIGNMENT: u64 = 128;

/// A [`TensorMap`] that borrows its buffer. A launch orders that buffer between streams, and takes
/// the map without `unsafe` if the kernel is guarded.
///
/// ```no_run
/// # use warpsmith::{TensorMapRef, cudarc::driver::CudaSlice};
/// # fn run(x: &CudaSlice<f32>, y: &mut CudaSlice<f32>) -> Result<(), warpsmith::Error> {
/// // 512 rows of 1024, which the kernel copies in tiles of 8 rows of 32.
/// let from = TensorMapRef::tiled(x, [1024, 512], [32, 8]).build()?;
/// let mut to = TensorMapRef::tiled(y, [1024, 512], [32, 8]).build()?;
/// # Ok(()) }
/// ```
///
/// A launch takes `&from` for a map that the kernel loads through, and `&mut to` for one that it
/// also stores through. Both can be launched any number of times. For a field of a generated
/// struct, write `(&from).into()` or `(&mut to).into()`, or move the map there.
#[derive(Debug)]
pub struct TensorMapRef<'a> {
    map: TensorMap,
    tensor: Tensor<'a>,
    room: Room,
}

#[derive(Debug)]
enum Tensor<'a> {
    Null,
    /// The map came from a plain [`TensorMap`].
    Raw,
    Borrowed(Lender<'a>, TensorMapBounds),
}

impl<'a> TensorMapRef<'a> {
    /// Starts a map that describes `&buffer` or `&mut buffer` as a tensor of this `shape`, which a
    /// kernel copies one `tile` at a time. Both are counted in elements. A kernel can store only
    /// through a map of a `&mut`.
    pub fn tiled<B, T, const RANK: usize>(
        buffer: B,
        shape: [usize; RANK],
        tile: [usize; RANK],
    ) -> TensorMapBuilder<RANK, Lender<'a>>
    where
        B: Lends<'a, Element = T> + Deref<Target: DevicePtr<T> + Sized>,
        // This leaves out pinned memory, for which any crate could implement `DevicePtr`.
        B::Target: TrustedBuffer<Via = via::Same>,
        T: TensorElement,
    {
        TensorMap::tiled(&*buffer, shape, tile).borrowing(buffer.lender())
    }

    fn new(map: TensorMap, tensor: Tensor<'a>) -> Self {
        Self { map, tensor, room: Room::EMPTY }
    }

    fn prepare_shared<'s>(&'s self, stream: &'s CudaStream) -> Prepared<'s> {
        let prepared = match &self.tensor {
            Tensor::Null => Prepared::address(0).granting(Grant::Null),
            Tensor::Raw => Prepared::address(0).granting(Grant::Raw),
            Tensor::Borrowed(lender, bounds) => {
                lender.prepare_shared(stream).granting(Grant::TensorMap(bounds))
            }
        };
        prepared.with_value(&self.map)
    }
}

impl<'a, const RANK: usize> TensorMapBuilder<RANK, Lender<'a>> {
    /// Checks the settings, and has the driver encode them as a map that borrows its buffer.
    ///
    /// # Errors
    ///
    /// Returns the errors of a plain map's `build`. The GPU stores 16 bytes at a time, so this also
    /// returns [`Arguments`](crate::ErrorKind::Arguments) if a `&mut` buffer ends before its
    /// tensor's last row reaches a multiple of 16 bytes.
    pub fn build(self) -> Result<TensorMapRef<'a>> {
        let tiling = self.tiling;
        // Any crate can implement `TensorElement`, with a data type of any size.
        if self.bytes_of_data_type() != Some(tiling.element_bytes) {
            return Err(invalid("the element type does not have the size of its data type".into()));
        }
        // The length of so large a buffer must have wrapped when it was allocated.
        if tiling.length as u128 * tiling.element_bytes as u128 > Bounds::FARTHEST as u128 {
            return Err(invalid("the buffer is larger than any memory".into()));
        }
        let map = self.encode(self.buffer.is_mutable())?;
        let bounds = TensorMapBounds {
            load_ranks: 1 << RANK,
            store_ranks: 1 << RANK,
            tile_bytes: tiling.bytes_in_shared_memory(),
            tile_alignment: TILE_ALIGNMENT,
        };
        Ok(TensorMapRef::new(map, Tensor::Borrowed(self.buffer, bounds)))
    }
}

/// The default map is all zeros. In a guarded kernel, any use of it is an overrun.
impl Default for TensorMapRef<'_> {
    fn default() -> Self {
        Self::new(zeroed(), Tensor::Null)
    }
}

impl From<Null> for TensorMapRef<'_> {
    fn from(_: Null) -> Self {
        Self::default()
    }
}

impl<A: Into<Self>> From<Option<A>> for TensorMapRef<'_> {
    fn from(option: Option<A>) -> Self {
        option.map_or_else(Self::default, A::into)
    }
}

/// Wraps a map that borrows nothing. Only an `unsafe` launch takes the result.
impl From<TensorMap> for TensorMapRef<'_> {
    fn from(map: TensorMap) -> Self {
        Self::new(map, Tensor::Raw)
    }
}

/// Reborrows a map, for loads only.
impl<'a> From<&'a TensorMapRef<'_>> for TensorMapRef<'a> {
    fn from(other: &'a TensorMapRef<'_>) -> Self {
        let tensor = match &other.tensor {
            Tensor::Null => Tensor::Null,
            Tensor::Raw => Tensor::Raw,
            Tensor::Borrowed(lender, bounds) => Tensor::Borrowed(lender.as_shared(), *bounds),
        };
        Self::new(other.map, tensor)
    }
}

/// Reborrows a map, with all its rights.
impl<'a> From<&'a mut TensorMapRef<'_>> for TensorMapRef<'a> {
    fn from(other: &'a mut TensorMapRef<'_>) -> Self {
        let tensor = match &mut other.tensor {
            Tensor::Null => Tensor::Null,
            Tensor::Raw => Tensor::Raw,
            Tensor::Borrowed(lender, bounds) => Tensor::Borrowed(lender.reborrow(), *bounds),
        };
        Self::new(other.map, tensor)
    }
}

impl RefForm for TensorMapRef<'_> {
    type Plain = TensorMap;

    fn lower<'s>(&'s mut self, to: &mut Lowering<'s, '_>) {
        let prepared = match &mut self.tensor {
            Tensor::Null => Prepared::address(0).granting(Grant::Null),
            Tensor::Raw => Prepared::address(0).granting(Grant::Raw),
            Tensor::Borrowed(lender, bounds) => {
                lender.prepare(to.stream).granting(Grant::TensorMap(bounds))
            }
        };
        to.reference(&self.map, prepared, &mut self.room);
    }

    fn without_references(_: TensorMap) -> Self {
        Self::default()
    }
}

impl PassOther for TensorMapRef<'_> {}

// A map that is passed by value or as a `&mut` is lowered like a struct with one field.
fits! {
    [] &TensorMapRef<'_> as TensorMap, via::Lent => |map, stream| map.prepare_shared(stream);
    [] &TensorMapRef<'_> as Dynamic, via::Lent =>
        |map, stream| map.prepare_shared(stream).checked_as(ArgumentType::value::<TensorMap>());
}

listed! {
    ['a] &'a TensorMapRef<'_>, via::Lent =>
        |map| DynArg::of_map(map).into_item();
}

impl<'a> DynArg<'a> {
    fn of_map(map: &'a TensorMapRef<'_>) -> Self {
        unsafe fn prepare(map: *mut (), stream: &CudaStream) -> Prepared<'_> {
            // SAFETY: the caller passes the reference that was stored, with a lifetime within that
            // reference's own.
            unsafe { &*map.cast::<TensorMapRef>() }.prepare_shared(stream)
        }
        let map = std::ptr::from_ref(map).cast_mut().cast();
        // SAFETY: the function takes this pointer, which is a `&'a TensorMapRef`.
        unsafe { Self::erased(map, prepare, ArgumentType::value::<TensorMap>()) }
    }
}
