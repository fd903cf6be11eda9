//! Writes the code on both sides of a call that is not inlined.
//!
//! A kernel may leave bytes of an argument or a result unwritten, and such bytes must not cross a
//! call, where no analysis follows them. So both sides keep the variables that an inlined call
//! would have, which are zeroed where that is needed. The real call gets new `.param` variables,
//! and every byte is copied between the two:
//!
//! ```text
//! the caller                               the callee's wrapper
//! ld.param.b32 word, [argument];           ld.param.b32 word, [real_parameter];
//! st.param.b32 [real_argument], word;      st.param.b32 [parameter], word;
//! call (real_result), f, (real_argument);  ...the function's body...
//! ld.param.b32 word, [real_result];        ld.param.b32 word, [result];
//! st.param.b32 [result], word;             st.param.b32 [real_result], word;
//! ```

use crate::subset::function::{
    Base, Function, Instruction, Joining, Kind, Operand, Register, Space, Statement, Symbol, Type,
    Variable,
};

/// The opcode of a call that is not inlined. No PTX text can have it, so ptxas would refuse a twin
/// in which such a call had not been directed to a guarded copy.
pub const KEPT_CALL: &str = "call.<kept>";
/// The most words that one call may copy.
const MOST_WORDS: u64 = 1024;

/// Whether all of a function's results and parameters can be copied.
pub fn can_be_marshalled(function: &Function) -> bool {
    let mut words = 0;
    for variable in &function.variables[..function.results + function.parameters] {
        let (Space::Parameter, Some(bytes)) = (variable.space, variable.bytes) else {
            return false;
        };
        words += bytes / variable.alignment.min(8);
    }
    function.results <= 1 && words <= MOST_WORDS
}

/// Appends a [`KEPT_CALL`]. `named` are the caller's variables that the original call names.
pub fn add_kept_call<'a>(caller: &mut Function<'a>, callee: &Function<'a>, named: &[usize]) {
    let first_real = caller.variables.len();
    caller.variables.extend_from_slice(&callee.variables[..named.len()]);
    let real = |index: usize| first_real + index;

    // PTX wants all stores of arguments right before the call, and all loads of results after it.
    let mut arguments = Vec::new();
    for (index, &from) in named.iter().enumerate().skip(callee.results) {
        arguments.push((real(index), load(caller, from, &callee.variables[index])));
    }
    for (to, words) in arguments {
        store(caller, to, &words);
    }
    push(caller, call(KEPT_CALL, callee, first_real));
    if callee.results == 1 {
        let mut words = load(caller, real(0), &callee.variables[0]);
        for word in &mut words {
            *word = untraced(caller, *word);
        }
        store(caller, named[0], &words);
    }
}

/// Returns a function that takes the real parameters of `function`, and calls it. Once that call is
/// inlined, it is the guarded copy's source. Its result comes *after* its parameters, since the
/// analyses take the first variables for the parameters of a kernel.
///
/// `is_traced` tells from a parameter's index and an offset in it whether that word is a pointer
/// whose region the caller passes.
pub fn wrapper_of<'a>(
    function: &Function<'a>,
    is_traced: &dyn Fn(usize, u64) -> bool,
) -> Function<'a> {
    let Function { name, linkage, results, parameters, .. } = *function;
    let count = results + parameters;
    let own = &function.variables[..count];
    let mut wrapper = Function {
        name,
        linkage,
        directives: String::new(),
        variables: [&own[results..], &own[..results], own].concat(),
        results,
        parameters,
        registers: Vec::new(),
        labels: 0,
        statements: Vec::new(),
    };
    for (index, variable) in own[results..].iter().enumerate() {
        let mut words = load(&mut wrapper, index, variable);
        for word in words.iter_mut().filter(|word| !is_traced(index, word.offset)) {
            *word = untraced(&mut wrapper, *word);
        }
        store(&mut wrapper, count + results + index, &words);
    }
    push(&mut wrapper, call("call", function, count));
    if results == 1 {
        let words = load(&mut wrapper, count, &own[0]);
        store(&mut wrapper, parameters, &words);
    }
    wrapper
}

/// A call whose result and arguments are the caller's variables from the index `first` on.
fn call<'a>(opcode: &'a str, callee: &Function<'a>, first: usize) -> Instruction<'a> {
    let list = |start: usize, count: usize| {
        let variables = (start..start + count).map(|index| Operand::Symbol(Symbol::Own(index)));
        Operand::Several(Joining::List, variables.collect())
    };
    let operands = vec![
        list(first, callee.results),
        Operand::Function(callee.name),
        list(first + callee.results, callee.parameters),
    ];
    Instruction::new(opcode, Kind::Calls, operands)
}

/// A part of a variable, in a register.
#[derive(Clone, Copy)]
struct Word {
    offset: u64,
    bytes: u64,
    register: Register,
}

impl Word {
    fn address(self, variable: usize) -> Operand<'static> {
        Operand::Address(Base::Symbol(Symbol::Own(variable)), self.offset as i64)
    }
}

/// Loads all of the variable with the index `from`, whose size and alignment are those of `layout`.
fn load(function: &mut Function, from: usize, layout: &Variable) -> Vec<Word> {
    let size = layout.bytes.unwrap_or(0);
    let (mut words, mut offset, mut bytes) = (Vec::new(), 0, layout.alignment.min(8));
    while offset < size {
        while offset + bytes > size {
            bytes /= 2;
        }
        let (opcode, of) = match bytes {
            1 => ("ld.param.b8", Type::B16),
            2 => ("ld.param.b16", Type::B16),
            4 => ("ld.param.b32", Type::B32),
            _ => ("ld.param.b64", Type::B64),
        };
        let word = Word { offset, bytes, register: function.new_register(of) };
        let operands = vec![Operand::Register(word.register), word.address(from)];
        push(function, Instruction::new(opcode, Kind::Accesses { has_result: true }, operands));
        words.push(word);
        offset += bytes;
    }
    words
}

fn store(function: &mut Function, to: usize, words: &[Word]) {
    for word in words {
        let opcode = match word.bytes {
            1 => "st.param.b8",
            2 => "st.param.b16",
            4 => "st.param.b32",
            _ => "st.param.b64",
        };
        let operands = vec![word.address(to), Operand::Register(word.register)];
        push(function, Instruction::new(opcode, Kind::Accesses { has_result: false }, operands));
    }
}

/// Splits a word of 64 bits and joins it again, which costs nothing at run time. `provenance`
/// takes a loaded parameter for a plain number, but knows that a joined word may be a pointer.
fn untraced(function: &mut Function, word: Word) -> Word {
    if word.bytes != 8 {
        return word;
    }
    let halves = [(); 2].map(|()| Operand::Register(function.new_register(Type::B32)));
    let halves = Operand::Several(Joining::Vector, halves.into());
    let register = function.new_register(Type::B64);
    for operands in [
        vec![halves.clone(), Operand::Register(word.register)],
        vec![Operand::Register(register), halves],
    ] {
        push(function, Instruction::new("mov.b64", Kind::Computes, operands));
    }
    Word { register, ..word }
}

fn push<'a>(function: &mut Function<'a>, instruction: Instruction<'a>) {
    function.statements.push(Statement::Instruction(instruction));
}
