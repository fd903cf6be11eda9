//! Lists the pointers, textures, surfaces and tensor maps in a kernel's parameters. The guards and
//! the runtime both go by this list.

use crate::ffi::{Definitions, FfiType, Handle};
use crate::metadata::Kernel;
use warpsmith_arch::abi::Param;
use warpsmith_arch::guards::{MOST_REFERENCES, Reference, Referent};

/// A reference with the C++ expression that names it, such as `planes.rows[1]`.
#[derive(Clone, Debug, PartialEq)]
pub struct NamedReference {
    /// Where the reference lies, and what it leads to.
    pub reference: Reference,
    /// The name that messages give it.
    pub name: String,
}

impl Kernel {
    /// Returns the kernel's references, in the order of its parameters and their fields. A twin
    /// has at most [`MOST_REFERENCES`], so a longer list is cut off soon after that many.
    pub fn references(&self, types: &Definitions) -> Vec<NamedReference> {
        let mut found = Vec::new();
        for (index, parameter) in self.parameters.iter().enumerate() {
            let name = parameter.title(index);
            if let Param::Const(_) | Param::Mut(_) = parameter.kind {
                let reference =
                    Reference { parameter: index, offset: 0, to: buffer(parameter.kind) };
                found.push(NamedReference { reference, name });
            } else if let Some(ffi_type) = &parameter.ffi_type {
                Search { types, parameter: index, found: &mut found }.visit(ffi_type, 0, name);
            }
        }
        found
    }
}

fn buffer(pointer: Param) -> Referent {
    Referent::Buffer { granule: pointer.granule(), is_const: matches!(pointer, Param::Const(_)) }
}

/// The search of one parameter for its references.
struct Search<'a> {
    types: &'a Definitions,
    parameter: usize,
    found: &'a mut Vec<NamedReference>,
}

impl Search<'_> {
    fn visit(&mut self, ffi_type: &FfiType, offset: u64, name: String) {
        let to = match ffi_type {
            _ if self.found.len() > MOST_REFERENCES => return,
            FfiType::Pointer { to, is_const } => {
                let element = if let FfiType::Scalar(scalar) = **to { Some(scalar) } else { None };
                buffer(if *is_const { Param::Const(element) } else { Param::Mut(element) })
            }
            FfiType::Handle(Handle::Texture) => Referent::Texture,
            FfiType::Handle(Handle::Surface) => Referent::Surface,
            FfiType::Handle(Handle::TensorMap) => Referent::TensorMap,
            FfiType::Named(named) => {
                let Some(definition) = self.types.get(named) else { return };
                for field in definition.fields() {
                    let name = format!("{name}.{}", field.name);
                    self.visit(&field.ffi_type, offset + field.offset, name);
                }
                return;
            }
            FfiType::Array(element, length) => {
                let stride = self.size_of_holder(element);
                for index in 0..*length {
                    let before = self.found.len();
                    self.visit(element, offset + index * stride, format!("{name}[{index}]"));
                    // If one element adds no reference, the others add none either.
                    if self.found.len() == before {
                        break;
                    }
                }
                return;
            }
            _ => return,
        };
        let reference = Reference { parameter: self.parameter, offset: offset as u32, to };
        self.found.push(NamedReference { reference, name });
    }

    /// The size in bytes of a type that holds a reference. It means nothing for any other type.
    fn size_of_holder(&self, ffi_type: &FfiType) -> u64 {
        match ffi_type {
            FfiType::Named(name) => self.types.get(name).map_or(0, |definition| definition.size),
            FfiType::Array(element, length) => self.size_of_holder(element) * length,
            FfiType::Handle(Handle::TensorMap) => 128,
            _ => 8,
        }
    }
}
