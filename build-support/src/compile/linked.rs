//! Device linking: all files of a build become one fat binary.

use super::device::{self, DeviceCode, gencode};
use super::preprocess::Text;
use super::session::{Job, Session};
use super::warnings::{Warnings, diagnostics};
use super::{Compiled, image};
use crate::digest::Digest;
use crate::error::Result;
use crate::inspect::resources::{self, Report};
use crate::metadata::Stage;
use crate::plan::Unit;
use crate::process::Command;
use crate::static_lib::library_folder;
use crate::targets::sorted;
use warpsmith_arch::Code;

pub(super) const SUBJECT: &str = "the device code";
const DEVICE_RUNTIME: [&str; 2] = ["libcudadevrt.a", "cudadevrt.lib"];
const LINKED_FILE: &str = "linked.cubin";

type Cubins = Vec<(Code, Vec<u8>)>;

pub(super) fn compile(
    session: &Session,
    unit: &Unit,
    texts: &[Text],
) -> Result<(Compiled, Cubins)> {
    let DeviceCode { pieces, module, warnings } = device::compile(session, unit, texts)?;
    Ok((Compiled { bytes: Vec::new(), module, warnings }, pieces))
}

pub(super) fn all_codes(units: &[Unit]) -> Vec<Code> {
    sorted(units.iter().flat_map(|unit| unit.codes.clone()))
}

pub(super) fn link(
    session: &Session,
    units: &[Unit],
    cubins: &[Cubins],
    files: &mut [Compiled],
) -> Result<Vec<u8>> {
    let linked = session.for_each(&all_codes(units), |code| {
        let inputs: Vec<&[u8]> = cubins
            .iter()
            .flatten()
            .filter(|(own, _)| own == code)
            .map(|(_, bytes)| &bytes[..])
            .collect();
        let (bytes, report) = run_linker(
            session,
            &units[0],
            &[*code],
            &inputs,
            "cubin",
            &["-cubin", "-o", LINKED_FILE],
        )?;
        Ok(((*code, bytes), report))
    })?;
    let (pieces, reports): (Vec<_>, Vec<_>) = linked.into_iter().unzip();
    apply(&reports.into_iter().flatten().collect(), files);
    image::pack(session, &units[0], SUBJECT, &pieces)
}

/// Links inputs with this `extension`. The last of `phase` names the product.
pub(super) fn run_linker(
    session: &Session,
    unit: &Unit,
    codes: &[Code],
    inputs: &[&[u8]],
    extension: &str,
    phase: &[&str],
) -> Result<(Vec<u8>, Report)> {
    let target = crate::error::listed(codes);
    // Copied in, since nvcc looks for it in the wrong folder of some layouts.
    let runtime = DEVICE_RUNTIME.iter().find_map(|name| {
        Some((
            *name,
            std::fs::read(
                library_folder(session.toolkit, &session.host.platform, name)?.join(name),
            )
            .ok()?,
        ))
    });
    let contents =
        inputs.iter().copied().chain(runtime.iter().map(|(_, bytes)| &bytes[..])).map(Digest::of);
    let key = session.key("link", unit).with(&target).with_all(phase).with_all(contents).finish();
    let (bytes, output) = session.cached_run(key, phase[phase.len() - 1], |folder| {
        let mut command: Command =
            session.nvcc(unit).args(["-dlink", "--keep", "-Xnvlink", "-v", "-L."]).args(phase);
        command = command.args(codes.iter().copied().map(gencode));
        runtime.iter().try_for_each(|(name, bytes)| folder.write(name, bytes))?;
        for (index, input) in inputs.iter().enumerate() {
            let name = format!("input{index}.{extension}");
            folder.write(&name, input)?;
            command = command.arg(name);
        }
        let job = Job {
            stage: Stage::Link,
            source: SUBJECT,
            target: target.clone(),
            weight: 0,
            width: 1,
            folder,
        };
        session.run(job, |_| Ok(command))
    })?;
    let mut warnings = Warnings::default();
    warnings.add(&diagnostics(&output), &target);
    warnings.report(SUBJECT, &session.context.console);
    Ok((bytes, resources::parse(&output, codes[0].target())))
}

/// Replaces ptxas's figures, which leave out functions in other files, by the linker's.
pub(super) fn apply(report: &Report, files: &mut [Compiled]) {
    for kernel in files.iter_mut().flat_map(|file| &mut file.module.kernels) {
        for variant in &mut kernel.variants {
            report
                .get(&(variant.code.target(), kernel.symbol.clone()))
                .inspect(|usage| usage.apply_to(variant));
        }
    }
}
