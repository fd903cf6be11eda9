//! The instruction forms of `forms.txt`.

use crate::digests::Entry;
use crate::pattern::expand;
use crate::types::{Element, PREDICATE, Type};
use std::collections::HashSet;
use std::fmt;

/// One operand, or one element of a vector.
#[derive(Clone, Debug)]
pub struct Operand {
    pub of: Type,
    /// The width of its register, which is 1 for a predicate.
    pub register: u32,
    /// As the emulator's decoder takes it, such as `-.h1`.
    pub selector: String,
    /// The punctuation before it.
    pub prefix: String,
}

#[derive(Clone, Debug)]
pub struct Form {
    text: String,
    pub opcode: String,
    pub results: Vec<Operand>,
    pub sources: Vec<Operand>,
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// The digests of a GPU's answers for the exact forms, in the order of `forms.txt`.
pub const ANSWERS: &str = include_str!("../answers.txt");

/// Every form of the file, valid or not.
pub fn candidates() -> Vec<Form> {
    let mut seen = HashSet::new();
    let texts = expand(include_str!("../forms.txt"));
    texts.iter().filter(|text| seen.insert(text.as_str())).map(|text| Form::parse(text)).collect()
}

impl Form {
    /// Reads one form, such as `shl.b64 %0, %0, %count`.
    pub fn parse(text: &str) -> Self {
        let (opcode, mut rest) = text.split_once(' ').expect("a form has operands");
        let types: Vec<&str> =
            opcode.split('.').skip(1).filter(|word| Type::parse(word).is_some()).collect();
        let is_punctuation = |c| matches!(c, '{' | '}' | ',' | '|' | ' ');
        let first_source =
            rest.len() - rest.find(if rest.starts_with('{') { '}' } else { ',' }).unwrap();
        let (mut results, mut sources) = (Vec::new(), Vec::new());
        while let Some(start) = rest.find(|c| !is_punctuation(c)) {
            let end =
                rest[start..].find(is_punctuation).map_or(rest.len(), |length| start + length);
            let list = if rest.len() > first_source { &mut results } else { &mut sources };
            list.push(operand(&rest[..start], &rest[start..end], &types));
            rest = &rest[end..];
        }
        Self { text: text.to_owned(), opcode: opcode.to_owned(), results, sources }
    }

    pub fn name(&self) -> &str {
        self.opcode.split('.').next().unwrap()
    }

    pub fn digest(&self, answers: &[Vec<u64>]) -> Entry {
        Entry::new(self.name(), self.text.clone(), answers)
    }

    pub fn has(&self, modifier: &str) -> bool {
        self.opcode.split('.').any(|word| word == modifier)
    }

    pub fn is_atomic(&self) -> bool {
        matches!(self.name(), "atom" | "red")
    }

    pub fn is_approximate(&self) -> bool {
        self.has("approx") || self.has("full")
    }

    pub fn reads_carry(&self) -> bool {
        matches!(self.name(), "addc" | "subc" | "madc")
    }

    /// Whether it belongs to the features that came after sm_90, for which no answers are stored.
    pub fn is_for_blackwell(&self) -> bool {
        let has_any = |words: &[&str]| words.iter().any(|word| self.has(word));
        has_any(&["f32x2", "e2m1x2", "e2m3x2", "e3m2x2", "ue8m0x2"])
            || match self.name() {
                "add" | "sub" | "fma" => self.has("f32") && has_any(&["f16", "bf16"]),
                "min" | "max" => self.sources.len() == 3,
                "cvt" if self.has("tf32") => self.has("satfinite") && !self.has("rna"),
                "cvt" => self.has("bf16x2") && has_any(&["e4m3x2", "e5m2x2"]),
                _ => false,
            }
    }

    /// The types of the values that a thread reads, with the carry flag last.
    pub fn inputs(&self) -> Vec<Type> {
        let mut types = Vec::new();
        for source in &self.sources {
            types.extend(if source.register == 128 {
                vec![Type::integer(64); 2]
            } else {
                vec![source.of]
            });
        }
        types.extend(self.reads_carry().then_some(PREDICATE));
        types
    }

    /// The widths of the values that a thread writes, with the carry flag last.
    pub fn outputs(&self) -> Vec<u32> {
        let mut widths = Vec::new();
        for result in &self.results {
            widths.extend(if result.register == 128 { vec![64; 2] } else { vec![result.register] });
        }
        widths.extend(self.has("cc").then_some(1));
        widths
    }
}

fn operand(prefix: &str, text: &str, types: &[&str]) -> Operand {
    let prefix = prefix.to_owned();
    let Some((sign, text)) = text.split_once('%') else {
        let value = u64::from_str_radix(&text[2..], 16).expect("a literal is hexadecimal");
        let of = Type { element: Element::Literal(value), is_pair: false };
        return Operand { of, register: 32, selector: String::new(), prefix };
    };
    let (text, selector) = text.split_at(text.find('.').unwrap_or(text.len()));
    let (name, register) = text.split_once(':').unwrap_or((text, ""));
    let name = name.parse().map_or(name, |index: usize| types[index]);
    let of = match name {
        "wide" => Type::integer(2 * Type::parse(types[0]).unwrap().bits()),
        _ => Type::parse(name).unwrap_or_else(|| panic!("`{name}` is no type")),
    };
    // nvcc keeps 8-bit integers in 16-bit registers, which ptxas refuses beside `bf16`.
    let usual =
        if matches!(name, "u8" | "s8") && !types.contains(&"bf16") { 16 } else { of.bits() };
    Operand {
        of,
        register: register.parse().unwrap_or(usual),
        selector: [sign, selector].concat(),
        prefix,
    }
}
