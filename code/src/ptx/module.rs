//! A PTX text cut into its variables and functions. A function's body is read only when asked for.

use super::declaration;
use super::lexer::{Lexer, Result, SyntaxError, Token};
use super::search::Search;
use super::syntax::{Head, Linkage, Variable};
use std::collections::HashMap;
use std::ops::Range;
use warpsmith_util::bytes::{self, position};
use warpsmith_util::name_table::NameTable;

#[derive(Default)]
pub struct Module<'a> {
    pub text: &'a [u8],
    /// The text up to and including the line of `.address_size`. It is empty if there is none.
    pub header: &'a [u8],
    /// The number after `.version`, such as `8.0`. It is empty if there is none.
    pub version: &'a str,
    /// The first word of `.target`, such as `sm_90a`.
    pub target: &'a str,
    /// Whether `.target` has the option `debug`, as it does with `nvcc -G`.
    pub is_for_debugging: bool,
    pub address_bits: u32,
    /// The names that `.alias` directives bind to other functions.
    pub aliases: Vec<&'a str>,
    /// The variables and functions, in the order of their definitions.
    pub items: Vec<Item<'a>>,
    /// The paths of the source files by their numbers, escaped as in the text.
    pub files: HashMap<u32, &'a str>,
    /// Whether the text has only a header and items. Debug information, a pragma, an alias or
    /// inline assembly outside of all functions may tie the items together in other ways.
    pub has_only_items: bool,
    /// The first thing outside of all bodies that could not be read. The reader went on after it,
    /// so that one unknown directive does not hide every kernel.
    pub error: Option<SyntaxError<'a>>,
    names: NameTable<'a>,
}

/// A variable or a function of a module.
pub struct Item<'a> {
    pub name: &'a str,
    pub linkage: Linkage,
    pub definition: Definition<'a>,
    /// Its text, with the end of its last line.
    pub text: &'a [u8],
    /// The text that declares it ahead of its definition. It is empty if there is none.
    pub prototype: &'a [u8],
    /// The offset of `text` in the module's text.
    pub(super) start: usize,
}

pub enum Definition<'a> {
    Variable(Variable<'a>),
    Function {
        head: Head<'a>,
        /// The range of the module's text between its braces. `None` if it is only declared.
        body: Option<Range<usize>>,
    },
}

impl<'a> Item<'a> {
    pub fn variable(&self) -> Option<&Variable<'a>> {
        let Definition::Variable(variable) = &self.definition else { return None };
        Some(variable)
    }

    pub fn head(&self) -> Option<&Head<'a>> {
        let Definition::Function { head, .. } = &self.definition else { return None };
        Some(head)
    }

    pub(super) fn body(&self) -> Option<Range<usize>> {
        let Definition::Function { body, .. } = &self.definition else { return None };
        body.clone()
    }

    /// Whether it is a kernel or function whose body is in this module.
    pub fn has_code(&self) -> bool {
        matches!(self.definition, Definition::Function { body: Some(_), .. })
    }

    /// Whether it is a kernel whose body is in this module.
    pub fn is_kernel(&self) -> bool {
        matches!(self.definition, Definition::Function { ref head, body: Some(_) } if head.is_kernel)
    }

    /// Whether it is a function other than a kernel, whose body is in this module.
    pub(super) fn is_device_function(&self) -> bool {
        self.has_code() && !self.is_kernel()
    }

    /// Whether it has its storage or its code here, and is not only declared.
    pub(super) fn is_defined(&self) -> bool {
        self.has_code() || self.variable().is_some_and(|variable| !variable.is_external)
    }
}

impl<'a> Module<'a> {
    pub fn parse(text: &'a [u8]) -> Self {
        let module = Self { text, address_bits: 32, has_only_items: true, ..Self::default() };
        let lexer = Lexer::new(text, 0);
        Reader { module, lexer, search: Search::new(text), items: Vec::new(), places: Vec::new() }
            .read()
    }

    /// The index in [`items`](Self::items) of the one with this name.
    pub fn index_of(&self, name: &[u8]) -> Option<usize> {
        self.names.get(name)
    }

    pub fn item(&self, name: &str) -> Option<&Item<'a>> {
        Some(&self.items[self.index_of(name.as_bytes())?])
    }

    /// An error that shows the line of `fragment`, which must be a slice of this module's text.
    pub fn error_at(&self, fragment: &str) -> SyntaxError<'a> {
        let offset = fragment.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr());
        SyntaxError { text: self.text, at: offset.min(self.text.len()) }
    }
}

struct Reader<'a> {
    module: Module<'a>,
    lexer: Lexer<'a>,
    search: Search<'a>,
    /// The items so far. A declaration's entry becomes `None` once its definition is read.
    items: Vec<Option<Item<'a>>>,
    /// For each name in the module's table, the index of its item in `items`.
    places: Vec<usize>,
}

impl<'a> Reader<'a> {
    fn read(mut self) -> Module<'a> {
        loop {
            // nvcc puts comments around inline assembly that stands outside of all functions.
            let comments = &self.module.text[self.lexer.passed_end..self.lexer.start];
            self.module.has_only_items &= !bytes::contains(comments, "inline assembly", b'y');
            if self.lexer.token == Token::End {
                break;
            }
            let start = self.lexer.start;
            if let Err(error) = self.statement() {
                self.module.error.get_or_insert(error);
                self.module.has_only_items = false;
                self.recover(start);
            }
        }
        let mut module = Module { names: NameTable::default(), ..self.module };
        for item in self.items.into_iter().flatten() {
            module.names.add(item.name.as_bytes());
            module.items.push(item);
        }
        module
    }

    /// Moves from an error in the statement at `start` to where the next one probably starts.
    fn recover(&mut self, start: usize) {
        loop {
            match self.lexer.token {
                Token::End => return,
                Token::Word(".visible" | ".weak" | ".extern" | ".entry" | ".func")
                    if self.lexer.start > start =>
                {
                    return;
                }
                Token::Sign(b'{') => {
                    if self.lexer.skip_braces(&mut self.search).is_err() {
                        self.lexer = Lexer::new(self.module.text, self.module.text.len());
                    }
                    return;
                }
                _ => {}
            }
            if self.lexer.advance() == Token::Sign(b';') {
                return;
            }
        }
    }

    fn statement(&mut self) -> Result<'a, ()> {
        let Token::Word(directive) = self.lexer.token else { return Err(self.lexer.unexpected()) };
        let is_in_header = matches!(directive, ".version" | ".target" | ".address_size");
        if !is_in_header && !matches!(directive, ".file" | ".section" | ".pragma" | ".alias") {
            return self.item(directive);
        }
        self.module.has_only_items &= is_in_header;
        self.lexer.advance();
        match directive {
            ".version" => self.module.version = self.lexer.list()?[0],
            ".target" => {
                let words = self.lexer.list()?;
                self.module.target = words[0];
                self.module.is_for_debugging = words.contains(&"debug");
            }
            ".address_size" => {
                self.module.address_bits = self.lexer.count()?;
                self.module.header = &self.module.text[..self.end_of_line()];
            }
            ".file" => {
                let number = self.lexer.count()?;
                self.module.files.insert(number, self.lexer.list()?[0].trim_matches('"'));
            }
            ".section" => {
                self.lexer.word()?;
                self.lexer.skip_braces(&mut self.search)?;
            }
            ".alias" => self.module.aliases.push(self.lexer.list()?[0]),
            _ => drop(self.lexer.list()?),
        }
        self.lexer.takes(b';');
        Ok(())
    }

    fn item(&mut self, first_word: &str) -> Result<'a, ()> {
        let start = self.lexer.start;
        let linkage = match first_word {
            ".visible" => Linkage::Visible,
            ".weak" => Linkage::Weak,
            ".common" => Linkage::Common,
            ".extern" => Linkage::Extern,
            _ => Linkage::Internal,
        };
        if linkage != Linkage::Internal {
            self.lexer.advance();
        }
        let (name, definition) = match self.lexer.token {
            Token::Word(".entry" | ".func") => self.function()?,
            _ => {
                let variable = self.variable(linkage)?;
                (variable.name, Definition::Variable(variable))
            }
        };
        let text = &self.module.text[start..self.end_of_line()];
        self.add(Item { name, linkage, definition, text, prototype: &[], start })
    }

    fn function(&mut self) -> Result<'a, (&'a str, Definition<'a>)> {
        let (name, head) = declaration::head(&mut self.lexer)?;
        let mut body = None;
        if !self.lexer.takes(b';') {
            let start = self.lexer.end;
            self.lexer.skip_braces(&mut self.search)?;
            body = Some(start..self.lexer.passed_end - 1);
        }
        Ok((name, Definition::Function { head, body }))
    }

    fn variable(&mut self, linkage: Linkage) -> Result<'a, Variable<'a>> {
        let variable = declaration::variable(&mut self.lexer)?;
        let start = self.lexer.start;
        if self.lexer.takes(b'=') {
            // An array's initializer may have megabytes, so it is skipped without reading tokens.
            if self.lexer.is_at(b'{') {
                self.lexer.skip_braces(&mut self.search)?;
            }
            self.lexer.skip_statement()?;
        } else {
            self.lexer.expect(b';')?;
        }
        let initializer = self.lexer.between(start, self.lexer.passed_end - 1);
        Ok(Variable { is_external: linkage == Linkage::Extern, initializer, ..variable })
    }

    /// The end of the line of the last token that was passed, or the start of the next token if
    /// that is in the same line.
    fn end_of_line(&self) -> usize {
        let Lexer { text, passed_end, start, .. } = self.lexer;
        let gap = &text[passed_end..start];
        // A comment in the gap may go on in the next line, and must not be cut.
        if bytes::contains(gap, "/*", b'*') {
            return start;
        }
        start.min(passed_end + position(gap, b'\n') + 1)
    }

    fn add(&mut self, mut item: Item<'a>) -> Result<'a, ()> {
        let number = self.module.names.add(item.name.as_bytes());
        if number == self.places.len() {
            self.places.push(self.items.len());
        } else if !item.is_defined() {
            // A second declaration, or one after the definition, adds nothing.
            return Ok(());
        } else {
            let earlier = &mut self.items[self.places[number]];
            let Some(declared) = earlier.take_if(|earlier| !earlier.is_defined()) else {
                return Err(self.module.error_at(item.name));
            };
            item.prototype = declared.text;
            self.places[number] = self.items.len();
        }
        self.items.push(Some(item));
        Ok(())
    }
}
