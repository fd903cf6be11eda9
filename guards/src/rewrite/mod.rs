//! Writes a kernel's twin: the kernel's own statements, with the checks that `plan` placed.
//!
//! A twin has one more parameter than its kernel, in which the runtime passes each buffer's bounds.
//! [`warpsmith_arch::guards`] has that parameter's layout. The twin's code has three sections:
//!
//! | Section | Written by |
//! |---|---|
//! | A prologue that zeroes whatever may be read uninitialized, and lists the regions for calls | `zeroing`, `region_list` |
//! | The kernel's basic blocks, in which a failed check branches to the cold code | `blocks`, `kept_calls` |
//! | The *cold code*, which raises the alarm and ends the thread | `failure`, `diagnosis`, `alarm` |
//!
//! A function that is not inlined gets a guarded copy with the same sections, from `copies`.
//! `steering` adds the directives and hints for ptxas.

mod alarm;
mod blocks;
mod body;
mod bounds;
mod checks;
mod copies;
mod diagnosis;
mod failure;
mod groups;
mod kept_calls;
mod region_list;
mod rematerialize;
mod shortcut;
mod steering;
mod subword;
mod writer;
mod zeroing;

pub use steering::RegisterLimit;

use crate::analysis::inline::{Caller, Inlining};
use crate::call_graph::CallGraph;
use crate::refusal::{Refusal, Result};
use crate::subset::function::Function;
use crate::subset::module::Module;
use copies::{Copies, Links};
use warpsmith_arch::guards::{MOST_PARAMETERS, MOST_REFERENCES, Reference, TwinSymbol};
use warpsmith_util::lists::sorted;
use writer::{BOUNDS, Names, Role, Writer};

/// The size of a kernel's parameters that every GPU and driver accept.
const MOST_PARAMETER_BYTES: u64 = 4096;

/// Which kernel to guard, and what its PTX does not show.
pub struct Request<'r> {
    pub symbol: &'r str,
    pub references: &'r [Reference],
    /// The symbols of the file's variables whose type may hold a pointer.
    pub pointer_variables: &'r [String],
    pub register_limit: Option<RegisterLimit>,
}

pub struct Guarded {
    /// The twin's PTX, to be added to the kernel's module. It defines the [`TwinSymbol`].
    pub text: String,
    /// The symbols of the variables that the twin's alarms may name by number.
    pub variables: Vec<String>,
    /// The paths of the source files that the twin's alarms may name by number.
    pub files: Vec<String>,
}

/// Writes the twins of a module's kernels, which share the guarded copies of its functions.
pub struct TwinWriter<'m, 'a> {
    module: &'m Module<'a>,
    graph: CallGraph<'m, 'a>,
    copies: Copies<'a>,
}

impl<'m, 'a> TwinWriter<'m, 'a> {
    pub fn new(module: &'m Module<'a>) -> Self {
        Self { module, graph: CallGraph::new(module), copies: Copies::default() }
    }

    /// Writes the twin of a kernel, or says why that kernel cannot be guarded.
    pub fn guard(&mut self, request: &Request) -> Result<Guarded> {
        let (kernel, inlining) = self.graph.kernel(request.symbol)?;
        match self.write_twin(kernel, inlining, request) {
            // Inlining traces more pointers than a call does, which may remove the reason.
            Err(refusal) if inlining == Inlining::WhereCheap => {
                let (kernel, _) = self.graph.kernel(request.symbol)?;
                self.write_twin(kernel, Inlining::Everywhere, request).map_err(|_| refusal)
            }
            outcome => outcome,
        }
    }

    /// Returns the PTX that must stand between the module and the twins: the copies of functions,
    /// and the shared variables that those functions declared.
    pub fn finish(self) -> String {
        let mut text = String::new();
        for name in sorted(self.module.lifted.keys().copied()) {
            let variable = &self.module.lifted[name];
            let length = variable.length.map_or(String::new(), |length| format!("[{length}]"));
            text += &format!("\n.shared{} {name}{length};\n", variable.qualifiers);
        }
        text + &self.copies.text
    }

    fn write_twin(
        &mut self,
        kernel: Caller<'a>,
        inlining: Inlining,
        request: &Request,
    ) -> Result<Guarded> {
        let unit = self.graph.analyse_kernel(kernel, inlining, request.references)?;
        let signature = signature(&unit.analysis.function, request)?;
        let Links { of_call, names } =
            self.copies.link(self.module, &self.graph, &unit.analysis)?;
        let a_callee_searches = of_call.values().any(|link| link.needs.searches);
        unit.analysis.check_untraced_accesses(request.pointer_variables, a_callee_searches)?;
        let mut writer = Writer::new(self.module, &unit, Role::Twin, of_call, names);
        let body = body::write(&mut writer);
        let directives =
            writer.steering.directives(&unit.analysis.function, request.register_limit);
        let text = format!("{signature}{directives}\n{body}");
        let Names { variables, files } = writer.names;
        Ok(Guarded { text, variables: sorted(variables), files: sorted(files) })
    }
}

/// The twin's name and parameters.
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
    let Function { linkage, name, .. } = kernel;
    let symbol = TwinSymbol(name);
    Ok(format!("\n{linkage} .entry {symbol}(\n\t{parameters}\n)"))
}
