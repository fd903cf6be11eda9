// Instantiates the paged attention kernels that are timed. mistral.rs's own files have hundreds,
// for all head sizes, block sizes and types, which take minutes to compile.

#include "pagedattention.cuh"

using namespace vllm;
using Cache = Fp8KVCacheDataType;

void* timed_kernels[] = {
    (void*)paged_attention_v1_kernel<uint16_t, uint16_t, Cache::kAuto, 128, 32, 128>,
    (void*)paged_attention_v1_kernel<__nv_bfloat16, __nv_bfloat16, Cache::kAuto, 64, 16, 128>,
    (void*)paged_attention_v1_kernel<__nv_bfloat16, uint8_t, Cache::kFp8E4M3, 128, 32, 128>,
    (void*)paged_attention_v2_kernel<__nv_bfloat16, __nv_bfloat16, Cache::kAuto, 128, 32, 128, 512>,
    (void*)paged_attention_v2_reduce_kernel<__nv_bfloat16, 128, 128, 512>,
};
