/* Tandem on the caller's CUDA context, streams, memory and events. */
#include "fft_check.h"
#include "pair.h"

#if TANDEM_CUDA
#include "cuda/state.h"

#define CU(call) assert_int_equal(cuda.call, CUDA_SUCCESS)
/* Large enough that work on it is still running when the next call is made. */
#define SIZE (fake_driver() ? 4096 : 256 * MIB)

static CUcontext context_of_device(void)
{
    CUcontext context;
    skip_unless(backend_is("cuda"), "CUDA");
    OK(gpu_cuda_get_context(device, &context));
    return context;
}

static void enter(CUcontext context)
{
    CU(cuCtxPushCurrent(context));
}

static void leave(void)
{
    CU(cuCtxPopCurrent(&(CUcontext){0}));
}

static void driver_function(const char *name, void *slot)
{
    assert_true(os_library_function(os_library_if_loaded("libcuda.so.1"), name, slot));
}

static gpu_buffer *wrap_pointer(CUdeviceptr pointer, size_t size)
{
    gpu_buffer *buffer;
    OK(gpu_cuda_wrap_pointer(device, pointer, size, &buffer));
    return own(OWNED_BUFFER, buffer);
}

static gpu_stream *wrap_stream(CUstream handle)
{
    gpu_stream *wrapped;
    OK(gpu_cuda_wrap_stream(device, handle, NULL, &wrapped));
    return own(OWNED_STREAM, wrapped);
}

static void a_context_of_ones_own(size_t row)
{
    CUcontext primary = context_of_device(), context, reported;
    CUresult (*create)(CUcontext *, unsigned, CUdevice), (*destroy)(CUcontext);
    driver_function("cuCtxCreate_v2", &create);
    driver_function("cuCtxDestroy_v2", &destroy);
    assert_int_equal(create(&context, 0, ((cuda_device *)device->impl)->handle), CUDA_SUCCESS);
    CUstream handle;
    CUdeviceptr pointer;
    CU(cuStreamCreate(&handle, 0));
    CU(cuMemAlloc(&pointer, 4096));
    leave();
    gpu_buffer *buffer;
    gpu_stream *refused;
    REFUSED(gpu_cuda_wrap_pointer(device, pointer, 4096, &buffer), GPU_ERR_INVALID,
            "another context");
    REFUSED(gpu_cuda_wrap_stream(device, handle, NULL, &refused), GPU_ERR_INVALID,
            "another context");

    gpu_device *wrapped;
    OK(gpu_cuda_wrap_context(context, &wrapped));
    assert_string_equal(wrapped->info.selector, device_info.selector);
    assert_memory_equal(wrapped->info.uuid, device_info.uuid, sizeof device_info.uuid);
    switch_to_device(wrapped);
    OK(gpu_cuda_get_context(device, &reported));
    assert_true(reported == context && reported != primary);
    stream = wrap_stream(handle);
    buffer = wrap_pointer(pointer, 4096);
    OK(gpu_buffer_fill(stream, buffer, 0, 4096, &(uint32_t){6}, 4));
    check_words(stream, buffer, 6);
    if (!fake_driver())
        check_fft(&(fft_params)FFT_PARAMS(.rank = 2, .shape = {12, 50}, .signal = {GPU_F32}), 1);
    drop_all();

    enter(context);
    CU(cuMemsetD32Async(pointer, 0, 1024, handle));
    CU(cuStreamSynchronize(handle));
    CU(cuStreamDestroy(handle));
    CU(cuMemFree(pointer));
    assert_int_equal(destroy(context), CUDA_SUCCESS);
}

/* The rows are a stream of the caller's, the legacy default stream, and Tandem's own. */
static void the_context_is_pushed_and_popped(size_t row)
{
    CUcontext ours = context_of_device(), current;
    OK(gpu_cuda_push_context(device));
    CU(cuCtxGetCurrent(&current));
    assert_ptr_equal(current, ours);
    OK(gpu_cuda_pop_context(device));
    CU(cuCtxGetCurrent(&current));
    assert_null(current);
    REFUSED(gpu_cuda_pop_context(device), GPU_ERR_STATE, "not current");
}

static void one_order_with_the_callers_work(size_t row)
{
    enter(context_of_device());
    CUstream handle = NULL;
    if (row == 0)
        CU(cuStreamCreate(&handle, CU_STREAM_NON_BLOCKING));
    gpu_stream *both = row < 2 ? wrap_stream(handle) : new_stream(NULL);
    OK(gpu_cuda_get_stream(both, &handle));
    gpu_buffer *first = new_buffer(SIZE, NULL), *second = new_buffer(SIZE, NULL);
    gpu_buffer *result = new_pinned(SIZE);
    uint64_t pointers[3];
    OK(gpu_cuda_get_pointer(first, &pointers[0]));
    OK(gpu_cuda_get_pointer(second, &pointers[1]));
    OK(gpu_cuda_get_pointer(result, &pointers[2]));
    const volatile uint32_t *last = (uint32_t *)gpu_buffer_host(result) + SIZE / 4 - 1;
    for (uint32_t turn = 1; turn <= 3; turn++) {
        CU(cuMemsetD32Async(pointers[0], turn, SIZE / 4, handle));
        OK(gpu_buffer_copy(both, second, 0, first, 0, SIZE));
        OK(gpu_stream_flush(both));
        CU(cuMemcpyAsync(pointers[2], pointers[1], SIZE, handle));
        OK(turn == 2 ? gpu_device_wait(device) : gpu_stream_wait(both));
        assert_int_equal(*last, turn);
    }
    if (row == 1)
        REFUSED(gpu_graph_begin(both), GPU_ERR_UNSUPPORTED, "default stream");
    drop(both);
    if (row == 0)
        CU(cuStreamDestroy(handle));
    leave();
}

static void events_both_ways(size_t row)
{
    enter(context_of_device());
    CUstream theirs;
    CUevent event, handed_out;
    CU(cuStreamCreate(&theirs, CU_STREAM_NON_BLOCKING));
    CU(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    gpu_buffer *source = new_pinned(SIZE), *middle = new_zeros(SIZE), *target = new_pinned(SIZE);
    gpu_event *ours = new_event(false);
    REFUSED(gpu_cuda_get_event(ours, &handed_out), GPU_ERR_STATE, "never recorded");
    for (int turn = 1; turn <= 2; turn++) {
        /* Each copy takes the last word, which the one before it writes last. */
        memset(gpu_buffer_host(source), turn, SIZE);
        CU(cuMemcpyAsync(middle->address, source->address, SIZE, theirs));
        CU(cuEventRecord(event, theirs));
        OK(gpu_cuda_wait_event(stream, event));
        OK(gpu_buffer_copy(stream, middle, 0, middle, SIZE - 4, 4));
        OK(gpu_buffer_copy(stream, target, 4, middle, 0, SIZE - 4));
        OK(turn == 1 ? gpu_cuda_record_event(stream, event) : gpu_event_record(stream, ours));
        if (turn == 2)
            OK(gpu_cuda_get_event(ours, &handed_out));
        CU(cuStreamWaitEvent(theirs, turn == 1 ? event : handed_out, 0));
        CU(cuStreamSynchronize(theirs));
        const volatile char *got = gpu_buffer_host(target);
        assert_true(got[SIZE - 1] == turn && got[4] == turn);
    }
    OK(gpu_stream_wait(stream));
    CU(cuEventDestroy(event));
    CU(cuStreamDestroy(theirs));
    leave();
}

/* Their stream is gone by the time that ours waits for its work. */
static void order_without_keeping_a_stream(size_t row)
{
    enter(context_of_device());
    CUstream theirs;
    CU(cuStreamCreate(&theirs, CU_STREAM_NON_BLOCKING));
    gpu_buffer *source = new_pinned(SIZE), *middle = new_zeros(SIZE), *target = new_pinned(SIZE);
    memset(gpu_buffer_host(source), 7, SIZE);
    memset(gpu_buffer_host(target), 0, SIZE);
    OK(gpu_buffer_copy(stream, middle, 0, source, 0, SIZE));
    OK(gpu_cuda_hold_stream(stream, theirs));
    CU(cuMemcpyAsync(target->address, middle->address + SIZE - 4, 4, theirs));
    CU(cuMemcpyAsync(target->address + 4, middle->address + 4, SIZE - 4, theirs));
    CU(cuStreamDestroy(theirs));
    leave();
    OK(gpu_cuda_wait_context(stream));
    OK(gpu_stream_wait(stream));
    const volatile char *got = gpu_buffer_host(target);
    assert_true(got[SIZE - 1] == 7 && got[0] == 7);
}

static void the_callers_capture_is_refused(size_t row)
{
    enter(context_of_device());
    CUstream handle;
    CUgraph graph;
    gpu_stream *ours = new_stream(NULL);
    gpu_buffer *words = new_zeros(512);
    OK(gpu_cuda_get_stream(ours, &handle));
    CU(cuStreamBeginCapture(handle, CU_STREAM_CAPTURE_MODE_GLOBAL));
    REFUSED(gpu_buffer_fill(ours, words, 0, 512, "a", 1), GPU_ERR_STATE, "capturing");
    REFUSED(gpu_stream_wait(ours), GPU_ERR_STATE, "capturing");
    CU(cuStreamEndCapture(handle, &graph));
    if (graph)
        CU(cuGraphDestroy(graph));
    leave();
    check_words(ours, words, 0);
}

static void wrapped_memory_that_overlaps(size_t row)
{
    context_of_device();
    gpu_buffer *whole = new_zeros(4096);
    gpu_buffer *low = wrap_pointer(whole->address, 2048);
    gpu_buffer *high = wrap_pointer(whole->address + 1024, 3072);
    REFUSED(gpu_buffer_copy(stream, low, 0, high, 0, 2048), GPU_ERR_INVALID, "overlap");
    assert_true(gpu_ranges_overlap((gpu_location){low}, 1025, (gpu_location){high}, 1));
    assert_false(gpu_ranges_overlap((gpu_location){low}, 1024, (gpu_location){high}, 1));
    OK(gpu_buffer_fill(stream, low, 0, 1024, &(uint32_t){8}, 4));
    for (size_t offset = 0; offset < 3072; offset += 1024)
        OK(gpu_buffer_copy(stream, high, offset, low, 0, 1024));
    drop(low);
    drop(high);
    check_words(stream, whole, 8);
}

static void refusals(size_t row)
{
    context_of_device();
    gpu_buffer *whole = new_zeros(4 * MIB), *made = whole;
    gpu_stream *wrapped;
    REFUSED(gpu_cuda_wrap_pointer(device, whole->address + 4, 64, &made), GPU_ERR_MISALIGNED, "16");
    assert_null(made);
    REFUSED(gpu_cuda_wrap_pointer(device, whole->address + 16, 4 * MIB, &made), GPU_ERR_RANGE,
            "allocation ends");
    REFUSED(gpu_cuda_wrap_pointer(device, (uintptr_t)new_memory(64), 64, &made), GPU_ERR_INVALID,
            "not device memory");
    REFUSED(gpu_cuda_wrap_pointer(device, 0, 64, &made), GPU_ERR_INVALID, NULL);
    assert_int_equal(gpu_buffer_size(wrap_pointer(0, 0)), 0);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's special streams are numbers. */
    REFUSED(gpu_cuda_wrap_stream(device, CU_STREAM_PER_THREAD, NULL, &wrapped), GPU_ERR_UNSUPPORTED,
            "per-thread");
    REFUSED(gpu_cuda_wrap_context(NULL, &(gpu_device *){0}), GPU_ERR_INVALID, "context is NULL");
    REFUSED(gpu_cuda_wait_event(stream, NULL), GPU_ERR_INVALID, "event is NULL");
    REFUSED(gpu_cuda_add_library_folder(""), GPU_ERR_INVALID, "empty");
    REFUSED(gpu_cuda_get_stream(new_stream(&(gpu_stream_params)GPU_STREAM_PARAMS(.dry_run = true)),
                                &(CUstream){0}),
            GPU_ERR_STATE, "dry-run");
}

static void handles_of_another_backend(size_t row)
{
    skip_unless(!backend_is("cuda"), "another backend");
    REFUSED(gpu_cuda_get_context(device, &(CUcontext){0}), GPU_ERR_INVALID, "cuda device");
    REFUSED(gpu_cuda_push_context(device), GPU_ERR_INVALID, "cuda device");
    REFUSED(gpu_cuda_get_stream(stream, &(CUstream){0}), GPU_ERR_INVALID, "cuda stream");
    REFUSED(gpu_cuda_get_pointer(new_zeros(4), &(uint64_t){0}), GPU_ERR_INVALID, "cuda buffer");
    REFUSED(gpu_cuda_get_event(new_event(false), &(CUevent){0}), GPU_ERR_INVALID, "cuda event");
}

const test_case adopt_cuda_tests[] = {
    TEST(a_context_of_ones_own, 0),           TEST(the_context_is_pushed_and_popped, 0),
    TEST(one_order_with_the_callers_work, 3), TEST(events_both_ways, 0),
    TEST(order_without_keeping_a_stream, 0),  TEST(the_callers_capture_is_refused, 0),
    TEST(wrapped_memory_that_overlaps, 0),    TEST(refusals, 0),
    TEST(handles_of_another_backend, 0),      {0},
};
#else
LEFT_OUT(adopt_cuda, "CUDA", 0)
#endif
