extern "C" __global__ void scale(int n, const float* x, float* y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = 2 * x[i];
}

/// A block divides one row by its root mean square.
extern "C" __global__ void normalize(int width, const float* x, float* y) {
    __shared__ float of_warps[32];
    x += (size_t)blockIdx.x * width, y += (size_t)blockIdx.x * width;
    float sum = 0;
    for (int i = threadIdx.x; i < width; i += blockDim.x) sum += x[i] * x[i];
    for (int step = 16; step; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
    if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = sum;
    __syncthreads();
    sum = 0;
    for (int warp = 0; warp < blockDim.x / 32; warp++) sum += of_warps[warp];
    float factor = rsqrtf(sum / width + 1e-6f);
    for (int i = threadIdx.x; i < width; i += blockDim.x) y[i] = x[i] * factor;
}
