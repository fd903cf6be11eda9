//! Sets up the environment that MSVC needs, as a Developer Prompt would.

use crate::util::paths::comparable;
use crate::world::environment::Environment;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

type Variables = Vec<(OsString, OsString)>;

/// An installed MSVC.
#[derive(Clone, Default)]
pub(super) struct Msvc {
    /// The folder of `cl.exe`, which is `bin/HOST/TARGET` in its toolset's folder.
    pub folder: Option<PathBuf>,
    /// The variables to set for it, in addition to the build's own.
    pub variables: Variables,
    /// Whether that environment is all that it needs, so that nvcc need not run `vcvars64.bat`.
    pub is_set_up: bool,
}

impl Msvc {
    /// The MSVC that Cargo and the `cc` crate use for a target.
    pub fn find(target: &str) -> Self {
        let Some(cl) = cc::windows_registry::find_tool(target, "cl.exe") else {
            return Self::default();
        };
        let mut variables = Vec::new();
        for (name, value) in cl.get_envs() {
            variables.push((name.to_owned(), value.to_owned()));
        }
        Self { folder: cl.path().parent().map(Path::to_owned), variables, is_set_up: true }
    }

    /// The MSVC that a user named by its program or folder. It gets its own programs and headers in
    /// place of this one's, and keeps those of the Windows SDK, which serves every toolset.
    pub fn replaced_by(self, named: &Path, env: &Environment) -> Self {
        let folder = if named.is_dir() { named } else { named.parent().unwrap_or(named) };
        let (Some(old), Some(new)) = (self.folder.as_deref().and_then(toolset), toolset(folder))
        else {
            // nvcc sets up the rest, but even with `-ccbin` it looks for cl.exe on `PATH`.
            let path = list_with(folder, env.folders("PATH"), None);
            let variables = vec![("PATH".into(), path)];
            return Self { folder: Some(folder.to_owned()), variables, is_set_up: false };
        };
        let mut variables = Vec::new();
        for (name, first) in [("PATH", folder), ("INCLUDE", &new.join("include"))] {
            variables.push((name.into(), list_with(first, self.folders(name, env), Some(old))));
        }
        Self { folder: Some(folder.to_owned()), variables, is_set_up: true }
    }

    /// The folders that cl.exe searches for headers after those that its arguments name. There are
    /// none if nvcc may still add some.
    pub fn header_folders(&self, env: &Environment) -> Vec<PathBuf> {
        if self.is_set_up { self.folders("INCLUDE", env) } else { Vec::new() }
    }

    fn folders(&self, variable: &str, env: &Environment) -> Vec<PathBuf> {
        let mut folders = match self.variables.iter().find(|(name, _)| name == variable) {
            Some((_, list)) => std::env::split_paths(list).collect(),
            None => env.folders(variable),
        };
        folders.retain(|folder| folder != Path::new(""));
        folders
    }
}

/// The toolset that has a folder of programs, if it is laid out as Visual Studio's are.
fn toolset(programs: &Path) -> Option<&Path> {
    programs.ancestors().nth(3).filter(|toolset| toolset.join("include").is_dir())
}

/// The value of a variable like `PATH`: the folder `first`, and the `others` outside `left_out`.
fn list_with(first: &Path, mut others: Vec<PathBuf>, left_out: Option<&Path>) -> OsString {
    if let Some(left_out) = left_out {
        let prefix = comparable(&left_out.join("").to_string_lossy()).into_owned();
        others.retain(|folder| !comparable(&folder.to_string_lossy()).starts_with(&prefix));
    }
    others.insert(0, first.to_owned());
    std::env::join_paths(others).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::world::files::write_if_changed;

    #[test]
    fn a_named_msvc_gets_its_own_headers_and_none_of_the_one_that_was_found() {
        let root = tempfile::tempdir().unwrap();
        let path = |name: &str| root.path().join(name);
        for file in ["new/include/vector", "old/include/vector", "old/bin/Hostx64/x64/cl.exe"] {
            write_if_changed(&path(file), "").unwrap();
        }
        let headers = ["new/include", "new/atlmfc/include", "sdk/ucrt"].map(path);
        let include = vec![("INCLUDE".into(), std::env::join_paths(headers).unwrap())];
        let folder = Some(path("new/bin/Hostx64/x64"));

        // A Developer Prompt has the variables already, and the `cc` crate then adds none.
        for (variables, inherited) in [(include.clone(), Vec::new()), (Vec::new(), include)] {
            let found = Msvc { folder: folder.clone(), variables, is_set_up: true };
            let env = Environment::from_pairs(inherited);
            for named in ["old/bin/Hostx64/x64", "old/bin/Hostx64/x64/cl.exe"] {
                let chosen = found.clone().replaced_by(&path(named), &env);
                assert_eq!(chosen.header_folders(&env), ["old/include", "sdk/ucrt"].map(path));
                assert_eq!(chosen.folders("PATH", &env), [path("old/bin/Hostx64/x64")]);
            }
            let unusual = found.replaced_by(&path("sdk/cl.exe"), &env);
            assert!(!unusual.is_set_up && unusual.header_folders(&env).is_empty());
            assert_eq!(unusual.variables, [("PATH".into(), path("sdk").into())]);
        }
    }
}
