// Instantiates the timed kernels of these files of llama.cpp. The list omits those that the files
// launch with `<<<>>>`, which instantiates them.

#include "without_launches.cuh"

// Only long rows are sorted with CUB, which is slow to compile.
#undef GGML_CUDA_USE_CUB

#include "argsort.cu"
#include "binbcast.cu"
#include "cpy.cu"
#include "im2col.cu"
#include "norm.cu"
#include "quantize.cu"
#include "rope.cu"
#include "set-rows.cu"
#include "softmax.cu"
#include "unary.cu"

void* timed_kernels[] = {
    (void*)rms_norm_f32<1024, true>,
    (void*)unary_gated_op_kernel<op_silu, float>,
    (void*)unary_op_kernel<op_gelu, float>,
    (void*)k_bin_bcast<op_add, float, float, float, const float*>,
    (void*)cpy_scalar<cpy_1_scalar<float, float>>,
    (void*)cpy_scalar_transpose<float>,
    (void*)k_set_rows<float, int64_t, half>,
};
