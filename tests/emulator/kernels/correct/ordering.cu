// Ways to share memory that are not races.
#include "../case.cuh"
#include <cuda/atomic>

//@ launch 2 64
//@ gives 63
KERNEL(barrier) {
    __shared__ unsigned s[64];
    s[TID] = TID;
    __syncthreads();
    out[GID] = s[63 - TID];
}

//@ launch 1 32
//@ gives 28
KERNEL(warp_barriers) {
    __shared__ unsigned s[32];
    unsigned eight = 0xffu << (TID & 24);
    s[TID] = TID;
    for (unsigned step = 4; step > 0; step /= 2) {
        __syncwarp(eight);
        unsigned other = s[TID ^ step];
        __syncwarp();
        s[TID] += other;
    }
    if (TID == 0) out[0] = s[0];
}

// Neighbouring bytes and halves of one word are separate places.
//@ launch 4 2
//@ gives 50462976
KERNEL(neighbouring_bytes) {
    if (TID == 0) reinterpret_cast<unsigned char*>(out)[blockIdx.x] = blockIdx.x;
    reinterpret_cast<unsigned short*>(out + 1)[GID] = GID + 1;
}

//@ launch 80 64
//@ gives 7
KERNEL(same_value) {
    __shared__ unsigned s;
    s = 7 + ZERO;
    asm volatile("" ::: "memory");
    out[0] = s;
    asm volatile("" ::: "memory");
    out[1 + GID] = out[0];
}

// The reduction of NVIDIA's samples, whose only fence comes before the atomic.
//@ launch 150 32
//@ gives 11175
KERNEL(last_block) {
    __shared__ bool is_last;
    if (TID == 0) {
        fresh[blockIdx.x] = blockIdx.x;
        __threadfence();
        is_last = atomicInc(out + 1, gridDim.x) == gridDim.x - 1;
    }
    __syncthreads();
    if (is_last) {
        for (unsigned i = TID; i < gridDim.x; i += blockDim.x) atomicAdd(out, fresh[i]);
    }
}

// Every thread fences its own write, and one of them then counts for the block.
//@ launch 20 96
//@ gives 1842240
KERNEL(last_block_with_every_thread) {
    fresh[GID] = GID;
    __threadfence();
    __syncthreads();
    unsigned ticket = TID == 0 ? atomicAdd(out + 1, 1) : 0;
    if (__syncthreads_or(ticket == gridDim.x - 1)) {
        __threadfence();
        for (unsigned i = TID; i < gridDim.x * blockDim.x; i += blockDim.x) atomicAdd(out, fresh[i]);
    }
}

//@ launch 3 40
//@ gives 120
KERNEL(spin_lock) {
    while (atomicCAS(out + 1, 0, 1) != 0) {}
    __threadfence();
    out[0] += 1;
    __threadfence();
    atomicExch(out + 1, 0);
}

// Each block waits for the one before it, as a scan with look-back does.
//@ launch 100 1
//@ gives 4950
KERNEL(release_and_acquire) {
    cuda::atomic_ref<unsigned, cuda::thread_scope_device> turn(out[1]);
    while (turn.load(cuda::memory_order_acquire) != blockIdx.x) {}
    out[0] += blockIdx.x;
    turn.store(blockIdx.x + 1, cuda::memory_order_release);
}

// The first block waits for the last, which works while the GPU holds them all.
//@ launch 130 1
//@ gives 5
KERNEL(waits_for_a_later_block) {
    volatile unsigned* flags = out + 1;
    if (blockIdx.x == gridDim.x - 1) flags[0] = 5;
    while (flags[0] == 0) {}
    if (blockIdx.x == 0) out[0] = flags[0];
}

//@ launch 1 64
//@ gives 9
KERNEL(fence_within_a_block) {
    __shared__ unsigned message;
    __shared__ volatile unsigned flag;
    if (TID == 0) flag = 0;
    __syncthreads();
    if (TID == 40) {
        message = 9 + ZERO;
        __threadfence_block();
        flag = 1;
    } else if (TID == 0) {
        while (flag == 0) {}
        __threadfence_block();
        out[0] = message;
    }
}

// The programming guide's recipe for a custom atomic, which starts with a plain load.
//@ launch 5 50
//@ gives 1132003328
KERNEL(compare_and_swap_loop) {
    unsigned old = out[0], assumed;
    do {
        assumed = old;
        old = atomicCAS(out, assumed, __float_as_uint(fmaxf(GID, __uint_as_float(assumed))));
    } while (assumed != old);
}

// One warp produces and another consumes, each at its own instructions.
//@ launch 1 96
//@ gives 1584
KERNEL(named_barriers) {
    __shared__ unsigned s[32];
    for (unsigned round = 0; round < 3; round++) {
        if (TID < 32) {
            s[TID] = TID + round;
            asm volatile("bar.arrive 1, 64;" ::: "memory");
            asm volatile("bar.sync 2, 64;" ::: "memory");
        } else if (TID < 64) {
            asm volatile("bar.sync 1, 64;" ::: "memory");
            atomicAdd(out, s[63 - TID]);
            asm volatile("bar.arrive 2, 64;" ::: "memory");
        }
    }
}
