//! Snapshot format 1, on which the later formats build.
//!
//! The format is released, so this module spells out every name and order itself. If they were
//! derived from a Rust type, a change to that type would change the format. These are its records:
//!
//! ```text
//! build     output  toolkit  driver  linked  settings  code...
//! input     path  digest
//! module    source  0  path...
//! codes     code...
//! kernel    symbol  name  alias  (name  C++ type  kind)...
//! on        code  number...
//! variable  symbol  name  element  bytes
//! end
//! ```
//!
//! An `on` record describes one variant of the kernel before it. A kernel without `on` records
//! exists only on targets that were not built. The 0 in `module` is an unused field for the image's
//! size.

use crate::metadata::{Kernel, Metadata, Module, Parameter, Product, Variable, Variant};
use warpsmith_arch::abi::{Param, Scalar};
use warpsmith_arch::{Code, CudaVersion, KernelLimits};
use warpsmith_util::digest::Digest;
use warpsmith_util::tabbed::{Fields, Writer};

pub(super) const VERSION: u32 = 1;

/// How many numbers an `on` record has at most. Trailing zeros are left off.
const NUMBERS: usize = 14;

// The last number of an `on` record is a sum of these flags.
const NEEDS_CLUSTER: u32 = 1;
const GRID_COUNTS_CLUSTERS: u32 = 2;
const LAUNCHES_KERNELS: u32 = 4;

/// Reads one record into the last of the modules, or starts a module. Returns `None` if the record
/// is damaged or unknown.
type ReadModuleRecord<'a> = dyn FnMut(&mut Vec<Module>, &str, Fields) -> Option<()> + 'a;

/// Writes the records of one build, up to its `end`. The formats differ only in the records of
/// modules, which `of_module` writes.
pub(super) fn write(out: &mut Writer, metadata: &Metadata, of_module: fn(&mut Writer, &Module)) {
    let (output, is_linked) = match metadata.product {
        Product::Fatbins => ("fatbin", false),
        Product::LinkedFatbin => ("fatbin", true),
        Product::PtxTexts => ("ptx", false),
        Product::Library => ("static-lib", false),
        Product::LinkedLibrary => ("static-lib", true),
    };
    out.record("build").text(output);
    for CudaVersion { major, minor } in [metadata.toolkit, metadata.driver] {
        out.value(format_args!("{major}.{minor}"));
    }
    out.value(is_linked).value(metadata.settings).values(&metadata.codes);
    for (path, digest) in &metadata.inputs {
        out.record("input").text(path).value(digest);
    }
    for module in &metadata.modules {
        of_module(out, module);
    }
    out.record("end");
}

pub(super) fn write_module(out: &mut Writer, module: &Module) {
    out.record("module").text(&module.source).value(0).texts(&module.path);
    out.record("codes").values(&module.codes);
    for kernel in module.all_kernels() {
        let alias = kernel.alias.as_deref().unwrap_or_default();
        out.record("kernel").texts([&kernel.symbol, &kernel.name, alias]);
        for parameter in &kernel.parameters {
            out.texts([&parameter.name, &parameter.cpp_type, &kind_name(parameter.kind)]);
        }
        for variant in &kernel.variants {
            write_variant(out.record("on"), variant);
        }
    }
    for Variable { symbol, name, element, bytes, .. } in &module.variables {
        out.record("variable").texts([symbol, name, element_name(*element)]).value(bytes);
    }
}

pub(super) fn write_variant(out: &mut Writer, variant: &Variant) {
    let numbers = numbers_of(variant);
    let used = numbers.iter().rposition(|number| *number != 0).map_or(0, |last| last + 1);
    out.value(variant.code).values(&numbers[..used]);
}

/// Reads the `records` of one build, up to its `end`. The formats differ only in the records of
/// modules, which `of_module` reads.
pub(super) fn read<'a>(
    records: &mut impl Iterator<Item = (usize, &'a str, Fields<'a>)>,
    of_module: &mut ReadModuleRecord,
) -> Result<Metadata, String> {
    let damaged = |line| format!("line {line} is damaged");
    let mut metadata = match records.next().ok_or("it is cut short")? {
        (line, "build", fields) => read_build(fields).ok_or(damaged(line))?,
        (line, ..) => return Err(damaged(line)),
    };
    loop {
        let (line, kind, fields) = records.next().ok_or("it is cut short")?;
        let outcome = match kind {
            "end" => break,
            "input" => read_input(fields).map(|input| metadata.inputs.push(input)),
            _ => of_module(&mut metadata.modules, kind, fields),
        };
        outcome.ok_or_else(|| damaged(line))?;
    }
    for module in &mut metadata.modules {
        finish_module(module);
    }
    Ok(metadata)
}

fn read_build(mut fields: Fields) -> Option<Metadata> {
    let version = |text: String| {
        let (major, minor) = text.split_once('.')?;
        Some(CudaVersion::new(major.parse().ok()?, minor.parse().ok()?))
    };
    let (output, toolkit, driver) = (fields.text()?, fields.text()?, fields.text()?);
    let product = match (output.as_str(), fields.value()?) {
        ("fatbin", false) => Product::Fatbins,
        ("fatbin", true) => Product::LinkedFatbin,
        ("ptx", false) => Product::PtxTexts,
        ("static-lib", false) => Product::Library,
        ("static-lib", true) => Product::LinkedLibrary,
        _ => return None,
    };
    Some(Metadata {
        product,
        toolkit: version(toolkit)?,
        driver: version(driver)?,
        settings: fields.value()?,
        codes: fields.values()?,
        inputs: Vec::new(),
        modules: Vec::new(),
        steps: Vec::new(),
    })
}

fn read_input(mut fields: Fields) -> Option<(String, Digest)> {
    Some((fields.text()?, fields.value()?))
}

pub(super) fn read_module_record(
    modules: &mut Vec<Module>,
    kind: &str,
    mut fields: Fields,
) -> Option<()> {
    if kind == "module" {
        let (source, _image_bytes) = (fields.text()?, fields.value::<u64>()?);
        modules.push(Module { source, path: fields.collect(), ..Module::default() });
        return Some(());
    }
    let module = modules.last_mut()?;
    match kind {
        "codes" => module.codes = fields.values()?,
        "kernel" => module.kernels.push(read_kernel(fields)?),
        "on" => {
            let code = fields.value().filter(|code| module.codes.contains(code))?;
            module.kernels.last_mut()?.variants.push(variant_of(code, &fields.values()?)?);
        }
        "variable" => module.variables.push(Variable {
            symbol: fields.text()?,
            name: fields.text()?,
            element: element_named(&fields.text()?)?,
            bytes: fields.value()?,
            ffi_type: None,
        }),
        _ => return None,
    }
    Some(())
}

/// Moves the kernels that got no variant to `absent`. Call it after a module's last record.
pub(super) fn finish_module(module: &mut Module) {
    module.absent = module.kernels.extract_if(.., |kernel| kernel.variants.is_empty()).collect();
}

fn read_kernel(mut fields: Fields) -> Option<Kernel> {
    let (symbol, name, alias) = (fields.text()?, fields.text()?, fields.text()?);
    let alias = if alias.is_empty() { None } else { Some(alias) };
    let mut kernel = Kernel { symbol, name, alias, ..Kernel::default() };
    while let Some(name) = fields.text() {
        let (cpp_type, kind) = (fields.text()?, kind_named(&fields.text()?)?);
        // `kind_name` writes both `Param::Unknown` and `Param::Bytes(8)` as `Bytes<8>`. Only the
        // C++ type tells them apart.
        let kind = if cpp_type == "/* 8 bytes */" { Param::Unknown } else { kind };
        kernel.parameters.push(Parameter { name, cpp_type, kind, ffi_type: None });
    }
    Some(kernel)
}

/// The numbers of a variant's `on` record. A bound or shape that is not set is written as 0.
fn numbers_of(Variant { limits, spilled, .. }: &Variant) -> [u32; NUMBERS] {
    let [block_x, block_y, block_z] = limits.required_block.unwrap_or_default();
    let [cluster_x, cluster_y, cluster_z] = limits.required_cluster.unwrap_or_default();
    let flags = u32::from(limits.needs_cluster) * NEEDS_CLUSTER
        + u32::from(limits.grid_counts_clusters) * GRID_COUNTS_CLUSTERS
        + u32::from(limits.launches_kernels) * LAUNCHES_KERNELS;
    [
        *spilled,
        limits.stack,
        limits.registers,
        limits.static_shared,
        limits.barriers,
        limits.max_threads.unwrap_or(0),
        block_x,
        block_y,
        block_z,
        cluster_x,
        cluster_y,
        cluster_z,
        limits.max_cluster_blocks.unwrap_or(0),
        flags,
    ]
}

/// The inverse of [`numbers_of`], for numbers whose trailing zeros may be left off.
pub(super) fn variant_of(code: Code, given: &[u32]) -> Option<Variant> {
    let mut numbers = [0; NUMBERS];
    numbers.get_mut(..given.len())?.copy_from_slice(given);
    let bound = |at: usize| if numbers[at] == 0 { None } else { Some(numbers[at]) };
    let shape = |at: usize| Some([bound(at)?, numbers[at + 1], numbers[at + 2]]);
    let mut limits = KernelLimits::NONE;
    limits.stack = numbers[1];
    limits.registers = numbers[2];
    limits.static_shared = numbers[3];
    limits.barriers = numbers[4];
    limits.max_threads = bound(5);
    limits.required_block = shape(6);
    limits.required_cluster = shape(9);
    limits.max_cluster_blocks = bound(12);
    limits.needs_cluster = numbers[13] & NEEDS_CLUSTER != 0;
    limits.grid_counts_clusters = numbers[13] & GRID_COUNTS_CLUSTERS != 0;
    limits.launches_kernels = numbers[13] & LAUNCHES_KERNELS != 0;
    Some(Variant { code, limits, spilled: numbers[0], has_unbounded_stack: false })
}

fn kind_name(kind: Param) -> String {
    match kind {
        Param::Value(scalar) => element_name(Some(scalar)).into(),
        Param::Bytes(size) => format!("Bytes<{size}>"),
        // The format has no name for this kind. `read_kernel` recognises it by its C++ type.
        Param::Unknown => "Bytes<8>".into(),
        Param::Const(element) => format!("*const {}", element_name(element)),
        Param::Mut(element) => format!("*mut {}", element_name(element)),
    }
}

fn kind_named(name: &str) -> Option<Param> {
    Some(match name.split_once([' ', '<']) {
        Some(("*const", element)) => Param::Const(element_named(element)?),
        Some(("*mut", element)) => Param::Mut(element_named(element)?),
        Some(("Bytes", size)) => Param::Bytes(size.strip_suffix('>')?.parse().ok()?),
        _ => Param::Value(element_named(name)??),
    })
}

pub(super) fn element_name(element: Option<Scalar>) -> &'static str {
    let Some(scalar) = element else { return "c_void" };
    match scalar {
        Scalar::Bool => "bool",
        Scalar::I8 => "i8",
        Scalar::I16 => "i16",
        Scalar::I32 => "i32",
        Scalar::I64 => "i64",
        Scalar::I128 => "i128",
        Scalar::U8 => "u8",
        Scalar::U16 => "u16",
        Scalar::U32 => "u32",
        Scalar::U64 => "u64",
        Scalar::U128 => "u128",
        Scalar::F32 => "f32",
        Scalar::F64 => "f64",
        Scalar::F16 => "f16",
        Scalar::Bf16 => "bf16",
        Scalar::F8E4M3 => "F8E4M3",
        Scalar::F8E5M2 => "F8E5M2",
    }
}

/// The inverse of [`element_name`]. The outer `None` is an unknown name, and the inner is `c_void`.
pub(super) fn element_named(name: &str) -> Option<Option<Scalar>> {
    if name == element_name(None) {
        return Some(None);
    }
    let scalar = Scalar::ALL.iter().find(|scalar| element_name(Some(**scalar)) == name)?;
    Some(Some(*scalar))
}
