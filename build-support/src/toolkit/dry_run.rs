//! What `nvcc --dryrun` says that it would do.

use crate::util::bytes::is_word_char;
use crate::util::shell::split_arguments;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Default)]
pub(crate) struct DryRun {
    pub variables: Vec<(String, String)>,
    pub commands: Vec<Vec<String>>,
}

impl DryRun {
    pub fn parse(output: &str) -> Self {
        let mut run = Self::default();
        for line in output.lines().filter_map(|line| line.strip_prefix("#$ ")) {
            match line.split_once('=') {
                Some((name, value)) if name.chars().all(is_word_char) => {
                    run.variables.push((name.to_owned(), value.trim().to_owned()));
                }
                _ => run.commands.push(split(line)),
            }
        }
        run.commands.retain(|command| !command.is_empty());
        run
    }

    fn variable(&self, name: &str) -> Option<&str> {
        let (_, value) = self.variables.iter().rfind(|(known, _)| known == name)?;
        Some(value.as_str()).filter(|value| !value.is_empty())
    }

    pub fn folder(&self, name: &str) -> Option<PathBuf> {
        self.variable(name).map(PathBuf::from)
    }

    pub fn search_path(&self) -> Vec<PathBuf> {
        self.variable("PATH").map(|list| std::env::split_paths(list).collect()).unwrap_or_default()
    }

    pub fn include_dirs(&self) -> Vec<PathBuf> {
        let flags = split(self.variable("INCLUDES").unwrap_or_default());
        flags.iter().filter_map(|flag| flag.strip_prefix("-I")).map(PathBuf::from).collect()
    }

    /// The arguments that a tool would get.
    pub fn args_of(&self, tool: &str) -> Option<&[String]> {
        let is_tool =
            |program: &String| Path::new(program).file_stem().is_some_and(|stem| stem == tool);
        self.commands.iter().find(|command| is_tool(&command[0])).map(|command| &command[1..])
    }
}

fn split(line: &str) -> Vec<String> {
    split_arguments(line).unwrap_or_default()
}
