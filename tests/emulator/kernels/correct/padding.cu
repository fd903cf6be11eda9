// Values that were never written, and that have no effect.
#include "../case.cuh"

struct alignas(8) Padded {
    unsigned char tag;
    unsigned number;
};

//@ launch 1 32
//@ gives 62
KERNEL(copies_padding) {
    __shared__ Padded s[32];
    s[TID].tag = TID;
    s[TID].number = TID;
    __syncthreads();
    Padded* copies = reinterpret_cast<Padded*>(fresh);
    copies[TID] = s[31 - TID];
    __syncthreads();
    Padded copy = copies[TID ^ ZERO];
    if (TID == 0 && copy.tag == 31) out[0] = copy.tag + copy.number;
}

struct Flags {
    unsigned ready : 1, count : 5;
};

//@ launch 1 1
//@ gives 17
KERNEL(bit_fields) {
    __shared__ Flags s[2];
    s[ZERO].count = 17;
    __syncthreads();
    if (s[0].count > 3) out[0] = s[0].count;
}

// The lanes past the end add up garbage, which is then dropped.
//@ launch 1 32
//@ gives 45
KERNEL(drops_what_it_computed) {
    __shared__ unsigned s[32];
    if (TID < 10) s[TID] = TID;
    __syncthreads();
    unsigned sum = s[TID];
    for (unsigned step = 1; step < 32; step *= 2) {
        unsigned before = __shfl_up_sync(~0u, sum, step);
        if (TID >= step) sum += before;
    }
    if (TID == 9) out[0] = sum;
}

//@ launch 1 1
//@ gives 3
KERNEL(loads_a_partly_written_vector) {
    fresh[ZERO] = 1;
    fresh[ZERO + 1] = 2;
    asm volatile("" ::: "memory");
    uint4 four = *reinterpret_cast<uint4*>(fresh);
    *reinterpret_cast<uint4*>(fresh + 4) = four;
    out[0] = four.x + four.y;
}

// An atomic on a byte swaps a whole word, whose other bytes are unwritten.
//@ launch 1 20
//@ gives 20
KERNEL(narrow_atomic) {
    if (TID == 0) *reinterpret_cast<unsigned char*>(fresh) = 0;
    __syncthreads();
    unsigned old = fresh[0], assumed;
    do {
        assumed = old;
        old = atomicCAS(fresh, assumed, assumed & ~0xffu | (assumed + 1) & 0xff);
    } while (assumed != old);
    __syncthreads();
    if (TID == 0) out[0] = *reinterpret_cast<unsigned char*>(fresh);
}

// A tile posts a sum that includes its padding, and no other tile uses it.
//@ launch 1 1
//@ gives 1
KERNEL(posts_what_nobody_reads) {
    *static_cast<volatile unsigned*>(out + 1) = fresh[0] + 1;
    out[0] = 1;
}
