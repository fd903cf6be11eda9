//! [`Build`], the type through which a build script configures and runs a build.

use crate::pipeline;
use std::path::Path;
use std::sync::Mutex;
use warpsmith_base::emit::{failure, watch};
use warpsmith_base::gpus::Gpus;
use warpsmith_base::settings::{
    CudaRuntime, FileOptions, FileRule, HeaderLibrary, Output, Settings, Source,
};
use warpsmith_base::targets::Targets;
use warpsmith_base::toolkit::{self, Toolkit};
use warpsmith_base::util::error::{Error, ErrorKind};
use warpsmith_base::util::memo::lock;
use warpsmith_base::world::World;
use warpsmith_base::world::console::Console;
use warpsmith_base::world::environment::Environment;

/// The machine's GPUs. All builds of a script share this, so the machine is surveyed only once.
static GPUS: Gpus = Gpus::new();
/// The names of the script's builds that have succeeded so far.
static BUILT: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// A set of CUDA files, and the settings with which to compile them.
///
/// Add files, change the settings that you need, and call [`compile`](Self::compile). Relative
/// paths start at the crate's folder. The setters never fail: `compile` reports a setting that is
/// wrong.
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
    /// Creates a build with no files and the default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds one source file, which may be one that the script has generated.
    ///
    /// The file's bindings go into a Rust module that is named after its stem.
    pub fn file(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.settings.sources.push(Source::File(path.as_ref().to_owned()));
        self
    }

    /// Adds several source files, as [`file`](Self::file) does for one.
    pub fn files<P: AsRef<Path>>(&mut self, paths: impl IntoIterator<Item = P>) -> &mut Self {
        for path in paths {
            self.file(path);
        }
        self
    }

    /// Adds every `.cu` file in a folder and its subfolders.
    ///
    /// Each subfolder becomes a Rust module. Hidden files and folders are skipped.
    pub fn dir(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.settings.sources.push(Source::Folder(folder.as_ref().to_owned()));
        self
    }

    /// Leaves out the files that match a glob, such as `moe_*.cu`, `old` or `kernels/**/test_*`.
    ///
    /// The glob may match the file itself or a folder that contains it. It is compared with that
    /// file's or folder's name, and with every tail of its path within the crate.
    pub fn exclude(&mut self, glob: &str) -> &mut Self {
        self.settings.excludes.push(glob.to_owned());
        self
    }

    /// Sets options for only the files that match a glob.
    ///
    /// The glob is matched as for [`exclude`](Self::exclude). [`FileOptions`] lists the options,
    /// and has an example.
    pub fn for_files(
        &mut self,
        glob: &str,
        set: impl FnOnce(&mut FileOptions) -> &mut FileOptions,
    ) -> &mut Self {
        let mut options = FileOptions::default();
        set(&mut options);
        self.settings.per_file.push(FileRule { glob: glob.to_owned(), options });
        self
    }

    /// Adds a folder in which to look for headers.
    pub fn include(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.settings.common.include(folder);
        self
    }

    /// Adds the header folders that an environment variable lists, such as the `DEP_FOO_INCLUDE` of
    /// a `-sys` crate.
    ///
    /// The build fails if the variable is not set.
    pub fn include_env(&mut self, variable: &str) -> &mut Self {
        self.settings.header_libraries.push(HeaderLibrary::Variable(variable.to_owned()));
        self
    }

    /// Adds CUTLASS's headers, and the flag `--expt-relaxed-constexpr` that they need.
    ///
    /// The headers are looked for in `CUTLASS_DIR`, then in `CUTLASS_PATH`, and then in the
    /// `DEP_*_INCLUDE` variables of the crate's dependencies.
    pub fn cutlass(&mut self) -> &mut Self {
        self.settings.header_libraries.push(HeaderLibrary::Cutlass { default: None });
        self
    }

    /// Adds CUTLASS as [`cutlass`](Self::cutlass) does, but takes it from `folder` unless
    /// `CUTLASS_DIR` or `CUTLASS_PATH` is set.
    pub fn cutlass_at(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.settings
            .header_libraries
            .push(HeaderLibrary::Cutlass { default: Some(folder.as_ref().to_owned()) });
        self
    }

    /// Defines a preprocessor macro, with a value or with `None`.
    ///
    /// The value reaches the compiler unchanged, including any commas and quotes.
    pub fn define<'a>(&mut self, name: &str, value: impl Into<Option<&'a str>>) -> &mut Self {
        self.settings.common.define(name, value);
        self
    }

    /// Adds one argument to nvcc's command line, such as `"-std=c++17"`.
    ///
    /// Arguments that choose targets or outputs are refused, and the error names the method to use
    /// instead.
    pub fn flag(&mut self, flag: impl AsRef<str>) -> &mut Self {
        self.settings.common.flag(flag);
        self
    }

    /// Sets the default targets, such as `"80;90"`. The variable `WARPSMITH_ARCHS` overrides them.
    pub fn archs(&mut self, list: &str) -> &mut Self {
        self.settings.archs = Some(list.to_owned());
        self
    }

    /// Declares that the code needs at least this compute capability, written as 80 for 8.0. Lower
    /// targets are left out.
    pub fn min_arch(&mut self, number: u32) -> &mut Self {
        self.settings.common.min_arch(number);
        self
    }

    /// Declares that the code works only on the targets in this list. Other targets are left out.
    ///
    /// A target with a suffix replaces the plain one: with `"90a"`, a build for 90 compiles for
    /// 90a.
    pub fn only_archs(&mut self, list: &str) -> &mut Self {
        self.settings.common.only_archs(list);
        self
    }

    /// Instantiates a kernel template in each file that declares it.
    ///
    /// The kernel's Rust constant is named after the instance: `"reduce<float, 256>"` becomes
    /// `reduce_float_256`.
    pub fn instantiate(&mut self, instance: &str) -> &mut Self {
        self.settings.common.instantiate(instance);
        self
    }

    /// Instantiates a kernel template as [`instantiate`](Self::instantiate) does, and names its
    /// Rust constant `rust_name`.
    pub fn instantiate_as(&mut self, instance: &str, rust_name: &str) -> &mut Self {
        self.settings.common.instantiate_as(instance, rust_name);
        self
    }

    /// Makes a C++ macro, `constexpr` or enumerator available as a Rust constant.
    ///
    /// The constant appears in the module of each file that defines it, without its namespaces:
    /// `"ns::TILE"` becomes `TILE`. An integer becomes a `usize`, or an `i64` if it is negative.
    ///
    /// The build fails if no file defines the name, or if its value differs between the targets of
    /// one file.
    pub fn constant(&mut self, name: &str) -> &mut Self {
        self.settings.common.constant(name);
        self
    }

    /// Makes any C++ constant expression, such as `"sizeof(Stage<TILE>)"`, available as the Rust
    /// constant `rust_name`. In all else it works as [`constant`](Self::constant) does.
    pub fn constant_as(&mut self, expression: &str, rust_name: &str) -> &mut Self {
        self.settings.common.constant_as(expression, rust_name);
        self
    }

    /// Chooses whether likely mistakes are errors, which they are by default.
    ///
    /// For code that you do not own, `strict(false)` allows the following:
    ///
    /// - A launch without `cooperative` of a kernel that synchronizes its grid.
    /// - A launch with a constant `shared` of 0 of a kernel that has an `extern __shared__` array.
    /// - A launch of a kernel that a preprocessor conditional left empty.
    /// - In a static library, a `<<<>>>` launch with constant sizes that its kernel would refuse.
    ///   This becomes a warning.
    /// - A type whose layout differs between targets. This becomes a warning too.
    ///
    /// The setting changes no type in the bindings.
    pub fn strict(&mut self, enabled: bool) -> &mut Self {
        self.settings.common.strict(enabled);
        self
    }

    /// Adds bounds checks to the kernels, so that `launch!` needs no `unsafe`. It is off by
    /// default.
    ///
    /// Each kernel gets a guarded copy, which compares every address that it accesses with the
    /// buffers that it was passed. A kernel that cannot be guarded stays as it is, and its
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

    /// Records source lines in the device code for profilers, with nvcc's `-lineinfo`.
    ///
    /// It is off by default in every Cargo profile.
    pub fn line_info(&mut self, enabled: bool) -> &mut Self {
        self.settings.common.line_info(enabled);
        self
    }

    /// Compiles device code for a debugger, with nvcc's `-G`. Such code is slow and uses more
    /// registers.
    ///
    /// It is off by default in every Cargo profile.
    pub fn device_debug(&mut self, enabled: bool) -> &mut Self {
        self.settings.common.device_debug(enabled);
        self
    }

    /// Uses faster but less exact mathematics, with nvcc's `--use_fast_math`.
    ///
    /// It is off by default in every Cargo profile.
    pub fn fast_math(&mut self, enabled: bool) -> &mut Self {
        self.settings.common.fast_math(enabled);
        self
    }

    /// Compiles each file whole, in one run of the compiler, which gives exactly the code of plain
    /// nvcc.
    ///
    /// By default, a large file is optimized in *shards* of a few kernels each. Shards use all
    /// cores, and are cached one by one. But nvcc's optimizer can treat a kernel differently
    /// depending on the other kernels that it sees, so the last bits of a floating-point result may
    /// differ from those of plain nvcc.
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

    /// Shortens compile times by optimizing less, for use while you edit kernels.
    ///
    /// It passes `-Ofc=max` to nvcc, which needs CUDA 12.9 or later. The variable
    /// `WARPSMITH_FAST_COMPILE` overrides this setting.
    pub fn fast_compile(&mut self, enabled: bool) -> &mut Self {
        self.settings.fast_compile = enabled;
        self
    }

    /// Splits each fat binary into small images, so that after an edit only the kernels that
    /// changed are assembled again.
    ///
    /// The `IMAGE` in a file's bindings then holds only PTX. The variable `WARPSMITH_INCREMENTAL`
    /// overrides this setting.
    pub fn incremental(&mut self, enabled: bool) -> &mut Self {
        self.settings.incremental = enabled;
        self
    }

    /// Links the device code of all files, with nvcc's `-rdc`. Device code can then call functions
    /// in other files, and launch kernels itself.
    ///
    /// Linked code contains no PTX, so it runs only on the chosen targets.
    pub fn device_link(&mut self, enabled: bool) -> &mut Self {
        self.settings.device_link = enabled;
        self
    }

    /// Runs at most this many compilers at once, even where Cargo's `-j` allows more.
    pub fn max_jobs(&mut self, jobs: usize) -> &mut Self {
        self.settings.max_jobs = Some(jobs);
        self
    }

    /// Chooses whether to make fat binaries (the default), PTX texts or a static library.
    pub fn output(&mut self, output: Output) -> &mut Self {
        self.settings.output = output;
        self
    }

    /// Chooses how a static library links the CUDA runtime. The default is to link it statically.
    pub fn cuda_runtime(&mut self, runtime: CudaRuntime) -> &mut Self {
        self.settings.cuda_runtime = Some(runtime);
        self
    }

    /// Links one of the toolkit's libraries, such as `"cublas"`, for the host code of a static
    /// library.
    ///
    /// If the toolkit lacks the library, `cargo warpsmith toolkit install --with cublas` adds it.
    ///
    /// `cargo run` and `cargo test` find the shared library by themselves. A program that is
    /// started in another way needs it on the loader's path. To link the library's static archive
    /// instead, give a name such as `"cublas_static"`.
    pub fn link_library(&mut self, name: &str) -> &mut Self {
        self.settings.libraries.push(name.to_owned());
        self
    }

    /// Names a file that stores the kernels' metadata, so that the crate type-checks without CUDA.
    /// Commit the file with the crate.
    ///
    /// A build writes the file only when `WARPSMITH_UPDATE_SNAPSHOT=1` is set. Other builds warn if
    /// it is out of date.
    ///
    /// The bindings are made from the snapshot on docs.rs, when `WARPSMITH_CHECK_ONLY=1` is set,
    /// and where no toolkit is found. The crate then compiles, but each launch returns an error.
    pub fn snapshot(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.settings.snapshot = Some(path.as_ref().to_owned());
        self
    }

    /// Finds the toolkit that [`compile`](Self::compile) would use.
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
    /// - [`ErrorKind::NoToolkit`] if no toolkit is found, even if the build has a snapshot.
    /// - [`ErrorKind::Toolkit`] if `NVCC`, `CUDA_HOME`, `CUDA_PATH` or `CUDA_ROOT` names a toolkit
    ///   that cannot be used.
    pub fn toolkit(&self) -> Result<Toolkit, Error> {
        in_build_script(toolkit::find)
    }

    /// Returns the targets that [`compile`](Self::compile) would build for.
    ///
    /// The build's [`min_arch`](Self::min_arch) and [`only_archs`](Self::only_archs) are already
    /// applied. If the bindings would come from the snapshot, these are the snapshot's targets.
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
    /// - The errors of [`toolkit`](Self::toolkit), unless the snapshot takes the toolkit's place.
    /// - [`ErrorKind::Input`] if a list of targets is malformed, or names a target that the toolkit
    ///   cannot build.
    pub fn targets(&self) -> Result<Targets, Error> {
        in_build_script(|world| pipeline::choose_targets(&self.settings, world, &GPUS))
    }

    /// Compiles the files and writes their bindings. It also tells Cargo what to link, and when to
    /// run the script again.
    ///
    /// The crate passes `name` to `include_kernels!`. It is also the name of a static library.
    ///
    /// ```no_run
    /// warpsmith_build::Build::new().dir("kernels").compile("kernels");
    /// ```
    ///
    /// # Errors
    ///
    /// On any error of [`try_compile`](Self::try_compile), this method ends the script, and the
    /// crate's build fails with the cause and a remedy. If the crate has `include_kernels!(name)`,
    /// rustc reports the CUDA compiler's errors at that line, so editors show them too.
    pub fn compile(&self, name: &str) {
        if let Err(error) = self.try_compile(name) {
            std::process::exit(failure::report(&error, name, &lock(&BUILT), &script_world()));
        }
    }

    /// Compiles the files as [`compile`](Self::compile) does, but returns an error instead of
    /// ending the script.
    ///
    /// The script may continue after an error. Cargo runs it again once the cause may have gone.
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

fn script_world() -> World {
    World { env: Environment::of_process(), console: Console::Cargo }
}

/// Runs `work` with the process's environment, and then tells Cargo which variables it read.
fn in_build_script<T>(work: impl FnOnce(&World) -> Result<T, Error>) -> Result<T, Error> {
    let world = script_world();
    let result = work(&world);
    match result.as_ref().map_err(Error::kind) {
        // A script may continue without kernels. It must then run again once a toolkit appears.
        Err(ErrorKind::NoToolkit) => watch::for_a_toolkit(&world),
        // The script runs again in any case, and Cargo would print the long list of variables above
        // the compiler's error.
        Err(ErrorKind::Compile) => return result,
        _ => {}
    }
    world.watch_settings();
    result
}
