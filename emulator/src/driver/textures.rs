//! Arrays, texture objects and surface objects.
//!
//! Each is a buffer, whose address is its handle. An array's buffer has its texels, and that of an
//! object has one word, which every instruction that uses the object reads. So a handle is never
//! given out again soon, and destroying an object under a running kernel is found as any free is.

use super::error::{Error, Result};
use super::objects::BufferKind;
use super::report;
use super::state::Driver;
use crate::texture::{HANDLE_BYTES, Image, Object, Sampler, Texture};

/// The numbers in `CUdevice_attribute` of the limits that are checked here.
const ALIGNMENT: u32 = 14;
const PITCH_ALIGNMENT: u32 = 51;
const LINEAR_WIDTH: u32 = 69;
const PITCHED_SIZES: [u32; 3] = [70, 71, 72];
/// The widths of one and of two axes, and the height.
const TEXTURE_SIZES: [u32; 3] = [21, 22, 23];
const SURFACE_SIZES: [u32; 3] = [55, 56, 57];

/// What a texture is made over.
pub enum Resource {
    Array(u64),
    Linear(Image),
    Pitched(Image),
}

impl Driver {
    /// `image` gives the sizes and the type of the texels.
    pub fn create_array(&mut self, image: Image, allows_surfaces: bool) -> Result<u64> {
        self.current()?;
        let [line, width, height] = if allows_surfaces { SURFACE_SIZES } else { TEXTURE_SIZES };
        self.check_size("width", image.width.into(), if image.height == 0 { line } else { width })?;
        self.check_size("height", image.rows().into(), height)?;
        // A surface takes accesses of up to 16 bytes, which must stay aligned in every row.
        let pitch = image.row_bytes().next_multiple_of(16);
        let address = self.add_object("array", pitch * u64::from(image.rows()))?;
        let image = Image { address, pitch, ..image };
        self.memory.objects.insert(address, Object::Array { image, allows_surfaces });
        Ok(address)
    }

    /// An array's texels.
    pub fn array(&self, handle: u64) -> Result<Image> {
        match self.memory.objects.get(&handle) {
            Some(Object::Array { image, .. }) => Ok(*image),
            _ => Err(Error::InvalidHandle),
        }
    }

    pub fn destroy_array(&mut self, handle: u64) -> Result<()> {
        self.current()?;
        self.array(handle)?;
        self.free_after_waiting(handle)
    }

    pub fn create_texture(&mut self, resource: Resource, sampler: Sampler) -> Result<u64> {
        self.current()?;
        let image = match resource {
            Resource::Array(handle) => self.array(handle)?,
            Resource::Linear(image) => {
                self.check_alignment("address", image.address, ALIGNMENT)?;
                self.check_size("width", image.width.into(), LINEAR_WIDTH)?;
                image
            }
            Resource::Pitched(image) => {
                let [width, height, pitch] = PITCHED_SIZES;
                self.check_alignment("address", image.address, ALIGNMENT)?;
                self.check_alignment("pitch", image.pitch, PITCH_ALIGNMENT)?;
                self.check_size("width", image.width.into(), width)?;
                self.check_size("height", image.height.into(), height)?;
                self.check_size("pitch", image.pitch, pitch)?;
                if image.pitch < image.row_bytes() {
                    return Err(refuse(&|| "its pitch is shorter than a row".into()));
                }
                image
            }
        };
        let texture = Texture::new(image, sampler, matches!(resource, Resource::Linear(_)));
        let texture =
            texture.ok_or_else(|| report::lacks("filtering of integers", "read them as floats"))?;
        self.add_handle("texture object", Object::Texture(texture))
    }

    pub fn create_surface(&mut self, resource: Resource) -> Result<u64> {
        self.current()?;
        let Resource::Array(handle) = resource else { return Err(Error::InvalidValue) };
        let image = self.array(handle)?;
        if let Some(Object::Array { allows_surfaces: false, .. }) = self.memory.objects.get(&handle)
        {
            return Err(refuse(&|| "its array lacks CUDA_ARRAY3D_SURFACE_LDST".into()));
        }
        self.add_handle("surface object", Object::Surface(image))
    }

    /// Destroys a texture or surface object, for which the driver waits for nothing.
    pub fn destroy_object(&mut self, handle: u64, is_texture: bool) -> Result<()> {
        self.current()?;
        match (self.memory.objects.get(&handle), is_texture) {
            (None, _) if handle == 0 => Ok(()),
            (Some(Object::Texture(_)), true) | (Some(Object::Surface(_)), false) => {
                self.free_at_once(handle)
            }
            _ => Err(self.refuse_free(handle)),
        }
    }

    fn add_handle(&mut self, name: &str, object: Object) -> Result<u64> {
        let handle = self.add_object(name, HANDLE_BYTES.into())?;
        self.memory.fill(handle, HANDLE_BYTES.into(), 0).map_err(|_| Error::OutOfMemory)?;
        self.memory.objects.insert(handle, object);
        Ok(handle)
    }

    fn add_object(&mut self, name: &str, bytes: u64) -> Result<u64> {
        let context = self.current()?;
        self.check_room(bytes)?;
        let address = self.memory.allocate(bytes, Some(name.into())).ok_or(Error::OutOfMemory)?;
        self.add_buffer(address, bytes, BufferKind::Device, context);
        Ok(address)
    }

    fn check_size(&self, name: &str, size: u64, limit: u32) -> Result<()> {
        let most = self.gpu.attribute(limit)?.unsigned_abs().into();
        if (1..=most).contains(&size) {
            return Ok(());
        }
        Err(refuse(&|| format!("its {name} is {size}, and must be from 1 to {most}")))
    }

    fn check_alignment(&self, name: &str, value: u64, limit: u32) -> Result<()> {
        let step = self.gpu.attribute(limit)?.unsigned_abs().into();
        if value != 0 && value.is_multiple_of(step) {
            return Ok(());
        }
        Err(refuse(&|| {
            format!("its {name} is {value:#x}, and must be a positive multiple of {step}")
        }))
    }
}

fn refuse(why: &dyn Fn() -> String) -> Error {
    report::refusal("an array, texture or surface", why);
    Error::InvalidValue
}
