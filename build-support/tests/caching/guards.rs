//! Tests of building kernels with guards: what is cached, that the originals keep their code, and
//! which kernels get no twin.

use crate::common::{fatbins, holds, ptx, static_library};
use crate::machine_code::{UNCOMPRESSED, kernels_in};
use crate::support::{Outcome, Project, SAXPY, assert_mentions};
use std::collections::BTreeSet;
use std::fs;
use warpsmith_arch::guards::SUFFIX;
use warpsmith_build::Build;
use warpsmith_build::internal::metadata::Stage;

fn guarded() -> Build {
    fatbins().guarded(true).clone()
}

fn items(outcome: &Outcome) -> String {
    let bindings = String::from_utf8(outcome.file("bindings.rs")).unwrap();
    bindings.split_once("pub fn load_all").unwrap().1.to_owned()
}

#[test]
fn rewriting_is_cached_and_never_stale() {
    let mut project = Project::new();
    project.set("WARPSMITH_ARCHS", "80-real").write("kernels/a.cu", SAXPY);
    let plain = project.build(&fatbins()).products();
    let first = project.build(&guarded());
    assert_eq!(
        (first.ran(Stage::FrontEnd).len(), first.ran(Stage::Guard)),
        (0, vec!["kernels/a.cu sm_80".to_owned()])
    );
    assert!(project.build(&guarded()).metadata().steps.is_empty());
    assert!(project.build(&fatbins()).products() == plain);

    // The PTX is the same for a pointer and for a number that is used as one.
    let store = |of: &str| {
        format!(
            "extern \"C\" __global__ void k({of} to) {{ asm(\"st.u32 [%0], 1;\" :: \"l\"(to)); }}"
        )
    };
    for of in ["int*", "unsigned long long"] {
        let warm = project.write("kernels/a.cu", store(of)).build(&guarded());
        assert_eq!(warm.ran(Stage::Guard).len(), 1, "{of}");
        warm.assert_equals(&project.build_uncached(&guarded()), of);
    }
}

#[test]
fn the_originals_are_assembled_once_unless_they_share_a_variable_with_their_twins() {
    let mut project = Project::new();
    project.set("WARPSMITH_ARCHS", "80").write("kernels/a.cu", SAXPY);
    let with_variable = "__device__ int total; __global__ void k(int* in) { total += *in; }";
    project.write("kernels/b.cu", with_variable);
    let plain = project.build(&fatbins());
    let plain = [plain.image(0), plain.image(1)];
    let outcome = project.build(&guarded());
    let [apart, together] = &outcome.metadata().modules[..] else { panic!("two files") };
    assert!(apart.twin_image.is_some() && outcome.image(0) == plain[0]);
    assert!(together.twin_image.is_none() && outcome.image(1) != plain[1]);
    // The machine code and the PTX of a target share one run of the guards.
    assert_eq!(outcome.ran(Stage::Guard).len(), 2);
    assert_eq!(outcome.ran(Stage::Assemble).len(), 2);
}

#[test]
fn a_kernel_is_safe_or_not_whichever_target_is_built() {
    let mut project = Project::new();
    let source = "
        #define GREEDY *to = *(int*)malloc(*to);
        __global__ void never(int* to) { GREEDY }
        __global__ void only_below_90(int* to) {
        #if __CUDA_ARCH__ >= 900
            GREEDY
        #endif
            to[1] = 1;
        }
        __global__ void empty_below_90(int* to) {
        #if __CUDA_ARCH__ >= 900
            GREEDY
        #endif
        }
        #if __CUDA_ARCH__ >= 900
        __global__ void absent_below_90(int* to) { GREEDY }
        __global__ void absent_but_fine(int* to) { *to = 1; }
        #endif";
    project.set("WARPSMITH_UPDATE_SNAPSHOT", "1").write("kernels/a.cu", source);
    let build = guarded().snapshot("k.snapshot").clone();
    let safe_kernels = |outcome: Outcome| {
        let module = &outcome.metadata().modules[0];
        let safe = module.all_kernels().filter(|kernel| module.why_unsafe(kernel).is_none());
        BTreeSet::from_iter(safe.map(|kernel| kernel.name.clone()))
    };
    let expected = BTreeSet::from(["absent_but_fine", "only_below_90"].map(String::from));
    for targets in ["80-real", "80-real;90", "90-real"] {
        let built = project.set("WARPSMITH_ARCHS", targets).build(&build);
        assert_eq!(safe_kernels(built), expected, "{targets}");
    }
    project.unset("WARPSMITH_UPDATE_SNAPSHOT").set("WARPSMITH_CHECK_ONLY", "1");
    assert_eq!(safe_kernels(project.build(&build)), expected, "from the snapshot");
}

#[test]
fn a_linked_file_may_not_replace_the_drivers_printf() {
    let mut project = Project::new();
    project.set("WARPSMITH_ARCHS", "80-real");
    project.write("kernels/a.cu", "#include <cstdio>\n__global__ void k() { printf(\"hello\"); }");
    let build = guarded().device_link(true).clone();
    assert_eq!(project.build(&build).metadata().modules[0].guards.twins.len(), 1);
    project.write(
        "kernels/b.cu",
        "namespace own { extern \"C\" __device__ int vprintf(const char*, void* to) { return **(int**)to = 1; } }",
    );
    assert_mentions(&project.build(&build).error(), &["kernels/b.cu defines `vprintf`", "rename"]);
}

#[test]
fn an_incremental_edit_rewrites_one_part() {
    let mut project = Project::new();
    let source = |first: u32| -> String {
        (0..32)
            .map(|index| {
                format!(
                    "__global__ void k{index}(int* to) {{ *to = {}; }}\n",
                    if index == 0 { first } else { 0 }
                )
            })
            .collect()
    };
    let build = guarded().incremental(true).clone();
    let cold =
        project.set("WARPSMITH_ARCHS", "80-real").write("kernels/a.cu", source(1)).build(&build);
    let edited = project.write("kernels/a.cu", source(2)).build(&build);
    assert_eq!([&cold, &edited].map(|outcome| outcome.ran(Stage::Guard).len()), [4, 1]);
    assert_eq!(edited.metadata().modules[0].guards.twins.len(), 32);
}

#[test]
fn the_variable_guards_any_build_and_warns_of_what_it_cannot() {
    let mut project = Project::new();
    project.write(
        "kernels/a.cu",
        format!("{SAXPY}__global__ void greedy(int* to) {{ *to = *(int*)malloc(*to); }}"),
    );
    let plain = items(&project.build(&ptx()));
    let checked = project.set("WARPSMITH_GUARDS", "1").build(&ptx());
    assert!(holds(&checked.image(0), "N9warpsmith6GuardsE") && items(&checked) == plain);
    assert_eq!(
        checked.warnings(),
        [
            "kernels/a.cu: WARPSMITH_GUARDS does not check greedy, since it calls `malloc`, whose code is not in its file"
        ]
    );
    assert_mentions(
        &project.build(&static_library()).warnings().concat(),
        &["the static library `kernels` is built as usual"],
    );
    assert_mentions(
        &project.set("WARPSMITH_GUARDS", "please").build(&ptx()).error(),
        &["WARPSMITH_GUARDS", "please"],
    );

    let refused = project
        .unset("WARPSMITH_GUARDS")
        .build(static_library().for_files("a.cu", |file| file.guarded(true)));
    assert_mentions(&refused.error(), &["`guarded` applies to the kernels that `launch!` starts"]);
}

#[test]
fn a_snapshot_has_the_scripts_guards_and_not_the_variables() {
    let mut project = Project::new();
    project.write("kernels/a.cu", format!("{SAXPY}__global__ void wary(int** to) {{ **to = 1; }}"));
    project.write("kernels/b.cu", "__global__ void other(int* to) { *to = 1; }");
    let build = guarded()
        .line_info(true)
        .for_files("b.cu", |file| file.guarded(false))
        .snapshot("k.snapshot")
        .clone();
    let real = items(&project.set("WARPSMITH_UPDATE_SNAPSHOT", "1").build(&build));
    assert_eq!(real.matches("__ws::Guarded").count(), 1);
    let stored = fs::read(project.root.join("k.snapshot")).unwrap();
    project.set("WARPSMITH_GUARDS", "1").build(&build).metadata();
    assert!(fs::read(project.root.join("k.snapshot")).unwrap() == stored);

    project.unset("WARPSMITH_UPDATE_SNAPSHOT").set("WARPSMITH_CHECK_ONLY", "1");
    assert_eq!(items(&project.build(&build)), real);
    assert_mentions(
        &project.build(build.clone().guarded(false)).warnings().concat(),
        &["is stale"],
    );
}

mod each_toolkit {
    use super::*;

    #[test]
    fn every_ordinary_kernel_gets_a_twin_and_keeps_its_own_code() {
        let newest = crate::support::toolkit().capabilities().last().unwrap().number().min(120);
        let mut build = Build::new();
        for file in ["buffers", "spaces", "tensor"] {
            build.file(format!("{}/../tests/guards/kernels/{file}.cu", env!("CARGO_MANIFEST_DIR")));
        }
        let mut project = Project::new();
        project.set("WARPSMITH_ARCHS", format!("{newest}-real"));
        let code = |outcome: &Outcome| {
            let mut kernels = Vec::new();
            for module in &outcome.metadata().modules {
                for image in module.image.iter().chain(&module.twin_image) {
                    kernels.extend(kernels_in(&outcome.file(&image.name)));
                }
            }
            kernels
        };
        let plain = code(&project.build(build.flag(UNCOMPRESSED)));
        let outcome = project.build(build.guarded(true));
        for module in &outcome.metadata().modules {
            assert_eq!(
                Vec::from_iter(
                    module.kernels.iter().filter_map(|kernel| module.why_unsafe(kernel))
                ),
                [""; 0]
            );
        }
        let (twins, originals): (Vec<_>, Vec<_>) =
            code(&outcome).into_iter().partition(|(name, _)| name.ends_with(SUFFIX));
        let unlike: Vec<_> = plain
            .iter()
            .filter(|kernel| !originals.contains(kernel))
            .map(|(name, _)| name)
            .collect();
        assert_eq!((twins.len(), unlike), (plain.len(), Vec::new()));
        assert_eq!(outcome.warnings(), [""; 0]);
    }
}
