//! One run of the device linker.

use super::device::gencode;
use super::session::{Job, Session};
use super::warnings::{Warnings, diagnostics};
use crate::digest::Digest;
use crate::error::{Result, listed};
use crate::inspect::resources::{self, Report};
use crate::metadata::Stage;
use crate::out_dir::harmless_name;
use crate::plan::{Flags, Unit};
use crate::static_lib::library_folder;
use warpsmith_arch::Code;

/// Stands in for a file's name in messages.
pub(super) const SUBJECT: &str = "the device code";
const DEVICE_RUNTIME: [&str; 2] = ["libcudadevrt.a", "cudadevrt.lib"];

/// What is linked, and what comes of it.
#[derive(Clone, Copy)]
pub(super) enum Product {
    Cubin,
    Object,
}

pub(super) struct Linker<'a> {
    session: &'a Session<'a>,
    units: &'a [Unit],
    product: Product,
    flags: Flags,
    /// Its name and content. It is copied in, since nvcc looks in the wrong folder of some layouts.
    device_runtime: Option<(&'static str, Vec<u8>)>,
}

impl<'a> Linker<'a> {
    pub fn new(session: &'a Session<'a>, units: &'a [Unit], product: Product) -> Self {
        let device_runtime = DEVICE_RUNTIME.into_iter().find_map(|name| {
            let folder = library_folder(session.toolkit, &session.host.platform, name)?;
            Some((name, std::fs::read(folder.join(name)).ok()?))
        });
        Self { session, units, product, flags: flags_for_linking(units), device_runtime }
    }

    pub fn flags(&self) -> &Flags {
        &self.flags
    }

    /// `inputs` has an item for each unit: `None` if it has no code for these targets.
    pub fn run<'b>(
        &self,
        codes: &[Code],
        inputs: impl Iterator<Item = Option<&'b [u8]>>,
    ) -> Result<(Vec<u8>, Report)> {
        let Self { session, flags, .. } = self;
        let (extension, phase) = match self.product {
            Product::Cubin => ("cubin", vec!["-cubin"]),
            Product::Object => ("o", session.host.object_flags().to_vec()),
        };
        let name_input = |(index, (unit, bytes)): (usize, (&Unit, Option<&'b [u8]>))| {
            Some((format!("{}.{extension}", harmless_name(index, &unit.name)), bytes?))
        };
        let inputs: Vec<_> =
            self.units.iter().zip(inputs).enumerate().filter_map(name_input).collect();
        let runtime = self.device_runtime.iter().map(|(name, bytes)| (*name, bytes.as_slice()));
        let files: Vec<(&str, &[u8])> =
            inputs.iter().map(|(name, bytes)| (name.as_str(), *bytes)).chain(runtime).collect();

        let (target, linked_file) = (listed(codes), format!("linked.{extension}"));
        let contents = files.iter().map(|(name, bytes)| format!("{name} {}", Digest::of(bytes)));
        let key = session.key("link", flags).with(&target).with_all(&phase).with_all(contents);
        let (bytes, output) = session.cached_run(key.finish(), &linked_file, |folder| {
            files.iter().try_for_each(|(name, bytes)| folder.write(name, bytes))?;
            let command = (session.nvcc(flags))
                .args(["-dlink", "--keep", "-Xnvlink", "-v", "-L.", "-o", &linked_file])
                .args(&phase)
                .args(codes.iter().copied().map(gencode))
                .args(inputs.iter().map(|(name, _)| name));
            let target = target.clone();
            let job =
                Job { stage: Stage::Link, source: SUBJECT, target, weight: 0, width: 1, folder };
            session.run(job, |_| Ok(command))
        })?;

        // A file lacks a target only because its options say so.
        let is_expected = |line: &str| line.contains("SM Arch (") && line.contains("not found in");
        let said = diagnostics(&output);
        let unexpected: Vec<&str> = said.lines().filter(|line| !is_expected(line)).collect();
        let mut warnings = Warnings::default();
        warnings.add(&unexpected.join("\n"), &target);
        warnings.report(SUBJECT, &session.context.console);
        Ok((bytes, resources::parse(&output, codes[0].target())))
    }
}

/// The first file's flags, and those of any other that the linker acts on.
fn flags_for_linking(units: &[Unit]) -> Flags {
    let mut linking = units[0].flags.clone();
    for own in units[1..].iter().map(|unit| &unit.flags.nvcc) {
        for (index, flag) in own.iter().enumerate() {
            let option = match flag.as_str() {
                "-G" | "--device-debug" => &own[index..=index],
                "-Xnvlink" | "--nvlink-options" => own.get(index..index + 2).unwrap_or_default(),
                _ => continue,
            };
            if !option.is_empty()
                && !linking.nvcc.windows(option.len()).any(|known| known == option)
            {
                linking.nvcc.extend_from_slice(option);
            }
        }
    }
    linking
}
