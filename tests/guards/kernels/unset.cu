// Each loop ends at a value that nothing has set. ptxas may give such a value other bits at each use.

struct Limits { unsigned last[8]; };
__device__ __noinline__ unsigned pick(Limits limits, int which) { return limits.last[which]; }

#define FILL_UP_TO(last) for (unsigned i = 0, n = (last); i <= n; i++) y[i] = i | 1

extern "C" __global__ void by_a_field(unsigned char* y, unsigned first) {
    Limits limits;
    limits.last[0] = first;
    FILL_UP_TO(pick(limits, 3));
}

__device__ __noinline__ Limits only_the_first(unsigned first) {
    Limits limits;
    limits.last[0] = first;
    return limits;
}

extern "C" __global__ void by_a_result(unsigned char* y, unsigned first) { FILL_UP_TO(only_the_first(first).last[3]); }

extern "C" __global__ void by_a_local(unsigned char* y, unsigned) {
    unsigned last;
    asm volatile("{ .local .b32 unset; ld.local.b32 %0, [unset]; }" : "=r"(last));
    FILL_UP_TO(last);
}

extern "C" __global__ void by_the_carry(unsigned char* y, unsigned) {
    unsigned last;
    asm volatile("subc.u32 %0, 0, 0;" : "=r"(last));
    FILL_UP_TO(last);
}

// A large frame is zeroed by a loop, and only once, although its first use is in a loop too.
extern "C" __global__ void count_in_a_large_array(const int* keys, int count, int* to) {
    int seen[1001];
#pragma unroll 1
    for (int i = 0; i < count; i++) seen[keys[i]] += 1;
    *to = seen[keys[0]] + 100 * seen[keys[count]];
}
