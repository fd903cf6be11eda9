//! Running fatbinary, which packs cubins and PTX into a fat binary.

use warpsmith_arch::Code;
use warpsmith_base::cache::Cache;
use warpsmith_base::settings::Flags;
use warpsmith_base::tools::{Compiler, Job, Runner, Scratch, gencode};
use warpsmith_base::util::error::{Error, ErrorKind, Result};
use warpsmith_base::util::memo::Memo;
use warpsmith_base::world::process::Command;
use warpsmith_model::Stage;
use warpsmith_util::digest::Digest;

const FATBIN_FILE: &str = "unit.fatbin";

/// The cubin or PTX text of one code. A fat binary holds one of these for each of its codes.
#[derive(Clone)]
pub(crate) struct CodeBytes {
    pub code: Code,
    pub bytes: Vec<u8>,
}

pub(crate) struct Packer<'a> {
    pub compiler: &'a Compiler<'a>,
    pub runner: &'a Runner<'a>,
    pub cache: &'a Cache,
    /// Whether the code comes from the device linker, for which nvcc gives fatbinary other options.
    pub is_linked: bool,
    /// fatbinary's options for each set of nvcc's flags. Most files share one set.
    pub options: Memo<Vec<String>, Result<Vec<String>>>,
}

impl Packer<'_> {
    /// Returns the fat binary. `source` is what messages call the code.
    pub fn pack(&self, flags: &Flags, source: &str, codes: &[CodeBytes]) -> Result<Vec<u8>> {
        let digests = codes.iter().map(|each| format!("{} {}", each.code, Digest::of(&each.bytes)));
        let key = self.compiler.key("pack", flags).with_all(digests).finish();
        let run = |folder: &Scratch| {
            let options =
                self.options.get(flags.nvcc.clone(), || self.ask_nvcc(flags, codes[0].code))?;
            let program = self.compiler.toolkit.tool("fatbinary").unwrap_or_default();
            let mut command =
                Command::new(program).arg(format!("--create={FATBIN_FILE}")).args(options);
            for CodeBytes { code, bytes } in codes {
                let file = format!("{code}.{}", if code.is_ptx() { "ptx" } else { "cubin" });
                folder.write(&file, bytes)?;
                command = command.arg(image_option(*code) + &file);
            }
            // Packing goes first, since it frees a file's memory and lets the next file start.
            self.runner.run(Job::new(Stage::Pack, source, "", Job::FIRST), folder, &command)
        };
        Ok(self.runner.cached(self.cache, key, FATBIN_FILE, &run)?.bytes)
    }

    /// The options that nvcc would give fatbinary, other than those which name files. Among them
    /// are those that the driver needs to compile the PTX.
    fn ask_nvcc(&self, flags: &Flags, code: Code) -> Result<Vec<String>> {
        let nvcc = self.compiler.nvcc(flags).args(["-fatbin", &gencode(code)]);
        let input: &[_] = if self.is_linked { &["-dlink", "unit.o"] } else { &["unit.cu"] };
        let run = self.compiler.dry_run(nvcc.args(input))?;
        let Some(options) = run.args_of("fatbinary") else {
            let message = format!("{} does not show how it runs fatbinary", self.compiler.toolkit);
            return Err(Error::new(ErrorKind::Toolkit, message));
        };
        let mut options = options.to_vec();
        for names_a_file in ["--create", "--image", "--ident"] {
            options.retain(|option| !option.starts_with(names_a_file));
        }
        Ok(options)
    }
}

/// The start of fatbinary's option for an input file with this `code`. The caller appends the
/// file's name.
pub(crate) fn image_option(code: Code) -> String {
    let kind = if code.is_ptx() { "ptx" } else { "elf" };
    format!("--image3=kind={kind},sm={},file=", code.target())
}
