#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include "shapes.cuh"

extern "C" __global__ void numbers(bool a, int8_t b, uint8_t c, short d, unsigned short e, int f, unsigned g,
                                   long long h, size_t i, float j, double k, __int128 l, unsigned __int128 m,
                                   char n, double* out) {
    *out = a + b + c + d + e + f + (double)g + h + (double)i + j + k + (long long)l + (long long)m + n;
}

extern "C" __global__ void small_floats(__half a, __nv_bfloat16 b, __nv_fp8_e4m3 c, __nv_fp8_e5m2 d,
                                        const __half* e, float* out) {
    *out = __half2float(a) + __bfloat162float(b) + float(c) + float(d) + __half2float(*e);
}

extern "C" __global__ void structs(Tag, Affine affine, Mode mode, Colour colour, float2 pair, float* out) {
    float result = *out * affine.scale + affine.offset + colour + pair.y;
    *out = mode == Mode::Negate ? -result : result;
}

extern "C" __global__ void pointers(const float* optional, const void* untyped, const float2* pair,
                                    const Affine* affine, const size_t* index, void* out) {
    ((float*)out)[*index] = (optional ? *optional : -1) + *(const int*)untyped + pair->y + affine->scale;
}

extern "C" __global__ void by_affine(Affine, const Affine*) {}
extern "C" __global__ void indirect(float**, const float* const*, float4*, int&) {}

#define TEN(p) int p##0, int p##1, int p##2, int p##3, int p##4, int p##5, int p##6, int p##7, int p##8, int p##9
extern "C" __global__ void seventy_one(TEN(a), TEN(b), TEN(c), TEN(d), TEN(e), TEN(f), TEN(g), int* out) {
    *out = a0 + g9;
}

namespace math {
template <class T, int Count> __global__ void fill(T value, T* out) {
    for (int i = 0; i < Count; i++) out[i] = value;
}
}

__constant__ float weights[3];
__constant__ Affine transform;
__device__ int calls = 40;
__managed__ int mailbox;

extern "C" __global__ void use_variables(float* out) {
    *out = (weights[0] + weights[1] + weights[2]) * transform.scale + transform.offset + mailbox;
    calls++;
}
