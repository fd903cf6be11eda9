//! Completing the description of one compiled file. The compilers' facts are combined with the
//! declarations of other targets, the answers of probes and the file's doc comments. Its warnings
//! are printed here too.

use super::unguarded::warn_of_unguarded;
use crate::compile::device_code::{
    Compiled, DeviceCompiler, Facts, GuardedFile, Source, merge_codes,
};
use crate::compile::other_targets::{
    EmptyKernel, OtherDeclarations, OtherTargets, without_empty_code,
};
use crate::compile::preprocess::{Pass, Preprocessor, Text, fingerprints, instances};
use crate::compile::probes::constants::{self, Constants, Failures};
use crate::compile::probes::{Probed, Prober, docs};
use crate::compile::steps::references_in;
use std::collections::HashSet;
use std::path::PathBuf;
use warpsmith_base::cache::{Cache, Fingerprint};
use warpsmith_base::plan::Unit;
use warpsmith_base::tools::{Scheduler, Warnings};
use warpsmith_base::util::error::Result;
use warpsmith_base::world::console::Console;
use warpsmith_base::world::roots::Roots;
use warpsmith_model::{Guards, Module};

/// A compiled and fully described file. Its `output` is an image or an object file, or the cubins and
/// PTX from which one will be made.
pub(crate) struct File<'a, C = Vec<u8>> {
    pub unit: &'a Unit,
    pub output: C,
    pub module: Module,
    /// The fingerprints of all the file's texts, including those from which no code was built.
    pub fingerprints: Vec<Fingerprint>,
    pub failed_constants: Failures,
    /// The kernels whose launches must fail.
    pub empty_kernels: Vec<EmptyKernel>,
    /// The files that its host assembly embeds.
    pub embedded: Vec<PathBuf>,
}

/// Makes a file's code from the text for each of its targets.
type Compile<'a, C> = &'a (dyn Fn(Source) -> Result<Compiled<C>> + Sync);

/// Turns a compiled file into a [`File`], whose module has all that the bindings need.
pub(crate) struct Describer<'a> {
    pub scheduler: &'a Scheduler,
    pub preprocessor: &'a Preprocessor<'a>,
    pub device: &'a DeviceCompiler<'a>,
    pub others: &'a OtherTargets<'a>,
    pub prober: &'a Prober<'a>,
    pub cache: &'a Cache,
    pub roots: &'a Roots,
    pub console: &'a Console,
}

impl Describer<'_> {
    /// Compiles and describes the files of a product whose kernels Rust launches.
    pub fn files<'u, C: Send>(
        &self,
        units: &'u [Unit],
        compile: Compile<C>,
    ) -> Result<Vec<File<'u, C>>> {
        let each = |unit| self.file(unit, compile);
        let files = self.scheduler.map_heaviest_first(units, &|unit| unit.size, &each)?;
        let mut found = HashSet::new();
        for file in &files {
            found.extend(instances::found_in(file.unit, &file.fingerprints));
        }
        instances::check_all_found(units, &found)?;
        Ok(files)
    }

    fn file<'u, C: Send>(&self, unit: &'u Unit, compile: Compile<C>) -> Result<File<'u, C>> {
        let texts = self.preprocessor.texts(unit, &Pass::for_devices(unit))?;
        let source = Source { unit, texts: &texts, guarded: None };
        let (mut compiled, others, probed) = if unit.has_guards() {
            let (guarded, others, probed) = self.before_guards(unit, &texts)?;
            (compile(Source { guarded: Some(&guarded), ..source })?, others, Some(probed))
        } else {
            let ask_others = || self.others.declarations(unit, &texts);
            let (compiled, others) = self.scheduler.both(&|| compile(source), &ask_others)?;
            (compiled, others, None)
        };
        let conflicts = warpsmith_model::add_absent(&mut compiled.facts.module, others.modules);
        let probed = match probed {
            Some(probed) => probed,
            None => self.prober.kernel_file(unit, &compiled.facts, &texts, &others.texts)?,
        };
        let mut file = self.finish(unit, compiled, &probed, texts)?;
        for warning in conflicts {
            self.console.warn(warning);
        }
        for text in others.texts.into_iter().chain(probed.host_text) {
            file.fingerprints.push(text.fingerprint);
        }
        Ok(file)
    }

    /// Runs the front end and the probes of a file with guards. The twins and the bindings then get
    /// their references from the same answers, and so cannot disagree.
    fn before_guards(
        &self,
        unit: &Unit,
        texts: &[Text],
    ) -> Result<(GuardedFile, OtherDeclarations, Probed)> {
        let ask_others = || self.others.declarations(unit, texts);
        let (inputs, others) =
            self.scheduler.both(&|| self.device.ptx_of_each(unit, texts), &ask_others)?;
        let codes = inputs.iter().map(|input| input.finish(&[])).collect();
        let mut facts = merge_codes(unit, codes)?.facts;
        warpsmith_model::add_absent(&mut facts.module, others.modules.clone());
        let probed = self.prober.kernel_file(unit, &facts, texts, &others.texts)?;
        let references = references_in(&probed.with_types(facts.module, unit, self.console)?);
        Ok((GuardedFile { inputs, references }, others, probed))
    }

    /// Completes the module of a file that was compiled from `texts`, and prints its warnings. If
    /// the file has launches, the last text is the host's.
    pub(super) fn finish<'u, C>(
        &self,
        unit: &'u Unit,
        Compiled { output, facts }: Compiled<C>,
        probed: &Probed,
        texts: Vec<Text>,
    ) -> Result<File<'u, C>> {
        let File { module, fingerprints, failed_constants, empty_kernels, embedded, .. } =
            self.describe(unit, facts, probed, texts)?;
        Ok(File { unit, output, module, fingerprints, failed_constants, empty_kernels, embedded })
    }

    /// The work of [`finish`](Self::finish), which is thus compiled once for all kinds of output.
    fn describe<'u>(
        &self,
        unit: &'u Unit,
        facts: Facts,
        probed: &Probed,
        texts: Vec<Text>,
    ) -> Result<File<'u, ()>> {
        let Self { cache, roots, console, .. } = *self;
        let Facts { module, warnings, empty_entries, .. } = facts;
        let module = probed.with_types(module, unit, console)?;
        let last_text = &texts[texts.len() - 1];
        self.prober.check_launches(unit, &probed.launches, &module.kernels, last_text, console)?;
        let Constants { found, failures: failed_constants } =
            constants::evaluate(unit, &probed.answers, console)?;
        let empty = self.others.empty_kernels(unit, &module.kernels, &empty_entries, &texts)?;
        // A static library's module keeps the code of its empty kernels, since the launch hooks
        // refuse those launches at run time.
        let module =
            if unit.has_host_code() { module } else { without_empty_code(module, &empty.kernels) };

        let (are_safe, are_everywhere) = (unit.is_guarded, unit.guards_every_launch);
        let guards = Guards { are_safe, are_everywhere, ..module.guards };
        let mut module = Module { constants: found, guards, is_strict: unit.is_strict, ..module };
        let texts_for_guards = self.others.find_guarded_elsewhere(unit, &mut module, &texts)?;
        let docs = docs::of_module(&module, &fingerprints(&[&texts]), roots, cache);
        let module = Module { docs, ..module };

        let mut of_preprocessor = Warnings::default();
        for text in &texts {
            of_preprocessor.add(&text.fingerprint.warnings, &text.pass.name);
        }
        of_preprocessor.report(&unit.name, console);
        warnings.quoting_the_sources(roots).report(&unit.name, console);
        if unit.guards_every_launch {
            warn_of_unguarded(&module, console);
        }
        let mut fingerprints = Vec::new();
        for texts in [texts, empty.texts, texts_for_guards] {
            for text in texts {
                fingerprints.push(text.fingerprint);
            }
        }
        let (output, empty_kernels, embedded) = ((), empty.kernels, Vec::new());
        Ok(File { unit, output, module, fingerprints, failed_constants, empty_kernels, embedded })
    }
}
