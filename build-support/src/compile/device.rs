//! Device code for each target of a file: the front end makes PTX, and ptxas machine code.

use super::compiled::{Compiled, empty_module};
use super::compiler::gencode;
use super::front_end::{self, FrontEnd, PTX_FILE};
use super::launched;
use super::preprocess::Text;
use super::runner::Job;
use super::session::Session;
use super::warnings::{Warnings, diagnostics};
use crate::inspect::cubin::Cubin;
use crate::inspect::{ptx, resources};
use crate::metadata::{self, Module, Stage};
use crate::plan::Unit;
use crate::util::digest::Digest;
use crate::util::error::Result;
use warpsmith_arch::{Code, Suffix, Target};

const CUBIN_FILE: &str = "unit.cubin";

/// A cubin or PTX text for each of a file's codes, in their order.
pub(super) type Pieces = Vec<(Code, Vec<u8>)>;

struct Piece {
    code: Code,
    bytes: Vec<u8>,
    module: Module,
    warnings: String,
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

pub(super) fn compile(session: &Session, unit: &Unit, texts: &[Text]) -> Result<Compiled<Pieces>> {
    let mut groups: Vec<(&Text, Vec<Target>)> = Vec::new();
    for text in texts {
        let target = text.pass.target;
        let twin = groups.iter_mut().find(|(first, targets)| {
            first.fingerprint.code == text.fingerprint.code && share_a_front_end(targets[0], target)
        });
        match twin {
            Some((_, targets)) => targets.push(target),
            None => groups.push((text, vec![target])),
        }
    }
    let scheduler = &session.runner.scheduler;
    let per_group = scheduler.for_each(&groups, |(text, targets)| {
        let front = front_end::compile(session, unit, text, targets)?;
        let mut codes = unit.codes.clone();
        codes.retain(|code| targets.contains(&code.target()));
        scheduler.for_each(&codes, |code| finish(session, unit, &front, *code))
    })?;

    let mut finished: Vec<Piece> = per_group.into_iter().flatten().collect();
    finished.sort_by_key(|piece| piece.code);
    let (mut pieces, mut parts, mut warnings) = (Vec::new(), Vec::new(), Warnings::default());
    for piece in finished {
        warnings.add(&piece.warnings, &format!("sm_{}", piece.code.target()));
        pieces.push((piece.code, piece.bytes));
        parts.push(piece.module);
    }
    let (module, about_variables) = metadata::merge(empty_module(unit), parts)?;
    warnings.add(&about_variables.join("\n"), "all targets");
    Ok(Compiled { code: pieces, module, warnings })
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
        }
        resources::apply(&report, kernel);
    }
    Cubin::parse(&piece.bytes).apply(&mut piece.module, code);
    Ok(piece)
}

fn assemble(session: &Session, unit: &Unit, ptx: &[u8], code: Code) -> Result<(Vec<u8>, String)> {
    let compiler = &session.compiler;
    let key = compiler.key("assemble", &unit.flags).with(code.to_string()).with(Digest::of(ptx));
    session.cached_run(key.finish(), CUBIN_FILE, |folder| {
        folder.write(PTX_FILE, ptx)?;
        let nvcc = compiler.nvcc(&unit.flags).args(["-cubin", &gencode(code), "-Xptxas", "-v"]);
        let nvcc = nvcc.args([PTX_FILE, "-o", CUBIN_FILE]);
        let job = Job {
            stage: Stage::Assemble,
            source: &unit.name,
            target: code.to_string(),
            weight: ptx.len() as u64,
            width: 1,
            folder,
        };
        session.runner.run(job, |_| launched::one_tool(session, nvcc, "ptxas", folder))
    })
}
