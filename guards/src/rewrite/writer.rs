//! The state of a twin or copy that is being written, and the means to append instructions to it.
//!
//! The other files of `rewrite` add their own methods to [`Writer`]. A method that returns a
//! [`Register`] appends the instructions that give that register its value at run time.

use super::steering::Steering;
use crate::analysis::{Analysis, Candidates};
use crate::call_graph::Unit;
use crate::subset::function::{Condition, Label, Line, Register, Type};
use crate::subset::module::Module;
use std::collections::{HashMap, HashSet};
use std::fmt::{self, Display, Write};
use warpsmith_arch::guards::name_number;

/// The name of the parameter that a twin has beyond its kernel's.
pub const BOUNDS: &str = "$guard_bounds";

/// Appends one instruction: `emit!(writer, "bra {label}")`.
macro_rules! emit {
    ($writer:expr, $($format:tt)*) => { $writer.write(format_args!($($format)*)) };
}

/// Appends an instruction that writes a new register, and returns that register:
/// `value!(writer, Type::B32, "add.s32", "{a}, {b}")`.
macro_rules! value {
    ($writer:expr, $of:expr, $opcode:literal, $($inputs:tt)*) => {
        $writer.compute($of, format_args!($opcode), format_args!($($inputs)*))
    };
}

/// Like [`value`], for a new predicate: `predicate!(writer, "setp.eq.b32", "{a}, {b}")`.
macro_rules! predicate {
    ($writer:expr, $opcode:literal, $($inputs:tt)*) => {
        value!($writer, Type::PREDICATE, $opcode, $($inputs)*)
    };
}

pub(super) use emit;
pub(super) use predicate;
pub(super) use value;

/// The registers in which a failed check describes a footprint that may be out of bounds.
#[derive(Clone, Copy)]
pub struct Suspect {
    /// The address of the lowest access.
    pub address: Register,
    /// The alarm's flags and the region, as `failure::what` packs them.
    pub what: Register,
    /// The distance in bytes from the lowest access to the highest.
    pub spread: Register,
    /// The source lines of those two accesses, if the function has lines.
    pub lines: Option<[Register; 2]>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Twin,
    /// The copy of a function, whose first regions are those of this many pointer arguments.
    Copy {
        arguments: usize,
    },
}

/// What the copy of a function needs from its caller, for itself or for its callees.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    /// Whether it needs the kernel's head, and the regions of its arguments.
    pub has_checks: bool,
    /// Whether it needs the list of all regions.
    pub searches: bool,
}

/// The copy that a kept call goes to.
#[derive(Clone)]
pub struct Link {
    pub symbol: String,
    pub needs: Needs,
    /// The regions of each argument that the copy takes for a traced pointer.
    pub traced: Vec<Candidates>,
}

/// What the alarms of a function may name by number.
#[derive(Default)]
pub struct Names {
    pub variables: HashSet<String>,
    /// The paths of source files.
    pub files: HashSet<String>,
}

impl Names {
    pub fn add(&mut self, other: &Self) {
        for variable in &other.variables {
            self.variables.insert(variable.clone());
        }
        for file in &other.files {
            self.files.insert(file.clone());
        }
    }
}

/// The state of a function's part of the list of regions, which `region_list` explains. The
/// prologue sets all these registers.
pub struct Table {
    /// The address of the kernel's head.
    pub head: Register,
    /// The address of the list's first entry.
    pub list: Register,
    /// For a copy, the value of each added parameter.
    pub inherited: Vec<Register>,
    /// The fields of the arguments' entries that checks use, by region and offset.
    pub argument_fields: Vec<((usize, usize), Register)>,
    /// The regions that have an entry in the function's own table, in their order there.
    pub listed: Vec<usize>,
}

pub struct Writer<'s, 'a> {
    pub module: &'s Module<'a>,
    pub analysis: &'s Analysis<'a>,
    role: Role,
    /// Whether the function or a callee leaves other threads waiting if a thread exits.
    pub needs_every_thread: bool,
    /// The link of each kept call, by the index of its statement.
    pub links: HashMap<usize, Link>,
    pub needs: Needs,
    pub table: Table,
    /// The code that instructions are appended to.
    pub text: String,
    /// The code that runs only after a check has failed.
    pub cold_text: String,
    /// The type of each of the kernel's registers, and then of each added one.
    pub registers: Vec<Type>,
    label_count: usize,
    /// The source line of the last `.loc` directive.
    line: Option<Line>,
    /// The tag of each tagged pointer, by the index of the pointer's register.
    tags: HashMap<usize, Register>,
    /// The register into which a check has already computed a statement's result, by that
    /// statement's index.
    pub copies_ahead: HashMap<usize, Register>,
    lazy_zeroing_flag: Option<Register>,
    /// The added registers that the prologue must zero.
    pub uninitialized: Vec<Register>,
    /// The label of the code that all failed checks share, and the registers that it reads. `None`
    /// until the first check is written.
    pub alarm: Option<(Label, Suspect)>,
    /// Whether the function's instructions have source lines.
    pub has_lines: bool,
    /// Whether the function has `wgmma`.
    pub has_products: bool,
    /// It is set once the plan is known.
    pub steering: Steering,
    /// The most footprints that one check has before its last.
    pub most_earlier_suspects: usize,
    /// The region that each failed check names, with whether the address is generic.
    pub suspected_regions: Vec<(usize, bool)>,
    /// Whether some check can fail without knowing which region its access belongs to.
    pub has_untraced_alarms: bool,
    pub names: Names,
}

impl<'s, 'a> Writer<'s, 'a> {
    /// `names` are those of the function's callees.
    pub fn new(
        module: &'s Module<'a>,
        unit: &'s Unit<'a>,
        role: Role,
        links: HashMap<usize, Link>,
        names: Names,
    ) -> Self {
        let Unit { analysis, needs_every_thread } = unit;
        let mut registers = analysis.function.registers.clone();
        let mut new_word = || {
            registers.push(Type::B32);
            Register { index: registers.len() - 1, of: Type::B32 }
        };
        let inherited = match role {
            Role::Twin => 0,
            Role::Copy { arguments } => 2 + arguments,
        };
        let table = Table {
            head: new_word(),
            list: new_word(),
            inherited: (0..inherited).map(|_| new_word()).collect(),
            argument_fields: Vec::new(),
            listed: Vec::new(),
        };
        Self {
            module,
            analysis,
            role,
            needs_every_thread: *needs_every_thread,
            links,
            needs: Needs::default(),
            table,
            text: String::new(),
            cold_text: String::new(),
            registers,
            label_count: analysis.function.labels,
            line: None,
            tags: HashMap::new(),
            copies_ahead: HashMap::new(),
            lazy_zeroing_flag: None,
            uninitialized: Vec::new(),
            alarm: None,
            has_lines: analysis.function.instructions().any(|each| each.line.is_some()),
            has_products: analysis.function.instructions().any(|each| each.stem() == "wgmma"),
            steering: Steering::default(),
            most_earlier_suspects: 0,
            suspected_regions: Vec::new(),
            has_untraced_alarms: false,
            names,
        }
    }

    /// Whether this writes the copy of a function, which has no [`BOUNDS`], and not a twin.
    pub fn is_a_copy(&self) -> bool {
        self.role != Role::Twin
    }

    pub fn write(&mut self, instruction: fmt::Arguments) {
        self.text.push('\t');
        let _ = self.text.write_fmt(instruction);
        self.text.push_str(";\n");
    }

    pub fn write_label(&mut self, label: Label) {
        let _ = writeln!(self.text, "{label}:");
    }

    /// Starts a loop that ptxas must not unroll, and returns the label that repeats it.
    pub fn start_loop(&mut self) -> Label {
        let again = self.new_label();
        self.write_label(again);
        emit!(self, ".pragma \"nounroll\"");
        again
    }

    /// Attributes the instructions that follow to a source line.
    pub fn set_line(&mut self, line: Option<Line>) {
        if let Some(new) = line
            && self.line != line
        {
            self.line = line;
            let _ = writeln!(self.text, "\t{new}");
        }
    }

    /// Makes all that `write` appends go to the cold code.
    pub fn in_cold_code(&mut self, write: &mut dyn FnMut(&mut Self)) {
        std::mem::swap(&mut self.text, &mut self.cold_text);
        write(self);
        std::mem::swap(&mut self.text, &mut self.cold_text);
    }

    pub fn new_register(&mut self, of: Type) -> Register {
        self.registers.push(of);
        Register { index: self.registers.len() - 1, of }
    }

    pub fn new_label(&mut self) -> Label {
        self.label_count += 1;
        Label(self.label_count - 1)
    }

    pub fn compute(
        &mut self,
        of: Type,
        opcode: fmt::Arguments,
        inputs: fmt::Arguments,
    ) -> Register {
        let result = self.new_register(of);
        emit!(self, "{opcode} {result}, {inputs}");
        result
    }

    pub fn add_constant(&mut self, register: Register, constant: i64) -> Register {
        if constant == 0 {
            return register;
        }
        let bits = register.of.bits();
        value!(self, register.of, "add.s{bits}", "{register}, {constant}")
    }

    /// Returns a predicate that holds if `so_far` does and a comparison of two integers does.
    /// `operator` is a comparison of `setp`, such as `"lt"`, and `sign` is `'s'` or `'u'`.
    pub fn compare_and(
        &mut self,
        so_far: Option<Register>,
        operator: &str,
        sign: char,
        left: Register,
        right: &dyn Display,
    ) -> Register {
        let bits = left.of.bits();
        match so_far {
            Some(so_far) => {
                predicate!(self, "setp.{operator}.and.{sign}{bits}", "{left}, {right}, {so_far}")
            }
            None => predicate!(self, "setp.{operator}.{sign}{bits}", "{left}, {right}"),
        }
    }

    /// The register that holds a pointer's tag.
    pub fn tag_of(&mut self, pointer: Register) -> Register {
        if let Some(tag) = self.tags.get(&pointer.index) {
            return *tag;
        }
        let tag = self.new_register(Type::B32);
        self.uninitialized.push(tag);
        self.tags.insert(pointer.index, tag);
        tag
    }

    /// The predicate that says whether the thread has zeroed its lazily zeroed variables.
    pub fn lazy_zeroing_flag(&mut self) -> Register {
        if let Some(flag) = self.lazy_zeroing_flag {
            return flag;
        }
        let flag = self.new_register(Type::PREDICATE);
        self.uninitialized.push(flag);
        *self.lazy_zeroing_flag.insert(flag)
    }

    pub fn alarm(&mut self) -> (Label, Suspect) {
        if let Some(alarm) = self.alarm {
            return alarm;
        }
        let lines = [self.new_register(Type::B64), self.new_register(Type::B64)];
        let suspect = Suspect {
            address: self.new_register(Type::B64),
            what: self.new_register(Type::B32),
            spread: self.new_register(Type::B32),
            lines: self.has_lines.then_some(lines),
        };
        let label = self.new_label();
        *self.alarm.insert((label, suspect))
    }

    /// The number that stands for a variable in an alarm.
    pub fn number_of_variable(&mut self, name: &str) -> u32 {
        record_name(&mut self.names.variables, name)
    }

    /// The number that stands for a file and line in an alarm, or 0 if they are unknown.
    pub fn number_of_line(&mut self, line: Option<Line>) -> u64 {
        if let Some(Line { file, number: number @ 1.. }) = line
            && let Some(path) = self.module.source_file(file)
        {
            u64::from(record_name(&mut self.names.files, path)) << 32 | u64::from(number)
        } else {
            0
        }
    }
}

/// Adds a name to the set, and returns the number that stands for it in an alarm.
fn record_name(names: &mut HashSet<String>, name: &str) -> u32 {
    if !names.contains(name) {
        names.insert(name.to_owned());
    }
    name_number(name)
}

/// The text that makes an instruction depend on a condition, such as `@!p `.
pub fn predication(condition: Option<Condition>) -> String {
    match condition {
        Some(condition) => format!("@{condition} "),
        None => String::new(),
    }
}
