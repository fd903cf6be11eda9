//! Generates random functions that call each other and pass pointers to every kind of memory.
//!
//! Most of the functions are too large to inline. The test's oracle is [`Program::run`], which
//! interprets the same program on the host.

use fastrand::Rng;
use std::fmt::Write;

pub const KERNELS: usize = 8;
const LEVELS: usize = 4;
const FUNCTIONS_IN_A_LEVEL: usize = 3;
/// The length of each array. A pointer moves by at most 3 in each call, so it stays inside.
const ARRAY: usize = 24;

const PRELUDE: &str = r#"
#define TEN(TEXT) TEXT TEXT TEXT TEXT TEXT TEXT TEXT TEXT TEXT TEXT
#define LARGE asm volatile(TEN(TEN(TEN("{ unused: }"))))
#define FILL(array) _Pragma("unroll 1") for (int k = 0; k < 24; k++) array[k] = k
// A struct with a byte in it goes through memory, so its pointer cannot be traced.
template <class Tag> struct Held { Tag tag; unsigned* pointer; };
__shared__ unsigned tile[24];
__device__ unsigned table[24];
"#;

/// Where a function gets a pointer from.
#[derive(Clone, Copy)]
enum Source {
    First,
    Second,
    /// One of those two, by the parity of `i`.
    Either,
    /// The pointer in a struct that was passed by value.
    Held,
    Own,
    Tile,
    Table,
}

#[derive(Clone, Copy)]
struct Pointer(Source, usize);

enum Step {
    Read(Pointer),
    Write(Pointer),
    /// A call of a function, with its three pointers and what is added to `i`.
    Call(usize, [Pointer; 3], u32),
    /// Ends the thread if `i` has this value.
    Exit(u32),
}

struct Function {
    is_large: bool,
    steps: Vec<Step>,
}

/// The last [`KERNELS`] functions are the bodies of the kernels.
pub struct Program(Vec<Function>);

/// The state of the interpreter. Its arrays are the kernel's three buffers, `tile`, `table`, and
/// then those of the functions that are running.
pub struct Run {
    pub arrays: Vec<Vec<u32>>,
    /// For each buffer, one more than the highest index that was accessed.
    pub needs: [usize; 3],
}

impl Program {
    pub fn new(seed: u64) -> Self {
        let (mut random, mut functions) = (Rng::with_seed(seed), Vec::new());
        for index in 0..LEVELS * FUNCTIONS_IN_A_LEVEL + KERNELS {
            let callees = (index / FUNCTIONS_IN_A_LEVEL).min(LEVELS) * FUNCTIONS_IN_A_LEVEL;
            let steps = (0..random.usize(4..8)).map(|_| step(&mut random, callees)).collect();
            let is_large = callees < LEVELS * FUNCTIONS_IN_A_LEVEL && random.usize(..4) > 0;
            functions.push(Function { is_large, steps });
        }
        Self(functions)
    }

    pub fn cuda(&self) -> String {
        let mut text = PRELUDE.to_owned();
        for (index, function) in self.0.iter().enumerate() {
            let _ = writeln!(
                text,
                "__device__ __noinline__ unsigned f{index}(unsigned* p, unsigned* q, Held<{}> held, unsigned i) {{
    {}; unsigned sum = i + held.tag, own[24]; FILL(own);",
                if index % 2 == 0 { "char" } else { "int" },
                if function.is_large { "LARGE" } else { "" }
            );
            for step in &function.steps {
                let _ = match *step {
                    Step::Read(from) => {
                        writeln!(text, "    sum = sum * 31 + ({})[i % 4];", from.cuda())
                    }
                    Step::Write(to) => writeln!(text, "    ({})[i % 4] = sum;", to.cuda()),
                    Step::Call(callee, pointers, added) => {
                        let [p, q, held] = pointers.map(Pointer::cuda);
                        writeln!(
                            text,
                            "    sum += f{callee}({p}, {q}, {{0, {held}}}, i + {added});"
                        )
                    }
                    Step::Exit(when) => writeln!(
                        text,
                        "    if (i == {when}) asm volatile(\"exit;\" ::: \"memory\");"
                    ),
                };
            }
            text += "    return sum;\n}\n";
        }
        for kernel in 0..KERNELS {
            let _ = writeln!(
                text,
                "extern \"C\" __global__ void calling_{kernel}(unsigned* a, unsigned* b, unsigned* c, unsigned* sum, unsigned i) {{
    FILL(tile); FILL(table); *sum = f{}(a, b, {{0, c}}, i);\n}}",
                self.0.len() - KERNELS + kernel
            );
        }
        text
    }

    /// Runs one thread of a kernel on buffers that start as `0, 1, 2, ..`. Also returns its sum,
    /// unless it exits.
    pub fn run(&self, kernel: usize, i: u32) -> (Run, Option<u32>) {
        let mut run = Run { arrays: vec![Vec::from_iter(0..ARRAY as u32); 5], needs: [0; 3] };
        let sum = self.call(self.0.len() - KERNELS + kernel, [(0, 0), (1, 0), (2, 0)], i, &mut run);
        (run, sum)
    }

    /// A pointer is the index of an array, and an offset in that.
    fn call(
        &self,
        function: usize,
        passed: [(usize, usize); 3],
        i: u32,
        run: &mut Run,
    ) -> Option<u32> {
        let own = run.arrays.len();
        run.arrays.push(Vec::from_iter(0..ARRAY as u32));
        let resolve = |Pointer(source, added): Pointer| {
            let (array, offset) = match source {
                Source::First => passed[0],
                Source::Second => passed[1],
                Source::Either => passed[i as usize % 2],
                Source::Held => passed[2],
                Source::Own => (own, 0),
                Source::Tile => (3, 0),
                Source::Table => (4, 0),
            };
            (array, offset + added)
        };
        let mut sum = i;
        for step in &self.0[function].steps {
            match *step {
                Step::Read(from) => {
                    sum = sum.wrapping_mul(31).wrapping_add(*run.element(resolve(from), i))
                }
                Step::Write(to) => *run.element(resolve(to), i) = sum,
                Step::Call(callee, pointers, added) => {
                    sum = sum.wrapping_add(self.call(
                        callee,
                        pointers.map(resolve),
                        i + added,
                        run,
                    )?);
                }
                Step::Exit(when) if i == when => return None,
                Step::Exit(_) => {}
            }
        }
        run.arrays.pop();
        Some(sum)
    }
}

impl Run {
    fn element(&mut self, (array, offset): (usize, usize), i: u32) -> &mut u32 {
        let index = offset + i as usize % 4;
        if let Some(length) = self.needs.get_mut(array) {
            *length = (index + 1).max(*length);
        }
        &mut self.arrays[array][index]
    }
}

impl Pointer {
    fn random(random: &mut Rng) -> Self {
        use Source::{Either, First, Held, Own, Second, Table, Tile};
        let sources = [First, First, First, Second, Second, Either, Held, Held, Own, Tile, Table];
        Self(sources[random.usize(..sources.len())], random.usize(..4))
    }

    fn cuda(self) -> String {
        let base = match self.0 {
            Source::First => "p",
            Source::Second => "q",
            Source::Either => "(i % 2 ? q : p)",
            Source::Held => "held.pointer",
            Source::Own => "own",
            Source::Tile => "tile",
            Source::Table => "table",
        };
        format!("{base} + {}", self.1)
    }
}

/// A step of a function that may call the first `callees` functions.
fn step(random: &mut Rng, callees: usize) -> Step {
    match random.usize(..12) {
        0..5 if callees > 0 => {
            let callee = callees - 1 - random.usize(..callees.min(2 * FUNCTIONS_IN_A_LEVEL));
            Step::Call(callee, [(); 3].map(|()| Pointer::random(random)), random.u32(..3))
        }
        5 => Step::Exit(random.u32(8..16)),
        kind if kind % 2 == 0 => Step::Read(Pointer::random(random)),
        _ => Step::Write(Pointer::random(random)),
    }
}
