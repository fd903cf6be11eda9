//! This module makes the objects through which a kernel can reach memory without a pointer:
//! textures, surfaces and tensor maps.

mod array;
mod object_ref;
mod surface;
mod tensor_map;
mod tensor_map_ref;
mod tensor_rules;
mod texel;
mod texture;

pub use object_ref::{SurfaceRef, TextureRef};
pub use surface::Surface;
pub use tensor_map::{TensorElement, TensorMap, TensorMapBuilder};
pub use tensor_map_ref::TensorMapRef;
pub use tensor_rules::Swizzle;
pub use texel::Texel;
pub use texture::{Edge, Sampling, Texture};
