extern "C" __global__ void linger(const float*, long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {}
}
