//! Testing whether a toolkit makes the same PTX in two steps, and in shards, as nvcc does in one
//! run. The options that run cicc in two steps are undocumented, so any release may change their
//! meaning.

use super::commands::Commands;
use crate::compile::steps::cicc;
use warpsmith_arch::Target;
use warpsmith_base::cache::Cache;
use warpsmith_base::plan::Unit;
use warpsmith_base::tools::{Compiler, IR_FILE, Job, PTX_FILE, Runner, TEXT_FILE, retry_unless};
use warpsmith_base::util::error::Result;
use warpsmith_base::world::process::Command;
use warpsmith_code::ir;
use warpsmith_code::ptx::joining::{ShardPtx, have_the_same_kernels, join};
use warpsmith_model::Stage;

/// Two kernels on which each floating-point option has an effect. They need no header.
const SOURCE: &str = include_str!("self_test.cu");
const TAG: &str = "self_test";

pub(super) struct SelfTest<'a> {
    pub compiler: &'a Compiler<'a>,
    pub runner: &'a Runner<'a>,
    /// The file whose flags are tested.
    pub unit: &'a Unit,
    pub commands: &'a Commands,
    pub target: Target,
}

impl SelfTest<'_> {
    /// Returns what went wrong, or `None` if the toolkit passes. The result is cached.
    pub fn fault(&self, cache: &Cache) -> Result<Option<String>> {
        let key = self.compiler.key("self-test", &self.unit.flags);
        let key = key.with(self.target.to_string()).finish();
        if let Some([fault]) = cache.get(key).as_deref() {
            return Ok((!fault.is_empty()).then(|| String::from_utf8_lossy(fault).into_owned()));
        }
        let fault = retry_unless(&Option::is_none, &mut |_| self.run())?;
        cache.put(key, &[fault.as_deref().unwrap_or_default().as_bytes()]);
        Ok(fault)
    }

    fn run(&self) -> Result<Option<String>> {
        let Self { compiler, unit, commands, target, .. } = *self;
        let fault = |what: &str| Ok(Some(what.to_owned()));
        let text = compiler.family().dialect().spell(SOURCE).into_bytes();
        let nvcc = cicc::command(compiler, unit, target, TAG);
        let Some(expected) = self.convert(&nvcc, TEXT_FILE, &text, PTX_FILE)? else {
            return fault("nvcc does not compile its kernels");
        };
        let Some(bitcode) = self.convert(&commands.parser(TAG), TEXT_FILE, &text, IR_FILE)? else {
            return fault("cicc writes no IR");
        };
        let optimize = |ir: &[u8]| self.convert(&commands.optimizer(target), IR_FILE, ir, PTX_FILE);
        if optimize(&bitcode)?.as_ref() != Some(&expected) {
            return fault("its IR gives other PTX than nvcc does");
        }

        let module = match ir::read(&bitcode) {
            Ok(module) => module,
            Err(unsupported) => return fault(&unsupported.to_string()),
        };
        let shards = ir::one_for_each_kernel(&module);
        let mut texts = Vec::new();
        for shard in &shards {
            // A shard that cannot be written or optimized gives no PTX, and fails the comparison.
            let bitcode = ir::write(&module, shard).unwrap_or_default();
            let ptx = optimize(&bitcode)?.unwrap_or_default().into();
            texts.push(ShardPtx { ptx, kernels: &shard.kernels });
        }
        match join(&module, &texts) {
            Ok(joined) if have_the_same_kernels(&joined, &expected) => Ok(None),
            _ => fault("its shards give other kernels than nvcc does"),
        }
    }

    /// Runs a command on `input`, and returns its output file, or `None` if it fails or writes
    /// none.
    fn convert(
        &self,
        command: &Command,
        input_file: &str,
        input: &[u8],
        output_file: &str,
    ) -> Result<Option<Vec<u8>>> {
        let folder = self.runner.new_folder()?;
        folder.write(input_file, input)?;
        let target = format!("sm_{}", self.target);
        // The test goes first, since every file waits for its result.
        let job = Job::new(Stage::SelfTest, "cicc", &target, Job::FIRST);
        if !self.runner.attempt(job, &folder, command)?.succeeded {
            return Ok(None);
        }
        folder.read_if_written(output_file)
    }
}
