//! Stands in for MSVC's `cl.exe`. clang does the work, in MSVC's mode.
//!
//! The output gets the habits of `cl.exe` that a build must cope with: the source's name is echoed,
//! lines end in CRLF, and line markers are `#line` directives, some of them indented.

use std::io::Write;
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs, io};

/// The Windows path of `zig.exe`, which contains clang.
const ZIG: &str = env!("ZIG");

fn main() -> io::Result<ExitCode> {
    // clang reads `CL` too, but it expands no response file that is named there.
    let from_variable = env::var("CL").unwrap_or_default();
    let mut arguments: Vec<String> = from_variable.split_whitespace().map(Into::into).collect();
    arguments.extend(env::args().skip(1));
    // nvcc passes all of its arguments in a response file, with the source last.
    let last = arguments.last().cloned().unwrap_or_default();
    let line = match last.strip_prefix('@') {
        Some(file) => fs::read_to_string(file)?,
        None => arguments.join(" "),
    };
    let source = line.trim_end_matches([' ', '"']).rsplit(['/', '\\', '"', ' ']).next();
    eprint!("{}\r\n", source.unwrap_or_default());

    let mut clang = Command::new(ZIG);
    clang.args(["clang", "--driver-mode=cl", "-fms-compatibility-version=19.44", "-w"]);
    clang.args(["-U__clang__", "-Xclang", "-fuse-line-directives", "-Qunused-arguments"]);
    clang.arg("/diagnostics:classic");
    let finished = clang.args(arguments).env_remove("CL").stderr(Stdio::inherit()).output()?;

    let mut text = Vec::new();
    for line in finished.stdout.split_inclusive(|byte| *byte == b'\n') {
        if line.starts_with(b"#line 1 ") {
            text.extend(b"    ");
        }
        text.extend(line.trim_ascii_end());
        text.extend(b"\r\n");
    }
    io::stdout().write_all(&text)?;
    Ok(if finished.status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
