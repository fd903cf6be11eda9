//! From a script's settings to one [`Unit`] of work per file.

mod flags;
mod headers;
mod settings;
mod sources;
mod walk;

pub(crate) use flags::{Flags, Preprocessing, flags_of_environment, split_arguments};
pub(crate) use settings::check_settings;
pub(crate) use sources::{SourceFile, Sources, gather};

use crate::builder::{Build, Output};
use crate::context::Context;
use crate::digest::Key;
use crate::error::{Error, Result, listed};
use crate::file_options::{FileOptions, Instance};
use crate::roots::Roots;
use crate::targets::{self, Origin, Targets, sorted};
use crate::toolkit::Toolkit;
use std::path::PathBuf;
use warpsmith_arch::{Code, CudaVersion, Suffix, Target};

/// Keep the target out of CUB's and Thrust's namespaces, so that a kernel which takes one of their
/// types has one name in every image.
const STABLE_NAMESPACES: [&str; 4] = [
    "CUB_DISABLE_NAMESPACE_MAGIC",
    "CUB_IGNORE_NAMESPACE_MAGIC_ERROR",
    "THRUST_DISABLE_ABI_NAMESPACE",
    "THRUST_IGNORE_ABI_NAMESPACE_ERROR",
];

/// One source file, with everything decided.
#[derive(Debug)]
pub(crate) struct Unit {
    pub path: PathBuf,
    /// The path as messages and metadata show it.
    pub name: String,
    /// Folder names and stem, from which the module is named.
    pub module: Vec<String>,
    pub size: u64,
    pub codes: Vec<Code>,
    pub flags: Flags,
    pub instances: Vec<Instance>,
    /// Stands in for the absolute path in names that nvcc makes up.
    pub tag: String,
}

impl Unit {
    pub fn targets(&self) -> Vec<Target> {
        sorted(self.codes.iter().map(|code| code.target()))
    }

    /// nvcc writes source paths into PTX strings without escaping them.
    fn check_recorded_paths(&self) -> Result<()> {
        let mut paths = self.flags.include_dirs().chain([self.path.clone()]);
        match paths.find(|path| path.to_string_lossy().contains('"')) {
            Some(path) if self.flags.records_positions() => {
                let message = format!(
                    "the path {} has a `\"`, which nvcc cannot record as a source position",
                    path.display()
                );
                Err(Error::input(message)
                    .help("rename it, or turn off `line_info` and `device_debug`"))
            }
            _ => Ok(()),
        }
    }
}

pub(crate) struct Planner<'a> {
    pub build: &'a Build,
    pub name: &'a str,
    pub toolkit: &'a Toolkit,
    pub targets: &'a Targets,
    pub roots: &'a Roots,
    pub context: &'a Context,
}

impl Planner<'_> {
    pub fn units(&self, sources: &Sources) -> Result<Vec<Unit>> {
        let shared = self.shared_options()?;
        let mut units = Vec::new();
        for file in &sources.files {
            let mut options = shared.clone();
            options.overlay(&file.options);
            // Linked code shares one namespace with other crates and builds.
            let is_linked = self.build.output == Output::StaticLib || self.build.device_link;
            let owner = [self.context.env.cargo("CARGO_PKG_NAME").unwrap_or_default(), self.name];
            let tag =
                Key::new("tag").with_all(if is_linked { &owner[..] } else { &[] }).with(&file.name);
            units.push(Unit {
                path: file.path.clone(),
                name: file.name.clone(),
                module: file.module.clone(),
                size: file.size,
                codes: codes_for(self.build, &options, self.targets, self.toolkit, self.context)?,
                flags: self.flags_for(&options)?,
                instances: options.instances,
                tag: tag.finish().to_string()[..16].to_owned(),
            });
        }
        units.iter().try_for_each(Unit::check_recorded_paths)?;
        if self.build.device_link {
            self.align_for_linking(&mut units, sources)?;
        }
        Ok(units)
    }

    /// The options that the environment has a say in.
    fn shared_options(&self) -> Result<FileOptions> {
        let mut options =
            headers::options(&self.build.header_libraries, self.roots, &self.context.env)?;
        if self.context.env.switch("WARPSMITH_FAST_COMPILE")?.unwrap_or(self.build.fast_compile) {
            if self.toolkit.version() >= CudaVersion::new(12, 9) {
                options.flag("-Ofc=max");
            } else {
                let warning = format!(
                    "fast compilation needs CUDA 12.9, so {} compiles as usual",
                    self.toolkit
                );
                self.context.console.warn(warning);
            }
        }
        if self.build.output != Output::StaticLib {
            options.defines.extend(STABLE_NAMESPACES.map(|name| (name.to_owned(), None)));
        }
        Ok(options)
    }

    fn flags_for(&self, options: &FileOptions) -> Result<Flags> {
        let mut flags = Flags::of_options(options, self.roots, &self.context.env)?;
        for note in &flags.notes {
            self.context.console.warn(note);
        }
        for missing in flags.include_dirs().filter(|folder| !folder.is_dir()) {
            self.context
                .console
                .warn(format!("the include folder {} does not exist", missing.display()));
        }
        if self.build.device_link {
            flags.nvcc.push("-rdc=true".into());
        }
        // These releases would warn, for every file, of the 70 that `portable` asks for.
        if (CudaVersion::new(12, 8)..CudaVersion::new(13, 0)).contains(&self.toolkit.version()) {
            flags.nvcc.push("-Wno-deprecated-gpu-targets".into());
        }
        // Eight times smaller, in a format that only CUDA 13 can expect a driver to know.
        // `--compress-mode=size` saves a fifth more, and takes forty times as long.
        if self.toolkit.version().major >= 13
            && self.build.output != Output::Ptx
            && !flags.chooses_compression()
        {
            flags.nvcc.push("-Xfatbin=-compress-all".into());
        }
        Ok(flags)
    }

    /// Files that are linked must agree on targets: if one needs 90a, the others get 90a too.
    fn align_for_linking(&self, units: &mut [Unit], sources: &Sources) -> Result<()> {
        let all = sorted(units.iter().flat_map(Unit::targets));
        let is_outdone = |target: &Target| {
            target.suffix == Suffix::Plain
                && all.iter().any(|other| other.capability == target.capability && other != target)
        };
        let linked: Vec<Code> =
            all.iter().filter(|target| !is_outdone(target)).copied().map(Code::Machine).collect();
        for (unit, file) in units.iter_mut().zip(&sources.files) {
            unit.codes = targets::narrow(&linked, &file.options, self.toolkit)?;
        }
        Ok(())
    }
}

/// The codes that a file with these options is built as.
pub(crate) fn codes_for(
    build: &Build,
    options: &FileOptions,
    targets: &Targets,
    toolkit: &Toolkit,
    context: &Context,
) -> Result<Vec<Code>> {
    let codes = targets::narrow(&targets.codes, options, toolkit)?;
    let wanted = sorted(codes.iter().map(|code| code.target()));
    if build.output == Output::Ptx {
        let lowest = Code::Ptx(wanted[0]);
        if wanted.len() > 1 && targets.origin != Origin::Portable {
            context.console.warn(format!(
                "a PTX text has one target, so of {} only {lowest} is built; `Output::Fatbin` \
                 holds them all",
                listed(&wanted)
            ));
        }
        return Ok(vec![lowest]);
    }
    if !build.device_link {
        return Ok(codes);
    }
    if let Some(alone) = wanted.iter().find(|target| !codes.contains(&Code::Machine(**target))) {
        let message = format!(
            "device linking makes machine code, and {} gives only PTX for {alone}",
            targets.origin
        );
        return Err(
            Error::input(message).help(format!("ask for `{alone}`, or turn `device_link` off"))
        );
    }
    Ok(wanted.into_iter().map(Code::Machine).collect())
}

impl Instance {
    /// The template's own name: `reduce` in `ns::reduce<float>`.
    pub fn template(&self) -> Option<&str> {
        let (qualified, _) = self.expression.trim().strip_suffix('>')?.split_once('<')?;
        crate::bytes::words(qualified).next_back()
    }
}

fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
