// Written by `cargo warpsmith compile-commands`. It lets clangd read CUDA's headers as nvcc does.
//
// clang's own CUDA headers know only the toolkits before its release, and some builds of clangd
// lack them. Nothing is compiled with this, so declarations are enough. clang refuses a few of
// those as repeats, which does no harm and which clangd does not show.
#pragma clang system_header

// CUDA's libraries then take their paths for nvcc, which have every feature.
#undef __CUDA__

// CUDA declares the C library's functions again for the device, which clang allows only if both
// declarations agree. What other headers go on to define must stay outside these regions.
#if __has_include(<bits/exception.h>)
#include <bits/exception.h>
#endif
#pragma clang force_cuda_host_device begin
#include <cstdlib>
#include <new>
#pragma clang force_cuda_host_device end
#include <limits>
#include <utility>
#if __has_include(<bits/stl_algobase.h>)
#include <bits/stl_algobase.h>
#endif
#pragma clang force_cuda_host_device begin
#include <cmath>
#include <cuda_runtime.h>
#pragma clang force_cuda_host_device end

// clang refuses forms of these that nvcc takes.
#undef __cluster_dims__
#define __cluster_dims__(...)
#undef __shared__
#define __shared__
#if __clang_major__ < 18
#undef __launch_bounds__
#define __launch_bounds__(...)
#endif

// CUDA 12's macro breaks the C++ library's attribute of that name. clang has it as a keyword.
#undef __noinline__

// `<<<>>>` calls this where clang does not recognize the toolkit's version.
extern "C" cudaError_t cudaConfigureCall(dim3, dim3, size_t = 0, cudaStream_t = 0);
