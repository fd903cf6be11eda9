//! `compile-commands` gives clangd each file's own flags, and keeps other tools' entries.

use crate::support::{Exits, Home, PROGRAM, each};
use crate::test_crate::{for_cargo, write_crate};
use serde_json::{Value, json};
use std::fs;
use std::path::Path;
use std::process::Command;

fn compile_commands(home: &Home, arguments: &[&str]) -> Command {
    let mut command = Command::new(PROGRAM);
    command.arg("compile-commands").args(arguments).args(["--", "--offline"]);
    command.env("XDG_DATA_HOME", home.path("data")).env("WARPSMITH_ARCHS", "80;90");
    for_cargo(&mut command, home);
    command
}

fn database(home: &Home) -> Value {
    serde_json::from_slice(&fs::read(home.path("compile_commands.json")).unwrap()).unwrap()
}

fn arguments_of(home: &Home, file: &str) -> Vec<String> {
    let database = database(home);
    let is_it = |entry: &&Value| entry["file"] == home.path(file).to_str().unwrap();
    let entry = database.as_array().unwrap().iter().find(is_it).unwrap();
    serde_json::from_value(entry["arguments"].clone()).unwrap()
}

#[track_caller]
fn assert_has(arguments: &[String], expected: &[&str]) {
    for argument in expected {
        assert!(arguments.iter().any(|each| each == argument), "no {argument} in {arguments:?}");
    }
}

const SCRIPT: &str = r#"fn main() {
    warpsmith_build::Build::new().file("kernels.cu").file("hopper.cu").include("my headers")
        .define("TEXT", "\"a, $b\"").flag("-std=c++20")
        .for_files("hopper.cu", |file| file.only_archs("90a").define("OWN", None))
        .compile("first");
}"#;

/// This is one test because each step builds on the target folder that the one before left.
#[test]
fn each_file_gets_its_own_flags_even_while_it_does_not_compile() {
    let home = Home::new();
    compile_commands(&home, &[]).exits(2).tells("run this in a crate");
    let _lock = write_crate(&home);
    compile_commands(&home, &[]).exits(2).tells("turn its features on");

    home.write("build.rs", SCRIPT);
    home.write("my headers/a.h", "");
    home.write("hopper.cu", "__global__ void k() { oops; }");
    compile_commands(&home, &[]).exits(0).prints("wrote 2 commands").tells("hopper.cu line 1");
    let include = format!("-I{}", home.path("my headers").display());
    let plain = arguments_of(&home, "kernels.cu");
    assert_has(&plain, &[&include, "-DTEXT=\"a, $b\"", "-std=c++20", "-D__CUDA_ARCH__=900"]);
    assert!(!plain.contains(&"-DOWN".into()));
    assert!(plain.iter().any(|each| each.ends_with(".h") && Path::new(each).is_file()));

    // Another tool's entries stay, however its file was saved.
    home.write("hopper.cu", "__global__ void k() {}");
    let foreign = json!({ "directory": "/", "file": "other.cpp", "command": "c++ other.cpp" });
    let outdated = json!({ "directory": home.path(""), "file": "./kernels.cu", "command": "nvcc" });
    let gone = json!({ "directory": home.path(""), "file": "gone.cu", "arguments": ["clang++"] });
    let saved = format!("\u{feff}[\r\n{foreign},\r\n{outdated},\r\n{gone}]\r\n");
    home.write("compile_commands.json", saved);
    compile_commands(&home, &["--target", "80"]).exits(0);
    assert_eq!((each(&database(&home), "file").len(), &database(&home)[2]), (3, &foreign));
    assert_has(
        &arguments_of(&home, "kernels.cu"),
        &["-D__CUDA_ARCH__=800", "--cuda-gpu-arch=sm_80"],
    );
    assert_has(&arguments_of(&home, "hopper.cu"), &["-DOWN", "-D__CUDA_ARCH_FEAT_SM90_ALL"]);

    home.write("compile_commands.json", "[{");
    compile_commands(&home, &[]).exits(2).tells("is not a list of commands");
    assert_eq!(fs::read(home.path("compile_commands.json")).unwrap(), b"[{");
}

#[test]
#[ignore = "needs clangd, named in CLANGD"]
fn clangd_finds_no_error_in_the_examples_and_finds_a_real_one() {
    let home = Home::new();
    let _lock = write_crate(&home);
    for example in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples")).unwrap()
    {
        let example = example.unwrap();
        for file in fs::read_dir(example.path().join("kernels")).unwrap().map(Result::unwrap) {
            let name = format!("{}/{}", example.file_name().display(), file.file_name().display());
            home.write(&format!("all/{name}"), fs::read(file.path()).unwrap());
        }
    }
    home.write("all/wrong.cu", "__global__ void k(float* x) { x[threadIdx.w] = 1; }");
    home.write(
        "build.rs",
        r#"fn main() { warpsmith_build::Build::new().dir("all").compile("all") }"#,
    );
    compile_commands(&home, &[]).exits(0);

    let database = database(&home);
    assert!(each(&database, "file").len() > 10);
    for file in each(&database, "file") {
        let mut clangd = Command::new(std::env::var_os("CLANGD").unwrap());
        // clangd would also try its refactorings at each token, and count their failures inside a
        // macro as errors of the file.
        clangd.arg(format!("--check={file}")).arg("--check-locations=false");
        if file.ends_with("wrong.cu") {
            clangd.exits(3).tells("no member named 'w'");
        } else {
            clangd.exits(0).tells("All checks completed, 0 errors");
        }
    }
}
