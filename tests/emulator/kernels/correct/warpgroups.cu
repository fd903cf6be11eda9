// Kernels that use `wgmma` as fast kernels do.
#include "../wgmma.cuh"

// A producer refills each stage once one thread of the consumers has waited for its product, while
// the next product is still in flight.
//@ launch 2 256
//@ gives 24576
KERNEL(specialized_warps, __launch_bounds__(256, 2)) {
    __shared__ alignas(128) unsigned stages[2][128];
    __shared__ volatile unsigned finished;
    if (TID == 0) finished = 0;
    __syncthreads();
    if (TID < 128) {
        SET_REGISTERS(dec, 40);
        for (unsigned tile = 0; tile < 6; tile++) {
            while (finished + 1 < tile) {}
            __threadfence_block();
            stages[tile % 2][TID] = ONES;
            asm volatile("fence.proxy.async; bar.sync 1, 256;" ::: "memory");
        }
        return;
    }
    SET_REGISTERS(inc, 216);
    float d[8] = {};
    for (unsigned tile = 0; tile < 6; tile++) {
        asm volatile("bar.sync 1, 256;" ::: "memory");
        MULTIPLY(d, describe(stages[tile % 2]));
        WAIT(1);
        __threadfence_block();
        if (TID == 200) finished = tile;
    }
    WAIT(0);
    atomicAdd(out, unsigned(d[7]));
}

// Only the first eight columns of B are written, and only those of the product are used.
//@ launch 1 128
//@ gives 2048
KERNEL(half_of_a_tile) {
    __shared__ alignas(128) unsigned b[128];
    if (TID < 64) b[TID] = ONES;
    publish();
    float d[8] = {};
    MULTIPLY(d, describe(b));
    WAIT(0);
    atomicAdd(out, unsigned(d[3]));
}

// The kernel names the tile first, although the other variable lies before it.
//@ launch 1 128 shared 512
//@ gives 2048
KERNEL(tile_in_dynamic_memory) {
    __shared__ volatile unsigned results[128];
    extern __shared__ unsigned tile[];
    tile[TID] = ONES;
    publish();
    float d[8] = {};
    MULTIPLY(d, describe(tile));
    WAIT(0);
    results[TID] = d[0];
    atomicAdd(out, results[TID]);
}

// The first product is used while the second is in flight.
//@ launch 1 128
//@ gives 4096
KERNEL(two_accumulators) {
    __shared__ alignas(128) unsigned b[128];
    b[TID] = ONES;
    publish();
    float first[8] = {}, second[8] = {};
    MULTIPLY(first, describe(b));
    MULTIPLY(second, describe(b));
    WAIT(1);
    atomicAdd(out, unsigned(first[0]));
    WAIT(0);
    atomicAdd(out, unsigned(second[0]));
}
