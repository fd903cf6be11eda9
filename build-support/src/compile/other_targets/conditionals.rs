//! Reading the conditionals in the user's own sources, to find the targets for which a file's
//! declarations or code may differ.

use crate::compile::preprocess::{InputFile, OwnFiles};
use warpsmith_arch::Target;
use warpsmith_base::cache::{Cache, Fingerprint};
use warpsmith_base::plan::Unit;
use warpsmith_base::settings::Preprocessing;
use warpsmith_base::world::roots::Roots;
use warpsmith_cpp::conditionals::{Conditionals, Dependence, SIGNS};
use warpsmith_util::bytes;
use warpsmith_util::digest::{Digest, Key};

/// How a file's declarations may differ on the host, or on the targets that are not being built.
#[derive(Default)]
pub(crate) struct Differences {
    /// The targets that may declare more kernels or variables.
    pub may_declare_more: Vec<Target>,
    /// The targets that may include a header which none of the texts has.
    pub may_include_more: Vec<Target>,
    /// Whether the host may see other types in the declarations than a device does.
    pub host_may_differ: bool,
}

/// Finds which of the `possible` targets may differ from those that are built. It reads the
/// conditionals in the user's files from which `texts` were made.
pub(crate) fn differences(
    unit: &Unit,
    possible: &[Target],
    texts: &[&Fingerprint],
    roots: &Roots,
    cache: &Cache,
) -> Differences {
    let files = OwnFiles::of(texts).files;
    let built = unit.targets();
    let mut key = Key::new("conditionals").with(macros_of(unit));
    for InputFile { path, digest } in &files {
        key = key.with(path).with(digest);
    }
    let key = key.with_all([encode_targets(&built), encode_targets(possible)]).finish();
    if let Some([declare, include, host]) = cache.get(key).as_deref() {
        let (may_declare_more, may_include_more) =
            (decode_targets(declare), decode_targets(include));
        return Differences { may_declare_more, may_include_more, host_may_differ: *host == [1] };
    }

    let sources = read_sources(unit, &files, roots);
    let mut found = Differences::default();
    // Most files name no macro that depends on the target, and need not be parsed.
    if sources.iter().any(|(_, source)| names_a_target_macro(source)) {
        let conditionals = Conditionals::of(&sources);
        found = Differences {
            may_declare_more: conditionals.declarations.targets_to_ask(&built, possible),
            may_include_more: conditionals.unread_headers.targets_to_ask(&built, possible),
            host_may_differ: conditionals.host_may_differ,
        };
    }
    // The key has each file's digest from when it was preprocessed. If a file has been edited
    // since, the result does not match the key and must not be cached.
    let mut as_read = files.iter().zip(&sources[1..]);
    if as_read.all(|(file, (_, source))| Digest::of(source) == file.digest) {
        let declare = encode_targets(&found.may_declare_more);
        let include = encode_targets(&found.may_include_more);
        cache.put(key, &[declare.as_bytes(), include.as_bytes(), &[found.host_may_differ.into()]]);
    }
    found
}

/// The possible targets for which any code of the file, function bodies included, may differ from
/// that of the targets that it is built for.
pub(super) fn with_other_code(unit: &Unit, texts: &[&Fingerprint], roots: &Roots) -> Vec<Target> {
    let OwnFiles { files, uses_header_library } = OwnFiles::of(texts);
    let mut dependence = Dependence::of_code(&read_sources(unit, &files, roots));
    // A header library such as CUTLASS is too large to read and often tests the target, so any two
    // targets are assumed to differ.
    dependence.is_opaque |= uses_header_library;
    dependence.targets_to_ask(&unit.targets(), &unit.possible_targets)
}

/// Returns the path and content of each file. The list starts with one more source, which has an
/// empty path and defines the command line's macros.
fn read_sources<'f>(
    unit: &Unit,
    files: &[InputFile<'f>],
    roots: &Roots,
) -> Vec<(&'f str, Vec<u8>)> {
    let mut sources = vec![("", macros_of(unit).into_bytes())];
    for InputFile { path, .. } in files {
        sources.push((path, std::fs::read(roots.expand(path)).unwrap_or_default()));
    }
    sources
}

fn names_a_target_macro(source: &[u8]) -> bool {
    SIGNS.iter().any(|sign| bytes::contains(source, sign, sign.as_bytes()[1]))
}

/// The macros of the command line, as `#define` lines.
fn macros_of(unit: &Unit) -> String {
    let mut macros = String::new();
    for argument in &unit.flags.preprocessing {
        if let Preprocessing::Define(definition) = argument {
            macros += &format!("#define {}\n", definition.replacen('=', " ", 1));
        }
    }
    macros
}

fn encode_targets(targets: &[Target]) -> String {
    targets.iter().map(|target| format!("{target} ")).collect()
}

fn decode_targets(list: &[u8]) -> Vec<Target> {
    String::from_utf8_lossy(list).split(' ').flat_map(str::parse).collect()
}
