#include <cuda_fp16.h>

template <class T> __global__ void scale(size_t n, T factor, T* values) {
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) values[i] = values[i] * factor;
}
