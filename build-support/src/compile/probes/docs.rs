//! Reading the `///` comments of the items that a file's bindings have.
//!
//! No compiled result depends on a comment, so they are read from the sources in every build.

use crate::compile::preprocess::{InputFile, OwnFiles};
use std::collections::{BTreeMap, HashMap, HashSet};
use warpsmith_base::cache::{Cache, Fingerprint};
use warpsmith_base::world::roots::Roots;
use warpsmith_cpp::mangled::names::doc_key;
use warpsmith_cpp::scan::comments;
use warpsmith_model::Module;
use warpsmith_util::bytes;
use warpsmith_util::digest::{Digest, Key};

/// Returns the comments on the module's items, by C++ name. They are read from the user's files
/// from which `texts` were made.
pub(crate) fn of_module(
    module: &Module,
    texts: &[&Fingerprint],
    roots: &Roots,
    cache: &Cache,
) -> BTreeMap<String, String> {
    // A name has `None` if two of its declarations have different comments.
    let mut by_name: HashMap<String, Option<String>> = HashMap::new();
    for file in &OwnFiles::of(texts).files {
        for (name, comment) in comments_in(file, roots, cache) {
            let agreed = by_name.entry(name).or_insert(Some(comment.clone()));
            if *agreed != Some(comment) {
                *agreed = None;
            }
        }
    }
    let mut docs = BTreeMap::new();
    if by_name.is_empty() {
        return docs;
    }
    let items = item_names(module);
    for (name, comment) in by_name {
        // The comment of a field or an enumerator is kept if its type is an item.
        let owner = name.rsplit_once("::").map_or("", |(owner, _)| owner);
        if let Some(comment) = comment
            && (items.contains(&name) || items.contains(owner))
        {
            docs.insert(name, comment);
        }
    }
    docs
}

fn item_names(module: &Module) -> HashSet<String> {
    let mut names = HashSet::new();
    for kernel in module.all_kernels() {
        names.insert(doc_key(&kernel.name));
    }
    for variable in &module.variables {
        names.insert(doc_key(&variable.name));
    }
    for function in &module.functions {
        names.insert(doc_key(&function.qualified));
    }
    for constant in &module.constants {
        names.insert(doc_key(&constant.expression));
    }
    for name in module.types.keys() {
        names.insert(doc_key(name));
    }
    names
}

/// The name and the comment of each declaration in a file that has a comment.
fn comments_in(file: &InputFile, roots: &Roots, cache: &Cache) -> Vec<(String, String)> {
    let source = std::fs::read(roots.expand(file.path)).unwrap_or_default();
    if !bytes::contains(&source, "///", b'/') {
        return Vec::new();
    }
    let key = Key::new("comments").with(file.digest).finish();
    if let Some(entry) = cache.get(key) {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let pairs = entry.as_chunks().0;
        return pairs.iter().map(|[name, comment]| (text(name), text(comment))).collect();
    }
    let found = comments::of(&source);
    // The key has the file's digest from when it was preprocessed. If the file has been edited
    // since, the comments do not match the key and must not be cached.
    if Digest::of(&source) == file.digest {
        let mut entry = Vec::new();
        for (name, comment) in &found {
            entry.extend_from_slice(&[name.as_bytes(), comment.as_bytes()]);
        }
        cache.put(key, &entry);
    }
    found
}
