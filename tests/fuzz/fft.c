/* Plans for FFTs and convolutions, from their parameters to their launches. */
#include "fuzz.h"

#include "fft/plan.h"

static const char functions[] =
    "vec2 get(fft_site site) { return vec2(0.0f); } void put(fft_site site, vec2 value) {}";

static int draw_shape(int64_t shape[GPU_MAX_RANK])
{
    int rank = rarely() ? draw_enum(GPU_MAX_RANK) : 1 + (int)draw_below(3);
    for (int axis = 0; axis < MIN(rank, GPU_MAX_RANK); axis++)
        shape[axis] = draw_length();
    trace_numbers("shape", shape, rank);
    return rank;
}

static int draw_axes(int rank, int axes[GPU_MAX_RANK])
{
    if (rank < 1 || rank > GPU_MAX_RANK)
        return 0;
    int count = draw_enum(rank), first = (int)draw_below(2 * (unsigned)rank);
    for (int i = 0; i < MIN(count, GPU_MAX_RANK); i++) {
        axes[i] = rarely() ? draw_enum(rank) : (first + i) % (2 * rank) - rank;
        trace("axis %d", axes[i]);
    }
    return count;
}

/* With just `rank` entries, so that a read past them shows. */
static int64_t *new_list(int rank)
{
    return new_memory((size_t)MIN(MAX(rank, 0), GPU_MAX_RANK) * sizeof(int64_t));
}

static const int64_t *draw_layout(const char *name, int rank, const int64_t *shape)
{
    if (draw_below(4) != 3)
        return NULL;
    int64_t *strides = new_list(rank);
    draw_strides(rank, shape, strides);
    trace_numbers(name, strides, rank);
    return strides;
}

static gpu_dtype draw_type(void)
{
    static const gpu_dtype usual[] = {0, 0, 0, 0, 0, GPU_F32, GPU_F32, GPU_F64, GPU_C128, GPU_C32};
    return rarely() ? (gpu_dtype)draw_enum(GPU_U4X2) : DRAW_FROM(usual);
}

static void draw_side(fft_params *params, fft_side *side)
{
    int rank = MIN(params->rank, GPU_MAX_RANK);
    int64_t stored[GPU_MAX_RANK];
    memcpy(stored, params->shape, sizeof stored);
    side->dtype = side == &params->signal || rarely() ? draw_type() : 0;
    side->split = rarely();
    if (draw_below(8) == 7) {
        int64_t *extents = new_list(rank);
        for (int axis = 0; axis < rank; axis++)
            if (draw_bool())
                stored[axis] = extents[axis] = draw_length();
        side->extents = extents;
    }
    if (rarely()) {
        side->multiplier = draw_type();
        side->multiplier_strides = draw_layout("multiplier_strides", rank, stored);
    }
    side->load = rarely() ? "get" : NULL;
    side->store = rarely() ? "put" : NULL;
    if (side->load || side->store)
        params->functions = functions;
    trace("side: dtype %d, split %d, multiplier %d, load %d, store %d", side->dtype, side->split,
          side->multiplier, !!side->load, !!side->store);
    trace_numbers("extents", side->extents, rank);
    side->strides = draw_layout("strides", rank, stored);
}

static void draw_params(fft_params *params)
{
    static const char *const engines[] = {"native", "native", "auto", "vendor", NULL, "vkfft", "?"};
    params->rank = draw_shape(params->shape);
    params->axis_count = draw_axes(params->rank, params->axes);
    for (int i = 0; i < MIN(params->rank, GPU_MAX_RANK); i++) {
        params->kinds[i] = draw_below(4) == 3 ? draw_enum(FFT_DST4) : FFT_DFT;
        trace("kind %d", params->kinds[i]);
    }
    params->engine = DRAW_FROM(engines);
    /* One direction takes half the time. */
    params->only = rarely() ? draw_enum(FFT_INVERSE) : FFT_FORWARD + draw_bool();
    params->in_place = draw_below(4) == 3;
    params->may_overwrite_input = rarely();
    params->norm = draw_enum(FFT_NORM_NONE);
    params->orthogonal = draw_enum(FFT_ORTHOGONAL_NEVER);
    params->workspace_limit = draw_seldom();
    params->tune = draw_below(256) == 199;
    trace("engine %s, only %d, in_place %d, may_overwrite_input %d, workspace_limit %zu, tune %d",
          params->engine ? params->engine : "NULL", params->only, params->in_place,
          params->may_overwrite_input, params->workspace_limit, params->tune);
    draw_side(params, &params->signal);
    draw_side(params, &params->spectrum);
}

typedef struct execution {
    const void *plan, *buffers;
    fft_direction direction;
} execution;

static gpu_status execute(gpu_stream *stream, const void *arguments)
{
    const execution *run = arguments;
    return fft_execute(stream, run->plan, run->direction, run->buffers);
}

static void draw_planes(const fft_plan *plan, const problem_side *side, gpu_location planes[3])
{
    gpu_device *device = plan->object.device;
    tensor_span span = plan->problem.in_place ? problem_joint_span(&plan->problem) : side->span;
    for (int plane = 0; plane <= side->split; plane++)
        planes[plane] = draw_place(device, span, gpu_dtype_size(side->stored.dtype));
    if (side->multiplier.dtype)
        planes[2] = draw_place_for(device, &side->multiplier);
}

static void try_plan(const fft_plan *plan)
{
    fft_plan_info info = FFT_PLAN_INFO();
    TRY(fft_plan_get_info(plan, draw_sized(&info)));
    MUST(fft_plan_get_info(plan, &info));
    check_fits(&info.signal, info.signal_bytes);
    check_fits(&info.spectrum, info.spectrum_bytes);

    const fft_problem *problem = &plan->problem;
    execution run = {plan, .direction = problem->directions};
    if (run.direction > FFT_INVERSE || rarely())
        run.direction = draw_enum(FFT_INVERSE);
    gpu_location in[3] = {0}, out[3] = {0};
    draw_planes(plan, input_side(problem, run.direction), in);
    draw_planes(plan, output_side(problem, run.direction), out);
    if (problem->in_place != rarely())
        memcpy(out, in, 2 * sizeof *in);
    run.buffers = draw_sized(
        &(fft_buffers)FFT_BUFFERS(.input = in[0].buffer, .output = out[0].buffer,
                                  .input_offset = in[0].offset, .output_offset = out[0].offset,
                                  .input_imag = in[1].buffer, .output_imag = out[1].buffer,
                                  .input_imag_offset = in[1].offset,
                                  .output_imag_offset = out[1].offset, .input_multiplier = in[2],
                                  .output_multiplier = out[2]));
    lacks_buffers |= *(const size_t *)run.buffers < sizeof(fft_buffers);
    size_t scratch;
    try_on_streams(plan->object.device, execute, &run, &scratch);
    const fft_cost *cost = run.direction == FFT_FORWARD ? &info.forward : &info.inverse;
    CHECK(scratch <= MAX(cost->workspace_bytes, cost->odd_offset_workspace_bytes) &&
              scratch <= problem->workspace_limit,
          "it took %zu bytes of workspace, which is more than it said", scratch);
}

/* A tuning file may hold any style for any problem. */
static void try_style(gpu_device *device, const fft_problem *problem)
{
    static const char *const words[] = {
        " points=",   " tile=",  " fill=",    " run=",       " exchange=",
        " twiddles=", " prime=", " staging=", " registers=", " wide="};
    bytes *text = new_bytes();
    for (unsigned left = 1 + draw_below(3); left; left--) {
        bytes_add_text(text, DRAW_FROM(words));
        bytes_print(text, "%" PRId64, draw_length());
    }
    trace("style%s", text->data);
    plan_choice choice = {0};
    style_read(text->data, &choice.style);
    /* If it fails, the planner goes by rule. */
    fft_plan *plan;
    if (create_plan(device, problem, &choice, &plan) == GPU_OK)
        try_plan(keep(object_release, plan));
}

void fuzz_fft(void)
{
    gpu_device *device = draw_device();
    bool styled = draw_below(8) == 7;
    fft_params params = FFT_PARAMS();
    draw_params(&params);
    if (params.tune)
        MUST(gpu_cache_clear());
    fft_plan *plan;
    if (!MADE(plan, object_release, fft_plan_create(device, draw_sized(&params), &plan)))
        return;
    if (styled)
        try_style(device, &plan->problem);
    else
        try_plan(plan);
}

static gpu_status convolve(gpu_stream *stream, const void *arguments)
{
    const execution *run = arguments;
    return fft_convolve(stream, run->plan, run->buffers);
}

static void try_convolution(gpu_device *device, const fft_convolution *plan, bool in_place)
{
    fft_convolution_info info = FFT_CONVOLUTION_INFO();
    TRY(fft_convolution_get_info(plan, draw_sized(&info)));
    MUST(fft_convolution_get_info(plan, &info));
    check_fits(&info.input, info.input_bytes);
    check_fits(&info.filter, info.filter_bytes);
    check_fits(&info.output, info.output_bytes);
    fft_convolution_buffers buffers = FFT_CONVOLUTION_BUFFERS();
    buffers.input = draw_place_for(device, &info.input);
    buffers.output = in_place != rarely() ? buffers.input : draw_place_for(device, &info.output);
    if (draw_bool())
        buffers.prepared = draw_place(device, (tensor_span){0, info.prepared_bytes}, 16);
    if (!buffers.prepared.buffer || draw_bool())
        buffers.filter = draw_place_for(device, &info.filter);
    execution run = {plan, draw_sized(&buffers)};
    lacks_buffers |= *(const size_t *)run.buffers < sizeof buffers;
    size_t scratch;
    try_on_streams(device, convolve, &run, &scratch);
    CHECK(scratch <= info.workspace_bytes, "it took %zu bytes of workspace, and said %zu", scratch,
          info.workspace_bytes);
}

void fuzz_convolution(void)
{
    gpu_device *device = draw_device();
    fft_convolution_params params = FFT_CONVOLUTION_PARAMS();
    int rank = params.rank = draw_shape(params.shape);
    params.axis_count = draw_axes(rank, params.axes);
    for (int axis = 0; axis < MIN(rank, GPU_MAX_RANK); axis++)
        params.filter_shape[axis] = draw_bool() ? draw_length() : 0;
    trace_numbers("filter_shape", params.filter_shape, rank);
    params.mode = draw_enum(FFT_VALID);
    params.dtype = draw_type();
    params.correlate = draw_bool();
    params.in_place = rarely();
    params.workspace_limit = draw_seldom();
    params.input_strides = draw_layout("input_strides", rank, params.shape);
    params.filter_strides = draw_layout("filter_strides", rank, params.filter_shape);
    params.output_strides = draw_layout("output_strides", rank, params.shape);
    trace("mode %d, dtype %d, correlate %d, in_place %d, workspace_limit %zu", params.mode,
          params.dtype, params.correlate, params.in_place, params.workspace_limit);
    fft_convolution *plan;
    if (MADE(plan, object_release, fft_convolution_create(device, draw_sized(&params), &plan)))
        try_convolution(device, plan, params.in_place);
}
