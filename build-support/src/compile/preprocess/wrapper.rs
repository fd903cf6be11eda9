//! The *wrapper*: a generated source that includes the user's real one, and a response file for the
//! host compiler's preprocessor.
//!
//! nvcc hands its arguments to a shell, which could damage a user's paths and macros. These files
//! carry them to the compiler unchanged.

use warpsmith_base::plan::Unit;
use warpsmith_base::settings::Preprocessing;
use warpsmith_base::toolkit::Family;
use warpsmith_base::util::error::{Error, Result};
use warpsmith_base::world::roots::as_text;
use warpsmith_code::ptx::INSTANCES;

/// The wrapper's file name if the source is CUDA.
pub(crate) const SOURCE: &str = "unit.cu";
/// The wrapper's file name if the source is C.
pub(crate) const C_SOURCE: &str = "unit.c";
/// The header that the host compiler reads even before nvcc's own.
pub(super) const FIRST_HEADER: &str = "unit.h";
/// A marker in the array of requested template instances. It comes before the array's start, each
/// item, and the array's end, so that requests which do not apply to a file can be cut out of its
/// text.
pub(super) const INSTANCE_MARK: &str = "__warpsmith_request";
/// A marker that comes before each requested constant. The constants are in the wrapper only to
/// have their macros expanded.
pub(super) const CONSTANT_MARK: &str = "__warpsmith_expand";
/// Ends every preprocessed text, so that a truncated one can be told from a complete one.
pub(super) const END: &str = "__warpsmith_end;";

/// Gives the spelling of a path: the real one for the compiler, or a shortened one for a cache key.
type Spell<'a> = &'a dyn Fn(&str) -> String;

/// What one run adds to a file's wrapper.
#[derive(Default)]
pub(crate) struct Additions {
    /// More arguments for the response file.
    pub arguments: Vec<String>,
    /// More lines for the header that is read first.
    pub header: String,
    /// Lines that follow the source.
    pub tail: String,
}

/// The text of the wrapper's source.
pub(super) fn source(unit: &Unit, spell: Spell) -> Result<String> {
    // nvcc names anonymous namespaces after the first external function, or else at random. So the
    // wrapper starts with a function whose name is fixed, the anchor.
    let tag = &unit.tag;
    let mut text =
        format!("void __warpsmith_anchor_{tag}(void);\nvoid __warpsmith_anchor_{tag}(void) {{}}\n");
    let path = as_text(&unit.path)?;
    for argument in &unit.flags.preprocessing {
        if let Preprocessing::PreInclude(header) = argument {
            text += &include_line(header, spell)?;
        }
    }
    text += &include_line(path, spell)?;
    if !unit.instances.is_empty() {
        // An array of the instances' addresses makes the PTX show which kernel each request became.
        // With a variable for each, nvcc's and ptxas's time would grow with the square of their
        // number.
        text +=
            &format!("{INSTANCE_MARK}\nextern \"C\" {{ __device__ void* {INSTANCES}{tag}[] = {{\n");
        for instance in &unit.instances {
            let (place, expression) = (instance.place(), &instance.expression);
            text += &format!("{INSTANCE_MARK}\n#line 1 \"{place}\"\n(void*)&{expression},\n");
        }
        text += &format!("{INSTANCE_MARK}\n}}; }}\n");
    }
    Ok(text + "typedef int " + END + "\n")
}

/// The requested constants, as lines to follow the source. Only the preprocessor sees them.
pub(super) fn constants(unit: &Unit) -> String {
    let mut text = String::new();
    for constant in &unit.constants {
        text += &format!("{CONSTANT_MARK} {}\n", constant.expression);
    }
    if text.is_empty() { text } else { format!("{text}{CONSTANT_MARK} {END}\n") }
}

/// Whether the wrapper's anchor function is sure to be the first function that the compiler sees. A
/// header from `-Xcompiler -include` is read earlier, and may define another.
pub(crate) fn starts_with_the_anchor(unit: &Unit) -> bool {
    !unit.flags.preprocessing.iter().any(|each| matches!(each, Preprocessing::FirstInclude(_)))
}

/// The text of [`FIRST_HEADER`], if the file needs one.
pub(super) fn first_header(unit: &Unit, spell: Spell) -> Result<Option<String>> {
    let mut lines = String::new();
    for argument in &unit.flags.preprocessing {
        if let Preprocessing::FirstInclude(path) = argument {
            lines += &include_line(path, spell)?;
        }
    }
    if lines.is_empty() {
        return Ok(None);
    }
    // These headers must not be included again in the host compiler's last step for an object,
    // whose input contains them already. That is the only step in which `__NVCC__` is not defined.
    Ok(Some(format!("#ifdef __NVCC__\n{lines}#endif\n")))
}

fn include_line(path: &str, spell: Spell) -> Result<String> {
    if !path.contains('"') {
        return Ok(format!("#include \"{}\"\n", spell(path)));
    }
    if !path.contains('>') {
        return Ok(format!("#include <{}>\n", spell(path)));
    }
    Err(Error::input(format!(
        "the path {path} has both `\"` and `>`, so C++ cannot include it; rename it"
    )))
}

/// A file's include folders and macros, as arguments for the host compiler's preprocessor.
pub(super) fn arguments(unit: &Unit, family: Family, spell: Spell) -> Vec<String> {
    let mut arguments = Vec::new();
    for argument in &unit.flags.preprocessing {
        arguments.push(match argument {
            Preprocessing::Include(folder) => format!("-I{}", spell(folder)),
            Preprocessing::SystemInclude(folder) => family.system_include(&spell(folder)),
            Preprocessing::Define(definition) => format!("-D{definition}"),
            Preprocessing::Undefine(name) => format!("-U{name}"),
            Preprocessing::PreInclude(_) | Preprocessing::FirstInclude(_) => continue,
        });
    }
    arguments
}
