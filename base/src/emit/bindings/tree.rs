//! The tree of public modules in the bindings. It makes sure that no two items get the same name.

use super::{docs, names};
use crate::util::error::{Error, Result};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Write;
use warpsmith_model::Module;
use warpsmith_util::lists::sorted;

/// One generated module, with the modules inside it.
#[derive(Default)]
pub(super) struct Tree {
    /// The module's items, other than its child modules.
    pub code: String,
    /// What the module is named after: a path or a C++ namespace. Two files or items may share the
    /// module only if they agree on this.
    owner: Option<Owner>,
    /// The first file or item that needed this module, in words for a message.
    made_for: String,
    /// The source file whose items the module holds.
    file: Option<String>,
    doc: String,
    children: HashMap<String, Tree>,
    /// The names that are taken in Rust's namespace of values, each with what it stands for.
    values: BTreeMap<String, String>,
    /// The names that are taken in Rust's namespace of types, other than by `children`.
    types: BTreeSet<String>,
    /// In the root, the module path of each source file.
    files: HashMap<String, Vec<String>>,
}

/// A `pub const` for a kernel or variable, without its name.
pub(super) struct Constant {
    /// What the constant stands for, in words for a message.
    pub what: String,
    pub doc: String,
    /// All the code that follows the name.
    pub rest: String,
}

/// Which of Rust's namespaces an item's name occupies.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ItemKind {
    /// A module, or a struct with named fields.
    Type,
    /// A constant or function.
    Value,
    /// A tuple struct, whose name is also its constructor.
    TypeAndValue,
}

#[derive(PartialEq)]
enum Owner {
    /// A folder or file stem, as it is spelled on disk. A file and a folder that are spelled alike
    /// share one module.
    Path(String),
    /// A C++ namespace.
    Namespace,
}

/// The Rust path of a source file's module.
fn module_path(module: &Module) -> Vec<String> {
    module.path.iter().map(|component| names::identifier(component)).collect()
}

impl Tree {
    /// Adds the module for a source file, and returns it. Fails if its name is taken.
    pub fn add_file(&mut self, module: &Module) -> Result<&mut Self> {
        let path = module_path(module);
        self.files.insert(module.source.clone(), path.clone());
        let mut node = self;
        for (name, spelled) in path.iter().zip(&module.path) {
            node = node.child(name, Owner::Path(spelled.clone()), &module.source)?;
        }
        if let Some(other) = node.file.replace(module.source.clone()) {
            return Err(clash(&other, &module.source, &path.join("::")));
        }
        node.doc = docs::of_file(module);
        Ok(node)
    }

    /// Adds the modules for the files of a static library. Two such files may have the same stem,
    /// as `a.c` and `a.cu` do, and the later one then gets `_` appended.
    pub fn add_library_files(&mut self, modules: &[Module]) {
        let mut taken = BTreeSet::new();
        for module in modules {
            let mut path = module_path(module);
            while !taken.insert(path.join("::"))
                && let Some(stem) = path.last_mut()
            {
                stem.push('_');
            }
            self.files.insert(module.source.clone(), path);
            self.file(module).doc = docs::of_library_file(module);
        }
    }

    /// Returns the module of a file that has been added.
    pub fn file(&mut self, module: &Module) -> &mut Self {
        let path = self.files.get(&module.source).cloned().unwrap_or_default();
        let mut node = self;
        for name in path {
            node = node.children.entry(name).or_default();
        }
        node
    }

    /// Returns the child module for a C++ namespace. If something else has its name, `_` is
    /// appended until the name is free.
    pub fn free_namespace(&mut self, mut name: String) -> &mut Self {
        let is_other = |child: &Self| child.owner != Some(Owner::Namespace);
        while self.types.contains(&name) || self.children.get(&name).is_some_and(is_other) {
            name.push('_');
        }
        let child = self.children.entry(name).or_default();
        child.owner = Some(Owner::Namespace);
        child
    }

    /// Reserves a name for an item and returns it, with `_` appended until it is free.
    pub fn claim(&mut self, mut name: String, kind: ItemKind) -> String {
        let is_type = kind != ItemKind::Value;
        let is_value = kind != ItemKind::Type;
        while is_type && (self.types.contains(&name) || self.children.contains_key(&name))
            || is_value && self.values.contains_key(&name)
        {
            name.push('_');
        }
        if is_type {
            self.types.insert(name.clone());
        }
        if is_value {
            self.values.insert(name.clone(), String::new());
        }
        name
    }

    /// Adds a constant at `path`, whose leading names are C++ namespaces. Fails if its name is
    /// taken.
    pub fn add_constant(&mut self, path: &[String], constant: &Constant) -> Result<()> {
        let Constant { what, doc, rest } = constant;
        let Some((name, namespaces)) = path.split_last() else { return Ok(()) };
        let node = self.namespace(namespaces, what)?;
        if let Some(other) = node.values.insert(name.clone(), what.clone()) {
            return Err(
                clash(&other, what, name).help("`instantiate_as` can name a template instance")
            );
        }
        let _ = writeln!(node.code, "#[doc = {doc:?}]\npub const {name}{rest}");
        Ok(())
    }

    /// Adds a constant at `path`, with `_` appended to its name until that is free. Returns the
    /// path that it got.
    pub fn add_where_free(
        &mut self,
        mut path: Vec<String>,
        constant: &Constant,
    ) -> Result<Vec<String>> {
        if let Some((name, namespaces)) = path.split_last_mut() {
            let node = self.namespace(namespaces, &constant.what)?;
            while node.values.contains_key(name) {
                name.push('_');
            }
        }
        self.add_constant(&path, constant)?;
        Ok(path)
    }

    /// Returns the module for nested C++ namespaces. `what` names the item that needs it.
    fn namespace(&mut self, path: &[String], what: &str) -> Result<&mut Self> {
        let mut node = self;
        for name in path {
            node = node.child(name, Owner::Namespace, what)?;
        }
        Ok(node)
    }

    /// Returns the child module `name`, which is added if it is new. Fails if it has another owner.
    fn child(&mut self, name: &str, owner: Owner, what: &str) -> Result<&mut Self> {
        let child = self.children.entry(name.to_owned()).or_default();
        match &child.owner {
            Some(known) if *known != owner => return Err(clash(&child.made_for, what, name)),
            Some(_) => {}
            None => {
                child.owner = Some(owner);
                child.made_for = what.to_owned();
            }
        }
        Ok(child)
    }

    /// Writes the module's items, and then its child modules in order of their names.
    pub fn render(&self) -> String {
        let mut text = self.code.clone();
        for name in sorted(self.children.keys().map(String::as_str)) {
            let child = &self.children[name];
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
