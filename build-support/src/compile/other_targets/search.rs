//! Going through the other targets for which a file's code may differ, until a question is settled.

use super::conditionals;
use super::reduced::OtherTargets;
use crate::compile::preprocess::{Pass, Text, fingerprints};
use std::collections::HashSet;
use warpsmith_arch::Target;
use warpsmith_base::plan::Unit;
use warpsmith_base::util::error::Result;
use warpsmith_util::lists::sort;

impl OtherTargets<'_> {
    /// Calls `ask` on the text of each such target, the nearest first, until it returns true. It
    /// skips a text that has the same code as an earlier one. The target `last` is asked after
    /// those, although no conditional of the user's points to it. Returns the texts that were preprocessed.
    pub(super) fn search(
        &self,
        unit: &Unit,
        built: &[Text],
        last: Option<Target>,
        ask: &mut dyn FnMut(&Text) -> Result<bool>,
    ) -> Result<Vec<Text>> {
        let mut texts = Vec::new();
        let mut tried = unit.targets();
        let mut seen_code: HashSet<_> =
            built.iter().map(|text| text.fingerprint.without_lines).collect();
        let model = &built[0].pass;
        let distance =
            |target: &Target| target.capability.number().abs_diff(model.target.capability.number());
        // Another target may include more headers, whose conditionals lead to yet more targets.
        loop {
            let read = fingerprints(&[built, &texts]);
            let mut targets = conditionals::with_other_code(unit, &read, self.roots);
            targets.retain(|target| !tried.contains(target));
            if targets.is_empty() {
                targets.extend(last.filter(|last| !tried.contains(last)));
            }
            if targets.is_empty() {
                return Ok(texts);
            }
            sort(&mut targets, &|a, b| distance(a).cmp(&distance(b)));
            for target in targets {
                tried.push(target);
                let pass = Pass { name: format!("sm_{target}"), target, ..model.clone() };
                let Some(text) = self.preprocessor.text_if_valid(unit, pass)? else { continue };
                let is_settled = seen_code.insert(text.fingerprint.without_lines) && ask(&text)?;
                texts.push(text);
                if is_settled {
                    return Ok(texts);
                }
            }
        }
    }
}
