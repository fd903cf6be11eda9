//! Device code for each target of a file: the front end makes PTX, and ptxas machine code.

use super::keys::Keys;
use super::preprocess::{Pass, TEXT_FILE, Text};
use super::session::{Job, Session};
use super::warnings::{Warnings, diagnostics};
use crate::digest::Digest;
use crate::error::{Error, ErrorKind, Result, listed};
use crate::inspect::{self, Declarations, ptx, resources};
use crate::metadata::{self, Module, Stage, decode_module, encode_module};
use crate::plan::Unit;
use warpsmith_arch::{Code, Suffix, Target};

const PTX_FILE: &str = "unit.ptx";
const CUBIN_FILE: &str = "unit.cubin";
const STUB_FILE: &str = "unit.stub.c";
const DEVICE_FILE: &str = "unit.gpu";

pub(super) struct DeviceCode {
    /// In the order of the unit's codes.
    pub pieces: Vec<(Code, Vec<u8>)>,
    pub module: Module,
    pub warnings: Warnings,
}

struct FrontEnd {
    ptx: Vec<u8>,
    module: Module,
    warnings: String,
}

struct Piece {
    code: Code,
    bytes: Vec<u8>,
    module: Module,
    warnings: String,
}

/// Source bytes are worth far more than PTX bytes, so front ends go first and the tail is short.
pub(super) fn front_end_weight(unit: &Unit) -> u64 {
    unit.size.saturating_mul(1000)
}

/// Spelled so that nvcc adds no second, unsuffixed target.
pub(super) fn virtual_arch(target: Target) -> String {
    gencode(Code::Ptx(target))
}

pub(super) fn gencode(code: Code) -> String {
    format!("--generate-code=arch=compute_{},code={code}", code.target())
}

pub(super) fn empty_module(unit: &Unit) -> Module {
    Module {
        source: unit.name.clone(),
        path: unit.module.clone(),
        codes: unit.codes.clone(),
        ..Module::default()
    }
}

/// Targets for which the front end was seen to make the same PTX from the same text.
fn share_a_front_end(a: Target, b: Target) -> bool {
    let class = |target: Target| match (target.suffix, target.capability.number()) {
        (Suffix::Plain, 80 | 86 | 87 | 89) => Some(80),
        (Suffix::Plain, 100 | 103) => Some(100),
        (Suffix::Plain, 120 | 121) => Some(120),
        _ => None,
    };
    class(a).is_some() && class(a) == class(b)
}

pub(super) fn compile(session: &Session, unit: &Unit, texts: &[Text]) -> Result<DeviceCode> {
    let mut groups: Vec<(&Text, Vec<Target>)> = Vec::new();
    for text in texts {
        let Pass::Device(target) = text.pass else { continue };
        let is_twin = |(first, targets): &&mut (&Text, Vec<Target>)| {
            first.fingerprint.code == text.fingerprint.code && share_a_front_end(targets[0], target)
        };
        match groups.iter_mut().find(is_twin) {
            Some((_, targets)) => targets.push(target),
            None => groups.push((text, vec![target])),
        }
    }
    let per_group = session.for_each(&groups, |(text, targets)| {
        let front = front_end(session, unit, text, targets)?;
        let codes: Vec<Code> =
            unit.codes.iter().copied().filter(|code| targets.contains(&code.target())).collect();
        session.for_each(&codes, |code| finish(session, unit, &front, *code))
    })?;

    let mut finished: Vec<Piece> = per_group.into_iter().flatten().collect();
    finished.sort_by_key(|piece| piece.code);
    let mut warnings = Warnings::default();
    finished
        .iter()
        .for_each(|piece| warnings.add(&piece.warnings, &format!("sm_{}", piece.code.target())));
    let (pieces, parts) =
        finished.into_iter().map(|piece| ((piece.code, piece.bytes), piece.module)).unzip();
    Ok(DeviceCode { pieces, module: metadata::merge(empty_module(unit), parts)?, warnings })
}

/// Compiles for the first of `targets`, on behalf of them all.
fn front_end(session: &Session, unit: &Unit, text: &Text, targets: &[Target]) -> Result<FrontEnd> {
    let keys = Keys::new(
        session.key("front end", &unit.flags).with(targets[0].to_string()),
        unit,
        std::slice::from_ref(text),
    );
    let cached = keys.get(&session.cache).and_then(|([ptx, module], warnings)| {
        Some(FrontEnd { ptx, module: decode_module(&module)?, warnings })
    });
    if let Some(front) = cached {
        return Ok(front);
    }

    let folder = text.materialize(session, unit)?;
    let target = listed(targets.iter().copied().map(Code::Machine));
    let job = Job {
        stage: Stage::FrontEnd,
        source: &unit.name,
        target,
        weight: front_end_weight(unit),
        width: 1,
        folder: &folder,
    };
    let output = session.run(job, |_| {
        let for_cicc = [
            "--stub_file_name",
            STUB_FILE,
            "--gen_device_file_name",
            DEVICE_FILE,
            "--orig_src_path_name",
            &unit.tag,
        ];
        let command = session.nvcc(&unit.flags).args([
            "-ptx",
            &virtual_arch(targets[0]),
            TEXT_FILE,
            "-o",
            PTX_FILE,
        ]);
        session.launched(
            command.args(for_cicc.iter().flat_map(|arg| ["-Xcicc", arg])),
            "cicc",
            &folder,
        )
    })?;

    let bytes = folder.read(PTX_FILE)?;
    let parsed = ptx::parse(&bytes);
    if let Some(release) = parsed.release.filter(|release| *release > session.toolkit.version()) {
        let message = format!(
            "{} is made of mixed parts: its front end is from CUDA {release}",
            session.toolkit
        );
        return Err(Error::new(ErrorKind::Toolkit, message).help(super::advice::REINSTALL));
    }
    let [stub, device] = [STUB_FILE, DEVICE_FILE].map(|name| folder.read(name).unwrap_or_default());
    let declarations = Declarations::parse(&stub, &device, session.host.platform.is_msvc);
    let (module, unread) =
        inspect::describe(&parsed, &declarations, &unit.instances, Code::Ptx(targets[0]));
    // nvcc has ptxas check the syntax of some PTX, and its warnings there are false or come again.
    let said = diagnostics(&output);
    let own = said.lines().filter(|line| !line.starts_with("ptxas"));
    let warnings = own.chain(unread.iter().map(String::as_str)).collect::<Vec<_>>().join("\n");
    keys.put(&session.cache, [&bytes, &encode_module(&module)], &warnings);
    Ok(FrontEnd { ptx: bytes, module, warnings })
}

fn finish(session: &Session, unit: &Unit, front: &FrontEnd, code: Code) -> Result<Piece> {
    let mut piece = Piece {
        code,
        bytes: ptx::retarget(&front.ptx, code.target()),
        module: front.module.clone(),
        warnings: front.warnings.clone(),
    };
    let mut report = resources::Report::new();
    if !code.is_ptx() {
        let (cubin, output) = assemble(session, unit, &piece.bytes, code)?;
        report = resources::parse(&output, code.target());
        piece.bytes = cubin;
        piece.warnings += &format!("\n{}", diagnostics(&output));
    }
    for kernel in &mut piece.module.kernels {
        for variant in &mut kernel.variants {
            variant.code = code;
            report
                .remove(&(code.target(), kernel.symbol.clone()))
                .inspect(|usage| usage.apply_to(variant));
        }
    }
    Ok(piece)
}

fn assemble(session: &Session, unit: &Unit, ptx: &[u8], code: Code) -> Result<(Vec<u8>, String)> {
    let key =
        session.key("assemble", &unit.flags).with(code.to_string()).with(Digest::of(ptx)).finish();
    session.cached_run(key, CUBIN_FILE, |folder| {
        folder.write(PTX_FILE, ptx)?;
        let job = Job {
            stage: Stage::Assemble,
            source: &unit.name,
            target: code.to_string(),
            weight: ptx.len() as u64,
            width: 1,
            folder,
        };
        session.run(job, |_| {
            let command = session.nvcc(&unit.flags).args([
                "-cubin",
                &gencode(code),
                "-Xptxas",
                "-v",
                PTX_FILE,
                "-o",
                CUBIN_FILE,
            ]);
            session.launched(command, "ptxas", folder)
        })
    })
}
