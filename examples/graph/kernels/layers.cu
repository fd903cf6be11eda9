// Each thread computes one output. `weights` has a row of `width` numbers for each.
__global__ void linear(const float* weights, const float* input, float* output, int width) {
    float sum = 0;
    for (int i = 0; i < width; i++) sum += weights[threadIdx.x * width + i] * input[i];
    output[threadIdx.x] = sum;
}

__global__ void relu(float* values) { values[threadIdx.x] = fmaxf(values[threadIdx.x], 0); }
