#include "checked.h"

#include <math.h>

#define GUARD_BYTES 48
#define POISON 0xff

fft_mpi_plan *new_plan(MPI_Comm comm, const fft_mpi_params *params)
{
    fft_mpi_plan *plan;
    OK(fft_mpi_plan_create(device, comm, params, &plan));
    return plan;
}

fft_mpi_plan_info plan_info(const fft_mpi_plan *plan)
{
    fft_mpi_plan_info info = FFT_MPI_PLAN_INFO();
    OK(fft_mpi_plan_get_info(plan, &info));
    return info;
}

gpu_buffer *new_buffer(size_t size)
{
    gpu_buffer *buffer;
    OK(gpu_buffer_alloc(device, size, &buffer));
    return buffer;
}

fft_mpi_params small_problem(void)
{
    fft_mpi_params params = FFT_MPI_PARAMS(.rank = 2, .shape = {12, 12}, .workspace_limit = MIB);
    OK(fft_mpi_slabs(MPI_COMM_WORLD, true, &params));
    return params;
}

static void check_described(const gpu_tensor *told, size_t told_bytes, const local_array *array,
                            size_t bytes)
{
    CHECK(told_bytes == bytes, "the plan asks for %zu bytes, not %zu", told_bytes, bytes);
    size_t size = (size_t)told->rank * sizeof(int64_t);
    CHECK(told->dtype == array->tensor.dtype && told->rank == array->tensor.rank &&
              (!array->count || (memcmp(told->shape, array->tensor.shape, size) == 0 &&
                                 memcmp(told->strides, array->tensor.strides, size) == 0)),
          "the plan describes another array");
}

static void check_error(MPI_Comm comm, const fft_mpi_params *params, const answer *known,
                        const local_array *output, const char *got)
{
    double error = (double)(squared_error(output, known->output, got) / known->mean_power);
    MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_SUM, comm);
    error = sqrt(error / (double)output->whole_count);
    /* The bounds of docs/fft.md for any lengths. */
    double bound =
        params->engine ? (is_double(params) ? 5.6e-15 : 3e-6) : (is_double(params) ? 2e-15 : 8e-7);
    CHECK(error <= bound, "the error is %g", error);
}

/* Input and output share a buffer, with a guard on either side of each. */
void check_direction(MPI_Comm comm, fft_mpi_plan *plan, const fft_mpi_params *params,
                     fft_direction direction)
{
    bool forward = direction == FFT_FORWARD;
    local_array input = local_array_of(params, !forward), output = local_array_of(params, forward);
    size_t in_bytes = params->in_place ? MAX(input.bytes, output.bytes) : input.bytes;
    size_t out_bytes = params->in_place ? in_bytes : output.bytes;
    fft_mpi_plan_info info = plan_info(plan);
    check_described(forward ? &info.signal : &info.spectrum,
                    forward ? info.signal_bytes : info.spectrum_bytes, &input, in_bytes);

    size_t in_at = GUARD_BYTES;
    size_t out_at = params->in_place ? in_at : round_up(in_at + in_bytes, 16) + GUARD_BYTES;
    size_t size = out_at + out_bytes + GUARD_BYTES;
    char *before = memset(must_allocate(size), POISON, size), *after = must_allocate(size);
    answer known = answer_of(params, direction);
    scatter(&input, known.input, before + in_at);
    gpu_buffer *buffer = new_buffer(size);
    OK(gpu_buffer_write(stream, buffer, 0, before, size));
    fft_buffers buffers = FFT_BUFFERS(.input = in_bytes ? buffer : NULL, .input_offset = in_at,
                                      .output = out_bytes ? buffer : NULL, .output_offset = out_at);
    OK(fft_mpi_execute(stream, plan, direction, &buffers));
    OK(gpu_buffer_read(stream, buffer, 0, after, size));
    check_error(comm, params, &known, &output, after + out_at);

    memcpy(before + out_at, after + out_at, out_bytes);
    if (params->may_overwrite_input)
        memcpy(before + in_at, after + in_at, in_bytes);
    CHECK(memcmp(before, after, size) == 0, "bytes outside the output changed");
    gpu_buffer_destroy(buffer);
    answer_free(&known);
    free(before);
    free(after);
}

static uint64_t bytes_held(void)
{
    gpu_device_usage usage = GPU_DEVICE_USAGE();
    OK(gpu_stream_trim(stream));
    OK(gpu_device_get_usage(device, &usage));
    return usage.device_bytes + usage.pinned_bytes;
}

fft_mpi_plan_info check_problem(MPI_Comm comm, const fft_mpi_params *params)
{
    fft_mpi_plan *plan = new_plan(comm, params);
    fft_mpi_plan_info info = plan_info(plan);
    for (fft_direction direction = FFT_FORWARD; direction <= FFT_INVERSE; direction++)
        if (!params->only || params->only == direction)
            check_direction(comm, plan, params, direction);
    uint64_t with_plan = bytes_held();
    fft_mpi_plan_destroy(plan);
    size_t held = with_plan - bytes_held(), workspace = info.exchanges ? info.workspace_bytes : 0;
    CHECK(held >= workspace && held <= workspace + info.table_bytes,
          "the plan held %zu bytes, and owned up to %zu and %zu", held, workspace,
          info.table_bytes);
    return info;
}
