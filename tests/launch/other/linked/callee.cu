__device__ int bonus = 100;

__device__ __noinline__ int through_shared(int value) {
    __shared__ int tile[256];
    tile[threadIdx.x] = value;
    __syncthreads();
    return tile[0] + bonus;
}

__global__ void child(int* out) { atomicAdd(out, 1); }
