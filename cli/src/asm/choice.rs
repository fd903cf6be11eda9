//! Finds the one kernel that the user asked for, and chooses which of its codes to show.

use super::fatbin;
use super::options::Options;
use crate::builds::{Checked, Compiled};
use crate::patterns::{keep_matching, selects};
use crate::{environment, units};
use cargo_warpsmith::error::{Error, Result};
use std::collections::BTreeSet;
use std::fs;
use std::slice::from_ref;
use std::sync::LazyLock;
use warpsmith_arch::{Code, Target, guards};
use warpsmith_build::internal::Context;
use warpsmith_build::internal::metadata::{Kernel, Module, Product};

/// The kernel and the code to show.
pub struct Chosen<'a> {
    pub build: &'a Compiled,
    pub module: &'a Module,
    pub kernel: &'a Kernel,
    /// The symbol of the kernel, or of its twin with `--guarded`.
    pub symbol: String,
    pub code: Code,
}

/// A kernel, with the file and the build that it belongs to.
#[derive(Clone, Copy)]
struct Found<'a> {
    build: &'a Compiled,
    module: &'a Module,
    kernel: &'a Kernel,
}

/// Finds the kernel that `--kernel` and `--source` name. It is an error if several fit.
fn find<'a>(checked: &'a Checked, options: &Options) -> Result<Found<'a>> {
    let mut all = Vec::new();
    for build in &checked.builds {
        for module in &build.metadata.modules {
            all.extend(module.kernels.iter().map(|kernel| Found { build, module, kernel }));
        }
    }
    if all.is_empty() {
        return Err(Error::new("there is no kernel here").help("a template needs an instance"));
    }
    // A crate may build one file several times, so `--source` also matches a build's name.
    let in_source = keep_matching(all, "--source", options.source.as_slice(), |found| {
        vec![&found.module.source, &found.build.name]
    })?;
    let found = keep_matching(in_source, "--kernel", from_ref(&options.kernel), |found| {
        let Kernel { name, symbol, alias, .. } = found.kernel;
        [name, symbol].into_iter().chain(alias).collect()
    })?;
    if let [only] = found[..] {
        return Ok(only);
    }
    let mut error = format!("`{}` matches {} kernels:", options.kernel, found.len());
    for Found { build, module, kernel } in found.iter().take(20) {
        let (signature, symbol) = (kernel.signature(), &kernel.symbol);
        error +=
            &format!("\n  {signature}  in {} of {}, symbol {symbol}", module.source, build.name);
    }
    Err(Error::new(error).help("give a whole name or a symbol, or a file or build with --source"))
}

/// The kernel's code that comes closest to what was asked for. It may be machine code where PTX is
/// wanted, or the reverse. It is `None` if the kernel has no code for the target.
fn best_code(kernel: &Kernel, options: &Options) -> Option<Code> {
    let mut codes: Vec<Code> = kernel.variants.iter().map(|variant| variant.code).collect();
    let target = match options.target {
        Some(wanted) => selected_target(&codes, wanted.target())?,
        None => default_target(&codes)?,
    };
    codes.retain(|code| code.target() == target);
    codes.into_iter().max_by_key(|code| code.is_ptx() == options.wants_ptx())
}

/// The first target of `codes` that `--target` selects, whether it has PTX or machine code.
fn selected_target(codes: &[Code], wanted: Target) -> Option<Target> {
    let mut targets = codes.iter().map(|code| code.target());
    let built: BTreeSet<Code> = targets.clone().map(Code::Machine).collect();
    targets.find(|target| selects(Code::Machine(wanted), Code::Machine(*target), &built))
}

/// The target that a GPU of this machine would run, or else the newest.
fn default_target(codes: &[Code]) -> Option<Target> {
    // Finding the GPUs may take seconds. A context remembers them, so all calls share one context.
    static MACHINE: LazyLock<Context> = LazyLock::new(environment::context);
    for gpu in &MACHINE.gpus().gpus {
        if let Some(index) = Code::best_for(codes, gpu.capability) {
            return Some(codes[index].target());
        }
    }
    codes.iter().map(|code| code.target()).max()
}

/// The code to compile in a second build, if this build lacks what was asked for and another may
/// have it.
pub fn missing_code(checked: &Checked, options: &Options) -> Result<Option<Code>> {
    let Found { build, kernel, .. } = find(checked, options)?;
    // Device linking leaves no PTX, whatever the targets are.
    if options.wants_ptx() && build.metadata.product.links_device_code() {
        return Ok(None);
    }
    let script_chose_targets = options.input.archs.is_none() && options.input.files.is_empty();
    Ok(match best_code(kernel, options) {
        Some(Code::Machine(target)) if options.wants_ptx() => Some(Code::Ptx(target)),
        None if script_chose_targets => options.target,
        _ => None,
    })
}

pub fn choose<'a>(checked: &'a Checked, options: &Options) -> Result<Chosen<'a>> {
    let Found { build, module, kernel } = find(checked, options)?;
    let name = &kernel.name;
    let Some(code) = best_code(kernel, options) else {
        let codes = units::listed(kernel.variants.iter().map(|variant| variant.code));
        let has = if codes.is_empty() { "none of the targets that were built" } else { &codes };
        return Err(Error::new(format!("{name} has code only for {has}")).help(
            "choose with --target; its source, `min_arch` or `only_archs` may rule others out",
        ));
    };
    if options.wants_ptx() && !code.is_ptx() {
        return Err(Error::new(format!("{name} is device-linked, which leaves no PTX"))
            .help(format!("name its file, as in `asm {} -k .. --ptx`", module.source)));
    }
    let mut symbol = kernel.symbol.clone();
    if options.guarded {
        let Some(twin) = module.guards.twin_of(kernel) else {
            let why = if module.guards.are_on() { module.why_unsafe(kernel) } else { None };
            let why = why.unwrap_or("its build lacks `.guarded(true)`".into());
            return Err(Error::new(format!("{name} is not guarded, since {why}")));
        };
        if twin.iter().all(|variant| variant.code != code)
            && let Some(why) = module.guards.refusals.get(&kernel.symbol)
        {
            return Err(Error::new(format!("{name} is not guarded in {code}, since {why}"))
                .help("choose another target with --target"));
        }
        symbol = guards::TwinSymbol(&symbol).to_string();
    }
    Ok(Chosen { build, module, kernel, symbol, code })
}

impl Chosen<'_> {
    /// Reads the cubin or the PTX text that holds the kernel.
    pub fn unpack(&self) -> Result<Vec<u8>> {
        let Self { build, module, kernel, code, symbol } = self;
        let part = module.parts.iter().find(|part| part.symbols.contains(&kernel.symbol));
        // An incremental build has its machine code in parts, and its PTX in the file's own image.
        let image = match part.or(module.parts.first()) {
            Some(part) if !code.is_ptx() => Some(&part.image),
            _ if *symbol != kernel.symbol => module.twin_image.as_ref().or(module.image.as_ref()),
            _ => module.image.as_ref(),
        };
        let path = build.folder.path.join(image.map_or("", |image| &image.name));
        let bytes = fs::read(&path).map_err(Error::io("read", &path))?;
        if build.metadata.product == Product::PtxTexts {
            return Ok(bytes);
        }
        fatbin::unpack(&bytes, *code).ok_or_else(|| {
            Error::new(format!("cannot unpack {code} from {}", path.display()))
                .help("a newer toolkit may pack it in another way; `cuobjdump` reads that file too")
        })
    }
}
