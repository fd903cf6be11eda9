#include "block.cuh"

extern "C" __global__ void __launch_bounds__(BLOCK) saxpy(int n, float a, const float* x, float* y) {
    __shared__ float tile[TILE];
    tile[threadIdx.x] = x[n];
    __syncthreads();
    y[n] += a * tile[0];
}

template <class T> __global__ void fill(T value, T* out) { *out = value; }
