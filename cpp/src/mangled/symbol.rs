//! Parses a mangled symbol, and gives its printed name, parameter types and template arguments.

use super::reader::{Production, Reader, ScopeForm};
use super::syntax::{Id, Node, arguments_of};
use super::{printer, types};
use crate::made_up_scope::without_made_up_scopes;
use crate::types::{Shared, without_anonymous_namespaces};

/// The parsed symbol of a function or variable.
pub struct Symbol<'a> {
    nodes: Vec<Node<'a>>,
    name: Id,
    /// `None` for a variable.
    parameters: Option<Vec<Id>>,
}

impl<'a> Symbol<'a> {
    /// `None` if the symbol is not mangled, or cannot be read. Thunks, `type_info` and the other
    /// special names that no variable of device code has are not read.
    pub fn parse(symbol: &'a str) -> Option<Self> {
        let (mut reader, _) = read(without_static_prefix(symbol), whole_encoding)?;
        // A node comes after all its parts, so the last is the root.
        let Node::Encoding { name, parameters } = reader.nodes.pop()? else { return None };
        Some(Self { nodes: reader.nodes, name, parameters })
    }

    /// The name with its scopes and template arguments, but without the namespaces that have no name
    /// in the source.
    pub fn name(&self) -> Option<String> {
        let printed = printer::name(&self.nodes, self.name)?;
        Some(without_made_up_scopes(&without_anonymous_namespaces(&printed)))
    }

    /// The name without the namespaces, classes and functions around it. `None` for an instance of
    /// a template.
    pub(crate) fn unscoped_name(&self) -> Option<String> {
        let mut id = self.name;
        loop {
            match self.nodes[id] {
                Node::Nested(name, _)
                | Node::Scoped { name, .. }
                | Node::Local { entity: name, .. } => id = name,
                Node::Instance { .. } => return None,
                _ => return printer::name(&self.nodes, id),
            }
        }
    }

    /// Whether it is declared inside a function.
    pub(crate) fn is_local(&self) -> bool {
        matches!(self.nodes[self.name], Node::Local { .. })
    }

    /// The types of a function's parameters, with its template arguments put in and packs expanded.
    pub fn parameters(&self) -> Option<Vec<Shared>> {
        let arguments = arguments_of(&self.nodes, self.name).unwrap_or(&[]);
        types::of_list(&self.nodes, self.parameters.as_ref()?, arguments)
    }
}

/// The printed name of a symbol, or `fallback` if the symbol is not mangled or cannot be read.
pub fn name_or(symbol: Option<&Symbol>, fallback: &str) -> String {
    symbol.and_then(Symbol::name).unwrap_or(fallback.to_owned())
}

/// Reads a production at the start of a mangled name. A symbol does not say which `ScopeForm` it
/// uses, so each is tried in turn.
fn read<'a>(symbol: &'a str, production: Production<'a>) -> Option<(Reader<'a>, Id)> {
    let text = symbol.strip_prefix("_Z")?;
    for form in [ScopeForm::Names, ScopeForm::Type] {
        let mut reader = Reader::new(text, form);
        if let Some(root) = production(&mut reader) {
            return Some((reader, root));
        }
    }
    None
}

fn whole_encoding(reader: &mut Reader) -> Option<Id> {
    let encoding = reader.encoding()?;
    // An optimizer names its copy of a function by adding a suffix such as `.constprop.0`.
    if let [] | [b'.', _, ..] = reader.peek() { Some(encoding) } else { None }
}

fn whole_name(reader: &mut Reader) -> Option<Id> {
    let name = reader.name()?;
    if reader.rest.is_empty() { Some(name) } else { None }
}

/// The arguments of the template instance that a symbol starts with, with packs expanded. The
/// instance may be a function or a type.
pub fn template_arguments(symbol: &str) -> Option<Vec<Shared>> {
    let (reader, name) = read(without_static_prefix(symbol), Reader::name)?;
    types::of_list(&reader.nodes, &[name], &[])?.first()?.template_arguments()
}

/// A struct or enum, by the name that the front end gives it in C, such as `_Z3BoxIiE`.
pub fn type_named(symbol: &str) -> Option<Shared> {
    let (reader, name) = read(symbol, whole_name)?;
    types::of_list(&reader.nodes, &[name], &[])?.pop()
}

/// What follows the mangled type at the start of `text`.
pub fn after_type(text: &str) -> Option<&str> {
    let mut reader = Reader::new(text, ScopeForm::Names);
    reader.any_type()?;
    Some(reader.rest)
}

/// Removes the prefix that `-rdc` adds to a `static` symbol. The prefix is `__nv_static_N_`, then N
/// characters, and then `_`.
pub fn without_static_prefix(symbol: &str) -> &str {
    if let Some(rest) = symbol.strip_prefix("__nv_static_")
        && let Some((length, rest)) = rest.split_once('_')
        && let Ok(length) = length.parse::<usize>()
        && let Some(own) = rest.get(length.saturating_add(1)..)
    {
        return own;
    }
    symbol
}
