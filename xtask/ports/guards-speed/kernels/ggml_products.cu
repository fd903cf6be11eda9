// Instantiates llama.cpp's timed kernels for matrix products and attention.

#include "without_launches.cuh"

#include "fattn-vec.cuh"
#include "mmq.cuh"
#include "mmvf.cu"
#include "mmvq.cu"

void* timed_kernels[] = {
    (void*)mul_mat_vec_q<GGML_TYPE_Q4_K, 1, false>,
    (void*)mul_mat_vec_q<GGML_TYPE_Q6_K, 4, false>,
    (void*)mul_mat_vec_f<half, half, 1, 256>,
    (void*)mul_mat_q<GGML_TYPE_Q4_K, 128, false>,
    (void*)flash_attn_ext_vec<128, 1, GGML_TYPE_F16, GGML_TYPE_F16, false>,
};
