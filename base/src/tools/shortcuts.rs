//! Starting a tool directly where nvcc would start only that tool. This shortcut saves a twelfth of
//! a small file's compile time.

use super::compiler::Compiler;
use crate::toolkit::{Family, without_overridden};
use crate::world::process::Command;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

/// A placeholder for a file's tag, the hash that replaces its path in generated symbols. With it,
/// all files that have the same flags share one dry run.
pub const ANY_TAG: &str = "warpsmith-tag";

impl Compiler<'_> {
    /// Returns the command `nvcc(tag)`. If nvcc would start only one tool, that tool's command is
    /// attached as a shortcut. Use this only for a step that should succeed, since a failure runs
    /// both the shortcut and nvcc.
    pub fn with_shortcut(&self, nvcc: &dyn Fn(&str) -> Command, tag: &str) -> Command {
        let run = self.shortcuts.get(nvcc(ANY_TAG).to_string(), || {
            // A script around nvcc gets no shortcuts, since it may do more than its dry run shows.
            let real = self.toolkit.nvcc().canonicalize().ok()?;
            if !is_elf_file(&real) || !real.ends_with("nvcc") || self.family() != Family::Gnu {
                return None;
            }
            let run = self.dry_run(nvcc(ANY_TAG).arg("--keep")).ok()?;
            (run.commands.len() == 1 && run.messages.is_empty()).then(|| Arc::new(run))
        });
        let Some(run) = run else { return nvcc(tag) };
        let line = &run.commands[0];
        let tool = self.with_header_lists(run.command(&line[0]));
        nvcc(tag).with_shortcut(tool.args(with_tag(&without_overridden(&line[1..]), tag)))
    }
}

/// The arguments of a shared dry run, with one file's tag in place of [`ANY_TAG`].
pub fn with_tag<'a>(args: &'a [String], tag: &'a str) -> Vec<&'a str> {
    args.iter().map(|arg| if arg == ANY_TAG { tag } else { arg }).collect()
}

fn is_elf_file(path: &Path) -> bool {
    let Ok(mut file) = File::open(path) else { return false };
    let mut magic = [0; 4];
    file.read_exact(&mut magic).is_ok() && magic == *b"\x7fELF"
}
