//! What the PTX reader finds in small texts. These tests need no toolkit.

use fastrand::Rng;
use warpsmith_code::ptx::parts::{self, Divisible};
use warpsmith_code::ptx::{self, Module};

const HEADER: &str = ".version 8.0\n.target sm_80\n.address_size 64\n";

fn names(text: &str) -> Vec<&str> {
    Module::parse(text.as_bytes()).items.iter().map(|item| item.name).collect()
}

#[test]
fn braces_in_comments_and_strings_do_not_end_a_body() {
    for inside in [
        "// }\n",
        "/* }\n} */",
        ".pragma \"} // \";",
        ".pragma \"\n}\";",
        "/* \" */ { } /* \" */",
        "\n}\n{\n",
    ] {
        let text = format!(".entry first() {{ {{ {inside} }} }}\n.entry second() {{ ret; }}");
        assert_eq!(names(&text), ["first", "second"], "{text}");
    }
}

#[test]
fn an_unknown_directive_hides_nothing_after_it() {
    for unknown in [".future 1, 2", ".future { a; b }", ".global .future x;", "é", "}"] {
        let text = format!(".global .u32 before;\n{unknown}\n.visible .entry after() {{ ret; }}");
        assert_eq!(names(&text), ["before", "after"], "{text}");
        let error = Module::parse(text.as_bytes()).error.unwrap();
        assert_eq!(error.to_string(), format!("`{unknown}`"));
    }
}

#[test]
fn items_stand_in_the_order_of_their_definitions() {
    let text = ".func late();\n.func early() { ret; } // note\r\n.func late() { call early; }\n";
    let module = Module::parse(text.as_bytes());
    assert_eq!(names(text), ["early", "late"]);
    assert_eq!(module.items[0].text, b".func early() { ret; } // note\r\n");
    assert_eq!(module.items[1].prototype, b".func late();\n");
}

/// Whether a kernel with this body syncs its grid, uses dynamic shared memory and may recurse.
fn needs_of(body: &str) -> [bool; 3] {
    let text = format!(
        ".extern .shared .b8 wide[];\n.extern .func vprintf();\n.func cycle() {{ call.uni cycle; }}
        .func (.param .b32 r) reads() {{ mov.u32 a, wide; }}\n.func waits() {{ trap; atom.add.u32 a, [b], 1; }}
        .entry k() {{ {body} }}"
    );
    let entry = &ptx::parse(text.as_bytes()).entries[0];
    [entry.limits.syncs_grid, entry.limits.uses_dynamic_shared, entry.has_unbounded_stack]
}

#[test]
fn a_kernel_needs_what_its_callees_need() {
    assert_eq!(needs_of("mov.u32 a, %envreg1; @p call waits;"), [true, false, false]);
    assert_eq!(needs_of("call.uni (r),\nreads,\n();"), [false, true, false]);
    for body in ["call cycle;", "call (r), %rd1, (a), prototype;", "alloca.u64 a, 8;"] {
        assert_eq!(needs_of(body), [false, false, true], "{body}");
    }
    for body in [
        "mov.u32 a, %envreg1; trap;",
        "mov.u32 a, %envreg10; call waits;",
        "mul.wide.u32 a, %wide, wider; // wide\n/* call cycle;\n*/",
        "call vprintf; mov.u64 a, call;",
    ] {
        assert_eq!(needs_of(body), [false; 3], "{body}");
    }
}

#[test]
fn a_kernel_is_empty_only_if_nothing_in_it_has_an_effect() {
    let is_empty =
        |body: &str| !ptx::empty_entries(format!(".entry k() {{{body}}}").as_bytes()).is_empty();
    assert!(is_empty(".reg .b64 a;\n.loc 1 2 3\nstart: ld.param.u64 a, [p]; mov.b64 a, a; ret;"));
    for body in ["st.u32 [a], 1; ret;", "@p ret;", "// begin inline asm\n// end inline asm\nret;"] {
        assert!(!is_empty(body), "{body}");
    }
}

#[test]
fn a_text_in_which_a_function_takes_its_own_address_is_not_divided() {
    let is_divisible = |body: &str| {
        let text =
            format!("{HEADER}.func f()\n{{\n\t{body}\n}}\n.entry k()\n{{\n\tcall f, ();\n}}\n");
        Divisible::parse(text.as_bytes()).is_some()
    };
    assert!(is_divisible("call f, ();"));
    assert!(!is_divisible("mov.u64 %rd1, f;"));
}

/// nvcc declares `static char (&&text)[4] = {'f', '(', ')', 0}`, which a kernel may write, exactly
/// as it does the signature that `assert` prints.
#[test]
fn an_unnamed_variable_is_in_one_image_only_but_a_string_literal_is_copied() {
    for (name, is_copied) in [("$str", true), ("__unnamed_1", false)] {
        let text = format!(
            "{HEADER}.global .align 1 .b8 {name}[4] = {{102, 40, 41}};
            .visible .entry k() {{ .reg .b64 a; mov.u64 a, {name}; ret; }}\n"
        );
        let ptx = Divisible::parse(text.as_bytes()).unwrap();
        assert_eq!(ptx.without_kernels().is_some(), is_copied, "{name}");
        assert_eq!(parts::divide(&[ptx])[0].contains(name), !is_copied, "{name}");
    }
}

#[test]
fn no_damage_causes_a_panic() {
    const TEXT: &str = ".file 1 \"k.cu\", 1, 2\n.global .attribute(.managed) .b8 t[2][2] = {0xFF(t), 2};
        .func (.param .b32 r) f(.param .u64 .ptr .align 4 p);\n.func f() .noreturn { trap; }
        .entry k() .maxntid 4, 1 .pragma \"a\"; { .reg .v2 .b32 v; .reg .pred %p<2>; .loc 1 2 3, function_name a+1, inlined_at 1 1 1
        l: .branchtargets a, a; a: @!%p1 brx.idx v.x, l; c: .callprototype _ (); call (v), f, (), c;
        { tex.2d {v.y, _}|%p0, [t+(1 ? 2 : ~3) * 4, {-1.5e-3, -v.x}]; bra a; } /* } */ }\n.section .debug { .b8 1 }\n";
    let intact = [HEADER, TEXT].concat().into_bytes();
    let mut random = Rng::with_seed(1);
    let mut bodies_read = 0;
    for round in 0..5000 {
        let mut text = intact.clone();
        for _ in 0..round % 4 {
            let (start, from) = (random.usize(..text.len()), random.usize(..intact.len()));
            let end = text.len().min(start + random.usize(..8));
            let mut new = intact[from..intact.len().min(from + random.usize(..8))].to_vec();
            new.extend(random.bool().then(|| random.u8(..)));
            text.splice(start..end, new);
        }
        let module = Module::parse(&text);
        for item in module.items.iter().filter(|item| item.is_kernel()) {
            match module.body(item) {
                Ok(_) => bodies_read += 1,
                Err(error) => {
                    assert!(round % 4 != 0 && error.to_string().starts_with('`'), "{error}")
                }
            }
        }
        assert!(ptx::parse(&text).entries.len() >= ptx::empty_entries(&text).len());
        parts::divide(Divisible::parse(&text).as_slice());
    }
    assert!((1250..4000).contains(&bodies_read), "{bodies_read}");
}
