//! An interpreter for one thread of the random kernels and their twins, which lists its accesses.
//!
//! It reads the text itself and shares no code with the guards. It has no memory: a load gives a
//! small number that follows from its address. So a buffer can have any size.

use std::collections::HashMap;

/// The most instructions that one run executes.
const MOST_STEPS: usize = 1500;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Access {
    pub is_shared: bool,
    pub is_write: bool,
    pub address: i64,
    pub bytes: i64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    Returned,
    Alarmed,
    TooLong,
}

enum Operand {
    Place(usize),
    Negated(usize),
    Number(u64),
    Address(usize, i64),
}

struct Instruction<'t> {
    condition: Option<Operand>,
    parts: Vec<&'t str>,
    operands: Vec<Operand>,
}

/// Registers, variables, special registers and labels are all *places* that hold a number.
#[derive(Default)]
pub struct Program<'t> {
    instructions: Vec<Instruction<'t>>,
    places: HashMap<&'t str, usize>,
    labels: Vec<(usize, u64)>,
    parameters: Vec<&'t str>,
}

impl<'t> Program<'t> {
    /// `text` has one kernel, with one statement on each line.
    pub fn parse(text: &'t str) -> Self {
        let mut program = Self::default();
        let (head, body) = text.split_once(".entry").unwrap().1.split_once("{\n").unwrap();
        for parameter in head.split(".param ").skip(1) {
            let declaration = parameter.split([',', ')', '[']).next().unwrap();
            program.parameters.push(declaration.split_whitespace().last().unwrap());
        }
        for line in body.lines().map(str::trim) {
            if let Some(label) = line.strip_suffix(':') {
                let place = program.place(label);
                program.labels.push((place, program.instructions.len() as u64));
            } else if !line.starts_with(['.', '}']) && !line.is_empty() {
                let mut words =
                    line.split([' ', ',', ';']).filter(|word| !word.is_empty()).peekable();
                let condition = words.next_if(|word| word.starts_with('@'));
                let condition = condition.map(|word| program.operand(&word[1..]));
                let parts = words.next().unwrap().split('.').collect();
                let operands = words.map(|word| program.operand(word)).collect();
                program.instructions.push(Instruction { condition, parts, operands });
            }
        }
        program
    }

    fn place(&mut self, name: &'t str) -> usize {
        let count = self.places.len();
        *self.places.entry(name).or_insert(count)
    }

    fn operand(&mut self, word: &'t str) -> Operand {
        if let Ok(number) = word.parse::<i128>() {
            Operand::Number(number as u64)
        } else if let Some(name) = word.strip_prefix('!') {
            Operand::Negated(self.place(name))
        } else if let Some(address) = word.strip_prefix('[') {
            let address = address.trim_end_matches(']');
            let (base, offset) = address.split_once('+').unwrap_or((address, "0"));
            Operand::Address(self.place(base), offset.parse().unwrap())
        } else {
            Operand::Place(self.place(word))
        }
    }

    /// `names` has the values of the variables and special registers.
    pub fn run(&self, arguments: &[Vec<u8>], names: &[(&str, u64)]) -> (End, Vec<Access>) {
        let (mut values, mut accesses) = (vec![0_u64; self.places.len()], Vec::new());
        let numbered = self.parameters.iter().copied().zip(0..);
        for (name, value) in names.iter().copied().chain(numbered) {
            if let Some(place) = self.places.get(name) {
                values[*place] = value;
            }
        }
        for (place, at) in &self.labels {
            values[*place] = *at;
        }
        let mut next = 0;
        for _ in 0..MOST_STEPS {
            let Instruction { condition, parts, operands } = &self.instructions[next];
            next += 1;
            let read = |operand: &Operand| match *operand {
                Operand::Place(place) => values[place],
                Operand::Negated(place) => values[place] ^ 1,
                Operand::Number(number) => number,
                Operand::Address(place, offset) => values[place].wrapping_add(offset as u64),
            };
            if condition.as_ref().is_some_and(|condition| read(condition) == 0) {
                continue;
            }
            let bytes = bits_of(parts[parts.len() - 1]) as usize / 8;
            let result = match (&parts[..], &operands[..]) {
                (["ret"], _) => return (End::Returned, accesses),
                // Only the code of an alarm has these.
                (
                    ["exit" | "trap" | "call", ..] | ["ld", "volatile", ..] | ["st", "local", ..],
                    _,
                ) => return (End::Alarmed, accesses),
                (["pmevent"], _) => continue,
                (["bra", ..], [label]) => {
                    next = read(label) as usize;
                    continue;
                }
                (["ld", "param", _], [_, Operand::Address(place, offset)]) => {
                    let field = &arguments[values[*place] as usize][*offset as usize..][..bytes];
                    field.iter().rev().fold(0, |number, byte| number << 8 | u64::from(*byte))
                }
                (["ld", space, ..], [_, address]) | (["st", space, ..], [address, _]) => {
                    let (is_shared, is_write) = (*space == "shared", parts[0] == "st");
                    let address =
                        if is_shared { read(address) as i32 as i64 } else { read(address) as i64 };
                    accesses.push(Access { is_shared, is_write, address, bytes: bytes as i64 });
                    if is_write {
                        continue;
                    }
                    (address as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 61
                }
                _ => {
                    let mut inputs = [1; 4];
                    for index in 1..operands.len() {
                        inputs[index - 1] = read(&operands[index]);
                    }
                    compute(parts, &inputs)
                }
            };
            let Operand::Place(place) = operands[0] else { panic!("{parts:?} has no result") };
            values[place] = result;
        }
        (End::TooLong, accesses)
    }
}

fn bits_of(of: &str) -> u32 {
    match of.as_bytes() {
        [_, b'6', b'4'] => 64,
        [_, b'3', b'2'] => 32,
        [_, b'1', b'6'] => 16,
        _ => 1,
    }
}

/// The number that some bits stand for in a type such as `s32`.
fn typed(bits: u64, of: &str) -> i128 {
    let unused = 64 - bits_of(of);
    if of.starts_with('s') {
        ((bits as i64) << unused >> unused).into()
    } else {
        (bits << unused >> unused).into()
    }
}

fn compute(parts: &[&str], inputs: &[u64]) -> u64 {
    let of = parts[parts.len() - 1];
    let input = |index: usize| typed(inputs[index], of);
    let (result, bits) = match parts[..parts.len() - 1] {
        ["setp", comparison, ref combination @ ..] => {
            let holds = match comparison {
                "eq" => input(0) == input(1),
                "ne" => input(0) != input(1),
                "lt" => input(0) < input(1),
                "le" => input(0) <= input(1),
                "gt" => input(0) > input(1),
                "ge" => input(0) >= input(1),
                other => panic!("`setp.{other}` is unknown"),
            };
            assert!(matches!(combination, [] | ["and"]));
            ((holds && inputs[2] != 0).into(), 1)
        }
        ["cvt", to] => (input(0), bits_of(to)),
        ["mul", "wide"] => (input(0) * input(1), 64),
        ["mad", "wide"] => (input(0) * input(1) + i128::from(inputs[2]), 64),
        ref name => (of_one_width(name, &input, inputs), bits_of(of)),
    };
    result as u64 & u64::MAX >> (64 - bits)
}

fn of_one_width(name: &[&str], input: &dyn Fn(usize) -> i128, raw: &[u64]) -> i128 {
    match name {
        ["mov"] | ["cvta", ..] => input(0),
        ["add"] => input(0) + input(1),
        ["sub"] => input(0) - input(1),
        ["neg"] => -input(0),
        ["abs"] => input(0).abs(),
        ["not"] => !input(0),
        ["and"] => input(0) & input(1),
        ["or"] => input(0) | input(1),
        ["xor"] => input(0) ^ input(1),
        ["min"] => input(0).min(input(1)),
        ["max"] => input(0).max(input(1)),
        ["mul", "lo"] => input(0).wrapping_mul(input(1)),
        ["mad", "lo"] => input(0).wrapping_mul(input(1)).wrapping_add(input(2)),
        ["div"] => input(0) / input(1),
        ["rem"] => input(0) % input(1),
        ["shl"] => input(0) << raw[1].min(64),
        ["shr"] => input(0) >> raw[1].min(64),
        ["selp"] => input(usize::from(raw[2] == 0)),
        ["bfi"] => {
            let field = ((1 << raw[3]) - 1) << raw[2];
            input(1) & !field | input(0) << raw[2] & field
        }
        other => panic!("{other:?} is unknown"),
    }
}
