/* These functions describe the driver and its devices. */

static int gpu_fact(int device, int which) {
    int facts[MOST_NUMBERS];
    return read_numbers(facts, "gpu-%d", device) > which ? facts[which] : 0;
}

ONLY_RECORDS(cuInit)

int cuGetErrorString(int code, const char** text) { *text = "stand-in"; return SUCCESS; }
int cuGetErrorName(int code, const char** text) { *text = "STAND_IN"; return SUCCESS; }

int cuDriverGetVersion(int* version) {
    ENTER();
    int numbers[MOST_NUMBERS];
    *version = read_numbers(numbers, "version") == 1 ? numbers[0] : 13000;
    return SUCCESS;
}

/* Any CUDA_VISIBLE_DEVICES hides all GPUs but the first. */
int cuDeviceGetCount(int* count) {
    ENTER();
    int most = getenv("CUDA_VISIBLE_DEVICES") ? 1 : MOST_GPUS;
    for (*count = 0; *count < most && gpu_fact(*count, CAPABILITY); ++*count) {}
    return SUCCESS;
}

int cuDeviceGet(int* device, int ordinal) { ENTER(); *device = ordinal; return SUCCESS; }

int cuDeviceGetName(char* name, int size, int device) {
    ENTER("device=%d", device);
    snprintf(name, size, "Stand-in");
    return SUCCESS;
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
    ENTER("device=%d attribute=%d", device, attribute);
    switch (attribute) {
        case 16: *value = gpu_fact(device, SMS); break;
        case 36: *value = 5000000; break; /* The memory's clock, in kHz. */
        case 37: *value = 400; break; /* The memory's bus, in bits. */
        case 39: *value = gpu_fact(device, THREADS_PER_SM); break;
        case 75: *value = gpu_fact(device, CAPABILITY) / 10; break;
        case 76: *value = gpu_fact(device, CAPABILITY) % 10; break;
        case 81: *value = gpu_fact(device, SHARED_PER_SM); break;
        case 83: *value = 1; break; /* The GPU has unified memory. */
        case 97: *value = gpu_fact(device, SHARED_OPT_IN); break;
        case 106: *value = gpu_fact(device, BLOCKS_PER_SM); break;
        default: *value = 0;
    }
    return SUCCESS;
}
