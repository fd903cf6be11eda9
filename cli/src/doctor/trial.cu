// Each thread writes its own number, counted from 1, so a buffer of zeros shows that none ran.
extern "C" __global__ void count(unsigned int* numbers) {
    numbers[threadIdx.x] = threadIdx.x + 1;
}
