//! The back end of a file with guards, which adds a twin for each kernel.
//!
//! The originals are assembled first, since a twin's limit on registers follows from theirs. If the
//! twins get an image of their own, that is all the assembling that the originals need. Otherwise
//! they are assembled again, together with the twins.

use super::codes::{BackEndOutput, CodePtx, DeviceCompiler, merge_codes};
use super::facts::Compiled;
use crate::compile::preprocess::Text;
use crate::compile::steps::{CodeBytes, Keys, Originals, References, Twins, with_references};
use std::cell::OnceCell;
use warpsmith_arch::{Code, Target};
use warpsmith_base::plan::Unit;
use warpsmith_base::util::error::Result;
use warpsmith_code::ptx::parts::Divisible;
use warpsmith_util::digest::Key;
use warpsmith_util::lists::{all_or_none, sort};

/// A file whose kernels Rust launches, ready to be compiled.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub unit: &'a Unit,
    pub texts: &'a [Text],
    pub guarded: Option<&'a GuardedFile>,
}

/// A file with guards. Guards need the types of its parameters, so its front end and its probes
/// have already run.
pub(crate) struct GuardedFile {
    /// The PTX for each of the file's codes, in their order.
    pub inputs: Vec<CodePtx>,
    pub references: References,
}

/// The PTX of one target, or a part of it, that is to get twins.
pub(crate) struct ToGuard<'a> {
    pub ptx: Vec<u8>,
    /// Tells from a kernel's symbol whether `ptx` has that kernel.
    pub has_kernel: &'a dyn Fn(&str) -> bool,
    /// If the twins get an image of their own, the functions and variables that they need there.
    pub beside_twins: Option<&'a [u8]>,
}

/// The back end's output for one code.
pub(crate) struct GuardedCode {
    code: Code,
    /// The originals, and also the twins unless those are `apart`.
    pub main: BackEndOutput,
    apart: Option<BackEndOutput>,
}

/// The codes of a file's image, and those of a second image if its twins have one.
#[derive(Default)]
pub(crate) struct ImageCodes {
    pub main: Vec<CodeBytes>,
    pub twins: Vec<CodeBytes>,
}

impl<'a> Source<'a> {
    /// The cache keys of the file's result for all of its targets.
    pub fn keys(self, mut base: Key) -> Keys<'a> {
        if let Some(GuardedFile { inputs, references }) = self.guarded {
            for input in inputs {
                base = with_references(base, &Vec::from_iter(&input.module.kernels), references);
            }
        }
        Keys::of_file(base.with([u8::from(self.guarded.is_some())]), self.unit, self.texts)
    }
}

impl DeviceCompiler<'_> {
    /// Returns a cubin or a PTX text for each of the file's codes, with any twins in it.
    pub fn compile(&self, source: Source) -> Result<Compiled<Vec<CodeBytes>>> {
        let Source { unit, texts, guarded } = source;
        let Some(file) = guarded else { return merge_codes(unit, self.compile_each(unit, texts)?) };
        let Compiled { output, facts } = self.compile_guarded(unit, file, &[])?;
        Ok(Compiled { output: output.main, facts })
    }

    /// Like [`compile`](Self::compile), but puts the twins into a second image where that is
    /// possible. It is not if a kernel uses a variable, which a twin must share with its original.
    pub fn compile_apart(&self, source: Source) -> Result<Compiled<ImageCodes>> {
        let Some(file) = source.guarded else {
            let Compiled { output, facts } = self.compile(source)?;
            return Ok(Compiled { output: ImageCodes { main: output, twins: Vec::new() }, facts });
        };
        let without_kernels = |input: &CodePtx| {
            Ok(Divisible::parse(&input.ptx).and_then(|ptx| ptx.without_kernels()))
        };
        let texts = all_or_none(self.scheduler.map(&file.inputs, &without_kernels)?);
        self.compile_guarded(source.unit, file, &texts)
    }

    /// `beside_twins` has a text for each of the file's codes, or is empty.
    fn compile_guarded(
        &self,
        unit: &Unit,
        file: &GuardedFile,
        beside_twins: &[Vec<u8>],
    ) -> Result<Compiled<ImageCodes>> {
        let outputs = self.guard_each_code(unit, file, &|index| ToGuard {
            ptx: file.inputs[index].ptx.clone(),
            has_kernel: &|_| true,
            beside_twins: beside_twins.get(index).map(Vec::as_slice),
        })?;
        let (mut images, mut codes) = (ImageCodes::default(), Vec::new());
        for (input, GuardedCode { code, main, apart }) in file.inputs.iter().zip(outputs) {
            codes.push(match &apart {
                Some(apart) => input.finish(&[&main, apart]),
                None => input.finish(&[&main]),
            });
            images.main.extend(main.into_codes(code));
            if let Some(apart) = apart {
                images.twins.extend(apart.into_codes(code));
            }
        }
        Ok(Compiled { output: images, facts: merge_codes(unit, codes)?.facts })
    }

    /// Runs the back end for each of the file's codes, and returns the outputs in their order.
    /// `select` gets the index of a code. A target's machine code and its PTX have the same twins,
    /// so it is called only once for each target.
    pub fn guard_each_code<'a>(
        &self,
        unit: &Unit,
        file: &GuardedFile,
        select: &(dyn Fn(usize) -> ToGuard<'a> + Sync),
    ) -> Result<Vec<GuardedCode>> {
        let of_targets = self.scheduler.map(&unit.targets(), &|target: &Target| {
            let first = file.inputs.iter().position(|input| input.code.target() == *target);
            let first = first.expect("a file has PTX for each of its targets");
            self.guard_target(unit, &file.inputs[first], &file.references, select(first))
        })?;
        let mut outputs = Vec::new();
        for mut of_target in of_targets {
            outputs.append(&mut of_target);
        }
        sort(&mut outputs, &|a, b| a.code.cmp(&b.code));
        Ok(outputs)
    }

    fn guard_target(
        &self,
        unit: &Unit,
        CodePtx { code, module, .. }: &CodePtx,
        references: &References,
        ToGuard { ptx, has_kernel, beside_twins }: ToGuard,
    ) -> Result<Vec<GuardedCode>> {
        let target = code.target();
        let assembled = OnceCell::new();
        let assemble = || {
            assembled
                .get_or_init(|| self.back_end(unit, Code::Machine(target), ptx.clone()))
                .clone()
        };
        let kernels = module.kernels.iter().filter(|kernel| has_kernel(&kernel.symbol)).collect();
        let pointer_variables = &module.pointer_variables;
        let originals = Originals { ptx: &ptx, target, kernels, references, pointer_variables };
        let ptxas_output = || Ok(assemble()?.ptxas_output);
        let Twins { ptx: twins, guards } =
            self.assembler.twins(unit, &originals, &ptxas_output, self.roots)?;

        let mut outputs = Vec::new();
        for &code in unit.codes.iter().filter(|code| code.target() == target) {
            let mut guards = guards.clone();
            for variant in guards.twins.values_mut().flatten() {
                variant.code = code;
            }
            let text = [beside_twins.unwrap_or(&ptx), &twins].concat();
            let with_twins = BackEndOutput { guards, ..self.back_end(unit, code, text)? };
            outputs.push(if beside_twins.is_none() {
                GuardedCode { code, main: with_twins, apart: None }
            } else if code.is_ptx() {
                let main = self.back_end(unit, code, ptx.clone())?;
                GuardedCode { code, main, apart: Some(with_twins) }
            } else {
                GuardedCode { code, main: assemble()?, apart: Some(with_twins) }
            });
        }
        Ok(outputs)
    }
}
