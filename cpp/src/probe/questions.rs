//! Writes the C++ that asks each question, and finds the questions that the compiler refused.

use crate::host::conditions::Condition;
use crate::host::launches::Site;
use crate::scan::kernels;
use std::collections::HashMap;
use std::fmt::Write;
use std::ops::Range;
use warpsmith_code::ptx::CONSTANT;
use warpsmith_model::{
    DeclaredType, FfiType, Function, Handle, Kernel, MemberOf, Members, Variable,
};
use warpsmith_util::bytes::words;
use warpsmith_util::lists::sort;

/// The templates that the questions use. They are described here because `prelude.cu` is not
/// preprocessed, and so can have no comments. `__ws_default` leaves out large trivial types, since
/// their default is all zeros.
///
/// | Template | Gives |
/// |---|---|
/// | `__ws_class` | A struct whose name a function hides, since `name::` looks only for types |
/// | `__ws_core` | A type without its pointers, arrays and qualifiers |
/// | `__ws_about` | A type, and the underlying type of its core if that is an enum |
/// | `__ws_layout` | Size, alignment and triviality, unless the type is incomplete |
/// | `define` | A use that makes the front end write the type's definition into its C |
/// | `__ws_default` | The type itself if `T{}` is a constant |
/// | `__ws_variable` | A function taking a pointer to a variable, or `void*` for a reference |
pub(super) const PRELUDE: &str = include_str!("prelude.cu");
/// A line marker puts each question in a file whose name is this prefix and the question's index.
/// An error thus shows which question caused it.
pub(super) const PLACE: &str = "__ws_question_";
/// The answer for a size of a launch that is not a constant.
pub(super) const NOT_CONSTANT: u64 = u64::MAX;

#[derive(Clone)]
pub enum Question {
    /// A type's size and alignment, and the types and offsets of its fields.
    Layout(DeclaredType),
    /// The value of `T{}`, for the type of this name. It must come after that type's `Layout`.
    Default(String),
    /// The value of an expression whose macros are already expanded. The number is its index among
    /// the constants that were requested from the file.
    Constant(usize, String),
    /// The types of a function's result and parameters.
    Function(HostFunction),
    /// The template arguments and sizes of the launch with this number.
    Launch(usize, Site),
    /// Whether any operand of the condition with this number is a constant.
    Condition(usize, Condition),
    /// Not a real question: it declares the template through which a `Launch` reads the template
    /// arguments that are values. With `of_any_type` its parameter is `auto`, which the compiler
    /// refuses before C++17. Without that, it takes only integers.
    Values { of_any_type: bool },
}

/// A function whose types a probe asks about, with what its source shows of it.
#[derive(Clone)]
pub struct HostFunction {
    pub name: String,
    /// The C++ expression that names it, without the leading `::`.
    pub(super) qualified: String,
    /// Its list of parameters, as the source spells it.
    pub(super) declarations: String,
    /// Whether its result is spelled with `size_t`.
    pub(super) returns_size: bool,
    pub(super) parameters: Vec<HostParameter>,
}

/// What only the source tells about a parameter. The compiler's answer has neither its name nor the
/// typedefs in its type.
#[derive(Clone, Default)]
pub(super) struct HostParameter {
    pub name: String,
    pub handle: Option<Handle>,
    /// Whether its type is spelled with `size_t`.
    pub is_size: bool,
}

/// Some bytes of a text, and what takes their place.
#[derive(Clone)]
pub struct Edit {
    pub(super) bytes: Range<usize>,
    pub(super) replacement: String,
}

/// How the preprocessed text spells CUDA's attributes.
#[derive(Clone, Copy)]
pub struct Dialect {
    pub device: &'static str,
    pub global: &'static str,
    /// The attribute that keeps a function although nothing calls it.
    pub used: &'static str,
}

impl Dialect {
    /// Replaces `@device`, `@global` and `@used` in a text by the attributes.
    pub fn spell(self, text: &str) -> String {
        text.replace("@device", self.device)
            .replace("@global", self.global)
            .replace("@used", self.used)
    }
}

impl Question {
    /// The questions that a type's definition needs.
    pub fn about(declared_type: DeclaredType) -> Vec<Self> {
        let name = declared_type.name.clone();
        match declared_type.members {
            Members::Unseen => vec![Self::Layout(declared_type)],
            _ => vec![Self::Layout(declared_type), Self::Default(name)],
        }
    }
}

impl HostFunction {
    /// Asks for a kernel's parameters. The answer has the kernel's symbol as its name.
    pub fn for_kernel(kernel: &Kernel) -> Self {
        // A printed name has a comma before an empty pack of arguments.
        Self::unnamed(&kernel.symbol, kernel.name.replace(", >", ">"), kernel.parameters.len())
    }

    /// Asks for a variable's type. The answer has the variable's symbol as its name, and one
    /// parameter that points to that type, or to `void` if the variable is a reference.
    pub fn for_variable(variable: &Variable) -> Self {
        let name = &variable.name;
        Self::unnamed(&variable.symbol, format!("__ws_variable<decltype(::{name})>"), 1)
    }

    fn unnamed(name: &str, qualified: String, count: usize) -> Self {
        let parameters = vec![HostParameter::default(); count];
        Self {
            name: name.into(),
            qualified,
            declarations: String::new(),
            returns_size: false,
            parameters,
        }
    }

    pub(super) fn signature(&self, result: &str) -> String {
        format!("{result} {}({})", self.name, self.declarations)
    }

    /// The function with unknown types, for when the compiler gives no answer about it.
    pub fn with_unknown_types(&self) -> Function {
        Function {
            name: self.name.clone(),
            qualified: self.qualified.clone(),
            signature: self.signature("?"),
            result: FfiType::Unknown,
            parameters: Vec::new(),
        }
    }
}

/// Writes the text of a probe: the libraries' code, and then the user's `own` with the edits and
/// questions. Kernels lose their bodies, which no answer depends on.
pub fn probe_text(
    [libraries, own]: [&[u8]; 2],
    edits: &[Edit],
    questions: &[Question],
    dialect: Dialect,
) -> Vec<u8> {
    let (device, mut head) = (dialect.device, dialect.spell(PRELUDE));
    let (mut tail, mut edits, spellings) = (String::new(), edits.to_vec(), spellings(questions));
    for (index, question) in questions.iter().enumerate() {
        let place = format!("\n# 1 \"{PLACE}{index}\"\n");
        let answer =
            |parts: &str| format!("template {device} void __ws_answer<{index}, {parts}>();");
        // A question about an expression in a function must be in that function's scope. So the
        // expression is rewritten to `(question, expression)`.
        let mut wrap = |bytes: &Range<usize>, parts: String| {
            let mention = format!("(void)__ws_answer_of_host<{index}, {parts}>");
            let replacement = format!("({place}{mention},\n# 1 \"host\"\n");
            edits.push(Edit { bytes: bytes.start..bytes.start, replacement });
            edits.push(Edit { bytes: bytes.end..bytes.end, replacement: ")".into() });
        };
        match question {
            Question::Layout(declared_type) => {
                if let Some(spelling) = spellings.get(&*declared_type.name) {
                    tail += &(place + &answer(&layout_parts(&declared_type.members, spelling)));
                }
            }
            Question::Default(name) => {
                if let Some(spelling) = spellings.get(&**name) {
                    let default = format!("__ws_default< {spelling}>");
                    let _ = write!(
                        tail,
                        "{place}{}\nextern \"C\" {{ {device} {default}::type {CONSTANT}{index}{{}}; }}",
                        answer(&format!("{default}::is_known"))
                    );
                }
            }
            Question::Constant(_, expression) => {
                let name = format!("__ws_constant_{index}");
                let parts =
                    format!("__ws_about<decltype({name})>, __ws_number<__ws_whole({name})>");
                let _ = write!(
                    tail,
                    "{place}constexpr auto {name} = ({expression});\n{}\n\
                     extern \"C\" {{ {device} double {CONSTANT}{index} = (double){name}; }}",
                    answer(&parts)
                );
            }
            Question::Function(function) => {
                let parts = format!("decltype(__ws_signature(&::{}))", function.qualified);
                tail += &(place + &answer(&parts));
            }
            Question::Launch(_, site) => wrap(&site.grid, launch_parts(site)),
            Question::Condition(_, condition) => {
                let tests =
                    condition.operands.iter().map(|each| format!("__builtin_constant_p(({each}))"));
                wrap(
                    &condition.bytes,
                    format!("__ws_number<({})>", tests.collect::<Vec<_>>().join(" || ")),
                );
            }
            Question::Values { of_any_type } => {
                let kind = if *of_any_type { "auto" } else { "long long" };
                let _ = writeln!(
                    head,
                    "{place}template <{kind} V> __ws_number<(unsigned long long)V> __ws_argument();"
                );
            }
        }
    }
    let mut text = [head.as_bytes(), libraries].concat();
    sort(&mut edits, &|a, b| a.bytes.start.cmp(&b.bytes.start));
    let mut copied = 0;
    for Edit { bytes, replacement } in edits {
        // An edit is dropped if it lies in what an earlier one removed.
        if let Some(kept) = own.get(copied..bytes.start) {
            text.extend([kept, replacement.as_bytes()].concat());
            copied = bytes.end;
        }
    }
    text.extend_from_slice(&own[copied..]);
    [kernels::without_bodies(&text), tail.into_bytes(), b"\n".to_vec()].concat()
}

/// How C++ can write each type that is asked about, by the type's name. A lambda's type and a type
/// that is local to a function cannot be written.
fn spellings(questions: &[Question]) -> HashMap<&str, String> {
    let mut spellings: HashMap<&str, String> = HashMap::new();
    for question in questions {
        let Question::Layout(DeclaredType { name, through, members, .. }) = question else {
            continue;
        };
        let spelling = match through {
            Some(MemberOf { parent, member }) => {
                (spellings.get(&**parent).cloned().or(by_name(parent)))
                    .map(|parent| format!("__ws_core<decltype({parent}::{member})>::type"))
            }
            None => spelling_of(name, members),
        };
        if let Some(spelling) = spelling {
            spellings.insert(&**name, spelling);
        }
    }
    spellings
}

/// The fully qualified name of a type, unless it is unnamed or local to a function.
fn by_name(name: &str) -> Option<String> {
    (!name.contains('{') && !name.contains("()::")).then(|| format!("::{name}"))
}

/// How C++ can write a type, even if a function of the same name hides it.
pub(super) fn spelling_of(name: &str, members: &Members) -> Option<String> {
    match members {
        // The type may be an enum, for which `int name::*` does not compile.
        Members::Unseen => by_name(name),
        _ => by_name(name).map(|name| format!("__ws_class<int {name}::*>::type")),
    }
}

/// The template arguments that ask a [`Question::Layout`].
pub(super) fn layout_parts(members: &Members, spelling: &str) -> String {
    let mut parts = format!("__ws_about< {spelling}>, __ws_layout< {spelling}>::type");
    if let Members::Named(members) = members {
        for (member, _) in members {
            let _ = write!(
                parts,
                ",\n__ws_about<decltype({spelling}::{member})>, __ws_number<__builtin_offsetof({spelling}, {member})>"
            );
        }
    }
    parts
}

/// The template arguments that ask a [`Question::Launch`].
fn launch_parts(site: &Site) -> String {
    let argument = |argument| format!("decltype(__ws_argument< {argument} >())");
    let arguments: Vec<String> = site.template_arguments.iter().map(argument).collect();
    let mut parts = format!("__ws_list<{}>", arguments.join(", "));
    for size in &site.sizes {
        let _ = match size {
            Some(size) => write!(
                parts,
                ", __ws_number<(__builtin_constant_p(({size})) ? (unsigned long long)({size}) : {NOT_CONSTANT}ull)>"
            ),
            None => write!(parts, ", __ws_number<{NOT_CONSTANT}ull>"),
        };
    }
    parts
}

/// The index of each question that the compiler's errors name, with the first error that names it.
pub fn refused_questions(said: &str) -> HashMap<usize, &str> {
    let (mut refused, mut error) = (HashMap::new(), "");
    for line in said.lines() {
        if let Some((_, message)) = line.split_once(": error") {
            error = message.split_once(": ").map_or(message, |(_, text)| text);
        }
        for index in words(line).filter_map(|word| word.strip_prefix(PLACE)?.parse().ok()) {
            refused.entry(index).or_insert(error);
        }
    }
    refused
}
