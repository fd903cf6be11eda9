struct Pair { float low, high; };

extern "C" __global__ void __launch_bounds__(256) fill(int n, float value, float* y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = value;
}

extern "C" __global__ void span(const float4* x, Pair* out) { *out = {x->x, x->w}; }

__device__ __noinline__ int depth(const int* links, int at) {
    return at ? depth(links, links[at]) * at + depth(links, at / 2) : 1;
}
extern "C" __global__ void recursive(int* links) { links[0] = depth(links, links[1]); }
