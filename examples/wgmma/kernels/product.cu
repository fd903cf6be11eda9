#include <cuda.h>
#include <cuda_bf16.h>

// Each block computes a square tile of the product, in steps of `DEPTH` along the inner axis.
constexpr int TILE = 128, DEPTH = 64, STAGES = 4;
// Two warpgroups multiply, and one more warp fetches the factors for them.
constexpr int MULTIPLYING = 256, THREADS = MULTIPLYING + 32;

struct Stage {
    __nv_bfloat16 a[TILE][DEPTH], b[TILE][DEPTH];
};

constexpr int SHARED_BYTES = STAGES * sizeof(Stage);

__device__ unsigned shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

__device__ void wait(unsigned long long& barrier, unsigned phase) {
    for (unsigned is_done = 0; !is_done;) {
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                     : "=r"(is_done) : "r"(shared_address(&barrier)), "r"(phase % 2) : "memory");
    }
}

__device__ void fetch(void* tile, const CUtensorMap& map, int column, int row, unsigned long long& barrier) {
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];"
                 ::"r"(shared_address(tile)), "l"(&map), "r"(column), "r"(row), "r"(shared_address(&barrier)) : "memory");
}

// Describes rows of 128 bytes with the 128-byte swizzle. Each group of 8 rows takes 1,024 bytes.
__device__ unsigned long long descriptor(const void* rows) {
    return (shared_address(rows) & 0x3ffff) >> 4 | (1024ull >> 4) << 32 | 1ull << 62;
}

#define FOUR(at) "+f"(sums[at]), "+f"(sums[at + 1]), "+f"(sums[at + 2]), "+f"(sums[at + 3])
#define SIXTEEN(at) FOUR(at), FOUR(at + 4), FOUR(at + 8), FOUR(at + 12)

// Starts to add the product of 64 rows of A and 128 rows of B, each of 16 elements, to `sums`.
__device__ void multiply_add(float (&sums)[64], unsigned long long a, unsigned long long b) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16 {"
                 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
                 "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
                 "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
                 "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
                 "}, %64, %65, 1, 1, 1, 0, 0;"
                 : SIXTEEN(0), SIXTEEN(16), SIXTEEN(32), SIXTEEN(48) : "l"(a), "l"(b) : "memory");
}

/// Multiplies `a` by the transpose of `b`. The grid has a block for each tile of `c`.
extern "C" __global__ void __launch_bounds__(THREADS)
multiply(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b, float* c, int steps) {
    extern __shared__ __align__(1024) Stage stages[];
    __shared__ unsigned long long filled[STAGES], emptied[STAGES];
    if (threadIdx.x < STAGES) {
        asm volatile("mbarrier.init.shared.b64 [%0], 1; mbarrier.init.shared.b64 [%1], %2; fence.proxy.async;"
                     ::"r"(shared_address(&filled[threadIdx.x])), "r"(shared_address(&emptied[threadIdx.x])), "n"(MULTIPLYING) : "memory");
    }
    __syncthreads();

    if (threadIdx.x >= MULTIPLYING) {
        for (unsigned step = 0; step < steps && threadIdx.x == MULTIPLYING; step++) {
            unsigned stage = step % STAGES;
            if (step >= STAGES) wait(emptied[stage], step / STAGES - 1);
            asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(&filled[stage])), "n"(sizeof(Stage)) : "memory");
            fetch(stages[stage].a, a, step * DEPTH, blockIdx.y * TILE, filled[stage]);
            fetch(stages[stage].b, b, step * DEPTH, blockIdx.x * TILE, filled[stage]);
        }
        return;
    }

    float sums[64] = {};
#pragma unroll 1
    for (unsigned step = 0; step < steps; step++) {
        unsigned stage = step % STAGES;
        wait(filled[stage], step / STAGES);
        unsigned long long rows_of_a = descriptor(stages[stage].a[threadIdx.x / 128 * 64]), rows_of_b = descriptor(stages[stage].b);
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
        // A descriptor counts in units of 16 bytes, so 16 elements further on is 2 more.
        for (int part = 0; part < DEPTH / 16; part++) multiply_add(sums, rows_of_a + 2 * part, rows_of_b + 2 * part);
        // This step's products stay in flight, and the previous step's stage is free again.
        asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::: "memory");
        if (step > 0) asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(&emptied[(step - 1) % STAGES])) : "memory");
    }
    asm volatile("wgmma.wait_group.sync.aligned 0;" : SIXTEEN(0), SIXTEEN(16), SIXTEEN(32), SIXTEEN(48)::"memory");

    // A thread has two adjacent sums in every eighth column, for two rows that are eight apart.
    size_t columns = gridDim.x * TILE, row = blockIdx.y * TILE + threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4;
    float* first = c + row * columns + blockIdx.x * TILE + threadIdx.x % 4 * 2;
#pragma unroll
    for (int at = 0; at < 64; at += 2) *(float2*)(first + at / 2 % 2 * 8 * columns + at / 4 * 8) = {sums[at], sums[at + 1]};
}
