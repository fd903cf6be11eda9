// Guards do not cover recursion, which the first two kernels have only on some targets.

__device__ __noinline__ int descend(int* to, int n) { return n > 0 ? to[descend(to, n - 1)] + descend(to, n - 2) : 0; }

extern "C" __global__ void guarded_from_hopper(int* to, int index) {
#if __CUDA_ARCH__ < 900
    index += descend(to, -index);
#endif
    to[index] = 7;
}

extern "C" __global__ void guarded_before_hopper(int* to, int index) {
#if __CUDA_ARCH__ >= 900
    index += descend(to, -index);
#endif
    to[index] = 7;
}

extern "C" __global__ void never_guarded(int* to, int index) { to[index + descend(to, -index)] = 7; }

struct Span { const int* start; };
extern "C" __global__ void first_of(Span span, int* to) { *to = *span.start; }
