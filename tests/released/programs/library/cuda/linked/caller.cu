__device__ int twice(int value);

extern "C" __global__ void call(int* x) { *x = twice(*x); }
