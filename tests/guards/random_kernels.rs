//! Generates random kernels: nests of loops, conditions, calls and accesses to four buffers and a
//! shared array.
//!
//! A correct kernel has a *witness*, which is the test's oracle. That is a copy of the kernel that
//! makes none of its accesses, and records how far they would go in each buffer. A faulty kernel
//! leaves values unset or has loops that miss their end, so nothing can predict its accesses.

use fastrand::Rng;
use std::fmt::Write;

/// The CUDA that all kernels share. No value that is read through `Memory` goes into an index or a
/// condition, so a witness takes its kernel's path without reading any.
const PRELUDE: &str = r#"
struct Buffers { const unsigned* a; const unsigned char* b; const unsigned* c; unsigned* out; };
enum { A, B, C, OUT, TILE };
__shared__ unsigned tile[192];
template <bool WITNESS> struct Memory {
    Buffers buffers;
    long long* extremes;
    template <class T> __device__ void note(int which, const void* start, const T* address) const {
        long long offset = (unsigned long long)address - (unsigned long long)start;
        atomicMin(extremes + 2 * which, offset);
        atomicMax(extremes + 2 * which + 1, offset < 1LL << 62 ? offset + (long long)sizeof(T) : offset);
    }
    template <class T> __device__ T read(int which, const void* start, const T* address) const {
        if (!WITNESS) return *address;
        note(which, start, address);
        return T();
    }
    // Whichever thread comes last, the same value stays.
    __device__ void write(unsigned* address) const {
        if (WITNESS) note(OUT, buffers.out, address); else *address = 7;
    }
};
template <class I> struct Limits { char tag; I first; I each[4]; };
template <bool WITNESS, class I> __device__ __noinline__ unsigned apart(Memory<WITNESS> m, const unsigned* from, I at) {
    return m.read(A, m.buffers.a, from + at);
}
template <bool WITNESS, class I> __device__ __noinline__ void write_apart(Memory<WITNESS> m, I at) {
    m.write(m.buffers.out + at);
}
template <int K, class I> __device__ __noinline__ I field(Limits<I> limits) { return limits.each[K]; }
template <class I> __device__ __noinline__ I element(Limits<I> limits, unsigned k) { return limits.each[k % 4]; }
template <int SET, class I> __device__ __noinline__ Limits<I> made(I n) {
    Limits<I> limits;
    for (int k = 0; k < SET; k++) limits.each[k] = n + k;
    return limits;
}
template <bool IS_SET, class I> __device__ __noinline__ void fetch(I* to, I n) { if (IS_SET || n == 3) *to = n; }
template <class T> __device__ T* untraced(T* pointer) { T* volatile kept = pointer; return kept; }
__device__ unsigned total(uint4 v) { return v.x ^ v.y * 3 ^ v.z * 5 ^ v.w * 7; }
#define KERNEL(NAME, BODY, WITNESS) extern "C" __global__ void NAME( \
    const unsigned* a, const unsigned char* b, const unsigned* c, unsigned* out, unsigned* sums, \
    const int* ids, long long* extremes, int n, long long s, long long o) { \
    Memory<WITNESS> m{{a, b, c, out}, extremes}; \
    for (int k = 0; k < 4; k++) tile[threadIdx.x * 4 % 192 + k] = threadIdx.x + k; \
    __syncthreads(); \
    sums[threadIdx.x] = BODY(m, ids[threadIdx.x], n, s, o); \
}
"#;

/// The size of the prelude's `tile`.
#[allow(dead_code, reason = "the build script has no use for it")]
pub const TILE_BYTES: i64 = 192 * 4;

/// What a test may expect of a kernel. The kernel's name starts with its category.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Category {
    /// Its indices are signed, so they must not wrap.
    Signed,
    /// Its indices are unsigned, and may wrap.
    Unsigned,
    /// Some of its pointers pass through memory, so a wild index may land in another buffer.
    Untraced,
    /// It has mistakes on purpose, and no witness.
    Faulty,
}

/// The name and category of the kernel with this index.
pub fn kernel(index: usize) -> (String, Category) {
    use Category::{Faulty, Signed, Unsigned, Untraced};
    let category = [Signed, Unsigned, Faulty, Untraced, Faulty][index % 5];
    (format!("{category:?}_{index}").to_lowercase(), category)
}

/// The CUDA of `count` kernels and their witnesses.
pub fn generate(seed: u64, count: usize) -> String {
    let (mut random, mut text) = (Rng::with_seed(seed), PRELUDE.to_owned());
    for index in 0..count {
        let (name, category) = kernel(index);
        let is_unsigned =
            category == Category::Unsigned || category == Category::Faulty && random.bool();
        let of = [["int", "long long"], ["unsigned", "unsigned long long"]]
            [usize::from(is_unsigned)][random.usize(..2)];
        let mut generator = Generator { random: &mut random, category };
        let locals = generator.locals();
        let statements = generator.statements(0);
        let _ = writeln!(
            text,
            "template <bool W> __device__ __forceinline__ unsigned body{index}(Memory<W> m, int loaded, {of} n, {of} s, {of} o) {{
    using I = {of};
    const I t = threadIdx.x, id = loaded, i0 = 1;
    const auto [a, b, c, out] = m.buffers;
    unsigned sum = 1, *runner = out;
{locals}{statements}    return sum;
}}
KERNEL({name}, body{index}, false)"
        );
        if category != Category::Faulty {
            let _ = writeln!(text, "KERNEL(witness_of_{name}, body{index}, true)");
        }
    }
    text
}

struct Generator<'r> {
    random: &'r mut Rng,
    category: Category,
}

impl Generator<'_> {
    fn one_in(&mut self, count: usize) -> bool {
        self.random.usize(..count) == 0
    }

    fn one_of<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    /// Decides whether to leave a value unset, which only a faulty kernel does.
    fn forgets(&mut self) -> bool {
        self.category == Category::Faulty && self.random.bool()
    }

    /// Declares and sets the variables that [`number`](Self::number) reads.
    fn locals(&mut self) -> String {
        let mut text = String::from("Limits<I> limits; I table[4], maybe, fetched;\n");
        for place in 0..4 {
            for array in ["limits.each", "table"] {
                if !self.forgets() {
                    let _ = write!(text, "{array}[{place}] = n + {place}; ");
                }
            }
        }
        text += if self.forgets() { "if (n % 4 == 1) maybe = n;\n" } else { "maybe = n;\n" };
        text
    }

    /// An expression from `n` to `n + 3` that passes through a call or a local variable. In a
    /// faulty kernel its value may be unset.
    fn number(&mut self) -> String {
        let (place, set) = (self.random.usize(..4), if self.forgets() { 1 } else { 4 });
        let is_fetched = !self.forgets();
        self.one_of(&[
            format!("field<{place}>(limits)"),
            "element(limits, loaded)".into(),
            format!("made<{set}>(n).each[{place}]"),
            "table[loaded % 4]".into(),
            "maybe".into(),
            format!("(fetch<{is_fetched}>(&fetched, n), fetched)"),
        ])
    }

    /// `loops` is the number of loops around the statements. Their counters are `i1`, `i2` and so
    /// on.
    fn statements(&mut self, loops: usize) -> String {
        (0..self.random.usize(1..=3)).map(|_| self.statement(loops)).collect()
    }

    fn statement(&mut self, loops: usize) -> String {
        let period = self.random.usize(2..5);
        let test = format!("if ((t + i{loops}) % {period} == 1)");
        match self.random.usize(..12) {
            0..6 if loops == 0 => self.a_loop(loops),
            0 if loops == 1 => self.a_loop(loops),
            6 if self.one_in(2) => format!("{test} {{\n{}}}\n", self.access(loops)),
            6 => format!("{test} {{\n{}}} else {{\n{}}}\n", self.access(loops), self.access(loops)),
            7 if loops > 0 && self.one_in(2) => format!("if (i{loops} == t + 3) break;\n"),
            8 if loops < 2 => self.an_idiom(loops),
            _ => self.access(loops),
        }
    }

    /// Code of a shape that real kernels often have, and whose checks are combined.
    fn an_idiom(&mut self, loops: usize) -> String {
        let at = self.index(loops);
        // Only outside a loop are all threads sure to get here.
        let meeting = if loops == 0 { "__syncthreads();" } else { "" };
        self.one_of(&[
            // A walk through the sizes and strides of a tensor.
            "for (unsigned d = 0; d < (size_t)(unsigned)n; d++) { unsigned k = (size_t)n - 1 - d;
sum = sum * 31 + m.read(C, c, c + k); if (k != t) sum += m.read(C, c, c + (size_t)o + k); }\n"
                .into(),
            // A loop with a barrier. Its shortcut fails for some of the threads that skip their read.
            format!(
                "for (int k = 0; k < n; k++) {{ if (t < 9) sum += m.read(A, a, a + ({at}) + k + 99 * t);
{meeting} }}\n"
            ),
            // Neighbours that each have their own test.
            format!(
                "_Pragma(\"unroll\") for (int k = 0; k < 4; k++)
if (t + 8 * k < n * 2) sum += m.read(A, a, a + ({at}) + 8 * k);\n"
            ),
            // The fields of a struct, some of which the thread picks.
            format!(
                "{{ const unsigned* item = a + ({at}) * 3;
sum += m.read(A, a, item) ^ m.read(A, a, item + (int)t % 4) ^ m.read(A, a, item + t / 4 % 2); }}\n"
            ),
        ])
    }

    fn a_loop(&mut self, outer: usize) -> String {
        let (i, step) = (format!("i{}", outer + 1), self.one_of(&[1, 1, 1, 2, 3, 4]));
        let narrow = self.one_of(&["unsigned char", "signed char", "unsigned short", "short"]);
        let mut heads = vec![
            format!("I {i} = end * {step}; {i} > 0; {i} -= {step}"),
            format!("I {i} = 0; {i} != end * {step}; {i} += {step}"),
            format!("I {i} = 1; {i} <= end; {i} += {step}"),
            format!("I {i} = t; {i} < end * 8; {i} += blockDim.x"),
            format!("I {i} = end + 4; {i} >= 4; {i} -= {step}"),
            format!("I {i} = t % 2; {i} < end; {i} += {step}"),
            format!("I {i} = 0; {i} < end; {i} += {step}"),
            format!("{narrow} {i} = 0; {i} <= end; {i} += {step}"),
            // These two counters wrap on their way. They are unsigned, since nvcc 13.0 makes an
            // endless loop of a signed one.
            format!("unsigned char {i} = -9; {i} != (unsigned char)(end - 9); {i}++"),
            format!("unsigned short {i} = -9; {i} != (unsigned short)(end - 9); {i}++"),
        ];
        if self.category == Category::Faulty {
            heads.extend([
                format!("unsigned {i} = 0; {i} <= (unsigned)end; {i}++"),
                format!("unsigned {i} = 0; {i} <= (unsigned)end - 1; {i}++"),
                format!("unsigned {i} = end; {i} != -1u; {i} -= {step}"),
                format!("I {i} = 0; {i} != end; {i} += {step}"),
                format!("unsigned char {i} = 0; {i} <= end + 240; {i}++"),
            ]);
        }
        let end = if self.forgets() || self.one_in(4) { self.number() } else { "n".into() };
        let unroll = self.one_of(&["", "", "", "#pragma unroll 2\n", "#pragma unroll 1\n"]);
        let (head, mut body) = (self.one_of(&heads), self.statements(outer + 1));
        if self.one_in(4) {
            body += "sum = sum * 31 + m.read(C, c, walker); walker += s;\n";
        }
        // If the loop misses its end, a guard stops it when `runner` leaves its buffer.
        if self.category == Category::Faulty {
            body += "m.write(runner++);\n";
        }
        format!(
            "{{ const unsigned* walker = c + o; const I end = {end};\n{unroll}for ({head}) {{\n{body}}} }}\n"
        )
    }

    fn access(&mut self, loops: usize) -> String {
        let at = self.index(loops);
        let value = match self.random.usize(..12) {
            _ if self.category == Category::Untraced && self.one_in(3) => {
                return self.untraced_access(&at);
            }
            0..3 => return format!("m.write(out + ({at}));\n"),
            3 => format!("m.read(B, b, b + ({at}))"),
            4 => format!("total(m.read(A, a, (const uint4*)a + ({at})))"),
            5 => format!("m.read(B, b, (const unsigned short*)b + ({at}))"),
            6 => format!("m.read(t % 2 ? A : C, t % 2 ? a : c, (t % 2 ? a : c) + ({at}))"),
            7 => format!("m.read(C, c, c + ({at}) + 2) + 3 * m.read(C, c, c + ({at}) - 1)"),
            8 if self.one_in(3) => format!("apart(m, a, {at})"),
            // An address in shared memory has 32 bits, and the witness would not see it wrap.
            9 if self.category != Category::Signed => {
                format!("m.read(TILE, tile, tile + (short)({at} - o + 16))")
            }
            9 => format!("m.read(TILE, tile, tile + ({at} - o + 16))"),
            _ => format!("m.read(A, a, a + ({at}))"),
        };
        format!("sum = sum * 31 + {value};\n")
    }

    fn untraced_access(&mut self, at: &str) -> String {
        let distance = self.one_of(&[
            at.to_owned(),
            format!("untraced(a + ({at})) - a"),
            format!("c + ({at}) - untraced(c)"),
            format!("untraced(c + ({at})) - untraced(c)"),
            format!("untraced((const char*)a + ({at})) - (const char*)a"),
            format!("(const char*)c + ({at}) - untraced((const char*)c)"),
        ]);
        self.one_of(&[
            format!("write_apart(m, {distance});\n"),
            format!("m.write(untraced(out) + ({distance}));\n"),
            format!("m.write(out + ({distance}));\n"),
            format!("sum = sum * 31 + m.read(B, b, untraced(b) + ({distance}));\n"),
            format!("sum = sum * 31 + m.read(B, b, b + ({distance}));\n"),
        ])
    }

    fn index(&mut self, loops: usize) -> String {
        let i = format!("(I)i{loops}");
        let moving = self.one_of(&[
            i.clone(),
            format!("{i} * s"),
            format!("{i} * s"),
            format!("3 * {i}"),
            format!("n - {i}"),
            format!("{i} * ({i} % 64)"),
            format!("{i} / 2"),
        ]);
        let outer = format!("(I)i{}", self.random.usize(..=loops));
        let fixed = match self.one_in(8) {
            true => self.number(),
            false => self.one_of(&["0", "t", "t * 2", "id", "t * s", &outer]).into(),
        };
        let index = format!("o + {moving} + {fixed} + {}", self.random.usize(..3));
        match self.random.usize(..12) {
            0 => format!("(I)(int)({index})"),
            // These two make a negative index huge, and a signed one must not overflow after that.
            _ if matches!(self.category, Category::Signed | Category::Untraced) => index,
            1 => format!("(I)(unsigned)({index})"),
            2 => format!("(({index}) & 0x3fffffff)"),
            _ => index,
        }
    }
}
