//! Reads and writes a build's snapshot, and tells when it is stale.
//!
//! A snapshot is metadata that the user commits, from which bindings are made where there is no
//! toolkit.

use super::snapshot_entries::{self, is_generated, is_unchanged, portable_digest};
use crate::cache::Inputs;
use crate::plan::{self, SourceFile, Sources};
use crate::settings::{Output, Settings};
use crate::util::encoding::wide_encoding;
use crate::util::error::{Error, Result};
use crate::world::console::Console;
use crate::world::environment::Environment;
use crate::world::files::write_if_changed;
use crate::world::roots::Roots;
use crate::world::update_lock::UpdateLock;
use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use warpsmith_cpp::made_up_scope::without_made_up_scopes;
use warpsmith_model::{Kernel, Metadata, Module, snapshot};
use warpsmith_util::bytes;
use warpsmith_util::digest::{Digest, Key};
use warpsmith_util::lists::sorted;

/// The variable that makes a build write its snapshot.
pub const UPDATE_VARIABLE: &str = "WARPSMITH_UPDATE_SNAPSHOT";
const UPDATE_HELP: &str =
    "build once with WARPSMITH_UPDATE_SNAPSHOT=1 where there is a toolkit, and commit the file";

/// The snapshot file that a build names, which need not exist.
pub struct Snapshot<'a> {
    pub path: PathBuf,
    /// The shortened path, for messages.
    name: String,
    /// Whether the crate came from a registry, so that its files must not be changed.
    is_published: bool,
    /// The crate's Cargo features that are on, joined by commas.
    features: String,
    settings: &'a Settings,
    sources: Sources,
}

impl<'a> Snapshot<'a> {
    /// Returns `None` if the build names no snapshot.
    pub fn of(settings: &'a Settings, roots: &Roots, env: &Environment) -> Option<Self> {
        let path = roots.resolve(settings.snapshot.as_ref()?);
        let name = roots.shorten(&path.to_string_lossy());
        let has_file = |name: &str| roots.of_crate.join(name).is_file();
        let is_published = has_file("Cargo.toml.orig")
            && (has_file(".cargo-ok") || has_file(".cargo-checksum.json"));
        // Warnings and errors about the sources are dropped here, since the build reports them.
        let silent = Console::Captured(Default::default());
        let sources = plan::gather(settings, roots, &silent).unwrap_or_default();
        let features = env.cargo("CARGO_CFG_FEATURE").unwrap_or_default().to_owned();
        Some(Self { path, name, is_published, features, settings, sources })
    }

    /// Reads the stored build that suits the script's settings and features best, with `strict` as
    /// the script sets it.
    pub fn read(&self, roots: &Roots) -> Result<Metadata> {
        let mut entries = self.read_all()?;
        let settings = settings_digest(self.settings, &self.sources);
        let index = snapshot_entries::choose(&entries, settings, &self.features, roots);
        let mut stored = entries.swap_remove(index).metadata;
        self.take_strictness_from_the_script(&mut stored);
        remove_made_up_scopes(&mut stored);
        Ok(stored)
    }

    fn read_all(&self) -> Result<Vec<snapshot::Entry>> {
        let bytes = fs::read(&self.path)
            .map_err(|cause| Error::io("read the snapshot", &self.path)(cause).help(UPDATE_HELP))?;
        let text = match wide_encoding(&bytes) {
            Some(encoding) => Err(format!("it is encoded as {encoding}, not UTF-8")),
            None => String::from_utf8(bytes).map_err(|_| "it is not UTF-8".to_owned()),
        };
        text.and_then(|text| snapshot::decode_all(&text)).map_err(|why| {
            Error::input(format!("the snapshot {} cannot be used: {why}", self.name))
                .help(UPDATE_HELP)
        })
    }

    /// Sets each module's `is_strict` from the script's settings.
    ///
    /// `strict` changes nothing else that a snapshot holds, so changing it does not make one stale.
    /// But format 2 marked the strict files, and included those marks in the digest of the
    /// settings. Such a digest is converted here.
    fn take_strictness_from_the_script(&self, stored: &mut Metadata) {
        let Self { settings, sources, .. } = self;
        let mut marked = HashSet::new();
        for module in &stored.modules {
            if module.is_strict {
                marked.insert(module.source.as_str());
            }
        }
        if stored.settings == digest_with_marks(settings, sources, &marked) {
            stored.settings = settings_digest(settings, sources);
        }
        let mut options = HashMap::new();
        for file in &sources.files {
            options.insert(&file.name, &file.options);
        }
        for module in &mut stored.modules {
            module.is_strict = options.get(&module.source).unwrap_or(&&settings.common).is_strict();
        }
    }

    /// Writes this build into the snapshot, unless the crate is a published one. It keeps the builds
    /// for other features, and refuses to overwrite a file that is not a snapshot.
    pub fn write(&self, metadata: &Metadata, roots: &Roots, console: &Console) -> Result<()> {
        if self.is_published {
            return Ok(());
        }
        let metadata = as_stored(metadata).map_err(|why| {
            Error::input(format!("the snapshot {} could not be read back: {why}", self.name))
                .help("this is a bug in warpsmith; please report it")
        })?;
        // Builds with other features, or for another platform, may be updating the file too.
        let _lock = UpdateLock::acquire(&self.path)?;
        let mut existing = fs::read(&self.path).unwrap_or_default();
        // Without its zero bytes, a snapshot that an editor saved as UTF-16 is still recognised.
        if wide_encoding(&existing).is_some() {
            existing.retain(|byte| *byte != 0);
        }
        if !existing.trim_ascii().is_empty() && !bytes::contains(&existing, snapshot::MAGIC, b'w') {
            let message = format!("{} exists and is no snapshot, so it is left alone", self.name);
            return Err(
                Error::input(message).help("give `.snapshot(..)` another path, or delete the file")
            );
        }
        // A damaged snapshot, as after a merge conflict, is replaced whole.
        let older = self.read_all().unwrap_or_default();
        if older.is_empty()
            && String::from_utf8_lossy(&existing).matches("\nfeatures\t").count() > 1
        {
            console.warn(format!(
                "the snapshot {} could not be read, so it now has only this build; update it with \
                 the other sets of features too",
                self.name
            ));
        }
        let entries = snapshot_entries::add(older, &self.features, metadata);
        for snapshot::Entry { feature_sets, metadata } in &entries {
            // Only a run with those other features would generate their headers.
            let has_changed = |(path, digest): &&(String, Digest)| {
                !is_generated(path) && !is_unchanged(path, *digest, roots)
            };
            if let Some((path, _)) = metadata.inputs.iter().find(has_changed) {
                console.warn(format!(
                    "the snapshot {} is still stale with the features `{}`: {path} has changed; \
                     update it with those too, or delete it first to drop them",
                    self.name, feature_sets[0]
                ));
            }
        }
        write_if_changed(&self.path, snapshot::encode_all(&entries))
    }

    /// Returns a warning if the crate's files or settings have changed since `stored` was written.
    /// `settings` is the current [`settings_digest`].
    pub fn staleness(&self, stored: &Metadata, settings: Digest, roots: &Roots) -> Option<String> {
        for (path, digest) in &stored.inputs {
            if !is_unchanged(path, *digest, roots) {
                return Some(self.stale(&format!("{path} has changed")));
            }
        }
        if stored.settings != settings {
            return Some(self.stale("the build's files or settings have changed"));
        }
        None
    }

    /// Returns a warning if `stored` would give other Rust types than `built` does, as a snapshot
    /// of an older format may. Code that is written for the built types would then not compile on
    /// docs.rs.
    pub fn outdated_types(&self, stored: &Metadata, built: &Metadata) -> Option<String> {
        for (stored, built) in stored.modules.iter().zip(&built.modules) {
            if !has_the_types_of(stored, built) {
                let change =
                    format!("it lacks what this build knows of the types in {}", built.source);
                return Some(self.stale(&change));
            }
        }
        None
    }

    fn stale(&self, change: &str) -> String {
        let with = match self.features.as_str() {
            "" => String::new(),
            features => format!("with the features `{features}`, "),
        };
        format!("the snapshot {} is stale: {change}; {with}{UPDATE_HELP}", self.name)
    }
}

/// Older snapshots have nvcc's own namespaces in their names. Without those, they give the same
/// bindings as a build does.
fn remove_made_up_scopes(stored: &mut Metadata) {
    for module in &mut stored.modules {
        for kernel in module.kernels.iter_mut().chain(&mut module.absent) {
            kernel.name = without_made_up_scopes(&kernel.name);
            for parameter in &mut kernel.parameters {
                parameter.cpp_type = without_made_up_scopes(&parameter.cpp_type);
            }
        }
        for variable in &mut module.variables {
            variable.name = without_made_up_scopes(&variable.name);
        }
    }
}

/// Returns a build as it would be read back from a snapshot, so that it can be compared with those
/// that were.
fn as_stored(built: &Metadata) -> std::result::Result<Metadata, String> {
    let mut metadata = built.clone();
    for module in &mut metadata.modules {
        module.guards = module.guards.for_snapshot();
    }
    snapshot::decode(&snapshot::encode(&metadata))
}

/// Whether `stored` agrees with `built` on the facts about types that older snapshot formats lack.
/// The two may have different targets, so only the kernels that both have are compared.
fn has_the_types_of(stored: &Module, built: &Module) -> bool {
    let mut indices: HashMap<&str, usize> = HashMap::new();
    for (index, kernel) in stored.kernels.iter().enumerate() {
        indices.insert(&kernel.symbol, index);
    }
    for kernel in &built.kernels {
        if let Some(index) = indices.get(kernel.symbol.as_str())
            && !have_equal_ffi_types(&stored.kernels[*index], kernel)
        {
            return false;
        }
    }
    for (name, new) in &built.types {
        let Some(old) = stored.types.get(name) else { return false };
        if old.default != new.default || old.may_hide_pointers != new.may_hide_pointers {
            return false;
        }
    }
    true
}

fn have_equal_ffi_types(a: &Kernel, b: &Kernel) -> bool {
    let mut pairs = a.parameters.iter().zip(&b.parameters);
    a.parameters.len() == b.parameters.len()
        && pairs.all(|(a, b)| a.known_ffi_type() == b.known_ffi_type())
}

/// A digest of the settings that shape the bindings. It covers only what the script says, so it is
/// the same on every machine.
///
/// Snapshots store this digest, so the way in which it is computed must not change.
pub fn settings_digest(settings: &Settings, sources: &Sources) -> Digest {
    digest_with_marks(settings, sources, &HashSet::new())
}

/// Computes the digest as format 2 did, which included the files that were `marked` as strict.
fn digest_with_marks(settings: &Settings, sources: &Sources, marked: &HashSet<&str>) -> Digest {
    let output = match settings.output {
        Output::Fatbin => 0,
        Output::Ptx => 1,
        Output::StaticLib => 2,
    };
    let mut files = Vec::new();
    for file in &sources.files {
        files.push(options_digest(file, marked));
    }
    Key::new("settings")
        .with([output, u8::from(settings.device_link)])
        .with(settings.archs.as_deref().unwrap_or_default())
        .with_all(files)
        .finish()
}

fn options_digest(file: &SourceFile, marked: &HashSet<&str>) -> Digest {
    let SourceFile { name, module, options, .. } = file;
    let mut defines = Vec::new();
    for (name, value) in &options.defines {
        defines.extend([name, value.as_deref().unwrap_or("1")]);
    }
    let mut requests = Vec::new();
    for instance in &options.instances {
        requests.extend([&instance.expression, instance.rust_name.as_deref().unwrap_or_default()]);
    }
    // Format 1 lacked the following settings. They add to the digest only where a script uses them,
    // so that a snapshot of that format stays fresh.
    for constant in &options.constants {
        requests.extend(["constant", &constant.expression, &constant.rust_name]);
    }
    if marked.contains(name.as_str()) {
        requests.push("strict");
    }
    if options.guarded == Some(true) {
        requests.push("guarded");
    }
    Key::new(name)
        .with_all(module)
        .with_all(defines)
        .with_all(&options.flags)
        .with_all(requests)
        .with(options.min_arch.unwrap_or(0).to_le_bytes())
        .with(options.only_archs.as_deref().unwrap_or_default())
        .with([options.device_debug, options.fast_math].map(|on| u8::from(on == Some(true))))
        .finish()
}

/// Returns the path and digest of each input that belongs to the crate, and so is the same on every
/// machine.
pub fn own_inputs(inputs: &[Arc<Inputs>], roots: &Roots) -> Vec<(String, Digest)> {
    let mut paths = Vec::new();
    for of_run in inputs {
        for path in of_run.files.keys() {
            paths.push(path.as_str());
        }
    }
    let mut own = Vec::new();
    let mut installs = HashMap::new();
    for path in sorted(paths) {
        if !Path::new(path).has_root()
            && !lies_in_an_install(Path::new(path), roots, &mut installs)
            && let Some(digest) = portable_digest(&roots.expand(path))
        {
            own.push((path.to_owned(), digest));
        }
    }
    own
}

/// Whether a file in the crate's folder belongs to a toolkit or compiler that is installed there,
/// as in `.venv`. `installs` remembers the answer for each folder.
fn lies_in_an_install<'a>(
    file: &'a Path,
    roots: &Roots,
    installs: &mut HashMap<&'a Path, bool>,
) -> bool {
    for folder in file.ancestors().skip(1) {
        if folder.file_name().is_some()
            && *installs
                .entry(folder)
                .or_insert_with(|| is_an_install(&roots.of_crate.join(folder)))
        {
            return true;
        }
    }
    false
}

fn is_an_install(folder: &Path) -> bool {
    ["pyvenv.cfg", "conda-meta", "nvvm/libdevice"].iter().any(|mark| folder.join(mark).exists())
}
