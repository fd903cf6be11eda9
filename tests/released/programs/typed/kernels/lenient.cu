struct Offset { int by; };

extern "C" __global__ void shift(Offset offset, int* out) { *out += offset.by; }
