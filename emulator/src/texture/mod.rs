//! Arrays, textures and surfaces: which texels an instruction reaches, and what it makes of them.
//!
//! The CUDA manual gives the formulas, but not their rounding. Here that is as on Hopper, whichever
//! GPU is emulated, and `tests/warp-oracle` compares it with such a GPU's answers.
//!
//! <https://docs.nvidia.com/cuda/cuda-c-programming-guide/#texture-fetching>

mod image;
mod sampler;
mod values;

pub use image::{Channel, Image};
pub use sampler::{Edge, Sampler, Texture};
pub use values::{blend, gather, to_half, widen};

/// The size of the allocation whose address is the handle of a texture or surface.
pub const HANDLE_BYTES: u32 = 8;

/// What a handle stands for.
#[derive(Clone, Copy)]
pub enum Object {
    Array { image: Image, allows_surfaces: bool },
    Texture(Texture),
    Surface(Image),
}

/// What an instruction does with a texture or surface.
#[derive(Clone, Copy)]
pub enum Usage {
    /// `tex` or `tld4`. `halves` is how many `f16` each result has, or 0 if it has 32 bits.
    Texture {
        lookup: Lookup,
        halves: usize,
    },
    Surface(SurfaceAccess),
    /// `txq` or `suq`, for the size along an axis.
    Size {
        is_texture: bool,
        axis: usize,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Lookup {
    /// The coordinates are floats, to which the texture's sampler applies.
    Sample,
    /// They are the integer indices of a texel, along this many axes.
    Fetch { axes: usize },
    /// The results are this channel of the four texels that filtering would blend.
    Gather { channel: u32 },
}

/// `suld.b` or `sust.b`, which move bytes whatever the texels are.
#[derive(Clone, Copy)]
pub struct SurfaceAccess {
    pub axes: usize,
    /// The bytes of each element of the vector, and their number.
    pub element: u32,
    pub count: usize,
    pub is_store: bool,
    /// What happens outside the surface. `None` is a fault, and at a border nothing is stored.
    pub edge: Option<Edge>,
}
