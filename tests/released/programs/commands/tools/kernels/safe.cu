extern "C" __global__ void fill(float* y) { y[threadIdx.x] = 1; }

extern "C" __global__ void span(const float4* x, float* width) { *width = x->w - x->x; }

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
extern "C" __global__ void recursive(int* n) { *n = fibonacci(*n); }
