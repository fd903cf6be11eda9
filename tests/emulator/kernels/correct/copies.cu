// Copies in the background, mbarriers and tensor cores, as libcu++ and the toolkit spell them.
#include "../case.cuh"
#include <cooperative_groups.h>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda_pipeline.h>
#include <mma.h>

// While one stage is read, the next is in flight.
//@ launch 1 64
//@ gives 32640
KERNEL(double_buffering) {
    __shared__ unsigned stages[2][64];
    for (unsigned i = TID; i < 256; i += 64) fresh[i] = i;
    __pipeline_memcpy_async(&stages[0][TID], fresh + TID, 4);
    __pipeline_commit();
    unsigned sum = 0;
    for (unsigned tile = 0; tile < 4; tile++) {
        if (tile < 3) __pipeline_memcpy_async(&stages[(tile + 1) % 2][TID], fresh + 64 * (tile + 1) + TID, 4);
        __pipeline_commit();
        __pipeline_wait_prior(1);
        __syncthreads();
        sum += stages[tile % 2][63 - TID];
        __syncthreads();
    }
    atomicAdd(out, sum);
}

using Barrier = cuda::barrier<cuda::thread_scope_block>;

// The first copy is aligned enough for the bulk engine, and the second is not.
//@ launch 1 64
//@ gives 4096
KERNEL(copies_with_a_barrier) {
    __shared__ alignas(16) unsigned s[64];
    __shared__ Barrier barrier;
    auto block = cooperative_groups::this_thread_block();
    fresh[TID] = TID;
    if (TID == 0) {
        init(&barrier, 64);
        fresh[64] = 64;
    }
    asm volatile("fence.proxy.async;" ::: "memory");
    block.sync();
    cuda::memcpy_async(block, s, fresh, cuda::aligned_size_t<16>(sizeof s), barrier);
    barrier.arrive_and_wait();
    unsigned sum = s[63 - TID];
    barrier.arrive_and_wait();
    cuda::memcpy_async(block, s, fresh + 1, cuda::aligned_size_t<4>(sizeof s), barrier);
    barrier.arrive_and_wait();
    atomicAdd(out, sum + s[63 - TID]);
}

// Only the first row of A is written, and only the first row of the product is used.
//@ launch 1 32
//@ gives 240
KERNEL(tensor_cores) {
    using namespace nvcuda::wmma;
    __shared__ alignas(32) half a[256], b[256];
    __shared__ alignas(32) float c[256];
    if (TID < 16) a[TID] = half(TID);
    for (unsigned i = TID; i < 256; i += 32) b[i] = half(2);
    __syncwarp();
    fragment<matrix_a, 16, 16, 16, half, row_major> left;
    fragment<matrix_b, 16, 16, 16, half, col_major> right;
    fragment<accumulator, 16, 16, 16, float> product;
    fill_fragment(product, 0);
    load_matrix_sync(left, a, 16);
    load_matrix_sync(right, b, 16);
    mma_sync(product, left, right, product);
    store_matrix_sync(c, product, 16, mem_row_major);
    __syncwarp();
    if (TID == 0) out[0] = c[15];
}

// The lanes of one warp wait for each other, and the last to leave destroys the pipeline's barriers.
//@ launch 1 34
//@ gives 1275
KERNEL(producers_and_consumers) {
    __shared__ unsigned stages[2][17];
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    for (unsigned i = TID; i < 51; i += 34) fresh[i] = i;
    auto role = TID % 2 ? cuda::pipeline_role::producer : cuda::pipeline_role::consumer;
    auto pipeline = cuda::make_pipeline(cooperative_groups::this_thread_block(), &state, role);
    for (unsigned tile = 0; tile < 3; tile++) {
        if (TID % 2) {
            pipeline.producer_acquire();
            cuda::memcpy_async(&stages[tile % 2][TID / 2], fresh + 17 * tile + TID / 2, 4, pipeline);
            pipeline.producer_commit();
        } else {
            pipeline.consumer_wait();
            atomicAdd(out, stages[tile % 2][16 - TID / 2]);
            pipeline.consumer_release();
        }
    }
}
