//! Quick runs of the front end on another target's text, from which the bodies of most or all
//! kernels have been removed.

use crate::compile::preprocess::{Preprocessor, Text};
use crate::compile::steps::cicc::{self, CiccOutput};
use crate::compile::steps::{Entry, Keys, describe};
use std::collections::HashSet;
use warpsmith_base::cache::Cache;
use warpsmith_base::plan::Unit;
use warpsmith_base::tools::{Compiler, Job, PTX_FILE, Runner, TEXT_FILE, first_error};
use warpsmith_base::util::error::Result;
use warpsmith_base::world::console::Console;
use warpsmith_base::world::roots::Roots;
use warpsmith_code::ptx;
use warpsmith_cpp::scan::kernels;
use warpsmith_model::cached::{decode_module, encode_module};
use warpsmith_model::{Kernel, Module, Stage};
use warpsmith_util::bytes::words;
use warpsmith_util::digest::Key;

/// One thing to find out by compiling a reduced text.
pub(super) struct Query<'a> {
    /// A cache key that covers everything that the answer depends on, except the text.
    pub key: Key,
    /// What the file is compiled for, as the progress line says it.
    pub purpose: String,
    /// Removes kernel bodies from the text. Returns `None` if the answer is known to be empty, so
    /// that the front end need not run.
    pub reduce: &'a dyn Fn(&[u8]) -> Option<Vec<u8>>,
    /// Reads the answer from the front end's output.
    pub read: &'a dyn Fn(&CiccOutput) -> Result<Vec<u8>>,
}

/// Asks about the targets that are not built. The modules `declarations`, `empty_kernels` and
/// `guarded` add the methods that choose which targets to ask.
pub(crate) struct OtherTargets<'a> {
    pub compiler: &'a Compiler<'a>,
    pub runner: &'a Runner<'a>,
    pub cache: &'a Cache,
    pub preprocessor: &'a Preprocessor<'a>,
    pub roots: &'a Roots,
    pub console: &'a Console,
}

impl OtherTargets<'_> {
    /// The kernels and variables that a text declares, or `None` if it does not compile.
    pub(super) fn declarations_in(&self, unit: &Unit, text: &Text) -> Result<Option<Module>> {
        let preprocessor = self.preprocessor;
        let query = Query {
            key: self.compiler.key("declarations", &unit.flags).with(text.pass.target.to_string()),
            purpose: format!("the declarations of {}", text.pass.name),
            reduce: &|source| Some(kernels::without_bodies(source)),
            read: &|output| Ok(encode_module(&describe(output, unit, text, preprocessor)?.module)),
        };
        Ok(decode_module(&self.answer(unit, text, query)?))
    }

    /// Compiles the text with the bodies of only the `wanted` kernels. Returns the symbols of the
    /// kernels whose PTX does something, one on each line.
    pub(super) fn symbols_with_code(
        &self,
        unit: &Unit,
        text: &Text,
        wanted: &[&Kernel],
    ) -> Result<String> {
        let names = words_in_names(wanted);
        let key = self.compiler.key("symbols with code", &unit.flags).with(&text.pass.name);
        let query = Query {
            key: key.with_all(wanted.iter().map(|kernel| &kernel.symbol)),
            purpose: format!("the empty kernels on {}", text.pass.name),
            reduce: &|source| kernels::with_only_bodies_of(source, &|name| names.contains(name)),
            read: &|output| Ok(symbols_with_code_in(&output.ptx).into_bytes()),
        };
        Ok(String::from_utf8_lossy(&self.answer(unit, text, query)?).into_owned())
    }

    /// Returns the cached answer to a query, or else runs the front end for it. The answer is empty
    /// if the text does not compile, since the file then cannot be built for that target.
    pub(super) fn answer(&self, unit: &Unit, text: &Text, query: Query) -> Result<Vec<u8>> {
        let keys = Keys::of_text(query.key, unit, text);
        if let Some(Entry { blobs: [_, answer], .. }) = keys.get(self.cache) {
            return Ok(answer);
        }
        let folder = self.preprocessor.folder_of(unit, text)?;
        let mut answer = Vec::new();
        if let Some(reduced) = (query.reduce)(&folder.read(TEXT_FILE)?) {
            folder.write(TEXT_FILE, &reduced)?;
            // The job goes last, to fill the cores that the end of the build leaves idle.
            let job = Job::new(Stage::FrontEnd, &unit.name, &query.purpose, Job::LAST);
            let nvcc = cicc::quiet_command(self.compiler, unit, text.pass.target);
            let attempt = self.runner.attempt(job, &folder, &nvcc)?;
            if attempt.succeeded {
                let ptx = folder.read_complete(PTX_FILE)?;
                let output = CiccOutput { folder, ptx, warnings: String::new(), questions: None };
                answer = (query.read)(&output)?;
            } else if first_error(&attempt.output).is_none() {
                // The tool was killed and may do better next time, so nothing is cached.
                return Ok(answer);
            }
        }
        keys.put(self.cache, [&[], &answer], "");
        Ok(answer)
    }
}

fn symbols_with_code_in(ptx: &[u8]) -> String {
    let empty: HashSet<String> = ptx::empty_entries(ptx).into_iter().collect();
    let mut symbols = String::new();
    for entry in ptx::parse(ptx).entries {
        if !empty.contains(&entry.symbol) {
            symbols.extend([&entry.symbol, "\n"]);
        }
    }
    symbols
}

/// Every word in the names of the kernels. A function's body is kept if its name is one of them.
pub(super) fn words_in_names<'a>(kernels: &[&'a Kernel]) -> HashSet<&'a str> {
    let mut found = HashSet::new();
    for kernel in kernels {
        for word in words(&kernel.name) {
            found.insert(word);
        }
    }
    found
}
