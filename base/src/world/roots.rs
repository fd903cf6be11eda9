//! Converts between absolute paths and short ones, which are the same in every checkout and target
//! folder. Cache keys, snapshots and messages use the short paths.

use crate::util::error::{Error, Result};
use crate::util::paths::{comparable, tidy};
use crate::world::environment::Environment;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

/// Stands for Cargo's `OUT_DIR` in a shortened path.
pub const OUT_DIR_MARK: &str = "[OUT_DIR]";

/// The two folders whose place differs between otherwise equal builds: the crate's and `OUT_DIR`.
pub struct Roots {
    pub of_crate: PathBuf,
    pub out_dir: PathBuf,
    /// How paths are shortened, in order of precedence. `OUT_DIR` comes first, since it usually
    /// lies inside the crate's folder.
    pub replacements: [Replacement; 2],
}

/// Shortens the paths in one folder.
pub struct Replacement {
    /// The folder's absolute path, with a final separator.
    pub prefix: String,
    /// What a short path has in place of `prefix`.
    pub short: String,
}

impl Replacement {
    fn new(folder: &Path, short: String) -> Result<Self> {
        let folder = as_text(folder)?.trim_end_matches(MAIN_SEPARATOR);
        Ok(Self { prefix: format!("{folder}{MAIN_SEPARATOR}"), short })
    }
}

impl Roots {
    pub fn new(env: &Environment) -> Result<Self> {
        let out_dir = env.unwatched("OUT_DIR").ok_or_else(|| {
            Error::input("OUT_DIR is not set")
                .help("call warpsmith-build from a build script, which Cargo runs")
        })?;
        let of_crate = tidy(&env.working_folder());
        let out_dir = tidy(&of_crate.join(out_dir));
        let replacements = [
            Replacement::new(&out_dir, format!("{OUT_DIR_MARK}/"))?,
            Replacement::new(&of_crate, String::new())?,
        ];
        Ok(Self { of_crate, out_dir, replacements })
    }

    /// Whether the crate is a copy that Cargo took from a registry, from git or from a vendored
    /// folder.
    pub fn is_fetched(&self) -> bool {
        // Cargo marks a git checkout at its top, which may lie above the crate.
        self.of_crate.ancestors().any(|folder| folder.join(".cargo-ok").is_file())
            || self.of_crate.join(".cargo-checksum.json").is_file()
    }

    /// Makes a user's path absolute. Links and `..` are left alone.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        tidy(&self.of_crate.join(path))
    }

    /// Makes a path in the crate relative, and starts one in `OUT_DIR` with [`OUT_DIR_MARK`]. Other
    /// paths stay as they are.
    pub fn shorten(&self, path: &str) -> String {
        let compared = comparable(path);
        for Replacement { prefix, short } in &self.replacements {
            let prefix = &*comparable(prefix);
            if compared.starts_with(prefix) {
                let rest = &path[prefix.len()..];
                let rest = if cfg!(windows) { &rest.replace('\\', "/") } else { rest };
                return format!("{short}{}", rest.trim_start_matches('/'));
            }
            if compared == prefix[..prefix.len() - 1] {
                return format!("{short}.");
            }
        }
        path.to_owned()
    }

    /// Shortens every path in a compiler's message.
    pub fn shorten_within(&self, message: &str) -> String {
        let mut message = message.to_owned();
        for Replacement { prefix, short } in &self.replacements {
            // The prefix of a crate at `/` would match every separator.
            if prefix.len() == 1 {
                continue;
            }
            let (mut shortened, mut copied) = (String::new(), 0);
            for (start, _) in comparable(&message).match_indices(&*comparable(prefix)) {
                shortened.extend([&message[copied..start], short]);
                copied = start + prefix.len();
            }
            message = shortened + &message[copied..];
        }
        message
    }

    /// Turns a path from [`shorten`](Self::shorten) back into an absolute one.
    pub fn expand(&self, short: &str) -> PathBuf {
        match short.strip_prefix(OUT_DIR_MARK).and_then(|rest| rest.strip_prefix('/')) {
            Some(rest) => self.out_dir.join(rest),
            None => self.of_crate.join(short),
        }
    }
}

/// Returns a path as one line of Unicode text, or an error if it is not one. The response files and
/// sources through which paths reach the compiler can carry nothing else.
pub fn as_text(path: &Path) -> Result<&str> {
    let refuse = |why| {
        Error::input(format!("the path {path:?} {why}, so it cannot be given to nvcc; rename it"))
    };
    match path.to_str() {
        None => Err(refuse("is not valid Unicode")),
        Some(text) if text.contains(['\n', '\r', '\0']) => {
            Err(refuse("has a line break or NUL in it"))
        }
        Some(text) => Ok(text),
    }
}
