#include <cuda.h>

extern "C" __global__ void fetch(cudaTextureObject_t from, unsigned* to) { *to = tex1Dfetch<unsigned>(from, 0); }

// One thread copies a tile of four numbers, starting at the fifth.
extern "C" __global__ void load_tile(const __grid_constant__ CUtensorMap from, unsigned* to) {
    __shared__ alignas(128) unsigned tile[4];
    __shared__ unsigned long long barrier;
    unsigned tile_at = __cvta_generic_to_shared(tile), barrier_at = __cvta_generic_to_shared(&barrier);
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; fence.proxy.async;" ::"r"(barrier_at) : "memory");
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], 16;" ::"r"(barrier_at) : "memory");
    asm volatile("cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {4}], [%2];"
                 ::"r"(tile_at), "l"(&from), "r"(barrier_at) : "memory");
    unsigned has_arrived = 0;
    for (int tries = 0; tries < 1000000 && !has_arrived; tries++) {
        asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared::cta.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                     : "=r"(has_arrived) : "r"(barrier_at) : "memory");
    }
    for (int i = 0; i < 4; i++) to[i] = tile[i];
}
