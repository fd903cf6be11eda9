//! A launch at run time: the rules, and then the driver.

use crate::argument::Raw;
use crate::check::{is_capability, not_a_capability};
use crate::dynamic::check_arguments;
use crate::error::{Error, ErrorKind, Result};
use crate::{Kernel, LoadedKernel};
use cudarc::driver::sys::{self, CUlaunchAttribute, CUlaunchAttributeID as Id, CUlaunchConfig};
use cudarc::driver::{CudaStream, DriverError};
use std::ffi::c_void;
use std::ptr::null_mut;
use warpsmith_arch::{Feature, Shape, Target, Violation};

/// The options of a launch, with a setter named after each.
#[doc(hidden)]
pub struct Launch {
    extent: Shape,
    /// Whether `extent` counts threads, not blocks.
    is_total: bool,
    block: Shape,
    shared: i128,
    cluster: Option<Shape>,
    cooperative: bool,
    pdl: bool,
    min_arch: Option<i128>,
}

macro_rules! setters {
    ($($name:ident($value:ident: $type:ty) => { $($fields:tt)* })*) => {$(
        #[inline]
        pub fn $name(self, $value: $type) -> Self {
            Self { $($fields)*, ..self }
        }
    )*};
}

impl Launch {
    #[inline]
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        let one = Shape::new(1, 1, 1);
        Self {
            extent: one,
            is_total: false,
            block: one,
            shared: 0,
            cluster: None,
            cooperative: false,
            pdl: false,
            min_arch: None,
        }
    }

    setters! {
        grid(extent: Shape) => { extent }
        total_threads(extent: Shape) => { extent, is_total: true }
        block(block: Shape) => { block }
        shared(shared: i128) => { shared }
        cluster(cluster: Shape) => { cluster: Some(cluster) }
        cooperative(cooperative: bool) => { cooperative }
        pdl(pdl: bool) => { pdl }
        min_arch(number: i128) => { min_arch: Some(number) }
    }

    /// # Safety
    ///
    /// See [`launch!`](crate::launch!).
    #[inline]
    pub unsafe fn run<const N: usize>(
        &self,
        kernel: Kernel,
        stream: &CudaStream,
        arguments: [Raw<'_>; N],
    ) -> Result<()> {
        check_arguments(kernel.entry, arguments.iter().map(|argument| argument.given))?;
        // SAFETY: each pointer is to a live value that fits its parameter, by its type or by the
        // check above. The caller answers for what the kernel does.
        unsafe { self.submit(kernel, stream, &mut arguments.map(|argument| argument.pointer)) }
    }

    /// Not generic, so that it is compiled once and not for each launch.
    unsafe fn submit(
        &self,
        kernel: Kernel,
        stream: &CudaStream,
        arguments: &mut [*mut c_void],
    ) -> Result<()> {
        let failed =
            |cause| Error::of_driver(format_args!("cannot launch {}", kernel.name()), cause);
        let context = stream.context();
        // This also brings up errors that cudarc met while it ordered the arguments' streams.
        context.bind_to_thread().map_err(failed)?;
        let loaded = LoadedKernel::get(kernel.entry, context);
        if let Some(number) = self.min_arch {
            let gpu = loaded.as_ref().map_or_else(
                |_| crate::capability(context),
                |loaded| Ok(loaded.gpu().capability),
            )?;
            check_min_arch(number, gpu, kernel)?;
        }
        let loaded = loaded?;
        let grid = self.checked_grid(loaded).map_err(|violation| refusal(loaded, violation))?;
        if grid.is_empty() {
            return Ok(());
        }

        let shared = self.shared as u32;
        loaded.allow_shared(shared).map_err(failed)?;
        let (function, stream) = (loaded.raw().cast(), stream.cu_stream());
        let ([grid_x, grid_y, grid_z], [x, y, z]) = (sizes(&grid), sizes(&self.block));
        if self.cluster.is_none() && !self.cooperative && !self.pdl {
            // SAFETY: the handles are live, and the caller vouches for the arguments.
            let status = unsafe {
                sys::cuLaunchKernel(
                    function,
                    grid_x,
                    grid_y,
                    grid_z,
                    x,
                    y,
                    z,
                    shared,
                    stream,
                    arguments.as_mut_ptr(),
                    null_mut(),
                )
            };
            return status.result().map_err(failed);
        }

        let (mut attributes, count) = self.attributes(loaded);
        let config = CUlaunchConfig {
            gridDimX: grid_x,
            gridDimY: grid_y,
            gridDimZ: grid_z,
            blockDimX: x,
            blockDimY: y,
            blockDimZ: z,
            sharedMemBytes: shared,
            hStream: stream,
            attrs: attributes.as_mut_ptr(),
            numAttrs: count,
        };
        if self.cooperative {
            let resident = self.resident_blocks(loaded, &config).map_err(failed)?;
            loaded
                .limits()
                .check_cooperative(&grid, resident)
                .map_err(|violation| refusal(loaded, violation))?;
        }
        // SAFETY: as above, and `attributes` outlives the call.
        unsafe {
            sys::cuLaunchKernelEx(&raw const config, function, arguments.as_mut_ptr(), null_mut())
        }
        .result()
        .map_err(failed)
    }

    #[inline]
    fn checked_grid(&self, loaded: &LoadedKernel) -> std::result::Result<Shape, Violation> {
        let (kernel, gpu, cluster) = (loaded.limits(), loaded.gpu(), self.cluster.as_ref());
        kernel.check_block(gpu, &self.block)?;
        kernel.check_shared(gpu, self.shared)?;
        kernel.check_cluster(gpu, cluster)?;
        let grid = if self.is_total {
            kernel.covering_grid(&self.extent, &self.block, cluster)?
        } else {
            self.extent
        };
        if !(self.is_total && grid.is_empty()) {
            kernel.check_grid(gpu, &grid, cluster)?;
        }
        Ok(grid)
    }

    fn attributes(&self, loaded: &LoadedKernel) -> ([CUlaunchAttribute; 3], u32) {
        // SAFETY: all zeroes is a valid attribute, the one that the driver ignores.
        let mut attributes: [CUlaunchAttribute; 3] = unsafe { std::mem::zeroed() };
        let mut count = 0;
        let mut add = |id, fill: &dyn Fn(&mut sys::CUlaunchAttributeValue)| {
            attributes[count].id = id;
            fill(&mut attributes[count].value);
            count += 1;
        };
        if let Some([x, y, z]) = self.cluster_of(loaded) {
            add(Id::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, &|value| {
                (value.clusterDim.x, value.clusterDim.y, value.clusterDim.z) = (x, y, z)
            });
        }
        if self.cooperative {
            add(Id::CU_LAUNCH_ATTRIBUTE_COOPERATIVE, &|value| value.cooperative = 1);
        }
        // It only permits an overlap, so an older GPU does right by running in order.
        if self.pdl && loaded.gpu().capability.supports(Feature::DependentLaunch) {
            add(Id::CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, &|value| {
                value.programmaticStreamSerializationAllowed = 1
            });
        }
        (attributes, count as u32)
    }

    fn cluster_of(&self, loaded: &LoadedKernel) -> Option<[u32; 3]> {
        self.cluster.as_ref().map(sizes).or(loaded.limits().required_cluster)
    }

    fn resident_blocks(
        &self,
        loaded: &LoadedKernel,
        config: &CUlaunchConfig,
    ) -> std::result::Result<u32, DriverError> {
        let [x, y, z] = loaded.limits().required_block.unwrap_or(sizes(&self.block));
        let Some(cluster) = self.cluster_of(loaded) else {
            return Ok(loaded.occupancy(x * y * z, config.sharedMemBytes).blocks
                * loaded.multiprocessors());
        };
        // How many clusters fit depends on how this very chip groups its multiprocessors.
        let config = CUlaunchConfig { blockDimX: x, blockDimY: y, blockDimZ: z, ..*config };
        let (mut function, mut clusters) = (null_mut(), 0);
        // SAFETY: the kernel is loaded, a context is current, and the pointers are to live values.
        unsafe {
            sys::cuKernelGetFunction(&raw mut function, loaded.raw()).result()?;
            sys::cuOccupancyMaxActiveClusters(&raw mut clusters, function, &raw const config)
                .result()?;
        }
        Ok(clusters.unsigned_abs() * cluster.iter().product::<u32>())
    }
}

/// The axes of a shape that has passed its check, and so fits.
#[inline]
fn sizes(shape: &Shape) -> [u32; 3] {
    let [x, y, z] = shape.0;
    [x.unwrap_or(1) as u32, y.unwrap_or(1) as u32, z.unwrap_or(1) as u32]
}

#[cold]
fn refusal(loaded: &LoadedKernel, violation: Violation) -> Error {
    let target = Target::from(loaded.gpu().capability);
    Error::refused(
        violation,
        violation.explain(loaded.entry.name, loaded.limits(), Some(target)).as_str(),
    )
}

fn check_min_arch(
    number: i128,
    gpu: warpsmith_arch::ComputeCapability,
    kernel: Kernel,
) -> Result<()> {
    let message = if !is_capability(number) {
        not_a_capability(number).as_str().to_owned()
    } else if i128::from(gpu.number()) < number {
        format!(
            "this launch of {} has min_arch = {number}, but the GPU is sm_{}; make it only where `warpsmith::capability` is high enough",
            kernel.name(),
            gpu.number()
        )
    } else {
        return Ok(());
    };
    Err(Error::new(ErrorKind::Refused, message))
}

/// Takes `&stream`, `&&stream` or an `Arc` of one.
#[doc(hidden)]
#[inline]
pub fn stream(stream: &CudaStream) -> &CudaStream {
    stream
}

#[doc(hidden)]
#[inline]
pub fn switch(on: bool) -> bool {
    on
}

/// Gives a launch that did not parse its usual type, so that no second error follows.
///
/// # Safety
///
/// Always safe. It is `unsafe` so that the user's `unsafe` block is not reported as unused.
#[doc(hidden)]
pub unsafe fn malformed() -> Result<()> {
    Ok(())
}
