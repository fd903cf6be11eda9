//! The build finds every kernel and variable with the types that the compiler gives them, and
//! reports those whose types differ between targets.

use crate::support::{Project, assert_mentions};
use warpsmith_build::internal::metadata::Kernel;
use warpsmith_build::{Build, Output};

fn in_rust(kernel: &Kernel) -> String {
    let kinds: Vec<_> = kernel.parameters.iter().map(|each| each.kind.to_string()).collect();
    kinds.join(", ")
}

fn for_two_targets() -> Project {
    let mut project = Project::new();
    project.set("WARPSMITH_ARCHS", "80-real;90-real");
    project
}

#[test]
fn a_signature_that_differs_between_targets_is_an_error() {
    let real =
        "#if __CUDA_ARCH__ >= 900\ntypedef double real;\n#else\ntypedef float real;\n#endif\n";
    for linkage in ["extern \"C\"", ""] {
        let source = format!("{real}{linkage} __global__ void k(real* x) {{}}");
        let error = for_two_targets().compile(source, &mut Build::new()).error();
        assert_mentions(
            &error,
            &["k.cu", "differs between targets", "sm_80: k(float* x)", "sm_90: k(double* x)"],
        );
    }
}

#[test]
fn a_parameter_that_is_another_struct_on_another_target_is_an_error() {
    let source = "struct A { int a; }; struct B { float b; };\n#if __CUDA_ARCH__ >= 900\ntypedef A P;\n\
                  #else\ntypedef B P;\n#endif\nextern \"C\" __global__ void k(P p) {}";
    let error = for_two_targets().compile(source, &mut Build::new()).error();
    assert_mentions(&error, &["differs between targets", "sm_80: k(B p)", "sm_90: k(A p)"]);
}

#[test]
fn a_variable_whose_type_differs_between_targets_gets_none() {
    let source = "#if __CUDA_ARCH__ >= 900\n__device__ bool flag;\n#else\n__device__ unsigned char flag = 7;\n#endif\n";
    let project = for_two_targets();
    for _cached in [false, true] {
        let outcome = project.compile(source, &mut Build::new());
        assert_mentions(&outcome.bindings(), &["flag: __ws::Variable<::core::ffi::c_void>"]);
        assert_mentions(
            &outcome.warnings().concat(),
            &["flag differs between targets (u8 and bool)", "`cast`"],
        );
    }
}

#[test]
fn variables_of_128_bits_are_told_from_pairs_of_64() {
    let source =
        "__device__ __int128 a[2][3]; __device__ long long b[2]; __device__ unsigned __int128 c;";
    let project = Project::new();
    let expected = ["a: __ws::Variable<i128>", "b: __ws::Variable<i64>", "c: __ws::Variable<u128>"];
    assert_mentions(&project.compile(source, &mut Build::new()).bindings(), &expected);
}

#[test]
fn linked_files_each_get_the_instances_of_their_own_templates() {
    let project = Project::new();
    for name in ["a", "b"] {
        project.write(
            format!("kernels/{name}.cu"),
            format!("template <int N> __global__ void {name}() {{}}"),
        );
    }
    let mut build = Build::new();
    build
        .dir("kernels")
        .device_link(true)
        .instantiate_as("a<1>", "one")
        .instantiate_as("b<2>", "two")
        .instantiate("a<3>");
    assert_eq!(project.build(&build).constants(), ["a::a_3", "a::one", "b::two"]);
}

#[test]
fn a_template_is_found_however_its_head_is_written() {
    let source = "#include <type_traits>\n\
        template <class T> void __global__ (a)(T*) {}\n\
        template <class T> __attribute__ ((global)) void b(T*) {}\n\
        template <class T> __global__ std::enable_if_t<std::is_floating_point<T>{}> c(T*) {}\n\
        template <class T> __global__ void d [[maybe_unused]] (T*) {}";
    let mut build = Build::new();
    for name in ["a", "b", "c", "d"] {
        build.instantiate(&format!("{name}<float>"));
    }
    let project = Project::new();
    assert_eq!(
        project.compile(source, &mut build).constants(),
        ["k::a_float", "k::b_float", "k::c_float", "k::d_float"]
    );
}

#[test]
fn a_typedef_gives_the_bindings_of_what_it_stands_for() {
    let source = "struct Types { typedef float (*Function)(float); typedef float Row[4]; };\n\
        template <class T> __global__ void k(typename T::Function, const typename T::Row*) {}\n\
        __global__ void plain(float (*)(float), const float (*)[4]) {}";
    let project = Project::new();
    let outcome = project.compile(source, Build::new().instantiate("k<Types>"));
    let own = "__ws::Kernel<(*const ::core::ffi::c_void, *const [f32; 4], )>";
    assert_mentions(&outcome.bindings(), &[&format!("k_Types: {own}"), &format!("plain: {own}")]);
}

#[test]
fn a_constant_cannot_be_written_however_it_is_spelled() {
    let source = "typedef const float Fixed; typedef Fixed Pair[2];\n\
        __constant__ Fixed gain = 2; __constant__ Pair pair = {1, 2}; __constant__ const float plain = 3;\n\
        __device__ float cell; __device__ float* const fixed = &cell; __device__ Fixed* movable; __device__ float& alias = cell;\n\
        __global__ void k(const void** to) { to[0] = &gain, to[1] = pair, to[2] = &plain, to[3] = &fixed; }";
    let project = Project::new();
    assert_eq!(
        project.compile(source, &mut Build::new()).constants(),
        ["k::cell", "k::k", "k::movable"]
    );
}

#[test]
fn a_variable_of_an_anonymous_namespace_has_one_name() {
    let source = "namespace { __device__ int hits; __device__ int both; } __device__ float both;\n\
        namespace ns { namespace { __device__ int inner; } }\n\
        __global__ void k() { hits += ns::inner++; }";
    let project = Project::new();
    let outcome = project.compile(source, &mut Build::new());
    assert_eq!(outcome.constants(), ["k::both", "k::both_", "k::hits", "k::k", "k::ns::inner"]);
    assert_mentions(&outcome.bindings(), &["both: __ws::Variable<f32>", ", \"hits\", 4)"]);
}

/// Errors blame a bound on `__launch_bounds__`, so one that only the guards add must not show.
#[test]
fn a_twin_has_only_the_launch_bounds_of_its_original() {
    let source = "extern \"C\" __global__ void plain(int* x) { *x = 1; }
        extern \"C\" __global__ void __launch_bounds__(128) small(int* x) { *x = 1; }
        extern \"C\" __global__ void __launch_bounds__(1024) large(int* x) { *x = 1; }";
    let outcome = Project::new().compile(source, Build::new().guarded(true));
    for (name, bound) in [("plain", None), ("small", Some(128)), ("large", Some(1024))] {
        let variants = &outcome.metadata().modules[0].guards.twins[name];
        let bounds = Vec::from_iter(variants.iter().map(|variant| variant.limits.max_threads));
        assert_eq!(bounds, [bound; 2], "{name}");
    }
}

/// With 128 registers, a block could have only 512 threads.
#[test]
fn a_twin_accepts_every_block_of_its_original_under_a_cap_on_registers() {
    let source = "extern \"C\" __global__ void k(int* x) { *x = 1; }";
    for (cap, expected) in [(128, ".maxnreg 64"), (40, ".maxnreg 40"), (0, ".maxntid 1024")] {
        let mut build = Build::new();
        build.guarded(true).output(Output::Ptx).flag(format!("-maxrregcount={cap}"));
        let project = Project::new();
        let ptx = project.compile(source, &mut build).image(0);
        assert_mentions(&String::from_utf8(ptx).unwrap(), &[expected]);
    }
}

#[test]
fn a_request_without_its_namespace_is_offered_the_full_name() {
    let source = "namespace a { inline namespace v1 { template <int N> __global__ void k() {} } }";
    let error = Project::new().compile(source, Build::new().instantiate("k<3>")).error();
    assert_mentions(&error, &["help: name the template with its namespaces: \"a::v1::k<3>\""]);
}

mod each_toolkit {
    use super::*;

    #[test]
    fn only_what_a_librarys_own_headers_declare_is_hidden() {
        let source = "#include <cub/cub.cuh>\n#include <thrust/execution_policy.h>\n\
            namespace cuda { template <class T> __global__ void mine(T*) {} template __global__ void mine(float*); __device__ int count; }\n\
            namespace cute { __constant__ float also_mine; }\n\
            __device__ float (*op)(float);\n__device__ int (*tables[2])[4];\n__device__ int __odd;\n\
            __global__ void prints() { printf(\"%s\", __func__); }";
        let project = Project::new();
        let outcome = project.compile(source, &mut Build::new());
        let expected = "__odd cuda::count cuda::mine_float cute::also_mine op prints tables";
        assert_eq!(outcome.constants().join(" ").replace("k::", ""), expected);
    }

    #[test]
    fn limits_that_flags_set_are_read_from_the_machine_code() {
        let source = "__device__ __noinline__ int deep(int i) { volatile int a[1000]; a[i] = 1; return a[i + 1]; }\n\
                      __global__ void k(int* i) { volatile int a[500]; a[*i] = deep(*i); *i = a[1]; }\n\
                      void host() { k<<<1, 1>>>(0); }";
        for (output, is_linked) in
            [(Output::Fatbin, false), (Output::Fatbin, true), (Output::StaticLib, false)]
        {
            let mut build = Build::new();
            build.output(output).device_link(is_linked);
            // The ptxas of CUDA 12.0 lacks `--maxntid`.
            let has_flag = crate::support::toolkit().version().major >= 13;
            if has_flag {
                build.flag("-Xptxas").flag("--maxntid=128");
            }
            let outcome = for_two_targets().compile(source, &mut build);
            for variant in &outcome.metadata().modules[0].kernels[0].variants {
                assert!(
                    variant.limits.max_threads == has_flag.then_some(128)
                        && variant.limits.stack >= 6000,
                    "{output:?}: {variant:?}"
                );
            }
        }
    }

    #[test]
    fn every_kind_of_kernel_is_found() {
        let mut build = Build::new();
        build.instantiate("reduce<float, 256>").instantiate_as("reduce<size_t>", "reduce_usize");
        build.instantiate("outer::pack<true, int, float*>");
        let project = Project::new();
        let outcome = project.compile(include_str!("fixtures/kinds.cu"), &mut build);
        assert_eq!(outcome.warnings().iter().find(|text| text.contains("could not be read")), None);

        let kernels = &outcome.metadata().modules[0].kernels;
        let signatures = [
            "cuda::own(int i)",
            "hidden(long l)",
            "local(short s)",
            "made(const double* src, double* dst)",
            "none()",
            "outer::pack<true, int, float*>(int, float*)",
            "outer::unmangled(unsigned int* u)",
            "outer::v1::nested(bool b)",
            "over(const float* p, unsigned int n)",
            "over(int* p)",
            "plain(char c)",
            "plain(int n, float)",
            "reduce<float, 256>(const float* in, float start)",
            "reduce<int, -1>(const int* in, int start)",
            "reduce<unsigned long, 4>(const unsigned long* in, unsigned long start)",
            "rows(float (*all) [4], float (&first) [4])",
        ];
        assert_eq!(kernels.iter().map(Kernel::signature).collect::<Vec<_>>(), signatures);
        let constants = "address cuda::own hidden local made none outer::counter \
            outer::pack_true_int_float_ptr outer::unmangled outer::v1::nested \
            over_const_float_ptr_unsigned_int over_int_ptr plain_char plain_int_float \
            reduce_float_256 reduce_int_neg1 reduce_usize rows weights";
        let constants: Vec<_> = constants.split(' ').map(|name| format!("k::{name}")).collect();
        assert_eq!(outcome.constants(), constants);

        let limits =
            kernels.iter().find(|kernel| kernel.symbol == "plain").unwrap().variants[0].limits;
        assert_eq!((limits.max_threads, limits.static_shared), (Some(128), 256));
        assert!(limits.registers > 0);
        let documented = [
            "`__global__ void plain(int n, float)`",
            "| sm_80 | 128 |",
            "weights: __ws::Variable<f32>",
        ];
        assert_mentions(&outcome.bindings(), &documented);
    }

    #[test]
    fn every_kind_of_parameter_has_its_rust_type() {
        // PTX for the newest targets spells pointers differently.
        let newest = crate::support::toolkit().capabilities().last().unwrap().to_string();
        let mut project = Project::new();
        project.set("WARPSMITH_ARCHS", newest);
        let outcome = project.compile(include_str!("fixtures/parameters.cu"), &mut Build::new());
        let expected = [
            "bool, i8, u8, i16, u16, i32, u32, i64, u64, i128",
            "f32, f64, f16, bf16, F8E4M3, F8E5M2",
            "*const f32, *mut f16, *const bf16, *mut i32, *mut i32, *const i64",
            "*mut c_void, *const c_void, *mut c_void, *const c_void, *mut c_void, *mut c_void",
            "Bytes<8>, Bytes<24>, Bytes<16>, Bytes<1>, Bytes<1>, Bytes<4>, Bytes<8>",
            "*mut c_void, *const c_void, *mut c_void, *const c_void, Bytes<8>",
            "*const f64, f64, *const i32",
        ];
        assert_eq!(
            outcome.metadata().modules[0].kernels.iter().map(in_rust).collect::<Vec<_>>(),
            expected
        );
        assert_eq!(outcome.warnings(), [""; 0]);
    }

    #[test]
    fn kernels_are_recorded_per_target() {
        let source = "#if __CUDA_ARCH__ >= 900\n__global__ void __cluster_dims__(2, 1, 1) newer() {}\n#endif\n\
                      namespace { __global__ void shared() {} }";
        let project = for_two_targets();
        let outcome = project.compile(source, &mut Build::new());
        let [newer, shared] = &outcome.metadata().modules[0].kernels[..] else {
            panic!("{outcome:?}")
        };
        assert_eq!((newer.variants.len(), shared.variants.len()), (1, 2));
        assert_eq!(newer.variants[0].limits.required_cluster, Some([2, 1, 1]));
        assert_mentions(&outcome.bindings(), &["| sm_80 | absent |"]);
    }
}
