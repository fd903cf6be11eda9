//! The private statics of one file, which the run time and the launch checks read.

use super::image_file;
use crate::builder::Output;
use crate::error::listed;
use crate::metadata::{Metadata, Module};
use std::collections::HashMap;
use std::fmt::Write;
use warpsmith_arch::abi::{self, Param, Scalar};
use warpsmith_arch::{Code, CudaVersion};

pub(super) fn image(metadata: &Metadata, index: usize, has_images: bool) -> String {
    if metadata.linked && index > 0 {
        return "pub use super::file0::{BYTES, IMAGE};\n".into();
    }
    let file = image_file(metadata, index);
    let (contents, kind) = match (metadata.output, has_images) {
        (Output::Ptx, true) => (
            format!(
                "pub static PTX: &str = ::core::include_str!({file:?});\n\
                 pub static BYTES: &[u8] = PTX.as_bytes();"
            ),
            "ptx",
        ),
        (_, true) => (
            format!(
                "pub static BYTES: &[u8] = &__ws::Aligned(*::core::include_bytes!({file:?})).0;"
            ),
            "fatbin",
        ),
        (_, false) => {
            ("pub static PTX: &str = \"\";\npub static BYTES: &[u8] = &[];".into(), "missing")
        }
    };
    format!("{contents}\npub static IMAGE: __ws::Image = __ws::Image::{kind}(BYTES);\n")
}

/// Gives each distinct value an index, since most limits and signatures occur many times.
#[derive(Default)]
struct Interned {
    indices: HashMap<String, usize>,
    texts: Vec<String>,
}

impl Interned {
    fn index(&mut self, text: String) -> usize {
        *self.indices.entry(text).or_insert_with_key(|text| {
            self.texts.push(text.clone());
            self.texts.len() - 1
        })
    }
}

pub(super) fn kernels(metadata: &Metadata, module: &Module, rust_names: &[String]) -> String {
    let (mut limits, mut signatures) = (Interned::default(), Interned::default());
    let mut entries = String::new();
    for (index, (kernel, rust_name)) in module.kernels.iter().zip(rust_names).enumerate() {
        // For each code: 0 if it lacks the kernel, or else one more than the index of its limits.
        let rows = listed(module.codes.iter().map(|code| {
            let variant = kernel.variants.iter().find(|variant| variant.code == *code);
            variant
                .map_or(0, |variant| 1 + limits.index(format!("{:?}", abi::pack(&variant.limits))))
        }));
        let parameters = signatures
            .index(listed(kernel.parameters.iter().map(|parameter| param_value(parameter.kind))));
        let (name, symbol, signature) = (&kernel.name, &kernel.symbol, kernel.signature());
        let _ = writeln!(
            entries,
            "__ws::Entry {{ file: &FILE, index: {index}, name: {name:?}, \
             rust_name: {rust_name:?}, symbol: {symbol:?}, signature: {signature:?}, \
             params: PARAMS{parameters}, rows: &[{rows}] }},"
        );
    }
    let signatures: String = signatures
        .texts
        .iter()
        .enumerate()
        .map(|(index, list)| format!("const PARAMS{index}: &[__ws::Param] = &[{list}];\n"))
        .collect();
    let version = |version: CudaVersion| {
        format!("__ws::CudaVersion::new({}, {})", version.major, version.minor)
    };
    format!(
        "{signatures}\
         static SLOTS: [__ws::Slot; {count}] = [const {{ __ws::Slot::new() }}; {count}];\n\
         pub static FILE: __ws::File = __ws::File {{ source: {source:?}, codes: &[{codes}], \
         gpus: &__ws::gpus([{codes}]), limits: &__ws::unpack_all([{limits}]), \
         toolkit: {toolkit}, driver: {driver}, state: || (&IMAGE, &SLOTS) }};\n\
         pub static ENTRIES: [__ws::Entry; {count}] = [\n{entries}];\n\
         pub static KERNELS: &[__ws::Kernel] = &__ws::erase_all(&ENTRIES);\n",
        count = module.kernels.len(),
        source = module.source,
        codes = listed(module.codes.iter().copied().map(code_value)),
        limits = limits.texts.join(", "),
        toolkit = version(metadata.toolkit),
        driver = version(metadata.driver),
    )
}

fn param_value(kind: Param) -> String {
    let element = |element: Option<Scalar>| {
        element
            .map_or("__ws::None".into(), |scalar| format!("__ws::Some(__ws::Scalar::{scalar:?})"))
    };
    match kind {
        Param::Value(scalar) => format!("__ws::Param::Value(__ws::Scalar::{scalar:?})"),
        Param::Bytes(size) => format!("__ws::Param::Bytes({size})"),
        Param::Const(scalar) => format!("__ws::Param::Const({})", element(scalar)),
        Param::Mut(scalar) => format!("__ws::Param::Mut({})", element(scalar)),
    }
}

fn code_value(code: Code) -> String {
    let (kind, target) = (if code.is_ptx() { "Ptx" } else { "Machine" }, code.target());
    format!(
        "__ws::Code::{kind}(__ws::Target::new({}, __ws::Suffix::{:?}))",
        target.capability.number(),
        target.suffix
    )
}
