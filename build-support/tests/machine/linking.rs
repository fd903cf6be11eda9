//! The toolkit's libraries, for a static library. The command line's tests link the real cuBLAS.

use crate::stand_ins::EMPTY_KERNEL;
use crate::support::{Project, assert_mentions};
use warpsmith_build::internal::Line;
use warpsmith_build::{Build, ErrorKind, Output};

fn library() -> Build {
    Build::new().output(Output::StaticLib).clone()
}

#[test]
fn a_library_is_linked_once_after_the_code_that_needs_it() {
    // Every toolkit has these two.
    let project = Project::new();
    let outcome = project.compile(
        EMPTY_KERNEL,
        library().link_library("cudart").link_library("cudadevrt").link_library("cudart"),
    );
    let linked = outcome.lines.iter().filter_map(|line| match line {
        Line::LinkLibrary(library) => Some(library.as_str()),
        _ => None,
    });
    let expected =
        ["static=kernels", "dylib=cudart", "static:-bundle=cudadevrt", "static=cudart_static"];
    assert_eq!(linked.take(4).collect::<Vec<_>>(), expected);
    assert!(outcome.folder.join("libcudart.so").is_file());
}

#[test]
fn one_that_cannot_be_linked_is_refused_with_its_remedy() {
    let project = Project::new();
    for (name, remedy) in [("cublas9", "--with cublas`"), ("z", "cargo:rustc-link-lib=z")] {
        let outcome = project.compile(EMPTY_KERNEL, library().link_library(name));
        assert_mentions(&outcome.error(), &[&format!("has no library \"{name}\""), remedy]);
    }
    let error =
        project.compile(EMPTY_KERNEL, Build::new().link_library("cublas")).result.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Input);
}

#[test]
fn a_flag_for_the_linker_is_never_dropped_in_silence() {
    let project = Project::new();
    let outcome = project.compile(EMPTY_KERNEL, library().flag("-lnothing").flag("-lineinfo"));
    assert_eq!(outcome.warnings(), ["`-lnothing` is left out: the toolkit has no such library"]);
    let outcome = project.compile(EMPTY_KERNEL, Build::new().flag("--library=cublas"));
    assert_eq!(outcome.warnings(), ["`-lcublas` is left out: only a static library is linked"]);
}
