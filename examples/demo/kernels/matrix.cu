constexpr int TILE = 16;

// c = a * b for square, row-major matrices, in blocks of TILE by TILE threads.
extern "C" __global__ void __launch_bounds__(TILE * TILE) product(int n, const float* a, const float* b, float* c) {
    __shared__ float of_a[TILE][TILE], of_b[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    int row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        of_a[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0;
        of_b[y][x] = column < n && start + y < n ? b[(start + y) * n + column] : 0;
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += of_a[y][k] * of_b[k][x];
        __syncthreads();
    }
    if (row < n && column < n) c[row * n + column] = sum;
}
