//! Finds what a parameter's type holds that rules out a launch without `unsafe`.

use crate::ffi::{Body, FfiType, Handle};
use crate::metadata::{Module, Parameter};
use std::collections::HashSet;
use warpsmith_arch::abi::{Param, Scalar};

const HOLDS_A_POINTER: &str = "holds a pointer, whose buffer has no known length";
const MAY_HOLD_A_POINTER: &str =
    "has a type that may hold a pointer, whose buffer has no known length";

impl Module {
    /// Says why a parameter rules out a safe launch, if it does. The text continues a sentence that
    /// starts with the parameter's name.
    ///
    /// A launch gives bounds to the references among its parameters' own bytes. It cannot give any
    /// to those in the elements of a buffer, or in a type whose fields are not known.
    pub(crate) fn flaw_of(&self, parameter: &Parameter) -> Option<&'static str> {
        let Some(ffi_type) = &parameter.ffi_type else { return self.pointers_in(parameter) };
        let has_buffer_of = |is_it: &dyn Fn(&FfiType) -> bool| {
            self.holds(
                ffi_type,
                &|within| matches!(within, FfiType::Pointer { to, .. } if self.holds(to, is_it)),
            )
        };
        let is_opaque = |within: &FfiType| self.may_hide_pointers(within);
        if has_buffer_of(&is_pointer) {
            Some(HOLDS_A_POINTER)
        } else if self.holds(ffi_type, &is_opaque) || has_buffer_of(&is_opaque) {
            Some(MAY_HOLD_A_POINTER)
        } else if has_buffer_of(&is_object) {
            Some("holds a texture, surface or tensor map inside a buffer")
        } else if self.holds(ffi_type, &|within| self.writes_a_bool_within(within)) {
            Some("lets it write a `bool`, which could get a value that Rust does not allow")
        } else {
            None
        }
    }

    /// Whether this is a pointer through which a kernel can write a `bool` that is part of a larger
    /// type. A `bool*` itself takes a buffer of `u8`, but no buffer can stand in for such a type.
    fn writes_a_bool_within(&self, ffi_type: &FfiType) -> bool {
        let FfiType::Pointer { to, is_const: false } = ffi_type else { return false };
        !is_bool(to) && self.holds(to, &is_bool)
    }

    /// Whether the type itself, leaving aside its fields, is not known to be free of pointers.
    fn may_hide_pointers(&self, ffi_type: &FfiType) -> bool {
        match ffi_type {
            FfiType::Named(name) => {
                self.types.get(name).is_none_or(|known| known.may_hide_pointers)
            }
            _ => *ffi_type == FfiType::Unknown,
        }
    }

    /// Whether the type is or has a pointer, texture, surface or tensor map.
    pub fn holds_references(&self, ffi_type: &FfiType) -> bool {
        self.holds(ffi_type, &|within| is_pointer(within) || is_object(within))
    }

    /// Says whether a parameter's value, or the elements of its buffer, may hold pointers. The text
    /// continues a sentence that starts with the parameter's name. A type counts as holding
    /// pointers unless it is known not to.
    pub(crate) fn pointers_in(&self, parameter: &Parameter) -> Option<&'static str> {
        let is_unread = matches!(parameter.kind, Param::Unknown | Param::Bytes(_))
            && parameter.ffi_type.is_none();
        if self.parameter_holds(parameter, &is_pointer) {
            Some(HOLDS_A_POINTER)
        } else if is_unread
            || self.parameter_holds(parameter, &|within| self.may_hide_pointers(within))
        {
            Some(MAY_HOLD_A_POINTER)
        } else {
            None
        }
    }

    /// Applies [`holds`](Self::holds) to a parameter's type or, for a pointer, to the type of its
    /// buffer's elements.
    fn parameter_holds(&self, parameter: &Parameter, is_it: &dyn Fn(&FfiType) -> bool) -> bool {
        match &parameter.ffi_type {
            Some(FfiType::Pointer { to, .. }) => self.holds(to, is_it),
            Some(ffi_type) => self.holds(ffi_type, is_it),
            None => false,
        }
    }

    /// Whether every bit pattern is a valid value of the type's Rust binding.
    pub fn takes_any_bits(&self, ffi_type: &FfiType) -> bool {
        !self.holds(ffi_type, &is_bool)
    }

    /// Whether the type, or any element or field within it, satisfies `is_it`. Pointers are not
    /// followed.
    fn holds(&self, ffi_type: &FfiType, is_it: &dyn Fn(&FfiType) -> bool) -> bool {
        let mut pending = vec![ffi_type];
        let mut seen: HashSet<&str> = HashSet::new();
        while let Some(ffi_type) = pending.pop() {
            if is_it(ffi_type) {
                return true;
            }
            match ffi_type {
                FfiType::Array(element, _) => pending.push(element),
                FfiType::Named(name) if seen.insert(name) => {
                    let Some(definition) = self.types.get(name) else { continue };
                    if let Body::Enum(underlying, _) = definition.body
                        && is_it(&FfiType::Scalar(underlying))
                    {
                        return true;
                    }
                    for field in definition.fields() {
                        pending.push(&field.ffi_type);
                    }
                }
                _ => {}
            }
        }
        false
    }
}

fn is_pointer(ffi_type: &FfiType) -> bool {
    matches!(ffi_type, FfiType::Pointer { .. })
}

fn is_object(ffi_type: &FfiType) -> bool {
    matches!(ffi_type, FfiType::Handle(Handle::Texture | Handle::Surface | Handle::TensorMap))
}

fn is_bool(ffi_type: &FfiType) -> bool {
    *ffi_type == FfiType::Scalar(Scalar::Bool)
}
