// Each of these kernels is limited by one part of the GPU.

__device__ unsigned thread() { return blockIdx.x * blockDim.x + threadIdx.x; }

// The bandwidth of device memory.
extern "C" __global__ void copy(const float* x, float* y) {
    reinterpret_cast<float4*>(y)[thread()] = reinterpret_cast<const float4*>(x)[thread()];
}

// The L2 cache: the loads bypass L1, and all lie within 2 MiB.
__global__ void reread(const float* x, float* y, int rounds) {
    float sum = 0;
    for (int i = 0; i < rounds; i++) {
        float4 four = __ldcg(reinterpret_cast<const float4*>(x) + ((thread() + i * 4128) & 0x1ffff));
        sum += four.x + four.y + four.z + four.w;
    }
    y[thread()] = sum;
}

// Shared memory: all threads of a warp read from the same bank.
__global__ void bank_conflicts(float* y, int rounds) {
    __shared__ volatile float tile[1024];
    for (int i = threadIdx.x; i < 1024; i += blockDim.x) tile[i] = i;
    __syncthreads();
    float sum = 0;
    for (int i = 0; i < rounds; i++) sum += tile[(threadIdx.x * 32 + i) & 1023];
    y[thread()] = sum;
}

namespace math {

// The units for the arithmetic of `T`.
template <class T> __global__ void fma_loop(T* y, int rounds) {
    T a = threadIdx.x, b = 1, c = 2, d = 3;
#pragma unroll 16
    for (int i = 0; i < rounds; i++) {
        a = a * a + b, b = b * b + c, c = c * c + d, d = d * d + a;
    }
    y[thread()] = a + b + c + d;
}

// The units for special functions.
__global__ void sines(float* y, int rounds) {
    float a = threadIdx.x, b = a + 1;
    for (int i = 0; i < rounds; i++) a = __sinf(a), b = __sinf(b);
    y[thread()] = a + b;
}

// The tensor cores.
__global__ void tensor_product(float* y, int rounds) {
    float c[4][4] = {{0}, {1}, {2}, {3}};
    unsigned ones = 0x3c003c00;
    for (int i = 0; i < rounds; i++) {
        for (auto& d : c) {
            asm volatile(
                "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                "{%0, %1, %2, %3}, {%4, %4, %4, %4}, {%4, %4}, {%0, %1, %2, %3};"
                : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                : "r"(ones));
        }
    }
    y[thread()] = c[0][0] + c[1][1] + c[2][2] + c[3][3];
}

}  // namespace math

// The latency of memory: each load needs the result of the one before.
__global__ void chase(const unsigned* next, unsigned* last, int rounds) {
    unsigned at = thread();
    for (int i = 0; i < rounds; i++) at = next[at];
    last[thread()] = at;
}

// The latency of barriers: all warps of a block wait while its first thread computes.
__global__ void one_at_a_time(float* y, int rounds) {
    __shared__ float value;
    for (int i = 0; i < rounds; i++) {
        if (threadIdx.x == 0) {
            float x = i;
            for (int j = 0; j < 200; j++) x = x * x + 0.25f;
            value = x;
        }
        __syncthreads();
    }
    y[thread()] = value;
}

// Atomic operations: all threads add to one address.
__global__ void one_counter(float* y) { atomicAdd(y, threadIdx.x); }

// The slowest block, since all others end at once.
__global__ void uneven(float* y, int rounds) {
    float a = threadIdx.x;
    for (int i = 0; i < (blockIdx.x == 0 ? rounds : 1); i++) a = a * a + 0.25f;
    y[thread()] = a;
}

// The size of the grid, when it is launched with one block.
__global__ void one_block(float* y, int rounds) {
    float a = threadIdx.x;
    for (int i = 0; i < rounds; i++) a = a * a + 0.25f;
    y[thread()] = a;
}

// The latency of arithmetic, when each SM has few warps.
__global__ void chain(double* y, int rounds) {
    double a = threadIdx.x;
    for (int i = 0; i < rounds; i++) a = a * a + 0.25;
    y[thread()] = a;
}

// The cost of starting a kernel.
__global__ void increment(float* y) { y[thread()] += 1; }
