//! The entry points of arrays, texture objects and surface objects, and the structs that they read.

use super::pointers::{In, Out};
use crate::driver::report::{self, USE_A_GPU};
use crate::driver::{Error, Resource, Result};
use crate::texture::{Channel, Edge, Image, Sampler};

/// `CUDA_ARRAY3D_SURFACE_LDST` and `CUDA_ARRAY3D_TEXTURE_GATHER`.
const ALLOWS_SURFACES: u32 = 2;
const ALLOWS_GATHER: u32 = 8;
/// `CU_TRSF_READ_AS_INTEGER` and `CU_TRSF_NORMALIZED_COORDINATES`.
const READS_INTEGERS: u32 = 1;
const NORMALIZED: u32 = 2;
/// The flags that change only textures with mipmaps or cube maps.
const WITHOUT_EFFECT: u32 = 0x60;

/// The format and the number of channels, which are adjacent in each struct that has them.
#[derive(Clone, Copy)]
#[repr(C)]
struct Texel {
    format: u32,
    channels: u32,
}

impl Texel {
    fn image(self, address: u64, [width, height]: [u64; 2], pitch: u64) -> Result<Image> {
        let (Ok(width), Ok(height), 1 | 2 | 4, 1..) =
            (width.try_into(), height.try_into(), self.channels, self.format)
        else {
            return Err(Error::InvalidValue);
        };
        let Some(channel) = Channel::of_format(self.format) else {
            return Err(report::lacks(&format!("texels of format {:#x}", self.format), USE_A_GPU));
        };
        Ok(Image { address, channel, channels: self.channels, width, height, pitch })
    }
}

/// `CUDA_ARRAY3D_DESCRIPTOR`.
#[derive(Clone, Copy)]
#[repr(C)]
struct ArrayDescription {
    sizes: [u64; 2],
    depth: u64,
    texel: Texel,
    flags: u32,
}

/// The start of `CUDA_RESOURCE_DESC`, with the fields of its longest variant.
#[derive(Clone, Copy)]
#[repr(C)]
struct ResourceDescription {
    kind: u32,
    /// An array, or the address of linear memory.
    address: u64,
    texel: Texel,
    /// Linear memory with one axis has only the first, which counts bytes.
    sizes: [u64; 2],
    pitch: u64,
}

impl ResourceDescription {
    fn resource(self) -> Result<Resource> {
        let Self { address, texel, sizes, pitch, .. } = self;
        match self.kind {
            0 => Ok(Resource::Array(address)),
            2 => {
                let width = sizes[0] / u64::from(texel.image(address, [0; 2], 0)?.texel_bytes());
                Ok(Resource::Linear(texel.image(address, [width, 0], 0)?))
            }
            3 => Ok(Resource::Pitched(texel.image(address, sizes, pitch)?)),
            // The emulator makes no arrays with mipmaps, so none can be named here.
            _ => Err(Error::InvalidValue),
        }
    }
}

/// The start of `CUDA_TEXTURE_DESC`.
#[derive(Clone, Copy)]
#[repr(C)]
struct SamplerDescription {
    address_modes: [u32; 3],
    filter: u32,
    flags: u32,
    of_mipmaps: [u32; 5],
    border: [u32; 4],
}

impl SamplerDescription {
    fn sampler(self) -> Result<Sampler> {
        const EDGES: [Edge; 4] = [Edge::Wrap, Edge::Clamp, Edge::Mirror, Edge::Border];
        let [x, y, _] = self.address_modes.map(|mode| EDGES.get(mode as usize));
        let (Some(&x), Some(&y), 0 | 1) = (x, y, self.filter) else {
            return Err(Error::InvalidValue);
        };
        if self.flags & !(READS_INTEGERS | NORMALIZED | WITHOUT_EFFECT) != 0
            || self.border != [0; 4]
        {
            return Err(report::lacks(
                "textures with sRGB or a border that is not zero",
                USE_A_GPU,
            ));
        }
        Ok(Sampler {
            edges: [x, y],
            is_filtered: self.filter == 1,
            is_normalized: self.flags & NORMALIZED != 0,
            reads_integers: self.flags & READS_INTEGERS != 0,
        })
    }
}

entry_points! {
    fn cuArray3DCreate_v2(driver, array: Out<u64>, description: In<ArrayDescription>) {
        let (array, ArrayDescription { sizes, depth, texel, flags }) =
            (array.checked()?, description.get()?);
        if depth != 0 || flags & !(ALLOWS_SURFACES | ALLOWS_GATHER) != 0 {
            return Err(report::lacks("arrays with three axes, layers or faces", USE_A_GPU));
        }
        array.set(driver.create_array(texel.image(0, sizes, 0)?, flags & ALLOWS_SURFACES != 0)?)
    }

    fn cuArrayDestroy(driver, array: u64) {
        driver.destroy_array(array)
    }

    fn cuTexObjectCreate(
        driver, texture: Out<u64>, resource: In<ResourceDescription>,
        sampler: In<SamplerDescription>, view: In<u8>,
    ) {
        let (texture, resource) = (texture.checked()?, resource.get()?.resource()?);
        if !view.is_null() {
            return Err(report::lacks("views of a texture's resource", USE_A_GPU));
        }
        texture.set(driver.create_texture(resource, sampler.get()?.sampler()?)?)
    }

    fn cuTexObjectDestroy(driver, texture: u64) {
        driver.destroy_object(texture, true)
    }

    fn cuSurfObjectCreate(driver, surface: Out<u64>, resource: In<ResourceDescription>) {
        surface.checked()?.set(driver.create_surface(resource.get()?.resource()?)?)
    }

    fn cuSurfObjectDestroy(driver, surface: u64) {
        driver.destroy_object(surface, false)
    }
}
