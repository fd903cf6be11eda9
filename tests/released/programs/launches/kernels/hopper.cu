#include <cooperative_groups.h>

extern "C" __global__ void any_cluster(int* out) { *out = cooperative_groups::this_cluster().num_blocks(); }
extern "C" __global__ void __cluster_dims__(CLUSTER, 1, 1) pairs(int* out) {
    *out = cooperative_groups::this_cluster().num_blocks();
}

extern "C" __global__ void double_after_wait(int* out) {
    asm volatile("griddepcontrol.wait;" ::: "memory");
    *out *= 2;
}

#if __CUDACC_VER_MAJOR__ >= 13
extern "C" __global__ void __cluster_dims__() needs_cluster() {}
extern "C" __global__ void __launch_bounds__(128, 1, 4) up_to_four() {}
extern "C" __global__ void __block_size__((64, 2, 1), (1, 2, 3)) fixed_block() {}
#endif
