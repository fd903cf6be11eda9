//! Writes the public items of one source file: its kernels, its variables, and the items that list
//! and find kernels.

use super::reasons::Reasons;
use super::source::Source;
use super::tree::{Constant, Tree};
use super::twins::{self, Twin};
use super::types::{Spelling, element_type};
use super::{docs, names};
use crate::util::error::Result;
use std::collections::HashMap;
use warpsmith_arch::abi::{Param, Scalar};
use warpsmith_code::ptx::is_named_like_a_text;
use warpsmith_cpp::made_up_scope::has_a_made_up_scope;
use warpsmith_model::{Kernel, Product, Variable};

/// A kernel with more parameters than this is a `Kernel<Dynamic>`, whose arguments are checked at
/// run time.
const MOST_TYPED_PARAMETERS: usize = 64;

/// Adds a source's module and its public items to `tree`. Returns the Rust path of each kernel
/// within that module, in the order of `Module::all_kernels`.
pub(super) fn add(tree: &mut Tree, source: Source) -> Result<Vec<String>> {
    let module = source.module;
    let file = tree.add_file(module)?;
    add_fixed_items(file, source);
    file.code += &Reasons::of(module).render(source.index);

    // Kernels of other targets count as overloads too, so that a kernel has the same name on every
    // machine.
    let mut namesakes: HashMap<&str, usize> = HashMap::new();
    for kernel in module.all_kernels() {
        *namesakes.entry(&kernel.name).or_default() += 1;
    }
    let path_of = |kernel: &Kernel| names::of_kernel(kernel, namesakes[&*kernel.name] > 1);
    let spelled = |path: &[String]| path.join("::").replace("r#", "");
    let twins = twins::of(module);

    // What names something of an anonymous namespace comes second, so that a namesake outside it
    // keeps its name.
    let mut rust_names = vec![String::new(); module.kernels.len()];
    for is_internal in [false, true] {
        for (row, kernel) in module.kernels.iter().enumerate() {
            if has_a_made_up_scope(&kernel.symbol) == is_internal {
                let constant = kernel_constant(kernel, row, twins[row], source);
                let mut path = path_of(kernel);
                if is_internal {
                    path = file.add_where_free(path, &constant)?;
                } else {
                    file.add_constant(&path, &constant)?;
                }
                rust_names[row] = spelled(&path);
            }
        }
    }
    for is_internal in [false, true] {
        for variable in &module.variables {
            if has_a_made_up_scope(&variable.symbol) == is_internal {
                // The name may already be taken, if the variable exists only for another target and
                // a kernel of this build has the same name.
                let path = names::of_qualified(&variable.name);
                file.add_where_free(path, &variable_constant(variable, source))?;
            }
        }
    }
    // The kernels of other targets come last, so that they take none of the names above.
    for kernel in &module.absent {
        let row = rust_names.len();
        let constant = kernel_constant(kernel, row, twins[row], source);
        rust_names.push(spelled(&file.add_where_free(path_of(kernel), &constant)?));
    }
    Ok(rust_names)
}

/// Adds the items that every file's module has.
fn add_fixed_items(file: &mut Tree, source: Source) {
    let tables = format!("__ws_tables::file{}", source.index);
    file.code += &format!(
        "/// The compiled file; empty in a build from a snapshot.\n\
         pub static IMAGE: &[u8] = {tables}::BYTES;\n\
         /// Every kernel of the file, by C++ name.\n\
         pub static KERNELS: &[__ws::Kernel] = {tables}::KERNELS;\n\
         /// Finds a kernel by its C++ or Rust name. Its arguments are then checked at run time.\n\
         pub fn get(__ws_name: &str) -> __ws::Result<__ws::Kernel> \
         {{ __ws::find(&{tables}::FILE, KERNELS, __ws_name) }}\n"
    );
    if source.metadata.product == Product::PtxTexts {
        file.code += &format!(
            "/// The file's PTX; empty in a build from a snapshot.\n\
             pub static PTX: &str = {tables}::PTX;\n"
        );
    }
}

/// The constant for the kernel in `row` of the file's table. If the kernel has a twin that is safe
/// to launch, the constant stands for that twin.
fn kernel_constant(kernel: &Kernel, row: usize, twin: Option<Twin>, source: Source) -> Constant {
    let Source { module, index, spelling, .. } = source;
    let twin = twin.filter(|twin| twin.is_safe);
    let (safety, row) = twin.map_or(("", row), |twin| (", __ws::Guarded", twin.row));
    let parameters = parameter_types(kernel, spelling);
    Constant {
        what: format!("{} in {}", kernel.signature(), module.source),
        doc: docs::of_kernel(kernel, twin, module),
        rest: format!(
            ": __ws::Kernel<{parameters}{safety}> = __ws_tables::file{index}::kernel({row}, {});",
            twin.is_some()
        ),
    }
}

fn variable_constant(variable: &Variable, source: Source) -> Constant {
    let Source { module, index, .. } = source;
    let Variable { symbol, name, bytes, .. } = variable;
    let element = variable_type(variable, source);
    Constant {
        what: format!("{name} in {}", module.source),
        doc: docs::of_variable(variable, module),
        rest: format!(
            ": __ws::Variable<{element}> = __ws_trusted!(\
             __ws::variable(&__ws_tables::file{index}::FILE, {symbol:?}, {name:?}, {bytes}));"
        ),
    }
}

/// The Rust type of a variable's elements.
///
/// A guarded kernel may leave any bits in a variable, and a safe `read` then returns them. If
/// guarded kernels can reach the variable, its type must therefore be valid for every bit pattern.
fn variable_type(variable: &Variable, source: Source) -> String {
    let Source { metadata, module, spelling, .. } = source;
    let is_guarded = metadata.guards_variables_of(module);
    // The guards take this variable for a string literal and trust it as a format for `printf`, so
    // safe code must not be able to write it.
    if is_guarded && is_named_like_a_text(&variable.symbol) {
        return element_type(None);
    }
    if let Some(ffi_type) = &variable.ffi_type
        && (!is_guarded || module.takes_any_bits(ffi_type))
    {
        return spelling.stored(ffi_type);
    }
    if is_guarded && variable.element == Some(Scalar::Bool) {
        return element_type(Some(Scalar::U8));
    }
    element_type(variable.element)
}

/// The type argument of a kernel's `Kernel<..>`, which is a tuple of its parameters' types.
fn parameter_types(kernel: &Kernel, spelling: Spelling) -> String {
    if kernel.parameters.len() > MOST_TYPED_PARAMETERS {
        return "__ws::Dynamic".into();
    }
    let mut types = String::new();
    for parameter in &kernel.parameters {
        types += &match parameter.known_ffi_type() {
            Some(ffi_type) => spelling.of_kernel_parameter(ffi_type),
            None => type_of_kind(parameter.kind),
        };
        types += ", ";
    }
    format!("({types})")
}

fn type_of_kind(kind: Param) -> String {
    match kind {
        Param::Value(scalar) => element_type(Some(scalar)),
        Param::Bytes(size) => format!("__ws::Bytes<{size}>"),
        Param::Unknown => "__ws::Dynamic".into(),
        Param::Const(element) => format!("*const {}", element_type(element)),
        Param::Mut(element) => format!("*mut {}", element_type(element)),
    }
}
