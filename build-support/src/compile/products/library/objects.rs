//! Compiling one file of a static library to an object file, with its host code and device code.

use super::host_steps::HostSteps;
use super::{embedded, hooks};
use crate::compile::device_code::{
    Compiled, DeviceCompiler, EmptyEntry, Facts, bare_module, merge_codes, record_figures,
};
use crate::compile::preprocess::wrapper::{self, Additions, C_SOURCE, SOURCE};
use crate::compile::preprocess::{Preprocessor, Text};
use crate::compile::steps::Keys;
use std::path::PathBuf;
use warpsmith_arch::Code;
use warpsmith_base::cache::Cache;
use warpsmith_base::plan::Unit;
use warpsmith_base::toolkit::DryRun;
use warpsmith_base::tools::{Compiler, Job, Runner, Scratch, Warnings, diagnostics, gencode};
use warpsmith_base::util::error::{Error, ErrorKind, Result};
use warpsmith_base::world::console::Console;
use warpsmith_base::world::process::Command;
use warpsmith_base::world::roots::Roots;
use warpsmith_code::elf::cubin::Cubin;
use warpsmith_code::{ptx, resources};
use warpsmith_cpp::front_end::describe_by_symbols;
use warpsmith_model::Stage;
use warpsmith_util::lists::listed;

const OBJECT_FILE: &str = "unit.o";

pub(super) struct Object {
    pub compiled: Compiled,
    /// The files that its host assembly embeds.
    pub embedded: Vec<PathBuf>,
}

pub(crate) struct ObjectMaker<'a> {
    pub compiler: &'a Compiler<'a>,
    pub runner: &'a Runner<'a>,
    pub cache: &'a Cache,
    pub preprocessor: &'a Preprocessor<'a>,
    pub device: &'a DeviceCompiler<'a>,
    pub roots: &'a Roots,
    pub console: &'a Console,
}

impl ObjectMaker<'_> {
    /// Compiles a CUDA file. `texts` has the text for each target, and then the host's.
    pub(super) fn of_cuda(&self, unit: &Unit, texts: &[Text]) -> Result<Object> {
        let Self { compiler, cache, preprocessor, .. } = *self;
        let header = hooks::header(unit);
        let base = compiler.key("object", &unit.flags);
        let base = base.with_all(compiler.family().object_flags()).with(&header);
        let for_steps = Keys::of_file(base.clone(), unit, texts);
        let for_one_run = Keys::of_file_in_checkout(base, unit, texts, self.roots);
        for keys in [&for_steps, &for_one_run] {
            if let Some(compiled) = Compiled::load(keys, cache) {
                return Ok(Object { compiled, embedded: Vec::new() });
            }
        }

        let arguments = embedded::arguments(compiler, preprocessor, unit, &texts[texts.len() - 1])?;
        let added = Additions { header, arguments, ..Additions::default() };
        let folder = preprocessor.write_wrapper(unit, SOURCE, added)?;
        // cudafe++ and cicc each name anonymous namespaces after the first function that they see,
        // and those names must agree. So the two can run separately only if that function is the
        // wrapper's anchor.
        let mut dry_run = DryRun::default();
        if wrapper::starts_with_the_anchor(unit) && !compiler.family().steps_need_a_shell() {
            dry_run = compiler.dry_run_in(self.command(unit, 1), &folder)?;
        }
        let (compiled, keys) = match HostSteps::of(&dry_run, &unit.codes, compiler, self.runner) {
            Some(steps) => (self.in_steps(unit, texts, &steps, &folder)?, for_steps),
            None => (self.in_one_run(unit, &folder)?, for_one_run),
        };
        Ok(self.store(compiled, &folder, &keys, texts))
    }

    /// Compiles a C file. `texts` has one item, the file preprocessed as C. The text of a compile
    /// error is just what the compiler printed.
    pub(super) fn of_c(&self, unit: &Unit, texts: &[Text]) -> Result<Object> {
        let Self { compiler, preprocessor, roots, .. } = *self;
        let object_flags = compiler.family().object_flags();
        let base = compiler.key("C object", &unit.flags).with_all(object_flags);
        let keys = Keys::of_file_in_checkout(base, unit, texts, roots);
        if let Some(compiled) = Compiled::load(&keys, self.cache) {
            return Ok(Object { compiled, embedded: Vec::new() });
        }

        let arguments = embedded::arguments(compiler, preprocessor, unit, &texts[0])?;
        let added = Additions { arguments, ..Additions::default() };
        let folder = preprocessor.write_wrapper(unit, C_SOURCE, added)?;
        let nvcc = compiler.nvcc_for_wrapper(&unit.flags).args(object_flags);
        let nvcc = nvcc.args(["-c", C_SOURCE, "-o", OBJECT_FILE]);
        let job = object_job(unit, &texts[0].pass.name);
        let attempt = self.runner.attempt(job, &folder, &nvcc)?;
        if !attempt.succeeded {
            return Err(Error::new(ErrorKind::Compile, attempt.output));
        }
        let warnings =
            Warnings::of(&roots.shorten_within(&diagnostics(&attempt.output)), job.target);
        let facts = Facts::new(bare_module(unit), warnings, Vec::new());
        let compiled = Compiled { output: folder.read_complete(OBJECT_FILE)?, facts };
        Ok(self.store(compiled, &folder, &keys, texts))
    }

    /// Caches an object that was made in `folder`, unless it embeds files. The compiler may have
    /// read the sources again, so the object is cached only if they have not changed since `texts`
    /// were made.
    fn store(&self, compiled: Compiled, folder: &Scratch, keys: &Keys, texts: &[Text]) -> Object {
        let embedded = embedded::files(folder);
        if embedded.is_empty() && self.preprocessor.sources_are_unchanged(texts) {
            compiled.facts.store(&compiled.output, keys, self.cache);
        }
        Object { compiled, embedded }
    }

    /// Makes and caches the device code as for a fat binary, and runs nvcc's other steps around it.
    fn in_steps(
        &self,
        unit: &Unit,
        texts: &[Text],
        steps: &HostSteps,
        folder: &Scratch,
    ) -> Result<Compiled> {
        let (devices, host) = texts.split_at(texts.len() - 1);
        let job = object_job(unit, "the host");
        let translate = || steps.translate(job, folder, &self.preprocessor.read(unit, &host[0])?);
        let (codes, output) =
            self.runner.scheduler.both(&|| self.device.compile_each(unit, devices), &translate)?;
        let of_stub = codes.iter().find(|each| each.code.target() == steps.stub_target);
        let stub = of_stub.map(|each| each.front_end.stub.clone()).unwrap_or_default();
        let Compiled { output: codes, mut facts } = merge_codes(unit, codes)?;
        let output = output + &steps.finish(job, folder, &codes, &stub)?;
        folder.check_all_complete()?;
        facts.warnings.add(&self.roots.shorten_within(&diagnostics(&output)), job.target);
        Ok(Compiled { output: folder.read(OBJECT_FILE)?, facts })
    }

    fn in_one_run(&self, unit: &Unit, folder: &Scratch) -> Result<Compiled> {
        if self.runner.launcher.is_some() {
            let name = &unit.name;
            self.console
                .warn(format!("{name} is compiled in one run of nvcc, without WARPSMITH_LAUNCHER"));
        }
        let targets = listed(unit.targets().into_iter().map(Code::Machine));
        let job = Job { width: unit.targets().len(), ..object_job(unit, &targets) };
        let output =
            self.runner.run_with(job, folder, &|threads| Ok(self.command(unit, threads)))?;
        folder.check_all_complete()?;
        let warnings = Warnings::of(&self.roots.shorten_within(&diagnostics(&output)), &targets);
        let facts = facts_of_kept_files(unit, folder, &output, warnings);
        Ok(Compiled { output: folder.read(OBJECT_FILE)?, facts })
    }

    fn command(&self, unit: &Unit, threads: usize) -> Command {
        // With `--keep`, the names that end up in the object have no process id in them.
        (self.compiler.nvcc_for_wrapper(&unit.flags).args(["-c", "--keep", "-Xptxas", "-v"]))
            .args(unit.codes.iter().copied().map(gencode))
            .args(self.compiler.family().object_flags())
            .args(["-Xcudafe", "--orig_src_path_name", "-Xcudafe", &unit.tag])
            .args([&format!("--threads={threads}"), SOURCE, "-o", OBJECT_FILE])
    }
}

/// The job that compiles an object. Its priority is far below the preprocessor's, so that the
/// longest file is known before one job takes all cores.
fn object_job<'a>(unit: &'a Unit, target: &'a str) -> Job<'a> {
    Job::new(Stage::Object, &unit.name, target, unit.size)
}

/// Reads a file's kernels from the PTX and cubins that `nvcc -c --keep` left, and from its
/// `output`.
fn facts_of_kept_files(unit: &Unit, folder: &Scratch, output: &str, warnings: Warnings) -> Facts {
    let report = resources::parse(output, unit.codes[0].target());
    let (mut modules, mut empty_entries) = (Vec::new(), Vec::new());
    for &code in &unit.codes {
        // nvcc puts the target and the code into a kept file's name only if there are several of
        // them, so each possible name is tried.
        let of_ptx = format!(".compute_{}", code.target());
        let read_first = |infixes: &[&str], extension: &str| {
            let read = |infix| folder.read(&format!("unit{infix}.{extension}")).ok();
            infixes.iter().find_map(read).unwrap_or_default()
        };
        let text = read_first(&[&of_ptx, ""], "ptx");
        let cubin =
            read_first(&[&format!("{of_ptx}.{code}"), &of_ptx, &format!(".{code}"), ""], "cubin");
        empty_entries.append(&mut EmptyEntry::all_in(&text, code));
        let mut module = describe_by_symbols(&ptx::parse(&text), code);
        record_figures(&mut module, code, &report, &[Cubin::parse(&cubin)]);
        modules.push(module);
    }
    // No Rust call depends on a library's kernels, so they may differ between targets.
    let merged = warpsmith_model::merge(bare_module(unit), modules);
    let module = merged.map_or_else(|_| bare_module(unit), |(module, _)| module);
    Facts::new(module, warnings, empty_entries)
}
