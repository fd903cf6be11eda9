struct Planes {
    const float* luma;
    float* out;
    int width;
};

__global__ void shade(Planes planes) {
    if (threadIdx.x < planes.width) planes.out[threadIdx.x] = 2 * planes.luma[threadIdx.x];
}
