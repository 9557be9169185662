/* FFTs over MPI, where each process may state something else. */
#include "fuzz.h"

#include "core/error.h"

#include <tandem/mpi.h>

static struct {
    int processes;
    gpu_status (*split)(MPI_Comm comm, bool transposed, fft_mpi_params *params);
    bool transposed, measured;
    fft_direction direction;
    fft_mpi_params each[MOST_PROCESSES];
} job;

/* One process in a few is to go its own way, so that most jobs get past the others' checks. */
static bool strays(void)
{
    return rarely() && draw_bool();
}

static fft_mpi_box *box_of(int rank, bool spectrum)
{
    return spectrum ? &job.each[rank].spectrum : &job.each[rank].signal;
}

/* Each process takes a piece, which may be empty, off the box of an earlier one. */
static void draw_boxes(const fft_mpi_params *common, bool spectrum)
{
    int axes = MIN(MAX(common->rank, 1), FFT_MPI_MAX_RANK);
    int64_t *whole = memcpy(box_of(0, spectrum)->shape, common->shape, sizeof common->shape);
    if (spectrum && (common->dtype == GPU_F32 || common->dtype == GPU_F64))
        whole[axes - 1] = whole[axes - 1] / 2 + 1;
    for (int rank = 1; rank < job.processes; rank++) {
        fft_mpi_box *kept = box_of((int)draw_below((unsigned)rank), spectrum);
        fft_mpi_box *taken = box_of(rank, spectrum);
        int axis = (int)draw_below((unsigned)axes);
        int64_t length = MAX(kept->shape[axis], 0);
        int64_t cut = draw_bool() ? (int64_t)(draw_bytes(2) % ((uint64_t)length + 1)) : length / 2;
        *taken = *kept;
        kept->shape[axis] = cut;
        taken->start[axis] += cut;
        taken->shape[axis] = length - cut;
    }
    for (int rank = 0; rank < job.processes; rank++) {
        unsigned order = draw_below(4) == 3 ? draw_below(6) : 0;
        for (int i = 0; i < axes && order; i++)
            box_of(rank, spectrum)->order[i] = ((int)order / 2 + (order % 2 ? axes - i : i)) % axes;
    }
}

static void draw_whole(fft_mpi_params *params)
{
    static const gpu_dtype types[] = {0, GPU_F32, GPU_F64, GPU_C128};
    params->rank = rarely() ? draw_enum(FFT_MPI_MAX_RANK) : 2 + draw_bool();
    for (int axis = 0; axis < FFT_MPI_MAX_RANK; axis++)
        params->shape[axis] = draw_length();
    params->dtype = rarely() ? (gpu_dtype)draw_enum(GPU_U4X2) : DRAW_FROM(types);
    params->norm = draw_enum(FFT_NORM_NONE);
    /* One direction takes half the time. */
    params->only = rarely() ? draw_enum(FFT_INVERSE) : FFT_FORWARD + draw_bool();
}

static void draw_own(fft_mpi_params *params)
{
    static const char *const engines[] = {NULL, "native", "vendor", "?"};
    params->padded = rarely();
    params->in_place = draw_below(4) == 3;
    params->may_overwrite_input = draw_below(4) == 3;
    params->engine = rarely() ? DRAW_FROM(engines) : NULL;
    params->workspace_limit = draw_seldom();
    /* Not so small as to make thousands of chunks, which take seconds to plan here. */
    uint64_t points = 1;
    for (int axis = 0; axis < MIN(params->rank, FFT_MPI_MAX_RANK); axis++)
        points *= (uint64_t)params->shape[axis];
    params->chunk_bytes = draw_below(4) == 3 ? points / 4 + (size_t)draw_length() : 0;
    params->transport = rarely() ? draw_enum(FFT_MPI_DEVICE) : FFT_MPI_AUTO;
}

static void draw_stray_box(fft_mpi_box *area)
{
    unsigned axis = draw_below(FFT_MPI_MAX_RANK), field = draw_below(3);
    if (field == 2)
        area->order[axis] = draw_enum(FFT_MPI_MAX_RANK);
    else
        (field ? area->shape : area->start)[axis] = draw_length();
}

static void trace_params(const fft_mpi_params *params)
{
    trace("rank %d, dtype %d, only %d, padded %d, in_place %d, may_overwrite_input %d, engine %s, "
          "workspace_limit %zu, chunk_bytes %zu",
          params->rank, params->dtype, params->only, params->padded, params->in_place,
          params->may_overwrite_input, params->engine ? params->engine : "NULL",
          params->workspace_limit, params->chunk_bytes);
    trace_numbers("shape", params->shape, FFT_MPI_MAX_RANK);
    const fft_mpi_box *boxes[] = {&params->signal, &params->spectrum};
    for (size_t i = 0; i < COUNT_OF(boxes); i++) {
        trace_numbers("box start", boxes[i]->start, FFT_MPI_MAX_RANK);
        trace_numbers("box shape", boxes[i]->shape, FFT_MPI_MAX_RANK);
        trace("box order {%d, %d, %d}", boxes[i]->order[0], boxes[i]->order[1], boxes[i]->order[2]);
    }
}

/* A collective call must give every process the same status and message. */
static gpu_status check_agreed(gpu_status status)
{
    char mine[ERROR_CAPACITY] = "", first[ERROR_CAPACITY];
    snprintf(mine, sizeof mine, "%d %s", status, status == GPU_OK ? "" : gpu_last_error());
    MPI_Bcast(memcpy(first, mine, sizeof mine), sizeof first, MPI_BYTE, 0, MPI_COMM_WORLD);
    CHECK(strcmp(mine, first) == 0, "one process has \"%s\", and another \"%s\"", first, mine);
    return status;
}

static void try_plan(gpu_device *device, fft_mpi_plan *plan, const fft_mpi_params *params)
{
    fft_mpi_plan_info info = FFT_MPI_PLAN_INFO();
    TRY(fft_mpi_plan_get_info(plan, draw_sized(&info)));
    MUST(fft_mpi_plan_get_info(plan, &info));
    check_fits(&info.signal, info.signal_bytes);
    check_fits(&info.spectrum, info.spectrum_bytes);
    CHECK(!params->workspace_limit || info.workspace_bytes <= params->workspace_limit,
          "it takes %zu bytes of workspace, which is past its limit", info.workspace_bytes);

    fft_direction direction = strays() ? (fft_direction)draw_enum(FFT_INVERSE) : job.direction;
    size_t sizes[] = {info.signal_bytes, info.spectrum_bytes};
    size_t alignment = gpu_dtype_size(info.spectrum.dtype);
    bool inverse = direction == FFT_INVERSE;
    gpu_location in = draw_place(device, (tensor_span){0, sizes[inverse]}, alignment), out = in;
    if (params->in_place == strays())
        out = draw_place(device, (tensor_span){0, sizes[!inverse]}, alignment);
    const fft_buffers *buffers = draw_sized(
        &(fft_buffers)FFT_BUFFERS(.input = in.buffer, .output = out.buffer,
                                  .input_offset = in.offset, .output_offset = out.offset));
    gpu_stream *stream = strays() ? new_stream(device, true) : gpu_device_stream(device);
    fft_mpi_times *times = draw_sized(&(fft_mpi_times)FFT_MPI_TIMES());
    uint64_t before = null_commands(device);
    gpu_status status =
        check_agreed(job.measured ? TRY(fft_mpi_measure(stream, plan, direction, buffers, times))
                                  : TRY(fft_mpi_execute(stream, plan, direction, buffers)));
    CHECK(status == GPU_OK || status == GPU_ERR_TIMEOUT || null_commands(device) == before,
          "a refused call queued work");
}

static void run_rank(int rank)
{
    fft_mpi_params *params = &job.each[rank];
    if (strays())
        (draw_bool() ? draw_whole : draw_own)(params);
    if (job.split) {
        TRY(job.split(MPI_COMM_WORLD, job.transposed, draw_sized(params)));
        TRY(job.split(MPI_COMM_WORLD, job.transposed, params));
    }
    if (strays())
        draw_stray_box(box_of(rank, draw_bool()));
    trace_params(params);
    gpu_device *device = draw_device();
    const fft_mpi_params *given = strays() ? draw_sized(params) : params;
    fft_mpi_plan *plan = (void *)&plan;
    gpu_status status =
        check_agreed(TRY(fft_mpi_plan_create(device, MPI_COMM_WORLD, given, &plan)));
    if (!judge_making(status, &plan, leave_alone))
        return;
    fft_mpi_params understood;
    MUST(READ_SIZED(fft_mpi_params, &understood, given));
    try_plan(device, plan, &understood);
    fft_mpi_plan_destroy(plan);
}

void fuzz_mpi(void)
{
    job.processes = 1 + (int)draw_below(MOST_PROCESSES);
    job.split = draw_bool() ? NULL : draw_bool() ? fft_mpi_pencils : fft_mpi_slabs;
    job.transposed = draw_bool();
    job.measured = rarely();
    fft_mpi_params common = FFT_MPI_PARAMS();
    draw_whole(&common);
    draw_own(&common);
    job.direction = common.only ? common.only : FFT_FORWARD + draw_bool();
    for (int rank = 0; rank < job.processes; rank++)
        job.each[rank] = common;
    for (int spectrum = 0; spectrum < 2 && !job.split; spectrum++)
        draw_boxes(&common, spectrum);
    run_world(job.processes, run_rank);
}
