// The build script bounds this file's blocks, with a flag for ptxas.
extern "C" __global__ void by_flag(float*) {}
