//! Merging the layouts that a file's texts gave, and keeping only the FFI types that they confirm.

use super::ambiguous_types::Resolved;
use super::answers::{Answer, Probed, Role};
use std::collections::HashMap;
use warpsmith_arch::abi::Param;
use warpsmith_base::plan::Unit;
use warpsmith_base::util::error::{Error, ErrorKind, Result};
use warpsmith_base::world::console::Console;
use warpsmith_model::{
    Body, Definition, Definitions, FfiType, Kernel, Module, Variable, reachable,
};

impl Probed {
    /// Returns the module with the types and host functions that the probes found, and prints the
    /// warnings about them.
    pub fn with_types(&self, module: Module, unit: &Unit, console: &Console) -> Result<Module> {
        if self.answers.is_empty() {
            return Ok(module);
        }
        if let Some(warning) = &self.warning {
            console.warn(warning);
        }
        let resolved = Resolved::of(&self.signatures);
        let types = merge(unit, &self.answers, console)?;
        let module = Module {
            kernels: confirm_kernels(resolved.kernels(module.kernels), &types, unit, console),
            absent: confirm_kernels(resolved.kernels(module.absent), &types, unit, console),
            variables: confirm_variables(resolved.variables(module.variables), &types),
            functions: self.functions.clone(),
            declared_types: Vec::new(),
            ..module
        };
        let mut used = Definitions::new();
        for name in reachable(&types, module.ffi_types().filter_map(FfiType::named).collect()) {
            if let Some(definition) = types.get(name) {
                used.insert(name.to_owned(), definition.clone());
            }
        }
        Ok(Module { types: used, ..module })
    }
}

/// The first definition of a type, with which the later ones are compared.
struct First<'a> {
    text_name: &'a str,
    definition: &'a Definition,
}

/// Takes each type's definition from the first text that has one. If a later text lays the type out
/// otherwise, that is an error or a warning. A size of 0 means that a text does not know the
/// layout.
fn merge(unit: &Unit, answers: &[Answer], console: &Console) -> Result<Definitions> {
    let mut types = Definitions::new();
    let mut firsts: HashMap<&str, First> = HashMap::new();
    for Answer { text_name, role, findings } in answers {
        for (name, later) in &findings.types {
            let first = match firsts.get(&**name) {
                Some(first) if first.definition.size != 0 => first,
                _ => {
                    firsts.insert(name, First { text_name, definition: later });
                    types.insert(name.clone(), later.clone());
                    continue;
                }
            };
            if later.size == 0 {
                continue;
            }
            let Some(merged) = types.get_mut(name) else { continue };
            if merged.default != later.default {
                merged.default = None;
            }
            merged.may_hide_pointers |= later.may_hide_pointers;

            let Some(difference) = difference(first.definition, later) else { continue };
            let message = format!(
                "{}: the layout of {name} differs between {} and {text_name}: {difference}",
                unit.name, first.text_name
            );
            let remedy = "keep __CUDA_ARCH__ out of its definition";
            if unit.is_strict && *role != Role::NotBuilt {
                return Err(Error::new(ErrorKind::Compile, message).help(remedy));
            }
            console.warn(format!("{message}\nhelp: {remedy}"));
            if *role == Role::LaunchedByRust {
                // No Rust struct suits both layouts.
                merged.may_hide_pointers = true;
                merged.body = Body::Opaque("its layout differs between targets".into());
                if (merged.size, merged.align) != (later.size, later.align) {
                    merged.size = 0;
                    merged.align = 1;
                    merged.default = None;
                }
            }
        }
    }
    Ok(types)
}

/// How two layouts differ, in words, or `None` if they are the same.
fn difference(a: &Definition, b: &Definition) -> Option<String> {
    if (a.size, a.align) != (b.size, b.align) {
        return Some(format!(
            "{} bytes aligned to {}, and {} aligned to {}",
            a.size, a.align, b.size, b.align
        ));
    }
    if a.body == b.body {
        return None;
    }
    Some(match a.fields().iter().zip(b.fields()).find(|(a, b)| a != b) {
        Some((a, b)) if (&a.name, a.offset) == (&b.name, b.offset) => {
            format!("{} has another type", a.name)
        }
        Some((a, b)) => {
            format!("{} at byte {}, and {} at byte {}", a.name, a.offset, b.name, b.offset)
        }
        None => "it has other members".into(),
    })
}

/// Checks each parameter whose FFI type names a struct, union or enum. The FFI type becomes unknown
/// if the layout of the named type is unknown, or if the parameter is passed by value and has
/// another size in the PTX. Only parameters that are passed by value get a warning.
fn confirm_kernels(
    mut kernels: Vec<Kernel>,
    types: &Definitions,
    unit: &Unit,
    console: &Console,
) -> Vec<Kernel> {
    for kernel in &mut kernels {
        for (index, parameter) in kernel.parameters.iter_mut().enumerate() {
            let Some(size) = size_of_named(&parameter.ffi_type, types) else { continue };
            let is_by_value = matches!(parameter.kind, Param::Bytes(_));
            if size != 0 && (!is_by_value || size == parameter.kind.size().into()) {
                continue;
            }
            parameter.ffi_type = Some(FfiType::Unknown);
            if is_by_value {
                console.warn(format!(
                    "{}: the type of parameter {} of {} could not be read, so `launch!` checks only its size",
                    unit.name,
                    index + 1,
                    kernel.name
                ));
            }
        }
    }
    kernels
}

/// Checks each variable whose FFI type names a struct, union or enum. The variable loses its FFI
/// type if the layout of the named type is unknown. Unless it is a pointer, it also does so if its
/// size is not a multiple of that type's size.
fn confirm_variables(mut variables: Vec<Variable>, types: &Definitions) -> Vec<Variable> {
    for variable in &mut variables {
        let Some(size) = size_of_named(&variable.ffi_type, types) else { continue };
        let is_pointer = matches!(variable.ffi_type, Some(FfiType::Pointer { .. }));
        if size == 0 || (!is_pointer && variable.bytes % size != 0) {
            variable.ffi_type = None;
        }
    }
    variables
}

/// The size of the struct, union or enum that an FFI type names, if it names one. It is 0 if
/// unknown.
fn size_of_named(ffi_type: &Option<FfiType>, types: &Definitions) -> Option<u64> {
    let name = ffi_type.as_ref()?.named()?;
    Some(types.get(name).map_or(0, |definition| definition.size))
}
