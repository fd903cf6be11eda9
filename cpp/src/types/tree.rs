//! A C++ type as a tree, and how it is printed.
//!
//! The Rust names of overloads are made from the printed types, so the spelling must not change.

use crate::made_up_scope::without_made_up_scopes;
use std::fmt;
use std::rc::Rc;

/// A type that can be a part of several others.
pub type Shared = Rc<Type>;

/// The name of every anonymous namespace.
pub const ANONYMOUS_NAMESPACE: &str = "(anonymous namespace)";

/// A C++ type or template argument, whether it comes from a mangled name or the front end's C.
#[derive(Debug, PartialEq)]
pub enum Type {
    /// A type of the language itself, such as `unsigned long`.
    Builtin(&'static str),
    /// A struct, union or enum, or a namespace around one. After a scope that is a type, it may
    /// also be a typedef, which the mangled name does not resolve.
    Named {
        scope: Option<Shared>,
        name: String,
    },
    /// A template with its arguments.
    Instance(Shared, Vec<Shared>),
    Qualified(Shared, Qualifiers),
    /// A pointer or reference.
    Indirect(Shared, Indirection),
    /// An array's element and its length, which is a `Value` or `Computed`.
    Array(Shared, Shared),
    Function {
        result: Shared,
        parameters: Vec<Shared>,
    },
    MemberPointer {
        class: Shared,
        member: Shared,
    },
    /// A constant as it is printed, such as `(unsigned long)4`. The length of `T[]` is empty.
    Value(String),
    /// The arguments that a template's parameter pack stands for.
    Pack(Vec<Shared>),
    /// An expression or `decltype`, which only the compiler can evaluate.
    Computed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Indirection {
    Pointer,
    Reference,
    RvalueReference,
}

impl Indirection {
    pub fn sign(self) -> &'static str {
        match self {
            Self::Pointer => "*",
            Self::Reference => "&",
            Self::RvalueReference => "&&",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Qualifiers {
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
}

impl Type {
    pub fn named(name: &str) -> Shared {
        Rc::new(Self::Named { scope: None, name: name.to_owned() })
    }

    /// `inner` with more qualifiers. As in C++, those of an array go to its elements.
    pub fn qualified(inner: Shared, added: Qualifiers) -> Shared {
        match &*inner {
            _ if added == Qualifiers::default() => inner,
            Self::Array(element, length) => {
                Rc::new(Self::Array(Self::qualified(element.clone(), added), length.clone()))
            }
            Self::Qualified(bare, own) => {
                let both = Qualifiers {
                    is_const: own.is_const || added.is_const,
                    is_volatile: own.is_volatile || added.is_volatile,
                    is_restrict: own.is_restrict || added.is_restrict,
                };
                Rc::new(Self::Qualified(bare.clone(), both))
            }
            _ => Rc::new(Self::Qualified(inner, added)),
        }
    }

    pub fn unqualified(&self) -> &Self {
        if let Self::Qualified(bare, _) = self { bare } else { self }
    }

    /// What an array holds, however many axes it has. Any other type is its own element.
    pub fn element(&self) -> &Self {
        if let Self::Array(element, _) = self { element.element() } else { self }
    }

    pub fn is_const(&self) -> bool {
        matches!(self.element(), Self::Qualified(_, qualifiers) if qualifiers.is_const)
    }

    pub fn is_reference(&self) -> bool {
        matches!(self, Self::Indirect(_, Indirection::Reference | Indirection::RvalueReference))
    }

    /// What is left after all pointers, arrays and qualifiers.
    pub fn innermost(&self) -> &Self {
        match self {
            Self::Qualified(inner, _) | Self::Indirect(inner, _) | Self::Array(inner, _) => {
                inner.innermost()
            }
            _ => self,
        }
    }

    /// The arguments of a template's instance, with packs expanded.
    pub fn template_arguments(&self) -> Option<Vec<Shared>> {
        let Self::Instance(_, arguments) = self else { return None };
        let mut flat = Vec::new();
        for argument in arguments {
            match &**argument {
                Self::Pack(items) => flat.extend_from_slice(items),
                _ => flat.push(argument.clone()),
            }
        }
        Some(flat)
    }

    /// Whether the type or any part of it passes the test.
    pub fn has(&self, test: fn(&Self) -> bool) -> bool {
        let any = |parts: &[Shared]| parts.iter().any(|part| part.has(test));
        test(self)
            || match self {
                Self::Named { scope: Some(inner), .. }
                | Self::Qualified(inner, _)
                | Self::Indirect(inner, _) => inner.has(test),
                Self::Instance(first, rest)
                | Self::Function { result: first, parameters: rest } => {
                    first.has(test) || any(rest)
                }
                Self::Array(a, b) | Self::MemberPointer { class: a, member: b } => {
                    a.has(test) || b.has(test)
                }
                Self::Pack(items) => any(items),
                Self::Named { .. } | Self::Builtin(_) | Self::Value(_) | Self::Computed => false,
            }
    }

    /// The type as people write a parameter: `const float*`, where `Display` gives `float const*`.
    /// nvcc's own namespaces are left out.
    pub fn as_parameter(&self) -> String {
        let (mut base, mut declarator) = (self, String::new());
        loop {
            match base {
                Self::Indirect(inner, indirection) => {
                    declarator.insert_str(0, indirection.sign());
                    base = inner;
                }
                Self::Qualified(inner, qualifiers) if matches!(**inner, Self::Indirect(..)) => {
                    declarator.insert_str(0, &qualifiers.to_string());
                    base = inner;
                }
                Self::Qualified(
                    inner,
                    Qualifiers { is_const: true, is_volatile: false, is_restrict: false },
                ) if !matches!(**inner, Self::MemberPointer { .. }) => {
                    return without_made_up_scopes(&format!("const {inner}{declarator}"));
                }
                _ => return without_made_up_scopes(&self.to_string()),
            }
        }
    }

    /// Prints the type with `declarator` in the place where C++ puts it. For example, `*` gives
    /// `int*` for `int`, and `int (*) [3]` for `int[3]`.
    fn around(&self, declarator: &str) -> String {
        match self {
            Self::Builtin(name) => format!("{name}{declarator}"),
            Self::Named { scope: None, name } | Self::Value(name) => format!("{name}{declarator}"),
            Self::Named { scope: Some(scope), name } => format!("{scope}::{name}{declarator}"),
            Self::Instance(template, arguments) => {
                let list = joined(arguments);
                let space = if list.ends_with('>') { " " } else { "" };
                format!("{}<{list}{space}>{declarator}", template.around(""))
            }
            Self::Qualified(inner, qualifiers) => {
                inner.around(&format!("{qualifiers}{declarator}"))
            }
            Self::Indirect(inner, indirection) => {
                inner.around(&format!("{}{declarator}", indirection.sign()))
            }
            Self::MemberPointer { class, member } => {
                member.around(&format!(" {class}::*{declarator}"))
            }
            Self::Array(element, length) if declarator.is_empty() => {
                element.around(&format!(" [{length}]"))
            }
            Self::Array(element, length) if declarator.ends_with(']') => {
                element.around(&format!("{declarator}[{length}]"))
            }
            Self::Array(element, length) => {
                element.around(&format!(" ({}) [{length}]", declarator.trim_start()))
            }
            Self::Function { result, parameters } if declarator.is_empty() => {
                format!("{result} ({})", joined(parameters))
            }
            Self::Function { result, parameters } => {
                format!("{result} ({})({})", declarator.trim_start(), joined(parameters))
            }
            Self::Pack(items) => joined(items) + declarator,
            Self::Computed => format!("?{declarator}"),
        }
    }
}

/// Prints types with commas between them. An empty pack leaves no comma.
pub fn joined(types: &[Shared]) -> String {
    let mut list = String::new();
    for each in types {
        let text = each.around("");
        if !list.is_empty() && !text.is_empty() {
            list += ", ";
        }
        list += &text;
    }
    list
}

/// Removes the anonymous namespaces from a printed name, so that code in the same file can use it.
pub fn without_anonymous_namespaces(name: &str) -> String {
    name.replace("(anonymous namespace)::", "")
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.around(""))
    }
}

/// Each qualifier is printed with a space before it.
impl fmt::Display for Qualifiers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (is_there, word) in [
            (self.is_const, " const"),
            (self.is_volatile, " volatile"),
            (self.is_restrict, " restrict"),
        ] {
            if is_there {
                f.write_str(word)?;
            }
        }
        Ok(())
    }
}
