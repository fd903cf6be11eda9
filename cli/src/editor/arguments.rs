//! Translates a file's nvcc arguments into a command for clangd.
//!
//! clang reads the file as host code, but with the macros of a device compile. It then checks
//! device code without needing to know the target, so any clangd serves any toolkit and GPU.

use crate::environment;
use cargo_warpsmith::error::{Error, Result};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use warpsmith_arch::Target;
use warpsmith_build::internal::{DryRun, Recipe, managed_folder, real_path, write_if_changed};
use warpsmith_cpp::preprocessed::parse_verbose;
use warpsmith_util::digest::Digest;

/// The header that each command includes first, in place of clang's own CUDA headers.
const PRELUDE: &str = include_str!("prelude.h");
/// The capabilities that every clang from 16 on knows. clang refuses a command with one that it
/// does not know, so no other is passed to it.
const KNOWN_TO_CLANG: [u32; 14] = [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90];

const FOR_CUDA: [&str; 13] = [
    "-xcuda",
    "--cuda-host-only",
    "-nocudainc",
    "-nocudalib",
    "--no-cuda-version-check",
    // The prelude causes harmless errors, which must not use up clang's limit.
    "-ferror-limit=0",
    "-Xclang",
    "-fcuda-allow-variadic-functions",
    "-D__NV_NO_HOST_COMPILER_CHECK=1",
    "-Wno-unknown-cuda-version",
    "-Wno-unknown-attributes",
    "-Wno-ignored-attributes",
    // Narrowing is an error to clang, but only a warning to nvcc.
    "-Wno-c++11-narrowing",
];

pub struct Translator {
    /// Where [`PRELUDE`] was written.
    prelude: PathBuf,
    /// The results of [`Self::toolkit_arguments`], by the command of their dry run. Most files
    /// share one.
    of_toolkit: HashMap<Vec<String>, Vec<String>>,
}

fn text(path: &Path) -> String {
    path.display().to_string()
}

impl Translator {
    pub fn new() -> Result<Self> {
        let toolkits = managed_folder(&environment::of_shell()).ok_or_else(|| {
            Error::new("there is no home folder to keep clangd's header in")
                .help("set HOME or XDG_DATA_HOME to an absolute path")
        })?;
        // The prelude lies outside `target`, so that it outlives `cargo clean`.
        let folder = toolkits.with_file_name("clangd");
        let prelude =
            folder.join(format!("cuda-{:.16}.h", Digest::of(PRELUDE.as_bytes()).to_string()));
        write_if_changed(&prelude, PRELUDE)?;
        Ok(Self { prelude, of_toolkit: HashMap::new() })
    }

    /// The command with which clangd should read a file.
    pub fn for_clang(&mut self, recipe: &Recipe, target: Option<Target>) -> Result<Vec<String>> {
        let of_toolkit = self.toolkit_arguments(recipe, target)?;
        let mut arguments = Vec::new();
        if recipe.has_host_code && recipe.path.extension().is_some_and(|ending| ending == "c") {
            // A C file gets only the include folders, without those of the C++ library.
            let is_for_c =
                |argument: &String| argument.starts_with("-i") && !argument.contains("c++");
            arguments.extend(["clang".into(), "-xc".into()]);
            arguments.extend(of_toolkit.into_iter().filter(is_for_c));
        } else {
            arguments.push("clang++".into());
            arguments.extend(FOR_CUDA.map(String::from));
            if let Some(number) = target.map(|target| target.capability.number())
                && KNOWN_TO_CLANG.contains(&number)
            {
                arguments.push(format!("--cuda-gpu-arch=sm_{number}"));
            }
            if let Some(root) = recipe.nvcc.ancestors().nth(2) {
                arguments.push(format!("--cuda-path={}", root.display()));
            }
            arguments.extend(of_toolkit);
            arguments.extend(["-include".into(), text(&self.prelude)]);
        }
        arguments.extend(recipe.preprocessing.iter().cloned());
        arguments.extend(["-c".into(), text(&recipe.path)]);
        Ok(arguments)
    }

    /// The C++ standard, macros and include folders that nvcc gives the host compiler's
    /// preprocessor, followed by that compiler's own folders.
    fn toolkit_arguments(
        &mut self,
        recipe: &Recipe,
        target: Option<Target>,
    ) -> Result<Vec<String>> {
        let mut dry_run =
            vec![text(&recipe.nvcc), "--dryrun".into(), "-ptx".into(), "file.cu".into()];
        dry_run.extend(
            target.map(|target| format!("-gencode=arch=compute_{target},code=compute_{target}")),
        );
        dry_run.extend(recipe.host_arguments.iter().cloned());
        dry_run.extend(recipe.flags.iter().cloned());
        if !self.of_toolkit.contains_key(&dry_run) {
            let (compiler, given) = preprocessor_of(&dry_run, &recipe.variables)?;
            let mut arguments = language_arguments(&given);
            if recipe.msvc_headers.is_empty() {
                arguments.extend(system_folders(&compiler));
            }
            // Some of clang's own headers replace those of MSVC, so they must come first.
            for folder in &recipe.msvc_headers {
                arguments.push(format!("-idirafter{folder}"));
            }
            self.of_toolkit.insert(dry_run.clone(), arguments);
        }
        Ok(self.of_toolkit[&dry_run].clone())
    }
}

/// Runs nvcc's dry run, and returns the program and the arguments of its preprocessing step.
fn preprocessor_of(dry_run: &[String], variables: &[String]) -> Result<(String, Vec<String>)> {
    let mut nvcc = Command::new(&dry_run[0]);
    // The recipe's flags already include the contents of these two variables.
    nvcc.args(&dry_run[1..]).env_remove("NVCC_PREPEND_FLAGS").env_remove("NVCC_APPEND_FLAGS");
    nvcc.envs(variables.iter().filter_map(|variable| variable.split_once('=')));
    let finished = nvcc.output().map_err(Error::io("run", dry_run[0].as_ref()))?;
    // nvcc prints its steps to stderr on Linux, and to stdout on Windows.
    let printed = [finished.stdout, finished.stderr].concat();
    let said = String::from_utf8_lossy(&printed);
    let commands = DryRun::parse(&said).commands;
    let preprocesses = |command: &&Vec<String>| command.iter().any(|argument| argument == "-E");
    match commands.iter().find(preprocesses).map(Vec::as_slice) {
        Some([compiler, arguments @ ..]) => Ok((compiler.clone(), arguments.to_vec())),
        _ => Err(Error::new(format!("nvcc does not say how it would compile: {}", said.trim()))
            .help("choose a --target that this toolkit has")),
    }
}

/// Picks the standard, macros and include folders out of a preprocessor's arguments.
fn language_arguments(given: &[String]) -> Vec<String> {
    // The first entry is the standard, which a `-std=` among the arguments replaces.
    let mut kept = vec!["-std=c++17".to_owned()];
    let mut given = given.iter();
    while let Some(argument) = given.next() {
        let folder = match argument.as_str() {
            "-isystem" => given.next().map(String::as_str),
            other => other.strip_prefix("-I"),
        };
        if let Some(folder) = folder {
            kept.push(format!("-isystem{folder}"));
        } else if let Some(("-std" | "/std", standard)) = argument.split_once(['=', ':']) {
            kept[0] = format!("-std={standard}");
        } else if argument.starts_with("-D") || argument.starts_with("-U") {
            kept.push(argument.clone());
        }
    }
    kept
}

/// The host compiler's own include folders, as arguments for clang.
///
/// clangd must read the host compiler's C++ library, so that library's folders replace clang's own.
/// The other folders are searched last, for headers that clangd lacks.
fn system_folders(compiler: &str) -> Vec<String> {
    let asked = Command::new(compiler)
        .args(["-xc++", "-E", "-Wp,-v", "-"])
        .env("LC_ALL", "C")
        .stdin(Stdio::null())
        .output();
    let Ok(answer) = asked else { return Vec::new() };
    let listed = parse_verbose(&String::from_utf8_lossy(&answer.stderr)).search_list;
    let folders = listed.into_iter().flatten().filter_map(|folder| real_path(folder.as_ref()).ok());
    let (of_cpp, others): (Vec<_>, Vec<_>) =
        folders.partition(|folder| folder.iter().any(|name| name == "c++"));
    let mut arguments = Vec::new();
    if !of_cpp.is_empty() {
        arguments.push("-nostdinc++".to_owned());
    }
    arguments.extend(of_cpp.iter().map(|folder| format!("-isystem{}", folder.display())));
    arguments.extend(others.iter().map(|folder| format!("-idirafter{}", folder.display())));
    arguments
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn msvcs_command_is_read_from_stdout_and_gets_the_builds_variables() {
        let nvcc = ["sh", "-c", "echo \"#\\$ cl.exe -nologo -E -std:c++20 -D$NAME k.cu\""];
        let (compiler, given) =
            preprocessor_of(&nvcc.map(String::from), &["NAME=A=1".into()]).unwrap();
        assert_eq!(compiler, "cl.exe");
        assert_eq!(language_arguments(&given), ["-std=c++20", "-DA=1"]);
    }
}
