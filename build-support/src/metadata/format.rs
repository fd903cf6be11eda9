//! Metadata as text. Users commit this as snapshots, so every version stays readable.

use super::{Kernel, Metadata, Module, Parameter, Stage, Step, Variable, Variant};
use crate::builder::Output;
use crate::record::{self, Fields, Writer};
use std::time::Duration;
use warpsmith_arch::CudaVersion;
use warpsmith_arch::abi::{self, PACKED_WORDS, Param, Scalar};

const MAGIC: &str = "warpsmith-metadata";
const VERSION: u32 = 1;
const OUTPUTS: [(Output, &str); 3] =
    [(Output::Fatbin, "fatbin"), (Output::Ptx, "ptx"), (Output::StaticLib, "static-lib")];

impl Metadata {
    pub fn encode(&self) -> String {
        let mut out = Writer::default();
        out.record(MAGIC).value(VERSION);
        let output =
            OUTPUTS.iter().find(|(output, _)| *output == self.output).map_or("", |(_, name)| name);
        out.record("build")
            .text(output)
            .value(self.toolkit)
            .value(self.driver)
            .value(self.linked)
            .value(self.settings);
        self.codes.iter().fold(&mut out, Writer::value);
        for (path, digest) in &self.inputs {
            out.record("input").text(path).value(digest);
        }
        self.modules.iter().for_each(|module| write_module(&mut out, module));
        for step in &self.steps {
            out.record("step")
                .text(step.stage.name())
                .text(&step.source)
                .text(&step.target)
                .value(step.time.as_millis());
        }
        out.record("end");
        out.finish()
    }

    /// The error is a clause about the text, such as "line 3 is damaged".
    pub fn decode(text: &str) -> Result<Self, String> {
        let mut records = record::read(text);
        let header = records
            .next()
            .filter(|(_, kind, _)| *kind == MAGIC)
            .and_then(|(_, _, mut fields)| fields.value());
        match header {
            Some(VERSION) => {}
            Some(version) if version > VERSION => {
                return Err(format!("it has format {version}, which needs a newer warpsmith"));
            }
            _ => return Err(format!("it does not start with `{MAGIC}`, a tab and a version")),
        }
        let damaged = |line| format!("line {line} is damaged");
        let (line, kind, fields) = records.next().ok_or("it is cut short")?;
        let mut metadata =
            read_build(fields).filter(|_| kind == "build").ok_or_else(|| damaged(line))?;
        while let Some((line, kind, mut fields)) = records.next() {
            let read = match kind {
                "end" => {
                    return records.next().map_or(Ok(metadata), |(line, ..)| Err(damaged(line)));
                }
                "input" => {
                    fields.text().zip(fields.value()).map(|input| metadata.inputs.push(input))
                }
                "step" => read_step(fields).map(|step| metadata.steps.push(step)),
                _ => read_module_record(&mut metadata.modules, kind, fields),
            };
            read.ok_or_else(|| damaged(line))?;
        }
        Err("it is cut short".into())
    }
}

pub(crate) fn encode_module(module: &Module) -> Vec<u8> {
    let mut out = Writer::default();
    write_module(&mut out, module);
    out.finish().into_bytes()
}

pub(crate) fn decode_module(bytes: &[u8]) -> Option<Module> {
    let mut modules = Vec::new();
    for (_, kind, fields) in record::read(std::str::from_utf8(bytes).ok()?) {
        read_module_record(&mut modules, kind, fields)?;
    }
    modules.pop()
}

fn write_module(out: &mut Writer, module: &Module) {
    out.record("module").text(&module.source).value(module.image_bytes);
    module.path.iter().fold(&mut *out, |out, part| out.text(part));
    module.codes.iter().fold(out.record("codes"), Writer::value);
    for kernel in &module.kernels {
        out.record("kernel")
            .text(&kernel.symbol)
            .text(&kernel.name)
            .text(kernel.alias.as_deref().unwrap_or_default());
        for parameter in &kernel.parameters {
            out.text(&parameter.name).text(&parameter.cpp_type).value(parameter.kind);
        }
        for variant in &kernel.variants {
            let words =
                [&[variant.spilled, variant.stack][..], &abi::pack(&variant.limits)].concat();
            let used = words.iter().rposition(|word| *word != 0).map_or(0, |last| last + 1);
            words[..used].iter().fold(out.record("on").value(variant.code), Writer::value);
        }
    }
    for variable in &module.variables {
        let element = variable.element.map_or("c_void", Scalar::rust_name);
        out.record("variable")
            .text(&variable.symbol)
            .text(&variable.name)
            .text(element)
            .value(variable.bytes);
    }
}

fn read_build(mut fields: Fields) -> Option<Metadata> {
    let version = |text: String| {
        let (major, minor) = text.split_once('.')?;
        Some(CudaVersion::new(major.parse().ok()?, minor.parse().ok()?))
    };
    let output = fields.text()?;
    Some(Metadata {
        output: OUTPUTS.iter().find(|(_, name)| *name == output)?.0,
        toolkit: version(fields.text()?)?,
        driver: version(fields.text()?)?,
        linked: fields.value()?,
        settings: fields.value()?,
        codes: fields.values()?,
        inputs: Vec::new(),
        modules: Vec::new(),
        steps: Vec::new(),
    })
}

fn read_step(mut fields: Fields) -> Option<Step> {
    let name = fields.text()?;
    let stage = Stage::ALL.into_iter().find(|stage| stage.name() == name)?;
    Some(Step {
        stage,
        source: fields.text()?,
        target: fields.text()?,
        time: Duration::from_millis(fields.value()?),
    })
}

fn read_module_record(modules: &mut Vec<Module>, kind: &str, mut fields: Fields) -> Option<()> {
    if kind == "module" {
        let (source, image_bytes) = (fields.text()?, fields.value()?);
        modules.push(Module { source, image_bytes, path: fields.collect(), ..Module::default() });
        return Some(());
    }
    let module = modules.last_mut()?;
    match kind {
        "codes" => module.codes = fields.values()?,
        "kernel" => {
            let (symbol, name, alias) = (fields.text()?, fields.text()?, fields.text()?);
            let mut kernel = Kernel {
                symbol,
                name,
                alias: Some(alias).filter(|alias| !alias.is_empty()),
                ..Kernel::default()
            };
            while let Some(name) = fields.text() {
                kernel.parameters.push(Parameter {
                    name,
                    cpp_type: fields.text()?,
                    kind: read_param(&fields.text()?)?,
                });
            }
            module.kernels.push(kernel);
        }
        "on" => {
            let code = fields.value().filter(|code| module.codes.contains(code))?;
            let mut words: Vec<u32> =
                fields.values().filter(|words| words.len() <= PACKED_WORDS + 2)?;
            words.resize(PACKED_WORDS + 2, 0);
            let limits = abi::unpack(words[2..].try_into().ok()?);
            module.kernels.last_mut()?.variants.push(Variant {
                code,
                limits,
                spilled: words[0],
                stack: words[1],
            });
        }
        "variable" => {
            let (symbol, name) = (fields.text()?, fields.text()?);
            module.variables.push(Variable {
                symbol,
                name,
                element: read_element(&fields.text()?)?,
                bytes: fields.value()?,
            });
        }
        _ => return None,
    }
    Some(())
}

fn read_param(text: &str) -> Option<Param> {
    match text.split_once([' ', '<']) {
        Some(("*const", element)) => read_element(element).map(Param::Const),
        Some(("*mut", element)) => read_element(element).map(Param::Mut),
        Some(("Bytes", size)) => size.strip_suffix('>')?.parse().ok().map(Param::Bytes),
        _ => read_element(text)?.map(Param::Value),
    }
}

fn read_element(name: &str) -> Option<Option<Scalar>> {
    let scalar = Scalar::ALL.iter().copied().find(|scalar| scalar.rust_name() == name);
    (scalar.is_some() || name == "c_void").then_some(scalar)
}
