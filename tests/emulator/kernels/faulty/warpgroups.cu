// Mistakes with `wgmma` and `setmaxnreg`.
#include "../wgmma.cuh"

#define WITH_TILE                               \
    __shared__ alignas(128) unsigned b[128];    \
    float d[8] = {};                            \
    if (TID < 128) b[TID] = ONES;

//@ launch 1 128
//@ finds out-of-bounds access to shared memory
//@ says thread * of block 0 read 16 bytes from b[256] at {A}
//@ says the descriptor of B, *, leads there
KERNEL(stride_into_the_next_variable) {
    WITH_TILE
    __shared__ volatile unsigned next[128];
    next[TID] = ONES;
    publish();
    MULTIPLY(d, describe(b, 272));  //A
    WAIT(0);
    out[TID] = d[0];
}

//@ launch 1 128
//@ finds data race on shared memory
//@ says a `wgmma` by warpgroup 0 of block 0 read * at {A}*
KERNEL(tile_without_a_barrier) {
    WITH_TILE
    __syncwarp();
    MULTIPLY(d, describe(b));  //A
    WAIT(0);
    out[TID] = d[0];
}

//@ launch 1 128
//@ finds data race on shared memory
//@ says a `wgmma` by warpgroup 0 of block 0 read b[*] at {A}
//@ says thread * of block 0 wrote it at {B}, and nothing orders the two
KERNEL(tile_refilled_in_flight) {
    WITH_TILE
    publish();
    MULTIPLY(d, describe(b));  //A
    WAIT(1);
    __syncthreads();
    b[TID] = 0;  //B
    WAIT(0);
    out[TID] = d[0];
}

//@ launch 1 128
//@ finds use of an accumulator before its `wgmma` has finished
//@ says thread * of block 0 read it at {B}
//@ says the `wgmma` at {A} may still write it
KERNEL(accumulator_in_flight) {
    WITH_TILE
    publish();
    for (unsigned i = 0; i < 3 + ZERO; i++) {
        MULTIPLY(d, describe(b));  //A
        WAIT(1);
    }
    out[TID] = d[0];  //B
}

//@ launch 1 128
//@ finds a value that was never written goes into a result in global memory
//@ says it was read at {A}
KERNEL(unwritten_column) {
    __shared__ alignas(128) unsigned b[128];
    float d[8] = {};
    if (TID != 127) b[TID] = ONES;
    publish();
    MULTIPLY(d, describe(b));  //A
    WAIT(0);
    out[TID] = __float_as_uint(d[7]);
}

//@ launch 1 128
//@ finds deadlock
//@ says thread 0 of block 0 waits for its whole warpgroup at {A}
KERNEL(warp_has_left_its_group) {
    WITH_TILE
    publish();
    if (TID >= 96) return;
    MULTIPLY(d, describe(b));  //A
    WAIT(0);
    out[TID] = d[0];
}

//@ launch 1 160
//@ finds a `wgmma` without its whole warpgroup
//@ says the block has 160 threads, and needs 256
KERNEL(group_is_incomplete) {
    WITH_TILE
    publish();
    MULTIPLY(d, describe(b));
    WAIT(0);
    out[TID] = d[0];
}

//@ launch 1 128
//@ finds threads of a warp disagree on an operand of `wgmma`
//@ says thread * of block 0 gave another descriptor of B than lane 0 of its warp at {A}
KERNEL(descriptor_for_each_thread) {
    WITH_TILE
    publish();
    MULTIPLY(d, describe(b + TID));  //A
    WAIT(0);
    out[TID] = d[0];
}

//@ launch 1 128
//@ finds warps disagree on a `wgmma`
//@ says thread 96 of block 0 gave [*] to the one at {A}
KERNEL(descriptor_for_each_warp) {
    WITH_TILE
    publish();
    MULTIPLY(d, describe(b, TID < 96 ? 256 : 0));  //A
    WAIT(0);
    out[TID] = d[0];
}

// Each thread starts with 128 registers, and the producers give up too few.
//@ launch 1 256
//@ finds deadlock
//@ says thread * of block 0 waits for other warps to give up enough registers that it can have 216 at {A}
KERNEL(too_few_registers, __launch_bounds__(256, 2)) {
    if (TID < 128) {
        SET_REGISTERS(dec, 48);
    } else {
        SET_REGISTERS(inc, 216);  //A
    }
    __syncthreads();
}
