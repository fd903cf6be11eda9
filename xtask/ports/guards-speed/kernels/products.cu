// c = a * b, for square matrices whose side is a multiple of 128.

extern "C" __global__ void naive(int n, const float* a, const float* b, float* c) {
    int row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

extern "C" __global__ void tiled(int n, const float* a, const float* b, float* c) {
    __shared__ float of_a[16][16], of_b[16][16];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
    float sum = 0;
    for (int start = 0; start < n; start += 16) {
        of_a[y][x] = a[row * n + start + x];
        of_b[y][x] = b[(start + y) * n + column];
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += of_a[y][k] * of_b[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

// A block makes 128 x 128 results, and each of its threads 8 x 8.
extern "C" __global__ void __launch_bounds__(256) blocked(int n, const float* a, const float* b, float* c) {
    __shared__ float of_a[128][8], of_b[8][128];
    int thread = threadIdx.x, row = thread / 16 * 8, column = thread % 16 * 8;
    a += blockIdx.y * 128 * n;
    b += blockIdx.x * 128;
    c += blockIdx.y * 128 * n + blockIdx.x * 128;
    float sums[8][8] = {};
    for (int start = 0; start < n; start += 8) {
        for (int part = 0; part < 4; part++) {
            int at = thread + 256 * part;
            of_a[at / 8][at % 8] = a[at / 8 * n + start + at % 8];
            of_b[at / 128][at % 128] = b[(start + at / 128) * n + at % 128];
        }
        __syncthreads();
        for (int k = 0; k < 8; k++)
            for (int i = 0; i < 8; i++)
                for (int j = 0; j < 8; j++) sums[i][j] += of_a[row + i][k] * of_b[k][column + j];
        __syncthreads();
    }
    for (int i = 0; i < 8; i++)
        for (int j = 0; j < 8; j++) c[(row + i) * n + column + j] = sums[i][j];
}

// Keeps the GPU busy for this many clock cycles.
extern "C" __global__ void idle(int cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {}
}
