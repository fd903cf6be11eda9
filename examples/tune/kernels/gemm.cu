constexpr int DEPTH = 16;

/// c = a * b, for n by n matrices where TILE divides n. A block computes TILE by TILE elements, and
/// each of its threads EACH by EACH.
template <int TILE, int EACH>
__global__ void gemm(int n, const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c) {
    constexpr int SIDE = TILE / EACH;
    __shared__ float a_part[DEPTH][TILE + 1], b_part[DEPTH][TILE];
    int top = blockIdx.y * TILE, left = blockIdx.x * TILE;
    int y = threadIdx.y % SIDE, x = threadIdx.x % SIDE;
    float sums[EACH][EACH] = {};

    for (int start = 0; start < n; start += DEPTH) {
        for (int at = y * SIDE + x; at < TILE * DEPTH; at += SIDE * SIDE) {
            a_part[at % DEPTH][at / DEPTH] = a[(top + at / DEPTH) * n + start + at % DEPTH];
            b_part[at / TILE][at % TILE] = b[(start + at / TILE) * n + left + at % TILE];
        }
        __syncthreads();
#pragma unroll
        for (int k = 0; k < DEPTH; k++)
            for (int row = 0; row < EACH; row++)
                for (int column = 0; column < EACH; column++)
                    sums[row][column] += a_part[k][y + row * SIDE] * b_part[k][x + column * SIDE];
        __syncthreads();
    }
    for (int row = 0; row < EACH; row++)
        for (int column = 0; column < EACH; column++)
            c[(top + y + row * SIDE) * n + left + x + column * SIDE] = sums[row][column];
}
