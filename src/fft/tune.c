/* Choosing by timing. Each candidate runs on zeroed memory of its own, on a stream of its own. */
#include "fft/plan.h"

#include "fft/tuning.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A batch is timed at about this size, which is past any cache. */
#define SAMPLE_BYTES (256 * MIB)
#define ROUNDS 5
#define ROUND_NS 1000000
#define MAX_REPEATS 64
/* A change must gain this much, so that noise does not choose. */
#define WORTH 0.98

/* The settings are tried one after another, each on top of the best so far. */
static const char *const changes[] = {
    "prime=1",    "prime=2",     "prime=3",    "tile=2048",  "tile=4096",   "tile=8192",
    "run=64",     "run=128",     "points=8",   "points=16",  "points=32",   "exchange=1",
    "exchange=2", "exchange=3",  "twiddles=1", "twiddles=2", "registers=1", "registers=2",
    "staging=32", "staging=128", "fill=1024",  "fill=4096",
};

static void print_view(bytes *text, const char *name, const gpu_tensor *view)
{
    bytes_print(text, " %s %s", name, gpu_dtype_name(view->dtype));
    for (int axis = 0; axis < view->rank; axis++)
        bytes_print(text, "%c%" PRId64 ":%" PRId64, axis ? ',' : ' ', view->shape[axis],
                    view->strides[axis]);
}

/* Exported tuning holds these texts, so they must not change. */
static void print_problem(const fft_problem *problem, bool native_only, bytes *text)
{
    static const char *const kinds[] = {"dft",  "dct1", "dct2", "dct3", "dct4",
                                        "dst1", "dst2", "dst3", "dst4"};
    static const char *const directions[] = {"", "forward", "inverse", "both"};
    bytes_print(text, "%s %s", native_only ? "native" : "auto", directions[problem->directions]);
    for (int axis = 0; axis < problem->rank; axis++)
        bytes_print(text, "%c%s:%" PRId64, axis ? ',' : ' ',
                    !(problem->axis_mask >> axis & 1) ? "batch"
                    : axis == problem->half_axis      ? "half"
                                                      : kinds[problem->kinds[axis]],
                    problem->sides[SIGNAL].shape[axis]);
    for (side_index index = SIGNAL; index <= SPECTRUM; index++) {
        const problem_side *side = &problem->sides[index];
        print_view(text, side->split ? "split" : "side", &side->stored);
        if (side->multiplier.dtype)
            print_view(text, "times", &side->multiplier);
        bytes_print(text, "%s%s", side->load ? " load" : "", side->store ? " store" : "");
    }
    bytes_print(text, " norm %d%s%s", problem->norm, problem->in_place ? " in-place" : "",
                problem->may_overwrite_input ? " may-overwrite" : "");
    if (problem->workspace_limit != SIZE_MAX)
        bytes_print(text, " limit %zu", problem->workspace_limit);
}

/* The caller's functions need the caller's buffers, so plain loads and stores stand in, of the
 * nearest type that can be written. */
static gpu_status take_sample(const fft_problem *problem, fft_problem *out)
{
    fft_problem sample = *problem;
    sample.functions = NULL;
    const gpu_tensor *signal = &sample.sides[SIGNAL].stored;
    int slowest = 0;
    for (int axis = 1; axis < problem->rank; axis++)
        if (signal->shape[slowest] == 1 ||
            (signal->shape[axis] > 1 &&
             magnitude(signal->strides[axis]) > magnitude(signal->strides[slowest])))
            slowest = axis;
    uint64_t excess = problem->axis_mask >> slowest & 1
                          ? 1
                          : MAX(side_data_bytes(&sample.sides[SPECTRUM]) / SAMPLE_BYTES, 1);
    for (side_index index = SIGNAL; index <= SPECTRUM; index++) {
        problem_side *side = &sample.sides[index];
        if (side->store && dtype_part(side->dtype) < GPU_F16) {
            side->dtype = dtype_is_complex(side->dtype) ? GPU_C32 : GPU_F16;
            side->stored.dtype = side->split ? GPU_F16 : side->dtype;
        }
        side->load = side->store = NULL;
        side->shape[slowest] = (int64_t)ceil_div((uint64_t)side->shape[slowest], excess);
        side->stored.shape[slowest] = MIN(side->stored.shape[slowest], side->shape[slowest]);
        side->multiplier.shape[slowest] = side->stored.shape[slowest];
        GPU_TRY(tensor_measure(&side->stored, side->name, &side->span));
        if (side->multiplier.dtype)
            GPU_TRY(tensor_measure(&side->multiplier, side->name, &side->multiplier_span));
    }
    *out = sample;
    return GPU_OK;
}

typedef struct testbed {
    gpu_device *device;
    fft_problem problem;
    gpu_stream *stream;
    gpu_location sides[2][PLACE_OUTPUT]; /* Each side's planes and multiplier. */
} testbed;

static gpu_status add_zeros(const testbed *bed, tensor_span span, gpu_location *out)
{
    size_t size = round_up(span.before + span.after, sizeof(uint32_t));
    out->offset = span.before;
    GPU_TRY(gpu_buffer_alloc(bed->device, size, &out->buffer));
    return gpu_buffer_fill(bed->stream, out->buffer, 0, size, &(uint32_t){0}, sizeof(uint32_t));
}

static gpu_status open_testbed(testbed *bed)
{
    const fft_problem *problem = &bed->problem;
    GPU_TRY(gpu_stream_create(bed->device, NULL, &bed->stream));
    for (side_index index = SIGNAL; index <= SPECTRUM; index++) {
        const problem_side *side = &problem->sides[index];
        for (int plane = 0; plane <= side->split && (index == SIGNAL || !problem->in_place);
             plane++)
            GPU_TRY(add_zeros(bed, problem->in_place ? problem_joint_span(problem) : side->span,
                              &bed->sides[index][plane]));
        if (side->multiplier.dtype)
            GPU_TRY(add_zeros(bed, side->multiplier_span, &bed->sides[index][MULTIPLIER_OF(0)]));
    }
    return GPU_OK;
}

static void close_testbed(testbed *bed)
{
    for (int i = 0; i < 2 * PLACE_OUTPUT; i++)
        gpu_buffer_destroy(bed->sides[i / PLACE_OUTPUT][i % PLACE_OUTPUT].buffer);
    gpu_stream_destroy(bed->stream);
}

static gpu_status run_once(const testbed *bed, const fft_plan *plan, fft_direction direction)
{
    gpu_location places[PLACE_COUNT] = {0};
    for (side_index index = SIGNAL; index <= SPECTRUM; index++) {
        place first = (index == SIGNAL) == (direction == FFT_FORWARD) ? PLACE_INPUT : PLACE_OUTPUT;
        memcpy(places + first, bed->sides[bed->problem.in_place ? SIGNAL : index],
               2 * sizeof *places);
        places[MULTIPLIER_OF(first)] = bed->sides[index][MULTIPLIER_OF(0)];
    }
    RETURN_LOCKED(bed->stream, run_plan(bed->stream, plan, direction, places));
}

/* The first round warms up, and shows how many runs make a round. */
static gpu_status time_direction(const testbed *bed, const fft_plan *plan, fft_direction direction,
                                 double *best)
{
    uint64_t repeats = 1;
    for (int round = 0; round <= ROUNDS; round++) {
        uint64_t start = os_now_ns();
        for (uint64_t i = 0; i < repeats; i++)
            GPU_TRY(run_once(bed, plan, direction));
        GPU_TRY(gpu_stream_wait(bed->stream));
        uint64_t each = (os_now_ns() - start) / MAX(repeats, 1) + 1;
        *best = round ? MIN(*best, (double)each) : INFINITY;
        repeats = MIN(ceil_div(ROUND_NS, each), MAX_REPEATS);
    }
    return GPU_OK;
}

/* Nanoseconds by direction. A candidate that cannot be planned takes for ever. */
static gpu_status time_choice(const testbed *bed, const plan_choice *choice, double times[2])
{
    times[0] = times[1] = INFINITY;
    fft_plan *plan;
    gpu_status status = create_plan(bed->device, &bed->problem, choice, &plan);
    /* A want of memory may pass, and must not decide what is remembered. */
    if (status != GPU_OK)
        return status == GPU_ERR_NO_MEMORY ? status : device_check(bed->device);
    for (fft_direction direction = FFT_FORWARD; direction <= FFT_INVERSE; direction++) {
        times[direction_index(direction)] = 0;
        if (status == GPU_OK && bed->problem.directions & direction)
            status = time_direction(bed, plan, direction, &times[direction_index(direction)]);
    }
    fft_plan_destroy(plan);
    return status;
}

static gpu_status search(const testbed *bed, bool may_use_vendor, plan_choice *best)
{
    double least[2], times[2];
    *best = (plan_choice){0};
    GPU_TRY(time_choice(bed, best, least));
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        plan_choice trial = *best;
        style_read(changes[i], &trial.style);
        GPU_TRY(time_choice(bed, &trial, times));
        if (times[0] + times[1] < WORTH * (least[0] + least[1])) {
            *best = trial;
            memcpy(least, times, sizeof least);
        }
    }
    times[0] = times[1] = INFINITY;
    if (may_use_vendor)
        GPU_TRY(time_choice(bed, &(plan_choice){bed->problem.directions}, times));
    if (isinf(least[0]) && isinf(times[0]))
        return gpu_fail(GPU_ERR_UNSUPPORTED, "no candidate could be planned");
    for (fft_direction direction = FFT_FORWARD; direction <= FFT_INVERSE; direction++)
        if (times[direction_index(direction)] < WORTH * least[direction_index(direction)])
            best->vendor_directions |= direction;
    return GPU_OK;
}

/* A choice is the forward and the inverse engine, and then the native one's style. */
static gpu_status remember(gpu_device *device, const char *problem, const plan_choice *choice)
{
    bytes text = {0};
    bytes_print(&text, "%s %s", choice->vendor_directions & FFT_FORWARD ? "vendor" : "native",
                choice->vendor_directions & FFT_INVERSE ? "vendor" : "native");
    style_print(&choice->style, &text);
    gpu_status status =
        text.failed ? fail_host_memory() : tuning_remember(device, problem, text.data);
    bytes_free(&text);
    return status;
}

static plan_choice read_choice(const char *text, bool native_only)
{
    plan_choice choice = {0};
    const char *word = text;
    for (fft_direction direction = FFT_FORWARD; direction <= FFT_INVERSE; direction++) {
        if (!native_only && strncmp(word, "vendor", strlen("vendor")) == 0)
            choice.vendor_directions |= direction;
        word += strcspn(word, " ");
        word += strspn(word, " ");
    }
    style_read(word, &choice.style);
    return choice;
}

/* A problem that cannot be timed may still be planned, so that is no error. */
static gpu_status tune_now(gpu_device *device, const fft_problem *problem, bool native_only,
                           const char *key, plan_choice *choice)
{
    testbed bed = {device};
    plan_choice best;
    /* A vendor may pack two real transforms into one, so time alone does not choose it for those.
     */
    bool may_use_vendor = !native_only && !problem->functions && problem->half_axis < 0;
    gpu_status status = take_sample(problem, &bed.problem);
    if (status == GPU_OK)
        status = open_testbed(&bed);
    if (status == GPU_OK)
        status = search(&bed, may_use_vendor, &best);
    close_testbed(&bed);
    if (status == GPU_OK) {
        *choice = best;
        return remember(device, key, choice);
    }
    GPU_TRY(device_check(device));
    log_line(GPU_LOG_WARNING, "fft: planned by rule, as it could not be timed: %s",
             gpu_last_error());
    return GPU_OK;
}

gpu_status tuned_choice(gpu_device *device, const fft_problem *problem, bool tune, bool native_only,
                        plan_choice *choice)
{
    bytes key = {0};
    char known[TUNING_CHOICE_CAPACITY];
    print_problem(problem, native_only, &key);
    gpu_status status = bytes_check(&key);
    if (status == GPU_OK && tuning_find(device, key.data, tune, known)) {
        *choice = read_choice(known, native_only);
    } else if (status == GPU_OK && tune) {
        status = tune_now(device, problem, native_only, key.data, choice);
    }
    bytes_free(&key);
    return status;
}
