//! The generated modules, in which no two things may get one name.

use super::{docs, names};
use crate::metadata::Module;
use crate::util::error::{Error, Result};
use std::collections::BTreeMap;
use std::fmt::Write;

#[derive(Default)]
pub(super) struct Tree {
    pub code: String,
    /// What was given this module's name, as it was spelled. A file and a folder may share one.
    owner: Option<Owner>,
    /// The first thing that needed this module, in words.
    made_for: String,
    file: Option<String>,
    doc: String,
    children: BTreeMap<String, Tree>,
    constants: BTreeMap<String, String>,
}

#[derive(PartialEq)]
enum Owner {
    Path(String),
    Namespace,
}

impl Tree {
    pub fn add_file(&mut self, module: &Module) -> Result<&mut Self> {
        let mut node = self;
        let mut described = Vec::new();
        for part in &module.path {
            described.push(names::identifier(part));
            node = node.child(
                &described[described.len() - 1],
                Owner::Path(part.clone()),
                &module.source,
            )?;
        }
        if let Some(other) = node.file.replace(module.source.clone()) {
            return Err(clash(&other, &module.source, &described.join("::")));
        }
        node.doc = docs::of_file(module);
        Ok(node)
    }

    /// `item` is all that follows the constant's name.
    pub fn add_constant(
        &mut self,
        path: &[String],
        what: &str,
        source: &str,
        doc: &str,
        item: &str,
    ) -> Result<()> {
        let what = format!("{what} in {source}");
        let Some((name, namespaces)) = path.split_last() else { return Ok(()) };
        let node = namespaces
            .iter()
            .try_fold(self, |node, namespace| node.child(namespace, Owner::Namespace, &what))?;
        if let Some(other) = node.constants.insert(name.clone(), what.clone()) {
            return Err(
                clash(&other, &what, name).help("`instantiate_as` can name a template instance")
            );
        }
        let _ = writeln!(node.code, "#[doc = {doc:?}]\npub const {name}{item}");
        Ok(())
    }

    fn child(&mut self, name: &str, owner: Owner, what: &str) -> Result<&mut Self> {
        let child = self.children.entry(name.to_owned()).or_default();
        match &child.owner {
            Some(known) if *known != owner => return Err(clash(&child.made_for, what, name)),
            Some(_) => {}
            None => (child.owner, child.made_for) = (Some(owner), what.to_owned()),
        }
        Ok(child)
    }

    pub fn render(&self) -> String {
        let mut text = self.code.clone();
        for (name, child) in &self.children {
            let fallback = if child.owner == Some(Owner::Namespace) {
                "A C++ namespace."
            } else {
                "A folder of CUDA files."
            };
            let doc = if child.doc.is_empty() { fallback } else { &child.doc };
            let _ = writeln!(
                text,
                "#[doc = {doc:?}]\npub mod {name} {{\nuse super::{{__ws, __ws_tables}};\n{}}}",
                child.render()
            );
        }
        text
    }
}

fn clash(first: &str, second: &str, name: &str) -> Error {
    Error::input(format!("{first} and {second} would both be named `{name}` in Rust"))
        .help("rename one of them")
}
