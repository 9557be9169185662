/* Transforms on devices, against serial FFTW and FFTW-MPI. */
#include "checked.h"
#include "oracle.h"

#include <fftw3-mpi.h>

#include <math.h>

static const struct {
    fft_mpi_params params;
    split signal, spectrum;
} cases[] = {
    {FFT_MPI_PARAMS(3, {12, 12, 8}, GPU_C64), PENCILS, PENCILS_TRANSPOSED},
    {FFT_MPI_PARAMS(3, {12, 12, 6}, GPU_F64, FFT_NORM_ORTHO, .in_place = true), PENCILS, PENCILS},
    {FFT_MPI_PARAMS(2, {12, 24}, GPU_F32, FFT_NORM_FORWARD), BRICKS, BRICKS},
    {FFT_MPI_PARAMS(2, {5, 12}, GPU_C128, FFT_NORM_NONE, .in_place = true), SLABS, SLABS},
    {FFT_MPI_PARAMS(3, {4, 6, 5}, GPU_F32), IRREGULAR, IRREGULAR},
    {FFT_MPI_PARAMS(3, {12, 4, 4}, GPU_C128), ON_LAST, SLABS_TRANSPOSED},
    {FFT_MPI_PARAMS(3, {12, 12, 12}, GPU_C64, .only = FFT_INVERSE), BRICKS, BRICKS},
    {FFT_MPI_PARAMS(2, {8, 6}, GPU_F64, .padded = true), ON_FIRST, ON_FIRST},
    {FFT_MPI_PARAMS(2, {12, 12}, GPU_F32, .engine = "vendor"), PENCILS, PENCILS_TRANSPOSED},
    {FFT_MPI_PARAMS(2, {12, 6}, GPU_C64, .may_overwrite_input = true), IRREGULAR, BRICKS},
};

/* On a software device each number of processes takes its own share of the rows. */
static bool is_left_to_others(size_t row)
{
    static const size_t shares[] = {[2] = 1, [3] = 2, [4] = 3, [6] = 4};
    size_t share = (size_t)processes < COUNT_OF(shares) ? shares[processes] : 0;
    return on_software && (row + share) % 5 > 0;
}

static bool has_f64(void)
{
    return true_of_all(info_of(device).capabilities & GPU_CAP_F64);
}

static bool every_case(size_t row)
{
    if (is_double(&cases[row].params) && !has_f64())
        return false;
    fft_mpi_params *each =
        split_among(&cases[row].params, cases[row].signal, cases[row].spectrum, processes);
    check_problem(MPI_COMM_WORLD, &each[me]);
    free(each);
    return true;
}

static bool listed_cases(size_t row)
{
    return !is_left_to_others(row) && every_case(row);
}

static bool random_problems(size_t row)
{
    fft_mpi_params *each = random_problem(processes, on_software ? 12 : row % 2 ? 100 : 24);
    if (ONE_IN(4))
        each[me].chunk_bytes = (size_t)256 << random_below(10);
    if (ONE_IN(4) && me % 2)
        each[me].transport = FFT_MPI_PINNED;
    bool runs = !is_double(each) || has_f64();
    if (runs)
        check_problem(MPI_COMM_WORLD, &each[me]);
    free(each);
    return runs;
}

/* Large enough that the lanes and MPI are at work at once. */
static bool large_problems(size_t row)
{
    if (on_software)
        return false;
    static const struct {
        int64_t shape[3];
        split signal, spectrum;
        const char *engine;
    } large[] = {
        {{60, 128, 125}, SLABS, SLABS_TRANSPOSED},
        {{60, 128, 125}, PENCILS, PENCILS},
        {{60, 128, 125}, BRICKS, BRICKS},
        {{60, 128, 125}, IRREGULAR, IRREGULAR},
        {{1000, 1031}, SLABS, SLABS},
        {{60, 128, 128}, SLABS, SLABS, "vendor"},
        {{1024, 1024}, SLABS, SLABS_TRANSPOSED, "vendor"},
    };
    size_t at = row / 2;
    fft_mpi_params common =
        FFT_MPI_PARAMS(.rank = large[at].shape[2] ? 3 : 2, .dtype = row % 2 ? GPU_F32 : GPU_C64,
                       .in_place = row % 3 == 0, .engine = large[at].engine);
    memcpy(common.shape, large[at].shape, sizeof common.shape);
    fft_mpi_params *each = split_among(&common, large[at].signal, large[at].spectrum, processes);
    size_t share =
        MAX(local_array_of(&each[me], false).bytes, local_array_of(&each[me], true).bytes);
    size_t taken = check_problem(MPI_COMM_WORLD, &each[me]).workspace_bytes;
    CHECK(taken <= 2 * share || (common.engine && processes == 1),
          "%zu bytes of workspace for a share of %zu", taken, share);
    free(each);
    return true;
}

static void run_fftw_mpi(const fft_mpi_params *params, bool transposed, double *data)
{
    ptrdiff_t shape[] = {params->shape[0], params->shape[1], params->shape[2]};
    unsigned flags = FFTW_ESTIMATE | (transposed ? FFTW_MPI_TRANSPOSED_OUT : 0);
    fftw_complex *values = (fftw_complex *)data;
    fftw_plan plan =
        signal_is_real(params)
            ? fftw_mpi_plan_dft_r2c(params->rank, shape, data, values, MPI_COMM_WORLD, flags)
            : fftw_mpi_plan_dft(params->rank, shape, values, values, MPI_COMM_WORLD, -1, flags);
    CHECK(plan, "FFTW-MPI has no plan");
    fftw_execute(plan);
    fftw_destroy_plan(plan);
}

/* The same bytes go into both, and come out: the tests' own idea of a layout plays no part. */
static bool as_fftw_mpi(size_t row)
{
    if (is_left_to_others(row) || !has_f64())
        return false;
    bool transposed = row % 3 < 2;
    fft_mpi_params params = FFT_MPI_PARAMS(.rank = 2 + (int)(row / 2 % 2), .shape = {5, 6, 4},
                                           .dtype = row % 2 ? GPU_F64 : GPU_C128, .in_place = true,
                                           .only = FFT_FORWARD, .workspace_limit = MIB);
    OK(fft_mpi_slabs(MPI_COMM_WORLD, transposed, &params));
    fft_mpi_plan *plan = new_plan(MPI_COMM_WORLD, &params);
    size_t size = plan_info(plan).signal_bytes;
    double theirs[2 * 5 * 6 * 4], ours[COUNT_OF(theirs)];
    fill_samples(theirs, true, (size_t)me * COUNT_OF(theirs), COUNT_OF(theirs));
    gpu_buffer *buffer = new_buffer(size);
    OK(gpu_buffer_write(stream, buffer, 0, theirs, size));
    OK(fft_mpi_execute(stream, plan, FFT_FORWARD, &(fft_buffers)FFT_BUFFERS(.input = buffer)));
    OK(gpu_buffer_read(stream, buffer, 0, ours, size));
    fftw_mpi_init();
    run_fftw_mpi(&params, transposed, theirs);
    for (size_t i = 0; i < 2 * local_array_of(&params, true).count; i++)
        CHECK(fabs(ours[i] - theirs[i]) < 1e-13, "number %zu is %g, not %g", i, ours[i], theirs[i]);
    gpu_buffer_destroy(buffer);
    fft_mpi_plan_destroy(plan);
    return true;
}

/* With nothing waited for in between, and the caller's own message under way. */
static bool transforms_in_a_row(size_t row)
{
    fft_mpi_params params = small_problem();
    if (!on_software) {
        params = (fft_mpi_params)FFT_MPI_PARAMS(.rank = 3, .shape = {192, 256, 256});
        OK(fft_mpi_pencils(MPI_COMM_WORLD, row, &params));
    }
    fft_mpi_plan *plan = new_plan(MPI_COMM_WORLD, &params);
    fft_mpi_plan_info info = plan_info(plan);
    gpu_buffer *signal = new_buffer(info.signal_bytes), *spectrum = new_buffer(info.spectrum_bytes);
    size_t count = info.signal_bytes / sizeof(float);
    float *values = must_allocate(info.signal_bytes);
    fill_samples(values, false, 0, count);
    OK(gpu_buffer_write(stream, signal, 0, values, info.signal_bytes));

    int sender = -1;
    MPI_Request request;
    MPI_Irecv(&sender, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    for (int turn = 0; turn < 8; turn++) {
        OK(fft_mpi_execute(stream, plan, FFT_FORWARD,
                           &(fft_buffers)FFT_BUFFERS(.input = signal, .output = spectrum)));
        OK(gpu_buffer_fill(stream, signal, 0, info.signal_bytes, &(float){NAN}, sizeof(float)));
        OK(fft_mpi_execute(stream, plan, FFT_INVERSE,
                           &(fft_buffers)FFT_BUFFERS(.input = spectrum, .output = signal)));
    }
    MPI_Send(&me, 1, MPI_INT, me, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(sender == me, "the caller got another message");
    fft_mpi_plan_destroy(plan);
    OK(gpu_buffer_read(stream, signal, 0, values, info.signal_bytes));
    for (size_t i = 0; i < count; i++)
        CHECK(fabs(values[i] - sample_at(i)) < 3e-5, "number %zu is %g", i, values[i]);
    gpu_buffer_destroy(signal);
    gpu_buffer_destroy(spectrum);
    free(values);
    return true;
}

static bool on_a_communicator_of_ones_own(size_t row)
{
    MPI_Comm reversed;
    MPI_Comm_split(MPI_COMM_WORLD, on_software ? 0 : me % 2, -me, &reversed);
    fft_mpi_params params = small_problem();
    OK(fft_mpi_slabs(reversed, true, &params));
    fft_mpi_plan *plan = new_plan(reversed, &params);
    check_direction(reversed, plan, &params, FFT_FORWARD);
    MPI_Comm_free(&reversed);
    MPI_Comm_split(MPI_COMM_WORLD, on_software ? 0 : me % 2, -me, &reversed);
    check_direction(reversed, plan, &params, FFT_INVERSE);
    MPI_Comm_free(&reversed);
    fft_mpi_plan_destroy(plan);
    return true;
}

static bool what_a_plan_reports(size_t row)
{
    fft_mpi_params params = small_problem();
    fft_mpi_plan *plan = new_plan(MPI_COMM_WORLD, &params);
    fft_mpi_plan_info info = plan_info(plan);
    size_t staying = (size_t)(params.signal.shape[0] * params.spectrum.shape[1]) * 8;
    CHECK(info.exchanges == (processes > 1) && info.sent_bytes == info.signal_bytes - staying,
          "%d exchanges of %zu bytes", info.exchanges, (size_t)info.sent_bytes);
    gpu_buffer *signal = new_buffer(info.signal_bytes), *spectrum = new_buffer(info.spectrum_bytes);
    fft_mpi_times times = FFT_MPI_TIMES();
    OK(fft_mpi_measure(stream, plan, FFT_FORWARD,
                       &(fft_buffers)FFT_BUFFERS(.input = signal, .output = spectrum), &times));
    bool stages = !true_of_all(info.transport == FFT_MPI_DEVICE);
    CHECK(times.total > 0 && times.fft > 0 && (times.packing > 0) == (processes > 1) &&
              (times.exchange > 0) == (processes > 1) &&
              (times.staging > 0) == (processes > 1 && stages),
          "times of %g, %g, %g, %g and %g", times.total, times.fft, times.packing, times.staging,
          times.exchange);
    check_direction(MPI_COMM_WORLD, plan, &params, FFT_FORWARD);
    gpu_buffer_destroy(signal);
    gpu_buffer_destroy(spectrum);
    fft_mpi_plan_destroy(plan);
    return true;
}

/* The whole array goes from the first process to the last, asked for as one chunk. */
static bool past_2_to_the_31_bytes(size_t row)
{
    const test_signal signal = {3, {1024, 512, 576}, .batch = 1};
    size_t size = signal_bytes(&signal);
    gpu_device_info info = info_of(device);
    if (processes != 2 ||
        !true_of_all(info.max_buffer_bytes >= size && info.memory_bytes > 12 * size))
        return false;
    fft_mpi_params common =
        FFT_MPI_PARAMS(.rank = 3, .shape = {1024, 512, 576}, .chunk_bytes = SIZE_MAX,
                       .workspace_limit = SIZE_MAX, .in_place = true);
    fft_mpi_params *each = split_among(&common, ON_FIRST, ON_LAST, processes);
    fft_mpi_plan *plan = new_plan(MPI_COMM_WORLD, &each[me]);
    CHECK(plan_info(plan).sent_bytes == (me ? 0 : size), "it sends another amount");
    float *values = must_allocate(size);
    gpu_buffer *buffer = new_buffer(size);
    if (me == 0)
        fill_samples(values, false, 0, size / sizeof(float));
    OK(gpu_buffer_write(stream, buffer, 0, values, size));
    OK(fft_mpi_execute(stream, plan, FFT_FORWARD, &(fft_buffers)FFT_BUFFERS(.input = buffer)));
    known_bin bins[2];
    if (me == 1)
        compute_bins(&signal, bins, COUNT_OF(bins));
    for (size_t i = 0; me == 1 && i < COUNT_OF(bins); i++) {
        OK(gpu_buffer_read(stream, buffer, bins[i].offset, values, 2 * sizeof(float)));
        CHECK(bin_error(&signal, &bins[i], values) <= error_limit(&signal), "bin %zu is wrong", i);
    }
    if (me == 0)
        OK(gpu_buffer_fill(stream, buffer, 0, size, &(float){NAN}, sizeof(float)));
    OK(fft_mpi_execute(stream, plan, FFT_INVERSE, &(fft_buffers)FFT_BUFFERS(.input = buffer)));
    OK(gpu_buffer_read(stream, buffer, 0, values, size));
    for (size_t i = 0; me == 0 && i < size / sizeof(float); i++)
        CHECK(fabs(values[i] - sample_at(i)) < 1e-5, "number %zu is %g", i, values[i]);
    gpu_buffer_destroy(buffer);
    fft_mpi_plan_destroy(plan);
    free(values);
    free(each);
    return true;
}

const test_case results_tests[] = {
    TEST(listed_cases, COUNT_OF(cases)), TEST(as_fftw_mpi, 8),
    TEST(transforms_in_a_row, 2),        TEST(on_a_communicator_of_ones_own, 0),
    TEST(what_a_plan_reports, 0),        TEST(past_2_to_the_31_bytes, 0, SLOW),
    TEST(large_problems, 14, SLOW),      TEST(every_case, COUNT_OF(cases), SLOW),
    TEST(random_problems, 100, SLOW),    {0},
};
