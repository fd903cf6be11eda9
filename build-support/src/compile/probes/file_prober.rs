//! Deciding which texts of a file are asked which questions, so that as few probes as possible run.

use super::answers::{Answer, Probed, Role};
use super::prober::{Probe, Prober, View};
use super::{ambiguous_types, constants};
use crate::compile::device_code::Facts;
use crate::compile::other_targets::differences;
use crate::compile::preprocess::{Text, fingerprints};
use std::collections::HashSet;
use std::mem::take;
use warpsmith_arch::Target;
use warpsmith_base::plan::Unit;
use warpsmith_base::util::error::Result;
use warpsmith_cpp::front_end::UNDEFINED;
use warpsmith_cpp::probe::Findings;

impl Prober<'_> {
    /// Asks about the types and constants of a file whose kernels Rust launches. `built` has the
    /// texts of the targets that are built, and `others` has those of other targets that may
    /// declare more.
    pub fn kernel_file(
        &self,
        unit: &Unit,
        Facts { module, plain_types, .. }: &Facts,
        built: &[Text],
        others: &[Text],
    ) -> Result<Probed> {
        let declared_types = &module.declared_types;
        let signatures = ambiguous_types::questions(module);
        if declared_types.is_empty() && signatures.is_empty() && unit.constants.is_empty() {
            return Ok(Probed::default());
        }

        // The highest target goes first, since its text tends to have every type. The other texts
        // then need no probe.
        let mut probes = Vec::new();
        let mut constants = constants::Unasked::default();
        for text in built.iter().rev() {
            let of_text = plain_types.iter().find(|each| each.target == text.pass.target);
            probes.push(Probe {
                constants: constants.take_from(text),
                plain_types: of_text.map(|each| &each.types),
                ..Probe::new(text, View::Device)
            });
        }
        for text in others {
            probes.push(Probe::new(text, View::Device));
        }

        let types_may_vary = !declared_types.is_empty()
            && self.host_may_differ(unit, &unit.possible_targets, &[built]);
        let mut seen_code = HashSet::new();
        // The name and the definition of each type that some probe asks about.
        let mut asked = HashSet::new();
        for probe in &mut probes {
            let has_new_code = seen_code.insert(probe.text.fingerprint.without_lines);
            if has_new_code {
                probe.signatures = &signatures;
            }
            // Equal definitions may hide different default values, since the device file does not
            // show those. So if the user's conditionals reach a declaration, each distinct text is
            // asked about all of its types.
            for declared in declared_types {
                if declared.target != probe.text.pass.target {
                    continue;
                }
                // Pairing the name with `UNDEFINED` records that it was asked about at all,
                // whatever its definition.
                let is_new_name = asked.insert((&declared.name, UNDEFINED));
                let is_new_definition = asked.insert((&declared.name, declared.digest));
                if is_new_name || is_new_definition || (has_new_code && types_may_vary) {
                    probe.declared_types.push(declared);
                }
            }
        }

        // No host code is built from the file, so it does no harm if the host cannot preprocess it.
        let mut host_text = None;
        if types_may_vary {
            host_text = self.preprocessor.text_if_valid(unit, built[0].pass.for_host())?;
        }
        if let Some(text) = &host_text
            && let Some(first) = probes.iter().find(|probe| !probe.declared_types.is_empty())
        {
            let view = View::HostTypes { device: first.text };
            let declared_types = first.declared_types.clone();
            probes.push(Probe { declared_types, ..Probe::new(text, view) });
        }

        let mut probed = Probed::default();
        for (index, mut findings) in self.ask_all(unit, &probes)?.into_iter().enumerate() {
            let role = if index < built.len() { Role::LaunchedByRust } else { Role::NotBuilt };
            if let Some(failure) = &findings.failure
                && role == Role::LaunchedByRust
                && probed.warning.is_none()
            {
                probed.warning = Some(format!(
                    "the types of {} could not be read, so they stay opaque: {failure}",
                    unit.name
                ));
            }
            probed.signatures.append(&mut findings.functions);
            probed.answers.push(answer(probes[index].text, role, findings));
        }
        Ok(Probed { host_text, ..probed })
    }

    /// Asks about the host functions, types, constants and launches of a static library's CUDA
    /// file. This needs only the texts, so it can run while the file's object is being compiled.
    pub fn cuda_library_file(&self, unit: &Unit, devices: &[Text], host: &Text) -> Result<Probed> {
        let types_may_vary =
            self.host_may_differ(unit, &[], &[devices, std::slice::from_ref(host)]);
        let mut constants = constants::Unasked::default();
        let probe = Probe {
            constants: constants.take_from(host),
            follows_kernels: types_may_vary,
            ..Probe::new(host, View::HostCode { device: &devices[0] })
        };
        let of_host = self.ask(unit, &probe)?;

        // The devices are asked about types only to compare their layouts with the host's.
        let follows_kernels = types_may_vary && !of_host.types.is_empty();
        let mut probes = Vec::new();
        for text in devices.iter().rev() {
            let constants = constants.take_from(text);
            probes
                .insert(0, Probe { constants, follows_kernels, ..Probe::new(text, View::Device) });
        }
        let of_devices = self.ask_all(unit, &probes)?;

        let mut probed = of_host_code(unit, host, of_host);
        for (text, findings) in devices.iter().zip(of_devices).rev() {
            probed.answers.push(answer(text, Role::InLibrary, findings));
        }
        Ok(probed)
    }

    /// Asks about the functions, types and constants of a static library's C file, given its text
    /// as C and as C++.
    pub fn c_library_file(&self, unit: &Unit, as_c: &Text, as_cpp: &Text) -> Result<Probed> {
        let constants = constants::Unasked::default().take_from(as_c);
        let probe = Probe { constants, ..Probe::new(as_c, View::C { as_cpp }) };
        Ok(of_host_code(unit, as_c, self.ask(unit, &probe)?))
    }

    fn host_may_differ(&self, unit: &Unit, possible: &[Target], texts: &[&[Text]]) -> bool {
        differences(unit, possible, &fingerprints(texts), self.roots, self.cache).host_may_differ
    }

    fn ask_all(&self, unit: &Unit, probes: &[Probe]) -> Result<Vec<Findings>> {
        self.runner.scheduler.map(probes, &|probe| self.ask(unit, probe))
    }
}

fn answer(text: &Text, role: Role, findings: Findings) -> Answer {
    Answer { text_name: text.pass.name.clone(), role, findings }
}

fn of_host_code(unit: &Unit, text: &Text, mut findings: Findings) -> Probed {
    let warning = findings.failure.as_ref().map(|failure| {
        format!(
            "the host code of {} could not be read, so it has no bindings and its launches are not checked: {failure}",
            unit.name
        )
    });
    Probed {
        warning,
        functions: take(&mut findings.functions),
        launches: take(&mut findings.launches),
        answers: vec![answer(text, Role::InLibrary, findings)],
        ..Probed::default()
    }
}
