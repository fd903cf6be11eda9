// Accesses that the compiler or a library makes wider than the source's.
#include <cuda/atomic>
#include <cuda_fp16.h>

template <class T> __device__ void add_three(const T* from, int* to) {
    auto three = static_cast<const T*>(__builtin_assume_aligned(from, 4 * sizeof(T)));
    *to = three[0] + three[1] + three[2];
}

extern "C" __global__ void three_ints(const int* from, int* to) { add_three(from, to); }
extern "C" __global__ void three_bytes(const unsigned char* from, int* to) { add_three(from, to); }

extern "C" __global__ void three_shared(const int* from, int* to) {
    __shared__ __align__(16) int three[3];
    three[threadIdx.x] = from[threadIdx.x];
    __syncthreads();
    *to = three[0] + three[1] + three[2];
}

// The load claims to use 7 bytes, and uses all 16.
extern "C" __global__ void three_too_many(const int* from, int* to) {
#if __CUDACC_VER_MAJOR__ >= 13
    int a, b, c, d;
    asm(".pragma \"used_bytes_mask 0x7f\";\nld.v4.u32 {%0, %1, %2, %3}, [%4];" : "=r"(a), "=r"(b), "=r"(c), "=r"(d) : "l"(from));
    to[0] = a, to[1] = b, to[2] = c, to[3] = d;
#else
    to[0] = from[0], to[1] = from[1] & 0xffffff, to[2] = to[3] = 0;
#endif
}

// This is how PyTorch and candle write an atomic for a type that has none.
extern "C" __global__ void add_by_hand(unsigned char* to, int at, unsigned* word_seen) {
    size_t offset = (size_t)(to + at) & 3;
    unsigned *word = (unsigned*)(to + at - offset), shift = 8 * offset, old = *word, assumed;
    do {
        assumed = old;
        unsigned sum = (assumed >> shift) + 1 & 0xff;
        old = atomicCAS(word, assumed, assumed & ~(0xff << shift) | sum << shift);
    } while (old != assumed);
    atomicExch(word_seen, old);
}

// This is like add_by_hand, but nvcc takes the low bits from the index and not from the address.
extern "C" __global__ void add_at_an_index(unsigned char* to, int at, unsigned* word_seen) {
    unsigned char* byte = to + (at + threadIdx.x);
    size_t offset = (size_t)byte & 3;
    unsigned *word = (unsigned*)(byte - offset), shift = 8 * offset, old = *word, assumed;
    do {
        assumed = old;
        old = atomicCAS(word, assumed, assumed + (1 << shift));
    } while (old != assumed);
    *word_seen = old;
}

extern "C" __global__ void add_to_the_word(unsigned char* to, int at, unsigned* word_seen) {
    size_t address = (size_t)(to + at);
    atomicExch(word_seen, atomicAdd((unsigned*)(address & ~size_t(3)), 1u << 8 * (address & 3)));
}

// The atomic adds 1 to a half, and 0 to the other one in its word.
extern "C" __global__ void add_to_a_pair(unsigned short* halves, int at) {
    size_t address = (size_t)(halves + at);
    __half2 term = address & 2 ? __floats2half2_rn(0, 1) : __floats2half2_rn(1, 0);
    atomicAdd((__half2*)(address & ~size_t(2)), term);
}

extern "C" __global__ void read_from_the_word(const unsigned char* from, int at, unsigned* to) {
    size_t address = (size_t)(from + at);
    *to = *(const volatile unsigned*)(address & ~size_t(3)) >> 8 * (address & 3) & 0xff;
}

// No atomic is at work here, so all four bytes count.
extern "C" __global__ void read_the_word(const unsigned char* from, int at, unsigned* to) {
    *to = *(const unsigned*)((size_t)(from + at) & ~size_t(3)) / 0x01010101;
}

extern "C" __global__ void add_by_reference(unsigned char* to, int at, unsigned* byte_seen) {
#if __CUDACC_VER_MAJOR__ >= 13
    cuda::atomic_ref<unsigned char> byte(to[at]);
    byte.fetch_add(1);
    *byte_seen = byte.load();
#else
    unsigned* word = (unsigned*)((size_t)(to + at) & ~size_t(3));
    unsigned shift = 8 * ((size_t)(to + at) & 3), old = *(volatile unsigned*)word;
    for (unsigned assumed = ~old; assumed != old;) assumed = old, old = atomicCAS(word, assumed, assumed + (1 << shift));
    *byte_seen = (old >> shift & 0xff) + 1;
#endif
}

extern "C" __global__ void set_bits(unsigned char* to, int at, unsigned* word_seen) {
    size_t address = (size_t)(to + at);
    unsigned *word = (unsigned*)(address & ~size_t(3)), shift = 8 * (address & 3);
    atomicAnd(word, ~(1u << shift));
    *word_seen = atomicOr(word, 0x80 << shift);
}
