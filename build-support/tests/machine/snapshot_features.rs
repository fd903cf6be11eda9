//! One snapshot serves a script whose settings follow the crate's Cargo features.

use crate::support::{Outcome, Project, assert_mentions};
use std::{fs, thread};
use warpsmith_base::emit::snapshot::Snapshot;
use warpsmith_base::settings::Settings;
use warpsmith_base::world::{console::Console, environment::Environment, roots::Roots};
use warpsmith_build::{Build, Output};
use warpsmith_model::snapshot::decode_all;

const FILE: &str = "kernels.snapshot";
const SOURCE: &str = "#include <real.h>\nextern \"C\" __global__ void k(real* x) {}\n\
    #ifdef EXTRA\nextern \"C\" __global__ void extra() {}\n#endif\n";

/// Runs the script with these features. `extra` defines a macro, `wide` picks another header, and
/// no other feature matters.
fn run(project: &mut Project, mode: &str, features: &str) -> Outcome {
    let mut build = Build::new();
    build.file("k.cu").output(Output::Ptx).snapshot(FILE);
    build.include(if features.contains("wide") { "wide" } else { "narrow" });
    if features.contains("extra") {
        build.define("EXTRA", None);
    }
    let outcome = project.set("CARGO_CFG_FEATURE", features).set(mode, "1").build(&build);
    project.unset(mode);
    outcome.metadata();
    outcome
}

fn update(project: &mut Project, features: &str) -> String {
    run(project, "WARPSMITH_UPDATE_SNAPSHOT", features).warnings().concat()
}

/// Returns the bindings on docs.rs, and asserts that the snapshot is fresh.
#[track_caller]
fn documented(project: &mut Project, features: &str) -> String {
    let outcome = run(project, "DOCS_RS", features);
    assert!(!outcome.warnings().concat().contains("stale"), "{:?}", outcome.warnings());
    outcome.bindings()
}

fn new_project() -> Project {
    let project = Project::new();
    project.write("k.cu", SOURCE).write("narrow/real.h", "typedef float real;");
    project.write("wide/real.h", "typedef double real;");
    project
}

fn builds_in(project: &Project) -> usize {
    fs::read_to_string(project.root.join(FILE)).unwrap().matches("\nbuild\t").count()
}

#[test]
fn each_set_of_features_gets_its_own_bindings() {
    let project = &mut new_project();
    for features in ["", "extra", "wide", "default,other", "extra"] {
        assert_eq!(update(project, features), "");
    }
    assert_eq!(builds_in(project), 3);
    for (features, has_extra, real) in [
        ("", false, "f32"),
        ("extra", true, "f32"),
        ("wide", false, "f64"),
        ("default,other", false, "f32"),
        // No update was made with these, but their settings are those of one that was.
        ("extra,other", true, "f32"),
        ("other,wide", false, "f64"),
    ] {
        let bindings = documented(project, features);
        assert_eq!(bindings.contains("pub const extra"), has_extra, "{features}");
        assert_mentions(&bindings, &[&format!("Kernel<(*mut {real}, )>")]);
        // A build with a toolkit does not call the snapshot stale either.
        assert_eq!(run(project, "UNUSED", features).warnings(), [""; 0]);
    }
}

#[test]
fn a_set_that_is_missing_or_stale_is_named() {
    let project = &mut new_project();
    update(project, "");
    let missing = run(project, "WARPSMITH_CHECK_ONLY", "extra").warnings().concat();
    assert_mentions(&missing, &["is stale", "with the features `extra`", "UPDATE_SNAPSHOT"]);

    update(project, "extra");
    project.write("k.cu", format!("{SOURCE}// An edit.\n"));
    assert_mentions(&update(project, ""), &["k.cu has changed", "with the features `extra`"]);
    documented(project, "");
    assert_eq!(update(project, "extra"), "");
    assert_eq!(builds_in(project), 2);
}

/// The snapshot records neither the folders for headers nor the headers outside the crate.
#[test]
fn sets_that_differ_only_in_a_foreign_header_keep_their_own_builds() {
    let (project, foreign) = (&mut Project::new(), new_project());
    project.write("k.cu", SOURCE);
    let mut bindings = |mode: &str, features: &str| {
        let mut build = Build::new();
        build.file("k.cu").output(Output::Ptx).snapshot(FILE).include(foreign.root.join(features));
        let outcome = project.set("CARGO_CFG_FEATURE", features).set(mode, "1").build(&build);
        project.unset(mode);
        outcome.bindings()
    };
    bindings("WARPSMITH_UPDATE_SNAPSHOT", "narrow");
    bindings("WARPSMITH_UPDATE_SNAPSHOT", "wide");
    assert_mentions(&bindings("DOCS_RS", "narrow"), &["Kernel<(*mut f32, )>"]);
    assert_mentions(&bindings("DOCS_RS", "wide"), &["Kernel<(*mut f64, )>"]);
}

#[test]
fn replacing_a_damaged_snapshot_names_the_loss_of_other_sets() {
    let project = &mut new_project();
    update(project, "");
    update(project, "extra");
    let text = fs::read_to_string(project.root.join(FILE)).unwrap();
    project.write(FILE, text.replacen("\nbuild\t", "\n<<<<<<< HEAD\nbuild\t", 1));
    assert_mentions(&update(project, ""), &["could not be read", "other sets of features"]);
    assert_eq!(builds_in(project), 1);
}

#[test]
fn the_order_of_updates_does_not_show_in_the_file() {
    let project = &mut new_project();
    let [first, second] = [["extra", "", "other"], ["other", "", "extra"]].map(|order| {
        let _ = fs::remove_file(project.root.join(FILE));
        for features in order {
            update(project, features);
        }
        fs::read_to_string(project.root.join(FILE)).unwrap()
    });
    assert_eq!(first, second);
}

/// Whole builds seldom reach the file at the same moment, so the threads repeat only that last step.
#[test]
fn updates_at_the_same_time_all_reach_the_file() {
    const THREADS: usize = 4;
    const UPDATES: usize = 50;
    let project = &mut new_project();
    let built = run(project, "WARPSMITH_UPDATE_SNAPSHOT", "");
    let settings = Settings { snapshot: Some(FILE.into()), ..Settings::default() };
    let write = |features: String| {
        let mut env = Environment::from_pairs(project.variables.clone());
        env.set("CARGO_CFG_FEATURE", features);
        let (roots, console) = (Roots::new(&env).unwrap(), Console::Captured(Default::default()));
        let snapshot = Snapshot::of(&settings, &roots, &env).unwrap();
        snapshot.write(built.metadata(), &roots, &console).unwrap();
    };
    thread::scope(|scope| {
        for thread in 0..THREADS {
            let write = &write;
            scope.spawn(move || (0..UPDATES).for_each(|index| write(format!("{thread}-{index}"))));
        }
    });
    let entries = decode_all(&fs::read_to_string(project.root.join(FILE)).unwrap()).unwrap();
    assert_eq!(entries[0].feature_sets.len(), 1 + THREADS * UPDATES);
}
