/* Stands in for libcuda. Files of numbers beside the library steer it, and it appends each call to
   the file `calls` there; lib.rs writes and reads those. Device memory is the host's.

   It runs no kernel. But it refuses what the real driver does when something is used on the wrong
   GPU or in the wrong context, since that is what one GPU cannot show. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SUCCESS = 0, INVALID_VALUE = 1, INVALID_IMAGE = 200, INVALID_CONTEXT = 201,
    NO_BINARY_FOR_GPU = 209, INVALID_HANDLE = 400, NOT_FOUND = 500,
};
enum { MOST_GPUS = 8, MOST_CONTEXTS = 32, MOST_NUMBERS = 128, DEFAULT_SHARED = 48 * 1024 };
static const uint32_t FATBIN_MAGIC = 0xBA55ED50;

/* The numbers of a file `gpu-N`. */
enum { CAPABILITY, SMS, SHARED_OPT_IN, SHARED_PER_SM, THREADS_PER_SM, BLOCKS_PER_SM };

/* A destroyed context's place goes to the next one, as it may in the real driver. Its id does not. */
typedef struct { int device, id; } Context;
typedef struct { int context_id, number; } Stream;
typedef struct { int context_id; long nanoseconds; } Event;
typedef struct Variable { struct Variable* next; char* symbol; int context_id; void* memory; } Variable;
typedef struct Kernel Kernel;
typedef struct { const char* image; Kernel* kernels; Variable* variables; } Library;
/* A CUfunction belongs to one context. A CUkernel is one with the id 0, and suits any. */
typedef struct { Kernel* kernel; int context_id; } Function;
struct Kernel { Function handle; Kernel* next; Library* library; char* symbol; int shared_limit[MOST_GPUS]; };

typedef struct { int id; char padding[4]; union { unsigned numbers[3]; char padding[64]; } value; } Attribute;
typedef struct { unsigned grid[3], block[3], shared; Stream* stream; Attribute* attributes; unsigned count; } Config;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Context contexts[MOST_CONTEXTS];
static _Atomic int last_context_id, last_stream_number;
static _Thread_local Context* current;
/* What the kernels so far have taken, and the error that one of them has caused. */
static _Atomic long nanoseconds;
static _Atomic int fault;

static void path_of(char path[PATH_MAX], const char* name) {
    Dl_info library;
    dladdr((void*)path_of, &library);
    int folder_length = strrchr(library.dli_fname, '/') - library.dli_fname;
    snprintf(path, PATH_MAX, "%.*s/%s", folder_length, library.dli_fname, name);
}

/* Not strtol or scanf, which new headers rename to functions that an older C library lacks. */
static int number_at(const char** text) {
    int number = 0;
    while (**text >= '0' && **text <= '9') number = number * 10 + *(*text)++ - '0';
    return number;
}

/* How many numbers the file has, or -1 if there is no such file. */
static int read_numbers(int numbers[MOST_NUMBERS], const char* name_format, ...) {
    char name[NAME_MAX], path[PATH_MAX];
    va_list values;
    va_start(values, name_format);
    vsnprintf(name, sizeof name, name_format, values);
    va_end(values);
    path_of(path, name);
    FILE* file = fopen(path, "re");
    if (!file) return -1;
    char line[MOST_NUMBERS * 12] = "";
    const char* rest = fgets(line, sizeof line, file) ? line : "";
    fclose(file);
    int count = 0;
    /* A space follows each. */
    while (count < MOST_NUMBERS && *rest) {
        numbers[count++] = number_at(&rest);
        rest += *rest == ' ';
    }
    return count;
}

/* Records a call, waits while the test holds it, and returns the error that the test asks for. */
static int enter(const char* function, const char* format, ...) {
    char line[8192], path[PATH_MAX];
    int length = sprintf(line, "%s context=%d ", function, current ? current->id : 0);
    va_list values;
    va_start(values, format);
    length += vsprintf(line + length, format, values);
    va_end(values);
    line[length++] = '\n';
    path_of(path, "calls");
    /* One write, so that lines of several threads do not mix. */
    int log = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (log >= 0 && (write(log, line, length) != length || close(log))) abort();

    int numbers[MOST_NUMBERS];
    while (read_numbers(numbers, "hold-%s", function) >= 0) usleep(2000);
    return read_numbers(numbers, "fail-%s", function) == 1 ? numbers[0] : SUCCESS;
}

#define TRY(call) do { int status = (call); if (status != SUCCESS) return status; } while (0)
#define ENTER(...) TRY(enter(__func__, "" __VA_ARGS__))
#define ONLY_RECORDS(name) int name() { ENTER(); return SUCCESS; }

/* Devices */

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
        case 39: *value = gpu_fact(device, THREADS_PER_SM); break;
        case 75: *value = gpu_fact(device, CAPABILITY) / 10; break;
        case 76: *value = gpu_fact(device, CAPABILITY) % 10; break;
        case 81: *value = gpu_fact(device, SHARED_PER_SM); break;
        case 97: *value = gpu_fact(device, SHARED_OPT_IN); break;
        case 106: *value = gpu_fact(device, BLOCKS_PER_SM); break;
        default: *value = 0;
    }
    return SUCCESS;
}

/* Contexts and streams. The first places are the primary contexts'. */

int cuDevicePrimaryCtxRetain(Context** context, int device) {
    ENTER("device=%d", device);
    pthread_mutex_lock(&lock);
    *context = &contexts[device];
    if (!(*context)->id) **context = (Context){device, ++last_context_id};
    pthread_mutex_unlock(&lock);
    return SUCCESS;
}

int cuCtxCreate_v3(Context** context, void* affinities, int count, unsigned flags, int device) {
    ENTER("device=%d", device);
    pthread_mutex_lock(&lock);
    for (current = &contexts[MOST_GPUS]; current->id; current++) {}
    *current = (Context){device, ++last_context_id};
    *context = current;
    pthread_mutex_unlock(&lock);
    return SUCCESS;
}

int cuCtxDestroy_v2(Context* context) {
    ENTER();
    context->id = 0;
    if (current == context) current = NULL;
    return SUCCESS;
}

int cuCtxGetCurrent(Context** context) { *context = current; return SUCCESS; }
int cuCtxSetCurrent(Context* context) { ENTER(); current = context; return SUCCESS; }

int cuCtxGetId(Context* context, unsigned long long* id) {
    if (!context && !current) return INVALID_CONTEXT;
    *id = (context ? context : current)->id;
    return SUCCESS;
}

int cuStreamCreate(Stream** stream, unsigned flags) {
    ENTER();
    *stream = malloc(sizeof(Stream));
    **stream = (Stream){current->id, ++last_stream_number};
    return SUCCESS;
}

static int number_of(Stream* stream) { return stream ? stream->number : 0; }

static int check_stream(Stream* stream) {
    if (!current) return INVALID_CONTEXT;
    return stream && stream->context_id != current->id ? INVALID_HANDLE : SUCCESS;
}

int cuStreamGetId(Stream* stream, unsigned long long* id) {
    ENTER();
    *id = number_of(stream);
    return SUCCESS;
}

int cuStreamSynchronize(Stream* stream) {
    ENTER("stream=%d", number_of(stream));
    return fault;
}

/* It never calls the function, as the real driver does not after a fault. */
ONLY_RECORDS(cuLaunchHostFunc)
ONLY_RECORDS(cuStreamQuery)
ONLY_RECORDS(cuThreadExchangeStreamCaptureMode)

int cuStreamIsCapturing(Stream* stream, int* status) {
    ENTER();
    int numbers[MOST_NUMBERS];
    *status = read_numbers(numbers, "capturing") >= 0;
    return SUCCESS;
}

int cuEventCreate(Event** event, unsigned flags) {
    ENTER();
    *event = malloc(sizeof(Event));
    **event = (Event){current->id, 0};
    return SUCCESS;
}

/* An event is recorded only in its own context, but can be waited for in any. */
int cuEventRecord(Event* event, Stream* stream) {
    ENTER("event=%p stream=%d", event, number_of(stream));
    event->nanoseconds = nanoseconds;
    return stream && stream->context_id != event->context_id ? INVALID_HANDLE : SUCCESS;
}

ONLY_RECORDS(cuEventSynchronize)

int cuEventElapsedTime(float* milliseconds, Event* start, Event* end) {
    *milliseconds = (end->nanoseconds - start->nanoseconds) / 1e6;
    return SUCCESS;
}

int cuStreamWaitEvent(Stream* stream, Event* event, unsigned flags) {
    ENTER("event=%p stream=%d", event, number_of(stream));
    return SUCCESS;
}

ONLY_RECORDS(cuCtxSynchronize)
ONLY_RECORDS(cuDevicePrimaryCtxRelease_v2)
ONLY_RECORDS(cuEventDestroy_v2)
ONLY_RECORDS(cuStreamDestroy_v2)

/* Memory */

typedef struct Allocation { struct Allocation* next; char* memory; size_t size; int device; } Allocation;
static Allocation* allocations;

int cuMemAlloc_v2(void** memory, size_t size) {
    ENTER();
    Allocation* made = malloc(sizeof(Allocation));
    pthread_mutex_lock(&lock);
    *made = (Allocation){allocations, *memory = malloc(size), size, current->device};
    allocations = made;
    pthread_mutex_unlock(&lock);
    return SUCCESS;
}

/* The memory stays, so that no address has two owners. */
ONLY_RECORDS(cuMemFree_v2)
ONLY_RECORDS(cuMemHostRegister_v2)

int cuMemHostGetDevicePointer_v2(void** here, void* memory, unsigned flags) { *here = memory; return SUCCESS; }

/* Only the address in the current context. Another GPU's memory has one if there is a file `peers`. */
int cuPointerGetAttribute(char** here, int attribute, char* address) {
    ENTER("attribute=%d", attribute);
    int numbers[MOST_NUMBERS];
    Allocation* owner = allocations;
    while (owner && (address < owner->memory || address >= owner->memory + owner->size)) owner = owner->next;
    if (!owner || (owner->device != current->device && read_numbers(numbers, "peers") < 0)) return INVALID_VALUE;
    *here = address;
    return SUCCESS;
}

int cuMemsetD8Async(void* memory, unsigned char byte, size_t size, Stream* stream) {
    ENTER();
    memset(memory, byte, size);
    return SUCCESS;
}

#define COPIES(name) \
    int name(void* to, const void* from, size_t size, Stream* stream) { \
        ENTER("bytes=%zu stream=%d", size, number_of(stream)); \
        TRY(check_stream(stream)); \
        memcpy(to, from, size); \
        return SUCCESS; \
    }
COPIES(cuMemcpyHtoDAsync_v2)
COPIES(cuMemcpyDtoHAsync_v2)

/* Images, kernels and variables */

static uint64_t field(const char* start, int offset, int size) {
    uint64_t value = 0;
    memcpy(&value, start + offset, size);
    return value;
}

static int is_fatbin(const char* image) { return field(image, 0, 4) == FATBIN_MAGIC; }

static int check_image(const char* image) {
    if (is_fatbin(image)) return (uintptr_t)image % 8 == 0 ? SUCCESS : INVALID_IMAGE;
    return strstr(image, ".target sm_") ? SUCCESS : INVALID_IMAGE;
}

/* PTX runs on any later GPU, and machine code on later ones of its major version. */
static int check_fit(const char* image, int device) {
    int gpu = gpu_fact(device, CAPABILITY);
    if (!is_fatbin(image)) {
        const char* target = strstr(image, ".target sm_") + 11;
        return number_at(&target) <= gpu ? SUCCESS : NO_BINARY_FOR_GPU;
    }
    const char* entry = image + field(image, 6, 2);
    for (const char* end = entry + field(image, 8, 8); entry < end; entry += field(entry, 4, 4) + field(entry, 8, 8)) {
        int is_ptx = field(entry, 0, 2) == 1, target = field(entry, 28, 4);
        if (target <= gpu && (is_ptx || target / 10 == gpu / 10)) return SUCCESS;
    }
    return NO_BINARY_FOR_GPU;
}

static int load(Library** library, const char* image) {
    TRY(check_image(image));
    *library = calloc(1, sizeof(Library));
    (*library)->image = image;
    return SUCCESS;
}

int cuLibraryLoadData(Library** library, const char* image, void* jit_options, void** jit_values,
                      unsigned jit_count, int* options, void** values, unsigned count) {
    ENTER("image=%p preserved=%d", image, count == 1 && options[0] == 1 && values[0]);
    return load(library, image);
}

static Kernel* kernel_in(Library* library, const char* symbol) {
    pthread_mutex_lock(&lock);
    Kernel* kernel = library->kernels;
    while (kernel && strcmp(kernel->symbol, symbol)) kernel = kernel->next;
    if (!kernel) {
        kernel = malloc(sizeof(Kernel));
        *kernel = (Kernel){{kernel, 0}, library->kernels, library, strdup(symbol), {0}};
        library->kernels = kernel;
    }
    pthread_mutex_unlock(&lock);
    return kernel;
}

int cuLibraryGetKernel(Kernel** kernel, Library* library, const char* symbol) {
    ENTER("kernel=%s", symbol);
    *kernel = kernel_in(library, symbol);
    return SUCCESS;
}

static int function_of(Function** function, Kernel* kernel) {
    if (!current) return INVALID_CONTEXT;
    TRY(check_fit(kernel->library->image, current->device));
    *function = malloc(sizeof(Function));
    **function = (Function){kernel, current->id};
    return SUCCESS;
}

int cuKernelGetFunction(Function** function, Kernel* kernel) {
    ENTER("kernel=%s", kernel->symbol);
    return function_of(function, kernel);
}

int cuModuleLoadData(Library** module, const char* image) { ENTER(); return load(module, image); }
ONLY_RECORDS(cuModuleUnload)

int cuModuleGetFunction(Function** function, Library* module, const char* symbol) {
    ENTER("kernel=%s", symbol);
    return function_of(function, kernel_in(module, symbol));
}

enum { REGISTERS, STATIC_SHARED };
enum { MOST_THREADS, STACK };

static int resource(Kernel* kernel, int device, int which) {
    int resources[MOST_NUMBERS] = {32, 0};
    read_numbers(resources, "resources-%d-%s", device, kernel->symbol);
    return resources[which];
}

int cuKernelGetAttribute(int* value, int attribute, Kernel* kernel, int device) {
    ENTER("kernel=%s device=%d attribute=%d", kernel->symbol, device, attribute);
    TRY(check_fit(kernel->library->image, device));
    int bounds[MOST_NUMBERS] = {1024, 0};
    read_numbers(bounds, "bounds-%s", kernel->symbol);
    switch (attribute) {
        case 0: *value = bounds[MOST_THREADS]; break;
        case 3: *value = bounds[STACK]; break;
        case 1: *value = resource(kernel, device, STATIC_SHARED); break;
        case 4: *value = resource(kernel, device, REGISTERS); break;
        default: *value = 0;
    }
    return SUCCESS;
}

int cuKernelSetAttribute(int attribute, int value, Kernel* kernel, int device) {
    ENTER("kernel=%s device=%d attribute=%d value=%d", kernel->symbol, device, attribute, value);
    int most = gpu_fact(device, SHARED_OPT_IN) - resource(kernel, device, STATIC_SHARED);
    if (attribute != 8 || value > most) return INVALID_VALUE;
    kernel->shared_limit[device] = value;
    return SUCCESS;
}

/* Each context has its own copy of a variable, unless that is managed. */
static int locate(void** address, size_t* size, Library* library, const char* symbol, int is_managed) {
    if (!current) return INVALID_CONTEXT;
    TRY(check_fit(library->image, current->device));
    int declared[MOST_NUMBERS];
    if (read_numbers(declared, "%s-%s", is_managed ? "managed" : "variable", symbol) != 1) return NOT_FOUND;
    int owner = is_managed ? 0 : current->id;
    pthread_mutex_lock(&lock);
    Variable* variable = library->variables;
    while (variable && (variable->context_id != owner || strcmp(variable->symbol, symbol))) variable = variable->next;
    if (!variable) {
        variable = malloc(sizeof(Variable));
        *variable = (Variable){library->variables, strdup(symbol), owner, calloc(declared[0], 1)};
        library->variables = variable;
    }
    pthread_mutex_unlock(&lock);
    *address = variable->memory;
    *size = declared[0];
    return SUCCESS;
}

int cuLibraryGetGlobal(void** address, size_t* size, Library* library, const char* symbol) {
    ENTER("variable=%s", symbol);
    return locate(address, size, library, symbol, 0);
}

int cuLibraryGetManaged(void** address, size_t* size, Library* library, const char* symbol) {
    ENTER("variable=%s", symbol);
    return locate(address, size, library, symbol, 1);
}

/* Launches */

static void describe_launch(char* text, Kernel* kernel, const Config* config, unsigned char** arguments) {
    const unsigned *grid = config->grid, *block = config->block;
    text += sprintf(text, "kernel=%s grid=%u,%u,%u block=%u,%u,%u shared=%u", kernel->symbol,
                    grid[0], grid[1], grid[2], block[0], block[1], block[2], config->shared);
    for (unsigned index = 0; index < config->count; index++) {
        const unsigned* value = config->attributes[index].value.numbers;
        switch (config->attributes[index].id) {
            case 2: text += sprintf(text, " cooperative=%u", value[0]); break;
            case 4: text += sprintf(text, " cluster=%u,%u,%u", value[0], value[1], value[2]); break;
            case 6: text += sprintf(text, " pdl=%u", value[0]); break;
            default: text += sprintf(text, " attribute%d=%u", config->attributes[index].id, value[0]);
        }
    }
    text += sprintf(text, " stream=%d device=%d arguments=", number_of(config->stream), current->device);
    int sizes[MOST_NUMBERS], count = read_numbers(sizes, "parameters-%s", kernel->symbol);
    for (int index = 0; index < count; index++) {
        for (int byte = 0; byte < sizes[index]; byte++) text += sprintf(text, "%02x", arguments[index][byte]);
        text += sprintf(text, ",");
    }
}

static int launch(const char* call, Function* function, const Config* config, unsigned char** arguments) {
    TRY(check_stream(config->stream));
    Kernel* kernel = function->kernel;
    int device = current->device, numbers[MOST_NUMBERS];
    char description[4096];
    describe_launch(description, kernel, config, arguments);
    TRY(enter(call, "%s", description));

    if (function->context_id && function->context_id != current->id) return INVALID_HANDLE;
    TRY(check_fit(kernel->library->image, device));
    int shared_limit = kernel->shared_limit[device];
    if (!shared_limit) shared_limit = DEFAULT_SHARED - resource(kernel, device, STATIC_SHARED);
    if (config->shared > (unsigned)shared_limit) return INVALID_VALUE;

    TRY(fault);
    if (read_numbers(numbers, "faults-%s", kernel->symbol) == 1) fault = numbers[0];
    if (read_numbers(numbers, "takes-%s-%u", kernel->symbol, config->block[0]) == 1) nanoseconds += numbers[0];
    if (read_numbers(numbers, "counts-%d-%s", device, kernel->symbol) >= 0) {
        unsigned* out = *(unsigned**)arguments[0];
        for (unsigned thread = 0; thread < config->block[0]; thread++) out[thread] = thread + 1;
    }
    return SUCCESS;
}

int cuLaunchKernel(Function* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x, unsigned y,
                   unsigned z, unsigned shared, Stream* stream, unsigned char** arguments, void** extra) {
    Config config = {{grid_x, grid_y, grid_z}, {x, y, z}, shared, stream, NULL, 0};
    return launch(__func__, function, &config, arguments);
}

int cuLaunchKernelEx(const Config* config, Function* function, unsigned char** arguments, void** extra) {
    return launch(__func__, function, config, arguments);
}

/* As if each cluster took four multiprocessors. */
int cuOccupancyMaxActiveClusters(int* clusters, Function* function, const Config* config) {
    ENTER("kernel=%s", function->kernel->symbol);
    if (!current || function->context_id != current->id) return INVALID_HANDLE;
    *clusters = gpu_fact(current->device, SMS) / 4;
    return SUCCESS;
}
