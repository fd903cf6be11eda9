//! Makes every decision about a build before any file is compiled.

use super::linking::{self, Linking};
use super::sources::{SourceFile, Sources};
use super::unit::Unit;
use super::{emulation, headers, image_files, product};
use crate::gpus::{self, Gpus};
use crate::settings::{FileOptions, Flags, NamedConstant, Settings};
use crate::targets::{self, Origin, Site, Targets, targets_of};
use crate::toolkit::{Host, Platform, Toolkit};
use crate::util::error::{Error, Result};
use crate::world::World;
use crate::world::environment::Environment;
use crate::world::roots::Roots;
use warpsmith_arch::{Code, ComputeCapability, CudaVersion, Suffix};
use warpsmith_model::Product;
use warpsmith_util::digest::Key;
use warpsmith_util::lists::listed;

/// Everything that the compile stage needs to know about what to build.
pub struct Plan {
    pub product: Product,
    /// One unit for each source file. There is always at least one.
    pub units: Vec<Unit>,
    /// Whether each fat binary is split into parts.
    pub is_incremental: bool,
    pub host: Host,
    pub linking: Linking,
    pub max_jobs: Option<usize>,
    /// The oldest driver, by its CUDA version, that will load the machine code.
    pub driver: CudaVersion,
}

/// Makes a [`Plan`]. It is a stage of its own because `Build::targets` needs only its first step.
pub struct Planner<'a> {
    settings: &'a Settings,
    toolkit: &'a Toolkit,
    world: &'a World,
    product: Product,
    /// The GPU on whose emulator the program will run.
    emulated: Option<ComputeCapability>,
    /// The targets that the list or the GPUs chose, before `min_arch` and `only_archs` apply.
    pub chosen: Targets,
}

impl<'a> Planner<'a> {
    /// Chooses the product and the targets.
    pub fn new(
        settings: &'a Settings,
        toolkit: &'a Toolkit,
        world: &'a World,
        gpus: &Gpus,
    ) -> Result<Self> {
        let product = product::of(settings);
        let emulated = gpus::emulated(&world.env)?;
        let platform = Platform::of(&world.env);
        let site = Site { world, toolkit, gpus, platform, all_ptx: product == Product::PtxTexts };
        let chosen = targets::choose(settings.archs.as_deref(), &site)?;
        Ok(Self { settings, toolkit, world, product, emulated, chosen })
    }

    /// The targets of a file that has no options of its own.
    pub fn targets(&self) -> Result<Targets> {
        Ok(Targets { codes: self.codes_for(&self.settings.common)?, origin: self.chosen.origin })
    }

    /// Plans the build called `name`.
    pub fn plan(&self, name: &str, sources: &Sources, roots: &Roots) -> Result<Plan> {
        let shared = self.shared_options(roots)?;
        let guards_every_launch = self.guards_every_launch(name)?;
        let mut units = Vec::new();
        for (file, image_file) in sources.files.iter().zip(image_files::of(self.product, sources)) {
            let mut options = shared.clone();
            options.overlay(&file.options);
            units.push(Unit {
                path: file.path.clone(),
                name: file.name.clone(),
                module: file.module.clone(),
                size: file.size,
                codes: self.codes_for(&options)?,
                emulated_code: None,
                possible_targets: targets::possible(&options, self.toolkit)?,
                flags: self.flags_for(&options, roots)?,
                is_strict: options.is_strict(),
                is_whole: options.whole_files == Some(true),
                instances: options.instances,
                constants: options.constants,
                is_guarded: options.guarded == Some(true),
                guards_every_launch,
                hooks: self.product.is_library().then(|| hook_prefix(name, &self.world.env)),
                tag: self.tag_for(name, file),
                image_file,
            });
        }
        if self.product.links_device_code() {
            self.align_for_linking(&mut units, sources)?;
        }
        if let Some(gpu) = self.emulated {
            emulation::prepare(name, self.product, gpu, &mut units, &self.world.console);
        }
        for unit in &units {
            check_recorded_paths(unit)?;
        }
        for unit in &units {
            check_constant_names(unit)?;
        }
        Ok(Plan {
            product: self.product,
            is_incremental: self.is_incremental(name)?,
            host: Host::choose(&self.world.env, host_compiler_of(&units)?)?,
            linking: linking::of(self.settings, &units, self.toolkit, self.world)?,
            max_jobs: self.settings.max_jobs,
            driver: self.oldest_driver(&units),
            units,
        })
    }

    fn is_incremental(&self, name: &str) -> Result<bool> {
        let is_wanted =
            self.world.env.switch("WARPSMITH_INCREMENTAL")?.unwrap_or(self.settings.incremental);
        if is_wanted && self.product != Product::Fatbins {
            self.world.console.warn(format!(
                "WARPSMITH_INCREMENTAL divides only fat binaries that are not device-linked, so `{name}` is built as usual"
            ));
        }
        Ok(is_wanted && self.product == Product::Fatbins)
    }

    fn guards_every_launch(&self, name: &str) -> Result<bool> {
        let is_wanted = self.world.env.switch("WARPSMITH_GUARDS")? == Some(true);
        if is_wanted && self.product.is_library() {
            self.world.console.warn(format!(
                "WARPSMITH_GUARDS checks only the kernels that `launch!` starts, so the static library `{name}` is built as usual"
            ));
        }
        Ok(is_wanted && !self.product.is_library())
    }

    /// The options that every file gets before its own: header libraries, fast compilation, and the
    /// macros that the product needs.
    fn shared_options(&self, roots: &Roots) -> Result<FileOptions> {
        let Self { settings, toolkit, world, .. } = self;
        let mut options = headers::options(&settings.header_libraries, roots, &world.env)?;
        if world.env.switch("WARPSMITH_FAST_COMPILE")?.unwrap_or(settings.fast_compile) {
            if toolkit.version() >= CudaVersion::new(12, 9) {
                options.flag("-Ofc=max");
            } else {
                world.console.warn(format!(
                    "fast compilation needs CUDA 12.9, so {toolkit} compiles as usual"
                ));
            }
        }
        for name in product::defines(self.product) {
            options.define(name, None);
        }
        Ok(options)
    }

    /// Makes a file's [`Unit::tag`]. Where a linker sees the file's symbols, the tag also tells
    /// them from those of other builds and crates.
    fn tag_for(&self, build_name: &str, file: &SourceFile) -> String {
        let mut owner = Vec::new();
        if product::meets_a_linker(self.product) {
            owner.push(self.world.env.cargo("CARGO_PKG_NAME").unwrap_or_default());
            owner.push(build_name);
            owner.push(product::compatible_version(&self.world.env));
        }
        Key::new("tag").with_all(owner).with(&file.name).finish().to_string()[..16].to_owned()
    }

    /// The codes that a file with these options is compiled to.
    fn codes_for(&self, options: &FileOptions) -> Result<Vec<Code>> {
        let origin = self.chosen.origin;
        let codes = targets::narrow(&self.chosen.codes, options, self.toolkit)?;
        let wanted = targets_of(&codes);
        match self.product {
            Product::Fatbins | Product::Library => Ok(codes),
            Product::PtxTexts => {
                let lowest = Code::Ptx(wanted[0]);
                if wanted.len() > 1 && origin != Origin::Portable {
                    self.world.console.warn(format!(
                        "a PTX text has one target, so of {} only {lowest} is built; \
                         `Output::Fatbin` holds them all",
                        listed(&wanted)
                    ));
                }
                Ok(vec![lowest])
            }
            Product::LinkedFatbin | Product::LinkedLibrary => {
                for target in &wanted {
                    if !codes.contains(&Code::Machine(*target)) {
                        let message = format!(
                            "device linking makes machine code, and {origin} gives only PTX for {target}"
                        );
                        let remedy = format!("ask for `{target}`, or turn `device_link` off");
                        return Err(Error::input(message).help(remedy));
                    }
                }
                Ok(wanted.into_iter().map(Code::Machine).collect())
            }
        }
    }

    /// The user's flags for a file, and those that the product and the toolkit call for.
    fn flags_for(&self, options: &FileOptions, roots: &Roots) -> Result<Flags> {
        let (console, version) = (&self.world.console, self.toolkit.version());
        let mut flags = Flags::of_options(options, roots, &self.world.env)?;
        for note in &flags.notes {
            console.warn(note);
        }
        for folder in flags.include_dirs() {
            if !folder.is_dir() {
                console.warn(format!("the include folder {} does not exist", folder.display()));
            }
        }
        if self.product.links_device_code() {
            flags.nvcc.push("-rdc=true".into());
        }
        // CUDA 12.8 and 12.9 would warn in every file that the target 70 is deprecated, and
        // `portable` includes that target.
        if (CudaVersion::new(12, 8)..CudaVersion::new(13, 0)).contains(&version) {
            flags.nvcc.push("-Wno-deprecated-gpu-targets".into());
        }
        // Compression makes fat binaries eight times smaller, but only from CUDA 13 on can every
        // driver be expected to know the format. `--compress-mode=size` would save a fifth more,
        // and take forty times as long.
        if version.major >= 13 && self.product != Product::PtxTexts && !flags.chooses_compression()
        {
            flags.nvcc.push("-Xfatbin=-compress-all".into());
        }
        Ok(flags)
    }

    /// Makes device-linked files agree on their targets: if one needs 90a, the others get 90a
    /// instead of 90.
    fn align_for_linking(&self, units: &mut [Unit], sources: &Sources) -> Result<()> {
        let mut codes = Vec::new();
        for unit in &*units {
            codes.extend_from_slice(&unit.codes);
        }
        let all = targets_of(&codes);
        let mut linked = Vec::new();
        for target in &all {
            let has_other_suffix =
                all.iter().any(|other| other.capability == target.capability && other != target);
            if target.suffix != Suffix::Plain || !has_other_suffix {
                linked.push(Code::Machine(*target));
            }
        }
        for (unit, file) in units.iter_mut().zip(&sources.files) {
            unit.codes = targets::narrow(&linked, &file.options, self.toolkit)?;
        }
        Ok(())
    }

    /// The oldest driver that loads the machine code. [Any driver] of the toolkit's major version
    /// does, except that `--compress-mode` needs that of CUDA 12.4.
    ///
    /// [Any driver]: https://docs.nvidia.com/deploy/cuda-compatibility/minor-version-compatibility.html
    fn oldest_driver(&self, units: &[Unit]) -> CudaVersion {
        let of_major = CudaVersion::new(self.toolkit.version().major, 0);
        for unit in units {
            if unit.flags.nvcc.iter().any(|flag| flag.contains("compress-mode")) {
                return of_major.max(CudaVersion::new(12, 4));
            }
        }
        of_major
    }
}

/// Refuses a path with a quote where source positions are recorded, since nvcc writes such paths
/// into PTX strings without escaping them.
fn check_recorded_paths(unit: &Unit) -> Result<()> {
    for path in unit.flags.include_dirs().chain([unit.path.clone()]) {
        if path.to_string_lossy().contains('"') && unit.flags.records_positions() {
            let message = format!(
                "the path {} has a `\"`, which nvcc cannot record as a source position",
                path.display()
            );
            return Err(
                Error::input(message).help("rename it, or turn off `line_info` and `device_debug`")
            );
        }
    }
    Ok(())
}

/// Refuses two constants of one file that would get the same Rust name.
fn check_constant_names(unit: &Unit) -> Result<()> {
    for (index, NamedConstant { expression, rust_name }) in unit.constants.iter().enumerate() {
        let earlier = &unit.constants[..index];
        if let Some(other) = earlier.iter().find(|other| other.rust_name == *rust_name) {
            let message = format!(
                "the constants {:?} and {expression:?} would both be `{rust_name}`",
                other.expression
            );
            return Err(Error::input(message).help("give one another name with `constant_as`"));
        }
    }
    Ok(())
}

/// The prefix of the symbols of a static library's launch hooks. It tells them from the hooks of
/// other libraries in the same program.
pub(crate) fn hook_prefix(build_name: &str, env: &Environment) -> String {
    let owner =
        ["CARGO_PKG_NAME", "CARGO_PKG_VERSION"].map(|name| env.cargo(name).unwrap_or_default());
    format!("warpsmith_{}_", &Key::new(build_name).with_all(owner).finish().to_string()[..16])
}

/// The `-ccbin` among the files' flags, which must be the same for all of them.
fn host_compiler_of(units: &[Unit]) -> Result<Option<&str>> {
    let first = &units[0];
    if let Some(other) = units.iter().find(|unit| unit.flags.ccbin != first.flags.ccbin) {
        let message = format!("{} and {} have different -ccbin flags", first.name, other.name);
        return Err(Error::input(message).help("a build has one host compiler; use two builds"));
    }
    Ok(first.flags.ccbin.as_deref())
}
