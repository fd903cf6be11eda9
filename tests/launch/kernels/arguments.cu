#include <cstdint>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

struct Affine {
    float scale;
    int offset;
};
struct Tag {};
enum class Mode : uint8_t { Keep, Negate };

extern "C" __global__ void letters(char first, char* rest) { rest[0] = first; }

extern "C" __global__ void numbers(bool a, int8_t b, uint8_t c, short d, unsigned short e, int f, unsigned g,
                                   long long h, size_t i, float j, double k, __int128 l, double* out) {
    double all[] = {(double)a, (double)b, (double)c, (double)d, (double)e, (double)f,
                    (double)g, (double)h, (double)i, j,         k,         (double)(long long)(l >> 64)};
    for (int n = 0; n < 12; n++) out[n] = all[n];
}

extern "C" __global__ void small_floats(__half a, __nv_bfloat16 b, __nv_fp8_e4m3 c, __nv_fp8_e5m2 d,
                                        const __half* e, float* out) {
    out[0] = __half2float(a);
    out[1] = __bfloat162float(b);
    out[2] = float(c);
    out[3] = float(d);
    out[4] = __half2float(*e);
}

extern "C" __global__ void structs(Tag, Affine affine, Mode mode, float* out) {
    float result = *out * affine.scale + affine.offset;
    *out = mode == Mode::Negate ? -result : result;
}

// Rust has no type for a pointer to a member, so only its size is known.
extern "C" __global__ void by_size(int Affine::*member) {}

extern "C" __global__ void pointers(const float* optional, const void* untyped, const float2* pair,
                                    const size_t* index, float* out) {
    out[*index] = (optional ? *optional : -1) + *(const int*)untyped + pair->y;
}

#define TEN(p) int p##0, int p##1, int p##2, int p##3, int p##4, int p##5, int p##6, int p##7, int p##8, int p##9
extern "C" __global__ void seventy_one(TEN(a), TEN(b), TEN(c), TEN(d), TEN(e), TEN(f), TEN(g), int* out) {
    *out = a0 + g9;
}

#define SETTER(name, value) extern "C" __global__ void name(int* out) { *out = value; }
SETTER(set_one, 1)
SETTER(set_two, 2)
static __global__ void set_static(int* out) { *out = 3; }
namespace {
__global__ void set_anonymous(int* out) { *out = 4; }
}
__global__ void overloaded(int* out) { *out = 5; }
__global__ void overloaded(float* out) { *out = 6; }

// Three of these names are keywords in Rust.
extern "C" __global__ void labelled(int rows, int type, int, int self, const float* in) {}

namespace math {
template <class T, int Count> __global__ void fill(T value, T* out) {
    for (int i = 0; i < Count; i++) out[i] = value;
}
}

__constant__ float weights[3];
__constant__ Affine transform;
// This variable's type has no name, so it gets no Rust type.
__device__ struct { float low, high; } unnamed;
__device__ int calls = 40;
__managed__ int mailbox;

extern "C" __global__ void use_variables(float* out) {
    *out = (weights[0] + weights[1] + weights[2]) * transform.scale + transform.offset + mailbox;
    calls++;
}
