//! What a file declares for the targets that are not being built.
//!
//! Without this, a crate would compile on its author's GPU and lack a constant on a user's.

use super::front_end;
use super::preprocess::{Pass, Text};
use super::session::Session;
use crate::cache::Fingerprint;
use crate::inspect::conditionals::{Conditionals, SIGNS};
use crate::metadata::Module;
use crate::plan::Unit;
use crate::settings::Preprocessing;
use crate::util::bytes;
use crate::util::digest::{Digest, Key};
use crate::util::error::{ErrorKind, Result};
use std::collections::{BTreeMap, BTreeSet};
use warpsmith_arch::Target;

/// The folder of each header library, and a file by which a copy of it is known. Like the toolkit's
/// headers these are not read for conditionals: they are large, and their kernels are templates.
const LIBRARIES: [(&str, &str); 5] = [
    ("cutlass/", "cutlass.h"),
    ("cute/", "config.hpp"),
    ("cub/", "config.cuh"),
    ("thrust/", "detail/config.h"),
    ("cuda/", "__cccl_config"),
];

#[derive(Default)]
pub(super) struct Elsewhere {
    /// The declarations of each other target that the file compiles for.
    pub parts: Vec<Module>,
    pub fingerprints: Vec<Fingerprint>,
}

impl Elsewhere {
    /// `built` are the texts of the file's own targets. Most files need no step for this.
    pub fn ask(session: &Session, unit: &Unit, built: &[Text]) -> Result<Self> {
        let mut possible = &unit.possible_targets[..];
        let (mut tried, mut texts) = (unit.targets(), Vec::<Text>::new());
        // By the code that was compiled; `None` where that failed.
        let mut answers: BTreeMap<Digest, Option<Module>> = BTreeMap::new();
        answers.extend(built.iter().map(|text| (text.fingerprint.code, Some(Module::default()))));
        while !possible.is_empty() {
            let [worth_compiling, mut new] =
                choose(session, unit, possible, built.iter().chain(&texts));
            new.retain(|target| !tried.contains(target));
            if new.is_empty() {
                new.extend(worth_compiling.iter().filter(|target| !tried.contains(target)));
            }
            if !new.is_empty() {
                texts.extend(preprocess(session, unit, &new)?);
                tried.extend(new);
                continue;
            }

            let text_of = |target: &Target| texts.iter().find(|text| text.pass.target == *target);
            let mut wanted: Vec<&Text> = worth_compiling.iter().filter_map(text_of).collect();
            let mut codes: BTreeSet<Digest> = answers.keys().copied().collect();
            wanted.retain(|text| codes.insert(text.fingerprint.code));
            let ask = |text: &&Text| {
                Ok((text.fingerprint.code, front_end::declarations(session, unit, text)?))
            };
            answers.extend(session.runner.scheduler.for_each(&wanted, ask)?);
            // The highest may stand for lower ones too, unless it does not compile.
            let has_failed = |target: &&Target| {
                text_of(target).is_none_or(|text| answers[&text.fingerprint.code].is_none())
            };
            let Some(failed) = worth_compiling.last().filter(has_failed) else { break };
            possible =
                &possible[..possible.iter().position(|target| target == failed).unwrap_or(0)];
        }
        texts.sort_by_key(|text| text.pass.target);
        let parts =
            texts.iter().filter_map(|text| answers.remove(&text.fingerprint.code)?).collect();
        Ok(Self { parts, fingerprints: texts.into_iter().map(|text| text.fingerprint).collect() })
    }
}

fn preprocess(session: &Session, unit: &Unit, targets: &[Target]) -> Result<Vec<Text>> {
    let texts = session.runner.scheduler.for_each(targets, |target| {
        match Text::of(session, unit, &Pass { may_fail: true, ..Pass::for_device(*target) }) {
            // An `#error`, say. No build for that target has bindings.
            Err(error) if error.kind() == ErrorKind::Compile => Ok(None),
            other => other.map(Some),
        }
    })?;
    Ok(texts.into_iter().flatten().collect())
}

/// By the conditionals in the sources of these texts: the targets that may declare more, and those
/// that may include a header which no text has.
fn choose<'a>(
    session: &Session,
    unit: &Unit,
    possible: &[Target],
    texts: impl Iterator<Item = &'a Text>,
) -> [Vec<Target>; 2] {
    let files =
        without_libraries(texts.flat_map(|text| &text.fingerprint.inputs[0].files).collect());
    let mut macros = String::new();
    for argument in &unit.flags.preprocessing {
        if let Preprocessing::Define(definition) = argument {
            macros += &format!("#define {}\n", definition.replacen('=', " ", 1));
        }
    }
    let own = unit.targets();
    let key =
        Key::new("other targets").with_all(files.keys()).with_all(files.values()).with(&macros);
    let key = key.with_all([&own, possible].map(spell)).finish();
    let stored = session.cache.get(key).and_then(|parts| <[_; 2]>::try_from(parts).ok());
    match stored {
        Some(lists) => lists
            .map(|list| String::from_utf8_lossy(&list).split(' ').flat_map(str::parse).collect()),
        None => {
            let (mut sources, mut is_settled) = (vec![("", macros.into_bytes())], true);
            for (path, digest) in files {
                let source = std::fs::read(session.runner.roots.expand(path)).unwrap_or_default();
                is_settled &= Digest::of(&source) == *digest;
                sources.push((path, source));
            }
            let lists = by_conditionals(&sources, &own, possible);
            if is_settled {
                session.cache.put(key, &[spell(&lists[0]).as_bytes(), spell(&lists[1]).as_bytes()]);
            }
            lists
        }
    }
}

fn by_conditionals(
    sources: &[(&str, Vec<u8>)],
    own: &[Target],
    possible: &[Target],
) -> [Vec<Target>; 2] {
    let has_sign =
        |text: &[u8]| SIGNS.iter().any(|sign| bytes::contains(text, sign, sign.as_bytes()[1]));
    if !sources.iter().any(|(_, text)| has_sign(text)) {
        return Default::default();
    }
    let Conditionals { declarations, unread_headers } = Conditionals::of(sources);
    [declarations, unread_headers].map(|dependence| dependence.targets_to_ask(own, possible))
}

fn without_libraries<'a>(
    mut files: BTreeMap<&'a String, &'a Digest>,
) -> BTreeMap<&'a String, &'a Digest> {
    let folder_of = |path: &'a String| {
        LIBRARIES.iter().find_map(|(folder, landmark)| {
            path.strip_suffix(landmark).filter(|rest| rest.ends_with(folder))
        })
    };
    let folders: Vec<&str> = files.keys().copied().filter_map(folder_of).collect();
    files.retain(|path, _| !folders.iter().any(|folder| path.starts_with(folder)));
    files
}

fn spell(targets: &[Target]) -> String {
    targets.iter().map(|target| format!("{target} ")).collect()
}
