#include <cooperative_groups.h>

// A histogram too large for one block's shared memory, spread over that of a whole cluster.
extern "C" __global__ void histogram(unsigned n, const unsigned* keys, unsigned* counts, unsigned bins_per_block) {
    extern __shared__ unsigned bins[];
    auto cluster = cooperative_groups::this_cluster();
    for (unsigned bin = threadIdx.x; bin < bins_per_block; bin += blockDim.x) bins[bin] = 0;
    cluster.sync();

    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        unsigned* owners_bins = cluster.map_shared_rank(bins, keys[i] / bins_per_block);
        atomicAdd(owners_bins + keys[i] % bins_per_block, 1);
    }
    cluster.sync();

    unsigned* own_counts = counts + cluster.block_rank() * bins_per_block;
    for (unsigned bin = threadIdx.x; bin < bins_per_block; bin += blockDim.x) {
        if (bins[bin]) atomicAdd(own_counts + bin, bins[bin]);
    }
}
