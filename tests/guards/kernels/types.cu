struct Pair { float weight; int count; };
struct Flagged { int value; bool is_set; };
struct Span { int* start; int length; };

extern "C" __global__ void scale(Pair by, Pair* pairs, const Flagged* flags, const bool* is_on) {
    if (*is_on && flags->is_set) pairs[threadIdx.x].weight *= by.weight;
}

extern "C" __global__ void in_a_struct(Span span) { span.start[span.length - 1] = 7; }
extern "C" __global__ void behind_a_pointer(int** rows) { **rows = 7; }
extern "C" __global__ void of_bools(bool* flags) { *flags = true; }
extern "C" __global__ void of_flagged(Flagged* flagged) { flagged->value = 7; }
