//! Works out the `repr` and the padding with which a Rust struct gets the layout that the C++
//! compiler chose.

use std::collections::HashMap;
use warpsmith_model::{Body, Definition, Definitions, FfiType, Field, Handle};
use warpsmith_util::lists::sort;

/// How one C++ type is defined in Rust.
pub(super) enum Layout<'a> {
    Struct {
        slots: Vec<Slot<'a>>,
        repr: Repr,
    },
    Enum,
    /// The type becomes an array of bytes. The text is a clause that gives the reason.
    Opaque(String),
}

/// One field of a generated struct.
pub(super) enum Slot<'a> {
    Field(&'a Field),
    /// A number of bytes that `repr(C)` would not leave free by itself.
    Padding(u64),
}

/// How a struct's alignment relates to the highest one among its fields.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Repr {
    /// It is the same, so `repr(C)` suffices.
    Natural,
    /// It is higher, which takes `repr(align)`.
    Aligned,
    /// It is lower, which takes `repr(packed)`.
    Packed,
}

/// What must be known about a Rust type in order to place it in a struct, or pass it by value.
#[derive(Clone, Copy)]
struct Extent {
    size: u64,
    align: u64,
    /// Whether the type has a `repr(align)` at any depth, which Rust forbids inside a packed
    /// struct.
    asks_alignment: bool,
    /// Whether the Rust type has exactly the fields of the C++ type, with no padding fields or
    /// opaque bytes. Only then does a call put both into the same registers.
    is_faithful: bool,
    /// Whether the Rust type is a pointer, texture, surface or tensor map, or has a field that is.
    has_references: bool,
}

/// The layouts of one file's types.
pub(super) struct Layouts<'a> {
    types: &'a Definitions,
    known: HashMap<&'a str, (Layout<'a>, Extent)>,
}

impl<'a> Layouts<'a> {
    pub fn of(types: &'a Definitions) -> Self {
        let mut layouts = Self { types, known: HashMap::new() };
        for name in types.keys() {
            layouts.resolve(name);
        }
        layouts
    }

    pub fn get(&self, name: &str) -> Option<&Layout<'a>> {
        self.known.get(name).map(|(layout, _)| layout)
    }

    /// Whether the struct `name` has a field that is a pointer, texture, surface or tensor map, at
    /// any depth.
    pub fn has_references(&self, name: &str) -> bool {
        self.known.get(name).is_some_and(|(_, extent)| extent.has_references)
    }

    /// Whether Rust and C++ pass a value of this type to a host function in the same way.
    pub fn passes_by_value(&self, ffi_type: &FfiType) -> bool {
        match ffi_type {
            FfiType::Named(name) => {
                let Some(definition) = self.types.get(name) else { return false };
                let (_, extent) = &self.known[name.as_str()];
                // No calling convention puts more than 32 bytes into registers, so the fields of a
                // larger type do not matter.
                definition.is_trivial
                    && extent.align <= 16
                    && (extent.is_faithful || extent.size > 32)
            }
            // `__half2` and `__nv_bfloat162` have copy constructors of their own, so C++ passes
            // them differently. They are the only vectors without a one-lane form.
            FfiType::Vector(lane, _) => lane.vector_name(1).is_some(),
            FfiType::Handle(Handle::TensorMap) | FfiType::Unknown | FfiType::Array(..) => false,
            _ => true,
        }
    }

    /// Lays out the type `name` unless that has been done. Returns its extent, or `None` if it has
    /// no known size.
    fn resolve(&mut self, name: &'a str) -> Option<Extent> {
        let definition = self.types.get(name)?;
        if !self.known.contains_key(name) {
            let Definition { size, align, .. } = *definition;
            let bytes = Extent {
                size,
                align,
                asks_alignment: align > 1,
                is_faithful: false,
                has_references: false,
            };
            // This placeholder ends the recursion if a damaged snapshot has a type contain itself.
            self.known.insert(name, (Layout::Opaque(String::new()), Extent { size: 0, ..bytes }));
            let resolved = match &definition.body {
                Body::Enum(..) => {
                    (Layout::Enum, Extent { asks_alignment: false, is_faithful: true, ..bytes })
                }
                Body::Opaque(reason) => (Layout::Opaque(reason.clone()), bytes),
                Body::Fields(_) => self
                    .lay_out(definition)
                    .unwrap_or_else(|reason| (Layout::Opaque(reason), bytes)),
            };
            self.known.insert(name, resolved);
        }
        let (_, extent) = self.known[name];
        if extent.size > 0 { Some(extent) } else { None }
    }

    /// Lays out a struct. The error is a clause that says why it must be opaque.
    fn lay_out(&mut self, definition: &'a Definition) -> Result<(Layout<'a>, Extent), String> {
        let Definition { size, align, .. } = *definition;
        let mut fields = Vec::new();
        for field in definition.fields() {
            let Some(extent) = self.extent(&field.ffi_type) else {
                return Err(format!("Rust has no type for its field `{}`", field.name));
            };
            fields.push((field, extent));
        }
        sort(&mut fields, &|(a, _), (b, _)| a.offset.cmp(&b.offset));
        let has_aligned_field = fields.iter().any(|(_, extent)| extent.asks_alignment);
        let natural = fields.iter().map(|(_, extent)| extent.align).max().unwrap_or(1);
        let repr = if natural < align {
            Repr::Aligned
        } else if natural == align {
            Repr::Natural
        } else if has_aligned_field {
            return Err("it is packed, and has a field with an alignment of its own".into());
        } else {
            Repr::Packed
        };

        let mut slots = Vec::new();
        let mut end = 0_u64;
        for (field, extent) in &fields {
            let step = extent.align.min(align);
            if field.offset < end
                || field.offset % step != 0
                || field.offset.saturating_add(extent.size) > size
            {
                return Err(format!(
                    "Rust cannot put its field `{}` at byte {}",
                    field.name, field.offset
                ));
            }
            if end.next_multiple_of(step) < field.offset {
                slots.push(Slot::Padding(field.offset - end));
            }
            slots.push(Slot::Field(field));
            end = field.offset + extent.size;
        }
        if size - end >= align {
            slots.push(Slot::Padding(size - end));
        }
        let is_faithful =
            slots.len() == fields.len() && fields.iter().all(|(_, extent)| extent.is_faithful);
        let asks_alignment = has_aligned_field || repr == Repr::Aligned;
        let has_references = fields.iter().any(|(_, extent)| extent.has_references);
        let extent = Extent { size, align, asks_alignment, is_faithful, has_references };
        Ok((Layout::Struct { slots, repr }, extent))
    }

    /// The extent of a field's type, or `None` if Rust has no type for it.
    fn extent(&mut self, ffi_type: &'a FfiType) -> Option<Extent> {
        let plain = |size: u32| Extent {
            size: size.into(),
            align: size.into(),
            asks_alignment: false,
            is_faithful: true,
            has_references: false,
        };
        Some(match ffi_type {
            FfiType::Scalar(scalar) => plain(scalar.size()),
            FfiType::Vector(lane, lanes) => Extent {
                align: lane.vector_align(*lanes).into(),
                asks_alignment: true,
                ..plain(lane.size() * lanes)
            },
            FfiType::Handle(Handle::TensorMap) => {
                Extent { align: 64, asks_alignment: true, has_references: true, ..plain(128) }
            }
            FfiType::Size | FfiType::Handle(Handle::Stream) => plain(8),
            FfiType::Handle(_) | FfiType::Pointer { .. } => {
                Extent { has_references: true, ..plain(8) }
            }
            FfiType::Array(element, length) => {
                let element = self.extent(element)?;
                // The host compiler lets even an empty array affect the choice of registers.
                let is_faithful = element.is_faithful && *length > 0;
                let has_references = element.has_references && *length > 0;
                Extent {
                    size: element.size.checked_mul(*length)?,
                    is_faithful,
                    has_references,
                    ..element
                }
            }
            FfiType::Named(name) => self.resolve(name)?,
            FfiType::Void | FfiType::Unknown => return None,
        })
    }
}
