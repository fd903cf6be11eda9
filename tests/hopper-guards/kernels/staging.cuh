// Most kernels stage their data in dynamic shared memory, so a launch decides where that ends.
#pragma once

extern __shared__ __align__(1024) unsigned staged[];

__device__ inline unsigned shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

__device__ inline unsigned staged_words() {
    unsigned bytes;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
    return bytes / 4;
}

// Gives each word a value that tells its block and its place, and shows it to the copy engine.
__device__ inline void number_staged() {
    for (unsigned at = threadIdx.x; at < staged_words(); at += blockDim.x) staged[at] = (blockIdx.x + 1) << 20 | at;
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
}

__device__ inline void save_staged(unsigned* to) {
    for (unsigned at = threadIdx.x; at < staged_words(); at += blockDim.x) to[blockIdx.x * staged_words() + at] = staged[at];
}

__device__ inline void expect_bytes(unsigned barrier, unsigned bytes) {
    if (threadIdx.x == 0) {
        asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" ::"r"(barrier) : "memory");
        asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
    }
    __syncthreads();
}

// The wait is bounded, so that a mistake in the guards fails a test and does not hang the GPU.
__device__ inline void wait_for(unsigned barrier) {
    unsigned is_done = 0;
    for (unsigned tries = 0; !is_done && tries < 1 << 18; tries++) {
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                     : "=r"(is_done) : "r"(barrier) : "memory");
    }
}

__device__ inline void wait_for_stores() { asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory"); }

__device__ inline void sync_cluster() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }
