//! This module makes texture objects, and describes how they are sampled.

use super::array::{Array, check_size, destroy, empty_resource};
use super::texel::{Texel, channel_bytes, is_float};
use crate::arguments::lender::Lender;
use crate::arguments::prepared::{Flaw, Grant, Prepared};
use crate::error::{Error, ErrorKind, Result};
use crate::types::handle::TextureHandle;
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};
use cudarc::driver::{CudaContext, CudaStream, DevicePtr};
use std::sync::Arc;

/// A texture object. Pass `&texture` to a launch for a `cudaTextureObject_t` parameter.
///
/// ```no_run
/// # use warpsmith::{Sampling, Texture};
/// # let stream = warpsmith::context(0)?.default_stream();
/// let table = stream.clone_htod(&[1.0_f32; 1000])?;
/// let for_tex1dfetch = Texture::linear(&table)?;
/// let for_tex2d = Texture::from_rows(&stream, &[1.0_f32; 640 * 480], 640, Sampling::new().interpolated(true))?;
/// # Ok::<(), warpsmith::Error>(())
/// ```
///
/// A texture that is made over a buffer borrows that buffer, and making it waits for earlier writes
/// to the buffer. A launch without `unsafe` takes it if the buffer is a `CudaSlice` or one of its
/// views. Dropping any texture waits for all work in its context.
#[derive(Debug)]
pub struct Texture<'a> {
    handle: TextureHandle,
    context: Arc<CudaContext>,
    texels: Texels<'a>,
}

/// The memory that a texture reads.
#[derive(Debug)]
enum Texels<'a> {
    Array(#[allow(dead_code, reason = "keeps the texels alive")] Arc<Array>),
    Buffer(Lender<'a>),
    /// A buffer of a type whose address and length are not certain.
    Untrusted,
}

impl<'a> Texels<'a> {
    fn of<T>(buffer: &'a impl DevicePtr<T>) -> Self {
        Lender::if_trusted::<T, _>(buffer).map_or(Self::Untrusted, Self::Buffer)
    }
}

/// What a texture returns for coordinates that lie outside it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Edge {
    /// It returns the nearest texel.
    #[default]
    Clamp,
    /// It returns zero.
    Zero,
    /// The texture repeats. This needs normalized coordinates.
    Wrap,
    /// The texture repeats as its mirror image. This needs normalized coordinates.
    Mirror,
}

/// The settings that decide how a kernel reads a texture.
///
/// By default, coordinates count texels, and a read returns the nearest texel unchanged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Sampling {
    edge: Edge,
    is_interpolated: bool,
    has_normalized_coordinates: bool,
    reads_as_float: bool,
}

impl Sampling {
    /// Returns the default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets what a read outside the texture returns.
    pub fn edge(self, edge: Edge) -> Self {
        Self { edge, ..self }
    }

    /// Sets whether a read blends neighbouring texels. The texels must then be floats, or be [read
    /// as floats](Self::read_as_float).
    pub fn interpolated(self, is_interpolated: bool) -> Self {
        Self { is_interpolated, ..self }
    }

    /// Sets whether coordinates run from 0 to 1, instead of counting texels.
    pub fn normalized_coordinates(self, has_normalized_coordinates: bool) -> Self {
        Self { has_normalized_coordinates, ..self }
    }

    /// Sets whether integers of 8 or 16 bits are read as floats. Unsigned integers then range from
    /// 0 to 1, and signed ones from -1 to 1.
    pub fn read_as_float(self, reads_as_float: bool) -> Self {
        Self { reads_as_float, ..self }
    }

    /// Converts the settings to the driver's descriptor. It refuses the combinations that the
    /// driver would silently ignore.
    fn describe<T: Texel>(self) -> Result<sys::CUDA_TEXTURE_DESC> {
        let gives_floats = is_float(T::FORMAT) || self.reads_as_float;
        if matches!(self.edge, Edge::Wrap | Edge::Mirror) && !self.has_normalized_coordinates {
            return Err(invalid(
                "`Edge::Wrap` and `Edge::Mirror` need `normalized_coordinates`".into(),
            ));
        } else if self.reads_as_float && !is_float(T::FORMAT) && channel_bytes(T::FORMAT) == 4 {
            return Err(invalid("`read_as_float` needs integers of 8 or 16 bits".into()));
        } else if self.is_interpolated && !gives_floats {
            return Err(invalid("integers can be `interpolated` only with `read_as_float`".into()));
        }
        // SAFETY: the descriptor has only numbers, and enums for which 0 is a value.
        let mut description: sys::CUDA_TEXTURE_DESC = unsafe { std::mem::zeroed() };
        description.addressMode = [match self.edge {
            Edge::Clamp => sys::CUaddress_mode::CU_TR_ADDRESS_MODE_CLAMP,
            Edge::Zero => sys::CUaddress_mode::CU_TR_ADDRESS_MODE_BORDER,
            Edge::Wrap => sys::CUaddress_mode::CU_TR_ADDRESS_MODE_WRAP,
            Edge::Mirror => sys::CUaddress_mode::CU_TR_ADDRESS_MODE_MIRROR,
        }; 3];
        if self.is_interpolated {
            description.filterMode = sys::CUfilter_mode::CU_TR_FILTER_MODE_LINEAR;
        }
        if !gives_floats {
            description.flags |= sys::CU_TRSF_READ_AS_INTEGER;
        }
        if self.has_normalized_coordinates {
            description.flags |= sys::CU_TRSF_NORMALIZED_COORDINATES;
        }
        Ok(description)
    }
}

impl<'a> Texture<'a> {
    /// Makes a one-dimensional texture over a buffer, for `tex1Dfetch`.
    ///
    /// # Errors
    ///
    /// Returns [`ErrorKind::Arguments`] if the buffer is empty, is too long for the GPU, or is a
    /// view that is not aligned for a texture.
    pub fn linear<T: Texel>(buffer: &'a impl DevicePtr<T>) -> Result<Self> {
        let context = buffer.stream().context();
        let most_width = Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH;
        check_size(context, "width", buffer.len(), most_width)?;
        let mut resource = empty_resource();
        resource.resType = sys::CUresourcetype::CU_RESOURCE_TYPE_LINEAR;
        resource.res.linear.devPtr = address_after_writes(buffer)?;
        resource.res.linear.format = T::FORMAT;
        resource.res.linear.numChannels = T::CHANNELS;
        resource.res.linear.sizeInBytes = buffer.num_bytes();
        Self::new::<T>(context, &resource, Sampling::new(), Texels::of(buffer))
    }

    /// Makes a two-dimensional texture over a buffer of rows, for `tex2D`. Each row has `width`
    /// texels, and starts `pitch` texels after the start of the previous row.
    ///
    /// # Errors
    ///
    /// Returns [`ErrorKind::Arguments`] if a size is invalid, if the buffer or the pitch is not
    /// aligned as the GPU needs, or if the sampling does not suit the texels.
    pub fn pitched<T: Texel>(
        buffer: &'a impl DevicePtr<T>,
        width: usize,
        pitch: usize,
        sampling: Sampling,
    ) -> Result<Self> {
        let context = buffer.stream().context();
        let height = rows_in(buffer.len(), pitch)?;
        let most_width = Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH;
        check_size(context, "width", width, most_width)?;
        let most_height = Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT;
        check_size(context, "height", height, most_height)?;
        let step = context
            .attribute(Attribute::CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT)?
            .unsigned_abs() as usize;
        let bytes = pitch * size_of::<T>();
        if pitch < width || !bytes.is_multiple_of(step) {
            return Err(invalid(format!(
                "the pitch is {bytes} bytes, and must be a multiple of {step} that holds a row; pad the rows, or use `from_rows`"
            )));
        }
        let mut resource = empty_resource();
        resource.resType = sys::CUresourcetype::CU_RESOURCE_TYPE_PITCH2D;
        resource.res.pitch2D.devPtr = address_after_writes(buffer)?;
        resource.res.pitch2D.format = T::FORMAT;
        resource.res.pitch2D.numChannels = T::CHANNELS;
        resource.res.pitch2D.width = width;
        resource.res.pitch2D.height = height;
        resource.res.pitch2D.pitchInBytes = bytes;
        Self::new::<T>(context, &resource, sampling, Texels::of(buffer))
    }

    /// Makes a two-dimensional texture for `tex2D`, from a copy of texels in the host's memory.
    /// Each row has `width` texels.
    ///
    /// # Errors
    ///
    /// Returns [`ErrorKind::Arguments`] if a size is invalid, or if the sampling does not suit the
    /// texels.
    pub fn from_rows<T: Texel>(
        stream: &CudaStream,
        texels: &[T],
        width: usize,
        sampling: Sampling,
    ) -> Result<Self> {
        let array = Array::new::<T>(stream.context(), width, Some(rows_in(texels.len(), width)?))?;
        array.write(stream, texels)?;
        Self::of_array::<T>(Arc::new(array), sampling)
    }

    /// Returns the texture's handle, to put in a field of a plain struct. The handle is valid
    /// as long as the texture lives.
    pub fn handle(&self) -> TextureHandle {
        self.handle
    }

    pub(super) fn prepare_for<'s>(&'s self, stream: &'s CudaStream) -> Prepared<'s> {
        if stream.context().cu_ctx() != self.context.cu_ctx() {
            return Prepared::unfit(Flaw::ForeignObject);
        }
        let mut prepared = match &self.texels {
            Texels::Array(_) => Prepared::address(0).granting(Grant::Texture),
            Texels::Buffer(lender) => lender.prepare_shared(stream).granting(Grant::Texture),
            Texels::Untrusted => Prepared::address(0).granting(Grant::Raw),
        };
        prepared.set_address(self.handle.0);
        prepared
    }

    pub(super) fn of_array<T: Texel>(array: Arc<Array>, sampling: Sampling) -> Result<Self> {
        Self::new::<T>(&array.context.clone(), &array.resource(), sampling, Texels::Array(array))
    }

    fn new<T: Texel>(
        context: &Arc<CudaContext>,
        resource: &sys::CUDA_RESOURCE_DESC,
        sampling: Sampling,
        texels: Texels<'a>,
    ) -> Result<Self> {
        let description = sampling.describe::<T>()?;
        let mut handle = 0;
        context.bind_to_thread()?;
        // SAFETY: a context is current, the pointers are to live values, and the view may be null.
        let status = unsafe {
            sys::cuTexObjectCreate(
                &raw mut handle,
                resource,
                &raw const description,
                std::ptr::null(),
            )
        };
        status.result().map_err(|cause| Error::of_driver("cannot make a texture", cause))?;
        Ok(Self { handle: TextureHandle(handle), context: context.clone(), texels })
    }
}

impl Drop for Texture<'_> {
    fn drop(&mut self) {
        // SAFETY: this value owns the texture object, and destroys it only here.
        destroy(&self.context, || unsafe { sys::cuTexObjectDestroy(self.handle.0) });
    }
}

fn invalid(rule: String) -> Error {
    Error::new(ErrorKind::Arguments, format!("cannot make a texture: {rule}"))
}

fn rows_in(texels: usize, row: usize) -> Result<usize> {
    if row == 0 || !texels.is_multiple_of(row) {
        return Err(invalid(format!("{texels} texels are no whole number of rows of {row}")));
    }
    Ok(texels / row)
}

/// Waits for earlier writes to the buffer, and returns its address. The texture borrows the buffer
/// from then on, so any stream may read it.
fn address_after_writes<T>(buffer: &impl DevicePtr<T>) -> Result<sys::CUdeviceptr> {
    let stream = buffer.stream();
    let alignment = stream.context().attribute(Attribute::CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT)?;
    let step = u64::from(alignment.unsigned_abs());
    let (address, _) = buffer.device_ptr(stream);
    if !address.is_multiple_of(step) {
        return Err(invalid(format!(
            "the buffer must be aligned to {step} bytes, and starts {} bytes past that",
            address % step.max(1)
        )));
    }
    stream.synchronize()?;
    Ok(address)
}
