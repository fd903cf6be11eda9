//! Writes the bindings of a static library's host functions.
//!
//! Each function gets two: its plain `extern` declaration in the module `raw`, and a *checked*
//! function, which takes buffers and streams and reports a refused launch as an error.

use super::source::Source;
use super::tree::{ItemKind, Tree};
use super::types::Spelling;
use super::{docs, names};
use crate::world::console::Console;
use std::fmt::Write;
use warpsmith_arch::abi::Scalar;
use warpsmith_model::{FfiType, Function, Handle, Metadata, Module};
use warpsmith_util::lists::{listed, sorted};

/// A `void*` or 64-bit integer parameter with one of these names is taken to be a stream.
const STREAM_NAMES: [&str; 6] =
    ["stream", "cuda_stream", "cu_stream", "stream_ptr", "stream_handle", "raw_stream"];

/// Writes the static `LIBRARY`, through which checked functions learn of refused launches. `hooks`
/// is the prefix of the launch hooks, or `None` if no library is linked.
pub(super) fn library(metadata: &Metadata, hooks: Option<&str>) -> String {
    let Some(hooks) = hooks else {
        return "pub static LIBRARY: __ws::Library = __ws::Library::MISSING;\n".into();
    };
    // The runtime gets the C++ name of each mangled symbol, for its messages.
    let mut names = Vec::new();
    for module in &metadata.modules {
        for kernel in &module.kernels {
            if kernel.symbol != kernel.name {
                names.push(format!("{} {}\n", kernel.symbol, kernel.name));
            }
        }
    }
    format!(
        "__ws_unsafe! {{ extern \"C-unwind\" {{ fn {hooks}call(refusal: *mut __ws::Refusal, waits: ::core::primitive::bool, body: __ws::HostBody, data: *mut ::core::ffi::c_void); }} }}\n\
         pub static LIBRARY: __ws::Library = __ws_trusted!(__ws::Library::new({hooks}call, {:?}));\n",
        sorted(names).concat()
    )
}

/// Exports a source's functions from the Rust module `file`, and returns the private module that
/// defines them.
///
/// They are defined apart because a constant in `file` could have a parameter's name, which would
/// turn that parameter into a pattern. `is_linked` is false in a build from a snapshot.
pub(super) fn add(file: &mut Tree, source: Source, is_linked: bool, console: &Console) -> String {
    let Source { module, index, spelling, .. } = source;
    let mut declarations = String::new();
    let mut checked = String::new();
    for function in &module.functions {
        // A static library's modules have no items such as `get`, so a function may be called that.
        let name = file.claim(names::sanitized(&function.name), ItemKind::Value);
        if let Some(why) = why_uncallable(function, spelling) {
            console
                .warn(format!("{}: {} has no binding, since {why}", module.source, function.name));
            // A deprecated constant takes the function's name, so that an attempt to call it shows
            // the reason.
            let note = format!("it has no binding, since {why}");
            let _ = writeln!(
                file.code,
                "/// A host function that Rust cannot call.\n#[deprecated = {note:?}]\npub const {name}: () = ();"
            );
            continue;
        }
        let binding = Binding::new(function, name, module, spelling);
        declarations += &binding.declaration();
        checked += &binding.checked(is_linked);
        let _ = writeln!(file.code, "pub use __ws_tables::host{index}::{};", binding.name);
    }
    if !declarations.is_empty() {
        let raw = file.claim("raw".into(), ItemKind::Type);
        let _ = writeln!(file.code, "pub use __ws_tables::host{index}::__ws_raw as {raw};");
    }
    format!(
        "pub mod host{index} {{\nuse super::{{__ws, __ws_tables}};\n{checked}\
         /// The plain declarations, which check nothing.\n\
         pub mod __ws_raw {{\nuse super::{{__ws, __ws_tables}};\n__ws_unsafe! {{ extern \"C-unwind\" {{\n{declarations}}} }}\n}}\n}}\n"
    )
}

/// Returns a clause that says why Rust cannot call a function, or `None` if it can.
fn why_uncallable(function: &Function, spelling: Spelling) -> Option<String> {
    if function.result == FfiType::Unknown && function.parameters.is_empty() {
        return Some(
            "it is variadic or overloaded, or has another symbol or calling convention".into(),
        );
    }
    let place = function.ffi_types().position(|ffi_type| !spelling.passes_by_value(ffi_type))?;
    let what = if place == 0 { "its result".into() } else { format!("its parameter {place}") };
    Some(format!("Rust cannot pass {what} by value as C++ does; use a pointer"))
}

/// How a checked function takes a parameter.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// The argument is passed on as it is.
    Value,
    /// The argument is any `HostPointer`, such as a buffer.
    Pointer,
    /// The argument is any `HostStream`.
    Stream,
}

struct Parameter {
    name: String,
    /// The Rust type that the plain declaration has.
    plain: String,
    role: Role,
}

/// A host function with all its names and types spelled in Rust.
struct Binding<'a> {
    name: String,
    symbol: &'a str,
    doc: String,
    parameters: Vec<Parameter>,
    result: String,
}

impl<'a> Binding<'a> {
    fn new(function: &'a Function, name: String, module: &Module, spelling: Spelling) -> Self {
        let mut rust_names = names::Members::default();
        let mut parameters = Vec::new();
        for (name, ffi_type) in &function.parameters {
            parameters.push(Parameter {
                name: rust_names.parameter(name),
                plain: spelling.on_host(ffi_type),
                role: role(name, ffi_type),
            });
        }
        Self {
            name,
            symbol: &function.name,
            doc: format!(
                "{}`{}`",
                docs::comment(module, &function.qualified),
                function.signature.replace('`', "'")
            ),
            parameters,
            result: if function.result == FfiType::Void {
                "()".into()
            } else {
                spelling.on_host(&function.result)
            },
        }
    }

    /// Writes the plain declaration, for an `extern` block.
    fn declaration(&self) -> String {
        let Self { name, symbol, doc, result, .. } = self;
        let parameters =
            listed(self.parameters.iter().map(|each| format!("{}: {}", each.name, each.plain)));
        format!(
            "#[doc = {doc:?}]\n#[link_name = {symbol:?}]\npub fn {name}({parameters}) -> {result};\n"
        )
    }

    /// Writes the checked function.
    fn checked(&self, is_linked: bool) -> String {
        let Self { name, symbol, doc, result, .. } = self;
        let mut generics = Vec::new();
        let mut parameters = Vec::new();
        // These are lists of expressions: the owner of each buffer, the address of each parameter's
        // buffer, and the arguments of the plain declaration.
        let mut owners = Vec::new();
        let mut held = Vec::new();
        let mut passed = Vec::new();
        let mut stream = None;
        for (place, Parameter { name, plain, role }) in self.parameters.iter().enumerate() {
            held.push(if *role == Role::Pointer {
                format!("__ws_call.hold({place}, &mut {name})?")
            } else {
                "__ws::no_pointer()".into()
            });
            match role {
                Role::Value => {
                    parameters.push(format!("{name}: {plain}"));
                    passed.push(name.clone());
                }
                Role::Stream => {
                    parameters.push(format!("{name}: impl __ws::HostStream<{plain}>"));
                    passed.push(format!("{name}.raw()"));
                    stream.get_or_insert(format!("__ws::Some({name}.stream())"));
                }
                Role::Pointer => {
                    generics.push(format!("Via{place}"));
                    parameters
                        .push(format!("mut {name}: impl __ws::HostPointer<{plain}, Via{place}>"));
                    owners.push(format!("{name}.owner()"));
                    passed.push(format!("__ws_addresses[{place}] as _"));
                }
            }
        }
        let [generics, parameters, owners, held, passed] =
            [generics, parameters, owners, held, passed].map(|list| list.join(", "));
        let stream = stream.unwrap_or("__ws::None".into());
        // A build from a snapshot has no library, so a mention of the symbol would fail to link.
        let call = if is_linked {
            format!("__ws_trusted!(__ws_raw::{name}({passed}))")
        } else {
            "::core::unreachable!()".into()
        };
        let doc = format!(
            "{doc}\n\n# Errors\n\nIf the CUDA runtime refuses a launch inside it, or a buffer does not suit.\n\n\
             # Safety\n\nIt and its kernels must stay within the memory that they are given."
        );
        format!(
            "__ws_unsafe! {{ #[doc = {doc:?}]\npub fn {name}<{generics}>({parameters}) -> __ws::Result<{result}> {{\n\
             let __ws_call = __ws::HostCall::new(&__ws_tables::LIBRARY, {symbol:?}, {stream}, &[{owners}])?;\n\
             __ws_call.run([{held}], |__ws_addresses| {call})\n}} }}\n"
        )
    }
}

fn role(name: &str, ffi_type: &FfiType) -> Role {
    let may_hold_a_stream = match ffi_type {
        FfiType::Pointer { to, is_const } => **to == FfiType::Void && !is_const,
        _ => matches!(ffi_type, FfiType::Scalar(Scalar::I64 | Scalar::U64)),
    };
    match ffi_type {
        FfiType::Handle(Handle::Stream) => Role::Stream,
        _ if may_hold_a_stream && STREAM_NAMES.contains(&name) => Role::Stream,
        FfiType::Pointer { .. } => Role::Pointer,
        _ => Role::Value,
    }
}
