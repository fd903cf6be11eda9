//! Tests on small PTX kernels of which Hopper instructions, textures and formats are refused, and
//! where their checks go. `tests/hopper-guards` runs such kernels.

mod one_twin;

use one_twin::guard;
use warpsmith_arch::guards::{Reference, Referent};
use warpsmith_guards::Request;
use warpsmith_guards::subset::Module;

/// Returns the twin of a kernel with this body, or the refusal. The registers `base`, `texture` and
/// `map` lead to its first three references, and `n` holds an unknown number.
fn guarded(body: &str) -> Result<String, String> {
    guarded_with("", body)
}

fn guarded_with(variables: &str, body: &str) -> Result<String, String> {
    let text = format!(
        ".version 8.0\n.target sm_90a\n.address_size 64\n.extern .func vprintf();
.shared .align 128 .b8 tile[4096]; {variables}
.entry k(.param .u64 buffer, .param .u64 handle, .param .align 64 .b8 fields[256]) {{
.reg .b64 base, texture, map, a, b, c; .reg .b32 n, at, i, j, x<4>, y<4>; .reg .pred p;
ld.param.u64 base, [buffer]; ld.param.u64 texture, [handle]; ld.param.u32 n, [fields];
{{ .reg .b64 s, t; mov.b64 s, fields; add.s64 t, s, 128; cvta.param.u64 map, t; }}
mov.u32 at, tile; setp.eq.u32 p, n, 0; {body} }}"
    );
    let references = [
        Reference { parameter: 0, offset: 0, to: Referent::Buffer { granule: 4, is_const: false } },
        Reference { parameter: 1, offset: 0, to: Referent::Texture },
        Reference { parameter: 2, offset: 128, to: Referent::TensorMap },
        Reference { parameter: 2, offset: 8, to: Referent::Buffer { granule: 4, is_const: false } },
    ];
    let request = Request {
        symbol: "k",
        references: &references,
        pointer_variables: &[],
        register_limit: None,
    };
    let module = Module::parse(&text).map_err(|why| why.to_string())?;
    guard(&module, &request).map_err(|why| why.to_string())
}

const LOAD: &str = "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes";
const FENCE: &str = "wgmma.fence.sync.aligned;";
const COMMIT: &str = "wgmma.commit_group.sync.aligned;";

/// A product into the registers whose names start with `sums`.
fn product(sums: &str, descriptor: &str) -> String {
    format!(
        "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {{{sums}0, {sums}1, {sums}2, {sums}3}}, {descriptor}, {descriptor}, 1, 1, 1, 0, 0;"
    )
}

fn wait(pending: u32) -> String {
    format!("wgmma.wait_group.sync.aligned {pending};")
}

#[test]
fn forms_whose_footprint_is_unknown_are_refused() {
    let not_covered = "which guards do not cover";
    for (body, expected) in [
        (format!("{LOAD}.im2col [at], [map, {{n, n}}], [at], {{n}};"), not_covered),
        (format!("{LOAD}.tile::gather4 [at], [map, {{n, n}}], [at];"), not_covered),
        (format!("{LOAD}.cta_group::2 [at], [map, {{n, n}}], [at];"), not_covered),
        (format!("{LOAD} [at], [map, {{n, n}}], [at], n;"), not_covered),
        (format!("{LOAD} [at], [map+128, {{n, n}}], [at];"), "cannot read"),
        (format!("{LOAD} [at], [base, {{n, n}}], [at];"), "a tensor map that is not"),
        ("prefetch.tensormap [base];".into(), "a tensor map that is not"),
        ("tensormap.replace.tile.global_address.global.b1024.b64 [base], a;".into(), not_covered),
        (
            "cp.async.bulk.global.shared::cta.bulk_group.cp_mask [base], [at], 16, n;".into(),
            not_covered,
        ),
        ("mbarrier.arrive.multicast::cluster.b64 _, [a], n;".into(), not_covered),
        ("st.async.release.gpu.global.u32 [base], n;".into(), not_covered),
        (product("x", "a").replace(".sync", ".sp.sync"), not_covered),
        (product("x", "a").replace("k16", "k32"), not_covered),
        (product("x", "a").replace("0, 0;", "0, n;"), not_covered),
        (format!("@p {}", wait(0)), "cannot read"),
        ("tex.1d.v4.s32.s32 {x0, x1, x2, x3}, [texture, a, {n}];".into(), "cannot read"),
        ("tex.1d.v4.s32.s32 {x0, x1, x2, x3}, [base, {n}];".into(), "not among its parameters"),
        ("sust.b.1d.b32.trap [texture, {n}], {n};".into(), "not among its parameters"),
    ] {
        let why = guarded(&body).unwrap_err();
        assert!(why.contains(expected), "{body}: {why}");
    }
}

#[test]
fn an_accumulator_may_be_used_only_after_a_wait_that_covers_it() {
    let (first, second) = (product("x", "a"), product("y", "a"));
    let (all, but_one) = (wait(0), wait(1));
    for (before, is_accepted) in [
        (format!("{first} {COMMIT} {all}"), true),
        (format!("{first} {COMMIT} {second} {COMMIT} {but_one}"), true),
        (format!("top: {first} {COMMIT} {but_one} @p bra top; {all}"), true),
        (format!("{first} {COMMIT}"), false),
        (format!("{first} {all}"), false),
        (format!("{first} {COMMIT} {but_one}"), false),
        (format!("{second} {COMMIT} {first} {COMMIT} {but_one}"), false),
        (format!("{first} {COMMIT} @p bra over; {all} over:"), false),
        (format!("{first} {COMMIT} @p bra over; {COMMIT} over: {but_one}"), false),
        (format!("{first} {COMMIT} mov.u32 x1, at; {all}"), false),
        (format!("top: mov.u32 i, x2; {first} {COMMIT} @p bra top; {all}"), false),
    ] {
        match guarded(&format!("{before} st.shared.u32 [x1], 1;")) {
            Ok(_) => assert!(is_accepted, "{before}"),
            Err(why) => assert!(!is_accepted && why.contains("may use an accumulator"), "{why}"),
        }
    }
}

#[test]
fn no_check_reads_an_accumulator_ahead_of_its_wait() {
    let (product, wait) = (product("x", "a"), wait(0));
    let twin = guarded(&format!(
        "{product} {COMMIT} ld.shared.u32 i, [n]; {wait} add.s32 j, at, x1; ld.shared.u32 i, [j];"
    ));
    let twin = twin.unwrap();
    let (_, sums) = twin.split_once(".f16.f16 {").unwrap();
    let register = sums.split(", ").nth(1).unwrap();
    let is_read = |code: &str| code.split([' ', ',', ';']).any(|word| word == register);
    let in_flight = &sums[sums.find("commit_group").unwrap()..sums.find("wait_group").unwrap()];
    assert!(in_flight.contains("bra") && !is_read(in_flight), "{twin}");
}

#[test]
fn no_branch_comes_between_a_fence_and_its_products() {
    let twin = guarded(&format!(
        "{FENCE} shl.b32 i, n, 4; mov.b64 a, {{i, n}}; {} add.s32 j, i, 2; mov.b64 b, {{j, n}}; {}
ld.u64 c, [base]; {} {COMMIT} {}",
        product("x", "a"),
        product("x", "b"),
        product("x", "c"),
        wait(0)
    ));
    let twin = twin.unwrap();
    let runs = twin.split("wgmma.fence").skip(1).map(|run| run.split(" bra ").next().unwrap());
    let products: Vec<usize> = runs.map(|run| run.matches("mma_async").count()).collect();
    assert_eq!(products, [2, 1], "{twin}");
}

#[test]
fn a_handle_is_checked_once_unless_it_may_change() {
    let checks = |between: &str| {
        let fetch = "tex.1d.v4.s32.s32 {x0, x1, x2, x3}, [a, {n}];";
        let twin = guarded(&format!("mov.b64 a, texture; {fetch} {between} {fetch}")).unwrap();
        twin[..twin.rfind("\ttex").unwrap()].matches(" bra ").count()
    };
    assert_eq!(["", "add.s64 a, a, 1;"].map(checks), [1, 2]);
}

#[test]
fn a_fetched_value_is_pinned_if_a_check_depends_on_it() {
    let shuffles = |user: &str| {
        let twin =
            guarded(&format!("tex.1d.v4.s32.s32 {{x0, x1, x2, x3}}, [texture, {{n}}]; {user}"));
        twin.unwrap().matches("shfl").count()
    };
    let users = ["st.global.u32 [base], x0;", "add.s32 i, at, x0; st.shared.u32 [i], x1;"];
    assert_eq!(users.map(shuffles), [0, 1]);
}

#[test]
fn printf_takes_only_fresh_arguments_of_the_usual_types_and_an_initialized_format() {
    let refusal = |space: &str, calls: &str| {
        let body = format!(
            ".param .b32 r; .param .b64 f; .param .b64 g; .param .b8 wide[16];
mov.u64 b, $str; cvta.{space}.u64 c, b; st.param.b64 [f], c; st.param.b64 [wide], c; {calls}"
        );
        guarded_with(&format!(".{space} .b8 $str[8];"), &body).err().unwrap_or_default()
    };
    let usual = "call (r), vprintf, (f, g);";
    assert_eq!(refusal("global", usual), "");
    assert!(refusal("shared", usual).contains("not a literal"));
    assert!(refusal("global", &usual.repeat(2)).contains("not a literal"));
    for call in ["call vprintf, (r, f, g);", "call (r), vprintf, (wide, g);"] {
        assert!(refusal("global", call).contains("in an unusual way"), "{call}");
    }
}

#[test]
fn printf_must_be_the_drivers_function() {
    let is_accepted = |declaration: &str| {
        let text = format!(
            ".address_size 64\n.global .b8 $str[8]; .func other() {{ ret; }} {declaration}
.entry k() {{ .reg .b64 a, b; .param .b32 r; .param .b64 f; .param .b64 g;
mov.u64 a, $str; cvta.global.u64 b, a; st.param.b64 [f], b; call (r), vprintf, (f, g); }}"
        );
        let request =
            Request { symbol: "k", references: &[], pointer_variables: &[], register_limit: None };
        guard(&Module::parse(&text).unwrap(), &request).is_ok()
    };
    let declarations = [
        ".extern .func vprintf();",
        ".func vprintf();",
        ".extern .func vprintf(); .alias vprintf, other;",
        ".extern .func vprintf() .abi_preserve 60;",
    ];
    assert_eq!(declarations.map(is_accepted), [true, false, false, false]);
}

#[test]
fn descriptors_share_a_footprint_only_if_they_differ_in_their_start() {
    let footprints = |steps: &str| {
        let (first, second) = (product("x", "b"), product("x", "c"));
        let twin = guarded(&format!(
            "ld.u64 a, [base]; {FENCE} {steps} {first} {second} {COMMIT} {}",
            wait(0)
        ));
        // A and B have different shapes, and each footprint reads the swizzle mode once.
        twin.unwrap().matches(", 30;").count() / 2
    };
    for (steps, expected) in [
        ("add.s64 b, a, 2; add.s64 c, a, 4;", 1),
        ("or.b64 b, a, 0x10000; or.b64 c, a, 0x10002;", 1),
        ("mov.b64 b, {n, at}; add.s32 i, n, 2; mov.b64 c, {i, at};", 1),
        ("add.s64 b, a, 2; add.s64 c, a, 0x10000;", 2),
        ("or.b64 b, a, 2; or.b64 c, a, 0x10002;", 2),
        ("or.b64 b, a, 2; add.s64 c, a, 2;", 2),
        ("mov.b64 b, {n, at}; add.s32 i, n, 2; mov.b64 c, {i, n};", 2),
        ("add.s64 b, a, 2; shl.b64 a, a, 1; add.s64 c, a, 4;", 2),
    ] {
        assert_eq!(footprints(steps), expected, "{steps}");
    }
}

#[test]
fn a_pointer_gets_its_tag_however_it_is_loaded_from_the_parameters() {
    for load in [
        "ld.param.u64 a, [fields+8];",
        "ld.param.u64 a, [b+8];",
        "ld.param.v2.u64 {_, a}, [fields];",
    ] {
        let body = format!("mov.b64 b, fields; mov.b64 a, base; @p {load} st.global.u32 [a], n;");
        let twin = guarded(&body).unwrap();
        let sets_the_tag = |line: &str| {
            line.starts_with("\t@") && line.contains(" mov.b32 ") && line.ends_with(", 3;")
        };
        assert!(twin.lines().any(sets_the_tag), "{twin}");
    }
}

#[test]
fn a_text_for_printf_must_be_a_literal_in_a_certain_place() {
    let refusal = |format: &str, stores: &str| {
        let bytes: Vec<String> = format.bytes().map(|byte| byte.to_string()).collect();
        let variables = format!(
            ".global .b8 $str[64] = {{{}}}; .global .b8 $str$1[2] = {{65}}; .global .b8 $str$2[2] = {{65, 66}};",
            bytes.join(", ")
        );
        let body = format!(
            ".local .align 8 .b8 values[32]; .reg .b64 s, t, u, v, w, text;
mov.u64 s, $str$1; cvta.global.u64 text, s; {stores}
mov.u64 t, $str; cvta.global.u64 u, t; mov.u64 v, values; cvta.local.u64 w, v;
.param .b32 r; .param .b64 f; .param .b64 g; st.param.b64 [f], u; st.param.b64 [g], w; call (r), vprintf, (f, g);"
        );
        guarded_with(&variables, &body).err().unwrap_or_default()
    };
    let second = "st.local.u64 [values+8], text;";
    for format in ["%d %s", "%5.2f%-8s", "%llu %.1s %*d", "%c%hd %% %s"] {
        assert_eq!(refusal(format, second), "", "{format}");
    }
    for format in ["%*d %s", "%zu %s", "%d %ld %s", "%1 d %s", "%d %ls"] {
        assert!(refusal(format, second).contains("uncertain size"), "{format}");
    }
    assert!(refusal("%.*s", second).contains("`%*`, which may read anywhere"));
    for stores in [
        "st.local.u64 [values], text;",
        "st.local.u64 [values+8], base;",
        "@p st.local.u64 [values+8], text;",
        "mov.u64 a, $str$2; cvta.global.u64 b, a; st.local.u64 [values+8], b;",
        &format!("{second} st.local.u8 [values+15], 1;"),
        &format!("{second} st.u8 [a], 1;"),
        &format!(
            "{second} {{ .reg .b64 s, t; .param .b32 r; .param .b64 f; .param .b64 g; mov.u64 s, $str$1; cvta.global.u64 t, s; st.param.b64 [f], t; call (r), vprintf, (f, g); }}"
        ),
        &format!("{second} @p bra next; next:"),
    ] {
        assert!(refusal("%d %s", stores).contains("not a literal"), "{stores}");
    }
}
