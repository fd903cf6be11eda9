//! The commands that run cicc in two steps: its parser, which writes IR, and its optimizer, which
//! makes PTX from that IR.

use super::options::Options;
use warpsmith_arch::Target;
use warpsmith_base::settings::Flags;
use warpsmith_base::toolkit::{DryRun, Toolkit, without_overridden};
use warpsmith_base::tools::{Compiler, IR_FILE, PTX_FILE, TEXT_FILE, with_tag};
use warpsmith_base::world::process::Command;
use warpsmith_util::digest::Digest;

/// The commands for one target and one set of flags.
pub(crate) struct Commands {
    /// cicc with the variables that nvcc would set, and no arguments.
    cicc: Command,
    options: Options,
    /// The ptxas command with which nvcc checks the PTX, as it does for some targets. That check
    /// finds mistakes in inline assembly.
    pub ptx_check: Option<Command>,
    /// nvcc's warnings about the flags and the target, which do not depend on the source.
    pub warnings: String,
}

impl Commands {
    /// Derives the commands from `run`, the dry run of an nvcc command that makes PTX from a
    /// preprocessed text. An error says why the two steps cannot replace that command.
    pub fn of(run: DryRun, toolkit: &Toolkit, target: Target) -> Result<Self, String> {
        let (Some(cicc), Some(args)) = (toolkit.tool("cicc"), run.args_of("cicc")) else {
            return Err("nvcc does not show how it runs cicc".into());
        };
        let mut ptx_check = None;
        if let (Some(ptxas), Some(args)) = (toolkit.tool("ptxas"), run.args_of("ptxas")) {
            ptx_check = Some(run.command(ptxas).args(args));
        }
        // Commands before cicc do not count, since on Windows they set up MSVC's environment.
        let after_cicc = run.commands.iter().rev().take_while(|command| command[1..] != *args);
        if after_cicc.count() > usize::from(ptx_check.is_some()) {
            return Err("with its flags, nvcc does more than run cicc".into());
        }
        let options = Options::translate(&without_overridden(args), toolkit.version(), target)
            .map_err(|option| format!("its flags give cicc the option {option}"))?;
        Ok(Self { cicc: run.command(cicc), options, ptx_check, warnings: run.messages })
    }

    /// The command that makes [`IR_FILE`], the stub and the device file from [`TEXT_FILE`].
    pub fn parser(&self, tag: &str) -> Command {
        let cicc = self.cicc.clone().args(with_tag(&self.options.of_parser, tag));
        cicc.args([TEXT_FILE, "-o", IR_FILE])
    }

    /// The command that makes [`PTX_FILE`] from [`IR_FILE`].
    pub fn optimizer(&self, target: Target) -> Command {
        let cicc = self.cicc.clone().args(&self.options.of_optimizer);
        cicc.arg(format!("-arch=compute_{target}")).args([IR_FILE, "-o", PTX_FILE])
    }

    /// The cache key of the PTX that the optimizer makes from `ir`. It has the optimizer's options
    /// and not the file's flags, so a flag for another tool does not change it.
    pub fn optimizer_key(&self, compiler: &Compiler, target: Target, ir: &[u8]) -> Digest {
        (compiler.key("optimize", &Flags::default()))
            .with_all(&self.options.of_optimizer)
            .with(target.to_string())
            .with(Digest::of(ir))
            .finish()
    }
}
