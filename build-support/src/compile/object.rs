//! Object files with host and device code, for a static library.

use super::Compiled;
use super::device::{empty_module, gencode};
use super::keys::Keys;
use super::preprocess::{self, Text};
use super::scratch::Scratch;
use super::session::{Job, Session};
use super::warnings::{Warnings, diagnostics};
use super::wrapper::{RESPONSE_FILE, SOURCE};
use crate::error::{Result, listed};
use crate::inspect::{describe_by_symbol, ptx, resources};
use crate::metadata::{self, Module, Stage, Variant};
use crate::plan::Unit;
use crate::process::Command;
use warpsmith_arch::Code;

const OBJECT_FILE: &str = "unit.o";

pub(super) fn compile(session: &Session, unit: &Unit, texts: &[Text]) -> Result<Compiled> {
    let keys = Keys::of_file(
        session.key("object", &unit.flags).with_all(session.host.object_flags()),
        unit,
        texts,
    );
    if let Some(compiled) = keys.get_compiled(&session.cache) {
        return Ok(compiled);
    }
    let folder = preprocess::prepare(session, unit, Vec::new())?;
    let target = listed(unit.targets().into_iter().map(Code::Machine));
    // Behind every preprocessor run, so that the longest file is known before one takes all cores.
    let (weight, width) = (unit.size, unit.targets().len());
    let job = Job {
        stage: Stage::Object,
        source: &unit.name,
        target: target.clone(),
        weight,
        width,
        folder: &folder,
    };
    let output = match session.launch_each_tool(command(session, unit, 1), unit, &job)? {
        Some(output) => output,
        None => session.run(job, |threads| Ok(command(session, unit, threads)))?,
    };

    let mut warnings = Warnings::default();
    warnings.add(&session.roots.shorten_within(&diagnostics(&output)), &target);
    let compiled = Compiled {
        bytes: folder.read(OBJECT_FILE)?,
        module: describe(unit, &folder, &output)?,
        warnings,
    };
    // nvcc read the sources again, so the keys fit only if those have stayed as they were.
    let is_current = |text: &Text| {
        text.is_settled && text.fingerprint.inputs[0].still_hold(&session.files, session.roots)
    };
    if texts.iter().all(is_current) {
        keys.put_compiled(&session.cache, &compiled);
    }
    Ok(compiled)
}

fn command(session: &Session, unit: &Unit, threads: usize) -> Command {
    // With --keep, the names that end up in the object have no process id in them.
    (session.nvcc(&unit.flags).args(["-c", "--keep", "-Xptxas", "-v"]))
        .args(unit.codes.iter().copied().map(gencode))
        .args(session.host.object_flags())
        .args(["-Xcompiler", &format!("@{RESPONSE_FILE}")])
        .args(["-Xcudafe", "--orig_src_path_name", "-Xcudafe", &unit.tag])
        .args([&format!("--threads={threads}"), SOURCE, "-o", OBJECT_FILE])
}

/// The kernels, for reports. Their bounds come from the PTX that `--keep` left.
fn describe(unit: &Unit, folder: &Scratch, output: &str) -> Result<Module> {
    let report = resources::parse(output, unit.codes[0].target());
    let part = |code: &Code| {
        let text = folder
            .read(&format!("unit.compute_{}.ptx", code.target()))
            .or_else(|_| folder.read("unit.ptx"));
        let kernel = |entry: ptx::Entry| {
            let mut variant = Variant { code: *code, limits: entry.limits, spilled: 0, stack: 0 };
            report
                .get(&(code.target(), entry.symbol.clone()))
                .filter(|_| !code.is_ptx())
                .inspect(|usage| usage.apply_to(&mut variant));
            metadata::Kernel { variants: vec![variant], ..describe_by_symbol(&entry.symbol) }
        };
        Module {
            kernels: ptx::parse(&text.unwrap_or_default())
                .entries
                .into_iter()
                .map(kernel)
                .collect(),
            ..Module::default()
        }
    };
    // No Rust call depends on these signatures, so they may differ between targets.
    Ok(metadata::merge(empty_module(unit), unit.codes.iter().map(part).collect())
        .unwrap_or_else(|_| empty_module(unit)))
}
