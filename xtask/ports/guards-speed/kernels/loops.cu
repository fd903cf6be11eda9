// Loops that step by the size of the grid or the block, which is known only at run time.

#include <cuda_fp16.h>

extern "C" __global__ void saxpy(int n, float a, const float* x, float* y) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
        y[i] += a * x[i];
    }
}

// Adds each pixel to its four neighbours. `x` has a spare row before and after its `n` pixels.
extern "C" __global__ void stencil(int n, int width, const float* x, float* y) {
    x += width;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
        y[i] = x[i - width] + x[i - 1] + x[i] + x[i + 1] + x[i + width];
    }
}

// Mixes the colours of an image that is stored as three planes of `n` pixels.
extern "C" __global__ void planes(int n, const float* __restrict__ x, float* __restrict__ y) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
        float red = x[i], green = x[i + n], blue = x[i + 2 * n];
        y[i] = red + green;
        y[i + n] = green - blue;
        y[i + 2 * n] = red * blue;
    }
}

// Each block multiplies one row of `a` by the weights, and adds the same row of `b`.
extern "C" __global__ void rows(int width, const __half* __restrict__ a, const __half* __restrict__ b,
                                const __half* __restrict__ weights, __half* __restrict__ y) {
    size_t start = (size_t)blockIdx.x * width;
    a += start;
    b += start;
    y += start;
    for (int i = threadIdx.x; i < width; i += blockDim.x) {
        y[i] = __hfma(a[i], weights[i], b[i]);
    }
}

// Each block takes the dot product of one row of `a` with the weights. Its threads store their
// partial sums, because adding those up would time something other than the loop.
extern "C" __global__ void dots(int width, const __half* __restrict__ a,
                                const __half* __restrict__ weights, float* sums) {
    a += (size_t)blockIdx.x * width;
    float sum = 0;
    for (int i = threadIdx.x; i < width; i += blockDim.x) {
        sum += __half2float(a[i]) * __half2float(weights[i]);
    }
    sums[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}
