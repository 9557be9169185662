/* Failing each call in turn on one process. The linker sends the library's calls through here. */
#include "checked.h"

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
     (on, to, from), DEVICE_WORK, planted(GPU_ERR_DEVICE))
WRAP(gpu_status, gpu_event_record, (gpu_stream *on, gpu_event *event),
     (on, event), DEVICE_WORK, planted(GPU_ERR_DEVICE))
WRAP(gpu_status, fft_execute, (gpu_stream *on, const fft_plan *plan, fft_direction way, const fft_buffers *buffers),
     (on, plan, way, buffers), DEVICE_WORK, planted(GPU_ERR_DEVICE))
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

const test_case faults_tests[] = {
    TEST(one_out_of_memory, 2),
    TEST(one_device_fails_midway, 0),
    TEST(mpi_fails, 0),
    {0},
};
