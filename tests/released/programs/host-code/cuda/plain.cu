__global__ void scale_kernel(float* x, int n) { x[n] *= 2; }

extern "C" int scale(float* x, int n, cudaStream_t stream) {
    if (x) scale_kernel<<<1, 1, 0, stream>>>(x, n);
    return n + 1;
}
