//! Device linking, by which the device code of all files of a build becomes one image.
//!
//! ptxas's figures for a kernel leave out the functions that it calls in other files, so the
//! modules get the linker's figures in their place.

use super::built::Built;
use super::linked_ptx;
use super::source_file::File;
use crate::compile::device_code::record_figures;
use crate::compile::steps::linker::{Format, Input, Linked, SUBJECT};
use crate::compile::steps::{CodeBytes, Linker, Packer};
use warpsmith_base::emit::Image;
use warpsmith_base::tools::Scheduler;
use warpsmith_base::util::error::{Error, Result};
use warpsmith_code::elf::cubin::Cubin;
use warpsmith_guards::SYSTEM_CALLS;
use warpsmith_model::Kernel;

/// Links the cubins of each code, and packs the results into one fat binary.
pub(crate) fn fatbin(
    mut files: Vec<File<Vec<CodeBytes>>>,
    linker: &Linker,
    packer: &Packer,
    scheduler: &Scheduler,
) -> Result<Built> {
    check_system_calls(&files)?;
    let linked = scheduler.map(&linker.codes, &|code| {
        let mut inputs = Vec::new();
        for (index, file) in files.iter().enumerate() {
            if let Some(CodeBytes { bytes, .. }) = file.output.iter().find(|own| own.code == *code)
            {
                inputs.push(Input { index, source: &file.unit.name, bytes });
            }
        }
        linker.link(Format::Cubin, &[*code], &inputs)
    })?;
    let mut codes = Vec::new();
    for (&code, Linked { bytes, report }) in linker.codes.iter().zip(linked) {
        let cubins = [Cubin::parse(&bytes)];
        for file in &mut files {
            record_figures(&mut file.module, code, &report, &cubins);
        }
        codes.push(CodeBytes { code, bytes });
    }
    codes.extend(ptx_for_emulator(&files));
    let bytes = packer.pack(&linker.flags, SUBJECT, &codes)?;
    let mut built = Built::default();
    built.add(Image { name: files[0].unit.image_file.clone(), bytes }, files);
    Ok(built)
}

/// Refuses a build with guards in which a file defines `vprintf` or `__assertfail`. A twin trusts
/// those to be the driver's, and the linker would send its calls to that unguarded code.
fn check_system_calls(files: &[File<Vec<CodeBytes>>]) -> Result<()> {
    if !files.iter().any(|file| file.unit.is_guarded) {
        return Ok(());
    }
    for file in files {
        for CodeBytes { bytes, .. } in &file.output {
            let cubin = Cubin::parse(bytes);
            if let Some(name) = SYSTEM_CALLS.iter().find(|name| cubin.defines(name)) {
                let message = format!(
                    "{} defines `{name}`, so a guarded kernel that is linked with it could call unguarded code",
                    file.unit.name
                );
                return Err(Error::input(message).help("rename that function"));
            }
        }
    }
    Ok(())
}

/// Joins the PTX that the files have kept for the emulator, if the build is for one.
fn ptx_for_emulator(files: &[File<Vec<CodeBytes>>]) -> Option<CodeBytes> {
    let mut kept = Vec::new();
    for file in files {
        kept.extend(file.output.iter().filter(|own| own.code.is_ptx()));
    }
    // A file without code for the best target has another's, which nvlink does not mix in either.
    let code = kept.iter().map(|own| own.code).max()?;
    let mut texts = Vec::new();
    for own in kept {
        if own.code == code {
            texts.push(&own.bytes[..]);
        }
    }
    Some(CodeBytes { code, bytes: linked_ptx::join(&texts) })
}

/// Returns the extra object of a static library, which registers the linked code with the CUDA
/// runtime.
pub(super) fn object(files: &mut [File], linker: &Linker) -> Result<Vec<u8>> {
    let mut inputs = Vec::new();
    for (index, file) in files.iter().enumerate() {
        inputs.push(Input { index, source: &file.unit.name, bytes: &file.output });
    }
    let Linked { bytes, report } = linker.link(Format::Object, &linker.codes, &inputs)?;
    for File { module, .. } in files {
        for code in &linker.codes {
            record_figures(module, *code, &report, &[]);
        }
        // When it links objects, the linker leaves out the kernels that no code launches.
        for Kernel { symbol, variants, .. } in &mut module.kernels {
            variants.retain(|each| report.contains_key(&(each.code.target(), symbol.clone())));
        }
        module.kernels.retain(|kernel| !kernel.variants.is_empty());
    }
    Ok(bytes)
}
