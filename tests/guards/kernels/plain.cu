extern "C" __global__ void poke(int* to, long long at) { to[at] = 7; }
