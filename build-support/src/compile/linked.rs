//! Device linking: the device code of all files of a build becomes one image.

use super::device::{self, DeviceCode};
use super::linker::{Linker, Product, SUBJECT};
use super::preprocess::Text;
use super::session::Session;
use super::{Compiled, image};
use crate::error::Result;
use crate::inspect::resources::Report;
use crate::metadata::Kernel;
use crate::plan::Unit;
use crate::targets::sorted;
use warpsmith_arch::Code;

type Cubins = Vec<(Code, Vec<u8>)>;

pub(super) fn compile(
    session: &Session,
    unit: &Unit,
    texts: &[Text],
) -> Result<(Compiled, Cubins)> {
    let DeviceCode { pieces, module, warnings } = device::compile(session, unit, texts)?;
    Ok((Compiled { bytes: Vec::new(), module, warnings }, pieces))
}

fn all_codes(units: &[Unit]) -> Vec<Code> {
    sorted(units.iter().flat_map(|unit| unit.codes.clone()))
}

pub(super) fn link(
    session: &Session,
    units: &[Unit],
    cubins: &[Cubins],
    files: &mut [Compiled],
) -> Result<Vec<u8>> {
    let linker = Linker::new(session, units, Product::Cubin);
    let linked = session.for_each(&all_codes(units), |code| {
        let of_each_unit = cubins.iter().map(|pieces| {
            pieces.iter().find(|(own, _)| own == code).map(|(_, bytes)| bytes.as_slice())
        });
        let (bytes, report) = linker.run(&[*code], of_each_unit)?;
        Ok(((*code, bytes), report))
    })?;
    let (pieces, reports): (Vec<_>, Vec<_>) = linked.into_iter().unzip();
    apply(&reports.into_iter().flatten().collect(), files);
    image::pack(session, linker.flags(), SUBJECT, &pieces)
}

/// The extra object of a static library, which registers the linked code with the CUDA runtime.
pub(super) fn link_objects(
    session: &Session,
    units: &[Unit],
    files: &mut [Compiled],
) -> Result<Vec<u8>> {
    let objects = files.iter().map(|file| Some(file.bytes.as_slice()));
    let (bytes, report) =
        Linker::new(session, units, Product::Object).run(&all_codes(units), objects)?;
    apply(&report, files);
    drop_unlinked(&report, files);
    Ok(bytes)
}

/// Between objects, the linker leaves out the kernels that no code launches.
fn drop_unlinked(report: &Report, files: &mut [Compiled]) {
    for file in files {
        file.module.kernels.retain_mut(|Kernel { symbol, variants, .. }| {
            variants
                .retain(|variant| report.contains_key(&(variant.code.target(), symbol.clone())));
            !variants.is_empty()
        });
    }
}

/// Replaces ptxas's figures, which leave out functions in other files, by the linker's.
fn apply(report: &Report, files: &mut [Compiled]) {
    for kernel in files.iter_mut().flat_map(|file| &mut file.module.kernels) {
        for variant in &mut kernel.variants {
            report
                .get(&(variant.code.target(), kernel.symbol.clone()))
                .inspect(|usage| usage.apply_to(variant));
        }
    }
}
