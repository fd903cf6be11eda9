// Include this before ggml's `.cu` files. Their host code launches most kernels through one
// function, for all types and sizes, and those instances take minutes to compile. Without the
// calls, such a kernel is instantiated only if the including file names it.

#pragma once

#include "common.cuh"

#define ggml_cuda_kernel_launch(...) ((void)0)
