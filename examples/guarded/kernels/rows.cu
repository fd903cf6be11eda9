// Nothing in here checks an index.
extern "C" __global__ void pick(const float* table, const int* rows, float* picked) {
    picked[blockIdx.x * blockDim.x + threadIdx.x] = table[rows[blockIdx.x] * blockDim.x + threadIdx.x];
}
