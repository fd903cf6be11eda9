//! Reading the initial value of a variable, element by element.

use super::constants;
use super::lexer::{Lexer, Result, Token, integer};
use super::module::Module;
use super::operands::float_length;
use super::syntax::Variable;

/// One number of an initializer.
pub enum Element<'a> {
    Integer(i64),
    /// A floating-point literal as it was written.
    Float(&'a str),
    /// The address of a variable or function, such as `generic(table)+4`.
    Address {
        name: &'a str,
        offset: i64,
        /// The bits of the address that this element holds. A packed struct has an element such as
        /// `0xFF00(table)` for each byte of a pointer.
        mask: u64,
    },
}

impl<'a> Module<'a> {
    /// The numbers of a variable's initializer, in their order and without their braces.
    pub fn initializer(&self, variable: &Variable<'a>) -> Result<'a, Vec<Element<'a>>> {
        let mut lexer = Lexer::new(variable.initializer.as_bytes(), 0);
        let mut elements = Vec::new();
        lexer.takes(b'=');
        while lexer.token != Token::End {
            if !(lexer.takes(b'{') || lexer.takes(b'}') || lexer.takes(b',')) {
                elements.push(element(&mut lexer).map_err(|_| self.error_at(variable.name))?);
            }
        }
        Ok(elements)
    }
}

fn element<'a>(lexer: &mut Lexer<'a>) -> Result<'a, Element<'a>> {
    let start = lexer.start;
    if let Some(length) = float_length(&lexer.text[start..]) {
        *lexer = Lexer::new(lexer.text, start + length);
        return Ok(Element::Float(lexer.between(start, start + length)));
    }
    let mut ahead = lexer.clone();
    let Token::Word(word) = ahead.advance() else {
        return Ok(Element::Integer(constants::expression(lexer)?));
    };
    match integer(word) {
        None => address(lexer, u64::MAX),
        Some(mask) if ahead.takes(b'(') => {
            *lexer = ahead;
            let element = address(lexer, mask as u64)?;
            lexer.expect(b')')?;
            Ok(element)
        }
        Some(_) => Ok(Element::Integer(constants::expression(lexer)?)),
    }
}

fn address<'a>(lexer: &mut Lexer<'a>, mask: u64) -> Result<'a, Element<'a>> {
    let mut name = lexer.word()?;
    if name == "generic" && lexer.takes(b'(') {
        name = lexer.word()?;
        lexer.expect(b')')?;
    }
    let has_offset = lexer.is_at(b'+') || lexer.is_at(b'-');
    let offset = if has_offset { constants::expression(lexer)? } else { 0 };
    Ok(Element::Address { name, offset, mask })
}
