__device__ int twice(int value);

__global__ void call_kernel(int* x) { *x = twice(*x); }

extern "C" int call(int* x) {
    if (x) call_kernel<<<1, 1>>>(x);
    return 7;
}
