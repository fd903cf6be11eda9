extern "C" __global__ void histogram(unsigned n, const unsigned* keys, unsigned* counts) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(counts + keys[i], 1);
}
