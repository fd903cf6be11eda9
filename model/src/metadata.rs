//! The types that describe a build: its files, kernels, variables, images and steps.

use crate::ffi::{Constant, DeclaredType, Definitions, FfiType, Function};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;
use warpsmith_arch::abi::{Param, Scalar};
use warpsmith_arch::guards::TwinSymbol;
use warpsmith_arch::{Code, CudaVersion, KernelLimits};
use warpsmith_util::digest::Digest;
use warpsmith_util::lists::listed;

/// Everything that is known about one build. A snapshot stores this without steps and images.
#[derive(Clone, Debug, PartialEq)]
pub struct Metadata {
    /// The kind of output that the build makes.
    pub product: Product,
    /// The version of the CUDA toolkit that compiled the build.
    pub toolkit: CudaVersion,
    /// The oldest driver, by its CUDA version, that loads the machine code.
    pub driver: CudaVersion,
    /// The codes that a file is compiled to, unless it has options of its own.
    pub codes: Vec<Code>,
    /// A digest of the build script's settings, which shows when a snapshot is stale.
    pub settings: Digest,
    /// The path and digest of each of the crate's own sources and headers. A changed digest shows
    /// that a snapshot is stale.
    pub inputs: Vec<(String, Digest)>,
    /// One module for each source file.
    pub modules: Vec<Module>,
    /// The runs of tools that the build needed.
    pub steps: Vec<Step>,
}

/// The kind of output that a build makes. The plan derives it from the settings `output` and
/// `device_link`, and later stages look only at this value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Product {
    /// A fat binary for each file.
    Fatbins,
    /// One fat binary, with the device code of all files linked.
    LinkedFatbin,
    /// A PTX text for each file.
    PtxTexts,
    /// A static library with an object for each file.
    Library,
    /// A static library with an object for each file, and one more with the linked device code of
    /// all files.
    LinkedLibrary,
}

impl Product {
    /// Whether the product is a static library. Rust then calls host functions, which launch the
    /// kernels.
    pub fn is_library(self) -> bool {
        matches!(self, Self::Library | Self::LinkedLibrary)
    }

    /// Whether the device code of all files is linked together. Such a product contains no PTX.
    pub fn links_device_code(self) -> bool {
        matches!(self, Self::LinkedFatbin | Self::LinkedLibrary)
    }
}

/// Everything that is known about one source file, which becomes one Rust module.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module {
    /// The file's path, relative to the crate's folder if it lies there.
    pub source: String,
    /// The folder names and the file stem from which the Rust module path is made.
    pub path: Vec<String>,
    /// The codes that the file is compiled to.
    pub codes: Vec<Code>,
    /// The image that holds the file's code. Device-linked modules share one image, and a build
    /// from a snapshot has none.
    pub image: Option<ImageFile>,
    /// In an incremental build, the small images that the bindings load. `image` then has only PTX.
    pub parts: Vec<Part>,
    /// The image that holds the file's twins, if they are not in `image` or `parts`.
    pub twin_image: Option<ImageFile>,
    /// The kernels that at least one of `codes` has, sorted by name.
    pub kernels: Vec<Kernel>,
    /// The kernels that exist only on targets which are not built, sorted by name. They have no
    /// variants.
    pub absent: Vec<Kernel>,
    /// The device variables, sorted by symbol.
    pub variables: Vec<Variable>,
    /// The structs, unions and enums that the kernels, variables and host functions use, directly
    /// or through fields.
    pub types: Definitions,
    /// The constants that the build script asked for and this file defines.
    pub constants: Vec<Constant>,
    /// The `extern "C"` host functions. Only the files of a static library have any.
    pub functions: Vec<Function>,
    /// The `///` comments in the source, by the C++ name of their item without template arguments.
    pub docs: BTreeMap<String, String>,
    /// Whether the setting `strict` holds for this file. It comes from the build script, even in a
    /// build from a snapshot.
    pub is_strict: bool,
    /// The guarded copies of the kernels, and the reasons why some have none.
    pub guards: Guards,
    /// The types whose definitions are still unknown. A probe (an extra run of nvcc's front end)
    /// must ask for them.
    pub declared_types: Vec<DeclaredType>,
    /// The symbols of all variables whose type may hold a pointer, including variables without a
    /// binding. The guards need this list. It is filled only in the module that the front end gives
    /// for one target, and not in the merged module.
    pub pointer_variables: Vec<String>,
}

/// The bounds checks of one file. A *twin* is the guarded copy of a kernel.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Guards {
    /// Whether the build script asked for guards, so that launches need no `unsafe`.
    pub are_safe: bool,
    /// Whether `WARPSMITH_GUARDS` is set, so that even an `unsafe` launch runs the twin.
    pub are_everywhere: bool,
    /// The variants of each twin, by the symbol of its original kernel.
    pub twins: BTreeMap<String, Vec<Variant>>,
    /// For each kernel that lacks a twin in some code, a clause that says why. The key is the
    /// kernel's symbol.
    pub refusals: BTreeMap<String, String>,
    /// The symbols of the kernels that have no twin in any code of this build, but would have one
    /// for another target. Their type must not depend on which targets were built.
    pub guarded_elsewhere: BTreeSet<String>,
    /// The names of variables and source files, by the numbers that stand for them in the alarm of
    /// a failed guard. A snapshot does not store them.
    pub places: BTreeMap<u32, String>,
}

/// A file of compiled code: a fat binary, a PTX text or an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImageFile {
    /// The file's name in the build's folder.
    pub name: String,
    /// The file's size in bytes.
    pub bytes: u64,
}

/// One of the small images of an incremental build, with some of a file's kernels and variables.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// The fat binary that holds the part.
    pub image: ImageFile,
    /// The symbols of the part's kernels and variables. A symbol that no part lists is looked up in
    /// the first part.
    pub symbols: Vec<String>,
}

/// A `__global__` function, or one instance of a template.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Kernel {
    /// The kernel's name in the image, which is mangled unless it is `extern "C"`.
    pub symbol: String,
    /// The kernel's C++ name, with namespaces and template arguments.
    pub name: String,
    /// The Rust name that the build script chose with `instantiate_as`.
    pub alias: Option<String>,
    /// The kernel's parameters. In a static library, the list is empty for an `extern "C"` kernel.
    pub parameters: Vec<Parameter>,
    /// One variant for each of the module's codes that has the kernel.
    pub variants: Vec<Variant>,
}

/// One parameter of a kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    /// The parameter's name, which is empty if the source gives none.
    pub name: String,
    /// The parameter's type in C++ syntax, for messages, documentation and the names of overloads.
    pub cpp_type: String,
    /// How Rust passes the parameter: as a number, a pointer or plain bytes.
    pub kind: Param,
    /// The parameter's type, if `kind` does not describe it fully, as for a struct. If Rust cannot
    /// name the type, this is [`FfiType::Unknown`] or a pointer to that.
    pub ffi_type: Option<FfiType>,
}

/// The properties that a kernel has in one code, such as `sm_90`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Variant {
    /// The machine code or PTX that these properties belong to.
    pub code: Code,
    /// The resources and attributes that limit the kernel's launches.
    pub limits: KernelLimits,
    /// The bytes of register spills (ptxas's "spill stores") in the kernel and in the functions
    /// that it calls.
    pub spilled: u32,
    /// Whether recursion, a call through a pointer or `alloca` may take more stack than `limits`
    /// reports.
    pub has_unbounded_stack: bool,
}

/// A `__device__`, `__constant__` or `__managed__` variable.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    /// The variable's name in the image.
    pub symbol: String,
    /// The variable's C++ name, with namespaces.
    pub name: String,
    /// The type of the variable, or of its elements if it is an array. It is `None` unless that
    /// type is a number or `bool` which Rust has.
    pub element: Option<Scalar>,
    /// The size of the variable in bytes, with all its elements.
    pub bytes: u64,
    /// The type of the variable's elements, if `element` does not describe it fully, as for a
    /// struct.
    pub ffi_type: Option<FfiType>,
}

/// One run of a tool. Work that came from the cache leaves no step.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// The kind of work that the tool did.
    pub stage: Stage,
    /// The source file that the tool worked on.
    pub source: String,
    /// The targets that the tool worked for, in words. It is empty if the step serves all targets.
    pub target: String,
    /// How long the tool ran.
    pub time: Duration,
}

/// The kinds of work that a [`Step`] can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Preprocessing a source and its headers into one text.
    Preprocess,
    /// Compiling the preprocessed text to the compiler's IR, or in one run to PTX.
    FrontEnd,
    /// Compiling the IR of a file, or of one of its shards, to PTX.
    Optimize,
    /// Checking that the toolkit can run `FrontEnd` and `Optimize` as separate steps.
    SelfTest,
    /// Adding guarded kernels to the PTX.
    Guard,
    /// Assembling PTX into machine code.
    Assemble,
    /// Linking the device code of several files.
    Link,
    /// Making a fat binary.
    Pack,
    /// Compiling device and host code into one object, for a static library.
    Object,
    /// Asking the front end about types, constants, host functions and their launches.
    Probe,
}

impl Stage {
    /// Every stage, in the order of declaration.
    pub const ALL: [Self; 10] = [
        Self::Preprocess,
        Self::FrontEnd,
        Self::Optimize,
        Self::SelfTest,
        Self::Guard,
        Self::Assemble,
        Self::Link,
        Self::Pack,
        Self::Object,
        Self::Probe,
    ];

    /// The name by which progress lines and reports call the stage.
    pub fn name(self) -> &'static str {
        match self {
            Self::Preprocess => "preprocess",
            Self::FrontEnd => "compile",
            Self::Optimize => "optimize",
            Self::SelfTest => "self-test",
            Self::Guard => "guard",
            Self::Assemble => "assemble",
            Self::Link => "link",
            Self::Pack => "pack",
            Self::Object => "object",
            Self::Probe => "probe",
        }
    }
}

impl Module {
    /// The kernels that are built, and then those that exist only on other targets.
    pub fn all_kernels(&self) -> impl Iterator<Item = &Kernel> {
        self.kernels.iter().chain(&self.absent)
    }

    /// Calls `visit` on each variant of each kernel and twin, with its symbol in the image.
    pub fn each_variant(&mut self, visit: &mut dyn FnMut(&str, &mut Variant)) {
        for kernel in &mut self.kernels {
            for variant in &mut kernel.variants {
                visit(&kernel.symbol, variant);
            }
        }
        for (original, variants) in &mut self.guards.twins {
            let symbol = TwinSymbol(original).to_string();
            for variant in variants {
                visit(&symbol, variant);
            }
        }
    }

    /// The FFI types of the kernels' parameters, the variables and the host functions.
    pub fn ffi_types(&self) -> impl Iterator<Item = &FfiType> {
        let mut ffi_types = Vec::new();
        for kernel in self.all_kernels() {
            for parameter in &kernel.parameters {
                ffi_types.extend(parameter.ffi_type.as_ref());
            }
        }
        for variable in &self.variables {
            ffi_types.extend(variable.ffi_type.as_ref());
        }
        for function in &self.functions {
            for ffi_type in function.ffi_types() {
                ffi_types.push(ffi_type);
            }
        }
        ffi_types.into_iter()
    }
}

impl Kernel {
    /// The kernel's C++ signature, such as `saxpy(int n, float a, const float* x, float* y)`.
    pub fn signature(&self) -> String {
        format!("{}({})", self.name, listed(self.parameters.iter().map(Parameter::declaration)))
    }
}

impl Parameter {
    /// A parameter whose type could not be read, so that only its size in bytes is known.
    pub fn known_by_size(size: u32) -> Self {
        let kind = if size == Param::Unknown.size() { Param::Unknown } else { Param::Bytes(size) };
        Self { name: String::new(), cpp_type: format!("/* {size} bytes */"), kind, ffi_type: None }
    }

    /// The parameter's FFI type, if Rust can name it and all that it points to.
    pub fn known_ffi_type(&self) -> Option<&FfiType> {
        self.ffi_type.as_ref().filter(|ffi_type| ffi_type.is_known())
    }

    /// The parameter's name for use in a message. A parameter without a name is called by its
    /// position, such as `parameter 3` for an `index` of 2.
    pub fn title(&self, index: usize) -> String {
        if self.name.is_empty() { format!("parameter {}", index + 1) } else { self.name.clone() }
    }

    fn declaration(&self) -> String {
        let Self { name, cpp_type, .. } = self;
        if name.is_empty() {
            return cpp_type.clone();
        }
        // The name of a pointer to a function or array goes inside the brackets.
        match cpp_type.find("(*)").or(cpp_type.find("(&)")) {
            Some(at) if !cpp_type.ends_with('>') => {
                format!("{}{name}{}", &cpp_type[..at + 2], &cpp_type[at + 2..])
            }
            _ => format!("{cpp_type} {name}"),
        }
    }
}
