//! A function as guards see it: a list of instructions, each of a known [`Kind`].

use std::borrow::Cow;
use std::fmt::{self, Display, Formatter};
use std::ops::Range;
use warpsmith_code::ptx::print;
use warpsmith_code::ptx::syntax::Linkage;
pub use warpsmith_code::ptx::syntax::{
    Base, Condition, Joining, Label, Operand, Register, Space, Symbol, Type, Variable, stem_of,
};

/// The pragma by which nvcc marks a load that it made wider than the source's.
pub(super) const USED_BYTES: &str = "used_bytes_mask";

/// A line of a source file. It displays as a `.loc` directive.
#[derive(Clone, Copy, PartialEq)]
pub struct Line {
    /// The number of a `.file` directive.
    pub file: u32,
    pub number: u32,
}

/// What an instruction does, as far as guards care.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// It only computes its first operand from the others.
    Computes,
    /// It reads or writes memory.
    Accesses {
        has_result: bool,
    },
    /// It involves other threads, or orders accesses.
    Synchronizes {
        has_result: bool,
    },
    /// It names an address, and changes nothing that a program could see.
    Hints,
    Branches,
    Calls,
    Returns,
    /// It ends the thread or the launch: `exit` and `trap`.
    Stops,
}

#[derive(Clone)]
pub struct Instruction<'a> {
    pub condition: Option<Condition>,
    /// The opcode with its modifiers, such as `ld.global.f32`.
    pub opcode: Cow<'a, str>,
    pub kind: Kind,
    pub operands: Vec<Operand<'a>>,
    /// The source line to blame if the instruction overruns a buffer.
    pub line: Option<Line>,
    /// For a load after `.pragma "used_bytes_mask"`, a bit for each byte that the kernel uses.
    pub used_bytes: Option<u32>,
}

#[derive(Clone)]
pub enum Statement<'a> {
    Label(Label),
    /// The string of a `.pragma`, with its quotes.
    Pragma(&'a str),
    Instruction(Instruction<'a>),
}

/// A kernel or function. Its registers, labels and variables keep the numbers that the PTX reader
/// gave them.
#[derive(Clone)]
pub struct Function<'a> {
    pub(crate) name: &'a str,
    pub(crate) linkage: Linkage,
    /// The directives of its head, such as `.maxntid 256, 1, 1`, each after a line break.
    pub(crate) directives: String,
    /// Its results, then its parameters, and then the variables that it declares.
    pub variables: Vec<Variable<'a>>,
    /// How many of `variables` are results, and how many are parameters.
    pub results: usize,
    pub parameters: usize,
    /// The type of each register.
    pub registers: Vec<Type>,
    /// The number of its labels.
    pub labels: usize,
    pub statements: Vec<Statement<'a>>,
}

impl<'a> Function<'a> {
    /// The statement at this index, unless that is a label or a pragma.
    pub(crate) fn instruction(&self, at: usize) -> Option<&Instruction<'a>> {
        match &self.statements[at] {
            Statement::Instruction(instruction) => Some(instruction),
            _ => None,
        }
    }

    pub(crate) fn instructions(&self) -> impl Iterator<Item = &Instruction<'a>> {
        (0..self.statements.len()).filter_map(|at| self.instruction(at))
    }

    /// Whether the other threads could wait for ever for a thread that has exited, or could reach
    /// for the shared memory of a block that has.
    pub(crate) fn needs_every_thread(&self) -> bool {
        self.instructions().any(|instruction| {
            instruction.is_a_counted_barrier()
                || instruction.is_of_a_warpgroup()
                || instruction.finds_the_grid_barrier()
                || matches!(instruction.stem(), "mbarrier" | "mapa")
        })
    }

    pub(crate) fn new_register(&mut self, of: Type) -> Register {
        self.registers.push(of);
        Register { index: self.registers.len() - 1, of }
    }

    pub(crate) fn new_label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    /// The declarations of the variables with these indices.
    pub(crate) fn declarations(&self, indices: Range<usize>) -> Vec<String> {
        indices.map(|index| print::declaration(index, &self.variables[index])).collect()
    }
}

impl<'a> Instruction<'a> {
    pub fn new(opcode: &'a str, kind: Kind, operands: Vec<Operand<'a>>) -> Self {
        let opcode = Cow::Borrowed(opcode);
        Self { condition: None, opcode, kind, operands, line: None, used_bytes: None }
    }

    pub fn branch(condition: Option<Condition>, to: Label) -> Self {
        Self { condition, ..Self::new("bra", Kind::Branches, vec![Operand::Label(to)]) }
    }

    /// The opcode without its modifiers: `ld` for `ld.global.f32`.
    pub fn stem(&self) -> &str {
        stem_of(&self.opcode)
    }

    pub fn modifiers(&self) -> impl Iterator<Item = &str> {
        self.opcode.split('.').skip(1)
    }

    /// The label that it branches to, if it is a branch.
    pub fn target(&self) -> Option<Label> {
        match self.operands[..] {
            [Operand::Label(label)] => Some(label),
            _ => None,
        }
    }

    /// Whether it loads or stores a matrix, which all lanes of a warp do together.
    pub fn is_a_matrix_access(&self) -> bool {
        matches!(self.kind, Kind::Accesses { .. })
            && matches!(self.stem(), "wmma" | "ldmatrix" | "stmatrix")
    }

    /// Whether all four warps of a warpgroup must execute it.
    pub fn is_of_a_warpgroup(&self) -> bool {
        matches!(self.stem(), "wgmma" | "setmaxnreg")
    }

    pub fn is_a_warpgroup_product(&self) -> bool {
        matches!(self.kind, Kind::Synchronizes { has_result: true }) && self.stem() == "wgmma"
    }

    pub fn is_a_warpgroup_fence(&self) -> bool {
        self.opcode.starts_with("wgmma.fence")
    }

    /// Whether it commits a warpgroup's products, or waits for them.
    pub fn ends_a_stage(&self) -> bool {
        self.opcode.starts_with("wgmma.commit_group") || self.opcode.starts_with("wgmma.wait_group")
    }

    /// Whether it reads the address of the driver's workspace, which holds the barrier of
    /// `grid.sync()`.
    pub fn finds_the_grid_barrier(&self) -> bool {
        matches!(self.operands[..], [_, Operand::Special("%envreg1")])
    }

    /// Whether it is a barrier that waits for a given number of threads. Any other barrier stops
    /// waiting for a thread that has exited.
    fn is_a_counted_barrier(&self) -> bool {
        // Every barrier takes its number, and one with a result also takes a predicate.
        let without_a_count = 1 + usize::from(self.has_result());
        matches!(self.stem(), "bar" | "barrier")
            && self.results_and_inputs().1.len() > without_a_count
    }

    pub fn has_result(&self) -> bool {
        match self.kind {
            Kind::Computes => true,
            Kind::Accesses { has_result } | Kind::Synchronizes { has_result } => has_result,
            _ => false,
        }
    }

    /// Its operands that are written, and those that are read.
    pub fn results_and_inputs(&self) -> (&[Operand<'a>], &[Operand<'a>]) {
        self.operands.split_at(self.has_result() as usize)
    }

    pub fn each_written(&self, visit: &mut dyn FnMut(Register)) {
        each_register(self.results_and_inputs().0, visit);
    }

    pub fn each_read(&self, visit: &mut dyn FnMut(Register)) {
        // A product is added to its result's old value, unless its operand `scale-d` is 0.
        if self.is_a_warpgroup_product() && self.operands.get(3) != Some(&Operand::Integer(0)) {
            self.each_written(visit);
        }
        self.each_input(visit);
    }

    /// Visits the registers of its condition and of the operands that are only read.
    pub fn each_input(&self, visit: &mut dyn FnMut(Register)) {
        if let Some(condition) = self.condition {
            visit(condition.predicate);
        }
        each_register(self.results_and_inputs().1, visit);
    }
}

pub(crate) fn each_register(mut operands: &[Operand], visit: &mut dyn FnMut(Register)) {
    while let [operand, later @ ..] = operands {
        match operand {
            Operand::Register(register)
            | Operand::Negated(register)
            | Operand::Address(Base::Register(register), _) => visit(*register),
            Operand::Several(_, parts) => each_register(parts, visit),
            _ => {}
        }
        operands = later;
    }
}

impl Display for Line {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, ".loc {} {} 0", self.file, self.number)
    }
}

/// Prints the instruction as PTX, without the semicolon.
impl Display for Instruction<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(mask) = self.used_bytes {
            write!(f, ".pragma \"{USED_BYTES} {mask}\";\n\t")?;
        }
        if let Some(condition) = self.condition {
            write!(f, "@{condition} ")?;
        }
        f.write_str(&self.opcode)?;
        f.write_str(" ")?;
        print::operands(&self.operands, ", ", f)
    }
}
