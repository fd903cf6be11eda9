extern "C" __global__ void empty(int, float, const float*, float*) {}
