// Accesses outside their allocation or variable, misaligned ones, and kernels that stop themselves.
#include "../case.cuh"
#include <cassert>
#include <cooperative_groups.h>

//@ launch 65 256
//@ finds out-of-bounds access to global memory
//@ says thread 0 of block 64 wrote 4 bytes to byte 65536 of a buffer of 65536 bytes (the 2nd argument) at {A}
KERNEL(one_past_a_buffer) {
    if (GID <= 16384) fresh[GID] = 1; //A
}

//@ launch 1 1
//@ finds out-of-bounds access to global memory
//@ says * read 4 bytes from byte -4 of a buffer *
KERNEL(before_a_buffer) { fresh[0] = out[int(ZERO) - 1]; }

//@ launch 1 1
//@ finds out-of-bounds access to global memory
//@ says * address 0x0, which is in no allocation*
KERNEL(null_pointer) { **reinterpret_cast<unsigned**>(out) = 1; }

__device__ unsigned table[4], next_table[4];
__constant__ unsigned constants[4] = {1, 2, 3, 4};

//@ launch 1 5
//@ finds out-of-bounds access to global memory
//@ says thread 4 * byte 16 of `table`, which has 16 bytes*
KERNEL(past_a_variable) { table[TID] = next_table[0]; }

//@ launch 1 5
//@ finds out-of-bounds access to global memory
//@ says thread 4 * `constants`*
KERNEL(past_a_constant) { out[TID] = constants[TID]; }

// The overrun lands in the next array, which a GPU does not notice.
//@ launch 1 33
//@ finds out-of-bounds access to shared memory
//@ says thread 32 of block 0 wrote 4 bytes to first[32] at {A}
//@ says `first` has 128 bytes
KERNEL(into_the_next_array) {
    __shared__ unsigned first[32], second[33];
    first[TID] = TID; //A
    second[TID] = TID;
    __syncthreads();
    out[TID] = first[ZERO] + second[ZERO];
}

//@ launch 1 32 shared 64
//@ finds out-of-bounds access to shared memory
//@ says the launch gives `dynamic` 64 bytes
KERNEL(too_little_dynamic_memory) {
    extern __shared__ unsigned dynamic[];
    dynamic[TID] = TID;
}

//@ launch 1 9
//@ finds out-of-bounds access to local memory
//@ says thread 8 of block 0 read 4 bytes from byte 32 of its local memory, which has 32 bytes, at {A}
KERNEL(past_a_local_array) {
    unsigned cells[8];
    for (unsigned i = 0; i < 8; i++) cells[i ^ ZERO] = i;
    out[TID] = cells[TID]; //A
}

__device__ __noinline__ void leak(unsigned** to) {
    unsigned cells[4] = {1, 2, 3, 4};
    *to = cells + ZERO;
}

//@ launch 1 1
//@ finds out-of-bounds access to local memory
//@ says * no variable of a running function*
KERNEL(use_after_return) {
    unsigned** slot = reinterpret_cast<unsigned**>(fresh);
    leak(slot);
    out[0] = **slot;
}

//@ launch 1 1
//@ finds out-of-bounds access to an argument
//@ says * byte 8 of the 1st argument, which has 8 bytes*
KERNEL(past_an_argument) {
    unsigned value;
    asm volatile("ld.param.u32 %0, [past_an_argument_param_0+8];" : "=r"(value));
    out[0] = value;
}

//@ launch 1 1
//@ finds use after free
//@ says * that was freed at {A}, at {B}
KERNEL(use_after_free) {
    volatile unsigned* cell = static_cast<unsigned*>(malloc(4));
    *cell = 1;
    free(const_cast<unsigned*>(cell)); //A
    out[0] = *cell; //B
}

//@ launch 1 1
//@ finds free of memory that malloc did not give
KERNEL(frees_a_buffer) { free(out); }

//@ launch 1 1
//@ finds misaligned access
//@ says * read 16 bytes from byte 4 of a buffer * at {A}
//@ says its address must be a multiple of 16
KERNEL(misaligned_vector) { *reinterpret_cast<uint4*>(fresh) = *reinterpret_cast<uint4*>(out + 1 + ZERO); } //A

//@ launch 2 1 cluster 2
//@ finds access to the shared memory of a block that has exited
KERNEL(outlives_its_neighbour) {
    __shared__ unsigned s;
    auto cluster = cooperative_groups::this_cluster();
    s = blockIdx.x;
    cluster.sync();
    if (blockIdx.x == 0) {
        for (long long start = clock64(); clock64() - start < 2000000;) {}
        out[0] = *cluster.map_shared_rank(&s, 1);
    }
}

__device__ __noinline__ unsigned descend(unsigned* out, unsigned depth) {
    return out[1] ? depth : descend(out, depth + 1) ^ out[depth % 2];
}

//@ launch 1 1
//@ finds stack overflow
KERNEL(endless_recursion) { out[0] = descend(out, 0); }

//@ launch 2 8
//@ finds assertion `GID != 11` failed
//@ says thread 3 of block 1 failed it at {A}
KERNEL(fails_an_assertion) { assert(GID != 11); } //A

//@ launch 1 1
//@ finds a trap
KERNEL(traps) { __trap(); }

//@ launch 1 1
//@ finds the emulator lacks `tex.3d.v4.u32.f32`
KERNEL(reads_a_volume) { out[0] = tex3D<unsigned>(cudaTextureObject_t(out[1]), 0, 0, 0); }
