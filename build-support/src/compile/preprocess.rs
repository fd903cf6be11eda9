//! The first step. Its text is what the cache is keyed on, and what the front end then compiles.

use super::scratch::Scratch;
use super::session::{Job, Session};
use super::wrapper::{self, INSTANCE_MARK, RESPONSE_FILE, SOURCE};
use crate::builder::Output;
use crate::bytes;
use crate::cache::{Fingerprint, Inputs, Traced, Tracer};
use crate::digest::{Digest, Key};
use crate::error::{Error, ErrorKind, Result};
use crate::inspect::positions::Positions;
use crate::inspect::preprocessed::{self, Preprocessed};
use crate::metadata::Stage;
use crate::plan::{Preprocessing, Unit};
use std::sync::Arc;
use std::{fmt, time::SystemTime};
use warpsmith_arch::Target;

/// nvcc takes this extension as CUDA that needs no preprocessing.
pub(super) const TEXT_FILE: &str = "unit.cup";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pass {
    Device(Target),
    /// The host's side of an object file.
    Host,
}

impl fmt::Display for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Device(target) => write!(f, "sm_{target}"),
            Self::Host => f.write_str("the host"),
        }
    }
}

pub(super) struct Text {
    pub pass: Pass,
    pub fingerprint: Fingerprint,
    /// Whether the fingerprint's inputs are surely what the text was made from.
    pub is_settled: bool,
    /// Holds [`TEXT_FILE`], unless the fingerprint came from the cache.
    folder: Option<Arc<Scratch>>,
}

impl Text {
    /// A folder with [`TEXT_FILE`] in it.
    pub fn materialize(&self, session: &Session, unit: &Unit) -> Result<Arc<Scratch>> {
        if let Some(folder) = &self.folder {
            return Ok(Arc::clone(folder));
        }
        let fresh = run(session, unit, self.pass)?;
        fresh.folder.filter(|_| fresh.fingerprint.exact == self.fingerprint.exact).ok_or_else(
            || {
                Error::new(
                    ErrorKind::Compile,
                    format!(
                        "{} or one of its headers changed during the build; build again",
                        unit.name
                    ),
                )
            },
        )
    }
}

/// One text for each target, in order, and for an object file then the host's.
pub(super) fn fingerprint_all(session: &Session, unit: &Unit) -> Result<Vec<Text>> {
    let host = (session.build.output == Output::StaticLib).then_some(Pass::Host);
    let passes: Vec<Pass> = unit.targets().into_iter().map(Pass::Device).chain(host).collect();
    session.for_each(&passes, |pass| {
        let key = manifest_key(session, unit, *pass)?;
        match session.manifests.recall(key, &session.cache, &session.files, session.roots) {
            Some(fingerprint) => {
                Ok(Text { pass: *pass, fingerprint, is_settled: true, folder: None })
            }
            None => run(session, unit, *pass),
        }
    })
}

/// Paths stay absolute where a debugger or profiler must find the source by them.
pub(super) fn spelling<'a>(session: &'a Session, unit: &Unit) -> impl Fn(&str) -> String + 'a {
    let is_absolute = session.records_positions(unit);
    move |path| if is_absolute { path.to_owned() } else { session.roots.shorten(path) }
}

/// An object's passes all see its whole list of targets, as they will when it is compiled.
fn pass_arguments(session: &Session, unit: &Unit, pass: Pass) -> Vec<String> {
    let mut arguments = Vec::new();
    if session.build.output == Output::StaticLib {
        let numbers = crate::targets::sorted(
            unit.targets().iter().map(|target| target.capability.number() * 10),
        );
        let list = numbers.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
        arguments.extend(["-U__CUDA_ARCH_LIST__".into(), format!("-D__CUDA_ARCH_LIST__={list}")]);
    }
    if pass == Pass::Host {
        arguments.extend(["-U__CUDA_ARCH__".into(), "-UCUDA_DOUBLE_MATH_FUNCTIONS".into()]);
    }
    arguments
}

fn manifest_key(session: &Session, unit: &Unit, pass: Pass) -> Result<Digest> {
    let spell = spelling(session, unit);
    let listed = session
        .header_lists
        .iter()
        .flat_map(|(name, folders)| folders.iter().map(move |folder| (name, folder)));
    let key = session
        .key("manifest", &unit.flags)
        .with(pass.to_string())
        .with(wrapper::source(unit, &spell)?)
        .with_all(wrapper::arguments(unit, session.host.platform.is_msvc, &spell))
        .with_all(pass_arguments(session, unit, pass))
        .with_all(session.host.object_flags())
        .with_all(
            listed.map(|(name, folder)| format!("{name}={}", spell(&folder.to_string_lossy()))),
        )
        // So that two branches of one file do not keep replacing each other's entry.
        .with(unit.size.to_le_bytes());
    Ok(key.finish())
}

/// Writes the wrapper and the response file, which has `extra` arguments at its end.
pub(super) fn prepare(session: &Session, unit: &Unit, extra: Vec<String>) -> Result<Scratch> {
    let is_msvc = session.host.platform.is_msvc;
    let arguments = [
        wrapper::arguments(unit, is_msvc, &str::to_owned),
        wrapper::relocation(session.roots, is_msvc),
        extra,
    ];
    let folder = session.scratch.subfolder()?;
    folder.write(SOURCE, wrapper::source(unit, &str::to_owned)?)?;
    folder.write(RESPONSE_FILE, wrapper::response_file(&arguments.concat(), is_msvc))?;
    Ok(folder)
}

fn run(session: &Session, unit: &Unit, pass: Pass) -> Result<Text> {
    let mut extra = pass_arguments(session, unit, pass);
    if !session.host.platform.is_msvc {
        // Show each #include as it was spelled, and the folders that were searched.
        extra.extend(["-dI".into(), "-Wp,-v".into()]);
    }
    let folder = prepare(session, unit, extra)?;
    let target = match pass {
        Pass::Device(target) => target,
        Pass::Host => unit.codes[0].target().capability.into(),
    };
    let mut started = SystemTime::now();
    let job = Job {
        stage: Stage::Preprocess,
        source: &unit.name,
        target: pass.to_string(),
        weight: super::device::front_end_weight(unit),
        width: 1,
        folder: &folder,
    };
    let output = session.run(job, |_| {
        started = SystemTime::now();
        let phase = [
            "-E",
            &super::device::virtual_arch(target),
            "-Xcompiler",
            &format!("@{RESPONSE_FILE}"),
            SOURCE,
            "-o",
            TEXT_FILE,
        ];
        // They define macros, such as __PIC__.
        let is_object = session.build.output == Output::StaticLib;
        let object_flags = session.host.object_flags().into_iter().filter(|_| is_object);
        Ok(session.nvcc(&unit.flags).args(object_flags).args(phase))
    })?;

    let (search_list, warnings) = preprocessed::search_list(&output);
    let (raw, instances) = keep_declared_instances(folder.read(TEXT_FILE)?, unit);
    let parsed = preprocessed::parse(&raw, &spelling(session, unit));
    folder.write(TEXT_FILE, &parsed.text)?;

    let own_folders = unit
        .flags
        .include_dirs()
        .chain(session.header_lists.iter().flat_map(|(_, folders)| folders.clone()))
        .collect();
    let tracer =
        Tracer { files: &session.files, roots: session.roots, started, own_folders, search_list };
    let Traced { own, system, is_unsettled, is_unpredictable } = tracer.trace(&parsed);
    let positions =
        if session.records_positions(unit) { Positions::Any } else { Positions::of(&parsed) };
    // An object is compiled from its real path, which no option keeps out of `__builtin_FILE`.
    let shows_checkout = session.build.output == Output::StaticLib && positions.show_own_paths();
    let checkout =
        session.roots.replacements.iter().filter(|_| shows_checkout).map(|(prefix, _)| prefix);
    let base = Key::new("text").with_all(checkout);
    let exact = exact_digest(base.clone(), unit, &parsed, &own);
    let fingerprint = Fingerprint {
        exact,
        code: match positions {
            Positions::Any => exact,
            Positions::OfAsserts(places) => {
                // Headers in these folders get no warnings, which only the line markers show.
                let spell = spelling(session, unit);
                let quiet = unit.flags.preprocessing.iter().filter_map(|argument| match argument {
                    Preprocessing::SystemInclude(folder) => Some(spell(folder)),
                    _ => None,
                });
                base.with_all(places).with_all(quiet).with(Digest::of(&parsed.code)).finish()
            }
        },
        inputs: [own, system].map(Arc::new),
        warnings: session.roots.shorten_within(&warnings),
        instances,
    };
    let arguments = wrapper::arguments(unit, false, &str::to_owned).concat();
    let macros_hide_inputs =
        ["__TIME", "__DATE__", "has_include"].iter().any(|word| arguments.contains(word));
    if !(is_unsettled || is_unpredictable || macros_hide_inputs || shows_checkout) {
        session.manifests.remember(
            manifest_key(session, unit, pass)?,
            &fingerprint,
            &session.cache,
        );
    }
    Ok(Text { pass, fingerprint, is_settled: !is_unsettled, folder: Some(Arc::new(folder)) })
}

/// The text, and whatever else of the sources the compiler will copy into its output.
fn exact_digest(base: Key, unit: &Unit, parsed: &Preprocessed, own: &Inputs) -> Digest {
    let mut key = base.with(Digest::of(&parsed.text));
    if unit.flags.nvcc.iter().any(|flag| flag.ends_with("-in-ptx")) {
        key = key.with_all(own.files.values());
    }
    key.finish()
}

/// Cuts out the requests for templates that this text does not declare, and says which are left.
fn keep_declared_instances(raw: Vec<u8>, unit: &Unit) -> (Vec<u8>, Vec<u8>) {
    if unit.instances.is_empty() {
        return (raw, Vec::new());
    }
    let marks: Vec<usize> =
        bytes::occurrences(&raw, INSTANCE_MARK, b'q').chain([raw.len()]).collect();
    let source = &raw[..marks[0]];
    let mut text = source.to_vec();
    let mut declared = Vec::new();
    for (instance, span) in unit.instances.iter().zip(marks.windows(2)) {
        let is_declared =
            instance.template().is_some_and(|name| preprocessed::declares_kernel(source, name));
        if is_declared {
            text.extend_from_slice(&raw[span[0] + INSTANCE_MARK.len()..span[1]]);
        }
        declared.push(u8::from(is_declared));
    }
    (text, declared)
}
