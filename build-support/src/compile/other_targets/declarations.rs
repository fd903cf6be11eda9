//! Finding what a file declares for the targets that are not being built.
//!
//! The bindings have those kernels and variables too. Otherwise a crate that compiles for its
//! author's GPU could lack a binding when it is built for a user's.

use super::conditionals::{Differences, differences};
use super::reduced::OtherTargets;
use crate::compile::preprocess::{Pass, Text, fingerprints};
use std::collections::HashMap;
use warpsmith_arch::Target;
use warpsmith_base::plan::Unit;
use warpsmith_base::util::error::Result;
use warpsmith_model::Module;
use warpsmith_util::digest::Digest;
use warpsmith_util::lists::sort;

pub(crate) struct OtherDeclarations {
    /// The declarations of each distinct text that compiles, from the lowest target up.
    pub modules: Vec<Module>,
    /// The texts of all the other targets that were preprocessed, from the lowest up.
    pub texts: Vec<Text>,
}

/// The declarations in each text that has been compiled, by the digest of its code. They are `None`
/// if the text does not compile.
type Known = HashMap<Digest, Option<Module>>;

impl OtherTargets<'_> {
    /// Finds what the file declares for other targets. `built` has the texts of the targets that
    /// are being built. For most files this runs no tool.
    pub fn declarations(&self, unit: &Unit, built: &[Text]) -> Result<OtherDeclarations> {
        let mut known = Known::new();
        for text in built {
            // Another target with the same code as a built one declares nothing new.
            known.insert(text.fingerprint.without_lines, Some(Module::default()));
        }
        let mut possible = &unit.possible_targets[..];
        let mut tried = unit.targets();
        let mut texts = Vec::new();
        while !possible.is_empty() {
            let Differences { may_declare_more, may_include_more, .. } = differences(
                unit,
                possible,
                &fingerprints(&[built, &texts]),
                self.roots,
                self.cache,
            );
            // Another target may include more headers, whose conditionals point to yet more
            // targets. So nothing is compiled until preprocessing finds no further target.
            let mut new = untried(&may_include_more, &tried);
            if new.is_empty() {
                new = untried(&may_declare_more, &tried);
            }
            if !new.is_empty() {
                // A target that the preprocessor refuses is left out, since no build for it has
                // bindings.
                let preprocess = |target: &Target| {
                    self.preprocessor.text_if_valid(unit, Pass::for_device(*target))
                };
                texts.extend(self.runner.scheduler.map(&new, &preprocess)?.into_iter().flatten());
                tried.append(&mut new);
                continue;
            }

            let unknown = with_unknown_code(&may_declare_more, &texts, &known);
            let modules =
                self.runner.scheduler.map(&unknown, &|text| self.declarations_in(unit, text))?;
            for (text, module) in unknown.iter().zip(modules) {
                known.insert(text.fingerprint.without_lines, module);
            }
            // The highest target may have been chosen to represent lower ones too. If the file does
            // not compile for it, the search is repeated among the targets below it.
            let Some(highest) = may_declare_more.last() else { break };
            if let Some(text) = text_of(*highest, &texts)
                && known[&text.fingerprint.without_lines].is_some()
            {
                break;
            }
            possible = &possible[..possible.iter().position(|each| each == highest).unwrap_or(0)];
        }

        sort(&mut texts, &|a, b| a.pass.target.cmp(&b.pass.target));
        let mut modules = Vec::new();
        for text in &texts {
            if let Some(Some(module)) = known.remove(&text.fingerprint.without_lines) {
                modules.push(module);
            }
        }
        Ok(OtherDeclarations { modules, texts })
    }
}

fn untried(targets: &[Target], tried: &[Target]) -> Vec<Target> {
    targets.iter().copied().filter(|target| !tried.contains(target)).collect()
}

fn text_of(target: Target, texts: &[Text]) -> Option<&Text> {
    texts.iter().find(|text| text.pass.target == target)
}

/// The texts of these targets that have yet to be compiled. Of several texts with the same
/// preprocessed code, only the first is returned.
fn with_unknown_code<'a>(targets: &[Target], texts: &'a [Text], known: &Known) -> Vec<&'a Text> {
    let mut unknown: Vec<&Text> = Vec::new();
    for target in targets {
        let Some(text) = text_of(*target, texts) else { continue };
        let code = text.fingerprint.without_lines;
        if !known.contains_key(&code)
            && !unknown.iter().any(|each| each.fingerprint.without_lines == code)
        {
            unknown.push(text);
        }
    }
    unknown
}
