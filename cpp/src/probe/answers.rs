//! Reads the answers of a probe from the front end's output.

use super::findings::{Findings, Launch, argument_text};
use super::questions::{HostFunction, NOT_CONSTANT, Question};
use crate::front_end::Declarations;
use crate::front_end::aggregates::built_in_enum;
use crate::front_end::declared_types::{TypeReader, TypeUse};
use crate::host::launches::Site;
use crate::mangled::names::scopes;
use crate::tokens::Tokens;
use crate::types::ffi::number;
use crate::types::{Shared, Type};
use crate::{mangled, tokens};
use std::collections::{HashMap, HashSet};
use warpsmith_arch::Target;
use warpsmith_arch::abi::Scalar;
use warpsmith_code::ptx::{CONSTANT, Ptx};
use warpsmith_model::{
    Body, DeclaredType, Definition, FfiType, Field, Function, MemberOf, Members, Value,
};

/// What the prelude's `__ws_layout` says about a type.
struct Layout {
    size: u64,
    align: u64,
    copies_trivially: bool,
    /// Whether the default constructor is trivial. If so, `T{}` is all zeros, unless the answer to
    /// [`Question::Default`] says otherwise.
    constructs_trivially: bool,
}

/// Stands in for the layout of a type that is incomplete, or that no question can name.
const UNKNOWN_LAYOUT: Layout =
    Layout { size: 0, align: 1, copies_trivially: false, constructs_trivially: false };

/// What the prelude's `__ws_about` says about a type.
struct About {
    ffi_type: FfiType,
    /// The underlying type, if the type is an enum, or a pointer to or an array of enums.
    underlying: Option<Scalar>,
}

/// Reads one run's output into the findings.
pub struct Answers<'r, 'a> {
    text: &'r [u8],
    declarations: &'r Declarations<'a>,
    type_reader: TypeReader<'r, 'a>,
    /// The initial values of the PTX's variables, by their symbols.
    values: HashMap<&'r str, &'r [String]>,
    /// The names of all namespaces, since a mangled name does not tell them from classes.
    namespaces: HashSet<&'r str>,
    findings: &'r mut Findings,
    /// The types that the answers use, and that may need a question of their own.
    pending: Vec<TypeUse>,
}

impl<'r, 'a> Answers<'r, 'a> {
    /// Prepares to read the output that the front end made of `text`.
    pub fn new(
        text: &'r [u8],
        ptx: &'r Ptx,
        declarations: &'r Declarations<'a>,
        findings: &'r mut Findings,
    ) -> Self {
        let mut namespaces = HashSet::new();
        for keyword in tokens::words(text, "namespace", b'm') {
            let head =
                Tokens::after(text, &keyword).take_while(|each| !each.is("{") && !each.is(";"));
            for token in head {
                namespaces.insert(token.text());
            }
        }
        let mut values = HashMap::new();
        for global in &ptx.globals {
            values.insert(&*global.symbol, &*global.values);
        }
        Self {
            text,
            declarations,
            type_reader: TypeReader::new(declarations),
            values,
            namespaces,
            findings,
            pending: Vec::new(),
        }
    }

    /// Marks the types of the kernels whose files pass `is_wanted` as still to be asked about.
    pub fn follow_kernels(&mut self, is_wanted: &dyn Fn(&str) -> bool) {
        for name in self.declarations.types_of_kernels(is_wanted) {
            self.pending.push(TypeUse::named(&name));
        }
    }

    /// Adds the answers to the findings, and returns the types that are still to be asked about.
    pub fn read(mut self, questions: &[Question], target: Target) -> Vec<DeclaredType> {
        let mut answers = answers_in(self.declarations.c.text);
        for (index, question) in questions.iter().enumerate() {
            for parts in answers.remove(&(index as u64)).unwrap_or_default() {
                self.read_one(index, question, &parts);
            }
        }
        for question in questions {
            if let Question::Layout(declared_type) = question
                && !self.findings.types.contains_key(&declared_type.name)
                && !self.pending.iter().any(|used| used.name == declared_type.name)
            {
                let body = Body::Opaque("C++ has no name for it".into());
                self.define(declared_type, UNKNOWN_LAYOUT, body);
            }
        }
        let types = &self.findings.types;
        self.type_reader.reachable_from(self.pending, &|name| types.contains_key(name), target)
    }

    fn read_one(&mut self, index: usize, question: &Question, parts: &[Shared]) -> Option<()> {
        match question {
            Question::Layout(declared_type) => self.layout(declared_type, parts)?,
            Question::Default(name) if numbers(parts)? != [0] => {
                let values = self.values.get(&*format!("{CONSTANT}{index}"))?;
                self.findings.types.get_mut(name)?.default = as_bytes(values);
            }
            Question::Constant(request, _) => {
                let value = self
                    .constant(index, parts)
                    .ok_or("it is no number of up to 64 bits".to_owned());
                self.findings.constants.insert(*request, value);
            }
            Question::Function(function) => {
                let function = self.function(function, &parts.first()?.template_arguments()?)?;
                self.findings.functions.push(function);
            }
            Question::Launch(number, site) => {
                self.findings.launches.push(launch(*number, site, parts)?)
            }
            Question::Condition(condition, _) if numbers(parts)? != [0] => {
                self.findings.constant_conditions.insert(*condition);
            }
            Question::Default(_) | Question::Condition(..) | Question::Values { .. } => {}
        }
        Some(())
    }

    fn about(&self, about: &Type) -> Option<About> {
        let [declared, underlying] = &about.template_arguments()?[..] else { return None };
        let underlying = match self.declarations.ffi_type(underlying, None) {
            FfiType::Scalar(Scalar::Bool) => Some(Scalar::U8),
            FfiType::Scalar(scalar) => Some(scalar),
            _ => None,
        };
        Some(About { ffi_type: self.declarations.ffi_type(declared, None), underlying })
    }

    /// Reads the type of a member, parameter or result. An enum in that type is defined at once,
    /// and a struct is queued for a later question. `parent` and `member` are empty unless the type
    /// is a member's.
    fn used_type(&mut self, about: &Type, parent: &str, member: &str) -> Option<FfiType> {
        let About { ffi_type, underlying } = self.about(about)?;
        if let Some(name) = ffi_type.named()
            && !self.findings.types.contains_key(name)
        {
            let used = TypeUse::by_member(name, parent, member);
            match underlying {
                Some(underlying) => self.define_enum(name, used.through.as_ref(), underlying),
                None => self.pending.push(used),
            }
        }
        Some(ffi_type)
    }

    fn layout(&mut self, declared_type: &DeclaredType, parts: &[Shared]) -> Option<()> {
        let DeclaredType { name, through, .. } = declared_type;
        let [about, layout, fields @ ..] = parts else { return None };
        if let Some(underlying) = self.about(about)?.underlying {
            self.define_enum(name, through.as_ref(), underlying);
            return Some(());
        }
        let [size, align, copies, constructs] = numbers(&layout.template_arguments()?)?[..] else {
            self.define(declared_type, UNKNOWN_LAYOUT, Body::Opaque("it is only declared".into()));
            return Some(());
        };
        let body = match &declared_type.members {
            // The question itself has made the front end write the definition, so the next probe
            // can ask about the fields.
            Members::Unseen if self.type_reader.defines_struct(name) => {
                self.pending.push(TypeUse { name: name.clone(), through: through.clone() });
                return Some(());
            }
            Members::Unseen => Body::Opaque("the compiler did not show its fields".into()),
            Members::Unspellable(reason) => Body::Opaque(reason.clone()),
            Members::Named(members) => {
                let mut read = Vec::new();
                for ((member, handle), [about, offset]) in members.iter().zip(fields.as_chunks().0)
                {
                    let ffi_type = self.used_type(about, name, member)?.with_handle(*handle);
                    let offset = number(&*first_argument(offset)?)?;
                    read.push(Field { name: member.clone(), ffi_type, offset });
                }
                Body::Fields(read)
            }
        };
        let (copies_trivially, constructs_trivially) = (copies != 0, constructs != 0);
        let layout = Layout { size, align, copies_trivially, constructs_trivially };
        self.define(declared_type, layout, body);
        Some(())
    }

    fn define_enum(&mut self, name: &str, through: Option<&MemberOf>, underlying: Scalar) {
        let (namespaces, title) = self.place_of(name, through);
        let in_text = || built_in_enum(self.text, name)?.enumerators(self.text);
        let body = Body::Enum(
            underlying,
            self.type_reader.enumerators(name).or_else(in_text).unwrap_or_default(),
        );
        let size = underlying.size().into();
        let definition = Definition {
            namespaces,
            title,
            size,
            align: size,
            is_trivial: true,
            body,
            may_hide_pointers: false,
            default: Some(Vec::new()),
        };
        self.findings.types.insert(name.to_owned(), definition);
    }

    fn define(&mut self, declared_type: &DeclaredType, layout: Layout, body: Body) {
        let (namespaces, title) =
            self.place_of(&declared_type.name, declared_type.through.as_ref());
        let definition = Definition {
            namespaces,
            title,
            size: layout.size,
            align: layout.align,
            is_trivial: layout.copies_trivially,
            may_hide_pointers: matches!(body, Body::Opaque(_)) && !declared_type.is_numbers,
            default: layout.constructs_trivially.then(Vec::new),
            body,
        };
        self.findings.types.insert(declared_type.name.clone(), definition);
    }

    /// Splits a type's name into its namespaces and its title, which is the rest. A type without a
    /// name takes its title from the member that has this type.
    fn place_of(&self, name: &str, through: Option<&MemberOf>) -> (Vec<String>, String) {
        let mut parts = scopes(name);
        let count = parts[..parts.len() - 1]
            .iter()
            .take_while(|part| self.namespaces.contains(*part))
            .count();
        if let (Some(MemberOf { member, .. }), Some(last)) = (through, parts.last_mut()) {
            *last = member;
        }
        (parts[..count].iter().map(|part| (*part).to_owned()).collect(), parts[count..].join("::"))
    }

    /// Reads a constant, which the question converts both to an integer and to a `double`.
    fn constant(&self, index: usize, parts: &[Shared]) -> Option<Value> {
        let ffi_type = self.about(parts.first()?)?.ffi_type;
        let integer = *numbers(parts.get(1..)?)?.first()?;
        let values = self.values.get(&*format!("{CONSTANT}{index}"))?;
        // The PTX has no initializer for a zero.
        let hex = values.first().map_or(Some("0"), |value| value.strip_prefix("0d"))?;
        let real = f64::from_bits(u64::from_str_radix(hex, 16).ok()?);
        Some(match ffi_type {
            FfiType::Scalar(Scalar::Bool) => Value::Bool(integer != 0),
            FfiType::Scalar(Scalar::F32) => Value::Float((real as f32).to_bits()),
            FfiType::Scalar(Scalar::F64) | FfiType::Unknown => Value::Double(real.to_bits()),
            // The type may be a class, such as `std::integral_constant`. So the constant counts as
            // an integer only if both conversions agree, and the `double` gives its sign.
            _ if real < 0.0 && integer.cast_signed() as f64 == real => {
                Value::Integer(integer.cast_signed().into())
            }
            _ if integer as f64 == real => Value::Integer(integer.into()),
            _ => return None,
        })
    }

    fn function(&mut self, function: &HostFunction, parts: &[Shared]) -> Option<Function> {
        let (result, answers) = parts.split_first()?;
        if answers.len() != function.parameters.len() {
            return None;
        }
        let mut parameters = Vec::new();
        for (parameter, about) in function.parameters.iter().zip(answers) {
            let ffi_type = self.used_type(about, "", "")?.with_handle(parameter.handle);
            let ffi_type = if parameter.is_size { ffi_type.with_size() } else { ffi_type };
            parameters.push((parameter.name.clone(), ffi_type));
        }
        let ffi_type = self.used_type(result, "", "")?;
        let shown = if function.returns_size {
            "size_t".into()
        } else {
            first_argument(result)?.as_parameter()
        };
        Some(Function {
            signature: function.signature(&shown),
            result: if function.returns_size { ffi_type.with_size() } else { ffi_type },
            parameters,
            ..function.with_unknown_types()
        })
    }
}

/// The answers to each question, by its index. An answer is the template arguments that follow that
/// index in a symbol. A launch inside a template has one answer for each instance.
fn answers_in(device_file: &[u8]) -> HashMap<u64, Vec<Vec<Shared>>> {
    let mut answers: HashMap<u64, Vec<_>> = HashMap::new();
    for symbol in tokens::words_containing(device_file, "__ws_answer", b'w') {
        if let Some(arguments) = mangled::template_arguments(symbol)
            && let [index, parts @ ..] = &arguments[..]
            && let Some(index) = number(index)
        {
            answers.entry(index).or_default().push(parts.to_vec());
        }
    }
    answers
}

fn first_argument(instance: &Type) -> Option<Shared> {
    instance.template_arguments()?.first().cloned()
}

/// The values in a list of the prelude's `__ws_number`s.
fn numbers(parts: &[Shared]) -> Option<Vec<u64>> {
    let mut values = Vec::new();
    for part in parts {
        values.push(number(&*first_argument(part)?)?);
    }
    Some(values)
}

/// The bytes of a PTX variable's initializer, without the zeros at its end. `None` if it holds an
/// address, which is not known before the image is loaded.
fn as_bytes(values: &[String]) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    for value in values {
        bytes.push(value.parse().ok()?);
    }
    while bytes.last() == Some(&0) {
        bytes.pop();
    }
    Some(bytes)
}

fn launch(number: usize, site: &Site, parts: &[Shared]) -> Option<Launch> {
    let (arguments, sizes) = parts.split_first()?;
    let mut template_arguments = Vec::new();
    for argument in arguments.template_arguments()? {
        template_arguments.push(argument_text(&*first_argument(&argument)?));
    }
    let sizes: [u64; 7] = numbers(sizes)?.try_into().ok()?;
    Some(Launch {
        number,
        kernel: site.kernel.clone(),
        template_arguments,
        sizes: sizes.map(|size| (size != NOT_CONSTANT).then_some(size.into())),
        is_conditional: true,
    })
}
