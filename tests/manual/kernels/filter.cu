__constant__ float weights[3];

extern "C" __global__ void smooth(const float* in, float* out) {
    *out = weights[0] * in[0] + weights[1] * in[1] + weights[2] * in[2];
}
