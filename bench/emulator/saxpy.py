"""Prints the seconds that saxpy takes on Numba's CUDA simulator, for the length in the argument."""

import sys
import time

import numpy
from numba import config, cuda

assert config.ENABLE_CUDASIM, "set NUMBA_ENABLE_CUDASIM=1"
BLOCK = 256


@cuda.jit
def saxpy(n, a, x, y):
    i = cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x
    if i < n:
        y[i] += a * x[i]


length = int(sys.argv[1])
x = (numpy.arange(length) % 7).astype(numpy.float32)
y = (numpy.arange(length) % 11).astype(numpy.float32)
device_x, device_y = cuda.to_device(x), cuda.to_device(y)
started = time.perf_counter()
saxpy[-(-length // BLOCK), BLOCK](length, numpy.float32(2), device_x, device_y)
cuda.synchronize()
seconds = time.perf_counter() - started
assert (device_y.copy_to_host() == 2 * x + y).all()
print(seconds)
