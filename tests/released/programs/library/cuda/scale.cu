#include <cuda_fp16.h>

__constant__ float factor;

extern "C" __global__ void scale(float* x) { x[threadIdx.x] *= factor; }
extern "C" __global__ void halves(__half, const __half*) {}
