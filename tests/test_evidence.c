/* The evidence pipeline's handle, beside the reference. tests/python holds both to the definition.
 */
#include "evidence_cases.h"

static void destroy_pipeline(void *pipeline)
{
    gpu_evidence_pipeline_destroy(pipeline);
}

static gpu_evidence_pipeline *new_pipeline(const gpu_evidence_params *params)
{
    gpu_evidence_pipeline *pipeline;
    OK(gpu_evidence_pipeline_create(device, params, &pipeline));
    after_test(destroy_pipeline, pipeline);
    return pipeline;
}

static gpu_evidence *admitted(gpu_stream *on, gpu_evidence_pipeline *pipeline)
{
    gpu_evidence *evidence;
    OK(gpu_evidence_admit(on, pipeline, &evidence));
    return own_evidence(evidence);
}

static size_t size_of_cells(const gpu_evidence_params *params)
{
    return (size_t)(params->entities * params->windows) * sizeof(gpu_evidence_cell);
}

static const gpu_evidence_params small = GPU_EVIDENCE_PARAMS(.entities = 5, .windows = 61);

static const struct {
    gpu_evidence_params params;
    size_t offset;
    bool on_weak_device;
} problems[] = {
    {GPU_EVIDENCE_PARAMS(.entities = 5, .windows = 61, .level_baseline = INT32_MIN,
                         .fault_baseline = INT32_MAX),
     4},
    {GPU_EVIDENCE_PARAMS(.entities = 1, .windows = 70001), 16},
    {GPU_EVIDENCE_PARAMS(.entities = 1, .windows = 70001, .alpha = 2), 8},
    {GPU_EVIDENCE_PARAMS(.entities = 1, .windows = 70001, .alpha = 520)},
    {GPU_EVIDENCE_PARAMS(.entities = 3, .windows = 9001), .on_weak_device = true},
};

/* The scratch is the caller's, and holds noise before each run. */
static void agrees_with_the_reference(size_t row)
{
    if (problems[row].on_weak_device) {
        set_variable("TANDEM_LIMITS", WEAK_DEVICE_LIMITS);
        set_variable("TANDEM_DISABLE", "subgroups,atomic64,f64");
        reopen_device();
    }
    const gpu_evidence_params *params = &problems[row].params;
    gpu_evidence_pipeline *pipeline = new_pipeline(params);
    uint64_t compiles = usage_now().compiles;
    size_t size = size_of_cells(params), offset = problems[row].offset;
    gpu_location cells = {new_buffer(offset + size, NULL), offset};

    gpu_stream *dry = new_stream(&(gpu_stream_params)GPU_STREAM_PARAMS(.dry_run = true));
    OK(gpu_evidence_measure(dry, pipeline, cells));
    size_t needed = info_of_stream(dry).scratch_needed;
    CHECK(needed <= 50 * size / sizeof(gpu_evidence_cell) + 64 * KIB, "it needs %zu", needed);
    gpu_buffer *scratch = new_buffer(needed, NULL);
    gpu_stream *on = new_stream(&(gpu_stream_params)GPU_STREAM_PARAMS(.scratch = scratch));
    for (int run = 0; run < 2; run++) {
        const gpu_evidence_cell *values = random_cells(params);
        OK(gpu_buffer_write(on, scratch, 0, random_bytes(needed), needed));
        OK(gpu_buffer_write(on, cells.buffer, offset, values, size));
        OK(gpu_evidence_measure(on, pipeline, cells));
        check_same_evidence(admitted(on, pipeline), by_reference(params, values));
    }
    assert_int_equal(usage_now().compiles, compiles);
}

static const gpu_evidence_params replayed[] = {
    GPU_EVIDENCE_PARAMS(.entities = 5, .windows = 61),
    GPU_EVIDENCE_PARAMS(.entities = 1, .windows = 140001),
};

static void replays_from_pinned_memory(size_t row)
{
    const gpu_evidence_params *params = &replayed[row];
    gpu_evidence_pipeline *pipeline = new_pipeline(params);
    gpu_buffer *pinned = new_pinned(size_of_cells(params));
    gpu_evidence *none;
    gpu_graph *graph;
    OK(gpu_graph_begin(stream));
    OK(gpu_evidence_measure(stream, pipeline, (gpu_location){pinned}));
    REFUSED(gpu_evidence_admit(stream, pipeline, &none), GPU_ERR_STATE, "records a graph");
    OK(gpu_graph_end(stream, &graph));
    own(OWNED_GRAPH, graph);

    gpu_stream *streams[] = {stream, new_stream(NULL)};
    for (int run = 0; run < 4; run++) {
        gpu_stream *on = streams[run % 2];
        REFUSED(gpu_evidence_admit(on, pipeline, &none), GPU_ERR_STATE, "no measurement has run");
        const gpu_evidence_cell *values = random_cells(params);
        memcpy(gpu_buffer_host(pinned), values, size_of_cells(params));
        OK(run < 3 ? gpu_graph_launch(on, graph)
                   : gpu_evidence_measure(on, pipeline, (gpu_location){pinned}));
        check_same_evidence(admitted(on, pipeline), by_reference(params, values));
    }
    drop(pipeline);
    OK(gpu_graph_launch(stream, graph));
    OK(gpu_stream_wait(stream));
}

static void the_last_measurement_counts(size_t row)
{
    gpu_evidence_pipeline *pipeline = new_pipeline(&small);
    const gpu_evidence_cell *values = random_cells(&small);
    gpu_buffer *busy = new_buffer(size_of_cells(&small), values);
    gpu_buffer *quiet = new_zeros(size_of_cells(&small));
    OK(gpu_evidence_measure(stream, pipeline, (gpu_location){busy}));
    OK(gpu_evidence_measure(stream, pipeline, (gpu_location){quiet}));
    assert_int_equal(info_of_evidence(admitted(stream, pipeline)).count, 0);
    OK(gpu_evidence_measure(stream, pipeline, (gpu_location){busy}));
    const gpu_evidence *evidence = admitted(stream, pipeline);
    drop(pipeline);
    check_same_evidence(evidence, by_reference(&small, values));
}

/* Admitting on the wrong stream may give either measurement, or a refusal, but no mixture. */
static void a_race_never_tears_the_evidence(size_t row)
{
    const gpu_evidence_params params = GPU_EVIDENCE_PARAMS(.entities = 1, .windows = 140001);
    gpu_evidence_pipeline *pipeline = new_pipeline(&params);
    gpu_stream *wrong = new_stream(NULL);
    gpu_location cells[2];
    const gpu_evidence *wanted[2];
    for (int i = 0; i < 2; i++) {
        const gpu_evidence_cell *values = random_cells(&params);
        cells[i] = (gpu_location){new_buffer(size_of_cells(&params), values)};
        wanted[i] = by_reference(&params, values);
    }
    for (uint64_t delay = 0; delay < 8; delay++) {
        OK(gpu_evidence_measure(stream, pipeline, cells[0]));
        OK(gpu_stream_wait(stream));
        OK(gpu_evidence_measure(stream, pipeline, cells[1]));
        OK(gpu_stream_flush(stream));
        os_sleep_ns(delay * 40000);
        gpu_evidence *got;
        gpu_status status = gpu_evidence_admit(wrong, pipeline, &got);
        assert_true(status == GPU_OK || status == GPU_ERR_STATE);
        if (status == GPU_OK)
            check_same_evidence(
                own_evidence(got),
                wanted[info_of_evidence(got).count == info_of_evidence(wanted[1]).count]);
    }
}

static void refuses_bad_places(size_t row)
{
    gpu_evidence_pipeline *pipeline = new_pipeline(&small);
    gpu_buffer *cells = new_zeros(size_of_cells(&small));
    gpu_evidence *none;
    REFUSED(gpu_evidence_measure(stream, pipeline, (gpu_location){0}), GPU_ERR_INVALID, "cells");
    REFUSED(gpu_evidence_measure(stream, pipeline, (gpu_location){cells, 4}), GPU_ERR_RANGE,
            "2440");
    REFUSED(gpu_evidence_measure(stream, pipeline, (gpu_location){cells, 1}), GPU_ERR_MISALIGNED,
            "offset 1");
    gpu_stream *tight = new_stream(&(gpu_stream_params)GPU_STREAM_PARAMS(.scratch_limit = 4096));
    REFUSED(gpu_evidence_measure(tight, pipeline, (gpu_location){cells}), GPU_ERR_SCRATCH_LIMIT,
            "4096");
    REFUSED(gpu_evidence_admit(tight, pipeline, &none), GPU_ERR_STATE, "no measurement");
    reopen_device();
    REFUSED(gpu_evidence_measure(stream, pipeline, (gpu_location){cells}), GPU_ERR_INVALID,
            "pipeline");
    REFUSED(gpu_evidence_admit(stream, pipeline, &none), GPU_ERR_INVALID, "pipeline");
}

static void refuses_bad_contracts(size_t row)
{
    static const gpu_evidence_rule rule = {0};
    static const struct {
        gpu_evidence_params params;
        const char *words;
    } cases[] = {
        {GPU_EVIDENCE_PARAMS(.windows = 1), "0 entities"},
        {GPU_EVIDENCE_PARAMS(.entities = -1, .windows = -1), "-1 windows"},
        {GPU_EVIDENCE_PARAMS(.entities = 4097, .windows = 4096), "16777216 cells"},
        {GPU_EVIDENCE_PARAMS(.entities = INT64_C(1) << 32, .windows = INT64_C(1) << 32), "cells"},
        {GPU_EVIDENCE_PARAMS(.entities = 1, .windows = 1, .alpha = -1), "alpha is -1"},
        {GPU_EVIDENCE_PARAMS(.entities = 1, .windows = 1, .alpha = 65537), "alpha is 65537"},
        {GPU_EVIDENCE_PARAMS(.entities = 1, .windows = 1, .rule_count = 1), "rules is NULL"},
        {GPU_EVIDENCE_PARAMS(.entities = 1, .windows = 1, .rules = &rule, .rule_count = SIZE_MAX),
         "at most 4096"},
    };
    gpu_evidence_pipeline *pipeline;
    gpu_evidence *evidence;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        REFUSED(gpu_evidence_pipeline_create(device, &cases[i].params, &pipeline), GPU_ERR_INVALID,
                cases[i].words);
        REFUSED(gpu_evidence_reference(&cases[i].params, &(gpu_evidence_cell){0}, &evidence),
                GPU_ERR_INVALID, cases[i].words);
        assert_true(!pipeline && !evidence);
    }
    REFUSED(gpu_evidence_reference(&small, NULL, &evidence), GPU_ERR_INVALID, "cells is NULL");
}

const test_case evidence_tests[] = {
    TEST(agrees_with_the_reference, COUNT_OF(problems)),
    TEST(replays_from_pinned_memory, COUNT_OF(replayed)),
    TEST(the_last_measurement_counts, 0),
    TEST(a_race_never_tears_the_evidence, 0),
    TEST(refuses_bad_places, 0),
    TEST(refuses_bad_contracts, 0),
    {0},
};
