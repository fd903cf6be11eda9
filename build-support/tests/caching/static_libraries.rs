//! `Output::StaticLib`, linked into real programs. Only host code runs.

use crate::common::{output_of, rustc_linking, static_library};
use crate::support::{Outcome, Project, assert_mentions};
use std::process::Command;
use warpsmith_build::internal::metadata::Stage;
use warpsmith_build::{Build, CudaRuntime, Output};

/// Needs the CUDA runtime and the C++ library, and has a global that only PIC can reach.
fn adding(function: &str, amount: u32) -> String {
    format!(
        "__global__ void __launch_bounds__(128) {function}_kernel(int* x) {{ *x += 1; }}
         int {function}_amount = {amount};
         extern \"C\" int {function}(int x) {{
             int* volatile copy = new int(x);
             if (x < 0) {function}_kernel<<<1, 1>>>(copy);
             return *copy + {function}_amount;
         }}\n"
    )
}

#[test]
fn host_only_code_is_part_of_the_key() {
    let project = Project::new();
    project.write(
        "kernels/a.cu",
        "#ifndef __CUDA_ARCH__\n#include \"host.h\"\nextern \"C\" int get(int) { return VALUE; }\n#endif\n",
    );
    for value in ["1", "2"] {
        project.write("kernels/host.h", format!("#define VALUE {value}\n"));
        let outcome = project.build(&static_library());
        assert_eq!(project.call(&[&outcome], &["get"], "get(0)"), value);
    }
    project.write("kernels/host.h", "// A remark.\n#define VALUE 2\n");
    assert!(project.build(&static_library()).ran(Stage::Object).is_empty());
}

#[test]
fn code_that_only_a_position_independent_build_sees_is_part_of_the_key() {
    let project = Project::new();
    for value in [1, 2] {
        let source = format!("#if __PIC__ && !__PIE__\nint value = {value};\n#endif\n");
        let outcome = project.write("kernels/a.cu", source).build(&static_library());
        assert_eq!(outcome.ran(Stage::Object).len(), 1);
    }
}

#[test]
fn a_removed_file_leaves_the_archive() {
    let project = Project::new();
    project.write("kernels/kept.cu", "int kept;\n").write("kernels/gone.cu", "int gone;\n");
    let members = |outcome: Outcome| {
        outcome.metadata();
        output_of(Command::new("ar").arg("t").arg(outcome.folder.join("libkernels.a")))
    };
    assert_mentions(&members(project.build(&static_library())), &["kept", "gone"]);
    assert!(!members(project.build(static_library().exclude("gone.cu"))).contains("gone"));
}

#[test]
fn errors_and_warnings_name_the_source_line() {
    let project = Project::new();
    project.write("kernels/a.cu", "\n__global__ void k() { int unused; }\n");
    for _cached in [false, true] {
        let outcome = project.build(&static_library());
        assert_mentions(&outcome.warnings().concat(), &["kernels/a.cu(2)", "unused"]);
    }
    project.write("kernels/a.cu", "\n\nint host() { return missing; }\n");
    assert_mentions(&project.build(&static_library()).error(), &["kernels/a.cu(3)", "missing"]);
}

#[test]
fn paths_that_a_shell_would_act_on_work_with_debugging_and_device_linking() {
    let mut project = Project::named("a b,c'$x`y`#é");
    let out_dir = project.root.join("target/out");
    project.set("OUT_DIR", out_dir).write("kernels/a b,$.cu", adding("add", 2));
    let outcome = project.build(static_library().device_link(true).device_debug(true).flag("-g"));
    assert_eq!(project.call(&[&outcome], &["add"], "add(1)"), "3");
}

mod each_toolkit {
    use super::*;

    #[test]
    fn links_into_a_program_and_a_shared_object() {
        let mut project = Project::new();
        project.set("WARPSMITH_ARCHS", "80;90a").write("kernels/a.cu", adding("add", 2));
        let outcome = project.build(&static_library());
        assert_eq!(outcome.warnings(), [""; 0]);

        let program = project.link(&[&outcome], &["add"], "add(40)");
        assert_eq!(output_of(&mut Command::new(&program)), "42");
        assert!(!output_of(Command::new("readelf").arg("-d").arg(program)).contains("cuda"));

        project.write(
            "plugin.rs",
            "extern \"C\" { fn add(x: i32) -> i32; }
             #[no_mangle] pub unsafe extern \"C\" fn entry() -> i32 { add(1) }",
        );
        let mut rustc = rustc_linking(&[&outcome]);
        output_of(rustc.args(["--crate-type=cdylib", "plugin.rs"]).current_dir(&project.root));

        let variants = &outcome.kernel("add_kernel").variants;
        let machine: Vec<_> = variants.iter().filter(|variant| !variant.code.is_ptx()).collect();
        assert_eq!(machine.len(), 2);
        for variant in machine {
            assert_eq!(variant.limits.max_threads, Some(128));
            assert!(variant.limits.registers > 0, "{variant:?}");
        }
    }

    #[test]
    fn two_libraries_of_one_script_link_with_either_runtime() {
        let project = Project::new();
        project.write("one/a.cu", adding("one", 1)).write("two/a.cu", adding("two", 2));
        for runtime in [CudaRuntime::Static, CudaRuntime::Shared] {
            let [one, two] = ["one", "two"].map(|name| {
                let mut build = Build::new();
                build.dir(name).output(Output::StaticLib).cuda_runtime(runtime);
                project.build_named(&build, name)
            });
            let program = project.link(&[&one, &two], &["one", "two"], "one(10) * two(10)");
            let needs = output_of(Command::new("readelf").arg("-d").arg(&program));
            assert_eq!(needs.contains("libcudart.so."), runtime == CudaRuntime::Shared);
            // `cargo run` puts the search folders that are inside OUT_DIR on this path.
            assert_eq!(output_of(Command::new(program).env("LD_LIBRARY_PATH", &one.folder)), "132");
        }
    }
}
