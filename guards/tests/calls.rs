//! Tests on PTX of which calls are inlined, of the size of twins, and of the claims that they drop.

use warpsmith_arch::guards::{Reference, Referent};
use warpsmith_guards::subset::Module;
use warpsmith_guards::{Request, TwinWriter};

const HEADER: &str = ".version 8.0\n.target sm_80\n.address_size 64\n.extern .func vprintf();
.global .b8 $str[2] = {65};\n.global .align 8 .b8 links[8];\n.shared .align 4 .b8 tile[128];\n";

/// In `body`, the register `base` holds the function's parameter.
fn function(name: &str, body: &str) -> String {
    with_body(&format!(".func {name}(.param .b64 from)"), body)
}

/// In `body`, the register `base` points to the kernel's only buffer.
fn kernel(name: &str, body: &str) -> String {
    with_body(&format!(".entry {name}(.param .u64 .ptr .global .align 16 from)"), body)
}

fn with_body(head: &str, body: &str) -> String {
    format!(
        "{head} {{ .reg .b64 base, a, b, c; .reg .b32 i, j; .reg .f32 x, y; .reg .pred p;
ld.param.b64 base, [from]; {body} ret; }}\n"
    )
}

fn call(name: &str, argument: &str) -> String {
    format!("{{ .param .b64 to; st.param.b64 [to], {argument}; call {name}, (to); }}\n")
}

/// Instructions that make about this many statements, with a check for every four.
fn work(statements: usize) -> String {
    "ld.u32 i, [base]; mul.wide.u32 a, i, 4; add.s64 c, base, a; st.u32 [c], i;\n"
        .repeat(statements / 4)
}

/// The copies and the twins of all the kernels in a text.
fn twins(text: &str) -> Result<String, String> {
    let text = format!("{HEADER}{text}");
    let module = Module::parse(&text).unwrap();
    let to = Referent::Buffer { granule: 4, is_const: false };
    let (mut writer, mut twins) = (TwinWriter::new(&module), String::new());
    for symbol in module.defined().filter(|name| name.starts_with('k')) {
        let request = Request {
            symbol,
            references: &[Reference { parameter: 0, offset: 0, to }],
            pointer_variables: &["links".into()],
            register_limit: None,
        };
        twins += &writer.guard(&request).map_err(|why| why.to_string())?.text;
    }
    Ok(writer.finish() + &twins)
}

fn copies(text: &str) -> usize {
    twins(text).unwrap().matches("\n.func ").count()
}

#[test]
fn twins_grow_with_their_ptx_and_not_with_their_calls() {
    let many_calls = |count: usize| {
        function("f", &work(25 * count)) + &kernel("k", &call("f", "base").repeat(count))
    };
    let many_kernels = |count: usize| {
        let kernels = (0..count).map(|index| kernel(&format!("k{index}"), &call("f", "base")));
        function("f", &work(50 * count)) + &kernels.collect::<String>()
    };
    // Inlining these would double the code at each level.
    let nested = |count: usize| {
        let mut text = function("f0", &work(100));
        for level in 1..count {
            let inner = call(&format!("f{}", level - 1), "base");
            text += &function(&format!("f{level}"), &(work(100) + &inner + &inner));
        }
        text + &kernel("k", &call(&format!("f{}", count - 1), "base"))
    };
    for shape in [&many_calls as &dyn Fn(usize) -> String, &many_kernels, &nested] {
        let [small, large] = [15, 60].map(|count| {
            let text = shape(count);
            twins(&text).unwrap().lines().count() as f64 / text.matches(';').count() as f64
        });
        assert!(
            large < 1.25 * small && large < 15.0,
            "{small} and {large} lines for each statement"
        );
    }
}

#[test]
fn a_call_is_inlined_where_that_is_cheap() {
    let calling = |size: usize, calls: usize| {
        copies(&(function("f", &work(size)) + &kernel("k", &call("f", "base").repeat(calls))))
    };
    assert_eq!([calling(20, 10), calling(2000, 1), calling(2000, 2)], [0, 0, 1]);
}

#[test]
fn a_function_has_a_copy_for_each_kind_of_pointer() {
    let shared = format!("mov.u64 a, tile; cvta.shared.u64 b, a; {}", call("f", "b"));
    let loaded = format!("{{ .reg .b64 c; ld.u64 c, [base]; {} }}", call("f", "c"));
    let calls = [call("f", "base"), shared, loaded].concat().repeat(2);
    let text = twins(&(function("f", &work(800)) + &kernel("k", &calls))).unwrap();
    // Only the copy that gets an untraced pointer searches the list of regions.
    let copies = text.split("\n.func ").skip(1);
    let searches = copies.map(|copy| copy.split("\tret").next().unwrap().contains("nounroll"));
    assert_eq!(searches.collect::<Vec<_>>(), [false, false, true]);
}

#[test]
fn a_function_without_accesses_gets_nothing_from_its_caller() {
    let text =
        function("f", &"add.s32 i, i, j;".repeat(800)) + &kernel("k", &call("f", "base").repeat(2));
    let text = twins(&text).unwrap();
    assert!(text.contains("$copy0") && !text.contains("$guard_link") && !text.contains("st.local"));
}

#[test]
fn what_needs_the_whole_kernel_is_inlined() {
    let twice = call("f", "b").repeat(2);
    let with = |in_function: &str, in_kernel: &str| {
        copies(
            &(function("f", &(work(800) + in_function))
                + &kernel("k", &format!("{in_kernel} {twice}"))),
        )
    };
    assert_eq!(with("", "mov.b64 b, base;"), 1);
    let barrier = "mov.u32 j, tile; mbarrier.init.shared.b64 [j], 1;";
    assert_eq!(with("", &format!("mov.b64 b, base; {barrier}")), 1);
    assert_eq!(with(barrier, "mov.b64 b, base;"), 0);
    assert_eq!(with("", "mov.u64 a, tile; cvta.shared.u64 c, a; mapa.u64 b, c, 1;"), 0);
    assert_eq!(with(".shared .b32 own; st.shared.u32 [own], 1;", "mov.b64 b, base;"), 0);
    assert_eq!(
        with(".shared .b32 _ZZ1fE3own; st.shared.u32 [_ZZ1fE3own], 1;", "mov.b64 b, base;"),
        1
    );

    // The format of a `printf` is known only where the function is called.
    let printing = ".param .b32 r; .param .b64 t; .param .b64 v; st.param.b64 [t], base; call (r), vprintf, (t, v);";
    let text = function("f", &("add.s32 i, i, j;".repeat(800) + printing))
        + &kernel("k", &format!("mov.u64 a, $str; cvta.global.u64 b, a; {twice}"));
    assert_eq!(copies(&text), 0);
}

#[test]
fn a_pointer_in_a_variable_is_refused_in_a_copy_too() {
    let text = function("f", &(work(800) + "ld.global.u64 b, [links]; st.u32 [b], 1;"))
        + &kernel("k", &call("f", "base").repeat(2));
    assert!(twins(&text).unwrap_err().contains("kept in the variable `links`"));
}

/// nvcc names the temporary of `static int&& count = 5` as it does the text that `assert` prints.
#[test]
fn a_temporary_may_be_written_but_a_functions_name_may_not() {
    let is_like_any_variable = |declaration: &str| {
        let text = format!(".global {declaration};\n") + &kernel("k", "st.global.u8 [NAME], 1;");
        let [unnamed, named] = ["__unnamed_1", "count"]
            .map(|name| twins(&text.replace("NAME", name)).map(|twin| twin.replace(name, "NAME")));
        unnamed == Ok(named.unwrap())
    };
    assert!(is_like_any_variable(".align 4 .u32 NAME = 5"));
    assert!(is_like_any_variable(".align 1 .b8 NAME[8] = {97, 98}"));
    assert!(!is_like_any_variable(".align 1 .b8 NAME[3] = {97, 98}"));
}

#[test]
fn recursion_and_endless_nesting_are_refused() {
    let text = function("f", &call("f", "base")) + &kernel("k", &call("f", "base"));
    assert!(twins(&text).unwrap_err().contains("recursive"));
    let mut text = function("f0", "");
    for level in 1..100 {
        text += &function(&format!("f{level}"), &call(&format!("f{}", level - 1), "base"));
    }
    text += &kernel("k", &(call("f50", "base") + &call("f99", "base")));
    assert!(twins(&text).unwrap_err().contains("nested more than 64 deep"));
}

#[test]
fn a_product_that_crosses_an_inlined_call_is_rounded() {
    let text = with_body(
        ".func (.param .b32 out) f(.param .b64 from)",
        "ld.f32 x, [base]; mul.f32 y, x, x; st.param.f32 [out], y;",
    ) + &kernel(
        "k",
        ".param .b32 r; .param .b64 t; st.param.b64 [t], base; call (r), f, (t); ld.param.f32 x, [r]; add.f32 y, x, x; st.f32 [base], y;",
    );
    assert!(twins(&text).unwrap().contains("mul.rn.f32"));
    let as_a_pair = text.replace(".b32 out", ".b64 out").replace(".b32 r;", ".b64 r;");
    let as_a_pair = as_a_pair.replace("st.param.f32 [out], y", "st.param.v2.f32 [out], {y, x}");
    assert!(twins(&as_a_pair).unwrap().contains("mul.rn.f32"));
}

#[test]
fn only_a_load_of_plain_data_stays_noncoherent() {
    let index = "mul.wide.u32 a, j, 4; add.s64 b, base, a; st.global.u32 [b], 1;";
    for (after, stays) in [
        ("st.global.u32 [base+4], i;".to_owned(), true),
        ("shfl.sync.bfly.b32 j, i, 1, 31, -1; st.global.u32 [base+4], j;".into(), true),
        ("setp.eq.u32 p, i, 0; selp.b32 j, 1, 2, p; st.global.u32 [base], j;".into(), true),
        (format!("st.shared.u32 [tile], i; ld.global.u32 j, [base]; {index}"), true),
        (format!("ld.shared.u32 j, [tile]; st.shared.u32 [tile], i; {index}"), true),
        (format!("add.s32 j, i, 1; {index}"), false),
        (format!("shfl.sync.bfly.b32 j, i, 1, 31, -1; {index}"), false),
        (format!("add.cc.u32 i, i, i; addc.u32 j, 0, 0; {index}"), false),
        (format!("setp.eq.u32 p, i, 0; @p mov.u32 j, 9; {index}"), false),
        (format!("st.shared.u32 [tile], i; ld.shared.u32 j, [tile]; {index}"), false),
        (format!(".local .b32 own; st.local.u32 [own], i; ld.local.u32 j, [own]; {index}"), false),
        ("top: ld.shared.u32 j, [tile]; st.shared.u32 [tile], i; setp.eq.u32 p, j, 0; @p bra top;".into(), false),
        ("setp.eq.u32 p, i, 0; @p st.global.u32 [base], 1;".into(), false),
        ("mov.u32 j, tile; cp.async.ca.shared.global [j], [base], 16, i;".into(), false),
        // In place, a load that sank below the first store would see that store.
        ("st.global.u32 [base], 1; st.global.u32 [base+4], i;".into(), false),
        ("top: st.global.u32 [base], i; setp.eq.u32 p, j, 0; @p bra top;".into(), false),
    ] {
        let twin = twins(&kernel("k", &format!("ld.global.nc.u32 i, [base]; {after}"))).unwrap();
        assert_eq!(twin.contains(".nc"), stays, "{after}");
    }
}

#[test]
fn a_load_that_loses_nc_passes_a_store_unless_something_between_them_matters() {
    for (between, passes) in [
        ("", true),
        ("add.s32 j, j, 1;", true),
        ("add.s64 c, c, 4;", false),
        ("setp.eq.u32 p, j, 1;", false),
        ("mov.u32 i, 1;", false),
        ("add.s32 j, i, 1;", false),
        ("bar.sync 0;", false),
        ("fence.acq_rel.gpu;", false),
        ("atom.global.add.u32 j, [base], 1;", false),
        ("griddepcontrol.wait;", false),
        ("@p bra next; next:", false),
    ] {
        let body = format!(
            "mov.u32 j, %tid.x; mov.u32 i, 0; setp.eq.u32 p, j, 0; add.s64 c, base, 8;
             st.global.u16 [base], 7; {between} @p ld.global.nc.s32 i, [c];
             mul.wide.u32 a, i, 4; add.s64 b, base, a; st.global.u32 [b], j;"
        );
        let twin = twins(&kernel("k", &body)).unwrap();
        let [load, store] = ["ld.global.s32", "st.global.u16"].map(|text| twin.find(text).unwrap());
        assert_eq!(load < store, passes, "{between}");
    }
}

#[test]
fn a_twin_claims_nothing_about_its_pointers_or_their_last_use() {
    let twin = twins(&kernel("k", "ld.global.lu.u32 i, [base];")).unwrap();
    assert!(
        twin.contains("ld.global.u32") && !twin.contains(".ptr") && !twin.contains(".align 16")
    );
}

#[test]
fn a_pointer_in_a_struct_is_traced_through_a_call() {
    for size in [8, 800] {
        let head = ".func f(.param .b64 from, .param .align 8 .b8 pair[16])";
        let call = "{ .param .b64 none; .param .align 8 .b8 both[16]; st.param.b32 [both+4], i;
st.param.b64 [both+8], base; call f, (none, both); }";
        let body = format!(
            "ld.param.v2.b32 {{i, j}}, [pair]; ld.param.b64 b, [pair+8]; {}",
            work(size).replace("base", "b")
        );
        let twin = twins(&(with_body(head, &body) + &kernel("k", &call.repeat(2)))).unwrap();
        // Only the code for an untraced access measures the distance to each buffer.
        assert!(
            !twin.contains("abs.s64") && !twin.contains("st.local.b64 [$guard_variable"),
            "{size}"
        );
    }
}
