//! Properties of the reader and the guards on random PTX, which need no toolkit. `PTX_SEED` picks other cases.

mod one_twin;
#[path = "../../code/tests/reprint/mod.rs"]
mod reprint;

use fastrand::Rng;
use one_twin::guard;
use reprint::reprinted;
use warpsmith_arch::guards::{Reference, Referent};
use warpsmith_guards::subset::Module;
use warpsmith_guards::{RegisterLimit, Request};

const HEADER: &str = ".version 8.0\n.target sm_80\n.address_size 64\n.file 1 \"k.cu\"
.global .align 4 .b8 table[16] = {1, 2};\n.const .u64 link = generic(table);\n.extern .shared .align 16 .b8 room[];\n";

/// `R`, `D` and `P` stand for registers of 32 and 64 bits and predicates, `N` for a number, and `L` for a label.
#[rustfmt::skip]
const STATEMENTS: [&str; 50] = [
    "ld.global.nc.u32 R, [D];", "ld.global.nc.u64 D, [D+8];",
    "add.s32 R, R, N;", "add.s64 D, D, D;", "add.s64 D, D, N;", "sub.s64 D, D, N;", "mul.wide.s32 D, R, N;",
    "mad.lo.s64 D, D, N, D;", "shl.b64 D, D, N;", "and.b32 R, R, N;", "cvt.u64.u32 D, R;", "cvt.u32.u64 R, D;",
    "mov.u32 R, %tid.x;", "mov.u64 D, table;", "mov.u32 R, room;", "mov.u64 D, frame;", "cvta.local.u64 D, D;",
    "cvta.to.global.u64 D, D;", "selp.b64 D, D, D, P;", "setp.lt.s32 P, R, N;", "setp.ne.s64 P|P, D, D;",
    "ld.param.u64 D, [first];", "ld.param.u64 D, [second];", "ld.global.u32 R, [D+-8];", "ld.v2.u32 {R, R}, [D];",
    "@!P st.shared.u32 [R+4], R;", "st.global.u64 [D], D;", "atom.add.u32 R, [table+12], N;", "st.shared.u32 [room+4], 1;",
    "cp.async.ca.shared.global [R], [D], 8, R;", "bar.sync 0;", "@P bra L;", "bra.uni L;", "@P ret;", ".loc 1 7 2\n",
    "{ .reg .b32 %r1; .reg.pred p; /* } */ setp.eq.b32 p, R, 0x1F; @p bra L0; mov.b32 %r1, 0f3F800000; L0: }",
    "{ .param .b64 in; .param .b32 out; st.param.b64 [in+0], D; call.uni (out), callee, (in); ld.param.b32 R, [out]; }",
    "ld.local.u32 R, [frame+4];", "st.local.v2.u32 [frame+8], {R, R};", "ld.local.u64 D, [D];", "st.local.u8 [D+1], R;",
    "addc.u32 R, R, N;", "add.cc.u32 R, R, R;", "{ .local .b8 large[999]; mov.u64 D, large; }",
    "{ .param .b8 unset[12]; ld.param.u32 R, [unset+4]; }", ".pragma \"used_bytes_mask 15\"; ld.global.v2.u32 {R, R}, [D];",
    "{ .reg .b64 word; and.b64 word, D, -4; atom.cas.b32 R, [word], R, R; }",
    "{ .reg .b64 word; and.b64 word, D, -3; atom.add.u32 R, [word], R; }", "mul.f32 R, R, R; sub.f32 R, R, R;",
    "{ top: ld.global.u32 R, [%rd1]; add.s64 %rd1, %rd1, N; add.s32 %r1, %r1, N; setp.lt.s32 %p1, %r1, R; @%p1 bra top; }",
];
const NUMBERS: [&str; 9] = [
    "0",
    "1",
    "4",
    "-4",
    "017",
    "0xffffffffU",
    "2147483647",
    "-9223372036854775808",
    "9223372036854775807",
];

fn random() -> Rng {
    Rng::with_seed(std::env::var("PTX_SEED").map_or(1, |seed| seed.parse().unwrap()))
}

fn body(random: &mut Rng) -> String {
    let mut body = String::new();
    for label in 0..4 {
        for _ in 0..random.usize(..12) {
            let mut previous = ' ';
            let mut letters = STATEMENTS[random.usize(..STATEMENTS.len())].chars().peekable();
            while let Some(letter) = letters.next() {
                let is_alone = !previous.is_alphanumeric()
                    && !letters.peek().is_some_and(char::is_ascii_alphanumeric);
                body += &match letter {
                    'R' if is_alone => format!("%r{}", random.usize(..4)),
                    'D' if is_alone => format!("%rd{}", random.usize(..4)),
                    'P' if is_alone => format!("%p{}", random.usize(..2)),
                    'L' if is_alone => format!("L{}", random.usize(..4)),
                    'N' if is_alone => NUMBERS[random.usize(..NUMBERS.len())].to_owned(),
                    _ => letter.to_string(),
                };
                previous = letter;
            }
            body += ["\n", " ", " // ; {\n"][random.usize(..3)];
        }
        body += &format!("L{label}:\n");
    }
    body
}

fn module(random: &mut Rng) -> String {
    module_with("", &body(random))
}

/// `functions` may call `callee`, and `body` is that of the kernel.
fn module_with(functions: &str, body: &str) -> String {
    format!(
        "{HEADER}.func (.param .b32 result) callee(.param .b64 from) {{ .reg .b64 a; .reg .b32 b;
ld.param.b64 a, [from]; ld.u32 b, [a]; st.param.b32 [result], b; ret; }}
{functions}.visible .entry k(.param .u64 first, .param .u64 second) .maxntid 64, 1, 1 {{
.local .align 4 .b8 frame[32]; .reg .b32 %r<4>; .reg .b64 %rd<4>; .reg .pred %p<2>;\n{body}ret; }}\n"
    )
}

fn guarded(module: &Module) -> Result<String, warpsmith_guards::Refusal> {
    let buffers = [0, 1].map(|parameter| Reference {
        parameter,
        offset: 0,
        to: Referent::Buffer { granule: 4, is_const: false },
    });
    guard(
        module,
        &Request {
            symbol: "k",
            references: &buffers,
            pointer_variables: &[],
            register_limit: Some(RegisterLimit {
                for_blocks: 32,
                for_occupancy: 32,
                largest_block: None,
                of_flags: None,
            }),
        },
    )
}

/// The opcodes of a text that have modifiers, in order.
fn opcodes(text: &str) -> Vec<&str> {
    let words = text.split(|c: char| c.is_whitespace() || c == ';');
    words
        .filter(|word| {
            word.contains('.') && !word.contains('(') && word.starts_with(char::is_lowercase)
        })
        .collect()
}

#[test]
fn printing_keeps_every_instruction_and_reads_back_the_same() {
    let mut random = random();
    for _ in 0..500 {
        let text = module(&mut random);
        let once = reprinted(&text);
        assert_eq!(opcodes(&once), opcodes(&text));
        // Reading numbers the registers anew, by type.
        let twice = reprinted(&once);
        assert!(shape(&twice) == shape(&once), "{once}\nbecame\n{twice}");
    }
}

/// A text without its declarations of registers, and with each made-up name as its order of appearance.
fn shape(text: &str) -> Vec<String> {
    let mut names = Vec::new();
    let lines = text.lines().filter(|line| !line.starts_with("\t.reg"));
    let words = lines.flat_map(|line| {
        line.split_inclusive(|c: char| !c.is_alphanumeric() && !"%$_".contains(c))
    });
    let numbered = |word: &str| {
        if word.starts_with("entry") || word.starts_with("func") {
            names.clear();
        }
        if !word.starts_with("%_") && !word.starts_with("$guard_label") {
            return word.to_owned();
        }
        let name = word.trim_end_matches(|c: char| !c.is_alphanumeric()).to_owned();
        let number = names.iter().position(|known| *known == name).unwrap_or(names.len());
        names.push(name);
        number.to_string()
    };
    words.map(numbered).collect()
}

#[test]
fn a_guarded_kernel_can_be_read_again_and_reads_nothing_undefined() {
    let mut random = random();
    for _ in 0..500 {
        let text = module(&mut random);
        let twin =
            guarded(&Module::parse(&text).unwrap()).unwrap_or_else(|why| panic!("{why}\n{text}"));
        assert!(!twin.contains("call"), "{twin}");
        let both = text + &twin;
        assert_eq!(
            ptx_definedness::undefined_reads(&both, "_Z1kN9warpsmith6GuardsE"),
            [""; 0],
            "{both}"
        );
        assert_eq!(opcodes(&reprinted(&both)), opcodes(&both));
    }
}

#[test]
fn nothing_undefined_crosses_a_call_that_is_not_inlined() {
    const CALL: &str = "{ .param .b64 a; .param .b64 b; .param .align 4 .b8 c[12]; .param .b64 r;
st.param.b64 [a], %rd0; st.param.b64 [b], %rd1; st.param.b32 [c+4], %r0; call (r), NAME, (a, b, c); ld.param.b64 %rd2, [r]; }";
    // Labels make a function too large to inline, and are quick to analyse.
    let padding = "{ unused: }".repeat(1500);
    let mut random = random();
    for _ in 0..20 {
        let (mut functions, mut call) = (String::new(), String::new());
        for name in ["inner", "outer"] {
            let body = body(&mut random).replace("L1:", &format!("{call} L1: {call}"));
            functions += &format!(
                ".func (.param .b64 result) {name}(.param .b64 first, .param .b64 second, .param .align 4 .b8 third[12]) {{
.local .align 4 .b8 frame[32]; .reg .b32 %r<4>; .reg .b64 %rd<4>; .reg .pred %p<2>; {padding}
ld.param.b64 %rd0, [first]; ld.param.b32 %r3, [third+8]; {body} st.param.b64 [result], %rd3; ret; }}\n"
            );
            call = CALL.replace("NAME", name);
        }
        let body = body(&mut random).replace("L1:", &format!("L1: {call}"));
        let text = module_with(&functions, &format!("ld.param.u64 %rd0, [first]; {call} {body}"));
        let twin =
            guarded(&Module::parse(&text).unwrap()).unwrap_or_else(|why| panic!("{why}\n{text}"));
        assert!(twin.contains("$copy0"), "{twin}");
        assert_eq!(ptx_definedness::assert_twins_are_defined(&(text + &twin)), 1);
    }
}

#[test]
fn no_damage_causes_a_panic() {
    const TOKENS: [&str; 16] = [
        "{",
        "}",
        ";",
        "\"",
        "/*",
        "[",
        "é",
        "::",
        "<9999999999>",
        "-",
        "%",
        ".",
        "callee",
        "k",
        ",",
        "\0",
    ];
    let (mut random, mut outcomes) = (random(), [0, 0]);
    for _ in 0..6000 {
        let mut text: Vec<char> = module(&mut random).chars().collect();
        for _ in 0..random.usize(1..3) {
            let (start, other) = (random.usize(..text.len()), random.usize(..text.len()));
            let end = text.len().min(start + random.usize(..6));
            let new: Vec<char> = match random.usize(..3) {
                0 => Vec::new(),
                1 => TOKENS[random.usize(..TOKENS.len())].chars().collect(),
                _ => text[other..text.len().min(other + random.usize(..20))].to_vec(),
            };
            text.splice(start..end, new);
        }
        let text = String::from_iter(text);
        outcomes[usize::from(Module::parse(&text).and_then(|module| guarded(&module)).is_ok())] +=
            1;
    }
    assert!(outcomes.iter().all(|count| *count > 300), "{outcomes:?}");
}
