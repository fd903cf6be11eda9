//! This module loads a kernel for a GPU, the first time that it is needed there.
//!
//! `image` hands a compiled file to the driver, `loaded` is the result for one kernel and GPU, and
//! `machine` explains a failure.
//!
//! A kernel may have its twin in only some of its codes, and the driver chooses the code. A safe
//! launch still never runs an original, whatever the driver chooses: it runs only the handle in the
//! twin's slot, and the driver gives that handle only for the twin's own symbol.

pub(crate) mod image;
pub(crate) mod loaded;
pub(crate) mod machine;

use crate::error::{Error, ErrorKind, Result, comma_separated};
use crate::guards::message::AlarmNames;
use crate::kernel::table::Entry;
use crate::loading::loaded::{Handles, LoadedKernel, kernel_attribute};
use crate::loading::machine::Machine;
use cudarc::driver::sys::{self, CUfunction_attribute as Attribute};
use cudarc::driver::{CudaContext, DriverError};
use std::ffi::CString;
use warpsmith_arch::{Code, KernelLimits, Limits, guards};

/// Returns the kernel as the context's GPU runs it, and loads it if this is its first use there.
#[inline]
pub(crate) fn get(entry: Entry, context: &CudaContext) -> Result<&'static LoadedKernel> {
    let (_, slots) = (entry.file().state)();
    slots[entry.index].get_or_load(context.cu_device(), || load(entry, context))
}

/// Returns whether the context's GPU runs a code that has the original of `twin`, but not `twin`
/// itself. If the original cannot be loaded either, this returns `false`, and leaves the error to
/// whoever loads the twin.
#[inline]
pub(crate) fn lacks_twin(twin: Entry, context: &CudaContext) -> bool {
    twin.is_partial()
        && get(twin.original(), context).is_ok_and(|original| original.handles.lacks_twin)
}

#[cold]
fn load(entry: Entry, context: &CudaContext) -> Result<LoadedKernel> {
    context.bind_to_thread()?;
    let machine = Machine::of(context)?;
    let (code, mut limits) = variant_for(entry, &machine)?;
    let is_twin = entry.is_twin();
    if is_twin && lacks_twin(entry, context) {
        return Err(without_guards(entry, &machine));
    }
    let handles =
        machine.load_and_find(entry.file(), entry.title(), entry.symbol(), |library| {
            let original = find(library, entry.symbol())?;
            let handle = if is_twin { find_twin(entry)? } else { original };
            // The driver compiles PTX itself, so only it knows the resources of such a kernel.
            let ask = |attribute| kernel_attribute(handle, context.cu_device(), attribute);
            limits.registers = ask(Attribute::CU_FUNC_ATTRIBUTE_NUM_REGS)?.unsigned_abs();
            limits.static_shared =
                ask(Attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?.unsigned_abs();
            limits.stack = ask(Attribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?.unsigned_abs();
            // A flag such as `-Xptxas --maxntid` limits the block when the driver compiles the PTX, but
            // leaves no directive that the build could read. So the driver is asked.
            let most_threads =
                ask(Attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?.unsigned_abs();
            if most_threads < limits.largest_block(&Limits::or_guess(machine.capability)) {
                limits.max_threads = Some(most_threads);
            }
            let lacks_twin = !is_twin && is_without_twin(entry, code, context)?;
            Ok(Handles { launched: handle, original, lacks_twin })
        })?;
    let names =
        AlarmNames { kernel: entry.title(), buffers: entry.buffers(), places: entry.file().places };
    LoadedKernel::new(names, entry.signature(), handles, code, limits, machine.capability, context)
}

/// Returns whether an original kernel has a twin's row, but no twin on the context's GPU. `code` is
/// what that GPU is expected to run.
fn is_without_twin(
    original: Entry,
    code: Code,
    context: &CudaContext,
) -> Result<bool, DriverError> {
    let Some(twin) = original.safe_twin().or(original.launched_twin()) else { return Ok(false) };
    if !twin.is_partial() {
        return Ok(false);
    }
    if !twin.variants(true).any(|(guarded, _)| guarded == code) {
        return Ok(true);
    }
    // The driver may have chosen another code, as it does under `CUDA_FORCE_PTX_JIT`. A library's
    // kernel need not exist on every GPU, so one of its attributes on this GPU is asked for too.
    let registers = Attribute::CU_FUNC_ATTRIBUTE_NUM_REGS;
    let found =
        find_twin(twin).and_then(|handle| kernel_attribute(handle, context.cu_device(), registers));
    match found {
        Ok(_) => Ok(false),
        Err(DriverError(sys::CUresult::CUDA_ERROR_NOT_FOUND)) => Ok(true),
        Err(cause) => Err(cause),
    }
}

/// The error for a twin that the machine's code lacks.
fn without_guards(twin: Entry, machine: &Machine) -> Error {
    let mut unguarded = Vec::new();
    for (index, code) in twin.file().codes.iter().enumerate() {
        if twin.lacks_twin_in(index) {
            unguarded.push(code);
        }
    }
    let why = format!(
        "this GPU's code has no guards, so it cannot be launched without `unsafe` here. In {}, {}; \
         change that in the kernel, choose another where `runs_on` is false, or launch \
         `kernel.erase()` in an `unsafe` block",
        comma_separated(unguarded),
        twin.refusal()
    );
    machine.cannot_load(twin.file(), twin.title(), ErrorKind::NoImage, &why)
}

fn find_twin(twin: Entry) -> Result<sys::CUkernel, DriverError> {
    let library = twin.file().image().load_twin_of(twin.symbol())?;
    find(library, &guards::TwinSymbol(twin.symbol()).to_string())
}

fn find(library: sys::CUlibrary, symbol: &str) -> Result<sys::CUkernel, DriverError> {
    let symbol = CString::new(symbol).unwrap_or_default();
    let mut handle = std::ptr::null_mut();
    // SAFETY: the library is loaded, and the name ends in NUL.
    unsafe { sys::cuLibraryGetKernel(&raw mut handle, library, symbol.as_ptr()) }.result()?;
    Ok(handle)
}

/// Returns the code that the machine will run, and the kernel's limits in that code.
fn variant_for(entry: Entry, machine: &Machine) -> Result<(Code, KernelLimits)> {
    let file = entry.file();
    let gpu = machine.capability;
    if entry.variants(false).next().is_none() {
        let why = "its source has it only for other targets (#if __CUDA_ARCH__); choose another \
            kernel where `runs_on` is false, or add a target that has it to WARPSMITH_ARCHS";
        return Err(machine.cannot_load(file, entry.title(), ErrorKind::NoImage, why));
    }
    let Some(index) = Code::best_for(file.codes, gpu) else {
        // The driver may accept code that `best_for` did not expect it to, so the load is still
        // tried, with the limits of the nearest target.
        let distance = |code: Code| code.target().capability.number().abs_diff(gpu.number());
        let nearest = entry.variants(false).min_by_key(|(code, _)| distance(*code));
        return Ok(nearest.unwrap_or((Code::Machine(gpu.into()), KernelLimits::NONE)));
    };
    let Some(limits) = entry.limits_in(index) else {
        let why = format!(
            "this GPU runs {}, and the kernel exists only in {}; choose another where `runs_on` is false",
            file.codes[index],
            comma_separated(entry.variants(false).map(|(code, _)| code))
        );
        return Err(machine.cannot_load(file, entry.title(), ErrorKind::NoImage, &why));
    };
    Ok((file.codes[index], *limits))
}
