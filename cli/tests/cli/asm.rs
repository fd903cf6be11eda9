//! `asm --ptx` shows a kernel's PTX with its source lines and its instruction mix. Machine code
//! needs nvdisasm, so its tests are in `full_toolkit`.

use crate::support::{Exits, Home, PROGRAM, fixture};
use crate::test_crate::{for_cargo, write_crate, write_script};
use std::process::Command;

fn asm(home: &Home, arguments: &str) -> Command {
    std::fs::copy(fixture("mixed.cu"), home.path("mixed.cu")).unwrap();
    let mut command = home.with_toolkit(&["asm", "--ptx"]);
    command.args(arguments.split_whitespace()).env("WARPSMITH_ARCHS", "80");
    command
}

#[test]
fn ptx_has_source_lines_callees_and_the_mix() {
    let home = Home::new();
    let shown = asm(&home, "mixed.cu -k mixed").exits(0);
    shown.prints("in mixed.cu, as compute_80").prints("mixed.cu:9 __syncthreads();\n bar.sync 0;");
    shown.prints("mixed.cu:3 __device__ __noinline__").omits("product");
    shown
        .prints("global loads 2 1 of 8 bits, 1 of 128 bits\n")
        .prints("shared stores 1 1 of 32 bits\n");
    shown.prints("FP32 2\n FP64 1\n").prints("tensor 0\n barriers 1\n");

    // What is inlined from the toolkit is shown at the line that calls it.
    let json = asm(&home, "mixed.cu -k prod --json").exits(0).json();
    let lines = json["lines"].as_array().unwrap();
    assert!(lines.iter().all(|line| line["kind"] != "source" || line["file"] == "mixed.cu"));
    let mut kinds = json["mix"]["kinds"].as_array().unwrap().iter();
    assert_eq!(kinds.find(|row| row["kind"] == "tensor").unwrap()["count"], 1);
}

#[test]
fn neither_a_name_like_an_opcode_nor_an_accent_misleads_it() {
    let home = Home::new();
    let source = "extern \"C\" __device__ __noinline__ double wide(double x) { return x * x; }\n\
        extern \"C\" __global__ void add(double* x) { *x = wide(*x); }\n\
        extern \"C\" __global__ void scale(float* x) { x[threadIdx.x] *= 3; }\n";
    home.write("josé/k.cu", source);
    let shown = asm(&home, "josé/k.cu -k scale").exits(0);
    shown.prints("mul.wide").prints("FP64 0").prints("josé/k.cu:3 extern");
}

#[test]
fn each_packing_and_suffix_is_found() {
    let home = Home::new();
    let plain = asm(&home, "mixed.cu -k mixed").exits(0).stdout;
    for packing in ["--no-compress", "-Xfatbin=-compress-all"] {
        assert_eq!(asm(&home, &format!("mixed.cu -k mixed -- {packing}")).exits(0).stdout, plain);
    }
    let both = "mixed.cu -k product --archs compute_90,compute_90a --target";
    asm(&home, &format!("{both} 90")).exits(0).omits("wgmma.fence.sync.aligned;\n");
    let specific = asm(&home, &format!("{both} 90a")).exits(0);
    specific.prints("{\n .reg .b32 own;\n").prints("}\n wgmma.fence.sync.aligned;\n");
}

#[test]
fn what_cannot_be_shown_is_explained() {
    let home = Home::new();
    for (arguments, cause) in [
        ("kernels.cu -k sax", "`sax` matches 2 kernels:\n  saxpy(int n"),
        ("kernels.cu -k gemm", "there are: hungry, saxpy, saxpy_tiled"),
        ("kernels.cu -k saxpy --archs 80 --target 90", "saxpy has code only for sm_80, compute_80"),
        ("kernels.cu -k saxpy --device-link", "device-linked, which leaves no PTX"),
        ("kernels.cu -k saxpy -p solver", "cannot be used with"),
    ] {
        asm(&home, arguments).exits(2).tells(cause);
    }
    asm(&home, "kernels.cu -k saxpy --guarded")
        .exits(0)
        .prints(".entry _Z5saxpyN9warpsmith6GuardsE(");
}

#[test]
fn a_crate_is_compiled_again_for_what_its_build_lacks() {
    let home = Home::new();
    let _lock = write_crate(&home);
    let asm = |arguments: &str| {
        let mut command = Command::new(PROGRAM);
        command
            .args(["asm", "-F", "gpu", "--ptx", "-k", "saxpy"])
            .args(arguments.split_whitespace());
        for_cargo(command.args(["--", "--offline"]).env("WARPSMITH_ARCHS", "75;80"), &home);
        command
    };
    let built = asm("--target 80").exits(0);
    built.prints("as compute_80").prints("fma.rn.f32").tells("`.line_info(true)`");
    assert!(!built.stderr.contains("compiled for that now"));
    asm("--target 75").exits(0).prints("as compute_75").tells("compiled for that now");
    asm("--target 89").exits(0).prints("as compute_89");
    asm("--guarded").exits(2).tells("its build lacks `.guarded(true)`");
    for output in ["StaticLib", "Ptx"] {
        write_script(&home, "other", output);
        asm("--target 80").exits(0).prints("as compute_80").prints("global loads 2 2 of 32 bits");
    }
}
