//! Running nvlink, the device linker, on the cubins or objects of several files.

use warpsmith_arch::Code;
use warpsmith_base::cache::Cache;
use warpsmith_base::plan::Unit;
use warpsmith_base::settings::Flags;
use warpsmith_base::tools::{
    Compiler, Job, Runner, Scratch, ToolResult, Warnings, diagnostics, gencode,
};
use warpsmith_base::util::error::Result;
use warpsmith_base::util::shell::harmless_name;
use warpsmith_base::world::console::Console;
use warpsmith_code::resources::{self, Report};
use warpsmith_model::Stage;
use warpsmith_util::digest::Digest;
use warpsmith_util::lists::{listed, sorted};

/// What messages call the linked code, in place of a file's name.
pub(crate) const SUBJECT: &str = "the device code";

/// The format of the linker's inputs, which is also that of its output.
#[derive(Clone, Copy)]
pub(crate) enum Format {
    Cubin,
    Object,
}

/// One file's code. Its index in the build and its source make up the name that the linker's
/// messages show.
pub(crate) struct Input<'a> {
    pub index: usize,
    pub source: &'a str,
    pub bytes: &'a [u8],
}

pub(crate) struct Linked {
    pub bytes: Vec<u8>,
    /// The resources of each kernel, with those of the functions that it calls in other files.
    pub report: Report,
}

/// The library through which kernels launch kernels.
struct DeviceRuntime {
    name: String,
    bytes: Vec<u8>,
}

pub(crate) struct Linker<'a> {
    compiler: &'a Compiler<'a>,
    runner: &'a Runner<'a>,
    cache: &'a Cache,
    console: &'a Console,
    pub flags: Flags,
    /// Every code that at least one file is compiled to.
    pub codes: Vec<Code>,
    /// The library `cudadevrt`, if the toolkit has it. It is copied beside the inputs, since nvcc
    /// looks for it in the wrong folder in some toolkit layouts.
    device_runtime: Option<DeviceRuntime>,
}

impl<'a> Linker<'a> {
    pub fn new(
        compiler: &'a Compiler<'a>,
        runner: &'a Runner<'a>,
        cache: &'a Cache,
        console: &'a Console,
        units: &[Unit],
    ) -> Self {
        let name = compiler.family().static_library_file("cudadevrt");
        let mut device_runtime = None;
        if let Some(folder) = compiler.toolkit.library_folder(&compiler.host.platform, &name)
            && let Ok(bytes) = std::fs::read(folder.join(&name))
        {
            device_runtime = Some(DeviceRuntime { name, bytes });
        }
        let flags = flags_for_linking(units);
        let codes = sorted(units.iter().flat_map(|unit| unit.codes.clone()));
        Self { compiler, runner, cache, console, flags, codes, device_runtime }
    }

    /// Links the inputs for these codes, and prints the linker's warnings.
    pub fn link(&self, format: Format, codes: &[Code], inputs: &[Input]) -> Result<Linked> {
        let (extension, format_flags) = match format {
            Format::Cubin => ("cubin", vec!["-cubin"]),
            Format::Object => ("o", self.compiler.family().object_flags().to_vec()),
        };
        let linked_file = format!("linked.{extension}");
        let mut nvcc = (self.compiler.nvcc(&self.flags))
            .args(["-dlink", "--keep", "-Xnvlink", "-v", "-L.", "-o", &linked_file])
            .args(&format_flags)
            .args(codes.iter().copied().map(gencode));
        let mut files = Vec::new();
        for Input { index, source, bytes } in inputs {
            let name = format!("{}.{extension}", harmless_name(*index, source));
            nvcc = nvcc.arg(&name);
            files.push((name, *bytes));
        }
        if let Some(DeviceRuntime { name, bytes }) = &self.device_runtime {
            files.push((name.clone(), bytes));
        }

        let target = listed(codes);
        let digests = files.iter().map(|(name, bytes)| format!("{name} {}", Digest::of(bytes)));
        let key = (self.compiler.key("link", &self.flags))
            .with(&target)
            .with_all(&format_flags)
            .with_all(digests);
        let run = |folder: &Scratch| {
            for (name, bytes) in &files {
                folder.write(name, bytes)?;
            }
            let job = Job::new(Stage::Link, SUBJECT, &target, Job::LAST);
            let output = self.runner.run(job, folder, &nvcc)?;
            folder.check_all_complete()?;
            Ok(output)
        };
        let ToolResult { bytes, output } =
            self.runner.cached(self.cache, key.finish(), &linked_file, &run)?;
        Warnings::of(&warnings_in(&output), &target).report(SUBJECT, self.console);
        Ok(Linked { bytes, report: resources::parse(&output, codes[0].target()) })
    }
}

/// The linker's warnings, except those which say that a file has no code for a target. They are
/// expected, since that happens only when the file's own options leave the target out.
fn warnings_in(output: &str) -> String {
    let is_expected = |line: &str| line.contains("SM Arch (") && line.contains("not found in");
    diagnostics(output).lines().filter(|line| !is_expected(line)).collect::<Vec<_>>().join("\n")
}

/// The first file's flags, and those flags of any other file that the linker acts on.
fn flags_for_linking(units: &[Unit]) -> Flags {
    let Some((first, others)) = units.split_first() else { return Flags::default() };
    let mut linking = first.flags.clone();
    for unit in others {
        let flags = &unit.flags.nvcc;
        for (index, flag) in flags.iter().enumerate() {
            let length = match flag.as_str() {
                "-G" | "--device-debug" => 1,
                "-Xnvlink" | "--nvlink-options" => 2,
                _ => continue,
            };
            if let Some(option) = flags.get(index..index + length)
                && !linking.nvcc.windows(length).any(|known| known == option)
            {
                linking.nvcc.extend_from_slice(option);
            }
        }
    }
    linking
}
