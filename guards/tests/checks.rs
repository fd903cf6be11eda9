//! Tests on small PTX kernels of which accesses get a check, which share one, and what is refused.

mod one_twin;

use one_twin::guard;
use warpsmith_arch::guards::{Reference, Referent};
use warpsmith_guards::subset::Module;
use warpsmith_guards::{RegisterLimit, Request};

fn guarded(body: &str) -> Result<String, String> {
    guarded_for("8.0", 80, body)
}

/// Returns the twin of a kernel with this body, or the refusal. In the body, the register `base`
/// points to the only buffer, and `n` holds an unknown number.
fn guarded_for(version: &str, capability: u32, body: &str) -> Result<String, String> {
    let text = format!(
        ".version {version}\n.target sm_{capability}\n.address_size 64
.extern .func vprintf();
.global .b8 table[16]; .global .b8 links[16]; .const .b8 fixed[16]; .shared .b8 tile[128]; .extern .global .b8 foreign[16];
.entry k(.param .u64 buffer, .param .u32 number) {{
.reg .b64 base, a, b, c, d; .reg .b32 n, i, j; .reg .pred p;
ld.param.u64 base, [buffer]; ld.param.u32 n, [number];
{body} }}"
    );
    let request = Request {
        symbol: "k",
        references: &[Reference {
            parameter: 0,
            offset: 0,
            to: Referent::Buffer { granule: 4, is_const: false },
        }],
        pointer_variables: &["links".into()],
        register_limit: Some(RegisterLimit {
            for_blocks: 64,
            for_occupancy: 40,
            largest_block: Some(1024),
            of_flags: None,
        }),
    };
    let module = Module::parse(&text).map_err(|why| why.to_string())?;
    guard(&module, &request).map_err(|why| why.to_string())
}

/// A twin's text without its cold code, which follows the last `ret`.
fn hot_code(twin: &str) -> &str {
    &twin[..twin.rfind("\tret").unwrap()]
}

#[derive(Debug, PartialEq)]
struct Counts {
    /// Each check has one branch.
    checks: usize,
    /// Each range of a check has one comparison with an upper bound, for each candidate region.
    ranges: usize,
}

fn counts(body: &str) -> Counts {
    let twin = guarded(body).unwrap();
    let hot = hot_code(&twin);
    let is_a_check = |line: &&str| line.starts_with("\t@!") && line.contains("bra");
    Counts {
        checks: hot.lines().filter(is_a_check).count(),
        ranges: hot.matches("setp.lt").count(),
    }
}

#[test]
fn only_what_is_proved_goes_unchecked() {
    let in_tile = |index: &str| {
        format!("{index} shl.b32 i, i, 2; mov.u32 j, tile; add.s32 j, j, i; st.shared.u32 [j], 1;")
    };
    for (body, is_checked) in [
        ("ld.global.u32 i, [table+12];".into(), false),
        ("ld.global.u64 a, [table+12];".into(), true),
        ("ld.global.u8 i, [table+-1];".into(), true),
        ("mov.u64 a, fixed; cvta.const.u64 b, a; ld.u32 i, [b];".into(), false),
        ("mov.u64 a, fixed; cvta.const.u64 b, a; st.u32 [b], 1;".into(), true),
        ("mov.u64 a, tile; ld.global.u32 i, [a];".into(), true),
        ("mov.u64 a, tile; cvta.local.u64 b, a; ld.u32 i, [b];".into(), true),
        ("mov.u32 i, table; cvt.u64.u32 a, i; ld.global.u32 j, [a];".into(), true),
        ("mov.u64 a, table; setp.eq.u32 p, n, 0; @p mov.u64 a, base; ld.global.u32 i, [a];".into(), true),
        ("setp.eq.u32 p, n, 0; @p bra over; mov.u64 a, table; over: ld.global.u32 i, [a];".into(), true),
        ("{ .reg .b64 table; mov.u64 table, base; ld.global.u32 i, [table]; }".into(), true),
        (in_tile("mov.u32 i, n;"), true),
        ("prefetch.global.L2 [base];".into(), false),
        ("prefetch.global.L1::32B.valid_addr [base];".into(), true),
        ("prefetch.L1::32B.valid_addr [base];".into(), true),
        (".pragma \"used_bytes_mask 0xf\"; ld.global.v2.u32 {i, j}, [table+12];".into(), false),
        (".pragma \"used_bytes_mask 0x1f\"; ld.global.v2.u32 {i, j}, [table+12];".into(), true),
        (".pragma \"used_bytes_mask 0xf\"; mov.u32 i, 0; ld.global.u64 a, [table+12];".into(), true),
        ("{ .reg .b32 %z; mov.u32 %z, 0; activemask.b32%z; mov.u32 j, tile; add.s32 i, j, %z; st.shared.u32 [i], 1; }".into(), true),
        ("and.b32 i, n, 31; mov.u32 j, tile; { .reg .b32 k; mad.lo.s32 k, i, 4, j; st.shared.u32 [k], 1; }".into(), false),
        ("and.b32 i, n, 32; mov.u32 j, tile; { .reg .b32 k; mad.lo.s32 k, i, 4, j; st.shared.u32 [k], 1; }".into(), true),
    ] {
        assert_eq!(counts(&body).checks, usize::from(is_checked), "{body}");
    }
}

#[test]
fn neighbours_share_a_check() {
    let strided =
        "add.s64 b, base, a; add.s64 c, b, a; ld.u32 i, [base]; ld.u32 i, [b]; ld.u32 i, [c];";
    for (body, checks, ranges) in [
        ("ld.u32 i, [base]; add.s64 a, base, 64; ld.u32 j, [a+4];", 1, 1),
        ("ld.u32 i, [base]; st.u32 [base], i;", 1, 1),
        ("ld.u32 i, [base+4]; st.u32 [base], i;", 1, 2),
        (&format!("mul.wide.s32 a, n, 4; {strided}"), 1, 2),
        // Twice this stride may wrap back into the buffer.
        (&format!("cvt.u64.u32 d, n; shl.b64 a, d, 32; {strided}"), 1, 3),
        // The second address is not known before the first load.
        ("ld.u64 a, [base]; add.s64 b, base, a; ld.u32 i, [b];", 2, 2),
        ("ld.u32 i, [base]; setp.eq.u32 p, n, 0; @p ret; ld.u32 j, [base];", 1, 1),
        ("setp.eq.u32 p, n, 0; @p bra over; ld.u32 i, [base]; over: ld.u32 j, [base];", 1, 1),
        ("setp.eq.u32 p, n, 0; @p bra over; ld.u32 i, [base+4]; over: ld.u32 j, [base];", 1, 2),
        ("ld.u32 i, [base]; setp.eq.u32 p, i, 0; @p bra over; ld.u32 j, [base+4]; over:", 2, 2),
        (
            "ld.u32 i, [base]; setp.eq.u32 p, i, 0; @p bra over; mov.u32 i, 1; over: ld.u32 j, [base+4];",
            1,
            1,
        ),
        ("mov.u64 a, base; ld.u32 i, [a]; cvt.u64.u32 b, i; add.s64 a, a, b; ld.u32 j, [a];", 2, 2),
    ] {
        assert_eq!(counts(body), Counts { checks, ranges }, "{body}");
    }
}

#[test]
fn a_check_is_hoisted_only_from_a_counted_loop_with_affine_addresses() {
    // A hoisted loop gets a detour, for the threads whose shortcut has failed.
    let is_hoisted = |step: &str| {
        let body = format!(
            "mov.u64 a, base; mov.u32 i, 0; top: ld.global.u32 j, [a]; {step} setp.lt.s32 p, i, n; @p bra top;"
        );
        let twin = guarded(&body).unwrap();
        assert_eq!(twin.matches("ld.global.u32").count(), 1, "no loop is copied");
        twin.contains("pmevent")
    };
    for step in [
        "add.s64 a, a, 4; add.s32 i, i, 1;",
        "setp.eq.s32 p, j, 0; @p bra over; mov.u32 j, 1; over: add.s64 a, a, 4; add.s32 i, i, 1;",
        "add.s32 i, i, 1; mul.wide.s32 b, n, 4; add.s64 a, a, b;",
    ] {
        assert!(is_hoisted(step), "{step}");
    }
    for step in [
        "add.s64 a, a, 4; add.s32 i, i, -1;",
        "add.s64 a, a, 4; add.s32 i, i, j;",
        "add.s64 a, a, 4; add.s32 i, i, 1; add.s32 n, n, 1;",
        "cvt.u64.u32 b, j; add.s64 a, a, b; add.s32 i, i, 1;",
        "cvt.u64.u32 b, i; add.s64 a, a, b; add.s32 i, i, 1;",
        "add.s64 a, a, a; add.s32 i, i, 1;",
        "mov.u64 b, %clock64; add.s64 a, a, b; add.s32 i, i, 1;",
        "add.s64 a, a, 4; @p add.s32 i, i, 1;",
        "add.s64 a, a, 4; setp.eq.s32 p, j, 0; @p bra over; add.s32 i, i, 1; over:",
    ] {
        assert!(!is_hoisted(step), "{step}");
    }
}

#[test]
fn a_twin_with_a_branchy_loop_keeps_its_occupancy() {
    // Each arm follows an index that it loads, so its check stays. Those of the stores could go.
    let twin = |version, arms, more| {
        let mut body = "mov.u64 a, base; mov.u32 i, 0; top: st.global.u32 [a], i;".to_owned();
        for arm in 0..arms {
            body += &format!(
                "setp.eq.s32 p, i, {arm}; @p bra over{arm}; ld.global.u32 j, [table];
                 mad.wide.s32 b, j, 4, base; ld.global.u32 j, [b];
                 over{arm}: st.global.u32 [a+{arm}0], j;"
            );
        }
        body += more;
        body += "add.s64 a, a, 4; add.s32 i, i, 1; setp.lt.s32 p, i, n; @p bra top;";
        guarded_for(version, 80, &body).unwrap()
    };
    let has = |twin: String| {
        [".maxntid 1024", "pmevent", ".maxnreg 40", "frequency"].map(|word| twin.contains(word))
    };
    assert_eq!(has(twin("9.0", 3, "")), [true, true, false, false]);
    assert_eq!(has(twin("9.0", 4, "")), [false, false, true, true]);
    assert_eq!(has(twin("8.8", 4, "")), [false, false, true, false], "older PTX lacks the pragma");
    assert_eq!(has(twin("9.0", 4, "bar.sync 0;")), [false, false, true, false]);
    let gather = "ld.global.u32 j, [table]; mad.wide.s32 b, j, 4, base; mad.wide.s32 c, j, 12, base;
        mad.wide.s32 d, j, 28, base; ld.global.u32 j, [b]; ld.global.u32 j, [c]; ld.global.u32 j, [d];";
    assert_eq!(has(twin("9.0", 4, gather)), [true, true, false, false], "three loads overlap");
}

#[test]
fn an_address_from_the_pointer_itself_is_compared_only_once() {
    for (offset, comparisons) in [
        ("mul.wide.u32 a, n, 4;", "setp.lt.s64"),
        ("mul.wide.s32 a, n, 4;", "setp.lt.u32"),
        ("mul.wide.s32 a, n, 8;", "setp.ge.s64 setp.lt.and.s64"),
        ("ld.global.u64 d, [table]; shl.b64 a, d, 2;", "setp.lt.u64"),
        ("ld.global.u64 d, [table]; shl.b64 a, d, 3;", "setp.ge.s64 setp.lt.and.s64"),
    ] {
        let twin = guarded(&format!("{offset} add.s64 b, base, a; st.global.u32 [b], 1;")).unwrap();
        let words = hot_code(&twin).split_whitespace().filter(|word| word.starts_with("setp"));
        assert_eq!(Vec::from_iter(words).join(" "), comparisons, "{offset}");
    }
}

#[test]
fn a_register_that_may_be_unwritten_starts_at_zero() {
    let zeroes =
        |body| guarded(body).unwrap().split("ld.param").next().unwrap().matches(", 0;").count();
    assert_eq!((zeroes("st.u32 [base], n;"), zeroes("st.u32 [a], n;")), (0, 1));
}

#[test]
fn a_twin_makes_no_claim_that_ptxas_would_trust() {
    let twin = guarded(
        ".pragma \"set knob Anything\"; .pragma \"nounroll\"; setp.eq.u32 p, n, 0; @p bra.uni over;
ldu.global.u32 i, [base]; over:",
    );
    let twin = twin.unwrap();
    assert!(["knob", ".uni", "ldu"].iter().all(|claim| !twin.contains(claim)), "{twin}");
    assert!(twin.contains("nounroll") && twin.contains("ld.global.u32"), "{twin}");
}

#[test]
fn the_pragma_of_a_widened_load_stays_with_it() {
    let twin = guarded(".pragma \"used_bytes_mask 15\"; ld.global.v2.u32 {i, j}, [base];").unwrap();
    assert!(twin.contains(".pragma \"used_bytes_mask 15\";\n\tld.global.v2.u32"), "{twin}");
}

#[test]
fn no_check_comes_between_a_product_and_its_sum() {
    let are_together = |between: &str| {
        let twin = guarded(&format!(
            "mul.f32 i, n, n; ld.u64 a, [base]; add.s64 b, base, a; ld.u32 j, [b]; {between} sub.f32 j, i, j;"
        ));
        let twin = twin.unwrap();
        !twin[twin.find("mul.f32").unwrap()..twin.find("sub.f32").unwrap()].contains("bra")
    };
    // The multiplication cannot sink if its factor changes, or if anything but a sum reads it.
    let cases = ["", "ld.u32 n, [b+4]; ld.u64 c, [a]; ld.u32 j, [c];", "cvt.u64.u32 d, i;"];
    assert_eq!(cases.map(are_together), [true, false, false]);
}

#[test]
fn a_distance_within_one_region_is_a_plain_offset() {
    let body = "mov.u64 a, table; cvt.u64.u32 d, n; add.s64 b, a, d; sub.s64 c, b, a;
{ .reg .b64 to; add.s64 to, base, c; st.global.u8 [to], 1; }";
    assert_eq!(counts(body), Counts { checks: 1, ranges: 1 });
}

#[test]
fn a_matrix_row_is_checked_as_the_manual_says() {
    let load =
        "mov.u32 j, tile; add.s32 j, j, n; ldmatrix.sync.aligned.m8n8.x1.shared.b16 {i}, [j];";
    let spares_lanes =
        |capability| guarded_for("8.0", capability, load).unwrap().contains("%laneid");
    assert_eq!([75, 80].map(spares_lanes), [false, true]);

    // With a generic address the only bounds are the tile's, and none is a parameter.
    let generic = "mov.u64 a, tile; ldmatrix.sync.aligned.m8n8.x1.b16 {i}, [base];";
    let twin = guarded(generic).unwrap();
    let hot = hot_code(&twin);
    assert!(hot.contains("cvta.shared") && !hot.contains("[$guard_bounds"), "{twin}");
}

#[test]
fn every_overrun_faults_where_other_threads_depend_on_the_lost_one() {
    for (barrier, always_faults) in [
        ("bar.sync 0;", false),
        ("bar.warp.sync -1;", false),
        ("bar.red.popc.u32 i, 0, p;", false),
        ("barrier.cluster.wait;", false),
        ("bar.sync 1, 64;", true),
        ("mbarrier.arrive.shared.b64 _, [tile];", true),
        ("mapa.shared::cluster.u32 i, n, 1;", true),
        ("mov.u32 i, %envreg1;", true),
        ("barrier.arrive 1, n;", true),
        ("bar.red.or.pred p, 1, 64, p;", true),
    ] {
        let twin = guarded(&format!("st.u32 [base], 1; {barrier}")).unwrap();
        assert_eq!(twin.contains("+0], 0;\n\tmembar.sys"), always_faults, "{barrier}");
    }
}

#[test]
fn local_arrays_are_zeroed_on_the_path_that_uses_them() {
    let twin = guarded(
        ".local .align 16 .b8 frame[32]; mov.u64 a, frame; setp.eq.u32 p, n, 0; @p bra over;
cvt.u64.u32 b, n; add.s64 c, a, b; ld.local.u32 i, [c]; over: st.global.u32 [base], i;",
    );
    let twin = twin.unwrap();
    let (before, after) = twin.split_once(" bra ").unwrap();
    assert_eq!([before, after].map(|part| part.matches("st.local").count()), [0, 2], "{twin}");
}

/// ptxas lets a string go on in the next line. Here one hides a large `small` from ptxas, and
/// ending it at the line break would hide the real one from the guards.
#[test]
fn a_string_of_several_lines_cannot_fake_the_size_of_a_variable() {
    let body = r#"st.global.u32 [small+64], 1; }
.func f() { .pragma "
}
.global .b8 small[999];
.func g() { .pragma "; ret; } .global .b8 small[4]; .func h() { // "
"#;
    assert_eq!(counts(body).checks, 1);
}

#[test]
fn what_is_not_known_is_refused() {
    for (body, expected) in [
        ("st.async.shared::cluster.u32 [i], j, [n];", "it uses `st.async.shared::cluster.u32`"),
        ("fence.proxy.tensormap::generic.acquire.gpu [a], 128;", "it uses `fence.proxy"),
        ("prefetch.global.L1::64B [a];", "it uses `prefetch.global.L1::64B`"),
        ("ld.global.u64 a, [links]; st.u32 [a], 1;", "kept in the variable `links`"),
        (
            ".param .b32 r; .param .b64 f; .param .b64 v; ld.param.u32 i, [r]; call (r), vprintf, (f, v);",
            "it calls `printf` or `assert` in an unusual way",
        ),
        ("alloca.u64 a, 8;", "it uses `alloca.u64`"),
        ("ld.global.u32 i, [j];", "it uses `ld.global.u32`"),
        ("ld.global.u32 i, [4096];", "which guards cannot read"),
        ("st.global.u32 [a]|p, [base];", "which guards cannot read"),
        ("ld.param.u64 a, [number];", "its `ld.param.u64` always misses its variable"),
        ("st.param.u32 [number], 1;", "always misses its variable"),
        ("ld.global.u32 i, [foreign];", "it uses `foreign`, whose size its file does not give"),
        ("mov.u64 a, k;", "it takes the address of a function"),
        (".global .u32 second_copy;", "which guards cannot read"),
        ("activemask.b32$guard_label0;", "in a way that guards cannot read"),
        ("activemask.b32;", "in a way that guards cannot read"),
        (".pragma \"over\ntwo lines\";", "which guards cannot read"),
        (
            "ret; }\n.file 9 \"a\n.global .b8 hidden[99];\n// \"\n.func f() {",
            "which guards cannot read",
        ),
        ("ret; } /*", "its PTX has `ret; } /* }`"),
        ("ret; } .func f() { .pragma \";", "which guards cannot read"),
        ("ret; } .global .b8 x = \"; .func f() {", "which guards cannot read"),
        (
            ".reg .b32 %x<3000000>; call f; ret; } .func f() { .reg .b32 %y<3000000>; ret;",
            "its calls come to over 4194304 registers",
        ),
        ("bra nowhere;", "its PTX has `bra nowhere;"),
    ] {
        let why = guarded(body).unwrap_err();
        assert!(why.contains(expected), "{body}: {why}");
    }
}

#[test]
fn the_text_grows_no_faster_than_the_kernel() {
    // The length of the twin of a kernel with `count` literals, and as many untraced loads.
    let twin_length = |count: usize, each: &dyn Fn(usize) -> String| {
        let texts: String =
            (0..count).map(|index| format!(".global .b8 $str${index}[2] = {{65}};\n")).collect();
        let untraced = |index| {
            format!(
                "{{ .reg .b64 a, b, c; ld.param.u64 a, [address]; ld.u64 a, [a]; {} }}",
                each(index)
            )
        };
        let body: String = (0..count).map(untraced).collect();
        let text = format!(
            ".address_size 64\n.extern .func vprintf();\n{texts}.entry k(.param .u64 address) {{ {body} }}"
        );
        let request =
            Request { symbol: "k", references: &[], pointer_variables: &[], register_limit: None };
        guard(&Module::parse(&text).unwrap(), &request)
            .map(|text| text.len())
            .map_err(|why| why.to_string())
    };
    let printing = |index| {
        format!(
            "mov.u64 b, $str${index}; cvta.global.u64 c, b; .param .b32 r; .param .b64 f; .param .b64 v; st.param.b64 [f], c; call (r), vprintf, (f, v);"
        )
    };
    assert!(twin_length(400, &printing).unwrap() < 11 * twin_length(40, &printing).unwrap());
    let storing = |index| format!("mov.u64 b, $str${index}; st.u64 [a], b;");
    assert!(
        twin_length(400, &storing).unwrap_err().contains("800 of its accesses cannot be traced")
    );
}
