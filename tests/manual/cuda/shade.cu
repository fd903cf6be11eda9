struct Planes {
    const float* luma;
    float* out;
    int width;
};

extern "C" void shade(Planes planes, cudaStream_t stream) {
    cudaMemcpyAsync(planes.out, planes.luma, planes.width * sizeof(float), cudaMemcpyDeviceToDevice, stream);
}
