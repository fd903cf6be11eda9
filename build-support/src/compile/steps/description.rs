//! Reading a file's kernels and variables, with their C++ types, from what a run of cicc wrote.

use super::cicc::{CiccOutput, DEVICE_FILE, STUB_FILE};
use crate::compile::preprocess::{Preprocessor, Text};
use warpsmith_arch::Code;
use warpsmith_base::plan::Unit;
use warpsmith_base::toolkit::REINSTALL;
use warpsmith_base::tools::TEXT_FILE;
use warpsmith_base::util::encoding::with_unix_line_ends;
use warpsmith_base::util::error::{Error, ErrorKind, Result};
use warpsmith_code::{complete, ptx};
use warpsmith_cpp::front_end::{self, Declarations, Request};
use warpsmith_model::{Definitions, Module};

pub(crate) struct Description {
    pub module: Module,
    /// The warnings about declarations that could not be read.
    pub warnings: Vec<String>,
    /// The definitions of the module's types, if the early questions settled them all.
    pub plain_types: Option<Definitions>,
}

pub(crate) fn describe(
    output: &CiccOutput,
    unit: &Unit,
    text: &Text,
    preprocessor: &Preprocessor,
) -> Result<Description> {
    let (folder, compiler) = (&output.folder, preprocessor.compiler);
    let toolkit = compiler.toolkit;
    let parsed = ptx::parse(&output.ptx);
    if let Some(release) = parsed.release
        && release > toolkit.version()
    {
        let message =
            format!("{toolkit} is made of mixed parts: its front end is from CUDA {release}");
        return Err(Error::new(ErrorKind::Toolkit, message).help(REINSTALL));
    }

    // These two files are undocumented. If a release writes neither, parameters have only sizes.
    let stub = folder.read(STUB_FILE).ok();
    let device_file = folder.read(DEVICE_FILE).ok();
    let read_text = || folder.read(TEXT_FILE).unwrap_or_default();
    let stub_text = with_unix_line_ends(stub.as_deref().unwrap_or_default());
    let device_text = with_unix_line_ends(device_file.as_deref().unwrap_or_default());
    let files = [&*stub_text, &*device_text];
    let declarations = Declarations::parse(files, &read_text, compiler.family().long_is_32_bits());
    if let Some(stub) = &stub
        && !complete::is_complete(STUB_FILE, stub)
    {
        return Err(folder.truncated(STUB_FILE));
    }
    if let Some(file) = &device_file {
        let lacks_a_kernel = parsed.entries.iter().any(|entry| !declarations.has(&entry.symbol));
        if !complete::is_complete(DEVICE_FILE, file)
            || (lacks_a_kernel && complete::ends_with_a_block(file))
        {
            return Err(folder.truncated(DEVICE_FILE));
        }
    }

    let aliases: Vec<_> = unit.instances.iter().map(|each| each.rust_name.as_deref()).collect();
    let request = Request {
        aliases: &aliases,
        code: Code::Ptx(text.pass.target),
        is_system_header: &|path| preprocessor.is_system_header(&text.fingerprint, path),
    };
    let (module, warnings) = front_end::describe(&parsed, &declarations, &request);
    let types = &module.declared_types;
    let plain_types =
        output.questions.as_ref().and_then(|asked| asked.answers(&read_text, &declarations, types));
    Ok(Description { module, warnings, plain_types })
}
