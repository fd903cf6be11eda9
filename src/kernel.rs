//! A kernel as a value.

use crate::table::{Entry, File};
use crate::{Dynamic, Error, LoadedKernel};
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
        let entry = self.entry;
        entry
            .file()
            .codes
            .iter()
            .enumerate()
            .filter_map(move |(index, code)| Some((*code, *entry.limits_in(index)?)))
    }

    /// Whether the program has this kernel for GPUs of that capability.
    pub const fn runs_on(self, gpu: ComputeCapability) -> bool {
        match Code::best_for(self.entry.file().codes, gpu) {
            Some(code) => self.entry.limits_in(code).is_some(),
            None => false,
        }
    }

    /// Loads it for a context's GPU, as its first launch there would.
    pub fn load(self, context: &CudaContext) -> Result<&'static LoadedKernel, Error> {
        LoadedKernel::get(self.entry, context)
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

#[doc(hidden)]
pub const fn kernel<Params>(file: &'static File, index: usize) -> Kernel<Params> {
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

#[doc(hidden)]
pub const fn all_kernels<const N: usize>(file: &'static File) -> [Kernel; N] {
    let mut kernels = [kernel(file, 0); N];
    let mut index = 1;
    while index < N {
        kernels[index].entry.index = index;
        index += 1;
    }
    kernels
}
