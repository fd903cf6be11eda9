//! Runs the passes that change a kernel before it is analysed.

use super::{
    call_parameters, contraction, named_addresses, noncoherent, subword, undefined_behavior,
};
use crate::refusal::Result;
use crate::subset::function::Function;
use crate::subset::module::Module;

/// Brings a function whose calls have been inlined into the shape that the analyses expect.
pub fn normalize<'a>(module: &Module<'a>, mut function: Function<'a>) -> Result<Function<'a>> {
    undefined_behavior::remove(&mut function);
    call_parameters::promote(&mut function)?;
    named_addresses::move_to_registers(&mut function, module);
    subword::copy_rounded_pointers(&mut function);
    contraction::sink_multiplications(&mut function);
    noncoherent::keep_only_for_plain_data(&mut function);
    Ok(function)
}
