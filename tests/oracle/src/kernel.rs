//! Writes the PTX that runs a form.
//!
//! A kernel's parameters are the columns of its inputs and of its outputs, each as consecutive
//! arrays of 64-bit values. Each thread does one case, and writes only its registers' widths.

use crate::forms::{Form, Operand};
use crate::types::Element;
use std::fmt::Write;

/// The threads of a block.
pub const BLOCK: usize = 256;

/// A module whose kernels are named `k0`, `k1` and so on.
pub fn module(forms: &[Form], cases: usize) -> String {
    let mut text = ".version 8.3\n.target sm_90\n.address_size 64\n".to_owned();
    for (index, form) in forms.iter().enumerate() {
        let (declarations, body) = (declarations(form), body(form, 8 * cases));
        write!(
            text,
            "// {form}
.visible .entry k{index}(.param .u64 inputs, .param .u64 outputs) {{
{declarations}
ld.param.u64 %in, [inputs];
ld.param.u64 %out, [outputs];
mov.u32 %t, %tid.x;
mov.u32 %u, %ctaid.x;
mad.lo.u32 %u, %u, {BLOCK}, %t;
mad.wide.u32 %in, %u, 8, %in;
mad.wide.u32 %out, %u, 8, %out;
{body}ret;
}}
"
        )
        .unwrap();
    }
    text
}

/// Declares `%r0` and so on for the results, `%s0` and so on for the sources, and some scratch.
pub fn declarations(form: &Form) -> String {
    let mut text = ".reg .b32 %t, %u; .reg .b64 %in, %out, %low, %high;".to_owned();
    for (letter, operands) in [('r', &form.results), ('s', &form.sources)] {
        for (index, operand) in operands.iter().enumerate() {
            match operand.register {
                1 => write!(text, " .reg .pred %{letter}{index};").unwrap(),
                bits => write!(text, " .reg .b{bits} %{letter}{index};").unwrap(),
            }
        }
    }
    text
}

/// The instruction itself. An atomic's address is in `%low`.
pub fn instruction(form: &Form) -> String {
    if form.is_atomic() {
        let count = form.results.len();
        let result = if form.name() == "atom" { list('r', 0, count) + ", " } else { String::new() };
        return format!("{} {result}[%low], {};", form.opcode, list('s', count, count));
    }
    let mut text = format!("{} ", form.opcode);
    for (letter, operands) in [('r', &form.results), ('s', &form.sources)] {
        for (index, Operand { of, selector, prefix, .. }) in operands.iter().enumerate() {
            let (sign, selector) = selector.split_at(usize::from(selector.starts_with('-')));
            match of.element {
                Element::Literal(value) => write!(text, "{prefix}{value}").unwrap(),
                _ => write!(text, "{prefix}{sign}%{letter}{index}{selector}").unwrap(),
            }
        }
    }
    let is_open = text.matches('{').count() > text.matches('}').count();
    text + if is_open { "};" } else { ";" }
}

/// One register, or a vector of them.
fn list(letter: char, first: usize, count: usize) -> String {
    let names: Vec<String> =
        (first..first + count).map(|index| format!("%{letter}{index}")).collect();
    if count == 1 { names.concat() } else { format!("{{{}}}", names.join(", ")) }
}

fn body(form: &Form, column_bytes: usize) -> String {
    let mut lines = Vec::new();
    let mut inputs = (0..).map(|column| format!("[%in+{}]", column * column_bytes));
    let mut input = || inputs.next().unwrap();
    for (index, source) in form.sources.iter().enumerate() {
        lines.push(match source.register {
            1 => format!("ld.global.b32 %t, {}; setp.ne.b32 %s{index}, %t, 0;", input()),
            128 => format!(
                "ld.global.b64 %low, {}; ld.global.b64 %high, {}; mov.b128 %s{index}, {{%low, %high}};",
                input(),
                input()
            ),
            bits => format!("ld.global.b{bits} %s{index}, {};", input()),
        });
    }
    if form.reads_carry() {
        lines.push(format!("ld.global.b32 %t, {}; add.cc.u32 %t, %t, 0xffffffff;", input()));
    }
    lines.push(if form.is_atomic() { in_memory(form) } else { instruction(form) });
    if form.has("cc") {
        lines.push("addc.u32 %u, 0, 0;".to_owned());
    }

    let mut outputs = (0..).map(|column| format!("[%out+{}]", column * column_bytes));
    let mut output = || outputs.next().unwrap();
    for (index, result) in form.results.iter().enumerate() {
        lines.push(match result.register {
            1 => format!("selp.b32 %t, 1, 0, %r{index}; st.global.b32 {}, %t;", output()),
            128 => format!(
                "mov.b128 {{%low, %high}}, %r{index}; st.global.b64 {}, %low; st.global.b64 {}, %high;",
                output(),
                output()
            ),
            bits => format!("st.global.b{bits} {}, %r{index};", output()),
        });
    }
    if form.has("cc") {
        lines.push(format!("st.global.b32 {}, %u;", output()));
    }
    lines.join("\n") + "\n"
}

/// Stores the old value in a place of the thread's own, applies the atomic, and loads the new value.
fn in_memory(form: &Form) -> String {
    let (count, bits) = (form.results.len(), form.results[0].register);
    let (space, place) = if form.has("global") {
        ("global", "mov.b64 %low, %out;".to_owned())
    } else {
        (
            "shared",
            format!(
                ".shared .b64 places[{BLOCK}]; mov.b64 %low, places; mad.wide.u32 %low, %t, 8, %low;"
            ),
        )
    };
    let access = format!("{space}{}.b{bits}", if count == 2 { ".v2" } else { "" });
    let (old, new, atomic) = (list('s', 0, count), list('r', 0, count), instruction(form));
    format!(
        "{place}\nst.{access} [%low], {old};\n{atomic}\nld.{access} {new}, [%low];\nst.{space}.b64 [%low], 0;"
    )
}
