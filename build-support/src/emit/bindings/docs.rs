//! The documentation of generated items.

use crate::metadata::{Kernel, Module, Variable, Variant};
use crate::util::lists::listed;
use warpsmith_arch::Limits;

pub(super) fn of_file(module: &Module) -> String {
    format!(
        "The kernels of `{}`, compiled for {}.",
        module.source.replace('`', "'"),
        listed(&module.codes)
    )
}

pub(super) fn of_variable(variable: &Variable) -> String {
    format!("The device variable `{}`, of {} bytes.", variable.name, variable.bytes)
}

pub(super) fn of_kernel(kernel: &Kernel, module: &Module) -> String {
    let mut doc = format!(
        "`__global__ void {}`\n\n\
         | Code | Largest block | Registers | Static shared bytes | Spilled bytes | Cluster |\n\
         |-|-|-|-|-|-|\n",
        kernel.signature()
    );
    for code in &module.codes {
        let variant = kernel.variants.iter().find(|variant| variant.code == *code);
        doc += &format!("| {code} | {} |\n", variant.map_or("absent | | | |".into(), row));
    }
    doc
}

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
        (None, None) => if limits.needs_cluster { "required" } else { "" }.into(),
    };
    format!("{block} | {resources} | {cluster}")
}
