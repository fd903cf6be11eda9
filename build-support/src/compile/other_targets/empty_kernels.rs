//! Finding the kernels that a conditional on the target leaves empty, so that a launch would
//! silently do nothing.
//!
//! A kernel counts as empty if its PTX does nothing for one target, and something for another.
//! Other targets are compiled only for a kernel that does nothing on every target that was built.

use super::reduced::OtherTargets;
use crate::compile::device_code::EmptyEntry;
use crate::compile::preprocess::Text;
use std::collections::{HashMap, HashSet};
use warpsmith_arch::{Code, Target};
use warpsmith_base::plan::Unit;
use warpsmith_base::util::error::Result;
use warpsmith_model::{Kernel, Module, Variant};
use warpsmith_util::lists::{listed, sort};

/// How many kernels a warning names, before it only counts the rest.
const MOST_NAMED: usize = 5;

/// A kernel that has a body for some target, but is empty in the listed `codes` of this build.
pub(crate) struct EmptyKernel {
    pub symbol: String,
    pub codes: Vec<Code>,
}

pub(crate) struct EmptyKernels {
    /// The kernels whose launches must fail. There are none without `strict`.
    pub kernels: Vec<EmptyKernel>,
    /// The texts of the other targets that were preprocessed to find them.
    pub texts: Vec<Text>,
}

/// A target that the build lacks, and the kernels that need it. They are empty on every target of
/// the build, and this is the nearest target on which they do something.
struct MissingTarget<'a> {
    target: Target,
    kernels: Vec<&'a Kernel>,
}

impl OtherTargets<'_> {
    /// Finds the empty kernels, and warns of those that are empty on every target of the build. A
    /// kernel that also does nothing on every other target is assumed to be meant that way, and
    /// does not count.
    pub fn empty_kernels(
        &self,
        unit: &Unit,
        kernels: &[Kernel],
        entries: &[EmptyEntry],
        built: &[Text],
    ) -> Result<EmptyKernels> {
        let mut empty_in: HashMap<&str, Vec<Code>> = HashMap::new();
        for EmptyEntry { symbol, code } in entries {
            empty_in.entry(symbol).or_default().push(*code);
        }
        let (mut empty, mut empty_in_all_built) = (Vec::new(), Vec::new());
        for kernel in kernels {
            match empty_in.get(&*kernel.symbol) {
                Some(codes) if codes.len() < kernel.variants.len() => empty.push(kernel),
                Some(_) => empty_in_all_built.push(kernel),
                None => {}
            }
        }
        let (mut missing, mut texts) = (Vec::new(), Vec::new());
        if !empty_in_all_built.is_empty() {
            texts = self.search(unit, built, None, &mut |text| {
                let symbols = self.symbols_with_code(unit, text, &empty_in_all_built)?;
                let with_code: HashSet<&str> = symbols.lines().collect();
                let has_code = |kernel: &mut &Kernel| with_code.contains(&*kernel.symbol);
                let kernels: Vec<_> = empty_in_all_built.extract_if(.., has_code).collect();
                if !kernels.is_empty() {
                    missing.push(MissingTarget { target: text.pass.target, kernels });
                }
                Ok(empty_in_all_built.is_empty())
            })?;
        }
        for missing in &missing {
            self.console.warn(missing.warning(unit));
            empty.extend_from_slice(&missing.kernels);
        }

        if !unit.is_strict {
            empty.clear();
        }
        let mut kernels = Vec::new();
        for Kernel { symbol, .. } in empty {
            let codes = empty_in[&**symbol].clone();
            kernels.push(EmptyKernel { symbol: symbol.clone(), codes });
        }
        Ok(EmptyKernels { kernels, texts })
    }
}

/// Returns the module as if these kernels had no code where they are empty, so that launches fail.
pub(crate) fn without_empty_code(mut module: Module, empty: &[EmptyKernel]) -> Module {
    let mut empty_in: HashMap<&str, Vec<Code>> = HashMap::new();
    for EmptyKernel { symbol, codes } in empty {
        empty_in.insert(symbol, codes.clone());
    }
    for Kernel { symbol, variants, .. } in &mut module.kernels {
        let Some(codes) = empty_in.get(&**symbol) else { continue };
        let has_code = |variant: &Variant| !codes.contains(&variant.code);
        variants.retain(has_code);
        if let Some(of_twin) = module.guards.twins.get_mut(symbol) {
            of_twin.retain(has_code);
        }
    }
    for (symbol, variants) in std::mem::take(&mut module.guards.twins) {
        if !variants.is_empty() {
            module.guards.twins.insert(symbol, variants);
        }
    }
    module.absent.extend(module.kernels.extract_if(.., |kernel| kernel.variants.is_empty()));
    sort(&mut module.absent, &|a, b| a.name.cmp(&b.name));
    module
}

impl MissingTarget<'_> {
    fn warning(&self, unit: &Unit) -> String {
        let Self { target, kernels } = self;
        let mut names = listed(kernels.iter().take(MOST_NAMED).map(|kernel| &kernel.name));
        if kernels.len() > MOST_NAMED {
            names += &format!(" and {} more", kernels.len() - MOST_NAMED);
        }
        let outcome = if unit.is_strict { "fails" } else { "does nothing" };
        format!(
            "{}: a conditional leaves {names} empty for {}, so a launch {outcome}; there is code for {target}, \
             so add that target to WARPSMITH_ARCHS or give the file `only_archs(\"{target}\")`",
            unit.name,
            listed(unit.targets()),
        )
    }
}
