// Keeps more values alive than any limit allows, so that it uses all the registers it is given.
extern "C" __global__ void hungry(float* data) {
    if (!data) return;
    float live[180];
#pragma unroll
    for (int i = 0; i < 180; i++) live[i] = ((volatile float*)data)[i];
#pragma unroll
    for (int i = 0; i < 180; i++) ((volatile float*)data)[i] = live[179 - i];
}
