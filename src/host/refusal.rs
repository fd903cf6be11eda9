//! This module explains a launch that the CUDA runtime refused inside a static library.

use crate::driver::{faults, forks};
use crate::error::{Error, ErrorKind, Result};
use std::ffi::{CStr, c_char};
use std::panic::Location;
use warpsmith_arch::{ComputeCapability, KernelLimits, Limits, Shape, Violation};

/// The CUDA runtime's error codes for a launch that it refuses: an invalid value, an invalid
/// configuration, too few resources, too large a cooperative grid, and an invalid cluster.
const REFUSALS: [i64; 5] = [1, 9, 701, 720, 912];
/// The CUDA runtime's error codes for a driver that is missing or too old.
const NO_DRIVER: [i64; 3] = [34, 35, 803];
const NO_GPU: i64 = 100;
/// The CUDA runtime's error codes for a kernel without code that the GPU can run.
const NO_IMAGE: [i64; 3] = [98, 209, 222];

/// What the launch hooks record about a call's first failed launch. The struct `Refusal` in the
/// build crate's `hooks.cpp` must have the same fields.
#[repr(C)]
pub struct Refusal {
    /// The CUDA runtime's error code, or 0 if no launch failed.
    status: i64,
    /// Nonzero if the launch succeeded, and the error came from waiting for the kernel.
    has_run: u64,
    reason: *const c_char,
    symbol: *const c_char,
    grid: [u64; 3],
    block: [u64; 3],
    cluster: [u64; 3],
    shared: u64,
    /// The GPU's capability. This field and the kernel's figures after it are all 0 if the CUDA
    /// runtime could not give them.
    capability: u64,
    registers: u64,
    static_shared: u64,
    stack: u64,
    most_threads: u64,
    /// The most dynamic shared memory that the kernel has opted in to, in bytes.
    opted_in: u64,
    required_cluster: [u64; 3],
    /// The text of an exception that the function threw, padded with zeros.
    exception: [u8; 512],
}

impl Refusal {
    // SAFETY: the struct consists of numbers and raw pointers, for which zeros are valid.
    pub(super) const NONE: Self = unsafe { std::mem::zeroed() };

    /// Returns an error if a launch failed during a call of `function`. `names` is the library's
    /// list of kernel names.
    pub(super) fn check(&self, function: &str, names: &str, caller: &Location) -> Result<()> {
        if self.status == 0 {
            return Ok(());
        }
        let text = |start: *const c_char| {
            if start.is_null() {
                return None;
            }
            // SAFETY: a pointer that is not null points to a string literal of the CUDA runtime or
            // of a kernel's stub.
            Some(unsafe { CStr::from_ptr(start) }.to_string_lossy())
        };
        let symbol = text(self.symbol).unwrap_or("a kernel".into());
        let name = names
            .lines()
            .find_map(|line| line.strip_prefix(&*symbol)?.strip_prefix(' '))
            .unwrap_or(&symbol);

        if let Some(fault) = faults::of_runtime(self.status) {
            if self.has_run != 0 {
                let kernel = format!("{name} in {function}");
                return Err(Error::of_faulted_launch(&kernel, caller, fault));
            }
            return Err(Error::of_driver(
                format_args!("in {function}, {name} was not launched"),
                fault,
            ));
        }
        // The CUDA runtime's reason is vague, so the launch rules are asked for a better one.
        let is_refusal = REFUSALS.contains(&self.status);
        let capability = ComputeCapability::from_number(self.capability as u32);
        if is_refusal && self.capability != 0 {
            let gpu = Limits::or_guess(capability);
            let kernel = self.limits(&gpu);
            if let Err(violation) = self.apply_rules(&kernel, &gpu) {
                let why = violation.describe(name, &kernel, Some(capability.into()));
                return Err(Error::refused(violation, &format!("in {function}, {why}")));
            }
        }
        let kind = match self.status {
            _ if is_refusal => ErrorKind::Refused,
            NO_GPU => ErrorKind::NoGpu,
            status if NO_DRIVER.contains(&status) => ErrorKind::NoDriver,
            status if NO_IMAGE.contains(&status) => ErrorKind::NoImage,
            _ => ErrorKind::Driver,
        };
        let Self { grid, block, shared, status, .. } = self;
        let message = format!(
            "{function} cannot launch {name} with grid {grid:?}, block {block:?} and {shared} bytes of shared memory: {} (error {status}){}",
            text(self.reason).unwrap_or_default(),
            forks::advice(*status)
        );
        Err(Error::new(kind, message))
    }

    /// Returns the error for a `function` that threw an exception.
    #[cold]
    pub(super) fn exception(&self, function: &str) -> Error {
        let text =
            CStr::from_bytes_until_nul(&self.exception).unwrap_or_default().to_string_lossy();
        Error::new(ErrorKind::Exception, format!("{function} threw a C++ exception: {text}"))
    }

    /// Rebuilds the kernel's limits from the figures that the CUDA runtime gave.
    fn limits(&self, gpu: &Limits) -> KernelLimits {
        let mut kernel = KernelLimits::NONE;
        kernel.registers = self.registers as u32;
        kernel.static_shared = self.static_shared as u32;
        kernel.stack = self.stack as u32;
        // The CUDA runtime reports the largest block, but not whether registers or
        // `__launch_bounds__` limit it. If it is below what the registers allow, the launch bounds
        // must be the cause.
        if self.most_threads < kernel.largest_block(gpu).into() {
            kernel.max_threads = Some(self.most_threads as u32);
        }
        if self.required_cluster[0] != 0 {
            kernel.required_cluster = Some(self.required_cluster.map(|size| size as u32));
        }
        kernel
    }

    fn apply_rules(&self, kernel: &KernelLimits, gpu: &Limits) -> Result<(), Violation> {
        let shape = |[x, y, z]: [u64; 3]| Shape::new(x.into(), y.into(), z.into());
        let cluster = if self.cluster[0] == 0 { None } else { Some(shape(self.cluster)) };
        kernel.check_stack()?;
        kernel.check_block(gpu, &shape(self.block))?;
        kernel.check_shared(gpu, self.shared.into())?;
        KernelLimits::check_opt_in(self.shared.into(), self.opted_in as u32)?;
        kernel.check_grid(gpu, &shape(self.grid), cluster.as_ref())?;
        kernel.check_cluster(gpu, cluster.as_ref())
    }
}
