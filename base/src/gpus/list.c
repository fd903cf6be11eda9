/* Loads the driver library whose path is the argument, and prints its GPUs as nvidia-smi does. */
#include <dlfcn.h>
#include <stdio.h>

enum { CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };

#define CALL(name, types, values) \
    if (!dlsym(driver, #name) || ((int (*) types)dlsym(driver, #name)) values != 0) return 1

int main(int count, char** arguments) {
    void* driver = count == 2 ? dlopen(arguments[1], RTLD_NOW) : NULL;
    int gpus, ordinal, device, major, minor;
    char name[256] = "";
    if (!driver) return 1;
    CALL(cuInit, (unsigned), (0));
    CALL(cuDeviceGetCount, (int*), (&gpus));
    for (ordinal = 0; ordinal < gpus; ordinal++) {
        CALL(cuDeviceGet, (int*, int), (&device, ordinal));
        CALL(cuDeviceGetName, (char*, int, int), (name, 255, device));
        CALL(cuDeviceGetAttribute, (int*, int, int), (&major, CAPABILITY_MAJOR, device));
        CALL(cuDeviceGetAttribute, (int*, int, int), (&minor, CAPABILITY_MINOR, device));
        printf("%s, %d.%d, [N/A]\n", name, major, minor);
    }
    return 0;
}
