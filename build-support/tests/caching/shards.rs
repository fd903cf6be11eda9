//! Compiling a file in shards of kernels, and after an edit only those that it reaches.

use crate::common::{fatbins, ptx, test_setting};
use crate::machine_code::{UNCOMPRESSED, assert_as_plain_nvcc};
use crate::support::{Outcome, Project, assert_mentions};
use crate::zoo::{self, Zoo};
use warpsmith_build::Build;
use warpsmith_build::internal::metadata::Stage;

pub fn with_jobs(jobs: usize) -> Project {
    let mut project = Project::new();
    project.set("NUM_JOBS", jobs.to_string()).set("WARPSMITH_ARCHS", "80-real");
    project
}

/// With one job and no cache, so that nothing is split.
pub fn build_whole(project: &mut Project, build: &Build) -> Outcome {
    let outcome = project.build_uncached(build.clone().max_jobs(1));
    assert!(outcome.result.is_err() || outcome.shards().is_none());
    outcome
}

#[test]
fn an_edit_recompiles_the_kernels_that_it_reaches() {
    let (mut project, mut zoo) = (with_jobs(1), Zoo::default());
    let first = zoo.write(&project).build(&ptx());
    assert_eq!(first.ran(Stage::FrontEnd), ["kernels/zoo.cu sm_80"]);
    // The places of a row reach different kernels.
    let rows: [&[(&str, usize)]; 6] = [
        &[("body", 1), ("helper", 2), ("template", 2), ("specialization", 2), ("pragma", 1)],
        &[("asm", 1), ("table", 1), ("layout", 1), ("bounds", 1), ("static", 2), ("nan", 1)],
        &[("enumerator", 1), ("string", 1), ("shared", 2), ("added", 1), ("instance", 1)],
        &[("nan", 1), ("bits", 1), ("alias", 1), ("local", 1), ("blocks", 1), ("inlined", 1)],
        &[("method", 1), ("compared", 1), ("deduced", 1)],
        &[("constructor", 2)],
    ];
    for row in rows {
        row.iter().fold(&mut zoo, |zoo, (place, _)| zoo.edit(place));
        let reached: usize = row.iter().map(|(_, kernels)| kernels).sum();
        assert_eq!(zoo.write(&project).build(&ptx()).recompiled(), reached, "{row:?}");
    }
    project.build(&ptx()).assert_equals(&build_whole(&mut project, &ptx()), "after all edits");

    zoo.tail = "int only_on_the_host() { return 1; }".into();
    assert_eq!(zoo.write(&project).build(&ptx()).recompiled(), 0);
    zoo.tail = "#pragma pack(1)\n".into();
    assert_eq!(zoo.write(&project).build(&ptx()).shards(), None, "a pragma may reach any kernel");
}

#[test]
fn an_edit_far_from_a_kernel_reaches_its_cluster() {
    let mut project = with_jobs(1);
    let zoo = |blocks: u32| {
        let tail = format!(
            "constexpr int CLUSTER = {blocks};
__global__ void __cluster_dims__(CLUSTER) clustered(int* x) {{ *x = 1; }}
__global__ void __launch_bounds__(64, 1, {blocks})
bounded(int* x);
__global__ void bounded(int* x) {{ *x = 2; }}"
        );
        Zoo { tail, ..Zoo::default() }
    };
    zoo(2).write(project.set("WARPSMITH_ARCHS", "90-real")).build(&ptx()).metadata();
    let edited = zoo(4).write(&project).build(&ptx());
    assert_eq!(edited.recompiled(), 2);
    assert_mentions(&edited.ptx(0), &[".reqnctapercluster 4, 1, 1", ".maxclusterrank 4"]);
}

#[test]
fn what_cannot_be_split_compiles_whole() {
    let over_budget = format!(
        "__device__ float large(float x) {{ {} return x; }}
__global__ void five(float* x) {{ {} }}",
        "x = sinf(x);".repeat(20),
        "x[1] = large(*x); x++;".repeat(5)
    );
    let cases = [
        ("", Some("-lineinfo")),
        ("__device__ float (*pointer)(float) = rare;", None),
        ("__global__ void indirect(float (*f)(float), float* x) { *x = f(*x); }", None),
        ("__global__ void numbered() { asm volatile(\"label%=:\" ::: \"memory\"); }", None),
        ("__global__ void column(int* x) { *x = __builtin_LINE(); }", None),
        ("int named() asm(\"otherwise\");", None),
        (&*over_budget, None),
    ];
    let project = with_jobs(4);
    for (tail, flag) in cases {
        let zoo = Zoo { tail: tail.into(), ..Zoo::default() };
        let mut build = ptx();
        flag.into_iter().fold(&mut build, Build::flag);
        let outcome = zoo.write(&project).build(&build);
        assert_eq!(outcome.shards(), None, "{tail} {flag:?}");
    }
}

#[test]
fn requested_instances_are_dealt_out_too() {
    let mut build = ptx();
    for index in 10..40 {
        build.instantiate_as(&format!("scaled<float, {index}>"), &format!("scaled_{index}"));
    }
    let mut project = with_jobs(4);
    let outcome = Zoo::default().write(&project).build(&build);
    let shards = outcome.shards().unwrap();
    assert!(shards.iter().all(|kernels| *kernels < 30), "{shards:?}");
    outcome.assert_equals(&build_whole(&mut project, &build), "with instances");
}

/// `cargo xtask test-corpus` sets the variable, to a list of sources.
#[test]
#[ignore = "needs third-party kernels, and long"]
fn corpus_has_the_machine_code_of_plain_nvcc() {
    const FLAGS: [&str; 3] = ["--expt-relaxed-constexpr", "-std=c++17", "-O3"];
    let sources = test_setting("WARPSMITH_TEST_CORPUS").unwrap();
    for source in std::env::split_paths(&sources) {
        let (mut project, mut build) = (with_jobs(4), Build::new());
        FLAGS.iter().fold(build.file(&source).flag(UNCOMPRESSED), Build::flag);
        let outcome = project.set("WARPSMITH_ARCHS", "90-real").build(&build);
        let kernels = assert_as_plain_nvcc(&project, &outcome, &FLAGS);
        println!(
            "{}: {kernels} kernels are the same; shards: {:?}",
            source.display(),
            outcome.shards()
        );
    }
}

mod each_toolkit {
    use super::*;

    #[test]
    fn shards_give_the_bytes_of_a_whole_run_and_the_code_of_plain_nvcc() {
        // The incremental builds' test compares the code for an older target.
        let newest = crate::support::toolkit().capabilities().last().unwrap().number().min(120);
        let build = fatbins().flag(UNCOMPRESSED).clone();
        let mut project = with_jobs(4);
        let outcome = Zoo::default()
            .write(project.set("WARPSMITH_ARCHS", format!("{newest}-real")))
            .build(&build);
        assert!(
            outcome.shards().is_some_and(|shards| shards.len() > 1),
            "{:?}",
            outcome.ran(Stage::FrontEnd)
        );
        outcome.assert_equals(&build_whole(&mut project, &build), &format!("for {newest}"));
        assert_eq!(assert_as_plain_nvcc(&project, &outcome, &[]), 54);
    }

    #[test]
    fn warnings_and_errors_appear_once_and_as_without_shards() {
        let mut project = with_jobs(4);
        let mut zoo = Zoo {
            tail: "__global__ void careless(int* x) { int forgotten; *x = 0; }\n".into(),
            ..Zoo::default()
        };
        let outcome = zoo.write(&project).build(&ptx());
        let line = std::fs::read_to_string(project.root.join(zoo::PATH)).unwrap().lines().count();
        assert_eq!((outcome.shards().is_some(), outcome.warnings().len()), (true, 1));
        assert_mentions(outcome.warnings()[0], &[&format!("kernels/zoo.cu:{line}:"), "forgotten"]);
        assert_eq!(outcome.warnings(), build_whole(&mut project, &ptx()).warnings());
        assert_eq!(zoo.edit("body").write(&project).build(&ptx()).warnings(), outcome.warnings());

        zoo.tail = "__global__ void wrong(int* x) { *x = missing; }\n".into();
        let error = zoo.write(&project).build(&ptx()).error();
        assert_eq!(error.matches(&format!("kernels/zoo.cu:{line}: ")).count(), 1, "{error}");
        assert!(!error.contains("__warpsmith"), "{error}");
    }
}
