// Each thread reads an element that another thread writes, and may get there first.
extern "C" __global__ void racy_reverse(int* values) {
    extern __shared__ int s[];
    s[threadIdx.x] = values[threadIdx.x];
    values[threadIdx.x] = s[blockDim.x - 1 - threadIdx.x];
}

// The barrier puts every write before every read.
extern "C" __global__ void reverse(int* values) {
    extern __shared__ int s[];
    s[threadIdx.x] = values[threadIdx.x];
    __syncthreads();
    values[threadIdx.x] = s[blockDim.x - 1 - threadIdx.x];
}
