//! Tensor maps, which tell the tensor memory accelerator how to move a box of a tensor.

/// The size of a `CUtensorMap`. NVIDIA does not document its content, so the emulator has its own.
pub const BYTES: usize = 128;

pub struct TensorMap;

/// Adjacent bytes of a box, at most 16 of them, that are also adjacent in the tensor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Run {
    /// Its address in shared memory, after swizzling.
    pub shared: u64,
    /// Its address in global memory. `None` if it lies outside the tensor.
    pub global: Option<u64>,
    pub bytes: u8,
}

impl TensorMap {
    /// `None` if the driver did not encode these bytes.
    pub fn from_bytes(_bytes: &[u8; BYTES]) -> Option<Self> {
        None
    }

    /// The runs of the box at these coordinates, which lies at `shared` in shared memory. An error
    /// says in words which rule the operands break.
    pub fn runs(&self, _coordinates: &[i32], _shared: u64) -> Result<Vec<Run>, String> {
        Ok(Vec::new())
    }

    /// What a load gives for the bytes outside the tensor.
    pub fn filler(&self) -> [u8; 16] {
        [0; 16]
    }

    /// The PTX type of an element, such as `f16`.
    pub fn element(&self) -> &'static str {
        ""
    }
}
