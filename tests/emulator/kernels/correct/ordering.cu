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

//@ launch 66 33
//@ gives 7
KERNEL(same_value) {
    __shared__ unsigned s;
    s = 7 + ZERO;
    asm volatile("" ::: "memory");
    out[0] = s;
    asm volatile("" ::: "memory");
    out[1 + GID] = out[0];
}

// The reduction of NVIDIA's samples, whose only fence comes before the atomic, and which clears its
// counter with a plain store.
//@ launch 70 32
//@ gives 2415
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
        if (TID == 0) out[1] = 0;
    }
}

// Every thread fences its own write, and one of them then counts for the block.
//@ launch 5 96
//@ gives 114960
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

//@ launch 2 34
//@ gives 68
KERNEL(spin_lock) {
    while (atomicCAS(out + 1, 0, 1) != 0) {}
    __threadfence();
    out[0] += 1;
    __threadfence();
    atomicExch(out + 1, 0);
}

// Each block waits for the one before it, as a scan with look-back does.
//@ launch 70 1
//@ gives 2415
KERNEL(release_and_acquire) {
    cuda::atomic_ref<unsigned, cuda::thread_scope_device> turn(out[1]);
    while (turn.load(cuda::memory_order_acquire) != blockIdx.x) {}
    out[0] += blockIdx.x;
    turn.store(blockIdx.x + 1, cuda::memory_order_release);
}

// The first block waits for the last, which works while the GPU holds them all.
//@ launch 66 1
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

// The flag's store comes after the fence, so only seeing it orders it before the plain accesses.
//@ launch 2 1
//@ gives 6
KERNEL(clears_the_flag_that_it_saw) {
    if (blockIdx.x == 1) {
        out[2] = 5;
        __threadfence();
        atomicExch(out + 1, 1);
    } else {
        while (*static_cast<volatile unsigned*>(out + 1) == 0) {}
        __threadfence();
        out[0] = out[1] + out[2];
        out[1] = 0;
    }
}

// One thread polls for its block, as CUTLASS's semaphore does, for a block that starts late.
//@ launch 66 2
//@ gives 132
KERNEL(waits_in_a_loop_with_barriers) {
    __shared__ unsigned flag;
    if (blockIdx.x == gridDim.x - 1) atomicExch(out + 1, 1);
    for (unsigned seen = 0; seen == 0;) {
        if (TID == 0) flag = *static_cast<volatile unsigned*>(out + 1);
        __syncthreads();
        seen = flag;
        __syncthreads();
    }
    atomicAdd(out, 1);
}

// No branch leads to this loop's head from inside it. nvcc lays CUB's look-back out so.
//@ launch 4 1
//@ gives 4
KERNEL(waits_in_a_loop_that_runs_on_into_its_head) {
    asm volatile(
        "{ .reg .pred later; .reg .u32 turn;"
        "  ld.volatile.u32 turn, [%0]; bra HEAD;"
        "  AGAIN: ld.volatile.u32 turn, [%0];"
        "  HEAD: setp.ne.u32 later, turn, %1; @later bra AGAIN; }" ::"l"(out), "r"(blockIdx.x) : "memory");
    atomicAdd(out, 1);
}

// The reduction from before Volta, which relies on the lanes of a warp running together.
//@ launch 1 64
//@ gives 2016
KERNEL(volatile_reduction) {
    __shared__ unsigned s[64];
    s[TID] = TID;
    __syncthreads();
    volatile unsigned* sums = s;
    for (unsigned step = 32; step > 0 && TID < 32; step /= 2) sums[TID] += sums[TID + step];
    if (TID == 0) out[0] = s[0];
}

struct alignas(16) Fields {
    unsigned a, b, c, d;
};

// nvcc loads four words for each of these three. One belongs to another thread, and one to nothing.
//@ launch 1 2
//@ gives 13
KERNEL(widened_loads) {
    __shared__ alignas(16) unsigned three[3];
    Fields& fields = reinterpret_cast<Fields*>(out)[1];
    if (TID == 0) fields = {1, 2, 3, 4};
    for (unsigned i = TID; i < 3; i += 2) three[i] = i + 1;
    __syncthreads();
    if (TID == 1) fields.c = 9;
    else out[0] = fields.a + fields.b + fields.d + three[0] * three[1] * three[2];
}

// nvcc has every thread load the carry, and then selects it.
//@ launch 1 64
//@ gives 4
KERNEL(speculative_load) {
    __shared__ unsigned carry;
    if (TID == 0) carry = 1;
    __syncthreads();
    unsigned own = TID == ZERO ? carry : 5;
    if (TID == ZERO) carry = own + 3;
    __syncthreads();
    fresh[TID] = own;
    if (TID == 63) out[0] = carry;
}

// Here every thread loads the best value before the loop, and all but one ignore it.
//@ launch 1 64
//@ gives 18
KERNEL(speculative_load_before_a_loop) {
    __shared__ unsigned best;
    if (TID == 0) best = 3;
    __syncthreads();
    for (unsigned i = 0; i < 6 + ZERO; i++) {
        unsigned candidate = i * i * i % 23;
        if (TID == 0 && candidate > best) best = candidate;
    }
    __syncthreads();
    if (TID == 63) out[0] = best;
}
