/* These functions allocate and copy device memory, which is host memory here. */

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

int cuMemAllocManaged(void** memory, size_t size, unsigned flags) { return cuMemAlloc_v2(memory, size); }
int cuMemHostAlloc(void** memory, size_t size, unsigned flags) { return cuMemAlloc_v2(memory, size); }

/* Memory is never freed, so that no address belongs to two allocations. */
ONLY_RECORDS(cuMemFree_v2)
ONLY_RECORDS(cuMemFreeHost)
ONLY_RECORDS(cuMemHostRegister_v2)

int cuMemHostGetDevicePointer_v2(void** here, void* memory, unsigned flags) { *here = memory; return SUCCESS; }

/* The id of an allocation is its start. For any other attribute, this gives the address in the
   current context. Another GPU's memory has such an address only if there is a file `peers`. */
enum { BUFFER_ID = 7 };
int cuPointerGetAttribute(char** here, int attribute, char* address) {
    ENTER("attribute=%d", attribute);
    int numbers[MOST_NUMBERS];
    Allocation* owner = allocations;
    while (owner && (address < owner->memory || address >= owner->memory + owner->size)) owner = owner->next;
    if (!owner || (owner->device != current->device && read_numbers(numbers, "peers") < 0)) return INVALID_VALUE;
    *here = attribute == BUFFER_ID ? owner->memory : address;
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
