//! Tests that the static libraries of two crates can be linked into one program.

use crate::common::{output_of, rustc_linking, static_library};
use crate::support::{Project, assert_mentions};
use std::process::Command;

/// Builds `source` as the library `ops` of a package, and then `rust` as the crate `name`.
fn package(project: &mut Project, name: &str, version: &str, source: &str, rust: &str) {
    let out_dir = project.outside(name);
    project.set("OUT_DIR", out_dir).set("CARGO_PKG_NAME", "same").set("CARGO_PKG_VERSION", version);
    project.write("kernels/ops.cu", source).write(format!("{name}.rs"), rust);
    let outcome = project.build_named(&static_library(), "ops");
    let mut rustc = rustc_linking(&[&outcome]);
    output_of(rustc.args(["--crate-type=rlib", &format!("{name}.rs")]).current_dir(&project.root));
}

/// A crate whose `get` calls a function through a declaration of its own.
fn calling(function: &str) -> String {
    format!(
        "extern \"C\" {{ fn {function}() -> i32; }}\npub fn get() -> i32 {{ unsafe {{ {function}() }} }}"
    )
}

/// rustc for `main.rs`, which gets the folders of its dependencies' scripts as it does from Cargo.
fn linking(project: &Project, dependencies: &[&str]) -> Command {
    let mut rustc = rustc_linking(&[]);
    rustc.args(["--edition=2021", "-L.", "main.rs"]).current_dir(&project.root);
    for name in dependencies {
        rustc.args(["--extern", name, "-L"]).arg(project.outside(name).join("warpsmith/ops"));
    }
    rustc
}

/// Runs a program that calls `first` and `second`. Returns what it prints, or why it does not link.
fn run(project: &Project) -> Result<String, String> {
    project.write("main.rs", "fn main() { print!(\"{} {}\", first::get(), second::get()) }");
    let output = linking(project, &["first", "second"]).output().unwrap();
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into_owned());
    }
    Ok(output_of(&mut Command::new(project.root.join("main"))))
}

#[test]
fn a_function_that_both_define_fails_the_link_and_is_named() {
    let mut project = Project::new();
    for (name, value) in [("first", 1), ("second", 2)] {
        let source = format!("extern \"C\" int scale() {{ return {value}; }}");
        package(&mut project, name, &format!("{value}.0.0"), &source, &calling("scale"));
    }
    let said = run(&project).unwrap_err();
    let reports = ["duplicate symbol: scale", "multiple definition of `scale'"];
    assert!(reports.iter().any(|report| said.contains(report)), "{said}");
}

/// GNU ld, unlike lld, looks for a symbol only in the archives that come later.
#[test]
fn a_dependency_links_with_gnu_ld() {
    let mut project = Project::new();
    package(
        &mut project,
        "first",
        "1.0.0",
        "extern \"C\" int one() { return 1; }",
        &calling("one"),
    );
    project.write("main.rs", "fn main() { print!(\"{}\", first::get()) }");
    output_of(linking(&project, &["first"]).arg("-Clink-arg=-fuse-ld=bfd"));
    assert_eq!(output_of(&mut Command::new(project.root.join("main"))), "1");
}

#[test]
fn a_library_with_the_name_of_another_does_not_hide_it() {
    let project = Project::new();
    let source = "extern \"C\" int cosine(int x) { return cos(double(x)); }";
    project.write("kernels/a.cu", source);
    for name in ["c", "cudart_static"] {
        let outcome = project.build_named(&static_library(), name);
        assert_eq!(project.call(&[&outcome], &["cosine"], "cosine(0)"), "1", "{name}");
    }
}

#[test]
fn cpp_outside_the_library_reaches_its_template_instances() {
    let project = Project::new();
    project.write(
        "kernels/a.cu",
        "template <class T> T next(T x) { return x + 1; }\ntemplate int next(int);",
    );
    let outcome = project.build(&static_library());
    assert_eq!(project.call(&[&outcome], &["_Z4nextIiET_S0_"], "_Z4nextIiET_S0_(1)"), "2");
}

mod each_toolkit {
    use super::*;

    #[test]
    fn each_runs_its_own_inline_functions_templates_and_kernels() {
        let mut project = Project::new();
        for (name, value) in [("first", 1), ("second", 2)] {
            let source = format!(
                "inline int plain() {{ return {value}; }}
                 template <class T> T generic() {{ return {value}; }}
                 struct Class {{ int made; Class() : made({value}) {{}} virtual int get() {{ return {value}; }} }};
                 template <class T> __global__ void kernel(T* x) {{ *x = {value}; }}
                 inline void*& first_kernel() {{ static void* shared; return shared; }}
                 extern \"C\" int {name}() {{
                     Class object, *volatile pointer = &object;
                     if (!first_kernel()) first_kernel() = (void*)kernel<int>;
                     int own_kernel = first_kernel() == (void*)kernel<int> ? 1 : 2;
                     return plain() + 10 * generic<int>() + 100 * object.made + 1000 * pointer->get() + 10000 * own_kernel;
                 }}"
            );
            let rust = format!("#[link(name = \"ops\", kind = \"static\")]\n{}", calling(name));
            package(&mut project, name, &format!("0.{value}.0"), &source, &rust);
        }
        assert_eq!(run(&project).unwrap(), "11111 22222");
        let symbols = output_of(Command::new("nm").arg("-C").arg(project.root.join("main")));
        assert_mentions(&symbols, &["int generic<int>() [clone .warpsmith_"]);
    }
}
