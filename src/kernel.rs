//! A kernel as a value.

use crate::dynamic::Dynamic;
use crate::error::Error;
use crate::loaded::LoadedKernel;
use crate::table::{Entry, File};
use crate::{driver, loading};
use cudarc::driver::CudaContext;
use std::{fmt, marker::PhantomData};
use warpsmith_arch::{Code, ComputeCapability, KernelLimits};

/// A compiled kernel, to be started with [`launch!`](crate::launch!).
///
/// `Params` is a tuple that mirrors the C++ parameters: `saxpy(int, float, const float*, float*)`
/// is a `Kernel<(i32, f32, *const f32, *mut f32)>`. Kernels with equal parameters have one type, so
/// a `match` or an associated constant can choose between them. A plain `Kernel` has its arguments
/// checked at run time.
///
/// ```
/// use warpsmith::Kernel;
///
/// trait Scalable: Sized {
///     const SCALE: Kernel<(Self, *mut Self, u64)>;
/// }
/// ```
pub struct Kernel<Params = Dynamic> {
    pub(crate) entry: Entry,
    params: PhantomData<fn(Params) -> Params>,
}

impl<Params> Kernel<Params> {
    /// Its C++ name, with namespaces and template arguments.
    pub const fn name(self) -> &'static str {
        self.entry.name()
    }

    /// Its name and parameters, as in C++.
    pub const fn signature(self) -> &'static str {
        self.entry.signature()
    }

    /// Its name in the image, as other loaders need it.
    pub const fn symbol(self) -> &'static str {
        self.entry.symbol()
    }

    /// The same kernel, with its arguments checked at run time.
    pub const fn erase(self) -> Kernel {
        Kernel { entry: self.entry, params: PhantomData }
    }

    /// Each code that has the kernel, with what the compiler said of it there.
    pub fn variants(self) -> impl Iterator<Item = (Code, KernelLimits)> {
        self.entry.variants()
    }

    /// Whether the program has this kernel for GPUs of that capability.
    pub const fn runs_on(self, gpu: ComputeCapability) -> bool {
        match Code::best_for(self.entry.file().codes, gpu) {
            Some(code) => self.entry.limits_in(code).is_some(),
            None => false,
        }
    }

    /// Loads it into a context, as its first launch there would.
    ///
    /// ```no_run
    /// # fn run(saxpy: warpsmith::Kernel) -> Result<(), warpsmith::Error> {
    /// let context = warpsmith::context(0)?;
    /// let block = saxpy.load(&context)?.suggested_block(0).unwrap_or(32);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`NoImage`](crate::ErrorKind::NoImage) if the program has no code of it that this GPU and
    /// driver can run, and [`Driver`](crate::ErrorKind::Driver) if the driver fails otherwise.
    pub fn load(self, context: &CudaContext) -> Result<&'static LoadedKernel, Error> {
        let loaded = loading::get(self.entry, context)?;
        let failed = |cause| Error::of_driver(format_args!("cannot load {}", self.name()), cause);
        loaded.load_into(context).map(|()| loaded).map_err(failed)
    }
}

impl<Params> Clone for Kernel<Params> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Params> Copy for Kernel<Params> {}

impl<Params> PartialEq for Kernel<Params> {
    fn eq(&self, other: &Self) -> bool {
        self.entry == other.entry
    }
}

impl<Params> Eq for Kernel<Params> {}

impl<Params> std::hash::Hash for Kernel<Params> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.entry.hash(state);
    }
}

impl<Params> fmt::Debug for Kernel<Params> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.entry.signature())
    }
}

/// # Safety
///
/// `file` describes its image truly, and `Params` is [`Dynamic`] or mirrors the parameters of its
/// kernel with this index. A launch passes arguments by those alone.
#[doc(hidden)]
pub const unsafe fn kernel<Params>(file: &'static File, index: usize) -> Kernel<Params> {
    Kernel { entry: Entry::new(file, index), params: PhantomData }
}

/// Gives a plain type error where `launch!` is handed something else.
#[doc(hidden)]
pub const fn kernel_of<Params>(kernel: Kernel<Params>) -> Kernel<Params> {
    kernel
}

#[doc(hidden)]
pub const fn known<Params>(kernel: Kernel<Params>) -> Option<Kernel> {
    Some(kernel.erase())
}

/// # Safety
///
/// `file` describes its image truly, and has at least `N` kernels.
#[doc(hidden)]
pub const unsafe fn all_kernels<const N: usize>(file: &'static File) -> [Kernel; N] {
    // SAFETY: the caller vouches for the file, and the parameters are left to the run time.
    let mut kernels = [unsafe { kernel(file, 0) }; N];
    let mut index = 1;
    while index < N {
        kernels[index].entry.index = index;
        index += 1;
    }
    kernels
}

/// Kernels for other GPUs are passed over, unless there are no others.
#[doc(hidden)]
pub fn load_all(files: &[&[Kernel]], context: &CudaContext) -> Result<(), Error> {
    let gpu = driver::capability(context)?;
    let all = || files.iter().copied().flatten();
    let none_fits = !all().any(|kernel| kernel.runs_on(gpu));
    for kernel in all() {
        if none_fits || kernel.runs_on(gpu) {
            kernel.load(context)?;
        }
    }
    Ok(())
}
