//! Writes the Rust definitions of C++ structs and enums, and spells FFI types in Rust.
//!
//! Each type is defined once, in a private module of its own. The module of every file that uses
//! the type re-exports it.

use super::layout::{Layout, Layouts, Repr, Slot};
use super::ref_forms::{self, Member};
use super::tree::{ItemKind, Tree};
use super::{docs, names};
use std::collections::HashMap;
use std::fmt::Write;
use warpsmith_arch::abi::Scalar;
use warpsmith_model::{Body, Definition, FfiType, Handle, Metadata, Module, identities};
use warpsmith_util::digest::Digest;

/// The types of all files of a build.
pub(super) struct Types<'a> {
    files: Vec<FileTypes<'a>>,
    /// For each distinct type, the index of the first file that has it, and its C++ name.
    distinct: Vec<(usize, &'a str)>,
}

struct FileTypes<'a> {
    module: &'a Module,
    layouts: Layouts<'a>,
    /// The Rust path of each of the file's types, by its C++ name.
    paths: HashMap<&'a str, String>,
}

/// Spells the FFI types of one file in Rust.
#[derive(Clone, Copy)]
pub(super) struct Spelling<'t>(&'t FileTypes<'t>);

impl<'a> Types<'a> {
    pub fn of(metadata: &'a Metadata) -> Self {
        let identities = identities(&metadata.modules);
        let mut files = Vec::new();
        let mut distinct = Vec::new();
        let mut numbers: HashMap<Digest, usize> = HashMap::new();
        for (index, module) in metadata.modules.iter().enumerate() {
            let mut paths = HashMap::new();
            for ((name, definition), identity) in module.types.iter().zip(&identities[index]) {
                let number = *numbers.entry(*identity).or_insert(distinct.len());
                if number == distinct.len() {
                    distinct.push((index, name.as_str()));
                }
                let rust_name = names::of_type(&definition.title);
                paths.insert(name.as_str(), format!("__ws_tables::type{number}::{rust_name}"));
            }
            files.push(FileTypes { module, layouts: Layouts::of(&module.types), paths });
        }
        Self { files, distinct }
    }

    pub fn of_file(&self, index: usize) -> Spelling<'_> {
        Spelling(&self.files[index])
    }

    /// Writes the private module of each distinct type.
    pub fn definitions(&self) -> String {
        let mut code = String::new();
        for (number, (file, name)) in self.distinct.iter().enumerate() {
            let definition = self.of_file(*file).definition(name);
            let _ = writeln!(
                code,
                "pub mod type{number} {{\nuse super::{{__ws, __ws_tables}};\n{definition}}}"
            );
        }
        code
    }
}

impl Spelling<'_> {
    /// Whether Rust and C++ pass a value of this type to a host function in the same way.
    pub fn passes_by_value(self, ffi_type: &FfiType) -> bool {
        self.0.layouts.passes_by_value(ffi_type)
    }

    /// Spells a type as it is stored in a field, a buffer or a variable. A pointer there is an
    /// address on the GPU.
    pub fn stored(self, ffi_type: &FfiType) -> String {
        match ffi_type {
            FfiType::Scalar(
                small @ (Scalar::F16 | Scalar::Bf16 | Scalar::F8E4M3 | Scalar::F8E5M2),
            ) => {
                format!("__ws::stored::{}", small.rust_name())
            }
            FfiType::Scalar(scalar) => scalar.rust_name().into(),
            FfiType::Size => "usize".into(),
            FfiType::Vector(lane, lanes) => {
                let name = lane.vector_name(*lanes).unwrap_or_default();
                format!("__ws::vector::{name}{lanes}")
            }
            FfiType::Handle(Handle::Texture) => "__ws::TextureHandle".into(),
            FfiType::Handle(Handle::Surface) => "__ws::SurfaceHandle".into(),
            FfiType::Handle(Handle::TensorMap) => "__ws::TensorMap".into(),
            FfiType::Handle(Handle::Stream) => "__ws::MutPtr<::core::ffi::c_void>".into(),
            FfiType::Named(name) => {
                self.0.paths.get(&**name).cloned().unwrap_or(element_type(None))
            }
            FfiType::Pointer { to, is_const } => {
                format!("__ws::{}Ptr<{}>", if *is_const { "Const" } else { "Mut" }, self.stored(to))
            }
            FfiType::Array(element, length) if ffi_type.is_known() => {
                format!("[{}; {length}]", self.stored(element))
            }
            FfiType::Array(..) | FfiType::Void | FfiType::Unknown => element_type(None),
        }
    }

    /// Spells the type of a kernel's parameter. Its outermost pointer is written as a raw pointer.
    pub fn of_kernel_parameter(self, ffi_type: &FfiType) -> String {
        match ffi_type {
            FfiType::Pointer { to, is_const } => raw_pointer(*is_const, &self.stored(to)),
            _ => self.stored(ffi_type),
        }
    }

    /// Spells the type of a host function's parameter or result. A pointer there may point to host
    /// memory.
    pub fn on_host(self, ffi_type: &FfiType) -> String {
        match ffi_type {
            FfiType::Pointer { to, is_const } => raw_pointer(*is_const, &self.on_host(to)),
            FfiType::Handle(Handle::Stream) => "__ws::CUstream".into(),
            _ => self.stored(ffi_type),
        }
    }

    /// Spells the type that a field has in a `NameRef` struct, if the field is or has a reference.
    fn borrowing(self, ffi_type: &FfiType) -> Option<String> {
        Some(match ffi_type {
            FfiType::Pointer { to, is_const } => {
                format!(
                    "__ws::{}Ref<'a, {}>",
                    if *is_const { "Const" } else { "Mut" },
                    self.stored(to)
                )
            }
            FfiType::Handle(Handle::Texture) => "__ws::TextureRef<'a>".into(),
            FfiType::Handle(Handle::Surface) => "__ws::SurfaceRef<'a>".into(),
            FfiType::Handle(Handle::TensorMap) => "__ws::TensorMapRef<'a>".into(),
            FfiType::Named(name) if self.0.layouts.has_references(name) => {
                ref_forms::name_of(&self.0.paths[&**name]) + "<'a>"
            }
            FfiType::Array(element, length @ 1..) => {
                format!("[{}; {length}]", self.borrowing(element)?)
            }
            _ => return None,
        })
    }

    /// Whether a pointer to this type also takes a buffer of the type's lanes.
    pub fn has_lanes(self, ffi_type: &FfiType) -> bool {
        match ffi_type {
            FfiType::Named(name) => self.packed_floats(name).is_some(),
            _ => matches!(ffi_type, FfiType::Vector(..)),
        }
    }

    /// Returns the type and the number of the floats in one of CUDA's packs of fp8 numbers. C++
    /// defines each pack as a struct around one integer.
    fn packed_floats(self, name: &str) -> Option<(Scalar, u64)> {
        let (lane, count) = match name {
            "__nv_fp8x2_e4m3" => (Scalar::F8E4M3, 2),
            "__nv_fp8x4_e4m3" => (Scalar::F8E4M3, 4),
            "__nv_fp8x2_e5m2" => (Scalar::F8E5M2, 2),
            "__nv_fp8x4_e5m2" => (Scalar::F8E5M2, 4),
            _ => return None,
        };
        if self.0.module.types.get(name)?.size == count { Some((lane, count)) } else { None }
    }

    /// Re-exports the file's types from the Rust module `file`, each within its namespaces.
    pub fn export(self, file: &mut Tree) {
        let types = &self.0.module.types;
        for (name, definition) in types {
            // An enum becomes a tuple struct.
            let is_enum = matches!(definition.body, Body::Enum(..));
            let kind = if is_enum { ItemKind::TypeAndValue } else { ItemKind::Type };
            let place = module_of(definition, file);
            let free = place.claim(names::of_type(&definition.title), kind);
            let _ = writeln!(place.code, "pub use {} as {free};", self.0.paths[&**name]);
        }
        // The `NameRef` structs come second, so that a C++ type of such a name keeps it.
        for (name, definition) in types {
            if self.0.layouts.has_references(name) {
                let place = module_of(definition, file);
                let own = ref_forms::name_of(&names::of_type(&definition.title));
                let free = place.claim(own, ItemKind::Type);
                let path = ref_forms::name_of(&self.0.paths[&**name]);
                let _ = writeln!(place.code, "pub use {path} as {free};");
            }
        }
    }

    /// Writes the definition of the type `name`, its impls, and an assertion that its layout is
    /// that of C++.
    fn definition(self, name: &str) -> String {
        let module = self.0.module;
        let definition = &module.types[name];
        let Definition { size, align, .. } = definition;
        let own = names::of_type(&definition.title);
        let mut doc = format!("{}`{name}` in C++", docs::comment(module, name));
        let mut facts = vec![
            layout_fact(&format!("size_of::<{own}>()"), *size),
            layout_fact(&format!("align_of::<{own}>()"), *align),
        ];
        let mut members = Vec::new();
        let item = match (self.0.layouts.get(name), &definition.body) {
            (Some(Layout::Opaque(reason)), _) if *size == 0 => {
                let doc = format!("{doc}. It can only be pointed to, since {reason}.");
                // No buffer can hold such a type, so a pointer to it takes any buffer.
                return format!(
                    "#[doc = {doc:?}]\n#[repr(C)]\n#[derive(Debug)]\npub struct {own} {{ _opaque: [u8; 0] }}\n\
                     impl<__ws_Any, __ws_Rules> __ws::AlsoTakes<__ws_Any, __ws_Rules> for {own} {{}}\n"
                );
            }
            (Some(Layout::Struct { slots, repr }), _) => {
                let repr = match repr {
                    Repr::Natural => "C".into(),
                    Repr::Aligned => format!("C, align({align})"),
                    Repr::Packed => format!("C, packed({align})"),
                };
                format!(
                    "#[repr({repr})]\npub struct {own} {{\n{}}}",
                    self.fields(name, &own, slots, &mut facts, &mut members)
                )
            }
            (_, Body::Enum(underlying, enumerators)) => format!(
                "#[derive(Eq, Hash)]\n#[repr(transparent)]\npub struct {own}(pub {});\nimpl {own} {{\n{}}}",
                underlying.rust_name(),
                self.enumerators(name, *underlying, enumerators)
            ),
            (layout, _) => {
                if let Some(Layout::Opaque(reason)) = layout {
                    let _ = write!(doc, ". It is opaque, since {reason}");
                }
                let repr = if *align > 1 { format!("C, align({align})") } else { "C".into() };
                format!(
                    "#[repr({repr})]\npub struct {own} {{\n/// Its bytes.\npub bytes: [u8; {size}],\n}}"
                )
            }
        };
        let facts = facts.join(", ");
        let mut impls = format!("__ws_plain!({own});\n");
        if module.takes_any_bits(&FfiType::Named(name.to_owned())) {
            let _ = writeln!(impls, "__ws_any_bits!({own});");
        }
        if module.holds_references(&FfiType::Named(name.to_owned())) {
            let _ = writeln!(impls, "impl __ws::HoldsReferences for {own} {{}}");
        }
        // An enum gets no `ZEROED`. That constant serves to fill in a struct's remaining fields,
        // and it could clash with an enumerator's name.
        if !matches!(definition.body, Body::Enum(..)) {
            let _ = writeln!(impls, "__ws_zeroed!({own});");
        }
        if let Some((lane, count)) = self.packed_floats(name) {
            let lane = self.stored(&FfiType::Scalar(lane));
            let _ = writeln!(
                impls,
                "impl __ws::vector::Vector for {own} {{ type Lane = {lane}; type Array = [{lane}; {count}]; }}\n\
                 impl<__ws_Rules> __ws::AlsoTakes<{lane}, __ws_Rules> for {own} {{}}\n\
                 impl<__ws_Rules> __ws::AlsoTakes<[{lane}; {count}], __ws_Rules> for {own} {{}}"
            );
        }
        if self.0.layouts.has_references(name) {
            impls += &ref_forms::definition(&own, &members, definition.default.is_some());
        }
        match &definition.default {
            Some(bytes) => {
                let _ = writeln!(impls, "__ws_default!({own}, b\"{}\");", bytes.escape_ascii());
            }
            None => {
                doc += ". It has no `Default`, since C++ does not make its default value a constant"
            }
        }
        format!(
            "#[doc = {:?}]\n#[derive(Clone, Copy, Debug, PartialEq)]\n{item}\n{impls}\
             const _: () = __ws::assert_layout({name:?}, &[{facts}]);\n",
            doc + "."
        )
    }

    /// Writes the fields of the struct that is `name` in C++ and `own` in Rust, and adds their
    /// offsets to `facts`. If the struct has references, this also lists the fields in `members`.
    fn fields(
        self,
        name: &str,
        own: &str,
        slots: &[Slot],
        facts: &mut Vec<String>,
        members: &mut Vec<Member>,
    ) -> String {
        let mut rust_names = names::Members::default();
        let mut code = String::new();
        for slot in slots {
            match slot {
                Slot::Padding(bytes) => {
                    let rust_name = rust_names.member("__padding");
                    let _ =
                        writeln!(code, "#[doc(hidden)]\npub {rust_name}: __ws::Padding<{bytes}>,");
                }
                Slot::Field(field) => {
                    let rust_name = rust_names.member(&field.name);
                    facts.push(layout_fact(
                        &format!("offset_of!({own}, {rust_name})"),
                        field.offset,
                    ));
                    let comment = docs::comment(self.0.module, &format!("{name}::{}", field.name));
                    let doc = format!("{comment}At byte {}.", field.offset);
                    let rust_type = self.stored(&field.ffi_type);
                    let _ = writeln!(code, "#[doc = {doc:?}]\npub {rust_name}: {rust_type},");
                    if self.0.layouts.has_references(name) {
                        let borrowing = self.borrowing(&field.ffi_type);
                        members.push(Member {
                            name: rust_name,
                            doc,
                            offset: field.offset,
                            has_references: borrowing.is_some(),
                            rust_type: borrowing.unwrap_or(rust_type),
                        });
                    }
                }
            }
        }
        code
    }

    /// Writes the enumerators of the enum `name` as associated constants.
    fn enumerators(self, name: &str, underlying: Scalar, enumerators: &[(String, i128)]) -> String {
        let mut rust_names = names::Members::default();
        let mut code = String::new();
        for (enumerator, value) in enumerators {
            let rust_name = rust_names.member(enumerator);
            let doc = format!(
                "{}It is {value}.",
                docs::comment(self.0.module, &format!("{name}::{enumerator}"))
            );
            // The cast is needed because the front end may write a value as signed although its
            // type is unsigned, or the reverse.
            let value = format!("{value}_i128 as {}", underlying.rust_name());
            let _ =
                writeln!(code, "#[doc = {doc:?}]\npub const {rust_name}: Self = Self({value});");
        }
        code
    }
}

/// Returns the module within `file` for the namespaces of a type.
fn module_of<'t>(definition: &Definition, file: &'t mut Tree) -> &'t mut Tree {
    let mut place = file;
    for namespace in &definition.namespaces {
        place = place.free_namespace(names::of_type(namespace));
    }
    place
}

/// One pair for `assert_layout`: an item of `core::mem` that measures the Rust type, and the value
/// that C++ has.
fn layout_fact(in_rust: &str, in_cpp: u64) -> String {
    format!("[::core::mem::{in_rust}, {in_cpp}]")
}

fn raw_pointer(is_const: bool, to: &str) -> String {
    format!("*{} {to}", if is_const { "const" } else { "mut" })
}

/// Spells a scalar type in Rust. `None` becomes `c_void`.
pub(super) fn element_type(element: Option<Scalar>) -> String {
    match element {
        None => "::core::ffi::c_void".into(),
        Some(scalar @ (Scalar::F16 | Scalar::Bf16 | Scalar::F8E4M3 | Scalar::F8E5M2)) => {
            format!("__ws::{}", scalar.rust_name())
        }
        Some(scalar) => scalar.rust_name().into(),
    }
}
