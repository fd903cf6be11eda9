// The start of every test kernel. `src/lib.rs` describes the buffers and the `//@` comments.
#define KERNEL(name, ...) extern "C" __global__ void __VA_ARGS__ name(unsigned* out, unsigned* fresh)

// A 0 that the compiler cannot know, which keeps it from folding a fault away.
#define ZERO (gridDim.y - 1)
#define TID threadIdx.x
#define GID (blockIdx.x * blockDim.x + threadIdx.x)
