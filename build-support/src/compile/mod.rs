//! Running the compiler: every step cached, and as many at once as Cargo allows.

mod advice;
mod device;
mod gate;
mod image;
mod keys;
mod launcher;
mod linked;
mod linker;
mod object;
mod parallel;
mod preprocess;
mod scratch;
mod session;
mod warnings;
mod wrapper;

pub(crate) use advice::advice;
pub(crate) use session::Session;

use crate::builder::Output;
use crate::cache::{Fingerprint, Inputs};
use crate::error::{Error, Result};
use crate::metadata::Module;
use crate::plan::Unit;
use std::sync::Arc;
use warnings::Warnings;

/// What became of one source file.
pub(crate) struct Compiled {
    /// A fat binary, PTX text or object file.
    pub bytes: Vec<u8>,
    pub module: Module,
    warnings: Warnings,
}

pub(crate) struct Results {
    /// In the order of the units. With device linking, fat binaries are empty.
    pub files: Vec<Compiled>,
    /// The device-linked fat binary or object.
    pub linked: Option<Vec<u8>>,
    pub inputs: Vec<Arc<Inputs>>,
}

pub(crate) fn compile_all(session: &Session, units: &[Unit]) -> Result<Results> {
    let outcomes = session.for_units(units, |unit| {
        let texts = preprocess::fingerprint_all(session, unit)?;
        let (compiled, cubins) = match session.build.output {
            Output::StaticLib => (object::compile(session, unit, &texts)?, Vec::new()),
            _ if session.build.device_link => linked::compile(session, unit, &texts)?,
            _ => (image::compile(session, unit, &texts)?, Vec::new()),
        };
        let mut warnings = Warnings::default();
        texts
            .iter()
            .for_each(|text| warnings.add(&text.fingerprint.warnings, &text.pass.to_string()));
        warnings.report(&unit.name, &session.context.console);
        compiled.warnings.report(&unit.name, &session.context.console);
        Ok(((compiled, cubins), texts.into_iter().map(|text| text.fingerprint).collect::<Vec<_>>()))
    })?;
    let ((mut files, cubins), fingerprints): ((Vec<_>, Vec<_>), Vec<_>) =
        outcomes.into_iter().unzip();
    check_instances(units, &fingerprints)?;

    let linked = match (session.build.device_link, session.build.output) {
        (false, _) => None,
        (true, Output::StaticLib) => Some(linked::link_objects(session, units, &mut files)?),
        (true, _) => Some(linked::link(session, units, &cubins, &mut files)?),
    };
    let mut inputs: Vec<_> =
        fingerprints.into_iter().flatten().flat_map(|fingerprint| fingerprint.inputs).collect();
    inputs.sort_by_key(Arc::as_ptr);
    inputs.dedup_by_key(|inputs| Arc::as_ptr(inputs));
    Ok(Results { files, linked, inputs })
}

/// Each requested instance must have found its template in some file.
fn check_instances(units: &[Unit], fingerprints: &[Vec<Fingerprint>]) -> Result<()> {
    let mut found = Vec::new();
    for (unit, fingerprint) in units
        .iter()
        .zip(fingerprints)
        .flat_map(|(unit, all)| all.iter().map(move |one| (unit, one)))
    {
        found.extend(
            unit.instances
                .iter()
                .zip(&fingerprint.instances)
                .filter(|(_, declared)| **declared != 0)
                .map(|(instance, _)| instance),
        );
    }
    let Some(missing) =
        units.iter().flat_map(|unit| &unit.instances).find(|instance| !found.contains(instance))
    else {
        return Ok(());
    };
    let template = missing.template().unwrap_or_default();
    Err(Error::input(format!(
        "instantiate({:?}): no file declares a __global__ template named {template}",
        missing.expression
    ))
    .help("check its spelling, and that an #if does not hide it from every target"))
}
