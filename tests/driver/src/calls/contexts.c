/* These functions manage contexts, streams and events. The first MOST_GPUS entries of `contexts`
   are the primary contexts. */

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

/* cuLaunchHostFunc never calls the function. The real driver does the same after a fault. */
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

/* A stream never gets as far as its write, so the word keeps its value. */
ONLY_RECORDS(cuStreamWriteValue64_v2)

int cuStreamWaitValue64_v2(Stream* stream, uint64_t address, uint64_t value, unsigned flags) {
    ENTER("stream=%d address=%lu value=%lu", number_of(stream), address, value);
    return SUCCESS;
}

ONLY_RECORDS(cuCtxSynchronize)
ONLY_RECORDS(cuDevicePrimaryCtxRelease_v2)
ONLY_RECORDS(cuEventDestroy_v2)
ONLY_RECORDS(cuStreamDestroy_v2)
