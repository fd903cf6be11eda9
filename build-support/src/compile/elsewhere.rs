//! What a file declares for the targets that are not being built.
//!
//! Without this, a crate would compile on its author's GPU and lack a constant on a user's.

use super::front_end;
use super::preprocess::{Pass, Text};
use super::session::Session;
use crate::cache::Fingerprint;
use crate::inspect::conditionals::{Dependence, SIGNS};
use crate::metadata::Module;
use crate::plan::Unit;
use crate::settings::Preprocessing;
use crate::util::bytes;
use crate::util::digest::{Digest, Key};
use crate::util::error::{ErrorKind, Result};
use std::collections::{BTreeMap, BTreeSet};
use warpsmith_arch::Target;

#[derive(Default)]
pub(super) struct Elsewhere {
    /// The declarations of each target that the file compiles for.
    pub parts: Vec<Module>,
    pub fingerprints: Vec<Fingerprint>,
}

impl Elsewhere {
    /// `built` are the texts of the file's own targets.
    pub fn ask(session: &Session, unit: &Unit, built: &[Text], targets: &[Target]) -> Result<Self> {
        let scheduler = &session.runner.scheduler;
        let texts = scheduler.for_each(targets, |target| {
            let pass = Pass { may_fail: true, ..Pass::for_device(*target) };
            match Text::of(session, unit, &pass) {
                // An `#error`, say. No build for that target has bindings.
                Err(error) if error.kind() == ErrorKind::Compile => Ok(None),
                other => other.map(Some),
            }
        })?;
        let texts: Vec<Text> = texts.into_iter().flatten().collect();
        let mut seen: BTreeSet<Digest> = built.iter().map(|text| text.fingerprint.code).collect();
        let distinct: Vec<&Text> =
            texts.iter().filter(|text| seen.insert(text.fingerprint.code)).collect();
        let parts =
            scheduler.for_each(&distinct, |text| front_end::declarations(session, unit, text))?;
        Ok(Self { parts, fingerprints: texts.into_iter().map(|text| text.fingerprint).collect() })
    }
}

/// The targets worth asking, by the conditionals in the user's sources. Mostly there are none.
pub(super) fn targets(session: &Session, unit: &Unit, built: &[Text]) -> Vec<Target> {
    if unit.possible_targets.is_empty() {
        return Vec::new();
    }
    let files: BTreeMap<_, _> =
        built.iter().flat_map(|text| &text.fingerprint.inputs[0].files).collect();
    let mut macros = String::new();
    for argument in &unit.flags.preprocessing {
        if let Preprocessing::Define(definition) = argument {
            macros += &format!("#define {}\n", definition.replacen('=', " ", 1));
        }
    }
    let own = unit.targets();
    let key = Key::new("other targets").with_all(files.values()).with(&macros);
    let key = key.with(spell(&own)).with(spell(&unit.possible_targets)).finish();
    if let Some(stored) = session.cache.get(key).and_then(|mut parts| parts.pop()) {
        return String::from_utf8_lossy(&stored).split(' ').flat_map(str::parse).collect();
    }

    let (mut sources, mut is_settled) = (vec![macros.into_bytes()], true);
    for (path, digest) in files {
        let source = std::fs::read(session.runner.roots.expand(path)).unwrap_or_default();
        is_settled &= Digest::of(&source) == *digest;
        sources.push(source);
    }
    let has_sign = |source: &Vec<u8>| {
        SIGNS.iter().any(|sign| bytes::contains(source, sign, sign.as_bytes()[1]))
    };
    let chosen = match sources.iter().any(has_sign) {
        true => Dependence::of(&sources).targets_to_ask(&own, &unit.possible_targets),
        false => Vec::new(),
    };
    if is_settled {
        session.cache.put(key, &[spell(&chosen).as_bytes()]);
    }
    chosen
}

fn spell(targets: &[Target]) -> String {
    targets.iter().map(|target| format!("{target} ")).collect()
}
