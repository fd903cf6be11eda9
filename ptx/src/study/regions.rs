//! The memory that a kernel may reach: its buffers, and the variables that it names.

use crate::refusal::{Refusal, Result};
use crate::syntax::model::{Base, Function, Kind, Operand, Space, Statement, Symbol, Variable};
use crate::syntax::module::Module;
use std::collections::HashMap;

/// A pointer parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// Its place among all parameters.
    pub parameter: usize,
    /// A power of two, of which the run time makes the buffer's end a multiple.
    pub granule: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Size {
    Bytes(u64),
    /// The launch's dynamic shared memory.
    OfTheLaunch,
}

impl Size {
    pub fn of(variable: &Variable) -> Option<Self> {
        match (variable.is_external, variable.space) {
            (true, Space::Shared) if variable.bytes.is_none() => Some(Self::OfTheLaunch),
            (true, _) => None,
            (false, Space::Global) => variable.bytes.map(Self::Bytes),
            // Their addresses may have 32 bits.
            (false, _) => variable.bytes.filter(|bytes| *bytes < 1 << 28).map(Self::Bytes),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Region<'a> {
    Buffer(Buffer),
    Variable { symbol: Symbol<'a>, name: &'a str, space: Space, size: Size, is_writable: bool },
}

impl Region<'_> {
    pub fn is_reached_through(&self, through: Space) -> bool {
        let own = match self {
            Self::Buffer(_) => Space::Global,
            Self::Variable { space, .. } => *space,
        };
        through == own || through == Space::Generic
    }
}

pub struct Regions<'a> {
    /// The buffers come first, in their order.
    pub all: Vec<Region<'a>>,
    indices: HashMap<Symbol<'a>, usize>,
}

impl<'a> Regions<'a> {
    pub fn of(module: &Module<'a>, function: &Function<'a>, buffers: &[Buffer]) -> Result<Self> {
        let mut regions = Self {
            all: buffers.iter().copied().map(Region::Buffer).collect(),
            indices: HashMap::new(),
        };
        let mut named = Vec::new();
        for statement in &function.statements {
            if let Statement::Instruction(instruction) = statement
                && !matches!(instruction.kind, Kind::Calls)
            {
                addresses_in(&instruction.operands, &mut named)?;
            }
        }
        let mut next = 0;
        while let Some(symbol) = named.get(next).copied() {
            next += 1;
            if regions.indices.contains_key(&symbol) {
                continue;
            }
            let variable @ Variable { name, space, .. } = variable(module, function, symbol);
            let size = Size::of(variable).ok_or_else(|| {
                Refusal::new(format!("it uses `{name}`, whose size its file does not give"))
            })?;
            let is_writable = is_writable(variable) && *space != Space::Parameter;
            regions.indices.insert(symbol, regions.all.len());
            regions.all.push(Region::Variable { symbol, name, space: *space, size, is_writable });
            // Tables may have megabytes, and only one of addresses names anything.
            if !variable.qualifiers.ends_with(".b8") || variable.initializer.contains('(') {
                let words =
                    variable.initializer.split(|c: char| !c.is_alphanumeric() && !"_$".contains(c));
                named.extend(
                    words.filter(|word| module.variables.contains_key(word)).map(Symbol::OfFile),
                );
            }
        }
        Ok(regions)
    }

    pub fn of_symbol(&self, symbol: Symbol<'a>) -> Option<usize> {
        self.indices.get(&symbol).copied()
    }

    pub fn of_parameter(&self, index: usize) -> Option<usize> {
        self.all.iter().position(
            |region| matches!(region, Region::Buffer(buffer) if buffer.parameter == index),
        )
    }
}

/// The variables whose address becomes a value.
fn addresses_in<'a>(mut operands: &[Operand<'a>], named: &mut Vec<Symbol<'a>>) -> Result<()> {
    while let [operand, later @ ..] = operands {
        match operand {
            Operand::Symbol(symbol)
            | Operand::Address(Base::Symbol(symbol @ Symbol::OfFile(_)), _) => named.push(*symbol),
            Operand::Function(_) => return Err(Refusal::new("it takes the address of a function")),
            Operand::Several(_, parts) => addresses_in(parts, named)?,
            _ => {}
        }
        operands = later;
    }
    Ok(())
}

pub fn variable<'v, 'a>(
    module: &'v Module<'a>,
    function: &'v Function<'a>,
    symbol: Symbol,
) -> &'v Variable<'a> {
    match symbol {
        Symbol::OfFile(name) => &module.variables[name],
        Symbol::Own(index) => &function.variables[index],
    }
}

/// Whether it is a string literal or a function's name, which the driver may read to its end.
pub fn is_text(variable: &Variable) -> bool {
    variable.name.starts_with("$str") || variable.name.starts_with("__unnamed_")
}

pub fn is_writable(variable: &Variable) -> bool {
    variable.space != Space::Constant
        && !is_text(variable)
        && !variable.name.starts_with("__cudart_")
}
