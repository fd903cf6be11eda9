// tract's deconv.cu includes no header, because tract appends it to generated code that does.

#include "common.cuh"

#include "deconv.cu"
