//! This module has what the bindings define for a `.cu` file: a [`Kernel`] for each kernel, a
//! `Variable` for each device variable, and the table that describes them.

pub(crate) mod lookup;
pub(crate) mod table;
pub(crate) mod variable;

use crate::arguments::dynamic::Dynamic;
use crate::error::Error;
use crate::guards::safety::{Guarded, Unsafe};
use crate::kernel::table::{Entry, File};
use crate::loading::loaded::LoadedKernel;
use crate::{driver, loading};
use cudarc::driver::CudaContext;
use std::fmt;
use std::marker::PhantomData;
use warpsmith_arch::{Code, ComputeCapability, KernelLimits};

/// A compiled kernel, which [`launch!`](crate::launch!) starts.
///
/// `Params` is a tuple that mirrors the C++ parameters: `saxpy(int, float, const float*, float*)`
/// is a `Kernel<(i32, f32, *const f32, *mut f32)>`. Kernels with the same parameters have the same
/// type, so a `match` or an associated constant can choose between them:
///
/// ```
/// use warpsmith::Kernel;
///
/// trait Scalable: Sized {
///     const SCALE: Kernel<(Self, *mut Self, u64)>;
/// }
/// ```
///
/// A plain `Kernel`, without `Params`, has its arguments checked at run time.
///
/// `Safety` says whether a launch needs `unsafe`. With `guarded(true)` in the build script, each
/// kernel that can be launched without `unsafe` is a `Kernel<Params, Guarded>`. That type does not
/// depend on the targets that are built, so the code for some GPUs may lack the guards. A safe
/// launch on such a GPU returns an error, and [`runs_on`](Self::runs_on) tells beforehand.
pub struct Kernel<Params = Dynamic, Safety = Unsafe> {
    pub(crate) entry: Entry,
    /// Whether `Safety` is [`Guarded`]. The methods put no bound on `Safety`, and so cannot ask it.
    pub(crate) needs_guards: bool,
    params: PhantomData<fn(Params) -> Params>,
    safety: PhantomData<Safety>,
}

impl<Params, Safety> Kernel<Params, Safety> {
    /// Returns the kernel's C++ name, with its namespaces and template arguments.
    pub const fn name(self) -> &'static str {
        self.entry.name()
    }

    /// Returns the kernel's name and parameters, as they are written in C++.
    pub const fn signature(self) -> &'static str {
        self.entry.signature()
    }

    /// Returns the kernel's symbol in the compiled image, which is the name that another loader
    /// needs.
    pub const fn symbol(self) -> &'static str {
        self.entry.symbol()
    }

    /// Returns the kernel without its parameter types, so that its arguments are checked at run
    /// time.
    ///
    /// A guarded kernel keeps its guards for the arguments whose length is known. Launching the
    /// result needs `unsafe`, because it also takes arguments of unknown length, and runs the
    /// original kernel on a GPU whose code has no guards. [`guarded`](Self::guarded) makes it safe
    /// again.
    pub const fn erase(self) -> Kernel {
        Kernel::of(self.entry)
    }

    /// Returns whether the kernel's launches are guarded, because the build script or
    /// `WARPSMITH_GUARDS` asked for guards. The answer is the same for every GPU, although the code
    /// for some may lack the guards.
    pub const fn is_guarded(self) -> bool {
        self.entry.launched_twin().is_some()
    }

    /// Returns the original kernel, which takes any argument that fits its parameters, and needs
    /// `unsafe`.
    pub const fn unguarded(self) -> Kernel<Params> {
        Kernel::of(self.entry.original())
    }

    /// Returns the guarded kernel, which needs no `unsafe`, if the build made one.
    ///
    /// ```no_run
    /// # use warpsmith::{Error, Kernel, cudarc::driver::{CudaSlice, CudaStream}, launch};
    /// # fn run(by_name: Kernel, y: &mut CudaSlice<f32>, stream: &CudaStream) -> Result<(), Error> {
    /// if let Some(kernel) = by_name.guarded() {
    ///     launch!(kernel<<<1, 32, 0, stream>>>(y))?;
    /// }
    /// # Ok(()) }
    /// ```
    pub const fn guarded(self) -> Option<Kernel<Params, Guarded>> {
        match self.entry.safe_twin() {
            Some(twin) => Some(Kernel { needs_guards: true, ..Kernel::of(twin) }),
            None => None,
        }
    }

    const fn of(entry: Entry) -> Self {
        Self { entry, needs_guards: false, params: PhantomData, safety: PhantomData }
    }

    /// Returns each [`Code`] in which the kernel was compiled, along with the resources and limits
    /// that the compiler reported for it there. For a [`Guarded`] kernel, these are the codes that
    /// have its guards.
    pub fn variants(self) -> impl Iterator<Item = (Code, KernelLimits)> {
        self.entry.variants(self.needs_guards)
    }

    /// Returns whether the program has code of this kernel for GPUs of the given capability. For a
    /// [`Guarded`] kernel, that code must also have its guards.
    pub const fn runs_on(self, gpu: ComputeCapability) -> bool {
        match Code::best_for(self.entry.file().codes, gpu) {
            Some(code) => self.entry.usable_in(code, self.needs_guards).is_some(),
            None => false,
        }
    }

    /// Loads the kernel into a context, and returns its resources and limits on that GPU.
    ///
    /// The first launch in a context loads the kernel too, so calling this is optional.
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
    /// Returns [`NoImage`](crate::ErrorKind::NoImage) if the program has no code of the kernel that
    /// this GPU and driver can run, or if the kernel is [`Guarded`] and that code lacks its guards.
    /// Returns [`Driver`](crate::ErrorKind::Driver) if the driver fails
    /// for another reason.
    pub fn load(self, context: &CudaContext) -> Result<&'static LoadedKernel, Error> {
        let mut entry = self.entry;
        if let Some(twin) = entry.launched_twin() {
            if !self.needs_guards && loading::lacks_twin(twin, context) {
                entry = entry.original();
            } else if twin != entry {
                Self::of(twin).load(context)?;
            }
        }
        let loaded = loading::get(entry, context)?;
        let failed = |cause| Error::of_driver(format_args!("cannot load {}", entry.title()), cause);
        loaded.load_into(context).map_err(failed)?;
        Ok(loaded)
    }
}

impl<Params, Safety> Clone for Kernel<Params, Safety> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Params, Safety> Copy for Kernel<Params, Safety> {}

impl<Params, Safety> PartialEq for Kernel<Params, Safety> {
    fn eq(&self, other: &Self) -> bool {
        self.entry == other.entry
    }
}

impl<Params, Safety> Eq for Kernel<Params, Safety> {}

impl<Params, Safety> std::hash::Hash for Kernel<Params, Safety> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.entry.hash(state);
    }
}

impl<Params, Safety> fmt::Debug for Kernel<Params, Safety> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.entry.signature())
    }
}

/// Makes the constant for the kernel in row `index` of a file's table. It does not read the table,
/// which would cost rustc time for each kernel of a build.
///
/// # Safety
///
/// `file` must describe its image correctly, and `Params` must be [`Dynamic`] or mirror that
/// kernel's parameters, since a launch passes arguments by those alone. `is_guarded` must say
/// whether `Safety` is [`Guarded`]. If it is, the row must be that of a twin which needs no `unsafe`.
#[doc(hidden)]
pub const unsafe fn kernel<Params, Safety>(
    file: &'static File,
    index: usize,
    is_guarded: bool,
) -> Kernel<Params, Safety> {
    let entry = Entry::new(file, index);
    Kernel { entry, needs_guards: is_guarded, params: PhantomData, safety: PhantomData }
}

/// Returns its argument. `launch!` calls this to get a simple type error for anything but a kernel.
#[doc(hidden)]
pub const fn kernel_of<Params, Safety>(kernel: Kernel<Params, Safety>) -> Kernel<Params, Safety> {
    kernel
}

/// Converts a constant kernel to the argument that the compile-time checks take.
#[doc(hidden)]
pub const fn known<Params, Safety>(kernel: Kernel<Params, Safety>) -> Option<Kernel> {
    Some(kernel.erase())
}

/// Makes a file's list `KERNELS`. If a kernel has a twin that needs no `unsafe`, the list holds
/// that twin instead. `has_twins` is false for a file without twins, which spares rustc the search
/// for them.
///
/// # Safety
///
/// `file` must describe its image correctly, and have at least `N` kernels.
#[doc(hidden)]
pub const unsafe fn all_kernels<const N: usize>(
    file: &'static File,
    has_twins: bool,
) -> [Kernel; N] {
    let mut kernels = [Kernel::of(Entry::new(file, 0)); N];
    let mut index = 0;
    while index < N {
        kernels[index].entry.index = index;
        if has_twins && let Some(twin) = kernels[index].entry.safe_twin() {
            kernels[index].entry = twin;
        }
        index += 1;
    }
    kernels
}

/// Loads every kernel that has code for the context's GPU. If none has, it tries them all, so that
/// the caller gets an error that says why.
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
