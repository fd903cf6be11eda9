//! Which of a file's kernels have a guarded twin, and which of those Rust may launch safely.

use super::boundary::{Body, Form};
use super::model::{Guards, Kernel, Module, Parameter, Variant};
use std::collections::{BTreeMap, HashSet};
use warpsmith_arch::abi::{Param, Scalar};

impl Guards {
    /// Adds those of another code, or of another part of the file.
    pub fn add(&mut self, other: Self) {
        for (symbol, variants) in other.twins {
            self.twins.entry(symbol).or_default().extend(variants);
        }
        for (symbol, reason) in other.refusals {
            self.refusals.entry(symbol).or_insert(reason);
        }
        self.places.extend(other.places);
    }

    /// What is the same on every machine.
    pub fn lasting(&self) -> Self {
        match self.are_safe {
            true => Self { are_everywhere: false, places: BTreeMap::new(), ..self.clone() },
            false => Self::default(),
        }
    }

    pub fn are_on(&self) -> bool {
        self.are_safe || self.are_everywhere
    }

    /// The variants of a kernel's twin, if every code that has the kernel has that too.
    pub fn twin_of(&self, kernel: &Kernel) -> Option<&[Variant]> {
        let variants = self.twins.get(&kernel.symbol).map_or(&[][..], Vec::as_slice);
        (self.are_on() && variants.len() == kernel.variants.len()).then_some(variants)
    }
}

impl Module {
    /// Why a kernel of a file with guards must still be launched with `unsafe`, as a clause.
    pub fn why_unsafe(&self, kernel: &Kernel) -> Option<String> {
        if self.guards.twin_of(kernel).is_none() {
            let reason = self.guards.refusals.get(&kernel.symbol);
            return Some(reason.map_or("it was built without guards".into(), String::clone));
        }
        kernel.parameters.iter().enumerate().find_map(|(index, parameter)| {
            let (title, flaw) = (parameter.title(index), self.flaw_of(parameter)?);
            Some(if parameter.name.is_empty() {
                format!("its {title} {flaw}")
            } else {
                format!("its parameter `{title}` {flaw}")
            })
        })
    }

    fn flaw_of(&self, Parameter { kind, form, .. }: &Parameter) -> Option<&'static str> {
        let held = match form {
            Some(Form::Pointer { to, .. }) => Some(&**to),
            other => other.as_ref(),
        };
        let holds = |is_it: fn(&Form) -> bool| held.is_some_and(|form| self.holds(form, is_it));
        Some(match kind {
            Param::Unknown => "has a type that could not be read",
            _ if holds(|form| matches!(form, Form::Pointer { .. })) => {
                "holds a pointer, whose buffer has no known length"
            }
            _ if holds(|form| matches!(form, Form::Handle(_))) => {
                "holds a texture, surface or tensor map"
            }
            Param::Mut(element) if *element == Some(Scalar::Bool) || holds(is_bool) => {
                "lets it write a `bool`, which could get a value that Rust does not allow"
            }
            _ => return None,
        })
    }

    /// Whether any bytes of its size are a valid value of its Rust type.
    pub fn takes_any_bits(&self, form: &Form) -> bool {
        !self.holds(form, is_bool)
    }

    /// Whether it or a part of it passes the test. Pointers are not followed.
    fn holds(&self, form: &Form, is_it: fn(&Form) -> bool) -> bool {
        let (mut pending, mut seen) = (vec![form], HashSet::new());
        while let Some(form) = pending.pop() {
            match form {
                _ if is_it(form) => return true,
                Form::Array(element, _) => pending.push(element),
                Form::Named(name) if seen.insert(name) => {
                    match self.types.get(name).map(|each| &each.body) {
                        Some(Body::Fields(fields)) => {
                            pending.extend(fields.iter().map(|field| &field.form))
                        }
                        Some(Body::Enum(underlying, _)) if is_it(&Form::Scalar(*underlying)) => {
                            return true;
                        }
                        _ => {}
                    }
                }
                _ => {}
            }
        }
        false
    }
}

fn is_bool(form: &Form) -> bool {
    *form == Form::Scalar(Scalar::Bool)
}
