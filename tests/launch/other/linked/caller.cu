__device__ int through_shared(int value);
__global__ void child(int* out);

extern "C" __global__ void calls_other_file(int* out) { *out = through_shared(1); }
extern "C" __global__ void launches_child(int* out) { child<<<2, 3>>>(out); }
static __global__ void set_static(int* out) { *out = 7; }
