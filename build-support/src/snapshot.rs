//! Committed metadata, from which bindings are made where there is no toolkit.

use crate::builder::Build;
use crate::cache::Inputs;
use crate::digest::{Digest, Key};
use crate::error::{Error, Result};
use crate::metadata::Metadata;
use crate::out_dir::write_if_changed;
use crate::plan::Sources;
use crate::roots::Roots;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, sync::Arc};

pub(crate) const UPDATE_VARIABLE: &str = "WARPSMITH_UPDATE_SNAPSHOT";
const UPDATE_HELP: &str =
    "build once with WARPSMITH_UPDATE_SNAPSHOT=1 where there is a toolkit, and commit the file";

pub(crate) struct Snapshot {
    pub path: PathBuf,
    name: String,
    /// Whether the crate came from a registry, and so is not the builder's to change.
    is_published: bool,
}

impl Snapshot {
    pub fn of(build: &Build, roots: &Roots) -> Option<Self> {
        let path = roots.resolve(build.snapshot.as_ref()?);
        let is_published = roots.of_crate.join("Cargo.toml.orig").is_file()
            && [".cargo-ok", ".cargo-checksum.json"]
                .iter()
                .any(|mark| roots.of_crate.join(mark).is_file());
        Some(Self { name: roots.shorten(&path.to_string_lossy()), path, is_published })
    }

    pub fn read(&self) -> Result<Metadata> {
        let bytes = fs::read(&self.path)
            .map_err(|cause| Error::io("read the snapshot", &self.path)(cause).help(UPDATE_HELP))?;
        let text = match crate::inspect::wide_encoding(&bytes) {
            Some(encoding) => Err(format!("it is encoded as {encoding}, not UTF-8")),
            None => String::from_utf8(bytes).map_err(|_| "it is not UTF-8".to_owned()),
        };
        text.and_then(|text| Metadata::decode(&text)).map_err(|why| {
            Error::input(format!("the snapshot {} cannot be used: {why}", self.name))
                .help(UPDATE_HELP)
        })
    }

    pub fn write(&self, metadata: &Metadata) -> Result<()> {
        if self.is_published {
            return Ok(());
        }
        let mut existing = fs::read(&self.path).unwrap_or_default();
        // So that one which an editor saved as UTF-16 is still recognised.
        if crate::inspect::wide_encoding(&existing).is_some() {
            existing.retain(|byte| *byte != 0);
        }
        if !existing.trim_ascii().is_empty()
            && !crate::bytes::contains(&existing, "warpsmith-metadata", b'w')
        {
            let message = format!("{} exists and is no snapshot, so it is left alone", self.name);
            return Err(
                Error::input(message).help("give `.snapshot(..)` another path, or delete the file")
            );
        }
        let mut lasting = Metadata { steps: Vec::new(), ..metadata.clone() };
        lasting.modules.iter_mut().for_each(|module| module.image_bytes = 0);
        write_if_changed(&self.path, lasting.encode())
    }

    /// A warning, if the crate has changed since `stored` was taken.
    pub fn staleness(&self, stored: &Metadata, settings: Digest, roots: &Roots) -> Option<String> {
        let changed = stored
            .inputs
            .iter()
            .find(|(path, digest)| portable_digest(&roots.expand(path)) != Some(*digest));
        let change = match changed {
            Some((path, _)) => format!("{path} has changed"),
            None if stored.settings != settings => {
                "the build's files or settings have changed".into()
            }
            None => return None,
        };
        Some(format!("the snapshot {} is stale: {change}; {UPDATE_HELP}", self.name))
    }
}

/// The settings that shape the bindings, as the script gives them: the same on every machine.
/// Snapshots store this digest, so its recipe must not change.
pub(crate) fn settings(build: &Build, sources: &Sources) -> Digest {
    let of_file = |file: &crate::plan::SourceFile| {
        let options = &file.options;
        let switches =
            [options.device_debug, options.fast_math].map(|switch| u8::from(switch == Some(true)));
        Key::new(&file.name)
            .with_all(&file.module)
            .with_all(
                options
                    .defines
                    .iter()
                    .flat_map(|(name, value)| [name, value.as_deref().unwrap_or("1")]),
            )
            .with_all(&options.flags)
            .with_all(options.instances.iter().flat_map(|instance| {
                [&instance.expression, instance.rust_name.as_deref().unwrap_or_default()]
            }))
            .with(options.min_arch.unwrap_or(0).to_le_bytes())
            .with(options.only_archs.as_deref().unwrap_or_default())
            .with(switches)
            .finish()
    };
    let shape = [build.output as u8, u8::from(build.device_link)];
    Key::new("settings")
        .with(shape)
        .with(build.archs.as_deref().unwrap_or_default())
        .with_all(sources.files.iter().map(of_file))
        .finish()
}

/// The inputs that travel with the crate.
pub(crate) fn own_inputs(inputs: &[Arc<Inputs>], roots: &Roots) -> Vec<(String, Digest)> {
    let paths = crate::targets::sorted(inputs.iter().flat_map(|inputs| inputs.files.keys()));
    let mut installs: BTreeMap<&Path, bool> = BTreeMap::new();
    let mut travels = |path| {
        let path: &Path = Path::new::<String>(path);
        let mut folders = path.ancestors().skip(1).filter(|folder| folder.file_name().is_some());
        !path.has_root()
            && !folders.any(|folder| {
                *installs
                    .entry(folder)
                    .or_insert_with(|| is_an_install(&roots.of_crate.join(folder)))
            })
    };
    let digested = |path: &String| Some((path.clone(), portable_digest(&roots.expand(path))?));
    paths.into_iter().filter(|path| travels(*path)).filter_map(digested).collect()
}

/// A toolkit or compiler may lie inside the crate's folder, as in `.venv`, and is no part of it.
fn is_an_install(folder: &Path) -> bool {
    ["pyvenv.cfg", "conda-meta", "nvvm/libdevice"].iter().any(|mark| folder.join(mark).exists())
}

/// The same whether or not git turned the line endings into CRLF.
fn portable_digest(path: &Path) -> Option<Digest> {
    let mut bytes = fs::read(path).ok()?;
    if bytes.contains(&b'\r') {
        bytes.retain(|byte| *byte != b'\r');
    }
    Some(Digest::of(bytes))
}
