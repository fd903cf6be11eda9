//! Compiling a file to each of its codes, such as `sm_80` or `compute_90`, and merging the facts
//! that the compilers report for each.
//!
//! Targets that get the same PTX share a run of the front end. The back end, which runs ptxas,
//! then runs for each code as soon as its PTX is ready. The module `guarded` has the back end of a
//! file with guards.

use super::facts::{Compiled, EmptyEntry, Facts, bare_module, record_figures};
use super::front_end::{FrontEnd, FrontEndOutput};
use crate::compile::preprocess::Text;
use crate::compile::shards::SeenShards;
use crate::compile::steps::cicc::CiccInput;
use crate::compile::steps::{Assembler, CodeBytes};
use std::sync::Arc;
use warpsmith_arch::{Code, Suffix, Target};
use warpsmith_base::plan::Unit;
use warpsmith_base::tools::{Scheduler, ToolResult, Warnings, diagnostics};
use warpsmith_base::util::error::{Error, ErrorKind, Result};
use warpsmith_base::world::roots::Roots;
use warpsmith_code::elf::cubin::Cubin;
use warpsmith_code::{ptx, resources};
use warpsmith_model::{Guards, Module};
use warpsmith_util::lists::{listed, sort};

/// The back end's input: the front end's output, with its PTX retargeted for one code.
pub(crate) struct CodePtx {
    pub code: Code,
    pub ptx: Vec<u8>,
    /// The front end's module, in which each kernel's variant has been assigned to this code.
    pub(super) module: Module,
    front_end: Arc<FrontEndOutput>,
}

/// The back end's output for one code. It covers all of a file's kernels, or those of one part.
#[derive(Clone, Default)]
pub(crate) struct BackEndOutput {
    /// A cubin, or PTX if that is the code.
    pub bytes: Vec<u8>,
    /// The PTX that was assembled, if the emulator needs it.
    pub for_emulator: Option<CodeBytes>,
    pub(super) ptxas_output: String,
    pub(super) guards: Guards,
}

/// One code of a file, after the back end.
pub(crate) struct CompiledCode {
    pub code: Code,
    /// The cubin or PTX text, and any PTX for the emulator. It is empty unless
    /// [`DeviceCompiler::compile_each`] made it.
    bytes: Vec<CodeBytes>,
    pub front_end: Arc<FrontEndOutput>,
    module: Module,
    warnings: String,
}

/// Targets that share one run of the front end, on the text of the first of them.
struct TargetGroup<'a> {
    text: &'a Text,
    targets: Vec<Target>,
}

pub(crate) struct DeviceCompiler<'a> {
    pub scheduler: &'a Scheduler,
    pub front_end: &'a FrontEnd<'a>,
    pub assembler: &'a Assembler<'a>,
    pub roots: &'a Roots,
}

impl DeviceCompiler<'_> {
    /// Compiles a file without guards to each of its codes, in their order.
    pub fn compile_each(&self, unit: &Unit, texts: &[Text]) -> Result<Vec<CompiledCode>> {
        let mut codes = self.after_front_end(unit, texts, &|mut input| {
            let ptx = std::mem::take(&mut input.ptx);
            let output = self.back_end(unit, input.code, ptx)?;
            let compiled = input.finish(&[&output]);
            Ok(CompiledCode { bytes: output.into_codes(input.code), ..compiled })
        })?;
        sort(&mut codes, &|a, b| a.code.cmp(&b.code));
        Ok(codes)
    }

    /// Runs the front end alone, and returns the PTX for each of the file's codes, in their order.
    pub fn ptx_of_each(&self, unit: &Unit, texts: &[Text]) -> Result<Vec<CodePtx>> {
        let mut codes = self.after_front_end(unit, texts, &Ok)?;
        sort(&mut codes, &|a, b| a.code.cmp(&b.code));
        Ok(codes)
    }

    /// The back end of a file without guards. It assembles `ptx` if the code is machine code.
    pub fn back_end(&self, unit: &Unit, code: Code, ptx: Vec<u8>) -> Result<BackEndOutput> {
        if code.is_ptx() {
            return Ok(BackEndOutput { bytes: ptx, ..BackEndOutput::default() });
        }
        let ToolResult { bytes, output } = self.assembler.assemble(unit, &ptx, code)?;
        let mut for_emulator = None;
        if unit.emulated_code == Some(code) {
            for_emulator = Some(CodeBytes { code: Code::Ptx(code.target()), bytes: ptx });
        }
        Ok(BackEndOutput { bytes, for_emulator, ptxas_output: output, guards: Guards::default() })
    }

    /// Runs the front end, and hands each code to `next` as soon as its PTX is there.
    fn after_front_end<R: Send>(
        &self,
        unit: &Unit,
        texts: &[Text],
        next: &(dyn Fn(CodePtx) -> Result<R> + Sync),
    ) -> Result<Vec<R>> {
        let seen = SeenShards::default();
        let of_groups = self.scheduler.map(&group_targets(unit, texts), &|group| {
            let output = Arc::new(self.front_end.compile(&group.input(unit), &seen)?);
            let mut codes = unit.codes.clone();
            codes.retain(|code| group.targets.contains(&code.target()));
            self.scheduler.map(&codes, &|code| next(CodePtx::new(&output, *code)))
        })?;
        let mut results = Vec::new();
        for mut of_group in of_groups {
            results.append(&mut of_group);
        }
        Ok(results)
    }
}

/// Whether one run of the front end may serve both targets.
///
/// The targets fall into the classes below. The front end was observed to make the same PTX for all
/// targets of a class, with one exception: from 86 on, libdevice has different code for `sinpif`
/// and two other functions.
fn may_share_ptx(unit: &Unit, a: Target, b: Target) -> bool {
    let class = |target: Target| match (target.suffix, target.capability.number()) {
        (Suffix::Plain, 80 | 86 | 87 | 89) => Some(80),
        (Suffix::Plain, 100 | 103) => Some(100),
        (Suffix::Plain, 120 | 121) => Some(120),
        _ => None,
    };
    !unit.is_whole && class(a).is_some() && class(a) == class(b)
}

fn group_targets<'a>(unit: &Unit, texts: &'a [Text]) -> Vec<TargetGroup<'a>> {
    let mut groups: Vec<TargetGroup> = Vec::new();
    for text in texts {
        let target = text.pass.target;
        let matching = groups.iter_mut().find(|group| {
            group.text.fingerprint.without_lines == text.fingerprint.without_lines
                && may_share_ptx(unit, group.text.pass.target, target)
        });
        match matching {
            Some(group) => group.targets.push(target),
            None => groups.push(TargetGroup { text, targets: vec![target] }),
        }
    }
    groups
}

impl<'a> TargetGroup<'a> {
    fn input(&self, unit: &'a Unit) -> CiccInput<'a> {
        let Self { text, targets } = self;
        // Conditionals may give the targets of one class different texts, but most of their shards
        // are still the same. To share those shards, every text is optimized for the lowest of the
        // file's targets in that class.
        let lowest = unit.targets().into_iter().find(|each| may_share_ptx(unit, *each, targets[0]));
        CiccInput {
            unit,
            text,
            target_names: listed(targets.iter().copied().map(Code::Machine)),
            shard_target: lowest.unwrap_or(targets[0]),
            is_assembled: targets.iter().any(|target| unit.codes.contains(&Code::Machine(*target))),
        }
    }
}

impl BackEndOutput {
    /// What an image gets of this output, which is that of `code`.
    pub fn into_codes(self, code: Code) -> Vec<CodeBytes> {
        let mut codes = vec![CodeBytes { code, bytes: self.bytes }];
        codes.extend(self.for_emulator);
        codes
    }
}

impl CodePtx {
    fn new(front_end: &Arc<FrontEndOutput>, code: Code) -> Self {
        let mut module = front_end.module.clone();
        module.each_variant(&mut |_, variant| variant.code = code);
        let ptx = ptx::retarget(&front_end.ptx, code.target());
        Self { code, ptx, module, front_end: Arc::clone(front_end) }
    }

    /// Completes the module with the twins and each kernel's figures, such as its registers.
    /// Together, the `outputs` must cover all of the file's kernels.
    pub fn finish(&self, outputs: &[&BackEndOutput]) -> CompiledCode {
        let (code, mut module) = (self.code, self.module.clone());
        let front_end = Arc::clone(&self.front_end);
        let mut warnings = front_end.warnings.clone();
        let mut ptxas_output = String::new();
        for output in outputs {
            module.guards.add(output.guards.clone());
            ptxas_output += &output.ptxas_output;
        }
        if !code.is_ptx() {
            let cubins: Vec<_> = outputs.iter().map(|output| Cubin::parse(&output.bytes)).collect();
            let report = resources::parse(&ptxas_output, code.target());
            record_figures(&mut module, code, &report, &cubins);
            warnings += &format!("\n{}", diagnostics(&ptxas_output));
        }
        CompiledCode { code, bytes: Vec::new(), front_end, module, warnings }
    }
}

/// Merges the facts of all of a file's codes. Fails if a kernel that Rust launches has different
/// signatures for different targets.
pub(crate) fn merge_codes(
    unit: &Unit,
    codes: Vec<CompiledCode>,
) -> Result<Compiled<Vec<CodeBytes>>> {
    let mut facts = Facts::new(bare_module(unit), Warnings::default(), Vec::new());
    let (mut all_bytes, mut modules) = (Vec::new(), Vec::new());
    for CompiledCode { code, bytes, front_end, module, warnings } in codes {
        facts.warnings.add(&warnings, &format!("sm_{}", code.target()));
        facts.empty_entries.append(&mut EmptyEntry::all_in(&front_end.ptx, code));
        facts.plain_types.extend(front_end.plain_types.clone());
        all_bytes.extend(bytes);
        modules.push(module);
    }
    match warpsmith_model::merge(bare_module(unit), modules) {
        Ok((module, about_variables)) => {
            facts.module = module;
            facts.warnings.add(&about_variables.join("\n"), "all targets");
        }
        // No Rust call depends on a library's kernels, so they may differ between targets.
        Err(_) if unit.has_host_code() => {}
        Err(why) => return Err(Error::new(ErrorKind::Compile, why)),
    }
    Ok(Compiled { output: all_bytes, facts })
}
