#include <cuda_fp16.h>
#include <mma.h>
using namespace nvcuda::wmma;

extern "C" __global__ void multiply(const __half* a, const __half* b, float* c, unsigned stride) {
    fragment<matrix_a, 32, 8, 16, __half, row_major> left;
    fragment<matrix_b, 32, 8, 16, __half, col_major> right;
    fragment<accumulator, 32, 8, 16, float> sum;
    fill_fragment(sum, 0);
    load_matrix_sync(left, a, stride);
    load_matrix_sync(right, b, stride);
    mma_sync(sum, left, right, sum);
    store_matrix_sync(c, sum, stride, mem_row_major);
}

extern "C" __global__ void copy(const int* from, int at, unsigned bytes, int slot, int* to) {
    __shared__ int4 tile[2];
    unsigned address = __cvta_generic_to_shared(tile + slot);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;\ncp.async.wait_all;"
                 :: "r"(address), "l"(from + at), "r"(bytes) : "memory");
    int4 copied = tile[slot];
    *to = copied.x + copied.y + copied.z + copied.w;
}

// Only the first eight lanes' addresses count.
extern "C" __global__ void load_rows(int first, unsigned* to) {
    __shared__ uint4 rows[8];
    rows[threadIdx.x % 8] = {1, 1, 1, 1};
    __syncthreads();
    unsigned address = __cvta_generic_to_shared(rows + first + threadIdx.x);
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(to[threadIdx.x]) : "r"(address));
}

// The address is generic, and must lie in shared memory.
extern "C" __global__ void load_generic_rows(const uint4* buffer, bool is_shared, unsigned* to) {
    __shared__ uint4 rows[8];
    rows[threadIdx.x % 8] = {1, 1, 1, 1};
    __syncthreads();
    const uint4* row = (is_shared ? rows : buffer) + threadIdx.x % 8;
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.b16 {%0}, [%1];" : "=r"(to[threadIdx.x]) : "l"(row));
}
