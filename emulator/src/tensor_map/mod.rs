//! Tensor maps, which tell the tensor memory accelerator how to move a box of a tensor.

#[cfg(test)]
mod tests;
mod tiled;

pub use tiled::{MOST_RANK, Tiled};

use crate::arithmetic::atomic;
use crate::arithmetic::float::{F32, Rounding, TF32};

/// The size of a `CUtensorMap`. NVIDIA does not document its content, so the emulator has its own.
pub const BYTES: usize = 128;

/// The first word of an encoded map, which tells it from other memory.
const SIGNATURE: u64 = u64::from_le_bytes(*b"tensrmap");

/// The most bytes that one copy may put in shared memory. The driver rounds the sizes of a strided
/// box down, so it lets boxes through that no block could hold.
const MOST_SHARED: u64 = 1 << 18;

/// A description that has passed the driver's rules.
pub struct TensorMap(Tiled);

/// Adjacent bytes of a box, at most 16 of them, that are also adjacent in the tensor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Run {
    /// Its address in shared memory, after swizzling.
    pub shared: u64,
    /// Its address in global memory. `None` if it lies outside the tensor.
    pub global: Option<u64>,
    pub bytes: u8,
    /// Whether a store writes it although it lies past the end of the tensor's row.
    pub is_overrun: bool,
}

impl TensorMap {
    /// Does the work of `cuTensorMapEncodeTiled`. An error is a clause that states the broken rule,
    /// or what [`Tiled::lacks`] names.
    pub fn encode_tiled(description: Tiled) -> Result<[u8; BYTES], String> {
        description.check()?;
        let rank = description.rank as usize;
        let mut words = [0; BYTES / 8];
        words[0] = SIGNATURE;
        words[1] = description.address;
        words[2] = u64::from_le_bytes([
            description.data_type as u8,
            description.rank as u8,
            description.swizzle as u8,
            description.out_of_bounds_fill as u8,
            0,
            0,
            0,
            0,
        ]);
        for axis in 0..rank {
            words[3 + axis] = description.dimensions[axis]
                | u64::from(description.box_dimensions[axis]) << 40
                | u64::from(description.element_strides[axis]) << 56;
        }
        words[8..7 + rank].copy_from_slice(&description.strides[..rank - 1]);
        let mut bytes = [0; BYTES];
        for (place, word) in bytes.chunks_exact_mut(8).zip(words) {
            place.copy_from_slice(&word.to_le_bytes());
        }
        Ok(bytes)
    }

    /// Does the work of `cuTensorMapReplaceAddress`. An error leaves the bytes as they were.
    pub fn replace_address(bytes: &mut [u8; BYTES], address: u64) -> Result<(), String> {
        let Some(Self(description)) = Self::from_bytes(bytes) else {
            return Err("tensorMap was not made by cuTensorMapEncodeTiled".into());
        };
        *bytes = Self::encode_tiled(Tiled { address, ..description })?;
        Ok(())
    }

    /// `None` if the driver did not encode these bytes.
    pub fn from_bytes(bytes: &[u8; BYTES]) -> Option<Self> {
        let mut words = [0; BYTES / 8];
        for (word, place) in words.iter_mut().zip(bytes.as_chunks().0) {
            *word = u64::from_le_bytes(*place);
        }
        let [data_type, rank, swizzle, out_of_bounds_fill, ..] =
            words[2].to_le_bytes().map(u32::from);
        let mut description = Tiled {
            data_type,
            rank,
            address: words[1],
            swizzle,
            out_of_bounds_fill,
            ..Tiled::default()
        };
        for (axis, word) in words[3..8].iter().enumerate() {
            description.dimensions[axis] = word & 0xff_ffff_ffff;
            description.box_dimensions[axis] = u32::from((word >> 40) as u16);
            description.element_strides[axis] = (word >> 56) as u32;
        }
        description.strides.copy_from_slice(&words[8..12]);
        if words[0] != SIGNATURE || description.check().is_err() {
            return None;
        }
        Some(Self(description))
    }

    /// The runs that a load brings from the box at these coordinates to `shared` in shared memory.
    /// An error says in words which rule the operands break.
    pub fn runs(&self, coordinates: &[i32], shared: u64) -> Result<Vec<Run>, String> {
        self.runs_of(false, coordinates, shared)
    }

    /// The same for a store or a reduction, which skips the runs without a global address. If a row
    /// of the tensor ends within a chunk of 16 bytes, the hardware writes all of that chunk.
    pub fn runs_of_store(&self, coordinates: &[i32], shared: u64) -> Result<Vec<Run>, String> {
        if let Some(negative) = coordinates.iter().find(|&&coordinate| coordinate < 0) {
            return Err(format!("a coordinate is {negative}, and only a load's may be negative"));
        }
        self.runs_of(true, coordinates, shared)
    }

    fn runs_of(
        &self,
        is_store: bool,
        coordinates: &[i32],
        shared: u64,
    ) -> Result<Vec<Run>, String> {
        let map = &self.0;
        self.check_operands(coordinates, shared)?;
        let row_bytes = u64::from(map.box_dimensions[0]) * map.element_bytes();
        // A row that is narrower than the swizzle still takes its whole span.
        let pitch = map.swizzle_span().unwrap_or(row_bytes);
        let rows: u64 = (1..coordinates.len()).map(|axis| self.count(axis)).product();
        if rows * pitch > MOST_SHARED {
            return Err(format!("the box takes {} bytes, which no block has", rows * pitch));
        }
        let first = i64::from(coordinates[0]) * map.element_bytes() as i64;
        let end = (map.dimensions[0] * map.element_bytes()) as i64;
        let mut runs = Vec::with_capacity((rows * row_bytes / 16) as usize);
        for row in 0..rows {
            let row_address = self.row_address(coordinates, row);
            for column in (0..row_bytes).step_by(16) {
                let shared = self.swizzled(shared.wrapping_add(row * pitch + column));
                let offset = first + column as i64;
                let (Some(address), true) = (row_address, (0..end).contains(&offset)) else {
                    runs.push(Run { shared, global: None, bytes: 16, is_overrun: false });
                    continue;
                };
                let (global, inside) =
                    (address.wrapping_add(offset as u64), (end - offset).min(16) as u8);
                runs.push(Run { shared, global: Some(global), bytes: inside, is_overrun: false });
                if inside < 16 {
                    runs.push(Run {
                        shared: shared + u64::from(inside),
                        global: is_store.then_some(global.wrapping_add(inside.into())),
                        bytes: 16 - inside,
                        is_overrun: is_store,
                    });
                }
            }
        }
        Ok(runs)
    }

    fn check_operands(&self, coordinates: &[i32], shared: u64) -> Result<(), String> {
        let (rank, given) = (self.0.rank, coordinates.len());
        if given != rank as usize {
            return Err(format!("the tensor map has rank {rank}, and the copy has rank {given}"));
        }
        if !shared.is_multiple_of(128) {
            let past = shared % 128;
            return Err(format!(
                "the box must be aligned to 128 bytes in shared memory, and starts {past} past that"
            ));
        }
        let first = i64::from(coordinates[0]) * self.0.element_bytes() as i64;
        if first % 16 != 0 {
            return Err(format!(
                "the first coordinate is {} elements or {first} bytes, and must be a multiple of 16 bytes",
                coordinates[0]
            ));
        }
        Ok(())
    }

    /// How many elements a copy takes along a dimension after the first. The hardware ignores the
    /// first dimension's element stride.
    fn count(&self, axis: usize) -> u64 {
        self.0.box_dimensions[axis].div_ceil(self.0.element_strides[axis]).into()
    }

    /// Where the tensor's row starts that holds this row of the box. `None` if there is none.
    fn row_address(&self, coordinates: &[i32], mut row: u64) -> Option<u64> {
        let map = &self.0;
        let mut address = map.address;
        for (axis, &start) in coordinates.iter().enumerate().skip(1) {
            let step = (row % self.count(axis)) * u64::from(map.element_strides[axis]);
            row /= self.count(axis);
            let index = step.checked_add_signed(start.into())?;
            if index >= map.dimensions[axis] {
                return None;
            }
            address = address.wrapping_add(index.wrapping_mul(map.strides[axis - 1]));
        }
        Some(address)
    }

    /// The swizzle goes by the address in shared memory, not by the place in the box: the number of
    /// the 128-byte line flips the number of the 16-byte chunk.
    fn swizzled(&self, shared: u64) -> u64 {
        match self.0.swizzle_span() {
            Some(span) => shared ^ (shared >> 3 & (span - 16)),
            None => shared,
        }
    }

    /// What a load gives for the bytes outside the tensor.
    pub fn filler(&self) -> [u8; 16] {
        if self.0.out_of_bounds_fill == 0 {
            return [0; 16];
        }
        // This pattern is a NaN in each floating-point type.
        0x7ff7_7ff7_7ff7_7ff7_7ff7_7ff7_7ff7_7ff7_u128.to_le_bytes()
    }

    /// What a load does to each 32-bit element that it reads, if it does not just copy it. A tensor
    /// of `tf32` is held as `f32` in global memory, and is rounded on its way in.
    pub fn conversion(&self) -> Option<fn(u64) -> u64> {
        if !self.0.is_tf32() {
            return None;
        }
        Some(|bits| TF32.round(F32.decode(bits), Rounding::NearestEven) << (32 - TF32.bits()))
    }

    /// The function that gives an element's new value from the old one and the operand, for an
    /// operation such as `add`. An error says that the hardware has no such reduction.
    pub fn reduction(&self, operation: &str) -> Result<fn(u64, u64) -> u64, String> {
        let element = self.0.element();
        let kind = match (operation, element) {
            ("and" | "or" | "xor", "u32" | "s32") => Some("b32"),
            ("and" | "or" | "xor", "u64") => Some("b64"),
            ("add", "s64") | ("min" | "max", "f32") => None,
            _ => Some(element),
        };
        // It is the arithmetic of `red` in global memory, but only an FTZ type flushes `f32`.
        let is_like_red = element != "f32" || self.0.flushes();
        let function = kind.and_then(|kind| atomic(operation, kind, is_like_red));
        function
            .ok_or_else(|| format!("a tensor of {element} cannot be reduced with `{operation}`"))
    }

    pub fn element_bytes(&self) -> u64 {
        self.0.element_bytes()
    }
}
