// Kernels that reach barriers, other blocks, textures and `printf` through CUDA's libraries.
#include <cooperative_groups.h>

#include <cassert>
#include <cstdio>
#include <cuda/barrier>
#include <cuda/pipeline>

namespace cg = cooperative_groups;

// The aligned copy becomes a bulk copy, and the other becomes `cp.async` with an arrival.
extern "C" __global__ void with_barrier(const int* from, int* to, int count, bool is_aligned) {
    __shared__ alignas(16) int tile[64];
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    cg::thread_block block = cg::this_thread_block();
    if (threadIdx.x == 0) init(&barrier, blockDim.x);
    asm volatile("fence.proxy.async;" ::: "memory");
    block.sync();
    if (is_aligned) {
        cuda::memcpy_async(block, tile, from, cuda::aligned_size_t<16>(count * sizeof(int)), barrier);
    } else {
        cuda::memcpy_async(block, tile, from, count * sizeof(int), barrier);
    }
    barrier.arrive_and_wait();
    if (threadIdx.x < count) to[threadIdx.x] = tile[count - 1 - threadIdx.x];
}

extern "C" __global__ void with_pipeline(const int* from, int* to, int rounds) {
    __shared__ int tiles[2][32];
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    cg::thread_block block = cg::this_thread_block();
    auto pipeline = cuda::make_pipeline(block, &state);
    int sum = 0;
    for (int round = 0; round < rounds; round++) {
        pipeline.producer_acquire();
        cuda::memcpy_async(block, tiles[round % 2], from + 32 * round, sizeof tiles[0], pipeline);
        pipeline.producer_commit();
        pipeline.consumer_wait();
        sum += tiles[round % 2][31 - threadIdx.x];
        pipeline.consumer_release();
    }
    to[threadIdx.x] = sum;
}

// Each block of the cluster holds 16 of the bins.
extern "C" __global__ void __cluster_dims__(2) histogram(const int* values, int* counts) {
    __shared__ int bins[16];
    cg::cluster_group cluster = cg::this_cluster();
    if (threadIdx.x < 16) bins[threadIdx.x] = 0;
    cluster.sync();
    int value = values[cluster.thread_rank()];
    atomicAdd(cluster.map_shared_rank(bins, value / 16) + value % 16, 1);
    cluster.sync();
    if (threadIdx.x < 16) counts[16 * blockIdx.x + threadIdx.x] = bins[threadIdx.x];
}

// Afterwards, a thread may add to the word at `stray` in the driver's workspace.
extern "C" __global__ void reverse_in_grid(int* scratch, int* to, int stray) {
    cg::grid_group grid = cg::this_grid();
    scratch[grid.thread_rank()] = grid.thread_rank();
    grid.sync();
    to[grid.thread_rank()] = scratch[grid.size() - 1 - grid.thread_rank()];
    if (stray >= 0 && grid.thread_rank() == 0) to[0] = atomicAdd((int*)cg::details::get_grid_workspace() + stray, 0);
}

extern "C" __global__ void fetch(cudaTextureObject_t line, cudaTextureObject_t plane, float* to, int at, long long shift) {
    to[0] = tex1Dfetch<float>(line + shift, at);
    to[1] = tex2D<float>(plane, at, 0);
}

extern "C" __global__ void gather(cudaTextureObject_t indices, const int* from, int* to) {
    to[threadIdx.x] = from[tex1Dfetch<int>(indices, threadIdx.x)];
}

extern "C" __global__ void increment(cudaSurfaceObject_t surface, long long read_shift, long long write_shift) {
    surf2Dwrite(surf2Dread<int>(surface + read_shift, 4 * threadIdx.x, 0) + 1, surface + write_shift, 4 * threadIdx.x, 0);
}

extern "C" __global__ void print(int choice, long long shift) {
    const char* names[] = {"zero", "one", "two", "three"};
    assert(choice < 4);
    printf("<%s %d %s %s %s>\n", __func__, choice, choice % 2 ? "odd" : "even", names[choice], "letters" + shift);
}
