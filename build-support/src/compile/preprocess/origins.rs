//! Telling a user's own sources from those of the system, the toolkit and header libraries.

use super::preprocessor::Preprocessor;
use warpsmith_base::cache::Fingerprint;
use warpsmith_cpp::preprocessed;
use warpsmith_util::digest::Digest;
use warpsmith_util::lists::sorted;

/// The folder name of each header library, and a file by which a copy of it is recognized. Even a
/// vendored copy does not count as the user's code, since these libraries are large and their
/// kernels are templates.
const HEADER_LIBRARIES: [(&str, &str); 5] = [
    ("cutlass/", "cutlass.h"),
    ("cute/", "config.hpp"),
    ("cub/", "config.cuh"),
    ("thrust/", "detail/config.h"),
    ("cuda/", "__cccl_config"),
];

/// A file that the preprocessor read.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct InputFile<'a> {
    /// Its shortened path.
    pub path: &'a str,
    /// The digest of its content when it was read.
    pub digest: Digest,
}

/// The user's own files among the inputs of some texts.
pub(crate) struct OwnFiles<'a> {
    /// Sorted by path.
    pub files: Vec<InputFile<'a>>,
    /// Whether the files of a header library were left out.
    pub uses_header_library: bool,
}

impl<'a> OwnFiles<'a> {
    pub fn of(fingerprints: &[&'a Fingerprint]) -> Self {
        let mut files = Vec::new();
        for fingerprint in fingerprints {
            for (path, digest) in &fingerprint.own_inputs.files {
                files.push(InputFile { path, digest: *digest });
            }
        }
        let mut files = sorted(files);
        let mut library_folders = Vec::new();
        for file in &files {
            for (name, known_file) in HEADER_LIBRARIES {
                if let Some(folder) = file.path.strip_suffix(known_file)
                    && folder.ends_with(name)
                {
                    library_folders.push(folder);
                }
            }
        }
        files.retain(|file| !library_folders.iter().any(|folder| file.path.starts_with(folder)));
        Self { files, uses_header_library: !library_folders.is_empty() }
    }
}

/// A preprocessed text, divided by where its lines come from.
pub(crate) struct SplitText {
    /// The lines of system headers and header libraries.
    pub libraries: Vec<u8>,
    pub own: Vec<u8>,
}

impl Preprocessor<'_> {
    /// Whether a path in a line marker is that of a header of the toolkit or of the host compiler.
    pub fn is_system_header(&self, fingerprint: &Fingerprint, path: &str) -> bool {
        fingerprint.system_inputs.system_files.contains_key(path)
            || self.compiler.toolkit.has_header(&self.roots.expand(path))
    }

    /// Returns a test for whether a path is that of a system header or of a header library's file.
    pub fn library_test<'f>(&'f self, fingerprint: &'f Fingerprint) -> impl Fn(&str) -> bool + 'f {
        let own_files = OwnFiles::of(&[fingerprint]).files;
        let outside_the_system = &fingerprint.own_inputs;
        move |path| {
            let short = self.roots.shorten(path);
            let is_own = own_files.binary_search_by(|file| file.path.cmp(&short)).is_ok();
            self.is_system_header(fingerprint, path)
                || (outside_the_system.files.contains_key(&short) && !is_own)
        }
    }

    pub fn split(&self, text: &[u8], fingerprint: &Fingerprint) -> SplitText {
        let [libraries, own] = preprocessed::split(text, &self.library_test(fingerprint));
        SplitText { libraries, own }
    }
}
