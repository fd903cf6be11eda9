//! A build for the emulator has the bindings that its GPU would get, and images with PTX for it.

use crate::support::{Outcome, Project, SAXPY, assert_mentions};
use warpsmith_build::{Build, Output};

const VARIABLE: &str = "WARPSMITH_EMULATED_GPU";

/// A crate with one kernel, and a build whose fat binaries can be searched as text.
fn saxpy() -> (Project, Build) {
    let mut project = Project::new();
    project.unset("WARPSMITH_ARCHS").write("k.cu", SAXPY);
    let mut build = Build::new();
    build.file("k.cu").flag("-Xfatbin=-compress=false");
    (project, build)
}

/// The targets of the PTX texts in an image. Each must have source lines.
fn ptx_targets(image: &[u8]) -> Vec<String> {
    let mut targets = Vec::new();
    for text in String::from_utf8_lossy(image).split("\n.target ").skip(1) {
        assert!(text.contains("k.cu\"") && text.contains(".loc"), "{text}");
        targets.extend(text.lines().next().map(str::to_owned));
    }
    targets.sort();
    targets
}

fn bindings(outcome: &Outcome) -> String {
    String::from_utf8(outcome.file("bindings.rs")).unwrap()
}

#[test]
fn the_emulated_gpu_takes_the_place_of_the_installed_ones() {
    let (mut project, mut build) = saxpy();
    project.set(VARIABLE, "89");
    for outcome in [project.build(&build), project.build(build.archs("native"))] {
        let codes: Vec<_> = outcome.metadata().codes.iter().map(ToString::to_string).collect();
        assert_eq!(codes, ["sm_89", "compute_89"]);
        assert_eq!(ptx_targets(&outcome.image(0)), ["sm_89"]);
        assert_eq!(outcome.warnings(), [""; 0]);
    }
    project.set(VARIABLE, "H100");
    assert_mentions(&project.build(&build).error(), &[VARIABLE, "such as 90"]);
}

#[test]
fn pinned_targets_keep_their_bindings_and_gain_the_ptx_of_the_code_that_would_run() {
    for (list, gpu, expected) in [
        ("80;90", "86", &["sm_80", "sm_90"][..]),
        ("90a", "90", &["sm_90a"]),
        // A real GPU would find no code in this image, and so must the emulator.
        ("80-real", "90", &[]),
    ] {
        let (mut project, mut build) = saxpy();
        let ordinary = bindings(&project.build(build.archs(list)));
        let emulated = project.set(VARIABLE, gpu).build(&build);
        assert_eq!(bindings(&emulated), ordinary, "{list}");
        assert_eq!(ptx_targets(&emulated.image(0)), expected, "{list}");
    }
}

#[test]
fn a_linked_image_gets_one_ptx_and_a_static_library_a_warning() {
    let (mut project, mut build) = saxpy();
    project.set(VARIABLE, "90").write("other.cu", "__device__ int bonus = 100;");
    let image = project.build(build.file("other.cu").device_link(true)).image(0);
    assert_eq!(ptx_targets(&image), ["sm_90"]);

    let library = project.build(build.device_link(false).output(Output::StaticLib));
    assert_mentions(&library.warnings().join("\n"), &["static library", "emulator will refuse"]);
}
