//! Nix keeps each part of a toolkit in a package of its own, and tells nvcc or the host compiler
//! where the others are. A build works wherever plain nvcc does.

use crate::support::{Project, assert_mentions, toolkit};
use std::fs;
use std::path::Path;
use warpsmith_build::internal::Line;
use warpsmith_build::{Build, Output};

const PROFILE: &str = "TOP = $(_HERE_)/..\nCICC_PATH = $(TOP)/nvvm/bin\n\
    NVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice\nPATH += $(CICC_PATH):$(_HERE_):\n\
    INCLUDES += \"-I$(TOP)/include\" $(_SPACE_)\n";
const SOURCE: &str = "__global__ void k(float* x) { *x = 1; }\n\
    extern \"C\" void run(float* x) { k<<<1, 1>>>(x); }";

/// Spreads the real toolkit over the packages `nvcc`, `crt` and `cudart` in the folder `store`.
fn with_split_toolkit() -> Project {
    let mut project = Project::new();
    let store = project.outside("store");
    let link_all = |from: &Path, package: &dyn Fn(&str) -> Option<&'static str>| {
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap();
            if let Some(folder) = package(&name) {
                project.link(store.join(folder).join(name), entry.path());
            }
        }
    };
    let (nvcc, headers) = (toolkit().nvcc(), toolkit().include_dir());
    link_all(nvcc.parent().unwrap(), &|name| (!name.starts_with("nvcc")).then_some("nvcc/bin"));
    link_all(headers, &|name| match name {
        "fatbinary_section.h" => Some("nvcc/include"),
        "crt" => Some("crt/include"),
        _ => Some("cudart/include"),
    });
    let libraries = ["lib64", "lib"].map(|name| headers.with_file_name(name));
    let libraries = libraries.iter().find(|folder| folder.is_dir()).unwrap();
    link_all(libraries, &|_| Some("cudart/libraries"));
    project.link(store.join("nvcc/nvvm"), nvcc.with_file_name("../nvvm"));
    project.write(store.join("nvcc/bin/nvcc.profile"), PROFILE);
    // A link would be followed to the whole toolkit. A child process copies the program, so that no
    // other test's fork can hold it open.
    let copy = store.join("nvcc/bin/nvcc");
    assert!(std::process::Command::new("cp").arg(nvcc).arg(&copy).status().unwrap().success());
    project.set("NVCC", copy);
    project
}

mod each_toolkit {
    use super::*;

    #[test]
    fn the_variables_of_nvcc_may_supply_the_runtime() {
        let mut project = with_split_toolkit();
        let error = project.find_toolkit().unwrap_err().to_string();
        assert_mentions(&error, &["partial install", "NVCC_PREPEND_FLAGS"]);

        let store = project.outside("store").display().to_string();
        project.set(
            "NVCC_PREPEND_FLAGS",
            format!(
                "-I{store}/cudart/include -isystem {store}/crt/include -L{store}/cudart/libraries"
            ),
        );
        let fatbin = project.compile(SOURCE, &mut Build::new());
        assert_eq!((fatbin.constants(), fatbin.warnings()), (vec!["k::k".into()], vec![]));

        let library =
            project.compile(SOURCE, Build::new().output(Output::StaticLib).device_link(true));
        assert_mentions(&library.bindings(), &["pub fn run("]);
        assert!(library.lines.contains(&Line::LinkSearch(format!("{store}/cudart/libraries"))));
    }
}

/// Nix's compiler and linker are scripts that add the flags in their own variables.
#[test]
fn the_host_compiler_may_supply_the_runtime() {
    let mut project = with_split_toolkit();
    let store = project.outside("store").display().to_string();
    project.script("bin/gcc", "exec /usr/bin/gcc $NIX_CFLAGS_COMPILE \"$@\"");
    project
        .set("NIX_CFLAGS_COMPILE", format!("-isystem {store}/cudart/include"))
        .set("CPATH", format!("{store}/crt/include"))
        .set("NIX_LDFLAGS", format!("-rpath /nowhere -L{store}/cudart/libraries"));
    let library = project.compile(SOURCE, Build::new().output(Output::StaticLib));
    assert_mentions(&library.bindings(), &["pub fn run("]);
    assert!(library.lines.contains(&Line::LinkSearch(format!("{store}/cudart/libraries"))));
}
