// Structs whose `Ref` forms are hard to write, and structs that must stay `unsafe`.

#pragma pack(push, 1)
struct Packed {
    int value;
    int* out;
};
#pragma pack(pop)

__global__ void packed(Packed packed) { *packed.out = packed.value; }

namespace names {
struct type {
    int* to;
    int plain = 5;
    const int* self;
    int zeroed;
};
}

template <class T> struct Outer {
    T inner[2] = {{nullptr, 6}, {nullptr, 7}};
    cudaStream_t stream;
    union Number { int whole; float real; } number;
};

__global__ void nested(Outer<names::type> outer) { *outer.inner[1].to = outer.inner[1].plain + *outer.inner[0].self; }

struct Constructed {
    __host__ __device__ Constructed() : count(clock()) {}
    int count;
    int* out;
};

__global__ void constructed(Constructed value) { *value.out = value.count + 1; }

struct Declared;
struct Flagged { int value; bool is_set; };
struct Node { Node* next; };
struct ToRows { float** rows; };
struct ToDeclared { Declared* data; };
struct ToFlagged { Flagged* flagged; };
struct ToConstFlagged { const Flagged* flagged; bool* flags; };
struct WithUnion { float* out; union { int* whole; float* real; } either; };

__global__ void to_itself(Node) {}
__global__ void to_rows(ToRows) {}
__global__ void to_declared(ToDeclared) {}
__global__ void to_flagged(ToFlagged) {}
__global__ void to_const_flagged(ToConstFlagged) {}
__global__ void with_union(WithUnion) {}
__global__ void to_structs(const Packed*) {}
