//! Runs the passes that change a kernel before it is analysed.

use super::{call_parameters, contraction, inline, named_addresses, subword, undefined_behavior};
use crate::refusal::Result;
use crate::subset::function::Function;
use crate::subset::module::Module;

/// Parses a kernel, and brings it into the shape that the analyses expect.
pub fn normalize<'a>(module: &Module<'a>, kernel: &str) -> Result<Function<'a>> {
    let mut function = inline::inline_calls(module, kernel)?;
    undefined_behavior::remove(&mut function);
    call_parameters::promote(&mut function)?;
    named_addresses::move_to_registers(&mut function, module);
    subword::copy_rounded_pointers(&mut function);
    contraction::sink_multiplications(&mut function);
    Ok(function)
}
