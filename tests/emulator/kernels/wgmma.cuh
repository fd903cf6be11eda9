// A product of 64 by 16 by 16 with `wgmma`, whose A is all ones.
#include "case.cuh"

constexpr unsigned ONES = 0x3c003c00;

// Eight columns of B take 256 bytes, and `stride` leads to the next eight.
__device__ inline unsigned long long describe(const void* tile, unsigned long long stride = 256) {
    return (__cvta_generic_to_shared(tile) & 0x3ffff) >> 4 | 128 / 16 << 16 | stride / 16 << 32;
}

// Makes the block's stores visible to the tensor cores.
__device__ inline void publish() {
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
}

// These are macros, so that a finding names the kernel's line.
#define MULTIPLY(d, b)                                                                                                 \
    asm volatile("wgmma.fence.sync.aligned;\n"                                                                         \
                 "wgmma.mma_async.sync.aligned.m64n16k16.f32.f16.f16 {%0, %1, %2, %3, %4, %5, %6, %7},"                \
                 " {%8, %8, %8, %8}, %9, 1, 1, 1, 0;\n"                                                                \
                 "wgmma.commit_group.sync.aligned;"                                                                    \
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]), "+f"(d[4]), "+f"(d[5]), "+f"(d[6]), "+f"(d[7])      \
                 : "r"(ONES), "l"(b)                                                                                   \
                 : "memory")
#define WAIT(pending) asm volatile("wgmma.wait_group.sync.aligned " #pending ";" ::: "memory")
#define SET_REGISTERS(way, count) asm volatile("setmaxnreg." #way ".sync.aligned.u32 " #count ";")
