/* Every op. Chance would seldom give ten tensors the shapes and types that fit each other, so each
 * refusal's advice is followed, as a user would, and the call is tried again. */
#include "fuzz.h"

#include "ops.h"
#include "ops/engine/call.h"

#define MOST_MENDS 20

typedef struct attempt {
    const listed_op *op;
    op_input in;
    gpu_tensor views[MOST_TENSORS];
} attempt;

gpu_status __real_op_launch_heavy(op_call *call, gpu_kernel *kernel, const gpu_launch *launch,
                                  uint64_t group_bytes);

/* The library's own bound on a rehearsal would take most of a minute to reach here. */
gpu_status __wrap_op_launch_heavy(op_call *call, gpu_kernel *kernel, const gpu_launch *launch,
                                  uint64_t group_bytes)
{
    if (call->launches > NULL_MOST_COMMANDS)
        return gpu_fail(GPU_ERR_TIMEOUT, "the rehearsal is long");
    return __real_op_launch_heavy(call, kernel, launch, group_bytes);
}

static const void *draw_loss_params(void)
{
    gpu_loss_params params = GPU_LOSS_PARAMS(.reduction = draw_enum(GPU_LOSS_BATCHMEAN));
    bool *flags[] = {&params.keeps_zeros, &params.full, &params.plain_input, &params.swap,
                     &params.zero_infinity};
    double *reals[] = {&params.label_smoothing, &params.margin, &params.p, &params.eps};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        *flags[i] = draw_bool();
    for (size_t i = 0; i < COUNT_OF(reals); i++)
        *reals[i] = draw_bool() ? draw_real() : 0;
    params.blank = (int64_t)draw_seldom();
    return draw_sized(&params);
}

static const void *draw_options(const char *type)
{
    if (strcmp(type, "gemm_preference") == 0)
        return draw_preference();
    if (!*type || !draw_bool())
        return NULL;
    if (strcmp(type, "gpu_loss_params") == 0)
        return draw_loss_params();
    int mode = draw_enum(GPU_SAMPLE_BILINEAR), other = draw_enum(GPU_GRID_REFLECTION);
    bool flag = draw_bool();
    double scale = draw_bool() ? draw_real() : 0;
    trace("options: %d, %d, %d, %g", mode, other, flag, scale);
    if (strcmp(type, "gpu_interpolate_params") == 0)
        return draw_sized(
            &(gpu_interpolate_params)GPU_INTERPOLATE_PARAMS(mode, flag, {scale, other}));
    if (strcmp(type, "gpu_grid_sample_params") == 0)
        return draw_sized(&(gpu_grid_sample_params)GPU_GRID_SAMPLE_PARAMS(mode, other, flag));
    CHECK(strcmp(type, "gpu_roi_align_params") == 0, "draw_options() does not know %s", type);
    return draw_sized(&(gpu_roi_align_params)GPU_ROI_ALIGN_PARAMS(scale, other, flag));
}

static int64_t draw_integer(void)
{
    unsigned choice = draw_below(256);
    return choice < 160 ? choice % 4 : choice < 224 ? (int64_t)(choice % 32) - 8 : draw_length();
}

static void draw_numbers(op_input *in)
{
    for (int i = 0; i < MOST_NUMBERS; i++) {
        in->integers[i] = draw_integer();
        in->reals[i] = draw_real();
        in->scalars[i] = GPU_REAL(in->reals[i]);
        trace("integer %" PRId64 ", real %g", in->integers[i], in->reals[i]);
    }
    in->scalars[0].imag = (double)draw_seldom();
    in->scalars[0].integer = in->scalars[1].integer = (int64_t)draw_seldom();
    in->philox.key = in->philox.offset = draw_seldom();
    in->axis_count = draw_enum(3);
    int *axes = new_memory(3 * sizeof *axes);
    for (int i = 0; i < 3; i++)
        axes[i] = (int)((uint64_t)in->integers[0] + (uint64_t)i * (uint64_t)in->integers[1]);
    in->axes = in->axis_count <= 3 ? axes : NULL;
}

static void draw_shape(gpu_tensor *view)
{
    view->rank = rarely() ? draw_enum(GPU_MAX_RANK) : (int)draw_below(5);
    for (int axis = 0; axis < MIN(view->rank, GPU_MAX_RANK); axis++)
        view->shape[axis] = draw_length();
}

/* Rows of whole GGUF blocks, or of their values, for the format that the first integer names. */
static void fit_blocks(const attempt *call, gpu_tensor *view)
{
    gpu_gguf_format format = (gpu_gguf_format)call->in.integers[0];
    if (view->rank < 1 || view->rank > GPU_MAX_RANK)
        return;
    view->dtype = draw_bool() ? GPU_U8 : view->dtype;
    size_t block = (view->dtype == GPU_U8 ? gpu_gguf_block_bytes : gpu_gguf_block_values)(format);
    view->shape[view->rank - 1] = (int64_t)((uint64_t)call->in.integers[1] * block);
}

static void lay_out(gpu_device *device, gpu_tensor *view)
{
    draw_strides(view->rank, view->shape, view->strides);
    gpu_location place = draw_place_for(device, view);
    view->buffer = place.buffer;
    view->offset = place.offset;
}

/* Each is a variation of one model. */
static void draw_tensors(gpu_device *device, attempt *call)
{
    static const gpu_dtype usual[] = {GPU_F32, GPU_F16, GPU_F64, GPU_BF16,
                                      GPU_I32, GPU_C64, GPU_U8};
    gpu_tensor model = {.dtype = rarely() ? (gpu_dtype)draw_enum(GPU_U4X2) : DRAW_FROM(usual)};
    draw_shape(&model);
    for (int i = 0; call->op->tensors[i]; i++) {
        gpu_tensor *view = &call->views[i];
        unsigned change = draw_below(16);
        *view = model;
        if (change == 8)
            view->dtype = draw_enum(GPU_U4X2);
        else if (change == 9)
            draw_shape(view);
        else if (change == 10 || change == 11)
            view->shape[draw_below(5)] = draw_length();
        else if (change == 12 && view->rank > 0)
            view->rank--;
        if (change < 8 && strstr(call->op->name, "gguf"))
            fit_blocks(call, view);
        lay_out(device, view);
        if (change == 13 && i)
            *view = call->views[draw_below((unsigned)i)];
        call->in.tensors[i] = change >= 14 ? NULL : view;
    }
}

static const char *after(const char *text, const char *words)
{
    const char *found = strstr(text, words);
    return found ? found + strlen(words) : NULL;
}

/* From "f16, bf16 or f32". */
static bool mend_type(gpu_tensor *view, const char *list)
{
    gpu_dtype offered[GPU_U4X2];
    unsigned count = 0;
    for (const char *word = list; *word && strncmp(word, "as ", 3) != 0;) {
        size_t length = strcspn(word, ", ");
        for (gpu_dtype dtype = GPU_BOOL; dtype <= GPU_U4X2 && count < COUNT_OF(offered); dtype++)
            if (strncmp(word, gpu_dtype_name(dtype), length) == 0 && !gpu_dtype_name(dtype)[length])
                offered[count++] = dtype;
        word += length + strspn(word + length, ", ");
    }
    if (count)
        view->dtype = offered[draw_below(count)];
    return count;
}

/* From "[2, 3]". */
static bool mend_shape(gpu_tensor *view, const char *list)
{
    view->rank = 0;
    for (char *end; *list != ']' && view->rank < GPU_MAX_RANK; list = end + strspn(end, ", "))
        view->shape[view->rank++] = strtoll(list, &end, 10);
    return true;
}

/* From "at least 2 axes". */
static bool mend_rank(gpu_tensor *view, const char *demand)
{
    char *end;
    long rank = strtol(demand + strcspn(demand, "0123456789"), &end, 10);
    if (strncmp(end, " axes", 5) != 0 || rank > GPU_MAX_RANK)
        return false;
    while (view->rank < rank)
        view->shape[view->rank++] = draw_length();
    view->rank = (int)rank;
    return true;
}

/* False if the message has no advice of a form that is known here. */
static bool follow_advice(gpu_device *device, attempt *call)
{
    const char *message = after(gpu_last_error(), ": "), *rest;
    size_t length = message ? strcspn(message, " :,") : 0;
    int i = 0;
    const char *const *names = call->op->tensors;
    while (length && names[i] && (strncmp(names[i], message, length) != 0 || names[i][length]))
        i++;
    if (!length || !names[i])
        return false;
    gpu_tensor *view = &call->views[i];
    bool mended;
    if (!call->in.tensors[i])
        mended = (call->in.tensors[i] = view) != NULL;
    else if ((rest = after(message, "must be [")) || (rest = after(message, "broadcast to [")))
        mended = mend_shape(view, rest);
    else if ((rest = after(message, "it must have ")))
        mended = mend_rank(view, rest);
    else
        mended = (rest = after(message, "it must be ")) && mend_type(view, rest);
    if (mended)
        lay_out(device, view);
    return mended;
}

static gpu_status call_op(gpu_stream *stream, const void *arguments)
{
    const attempt *call = arguments;
    for (int i = 0; call->op->tensors[i]; i++) {
        const gpu_tensor *view = call->in.tensors[i];
        if (!view)
            continue;
        trace("%s: %s at %zu", call->op->tensors[i], gpu_dtype_name(view->dtype), view->offset);
        trace_numbers("  shape", view->shape, view->rank);
        trace_numbers("  strides", view->strides, view->rank);
    }
    return call->op->call(stream, &call->in);
}

void fuzz_ops(void)
{
    attempt call = {&listed_ops[draw_below(listed_op_count)]};
    trace("%s", call.op->name);
    gpu_device *device = draw_device();
    draw_numbers(&call.in);
    if (strstr(call.op->name, "gguf") && !rarely())
        call.in.integers[0] = GPU_GGUF_Q4_0 + draw_below(GPU_GGUF_Q8_K);
    draw_tensors(device, &call);
    call.in.options = draw_options(call.op->options);
    gpu_stream *dry = new_stream(device, true);
    for (int i = 0; i < MOST_MENDS; i++)
        if (TRY(call_op(dry, &call)) != GPU_ERR_INVALID || !follow_advice(device, &call))
            break;
    lacks_buffers = false;
    for (int i = 0; call.op->tensors[i]; i++)
        lacks_buffers |= call.in.tensors[i] && !call.views[i].buffer;
    size_t scratch;
    if (try_on_streams(device, call_op, &call, &scratch) == GPU_OK)
        trace("accepted %s", call.op->name);
}
