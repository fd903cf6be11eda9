// Divergence, calls, local memory, variables and the functions that the driver supplies.
#include "../case.cuh"
#include <cassert>
#include <cstdio>

//@ launch 2 35
//@ gives 1819
KERNEL(collatz) {
    unsigned steps = 0;
    for (unsigned n = GID + 1; n != 1; steps++) n = n % 2 ? 3 * n + 1 : n / 2;
    atomicAdd(out, steps);
}

// The threads meet again after a loop whose trip count differs, as they do on a GPU.
//@ launch 1 32
//@ gives 4294967295
KERNEL(reconverges) {
    for (unsigned i = 0; i < TID; i++) out[1 + TID] = out[1 + TID] * 3 + i;
    unsigned together = __activemask();
    if (TID == 5) out[0] = together;
}

__device__ __noinline__ unsigned fibonacci(unsigned n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

//@ launch 1 40
//@ gives 352
KERNEL(recursion) { atomicAdd(out, fibonacci(TID % 10)); }

struct Shape {
    __device__ virtual unsigned area(unsigned side) const = 0;
};
struct Square : Shape {
    __device__ unsigned area(unsigned side) const override { return side * side; }
};
struct Strip : Shape {
    __device__ unsigned area(unsigned side) const override { return side; }
};
__device__ __noinline__ unsigned measure(const Shape& shape, unsigned side) { return shape.area(side); }

//@ launch 1 8
//@ gives 96
KERNEL(virtual_calls) {
    Square square;
    Strip strip;
    atomicAdd(out, measure(TID % 2 ? static_cast<Shape&>(square) : strip, TID));
}

struct Row {
    unsigned cells[9];
};
__device__ __noinline__ Row rotated(Row row, unsigned by) {
    Row result;
    for (unsigned i = 0; i < 9; i++) result.cells[i] = row.cells[(i + by) % 9];
    return result;
}

//@ launch 1 9
//@ gives 204
KERNEL(structs_by_value) {
    Row row;
    for (unsigned i = 0; i < 9; i++) row.cells[i] = i * i;
    atomicAdd(out, rotated(row, TID).cells[ZERO]);
}

//@ launch 1 5
//@ gives 10
KERNEL(stack_allocation) {
    unsigned* cells = static_cast<unsigned*>(alloca(4 * (TID + 1)));
    for (unsigned i = 0; i <= TID; i++) cells[i] = i;
    atomicAdd(out, cells[TID + ZERO]);
}

__device__ unsigned primes[5] = {2, 3, 5};
__device__ unsigned* third = &primes[2];
__constant__ float halves[2] = {0.5f, 1.5f};
struct __attribute__((packed)) Packed {
    char tag;
    unsigned* pointer;
};
__device__ Packed packed = {1, primes + 1};

//@ launch 1 1
//@ gives 38
KERNEL(initializers) { out[0] = *third + primes[4] + *packed.pointer + unsigned(20 * halves[ZERO + 1]); }

//@ launch 1 1
//@ gives 4
//@ prints [  -7|ff|2.50|1e+10|ab |x|100%|18446744073709551615]
KERNEL(prints) {
    printf("[%4d|%x|%.2f|%g|%-3.2s|%c|100%%|", -7, 255, 2.5f, 1e10, "abc", 'x');
    out[0] = 3 + printf("%llu]\n", ~0ull);
    assert(out[0] == 4);
}

//@ launch 2 4
//@ gives 28
KERNEL(heap) {
    unsigned* cells = static_cast<unsigned*>(malloc(16));
    cells[TID] = GID;
    atomicAdd(out, cells[TID + ZERO]);
    free(cells);
}

// Threads that have exited do not hold a barrier up.
//@ launch 1 100
//@ gives 39
KERNEL(early_exit) {
    __shared__ unsigned s[40];
    if (TID >= 40) return;
    s[TID] = TID;
    __syncthreads();
    if (TID == 0) out[0] = s[39];
}

// The two halves of a warp meet at different shuffles.
//@ launch 1 32
//@ gives 1016
KERNEL(shuffles_in_branches) {
    unsigned other;
    if (TID < 16) {
        other = __shfl_xor_sync(~0u, TID, 16);
    } else {
        out[TID] = 1;
        other = __shfl_xor_sync(~0u, TID + 1000, 16);
        out[TID + 32] = other;
    }
    if (TID == 0) out[0] = other;
}

//@ launch 1 1
//@ gives 1
KERNEL(waits_for_the_clock) {
    for (long long start = clock64(); clock64() - start < 100000;) {}
    out[0] = 1;
}

// The lanes that skip the atomic wait for those that pause in it.
//@ launch 2 32
//@ gives 4294967295
KERNEL(reconverges_after_a_predicated_atomic) {
    asm volatile("{ .reg .pred p; setp.lt.u32 p, %1, 7; @p red.add.u32 [%0], 1; }" ::"l"(out + 1), "r"(TID) : "memory");
    unsigned together = __activemask();
    if (GID == 0) out[0] = together;
}

//@ launch 1 1
//@ gives 1
KERNEL(runs_out_of_heap) {
    unsigned given = 0;
    while (given < 100 && malloc(100 << 20) != nullptr) given++;
    out[0] = given < 100;
}
