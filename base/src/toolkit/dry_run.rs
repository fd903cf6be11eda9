//! Reads the output of `nvcc --dryrun`, which lists the commands that nvcc would run.

use crate::util::shell::{split_arguments, split_as_on_windows, without_echoes};
use crate::world::process::Command;
use std::path::{Path, PathBuf};
use warpsmith_util::bytes::is_word_char;

/// The steps that one nvcc command would take.
#[derive(Clone, Debug, Default)]
pub struct DryRun {
    /// The names and values of the variables that nvcc would set, in order.
    pub variables: Vec<(String, String)>,
    /// The commands, each as its program followed by its arguments. None is empty.
    pub commands: Vec<Vec<String>>,
    /// The lines that are not steps, such as nvcc's warnings and errors.
    pub messages: String,
}

impl DryRun {
    /// Parses what `nvcc --dryrun` printed.
    pub fn parse(output: &str) -> Self {
        let mut run = Self::default();
        for line in output.split_inclusive('\n') {
            match line.strip_prefix("#$ ") {
                Some(step) => run.add_step(step.lines().next().unwrap_or_default()),
                None => run.messages.push_str(line),
            }
        }
        run.messages = without_echoes(&run.messages);
        run
    }

    /// Adds a line that is either `NAME=value` or a command.
    fn add_step(&mut self, step: &str) {
        if let Some((name, value)) = step.split_once('=')
            && name.chars().all(is_word_char)
        {
            self.variables.push((name.to_owned(), value.trim().to_owned()));
            return;
        }
        // On Windows, cicc's command has one more pair of quotes around it, which cmd.exe removes.
        let command = match step.trim_end().strip_prefix('"').and_then(|c| c.strip_suffix('"')) {
            Some(inside) if inside.starts_with("\"%") => {
                split_as_on_windows(&inside.replacen("%CICC_PATH%\\", "$CICC_PATH/", 1))
                    .unwrap_or_default()
            }
            _ => split(step),
        };
        if !command.is_empty() {
            self.commands.push(command);
        }
    }

    /// The last value that nvcc gave to a variable, unless that is empty.
    fn variable(&self, name: &str) -> Option<&str> {
        let (_, value) = self.variables.iter().rfind(|(known, _)| known == name)?;
        if value.is_empty() { None } else { Some(value) }
    }

    /// The folder that nvcc put into the variable `name`.
    pub fn folder(&self, name: &str) -> Option<PathBuf> {
        self.variable(name).map(PathBuf::from)
    }

    /// The `PATH` on which nvcc would look for its tools.
    pub(crate) fn search_path(&self) -> Vec<PathBuf> {
        self.variable("PATH").map(|list| std::env::split_paths(list).collect()).unwrap_or_default()
    }

    /// The header folders that nvcc adds by itself.
    pub fn include_dirs(&self) -> Vec<PathBuf> {
        let mut folders = Vec::new();
        for flag in split(self.variable("INCLUDES").unwrap_or_default()) {
            if let Some(folder) = flag.strip_prefix("-I") {
                folders.push(folder.into());
            }
        }
        folders
    }

    /// Prepares to run one of the dry run's programs directly, with the variables that nvcc would
    /// set for it.
    pub fn command(&self, program: impl Into<PathBuf>) -> Command {
        let mut program = program.into();
        // cicc is the only program that nvcc names through a variable.
        if let (Ok(name), Some(folder)) =
            (program.strip_prefix("$CICC_PATH"), self.folder("CICC_PATH"))
        {
            program = folder.join(name);
        }
        let mut command = Command::new(program).set("LC_ALL", "C");
        for (name, value) in &self.variables {
            if ["NVVMIR_LIBRARY_DIR", "LD_LIBRARY_PATH", "PATH"].contains(&name.as_str()) {
                command = command.set(name, value);
            }
        }
        command
    }

    /// The arguments that nvcc would pass to `tool`, such as `"ptxas"`.
    pub fn args_of(&self, tool: &str) -> Option<&[String]> {
        let is_tool =
            |program: &String| Path::new(program).file_stem().is_some_and(|stem| stem == tool);
        self.commands.iter().find(|command| is_tool(&command[0])).map(|command| &command[1..])
    }
}

fn split(line: &str) -> Vec<String> {
    split_arguments(line).unwrap_or_default()
}

/// Removes each option like `--orig_src_path_name`, with its value, if it occurs again later.
///
/// The earlier one is nvcc's and the later one is the build's replacement. One of nvcc's values is
/// a real path, which differs between checkouts.
pub fn without_overridden(args: &[String]) -> Vec<String> {
    let mut kept = Vec::new();
    let mut rest = args.iter();
    while let Some(arg) = rest.next() {
        if arg.starts_with("--") && arg.ends_with("_name") && rest.as_slice().contains(arg) {
            rest.next();
        } else {
            kept.push(arg.clone());
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ciccs_command_is_found_in_a_dry_run_on_windows() {
        let run = DryRun::parse(concat!(
            "#$ CICC_PATH=C:\\CUDA\\bin/../nvvm/bin\r\n",
            "unit.cup\r\n",
            r#"#$ ""%CICC_PATH%\cicc" --ms_c++17 --orig_src_path_name "C:\a b\k.cu" -o "unit.ptx"""#,
            "\r\nnvcc warning : deprecated\r\n",
        ));
        let expected = ["--ms_c++17", "--orig_src_path_name", r"C:\a b\k.cu", "-o", "unit.ptx"];
        assert_eq!(run.args_of("cicc").unwrap(), expected);
        let cicc = run.command(&run.commands[0][0]).program;
        assert_eq!(cicc, Path::new(r"C:\CUDA\bin/../nvvm/bin").join("cicc"));
        assert_eq!(run.messages.trim_end(), "nvcc warning : deprecated");
    }
}
