//! Finding the kernels that this build has no twin of, but that another target could guard.
//!
//! A kernel may be launched without `unsafe` if any target can guard it. Its type is then the same
//! whichever targets are built, so a library that compiles for its author compiles for its users.

use super::reduced::{OtherTargets, Query, words_in_names};
use crate::compile::preprocess::Text;
use crate::compile::steps::cicc::CiccOutput;
use crate::compile::steps::{Originals, References, describe, references_in, with_references};
use std::collections::HashSet;
use warpsmith_arch::Code;
use warpsmith_base::plan::Unit;
use warpsmith_base::util::error::Result;
use warpsmith_code::ptx;
use warpsmith_code::resources::Report;
use warpsmith_cpp::scan::kernels;
use warpsmith_model::cached::{decode_module, encode_module};
use warpsmith_model::{Guards, Kernel, Module};

impl OtherTargets<'_> {
    /// Fills in the module's `guarded_elsewhere`, and the refusals of the kernels that exist only
    /// for other targets. Returns the texts that were preprocessed for that.
    pub fn find_guarded_elsewhere(
        &self,
        unit: &Unit,
        module: &mut Module,
        built: &[Text],
    ) -> Result<Vec<Text>> {
        let mut guards = module.guards.clone();
        let mut remaining = Vec::from_iter(module.all_kernels());
        remaining.retain(|kernel| !guards.twins.contains_key(&kernel.symbol));
        if !guards.are_safe || remaining.is_empty() {
            return Ok(Vec::new());
        }
        let references = references_in(module);
        // The toolkit's own headers may use instructions that only newer GPUs have, so the oldest
        // target is asked too.
        let oldest = unit.possible_targets.first().copied();
        let texts = self.search(unit, built, oldest, &mut |text| {
            let Guards { twins, refusals, .. } =
                self.guards_in(unit, text, &remaining, &references)?;
            guards.add(Guards { refusals, ..Guards::default() });
            remaining.retain(|kernel| !twins.contains_key(&kernel.symbol));
            guards.guarded_elsewhere.extend(twins.into_keys());
            Ok(remaining.is_empty())
        })?;
        module.guards = guards;
        Ok(texts)
    }

    /// Compiles the text with the bodies of only the `wanted` kernels, and tries to guard them. A
    /// kernel that the text lacks gets neither a twin nor a refusal.
    fn guards_in(
        &self,
        unit: &Unit,
        text: &Text,
        wanted: &[&Kernel],
        references: &References,
    ) -> Result<Guards> {
        let target = text.pass.target;
        let read = |output: &CiccOutput| {
            let module = describe(output, unit, text, self.preprocessor)?.module;
            let mut symbols: HashSet<&str> = wanted.iter().map(|kernel| &*kernel.symbol).collect();
            // Under `strict`, a build for this target would treat an empty kernel as absent.
            if unit.is_strict {
                for symbol in ptx::empty_entries(&output.ptx) {
                    symbols.remove(&*symbol);
                }
            }
            let kernels = module.kernels.iter().filter(|each| symbols.contains(&*each.symbol));
            let originals = Originals {
                ptx: &output.ptx,
                target,
                kernels: kernels.collect(),
                references,
                pointer_variables: &module.pointer_variables,
            };
            let guards = originals.rewrite(&Report::default(), None, self.roots).guards;
            Ok(encode_module(&Module {
                codes: vec![Code::Machine(target)],
                guards,
                ..Module::default()
            }))
        };
        let names = words_in_names(wanted);
        let key = self.compiler.key("guards in", &unit.flags).with(&text.pass.name);
        let query = Query {
            key: with_references(key.with([u8::from(unit.is_strict)]), wanted, references),
            purpose: format!("the guards on {}", text.pass.name),
            reduce: &|source| {
                let reduced = kernels::with_only_bodies_of(source, &|name| names.contains(name));
                // Without `strict`, a kernel without code is launched, and has a twin.
                reduced.or_else(|| (!unit.is_strict).then(|| kernels::without_bodies(source)))
            },
            read: &read,
        };
        Ok(decode_module(&self.answer(unit, text, query)?).unwrap_or_default().guards)
    }
}
