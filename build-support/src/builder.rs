//! The settings of a build, as a script gives them.

use crate::context::Context;
use crate::memo::lock;
use crate::{Error, FileOptions, Targets, Toolkit, pipeline, toolkit};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// What a build makes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Output {
    /// One fat binary per file, and bindings. Nothing is linked.
    #[default]
    Fatbin,
    /// One PTX text per file, for the lowest target, and bindings that also have it as `PTX`.
    Ptx,
    /// A static library with the host code too, linked into the crate. There are no bindings.
    StaticLib,
}

/// How a [static library](Output::StaticLib) links the CUDA runtime.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CudaRuntime {
    /// Into the program, which then needs only the driver.
    #[default]
    Static,
    /// As `libcudart`, which must be found when the program starts.
    Shared,
}

#[derive(Clone, Debug)]
pub(crate) enum Source {
    File(PathBuf),
    Folder(PathBuf),
}

/// Headers whose place the person building decides.
#[derive(Clone, Debug)]
pub(crate) enum HeaderLibrary {
    Variable(String),
    Cutlass { default: Option<PathBuf> },
}

/// One set of CUDA files, and how to compile them. Relative paths start at the crate's folder.
///
/// ```no_run
/// warpsmith_build::Build::new()
///     .dir("kernels")
///     .flag("-std=c++17")
///     .define("TILE", "16")
///     .for_files("hopper/*.cu", |file| file.only_archs("90a"))
///     .instantiate_as("reduce<float, 256>", "reduce_f32")
///     .compile("kernels");
/// ```
#[derive(Clone, Debug, Default)]
pub struct Build {
    pub(crate) sources: Vec<Source>,
    pub(crate) excludes: Vec<String>,
    pub(crate) common: FileOptions,
    pub(crate) per_file: Vec<(String, FileOptions)>,
    pub(crate) header_libraries: Vec<HeaderLibrary>,
    pub(crate) archs: Option<String>,
    pub(crate) max_jobs: Option<usize>,
    pub(crate) output: Output,
    pub(crate) cuda_runtime: Option<CudaRuntime>,
    pub(crate) device_link: bool,
    pub(crate) fast_compile: bool,
    pub(crate) snapshot: Option<PathBuf>,
}

impl Build {
    /// A build with no files.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a file, which may be a generated one. Its module is named after its stem.
    pub fn file(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.sources.push(Source::File(path.as_ref().to_owned()));
        self
    }

    /// Adds several files.
    pub fn files<P: AsRef<Path>>(&mut self, paths: impl IntoIterator<Item = P>) -> &mut Self {
        paths.into_iter().fold(self, Self::file)
    }

    /// Adds every `.cu` file in and below a folder, but for hidden ones. Subfolders become modules.
    pub fn dir(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.sources.push(Source::Folder(folder.as_ref().to_owned()));
        self
    }

    /// Leaves out files that match a glob, such as `moe_*.cu`, `old` or `kernels/**/test_*`.
    /// It may match a file or a folder, by its name or by any tail of its path in the crate.
    pub fn exclude(&mut self, glob: &str) -> &mut Self {
        self.excludes.push(glob.to_owned());
        self
    }

    /// Gives options of their own to the files that match a glob, read as for
    /// [`exclude`](Self::exclude).
    pub fn for_files(
        &mut self,
        glob: &str,
        set: impl FnOnce(&mut FileOptions) -> &mut FileOptions,
    ) -> &mut Self {
        let mut options = FileOptions::default();
        set(&mut options);
        self.per_file.push((glob.to_owned(), options));
        self
    }

    /// Adds a folder in which to look for headers.
    pub fn include(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.common.include(folder);
        self
    }

    /// Adds the header folders that a variable lists, such as a `-sys` crate's `DEP_FOO_INCLUDE`.
    /// The build fails if it is unset.
    pub fn include_env(&mut self, variable: &str) -> &mut Self {
        self.header_libraries.push(HeaderLibrary::Variable(variable.to_owned()));
        self
    }

    /// Adds CUTLASS's headers, from `CUTLASS_DIR`, `CUTLASS_PATH` or a dependency's
    /// `DEP_*_INCLUDE`, and the `--expt-relaxed-constexpr` that they need.
    pub fn cutlass(&mut self) -> &mut Self {
        self.header_libraries.push(HeaderLibrary::Cutlass { default: None });
        self
    }

    /// Like [`cutlass`](Self::cutlass), from this folder unless one of the two variables is set.
    pub fn cutlass_at(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.header_libraries
            .push(HeaderLibrary::Cutlass { default: Some(folder.as_ref().to_owned()) });
        self
    }

    /// Defines a macro. The value reaches the compiler as it is, commas and quotes included.
    pub fn define<'a>(&mut self, name: &str, value: impl Into<Option<&'a str>>) -> &mut Self {
        self.common.define(name, value);
        self
    }

    /// Adds one nvcc argument. Those that choose targets or outputs are refused, with the
    /// method to use in their place.
    pub fn flag(&mut self, flag: impl AsRef<str>) -> &mut Self {
        self.common.flag(flag);
        self
    }

    /// Sets the default targets, such as `"80;90"`. `WARPSMITH_ARCHS` overrides them.
    pub fn archs(&mut self, list: &str) -> &mut Self {
        self.archs = Some(list.to_owned());
        self
    }

    /// Says that the code needs at least this capability (80 for 8.0). Lower targets are left out.
    pub fn min_arch(&mut self, number: u32) -> &mut Self {
        self.common.min_arch(number);
        self
    }

    /// Says that the code suits only these targets. With `"90a"`, a chosen 90 becomes 90a.
    pub fn only_archs(&mut self, list: &str) -> &mut Self {
        self.common.only_archs(list);
        self
    }

    /// Instantiates a kernel template in each file that declares it. `"reduce<float, 256>"`
    /// becomes the constant `reduce_float_256`.
    pub fn instantiate(&mut self, instance: &str) -> &mut Self {
        self.common.instantiate(instance);
        self
    }

    /// Like [`instantiate`](Self::instantiate), with a name of your own for the constant.
    pub fn instantiate_as(&mut self, instance: &str, rust_name: &str) -> &mut Self {
        self.common.instantiate_as(instance, rust_name);
        self
    }

    /// Records source lines for profilers (`-lineinfo`). Off in every Cargo profile.
    pub fn line_info(&mut self, enabled: bool) -> &mut Self {
        self.common.line_info(enabled);
        self
    }

    /// Compiles device code for a debugger (`-G`), which makes it slow and costs registers.
    /// Off in every Cargo profile.
    pub fn device_debug(&mut self, enabled: bool) -> &mut Self {
        self.common.device_debug(enabled);
        self
    }

    /// Uses fast, less exact mathematics (`--use_fast_math`). Off in every Cargo profile.
    pub fn fast_math(&mut self, enabled: bool) -> &mut Self {
        self.common.fast_math(enabled);
        self
    }

    /// Compiles sooner and optimises less (`-Ofc=max`, from CUDA 12.9), for the edit loop.
    /// `WARPSMITH_FAST_COMPILE` overrides it.
    pub fn fast_compile(&mut self, enabled: bool) -> &mut Self {
        self.fast_compile = enabled;
        self
    }

    /// Links the device code of all files (`-rdc`), so that they can call each other and launch
    /// kernels themselves. Linked code has no PTX, so it runs only on the chosen targets.
    pub fn device_link(&mut self, enabled: bool) -> &mut Self {
        self.device_link = enabled;
        self
    }

    /// Runs at most this many compilers at once, even where Cargo's `-j` allows more.
    pub fn max_jobs(&mut self, jobs: usize) -> &mut Self {
        self.max_jobs = Some(jobs);
        self
    }

    /// Chooses what to make.
    pub fn output(&mut self, output: Output) -> &mut Self {
        self.output = output;
        self
    }

    /// Chooses how a static library links the CUDA runtime.
    pub fn cuda_runtime(&mut self, runtime: CudaRuntime) -> &mut Self {
        self.cuda_runtime = Some(runtime);
        self
    }

    /// Names a file, to be committed, that holds the kernels' metadata.
    ///
    /// Where there is no toolkit, on docs.rs, and with `WARPSMITH_CHECK_ONLY=1`, the bindings are
    /// made from it: the crate type-checks, and a launch returns an error. The file is written only
    /// when `WARPSMITH_UPDATE_SNAPSHOT=1` is set, and a build warns if it is out of date.
    pub fn snapshot(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.snapshot = Some(path.as_ref().to_owned());
        self
    }

    /// The toolkit that [`compile`](Self::compile) would use.
    pub fn toolkit(&self) -> Result<Toolkit, Error> {
        in_build_script(toolkit::find)
    }

    /// The targets that [`compile`](Self::compile) would use, after the build's `min_arch` and
    /// `only_archs`. Where the snapshot stands in for the toolkit, they are the snapshot's.
    pub fn targets(&self) -> Result<Targets, Error> {
        in_build_script(|context| pipeline::choose_targets(self, context))
    }

    /// Builds, or prints the error and ends the script. `name` is what `include_kernels!` takes,
    /// or the static library's name.
    pub fn compile(&self, name: &str) {
        if let Err(error) = self.try_compile(name) {
            eprintln!("\nerror: {error}\n");
            std::process::exit(1);
        }
    }

    /// Like [`compile`](Self::compile), but returns the error.
    pub fn try_compile(&self, name: &str) -> Result<(), Error> {
        static BUILT: Mutex<Vec<String>> = Mutex::new(Vec::new());
        if lock(&BUILT).iter().any(|built| built == name) {
            let message = format!("a second build named {name:?} would overwrite the first");
            return Err(Error::input(message).help("give each `.compile(..)` a name of its own"));
        }
        in_build_script(|context| pipeline::run(self, name, context))?;
        lock(&BUILT).push(name.to_owned());
        Ok(())
    }
}

fn in_build_script<T>(work: impl FnOnce(&Context) -> Result<T, Error>) -> Result<T, Error> {
    let context = Context::of_build_script();
    let result = work(&context);
    if result.as_ref().is_err_and(|error| error.kind() == crate::ErrorKind::NoToolkit) {
        // A script may go on without kernels, and must then run again once a toolkit appears.
        crate::watch::for_a_toolkit(&context);
    }
    context.watch_settings();
    result
}
