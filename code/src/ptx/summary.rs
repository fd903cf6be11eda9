//! What the bindings need to know of a PTX text: its kernels with their limits, and its variables.

use super::header::parse_version;
use super::lexer::{self, Lexer, Token};
use super::module::{Item, Module};
use super::needs::{self, Needs};
use super::statements::Start;
use super::syntax::{Head, Space, Variable};
use warpsmith_arch::{CudaVersion, KernelLimits};
use warpsmith_util::bytes;

/// The name prefix of an array that has an element for each requested template instance. The
/// element is the instance's address, or else 0.
pub const INSTANCES: &str = "__warpsmith_instances_";
/// The name prefix of a variable that holds a requested constant, as a `double`.
pub const CONSTANT: &str = "__warpsmith_constant_";

#[derive(Default)]
pub struct Ptx {
    /// The release of the front end that wrote the text.
    pub release: Option<CudaVersion>,
    pub entries: Vec<Entry>,
    pub globals: Vec<Global>,
}

/// A kernel.
#[derive(Debug, PartialEq)]
pub struct Entry {
    pub symbol: String,
    pub parameter_sizes: Vec<u32>,
    /// The limits that the PTX shows. Registers and shared memory are known only once ptxas ran.
    pub limits: KernelLimits,
    /// Whether recursion, a call through a pointer or `alloca` may make its stack grow.
    pub has_unbounded_stack: bool,
}

/// A variable in global or constant memory.
pub struct Global {
    pub symbol: String,
    pub bytes: u64,
    /// The names and numbers in its initializer. Only [`INSTANCES`] and [`CONSTANT`] get them,
    /// since other tables may have megabytes.
    pub values: Vec<String>,
}

pub fn parse(text: &[u8]) -> Ptx {
    let module = Module::parse(text);
    let needs = needs::of_items(&module);
    let banner = &text[..Lexer::new(text, 0).start];
    let mut ptx =
        Ptx { release: parse_version(&String::from_utf8_lossy(banner)), ..Ptx::default() };
    for (item, needs) in module.items.iter().zip(needs) {
        if let Some(head) = item.head()
            && item.is_kernel()
        {
            ptx.entries.push(entry(item.name, head, needs));
        } else if let Some(variable) = item.variable()
            && matches!(variable.space, Space::Global | Space::Constant)
            && item.is_defined()
        {
            ptx.globals.push(global(variable));
        }
    }
    ptx
}

fn entry(symbol: &str, head: &Head, needs: Needs) -> Entry {
    let mut limits = KernelLimits::NONE;
    limits.syncs_grid = needs.syncs_grid;
    limits.uses_dynamic_shared = needs.uses_dynamic_shared;
    for directive in &head.directives {
        let mut shape = [1_u32; 3];
        for (axis, value) in shape.iter_mut().zip(&directive.values) {
            *axis = lexer::integer(value).unwrap_or(1) as u32;
        }
        let [x, y, z] = shape;
        match directive.name {
            ".maxntid" => limits.max_threads = Some(x.saturating_mul(y).saturating_mul(z)),
            ".reqntid" => limits.required_block = Some(shape),
            ".reqnctapercluster" => limits.required_cluster = Some(shape),
            ".maxclusterrank" => limits.max_cluster_blocks = Some(x),
            ".explicitcluster" => limits.needs_cluster = true,
            ".blocksareclusters" => limits.grid_counts_clusters = true,
            _ => {}
        }
    }
    let mut parameter_sizes = Vec::new();
    for parameter in &head.parameters {
        parameter_sizes.push(u32::try_from(parameter.bytes.unwrap_or(0)).unwrap_or(u32::MAX));
    }
    let has_unbounded_stack = needs.has_unbounded_stack;
    Entry { symbol: symbol.to_owned(), parameter_sizes, limits, has_unbounded_stack }
}

fn global(variable: &Variable) -> Global {
    let mut values = Vec::new();
    if variable.name.starts_with(INSTANCES) || variable.name.starts_with(CONSTANT) {
        let mut lexer = Lexer::new(variable.initializer.as_bytes(), 0);
        loop {
            match lexer.advance() {
                Token::End => break,
                Token::Word(word) if word != "generic" => values.push(word.to_owned()),
                _ => {}
            }
        }
    }
    Global { symbol: variable.name.to_owned(), bytes: variable.bytes.unwrap_or(0), values }
}

/// The symbols of the kernels that do nothing.
pub fn empty_entries(text: &[u8]) -> Vec<String> {
    let module = Module::parse(text);
    let mut symbols = Vec::new();
    for item in &module.items {
        if item.is_kernel() && does_nothing(&module, item) {
            symbols.push(item.name.to_owned());
        }
    }
    symbols
}

fn does_nothing(module: &Module, kernel: &Item) -> bool {
    /// Under `-G`, even an empty kernel loads its parameters and moves them about.
    const WITHOUT_EFFECT: [&str; 7] =
        ["ld.param.", "mov.", "cvta.", "cvt.", "bra.uni", "ret", "exit"];
    let mut statements = module.statements(kernel);
    loop {
        match statements.next_with_text() {
            // Inline assembly shows that the kernel has a body, even where it has no effect.
            Ok(None) => return !bytes::contains(kernel.text, "// begin inline asm", b'g'),
            Ok(Some((Start::Label(_) | Start::Location(_) | Start::Directive(_), _))) => {}
            Ok(Some((Start::Instruction { predicate: None, opcode, .. }, _)))
                if WITHOUT_EFFECT.iter().any(|start| opcode.starts_with(start)) => {}
            _ => return false,
        }
    }
}
