//! Turns the operands of one function's instructions into slots, constants and addresses.

use super::special::{self, Known};
use crate::arithmetic;
use crate::operation::{Form, Literal, Operation};
use crate::program::addresses::{self, Space};
use crate::program::instruction::{
    Action, Address, Compute, DROPPED, Destination, Instruction, LocalVariable, Parameter, Slot,
    Source,
};
use crate::program::linker::Linker;
use crate::program::slots::Slots;
use rustc_hash::FxHashSet;
use std::sync::Arc;
use warpsmith_arch::Limits;
use warpsmith_code::ptx::Item;
use warpsmith_code::ptx::syntax::{self, Base, Body, Joining, Operand, Register, Symbol};
use warpsmith_cpp::mangled::names::variable_title;

pub(super) struct Decoder<'l, 'm, 'a> {
    pub linker: &'l mut Linker<'m, 'a>,
    pub slots: Slots,
    /// The function's variables in local memory, and how many of the first are results and
    /// parameters.
    pub locals: Vec<LocalVariable>,
    pub results: usize,
    pub parameters: usize,
    /// The registers that hold the first guess of a compare-and-swap.
    pub guesses: FxHashSet<usize>,
    /// The name that made the current instruction fail, if its opcode is not at fault.
    pub lacking_name: Option<&'a str>,
    /// The mask that a pragma gives the current instruction, if it is a load.
    pub used_bytes: Option<u32>,
    /// The slot of the current instruction, if it is a speculative load.
    pub pending: Option<Slot>,
    is_kernel: bool,
    body: &'l Body<'a>,
    /// One for each of the body's variables.
    homes: Vec<Home>,
}

#[derive(Clone, Copy)]
enum Home {
    Local(Parameter),
    Argument(usize),
    Shared,
    Unsupported,
}

/// One value of an operand, which may be a vector or have 128 bits.
#[derive(Clone, Copy)]
pub(super) struct Scalar<'o, 'a> {
    pub operand: &'o Operand<'a>,
    half: usize,
}

pub(super) fn flatten<'o, 'a>(operands: &'o [Operand<'a>]) -> Vec<Scalar<'o, 'a>> {
    let mut scalars = Vec::new();
    for operand in operands {
        match operand {
            Operand::Several(Joining::Vector | Joining::Pair, parts) => {
                scalars.extend(flatten(parts))
            }
            Operand::Register(register) if register.of.bits() == 128 => {
                scalars.extend([0, 1].map(|half| Scalar { operand, half }));
            }
            _ => scalars.push(Scalar { operand, half: 0 }),
        }
    }
    scalars
}

impl<'l, 'm, 'a> Decoder<'l, 'm, 'a> {
    pub fn new(linker: &'l mut Linker<'m, 'a>, item: &Item, body: &'l Body<'a>) -> Self {
        let is_kernel = item.is_kernel();
        let (results, parameters) =
            item.head().map_or((0, 0), |head| (head.results.len(), head.parameters.len()));
        let in_head = results + parameters;
        let own = if is_kernel { 0 } else { in_head };
        let local = |variable: &syntax::Variable| LocalVariable {
            title: variable_title(variable.name),
            bytes: variable.bytes.unwrap_or(0).min(u64::from(Limits::STACK_PER_THREAD) + 1) as u32,
        };
        let mut locals: Vec<_> = body.variables[..own].iter().map(local).collect();
        // A function may have thousands of calls, so their parameters share one variable.
        locals.push(LocalVariable { title: "the parameters of its calls".into(), bytes: 0 });
        let mut homes = Vec::new();
        for (index, variable) in body.variables.iter().enumerate() {
            let bytes = local(variable).bytes;
            homes.push(match variable.space {
                _ if index < own => {
                    Home::Local(Parameter { variable: index as u32, offset: 0, bytes })
                }
                _ if index < in_head => Home::Argument(index.saturating_sub(results)),
                syntax::Space::Parameter if locals[own].bytes <= Limits::STACK_PER_THREAD => {
                    let offset = locals[own].bytes.next_multiple_of(16);
                    locals[own].bytes = offset + bytes;
                    Home::Local(Parameter { variable: own as u32, offset, bytes })
                }
                syntax::Space::Local => {
                    locals.push(local(variable));
                    Home::Local(Parameter { variable: locals.len() as u32 - 1, offset: 0, bytes })
                }
                syntax::Space::Shared => Home::Shared,
                _ => Home::Unsupported,
            });
        }
        let (results, parameters) = if is_kernel { (0, 0) } else { (results, parameters) };
        let guesses = linker.swappers.guesses(linker.module, body);
        Self {
            linker,
            slots: Slots::of(body),
            locals,
            results,
            parameters,
            guesses,
            lacking_name: None,
            used_bytes: None,
            pending: None,
            is_kernel,
            body,
            homes,
        }
    }

    pub fn emit(&mut self, action: Action) {
        self.emit_if(None, action);
    }

    pub fn emit_if(&mut self, condition: Option<(Slot, bool)>, action: Action) {
        let instruction = Instruction { condition, action, rank: 0, is_join: false };
        self.linker.code.instructions.push(instruction);
    }

    /// Emits an instruction that computes an operand for the current one.
    pub fn prepare(&mut self, action: impl FnOnce(Destination) -> Action) -> Source {
        let slot = self.slots.temporary();
        self.emit(action(Destination { slot, width: u64::MAX }));
        Source::Register(slot)
    }

    fn prepare_arithmetic(&mut self, opcode: &str, sources: &[Source]) -> Option<Source> {
        let form = Form { opcode, results: &[""], sources: &["", ""][..sources.len()] };
        let operation = self.operation(form, arithmetic::decode)?;
        Some(self.prepare(|result| {
            Action::Compute(Compute {
                operation,
                sources: sources.into(),
                results: [result].into(),
            })
        }))
    }

    pub fn operation(
        &mut self,
        form: Form,
        decode: fn(Form) -> Option<Operation>,
    ) -> Option<Arc<Operation>> {
        let key = [form.opcode, &form.results.join(","), &form.sources.join(",")].join(" ");
        self.linker.operations.entry(key).or_insert_with(|| decode(form).map(Arc::new)).clone()
    }

    pub fn destination(&mut self, operand: &Operand) -> Option<Destination> {
        let [scalar] = flatten(std::slice::from_ref(operand))[..] else { return None };
        self.scalar_destination(scalar)
    }

    pub fn destinations(&mut self, operand: &Operand) -> Option<Vec<Destination>> {
        let scalars = flatten(std::slice::from_ref(operand));
        scalars.into_iter().map(|scalar| self.scalar_destination(scalar)).collect()
    }

    fn scalar_destination(&mut self, Scalar { operand, half }: Scalar) -> Option<Destination> {
        match *operand {
            Operand::Sink => Some(DROPPED),
            Operand::Register(register) | Operand::Selected { register, .. } => Some(Destination {
                slot: self.slots.get(register, half),
                width: u64::MAX >> (64 - register.of.bits().min(64)),
            }),
            _ => None,
        }
    }

    /// An operand that is one integer or predicate.
    pub fn source(&mut self, operand: &Operand<'a>) -> Option<Source> {
        let [scalar] = flatten(std::slice::from_ref(operand))[..] else { return None };
        self.scalar_source(scalar, Literal::Bits)
    }

    /// The same for an operand that may be left out.
    pub fn source_or(&mut self, operand: Option<&Operand<'a>>, default: u64) -> Option<Source> {
        match operand {
            Some(operand) => self.source(operand),
            None => Some(self.linker.constant(default)),
        }
    }

    pub fn sources(&mut self, operand: &Operand<'a>, literal: Literal) -> Option<Vec<Source>> {
        let scalars = flatten(std::slice::from_ref(operand));
        scalars.into_iter().map(|scalar| self.scalar_source(scalar, literal)).collect()
    }

    pub fn scalar_source(&mut self, scalar: Scalar<'_, 'a>, literal: Literal) -> Option<Source> {
        Some(match *scalar.operand {
            Operand::Register(register) | Operand::Selected { register, .. } => {
                Source::Register(self.slots.get(register, scalar.half))
            }
            Operand::Negated(register) => {
                let predicate = self.register(register);
                self.prepare_arithmetic("not.pred", &[predicate])?
            }
            Operand::Integer(value) => self.linker.constant(literal.integer(value)),
            Operand::Float(text) => self.linker.constant(literal.float(text)?),
            Operand::Sink => self.linker.constant(0),
            Operand::Special(name) => match special::named(name) {
                Some(Known::Fixed(lanes)) => {
                    self.linker.uses_reserved_shared |= name.starts_with("%reserved_smem");
                    self.linker.constant_lanes(*lanes)
                }
                Some(Known::Varying(which)) => {
                    self.prepare(|result| Action::Special(result, which))
                }
                None => return self.lacks(name),
            },
            Operand::Symbol(symbol) => self.symbol(symbol, 0)?.1,
            Operand::Sum(Base::Symbol(symbol), offset) => self.symbol(symbol, offset)?.1,
            Operand::Sum(Base::Register(register), offset) => {
                let sources = [self.register(register), self.linker.constant(offset as u64)];
                self.prepare_arithmetic("add.u64", &sources)?
            }
            Operand::Function(name) => {
                let item = self.linker.module.index_of(name.as_bytes())?;
                self.linker.constant(addresses::function(item))
            }
            _ => return None,
        })
    }

    /// Fails the current instruction, and blames a name in it.
    pub fn lacks<T>(&mut self, name: &'a str) -> Option<T> {
        self.lacking_name = Some(name);
        None
    }

    fn register(&mut self, register: Register) -> Source {
        Source::Register(self.slots.get(register, 0))
    }

    /// The space that `.param` stands for where the operand does not name a variable.
    pub fn parameter_space(&self) -> Space {
        if self.is_kernel { Space::Argument } else { Space::Local }
    }

    /// An operand in brackets, for an instruction that names this space.
    pub fn address(&mut self, operand: &Operand<'a>, space: Space) -> Option<Address> {
        match *operand {
            Operand::Address(base, offset) => self.based(base, offset, space),
            Operand::Several(Joining::Brackets, ref parts) => match parts[..] {
                [Operand::Integer(offset)] => {
                    Some(Address { space, base: self.linker.constant(0), offset })
                }
                _ => None,
            },
            _ => None,
        }
    }

    pub fn based(&mut self, base: Base<'a>, offset: i64, space: Space) -> Option<Address> {
        let (space, base) = match base {
            Base::Register(register) => (space, self.register(register)),
            Base::Symbol(symbol) => self.symbol(symbol, 0)?,
        };
        Some(Address { space, base, offset })
    }

    /// A variable's space, and the address of one of its bytes in that space.
    fn symbol(&mut self, symbol: Symbol<'a>, offset: i64) -> Option<(Space, Source)> {
        let (variable, home) = match symbol {
            Symbol::Own(index) => (&self.body.variables[index], self.homes[index]),
            Symbol::OfFile(name) => {
                if let Some(address) = self.linker.global(name) {
                    let address = address.wrapping_add_signed(offset);
                    return Some((Space::Global, self.linker.constant(address)));
                }
                let variable = self.linker.module.item(name)?.variable()?;
                let is_shared = variable.space == syntax::Space::Shared;
                (variable, if is_shared { Home::Shared } else { Home::Unsupported })
            }
        };
        Some(match home {
            Home::Local(home) => {
                let offset = home.offset.wrapping_add(offset as u32);
                let address = |result| Action::LocalAddress(result, home.variable, offset);
                (Space::Local, self.prepare(address))
            }
            Home::Argument(index) => {
                let address = addresses::argument(index).wrapping_add_signed(offset);
                (Space::Argument, self.linker.constant(address))
            }
            Home::Shared => (Space::Shared, self.linker.shared(variable, offset)),
            Home::Unsupported => return self.lacks(variable.name),
        })
    }

    /// The arguments or results of a call.
    pub fn parameter_list(&self, operands: &[Operand]) -> Option<Box<[Parameter]>> {
        let parameter = |operand: &Operand| match *operand {
            Operand::Symbol(Symbol::Own(index)) => match self.homes[index] {
                Home::Local(parameter) => Some(parameter),
                _ => None,
            },
            _ => None,
        };
        operands.iter().map(parameter).collect()
    }
}
