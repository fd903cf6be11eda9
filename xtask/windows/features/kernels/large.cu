// Enough code to be compiled in shards and divided into parts.
#define TIMES_4(code) code code code code
#define ROUND value = value * 3 + (value >> 7); value ^= *out;
#define KERNEL(name, start) \
    extern "C" __global__ void name(unsigned* out) { \
        unsigned value = start + threadIdx.x; \
        TIMES_4(TIMES_4(TIMES_4(ROUND ROUND))) \
        *out = value; \
    }
#define FOUR(name) KERNEL(name##0, 0) KERNEL(name##1, 1) KERNEL(name##2, 2) KERNEL(name##3, 3)

FOUR(a) FOUR(b) FOUR(c) FOUR(d) FOUR(e) FOUR(f) FOUR(g) FOUR(h)
KERNEL(edited, 1000)
