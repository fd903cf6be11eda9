//! Guards one kernel of a module.

use warpsmith_guards::subset::Module;
use warpsmith_guards::{Refusal, Request, TwinWriter};

/// Returns the PTX of a kernel's twin, after that of the copies which it calls.
pub fn guard(module: &Module, request: &Request) -> Result<String, Refusal> {
    let mut writer = TwinWriter::new(module);
    let twin = writer.guard(request)?;
    Ok(writer.finish() + &twin.text)
}
