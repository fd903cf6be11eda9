//! Reading the operands of an instruction.

use super::constants;
use super::lexer::{Lexer, Result, Token};
use super::module::Module;
use super::scopes::{Meaning, Scopes};
use super::syntax::{Base, Joining, Operand, Register, Symbol, stem_of};

pub(super) struct Operands<'r, 'a> {
    pub lexer: &'r mut Lexer<'a>,
    pub scopes: &'r Scopes<'a>,
    pub module: &'r Module<'a>,
}

impl<'a> Operands<'_, 'a> {
    /// Reads all operands of an instruction, and the semicolon after them.
    pub fn all(&mut self, opcode: &str) -> Result<'a, Vec<Operand<'a>>> {
        let mut operands = Vec::with_capacity(4);
        while !self.lexer.takes(b';') {
            if !operands.is_empty() {
                self.lexer.expect(b',')?;
            }
            let first = match self.lexer.token {
                Token::Sign(b'[') => self.address()?,
                // Elsewhere a parenthesis starts a constant expression.
                Token::Sign(b'(') if stem_of(opcode) == "call" => {
                    self.several(Joining::List, b')')?
                }
                _ => self.single_or_vector()?,
            };
            operands.push(if self.lexer.takes(b'|') {
                Operand::Several(Joining::Pair, vec![first, self.single()?])
            } else {
                first
            });
        }
        Ok(operands)
    }

    fn single_or_vector(&mut self) -> Result<'a, Operand<'a>> {
        if self.lexer.is_at(b'{') { self.several(Joining::Vector, b'}') } else { self.single() }
    }

    fn several(&mut self, joining: Joining, closing: u8) -> Result<'a, Operand<'a>> {
        let mut parts = Vec::new();
        self.lexer.advance();
        while !self.lexer.takes(closing) {
            if !parts.is_empty() {
                self.lexer.expect(b',')?;
            }
            // A vector inside `[]` is the only nesting that is accepted, which bounds the
            // recursion.
            let is_in_brackets = matches!(joining, Joining::Brackets);
            parts.push(if is_in_brackets { self.single_or_vector()? } else { self.single()? });
        }
        Ok(Operand::Several(joining, parts))
    }

    fn address(&mut self) -> Result<'a, Operand<'a>> {
        let brackets = self.several(Joining::Brackets, b']')?;
        let Operand::Several(_, parts) = &brackets else { return Ok(brackets) };
        Ok(match parts[..] {
            [Operand::Register(register)] => Operand::Address(Base::Register(register), 0),
            [Operand::Symbol(symbol)] => Operand::Address(Base::Symbol(symbol), 0),
            [Operand::Sum(base, offset)] => Operand::Address(base, offset),
            _ => brackets,
        })
    }

    /// Reads an operand that has no parts.
    fn single(&mut self) -> Result<'a, Operand<'a>> {
        if let Token::Word(word) = self.lexer.token
            && !matches!(word.as_bytes(), [b'0'..=b'9' | b'.', ..])
        {
            return self.name(word);
        }
        if let Some(operand) = self.with_sign() {
            return Ok(operand);
        }
        Ok(Operand::Integer(constants::expression(self.lexer)?))
    }

    /// Reads a name, and the constant that may be added to it.
    fn name(&mut self, word: &'a str) -> Result<'a, Operand<'a>> {
        let Some(operand) = self.meaning_of(word) else { return Err(self.lexer.unexpected()) };
        self.lexer.advance();
        if !self.lexer.is_at(b'+') {
            return Ok(operand);
        }
        let base = match operand {
            Operand::Register(register) => Base::Register(register),
            Operand::Symbol(symbol) => Base::Symbol(symbol),
            _ => return Err(self.lexer.unexpected()),
        };
        self.lexer.advance();
        Ok(Operand::Sum(base, constants::expression(self.lexer)?))
    }

    /// Reads a floating-point literal, `!p` or `-a`. `None` leaves the lexer where it was.
    fn with_sign(&mut self) -> Option<Operand<'a>> {
        let start = self.lexer.start;
        if let Some(length) = float_length(&self.lexer.text[start..]) {
            *self.lexer = Lexer::new(self.lexer.text, start + length);
            return Some(Operand::Float(self.lexer.between(start, start + length)));
        }
        let Token::Sign(sign @ (b'!' | b'-')) = self.lexer.token else { return None };
        let mut ahead = self.lexer.clone();
        ahead.advance();
        let operand = match (sign, self.meaning_of(ahead.word().ok()?)?) {
            (b'!', Operand::Register(register)) => Operand::Negated(register),
            (b'-', Operand::Register(register)) => {
                Operand::Selected { register, selector: "", is_negative: true }
            }
            (b'-', Operand::Selected { register, selector, .. }) => {
                Operand::Selected { register, selector, is_negative: true }
            }
            _ => return None,
        };
        *self.lexer = ahead;
        Some(operand)
    }

    fn meaning_of(&self, word: &'a str) -> Option<Operand<'a>> {
        let lane = |first: Register, lane: usize| {
            Operand::Register(Register { index: first.index + lane, of: first.of })
        };
        match self.scopes.find(word) {
            Some(Meaning::Register(register)) => return Some(Operand::Register(register)),
            Some(Meaning::Variable(index)) => return Some(Operand::Symbol(Symbol::Own(index))),
            Some(Meaning::Operand(index)) => return Some(self.scopes.operands[index].clone()),
            Some(Meaning::Vector { first, lanes }) => {
                let parts = (0..lanes).map(|each| lane(first, each)).collect();
                return Some(Operand::Several(Joining::Vector, parts));
            }
            None => {}
        }
        if let Some(item) = self.module.item(word) {
            return Some(match item.variable() {
                Some(_) => Operand::Symbol(Symbol::OfFile(word)),
                None => Operand::Function(word),
            });
        }
        let (name, selector) = word.split_at(stem_of(word).len());
        match self.scopes.find(name) {
            Some(Meaning::Register(register)) => {
                Some(Operand::Selected { register, selector, is_negative: false })
            }
            Some(Meaning::Vector { first, lanes }) => {
                const LANES: [&str; 8] = [".x", ".y", ".z", ".w", ".r", ".g", ".b", ".a"];
                let index = LANES.iter().position(|known| *known == selector)? % 4;
                (index < lanes).then(|| lane(first, index))
            }
            _ if word == "_" => Some(Operand::Sink),
            _ if word.starts_with('%') || word == "WARP_SZ" => Some(Operand::Special(word)),
            _ => None,
        }
    }
}

/// The length of the floating-point literal that starts `text`, if one does: `0f3F800000`, `1.5`,
/// `.5` or `2e-3`, with or without a minus sign.
pub(super) fn float_length(text: &[u8]) -> Option<usize> {
    let start = matches!(text, [b'-', ..]) as usize;
    let is_hexadecimal = matches!(text.split_at(start).1, [b'0', b'f' | b'F' | b'd' | b'D', ..]);
    let mut is_float = is_hexadecimal;
    let mut end = start;
    while end < text.len() {
        match text[end] {
            b'0'..=b'9' => {}
            b'a'..=b'f' | b'A'..=b'F' if is_hexadecimal => {}
            b'.' => is_float = true,
            b'e' | b'E' if end > start => is_float = true,
            b'+' | b'-' if !is_hexadecimal && end > start && text[end - 1] | 0x20 == b'e' => {}
            _ => break,
        }
        end += 1;
    }
    if !is_float {
        return None;
    }
    let is_valid = is_hexadecimal || str::from_utf8(&text[..end]).ok()?.parse::<f64>().is_ok();
    is_valid.then_some(end)
}
