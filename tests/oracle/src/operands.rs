//! The values on which a form is run: pairs of edges first, then random ones.

use crate::random::{Random, mask};
use crate::types::{Element, PREDICATE, Type};
use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};

/// The number of threads that run each form.
pub const CASES: usize = 2048;

/// For each input or output of a form, its value in each case.
pub type Columns = Vec<Vec<u64>>;

/// The values behind the stored answers. Forms whose inputs have the same types share them.
pub fn standard(types: &[Type]) -> Arc<Columns> {
    static MADE: LazyLock<Mutex<HashMap<Vec<Type>, Arc<Columns>>>> = LazyLock::new(Mutex::default);
    let mut made = MADE.lock().unwrap();
    made.entry(types.to_vec()).or_insert_with(|| Arc::new(generate(types, CASES))).clone()
}

/// The bits above a type's width are random, since an instruction must ignore them.
pub fn generate(types: &[Type], cases: usize) -> Columns {
    let mut random = Random(0);
    let mut columns: Columns = Vec::new();
    let edges: Vec<Vec<u64>> = types.iter().map(|of| of.element.edges()).collect();
    let crossed: usize = edges.iter().take(2).map(Vec::len).product();
    for (index, (of, own)) in types.iter().zip(&edges).enumerate() {
        let mut column = Vec::new();
        for case in 0..cases {
            let mut value = match index {
                0 if case < crossed => own[case % own.len()],
                1 if case < crossed => own[case / edges[0].len()],
                _ if case < crossed => random.pick(own),
                // Neighbours are what comparisons, and differences that cancel, need.
                1.. if types[index - 1] == *of && random.below(8) == 0 => {
                    let sign = 1 << (of.element.bits() - 1);
                    columns[index - 1][case] ^ random.bits() & (sign | 3)
                }
                _ => any_value(of.element, own, &mut random),
            } & mask(of.element.bits());
            if of.is_pair {
                value |= any_value(of.element, own, &mut random) << of.element.bits();
            }
            if *of != PREDICATE {
                value |= random.bits() & !mask(of.bits());
            }
            column.push(value);
        }
        columns.push(column);
    }
    columns
}

fn any_value(element: Element, edges: &[u64], random: &mut Random) -> u64 {
    if random.below(8) == 0 { random.pick(edges) } else { element.random(random) }
}

/// One case's values, for a message.
pub fn show(columns: &Columns, widths: impl IntoIterator<Item = u32>, case: usize) -> String {
    let values = columns
        .iter()
        .zip(widths)
        .map(|(column, bits)| format!("{:#x}", column[case] & mask(bits)));
    values.collect::<Vec<_>>().join(", ")
}
