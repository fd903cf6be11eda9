//! Finds what a parameter's type holds that rules out a launch without `unsafe`.

use crate::ffi::{Body, FfiType};
use crate::metadata::{Module, Parameter};
use std::collections::HashSet;
use warpsmith_arch::abi::{Param, Scalar};

impl Module {
    /// Says why a parameter rules out a safe launch, if it does. The text continues a sentence that
    /// starts with the parameter's name.
    pub(crate) fn flaw_of(&self, parameter: &Parameter) -> Option<&'static str> {
        if let Some(flaw) = self.pointers_in(parameter) {
            return Some(flaw);
        }
        if self.parameter_holds(parameter, &|ffi_type| matches!(ffi_type, FfiType::Handle(_))) {
            return Some("holds a texture, surface or tensor map");
        }
        match parameter.kind {
            Param::Mut(element)
                if element == Some(Scalar::Bool) || self.parameter_holds(parameter, &is_bool) =>
            {
                Some("lets it write a `bool`, which could get a value that Rust does not allow")
            }
            _ => None,
        }
    }

    /// Says whether a parameter's value, or the elements of its buffer, may hold pointers. The text
    /// continues a sentence that starts with the parameter's name. A type counts as holding
    /// pointers unless it is known not to.
    pub(crate) fn pointers_in(&self, parameter: &Parameter) -> Option<&'static str> {
        let is_opaque = |ffi_type: &FfiType| match ffi_type {
            FfiType::Named(name) => {
                self.types.get(name).is_none_or(|known| known.may_hide_pointers)
            }
            _ => *ffi_type == FfiType::Unknown,
        };
        let is_unread = matches!(parameter.kind, Param::Unknown | Param::Bytes(_))
            && parameter.ffi_type.is_none();
        if self.parameter_holds(parameter, &|ffi_type| matches!(ffi_type, FfiType::Pointer { .. }))
        {
            Some("holds a pointer, whose buffer has no known length")
        } else if is_unread || self.parameter_holds(parameter, &is_opaque) {
            Some("has a type that may hold a pointer, whose buffer has no known length")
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

fn is_bool(ffi_type: &FfiType) -> bool {
    *ffi_type == FfiType::Scalar(Scalar::Bool)
}
