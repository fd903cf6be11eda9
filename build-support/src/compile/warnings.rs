//! The compiler's warnings: gathered across targets, and kept true in the cache.

use super::Compiled;
use super::preprocess::Text;
use crate::cache::Cache;
use crate::console::Console;
use crate::digest::{Digest, Key};
use crate::inspect::{preprocessed, resources};
use crate::metadata::{decode_module, encode_module};
use crate::plan::Unit;
use crate::record::{self, Writer};

/// A tool's output without the reports that were asked for.
pub(super) fn diagnostics(output: &str) -> String {
    let (_, rest) = preprocessed::search_list(output);
    let is_noise = |line: &str| {
        // cl.exe echoes the name of its input.
        let is_echo = line.starts_with("unit.") && !line.contains(' ');
        resources::is_report_line(line)
            || line.trim().is_empty()
            || line.starts_with("Remark: The warnings can be")
            // The count of errors, which names the wrapper and not the user's file.
            || line.contains(" detected in the compilation of \"unit.")
            || is_echo
    };
    rest.lines().filter(|line| !is_noise(line)).flat_map(|line| [line, "\n"]).collect()
}

/// Each distinct warning, with the targets that gave it.
#[derive(Debug, Default)]
pub(super) struct Warnings(Vec<(String, Vec<String>)>);

impl Warnings {
    pub fn add(&mut self, diagnostics: &str, target: &str) {
        let mut blocks: Vec<String> = Vec::new();
        for line in diagnostics
            .lines()
            .filter(|line| !line.is_empty() && !line.contains("included from unit.cu"))
        {
            match blocks.last_mut().filter(|_| line.starts_with(' ') || !line.contains("warning")) {
                Some(block) => block.extend(["\n", line]),
                None => blocks.push(line.to_owned()),
            }
        }
        for block in blocks {
            match self.0.iter_mut().find(|(known, _)| *known == block) {
                Some((_, targets)) if targets.iter().any(|known| known == target) => {}
                Some((_, targets)) => targets.push(target.to_owned()),
                None => self.0.push((block, vec![target.to_owned()])),
            }
        }
    }

    pub fn report(&self, source: &str, console: &Console) {
        for (text, targets) in &self.0 {
            let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
            let place = if first.contains(source) { String::new() } else { format!("{source}, ") };
            console.warn(format!("{first} [{place}{}]\n{rest}", targets.join(", ")).trim_end());
        }
    }

    fn encode(&self) -> String {
        let mut out = Writer::default();
        for (text, targets) in &self.0 {
            targets.iter().fold(out.record("warning").text(text), |out, target| out.text(target));
        }
        out.finish()
    }

    fn decode(text: &str) -> Option<Self> {
        record::read(text)
            .map(|(_, _, mut fields)| Some((fields.text()?, fields.collect())))
            .collect::<Option<_>>()
            .map(Self)
    }
}

/// The two keys of something made from preprocessed texts. A result survives moved lines, unless
/// it has warnings, whose line numbers would then be wrong.
pub(super) struct Keys {
    by_code: Digest,
    exact: Digest,
}

impl Keys {
    pub fn new<'a>(
        base: Key,
        unit: &Unit,
        texts: impl IntoIterator<Item = &'a Text> + Clone,
    ) -> Self {
        let base = base
            .with_all(
                unit.instances
                    .iter()
                    .map(|instance| instance.rust_name.as_deref().unwrap_or_default()),
            )
            .with(&unit.tag);
        Self {
            by_code: base
                .clone()
                .with_all(texts.clone().into_iter().map(|text| text.fingerprint.code))
                .finish(),
            exact: base.with_all(texts.into_iter().map(|text| text.fingerprint.exact)).finish(),
        }
    }

    pub fn get(&self, cache: &Cache) -> Option<Vec<Vec<u8>>> {
        cache.get(self.by_code).or_else(|| cache.get(self.exact))
    }

    pub fn put(&self, cache: &Cache, has_warnings: bool, parts: &[&[u8]]) {
        cache.put(if has_warnings { self.exact } else { self.by_code }, parts);
    }

    /// The keys of a whole file's result.
    pub fn of_file(base: Key, unit: &Unit, texts: &[Text]) -> Self {
        Self::new(
            base.with_all(unit.codes.iter().map(ToString::to_string)).with_all(&unit.module),
            unit,
            texts,
        )
    }

    pub fn get_compiled(&self, cache: &Cache) -> Option<Compiled> {
        let [bytes, module, warnings] = self.get(cache)?.try_into().ok()?;
        Some(Compiled {
            bytes,
            module: decode_module(&module)?,
            warnings: Warnings::decode(&String::from_utf8(warnings).ok()?)?,
        })
    }

    pub fn put_compiled(&self, cache: &Cache, compiled: &Compiled) {
        let Compiled { bytes, module, warnings } = compiled;
        self.put(
            cache,
            !warnings.0.is_empty(),
            &[bytes, &encode_module(module), warnings.encode().as_bytes()],
        );
    }
}
