//! Running the host-side steps of `nvcc -c` one tool at a time. The device code is compiled
//! separately, and handed to those steps.

use crate::compile::steps::cicc::{FATBIN_C_FILE, STUB_FILE};
use crate::compile::steps::{CodeBytes, image_option};
use std::path::Path;
use warpsmith_arch::{Code, Target};
use warpsmith_base::toolkit::{DryRun, without_overridden};
use warpsmith_base::tools::{Compiler, Job, Runner, Scratch};
use warpsmith_base::util::error::Result;
use warpsmith_model::Stage;

const MAKES_MODULE_ID: &str = "--gen_module_id_file";
const NAMES_THE_STUB: &str = "--stub_file_name";

/// The commands of an `nvcc -c` dry run that do not compile device code for a target.
pub(super) struct HostSteps<'a> {
    compiler: &'a Compiler<'a>,
    runner: &'a Runner<'a>,
    dry_run: &'a DryRun,
    /// The file in which `cudafe` expects the host's preprocessed text.
    text_file: &'a str,
    /// The command of cudafe++, which turns launches into calls of the stub.
    cudafe: &'a [String],
    fatbinary: &'a [String],
    host_compiler: &'a [String],
    /// The file that `fatbinary` expects for each code.
    code_files: Vec<&'a str>,
    /// The target whose stub nvcc would take.
    pub stub_target: Target,
}

impl<'a> HostSteps<'a> {
    /// Returns `None` if nvcc would run anything but the usual commands.
    pub fn of(
        dry_run: &'a DryRun,
        codes: &[Code],
        compiler: &'a Compiler,
        runner: &'a Runner,
    ) -> Option<Self> {
        let has = |line: &[String], start: &str| line.iter().any(|arg| arg.starts_with(start));
        let mut ciccs = Vec::new();
        let [mut preprocessor, mut cudafe, mut fatbinary, mut host_compiler] = [None; 4];
        for line in &dry_run.commands {
            let preprocesses = line.iter().any(|arg| arg == "-E");
            let earlier = match Path::new(&line[0]).file_name().and_then(|name| name.to_str()) {
                Some("cicc") => {
                    ciccs.push(line);
                    continue;
                }
                Some("ptxas" | "rm") => continue,
                _ if preprocesses && has(line, "-D__CUDA_ARCH__=") => continue,
                Some("cudafe++") => cudafe.replace(line),
                Some("fatbinary") => fatbinary.replace(line),
                _ if preprocesses => preprocessor.replace(line),
                _ => host_compiler.replace(line),
            };
            if earlier.is_some() {
                return None;
            }
        }
        let (cudafe, fatbinary) = (cudafe?, fatbinary?);

        let stub = value_of(cudafe, NAMES_THE_STUB)?;
        let of_stub = ciccs.iter().find(|line| value_of(line, NAMES_THE_STUB) == Some(stub))?;
        let arch = value_of(of_stub, "-arch")?;
        let stub_code = codes.iter().find(|code| Code::Ptx(code.target()).to_string() == *arch)?;

        let mut code_files = Vec::new();
        for code in codes {
            let option = image_option(*code);
            code_files.push(fatbinary.iter().find_map(|arg| arg.strip_prefix(&option))?);
        }
        let image_count = fatbinary.iter().filter(|arg| arg.starts_with("--image")).count();
        if image_count != codes.len()
            || !has(fatbinary, &format!("--embedded-fatbin={FATBIN_C_FILE}"))
        {
            return None;
        }
        Some(Self {
            compiler,
            runner,
            dry_run,
            text_file: preprocessor?.last()?,
            cudafe,
            fatbinary,
            host_compiler: host_compiler?,
            code_files,
            stub_target: stub_code.target(),
        })
    }

    /// Runs cudafe++ on the host's `text`, which needs no device code. Returns what it printed.
    pub fn translate(&self, job: Job, folder: &Scratch, text: &[u8]) -> Result<String> {
        folder.write(self.text_file, text)?;
        let mut cudafe = self.cudafe.to_vec();
        let input = cudafe.pop();
        // The stub gets a fixed name, since that name ends up in the object, and nvcc's choice of
        // it depends on the targets.
        cudafe.extend([NAMES_THE_STUB.to_owned(), STUB_FILE.to_owned()]);
        // In CUDA 12.0, nvcc has cicc write the file with the module's id, but cicc does not run in
        // this folder. cudafe++ can write the same id, so it is asked to.
        if !cudafe.iter().any(|arg| arg == MAKES_MODULE_ID) {
            cudafe.push(MAKES_MODULE_ID.into());
        }
        cudafe.extend(input);
        self.run(Job { stage: Stage::FrontEnd, ..job }, folder, &cudafe)
    }

    /// Packs the device code and makes the object. Returns what the tools printed.
    pub fn finish(
        &self,
        job: Job,
        folder: &Scratch,
        codes: &[CodeBytes],
        stub: &[u8],
    ) -> Result<String> {
        folder.write(STUB_FILE, stub)?;
        for (name, code) in self.code_files.iter().zip(codes) {
            folder.write(name, &code.bytes)?;
        }
        let output =
            self.run(Job { stage: Stage::Pack, target: "", ..job }, folder, self.fatbinary)?;
        Ok(output + &self.run(job, folder, self.host_compiler)?)
    }

    fn run(&self, job: Job, folder: &Scratch, line: &[String]) -> Result<String> {
        let command = self.compiler.with_header_lists(self.dry_run.command(&line[0]));
        self.runner.run(job, folder, &command.args(without_overridden(&line[1..])))
    }
}

fn value_of<'a>(line: &'a [String], option: &str) -> Option<&'a String> {
    line.iter().skip_while(|arg| *arg != option).nth(1)
}
