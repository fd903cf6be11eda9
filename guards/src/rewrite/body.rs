//! Writes the body of a twin, or of the copy of a function.

use super::failure::SUSPECTS;
use super::region_list::TABLE;
use super::steering::Steering;
use super::writer::Writer;
use crate::plan;
use crate::subset::function::{Base, Function, Operand, Space, Symbol};
use warpsmith_code::ptx::print::{declaration, register_declarations};

/// Returns the text from the opening brace to the closing one.
pub fn write(writer: &mut Writer) -> String {
    let analysis = writer.analysis;
    let plans = plan::of(analysis);
    writer.steering = Steering::of(writer.module, &analysis.function, &plans);
    for plan in &plans {
        writer.write_span(plan);
    }
    writer.write_alarm();
    // The prologue is written last, since only then is it known what the other code needs.
    let blocks = std::mem::take(&mut writer.text);
    let table_bytes = writer.fill_table();
    writer.zero_at_the_start();

    let mut declarations = own_declarations(&analysis.function);
    if table_bytes > 0 {
        declarations.push(format!(".local .align 16 .b8 {TABLE}[{table_bytes}]"));
    }
    if writer.most_earlier_suspects > 0 {
        let bytes = (writer.most_earlier_suspects + 1) * writer.suspect_bytes();
        declarations.push(format!(".local .align 16 .b8 {SUSPECTS}[{bytes}]"));
    }
    let mut text = format!("{{\n{}", register_declarations(&writer.registers));
    for declaration in declarations {
        text += &format!("\t{declaration};\n");
    }
    for section in [&writer.text, &blocks, &writer.cold_text, "}\n"] {
        text += section;
    }
    text
}

/// Leaves out the local variables that no instruction names, such as the arguments that became
/// registers. ptxas would give each of them room on the stack.
fn own_declarations(function: &Function) -> Vec<String> {
    let first = function.parameters + function.results;
    if first == function.variables.len() {
        return Vec::new();
    }
    let mut is_named = vec![false; function.variables.len()];
    for instruction in function.instructions() {
        mark_variables(&instruction.operands, &mut is_named);
    }
    let mut declarations = Vec::new();
    for (index, variable) in function.variables.iter().enumerate().skip(first) {
        if is_named[index] || variable.space != Space::Local {
            declarations.push(declaration(index, variable));
        }
    }
    declarations
}

fn mark_variables(operands: &[Operand], is_named: &mut [bool]) {
    for operand in operands {
        match operand {
            Operand::Symbol(Symbol::Own(index))
            | Operand::Address(Base::Symbol(Symbol::Own(index)), _) => is_named[*index] = true,
            Operand::Several(_, parts) => mark_variables(parts, is_named),
            _ => {}
        }
    }
}
