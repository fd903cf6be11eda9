//! Tests that a large file is optimized in shards, and that an edit optimizes only the shards that
//! it reaches.

use crate::common::{fatbins, ptx, seed, test_setting};
use crate::machine_code::{UNCOMPRESSED, Unlike, assert_as_plain_nvcc, beside_plain_nvcc};
use crate::support::{Outcome, Project, assert_mentions};
use crate::zoo::{self, Zoo};
use warpsmith_build::Build;
use warpsmith_build::internal::metadata::Stage;
use warpsmith_code::ir;

pub fn with_jobs(jobs: usize) -> Project {
    let mut project = Project::new();
    project.set("NUM_JOBS", jobs.to_string()).set("WARPSMITH_ARCHS", "80-real");
    project
}

/// Builds with one job, no cache and no launcher.
pub fn from_nothing(project: &mut Project, build: &Build) -> Outcome {
    let variables = project.variables.clone();
    let outcome = project.unset("WARPSMITH_LAUNCHER").build_uncached(build.clone().max_jobs(1));
    project.variables = variables;
    outcome
}

#[test]
fn an_edit_recompiles_only_the_shards_that_it_reaches() {
    let (mut project, mut zoo) = (with_jobs(2), Zoo::default());
    let first = zoo.write(&project).build(&ptx());
    assert_eq!(first.ran(Stage::FrontEnd), ["kernels/zoo.cu sm_80"], "it is parsed once");
    assert!(first.recompiled() > 20, "{:?}", first.shards());
    // Each edit adds or changes a literal, a declaration, an annotation, a type or a kernel, all of
    // which the parser numbers through the file.
    for place in ["body", "string", "bounds", "layout", "pragma", "added", "enumerator", "method"] {
        assert_eq!(zoo.edit(place).write(&project).build(&ptx()).recompiled(), 1, "{place}");
    }
    project.build(&ptx()).assert_equals(&from_nothing(&mut project, &ptx()), "after all edits");

    zoo.tail = "int only_on_the_host() { return 1; }\n#pragma pack(1)\n".into();
    assert_eq!(zoo.write(&project).build(&ptx()).recompiled(), 0);
    assert_eq!(project.build(ptx().flag("-Xptxas=-O1")).recompiled(), 0, "a flag for another tool");
}

#[test]
fn targets_that_share_a_front_end_share_the_shards_that_no_conditional_reaches() {
    let mut project = with_jobs(2);
    let tail = "__global__ void which(int* x) { *x = __CUDA_ARCH__; }".into();
    Zoo { tail, ..Zoo::default() }.write(&project);
    let one = project.build_uncached(&ptx()).recompiled();
    let both = project.set("WARPSMITH_ARCHS", "80-real;89-real").build(&fatbins());
    assert_eq!(both.recompiled(), one + 1);
}

#[test]
fn requested_instances_are_spread_over_the_shards() {
    let mut build = ptx();
    for index in 10..40 {
        build.instantiate_as(&format!("scaled<float, {index}>"), &format!("scaled_{index}"));
    }
    let project = with_jobs(2);
    let outcome = Zoo::default().write(&project).build(&build);
    assert!(
        outcome.shards().unwrap().iter().all(|kernels| *kernels < 15),
        "{:?}",
        outcome.shards()
    );
    let kernel = outcome.kernel("scaled<float, 39>");
    assert_eq!(kernel.alias.as_deref(), Some("scaled_39"));
    assert_eq!(
        outcome.ptx(0).matches(&format!("[{}_param_1]", kernel.symbol)).count(),
        1,
        "it has code"
    );
}

#[test]
fn copies_of_a_function_that_the_optimizer_made_to_differ_are_all_kept() {
    let project = with_jobs(2);
    let outcome = Zoo::default().write(&project).build(&ptx());
    let text = outcome.ptx(0);
    let copies: Vec<_> =
        text.lines().filter(|line| line.starts_with(".func") && line.contains("apart")).collect();
    assert!(copies.len() == 2 && copies[1].contains("$shard"), "{copies:?}");
    assert_eq!(text.matches(" __version__ = 3;").count(), 1, "a variable that nothing uses stays");
}

#[test]
fn shards_with_the_line_ends_of_windows_are_joined_alike() {
    let mut project = with_jobs(2);
    let expected = Zoo::default().write(&project).build(&ptx()).ptx(0);
    let copy = project.outside("converted.ptx");
    let converting = format!(
        "\"$@\" || exit; [ $2 = -libnvvm ] || exit 0; sed -i 's/$/\\r/' unit.ptx; cp unit.ptx '{}'",
        copy.display()
    );
    let launcher = project.script("bin/launcher", &converting);
    let outcome = project.set("WARPSMITH_LAUNCHER", launcher).build_uncached(&ptx());
    assert_eq!(outcome.why_whole(), None);
    assert!(std::fs::read(copy).unwrap().contains(&b'\r'));
    assert!(outcome.ptx(0) == expected);
}

#[test]
fn damaged_ir_never_makes_the_reader_panic() {
    let mut project = with_jobs(2);
    let copy = project.outside("copy.bc");
    let keeping = format!("\"$@\" || exit; [ $2 != -lgenfe ] || cp unit.bc '{}'", copy.display());
    let launcher = project.script("bin/launcher", &keeping);
    Zoo::default().write(project.set("WARPSMITH_LAUNCHER", launcher)).build(&ptx()).metadata();
    let (whole, mut random) = (std::fs::read(copy).unwrap(), fastrand::Rng::with_seed(seed()));
    let mut refused = 0;
    for _ in 0..1000 {
        let mut damaged = whole.clone();
        // Half of the damage goes to the module's tables at the start, which have the most
        // references.
        let end = if random.bool() { whole.len() / 8 } else { whole.len() };
        damaged[random.usize(..end)] ^= 1 << random.u8(..8);
        let written = ir::read(&damaged).and_then(|module| {
            ir::one_for_each_kernel(&module)
                .iter()
                .try_for_each(|shard| ir::write(&module, shard).map(drop))
        });
        refused += usize::from(written.is_err());
    }
    assert!(refused > 100, "{refused}");
    assert!(
        ir::is_complete(&whole)
            && (0..whole.len() - 4).step_by(64).all(|end| !ir::is_complete(&whole[..end]))
    );
}

/// A shard need not have plain nvcc's code. But a fault in the rewriting of the IR would show as
/// many kernels that differ, or as longer code.
///
/// `cargo xtask test-corpus` sets the variable, to a list of sources.
#[test]
#[ignore = "needs third-party kernels, and long"]
fn corpus_has_the_machine_code_of_plain_nvcc() {
    const FLAGS: [&str; 3] = ["--expt-relaxed-constexpr", "-std=c++17", "-O3"];
    let sources = test_setting("WARPSMITH_TEST_CORPUS").unwrap();
    let (mut all_kernels, mut all_unlike) = (0, 0);
    for source in std::env::split_paths(&sources) {
        let (mut project, mut build) = (with_jobs(4), Build::new());
        FLAGS.iter().fold(build.file(&source).flag(UNCOMPRESSED), Build::flag);
        let outcome = project.set("WARPSMITH_ARCHS", "90-real").build(&build);
        let (kernels, unlike) = beside_plain_nvcc(&project, &outcome, &FLAGS);
        let how = match outcome.why_whole() {
            Some(reason) => format!("whole, since {reason}"),
            None => format!("in {} shards", outcome.recompiled()),
        };
        println!(
            "{}: {} of {kernels} kernels are the same, {how}",
            source.display(),
            kernels - unlike.len()
        );
        for Unlike { kernel, ours, theirs } in &unlike {
            println!("  {kernel} has {ours} instructions, and {theirs} from plain nvcc");
            assert!(*ours <= theirs + theirs / 50);
        }
        (all_kernels, all_unlike) = (all_kernels + kernels, all_unlike + unlike.len());
        assert!(outcome.why_whole().is_none_or(|reason| reason == "it is small"));
    }
    assert!(all_unlike <= 3 + all_kernels / 100, "{all_unlike} of {all_kernels} kernels differ");
}

mod each_toolkit {
    use super::*;

    /// Plain nvcc is the oracle for the rewriting of the IR. It is a fair one only for kernels
    /// whose code does not depend on others, so at first both callers of `power` pass the same
    /// number.
    #[test]
    fn shards_are_in_use_and_give_the_machine_code_of_plain_nvcc() {
        // A toolkit uses another version of LLVM for the targets from 100 on.
        let newest = crate::support::toolkit().capabilities().last().unwrap().number().min(120);
        for target in [80, newest] {
            let mut project = with_jobs(2);
            project.set("WARPSMITH_ARCHS", format!("{target}-real"));
            let outcome = Zoo::default().write(&project).build(fatbins().flag(UNCOMPRESSED));
            assert!(outcome.recompiled() > 20, "{:?}", outcome.shards());
            assert_eq!(assert_as_plain_nvcc(&project, &outcome), 53);
        }
    }

    #[test]
    fn warnings_and_errors_appear_once_and_as_without_shards() {
        let project = with_jobs(2);
        let mut zoo = Zoo {
            tail: "__global__ void careless(int* x) { int forgotten; *x = 0; }\n".into(),
            ..Zoo::default()
        };
        let outcome = zoo.write(&project).build(&ptx());
        let line = std::fs::read_to_string(project.root.join(zoo::PATH)).unwrap().lines().count();
        assert_eq!((outcome.shards().is_some(), outcome.warnings().len()), (true, 1));
        assert_mentions(outcome.warnings()[0], &[&format!("kernels/zoo.cu:{line}:"), "forgotten"]);
        assert_eq!(outcome.warnings(), project.build(ptx().whole_files(true)).warnings());
        assert_eq!(zoo.edit("body").write(&project).build(&ptx()).warnings(), outcome.warnings());

        zoo.tail = "__global__ void wrong(int* x) { *x = missing; }\n".into();
        let error = zoo.write(&project).build(&ptx()).error();
        assert_eq!(error.matches(&format!("kernels/zoo.cu:{line}: ")).count(), 1, "{error}");
        assert!(!error.contains("__ws_"), "{error}");
    }
}
