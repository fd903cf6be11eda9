//! [`Array`] owns a CUDA array, which is memory in the layout that textures and surfaces use.

use super::texel::Texel;
use crate::error::{Error, ErrorKind, Result};
use cudarc::driver::sys::CUmemorytype::{CU_MEMORYTYPE_ARRAY, CU_MEMORYTYPE_HOST};
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};
use cudarc::driver::{CudaContext, CudaStream, result};
use std::sync::Arc;

#[derive(Debug)]
pub(super) struct Array {
    pub handle: sys::CUarray,
    pub context: Arc<CudaContext>,
    width: usize,
    /// This is 0 for an array with one axis, as in the driver's descriptor.
    height: usize,
}

// SAFETY: the driver lets any thread use an array, once its context is current.
unsafe impl Send for Array {}
// SAFETY: the fields never change, and the driver lets several threads use an array.
unsafe impl Sync for Array {}

impl Array {
    /// Allocates an array, and leaves its texels unset. Without a `height`, it has one axis.
    pub fn new<T: Texel>(
        context: &Arc<CudaContext>,
        width: usize,
        height: Option<usize>,
    ) -> Result<Self> {
        let most_width = match height {
            None => Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH,
            Some(_) => Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_WIDTH,
        };
        check_size(context, "width", width, most_width)?;
        if let Some(height) = height {
            let most_height = Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_HEIGHT;
            check_size(context, "height", height, most_height)?;
        }
        let height = height.unwrap_or(0);
        let description = sys::CUDA_ARRAY3D_DESCRIPTOR {
            Width: width,
            Height: height,
            Depth: 0,
            Format: T::FORMAT,
            NumChannels: T::CHANNELS,
            Flags: sys::CUDA_ARRAY3D_SURFACE_LDST,
        };
        context.bind_to_thread()?;
        let mut handle = std::ptr::null_mut();
        // SAFETY: a context is current, and both pointers are to live values.
        let status = unsafe { sys::cuArray3DCreate_v2(&raw mut handle, &raw const description) };
        status.result().map_err(|cause| {
            Error::of_driver(
                format_args!("cannot make an array of {width} by {height} texels"),
                cause,
            )
        })?;
        Ok(Self { handle, context: context.clone(), width, height })
    }

    pub fn texels(&self) -> usize {
        self.width * self.height.max(1)
    }

    /// Overwrites all texels, and waits for the copy. `T` must be the type that the array was made
    /// with.
    pub fn write<T: Texel>(&self, stream: &CudaStream, texels: &[T]) -> Result<()> {
        if texels.len() != self.texels() {
            let message = format!(
                "cannot fill the surface: it has {} texels, and cannot take {}",
                self.texels(),
                texels.len()
            );
            return Err(Error::new(ErrorKind::Arguments, message));
        }
        let copy = sys::CUDA_MEMCPY2D {
            srcHost: texels.as_ptr().cast(),
            dstArray: self.handle,
            ..self.copy_of_all::<T>(CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_ARRAY)
        };
        // SAFETY: the slice has all the texels that the copy reads.
        unsafe { self.run(&copy, stream) }
    }

    /// Copies all texels to the host, and waits for that. `T` must be the type that the array was
    /// made with.
    pub fn read<T: Texel>(&self, stream: &CudaStream) -> Result<Vec<T>> {
        let mut texels = vec![crate::types::plain::zeroed::<T>(); self.texels()];
        let copy = sys::CUDA_MEMCPY2D {
            srcArray: self.handle,
            dstHost: texels.as_mut_ptr().cast(),
            ..self.copy_of_all::<T>(CU_MEMORYTYPE_ARRAY, CU_MEMORYTYPE_HOST)
        };
        // SAFETY: the vector has room for all that the copy writes, and any bytes are a texel.
        unsafe { self.run(&copy, stream) }?;
        Ok(texels)
    }

    /// Describes a copy of the entire array. The caller fills in the source and the destination.
    fn copy_of_all<T>(&self, from: sys::CUmemorytype, to: sys::CUmemorytype) -> sys::CUDA_MEMCPY2D {
        let row = self.width * size_of::<T>();
        sys::CUDA_MEMCPY2D {
            srcXInBytes: 0,
            srcY: 0,
            srcMemoryType: from,
            srcHost: std::ptr::null(),
            srcDevice: 0,
            srcArray: std::ptr::null_mut(),
            srcPitch: row,
            dstXInBytes: 0,
            dstY: 0,
            dstMemoryType: to,
            dstHost: std::ptr::null_mut(),
            dstDevice: 0,
            dstArray: std::ptr::null_mut(),
            dstPitch: row,
            WidthInBytes: row,
            Height: self.height.max(1),
        }
    }

    /// Runs a copy on the stream, and waits for it.
    ///
    /// # Safety
    ///
    /// The copy's host memory must be valid for all that it covers.
    unsafe fn run(&self, copy: &sys::CUDA_MEMCPY2D, stream: &CudaStream) -> Result<()> {
        if stream.context().cu_ctx() != self.context.cu_ctx() {
            return Err(Error::new(
                ErrorKind::Arguments,
                "the stream is of another context than the surface".into(),
            ));
        }
        self.context.bind_to_thread()?;
        // SAFETY: the caller vouches for the memory, and the copy has ended when this returns.
        unsafe {
            sys::cuMemcpy2DAsync_v2(copy, stream.cu_stream()).result()?;
            Ok(result::stream::synchronize(stream.cu_stream())?)
        }
    }

    pub fn resource(&self) -> sys::CUDA_RESOURCE_DESC {
        let mut resource = empty_resource();
        resource.res.array.hArray = self.handle;
        resource
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        // SAFETY: each texture and surface of the array holds an `Arc` of it, so none is left.
        destroy(&self.context, || unsafe { sys::cuArrayDestroy(self.handle) });
    }
}

/// Returns a resource descriptor of zeros, whose type is that of an array.
pub(super) fn empty_resource() -> sys::CUDA_RESOURCE_DESC {
    // SAFETY: the descriptor has only numbers, pointers, and an enum whose 0 means an array.
    unsafe { std::mem::zeroed() }
}

/// Checks that an axis has at least one texel, and no more than the device attribute `limit`
/// allows.
pub(super) fn check_size(
    context: &CudaContext,
    axis: &str,
    size: usize,
    limit: Attribute,
) -> Result<()> {
    let most = context.attribute(limit)?.unsigned_abs() as usize;
    if (1..=most).contains(&size) {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Arguments,
        format!("a {axis} of {size} texels is not within the 1 to {most} that this GPU allows"),
    ))
}

/// Waits for the kernels that may still use an object, and then destroys it with `call`. A `drop`
/// cannot return an error, so any failure is stored in the context for cudarc's next call.
pub(super) fn destroy(context: &CudaContext, call: impl FnOnce() -> sys::CUresult) {
    // The context is set directly, because cudarc's `bind_to_thread` would return early if the
    // context had a stored error.
    //
    // SAFETY: the context is live.
    let entered = unsafe { result::ctx::set_current(context.cu_ctx()) };
    // If the wait fails, as it does while a stream is being captured, a kernel may still be using the
    // object. It is then leaked.
    let waited = entered.and_then(|()| result::ctx::synchronize());
    context.record_err(waited.and_then(|()| call().result()));
}
