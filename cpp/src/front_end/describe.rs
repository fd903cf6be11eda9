//! Describes a file's kernels and variables, from its PTX and from what the front end declared.

use super::declarations::Declarations;
use super::declared_types::{TypeReader, TypeUse};
use crate::mangled::{Symbol, name_or, without_static_prefix};
use std::collections::HashMap;
use warpsmith_arch::Code;
use warpsmith_arch::abi::Param;
use warpsmith_code::ptx::{Entry, INSTANCES, Ptx};
use warpsmith_model::{Kernel, Module, Parameter, Variant};

/// For each library, the prefix of the names of its kernels and variables, and the folder of its
/// headers. The folder identifies a copy of the library outside the system's headers.
const LIBRARIES: [(&str, Option<&str>); 7] = [
    ("cub::", Some("cub/")),
    ("thrust::", Some("thrust/")),
    ("cuda::", Some("cuda/std/")),
    ("cute::", Some("cute/")),
    ("cooperative_groups::", Some("cooperative_groups/")),
    ("std::", None),
    ("__", None),
];

/// What one run of the front end was given.
pub struct Request<'a> {
    /// For each template instance that was asked for, the name that it is to have in Rust.
    pub aliases: &'a [Option<&'a str>],
    pub code: Code,
    /// Whether a file is one of the toolkit's or the host compiler's headers.
    pub is_system_header: &'a dyn Fn(&str) -> bool,
}

/// Describes the kernels, variables and types of one run of the front end. Warnings about them are
/// returned too.
pub fn describe(
    ptx: &Ptx,
    declarations: &Declarations,
    request: &Request,
) -> (Module, Vec<String>) {
    let mut module = Module { codes: vec![request.code], ..Module::default() };
    let mut warnings = Vec::new();
    // The aliases of the requested template instances, by symbol. An instance may have been
    // requested more than once.
    let mut requested: HashMap<&str, Vec<Option<&str>>> = HashMap::new();
    for global in &ptx.globals {
        if global.symbol.starts_with(INSTANCES) {
            for (symbol, alias) in global.values.iter().zip(request.aliases) {
                requested.entry(symbol).or_default().push(*alias);
            }
        } else if let Some(variable) = declarations.variable(global)
            && !is_from_library(&variable.name, &variable.symbol, declarations, request)
        {
            module.variables.push(variable);
        }
    }

    let c_kernels = declarations.mangled_c_kernels(ptx);
    for entry in &ptx.entries {
        let mangled = c_kernels.get(without_static_prefix(&entry.symbol));
        let symbol = Symbol::parse(mangled.copied().unwrap_or(&entry.symbol));
        let name = name_or(symbol.as_ref(), &entry.symbol);
        let aliases = requested.remove(entry.symbol.as_str()).unwrap_or_default();
        // The libraries consist of headers, so all their kernels are templates.
        let is_template = name.ends_with('>') && !name.starts_with("__");
        if aliases.is_empty()
            && is_template
            && is_from_library(&name, &entry.symbol, declarations, request)
        {
            continue;
        }
        let mut parameters = Vec::new();
        for parameter in declarations.parameters(entry, symbol.as_ref()) {
            let index = parameters.len();
            if parameter.is_none() {
                warnings.push(format!(
                    "warning: the type of parameter {} of {name} could not be read, so `launch!` checks only its size",
                    index + 1
                ));
            }
            parameters
                .push(parameter.unwrap_or(Parameter::known_by_size(entry.parameter_sizes[index])));
        }
        module.kernels.push(Kernel {
            symbol: entry.symbol.clone(),
            alias: alias_of(&name, &aliases, &mut warnings),
            name,
            parameters,
            variants: vec![variant_of(entry, request.code)],
        });
    }

    let mut used = Vec::new();
    for ffi_type in module.ffi_types() {
        if let Some(name) = ffi_type.named() {
            used.push(TypeUse::named(name));
        }
    }
    let variables: Vec<_> =
        ptx.globals.iter().filter_map(|global| declarations.declaration(&global.symbol)).collect();
    // A `TypeReader` indexes every struct of the file, so it is made only if something needs it.
    if !used.is_empty() || !variables.is_empty() {
        let mut reader = TypeReader::new(declarations);
        module.declared_types = reader.reachable_from(used, &|_| false, request.code.target());
        for variable in &variables {
            if reader.may_hold_a_pointer(variable) {
                module.pointer_variables.push(variable.name.clone());
            }
        }
    }
    (module, warnings)
}

fn variant_of(entry: &Entry, code: Code) -> Variant {
    Variant {
        code,
        limits: entry.limits,
        spilled: 0,
        has_unbounded_stack: entry.has_unbounded_stack,
    }
}

/// Whether a kernel or variable belongs to a library, and so gets no binding. Its name does not
/// suffice to tell, since users have namespaces called `cuda` too.
fn is_from_library(
    name: &str,
    symbol: &str,
    declarations: &Declarations,
    request: &Request,
) -> bool {
    let Some((_, folder)) = LIBRARIES.iter().find(|(prefix, _)| name.starts_with(prefix)) else {
        return false;
    };
    // The compiler makes up `__T0` and the like, for string literals.
    let is_made_up = name.strip_prefix("__T").is_some_and(|number| number.parse::<u32>().is_ok());
    let Some(file) = declarations.file_of(symbol) else { return true };
    let path = format!("/{}", file.replace('\\', "/"));
    let is_a_copy =
        !path.ends_with(".cu") && folder.is_some_and(|folder| path.contains(&format!("/{folder}")));
    is_made_up || is_a_copy || (request.is_system_header)(&file)
}

/// The first alias that was requested for an instance. A different second one causes a warning.
fn alias_of(name: &str, requested: &[Option<&str>], warnings: &mut Vec<String>) -> Option<String> {
    let mut aliases = requested.iter().copied().flatten();
    let first = aliases.next()?;
    if let Some(second) = aliases.find(|other| *other != first) {
        warnings.push(format!(
            "warning: `instantiate_as` names {name} both {first} and {second}; it is {first}"
        ));
    }
    Some(first.to_owned())
}

/// Describes the kernels by the PTX alone, which is enough for a static library's report. Only a
/// kernel with a mangled symbol gets parameters.
pub fn describe_by_symbols(ptx: &Ptx, code: Code) -> Module {
    let mut module = Module::default();
    for entry in &ptx.entries {
        let symbol = Symbol::parse(&entry.symbol);
        let mut parameters = Vec::new();
        for declared in symbol.as_ref().and_then(Symbol::parameters).unwrap_or_default() {
            parameters.push(Parameter {
                name: String::new(),
                cpp_type: declared.as_parameter(),
                kind: Param::Bytes(0),
                ffi_type: None,
            });
        }
        module.kernels.push(Kernel {
            symbol: entry.symbol.clone(),
            name: name_or(symbol.as_ref(), &entry.symbol),
            alias: None,
            parameters,
            variants: vec![variant_of(entry, code)],
        });
    }
    module
}
