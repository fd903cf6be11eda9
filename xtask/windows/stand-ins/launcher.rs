//! Stands in for sccache. It runs a tool, and appends its name to the file that `LAUNCHED` names.

use std::io::Write;
use std::process::{Command, exit};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let mut arguments = env::args().skip(1);
    let tool = arguments.next().expect("the first argument is the tool");
    let log = env::var_os("LAUNCHED").expect("the test sets LAUNCHED");
    let mut log = fs::File::options().create(true).append(true).open(log)?;
    log.write_all(format!("{tool}\n").as_bytes())?;
    exit(Command::new(tool).args(arguments).status()?.code().unwrap_or(1))
}
