extern "C" @device float sqrtf(float);
extern "C" @device float __nv_expf(float);
struct Pair { char tag; float* values; };
@device int counter = 7;
@device static float power(float x, int n) {
    float product = 1;
#pragma unroll 2
    for (int i = 0; i < n; i++) product *= x;
    return product;
}
extern "C" @global void first(Pair pair, int n) {
    float* x = pair.values;
    x[0] = power(x[1], n) / x[2] + sqrtf(x[3]) * x[4] + counter;
}
extern "C" @global void second(float* x, int n) {
    switch (n) {
        case 1: asm volatile("add.f32 %0, %0, %0;" : "+f"(x[0])); break;
        case 5: counter += "text"[(int)x[1]]; break;
        default: x[2] = __nv_expf(x[3]);
    }
}
