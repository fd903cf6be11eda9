#include <cuda.h>

struct Canvas {
    cudaTextureObject_t source;
    cudaSurfaceObject_t target;
    float gain = 2;
};

__global__ void paint(Canvas canvas) {
    surf1Dwrite(canvas.gain * tex1Dfetch<float>(canvas.source, threadIdx.x), canvas.target, threadIdx.x * 4);
}

/// It waits for about `cycles`, so that a missing order between streams shows.
__global__ void fetch_late(cudaTextureObject_t table, long long cycles, float* out) {
    for (long long start = clock64(); clock64() - start < cycles;) {}
    out[threadIdx.x] = tex1Dfetch<float>(table, threadIdx.x);
}

struct Maps {
    int value;
    CUtensorMap to;
};

/// Fills a tile of 4 by 8 integers with `value`, and stores it at the tensor's start.
__device__ void store_tile(const CUtensorMap* to, int value) {
    __shared__ alignas(128) int tile[32];
    tile[threadIdx.x] = value;
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
    if (threadIdx.x != 0) return;
    asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {0, 0}], [%1];"
                 :
                 : "l"(to), "r"((unsigned)__cvta_generic_to_shared(tile))
                 : "memory");
    asm volatile("cp.async.bulk.commit_group;");
    asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
}

__global__ void fill(const __grid_constant__ CUtensorMap to, int value) { store_tile(&to, value); }
__global__ void fill_by_field(const __grid_constant__ Maps maps) { store_tile(&maps.to, maps.value); }
