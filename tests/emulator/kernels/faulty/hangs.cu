// Barriers and masks that threads disagree on, deadlocks, and kernels that never end.
#include "../case.cuh"

//@ launch 1 64
//@ finds threads disagree on a barrier
//@ says thread 0 of block 0 waits for the whole block at {A}
//@ says thread 32 of block 0 waits for the whole block at {B}
KERNEL(barriers_in_both_branches) {
    if (TID < 32) {
        out[TID] = 1;
        __syncthreads(); //A
        fresh[TID] = out[TID + 32];
    } else {
        atomicAdd(out + TID, 2);
        __syncthreads(); //B
    }
}

//@ launch 1 64
//@ finds threads disagree on a barrier
KERNEL(barrier_in_a_loop_of_uneven_length) {
    for (unsigned i = TID; i < 100 + ZERO; i += 64) {
        out[i] = 1;
        __syncthreads();
    }
    out[200 + TID] = 1;
    __syncthreads();
    fresh[TID] = out[263 - TID];
}

//@ launch 1 32
//@ finds threads of a warp disagree on who takes part
//@ says thread 0 of block 0 waits for the lanes 0xffffffff at {A}*
//@ says thread 16 of block 0 waits for the block's barrier at {B}
KERNEL(full_mask_in_a_branch) {
    if (TID < 16) out[TID] = __shfl_sync(~0u, TID, 0); //A
    __syncthreads(); //B
    fresh[TID] = out[0];
}

//@ launch 1 32
//@ finds a thread is not in its warp's mask
//@ says thread 16 of block 0 gave the mask 0x0000ffff, *
KERNEL(mask_without_the_thread) { out[TID] = __ballot_sync(0xffff, TID % 2); }

//@ launch 1 64
//@ finds deadlock
//@ says thread 0 of block 0 waits for barrier 1 at {A}
//@ says thread 32 of block 0 waits for barrier 2 at {B}
KERNEL(crossed_barriers) {
    if (TID < 32) asm volatile("bar.sync 1, 64;"); //A
    else asm volatile("bar.sync 2, 64;"); //B
}

//@ launch 1 32
//@ finds deadlock
//@ says thread 0 of block 0 waits for barrier 1 at {A}
KERNEL(lanes_at_different_barriers) { asm volatile("barrier.sync %0;" ::"r"(1 + TID / 16)); } //A

//@ launch 3 32
//@ finds deadlock in a loop that can never end
//@ says thread 0 of block 0 spins at {A}*
KERNEL(waits_for_a_flag_that_nobody_sets) {
    while (*static_cast<volatile unsigned*>(out) == 0) {} //A
}

// The blocks that are resident wait for those that cannot start.
//@ launch 1000 1
//@ finds deadlock in a loop that can never end
KERNEL(barrier_across_too_large_a_grid) {
    atomicAdd(out, 1);
    while (atomicAdd(out, 0) < gridDim.x) {}
}

//@ launch 1 1
//@ finds no block finished within 20000 steps
//@ says thread 0 of block 0 spins at {A}
KERNEL(misses_its_end) {
    for (unsigned long long i = ZERO; i != 7 + ZERO; i += 2) fresh[i % 64] = i; //A
}

//@ launch 1 1
//@ finds undefined behaviour
//@ says * used barrier as an mbarrier, which is not initialized*
KERNEL(arrives_before_the_initialization) {
    __shared__ unsigned long long barrier;
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(unsigned(__cvta_generic_to_shared(&barrier))));
}
