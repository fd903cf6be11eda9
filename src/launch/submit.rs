//! This module hands a checked launch to the driver.

use crate::arguments::prepared::{Prepared, borrows_of_mut};
use crate::driver::{faults, sync_mode};
use crate::error::{Error, Result};
use crate::loading::loaded::LoadedKernel;
use cudarc::driver::sys::{self, CUfunction};
use cudarc::driver::{CudaStream, DriverError, result};
use std::ffi::c_void;
use std::panic::Location;
use std::ptr::null_mut;
use warpsmith_arch::{Feature, Shape, Target, Violation};

/// A launch that has passed every rule except those of `check_cooperative`, such as the limit on
/// resident blocks. Those are checked when a cooperative launch is submitted.
pub(super) struct CheckedLaunch {
    pub loaded: &'static LoadedKernel,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared: u32,
    pub cluster: Option<[u32; 3]>,
    pub cooperative: bool,
    pub pdl: bool,
}

impl CheckedLaunch {
    /// Makes the stream's context current, and returns the function to submit there.
    #[inline]
    pub fn enter(&self, stream: &CudaStream) -> Result<CUfunction> {
        let failed = |cause| self.failure(cause);
        // While the arguments were prepared, cudarc made the stream wait for their buffers. It
        // stored any error from that in the context.
        stream.context().check_err().map_err(failed)?;
        let function = self.loaded.enter(stream.context()).map_err(failed)?;
        self.loaded.allow_shared(self.shared).map_err(failed)?;
        Ok(function)
    }

    /// Puts the kernel on the stream, and waits for it under `WARPSMITH_SYNC`.
    ///
    /// # Safety
    ///
    /// `function` must have just come from [`enter`](Self::enter). `arguments` must point to values
    /// for its parameters, and running it with them must be sound.
    #[inline]
    pub unsafe fn submit(
        &self,
        function: CUfunction,
        stream: &CudaStream,
        arguments: &mut [*mut c_void],
        caller: &Location,
    ) -> Result<()> {
        if self.loaded.is_sync_mode {
            // SAFETY: the caller upholds the contract of `submit`.
            return unsafe { self.submit_and_wait(function, stream, arguments, caller) };
        }
        // SAFETY: the caller upholds the contract of `submit`.
        unsafe { self.enqueue(function, stream, arguments) }
    }

    #[cold]
    unsafe fn submit_and_wait(
        &self,
        function: CUfunction,
        stream: &CudaStream,
        arguments: &mut [*mut c_void],
        caller: &Location,
    ) -> Result<()> {
        let _gpu_lock = sync_mode::GpuLock::on(stream.context().ordinal());
        // Earlier work on the stream may fault too, and this kernel must not be blamed for that.
        sync_mode::wait_for(stream).map_err(|cause| self.failure(cause))?;
        // SAFETY: the caller upholds the contract of `submit`.
        unsafe { self.enqueue(function, stream, arguments) }?;
        sync_mode::wait_for(stream)
            .map_err(|cause| Error::of_faulted_launch(self.loaded.names.kernel, caller, cause))
    }

    #[inline]
    unsafe fn enqueue(
        &self,
        function: CUfunction,
        stream: &CudaStream,
        arguments: &mut [*mut c_void],
    ) -> Result<()> {
        if self.cluster.is_some() || self.cooperative || self.pdl {
            // SAFETY: the context is current, and the caller vouches for the arguments.
            return unsafe { self.enqueue_with_attributes(function, stream, arguments) };
        }
        let (grid, block, stream) = (self.grid.into(), self.block.into(), stream.cu_stream());
        // SAFETY: the handles are live, and the caller vouches for the arguments.
        unsafe { result::launch_kernel(function, grid, block, self.shared, stream, arguments) }
            .map_err(|cause| self.failure(cause))
    }

    /// Makes cudarc record the use of each buffer, so that other streams wait for the kernel.
    /// Returns the launch's `outcome`, unless that is a success and the recording fails.
    #[inline]
    pub fn record_uses(
        &self,
        stream: &CudaStream,
        arguments: &mut [Prepared],
        outcome: Result<()>,
    ) -> Result<()> {
        for borrow in borrows_of_mut(arguments) {
            borrow.record_use();
        }
        // If recording a buffer's use failed, cudarc has stored the error in the context. It is
        // taken here, so that it does not fail some later call.
        if stream.context().is_managing_stream_synchronization()
            && let Err(cause) = stream.context().check_err()
        {
            let name = self.loaded.names.kernel;
            let failure =
                format!("{name} was launched, but its use of a buffer could not be recorded");
            return outcome.and(Err(Error::of_driver(failure, cause)));
        }
        outcome
    }

    /// Launches through `cuLaunchKernelEx`, which is needed for a cluster, `cooperative` or `pdl`.
    #[inline(never)]
    unsafe fn enqueue_with_attributes(
        &self,
        function: CUfunction,
        stream: &CudaStream,
        arguments: &mut [*mut c_void],
    ) -> Result<()> {
        let (mut attributes, count) = self.attributes();
        let [x, y, z] = self.loaded.limits().required_block.unwrap_or(self.block);
        let config = sys::CUlaunchConfig {
            gridDimX: self.grid[0],
            gridDimY: self.grid[1],
            gridDimZ: self.grid[2],
            blockDimX: x,
            blockDimY: y,
            blockDimZ: z,
            sharedMemBytes: self.shared,
            hStream: stream.cu_stream(),
            attrs: attributes.as_mut_ptr(),
            numAttrs: count,
        };
        if self.cooperative {
            let resident = self.resident_blocks(&config).map_err(|cause| self.failure(cause))?;
            let verdict = self.loaded.limits().check_cooperative(&Shape::of(self.grid), resident);
            verdict.map_err(|violation| refusal(self.loaded, violation))?;
        }
        // SAFETY: the handles and `attributes` are live, and the caller vouches for the arguments.
        let status = unsafe {
            sys::cuLaunchKernelEx(&raw const config, function, arguments.as_mut_ptr(), null_mut())
        };
        status.result().map_err(|cause| self.failure(cause))
    }

    /// Returns the launch's attributes, and how many of them are in use.
    fn attributes(&self) -> ([sys::CUlaunchAttribute; 3], u32) {
        // SAFETY: all zeroes is a valid attribute, the one that the driver ignores.
        let mut attributes: [sys::CUlaunchAttribute; 3] = unsafe { std::mem::zeroed() };
        let mut count = 0;
        if let Some([x, y, z]) = self.effective_cluster() {
            let attribute = &mut attributes[count];
            attribute.id = sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
            attribute.value.clusterDim.x = x;
            attribute.value.clusterDim.y = y;
            attribute.value.clusterDim.z = z;
            count += 1;
        }
        if self.cooperative {
            attributes[count].id = sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
            attributes[count].value.cooperative = 1;
            count += 1;
        }
        // `pdl` only permits an overlap, so a GPU without the feature can run the kernels in order.
        if self.pdl && self.loaded.gpu().capability.supports(Feature::DependentLaunch) {
            let attribute = &mut attributes[count];
            attribute.id =
                sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
            attribute.value.programmaticStreamSerializationAllowed = 1;
            count += 1;
        }
        (attributes, count as u32)
    }

    fn effective_cluster(&self) -> Option<[u32; 3]> {
        self.cluster.or(self.loaded.limits().required_cluster)
    }

    /// Returns how many of the launch's blocks the GPU can hold at once.
    fn resident_blocks(&self, config: &sys::CUlaunchConfig) -> Result<u32, DriverError> {
        let Some(cluster) = self.effective_cluster() else {
            let threads = config.blockDimX * config.blockDimY * config.blockDimZ;
            return Ok(
                self.loaded.occupancy(threads, self.shared).blocks * self.loaded.multiprocessors()
            );
        };
        // The number of clusters that fit depends on how this particular chip groups its
        // multiprocessors, so the driver is asked.
        let function = self.loaded.current_function()?;
        let mut clusters = 0_i32;
        // SAFETY: the function belongs to the current context, and the pointers are to live values.
        unsafe { sys::cuOccupancyMaxActiveClusters(&raw mut clusters, function, config) }
            .result()?;
        Ok(clusters.unsigned_abs() * cluster.iter().product::<u32>())
    }

    /// Explains an error that the driver gave for this launch.
    #[cold]
    pub fn failure(&self, cause: DriverError) -> Error {
        let name = self.loaded.names.kernel;
        if faults::is_fault(cause) {
            return Error::of_driver(format_args!("{name} was not launched"), cause);
        }
        let stack = self.loaded.limits().stack;
        if cause.0 != sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY || stack == 0 {
            return Error::of_driver(format_args!("cannot launch {name}"), cause);
        }
        // The driver sets aside a stack for every thread that the GPU can hold, however few run.
        let threads = self.loaded.gpu().threads_per_sm * self.loaded.multiprocessors();
        let needed = (u64::from(stack) * u64::from(threads)) >> 20;
        let failure = format!(
            "cannot launch {name}, whose stack of {stack} bytes per thread takes {needed} MiB of this GPU"
        );
        Error::of_driver(failure, cause)
    }
}

/// Explains a rule that a launch of this kernel breaks.
#[cold]
pub(super) fn refusal(loaded: &LoadedKernel, violation: Violation) -> Error {
    let target = Target::from(loaded.gpu().capability);
    let message = violation.explain(loaded.names.kernel, loaded.limits(), Some(target));
    Error::refused(violation, message.as_str())
}
