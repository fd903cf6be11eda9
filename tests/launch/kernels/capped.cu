// The build script bounds this file's blocks, with a flag for ptxas where that has one.
#ifdef LACKS_THE_FLAG
extern "C" __global__ void __launch_bounds__(128) by_flag(float*) {}
#else
extern "C" __global__ void by_flag(float*) {}
#endif
