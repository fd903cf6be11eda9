//! The settings that can differ from file to file.

use std::path::{Path, PathBuf};
use warpsmith_util::bytes::words;

/// Settings for some of a build's files, which
/// [`Build::for_files`](struct.Build.html#method.for_files) selects.
///
/// Each method corresponds to the method of [`Build`](struct.Build.html) with the same name, which
/// describes it in full. A method that adds something, such as a flag, adds to what the build has.
/// A method that takes a `bool` replaces the build's value.
///
/// ```no_run
/// warpsmith_build::Build::new()
///     .dir("kernels")
///     .for_files("*_bf16.cu", |file| file.min_arch(80).define("TILE", "64"))
///     .compile("kernels");
/// ```
#[derive(Clone, Debug, Default)]
pub struct FileOptions {
    pub(crate) includes: Vec<PathBuf>,
    pub(crate) defines: Vec<(String, Option<String>)>,
    pub(crate) flags: Vec<String>,
    pub(crate) instances: Vec<Instance>,
    pub(crate) constants: Vec<NamedConstant>,
    strict: Option<bool>,
    pub(crate) guarded: Option<bool>,
    pub(crate) min_arch: Option<u32>,
    pub(crate) only_archs: Option<String>,
    pub(crate) line_info: Option<bool>,
    pub(crate) device_debug: Option<bool>,
    pub(crate) fast_math: Option<bool>,
    pub(crate) whole_files: Option<bool>,
}

/// A kernel template's instance that the build script asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instance {
    /// The instance in C++, such as `reduce<float, 256>`.
    pub expression: String,
    /// The name that `instantiate_as` gave it.
    pub rust_name: Option<String>,
}

impl Instance {
    /// The template's unqualified name: `reduce` in `ns::reduce<float>`.
    pub fn template(&self) -> Option<&str> {
        let (qualified, _) = self.expression.trim().strip_suffix('>')?.split_once('<')?;
        words(qualified).next_back()
    }

    /// The made-up file name that the compiler's messages about this instance show.
    pub fn place(&self) -> String {
        format!("instantiate({})", self.expression.replace(['"', '\\'], "'"))
    }
}

/// A C++ constant that the build script asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedConstant {
    pub expression: String,
    pub rust_name: String,
}

impl FileOptions {
    /// Adds a folder in which to look for headers.
    pub fn include(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.includes.push(folder.as_ref().to_owned());
        self
    }

    /// Defines a preprocessor macro. It replaces any macro of that name that the build defines.
    pub fn define<'a>(&mut self, name: &str, value: impl Into<Option<&'a str>>) -> &mut Self {
        self.defines.retain(|(defined, _)| defined != name);
        self.defines.push((name.to_owned(), value.into().map(str::to_owned)));
        self
    }

    /// Adds one argument to nvcc's command line.
    pub fn flag(&mut self, flag: impl AsRef<str>) -> &mut Self {
        self.flags.push(flag.as_ref().to_owned());
        self
    }

    /// Instantiates a kernel template, such as `"reduce<float, 256>"`.
    pub fn instantiate(&mut self, instance: &str) -> &mut Self {
        self.instances.push(Instance { expression: instance.to_owned(), rust_name: None });
        self
    }

    /// Instantiates a kernel template, and names its Rust constant `rust_name`.
    pub fn instantiate_as(&mut self, instance: &str, rust_name: &str) -> &mut Self {
        self.instances.push(Instance {
            expression: instance.to_owned(),
            rust_name: Some(rust_name.to_owned()),
        });
        self
    }

    /// Makes a C++ macro, `constexpr` or enumerator available as a Rust constant.
    pub fn constant(&mut self, name: &str) -> &mut Self {
        self.constant_as(name, name.rsplit("::").next().unwrap_or_default().trim())
    }

    /// Makes any C++ constant expression available as the Rust constant `rust_name`.
    pub fn constant_as(&mut self, expression: &str, rust_name: &str) -> &mut Self {
        let constant = NamedConstant { expression: expression.into(), rust_name: rust_name.into() };
        if !self.constants.contains(&constant) {
            self.constants.push(constant);
        }
        self
    }

    /// Chooses whether likely mistakes are errors.
    /// [`Build::strict`](struct.Build.html#method.strict) lists them.
    pub fn strict(&mut self, enabled: bool) -> &mut Self {
        self.strict = Some(enabled);
        self
    }

    pub(crate) fn is_strict(&self) -> bool {
        self.strict.unwrap_or(true)
    }

    /// Adds bounds checks to the kernels, so that `launch!` needs no `unsafe`.
    pub fn guarded(&mut self, enabled: bool) -> &mut Self {
        self.guarded = Some(enabled);
        self
    }

    /// Leaves out the targets below this compute capability, written as 80 for 8.0. If the build
    /// has a minimum too, the higher one applies.
    pub fn min_arch(&mut self, number: u32) -> &mut Self {
        self.min_arch = Some(number);
        self
    }

    /// Leaves out the targets that are not in this list. The list replaces that of the build.
    pub fn only_archs(&mut self, list: &str) -> &mut Self {
        self.only_archs = Some(list.to_owned());
        self
    }

    /// Records source lines in the device code for profilers.
    pub fn line_info(&mut self, enabled: bool) -> &mut Self {
        self.line_info = Some(enabled);
        self
    }

    /// Compiles device code for a debugger.
    pub fn device_debug(&mut self, enabled: bool) -> &mut Self {
        self.device_debug = Some(enabled);
        self
    }

    /// Uses faster but less exact mathematics.
    pub fn fast_math(&mut self, enabled: bool) -> &mut Self {
        self.fast_math = Some(enabled);
        self
    }

    /// Compiles each file whole, which gives exactly the code of plain nvcc.
    /// [`Build::whole_files`](struct.Build.html#method.whole_files) explains the difference.
    pub fn whole_files(&mut self, enabled: bool) -> &mut Self {
        self.whole_files = Some(enabled);
        self
    }

    /// Applies the options of a `for_files` rule on top of these.
    pub(crate) fn overlay(&mut self, specific: &Self) {
        self.includes.extend_from_slice(&specific.includes);
        self.flags.extend_from_slice(&specific.flags);
        self.instances.extend_from_slice(&specific.instances);
        for (name, value) in &specific.defines {
            self.define(name, value.as_deref());
        }
        for NamedConstant { expression, rust_name } in &specific.constants {
            self.constant_as(expression, rust_name);
        }
        self.strict = specific.strict.or(self.strict);
        self.guarded = specific.guarded.or(self.guarded);
        self.min_arch = self.min_arch.max(specific.min_arch);
        self.only_archs = specific.only_archs.clone().or(self.only_archs.take());
        self.line_info = specific.line_info.or(self.line_info);
        self.device_debug = specific.device_debug.or(self.device_debug);
        self.fast_math = specific.fast_math.or(self.fast_math);
        self.whole_files = specific.whole_files.or(self.whole_files);
    }
}
