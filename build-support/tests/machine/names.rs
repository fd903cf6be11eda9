//! Every file, namespace and kernel gets a valid Rust name, and a clash of names is reported.

use crate::stand_ins::IDLE_KERNEL;
use crate::support::{Project, assert_mentions};
use warpsmith_build::Build;

#[test]
fn any_file_name_makes_a_module() {
    let project = Project::new();
    for name in ["3d/type", "a\"] } `*é", "nn", "nn/flash-attn.v2"] {
        project.write(format!("kernels/{name}.cu"), IDLE_KERNEL);
    }
    let expected = ["_3d::r#type::k", "a_______u00e9::k", "nn::flash_attn_v2::k", "nn::k"];
    assert_eq!(project.build(Build::new().dir("kernels")).constants(), expected);
}

#[test]
fn any_kernel_name_makes_a_constant() {
    let names = ["match", "gen", "self", "get", "IMAGE", "_", "a$b", "__ws"];
    let mut source = names.map(|name| format!("__global__ void {name}() {{}}\n")).concat();
    source += "namespace mod { namespace super { __global__ void fn() {} } }";
    let expected = "IMAGE_ __ __ws_ a_b get_ r#gen r#match r#mod::super_::r#fn self_";
    let expected: Vec<_> = expected.split(' ').map(|name| format!("k::{name}")).collect();
    assert_eq!(Project::new().compile(source, &mut Build::new()).constants(), expected);
}

/// nvcc puts a `static` function into a namespace whose name changes with the file.
#[test]
fn a_static_function_as_a_templates_argument_has_the_name_in_its_source() {
    let source = "static __device__ int twice(int x) { return 2 * x; }
        template <int (*F)(int)> __global__ void apply(int* x) { *x = F(*x); }
        template __global__ void apply<twice>(int*);";
    let mut project = Project::new();
    let mut build = Build::new();
    build.snapshot("k.snapshot");
    let built = project.set("WARPSMITH_UPDATE_SNAPSHOT", "1").compile(source, &mut build);
    assert_eq!(built.constants(), ["k::apply_ref_twice_int"]);
    assert_eq!(built.metadata().modules[0].kernels[0].name, "apply<&twice(int)>");

    // The snapshots of earlier releases have that namespace in their names.
    let stored = std::fs::read_to_string(project.root.join("k.snapshot")).unwrap();
    let older = stored.replace("&twice", "&_INTERNAL_052e8c17_4_k_cu::twice");
    assert_ne!(older, stored);
    project.write("k.snapshot", older);
    project.unset("WARPSMITH_UPDATE_SNAPSHOT").set("WARPSMITH_CHECK_ONLY", "1");
    assert_eq!(project.build(&build).constants(), built.constants());
}

#[test]
fn an_instance_for_a_function_of_an_anonymous_namespace_gives_way_to_its_namesake() {
    let source = "template <int (*F)(int)> __global__ void k(int* x) { *x = F(*x); }
        namespace { __device__ int g(int x) { return x + 3; } void use() { k<g><<<1, 1>>>(0); } }
        __device__ int g(int x) { return x + 5; }
        template __global__ void k<&::g>(int*);
        void keep() { use(); }";
    let project = Project::new();
    let built = project.compile(source, &mut Build::new());
    assert_eq!(built.constants(), ["k::k_ref_g_int_int_ptr", "k::k_ref_g_int_int_ptr_"]);
}

#[test]
fn two_things_with_one_name_are_both_named() {
    let clash = |files: &[(&str, &str)]| {
        let project = Project::new();
        for (path, source) in files {
            project.write(path, source);
        }
        project.build(Build::new().dir(".")).error()
    };
    assert_mentions(&clash(&[("a-b.cu", ""), ("a_b.cu", "")]), &["a-b.cu and a_b.cu", "`a_b`"]);
    let kernels = "__global__ void get() {}\n__global__ void get_() {}";
    assert_mentions(&clash(&[("k.cu", kernels)]), &["get() in k.cu and get_() in k.cu"]);
    let namespace = "namespace conv { __global__ void k() {} }";
    assert_mentions(
        &clash(&[("nn.cu", namespace), ("nn/conv.cu", "")]),
        &["conv::k()", "nn/conv.cu"],
    );
}

#[test]
fn an_instance_that_is_missing_or_named_twice_is_reported() {
    let project = Project::new();
    let source = "template <int N> __global__ void fill() {}";
    let misspelt = project.compile(source, Build::new().instantiate("fil<1>"));
    assert_mentions(&misspelt.error(), &["fil<1>", "no file declares"]);
    let wrong = project.compile(source, Build::new().instantiate("fill<float>"));
    assert_mentions(&wrong.error(), &["instantiate(fill<float>)"]);
    let twice = project.compile(
        source,
        Build::new().instantiate_as("fill<2>", "a").instantiate_as("fill<1 + 1>", "b"),
    );
    assert_mentions(&twice.warnings().concat(), &["fill<2> both a and b"]);
}
