// Bends each value smoothly into the range from -cap to cap.
__global__ void soft_cap(size_t count, float cap, const float* input, float* output) {
    size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i < count) output[i] = cap * tanhf(input[i] / cap);
}
