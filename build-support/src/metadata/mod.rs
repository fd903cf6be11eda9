//! Everything that the compiler said about a build's kernels.

mod format;
mod merge;

pub(crate) use format::{decode_module, encode_module};
pub(crate) use merge::merge;

use crate::builder::Output;
use crate::digest::Digest;
use std::time::Duration;
use warpsmith_arch::abi::{Param, Scalar};
use warpsmith_arch::{Code, CudaVersion, KernelLimits};

/// One build. A snapshot is this without `steps` and image sizes.
#[derive(Clone, Debug, PartialEq)]
pub struct Metadata {
    pub output: Output,
    pub toolkit: CudaVersion,
    /// The oldest driver, by its CUDA version, that loads the machine code.
    pub driver: CudaVersion,
    pub codes: Vec<Code>,
    /// Whether all modules share one device-linked image.
    pub linked: bool,
    /// The script's settings, and the crate's own input files, to tell when a snapshot is stale.
    pub settings: Digest,
    pub inputs: Vec<(String, Digest)>,
    pub modules: Vec<Module>,
    pub steps: Vec<Step>,
}

/// One source file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module {
    pub source: String,
    /// Folder names and stem, before they are made into Rust names.
    pub path: Vec<String>,
    pub codes: Vec<Code>,
    pub image_bytes: u64,
    pub kernels: Vec<Kernel>,
    pub variables: Vec<Variable>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Kernel {
    /// Its name in the image.
    pub symbol: String,
    /// Its C++ name, with namespaces and template arguments.
    pub name: String,
    /// The name that `instantiate_as` gave it.
    pub alias: Option<String>,
    pub parameters: Vec<Parameter>,
    /// One for each of the module's codes that has the kernel.
    pub variants: Vec<Variant>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    /// Empty if the source gives none.
    pub name: String,
    pub cpp_type: String,
    pub kind: Param,
}

/// A kernel as compiled into one code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Variant {
    pub code: Code,
    pub limits: KernelLimits,
    /// Bytes of spill stores, those of functions that it calls included.
    pub spilled: u32,
    pub stack: u32,
}

/// A `__device__`, `__constant__` or `__managed__` variable.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub symbol: String,
    pub name: String,
    /// `None` for a struct, or anything else without a Rust counterpart.
    pub element: Option<Scalar>,
    pub bytes: u64,
}

/// One run of a tool. Work that came from the cache leaves no step.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub stage: Stage,
    pub source: String,
    /// The target or targets, in words; empty if it is about all of them.
    pub target: String,
    pub time: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Preprocess,
    FrontEnd,
    Assemble,
    Link,
    Pack,
    /// Device and host code together, for a static library.
    Object,
}

impl Stage {
    pub const ALL: [Self; 6] =
        [Self::Preprocess, Self::FrontEnd, Self::Assemble, Self::Link, Self::Pack, Self::Object];

    pub fn name(self) -> &'static str {
        match self {
            Self::Preprocess => "preprocess",
            Self::FrontEnd => "compile",
            Self::Assemble => "assemble",
            Self::Link => "link",
            Self::Pack => "pack",
            Self::Object => "object",
        }
    }
}

impl Kernel {
    /// Such as `saxpy(int n, float a, const float* x, float* y)`.
    pub fn signature(&self) -> String {
        let declare = |Parameter { name, cpp_type, .. }: &Parameter| {
            // The name of a pointer to a function or array goes inside the brackets.
            match cpp_type.find("(*)").or(cpp_type.find("(&)")).filter(|_| !cpp_type.ends_with('>'))
            {
                _ if name.is_empty() => cpp_type.clone(),
                Some(at) => format!("{}{name}{}", &cpp_type[..at + 2], &cpp_type[at + 2..]),
                None => format!("{cpp_type} {name}"),
            }
        };
        format!("{}({})", self.name, crate::error::listed(self.parameters.iter().map(declare)))
    }
}
