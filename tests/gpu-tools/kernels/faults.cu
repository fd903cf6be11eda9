// Each of these kernels has one fault that compute-sanitizer finds.

__device__ __forceinline__ void put(float* y, int i) {
    y[i] = 1;
}

namespace ops {
template <class T, int N> __global__ void fill(T* y) {
    put(y, blockIdx.x * blockDim.x + threadIdx.x);
}
}  // namespace ops

__global__ void reverse(float* y) {
    __shared__ float tile[64];
    tile[threadIdx.x] = y[threadIdx.x];
    y[threadIdx.x] = tile[63 - threadIdx.x];
}

extern "C" __global__ void twice(const float* x, float* y) {
    y[threadIdx.x] = 2 * x[threadIdx.x];
}

__global__ void wrong_mask(float* y) {
    if (threadIdx.x < 17) {
        __syncwarp(0xffff);
        y[threadIdx.x] = 1;
    }
}
