//! Edits that the front end's C does not show, in C++ whose names are hard to follow.

use crate::common::ptx;
use crate::shards::{build_whole, with_jobs};

/// In each, `«a¦b»` is `a` before the edit and `b` after it. The C has no width for `__int128`,
/// no size for a cluster and no payload for a NaN.
const CASES: [&str; 12] = [
    "template <class T> struct Tr { static constexpr bool cube = true; };
     template <class T, bool = Tr<T>::cube> __device__ auto cube(T* x) { CUBE(WIDE) }
     __global__ void k(unsigned* p) { cube(p); }",
    "__device__ long long widen(long);
     «¦__device__ __int128 widen(int);» using W = decltype(widen(0)); «__device__ __int128 widen(int);¦»
     __global__ void k(unsigned* x) { CUBE(W) }",
    "struct «A¦B» { static __device__ void f(unsigned* x) { CUBE(long long) } };
     struct «B¦A» { static __device__ void f(unsigned* x) { CUBE(__int128) } };
     __global__ void k(unsigned* x) { A::f(x); }",
    "struct «A¦C» { static __device__ void f(unsigned* x) { CUBE(long long) } };
     struct «B¦A» { static __device__ void f(unsigned* x) { CUBE(__int128) } };
     __global__ void k(unsigned* x) { A::f(x); }
     __global__ void second(unsigned* x) { «B¦C»::f(x); }",
    "struct V { unsigned* p; };
     __device__ void operator!(V);
     struct H { friend __device__ void operator!(V v) { unsigned* x = v.p; CUBE(WIDE) } };
     __global__ void k(unsigned* x) { !V{x}; }",
    "struct S { friend __global__ void __cluster_dims__(«2¦4») k(int*); };
     __global__ void k(int* x) { *x = 1; }",
    "enum E : unsigned {};
     __device__ __underlying_type(E) f(unsigned* x) { CUBE(WIDE) return 0; }
     __global__ void k(unsigned* x) { f(x); }",
    "const float a(1), b{__builtin_nanf(«\"1\"¦\"2\"»)};
     __global__ void k(float* x) { *x = b; }",
    "struct Late;
     template <class T, class = void> struct Has { using type = long long; };
     template <class T> struct Has<T, decltype(void(sizeof(T)))> { using type = __int128; };
     «¦struct Late {};» using W = Has<Late>::type; «struct Late {};¦»
     __global__ void k(unsigned* x) { CUBE(W) }",
    "template <int> struct I { using type = int; };
     constexpr I<true ? 1 : 2>::type blocks = «2¦4»;
     __global__ void __cluster_dims__(blocks) k(int* x) { *x = I<0>::type(); }",
    "struct R {};
     constexpr int T[] = {1, 2, 3, 4};
     constexpr const int* begin(R) { return T; }
     constexpr const int* end(R) { return T + «2¦4»; }
     constexpr int count() { int n = 0; for (int v : R{}) n += v > 0; return n; }
     constexpr int C = count();
     __global__ void __cluster_dims__(C) k(int* x) { *x = 1; }",
    "#include <utility>
     struct D { int n; };
     constexpr void swap(D& a, D&) noexcept(«true¦false») { a.n = 1; }
     constexpr int C = std::is_nothrow_swappable_v<D> ? 2 : 4;
     __global__ void __cluster_dims__(C) k(int* x) { *x = 1; }",
];

/// With enough other kernels that the file is compiled by the kernel.
fn source(case: &str, side: usize) -> String {
    let case = case.replace("WIDE", "«long long¦__int128»");
    let mut parts = case.split('«');
    let mut text = "#define CUBE(T) T w = *x; *x = w * x[1] * x[2] % x[3];\n".to_owned();
    text += parts.next().unwrap();
    for part in parts {
        let (choices, rest) = part.split_once('»').unwrap();
        text.extend([choices.split('¦').nth(side).unwrap(), rest]);
    }
    let padding = "/* long enough to outweigh the headers */ membar.gl;\\n\\t".repeat(1500);
    for index in 0..4 {
        text += &format!("\n__global__ void other{index}() {{ asm volatile(\"{padding}\"); }}");
    }
    text
}

#[test]
fn no_kernel_is_left_as_it_was() {
    let mut kept_others = 0;
    for case in CASES {
        let mut project = with_jobs(1);
        project.set("WARPSMITH_ARCHS", "90-real");
        let before = project.write("kernels/a.cu", source(case, 0)).build(&ptx()).ptx(0);
        let after = project.write("kernels/a.cu", source(case, 1)).build(&ptx());
        assert!(before != after.ptx(0), "{case}");
        after.assert_equals(&build_whole(&mut project, &ptx()), case);
        kept_others += usize::from(after.shards().is_some());
    }
    assert!(kept_others > 0, "the file is too small to test anything");
}
