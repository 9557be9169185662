/* Failing or slowing calls on one process. The linker sends the library's calls through here. */
#include "checked.h"

#include <math.h>

typedef enum fault {
    NO_FAULT,
    HOST_MEMORY,
    DEVICE_MEMORY,
    DEVICE_WORK,
    MESSAGE
} fault;

static fault armed;
static int calls_left;

static bool strikes(fault kind)
{
    return kind == armed && calls_left-- == 0;
}

static gpu_status planted(gpu_status status)
{
    gpu_set_last_error("a planted fault");
    return status;
}

static const char *slowed;
static const gpu_buffer *slowed_output;
static gpu_buffer *ballast;

/* Queues some milliseconds of other work before each such call, which a race would not wait for.
 * With an `output`, only before those that write to it. */
static void slow_down(const char *function, const gpu_buffer *output)
{
    gpu_buffer_destroy(ballast);
    ballast = function ? new_buffer(on_software ? 64 * KIB : 256 * MIB) : NULL;
    slowed = function;
    slowed_output = output;
}

static gpu_stream *delayed(gpu_stream *on, const char *function, const gpu_buffer *output)
{
    bool is_slowed =
        slowed && strstr(function, slowed) && (!slowed_output || output == slowed_output);
    for (int i = 0; is_slowed && i < 64; i++)
        OK(gpu_buffer_fill(on, ballast, 0, gpu_buffer_size(ballast), "x", 1));
    return on;
}

#define WRAP(type, name, parameters, arguments, kind, failure)                                     \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        return strikes(kind) ? (failure) : __real_##name arguments;                                \
    }

/* clang-format off */
WRAP(void *, malloc, (size_t size), (size), HOST_MEMORY, NULL)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), HOST_MEMORY, NULL)
WRAP(void *, realloc, (void *old, size_t size), (old, size), HOST_MEMORY, NULL)
WRAP(gpu_status, gpu_buffer_create, (gpu_device *on, const gpu_buffer_params *params, gpu_buffer **out),
     (on, params, out), DEVICE_MEMORY, planted(GPU_ERR_NO_MEMORY))
WRAP(gpu_status, fft_plan_create, (gpu_device *on, const fft_params *params, fft_plan **out),
     (on, params, out), DEVICE_MEMORY, planted(GPU_ERR_NO_MEMORY))
WRAP(gpu_status, gpu_copy, (gpu_stream *on, const gpu_tensor *to, const gpu_tensor *from),
     (delayed(on, __func__, to->buffer), to, from), DEVICE_WORK, planted(GPU_ERR_DEVICE))
WRAP(gpu_status, gpu_event_record, (gpu_stream *on, gpu_event *event),
     (on, event), DEVICE_WORK, planted(GPU_ERR_DEVICE))
WRAP(gpu_status, fft_execute, (gpu_stream *on, const fft_plan *plan, fft_direction way, const fft_buffers *buffers),
     (delayed(on, __func__, buffers->output), plan, way, buffers), DEVICE_WORK, planted(GPU_ERR_DEVICE))
WRAP(int, MPI_Irecv, (void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request),
     (data, count, type, peer, tag, comm, request), MESSAGE, MPI_ERR_OTHER)
/* clang-format on */

static void arm(fault kind, int call)
{
    armed = me == processes / 2 ? kind : NO_FAULT;
    calls_left = call;
}

static bool has_struck(void)
{
    armed = NO_FAULT;
    return !true_of_all(calls_left >= 0);
}

static bool one_out_of_memory(size_t row)
{
    fft_mpi_params params = small_problem();
    params.only = FFT_FORWARD;
    for (int call = 0;; call++) {
        fft_mpi_plan *plan;
        arm(row ? DEVICE_MEMORY : HOST_MEMORY, call);
        gpu_status status = fft_mpi_plan_create(device, MPI_COMM_WORLD, &params, &plan);
        if (!has_struck()) {
            OK(status);
            CHECK(call > 0, "nothing was made to fail");
            check_direction(MPI_COMM_WORLD, plan, &params, FFT_FORWARD);
            fft_mpi_plan_destroy(plan);
            return true;
        }
        ALL_REFUSED(status, GPU_ERR_NO_MEMORY, row ? "planted" : "host memory");
    }
}

static bool one_device_fails_midway(size_t row)
{
    fft_mpi_params params = small_problem();
    if (!on_software || processes == 2)
        params.chunk_bytes = 64;
    fft_mpi_plan *plan = new_plan(MPI_COMM_WORLD, &params);
    fft_mpi_plan_info info = plan_info(plan);
    fft_buffers buffers = FFT_BUFFERS(.input = new_buffer(info.signal_bytes),
                                      .output = new_buffer(info.spectrum_bytes));
    for (int call = 0;; call++) {
        arm(DEVICE_WORK, call);
        gpu_status status = fft_mpi_execute(stream, plan, FFT_FORWARD, &buffers);
        if (!has_struck()) {
            OK(status);
            CHECK(call > 0, "nothing was made to fail");
            break;
        }
        ALL_REFUSED(status, GPU_ERR_DEVICE, "planted");
        check_direction(MPI_COMM_WORLD, plan, &params, FFT_INVERSE);
    }
    gpu_buffer_destroy(buffers.input);
    gpu_buffer_destroy(buffers.output);
    fft_mpi_plan_destroy(plan);
    return true;
}

/* On every process, since one alone could not tell the others. */
static bool mpi_fails(size_t row)
{
    if (processes != 2)
        return false;
    /* Such a plan keeps its memory, so it is not of the device under test. */
    gpu_device *other;
    fft_mpi_plan *plan;
    gpu_buffer *buffer;
    fft_mpi_params params = small_problem();
    OK(gpu_device_open(info_of(device).selector, &other));
    OK(gpu_buffer_alloc(other, 4096, &buffer));
    OK(fft_mpi_plan_create(other, MPI_COMM_WORLD, &params, &plan));
    fft_buffers buffers = FFT_BUFFERS(.input = buffer, .output = buffer, .output_offset = 2048);
    armed = MESSAGE;
    calls_left = 0;
    REFUSED(fft_mpi_execute(gpu_device_stream(other), plan, FFT_FORWARD, &buffers),
            GPU_ERR_COMMUNICATION, "MPI_Irecv failed");
    armed = NO_FAULT;
    REFUSED(fft_mpi_execute(gpu_device_stream(other), plan, FFT_FORWARD, &buffers),
            GPU_ERR_COMMUNICATION, "last transform");
    fft_mpi_plan_destroy(plan);
    gpu_buffer_destroy(buffer);
    gpu_device_close(other);
    return true;
}

/* The last process only receives, so nothing of its own holds one transform back for the last. */
static bool on_several_streams(size_t row)
{
    enum {
        STREAMS = 4
    };
    if (on_software && processes != 2)
        return false;
    fft_mpi_params common = FFT_MPI_PARAMS(2, {12, 12}, .only = FFT_FORWARD, .in_place = true);
    if (!on_software)
        common.shape[0] = common.shape[1] = 256;
    fft_mpi_params *each = split_among(&common, ON_FIRST, ON_LAST, processes);
    fft_mpi_plan *plan = new_plan(MPI_COMM_WORLD, &each[me]);
    size_t size = plan_info(plan).signal_bytes;
    gpu_stream *streams[STREAMS];
    gpu_buffer *buffers[STREAMS];
    for (int i = 0; i < STREAMS; i++) {
        OK(gpu_stream_create(device, NULL, &streams[i]));
        buffers[i] = new_buffer(size);
        OK(gpu_buffer_fill(streams[i], buffers[i], 0, size, &(float){(float)i}, sizeof(float)));
    }
    /* The first transform ends with a copy out of the workspace, where the second is received. */
    slow_down(me == processes - 1 ? "gpu_copy" : NULL, buffers[0]);
    for (int i = 0; i < STREAMS; i++)
        OK(fft_mpi_execute(streams[i], plan, FFT_FORWARD,
                           &(fft_buffers)FFT_BUFFERS(.input = buffers[i])));
    slow_down(NULL, NULL);
    for (int i = 0; i < STREAMS; i++) {
        float sum = 0, wanted = (float)(i * common.shape[0] * common.shape[1]);
        OK(gpu_buffer_read(streams[i], buffers[i], 0, &sum, MIN(size, sizeof sum)));
        CHECK(me < processes - 1 || fabsf(sum - wanted) <= 1e-6f * wanted, "sum %d is %g", i, sum);
        gpu_buffer_destroy(buffers[i]);
        gpu_stream_destroy(streams[i]);
    }
    fft_mpi_plan_destroy(plan);
    free(each);
    return true;
}

static bool one_slow_device(size_t row)
{
    if (on_software)
        return false;
    fft_mpi_params common = FFT_MPI_PARAMS(3, {24, 24, 24}, GPU_F32, .in_place = row / 2 % 2);
    fft_mpi_params *each = split_among(&common, BRICKS, BRICKS, processes);
    each[me].workspace_limit = SIZE_MAX;
    each[me].chunk_bytes = 4 * KIB;
    slow_down(me ? NULL : row % 2 ? "gpu_copy" : "fft_execute", NULL);
    fft_mpi_plan *plan = new_plan(MPI_COMM_WORLD, &each[me]);
    check_direction(MPI_COMM_WORLD, plan, &each[me], FFT_FORWARD);
    check_direction(MPI_COMM_WORLD, plan, &each[me], FFT_INVERSE);
    slow_down(NULL, NULL);
    fft_mpi_plan_destroy(plan);
    free(each);
    return true;
}

const test_case faults_tests[] = {
    TEST(one_out_of_memory, 2),  TEST(one_device_fails_midway, 0), TEST(mpi_fails, 0),
    TEST(on_several_streams, 0), TEST(one_slow_device, 4, SLOW),   {0},
};
