//! The front end as one cached step. It turns a preprocessed text into PTX, and into a description
//! of the kernels and variables in that PTX.

use super::facts::PlainTypes;
use crate::compile::preprocess::Preprocessor;
use crate::compile::shards::{SeenShards, Sharder};
use crate::compile::steps::cicc::{CiccInput, STUB_FILE, compile_whole};
use crate::compile::steps::{Description, Entry, Keys, describe};
use std::sync::Arc;
use warpsmith_arch::{Code, Target};
use warpsmith_base::cache::Cache;
use warpsmith_base::tools::{Compiler, Runner};
use warpsmith_base::util::error::Result;
use warpsmith_code::ptx;
use warpsmith_cpp::front_end::describe_by_symbols;
use warpsmith_model::Module;
use warpsmith_model::cached::{decode_module, encode_module};

#[derive(Default)]
pub(crate) struct FrontEndOutput {
    /// PTX that may serve several targets. It must be retargeted for each before it is used.
    pub ptx: Vec<u8>,
    pub module: Module,
    /// For a static library, the host code that registers and launches the kernels.
    pub stub: Vec<u8>,
    pub warnings: String,
    pub plain_types: Option<Arc<PlainTypes>>,
}

impl FrontEndOutput {
    /// The output for a file of a static library. Rust launches none of its kernels, so it is
    /// enough to describe them from their symbols.
    fn of_library(ptx: Vec<u8>, stub: Vec<u8>, warnings: String, target: Target) -> Self {
        let module = describe_by_symbols(&ptx::parse(&ptx), Code::Ptx(target));
        Self { ptx, module, stub, warnings, plain_types: None }
    }
}

pub(crate) struct FrontEnd<'a> {
    pub compiler: &'a Compiler<'a>,
    pub runner: &'a Runner<'a>,
    pub cache: &'a Cache,
    pub preprocessor: &'a Preprocessor<'a>,
    pub sharder: &'a Sharder<'a>,
}

impl FrontEnd<'_> {
    pub fn compile(&self, input: &CiccInput, seen: &SeenShards) -> Result<FrontEndOutput> {
        let CiccInput { unit, text, shard_target, is_assembled, .. } = *input;
        let target = text.pass.target;
        // A cache entry has two fields. The first is the PTX. The second is the stub for a file of
        // a static library, and the module for any other file.
        let purpose = if unit.has_host_code() { "front end and stub" } else { "front end" };
        let base = self.compiler.key(purpose, &unit.flags);
        let keys =
            Keys::of_text(base.with(format!("{target} {shard_target} {is_assembled}")), unit, text);
        if let Some(Entry { blobs: [ptx, rest], warnings }) = keys.get(self.cache) {
            if unit.has_host_code() {
                return Ok(FrontEndOutput::of_library(ptx, rest, warnings, target));
            }
            if let Some(module) = decode_module(&rest) {
                return Ok(FrontEndOutput { ptx, module, warnings, ..FrontEndOutput::default() });
            }
        }

        let folder = self.preprocessor.folder_of(unit, text)?;
        let output = match self.sharder.compile(input, &folder, seen)? {
            Some(output) => output,
            None => compile_whole(self.compiler, self.runner, input, folder)?,
        };
        if unit.has_host_code() {
            let stub = output.folder.read_complete(STUB_FILE)?;
            keys.put(self.cache, [&output.ptx, &stub], &output.warnings);
            return Ok(FrontEndOutput::of_library(output.ptx, stub, output.warnings, target));
        }

        let Description { module, warnings: unread, plain_types } =
            describe(&output, unit, text, self.preprocessor)?;
        let unread = unread.join("\n");
        let warnings = output.warnings.lines().chain(unread.lines()).collect::<Vec<_>>().join("\n");
        keys.put(self.cache, [&output.ptx, &encode_module(&module)], &warnings);
        let plain_types = plain_types.map(|types| Arc::new(PlainTypes { target, types }));
        Ok(FrontEndOutput { ptx: output.ptx, module, stub: Vec::new(), warnings, plain_types })
    }
}
