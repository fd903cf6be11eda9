// Values that were never written, and that have an effect.
#include "../case.cuh"

//@ launch 1 32
//@ finds a value that was never written decides a branch
//@ says thread 31 of block 0 used it at {B}
//@ says it was read at {A}
KERNEL(branches_on_shared_memory) {
    __shared__ unsigned s[33];
    s[TID] = TID;
    __syncthreads();
    unsigned next = s[TID + 1]; //A
    if (next > 5) atomicAdd(out, 1); //B
}

//@ launch 1 1
//@ finds a value that was never written decides an address
KERNEL(indexes_by_a_new_buffer) { out[fresh[0] % 16] = 1; }

//@ launch 1 32
//@ finds a value that was never written goes into a result in global memory
//@ says thread 0 of block 0 used it at {A}
KERNEL(accumulates_into_a_new_buffer) { fresh[TID] += TID; } //A

//@ launch 1 32
//@ finds a value that was never written goes into a result in global memory
KERNEL(adds_atomically_to_a_new_buffer) { atomicAdd(fresh, 1); }

// The sum goes through shared memory, and is then only copied.
//@ launch 1 32
//@ finds a value that was never written goes into a result in global memory
KERNEL(forgets_to_clear_a_counter) {
    __shared__ unsigned counter;
    atomicAdd(&counter, 1);
    __syncthreads();
    if (TID == 0) out[0] = counter;
}

// 0 times garbage is not 0 if the garbage is a NaN.
//@ launch 1 1
//@ finds a value that was never written goes into a result in global memory
KERNEL(scales_by_zero) { out[0] = __float_as_uint(float(ZERO) * __uint_as_float(fresh[0])); }

//@ launch 1 2
//@ finds a value that was never written goes into a result in global memory
//@ says thread 1 *
KERNEL(reads_a_local_array) {
    unsigned cells[8];
    cells[out[2]] = out[3];
    out[TID] = cells[TID] + 1;
}

// A copy of unwritten bytes is still unwritten.
//@ launch 1 1
//@ finds a value that was never written decides a branch
KERNEL(launders_through_global_memory) {
    out[1] = fresh[0];
    __threadfence();
    if (out[1 + ZERO] == 3) atomicAdd(out, 1);
}

//@ launch 1 20
//@ finds a value that was never written goes into a result in global memory
KERNEL(shuffles_from_lanes_that_do_not_exist) {
    unsigned sum = TID;
    for (unsigned step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
    if (TID == 0) out[0] = sum;
}
