/* One process's mistake is every process's error. The last is the one that errs. */
#include "checked.h"

#define IS_CULPRIT (me == processes - 1)

static gpu_status try_plan(const fft_mpi_params *params)
{
    fft_mpi_plan *plan = (fft_mpi_plan *)params;
    gpu_status status = fft_mpi_plan_create(device, MPI_COMM_WORLD, params, &plan);
    CHECK(status == GPU_OK || !plan, "a plan was left");
    fft_mpi_plan_destroy(plan);
    return status;
}

#define REFUSED_WITH(change, status, words)                                                        \
    do {                                                                                           \
        fft_mpi_params params = small_problem();                                                   \
        if (IS_CULPRIT)                                                                            \
            (change);                                                                              \
        ALL_REFUSED(try_plan(&params), status, words);                                             \
    } while (0)

static bool bad_params(size_t row)
{
    static const fft_mpi_box one_row = {{11, 0}, {1, 12}};
    char culprit[32];
    snprintf(culprit, sizeof culprit, "MPI rank %d: ", processes - 1);
    REFUSED_WITH(params.rank = 1, GPU_ERR_INVALID, culprit);
    REFUSED_WITH(params.struct_size = 0, GPU_ERR_INVALID, "struct_size");
    REFUSED_WITH(params.shape[1] = 0, GPU_ERR_INVALID, "length 0");
    REFUSED_WITH(params.shape[1] = INT64_MAX, GPU_ERR_INVALID, "2^54");
    REFUSED_WITH(
        (params.signal = one_row, params.signal.shape[1] = params.shape[1] = INT64_C(1) << 45),
        GPU_ERR_UNSUPPORTED, "largest buffer");
    REFUSED_WITH(params.dtype = GPU_F16, GPU_ERR_UNSUPPORTED, "f16");
    REFUSED_WITH(params.norm = 9, GPU_ERR_INVALID, "normalisation");
    REFUSED_WITH(params.only = 3, GPU_ERR_INVALID, "direction");
    REFUSED_WITH(params.padded = true, GPU_ERR_INVALID, "real signal");
    REFUSED_WITH(params.transport = 7, GPU_ERR_INVALID, "fft_mpi_transport");
    REFUSED_WITH(params.spectrum.order[0] = 2, GPU_ERR_INVALID, "order");
    REFUSED_WITH(params.signal.shape[0] = -1, GPU_ERR_INVALID, "length -1");
    REFUSED_WITH((params.signal = one_row, params.signal.start[1] = -1), GPU_ERR_INVALID,
                 "from -1");
    REFUSED_WITH((params.signal = one_row, params.signal.start[0] = INT64_MAX), GPU_ERR_INVALID,
                 "where the signal has 12");
    REFUSED_WITH(setenv("TANDEM_MPI_TRANSPORT", "pigeon", 1), GPU_ERR_INVALID, "pigeon");
    unsetenv("TANDEM_MPI_TRANSPORT");

    fft_mpi_params good = small_problem();
    ALL_REFUSED(try_plan(IS_CULPRIT ? NULL : &good), GPU_ERR_INVALID, "params is NULL");
    fft_mpi_plan *plan;
    ALL_REFUSED(fft_mpi_plan_create(IS_CULPRIT ? NULL : device, MPI_COMM_WORLD, &good, &plan),
                GPU_ERR_INVALID, "device is NULL");
    ALL_REFUSED(fft_mpi_plan_create(device, MPI_COMM_WORLD, &good, IS_CULPRIT ? NULL : &plan),
                GPU_ERR_INVALID, "out is NULL");
    REFUSED(fft_mpi_plan_create(device, MPI_COMM_NULL, &good, &plan), GPU_ERR_INVALID, "NULL");
    good.engine = me == 0 ? "abacus" : NULL;
    ALL_REFUSED(try_plan(&good), GPU_ERR_INVALID, "abacus");
    good = small_problem();
    good.transport = FFT_MPI_DEVICE;
    if (!true_of_all(strcmp(info_of(device).backend, "cuda") == 0))
        ALL_REFUSED(try_plan(&good), GPU_ERR_UNSUPPORTED, "only a CUDA device");
    return true;
}

static bool bad_boxes(size_t row)
{
    fft_mpi_params holed = small_problem();
    holed.spectrum.shape[0] -= me == 0;
    ALL_REFUSED(try_plan(&holed), GPU_ERR_INVALID, "spectrum leave holes");
    CHECK(strstr(gpu_last_error(), "none holds [11:12, 0:1]"), "%s", gpu_last_error());
    ALL_REFUSED(try_plan(&(fft_mpi_params)FFT_MPI_PARAMS(.rank = 2, .shape = {4, 4})),
                GPU_ERR_INVALID, "they hold 0 of its 16");
    if (processes == 1)
        return true;
    static const fft_mpi_box whole = {.shape = {12, 12}};
    REFUSED_WITH(params.signal = whole, GPU_ERR_INVALID, "overlaps that of rank");
    /* The volumes still add up. */
    fft_mpi_params moved = small_problem();
    moved.signal.start[0] += me == 0;
    ALL_REFUSED(try_plan(&moved), GPU_ERR_INVALID, "overlaps that of rank 1");
    /* An overlap is named before the hole that it leaves, which one process alone would miscount.
     */
    REFUSED_WITH((params.signal.start[0]--, params.signal.shape[0]--), GPU_ERR_INVALID, "overlaps");
    REFUSED_WITH(params.shape[0] = 13, GPU_ERR_INVALID, "rank 0 is c64 [0:12, 0:12]");
    REFUSED_WITH(params.dtype = GPU_C128, GPU_ERR_INVALID, "c128");
    REFUSED_WITH(params.norm = FFT_NORM_ORTHO, GPU_ERR_INVALID, "`norm`");
    REFUSED_WITH(params.only = FFT_FORWARD, GPU_ERR_INVALID, "`only`");
    return true;
}

/* In the second row, the transforms need scratch of their own. */
static bool too_little_workspace(size_t row)
{
    /* One number of processes is enough to compile the finest parts for. */
    if (processes != 2 || (on_software && row))
        return false;
    fft_mpi_params params = small_problem();
    if (row) {
        params = (fft_mpi_params)FFT_MPI_PARAMS(3, {32, 256, 256}, GPU_F32);
        OK(fft_mpi_slabs(MPI_COMM_WORLD, true, &params));
    }
    if (me == 0)
        params.workspace_limit = 1;
    ALL_REFUSED(try_plan(&params), GPU_ERR_SCRATCH_LIMIT, "it needs ");
    if (me == 0)
        params.workspace_limit = strtoull(strstr(gpu_last_error(), "needs ") + 6, NULL, 10);
    size_t taken = check_problem(MPI_COMM_WORLD, &params).workspace_bytes;
    CHECK(me != 0 || taken <= params.workspace_limit, "it takes %zu bytes", taken);
    return true;
}

#define REFUSED_TO_RUN(change, status, words)                                                      \
    do {                                                                                           \
        fft_buffers buffers = FFT_BUFFERS(.input = both, .output = both, .output_offset = HALF);   \
        fft_direction direction = FFT_FORWARD;                                                     \
        gpu_stream *on = stream;                                                                   \
        if (me == 0)                                                                               \
            (change);                                                                              \
        ALL_REFUSED(fft_mpi_execute(on, plan, direction, &buffers), status, words);                \
    } while (0)

static bool bad_executions(size_t row)
{
    enum {
        HALF = 2048
    };
    fft_mpi_params params = small_problem();
    fft_mpi_plan *plan = new_plan(MPI_COMM_WORLD, &params);
    gpu_buffer *both = new_buffer(2 * HALF), *foreign;
    gpu_device *other;
    gpu_stream *dry_run;
    OK(gpu_buffer_fill(stream, both, 0, 2 * HALF, "x", 1));
    OK(gpu_device_open(info_of(device).selector, &other));
    OK(gpu_buffer_alloc(other, HALF, &foreign));
    OK(gpu_stream_create(device, &(gpu_stream_params)GPU_STREAM_PARAMS(.dry_run = true), &dry_run));

    REFUSED_TO_RUN(buffers.input = NULL, GPU_ERR_INVALID, "input is NULL");
    REFUSED_TO_RUN(buffers.input = foreign, GPU_ERR_INVALID, "another device");
    REFUSED_TO_RUN(buffers.output_offset = 2 * HALF - 8, GPU_ERR_RANGE, "holds 4096");
    REFUSED_TO_RUN(buffers.output_offset = SIZE_MAX - 7, GPU_ERR_RANGE, "holds 4096");
    REFUSED_TO_RUN(buffers.input_offset = 4, GPU_ERR_MISALIGNED, "multiple of 8");
    REFUSED_TO_RUN(buffers.output_offset = 8, GPU_ERR_INVALID, "overlaps");
    REFUSED_TO_RUN(buffers.user[1].buffer = both, GPU_ERR_INVALID, "only an input");
    REFUSED_TO_RUN(direction = 0, GPU_ERR_INVALID, "FFT_FORWARD");
    REFUSED_TO_RUN(on = NULL, GPU_ERR_INVALID, "stream is NULL");
    REFUSED_TO_RUN(on = gpu_device_stream(other), GPU_ERR_INVALID, "another device");
    if (processes > 1) {
        REFUSED_TO_RUN(direction = FFT_INVERSE, GPU_ERR_INVALID, "some for FFT_INVERSE");
        REFUSED_TO_RUN(on = dry_run, GPU_ERR_STATE, "dry");
    }
    REFUSED(fft_mpi_execute(stream, NULL, FFT_FORWARD, NULL), GPU_ERR_INVALID, "plan is NULL");

    char after[2 * HALF + 1] = "";
    OK(gpu_buffer_read(stream, both, 0, after, 2 * HALF));
    CHECK(strspn(after, "x") == 2 * HALF, "a refusal touched the data");
    check_direction(MPI_COMM_WORLD, plan, &params, FFT_FORWARD);
    gpu_stream_destroy(dry_run);
    gpu_buffer_destroy(foreign);
    gpu_device_close(other);
    gpu_buffer_destroy(both);
    fft_mpi_plan_destroy(plan);
    return true;
}

const test_case refusals_tests[] = {
    TEST(bad_params, 0),
    TEST(bad_boxes, 0),
    TEST(too_little_workspace, 2),
    TEST(bad_executions, 0),
    {0},
};
