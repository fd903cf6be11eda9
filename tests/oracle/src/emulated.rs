//! Runs a form on the emulator's arithmetic, with no driver and no kernel.

use crate::forms::{Form, Operand, candidates};
use crate::operands::Columns;
use crate::random::mask;
use crate::types::Type;
use warpsmith_emulator::arithmetic;
use warpsmith_emulator::operation::{self, Lanes, Operation, WARP};

/// The forms that the emulator has and that an H100 runs.
pub fn hopper_forms() -> Vec<Form> {
    let mut forms = candidates();
    forms.retain(|form| is_accepted(form) && !form.is_for_blackwell());
    forms
}

pub fn is_accepted(form: &Form) -> bool {
    if form.is_atomic() { atomic(form).is_some() } else { decode(form).is_some() }
}

pub fn decode(form: &Form) -> Option<Operation> {
    let (results, sources) = (selectors(&form.results), selectors(&form.sources));
    arithmetic::decode(operation::Form {
        opcode: &form.opcode,
        results: &results,
        sources: &sources,
    })
}

fn selectors(operands: &[Operand]) -> Vec<&str> {
    let mut selectors = Vec::new();
    for operand in operands {
        selectors.extend(vec![operand.selector.as_str(); operand.register.div_ceil(64) as usize]);
    }
    selectors
}

fn atomic(form: &Form) -> Option<fn(u64, u64) -> u64> {
    let words: Vec<&str> = form.opcode.split('.').collect();
    arithmetic::atomic(
        words[2],
        words.iter().find(|word| Type::parse(word).is_some())?,
        words[1] == "global",
    )
}

/// The results, cut to the widths of their registers.
pub fn answers(form: &Form, inputs: &Columns) -> Columns {
    if form.is_atomic() {
        let apply = atomic(form).expect("the emulator has the form");
        let (olds, operands) = inputs.split_at(inputs.len() / 2);
        let column = |(old, operand): (&Vec<u64>, &Vec<u64>)| {
            old.iter().zip(operand).map(|(a, b)| apply(*a, *b)).collect()
        };
        return olds.iter().zip(operands).map(column).collect();
    }
    let (operation, widths) = (decode(form).expect("the emulator has the form"), form.outputs());
    assert_eq!(
        (operation.reads_carry, operation.writes_carry),
        (form.reads_carry(), form.has("cc")),
        "{form}"
    );
    let mut columns = vec![Vec::new(); widths.len()];
    let mut results = vec![[0; WARP]; widths.len()];
    for warp in 0..inputs[0].len() / WARP {
        let sources: Vec<&Lanes> =
            inputs.iter().map(|column| &column.as_chunks().0[warp]).collect();
        (operation.compute)(&sources, &mut results);
        for ((column, result), bits) in columns.iter_mut().zip(&results).zip(&widths) {
            column.extend(result.map(|value| value & mask(*bits)));
        }
    }
    columns
}
