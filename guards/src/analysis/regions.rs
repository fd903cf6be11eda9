//! Lists the *regions* of a kernel: the buffers that a launch passes, and the variables whose
//! address the kernel uses. They are all the memory that a check accepts.
//!
//! A region that is missing can only raise a false alarm. One that is too large, or wrongly
//! writable, would be a hole. So a kernel is refused if its file does not give a variable's size.

use crate::refusal::{Refusal, Result};
use crate::subset::function::{Base, Function, Kind, Operand, Space, Symbol, Variable};
use crate::subset::module::Module;
use std::collections::HashMap;
use warpsmith_arch::guards::{Reference, Referent};
use warpsmith_code::ptx::is_named_like_a_text;

/// A variable outside global memory must be smaller than this, since its address may have 32 bits.
const NON_GLOBAL_SIZE_LIMIT: u64 = 1 << 28;

/// A buffer that a pointer among the kernel's parameters leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// The size in bytes of its usual access. As the buffer's end, the runtime passes the first
    /// address at which an access of this size does not fit.
    pub granule: u32,
}

#[derive(Clone, Copy)]
pub enum Size {
    Bytes(u64),
    /// The size of the launch's dynamic shared memory.
    DynamicShared,
}

impl Size {
    /// `None` if the size is unknown, or too large for a check.
    pub fn of(variable: &Variable) -> Option<Self> {
        match variable.bytes {
            None if variable.is_external && variable.space == Space::Shared => {
                Some(Self::DynamicShared)
            }
            _ if variable.is_external => None,
            Some(bytes) if variable.space == Space::Global || bytes < NON_GLOBAL_SIZE_LIMIT => {
                Some(Self::Bytes(bytes))
            }
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Region<'a> {
    /// A buffer that the launch passes. Whether it is writable is known only at run time, from its
    /// bounds.
    Buffer(Buffer),
    /// A texture, surface or tensor map that the launch passes. No address lies in it.
    Resource,
    /// In the copy of a function, the caller's region that a pointer argument leads into. Only its
    /// state space is known before run time.
    Argument(Space),
    Variable {
        symbol: Symbol<'a>,
        name: &'a str,
        space: Space,
        size: Size,
        is_writable: bool,
    },
}

impl Region<'_> {
    /// Whether an address in the state space `through` can lie in this region.
    pub fn is_reached_through(&self, through: Space) -> bool {
        let own = match self {
            Self::Buffer(_) => Space::Global,
            Self::Resource => return false,
            Self::Variable { space, .. } | Self::Argument(space) => *space,
        };
        through == own
            || through == Space::Generic
            || through == Space::GenericShared && own == Space::Shared
    }

    pub fn is_read_only(&self) -> bool {
        matches!(self, Self::Variable { is_writable: false, .. })
    }
}

/// The regions that a function has because of the calls that are not inlined.
#[derive(Default)]
pub struct Linked<'a> {
    /// For the copy of a function, the state space that each of its references leads into.
    pub argument_spaces: Vec<Space>,
    /// The file's variables that its callees use, to which they may hand back a pointer.
    pub variables: Vec<&'a str>,
}

pub struct Regions<'a> {
    /// A region is known by its index in this list. The first are those of `references`, in their
    /// order.
    pub all: Vec<Region<'a>>,
    pub references: Vec<Reference>,
    index_of_symbol: HashMap<Symbol<'a>, usize>,
}

impl<'a> Regions<'a> {
    pub fn of(
        module: &Module<'a>,
        function: &Function<'a>,
        references: &[Reference],
        linked: &Linked<'a>,
    ) -> Result<Self> {
        let is_used = used_outside_calls(function);
        let mut symbols = Vec::new();
        for instruction in function.instructions() {
            match instruction.operands[..] {
                _ if matches!(instruction.kind, Kind::Calls) => {}
                // A literal that only `printf` or `assert` reads is left out, since each region
                // lengthens the check of every untraced access.
                [Operand::Register(address), Operand::Symbol(Symbol::OfFile(name))]
                    if is_named_like_a_text(name) && !is_used[address.index] => {}
                _ => collect_symbols(&instruction.operands, &mut symbols)?,
            }
        }

        let (mut all, mut index_of_symbol) = (Vec::new(), HashMap::new());
        for reference in references {
            all.push(match reference.to {
                Referent::Buffer { granule, .. } => Region::Buffer(Buffer { granule }),
                _ => Region::Resource,
            });
        }
        for (region, space) in all.iter_mut().zip(&linked.argument_spaces) {
            *region = Region::Argument(*space);
        }
        for name in &linked.variables {
            symbols.push(Symbol::OfFile(name));
        }
        for symbol in symbols {
            if index_of_symbol.contains_key(&symbol) {
                continue;
            }
            let variable @ &Variable { name, space, .. } = variable(module, function, symbol);
            let Some(size) = Size::of(variable) else {
                let reason = format!("it uses `{name}`, whose size its file does not give");
                return Err(Refusal::new(reason));
            };
            let is_writable = is_writable(variable) && space != Space::Parameter;
            index_of_symbol.insert(symbol, all.len());
            all.push(Region::Variable { symbol, name, space, size, is_writable });
        }
        Ok(Self { all, references: references.to_vec(), index_of_symbol })
    }

    pub fn of_symbol(&self, symbol: Symbol<'a>) -> Option<usize> {
        self.index_of_symbol.get(&symbol).copied()
    }

    /// The regions that pass a test, with a bit for each index. Any beyond the 128th are left out.
    pub fn those(&self, test: &dyn Fn(&Region) -> bool) -> u128 {
        let mut set = 0;
        for (index, region) in self.all.iter().enumerate().take(u128::BITS as usize) {
            set |= u128::from(test(region)) << index;
        }
        set
    }

    /// The regions of the references of one kind, with a bit for each index.
    pub fn of_references(&self, kind: Referent) -> u128 {
        let mut set = 0;
        for (index, reference) in self.references.iter().enumerate().take(u128::BITS as usize) {
            set |= u128::from(reference.to == kind) << index;
        }
        set
    }

    /// The region of the reference that lies at this offset in the parameter with this index.
    pub fn of_parameter(&self, index: usize, offset: i64) -> Option<usize> {
        (self.references.iter())
            .position(|each| (each.parameter, i64::from(each.offset)) == (index, offset))
    }
}

/// For each register, whether its value may go anywhere but to an argument of `printf` or `assert`.
fn used_outside_calls(function: &Function) -> Vec<bool> {
    let mut is_used = vec![false; function.registers.len()];
    let mut conversions = Vec::new();
    for instruction in function.instructions() {
        // These byte patterns match `st.param` and `cvta`.
        match (instruction.opcode.as_bytes(), &instruction.operands[..]) {
            ([b's', b't', b'.', b'p', ..], _) => {}
            ([b'c', b'v', b't', b'a', ..], [Operand::Register(to), Operand::Register(from)]) => {
                conversions.push((to.index, from.index))
            }
            _ => instruction.each_read(&mut |register| is_used[register.index] = true),
        }
    }
    while let Some((to, from)) = conversions.pop() {
        is_used[from] |= is_used[to];
    }
    is_used
}

/// Adds the file's variables that the operands name, and the function's own whose address they
/// take.
fn collect_symbols<'a>(mut operands: &[Operand<'a>], symbols: &mut Vec<Symbol<'a>>) -> Result<()> {
    while let [operand, later @ ..] = operands {
        match operand {
            Operand::Symbol(symbol)
            | Operand::Address(Base::Symbol(symbol @ Symbol::OfFile(_)), _) => {
                symbols.push(*symbol)
            }
            Operand::Function(_) => return Err(Refusal::new("it takes the address of a function")),
            Operand::Several(_, elements) => collect_symbols(elements, symbols)?,
            _ => {}
        }
        operands = later;
    }
    Ok(())
}

/// The declaration of the variable that a symbol in `function` names.
pub fn variable<'v, 'a>(
    module: &'v Module<'a>,
    function: &'v Function<'a>,
    symbol: Symbol,
) -> &'v Variable<'a> {
    match symbol {
        Symbol::OfFile(name) => module.variable(name),
        Symbol::Own(index) => &function.variables[index],
    }
}

/// A kernel may write to any variable but constants, texts and the tables of CUDA's math functions.
pub fn is_writable(variable: &Variable) -> bool {
    variable.space != Space::Constant
        && !variable.is_text()
        && !variable.name.starts_with("__cudart_")
}
