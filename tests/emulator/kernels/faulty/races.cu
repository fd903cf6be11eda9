// Data races.
#include "../case.cuh"
#include <cooperative_groups.h>
#include <cuda_pipeline.h>

//@ launch 1 64
//@ finds data race on shared memory
//@ says thread * of block 0 wrote * at {A}*
//@ says thread * of block 0 read * at {B}*
KERNEL(no_barrier) {
    __shared__ unsigned s[64];
    s[TID] = TID; //A
    out[TID] = s[63 - TID]; //B
}

// The lanes of a warp are not in lockstep.
//@ launch 1 32
//@ finds data race on shared memory
//@ says thread 1 of block 0 wrote s[1] at {A}
//@ says thread 0 of block 0 read it at {B}, and nothing orders the two
KERNEL(no_warp_barrier) {
    __shared__ unsigned s[32];
    s[TID] = TID; //A
    out[TID] = s[TID ^ 1]; //B
}

//@ launch 1 32
//@ finds data race on shared memory
KERNEL(warp_barrier_of_the_wrong_lanes) {
    __shared__ unsigned s[32];
    s[TID] = TID;
    __syncwarp(TID < 16 ? 0xffff : 0xffff0000);
    out[TID] = s[31 - TID];
}

// Every thread reads one element, and one in the middle then overwrites it.
//@ launch 1 96
//@ finds data race on shared memory
//@ says thread 40 of block 0 wrote * at {A}*
KERNEL(overwrites_too_early) {
    __shared__ unsigned s[2];
    if (TID < 2) s[TID] = 1;
    __syncthreads();
    out[TID] = s[ZERO];
    __syncwarp();
    if (TID == 40) s[0] = 2; //A
}

//@ launch 2 1
//@ finds data race on global memory
//@ says thread 0 of block * byte 0 of a buffer of 65536 bytes (the 1st argument) at {A}
KERNEL(sum_without_atomics) { out[0] += 1; } //A

// The two blocks are never resident together.
//@ launch 100 1
//@ finds data race on global memory
//@ says thread 0 of block 0 wrote * at {A}
//@ says thread 0 of block 99 read it at {B}*
KERNEL(reads_an_earlier_block) {
    if (blockIdx.x == 0) fresh[0] = 1; //A
    asm volatile("" ::: "memory");
    if (blockIdx.x == 99) out[0] = fresh[0]; //B
}

//@ launch 2 1
//@ finds data race on global memory
KERNEL(one_byte_of_a_word) {
    if (blockIdx.x == 0) out[0] = 0x01010101;
    else reinterpret_cast<unsigned char*>(out)[2] = 7;
}

//@ launch 20 1
//@ finds data race on global memory
//@ says * wrote * at {A}
KERNEL(last_block_without_a_fence) {
    out[2 + blockIdx.x] = 1; //A
    if (atomicAdd(out + 1, 1) == gridDim.x - 1) {
        for (unsigned i = 0; i < gridDim.x; i++) out[0] += out[2 + i];
    }
}

//@ launch 2 1
//@ finds data race on global memory
KERNEL(fence_of_too_small_a_scope) {
    if (blockIdx.x == 1) {
        out[2] = 1;
        __threadfence_block();
        atomicExch(out + 1, 1);
    } else {
        while (atomicAdd(out + 1, 0) == 0) {}
        __threadfence();
        out[0] = out[2];
    }
}

//@ launch 2 1
//@ finds data race on global memory
KERNEL(no_fence_after_the_flag) {
    if (blockIdx.x == 1) {
        out[2] = 1;
        __threadfence();
        atomicExch(out + 1, 1);
    } else {
        while (atomicAdd(out + 1, 0) == 0) {}
        out[0] = out[2];
    }
}

//@ launch 2 1
//@ finds data race on global memory
KERNEL(writes_after_the_fence) {
    if (blockIdx.x == 1) {
        __threadfence();
        out[2] = 1;
        atomicExch(out + 1, 1);
    } else {
        while (atomicAdd(out + 1, 0) == 0) {}
        __threadfence();
        out[0] = out[2];
    }
}

// Thread 0 acquires for the block, but the others read before the barrier that tells them.
//@ launch 2 64
//@ finds data race on global memory
KERNEL(reads_before_the_barrier) {
    if (blockIdx.x == 1 && TID == 0) {
        out[2] = 1;
        __threadfence();
        atomicExch(out + 1, 1);
    } else if (blockIdx.x == 0 && TID == 0) {
        while (atomicAdd(out + 1, 0) == 0) {}
        __threadfence();
    } else if (blockIdx.x == 0 && TID == 40) {
        out[0] = out[2];
    }
    __syncthreads();
}

//@ launch 2 1
//@ finds data race on global memory
//@ says * atomically *
KERNEL(atomics_of_too_small_a_scope) { atomicAdd_block(out, 1); }

//@ launch 4 32
//@ finds data race on global memory
KERNEL(clears_what_others_add_to) {
    if (GID == 0) out[0] = 100;
    __syncthreads();
    atomicAdd(out, 1);
}

//@ launch 1 32
//@ finds data race on shared memory
//@ says an asynchronous copy by thread 0 of block 0 wrote s[32] at {A}*
//@ says thread 0 of block 0 read it at {B}*
KERNEL(reads_a_copy_in_flight) {
    __shared__ unsigned s[64];
    __pipeline_memcpy_async(s + TID, out + TID, 4);
    __pipeline_commit();
    __pipeline_memcpy_async(s + 32 + TID, out + 32 + TID, 4); //A
    __pipeline_commit();
    __pipeline_wait_prior(1);
    __syncthreads();
    fresh[TID] = s[TID] + s[32 + TID]; //B
}

//@ launch 1 1
//@ finds data race on shared memory
//@ says an asynchronous copy by block 0 wrote s[0] at *
KERNEL(does_not_wait_for_a_bulk_copy) {
    __shared__ alignas(16) unsigned s[4];
    __shared__ unsigned long long arrived;
    unsigned to = __cvta_generic_to_shared(s), barrier = __cvta_generic_to_shared(&arrived);
    asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(barrier));
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 16;" ::"r"(barrier));
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 16, [%2];" ::"r"(to),
                 "l"(out), "r"(barrier) : "memory");
    fresh[0] = s[0];
}

//@ launch 2 1 cluster 2
//@ finds data race on shared memory
KERNEL(no_cluster_barrier) {
    __shared__ unsigned s;
    auto cluster = cooperative_groups::this_cluster();
    s = blockIdx.x;
    __syncthreads();
    fresh[blockIdx.x] = *cluster.map_shared_rank(&s, 1 - blockIdx.x);
    cluster.sync();
}

// The load is speculative, and thread 40 does select it.
//@ launch 1 64
//@ finds data race on shared memory
//@ says thread 40 of block 0 read *
KERNEL(selects_a_value_too_early) {
    __shared__ unsigned carry;
    if (TID == 0) carry = 1;
    __syncthreads();
    fresh[TID] = TID == 40 + ZERO ? carry : 5;
    if (TID == 0) carry = 2;
    __syncthreads();
    out[TID] = carry;
}

// Only the last block has seen the other blocks' updates.
//@ launch 8 1
//@ finds data race on global memory
KERNEL(clears_a_counter_too_early) {
    __threadfence();
    if (atomicAdd(out, 1) == 2) out[0] = 0;
}
