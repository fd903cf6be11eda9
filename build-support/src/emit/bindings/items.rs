//! The public items of one file: its kernels, its variables and the ways to list them.

use super::{docs, names, tree::Tree};
use crate::metadata::{Kernel, Module, Product};
use crate::util::error::Result;
use warpsmith_arch::abi::{Param, Scalar};

/// Kernels with more parameters are `Kernel<Dynamic>`, checked at run time.
const MOST_TYPED_PARAMETERS: usize = 64;

/// Adds a file's public items, and returns each kernel's path below the file's module.
pub(super) fn add(
    tree: &mut Tree,
    module: &Module,
    index: usize,
    product: Product,
) -> Result<Vec<String>> {
    let tables = format!("__ws_tables::file{index}");
    let file = tree.add_file(module)?;
    file.code += &format!(
        "/// The compiled file; empty in a build from a snapshot.\n\
         pub static IMAGE: &[u8] = {tables}::BYTES;\n\
         /// Every kernel of the file, by C++ name.\n\
         pub static KERNELS: &[__ws::Kernel] = {tables}::KERNELS;\n\
         /// Finds a kernel by its C++ or Rust name. Its arguments are then checked at run time.\n\
         pub fn get(__ws_name: &str) -> __ws::Result<__ws::Kernel> \
         {{ __ws::find(&{tables}::FILE, KERNELS, __ws_name) }}\n"
    );
    if product == Product::PtxTexts {
        file.code += &format!(
            "/// The file's PTX; empty in a build from a snapshot.\n\
         pub static PTX: &str = {tables}::PTX;\n"
        );
    }
    let mut rust_names = Vec::new();
    for (position, kernel) in module.kernels.iter().enumerate() {
        // Kernels are sorted by name, so an overload is a neighbour.
        let neighbours =
            [position.checked_sub(1), Some(position + 1)].map(|at| module.kernels.get(at?));
        let is_overloaded = neighbours.iter().flatten().any(|other| other.name == kernel.name);
        let path = names::of_kernel(kernel, is_overloaded);
        let item =
            format!(": __ws::Kernel<{}> = {tables}::kernel({position});", kernel_type(kernel));
        file.add_constant(
            &path,
            &kernel.signature(),
            &module.source,
            &docs::of_kernel(kernel, module),
            &item,
        )?;
        rust_names.push(path.join("::").replace("r#", ""));
    }
    for variable in &module.variables {
        let (element, symbol, name, bytes) =
            (element_type(variable.element), &variable.symbol, &variable.name, variable.bytes);
        let item = format!(
            ": __ws::Variable<{element}> = \
             __ws_trusted!(__ws::variable(&{tables}::FILE, {symbol:?}, {name:?}, {bytes}));"
        );
        file.add_constant(
            &names::of_qualified(name),
            name,
            &module.source,
            &docs::of_variable(variable),
            &item,
        )?;
    }
    Ok(rust_names)
}

fn kernel_type(kernel: &Kernel) -> String {
    if kernel.parameters.len() > MOST_TYPED_PARAMETERS {
        return "__ws::Dynamic".into();
    }
    let marker = |kind| match kind {
        Param::Value(scalar) => element_type(Some(scalar)),
        Param::Bytes(size) => format!("__ws::Bytes<{size}>"),
        Param::Const(element) => format!("*const {}", element_type(element)),
        Param::Mut(element) => format!("*mut {}", element_type(element)),
    };
    format!(
        "({})",
        kernel.parameters.iter().map(|parameter| marker(parameter.kind) + ", ").collect::<String>()
    )
}

fn element_type(element: Option<Scalar>) -> String {
    match element {
        None => "::core::ffi::c_void".into(),
        Some(scalar @ (Scalar::F16 | Scalar::Bf16 | Scalar::F8E4M3 | Scalar::F8E5M2)) => {
            format!("__ws::{}", scalar.rust_name())
        }
        Some(scalar) => scalar.rust_name().into(),
    }
}
