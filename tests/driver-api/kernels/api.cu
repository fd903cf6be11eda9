// The tests expect some of these lines in findings, and find them by their text.
#include <cassert>
#include <cstdio>

__device__ int counter = 5;
__constant__ int table[4] = {10, 20, 30, 40};
__managed__ int managed = 7;

extern "C" {

__global__ void nothing() {}

__global__ void fill(int* to, int value) {
    to[threadIdx.x] = value;
}

__global__ void add(int* to, const int* from, int value) {
    to[threadIdx.x] = from[threadIdx.x] + value;
}

__global__ void count(int* total) {
    atomicAdd(total, 1);
}

__global__ void __launch_bounds__(128) bounded() {}

__global__ void sum_variables(int* to) {
    *to = counter + table[1] + managed;
}

__global__ void publish(int* data, int* flag) {
    *data = 42;
    __threadfence_system();
    *(volatile int*)flag = 1;
}

__global__ void await_and_double(int* data, int* flag) {
    while (atomicAdd(flag, 0) == 0) {}
    __threadfence();
    *data *= 2;
}

__global__ void say(int number) {
    printf("the kernel says %d\n", number);
}

__global__ void traps() {
    __trap();
}

__global__ void asserts(int truth) {
    assert(truth);
}

}
