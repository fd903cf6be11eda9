// CUB's primitives and cooperative groups.
#include "../case.cuh"
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

namespace cg = cooperative_groups;

template <cub::BlockReduceAlgorithm Algorithm, int Threads> __device__ void reduce(unsigned* out, int valid) {
    using Reduce = cub::BlockReduce<float, Threads, Algorithm>;
    __shared__ typename Reduce::TempStorage storage;
    float whole = Reduce(storage).Sum(float(TID));
    __syncthreads();
    float part = Reduce(storage).Sum(float(TID), valid);
    if (TID == 0) out[0] += unsigned(whole + part);
}

//@ launch 1 96
//@ gives 15678
KERNEL(block_reductions) {
    reduce<cub::BLOCK_REDUCE_WARP_REDUCTIONS, 96>(out, 37 + ZERO);
    reduce<cub::BLOCK_REDUCE_RAKING, 96>(out, 37 + ZERO);
    reduce<cub::BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY, 96>(out, 37 + ZERO);
}

template <cub::BlockScanAlgorithm Algorithm> __device__ void scan(unsigned* out) {
    using Scan = cub::BlockScan<unsigned, 70, Algorithm>;
    __shared__ typename Scan::TempStorage storage;
    unsigned items[2] = {1, TID}, total;
    Scan(storage).ExclusiveSum(items, items, total);
    if (TID == 69) out[0] += items[1] + total;
}

//@ launch 1 70
//@ gives 14703
KERNEL(block_scans) {
    scan<cub::BLOCK_SCAN_RAKING>(out);
    scan<cub::BLOCK_SCAN_RAKING_MEMOIZE>(out);
    scan<cub::BLOCK_SCAN_WARP_SCANS>(out);
}

// A logical warp whose size is no power of two goes through shared memory.
//@ launch 1 20
//@ gives 245
KERNEL(odd_warps) {
    __shared__ cub::WarpReduce<unsigned, 20>::TempStorage for_sum;
    __shared__ cub::WarpScan<unsigned, 20>::TempStorage for_scan;
    unsigned before, sum = cub::WarpReduce<unsigned, 20>(for_sum).Sum(TID);
    cub::WarpScan<unsigned, 20>(for_scan).ExclusiveSum(TID, before);
    if (TID == 0) atomicAdd(out, sum);
    if (TID == 11) atomicAdd(out, before);
}

struct Less {
    __device__ bool operator()(unsigned a, unsigned b) const { return a < b; }
};

//@ launch 1 64
//@ gives 256
KERNEL(sorts) {
    using Radix = cub::BlockRadixSort<unsigned, 64, 2, unsigned char>;
    using Merge = cub::BlockMergeSort<unsigned, 64, 2>;
    __shared__ Radix::TempStorage for_radix;
    __shared__ Merge::TempStorage for_merge;
    unsigned keys[2] = {TID * 74 % 128, (TID * 74 + 37) % 128}, copies[2] = {keys[0], keys[1]};
    unsigned char values[2] = {static_cast<unsigned char>(keys[0]), static_cast<unsigned char>(keys[1])};
    Radix(for_radix).Sort(keys, values, 0, 8);
    Merge(for_merge).Sort(copies, Less());
    for (unsigned i = 0; i < 2; i++) atomicAdd(out, (values[i] == 2 * TID + i) + (copies[i] == keys[i]));
}

// The last tile is partly filled, so its other items are unwritten while they are exchanged.
//@ launch 1 64
//@ gives 100
KERNEL(partial_tile) {
    using Load = cub::BlockLoad<unsigned, 64, 4, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    using Store = cub::BlockStore<unsigned, 64, 4, cub::BLOCK_STORE_TRANSPOSE>;
    __shared__ Load::TempStorage for_load;
    __shared__ Store::TempStorage for_store;
    unsigned items[4];
    Load(for_load).Load(out + 1, items, 100 + ZERO);
    for (unsigned& item : items) item += 1;
    Store(for_store).Store(fresh, items, 100 + ZERO);
    __syncthreads();
    for (unsigned i = TID; i < 100; i += 64) atomicAdd(out, fresh[i]);
}

template <cub::BlockHistogramAlgorithm Algorithm> __device__ void histogram(unsigned* out) {
    using Histogram = cub::BlockHistogram<unsigned char, 64, 2, 16, Algorithm>;
    __shared__ typename Histogram::TempStorage storage;
    __shared__ unsigned bins[16];
    unsigned char items[2] = {static_cast<unsigned char>(TID % 16), 3};
    Histogram(storage).Histogram(items, bins);
    __syncthreads();
    if (TID == 0) out[0] += bins[3];
}

//@ launch 1 64
//@ gives 136
KERNEL(histograms) {
    histogram<cub::BLOCK_HISTO_SORT>(out);
    histogram<cub::BLOCK_HISTO_ATOMIC>(out);
}

//@ launch 1 128
//@ gives 8287
KERNEL(tiles) {
    auto block = cg::this_thread_block();
    unsigned wide = cg::reduce(cg::tiled_partition<64>(block), TID, cg::plus<unsigned>());
    unsigned narrow = cg::inclusive_scan(cg::tiled_partition<4>(block), TID);
    if (TID % 64 == 7) atomicAdd(out, wide);
    if (TID == 7) atomicAdd(out, narrow);
    auto odd = cg::binary_partition(cg::tiled_partition<32>(block), TID % 2);
    if (odd.thread_rank() == 0) atomicAdd(out, odd.size() + (TID == 0) * 9);
}

//@ launch 66 2 cooperative
//@ gives 6
KERNEL(grid_barrier) {
    auto grid = cg::this_grid();
    fresh[GID] = GID;
    for (int round = 0; round < 3; round++) {
        grid.sync();
        unsigned next = fresh[(GID + 2) % grid.size()];
        grid.sync();
        fresh[GID] = next;
    }
    if (GID == 0) out[0] = fresh[0];
}

//@ launch 8 32 cluster 4
//@ gives 384
KERNEL(distributed_shared_memory) {
    __shared__ unsigned s[32];
    auto cluster = cg::this_cluster();
    s[TID] = cluster.block_rank();
    cluster.sync();
    atomicAdd(out, cluster.map_shared_rank(s, (cluster.block_rank() + 1) % 4)[31 - TID]);
    cluster.sync();
}
