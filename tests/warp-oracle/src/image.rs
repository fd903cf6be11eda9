//! Makes the texture or surface of a case, through the driver's API.

use crate::values::bits;
use std::mem::{transmute, zeroed};
use std::ptr::{null, null_mut};
use std::sync::Arc;
use warpsmith::cudarc::driver::sys::{self, CUmemorytype, CUresourcetype};
use warpsmith::cudarc::driver::{CudaStream, DevicePtr, DriverError};

/// The types of a channel, with their numbers in `CUarray_format`.
#[rustfmt::skip]
pub const FORMATS: [(&str, u32); 8] = [
    ("u8", 1), ("u16", 2), ("u32", 3), ("s8", 8), ("s16", 9), ("s32", 10), ("f16", 16), ("f32", 32),
];

/// Where the texels are, and what kind of object shows them.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Storage {
    Array,
    Linear,
    Pitched,
    Surface,
}

/// A texture or surface, with the numbers of `cuda.h` for its enums and flags.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Image {
    pub storage: Storage,
    pub format: (&'static str, u32),
    pub channels: usize,
    pub width: usize,
    /// It is 0 if there is only one axis.
    pub height: usize,
    pub address_modes: [u32; 2],
    pub is_filtered: bool,
    pub flags: u32,
}

impl Image {
    /// The bytes of a row's texels.
    pub fn row_bytes(&self) -> usize {
        self.width * self.channels * bits(self.format.0) as usize / 8
    }

    /// The bytes from one row to the next.
    pub fn pitch(&self) -> usize {
        self.row_bytes().next_multiple_of(if self.storage == Storage::Pitched { 32 } else { 1 })
    }

    /// The bytes of all rows.
    pub fn bytes(&self) -> usize {
        self.pitch() * self.height.max(1)
    }

    /// Makes the object over these texels, gives its handle to `run`, and destroys it. A surface's
    /// texels are then copied back. `run` must wait for its kernel.
    pub(crate) fn with_handle(
        &self,
        stream: &Arc<CudaStream>,
        texels: &mut [u8],
        run: impl FnOnce(u64) -> Result<(), DriverError>,
    ) -> Result<(), DriverError> {
        assert_eq!(texels.len(), self.bytes());
        let buffer = stream.clone_htod(texels)?;
        let address = buffer.device_ptr(stream).0;
        // SAFETY: Zeros are valid descriptors, and the cases use only numbers that the enums have.
        // The buffer and the array have the same rows, and outlive the object.
        unsafe {
            let (mut resource, mut array) = (self.over_buffer(address), null_mut());
            let has_array = matches!(self.storage, Storage::Array | Storage::Surface);
            if has_array {
                let description = sys::CUDA_ARRAY3D_DESCRIPTOR {
                    Width: self.width,
                    Height: self.height,
                    Depth: 0,
                    Format: resource.res.pitch2D.format,
                    NumChannels: self.channels as u32,
                    Flags: sys::CUDA_ARRAY3D_SURFACE_LDST,
                };
                sys::cuArray3DCreate_v2(&mut array, &description).result()?;
                let copy = self.copy(address, array, true);
                sys::cuMemcpy2DAsync_v2(&copy, stream.cu_stream()).result()?;
                resource = zeroed();
                resource.res.array.hArray = array;
            }
            let mut handle = 0;
            if self.storage == Storage::Surface {
                sys::cuSurfObjectCreate(&mut handle, &resource).result()?;
                run(handle)?;
                sys::cuSurfObjectDestroy(handle).result()?;
                let copy = self.copy(address, array, false);
                sys::cuMemcpy2DAsync_v2(&copy, stream.cu_stream()).result()?;
                stream.memcpy_dtoh(&buffer, texels)?;
                stream.synchronize()?;
            } else {
                let mut sampler: sys::CUDA_TEXTURE_DESC = zeroed();
                let [x, y] = self.address_modes;
                sampler.addressMode = transmute::<[u32; 3], [sys::CUaddress_mode; 3]>([x, y, 1]);
                sampler.filterMode = transmute::<u32, sys::CUfilter_mode>(self.is_filtered.into());
                sampler.flags = self.flags;
                sys::cuTexObjectCreate(&mut handle, &resource, &sampler, null()).result()?;
                run(handle)?;
                sys::cuTexObjectDestroy(handle).result()?;
            }
            if has_array { sys::cuArrayDestroy(array).result() } else { Ok(()) }
        }
    }

    fn over_buffer(&self, address: u64) -> sys::CUDA_RESOURCE_DESC {
        // SAFETY: Zeros are a valid descriptor, and the format is one of `FORMATS`.
        let (mut resource, format): (sys::CUDA_RESOURCE_DESC, _) =
            unsafe { (zeroed(), transmute::<u32, sys::CUarray_format>(self.format.1)) };
        // The two variants start with the same three fields.
        resource.res.pitch2D.devPtr = address;
        resource.res.pitch2D.format = format;
        resource.res.pitch2D.numChannels = self.channels as u32;
        if self.storage == Storage::Linear {
            resource.resType = CUresourcetype::CU_RESOURCE_TYPE_LINEAR;
            resource.res.linear.sizeInBytes = self.bytes();
        } else {
            resource.resType = CUresourcetype::CU_RESOURCE_TYPE_PITCH2D;
            resource.res.pitch2D.width = self.width;
            resource.res.pitch2D.height = self.height;
            resource.res.pitch2D.pitchInBytes = self.pitch();
        }
        resource
    }

    /// A copy of all rows between a buffer and an array. The driver reads only those of the
    /// addresses that the types of memory name.
    fn copy(&self, buffer: u64, array: sys::CUarray, is_to_array: bool) -> sys::CUDA_MEMCPY2D {
        let types = [CUmemorytype::CU_MEMORYTYPE_ARRAY, CUmemorytype::CU_MEMORYTYPE_DEVICE];
        sys::CUDA_MEMCPY2D {
            srcXInBytes: 0,
            srcY: 0,
            srcMemoryType: types[usize::from(is_to_array)],
            srcHost: null(),
            srcDevice: buffer,
            srcArray: array,
            srcPitch: self.pitch(),
            dstXInBytes: 0,
            dstY: 0,
            dstMemoryType: types[usize::from(!is_to_array)],
            dstHost: null_mut(),
            dstDevice: buffer,
            dstArray: array,
            dstPitch: self.pitch(),
            WidthInBytes: self.row_bytes(),
            Height: self.height.max(1),
        }
    }
}
