#include <cassert>
#include <cstdio>

__device__ int counters[4];
__constant__ int weights[4] = {1, 2, 3, 4};
__device__ bool is_done;

extern "C" __global__ void in_shared(int at, int* to) {
    __shared__ int tile[32], other[32];
    tile[threadIdx.x] = threadIdx.x;
    other[threadIdx.x] = 100;
    __syncthreads();
    *to = tile[at] + other[31 - threadIdx.x] - 100;
}

extern "C" __global__ void in_dynamic_shared(int at, int* to) {
    extern __shared__ int room[];
    room[3] = 3;
    room[at] = at;
    __syncthreads();
    *to = room[threadIdx.x / 64 + at];
}

extern "C" __global__ void in_local(int at, int* to) {
    int own[32];
    for (int i = 0; i < 32; i++) own[(i + *to) % 32] = i;
    *to = own[at];
}

extern "C" __global__ void in_global(int at, int* to) { *to = counters[at] = at; }
extern "C" __global__ void in_constant(int at, int* to) { *to = weights[at] - 1; }
extern "C" __global__ void into_constant(int at, int* to) { *(*to ? to : weights + at) = at; }
extern "C" __global__ void in_a_literal(int at, int* to) { *to = "hello"[at] == "hello"[at % 6] ? at : -1; }

extern "C" __global__ void in_any_space(int at, int* to) {
    __shared__ int tile[4];
    int* chosen = *to ? counters : tile;
    chosen[at] = at;
    __syncthreads();
    *to = chosen[at + threadIdx.x / 64];
}

struct Table { int values[8]; };
extern "C" __global__ void in_a_parameter(const __grid_constant__ Table table, int at, int* to) { *to = table.values[at]; }

extern "C" __global__ void finish() { *reinterpret_cast<unsigned char*>(&is_done) = 2; }

extern "C" __global__ void talk(int at, int* to) {
    assert(at >= 0);
    printf("%d, %5.2f and %lld%%\n", at, 1.5, 2LL);
    to[at] = at;
}

// Large angles take a path that is not inlined, with a table and a frame of its own.
extern "C" __global__ void slow_sine(double* x) { x[threadIdx.x] = sin(x[threadIdx.x]) + pow(cos(x[threadIdx.x]), 2.5); }

extern "C" __global__ void choose(int which, int* to) {
    switch (which) {
        case 0: to[0] += 3; break;
        case 1: to[1] *= 5; break;
        case 2: atomicAdd(to + 2, 1); break;
        case 3: to[3] ^= clock() & 0; break;
        case 4: to[4] -= to[0]; break;
        case 5: atomicMax(to + 5, 9); break;
        case 6: to[6] <<= 2; break;
        default: __builtin_unreachable();
    }
}

// The check of the last load would come between a product and the difference that it is fused with.
extern "C" __global__ void fused(float* values, const int* which) {
    values[0] = values[1] * values[2] - values[*which];
}
