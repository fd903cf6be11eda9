//! Verifies the calls of `assert` and `printf`, the only ones that stay in a twin.
//!
//! The driver implements both functions, and follows their pointer arguments without any check. So
//! each pointer is proved valid here, or the kernel is refused:
//!
//! - A string must be a literal that ends with a NUL inside its variable. Guards let no kernel
//!   write to a literal, so it has that content at run time.
//! - The variable with the values of a `printf` must have as many bytes as the format reads.
//! - The only conversion that may follow a further pointer is `%s`. The last store to its value
//!   must be known, and a check before that store keeps the pointer within a literal.

use super::format::Layout;
use super::inline::{ASSERT, Call};
use super::intervals::{AddressKind, Interval, Intervals, VariableAddress};
use super::provenance::{Provenance, RegionSet};
use super::regions::{self, Region, Regions};
use crate::refusal::{Refusal, Result};
use crate::subset::accesses::{self, Extent};
use crate::subset::function::{
    Base, Function, Instruction, Kind, Operand, Register, Space, Statement, Symbol, Variable,
};
use crate::subset::module::Module;

/// A store of the pointer for a `%s`.
pub struct TextArgument {
    /// The index of the store among the statements that were passed as `before`.
    pub position: usize,
    pub pointer: Register,
}

/// Refuses a call of `assert` or `printf` that may read out of bounds. `before` has the statements
/// of the call's basic block up to the call, which set its arguments. Returns the pointers that
/// still need a check.
pub fn verify<'a>(
    call: &Instruction<'a>,
    before: &[Statement<'a>],
    module: &Module<'a>,
    function: &Function<'a>,
    intervals: &Intervals<'a>,
) -> Result<Vec<TextArgument>> {
    let Call { callee, parameters } = Call::of(call)?;
    if !has_the_drivers_prototype(call, callee, &parameters, module, function) {
        return Err(Refusal::new("it calls `printf` or `assert` in an unusual way"));
    }
    let arguments = Arguments { module, function, before, intervals };
    if callee != ASSERT {
        verify_printf(&parameters, &arguments)
    } else if is_valid_assert(&parameters, &arguments) {
        Ok(Vec::new())
    } else {
        Err(Refusal::new("it has an `assert` whose texts are not literals"))
    }
}

/// Whether a call, and the file's declaration, have the results and parameters that the driver's
/// function has. A file may declare any others, and the driver would then find its pointers in
/// registers that nothing here has verified.
fn has_the_drivers_prototype(
    call: &Instruction,
    callee: &str,
    parameters: &[usize],
    module: &Module,
    function: &Function,
) -> bool {
    let (results, sizes): (usize, &[u64]) =
        if callee == ASSERT { (0, &[8, 8, 4, 8, 8]) } else { (1, &[4, 8, 8]) };
    let is_scalar_of = |variable: &Variable, size: &u64| {
        variable.length.is_none() && variable.bytes == Some(*size)
    };
    let found_results = match call.operands.first() {
        Some(Operand::Several(_, list)) => list.len(),
        _ => 0,
    };
    let Some(declared) = module.external_prototype(callee) else { return false };
    found_results == results
        && parameters.len() == sizes.len()
        && parameters
            .iter()
            .zip(sizes)
            .all(|(at, size)| is_scalar_of(&function.variables[*at], size))
        && declared.into_iter().zip(sizes).all(|(variable, size)| is_scalar_of(variable, size))
}

/// The literals with which the pointer for a `%s` is compared. A pointer that has passed through
/// memory, as one in a local array has, may lead to any that the kernel names.
pub fn literals_of(
    pointer: Register,
    module: &Module,
    regions: &Regions,
    provenance: &Provenance,
) -> Result<RegionSet> {
    let has = |test: fn(&Variable) -> bool| {
        regions.those(&|region| match region {
            Region::Variable { symbol: Symbol::OfFile(name), .. } => test(module.variable(name)),
            _ => false,
        })
    };
    let literals = has(|variable| text_of(variable).is_some());
    match provenance.regions_of(pointer) {
        Some(origins) if origins & !literals == 0 => Ok(origins),
        // The literals in the initializer of a table are no regions.
        None if literals != 0 && has(|variable| variable.initializer.contains("$str")) == 0 => {
            Ok(literals)
        }
        _ => Err(not_a_literal()),
    }
}

fn not_a_literal() -> Refusal {
    Refusal::new("it has a `printf` with a `%s` whose text is not a literal")
}

fn is_valid_assert(parameters: &[usize], arguments: &Arguments) -> bool {
    let [message, file, _line, function, character_size] = *parameters else { return false };
    match (arguments.constant(character_size), arguments.constant(function)) {
        (Some(1), _) => [message, file, function].iter().all(|at| arguments.string(*at).is_some()),
        // On Windows, the strings are wide, and there is none for the function.
        (Some(2), Some(0)) => arguments.is_wide_string(message) && arguments.is_wide_string(file),
        _ => false,
    }
}

fn verify_printf(parameters: &[usize], arguments: &Arguments) -> Result<Vec<TextArgument>> {
    let [_result, format, values] = *parameters else {
        return Err(Refusal::new("it calls `printf` in an unusual way"));
    };
    let Some(format) = arguments.string(format) else {
        return Err(Refusal::new("it has a `printf` whose format is not a literal"));
    };
    let available = match arguments.pointer(values) {
        Some((variable, offset)) => variable.bytes.unwrap_or(0).saturating_sub(offset),
        None => 0,
    };
    let layout = Layout::of(&format)?;
    if layout.bytes > available {
        return Err(Refusal::new("it has a `printf` with fewer values than its format reads"));
    }
    let mut texts = Vec::new();
    for offset in layout.texts {
        texts.push(arguments.stored_pointer(values, offset).ok_or_else(not_a_literal)?);
    }
    Ok(texts)
}

/// Finds what one call passes. Its methods take the index of a `.param` variable, and return `None`
/// unless they are certain.
struct Arguments<'s, 'a> {
    module: &'s Module<'a>,
    function: &'s Function<'a>,
    before: &'s [Statement<'a>],
    intervals: &'s Intervals<'a>,
}

impl<'s, 'a> Arguments<'s, 'a> {
    /// The value of an 8-byte argument. The last access to its variable must store all of it.
    fn value(&self, parameter: usize) -> Option<Interval<'a>> {
        for statement in self.before.iter().rev() {
            let Statement::Instruction(instruction) = statement else { continue };
            // ptxas does not keep an argument from one call to the next.
            if instruction.kind == Kind::Calls {
                return None;
            }
            if let [access] = accesses::of(instruction).ok()?[..]
                && access.base == Base::Symbol(Symbol::Own(parameter))
            {
                let covers_all = access.offset == 0 && access.extent == Extent::Aligned(8);
                if !covers_all || instruction.stem() != "st" || instruction.condition.is_some() {
                    return None;
                }
                return self.intervals.of_operand(instruction.operands.get(1)?);
            }
        }
        None
    }

    fn constant(&self, parameter: usize) -> Option<i64> {
        let Interval { base: None, min, max } = self.value(parameter)? else { return None };
        (min == max).then_some(min)
    }

    /// The variable that a generic pointer leads into, and the pointer's offset in it.
    fn pointer(&self, parameter: usize) -> Option<(&'s Variable<'a>, u64)> {
        let Interval { base, min, max } = self.value(parameter)?;
        let VariableAddress { symbol, kind } = base?;
        let variable = regions::variable(self.module, self.function, symbol);
        let is_valid =
            kind == AddressKind::Generic(variable.space) && variable.space != Space::Parameter;
        if is_valid && min == max { Some((variable, max as u64)) } else { None }
    }

    /// The string literal whose start an argument points to, without its NUL.
    fn string(&self, parameter: usize) -> Option<Vec<u8>> {
        let (variable, 0) = self.pointer(parameter)? else { return None };
        text_of(variable)
    }

    /// Whether an argument points to the start of a literal of 16-bit characters.
    fn is_wide_string(&self, parameter: usize) -> bool {
        matches!(self.pointer(parameter), Some((variable, 0)) if literal(variable, 2).is_some())
    }

    /// The store that leaves 8 bytes at this offset in the local variable that an argument points
    /// to. No other thread can write there, and each later write of this one is proved to miss them.
    fn stored_pointer(&self, parameter: usize, offset: u64) -> Option<TextArgument> {
        let (Variable { space: Space::Local, .. }, start) = self.pointer(parameter)? else {
            return None;
        };
        let (symbol, slot) = (self.value(parameter)?.base?.symbol, (start + offset) as i64);
        for (position, statement) in self.before.iter().enumerate().rev() {
            let Statement::Instruction(store) = statement else { continue };
            // A function that is not inlined may have been given the variable's address.
            if store.kind == Kind::Calls {
                return None;
            }
            for access in accesses::of(store).ok()? {
                if !access.is_write || !matches!(access.space, Space::Local | Space::Generic) {
                    continue;
                }
                let (Interval { base, min, max }, Extent::Aligned(bytes), true) = (
                    self.intervals.of_base(access.base)?,
                    access.extent,
                    self.intervals.proves_in_bounds(&access, self.module, self.function),
                ) else {
                    return None;
                };
                let (first, end) = (min + access.offset, max + access.offset + i64::from(bytes));
                if base?.symbol != symbol || end <= slot || slot + 8 <= first {
                    continue;
                }
                let values = match &store.operands[..] {
                    [_, Operand::Several(_, vector)] => &vector[..],
                    [_, scalar] => std::slice::from_ref(scalar),
                    _ => return None,
                };
                let is_plain = store.stem() == "st" && store.condition.is_none() && min == max;
                if !is_plain || bytes as usize != 8 * values.len() || (slot - first) % 8 != 0 {
                    return None;
                }
                let Operand::Register(pointer) = values[(slot - first) as usize / 8] else {
                    return None;
                };
                let is_a_pointer = pointer.of.is_integer() && pointer.of.bits() == 64;
                return is_a_pointer.then_some(TextArgument { position, pointer });
            }
        }
        None
    }
}

/// The text of a string literal up to its first NUL.
fn text_of(variable: &Variable) -> Option<Vec<u8>> {
    let mut bytes = literal(variable, 1)?;
    if let Some(nul) = bytes.iter().position(|byte| *byte == 0) {
        bytes.truncate(nul);
    }
    Some(bytes)
}

/// The initializer of a string literal whose characters have `width` bytes. `None` unless the
/// variable is one, and its last character is a NUL.
fn literal(variable: &Variable, width: u64) -> Option<Vec<u8>> {
    // In any other space, the bytes beyond an initializer are not zeros.
    let is_initialized =
        matches!(variable.space, Space::Global | Space::Constant) && !variable.is_external;
    if !is_initialized || !variable.is_text() {
        return None;
    }
    let bytes = variable.initial_bytes()?;
    // The front end leaves out zeros at the end, so the NUL may be missing from the initializer.
    let last = variable.bytes?.checked_sub(width)?;
    let ends_in_nul = bytes.iter().skip(last.try_into().ok()?).all(|byte| *byte == 0);
    (ends_in_nul && last % width == 0).then_some(bytes)
}
