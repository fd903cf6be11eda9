#include "tile.cuh"

template <int By> __global__ void shift(int* out) { *out += By; }

__global__ void f(int* out) { *out = 1; }
__global__ void f(const float*, int) {}
__global__ void f() {}
static __global__ void local(int* out) { *out = 2; }
namespace {
__global__ void anonymous(int* out) { *out = 3; }
}
namespace outer::inner {
__global__ void nested(int* out) { *out = 4; }
}
extern "C" __global__ void get() {}
extern "C" __global__ void match() {}

// It has a stack, spills, static shared memory and barriers, so that each is stored.
extern "C" __global__ void hungry(volatile float* data) {
    __shared__ float tile[TILE];
    float live[64];
#pragma unroll
    for (int i = 0; i < 64; i++) live[i] = data[i];
    tile[threadIdx.x % TILE] = live[0];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < 64; i++) data[i] = live[63 - i] + tile[i];
}
