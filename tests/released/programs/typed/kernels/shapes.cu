#include <cuda.h>
#include <cuda_fp16.h>

#define TILE 4

namespace geo {
constexpr float HALF = 0.5f;
enum class Act : char { None, Relu };
template <class T, int N> struct Row { T values[N]; };
union Either { int whole; float real; };

/// What to compute.
struct Params {
    Act act;
    Row<float, 2> scale;
    const float* bias;
    float* out;
    Either tag;
};
}

__device__ geo::Row<int, 3> counts;

extern "C" __global__ void apply(geo::Params params, float2 x, __half2 unused) {
    float y = x.x * params.scale.values[0] + x.y * params.scale.values[1] + *params.bias;
    *params.out = params.act == geo::Act::Relu ? fmaxf(y, 0) : y;
    counts.values[2]++;
}

extern "C" __global__ void fetch(cudaTextureObject_t line, float* out) { *out = tex1Dfetch<float>(line, 1); }

extern "C" __global__ void copy(cudaTextureObject_t from, cudaSurfaceObject_t to) {
    surf2Dwrite(tex2D<float>(from, threadIdx.x + 0.5f, 0.5f), to, threadIdx.x * sizeof(float), 0);
}

extern "C" __global__ void mapped(const __grid_constant__ CUtensorMap map) {}
