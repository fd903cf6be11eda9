//! Random nests of loops, conditions and accesses. Each kernel has a witness, which makes none of
//! its accesses and records how far they would go.

use fastrand::Rng;
use std::fmt::Write;

/// An access's value leads to no index, so a witness takes the same way without making it.
const PRELUDE: &str = r#"
struct Buffers { const unsigned* a; const unsigned char* b; const unsigned* c; unsigned* out; };
enum { A, B, C, OUT };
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
template <bool WITNESS, class I> __device__ __noinline__ unsigned apart(Memory<WITNESS> m, const unsigned* from, I at) {
    return m.read(A, m.buffers.a, from + at);
}
__device__ unsigned total(uint4 v) { return v.x ^ v.y * 3 ^ v.z * 5 ^ v.w * 7; }
#define KERNEL(NAME, BODY, WITNESS) extern "C" __global__ void NAME( \
    const unsigned* a, const unsigned char* b, const unsigned* c, unsigned* out, unsigned* sums, \
    const int* ids, long long* extremes, int n, long long s, long long o) { \
    Memory<WITNESS> m{{a, b, c, out}, extremes}; \
    sums[threadIdx.x] = BODY(m, ids[threadIdx.x], n, s, o); \
}
"#;

pub fn generate(seed: u64, count: usize) -> String {
    let (mut random, mut text) = (Rng::with_seed(seed), PRELUDE.to_owned());
    for index in 0..count {
        // Only unsigned arithmetic may wrap, so the tests go by the name.
        let (sign, of) = [
            ("signed", "int"),
            ("unsigned", "unsigned"),
            ("signed", "long long"),
            ("unsigned", "unsigned long long"),
        ][index % 4];
        let statements: String =
            (0..random.usize(1..=3)).map(|_| statement(&mut random, 0)).collect();
        let _ = writeln!(
            text,
            "template <bool W> __device__ __forceinline__ unsigned body{index}(Memory<W> m, int loaded, {of} n, {of} s, {of} o) {{
    using I = {of};
    [[maybe_unused]] const I t = threadIdx.x, id = loaded, i0 = 1;
    [[maybe_unused]] const auto [a, b, c, out] = m.buffers;
    unsigned sum = 1;
{statements}    return sum;
}}
KERNEL({sign}_{index}, body{index}, false) KERNEL(witness_of_{sign}_{index}, body{index}, true)"
        );
    }
    text
}

fn statement(random: &mut Rng, loops: usize) -> String {
    match random.usize(..10) {
        0..6 if loops == 0 => a_loop(random, loops),
        0 if loops == 1 => a_loop(random, loops),
        6 => format!(
            "if ((t + i{loops}) % {} == 1) {{\n{}}}\n",
            random.usize(2..5),
            access(random, loops)
        ),
        _ => access(random, loops),
    }
}

fn a_loop(random: &mut Rng, outer: usize) -> String {
    let (i, step) = (format!("i{}", outer + 1), [1, 1, 1, 2, 3, 4][random.usize(..6)]);
    let head = match random.usize(..8) {
        0 => format!("I {i} = n * {step}; {i} > 0; {i} -= {step}"),
        1 => format!("I {i} = 0; {i} != n * {step}; {i} += {step}"),
        2 => format!("I {i} = 1; {i} <= n; {i} += {step}"),
        3 => format!("I {i} = t; {i} < n * 8; {i} += blockDim.x"),
        4 => format!("I {i} = n + 4; {i} >= 4; {i} -= {step}"),
        _ => format!("I {i} = t % 2; {i} < n; {i} += {step}"),
    };
    let unroll = ["", "", "", "#pragma unroll 2\n", "#pragma unroll 1\n"][random.usize(..5)];
    let mut body: String = (0..random.usize(1..=3)).map(|_| statement(random, outer + 1)).collect();
    if random.usize(..4) == 0 {
        body += "sum = sum * 31 + m.read(C, c, walker); walker += s;\n";
    }
    format!(
        "{{ [[maybe_unused]] const unsigned* walker = c + o;\n{unroll}for ({head}) {{\n{body}}} }}\n"
    )
}

fn access(random: &mut Rng, loops: usize) -> String {
    let at = index(random, loops);
    let value = match random.usize(..12) {
        0..3 => return format!("m.write(out + ({at}));\n"),
        3 => format!("m.read(B, b, b + ({at}))"),
        4 => format!("total(m.read(A, a, (const uint4*)a + ({at})))"),
        5 => format!("m.read(B, b, (const unsigned short*)b + ({at}))"),
        6 => format!("m.read(t % 2 ? A : C, t % 2 ? a : c, (t % 2 ? a : c) + ({at}))"),
        7 => format!("m.read(C, c, c + ({at}) + 2) + 3 * m.read(C, c, c + ({at}) - 1)"),
        8 if random.usize(..3) == 0 => format!("apart(m, a, {at})"),
        _ => format!("m.read(A, a, a + ({at}))"),
    };
    format!("sum = sum * 31 + {value};\n")
}

fn index(random: &mut Rng, loops: usize) -> String {
    let i = format!("i{loops}");
    let moving = [
        i.clone(),
        format!("{i} * s"),
        format!("{i} * s"),
        format!("3 * {i}"),
        format!("n - {i}"),
        format!("{i} * {i}"),
        format!("{i} / 2"),
    ];
    let fixed = [
        "0".into(),
        "t".into(),
        "t * 2".into(),
        "id".into(),
        "t * s".into(),
        format!("i{}", random.usize(..=loops)),
    ];
    format!(
        "o + {} + {} + {}",
        moving[random.usize(..moving.len())],
        fixed[random.usize(..fixed.len())],
        random.usize(..3)
    )
}
