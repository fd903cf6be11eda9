//! Makes a [`DeclaredType`] of each struct, union and enum that is in use, from the front end's C.

use super::aggregates;
use super::aggregates::{Aggregate, Member};
use super::declarations::Declarations;
use super::declarator::Declaration;
use crate::types::ffi::name_of;
use crate::types::passing::may_be_int128;
use std::collections::{HashMap, HashSet};
use warpsmith_arch::Target;
use warpsmith_model::{DeclaredType, FfiType, MemberOf, Members};
use warpsmith_util::digest::{Digest, Key};

/// A struct with a longer name stays opaque. A probe repeats the name for each field, and some
/// names in CUTLASS fill pages.
const LONGEST_NAME: usize = 1000;
/// The limit on nested bases and members, since a damaged file may have a cycle.
const MOST_NESTING: u32 = 64;

/// The digest of a type that the C does not define.
pub const UNDEFINED: Digest = Digest([0; 32]);

/// A struct, union or enum that a kernel, a variable or another type uses.
pub struct TypeUse {
    pub name: String,
    /// See [`DeclaredType::through`].
    pub through: Option<MemberOf>,
}

impl TypeUse {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), through: None }
    }

    /// The use of the type `name` by a member of the struct `parent`.
    pub fn by_member(name: &str, parent: &str, member: &str) -> Self {
        // A type without a name is printed as `{unnamed type#1}`.
        let is_unnamed = name.ends_with('}');
        let through =
            is_unnamed.then(|| MemberOf { parent: parent.to_owned(), member: member.to_owned() });
        Self { name: name.to_owned(), through }
    }
}

/// The definitions in one device file, with what has been worked out about them so far.
pub struct TypeReader<'d, 'a> {
    declarations: &'d Declarations<'a>,
    defined: HashMap<String, Aggregate<'a>>,
    digests: HashMap<String, Digest>,
    are_numbers: HashMap<String, bool>,
}

impl<'d, 'a> TypeReader<'d, 'a> {
    pub fn new(declarations: &'d Declarations<'a>) -> Self {
        let mut defined = HashMap::new();
        for aggregate in aggregates::defined_in(declarations.c.text) {
            defined.insert(name_of(&aggregate.named), aggregate);
        }
        Self { declarations, defined, digests: HashMap::new(), are_numbers: HashMap::new() }
    }

    /// Whether the C defines a struct or union of this name.
    pub fn defines_struct(&self, name: &str) -> bool {
        self.fields(name, MOST_NESTING).is_some()
    }

    pub fn enumerators(&self, name: &str) -> Option<Vec<(String, i128)>> {
        self.defined.get(name)?.enumerators(self.declarations.c.text)
    }

    /// Describes the `pending` types and those that their members use in turn. The search stops at
    /// each type that `is_known`.
    pub fn reachable_from(
        &mut self,
        mut pending: Vec<TypeUse>,
        is_known: &dyn Fn(&str) -> bool,
        target: Target,
    ) -> Vec<DeclaredType> {
        let (mut declared_types, mut seen) = (Vec::new(), HashSet::new());
        while let Some(TypeUse { name, through }) = pending.pop() {
            if is_known(&name) || !seen.insert(name.clone()) {
                continue;
            }
            let members = match self.fields(&name, MOST_NESTING) {
                // The front end has `dim3` built in, and writes no definition of it.
                None if name == "dim3" => {
                    Members::Named(["x", "y", "z"].map(|axis| (axis.to_owned(), None)).into())
                }
                None => Members::Unseen,
                Some(Err(reason)) => Members::Unspellable(reason.into()),
                Some(Ok(fields)) => {
                    let mut members = Vec::new();
                    for field in fields {
                        let ffi_type = self.declarations.ffi_type(&field.declared, None);
                        if let Some(used) = ffi_type.named() {
                            pending.push(TypeUse::by_member(used, &name, &field.name));
                        }
                        members.push((field.name.clone(), self.declarations.handle(&field)));
                    }
                    Members::Named(members)
                }
            };
            let digest = self.digest(&name, target, MOST_NESTING);
            let is_numbers = self.is_numbers(&name, MOST_NESTING);
            declared_types.push(DeclaredType {
                name,
                through,
                target,
                digest,
                members,
                is_numbers,
            });
        }
        declared_types
    }

    /// A struct's fields, including inherited ones, or the reason why Rust cannot mirror them.
    /// `None` for an enum, or for a struct without a definition.
    fn fields(
        &self,
        name: &str,
        depth_left: u32,
    ) -> Option<Result<Vec<Declaration>, &'static str>> {
        let aggregate = self.defined.get(name).filter(|aggregate| aggregate.keyword != "enum")?;
        if aggregate.keyword == "union" {
            return Some(Err("it is a union"));
        }
        if name.len() > LONGEST_NAME && depth_left == MOST_NESTING {
            return Some(Err("its name has over 1000 characters"));
        }
        let mut fields = Vec::new();
        for member in aggregate.members(&self.declarations.c) {
            match member {
                Member::Field(field) => fields.push(field),
                Member::Base(base) => {
                    match self.fields(&name_of(&base.declared), depth_left.checked_sub(1)?)? {
                        Ok(inherited) => fields.extend(inherited),
                        refusal => return Some(refusal),
                    }
                }
                Member::Union => return Some(Err("it has a union")),
                Member::BitField => return Some(Err("it has bit-fields")),
                Member::Unspellable(reason) => return Some(Err(reason)),
            }
        }
        let names: HashSet<&str> = fields.iter().map(|field| &*field.name).collect();
        if names.len() < fields.len() {
            return Some(Err("it has two fields of one name"));
        }
        Some(Ok(fields))
    }

    pub fn may_hold_a_pointer(&mut self, variable: &Declaration) -> bool {
        !self.declares_numbers(variable, MOST_NESTING)
    }

    fn declares_numbers(&mut self, declaration: &Declaration, depth_left: u32) -> bool {
        match self.declarations.ffi_type(declaration.declared.element(), Some(declaration)) {
            FfiType::Scalar(_) | FfiType::Vector(..) => true,
            FfiType::Named(name) => self.is_numbers(&name, depth_left),
            _ => false,
        }
    }

    /// Whether a type consists of numbers alone, according to its definition in the C.
    fn is_numbers(&mut self, name: &str, depth_left: u32) -> bool {
        if let Some(known) = self.are_numbers.get(name) {
            return *known;
        }
        let (Some(aggregate), 1..) = (self.defined.get(name), depth_left) else {
            return name == "dim3";
        };
        let members = aggregate.members(&self.declarations.c);
        let is_numbers = members.iter().all(|member| match member {
            Member::Field(member) | Member::Base(member) => {
                self.declares_numbers(member, depth_left - 1)
            }
            Member::Union | Member::BitField => true,
            Member::Unspellable(_) => false,
        });
        self.are_numbers.insert(name.to_owned(), is_numbers);
        is_numbers
    }

    /// See [`DeclaredType::digest`].
    fn digest(&mut self, name: &str, target: Target, depth_left: u32) -> Digest {
        if let Some(digest) = self.digests.get(name) {
            return *digest;
        }
        let (Some(aggregate), 1..) = (self.defined.get(name), depth_left) else { return UNDEFINED };
        let c = &self.declarations.c;
        let mut key =
            Key::new(name).with_all(aggregate.tokens(c.text).iter().map(|each| each.bytes));
        for member in aggregate.members(c) {
            if let Member::Field(member) | Member::Base(member) = member {
                // The tokens name typedefs and nested types without defining them. So the key also
                // gets each member's resolved type, and the digest of a nested type.
                key = key.with(member.declared.to_string());
                // The C does not show whether the member is an `__int128`, which may depend on the
                // target. So each target needs a probe of its own.
                if may_be_int128(&member.declared) && self.declarations.handle(&member).is_none() {
                    key = key.with(target.to_string());
                }
                if let FfiType::Named(nested) =
                    self.declarations.ffi_type(member.declared.element(), None)
                {
                    key = key.with(self.digest(&nested, target, depth_left - 1));
                }
            }
        }
        *self.digests.entry(name.to_owned()).or_insert(key.finish())
    }
}
