#include <cooperative_groups.h>

extern "C" __global__ void __launch_bounds__(BLOCK) saxpy(int n, float a, const float* x, float* y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
#ifdef CHECKED
    if (i < n)
#endif
        y[i] += a * x[i];
}

extern "C" __global__ void count(unsigned long long* total) { atomicAdd(total, 1ull); }

extern "C" __global__ void nothing() {}

// Neither of these two asks for what it needs when it is given a null pointer.
extern "C" __global__ void last_shared(unsigned bytes, int* out) {
    extern __shared__ unsigned char memory[];
    if (!out) return;
    volatile unsigned char* last = memory + bytes - 1;
    *last = ANSWER;
    *out = *last;
}

extern "C" __global__ void across_grid(int* data) {
    if (!data) return;
    if (threadIdx.x == 0) atomicAdd(data, 1);
    cooperative_groups::this_grid().sync();
    if (threadIdx.x == 0) atomicAdd(data + 1, *(volatile int*)data);
}

#if __CUDA_ARCH__ >= 800
extern "C" __global__ void from_ampere() {}
#endif
