/* Checking an execution's arguments on every process, and running or timing it. */
#include "mpi/plan.h"

#include <tandem/stream.h>

static gpu_status check_place(gpu_stream *stream, const fft_mpi_plan *plan, side which,
                              gpu_location at, const char *name)
{
    size_t size = plan->buffer_bytes[which], held = gpu_buffer_size(at.buffer);
    size_t unit = gpu_dtype_size(plan->stated.task.dtypes[SPECTRUM]);
    if (!size)
        return GPU_OK;
    if (!at.buffer)
        return gpu_fail(GPU_ERR_INVALID, "fft %s is NULL, and its box is not empty", name);
    if (at.offset > held || size > held - at.offset)
        return gpu_fail(GPU_ERR_RANGE, "fft %s: %zu bytes at offset %zu, but the buffer holds %zu",
                        name, size, at.offset, held);
    if (at.offset % unit)
        return gpu_fail(GPU_ERR_MISALIGNED, "fft %s: offset %zu is not a multiple of %zu", name,
                        at.offset, unit);
    /* A copy of nothing checks that the buffer is this device's to use, as a lone step would. */
    return plan->exchanges ? gpu_buffer_copy(stream, at.buffer, 0, at.buffer, 0, 0) : GPU_OK;
}

static gpu_status check_places(const fft_mpi_plan *plan, execution *asked)
{
    side input = asked->direction == FFT_FORWARD ? SIGNAL : SPECTRUM;
    side output = asked->direction == FFT_FORWARD ? SPECTRUM : SIGNAL;
    gpu_location from = asked->input, to = asked->output;
    GPU_TRY(check_place(asked->stream, plan, input, from, "input"));
    if (plan->stated.params.in_place) {
        asked->output = from;
        if ((to.buffer || to.offset) && (to.buffer != from.buffer || to.offset != from.offset))
            return gpu_fail(GPU_ERR_INVALID, "fft output: the plan is in place, so it must be NULL "
                                             "or the same as the input");
        return GPU_OK;
    }
    GPU_TRY(check_place(asked->stream, plan, output, to, "output"));
    if (gpu_ranges_overlap(from, plan->buffer_bytes[input], to, plan->buffer_bytes[output]))
        return gpu_fail(GPU_ERR_INVALID,
                        "fft output at offset %zu overlaps fft input at offset %zu; plan it with "
                        "in_place, or use another buffer",
                        to.offset, from.offset);
    return GPU_OK;
}

static gpu_status read_execution(gpu_stream *stream, const fft_mpi_plan *plan,
                                 fft_direction direction, const fft_buffers *buffers,
                                 execution *asked)
{
    *asked = (execution){stream, SCHEDULE_OF(plan, direction), direction, .doing = ACTIVITY_ALL};
    if (!stream || !buffers)
        return gpu_fail(GPU_ERR_INVALID, "fft: %s is NULL", stream ? "buffers" : "stream");
    if (direction != FFT_FORWARD && direction != FFT_INVERSE)
        return gpu_fail(GPU_ERR_INVALID, "fft: %d is not FFT_FORWARD or FFT_INVERSE", direction);
    if (!(plan->stated.task.directions & direction))
        return gpu_fail(GPU_ERR_INVALID, "fft: the plan was made for the %s direction only",
                        direction == FFT_FORWARD ? "inverse" : "forward");
    fft_buffers given;
    GPU_TRY(READ_SIZED(fft_buffers, &given, buffers));
    bool has_others = given.input_imag || given.output_imag || given.input_multiplier.buffer ||
                      given.output_multiplier.buffer;
    for (int i = 0; i < FFT_USER_BUFFERS; i++)
        has_others |= given.user[i].buffer != NULL;
    if (has_others)
        return gpu_fail(GPU_ERR_INVALID, "fft: over MPI there is only an input and an output");
    asked->input = (gpu_location){given.input, given.input_offset};
    asked->output = (gpu_location){given.output, given.output_offset};
    return check_places(plan, asked);
}

static gpu_status run_alone(const execution *asked)
{
    const gpu_location memories[MEMORIES] = {
        [MEMORY_INPUT] = asked->input, [MEMORY_OUTPUT] = asked->output};
    return asked->list->steps.size && asked->doing & ACTIVITY_FFT
               ? queue_step(asked->stream, ITEMS(asked->list->steps, step), asked->direction,
                            memories)
               : GPU_OK;
}

/* `status` is of this process's checks. The first verdict keeps a refusal from touching any data,
 * and the second keeps anyone from trusting what a failed device sent. */
static gpu_status run_together(fft_mpi_plan *plan, gpu_status status, const execution *asked)
{
    if (plan->broken)
        return gpu_fail(GPU_ERR_COMMUNICATION, "fft: MPI failed in this plan's last transform");
    if (status == GPU_OK && plan->exchanges)
        status = pipeline_follow(&plan->pipe, asked->stream);
    extremes directions;
    GPU_TRY(compare_notes(&plan->all, status, asked->direction, &directions));
    if (directions.least != directions.most)
        return gpu_fail(GPU_ERR_INVALID,
                        "fft: some processes asked for FFT_FORWARD, and some for FFT_INVERSE");
    status = plan->exchanges ? pipeline_run(&plan->pipe, &plan->all, asked) : run_alone(asked);
    plan->broken = status == GPU_ERR_COMMUNICATION;
    return plan->broken ? status : agree(&plan->all, status);
}

gpu_status fft_mpi_execute(gpu_stream *stream, fft_mpi_plan *plan, fft_direction direction,
                           const fft_buffers *buffers)
{
    REQUIRE(plan);
    GPU_TRY(check_mpi_runs());
    execution asked;
    gpu_status status = read_execution(stream, plan, direction, buffers, &asked);
    return run_together(plan, status, &asked);
}

static gpu_status time_activity(fft_mpi_plan *plan, execution asked, activity doing,
                                double *seconds)
{
    asked.doing = doing;
    GPU_TRY(agree(&plan->all, gpu_stream_wait(asked.stream)));
    double start = MPI_Wtime();
    GPU_TRY(run_together(plan, GPU_OK, &asked));
    gpu_status status = gpu_stream_wait(asked.stream);
    extremes nanoseconds;
    GPU_TRY(
        compare_notes(&plan->all, status, (int64_t)((MPI_Wtime() - start) * 1e9), &nanoseconds));
    *seconds = (double)nanoseconds.most / 1e9;
    return GPU_OK;
}

gpu_status fft_mpi_measure(gpu_stream *stream, fft_mpi_plan *plan, fft_direction direction,
                           const fft_buffers *buffers, fft_mpi_times *times)
{
    REQUIRE(plan);
    GPU_TRY(check_mpi_runs());
    execution asked;
    fft_mpi_times found = {0};
    gpu_status status = read_execution(stream, plan, direction, buffers, &asked);
    if (status == GPU_OK)
        status = times ? WRITE_SIZED(fft_mpi_times, times, &found)
                       : gpu_fail(GPU_ERR_INVALID, "fft_mpi_measure: times is NULL");
    extremes pinned;
    GPU_TRY(compare_notes(&plan->all, status, plan->needs.pinned, &pinned));
    GPU_TRY(time_activity(plan, asked, ACTIVITY_ALL, &found.total));
    GPU_TRY(time_activity(plan, asked, ACTIVITY_FFT, &found.fft));
    if (plan->exchanges) {
        GPU_TRY(time_activity(plan, asked, ACTIVITY_PACKING, &found.packing));
        GPU_TRY(time_activity(plan, asked, ACTIVITY_MPI, &found.exchange));
    }
    if (plan->exchanges && pinned.most)
        GPU_TRY(time_activity(plan, asked, ACTIVITY_STAGING, &found.staging));
    return WRITE_SIZED(fft_mpi_times, times, &found);
}
