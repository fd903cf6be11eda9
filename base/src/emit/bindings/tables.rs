//! Writes the private statics of one source file: its images, and the table of its kernels. The
//! runtime and the checks of `launch!` read them. `warpsmith_arch::abi` defines the table's
//! columns.

use super::reasons::Reasons;
use super::source::Source;
use super::twins::{self, Twin};
use super::types::Spelling;
use std::collections::HashMap;
use warpsmith_arch::abi::{self, Column};
use warpsmith_arch::{Code, CudaVersion, KernelLimits, Limits};
use warpsmith_model::{FfiType, Kernel, Part, Product, Variant};
use warpsmith_util::lists::listed;

/// Embeds each image once, although device-linked sources share one. It maps an image's file name
/// to the index of the source that embeds it.
#[derive(Default)]
pub(super) struct Images<'a>(HashMap<&'a str, usize>);

impl<'a> Images<'a> {
    /// Writes the statics that hold a source's image, or that refer to those of an earlier source.
    pub fn add(&mut self, source: Source<'a>) -> String {
        let Source { metadata, module, index, .. } = source;
        let Some(image) = &module.image else {
            return "pub static PTX: &str = \"\";\npub static BYTES: &[u8] = &[];\n\
                    pub static IMAGE: __ws::Image = __ws::Image::missing();\n"
                .into();
        };
        let file = image.name.as_str();
        let owner = *self.0.entry(file).or_insert(index);
        if owner != index {
            return format!("pub use super::file{owner}::{{BYTES, IMAGE}};\n");
        }
        if metadata.product == Product::PtxTexts {
            return format!(
                "pub static PTX: &str = ::core::include_str!({file:?});\n\
                 pub static BYTES: &[u8] = PTX.as_bytes();\n\
                 pub static IMAGE: __ws::Image = __ws_trusted!(__ws::Image::ptx(BYTES));\n"
            );
        }
        let bytes = |file: &str| format!("&__ws::Aligned(*::core::include_bytes!({file:?})).0");
        let fatbin = |bytes: &str| format!("__ws_trusted!(__ws::Image::fatbin({bytes}))");
        let mut text = format!("pub static BYTES: &[u8] = {};\n", bytes(file));
        if let Some(twins) = &module.twin_image {
            text += &format!("static TWIN_BYTES: &[u8] = {};\n", bytes(&twins.name));
            text += &format!("static TWINS: __ws::Image = {};\n", fatbin("TWIN_BYTES"));
            let image = fatbin("BYTES") + ".with_twins(&TWINS)";
            return text + &format!("pub static IMAGE: __ws::Image = {image};\n");
        }
        if module.parts.is_empty() {
            return text + &format!("pub static IMAGE: __ws::Image = {};\n", fatbin("BYTES"));
        }
        let mut parts = String::new();
        for (index, Part { image, symbols }) in module.parts.iter().enumerate() {
            text += &format!("static PART{index}: &[u8] = {};\n", bytes(&image.name));
            parts += &format!("({:?}, {}),\n", symbols.join(" "), fatbin(&format!("PART{index}")));
        }
        text += &format!(
            "static PARTS: [(&str, __ws::Image); {}] = [\n{parts}];\n",
            module.parts.len()
        );
        text + "pub static IMAGE: __ws::Image = __ws::Image::in_parts(&PARTS);\n"
    }
}

/// Numbers distinct texts, so that a value which occurs many times is written only once.
#[derive(Default)]
struct Interned {
    indices: HashMap<String, usize>,
    texts: Vec<String>,
}

impl Interned {
    fn index(&mut self, text: String) -> usize {
        if let Some(index) = self.indices.get(&text) {
            return *index;
        }
        let index = self.texts.len();
        self.texts.push(text.clone());
        self.indices.insert(text, index);
        index
    }
}

/// The columns that every row of the table starts with.
type Row = [u32; Column::COUNT];

/// The fields of the runtime's `File` that describe its kernels.
#[derive(Default)]
struct Table {
    /// The distinct limits of the kernels' variants, packed.
    limits: Interned,
    /// The names and signatures of all kernels, into which the rows have offsets.
    text: String,
    /// The packed kind of each parameter of each kernel.
    params: Vec<u32>,
    /// The packed references of each twin.
    references: Vec<u32>,
    /// For each kernel and twin, a [`Row`] followed by one number for each code. That number is 1
    /// plus an index into `limits`, or 0 if the code lacks the kernel. In a twin's row, it may also
    /// have the bit [`abi::LACKS_TWIN`].
    rows: Vec<u32>,
    /// The distinct structs, vectors and handles that parameters are or point to.
    exact: Interned,
    /// For each of `params`, 1 plus an index into `exact`, or 0 if it has no such type.
    exact_of: Vec<u32>,
}

impl Table {
    /// Adds the texts and parameters of a kernel. Returns the columns that refer to them, which the
    /// kernel's row shares with its twin's.
    fn describe(
        &mut self,
        kernel: &Kernel,
        rust_name: &str,
        twin: Option<Twin>,
        source: Source,
    ) -> Row {
        let mut row = [0; Column::COUNT];
        // The names of the references are listed, so that the error of a failed guard can name its
        // buffer.
        let mut buffers = String::new();
        row[Column::FirstReference as usize] = self.references.len() as u32;
        if twin.is_some() {
            for named in kernel.references(&source.module.types) {
                buffers += &(named.name + ",");
                self.references.push(named.reference.pack());
                row[Column::ReferenceCount as usize] += 1;
            }
        }
        let mut labels = String::new();
        for parameter in &kernel.parameters {
            labels += &parameter.name;
            labels.push(',');
        }
        let title = match &kernel.alias {
            Some(alias) => format!("{alias} ({})", kernel.name),
            None => String::new(),
        };
        for (column, text) in [
            (Column::Name, kernel.name.as_str()),
            (Column::RustName, rust_name),
            (Column::Symbol, &kernel.symbol),
            (Column::Title, &title),
            (Column::Signature, &kernel.signature()),
            (Column::Labels, &labels),
            (Column::Refusal, twin.map_or("", |twin| twin.refusal)),
            (Column::Buffers, &buffers),
            (Column::TextEnd, ""),
        ] {
            row[column as usize] = self.text.len() as u32;
            self.text += text;
        }
        row[Column::FirstParam as usize] = self.params.len() as u32;
        row[Column::ParamCount as usize] = kernel.parameters.len() as u32;
        let demands_options = source.module.is_strict && needs_options(kernel);
        row[Column::DemandsOptions as usize] = demands_options.into();
        row[Column::HasDemands as usize] =
            (demands_options || needs_alignment(kernel, source.spelling)).into();
        for parameter in &kernel.parameters {
            self.params.push(parameter.kind.pack());
            self.exact_of.push(match parameter.known_ffi_type() {
                Some(ffi_type) => 1 + self.exact.index(exact(ffi_type, source.spelling)) as u32,
                None => 0,
            });
        }
        row
    }

    /// Completes the row of a kernel or of its `twin` with their limits, and adds it. In a code
    /// that lacks the twin, an `unsafe` launch runs the original, so the row has the original's
    /// limits there.
    fn add_row(&mut self, mut row: Row, kernel: &Kernel, twin: Option<Twin>, codes: &[Code]) {
        let mut variants = kernel.variants.clone();
        for variant in &mut variants {
            if let Some(guarded) = twin.as_ref().and_then(|twin| twin.variant_in(variant.code)) {
                *variant = *guarded;
            }
        }
        let variants = &variants;
        row[Column::PlainThreads as usize] = least(variants, plain_threads);
        row[Column::PlainShared as usize] = least(variants, KernelLimits::largest_dynamic_shared);
        self.rows.extend_from_slice(&row);
        for code in codes {
            self.rows.push(match variants.iter().find(|variant| variant.code == *code) {
                Some(variant) => {
                    let index = self.limits.index(format!("{:?}", abi::pack(&variant.limits)));
                    let lacks_twin = twin.is_some_and(|twin| twin.variant_in(*code).is_none());
                    (1 + index as u32) | if lacks_twin { abi::LACKS_TWIN } else { 0 }
                }
                None => 0,
            });
        }
    }
}

/// Whether a kernel takes a pointer to vectors such as `float4`. A launch may pass a buffer of
/// their lanes, and must then check its alignment.
fn needs_alignment(kernel: &Kernel, spelling: Spelling) -> bool {
    for parameter in &kernel.parameters {
        if let Some(FfiType::Pointer { to, .. }) = &parameter.ffi_type
            && spelling.has_lanes(to)
        {
            return true;
        }
    }
    false
}

/// Whether a kernel's launches need the option `cooperative` or `shared`.
fn needs_options(kernel: &Kernel) -> bool {
    kernel
        .variants
        .iter()
        .any(|Variant { limits, .. }| limits.syncs_grid || limits.uses_dynamic_shared)
}

/// The expression with which the runtime identifies a parameter's type or, for a pointer, the type
/// that it points to.
fn exact(ffi_type: &FfiType, spelling: Spelling) -> String {
    let ffi_type = if let FfiType::Pointer { to, .. } = ffi_type { to } else { ffi_type };
    let constructor = if spelling.has_lanes(ffi_type) { "vector" } else { "of" };
    format!("__ws::Exact::{constructor}::<{}>()", spelling.stored(ffi_type))
}

/// The lowest value of `bound` among the variants, which therefore holds for every code.
fn least(variants: &[Variant], bound: fn(&KernelLimits, &Limits) -> u32) -> u32 {
    let gpu = |variant: &Variant| Limits::or_guess(variant.code.target().capability);
    variants.iter().map(|variant| bound(&variant.limits, &gpu(variant))).min().unwrap_or(0)
}

/// The largest block that a launch may use without further checks. It is 0 if the kernel or the GPU
/// has unusual limits, so that every launch gets the full checks.
fn plain_threads(limits: &KernelLimits, gpu: &Limits) -> u32 {
    let has_usual_axes = (gpu.block, gpu.grid) == (Limits::WIDEST.block, Limits::WIDEST.grid);
    if has_usual_axes && limits.has_plain_bounds() { limits.largest_block(gpu) } else { 0 }
}

/// The distinct lists of codes in a build. Most files have the same list, and share one static for
/// it because rustc is slow to compute the limits of its GPUs.
#[derive(Default)]
pub(super) struct CodeLists(Interned);

impl CodeLists {
    pub fn render(&self) -> String {
        let mut statics = String::new();
        for (index, codes) in self.0.texts.iter().enumerate() {
            statics += &format!(
                "static CODES{index}: &[__ws::Code] = &[{codes}];\n\
                 static GPUS{index}: &[__ws::Limits] = &__ws::gpus([{codes}]);\n"
            );
        }
        statics
    }
}

/// Writes the table of a source's kernels. `rust_names` are those that `items::add` returned.
pub(super) fn kernels(source: Source, rust_names: &[String], lists: &mut CodeLists) -> String {
    let Source { metadata, module, .. } = source;
    let guards = &module.guards;
    let twins = twins::of(module);
    let reasons = Reasons::of(module);
    let mut table = Table::default();
    let mut twin_rows = Vec::new();
    for (index, kernel) in module.all_kernels().enumerate() {
        let mut row = table.describe(kernel, &rust_names[index], twins[index], source);
        row[Column::Original as usize] = index as u32;
        row[Column::Reason as usize] = reasons.numbers[index];
        if let Some(twin) = twins[index] {
            row[Column::SafeTwin as usize] = if twin.is_safe { twin.row as u32 } else { 0 };
            let mut of_twin = row;
            of_twin[Column::LaunchedTwin as usize] = twin.row as u32;
            twin_rows.push((of_twin, kernel, twin));
            // Under `WARPSMITH_GUARDS`, a launch of the original runs the twin too.
            if guards.are_everywhere {
                row = of_twin;
            }
        }
        table.add_row(row, kernel, None, &module.codes);
    }
    for (row, kernel, twin) in &twin_rows {
        table.add_row(*row, kernel, Some(*twin), &module.codes);
    }
    let version = |version: CudaVersion| {
        format!("__ws::CudaVersion::new({}, {})", version.major, version.minor)
    };
    format!(
        "static SLOTS: [__ws::Slot; {rows_count}] = [const {{ __ws::Slot::new() }}; {rows_count}];\n\
         pub(crate) const REASONS: u64 = super::super::__WS_FIRST_REASON + ({index} << 32);\n\
         pub static FILE: __ws::File = __ws::File {{ source: {source:?}, \
         codes: super::CODES{list}, gpus: super::GPUS{list}, \
         limits: &__ws::unpack_all([{limits}]), text: {text:?}, params: {params}, \
         references: {references}, exact: &[{exact}], exact_of: {exact_of}, \
         rows: {rows}, reasons: REASONS, places: &{places:?}, guards_variables: {guards_variables}, \
         toolkit: {toolkit}, driver: {driver}, state: || (&IMAGE, &SLOTS) }};\n\
         pub const fn kernel<P, S>(index: usize, is_guarded: bool) -> __ws::Kernel<P, S> \
         {{ __ws_trusted!(__ws::kernel(&FILE, index, is_guarded)) }}\n\
         pub static KERNELS: &[__ws::Kernel] = \
         &__ws_trusted!(__ws::all_kernels::<{count}>(&FILE, {has_twins}));\n",
        index = source.index,
        count = module.kernels.len(),
        rows_count = rust_names.len() + twin_rows.len(),
        has_twins = guards.are_safe,
        places = Vec::from_iter(&guards.places),
        guards_variables = metadata.guards_variables_of(module) && !module.variables.is_empty(),
        source = module.source,
        list = lists.0.index(listed(module.codes.iter().copied().map(code_value))),
        limits = table.limits.texts.join(", "),
        text = table.text,
        params = byte_string(&table.params),
        references = byte_string(&table.references),
        exact = table.exact.texts.join(", "),
        exact_of = byte_string(&table.exact_of),
        rows = byte_string(&table.rows),
        toolkit = version(metadata.toolkit),
        driver = version(metadata.driver),
    )
}

/// Writes numbers as a literal of little-endian bytes. rustc checks a literal as one expression,
/// however long it is, which is much faster than an array.
fn byte_string(numbers: &[u32]) -> String {
    let mut bytes = Vec::new();
    for number in numbers {
        bytes.extend_from_slice(&number.to_le_bytes());
    }
    format!("b\"{}\"", bytes.escape_ascii())
}

/// The Rust expression for a code.
fn code_value(code: Code) -> String {
    let kind = if code.is_ptx() { "Ptx" } else { "Machine" };
    let target = code.target();
    format!(
        "__ws::Code::{kind}(__ws::Target::new({}, __ws::Suffix::{:?}))",
        target.capability.number(),
        target.suffix
    )
}
