// Adds `values` to `*total`. Takes a block size that is a power of two, and one float of dynamic
// shared memory for each thread.
extern "C" __global__ void sum(size_t n, const float* values, float* total) {
    extern __shared__ float partial[];
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    partial[threadIdx.x] = i < n ? values[i] : 0;
    for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
    }
    if (threadIdx.x == 0) atomicAdd(total, partial[0]);
}
