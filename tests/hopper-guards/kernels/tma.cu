#include "../../../examples/tma/kernels/tiles.cu"
