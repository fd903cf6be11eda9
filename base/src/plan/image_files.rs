//! Names the files that hold compiled code after their sources.

use super::sources::Sources;
use crate::util::shell::harmless_name;
use std::collections::HashSet;
use warpsmith_model::Product;

/// Returns the name of each source's image, in the order of the sources.
pub(super) fn of(product: Product, sources: &Sources) -> Vec<String> {
    let mut names = Vec::new();
    let mut taken = HashSet::new();
    for (index, file) in sources.files.iter().enumerate() {
        // A stem never keeps a `-`, so it cannot clash with a name that the build makes up.
        let harmless = |c: char| if c.is_alphanumeric() || c == '.' { c } else { '_' };
        let mut stem: String = file.module.join(".").chars().map(harmless).take(50).collect();
        // Stems are compared in lower case, since some file systems ignore case.
        if !taken.insert(stem.to_lowercase()) {
            stem = format!("{stem}-{index}");
        }
        names.push(match product {
            Product::Fatbins => stem + ".fatbin",
            Product::LinkedFatbin => "linked.fatbin".into(),
            Product::PtxTexts => stem + ".ptx",
            // Linkers show an object's name in their errors.
            Product::Library | Product::LinkedLibrary => harmless_name(index, &file.name) + ".o",
        });
    }
    names
}
