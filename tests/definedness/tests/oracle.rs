//! The oracle finds each kind of undefined value, and passes code that has none.

fn found(body: &str) -> Vec<String> {
    let text = format!(
        ".address_size 64\n.extern .func vprintf();\n.entry k(.param .u32 number) {{
.local .align 4 .b8 frame[16]; .param .b32 slot; .reg .b64 a, b; .reg .b32 n, i, j; .reg .pred p, q;
ld.param.u32 n, [number]; setp.eq.u32 p, n, 0; {body} ret; }}"
    );
    ptx_definedness::undefined_reads(&text, "k")
}

const ZERO_ALL: &str = "mov.u64 a, frame; add.s64 b, a, 16;
again: st.local.b32 [a], 0; add.s64 a, a, 4; setp.lt.u64 p, a, b; @p bra again;";
const LOAD_ANY: &str = "cvt.u64.u32 b, n; mov.u64 a, frame; add.s64 a, a, b; ld.local.u8 j, [a];";

#[test]
fn each_kind_of_undefined_value_is_found() {
    for (body, expected) in [
        ("add.s32 j, i, 1;", "reads %_"),
        ("@p mov.u32 i, 0; add.s32 j, i, 1;", "reads %_"),
        ("@p bra over; mov.u32 i, 0; over: add.s32 j, i, 1;", "reads %_"),
        ("top: add.s32 j, i, 1; mov.u32 i, 0; @p bra top;", "reads %_"),
        (
            "cvt.u64.u32 a, n; .pragma \"used_bytes_mask 15\"; ld.global.v2.u32 {i, j}, [a]; add.s32 i, i, j;",
            "reads %_",
        ),
        ("addc.u32 j, n, 1;", "the carry flag"),
        ("add.cc.u32 j, n, n; call vprintf; addc.u32 j, n, 1;", "the carry flag"),
        ("st.local.u32 [frame], n; ld.local.u64 a, [frame];", "local memory"),
        ("@p st.local.u32 [frame], n; ld.local.u32 i, [frame];", "local memory"),
        ("mov.u64 a, frame; cvta.local.u64 a, a; ld.u32 i, [a];", "local memory"),
        ("ld.param.u32 i, [slot];", "a call's parameter"),
        (&format!("{} {LOAD_ANY}", ZERO_ALL.replace("16", "12")), "local memory"),
        (&format!("mov.pred q, -1; @q bra over; {ZERO_ALL} over: {LOAD_ANY}"), "local memory"),
    ] {
        let found = found(body);
        assert!(matches!(&found[..], [only] if only.contains(expected)), "{body}: {found:?}");
    }
}

#[test]
fn what_every_path_writes_passes() {
    for body in [
        "@p bra other; mov.u32 i, 0; bra both; other: mov.u32 i, 1; both: add.s32 j, i, 1;",
        "add.cc.u32 j, n, n; addc.u32 j, n, 1;",
        "st.local.v2.u32 [frame+8], {n, n}; ld.local.u32 i, [frame+12];",
        "call (slot), vprintf; ld.param.u32 i, [slot];",
        &format!("{ZERO_ALL} {LOAD_ANY}"),
        &format!(
            "mov.pred q, 0; top: @q bra over; {ZERO_ALL} mov.pred q, -1; over: {LOAD_ANY}
setp.eq.u32 p, j, 0; @p bra top;"
        ),
    ] {
        assert_eq!(found(body), [""; 0], "{body}");
    }
}

#[test]
fn nothing_unwritten_may_cross_a_call() {
    let found = |callee: &str, caller: &str| {
        let text = format!(
            ".address_size 64\n.func (.param .b32 out) f(.param .b32 in) {{ .reg .b32 i; {callee} ret; }}
.entry k() {{ .local .b32 own; .param .b32 x; .param .b32 y; .reg .b64 a; {caller} call (y), f, (x); ret; }}"
        );
        ptx_definedness::undefined_reads(&text, "k")
    };
    let (echo, pass) = ("ld.param.b32 i, [in]; st.param.b32 [out], i;", "st.param.b32 [x], 1;");
    assert_eq!(found(echo, pass), [""; 0]);
    for (callee, caller, expected) in [
        (echo, "", "`call"),
        (echo, &format!("mov.u64 a, own; {pass}"), "`call"),
        ("", pass, "`ret"),
        ("st.param.b32 [out], i;", pass, "reads %_"),
    ] {
        let found = found(callee, caller);
        assert!(matches!(&found[..], [only] if only.contains(expected)), "{found:?}");
    }
}

#[test]
fn a_noncoherent_load_may_decide_no_address_and_no_branch() {
    let count =
        |after: &str| found(&format!("cvt.u64.u32 a, n; ld.global.nc.u32 i, [a]; {after}")).len();
    assert_eq!(count("add.s32 j, i, 1; st.global.u32 [a], j;"), 0);
    assert_eq!(count("cvt.u64.u32 b, i; st.global.u32 [b], 1;"), 1);
    assert_eq!(count("setp.eq.u32 q, i, 0; @q bra over; over:"), 1);
}
