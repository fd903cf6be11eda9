//! A committed snapshot gives the bindings without a toolkit, in each of its formats, and one that
//! is stale or damaged is reported.

use crate::support::{Outcome, Project, assert_mentions, toolkit};
use std::fs;
use warpsmith_build::internal::Line;
use warpsmith_build::{Build, ErrorKind, Origin, Output};

/// A snapshot in version 1. It stands for the files that users have committed, so it must never be
/// regenerated.
const VERSION_1: &str = include_str!("fixtures/version-1.snapshot");
const FILE: &str = "kernels.snapshot";
const HEADER: &str = "#define BLOCK 256\nstruct Pair { int a, b; };\n";
const SOURCE: &str = "#include \"block.cuh\"\n__constant__ float scale[2];\n\
    extern \"C\" __global__ void __launch_bounds__(BLOCK) saxpy(int n, const float* x, float* y) {}\n\
    namespace ns { template <class T> __global__ void fill(T* out, Pair) {} }\n";

fn build() -> Build {
    let mut build = Build::new();
    build.dir("kernels").define("UNUSED", "1").instantiate_as("ns::fill<double>", "fill_f64");
    build.snapshot(FILE).clone()
}

fn with_sources(project: Project) -> Project {
    project.write("kernels/blas.cu", SOURCE).write("kernels/block.cuh", HEADER);
    project
}

/// Adds the sources, and their snapshot in version 1.
fn committed(project: Project) -> Project {
    project.write(FILE, VERSION_1);
    with_sources(project)
}

/// The warning that the snapshot is stale, if a successful build gave one.
fn staleness(outcome: &Outcome) -> Option<&str> {
    outcome.metadata();
    outcome.warnings().into_iter().find(|warning| warning.contains("stale"))
}

#[test]
fn version_1_gives_bindings_without_images() {
    let project = committed(Project::bare());
    let outcome = project.build(&build());
    assert_eq!(outcome.constants(), ["blas::ns::fill_f64", "blas::saxpy", "blas::scale"]);
    let typed = "saxpy: __ws::Kernel<(i32, *const f32, *mut f32, )>";
    assert_mentions(&outcome.bindings(), &[typed, "| sm_80 | 256 |", "Image::missing"]);
    assert!(outcome.metadata().modules[0].is_strict);
    assert_eq!(outcome.warnings().len(), 1, "{:?}", outcome.warnings());
    assert_mentions(outcome.warnings()[0], &["no CUDA toolkit was found", "cannot run"]);
}

#[test]
fn an_old_format_is_stale_where_a_toolkit_gives_more_types() {
    let project = committed(Project::new());
    assert_mentions(
        staleness(&project.build(&build())).unwrap(),
        &["the types in kernels/blas.cu", "UPDATE_SNAPSHOT"],
    );
}

#[test]
fn a_snapshot_is_written_only_on_request_and_gives_the_same_items() {
    let mut project = with_sources(Project::new());
    let real = project.build(&build());
    assert_mentions(&real.warnings().concat(), &[FILE, "WARPSMITH_UPDATE_SNAPSHOT=1"]);
    assert!(!project.root.join(FILE).exists());
    let public =
        |outcome: &Outcome| outcome.bindings().split_once("pub fn load_all").unwrap().1.to_owned();
    let of_real = public(&real);

    assert_eq!(project.set("WARPSMITH_UPDATE_SNAPSHOT", "1").build(&build()).warnings(), [""; 0]);
    let written = fs::read_to_string(project.root.join(FILE)).unwrap();
    assert!(
        !written.contains(project.sandbox.path().to_str().unwrap()) && !written.contains("/usr/")
    );

    project.unset("WARPSMITH_UPDATE_SNAPSHOT").set("WARPSMITH_CHECK_ONLY", "1");
    assert_eq!(public(&project.build(&build())), of_real);
}

#[test]
fn version_2_carries_types_constants_needs_comments_and_host_functions() {
    let source = "/// Of a struct.\nstruct P { enum class E : short { A = -1 } e; float4 v[2]; const P* next; cudaTextureObject_t t; union { int i; } u; };\n\
                  constexpr float F = 1.5f;\n__constant__ P table[2];\n\
                  __global__ void k(P p, int n) { extern __shared__ int s[]; s[n] = 1; }\n\
                  /// Of a function.\nextern \"C\" size_t run(P* p, int, cudaStream_t stream) { return 0; }";
    for (output, fixture) in [
        (Output::Fatbin, include_str!("fixtures/version-2.snapshot")),
        (Output::StaticLib, include_str!("fixtures/version-2-library.snapshot")),
    ] {
        let mut build = Build::new();
        build
            .dir("kernels")
            .output(output)
            .constant("F")
            .constant_as("sizeof(P)", "SIZE")
            .snapshot(FILE);
        let mut project = Project::new();
        project.set("WARPSMITH_UPDATE_SNAPSHOT", "1").write("kernels/k.cu", source);
        let mut modules = project.build(&build).metadata().modules.clone();
        modules[0].image = None;
        let stored = project
            .unset("WARPSMITH_UPDATE_SNAPSHOT")
            .set("WARPSMITH_CHECK_ONLY", "1")
            .build(&build);
        assert_eq!(stored.metadata().modules, modules);

        // The fixtures stand for the files that users have committed, so they must never be
        // regenerated.
        let committed = project.write(FILE, fixture).build(&build);
        assert_eq!(staleness(&committed), None);
        let [old, new] = [&committed.metadata().modules[0], &modules[0]];
        assert_eq!(
            (&old.types, &old.constants, &old.functions, &old.docs),
            (&new.types, &new.constants, &new.functions, &new.docs)
        );
        let of_output = match output {
            Output::Fatbin => [
                "k: __ws::Kernel<(__ws_tables::type0::P, i32, )>",
                "table: __ws::Variable<__ws_tables::type0::P>",
            ],
            _ => [
                "pub fn run(p: *mut __ws_tables::type0::P, argument2: i32, stream: __ws::CUstream) -> usize;",
                "Library::MISSING",
            ],
        };
        assert_mentions(
            &committed.bindings(),
            &[&of_output[..], &["Of a struct.", "pub const SIZE: usize = 80;"]].concat(),
        );

        // The script decides what is strict, and that makes no snapshot stale.
        assert!(committed.metadata().modules[0].is_strict);
        for is_strict in [true, false] {
            let outcome = project.build(build.for_files("k.cu", |file| file.strict(is_strict)));
            assert_eq!(staleness(&outcome), None);
            assert_eq!(outcome.metadata().modules[0].is_strict, is_strict);
        }
        assert!(staleness(&project.build(build.define("NEW", None))).is_some());
    }
}

#[test]
fn docs_rs_and_check_only_run_no_tool() {
    for (variable, reason) in
        [("DOCS_RS", "this is docs.rs"), ("WARPSMITH_CHECK_ONLY", "WARPSMITH_CHECK_ONLY is set")]
    {
        let mut project = committed(Project::new());
        let mark = project.outside("ran");
        project.intercept_nvcc(&format!(": >'{}'", mark.display())).set(variable, "1");
        let outcome = project.build(&build());
        assert_mentions(&outcome.warnings().concat(), &[reason, "cannot run"]);
        let targets = project.choose_for(&build()).result.unwrap();
        assert_eq!(
            (targets.to_string().as_str(), targets.origin()),
            ("sm_80, compute_80", Origin::Snapshot)
        );
        assert!(!mark.exists());
    }
}

#[test]
fn the_real_build_takes_over_once_nvcc_appears() {
    let mut project = committed(Project::bare());
    let without = project.build(&build());
    assert_mentions(&without.bindings(), &["Image::missing"]);
    let watched = without.lines.iter().filter_map(|line| match line {
        Line::WatchPath(folder) => fs::read_dir(folder).ok(),
        _ => None,
    });
    let mut awaited = watched.flatten().filter_map(|link| fs::read_link(link.unwrap().path()).ok());
    assert!(awaited.any(|path| path == project.outside("bin/nvcc")));

    project.link("../bin/nvcc", toolkit().nvcc());
    let path = format!("{}:/usr/bin:/bin", project.outside("bin").display());
    let real = project.set("PATH", path).set("WARPSMITH_ARCHS", "86").build(&build());
    assert_mentions(&real.bindings(), &["Image::fatbin"]);
    // The snapshot is stale because version 1 cannot store the fields of `Pair`.
    assert_eq!(real.warnings(), [staleness(&real).unwrap()]);
}

#[test]
fn a_wrong_toolkit_or_an_update_is_not_covered_up() {
    let mut project = committed(Project::bare());
    let updating = project.set("WARPSMITH_UPDATE_SNAPSHOT", "1").build(&build());
    assert_eq!(updating.result.unwrap_err().kind(), ErrorKind::NoToolkit);
    let misled =
        project.unset("WARPSMITH_UPDATE_SNAPSHOT").set("CUDA_HOME", "nowhere").build(&build());
    assert_eq!(misled.result.unwrap_err().kind(), ErrorKind::Toolkit);
}

#[test]
fn a_stale_snapshot_is_reported_with_and_without_a_toolkit() {
    for project in [Project::bare(), Project::new()].map(committed) {
        project.write("kernels/block.cuh", HEADER.replace("256", "128"));
        let outcome = project.build(&build());
        assert_mentions(
            staleness(&outcome).unwrap(),
            &["kernels/block.cuh has changed", "UPDATE_SNAPSHOT"],
        );
        assert_eq!(fs::read_to_string(project.root.join(FILE)).unwrap(), VERSION_1);
    }
    let project = committed(Project::bare());
    assert!(staleness(&project.build(build().define("NEW", None))).is_some());
    assert!(staleness(&project.write("kernels/new.cu", "").build(&build())).is_some());
}

#[test]
fn a_checkout_on_windows_or_an_editor_does_no_harm() {
    let project = committed(Project::bare());
    let clean = project.build(&build());
    project.write("kernels/blas.cu", SOURCE.replace('\n', "\r\n"));
    for saved in [
        format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n")),
        VERSION_1.replace('\n', " \t\n\n"),
        VERSION_1.trim_end().to_owned(),
    ] {
        let outcome = project.write(FILE, saved).build(&build());
        assert_eq!(outcome.metadata(), clean.metadata());
        assert_eq!(staleness(&outcome), None);
    }
}

#[test]
fn a_snapshot_that_cannot_be_read_says_why() {
    let project = with_sources(Project::bare());
    assert_mentions(
        &project.build(&build()).error(),
        &["cannot read the snapshot", "UPDATE_SNAPSHOT"],
    );
    let edited = |from, to| VERSION_1.replacen(from, to, 1).into_bytes();
    for (saved, why) in [
        (edited("\t1\n", "\t5\n"), "format 5, which needs a newer warpsmith"),
        (edited("\t", "    "), "a tab and a version"),
        (edited("input", "<<<<<<< HEAD\ninput"), "line 3 is damaged"),
        (edited("\nend\n", "\n"), "cut short"),
        (VERSION_1.repeat(2).into_bytes(), "is damaged"),
        (VERSION_1.encode_utf16().flat_map(u16::to_le_bytes).collect(), "UTF-16"),
    ] {
        assert_mentions(
            &project.write(FILE, saved).build(&build()).error(),
            &[FILE, why, "UPDATE_SNAPSHOT"],
        );
    }
}

#[test]
fn an_update_spares_other_files_and_downloaded_crates() {
    let mut project = with_sources(Project::new());
    project.set("WARPSMITH_UPDATE_SNAPSHOT", "1");
    assert_mentions(
        &project.build(build().snapshot("kernels/blas.cu")).error(),
        &["is no snapshot"],
    );
    assert_eq!(fs::read_to_string(project.root.join("kernels/blas.cu")).unwrap(), SOURCE);

    project.write("Cargo.toml.orig", "").write(".cargo-ok", "").build(&build()).metadata();
    assert!(!project.root.join(FILE).exists());
}

#[test]
fn an_environment_inside_the_crate_stays_out_of_the_snapshot() {
    let mut project = Project::new();
    project.set("WARPSMITH_UPDATE_SNAPSHOT", "1");
    project.write(".venv/pyvenv.cfg", "").write(".venv/include/tool.h", "");
    let build = &mut Build::new();
    project
        .compile("#include <tool.h>\n", build.include(".venv/include").snapshot(FILE))
        .metadata();
    let written = fs::read_to_string(project.root.join(FILE)).unwrap();
    let inputs =
        written.lines().filter_map(|line| line.strip_prefix("input\t")?.split('\t').next());
    assert_eq!(inputs.collect::<Vec<_>>(), ["k.cu"]);
}
