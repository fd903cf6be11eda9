//! Imports run one way, as `docs/architecture.md` says.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// A module's path in its crate. The root's is empty.
type Module = Vec<String>;

/// For each file of a crate, the other files that it names. Declaring a module does not count.
struct Imports(BTreeMap<Module, BTreeSet<Module>>);

impl Imports {
    fn of_crate(sources: &str) -> Self {
        let mut files = BTreeMap::new();
        read_modules(
            &Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(sources),
            &[],
            &mut files,
        );
        Self::of(&files)
    }

    fn of(files: &BTreeMap<Module, String>) -> Self {
        let mut imports = BTreeMap::new();
        for (module, text) in files {
            let mut paths = Vec::new();
            find_paths(text.parse().unwrap(), module, &mut paths);
            let mut named = BTreeSet::new();
            for mut path in paths {
                while !files.contains_key(&path) {
                    path.pop();
                }
                if path != *module {
                    named.insert(path);
                }
            }
            imports.insert(module.clone(), named);
        }
        Self(imports)
    }

    /// Some files that import each other in a circle.
    fn circle(&self) -> Option<Vec<String>> {
        // Whatever imports nothing that is left is in no circle.
        let mut left = self.0.clone();
        while let Some(leaf) =
            left.keys().find(|file| left[*file].iter().all(|other| !left.contains_key(other)))
        {
            left.remove(&leaf.clone());
        }
        let mut walk = vec![left.keys().next()?];
        loop {
            let next = left[walk[walk.len() - 1]].iter().find(|other| left.contains_key(*other))?;
            if let Some(start) = walk.iter().position(|seen| *seen == next) {
                return Some(walk[start..].iter().map(|file| file.join("::")).collect());
            }
            walk.push(next);
        }
    }
}

fn read_modules(folder: &Path, parent: &[String], files: &mut BTreeMap<Module, String>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let is_parent = ["lib", "mod"].contains(&name);
        let module = if is_parent { parent.to_vec() } else { [parent, &[name.into()]].concat() };
        if path.is_dir() {
            read_modules(&path, &module, files);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.insert(module, fs::read_to_string(path).unwrap());
        }
    }
}

fn is_punct(token: Option<&TokenTree>, expected: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == expected)
}

/// Adds every path in the tokens, as from the crate's root. One that starts with a name of another
/// crate or of a type is taken as inside `module`, where it names no file.
fn find_paths(tokens: TokenStream, module: &[String], paths: &mut Vec<Module>) {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let before = |at: usize, steps: usize| tokens.get(at.wrapping_sub(steps));
    for (at, token) in tokens.iter().enumerate() {
        let follows_path = is_punct(before(at, 1), ':') && is_punct(before(at, 2), ':');
        match token {
            _ if follows_path => {}
            TokenTree::Group(group) => match (before(at, 2), before(at, 1)) {
                (Some(TokenTree::Ident(keyword)), Some(name)) if keyword == "mod" => {
                    find_paths(group.stream(), &[module, &[name.to_string()]].concat(), paths);
                }
                _ => find_paths(group.stream(), module, paths),
            },
            // `$crate` is what a macro's user imports.
            TokenTree::Ident(_) if is_punct(before(at, 1), '$') => {}
            TokenTree::Ident(_)
                if is_punct(tokens.get(at + 1), ':') && is_punct(tokens.get(at + 2), ':') =>
            {
                follow(&tokens[at..], module.to_vec(), paths);
            }
            _ => {}
        }
    }
}

/// Reads one path, or a tree of them as in `use`.
fn follow(tokens: &[TokenTree], mut path: Module, paths: &mut Vec<Module>) {
    match tokens.first() {
        Some(TokenTree::Ident(name)) if name == "crate" => path.clear(),
        Some(TokenTree::Ident(name)) if name == "super" => drop(path.pop()),
        Some(TokenTree::Ident(name)) if name != "self" => path.push(name.to_string()),
        Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Brace => {
            let inner: Vec<TokenTree> = group.stream().into_iter().collect();
            for branch in
                inner.split(|token| is_punct(Some(token), ',')).filter(|it| !it.is_empty())
            {
                follow(branch, path.clone(), paths);
            }
            return;
        }
        _ => {}
    }
    if is_punct(tokens.get(1), ':') && is_punct(tokens.get(2), ':') {
        follow(&tokens[3..], path, paths);
    } else {
        paths.push(path);
    }
}

#[test]
fn no_layer_of_the_build_imports_one_above_it() {
    let (_, page) =
        manual_tests::PAGES.iter().find(|(path, _)| path.ends_with("architecture.md")).unwrap();
    let table = page.split("| Layer |").nth(1).unwrap().split("\n\n").next().unwrap();
    let layers: Vec<&str> = table.lines().filter_map(|row| row.split('`').nth(1)).collect();

    let Imports(mut imports) = Imports::of_crate("build-support/src");
    let Imports(mut of_base) = Imports::of_crate("base/src");
    // The root of `base` only declares its modules.
    of_base.remove(&Module::new());
    imports.extend(of_base);
    // The root and the property tests lie above every layer.
    let depth = |module: &Module| match module.first() {
        Some(top) if top != "properties" => {
            let listed = layers.iter().position(|layer| layer == top);
            1 + listed.unwrap_or_else(|| panic!("docs/architecture.md has no layer `{top}`"))
        }
        _ => 0,
    };
    for (file, named) in &imports {
        for other in named {
            assert!(depth(other) >= depth(file), "{file:?} imports {other:?}, which is above it");
        }
    }
    assert!(
        layers.iter().all(|layer| imports.contains_key(&vec![layer.to_string()])),
        "{layers:?}"
    );
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    for sources in manual_tests::LIBRARY_SOURCES {
        assert_eq!(Imports::of_crate(sources).circle(), None, "in {sources}");
    }
}

#[test]
fn a_circle_is_found_however_it_is_spelled() {
    let circle = |of_inner: &str| {
        let files = [
            ("", "pub use a::A;"),
            ("a", "use crate::b::{self, inner::I};"),
            ("b", ""),
            ("b/inner", of_inner),
        ];
        let module = |name: &str| name.split_terminator('/').map(str::to_owned).collect();
        Imports::of(&files.map(|(name, text)| (module(name), text.to_owned())).into()).circle()
    };
    for text in [
        "use crate::a::A;",
        "use crate::{b, a::{A, B}};",
        "use crate::A;",
        "fn f(x: super::super::a::A) {}",
        "fn f() { println!(\"{}\", crate::a::g::<u8>()); }",
        "mod tests { use super::super::super::a; }",
    ] {
        assert!(circle(text).is_some_and(|files| files.contains(&"b::inner".into())), "{text}");
    }
    for text in
        ["/// [`crate::a`]\nuse super::B;", "mod tests { use super::*; }", "use other::a::A;"]
    {
        assert_eq!(circle(text), None, "{text}");
    }
}
