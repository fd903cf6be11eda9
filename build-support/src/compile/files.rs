//! Taking every file of a build through the preprocessor and one way of compiling.

use super::compiled::Compiled;
use super::elsewhere::{self, Elsewhere};
use super::instances;
use super::preprocess::{Pass, Text};
use super::session::Session;
use super::warnings::Warnings;
use crate::cache::Fingerprint;
use crate::metadata::{self, Module};
use crate::plan::Unit;
use crate::util::error::Result;

pub(super) struct File<'a, Code = Vec<u8>> {
    pub unit: &'a Unit,
    pub code: Code,
    pub module: Module,
    pub fingerprints: Vec<Fingerprint>,
}

pub(super) fn compile_each<'a, Code: Send>(
    session: &Session,
    units: &'a [Unit],
    passes: impl Fn(&Unit) -> Vec<Pass> + Sync,
    compile: impl Fn(&Session, &Unit, &[Text]) -> Result<Compiled<Code>> + Sync,
) -> Result<Vec<File<'a, Code>>> {
    let (scheduler, console) = (&session.runner.scheduler, &session.runner.world.console);
    let files = scheduler.for_units(units, |unit| {
        let texts = scheduler.for_each(&passes(unit), |pass| Text::of(session, unit, pass))?;
        let others = elsewhere::targets(session, unit, &texts);
        let own_code = || compile(session, unit, &texts);
        let (Compiled { code, mut module, warnings }, elsewhere) = if others.is_empty() {
            (own_code()?, Elsewhere::default())
        } else {
            scheduler.both(own_code, || Elsewhere::ask(session, unit, &texts, &others))?
        };
        for warning in metadata::add_absent(&mut module, elsewhere.parts) {
            console.warn(warning);
        }
        let mut of_preprocessor = Warnings::default();
        let mut fingerprints = elsewhere.fingerprints;
        for text in texts {
            of_preprocessor.add(&text.fingerprint.warnings, &text.pass.name);
            fingerprints.push(text.fingerprint);
        }
        of_preprocessor.report(&unit.name, console);
        warnings.report(&unit.name, console);
        Ok(File { unit, code, module, fingerprints })
    })?;
    instances::check_all_found(files.iter().map(|file| (file.unit, &file.fingerprints[..])))?;
    Ok(files)
}
