//! The two files through which a user's paths and macros reach the compiler untouched by a shell:
//! a source that includes the real one, and a response file for the host's preprocessor.

use crate::error::{Error, Result};
use crate::inspect::INSTANCE_PREFIX;
use crate::plan::{Preprocessing, Unit};
use crate::roots::{Roots, as_text};

pub(super) const SOURCE: &str = "unit.cu";
pub(super) const RESPONSE_FILE: &str = "unit.rsp";
/// Comes before each requested instance, so that those which do not apply can be cut out.
pub(super) const INSTANCE_MARK: &str = "__warpsmith_request";

/// `spell` may shorten paths, for a text that serves as a key.
pub(super) fn source(unit: &Unit, spell: &dyn Fn(&str) -> String) -> Result<String> {
    // nvcc names anonymous namespaces after the first external function, or else at random.
    let mut text =
        format!("void __warpsmith_anchor_{}();\nvoid __warpsmith_anchor_{0}() {{}}\n", unit.tag);
    let pre_includes = unit.flags.preprocessing.iter().filter_map(|argument| match argument {
        Preprocessing::PreInclude(path) => Some(path.as_str()),
        _ => None,
    });
    for path in pre_includes.chain([as_text(&unit.path)?]) {
        text += &match (path.contains('"'), path.contains('>')) {
            (false, _) => format!("#include \"{}\"\n", spell(path)),
            (true, false) => format!("#include <{}>\n", spell(path)),
            (true, true) => {
                return Err(Error::input(format!(
                    "the path {path} has both `\"` and `>`, so C++ cannot include it; rename it"
                )));
            }
        };
    }
    for (index, instance) in unit.instances.iter().enumerate() {
        // The variable shows in the PTX which kernel the request became.
        let place = format!("instantiate({})", instance.expression.replace(['"', '\\'], "'"));
        text += &format!(
            "{INSTANCE_MARK}\n#line 1 \"{place}\"\nextern \"C\" {{ __device__ void* {INSTANCE_PREFIX}{index} = (void*)&{}; }}\n",
            instance.expression
        );
    }
    Ok(text)
}

/// The host preprocessor's arguments for a file.
pub(super) fn arguments(unit: &Unit, is_msvc: bool, spell: &dyn Fn(&str) -> String) -> Vec<String> {
    let argument = |argument: &Preprocessing| match argument {
        Preprocessing::SystemInclude(folder) if !is_msvc => {
            Some(format!("-isystem{}", spell(folder)))
        }
        Preprocessing::Include(folder) | Preprocessing::SystemInclude(folder) => {
            Some(format!("-I{}", spell(folder)))
        }
        Preprocessing::Define(definition) => Some(format!("-D{definition}")),
        Preprocessing::Undefine(name) => Some(format!("-U{name}")),
        Preprocessing::PreInclude(_) => None,
    };
    unit.flags.preprocessing.iter().filter_map(argument).collect()
}

/// Keeps the checkout's place out of `__FILE__`, and so out of every `assert`.
pub(super) fn relocation(roots: &Roots, is_msvc: bool) -> Vec<String> {
    // The last match wins.
    let maps = roots
        .replacements
        .iter()
        .rev()
        .map(|(prefix, replacement)| format!("-fmacro-prefix-map={prefix}={replacement}"));
    maps.filter(|_| !is_msvc).collect()
}

pub(super) fn response_file(arguments: &[String], is_msvc: bool) -> String {
    let quote = if is_msvc { quote_for_msvc } else { quote_for_gcc };
    arguments.iter().map(|argument| quote(argument) + "\n").collect()
}

fn quote_for_gcc(argument: &str) -> String {
    format!("\"{}\"", argument.replace('\\', "\\\\").replace('"', "\\\""))
}

/// Backslashes are doubled only before a quote.
fn quote_for_msvc(argument: &str) -> String {
    let double_last = |piece: &str| {
        piece.to_owned() + &"\\".repeat(piece.len() - piece.trim_end_matches('\\').len())
    };
    format!("\"{}\"", argument.split('"').map(double_last).collect::<Vec<_>>().join("\\\""))
}

#[cfg(test)]
mod tests {
    use super::response_file;

    #[test]
    fn response_files_follow_each_compilers_quoting() {
        let cases = [
            (r"-IE:\my tools\proj", r#""-IE:\my tools\proj""#, r#""-IE:\\my tools\\proj""#),
            (r"-IC:\ends\", r#""-IC:\ends\\""#, r#""-IC:\\ends\\""#),
            (r#"-DS="a, b""#, r#""-DS=\"a, b\"""#, r#""-DS=\"a, b\"""#),
            (r#"-DS="\"\n""#, r#""-DS=\"\\\"\n\"""#, r#""-DS=\"\\\"\\n\"""#),
        ];
        for (argument, for_msvc, for_gcc) in cases {
            assert_eq!(response_file(&[argument.into()], true), format!("{for_msvc}\n"));
            assert_eq!(response_file(&[argument.into()], false), format!("{for_gcc}\n"));
        }
    }
}
