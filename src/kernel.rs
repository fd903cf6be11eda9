//! A kernel as a value.

use crate::table::Entry;
use crate::{Dynamic, Error, LoadedKernel};
use cudarc::driver::CudaContext;
use std::{fmt, marker::PhantomData, mem::MaybeUninit};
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
    /// Always set. A plain reference would have rustc validate the file's whole tables again for
    /// each kernel's constant.
    entry: MaybeUninit<&'static Entry>,
    params: PhantomData<fn(Params) -> Params>,
}

impl<Params> Kernel<Params> {
    pub(crate) const fn entry(self) -> &'static Entry {
        // SAFETY: `kernel`, which alone makes a `Kernel`, sets it.
        unsafe { self.entry.assume_init() }
    }

    /// Its C++ name, with namespaces and template arguments.
    pub const fn name(self) -> &'static str {
        self.entry().name
    }

    /// Its name and parameters, as in C++.
    pub const fn signature(self) -> &'static str {
        self.entry().signature
    }

    /// Its name in the image, as other loaders need it.
    pub const fn symbol(self) -> &'static str {
        self.entry().symbol
    }

    /// The same kernel, with its arguments checked at run time.
    pub const fn erase(self) -> Kernel {
        kernel(self.entry())
    }

    /// Each code that has the kernel, with what the compiler said of it there.
    pub fn variants(self) -> impl Iterator<Item = (Code, KernelLimits)> {
        let entry = self.entry();
        entry
            .file
            .codes
            .iter()
            .enumerate()
            .filter_map(move |(index, code)| Some((*code, *entry.limits_in(index)?)))
    }

    /// Whether the program has this kernel for GPUs of that capability.
    pub const fn runs_on(self, gpu: ComputeCapability) -> bool {
        match Code::best_for(self.entry().file.codes, gpu) {
            Some(code) => self.entry().limits_in(code).is_some(),
            None => false,
        }
    }

    /// Loads it for a context's GPU, as its first launch there would.
    pub fn load(self, context: &CudaContext) -> Result<&'static LoadedKernel, Error> {
        LoadedKernel::get(self.entry(), context)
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
        std::ptr::eq(self.entry(), other.entry())
    }
}

impl<Params> Eq for Kernel<Params> {}

impl<Params> std::hash::Hash for Kernel<Params> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.entry(), state);
    }
}

impl<Params> fmt::Debug for Kernel<Params> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.entry().signature)
    }
}

#[doc(hidden)]
pub const fn kernel<Params>(entry: &'static Entry) -> Kernel<Params> {
    Kernel { entry: MaybeUninit::new(entry), params: PhantomData }
}

/// Gives a plain type error where `launch!` is handed something else.
#[doc(hidden)]
pub const fn kernel_of<Params>(kernel: Kernel<Params>) -> Kernel<Params> {
    kernel
}

#[doc(hidden)]
pub const fn erase_all<const N: usize>(entries: &'static [Entry; N]) -> [Kernel; N] {
    let mut kernels = [const { MaybeUninit::<Kernel>::uninit() }; N];
    let mut index = 0;
    while index < N {
        kernels[index].write(kernel(&entries[index]));
        index += 1;
    }
    // SAFETY: the loop wrote every element, and `MaybeUninit<T>` has the layout of `T`.
    unsafe { (&raw const kernels).cast::<[Kernel; N]>().read() }
}
