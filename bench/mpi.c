/* Times distributed transforms and their parts beside FFTW-MPI, or on one process beside the local
 * plan. Every process does the same, and the first reports. */
#include "bench.h"
#include "mpi_fftw.h"

#include <tandem/mpi.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define ROUNDS 7
#define ROUND_SECONDS 0.008
/* Under Vulkan, a card that has been idle takes this long to raise its clocks. */
#define WARM_UP_SECONDS 0.5
#define CHECKED_BINS 3

static const struct split {
    const char *name;
    gpu_status (*set)(MPI_Comm comm, bool transposed, fft_mpi_params *params);
    bool transposed;
} splits[] = {
    {"slabs-transposed", fft_mpi_slabs, true},
    {"slabs", fft_mpi_slabs, false},
    {"pencils-transposed", fft_mpi_pencils, true},
    {"pencils", fft_mpi_pencils, false},
};

typedef struct job {
    int me, processes;
    gpu_device *device;
    gpu_stream *stream;
    size_t chunk_bytes, workspace_limit;
    double fftw_planning_seconds; /* 0 to leave FFTW out. Cut short, its plan is twice as slow. */
    report out;
} job;

typedef struct entrant {
    fft_mpi_params params;
    fft_mpi_plan *plan;
    fft_mpi_plan_info info;
    fft_buffers forward, inverse;
} entrant;

/* The boxes of both splits hold whole rows of the signal. */
static void upload_signal(const job *run, const test_signal *signal, const entrant *it)
{
    const fft_mpi_box *box = &it->params.signal;
    int64_t inner = signal->rank == 3 ? box->shape[1] : 1;
    size_t pitch = signal_row_pitch(signal), row_bytes = pitch * signal_real_size(signal);
    char *values = must_allocate(it->info.signal_bytes);
    for (int64_t row = 0; row < box->shape[0] * inner; row++) {
        int64_t whole_row = box->start[0] + row / inner;
        if (signal->rank == 3)
            whole_row = whole_row * signal->lengths[1] + box->start[1] + row % inner;
        fill_samples(values + (size_t)row * row_bytes, signal->f64, (uint64_t)whole_row * pitch,
                     pitch);
    }
    must(gpu_buffer_write(run->stream, it->forward.input, 0, values, it->info.signal_bytes));
    free(values);
}

static void check_bin(const job *run, const test_signal *signal, const entrant *it,
                      const known_bin *bin)
{
    const gpu_tensor *spectrum = &it->info.spectrum;
    size_t size = gpu_dtype_size(spectrum->dtype);
    int64_t index = (int64_t)(bin->offset / size), element = 0;
    for (int axis = signal->rank - 1; axis >= 0; axis--) {
        int64_t length = signal->lengths[axis];
        length = signal->real && axis == signal->rank - 1 ? length / 2 + 1 : length;
        int64_t local = index % length - it->params.spectrum.start[axis];
        if (local < 0 || local >= spectrum->shape[axis])
            return;
        element += local * spectrum->strides[axis];
        index /= length;
    }
    double value[2];
    must(gpu_buffer_read(run->stream, it->forward.output, (size_t)element * size, value, size));
    if (bin_error(signal, bin, value) > error_limit(signal))
        fail("rank %d has a wrong result", run->me);
}

static entrant enter(const job *run, const test_signal *signal, const struct split *split,
                     const known_bin bins[CHECKED_BINS])
{
    entrant it = {FFT_MPI_PARAMS(.rank = signal->rank, .dtype = signal_params(signal).signal.dtype,
                                 .padded = signal->real, .chunk_bytes = run->chunk_bytes,
                                 .workspace_limit = run->workspace_limit),
                  .info = FFT_MPI_PLAN_INFO()};
    memcpy(it.params.shape, signal->lengths, sizeof it.params.shape);
    must(split->set(MPI_COMM_WORLD, split->transposed, &it.params));
    must(fft_mpi_plan_create(run->device, MPI_COMM_WORLD, &it.params, &it.plan));
    must(fft_mpi_plan_get_info(it.plan, &it.info));
    gpu_buffer *input, *output;
    must(gpu_buffer_alloc(run->device, it.info.signal_bytes, &input));
    must(gpu_buffer_alloc(run->device, it.info.spectrum_bytes, &output));
    it.forward = (fft_buffers)FFT_BUFFERS(.input = input, .output = output);
    it.inverse = (fft_buffers)FFT_BUFFERS(.input = output, .output = input);
    upload_signal(run, signal, &it);
    must(fft_mpi_execute(run->stream, it.plan, FFT_FORWARD, &it.forward));
    for (size_t i = 0; i < CHECKED_BINS; i++)
        check_bin(run, signal, &it, &bins[i]);
    return it;
}

static void leave(entrant *it)
{
    gpu_buffer_destroy(it->forward.input);
    gpu_buffer_destroy(it->forward.output);
    fft_mpi_plan_destroy(it->plan);
}

static double greatest(double mine)
{
    MPI_Allreduce(MPI_IN_PLACE, &mine, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return mine;
}

static double workspace_in_shares(const entrant *it)
{
    size_t share = MAX(it->info.signal_bytes, it->info.spectrum_bytes);
    return greatest(share ? (double)it->info.workspace_bytes / (double)share : 0);
}

static double time_inverse(const job *run, const entrant *it)
{
    must(gpu_stream_wait(run->stream));
    MPI_Barrier(MPI_COMM_WORLD);
    double start = seconds_now();
    must(fft_mpi_execute(run->stream, it->plan, FFT_INVERSE, &it->inverse));
    must(gpu_stream_wait(run->stream));
    return greatest(seconds_now() - start);
}

static const column together_columns[] = {{"total_ms", "total ms", 2},
                                          {"fft_ms", "FFT", 2},
                                          {"packing_ms", "packing", 2},
                                          {"staging_ms", "staging", 2},
                                          {"exchange_ms", "MPI", 2},
                                          {"inverse_ms", "inverse", 2},
                                          {"fftw_ms", "FFTW-MPI", 1},
                                          {"speed_up", "speed-up", 1},
                                          {"exchanges", "exchanges", 0},
                                          {"chunks", "chunks", 0},
                                          {"workspace", "workspace", 2},
                                          {"split", "split", LABEL},
                                          {0}};

static void time_together(job *run, const test_signal *signal, const struct split *split,
                          const entrant *it, const char *name)
{
    enum {
        TOTAL,
        FFT,
        PACKING,
        STAGING,
        EXCHANGE,
        INVERSE,
        PARTS
    };
    double timings[PARTS][ROUNDS], ms[PARTS];
    for (int round = 0; round < ROUNDS; round++)
        timings[INVERSE][round] = time_inverse(run, it);
    for (int round = 0; round < ROUNDS; round++) {
        fft_mpi_times times = FFT_MPI_TIMES();
        must(fft_mpi_measure(run->stream, it->plan, FFT_FORWARD, &it->forward, &times));
        const double parts[] = {times.total, times.fft, times.packing, times.staging,
                                times.exchange};
        for (size_t part = 0; part < COUNT_OF(parts); part++)
            timings[part][round] = parts[part];
    }
    for (int part = 0; part < PARTS; part++)
        ms[part] = median(timings[part], ROUNDS) * 1e3;
    double fftw = run->fftw_planning_seconds > 0 && split->set == fft_mpi_slabs
                      ? time_fftw_mpi(signal, split->transposed, run->fftw_planning_seconds) * 1e3
                      : NAN;
    double workspace = workspace_in_shares(it);
    if (run->me == 0)
        report_row(&run->out, name,
                   (double[]){ms[TOTAL], ms[FFT], ms[PACKING], ms[STAGING], ms[EXCHANGE],
                              ms[INVERSE], fftw, fftw / ms[TOTAL], it->info.exchanges,
                              it->info.chunks, workspace},
                   split->name);
}

static const column alone_columns[] = {
    {"total_us", "MPI plan us", 1}, {"local_us", "local plan us", 1}, {"ratio", "ratio", 3},
    {"workspace", "workspace", 2},  {"split", "split", LABEL},        {0}};

/* Of the local plan, if there is one. */
static double time_runs(const job *run, const entrant *it, const fft_plan *local, int runs)
{
    double start = seconds_now();
    for (int i = 0; i < runs; i++)
        must(local ? fft_execute(run->stream, local, FFT_FORWARD, &it->forward)
                   : fft_mpi_execute(run->stream, it->plan, FFT_FORWARD, &it->forward));
    must(gpu_stream_wait(run->stream));
    return (seconds_now() - start) / runs;
}

/* The local plan is given the same two layouts. */
static void time_alone(job *run, const struct split *split, const entrant *it, const char *name)
{
    fft_plan *local;
    fft_params params = FFT_PARAMS(.rank = it->params.rank,
                                   .signal = {it->params.dtype, .strides = it->info.signal.strides},
                                   .spectrum = {.strides = it->info.spectrum.strides});
    memcpy(params.shape, it->params.shape, sizeof it->params.shape);
    must(fft_plan_create(run->device, &params, &local));
    for (double start = seconds_now(); seconds_now() - start < WARM_UP_SECONDS;)
        time_runs(run, it, local, 1);
    int runs = 2 + (int)(ROUND_SECONDS / time_runs(run, it, local, 2));
    double ours[ROUNDS], theirs[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        ours[round] = time_runs(run, it, NULL, runs) * 1e6;
        theirs[round] = time_runs(run, it, local, runs) * 1e6;
    }
    double total = median(ours, ROUNDS), plain = median(theirs, ROUNDS);
    report_row(&run->out, name, (double[]){total, plain, total / plain, workspace_in_shares(it)},
               split->name);
    fft_plan_destroy(local);
}

static bool is_listed(const char *name, const char *list)
{
    for (const char *at = list; (at = strstr(at, name)); at++)
        if ((at == list || at[-1] == ',') && strchr(",", at[strlen(name)]))
            return true;
    return false;
}

static void time_signal(job *run, test_signal signal, const char *wanted_splits)
{
    signal.batch = 1;
    signal.padded = signal.real;
    char name[SIGNAL_NAME_CAPACITY];
    signal_name(&signal, name);
    known_bin bins[CHECKED_BINS];
    for (size_t i = 0; i < CHECKED_BINS; i++) {
        bins[i] = compute_bin_share(&signal, i, (uint64_t)run->me, (uint64_t)run->processes);
        MPI_Allreduce(MPI_IN_PLACE, &bins[i].real, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        MPI_Allreduce(MPI_IN_PLACE, &bins[i].imag, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    for (const struct split *split = splits; split < splits + COUNT_OF(splits); split++) {
        if (!is_listed(split->name, wanted_splits))
            continue;
        entrant it = enter(run, &signal, split, bins);
        if (run->processes > 1)
            time_together(run, &signal, split, &it, name);
        else
            time_alone(run, split, &it, name);
        leave(&it);
    }
}

static void check_splits(const char *list)
{
    size_t named = 1, known = 0;
    for (const char *at = list; *at; at++)
        named += *at == ',';
    for (size_t i = 0; i < COUNT_OF(splits); i++)
        known += is_listed(splits[i].name, list);
    if (known != named)
        fail_usage("--splits is \"%s\"; it takes slabs and pencils, each also with -transposed",
                   list);
}

static void begin_report(job *run, const char *json)
{
    char title[128];
    snprintf(title, sizeof title,
             "Forward, on %d of MPI's processes; workspace in shares of the data", run->processes);
    gpu_device_info info = info_of(run->device);
    report_open(&run->out, json);
    fprintf(run->out.json, "{\"processes\": %d, \"devices\": [", run->processes);
    report_device(&run->out, &info);
    report_section(&run->out, "distributed", title,
                   run->processes > 1 ? together_columns : alone_columns);
}

int main(int argc, char **argv)
{
    const char *selector = NULL, *json = NULL, *chunk = "0", *limit = "0", *planning = "60";
    const char *shapes =
        "c64 128x128x128,c64 512x512x512,f32 512x512x512,c128 256x256x256,c64 8192x8192";
    const char *wanted_splits = "slabs-transposed,slabs,pencils-transposed";
    const cli_option options[] = {
        {"device", "SELECTOR", "whose matches the processes share out", &selector},
        {"shapes", "LIST", "such as \"c64 512x512x512,f64 4096x4096\"", &shapes},
        {"splits", "LIST", "of slabs and pencils, each also with -transposed", &wanted_splits},
        {"chunk", "KIB", "the plans' chunk_bytes", &chunk},
        {"workspace", "MIB", "the plans' workspace_limit", &limit},
        {"fftw", "SECONDS", "FFTW's limit for planning, by default 60; 0 leaves it out", &planning},
        {"json", "FILE", "also write the results here", &json},
        {0},
    };
    parse_arguments(
        argc, argv,
        &(cli_syntax){"mpirun -n N tandem-mpi-bench [OPTIONS]",
                      "Times distributed FFTs and their parts beside FFTW-MPI, or on one\n"
                      "process beside the local plan.",
                      options});
    job run = {.chunk_bytes = (size_t)parse_integer(chunk, "--chunk", 0, INT32_MAX) * KIB,
               .workspace_limit = (size_t)parse_integer(limit, "--workspace", 0, INT32_MAX) * MIB,
               .fftw_planning_seconds = (double)parse_integer(planning, "--fftw", 0, INT32_MAX)};
    test_signal signals[MAX_CASES];
    size_t count = parse_shapes(shapes, "--shapes", signals);
    check_splits(wanted_splits);

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &run.me);
    MPI_Comm_size(MPI_COMM_WORLD, &run.processes);
    if (run.me == 0)
        print_warnings();
    must(gpu_mpi_open_device(MPI_COMM_WORLD, selector, &run.device));
    run.stream = gpu_device_stream(run.device);
    if (run.me == 0)
        begin_report(&run, json);
    for (size_t i = 0; i < count; i++)
        time_signal(&run, signals[i], wanted_splits);
    if (run.me == 0)
        report_finish(&run.out);
    gpu_device_close(run.device);
    MPI_Finalize();
    return 0;
}
