constexpr int BLOCK = 256;
struct Range { int low, high; };

namespace typed_ops {
__global__ void __launch_bounds__(BLOCK) twice(float* x, int n) {
    if (threadIdx.x < n) x[threadIdx.x] *= 2;
}
}

extern "C" void typed_ops_twice(float* x, int n, cudaStream_t stream) { typed_ops::twice<<<1, n, 0, stream>>>(x, n); }

extern "C" Range typed_ops_ends(const int* values, size_t count) { return {values[0], values[count - 1]}; }
