// Kernels in inline PTX, whose addresses, sizes, ranks and descriptors all come from the launch.
// Each `_at` is an offset in bytes.
#include <cuda.h>

#include "staging.cuh"

#define WITH_BARRIER ".mbarrier::complete_tx::bytes"

extern "C" __global__ void bulk_load(const unsigned* from, unsigned* to, int from_at, int staged_at, unsigned bytes, int barrier_at) {
    __shared__ unsigned long long barriers[2];
    unsigned barrier = shared_address(barriers) + barrier_at;
    number_staged();
    expect_bytes(barrier, bytes);
    if (threadIdx.x == 0) {
        asm volatile("cp.async.bulk.prefetch.L2.global [%0], 16;" ::"l"(from));
        asm volatile("cp.async.bulk.shared::cluster.global" WITH_BARRIER " [%0], [%1], %2, [%3];"
                     ::"r"(shared_address(staged) + staged_at), "l"((const char*)from + from_at), "r"(bytes), "r"(barrier) : "memory");
    }
    wait_for(barrier);
    save_staged(to);
}

// The copies are predicated, so the one that is not made must raise no alarm.
extern "C" __global__ void bulk_store(unsigned* to, int to_at, int staged_at, unsigned bytes, int adds) {
    number_staged();
    asm volatile("{ .reg .pred copies, adds; setp.eq.s32 copies, %3, 0; setp.eq.s32 adds, %3, 1;"
                 "@copies cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
                 "@adds cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%0], [%1], %2; }"
                 ::"l"((char*)to + to_at), "r"(shared_address(staged) + staged_at), "r"(bytes), "r"(adds) : "memory");
    wait_for_stores();
}

extern "C" __global__ void tile_load(const __grid_constant__ CUtensorMap map, unsigned* to, int x, int y, int z, int staged_at, unsigned bytes) {
    __shared__ unsigned long long arrived;
    unsigned barrier = shared_address(&arrived);
    number_staged();
    expect_bytes(barrier, bytes);
    if (threadIdx.x == 0) {
        asm volatile("prefetch.tensormap [%0]; cp.async.bulk.prefetch.tensor.3d.L2.global [%0, {%1, %2, %3}];"
                     "cp.async.bulk.tensor.3d.shared::cluster.global" WITH_BARRIER " [%4], [%0, {%1, %2, %3}], [%5];"
                     ::"l"(&map), "r"(x), "r"(y), "r"(z), "r"(shared_address(staged) + staged_at), "r"(barrier) : "memory");
    }
    wait_for(barrier);
    save_staged(to);
}

struct Maps {
    CUtensorMap first, second;
};

extern "C" __global__ void tile_store(const __grid_constant__ Maps maps, int map_at, int x, int y, int z, int staged_at, bool adds) {
    const char* map = (const char*)&maps + map_at;
    unsigned tile = shared_address(staged) + staged_at;
    number_staged();
    if (adds) {
        asm volatile("cp.reduce.async.bulk.tensor.3d.global.shared::cta.add.bulk_group [%0, {%1, %2, %3}], [%4];"
                     ::"l"(map), "r"(x), "r"(y), "r"(z), "r"(tile) : "memory");
    } else {
        asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];"
                     ::"l"(map), "r"(x), "r"(y), "r"(z), "r"(tile) : "memory");
    }
    wait_for_stores();
}

// Block 0 writes 16 bytes at `staged_at` in the block `rank`, in the way that `way` chooses. For the
// multicast, `rank` is the mask.
extern "C" __global__ void __cluster_dims__(4) send(const unsigned* from, unsigned* to, int way, unsigned rank, int staged_at) {
    __shared__ unsigned long long arrived;
    __shared__ alignas(16) unsigned message[4];
    unsigned barrier = shared_address(&arrived), remote, remote_barrier;
    bool receives = way == 5 ? rank >> blockIdx.x & 1 : way >= 3 && blockIdx.x == rank;
    if (threadIdx.x < 4) message[threadIdx.x] = from[threadIdx.x];
    number_staged();
    expect_bytes(barrier, receives ? 16 : 0);
    sync_cluster();
    if (blockIdx.x == 0 && threadIdx.x == 0) {
        uint4 words = *(uint4*)message;
        asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote) : "r"(shared_address(staged)), "r"(rank));
        asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote_barrier) : "r"(barrier), "r"(rank));
        char* generic = (char*)__cluster_map_shared_rank(staged, rank) + staged_at;
        remote += staged_at;
        if (way == 0) {
            *(uint4*)generic = words;
        } else if (way == 1) {
            for (int at = 0; at < 4; at++) atomicExch((unsigned*)generic + at, message[at]);
        } else if (way == 2) {
            asm volatile("st.shared::cluster.v4.u32 [%0], {%1, %2, %3, %4};"
                         ::"r"(remote), "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w) : "memory");
        } else if (way == 3) {
            asm volatile("st.async.shared::cluster" WITH_BARRIER ".v4.u32 [%0], {%1, %2, %3, %4}, [%5];"
                         ::"r"(remote), "r"(words.x), "r"(words.y), "r"(words.z), "r"(words.w), "r"(remote_barrier) : "memory");
        } else if (way == 4) {
            asm volatile("cp.async.bulk.shared::cluster.shared::cta" WITH_BARRIER " [%0], [%1], 16, [%2];"
                         ::"r"(remote), "r"(shared_address(message)), "r"(remote_barrier) : "memory");
        } else {
            asm volatile("cp.async.bulk.shared::cluster.global" WITH_BARRIER ".multicast::cluster [%0], [%1], 16, [%2], %3;"
                         ::"r"(shared_address(staged) + staged_at), "l"(from), "r"(barrier), "h"((unsigned short)rank) : "memory");
        }
    }
    wait_for(barrier);
    sync_cluster();
    save_staged(to);
}

#define PRODUCT(transposed, a, b)                                                                                              \
    "wgmma.mma_async.sync.aligned.m64n24k16.f32.f16.f16 {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11}, " a ", " b ", 1, 1, 1, " \
    transposed ", " transposed ";"
// The second product's matrices start 32 bytes later, so that one check covers both.
#define PRODUCTS(transposed)                                                                                                   \
    asm volatile("{ .reg .b64 a, b; wgmma.fence.sync.aligned;" PRODUCT(transposed, "%12", "%13")                               \
                 "add.s64 a, %12, 2; add.s64 b, %13, 2;" PRODUCT(transposed, "a", "b")                                         \
                 "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0; }"                                         \
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3]), "+f"(sums[4]), "+f"(sums[5]), "+f"(sums[6]),    \
                   "+f"(sums[7]), "+f"(sums[8]), "+f"(sums[9]), "+f"(sums[10]), "+f"(sums[11])                                 \
                 : "l"(a), "l"(b) : "memory")

// The starts of the descriptors count from `staged`. Threads from `threads` on exit early.
extern "C" __global__ void __launch_bounds__(128, 1)
multiply(const unsigned* from, float* to, long long a, long long b, bool is_transposed, unsigned threads) {
    for (unsigned at = threadIdx.x; at < staged_words(); at += blockDim.x) staged[at] = from[at];
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    if (threadIdx.x >= threads) return;
    unsigned start = (shared_address(staged) & 0x3ffff) >> 4;
    a += start, b += start;
    float sums[12] = {};
    if (is_transposed) PRODUCTS("1"); else PRODUCTS("0");
    for (int at = 0; at < 12; at++) to[threadIdx.x * 12 + at] = sums[at];
}
