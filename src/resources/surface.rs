//! This module makes surface objects, which a kernel can both read and write.

use super::array::{Array, destroy};
use super::texel::Texel;
use super::texture::{Sampling, Texture};
use crate::arguments::prepared::{Flaw, Grant, Prepared};
use crate::error::{Error, Result};
use crate::types::handle::SurfaceHandle;
use crate::types::plain::zeroed;
use cudarc::driver::{CudaStream, sys};
use std::marker::PhantomData;
use std::sync::Arc;

/// A surface object, along with the texels that it owns. Pass `&surface` to a launch for a
/// `cudaSurfaceObject_t` parameter.
///
/// ```no_run
/// # let stream = warpsmith::context(0)?.default_stream();
/// let image = warpsmith::Surface::<f32>::new_2d(&stream, 640, 480)?;
/// // A kernel writes it with surf2Dwrite, and then:
/// let rows: Vec<f32> = image.read(&stream)?;
/// # Ok::<(), warpsmith::Error>(())
/// ```
///
/// cudarc does not order other streams around the use of a surface. Dropping a surface waits for
/// all work in its context.
#[derive(Debug)]
pub struct Surface<T> {
    handle: SurfaceHandle,
    array: Arc<Array>,
    texel: PhantomData<fn() -> T>,
}

impl<T: Texel> Surface<T> {
    /// Makes a one-dimensional surface of zeros, for `surf1Dread` and `surf1Dwrite`.
    ///
    /// # Errors
    ///
    /// Returns [`Arguments`](crate::ErrorKind::Arguments) if the width is 0 or over the GPU's
    /// limit.
    pub fn new_1d(stream: &CudaStream, width: usize) -> Result<Self> {
        Self::zeroed(stream, Array::new::<T>(stream.context(), width, None)?)
    }

    /// Makes a two-dimensional surface of zeros, for `surf2Dread` and `surf2Dwrite`.
    ///
    /// # Errors
    ///
    /// Returns [`Arguments`](crate::ErrorKind::Arguments) if the width or height is 0 or over the
    /// GPU's limit.
    pub fn new_2d(stream: &CudaStream, width: usize, height: usize) -> Result<Self> {
        Self::zeroed(stream, Array::new::<T>(stream.context(), width, Some(height))?)
    }

    fn zeroed(stream: &CudaStream, array: Array) -> Result<Self> {
        array.write(stream, &vec![zeroed::<T>(); array.texels()])?;
        let resource = array.resource();
        let mut handle = 0;
        // SAFETY: the write has made the context current, and both pointers are to live values.
        let status = unsafe { sys::cuSurfObjectCreate(&raw mut handle, &raw const resource) };
        status.result().map_err(|cause| Error::of_driver("cannot make a surface", cause))?;
        Ok(Self { handle: SurfaceHandle(handle), array: Arc::new(array), texel: PhantomData })
    }

    /// Overwrites all the surface's texels, row by row. The copy follows the stream's earlier work,
    /// and this call waits for it.
    ///
    /// # Errors
    ///
    /// Returns [`Arguments`](crate::ErrorKind::Arguments) if `texels` does not have as many texels
    /// as the surface, and otherwise the errors of [`read`](Self::read).
    pub fn write(&mut self, stream: &CudaStream, texels: &[T]) -> Result<()> {
        self.array.write(stream, texels)
    }

    /// Waits for the stream's earlier work, and returns all the surface's texels, row by row.
    ///
    /// # Errors
    ///
    /// Returns [`Arguments`](crate::ErrorKind::Arguments) if the stream belongs to another context,
    /// and [`Driver`](crate::ErrorKind::Driver) if the copy or the stream's earlier work fails.
    pub fn read(&self, stream: &CudaStream) -> Result<Vec<T>> {
        self.array.read(stream)
    }

    /// Makes a texture that shares the surface's texels, for `tex1D` or `tex2D`. A kernel that
    /// reads the texture sees what earlier kernels wrote to the surface.
    ///
    /// # Errors
    ///
    /// Returns [`Arguments`](crate::ErrorKind::Arguments) if the sampling does not suit the texels.
    pub fn texture(&self, sampling: Sampling) -> Result<Texture<'static>> {
        Texture::of_array::<T>(self.array.clone(), sampling)
    }

    pub(super) fn prepare_for(&self, stream: &CudaStream) -> Prepared<'static> {
        if stream.context().cu_ctx() != self.array.context.cu_ctx() {
            return Prepared::unfit(Flaw::ForeignObject);
        }
        Prepared::inline(self.handle).granting(Grant::Surface)
    }

    /// Returns the surface's handle, to put in a field of a plain struct. The handle is valid
    /// as long as the surface lives.
    pub fn handle(&self) -> SurfaceHandle {
        self.handle
    }
}

impl<T> Drop for Surface<T> {
    fn drop(&mut self) {
        // SAFETY: this value owns the surface object, and destroys it only here.
        destroy(&self.array.context, || unsafe { sys::cuSurfObjectDestroy(self.handle.0) });
    }
}
