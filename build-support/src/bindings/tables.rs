//! The private statics of one file, which the run time and the launch checks read.

use super::image_file;
use crate::builder::Output;
use crate::error::listed;
use crate::metadata::{Kernel, Metadata, Module, Variant};
use std::collections::HashMap;
use std::fmt::Write;
use warpsmith_arch::abi;
use warpsmith_arch::{Code, CudaVersion, Limits};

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

/// Gives each distinct value an index, since most limits occur many times.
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
    let mut limits = Interned::default();
    let mut entries = String::new();
    for (index, (kernel, rust_name)) in module.kernels.iter().zip(rust_names).enumerate() {
        // For each code: 0 if it lacks the kernel, or else one more than the index of its limits.
        let rows = words(module.codes.iter().map(|code| {
            let variant = kernel.variants.iter().find(|variant| variant.code == *code);
            variant.map_or(0, |variant| {
                1 + limits.index(format!("{:?}", abi::pack(&variant.limits))) as u32
            })
        }));
        let parameters = words(kernel.parameters.iter().map(|parameter| parameter.kind.pack()));
        let strictest = strictest_code(kernel, &module.codes);
        let (name, symbol, signature) = (&kernel.name, &kernel.symbol, kernel.signature());
        let _ = writeln!(
            entries,
            "__ws::Entry {{ file: &FILE, index: {index}, name: {name:?}, \
             rust_name: {rust_name:?}, symbol: {symbol:?}, signature: {signature:?}, \
             params: {parameters}, rows: {rows}, strictest: __ws::{strictest:?} }},"
        );
    }
    let version = |version: CudaVersion| {
        format!("__ws::CudaVersion::new({}, {})", version.major, version.minor)
    };
    format!(
        "static SLOTS: [__ws::Slot; {count}] = [const {{ __ws::Slot::new() }}; {count}];\n\
         pub static FILE: __ws::File = __ws::File {{ source: {source:?}, codes: &[{codes}], \
         gpus: &__ws::gpus([{codes}]), limits: &__ws::unpack_all([{limits}]), \
         toolkit: {toolkit}, driver: {driver}, state: || (&IMAGE, &SLOTS) }};\n\
         static ENTRIES: [__ws::Entry; {count}] = [\n{entries}];\n\
         pub const fn kernel<P>(index: usize) -> __ws::Kernel<P> \
         {{ __ws::kernel(&ENTRIES[index]) }}\n\
         pub static KERNELS: &[__ws::Kernel] = &__ws::erase_all(&ENTRIES);\n",
        count = module.kernels.len(),
        source = module.source,
        codes = listed(module.codes.iter().copied().map(code_value)),
        limits = limits.texts.join(", "),
        toolkit = version(metadata.toolkit),
        driver = version(metadata.driver),
    )
}

/// The index of the code that allows the smallest block, unless a block or a grid can also fail for
/// another reason on some other code.
fn strictest_code(kernel: &Kernel, codes: &[Code]) -> Option<usize> {
    let gpu = |variant: &Variant| Limits::or_guess(variant.code.target().capability);
    let strictest =
        kernel.variants.iter().min_by_key(|variant| variant.limits.largest_block(&gpu(variant)))?;
    let axes = |variant: &Variant| (gpu(variant).block, gpu(variant).grid);
    let is_alike =
        |variant: &Variant| axes(variant) == axes(strictest) && !variant.limits.asks_for_a_shape();
    codes
        .iter()
        .position(|code| *code == strictest.code)
        .filter(|_| kernel.variants.iter().all(is_alike))
}

/// A byte string of little-endian words.
fn words(words: impl Iterator<Item = u32>) -> String {
    let bytes: Vec<u8> = words.flat_map(u32::to_le_bytes).collect();
    format!("b\"{}\"", bytes.escape_ascii())
}

fn code_value(code: Code) -> String {
    let (kind, target) = (if code.is_ptx() { "Ptx" } else { "Machine" }, code.target());
    format!(
        "__ws::Code::{kind}(__ws::Target::new({}, __ws::Suffix::{:?}))",
        target.capability.number(),
        target.suffix
    )
}
