//! Generates random nested structs of pointers, a kernel for each that accesses any of its pointers
//! on request, and the Rust that fills in each struct's `Ref` form.

use fastrand::Rng;
use std::fmt::Write;

/// Each pointer type, the type through which the kernel accesses it, and that type's size. Every one
/// of them takes a buffer of `u32`.
const POINTERS: [(&str, &str, usize); 7] = [
    ("const unsigned*", "unsigned", 4),
    ("unsigned*", "unsigned", 4),
    ("unsigned* __restrict__", "unsigned", 4),
    ("void*", "unsigned short", 2),
    ("const void*", "unsigned", 4),
    ("unsigned char*", "unsigned char", 1),
    ("uint2*", "unsigned long long", 8),
];
/// Each number type, and how Rust writes the small number `@` as a value of that type.
const NUMBERS: [(&str, &str); 5] =
    [("char", "@"), ("short", "@"), ("int", "@"), ("long long", "@"), ("double", "@.0")];
/// The most pointers and numbers in one struct.
const MOST_LEAVES: usize = 24;

#[derive(Clone)]
enum Shape {
    /// An index into [`POINTERS`].
    Pointer(usize),
    /// An index into [`NUMBERS`].
    Number(usize),
    Array(Box<Shape>, usize),
    /// The struct's number, and its fields with those of its base class.
    Struct(usize, Vec<(String, Shape)>),
}

impl Shape {
    fn count(&self, is_counted: fn(&Self) -> bool) -> usize {
        match self {
            Self::Array(element, length) => element.count(is_counted) * length,
            Self::Struct(_, fields) => {
                fields.iter().map(|(_, shape)| shape.count(is_counted)).sum()
            }
            leaf => usize::from(is_counted(leaf)),
        }
    }

    fn leaves(&self) -> usize {
        self.count(|_| true)
    }

    fn has_pointers(&self) -> bool {
        self.count(|leaf| matches!(leaf, Self::Pointer(_))) > 0
    }

    fn declare(&self, name: &str) -> String {
        match self {
            Self::Pointer(kind) => format!("{} {name}", POINTERS[*kind].0),
            Self::Number(kind) => format!("{} {name}", NUMBERS[*kind].0),
            Self::Array(element, length) => element.declare(&format!("{name}[{length}]")),
            Self::Struct(number, _) => format!("S{number} {name}"),
        }
    }
}

/// The code that is written for the pointers and numbers of one struct.
#[derive(Default)]
struct Leaves {
    /// The kernel's statements.
    statements: String,
    /// The Rust `Pointer` that describes each pointer.
    pointers: Vec<String>,
    numbers: usize,
}

impl Leaves {
    /// Adds the leaves of the C++ expression `path`, and returns a Rust value for it.
    fn visit(&mut self, shape: &Shape, path: &str) -> String {
        match shape {
            Shape::Pointer(kind) => {
                let (declared, accessed, width) = POINTERS[*kind];
                let (place, is_const) = (self.pointers.len(), declared.starts_with("const"));
                writeln!(
                    self.statements,
                    "    touch(({accessed}*){path}, indices[{place}], writes, seen);"
                )
                .unwrap();
                self.pointers.push(format!(
                    "Pointer {{ name: {path:?}, width: {width}, is_const: {is_const} }}"
                ));
                "next!(lent)".into()
            }
            Shape::Number(kind) => {
                self.numbers += 1;
                writeln!(self.statements, "    seen[1] += {path} != {};", self.numbers).unwrap();
                NUMBERS[*kind].1.replace('@', &self.numbers.to_string())
            }
            Shape::Array(element, length) => {
                let mut values = String::new();
                for index in 0..*length {
                    values += &(self.visit(element, &format!("{path}[{index}]")) + ", ");
                }
                format!("[{values}]")
            }
            Shape::Struct(number, fields) => {
                let mut values = String::new();
                for (name, field) in fields {
                    let value = self.visit(field, &format!("{path}.{name}"));
                    write!(values, "{name}: {value}, ").unwrap();
                }
                if shape.has_pointers() {
                    format!("structs::S{number}Ref {{ {values}}}")
                } else {
                    format!("structs::S{number} {{ {values}..Default::default() }}")
                }
            }
        }
    }
}

const HEAD: &str = "\
/// Reads one element into `seen[0]`, or sets all its bits. The index -1000 leaves the pointer alone.
template <class T> __device__ void touch(T* pointer, int index, bool writes, unsigned long long* seen) {
    if (index == -1000) return;
    if (writes) pointer[index] = ~T{};
    else seen[0] = pointer[index];
}
";

/// Returns a CUDA source with `count` structs, and Rust that lists those with pointers in `CASES`.
pub fn generate(seed: u64, count: usize) -> (String, String) {
    let mut rng = Rng::with_seed(seed);
    let (mut cuda, mut cases) = (HEAD.to_owned(), String::new());
    let mut structs = Vec::new();
    for number in 0..count {
        let (definition, shape) = new_struct(&mut rng, number, &structs);
        cuda += &definition;
        if shape.has_pointers() {
            let mut leaves = Leaves::default();
            let value = leaves.visit(&shape, "s");
            let qualifiers = if rng.bool() { "const __grid_constant__ " } else { "" };
            writeln!(
                cuda,
                "__global__ void touch{number}({qualifiers}S{number} s, const int* indices, bool writes, unsigned long long* seen) {{\n{}}}",
                leaves.statements
            )
            .unwrap();
            let pointers = leaves.pointers.join(", ");
            writeln!(cases, "case!(touch{number}, [{pointers}], |lent| {value}),").unwrap();
        }
        structs.push(shape);
    }
    (cuda, format!("const CASES: &[Case] = &[\n{cases}];\n"))
}

fn new_struct(rng: &mut Rng, number: usize, earlier: &[Shape]) -> (String, Shape) {
    let (mut head, mut body, mut fields) = (format!("S{number}"), String::new(), Vec::new());
    let mut leaves = 0;
    if let Some(base @ Shape::Struct(base_number, inherited)) = rng.choice(earlier)
        && base.leaves() < MOST_LEAVES / 2
        && rng.u8(..3) == 0
    {
        write!(head, " : S{base_number}").unwrap();
        fields.clone_from(inherited);
        leaves = base.leaves();
    }
    for place in 0..rng.usize(1..6) {
        let mut shape = match (rng.u8(..7), rng.choice(earlier)) {
            (0 | 1, Some(nested)) => nested.clone(),
            (2 | 3, _) => Shape::Number(rng.usize(..NUMBERS.len())),
            _ => Shape::Pointer(rng.usize(..POINTERS.len())),
        };
        while rng.u8(..4) == 0 {
            shape = Shape::Array(Box::new(shape), rng.usize(1..4));
        }
        if leaves + shape.leaves() > MOST_LEAVES {
            shape = Shape::Number(0);
        }
        leaves += shape.leaves();
        let name = format!("f{number}_{place}");
        let aligned = if rng.u8(..10) == 0 { "alignas(32) " } else { "" };
        write!(body, "{aligned}{}; ", shape.declare(&name)).unwrap();
        fields.push((name, shape));
    }
    (format!("struct {head} {{ {body}}};\n"), Shape::Struct(number, fields))
}
