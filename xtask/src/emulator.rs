//! Running this checkout's `cargo warpsmith emulate`.

use crate::workspace::{Workspace, built_program, json_lines};
use anyhow::Result;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Command;

const COMMAND_LINE: &str = "cargo-warpsmith";

pub struct Emulator<'a> {
    workspace: &'a Workspace,
    command_line: PathBuf,
}

impl<'a> Emulator<'a> {
    /// Builds the command line, which has the emulator in it.
    pub fn build(workspace: &'a Workspace) -> Result<Self> {
        let mut cargo = workspace.cargo();
        cargo.args([
            "build",
            "--message-format=json-render-diagnostics",
            "--package",
            COMMAND_LINE,
        ]);
        Self::among(workspace, &json_lines(&mut cargo)?)
    }

    /// Takes the command line from the messages of a Cargo command that has built it.
    pub fn among(workspace: &'a Workspace, messages: &[Value]) -> Result<Self> {
        // The program's unit tests have the same name.
        let mut programs = messages.to_vec();
        programs.retain(|message| message["profile"]["test"] == false);
        Ok(Self { workspace, command_line: built_program(&programs, COMMAND_LINE)? })
    }

    /// `cargo warpsmith emulate`, in the workspace's root.
    pub fn command(&self) -> Command {
        let mut command = self.workspace.command_in(&self.command_line, &self.workspace.root);
        command.arg("emulate");
        command
    }

    /// The command that runs a program which is already built.
    pub fn exec(&self, program: &Path) -> Command {
        let mut command = self.command();
        command.arg("--exec").arg(program);
        command
    }
}
