// Functions that are too large to inline, so that the twins call guarded copies of them.

// Labels count towards a function's size, and take no time to assemble or to run.
#define TEN(TEXT) TEXT TEXT TEXT TEXT TEXT TEXT TEXT TEXT TEXT TEXT
#define LARGE asm volatile(TEN(TEN(TEN("{ unused: }"))))

__device__ __noinline__ int swap(int* in, int at, int value) {
    LARGE;
    int old = in[at];
    in[at] = value;
    return old;
}

extern "C" __global__ void to_a_buffer(int at, int* first, int* second) {
    *first = swap(second, at, swap(first, 0, 0) + 1);
}

extern "C" __global__ void to_either(int at, int* first, int* second) {
    *first = swap(*first ? first : second, at, swap(first, 1, 0) + 1);
}

extern "C" __global__ void to_a_constant_buffer(int at, const int* first, int* second) {
    *second = swap(const_cast<int*>(first), at, swap(second, 0, 0));
}

extern "C" __global__ void to_shared(int at, int* first, int* second) {
    __shared__ int tile[4], other[4];
    for (int i = 0; i < 4; i++) tile[i] = other[i] = second[i];
    *first = swap(tile, at, swap(other, 0, 0) + 1);
}

extern "C" __global__ void to_local(int at, int* first, int* second) {
    int own[4];
    for (int i = 0; i < 4; i++) own[i] = second[i];
    *first = swap(own, at, swap(first, 0, 0) + 1);
}

struct Span { int* start; int at; };
__device__ __noinline__ int swap_in(const Span& span) {
    LARGE;
    return swap(span.start, span.at, 1);
}

extern "C" __global__ void to_a_struct(int at, int* first, int* second) {
    swap_in({first, 0});
    *first = swap_in({second, at});
}

__device__ __noinline__ Span moved(Span span) {
    LARGE;
    span.start[span.at] += 1;
    return {span.start + span.at, 0};
}

extern "C" __global__ void to_a_field(int at, int* first, int* second) {
    moved({first, 0});
    *first = *moved({second, at}).start - 1;
}

// Both copies of this function, and its caller, must reach the same shared variable.
__device__ __noinline__ int* remember(const int* from, int at) {
    LARGE;
    __shared__ int memory[4];
    memory[at] = *from;
    return memory;
}

extern "C" __global__ void in_the_function(int at, int* first, int* second) {
    int own = second[0];
    remember(second + at % 4, at);
    *first = remember(&own, (at + 1) % 4)[at];
}

struct Unset { int values[4]; };
__device__ __noinline__ Unset sum_of_unset(Unset argument, const int* of_the_caller, int at) {
    LARGE;
    int own[4];
    own[at] = 1;
    Unset result;
    result.values[at] = argument.values[at ^ 1] + of_the_caller[at] + own[at ^ 1] + own[at];
    return result;
}

extern "C" __global__ void with_unset_values(int at, int* first, int*) {
    int own[4];
    Unset argument;
    argument.values[at] = 5;
    own[at ^ 1] = 5;
    for (int call = 0; call < 2; call++) first[call] = sum_of_unset(argument, own, at).values[at ^ call];
    first[2] = sum_of_unset(argument, own, at).values[at];
}

__device__ __noinline__ int wait_and_read(const int* from) {
    LARGE;
    int value = from[threadIdx.x];
    asm volatile("bar.sync 1, 64;");
    return value;
}

extern "C" __global__ void with_a_counted_barrier(const int* from, int* to) {
    to[threadIdx.x] = wait_and_read(from) + wait_and_read(to);
}

// This one is inlined, which must not let ptxas fuse its product with the difference.
__device__ __noinline__ float product(float a, float b) { return a * b; }
extern "C" __global__ void unfused(float* values) { values[0] = product(values[1], values[2]) - values[3]; }

// This loop is branchy. It follows each index twice through `table`, and passes over negative ones.
extern "C" __global__ void sum_by_index(int count, const int* indices, const int* table, int* sum) {
    int total = 0;
    for (int i = 0; i < count; i += 4) {
        for (int j = i; j < i + 4; j++) {
            if (indices[j] >= 0) total += table[table[indices[j]]];
        }
    }
    swap(sum, 0, total + swap(sum, 0, 0));
}
