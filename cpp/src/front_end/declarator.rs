//! Parses a declaration in the C that nvcc's front end makes of device code.
//!
//! That C has megabytes, of which few declarations matter. So parsing starts at a given token, and
//! does not go through `syntax`, which needs all the tokens of a text.

use crate::tokens::{Kind, Token, Tokens};
use crate::types::{Indirection, Qualifiers, Shared, Type};
use crate::{mangled, tokens};
use std::cell::OnceCell;
use std::collections::HashMap;
use std::iter::Peekable;
use std::rc::Rc;

/// The limit on nested brackets and typedefs together, since a damaged file may have a cycle.
const MOST_NESTING: u32 = 64;

#[derive(Clone, Debug)]
pub struct Declaration {
    /// The declared name, which is empty for an unnamed parameter.
    pub name: String,
    /// The name's offset in the text.
    pub name_at: usize,
    /// The declared type, with its typedefs resolved.
    pub declared: Shared,
    /// Whether the type was spelled with the name of a C++ type that has a scope or arguments.
    pub names_a_cpp_type: bool,
    /// The parameters, if a function is declared.
    pub parameters: Vec<Declaration>,
}

/// A C text, whose typedefs are read when a declaration needs them.
pub struct CText<'a> {
    pub text: &'a [u8],
    /// For the name of each typedef, the `typedef` keyword that starts its declaration.
    typedefs: OnceCell<HashMap<&'a [u8], Token<'a>>>,
}

impl<'a> CText<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, typedefs: OnceCell::new() }
    }

    /// The declaration that starts after this token.
    pub fn declaration_after(&self, token: &Token) -> Option<Declaration> {
        self.declaration_within(token, 0)
    }

    fn declaration_within(&self, token: &Token, depth: u32) -> Option<Declaration> {
        let tokens = Tokens::after(self.text, token).code().peekable();
        Parser { text: self, tokens, depth }.declaration()
    }

    fn typedef(&self, name: &[u8]) -> Option<&Token<'a>> {
        let index = || {
            let mut typedefs = HashMap::new();
            for keyword in tokens::words(self.text, "typedef", b'y') {
                // The name is the last word before any parameters, bounds or attributes.
                let mut last = None;
                for token in Tokens::after(self.text, &keyword).code() {
                    match token.bytes {
                        b";" | b")" | b"[" | b"__attribute__" => break,
                        _ if token.kind == Kind::Word => last = Some(token.bytes),
                        _ => {}
                    }
                }
                if let Some(name) = last {
                    typedefs.insert(name, keyword);
                }
            }
            typedefs
        };
        self.typedefs.get_or_init(index).get(name)
    }
}

/// One step from a declaration's base type towards the declared one.
enum Derivation {
    Pointer(Qualifiers),
    Array(String),
    Function(Vec<Declaration>),
}

struct Parser<'t, 'a, I: Iterator<Item = Token<'a>>> {
    text: &'t CText<'a>,
    tokens: Peekable<I>,
    depth: u32,
}

impl<'a, I: Iterator<Item = Token<'a>>> Parser<'_, 'a, I> {
    fn eat(&mut self, text: &str) -> Option<Token<'a>> {
        self.tokens.next_if(|token| token.is(text))
    }

    fn declaration(&mut self) -> Option<Declaration> {
        let (mut declared, type_name) = self.base()?;
        let names_a_cpp_type = type_name.starts_with("_Z");
        let (name, derivations) = self.declarator()?;
        let mut parameters = Vec::new();
        for derivation in derivations {
            declared = match derivation {
                Derivation::Pointer(qualifiers) => {
                    let pointer = Type::Indirect(declared, Indirection::Pointer);
                    Type::qualified(Rc::new(pointer), qualifiers)
                }
                Derivation::Array(length) => {
                    Rc::new(Type::Array(declared, Rc::new(Type::Value(length))))
                }
                Derivation::Function(own) => {
                    let types = own.iter().map(|parameter| parameter.declared.clone()).collect();
                    parameters = own;
                    Rc::new(Type::Function { result: declared, parameters: types })
                }
            };
        }
        let (name, name_at) =
            name.map_or((String::new(), 0), |name| (name.text().into(), name.start));
        Some(Declaration { name, name_at, declared, names_a_cpp_type, parameters })
    }

    /// Adds the qualifiers that come next to `qualifiers`, and skips attributes and storage
    /// classes.
    fn qualifiers(&mut self, qualifiers: &mut Qualifiers) {
        while let Some(token) = self.tokens.peek().copied() {
            match token.bytes {
                b"const" => qualifiers.is_const = true,
                b"volatile" => qualifiers.is_volatile = true,
                b"__restrict__" | b"__restrict" | b"static" | b"extern" | b"register"
                | b"inline" | b"__inline__" | b"__grid_constant__" | b"__text__" | b"__surf__" => {}
                b"__attribute__" | b"__declspec" | b"__align__" => {
                    self.tokens.next();
                    if let Some(open) = self.eat("(") {
                        tokens::close(&open, &mut self.tokens);
                    }
                    continue;
                }
                _ => return,
            }
            self.tokens.next();
        }
    }

    /// Reads the type that a declaration starts with. Its name is returned too, and is empty for a
    /// built-in type.
    fn base(&mut self) -> Option<(Shared, &'a str)> {
        let (mut qualifiers, mut keywords) = (Qualifiers::default(), Vec::new());
        loop {
            self.qualifiers(&mut qualifiers);
            match self.tokens.next_if(|token| is_type_keyword(token.text())) {
                Some(keyword) => keywords.push(keyword.text()),
                None => break,
            }
        }
        if !keywords.is_empty() {
            let builtin = Rc::new(Type::Builtin(builtin(&keywords)));
            return Some((Type::qualified(builtin, qualifiers), ""));
        }
        let is_tag = ["struct", "union", "enum"].iter().any(|tag| self.eat(tag).is_some());
        let word = self.tokens.next_if(|token| token.kind == Kind::Word)?;
        self.qualifiers(&mut qualifiers);
        let typedef = if is_tag { None } else { self.text.typedef(word.bytes) };
        let named = match typedef {
            _ if word.is("__nv_bool") => Rc::new(Type::Builtin("bool")),
            Some(_) if self.depth == MOST_NESTING => return None,
            Some(keyword) => self.text.declaration_within(keyword, self.depth + 1)?.declared,
            None => tagged(word.text()),
        };
        Some((Type::qualified(named, qualifiers), word.text()))
    }

    /// Reads what follows the base type. Returns the name, and the derivations in the order in
    /// which they apply.
    fn declarator(&mut self) -> Option<(Option<Token<'a>>, Vec<Derivation>)> {
        if self.depth == MOST_NESTING {
            return None;
        }
        self.depth += 1;
        let mut derivations = Vec::new();
        while self.eat("*").is_some() {
            let mut qualifiers = Qualifiers::default();
            self.qualifiers(&mut qualifiers);
            derivations.push(Derivation::Pointer(qualifiers));
        }
        let mut name = self.tokens.next_if(|token| token.kind == Kind::Word);
        let mut inner = Vec::new();
        // The front end writes `__val_param(name)` for a struct parameter that the kernel copies.
        if name.is_none_or(|name| name.is("__val_param")) && self.eat("(").is_some() {
            (name, inner) = self.declarator()?;
            self.eat(")")?;
        }
        let mut suffixes = Vec::new();
        loop {
            if let Some(open) = self.eat("[") {
                let length = self.tokens.next_if(|token| token.kind == Kind::Number);
                tokens::close(&open, &mut self.tokens)?;
                suffixes.push(Derivation::Array(length.map_or("", |number| number.text()).into()));
            } else if self.eat("(").is_some() {
                suffixes.push(Derivation::Function(self.parameters()?));
            } else {
                break;
            }
        }
        self.qualifiers(&mut Qualifiers::default());
        self.depth -= 1;
        suffixes.reverse();
        derivations.append(&mut suffixes);
        derivations.append(&mut inner);
        Some((name, derivations))
    }

    /// Reads a function's parameters, whose opening parenthesis has been passed.
    fn parameters(&mut self) -> Option<Vec<Declaration>> {
        let mut parameters = Vec::new();
        while self.eat(")").is_none() {
            if self.eat(",").is_none() && self.eat("...").is_none() {
                parameters.push(self.declaration()?);
            }
        }
        parameters.retain(|parameter| *parameter.declared != Type::Builtin("void"));
        Some(parameters)
    }
}

/// The C++ type that a struct's or enum's tag stands for. The tag of one with a scope or template
/// arguments is its mangled name.
pub fn tagged(tag: &str) -> Shared {
    mangled::type_named(tag).unwrap_or_else(|| Type::named(tag))
}

pub fn is_type_keyword(word: &str) -> bool {
    matches!(word, "void" | "char" | "short" | "int" | "long" | "float" | "double")
        || matches!(word, "signed" | "unsigned" | "__int128" | "__int64")
}

/// The canonical name of the built-in type with these keywords, such as `long` for
/// `signed long int`.
fn builtin(keywords: &[&str]) -> &'static str {
    let has = |word| keywords.contains(&word);
    let by_sign = |signed, unsigned| if has("unsigned") { unsigned } else { signed };
    let longs = keywords.iter().filter(|word| **word == "long").count();
    match longs {
        _ if has("void") => "void",
        _ if has("float") => "float",
        0 if has("double") => "double",
        _ if has("double") => "long double",
        _ if has("char") && has("signed") => "signed char",
        _ if has("char") => by_sign("char", "unsigned char"),
        _ if has("short") => by_sign("short", "unsigned short"),
        _ if has("__int128") => by_sign("__int128", "unsigned __int128"),
        0 if !has("__int64") => by_sign("int", "unsigned int"),
        1 => by_sign("long", "unsigned long"),
        _ => by_sign("long long", "unsigned long long"),
    }
}
