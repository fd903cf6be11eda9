//! Writes a kernel's twin: the kernel's own statements, with the checks that `plan` placed.
//!
//! A twin has one more parameter than its kernel, in which the runtime passes each buffer's bounds.
//! [`warpsmith_arch::guards`] has that parameter's layout. The twin's code has three sections:
//!
//! | Section | Written by |
//! |---|---|
//! | A prologue that zeroes whatever may be read uninitialized | `zeroing` |
//! | The kernel's basic blocks, in which a failed check branches to the cold code | `blocks` |
//! | The *cold code*, which raises the alarm and ends the thread | `failure`, `alarm` |

mod alarm;
mod blocks;
mod bounds;
mod checks;
mod failure;
mod hoisted_check;
mod rematerialize;
mod subword;
mod writer;
mod zeroing;

use crate::analysis::Analysis;
use crate::plan::{self, Block};
use crate::refusal::{Refusal, Result};
use crate::subset::function::Function;
use crate::subset::module::Module;
use warpsmith_arch::guards::{MOST_PARAMETERS, MOST_REFERENCES, Reference, TwinSymbol};
use warpsmith_code::ptx::print::register_declarations;
use writer::{BOUNDS, Writer};

/// The size of a kernel's parameters that every GPU and driver accept.
const MOST_PARAMETER_BYTES: u64 = 4096;

/// Which kernel to guard, and what its PTX does not show.
pub struct Request<'r> {
    pub symbol: &'r str,
    pub references: &'r [Reference],
    /// The symbols of the file's variables whose type may hold a pointer.
    pub pointer_variables: &'r [String],
    /// A limit on the twin's registers per thread. It is ignored if the kernel has one of its own.
    pub most_registers: Option<u32>,
}

pub struct Guarded {
    /// The twin's PTX, to be added to the kernel's module. It defines the [`TwinSymbol`].
    pub text: String,
    /// The symbols of the variables that the twin's alarms may name by number.
    pub variables: Vec<String>,
    /// The paths of the source files that the twin's alarms may name by number.
    pub files: Vec<String>,
}

/// Writes the twin of one of a module's kernels, or says why that kernel cannot be guarded.
pub fn guard(module: &Module, request: &Request) -> Result<Guarded> {
    let analysis = Analysis::of(module, request.symbol, request.references)?;
    analysis.check_untraced_accesses(request.pointer_variables)?;
    let function = &analysis.function;
    let mut text = signature(function, request)?;

    let mut writer = Writer::new(module, &analysis);
    for (index, plan) in plan::of(&analysis).iter().enumerate() {
        if analysis.cfg.is_reachable(index) {
            writer.write_block(&Block::new(&analysis, index), plan);
        }
    }
    writer.write_alarm();
    let prologue = writer.prologue();

    text += "{\n";
    text += &register_declarations(&writer.registers);
    for declaration in function.declarations(function.parameters..function.variables.len()) {
        text += &format!("\t{declaration};\n");
    }
    for section in [&prologue, &writer.text, &writer.cold_text, "}\n"] {
        text += section;
    }
    Ok(Guarded { text, variables: writer.variables, files: writer.files })
}

/// The twin's text up to its body.
fn signature(kernel: &Function, request: &Request) -> Result<String> {
    if request.references.len() > MOST_REFERENCES || kernel.parameters > MOST_PARAMETERS {
        return Err(Refusal::new(format!(
            "it has over {MOST_REFERENCES} pointers or {MOST_PARAMETERS} parameters"
        )));
    }
    let mut bytes = 0_u64;
    for parameter in &kernel.variables[..kernel.parameters] {
        bytes = bytes.next_multiple_of(parameter.alignment) + parameter.bytes.unwrap_or(0);
    }
    let bounds_bytes = bounds::offset_of_buffer(request.references.len());
    if bytes.next_multiple_of(8) + bounds_bytes as u64 > MOST_PARAMETER_BYTES {
        return Err(Refusal::new(format!(
            "its parameters and their bounds come to over {MOST_PARAMETER_BYTES} bytes"
        )));
    }

    let mut parameters = kernel.declarations(0..kernel.parameters);
    parameters.push(format!(".param .align 8 .b8 {BOUNDS}[{bounds_bytes}]"));
    let parameters = parameters.join(",\n\t");
    let Function { linkage, name, directives, .. } = kernel;
    let symbol = TwinSymbol(name);
    let mut text = format!("\n{linkage} .entry {symbol}(\n\t{parameters}\n){directives}\n");
    let has_a_limit = directives.contains(".maxnreg") || directives.contains(".minnctapersm");
    if let Some(most) = request.most_registers
        && !has_a_limit
    {
        text += &format!(".maxnreg {most}\n");
    }
    Ok(text)
}
