//! [`LoadedKernel`] is a kernel as one GPU runs it. It is made once, and keeps everything that
//! later launches need.

use crate::driver::streams::current_context_id;
use crate::error::{Result, is_sync_mode_on};
use crate::guards::message::AlarmNames;
use cudarc::driver::sys::{self, CUdevice, CUdevice_attribute as Device, CUfunction_attribute};
use cudarc::driver::{CudaContext, DriverError};
use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use warpsmith_arch::{Code, ComputeCapability, KernelLimits, Limits, Occupancy};

/// A link in a kernel's list of [`LoadedKernel`]s, which has one node for each GPU that has loaded
/// the kernel. The list only grows, so a launch walks it without a lock.
#[doc(hidden)]
#[derive(Default)]
pub struct Slot(OnceLock<Box<LoadedKernel>>);

impl Slot {
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    #[inline]
    pub(crate) fn get_or_load(
        &self,
        device: CUdevice,
        load: impl Fn() -> Result<LoadedKernel>,
    ) -> Result<&LoadedKernel> {
        let mut slot = self;
        loop {
            match slot.0.get() {
                Some(loaded) if loaded.device == device => return Ok(loaded),
                Some(other) => slot = &other.next,
                // If another thread fills the slot first, the next iteration looks at its node.
                None => drop(slot.0.set(Box::new(load()?))),
            }
        }
    }
}

/// A kernel as one GPU runs it, with its resources and limits there.
///
/// [`Kernel::load`](crate::Kernel::load) returns it. The same value serves every context on that
/// GPU.
pub struct LoadedKernel {
    pub(crate) names: AlarmNames,
    signature: &'static str,
    pub(crate) handles: Handles,
    device: CUdevice,
    code: Code,
    limits: KernelLimits,
    gpu: Limits,
    multiprocessors: u32,
    /// The bounds for the fast path of a launch. It is `None` if the kernel has further limits,
    /// such as a required block shape.
    pub(crate) plain_bounds: Option<PlainBounds>,
    /// Whether `WARPSMITH_SYNC` is on. It is copied here, since every launch reads this struct
    /// anyway.
    pub(crate) is_sync_mode: bool,
    /// Whether the kernel's limit on dynamic shared memory has been raised.
    has_opted_in: AtomicBool,
    first_context: OnceLock<FirstContext>,
    next: Slot,
}

/// The driver's handles for a kernel.
pub(crate) struct Handles {
    /// The kernel or twin that a launch runs.
    pub launched: sys::CUkernel,
    /// The kernel that a twin was made from. For any other kernel, it equals `launched`.
    pub original: sys::CUkernel,
    /// Whether this is an original kernel whose twin is missing from this GPU's code.
    pub lacks_twin: bool,
}

/// The largest block and dynamic shared memory that a kernel can have on one GPU.
#[derive(Clone, Copy)]
pub(crate) struct PlainBounds {
    pub threads: u32,
    pub shared: u32,
}

/// The first context to load a kernel, which is nearly always the only one, and the kernel's
/// function in it.
struct FirstContext {
    context: sys::CUcontext,
    id: u64,
    function: sys::CUfunction,
}

// SAFETY: the raw pointers are opaque handles, which the driver accepts from any thread.
unsafe impl Send for LoadedKernel {}
// SAFETY: the driver accepts the handles from any thread, and all other fields are constant or
// synchronized.
unsafe impl Sync for LoadedKernel {}

impl LoadedKernel {
    /// Returns which code of the fat binary this GPU runs.
    pub fn code(&self) -> Code {
        self.code
    }

    /// Returns the kernel's resources and launch bounds, as the driver reports them.
    pub fn limits(&self) -> &KernelLimits {
        &self.limits
    }

    /// Returns the limits of the GPU.
    pub fn gpu(&self) -> &Limits {
        &self.gpu
    }

    /// Returns the number of multiprocessors that the GPU has.
    pub fn multiprocessors(&self) -> u32 {
        self.multiprocessors
    }

    /// Returns how many blocks and warps each multiprocessor holds at once, if a block has
    /// `threads` threads and `dynamic_shared` bytes of dynamic shared memory.
    pub fn occupancy(&self, threads: u32, dynamic_shared: u32) -> Occupancy {
        self.limits.occupancy(&self.gpu, threads, dynamic_shared)
    }

    /// Returns the block size with the highest occupancy, or `None` if no block fits with
    /// `dynamic_shared` bytes of dynamic shared memory.
    pub fn suggested_block(&self, dynamic_shared: u32) -> Option<u32> {
        self.limits.suggested_block(&self.gpu, dynamic_shared)
    }

    /// Asks the driver for one of the kernel's attributes.
    ///
    /// ```no_run
    /// use warpsmith::cudarc::driver::sys::CUfunction_attribute;
    ///
    /// # fn run(loaded: &warpsmith::LoadedKernel) -> Result<(), warpsmith::Error> {
    /// let local_bytes = loaded.attribute(CUfunction_attribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Returns [`Driver`](crate::ErrorKind::Driver) if the driver does not know the attribute.
    pub fn attribute(&self, attribute: CUfunction_attribute) -> Result<i32> {
        Ok(kernel_attribute(self.handles.launched, self.device, attribute)?)
    }

    /// Returns the driver's handle for the kernel, which is valid for the rest of the process.
    ///
    /// Cast it to a `CUfunction` to launch it yourself, in any context. Do not lower its limit on
    /// dynamic shared memory, since `launch!` relies on that limit.
    ///
    /// For a guarded kernel, this is the handle of the unguarded original, which has only the
    /// parameters that the source declares.
    pub fn raw(&self) -> sys::CUkernel {
        self.handles.original
    }

    /// Makes the context current, and returns the handle to launch in it.
    ///
    /// The first context that loaded the kernel gets its stored `CUfunction`. Any other context
    /// gets the `CUkernel`, which costs each launch about 100 ns, since the driver must look up the
    /// function.
    #[inline]
    pub(crate) fn enter(&self, context: &CudaContext) -> Result<sys::CUfunction, DriverError> {
        match self.first_context.get() {
            Some(first)
                if first.context == context.cu_ctx() && current_context_id() == Ok(first.id) =>
            {
                return Ok(first.function);
            }
            Some(_) => context.bind_to_thread()?,
            None => self.load_into(context)?,
        }
        Ok(self.handles.launched.cast())
    }

    /// Makes the driver load the kernel's code into a context, which it otherwise puts off until
    /// the first launch.
    pub(crate) fn load_into(&self, context: &CudaContext) -> Result<(), DriverError> {
        context.bind_to_thread()?;
        let function = self.current_function()?;
        let first = FirstContext { context: context.cu_ctx(), id: current_context_id()?, function };
        let _ = self.first_context.set(first);
        Ok(())
    }

    /// Returns the kernel's function in the current context.
    pub(crate) fn current_function(&self) -> Result<sys::CUfunction, DriverError> {
        let mut function = std::ptr::null_mut();
        // SAFETY: the kernel is loaded, and the pointer is to a live value.
        unsafe { sys::cuKernelGetFunction(&raw mut function, self.handles.launched) }.result()?;
        Ok(function)
    }

    /// Describes a kernel that the driver has loaded, and asks the context's GPU for its limits.
    pub(crate) fn new(
        names: AlarmNames,
        signature: &'static str,
        handles: Handles,
        code: Code,
        limits: KernelLimits,
        capability: ComputeCapability,
        context: &CudaContext,
    ) -> Result<Self> {
        let of_device = |attribute| context.attribute(attribute).map(i32::unsigned_abs);
        // These limits come from the device, so that they are also right for a GPU that is newer
        // than the table in `warpsmith-arch`.
        let mut gpu = Limits::or_guess(capability);
        gpu.shared_per_block_opt_in =
            of_device(Device::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
                .max(gpu.shared_per_block);
        gpu.shared_per_sm =
            of_device(Device::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)?;
        gpu.threads_per_sm = of_device(Device::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?;
        gpu.blocks_per_sm = of_device(Device::CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR)?;
        let multiprocessors = of_device(Device::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
        let bounds = PlainBounds {
            threads: limits.largest_block(&gpu),
            shared: limits.largest_dynamic_shared(&gpu),
        };
        Ok(Self {
            plain_bounds: limits.has_plain_bounds().then_some(bounds),
            names,
            signature,
            handles,
            device: context.cu_device(),
            code,
            limits,
            gpu,
            multiprocessors,
            is_sync_mode: is_sync_mode_on()?,
            has_opted_in: AtomicBool::new(false),
            first_context: OnceLock::new(),
            next: Slot::new(),
        })
    }

    /// Raises the kernel's limit on dynamic shared memory, if this launch needs that. The limit
    /// always goes to the most that the GPU allows, so racing threads write the same value, and
    /// none can lower it under another's launch.
    #[inline]
    pub(crate) fn allow_shared(&self, dynamic_shared: u32) -> Result<(), DriverError> {
        let is_within_default =
            dynamic_shared + self.limits.static_shared <= self.gpu.shared_per_block;
        if is_within_default || self.has_opted_in.load(Ordering::Acquire) {
            return Ok(());
        }
        let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        let most = self.limits.largest_dynamic_shared(&self.gpu).cast_signed();
        // SAFETY: both handles came from the driver, and are never released.
        unsafe { sys::cuKernelSetAttribute(attribute, most, self.handles.launched, self.device) }
            .result()?;
        self.has_opted_in.store(true, Ordering::Release);
        Ok(())
    }
}

impl fmt::Debug for LoadedKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} as {} on GPU {}", self.signature, self.code, self.device)
    }
}

pub(crate) fn kernel_attribute(
    kernel: sys::CUkernel,
    device: CUdevice,
    attribute: CUfunction_attribute,
) -> Result<i32, DriverError> {
    let mut value = 0;
    // SAFETY: both handles came from the driver, and the pointer is to a live integer.
    unsafe { sys::cuKernelGetAttribute(&raw mut value, attribute, kernel, device) }.result()?;
    Ok(value)
}
