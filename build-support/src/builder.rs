//! The front door: what a build script calls.

use crate::emit::{failure, watch};
use crate::gpus::Gpus;
use crate::pipeline;
use crate::settings::{CudaRuntime, FileOptions, HeaderLibrary, Output, Settings, Source};
use crate::targets::Targets;
use crate::toolkit::{self, Toolkit};
use crate::util::error::{Error, ErrorKind};
use crate::util::memo::lock;
use crate::world::World;
use crate::world::console::Console;
use crate::world::environment::Environment;
use std::path::Path;
use std::sync::Mutex;

/// Shared by all builds of a script.
static GPUS: Gpus = Gpus::new();
/// The names of those that have succeeded.
static BUILT: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// One set of CUDA files, and how to compile them. Relative paths start at the crate's folder.
///
/// No setting fails by itself: a wrong one is an error of [`compile`](Self::compile).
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
    pub(crate) settings: Settings,
}

impl Build {
    /// A build with no files.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a file, which may be a generated one. Its module is named after its stem.
    pub fn file(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.settings.sources.push(Source::File(path.as_ref().to_owned()));
        self
    }

    /// Adds several files.
    pub fn files<P: AsRef<Path>>(&mut self, paths: impl IntoIterator<Item = P>) -> &mut Self {
        for path in paths {
            self.file(path);
        }
        self
    }

    /// Adds every `.cu` file in and below a folder, but for hidden ones. Subfolders become modules.
    pub fn dir(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.settings.sources.push(Source::Folder(folder.as_ref().to_owned()));
        self
    }

    /// Leaves out files that match a glob, such as `moe_*.cu`, `old` or `kernels/**/test_*`.
    /// It may match a file or a folder, by its name or by any tail of its path in the crate.
    pub fn exclude(&mut self, glob: &str) -> &mut Self {
        self.settings.excludes.push(glob.to_owned());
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
        self.settings.per_file.push((glob.to_owned(), options));
        self
    }

    /// Adds a folder in which to look for headers.
    pub fn include(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.settings.common.include(folder);
        self
    }

    /// Adds the header folders that a variable lists, such as a `-sys` crate's `DEP_FOO_INCLUDE`.
    /// The build fails if it is unset.
    pub fn include_env(&mut self, variable: &str) -> &mut Self {
        self.settings.header_libraries.push(HeaderLibrary::Variable(variable.to_owned()));
        self
    }

    /// Adds CUTLASS's headers, from `CUTLASS_DIR`, `CUTLASS_PATH` or a dependency's
    /// `DEP_*_INCLUDE`, and the `--expt-relaxed-constexpr` that they need.
    pub fn cutlass(&mut self) -> &mut Self {
        self.settings.header_libraries.push(HeaderLibrary::Cutlass { default: None });
        self
    }

    /// Like [`cutlass`](Self::cutlass), from this folder unless one of the two variables is set.
    pub fn cutlass_at(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.settings
            .header_libraries
            .push(HeaderLibrary::Cutlass { default: Some(folder.as_ref().to_owned()) });
        self
    }

    /// Defines a macro. The value reaches the compiler as it is, commas and quotes included.
    pub fn define<'a>(&mut self, name: &str, value: impl Into<Option<&'a str>>) -> &mut Self {
        self.settings.common.define(name, value);
        self
    }

    /// Adds one nvcc argument. Those that choose targets or outputs are refused, with the
    /// method to use in their place.
    pub fn flag(&mut self, flag: impl AsRef<str>) -> &mut Self {
        self.settings.common.flag(flag);
        self
    }

    /// Sets the default targets, such as `"80;90"`. `WARPSMITH_ARCHS` overrides them.
    pub fn archs(&mut self, list: &str) -> &mut Self {
        self.settings.archs = Some(list.to_owned());
        self
    }

    /// Says that the code needs at least this capability (80 for 8.0). Lower targets are left out.
    pub fn min_arch(&mut self, number: u32) -> &mut Self {
        self.settings.common.min_arch(number);
        self
    }

    /// Says that the code suits only these targets. With `"90a"`, a chosen 90 becomes 90a.
    pub fn only_archs(&mut self, list: &str) -> &mut Self {
        self.settings.common.only_archs(list);
        self
    }

    /// Instantiates a kernel template in each file that declares it. `"reduce<float, 256>"`
    /// becomes the constant `reduce_float_256`.
    pub fn instantiate(&mut self, instance: &str) -> &mut Self {
        self.settings.common.instantiate(instance);
        self
    }

    /// Like [`instantiate`](Self::instantiate), with a name of your own for the constant.
    pub fn instantiate_as(&mut self, instance: &str, rust_name: &str) -> &mut Self {
        self.settings.common.instantiate_as(instance, rust_name);
        self
    }

    /// Gives Rust a macro, `constexpr` or enumerator, in the module of each file that has it.
    /// `"ns::TILE"` becomes the constant `TILE`. An integer is a `usize`, or an `i64` if negative.
    ///
    /// The build fails if no file has it, or if it differs between a file's targets.
    pub fn constant(&mut self, name: &str) -> &mut Self {
        self.settings.common.constant(name);
        self
    }

    /// Like [`constant`](Self::constant), for any constant expression, such as
    /// `"sizeof(Stage<TILE>)"`.
    pub fn constant_as(&mut self, expression: &str, rust_name: &str) -> &mut Self {
        self.settings.common.constant_as(expression, rust_name);
        self
    }

    /// On by default. For code that you do not own, `strict(false)` allows these errors:
    ///
    /// - A launch without `cooperative` of a kernel that synchronizes its grid.
    /// - A constant `shared` of 0 for a kernel with an `extern __shared__` array.
    /// - A constant `<<<>>>` in a static library that its kernel refuses, and a type whose layout
    ///   differs between targets. These become warnings.
    /// - A launch of a kernel that a conditional left empty.
    ///
    /// It changes no type in the bindings.
    pub fn strict(&mut self, enabled: bool) -> &mut Self {
        self.settings.common.strict(enabled);
        self
    }

    /// Gives each kernel a twin that compares every address with the buffers that it was passed,
    /// so that `launch!` needs no `unsafe`. A kernel that cannot be guarded stays as it is, and its
    /// documentation says why.
    ///
    /// ```no_run
    /// warpsmith_build::Build::new()
    ///     .dir("kernels")
    ///     .guarded(true)
    ///     .for_files("hopper/*.cu", |file| file.guarded(false))
    ///     .compile("kernels");
    /// ```
    pub fn guarded(&mut self, enabled: bool) -> &mut Self {
        self.settings.common.guarded(enabled);
        self
    }

    /// Records source lines for profilers (`-lineinfo`). Off in every Cargo profile.
    pub fn line_info(&mut self, enabled: bool) -> &mut Self {
        self.settings.common.line_info(enabled);
        self
    }

    /// Compiles device code for a debugger (`-G`), which makes it slow and costs registers.
    /// Off in every Cargo profile.
    pub fn device_debug(&mut self, enabled: bool) -> &mut Self {
        self.settings.common.device_debug(enabled);
        self
    }

    /// Uses fast, less exact mathematics (`--use_fast_math`). Off in every Cargo profile.
    pub fn fast_math(&mut self, enabled: bool) -> &mut Self {
        self.settings.common.fast_math(enabled);
        self
    }

    /// Compiles each file in one run, which gives exactly the code of plain nvcc.
    ///
    /// By default a large file is optimized in shards of a few kernels, which use all cores and are
    /// cached one by one. nvcc's optimizer can treat a kernel differently beside other kernels, so
    /// the last bits of a floating-point result may then differ from plain nvcc's.
    ///
    /// ```no_run
    /// warpsmith_build::Build::new()
    ///     .dir("kernels")
    ///     .for_files("reference/*.cu", |file| file.whole_files(true))
    ///     .compile("kernels");
    /// ```
    pub fn whole_files(&mut self, enabled: bool) -> &mut Self {
        self.settings.common.whole_files(enabled);
        self
    }

    /// Compiles sooner and optimises less (`-Ofc=max`, from CUDA 12.9), for the edit loop.
    /// `WARPSMITH_FAST_COMPILE` overrides it.
    pub fn fast_compile(&mut self, enabled: bool) -> &mut Self {
        self.settings.fast_compile = enabled;
        self
    }

    /// Gives the kernels of a fat binary small images of their own, so that an edit assembles only
    /// what it changed. A file's `IMAGE` then holds only PTX. `WARPSMITH_INCREMENTAL` overrides it.
    pub fn incremental(&mut self, enabled: bool) -> &mut Self {
        self.settings.incremental = enabled;
        self
    }

    /// Links the device code of all files (`-rdc`), so that they can call each other and launch
    /// kernels themselves. Linked code has no PTX, so it runs only on the chosen targets.
    pub fn device_link(&mut self, enabled: bool) -> &mut Self {
        self.settings.device_link = enabled;
        self
    }

    /// Runs at most this many compilers at once, even where Cargo's `-j` allows more.
    pub fn max_jobs(&mut self, jobs: usize) -> &mut Self {
        self.settings.max_jobs = Some(jobs);
        self
    }

    /// Chooses what to make.
    pub fn output(&mut self, output: Output) -> &mut Self {
        self.settings.output = output;
        self
    }

    /// Chooses how a static library links the CUDA runtime.
    pub fn cuda_runtime(&mut self, runtime: CudaRuntime) -> &mut Self {
        self.settings.cuda_runtime = Some(runtime);
        self
    }

    /// Links one of the toolkit's libraries for a static library's host code, such as `"cublas"`.
    /// `cargo warpsmith toolkit install --with cublas` adds it to a toolkit that lacks it.
    ///
    /// `cargo run` and `cargo test` find a shared library by themselves. A program that is started
    /// another way needs it on the loader's path. A name such as `"cublas_static"` links the archive.
    pub fn link_library(&mut self, name: &str) -> &mut Self {
        self.settings.libraries.push(name.to_owned());
        self
    }

    /// Names a file, to be committed, that holds the kernels' metadata.
    ///
    /// Where there is no toolkit, on docs.rs, and with `WARPSMITH_CHECK_ONLY=1`, the bindings are
    /// made from it: the crate type-checks, and a launch returns an error. The file is written only
    /// when `WARPSMITH_UPDATE_SNAPSHOT=1` is set, and a build warns if it is out of date.
    pub fn snapshot(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.settings.snapshot = Some(path.as_ref().to_owned());
        self
    }

    /// The toolkit that [`compile`](Self::compile) would use.
    ///
    /// ```no_run
    /// # fn main() -> Result<(), warpsmith_build::Error> {
    /// let mut build = warpsmith_build::Build::new();
    /// if build.dir("kernels").toolkit()?.version().major < 13 {
    ///     build.exclude("needs_cuda_13.cu");
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NoToolkit`] if none is found, even where a snapshot could stand in.
    /// [`ErrorKind::Toolkit`] if `NVCC`, `CUDA_HOME`, `CUDA_PATH` or `CUDA_ROOT` names one that
    /// cannot be used.
    pub fn toolkit(&self) -> Result<Toolkit, Error> {
        in_build_script(toolkit::find)
    }

    /// The targets that [`compile`](Self::compile) would use, after the build's `min_arch` and
    /// `only_archs`. Where the snapshot stands in for the toolkit, they are the snapshot's.
    ///
    /// ```no_run
    /// # fn main() -> Result<(), warpsmith_build::Error> {
    /// let mut build = warpsmith_build::Build::new();
    /// if build.dir("kernels").targets()?.all_at_least(80) {
    ///     build.define("USE_BF16", None);
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`toolkit`](Self::toolkit), unless the snapshot stands in. [`ErrorKind::Input`] for
    /// a list that is malformed, or that the toolkit cannot build.
    pub fn targets(&self) -> Result<Targets, Error> {
        in_build_script(|world| pipeline::choose_targets(&self.settings, world, &GPUS))
    }

    /// Compiles the files, and tells Cargo what to link and when to run the script again. `name`
    /// is what `include_kernels!` takes, and a static library's name.
    ///
    /// ```no_run
    /// warpsmith_build::Build::new().dir("kernels").compile("kernels");
    /// ```
    ///
    /// # Errors
    ///
    /// On any error of [`try_compile`](Self::try_compile), it ends the script, and the crate's build
    /// fails with the cause and the remedy. Where the crate has `include_kernels!(name)`, the compiler's
    /// errors appear there as rustc's own, which editors show too.
    pub fn compile(&self, name: &str) {
        if let Err(error) = self.try_compile(name) {
            std::process::exit(failure::report(&error, name, &lock(&BUILT), &of_script()));
        }
    }

    /// Like [`compile`](Self::compile), but returns the error. A script may go on after one, and
    /// Cargo runs it again once the cause may have gone.
    ///
    /// ```no_run
    /// use warpsmith_build::{Build, ErrorKind};
    ///
    /// # fn main() -> Result<(), warpsmith_build::Error> {
    /// match Build::new().dir("kernels").try_compile("kernels") {
    ///     Err(error) if error.kind() != ErrorKind::NoToolkit => return Err(error),
    ///     built => warpsmith_build::cfg("has_kernels", built.is_ok()),
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    ///
    /// | [`ErrorKind`] | When |
    /// |---|---|
    /// | `NoToolkit` | No toolkit is found, and the build has no [`snapshot`](Self::snapshot) |
    /// | `Toolkit` | The toolkit or the host compiler cannot be used |
    /// | `Input` | A setting, variable or snapshot is wrong, or the script has used `name` before |
    /// | `Compile` | The compiler refuses the code, or a kernel's signature or a constant differs between targets |
    /// | `Io` | A file cannot be read or written |
    pub fn try_compile(&self, name: &str) -> Result<(), Error> {
        if lock(&BUILT).iter().any(|built| built == name) {
            let message = format!("a second build named {name:?} would overwrite the first");
            return Err(Error::input(message).help("give each `.compile(..)` a name of its own"));
        }
        in_build_script(|world| pipeline::run(&self.settings, name, world, &GPUS))?;
        lock(&BUILT).push(name.to_owned());
        Ok(())
    }
}

fn of_script() -> World {
    World { env: Environment::of_process(), console: Console::Cargo }
}

fn in_build_script<T>(work: impl FnOnce(&World) -> Result<T, Error>) -> Result<T, Error> {
    let world = of_script();
    let result = work(&world);
    match result.as_ref().map_err(Error::kind) {
        // A script may go on without kernels, and must then run again once a toolkit appears.
        Err(ErrorKind::NoToolkit) => watch::for_a_toolkit(&world),
        // It will run again in any case, and Cargo would print the many variables above the error.
        Err(ErrorKind::Compile) => return result,
        _ => {}
    }
    world.watch_settings();
    result
}
