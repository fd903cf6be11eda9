//! `report` on `.cu` files gives each kernel's figures, and filters, sorts and abbreviates them.

use crate::support::{Exits, Home, each};
use serde_json::{Value, json};

/// Macros that make `hungry` spill and lower the occupancy of `saxpy_tiled`.
const WORSE: &str = "-DBLOCKS_WANTED=8 -DTILE_FLOATS=12000";

fn figures(home: &Home, arguments: &str) -> Value {
    home.report(arguments).arg("--json").exits(0).json()["kernels"][0]["targets"][0].take()
}

#[test]
fn it_shows_each_kernel_with_images_and_times() {
    let home = Home::new();
    home.report(WORSE)
        .exits(0)
        .prints("3 kernels in 1 file, for sm_80")
        .prints("1 with spills, 1 below 50% occupancy")
        .prints("saxpy(int n, float a, const float* x, float* y) kernels.cu\n")
        .prints(" 0 B 0 B 256 256 100% nothing\n")
        // 164 KiB hold three blocks of 48000 + 1024 bytes: 12 of 64 warps.
        .prints(" 0 B 46.9 KiB 128 128 19% shared memory\n")
        .prints("KiB kernels.cu sm_80, compute_80\n")
        .prints("by stage: ");
    home.report(WORSE).exits(0).prints("no compiler ran");
}

#[test]
fn occupancy_is_for_the_launch_that_is_asked_about() {
    let home = Home::new();
    for (launch, warps, limit) in [
        ("--block 32", 32, "blocks"),
        ("--block 512", 0, "launch bounds"),
        ("--dynamic-shared 100000", 8, "shared memory"),
        ("--dynamic-shared 4000000000", 0, "shared memory"),
    ] {
        let at = figures(&home, &format!("-k saxpy {launch}"))["occupancy"].take();
        assert_eq!(json!([at["warps"], at["limited_by"]]), json!([warps, limit]), "{launch}");
    }
}

#[test]
fn one_kernel_gets_a_chart() {
    let home = Home::new();
    home.report("-k saxpy")
        .exits(0)
        .prints("Occupancy by block size on sm_80\n 100% │ █ ▇ █ ▄ ▄ ▇ █\n")
        .prints("peak: 100% at 64, 128, 256 threads");
    assert_eq!(figures(&home, "-k saxpy")["by_block"].as_array().unwrap().len(), 256 / 32);
    home.report("-k sax").exits(0).omits("by block size");
}

#[test]
fn kernels_are_filtered_and_sorted() {
    let home = Home::new();
    for (arguments, expected) in [
        ("", &["hungry", "saxpy_tiled", "saxpy"][..]),
        ("--sort name", &["hungry", "saxpy", "saxpy_tiled"]),
        ("--sort occupancy --limit 1", &["saxpy_tiled"]),
        ("--sort shared --limit 1", &["saxpy_tiled"]),
        ("--sort registers --limit 1", &["hungry"]),
        ("--spills", &["hungry"]),
        ("--below 50%", &["saxpy_tiled"]),
        ("-k saxpy", &["saxpy"]),
        ("-k SAX", &["saxpy_tiled", "saxpy"]),
        ("-k *y --source kernels", &["hungry", "saxpy"]),
    ] {
        let report = home.report(&format!("{WORSE} --json {arguments}")).exits(0).json();
        assert_eq!(each(&report["kernels"], "name"), expected, "{arguments}");
    }
    home.report(&format!("{WORSE} -k saxpi")).exits(2).tells("hungry, saxpy, saxpy_tiled");
    home.report(&format!("{WORSE} --target 90")).exits(2).tells("there are sm_80");
}

#[test]
fn many_kernels_stay_readable() {
    let home = Home::new();
    let kernels =
        (0..40).map(|index| format!("__global__ void k{index:02}(int* p) {{ *p = 1; }}\n"));
    home.write("kernels.cu", kernels.collect::<String>());
    home.report("").exits(0).prints("\n k29 sm_80 ").omits("k30").prints("and 10 more");
    home.report("--all --signatures").exits(0).prints("k39(int* p)");
    assert_eq!(home.report("--json").exits(0).json()["kernels"].as_array().unwrap().len(), 40);
}

#[test]
fn ptx_has_no_figures_and_archs_outranks_the_variable() {
    let home = Home::new();
    let report = home.report("--archs 86,90-virtual -k saxpy --json").exits(0).json();
    assert_eq!(each(&report["kernels"][0]["targets"], "target"), ["sm_86", "compute_90"]);
    home.report("--archs 86,90-virtual --target 90")
        .exits(0)
        .prints("compute_90 ? ? ? ? ≤ 256 ? ? ?");
}

#[test]
fn headers_flags_and_instances_reach_the_compiler() {
    let home = Home::new();
    home.write("headers/shape.cuh", "#define THREADS (WARPS * 32)\n");
    let source = "#include <shape.cuh>\n\
        template <typename T> __global__ void __launch_bounds__(THREADS) fill(T* out) { *out = 1; }";
    home.write("kernels.cu", source);
    home.report("-I headers --instantiate fill<float> -- -DWARPS=3")
        .exits(0)
        .prints("fill<float>(float* out)")
        .prints(" 96 64 100%");
    home.report("-I headers -D WARPS=3").exits(0).prints("No kernels").tells("needs --instantiate");
}

#[test]
fn linked_files_share_one_image() {
    let home = Home::new();
    home.write("kernels.cu", "__device__ int one();\n__global__ void call(int* p) { *p = one(); }");
    home.write("library/one.cu", "__device__ int one() { return 1; }");
    let report = home.report("library --device-link --json").exits(0).json();
    let [image] = &report["builds"][0]["images"].as_array().unwrap()[..] else {
        panic!("{report}")
    };
    assert_eq!(image["sources"], json!(["kernels.cu", "library/one.cu"]));
}

#[test]
fn bad_input_is_explained() {
    let home = Home::new();
    for (arguments, cause) in [
        ("saxpy", "use --kernel"),
        ("--archs 8.x", "8.x"),
        ("--archs ,", "names no target"),
        ("--block 0", "--block"),
        ("--below 0.5", "whole number"),
        ("-p other", "cannot be used with"),
        ("-- -arch=sm_80", "use --archs"),
    ] {
        home.report(arguments).exits(2).tells(cause);
    }
    home.bare(&["report", "-D", "IGNORED"]).exits(2).tells("<FILE>");
    home.write("kernels.cu", "__global__ void broken() { missing(); }");
    home.report("").exits(2).tells("kernels.cu:1: ");
}

#[test]
fn it_shows_which_kernels_are_guarded_and_why_others_are_not() {
    let home = Home::new();
    home.report("").exits(0).omits("uard");
    let kernels = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/guards/kernels/types.cu");
    (home.report("--guarded").arg(kernels).exits(0))
        .prints("Guards: 6 of 8 kernels guarded")
        .prints("sm_80 guarded")
        .prints("behind_a_pointer not guarded, since its parameter `rows` holds a pointer");
    let partly = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/launch/other/partly_guarded.cu");
    (home.report("--guarded").arg(partly).exits(0)).prints(
        "guarded_from_hopper not guarded in sm_80, compute_80, since it has a recursive call",
    );
    let guards =
        home.report("--guarded --json -k saxpy").exits(0).json()["kernels"][0]["guards"].take();
    assert_eq!(
        json!([guards["guarded"], guards["reason"], guards["targets"][0]["largest_block"]]),
        json!([true, null, 256])
    );
}

const STACKS: &str = r#"
__device__ __noinline__ int leaf(int n) { return n * 3; }
__device__ int odd(int* x, int n);
__device__ __noinline__ int even(int* x, int n) { return n ? odd(x, n - 1) * x[n] + odd(x, n / 2) : 1; }
__device__ __noinline__ int odd(int* x, int n) { return n ? even(x, n - 1) * x[n] + leaf(n) : 0; }
__device__ int (*chosen)(int) = leaf;
extern "C" {
__global__ void calls(int* x) { x[0] = leaf(x[1]) + leaf(x[2]); printf("%d", x[0]); }
__global__ void indexed(int* x) { int own[64] = {}; for (int i = 0; i < x[0]; i++) own[x[i]]++; x[0] = own[x[1]]; }
__global__ void recurses(int* x) { x[0] = even(x, x[1]); }
__global__ void by_pointer(int* x) { x[0] = chosen(x[1]); }
__global__ void allocates(int* x) { volatile int* own = (int*)alloca(x[0]); own[x[1]] = 1; x[0] = own[x[2]]; }
}"#;

#[test]
fn the_stack_is_shown_and_said_to_be_unknown_where_it_is() {
    let home = Home::new();
    home.write("kernels.cu", format!("#include <alloca.h>\n#include <cstdio>{STACKS}"));
    for way in ["", "--device-link", "-- -G"] {
        let report = home.report(&format!("--json --sort name {way}")).exits(0).json();
        let kernels = report["kernels"].as_array().unwrap().iter();
        let open = kernels.filter(|kernel| kernel["targets"][0]["stack_is_open"] == true);
        let open: Vec<_> = open.map(|kernel| kernel["name"].as_str().unwrap()).collect();
        assert_eq!(open, ["allocates", "by_pointer", "recurses"], "{way}");
    }
    home.report("-k indexed").exits(0).prints("0 B 256 B 0 B").prints("local memory").omits("≥");
    home.report("-k recurses").exits(0).prints("≥: unknown, because of recursion");
    let by_stack = home.report("--json --sort stack").exits(0).json();
    assert_eq!(each(&by_stack["kernels"], "name")[3..], ["indexed", "calls"]);
}

#[test]
fn long_names_of_instances_and_overloads_stay_apart() {
    let home = Home::new();
    let mut source = "template <class T, int Head, class Cache, bool Sparse> __global__ void \
        a_rather_long_name_for_an_attention_kernel() {}\n\
        __global__ void fill(int*) {}\n__global__ void fill(float*) {}\n"
        .to_owned();
    for head in 1..=6 {
        for element in ["float", "double"] {
            source += &format!(
                "template __global__ void a_rather_long_name_for_an_attention_kernel<{element}, {head}, unsigned long long, false>();\n"
            );
        }
    }
    home.write("kernels.cu", source);
    let shown = home.report("").exits(0);
    shown
        .prints("kernel<float, 3, …> sm_80")
        .prints("kernel<double, 3, …> sm_80")
        .prints("fill(int*) sm_80");
}
