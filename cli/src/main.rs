//! `cargo warpsmith` answers questions about GPUs, targets and kernels, with the same code that a
//! build uses.
//!
//! Each subcommand has a module with a `run` function. That returns an [`output::Answer`] as text
//! or JSON, which [`output::finish`] prints.

mod arch;
mod asm;
mod builds;
mod cache;
mod cudarc;
mod doctor;
mod editor;
mod emulate;
mod environment;
mod files;
mod gpu_tool;
mod output;
mod patterns;
mod profile;
mod report;
mod sanitize;
mod symbols;
mod table;
mod toolkit;
mod units;
mod user_command;

use clap::{Parser, Subcommand};
use output::Format;
use std::process::ExitCode;

/// Answers about GPUs, CUDA targets and kernels
#[derive(Parser)]
#[command(name = "cargo-warpsmith", bin_name = "cargo warpsmith", version)]
#[command(after_help = "Exit codes: 0 all is well; 1 the answer is no (a problem, a regression, \
    an unknown or ambiguous GPU); 2 the command could not do its work.")]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print the answer as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Check the toolkit, host compiler, driver and GPUs, and try a tiny kernel
    Doctor,
    /// Show a GPU's limits and features, or what differs between two
    Arch {
        /// 8.9, sm_89, Ada, or a product such as rtx4090 or "Tesla C2075"
        #[arg(required = true, value_name = "GPU")]
        names: Vec<String>,
    },
    /// Show each kernel's registers, spills, stack, block sizes and occupancy
    Report(Box<report::Options>),
    /// Show one kernel's machine code or PTX, and its mix of instructions
    Asm(Box<asm::Options>),
    /// Run a Cargo command or a program with no GPU, and check its kernels as they run on the CPU
    Emulate(emulate::Options),
    /// Run a Cargo command or a program on the GPU, and show what limits each kernel
    Profile(profile::Options),
    /// Run a Cargo command or a program on the GPU, and check its kernels with compute-sanitizer
    Sanitize(sanitize::Options),
    /// Write compile_commands.json, from which clangd learns how each file is compiled
    CompileCommands(editor::Options),
    /// Install or list CUDA toolkits
    #[command(subcommand)]
    Toolkit(toolkit::Action),
    /// Show where the compile cache is and how large, or clean it
    Cache {
        #[command(subcommand)]
        action: Option<cache::Action>,
    },
}

fn main() -> ExitCode {
    let mut words: Vec<_> = std::env::args_os().collect();
    if let Some(answer) = gpu_tool::run_stage_if_named(words.get(1..).unwrap_or_default()) {
        return output::finish(answer);
    }
    // `cargo warpsmith ARGS` runs this program as `cargo-warpsmith warpsmith ARGS`.
    if words.get(1).is_some_and(|word| word == "warpsmith") {
        words.remove(1);
    }
    let Arguments { command, json } = Arguments::parse_from(words);
    let format = if json { Format::Json } else { Format::Text };
    output::finish(match command {
        Command::Doctor => doctor::run(format),
        Command::Arch { names } => arch::run(&names, format),
        Command::Report(options) => report::run(&options, format),
        Command::Asm(options) => asm::run(&options, format),
        Command::Emulate(options) => emulate::run(&options, format),
        Command::Profile(options) => profile::run(&options, format),
        Command::Sanitize(options) => sanitize::run(&options, format),
        Command::CompileCommands(options) => editor::run(&options, format),
        Command::Toolkit(action) => toolkit::run(action, format),
        Command::Cache { action } => cache::run(action, format),
    })
}
