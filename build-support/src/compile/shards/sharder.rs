//! Taking one text through cicc's parser, its optimizer for each shard, and the join of their PTX.

use super::commands::Commands;
use super::self_test::SelfTest;
use crate::compile::preprocess::Preprocessor;
use crate::compile::steps::cicc::{self, CiccInput, CiccOutput, warnings_in};
use std::sync::Arc;
use warpsmith_arch::Target;
use warpsmith_base::cache::Cache;
use warpsmith_base::plan::Unit;
use warpsmith_base::tools::{
    ANY_TAG, Attempt, Compiler, IR_FILE, Job, PTX_FILE, Runner, Scratch, TEXT_FILE,
    parser_reports_an_error, retry_unless,
};
use warpsmith_base::util::error::Result;
use warpsmith_base::util::memo::Memo;
use warpsmith_base::world::console::{Console, Line};
use warpsmith_code::ir::Shard;
use warpsmith_code::ptx::joining::{ShardPtx, join};
use warpsmith_code::{ir, ptx};
use warpsmith_cpp::probe::EarlyQuestions;
use warpsmith_model::Stage;
use warpsmith_util::digest::Digest;

/// The outcome of one step of compiling in shards. If a step fails, the file is compiled whole and
/// the build goes on.
#[derive(Clone)]
pub(crate) enum Outcome<T> {
    Done(T),
    /// The file must be compiled whole, for this reason, which is worded as a clause.
    CompileWhole(String),
}

/// The PTX of the shards of one file that this build has already optimized or loaded, by their
/// cache keys. The file's targets often have shards in common.
pub(crate) type SeenShards = Memo<Digest, Result<Outcome<Arc<[u8]>>>>;

/// A run of cicc's parser.
struct Parse {
    /// The folder with the IR, the stub and the device file.
    folder: Scratch,
    attempt: Attempt,
}

pub(crate) struct Sharder<'a> {
    pub compiler: &'a Compiler<'a>,
    pub runner: &'a Runner<'a>,
    pub cache: &'a Cache,
    pub preprocessor: &'a Preprocessor<'a>,
    pub console: &'a Console,
    /// For each nvcc command, the commands that take its place if they pass the self-test.
    pub tested: Memo<String, Result<Outcome<Arc<Commands>>>>,
}

impl Sharder<'_> {
    /// Compiles the text in `text_folder` in two steps, and in shards if it is large enough.
    ///
    /// Returns `None` if the caller must have nvcc compile it in one run instead. That includes
    /// code which a tool refuses, since nvcc then gives the error in its usual form.
    pub fn compile(
        &self,
        input: &CiccInput,
        text_folder: &Scratch,
        seen: &SeenShards,
    ) -> Result<Option<CiccOutput>> {
        let commands = match self.tested_commands(input.unit, input.text.pass.target)? {
            Outcome::Done(commands) => commands,
            Outcome::CompileWhole(reason) => {
                self.say_why_whole(input, &reason);
                return Ok(None);
            }
        };

        let text = text_folder.read(TEXT_FILE)?;
        // Questions about enums and plain structs are added to this parse, to save a probe later. A
        // static library gets none, since it needs the types as its host code sees them.
        let mut questions = None;
        if !input.unit.has_host_code() {
            questions =
                EarlyQuestions::about(&self.preprocessor.split(&text, &input.text.fingerprint).own);
        }
        let mut parse = self.parse(input, &commands, &text, questions.as_ref())?;
        if questions.is_some() && EarlyQuestions::are_mentioned_in(&parse.attempt.output) {
            // The user must see no error or warning that the questions caused, so the text is
            // parsed again without them.
            questions = None;
            parse = self.parse(input, &commands, &text, None)?;
        }
        let Parse { folder, attempt: parser } = parse;
        // When it runs alone, the parser exits with 0 even after an error.
        if !parser.succeeded || parser_reports_an_error(&parser.output) {
            return Ok(None);
        }
        let Some(bitcode) = folder.read_if_written(IR_FILE)? else {
            self.say_why_whole(input, "cicc wrote no IR for it");
            return Ok(None);
        };

        let mut output = commands.warnings.clone() + &parser.output;
        let ptx = match self.optimize_in_shards(input, &commands, &bitcode, seen)? {
            Outcome::Done(ptx) => ptx,
            Outcome::CompileWhole(reason) => {
                self.say_why_whole(input, &reason);
                let job = input.job(Stage::Optimize);
                let tool = commands.optimizer(input.text.pass.target);
                let run =
                    self.runner.attempt_with_retry(job, &folder, &tool, &|run| run.succeeded)?;
                if !run.succeeded {
                    return Ok(None);
                }
                output += &run.output;
                folder.read_complete(PTX_FILE)?
            }
        };
        // If nvcc would have ptxas check the PTX, the same check runs here. It is left out if the
        // PTX becomes machine code, since ptxas finds the same mistakes then.
        if let Some(ptxas) = &commands.ptx_check
            && !input.is_assembled
        {
            folder.write(PTX_FILE, &ptx)?;
            let target = &format!("{} (checking)", input.target_names);
            let job = Job { target, ..input.job(Stage::Optimize) };
            let check = &mut |_| self.runner.attempt(job, &folder, ptxas);
            if !retry_unless(&|run: &Attempt| run.succeeded, check)?.succeeded {
                return Ok(None);
            }
        }
        let warnings = warnings_in(&output);
        Ok(Some(CiccOutput { folder: Arc::new(folder), ptx, warnings, questions }))
    }

    fn say_why_whole(&self, CiccInput { unit, target_names, .. }: &CiccInput, reason: &str) {
        let line = format!("{} is compiled whole for {target_names}: {reason}", unit.name);
        self.console.say(Line::Progress(line));
    }

    fn tested_commands(&self, unit: &Unit, target: Target) -> Result<Outcome<Arc<Commands>>> {
        if unit.is_whole {
            return Ok(Outcome::CompileWhole("the build script has `whole_files(true)`".into()));
        }
        let Self { compiler, runner, .. } = *self;
        let nvcc = cicc::command(compiler, unit, target, ANY_TAG);
        self.tested.get(nvcc.to_string(), || {
            let toolkit = compiler.toolkit;
            let dry_run = compiler.dry_run(nvcc.arg("--keep"))?;
            let commands = match Commands::of(dry_run, toolkit, target) {
                Ok(commands) => commands,
                Err(reason) => return Ok(Outcome::CompileWhole(reason)),
            };
            let test = SelfTest { compiler, runner, unit, commands: &commands, target };
            if let Some(fault) = test.fault(self.cache)? {
                let reason = format!("{toolkit} fails the self-test for shards: {fault}");
                return Ok(Outcome::CompileWhole(reason));
            }
            Ok(Outcome::Done(Arc::new(commands)))
        })
    }

    fn parse(
        &self,
        input: &CiccInput,
        commands: &Commands,
        text: &[u8],
        questions: Option<&EarlyQuestions>,
    ) -> Result<Parse> {
        let dialect = self.compiler.family().dialect();
        let tail = questions.map(|questions| questions.text(dialect)).unwrap_or_default();
        let folder = self.runner.new_folder()?;
        folder.write(TEXT_FILE, &[text, tail.as_bytes()].concat())?;
        let (job, parser) = (input.job(Stage::FrontEnd), commands.parser(&input.unit.tag));
        let is_final = |run: &Attempt| run.succeeded || parser_reports_an_error(&run.output);
        let attempt = self.runner.attempt_with_retry(job, &folder, &parser, &is_final)?;
        Ok(Parse { folder, attempt })
    }

    /// Returns the joined PTX of all shards.
    fn optimize_in_shards(
        &self,
        input: &CiccInput,
        commands: &Commands,
        bitcode: &[u8],
        seen: &SeenShards,
    ) -> Result<Outcome<Vec<u8>>> {
        let module = match ir::read(bitcode) {
            Ok(module) => module,
            Err(unsupported) => return Ok(Outcome::CompileWhole(unsupported.to_string())),
        };
        let Some(shards) = ir::divide(&module) else {
            return Ok(Outcome::CompileWhole("it is small".into()));
        };
        let scheduler = &self.runner.scheduler;
        let outcomes = scheduler.map_heaviest_first(&shards, &|shard| shard.weight, &|shard| {
            let bitcode = match ir::write(&module, shard) {
                Ok(bitcode) => bitcode,
                Err(unsupported) => return Ok(Outcome::CompileWhole(unsupported.to_string())),
            };
            let key = commands.optimizer_key(self.compiler, input.shard_target, &bitcode);
            seen.get(key, || self.optimize_shard(input, commands, shard, &bitcode, key))
        })?;
        let mut texts = Vec::new();
        for (outcome, Shard { kernels, .. }) in outcomes.into_iter().zip(&shards) {
            match outcome {
                Outcome::Done(ptx) => texts.push(ShardPtx { ptx, kernels }),
                Outcome::CompileWhole(reason) => return Ok(Outcome::CompileWhole(reason)),
            }
        }
        Ok(match join(&module, &texts) {
            // The shards may have been optimized for a lower target, which lacks some instructions
            // that the text uses. So the PTX is retargeted to the text's own target.
            Ok(ptx) => Outcome::Done(ptx::retarget(&ptx, input.text.pass.target)),
            Err(reason) => Outcome::CompileWhole(reason),
        })
    }

    /// Returns a shard's PTX, from the cache if it is there under `key`.
    fn optimize_shard(
        &self,
        input: &CiccInput,
        commands: &Commands,
        shard: &Shard,
        bitcode: &[u8],
        key: Digest,
    ) -> Result<Outcome<Arc<[u8]>>> {
        if let Some([ptx]) = self.cache.get(key).as_deref() {
            return Ok(Outcome::Done(ptx[..].into()));
        }
        let folder = self.runner.new_folder()?;
        folder.write(IR_FILE, bitcode)?;
        let target = &match shard.kernels.len() {
            1 => format!("sm_{} (1 kernel)", input.shard_target),
            count => format!("sm_{} ({count} kernels)", input.shard_target),
        };
        let of_file = input.job(Stage::Optimize);
        let job =
            Job { target, priority: of_file.priority.saturating_add(shard.weight), ..of_file };
        // A shard has no source positions, so the optimizer's messages about it would name no line.
        // If there is any message, the file is compiled whole instead.
        let is_silent = |run: &Attempt| run.succeeded && run.output.trim().is_empty();
        let optimizer = commands.optimizer(input.shard_target);
        let run = self.runner.attempt_with_retry(job, &folder, &optimizer, &is_silent)?;
        if !is_silent(&run) {
            let first_line = run.output.trim().lines().next().unwrap_or("nothing, and failed");
            let reason = format!("of one shard the optimizer said: {first_line}");
            return Ok(Outcome::CompileWhole(reason));
        }
        let ptx = folder.read_complete(PTX_FILE)?;
        self.cache.put(key, &[&ptx]);
        Ok(Outcome::Done(ptx.into()))
    }
}
