// Each kernel first lingers, so that work which is not ordered after it overtakes it on a GPU.
__device__ void linger(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {}
}

extern "C" __global__ void mix(const unsigned* from, unsigned* to, unsigned salt, long long cycles) {
    linger(cycles);
    to[threadIdx.x] = 31 * to[threadIdx.x] + const_cast<const volatile unsigned*>(from)[threadIdx.x] + salt;
}

struct Ends {
    const unsigned* from;
    unsigned* to;
};

extern "C" __global__ void copy(Ends ends, long long cycles) {
    linger(cycles);
    ends.to[threadIdx.x] = const_cast<const volatile unsigned*>(ends.from)[threadIdx.x];
}

__device__ unsigned arrivals;

// Tells whether `count` launches of this kernel ran at the same time. It gives up after `cycles`.
extern "C" __global__ void meet(const unsigned* input, unsigned* has_met, unsigned count, long long cycles) {
    atomicAdd(&arrivals, *input);
    long long start = clock64();
    while (atomicAdd(&arrivals, 0) < count && clock64() - start < cycles) {}
    *has_met = atomicAdd(&arrivals, 0) >= count;
}
