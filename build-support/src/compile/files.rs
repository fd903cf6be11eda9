//! Taking every file of a build through the preprocessor and one way of compiling.

use super::compiled::Compiled;
use super::preprocess::{Pass, Text};
use super::session::Session;
use super::warnings::Warnings;
use crate::cache::Fingerprint;
use crate::metadata::Module;
use crate::plan::Unit;
use crate::util::error::{Error, Result};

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
        let Compiled { code, module, warnings } = compile(session, unit, &texts)?;
        let mut of_preprocessor = Warnings::default();
        let mut fingerprints = Vec::new();
        for text in texts {
            of_preprocessor.add(&text.fingerprint.warnings, &text.pass.name);
            fingerprints.push(text.fingerprint);
        }
        of_preprocessor.report(&unit.name, console);
        warnings.report(&unit.name, console);
        Ok(File { unit, code, module, fingerprints })
    })?;
    check_instances(&files)?;
    Ok(files)
}

/// Each requested instance must have found its template in some file.
fn check_instances<Code>(files: &[File<Code>]) -> Result<()> {
    let mut found = Vec::new();
    for File { unit, fingerprints, .. } in files {
        for fingerprint in fingerprints {
            for (instance, is_declared) in unit.instances.iter().zip(&fingerprint.instances) {
                if *is_declared != 0 {
                    found.push(instance);
                }
            }
        }
    }
    let mut requested = files.iter().flat_map(|file| &file.unit.instances);
    let Some(missing) = requested.find(|instance| !found.contains(instance)) else { return Ok(()) };
    let template = missing.template().unwrap_or_default();
    Err(Error::input(format!(
        "instantiate({:?}): no file declares a __global__ template named {template}",
        missing.expression
    ))
    .help("check its spelling, and that an #if does not hide it from every target"))
}
