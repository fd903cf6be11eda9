#include <cstdio>

extern "C" __global__ void allocating(int* to) { *to = *static_cast<int*>(malloc(*to)); }
extern "C" __global__ void printing(const char* text) { printf("%s", text); }
extern "C" __global__ void formatting(const char* format) { printf(format, 1); }
extern "C" __global__ void discarding(int* to) { asm volatile("discard.global.L2 [%0], 128;" :: "l"(to)); }

__device__ __noinline__ int descend(int* to, int n) { return n ? to[descend(to, n - 1)] + descend(to, n - 2) : 0; }
extern "C" __global__ void recursive(int* to) { *to = descend(to, *to); }

__device__ int* kept;
extern "C" __global__ void keep(int* to) { kept = to; }
extern "C" __global__ void use_kept() { *kept = 7; }

struct Row { int* start; int length; };
__constant__ Row rows[2];
__device__ __noinline__ void mark(Row row) { row.start[row.length - 1] = 7; }
extern "C" __global__ void pass_kept(int which) { mark(rows[which]); }

struct __align__(16) Tile { int* start; int width, height; };
__device__ Tile tiles[2];
extern "C" __global__ void stage_kept(int which) {
    __shared__ Tile tile;
    if (threadIdx.x == 0) tile = tiles[which];
    __syncthreads();
    tile.start[tile.width * tile.height - 1] = 7;
}
extern "C" __global__ void shuffle_kept() {
    *(int*)__shfl_sync(~0u, (unsigned long long)(threadIdx.x == 0 ? kept : nullptr), 0) = 7;
}

__constant__ const char* const names[] = {"one", "two", "three", "four", "five"};
extern "C" __global__ void use_a_constant(char* to, int which) { *to = *names[which]; }

// Numbers from a variable cost no kernel its guards, whatever they are used for.
struct Step { size_t offset; int2 sides; };
__constant__ Step steps[2];
extern "C" __global__ void use_an_offset(char* to, int which) {
    char* volatile untraced = to;
    untraced[steps[which].offset + steps[which].sides.y] = 7;
}

extern "C" __global__ void only_on_hopper(int* to) {
#if __CUDA_ARCH__ >= 900
    asm volatile("discard.global.L2 [%0], 128;" :: "l"(to));
#endif
    *to = 7;
}

#if __CUDA_ARCH__ >= 1000
extern "C" __global__ void of_other_targets(int* to) { *to = 7; }
#endif
