//! Writes the body of a twin, or of the copy of a function.

use super::failure::SUSPECTS;
use super::region_list::TABLE;
use super::writer::Writer;
use crate::plan::{self, Block};
use warpsmith_code::ptx::print::register_declarations;

/// Returns the text from the opening brace to the closing one.
pub fn write(writer: &mut Writer) -> String {
    let analysis = writer.analysis;
    for (index, plan) in plan::of(analysis).iter().enumerate() {
        if analysis.cfg.is_reachable(index) {
            writer.write_block(&Block::new(analysis, index), plan);
        }
    }
    writer.write_alarm();
    // The prologue is written last, since only then is it known what the other code needs.
    let blocks = std::mem::take(&mut writer.text);
    let table_bytes = writer.fill_table();
    writer.zero_at_the_start();

    let function = &analysis.function;
    let own = function.parameters + function.results..function.variables.len();
    let mut declarations = function.declarations(own);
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
