#include <cuda_fp8.h>

struct Planes {
    const float* luma;
    float* out;
    int width;
};

__global__ void shade(Planes planes) {
    if (threadIdx.x < planes.width) planes.out[threadIdx.x] = 2 * planes.luma[threadIdx.x];
}

struct Inputs {
    void* __restrict__ query;
    int count = 4;
};

/// This has the shape of flash attention's parameters: a base class, untyped pointers and flags.
struct Attention : Inputs {
    void* __restrict__ out;
    float* bias;
    bool is_negated;
    float scale = 3;
};

__global__ void attend(const __grid_constant__ Attention params) {
    if (threadIdx.x >= params.count) return;
    float value = static_cast<float*>(params.query)[threadIdx.x] * params.scale;
    if (params.bias) value += params.bias[threadIdx.x]++;
    static_cast<float*>(params.out)[threadIdx.x] = params.is_negated ? -value : value;
}

struct Quads {
    int skipped;
    const float4* quads;
};

/// The name of this type must not be taken by the borrowing form of `Quads`.
struct QuadsRef {
    float weight;
};

__global__ void first_of_quad(Quads from, QuadsRef by, float* to) { *to = from.quads->x * by.weight; }

/// It waits for about `cycles`, so that a missing order between streams shows.
__global__ void shade_late(Planes planes, long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {}
    planes.out[threadIdx.x] = 2 * planes.luma[threadIdx.x];
}

__global__ void saxpy(int n, float a, const float* __restrict__ x, float* __restrict__ y) {
    if (threadIdx.x < n) y[threadIdx.x] += a * x[threadIdx.x];
}

__global__ void add(const float* a, const float* b, float* sum) { sum[threadIdx.x] = a[threadIdx.x] + b[threadIdx.x]; }
__global__ void copy(float* from, float* to) { to[threadIdx.x] = from[threadIdx.x]; }
__global__ void round_down(const float* from, int* to) { to[threadIdx.x] = from[threadIdx.x]; }
__global__ void is_positive(const float* from, bool* to) { to[threadIdx.x] = from[threadIdx.x] > 0; }
__global__ void copy_bytes(const char* from, unsigned char* to) { to[threadIdx.x] = from[threadIdx.x]; }
__global__ void copy_packs(const __nv_fp8x4_e4m3* from, __nv_fp8x4_e4m3* to) { to[threadIdx.x] = from[threadIdx.x]; }

struct Rows {
    float* rows[3];
};

/// The guards cannot trace a pointer that is picked at run time.
__global__ void mark_row(Rows all, int row, int column) { all.rows[row][column] = 7; }
