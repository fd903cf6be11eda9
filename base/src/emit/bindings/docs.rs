//! Writes the documentation of generated items.

use super::twins::Twin;
use warpsmith_arch::Limits;
use warpsmith_cpp::mangled::names::doc_key;
use warpsmith_model::{Kernel, Module, Variable, Variant};
use warpsmith_util::lists::listed;

pub(super) fn of_file(module: &Module) -> String {
    format!(
        "The kernels of `{}`, compiled for {}.",
        module.source.replace('`', "'"),
        listed(&module.codes)
    )
}

pub(super) fn of_library_file(module: &Module) -> String {
    format!("The host functions of `{}`.", module.source.replace('`', "'"))
}

pub(super) fn of_variable(Variable { name, bytes, .. }: &Variable, module: &Module) -> String {
    format!("{}The device variable `{name}`, of {bytes} bytes.", comment(module, name))
}

/// Returns the `///` comment that the C++ source has on `name`, followed by an empty line. Returns
/// nothing if there is no such comment.
///
/// rustdoc would run a code block in the comment as a test of the user's crate. So fenced blocks
/// are marked as text, and all other lines lose their indentation.
pub(super) fn comment(module: &Module, name: &str) -> String {
    let Some(comment) = module.docs.get(&doc_key(name)) else { return String::new() };
    let (mut text, mut is_fenced) = (String::new(), false);
    for line in comment.lines() {
        if ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence)) {
            text += if is_fenced { "```" } else { "```text" };
            is_fenced = !is_fenced;
        } else if is_fenced {
            text += line;
        } else {
            let words: Vec<&str> = line.split_whitespace().collect();
            text += &words.join(" ").replace("```", "`").replace("~~~", "~");
        }
        text.push('\n');
    }
    text + if is_fenced { "```\n\n" } else { "\n" }
}

/// Documents a kernel's constant, which launches `twin` if there is one.
pub(super) fn of_kernel(kernel: &Kernel, twin: Option<Twin>, module: &Module) -> String {
    let safety = match twin {
        Some(twin) => of_guards(kernel, twin),
        None if module.guards.are_safe => {
            let reason = module.why_unsafe(kernel).unwrap_or_default();
            format!("It is not guarded, since {reason}.\n\n")
        }
        None => String::new(),
    };
    let mut doc = format!(
        "{}`__global__ void {}`\n\n{safety}\
         | Code | Largest block | Registers | Static shared bytes | Spilled bytes | Cluster |\n\
         |-|-|-|-|-|-|\n",
        comment(module, &kernel.name),
        kernel.signature()
    );
    for code in &module.codes {
        let original = kernel.variants.iter().find(|variant| variant.code == *code);
        let cells = match (original, &twin) {
            (None, _) => "absent | | | |".into(),
            (Some(original), None) => row(original),
            (Some(_), Some(twin)) => twin.variant_in(*code).map_or("no guards | | | |".into(), row),
        };
        doc += &format!("| {code} | {cells} |\n");
    }
    doc
}

/// The paragraph which says that a kernel is guarded, and which of its codes are not.
fn of_guards(kernel: &Kernel, twin: Twin) -> String {
    let mut text = String::from("It is guarded, so its launches need no `unsafe`.");
    let mut unguarded = Vec::new();
    for variant in &kernel.variants {
        if twin.variant_in(variant.code).is_none() {
            unguarded.push(variant.code);
        }
    }
    if !unguarded.is_empty() {
        text += &format!(
            " The guards are missing in {}, since {}. On a GPU that runs such code, a launch \
             without `unsafe` returns an error.",
            listed(&unguarded),
            twin.refusal
        );
    }
    text + "\n\n"
}

/// The cells of a variant's row in a kernel's table, after the one with its code.
fn row(variant: &Variant) -> String {
    let Variant { code, limits, spilled, .. } = variant;
    let largest = limits.largest_block(&Limits::or_guess(code.target().capability));
    let block = limits
        .required_block
        .map_or(largest.to_string(), |shape| format!("exactly ({})", listed(shape)));
    let resources = if code.is_ptx() {
        "up to the driver | |".into()
    } else {
        format!("{} | {} | {spilled}", limits.registers, limits.static_shared)
    };
    let cluster = match (limits.required_cluster, limits.max_cluster_blocks) {
        (Some(shape), _) => format!("({})", listed(shape)),
        (None, Some(most)) => format!("at most {most}"),
        (None, None) if limits.needs_cluster => "required".into(),
        (None, None) => String::new(),
    };
    format!("{block} | {resources} | {cluster}")
}
