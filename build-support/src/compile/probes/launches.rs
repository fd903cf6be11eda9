//! Checking the constant sizes of each `<<<>>>` in a static library against the launch rules.

use super::prober::Prober;
use crate::compile::preprocess::Text;
use std::collections::{HashMap, HashSet};
use warpsmith_arch::{Limits, Shape, Violation};
use warpsmith_base::plan::Unit;
use warpsmith_base::util::error::{Error, ErrorKind, Result};
use warpsmith_base::world::console::Console;
use warpsmith_cpp::mangled::names::scopes;
use warpsmith_cpp::preprocessed::position_at;
use warpsmith_cpp::probe::{HostCode, Launch, arguments_of_kernel};
use warpsmith_model::{Kernel, Variant};
use warpsmith_util::lists::sorted;

impl Prober<'_> {
    /// Reports each of the `launches` in the host's `text` that every GPU of the build would
    /// refuse. That is an error under `strict`, and otherwise a warning.
    pub fn check_launches(
        &self,
        unit: &Unit,
        launches: &[Launch],
        kernels: &[Kernel],
        text: &Text,
        console: &Console,
    ) -> Result<()> {
        if launches.is_empty() {
            return Ok(());
        }
        let candidates = candidates(launches, kernels);
        let mut refusals = Vec::new();
        for launch in launches {
            if let Some(kernels) =
                candidates.get(&(&*launch.kernel, launch.template_arguments.clone()))
                && let Some(why) = refusal(launch, kernels)
            {
                refusals.push((launch.number, why));
            }
        }
        if refusals.is_empty() {
            return Ok(());
        }

        // A probe's findings have no line numbers, since they stay cached when an edit only moves
        // lines. So the launches are located in the current text.
        let own = self.split(unit, text)?.own;
        let offsets = HostCode::of(&own, false).launches;
        let mut lines = Vec::new();
        for (number, why) in sorted(refusals) {
            let place = match offsets.get(number).and_then(|offset| position_at(&own, *offset)) {
                Some((file, line)) => format!("{}:{line}", self.roots.shorten(&file)),
                None => unit.name.clone(),
            };
            lines.push(format!("{place}: this launch would be refused: {why}"));
        }
        if unit.is_strict {
            return Err(Error::new(ErrorKind::Compile, lines.join("\n")));
        }
        for line in lines {
            console.warn(line);
        }
        Ok(())
    }
}

/// The kernels that a launch may mean, by the name and the template arguments that it writes out.
/// There may be several, since C++ has no way to ask which overload a launch chose.
fn candidates<'a>(
    launches: &[Launch],
    kernels: &'a [Kernel],
) -> HashMap<(&'a str, Vec<String>), Vec<&'a Kernel>> {
    // A launch may write out only the first few template arguments.
    let mut argument_counts: HashMap<&str, HashSet<usize>> = HashMap::new();
    for launch in launches {
        argument_counts.entry(&launch.kernel).or_default().insert(launch.template_arguments.len());
    }
    let mut candidates: HashMap<_, Vec<_>> = HashMap::new();
    for kernel in kernels {
        let last_scope = scopes(&kernel.name).pop().unwrap_or_default();
        let name = last_scope.split('<').next().unwrap_or_default();
        let Some(counts) = argument_counts.get(name) else { continue };
        let arguments = arguments_of_kernel(&kernel.symbol);
        for count in counts {
            if let Some(written) = arguments.get(..*count) {
                candidates.entry((name, written.to_vec())).or_default().push(kernel);
            }
        }
    }
    candidates
}

/// Why a launch would be refused, if every one of the `candidates` refuses it on every target. One
/// target that accepts it is enough, since the program may well choose its launches by the GPU.
fn refusal(launch: &Launch, candidates: &[&Kernel]) -> Option<String> {
    for kernel in candidates {
        if deciding_variants(kernel).iter().any(|variant| apply_rules(launch, variant).is_ok()) {
            return None;
        }
    }
    let kernel = candidates.first()?;
    let variant = deciding_variants(kernel).pop()?;
    let name = if candidates.len() == 1 { &kernel.name } else { &launch.kernel };
    let violation = apply_rules(launch, variant).err()?;
    Some(violation.describe(name, &variant.limits, Some(variant.code.target())).to_string())
}

/// The variants against which a launch is checked. PTX has no register counts, so it is used only
/// if the kernel has no machine code.
fn deciding_variants(kernel: &Kernel) -> Vec<&Variant> {
    let has_only_ptx = kernel.variants.iter().all(|variant| variant.code.is_ptx());
    kernel.variants.iter().filter(|variant| has_only_ptx || !variant.code.is_ptx()).collect()
}

fn apply_rules(launch: &Launch, Variant { code, limits, .. }: &Variant) -> Result<(), Violation> {
    let [grid_x, grid_y, grid_z, x, y, z, shared] = launch.sizes;
    let gpu = Limits::or_guess(code.target().capability);
    limits.check_block(&gpu, &Shape([x, y, z]))?;
    limits.check_grid(&gpu, &Shape([grid_x, grid_y, grid_z]), None)?;
    // A launch under a condition gets the highest limit of any GPU, since the condition may test
    // for a GPU with more shared memory than any target of this build.
    let gpu = if launch.is_conditional { Limits::WIDEST } else { &gpu };
    limits.check_shared(gpu, shared.unwrap_or(0))
}
