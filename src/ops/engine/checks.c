/* Checking an op's arguments. Every message names the argument at fault. */
#include "ops/engine/call.h"
#include "ops/engine/views.h"

#include <inttypes.h>
#include <string.h>

#define MOST_ELEMENT_BITS 40

typedef struct phrase {
    char text[224];
} phrase;

static void append(phrase *words, const char *before, const char *word)
{
    size_t used = strlen(words->text);
    snprintf(words->text + used, sizeof words->text - used, "%s%s", before, word);
}

static phrase list_types(op_rule rule)
{
    phrase list = {""};
    rule &= ANY_TYPE;
    for (int dtype = 0; rule >> dtype; dtype++)
        if (rule & TYPE(dtype))
            append(&list,
                   !*list.text         ? ""
                   : rule >> dtype > 1 ? ", "
                                       : " or ",
                   gpu_dtype_name((gpu_dtype)dtype));
    return list;
}

static phrase spell_shape(int rank, const int64_t *shape)
{
    phrase list = {"["};
    for (int axis = 0; axis < rank; axis++) {
        char length[24];
        snprintf(length, sizeof length, "%" PRId64, shape[axis]);
        append(&list, axis ? ", " : "", length);
    }
    append(&list, "", "]");
    return list;
}

#define SHAPE_OF(tensor) spell_shape((tensor)->rank, (tensor)->shape).text

/* Where one type alone will do, an earlier argument has usually set it, and may be the wrong one.
 */
static gpu_status refuse_type(const op_call *call, const op_argument *argument)
{
    set_error("%s is %s; it must be %s", argument->name, gpu_dtype_name(argument->tensor->dtype),
              list_types(argument->rule).text);
    for (const op_argument *each = call->arguments; each < argument; each++)
        if (each->tensor && TYPE(each->tensor->dtype) == (argument->rule & ANY_TYPE))
            return gpu_fail(GPU_ERR_INVALID, "%s, as %s is", gpu_last_error(), each->name);
    return GPU_ERR_INVALID;
}

/* Only a broadcast, an empty or a bufferless view can be so large. The bound leaves the ops room to
 * multiply lengths by small numbers, and no device would get through more. */
static gpu_status check_count(const op_argument *argument)
{
    const gpu_tensor *tensor = argument->tensor;
    int64_t count = 1;
    for (int axis = 0; axis < tensor->rank; axis++)
        count *= MAX(tensor->shape[axis], 1);
    if (count <= INT64_C(1) << MOST_ELEMENT_BITS)
        return GPU_OK;
    return gpu_fail(GPU_ERR_UNSUPPORTED,
                    "%s has the shape %s, and an op takes at most 2^%d elements; split it",
                    argument->name, SHAPE_OF(tensor), MOST_ELEMENT_BITS);
}

static gpu_status check_argument(const op_call *call, const op_argument *argument)
{
    const gpu_stream *stream = call->stream;
    const gpu_tensor *tensor = argument->tensor;
    if (!tensor)
        return argument->rule & MAY_BE_NULL
                   ? GPU_OK
                   : gpu_fail(GPU_ERR_INVALID, "%s is NULL", argument->name);
    tensor_span span;
    GPU_TRY(tensor_measure(tensor, argument->name, &span));
    if (!(argument->rule & TYPE(tensor->dtype)))
        return refuse_type(call, argument);
    GPU_TRY(tensor_check_place(stream, view_location(tensor), tensor->dtype, span, argument->name));
    GPU_TRY(check_count(argument));
    if (dtype_part(tensor->dtype) == GPU_F64 && !(argument->rule & ONLY_MOVED))
        GPU_TRY(device_require(stream->object.device, GPU_CAP_F64, argument->name));
    return argument->rule & WRITTEN ? tensor_check_distinct(tensor, argument->name) : GPU_OK;
}

static gpu_status check_apart(const op_argument *output, const op_argument *other)
{
    const gpu_tensor *a = output->tensor, *b = other->tensor;
    if (other == output || !(output->rule & WRITTEN) || !a || !b || !tensors_may_overlap(a, b))
        return GPU_OK;
    if (other->rule & MAY_BE_OUTPUT && tensors_same_layout(a, b) &&
        same_location(view_location(a), view_location(b)))
        return GPU_OK;
    return gpu_fail(GPU_ERR_INVALID,
                    "%s at offset %zu overlaps %s at offset %zu; write to another buffer",
                    output->name, a->offset, other->name, b->offset);
}

static gpu_status check_arguments(const op_call *call)
{
    if (!call->stream)
        return gpu_fail(GPU_ERR_INVALID, "stream is NULL");
    /* An op with nothing to do never enters its stream. */
    GPU_TRY(device_check(op_device(call)));
    for (const op_argument *each = call->arguments; each->name; each++)
        GPU_TRY(check_argument(call, each));
    for (const op_argument *output = call->arguments; output->name; output++)
        for (const op_argument *other = call->arguments; other->name; other++)
            GPU_TRY(check_apart(output, other));
    return GPU_OK;
}

gpu_status op_begin(op_call *call, gpu_stream *stream, const char *function,
                    const op_argument *arguments)
{
    *call = op_unchecked(stream, function + strlen("gpu_"));
    for (int i = 0; i < MAX_OP_ARGUMENTS && arguments[i].name; i++)
        call->arguments[i] = arguments[i];
    gpu_status status = check_arguments(call);
    return status == GPU_OK ? GPU_OK : gpu_fail(status, "%s: %s", call->name, gpu_last_error());
}

static const char *find_name(const op_call *call, const gpu_tensor *tensor)
{
    const op_argument *each = call->arguments;
    while (each->name && each->tensor != tensor)
        each++;
    return each->name;
}

const char *op_name_of(const op_call *call, const gpu_tensor *tensor)
{
    const char *name = find_name(call, tensor);
    return name ? name : "the result";
}

gpu_status expect_rank(const op_call *call, const gpu_tensor *tensor, int least, int most)
{
    if (!tensor || (tensor->rank >= least && tensor->rank <= most))
        return GPU_OK;
    return op_refuse(call, "%s has the shape %s; it must have %s%d axes", op_name_of(call, tensor),
                     SHAPE_OF(tensor),
                     least == most          ? ""
                     : tensor->rank < least ? "at least "
                                            : "at most ",
                     tensor->rank < least ? least : most);
}

static bool has_shape(const gpu_tensor *tensor, int rank, const int64_t *shape)
{
    return tensor->rank == rank &&
           (rank == 0 || memcmp(tensor->shape, shape, (size_t)rank * sizeof *shape) == 0);
}

/* Any other input may be the one at fault, so the message shows them too. */
static gpu_status refuse_shape(const op_call *call, const gpu_tensor *tensor, const char *demand,
                               int rank, const int64_t *shape)
{
    set_error("%s has the shape %s; it must %s %s", op_name_of(call, tensor), SHAPE_OF(tensor),
              demand, spell_shape(rank, shape).text);
    const char *joint = ", as";
    for (const op_argument *each = call->arguments; each->name; each++) {
        if (each->tensor && each->tensor != tensor) {
            set_error("%s%s %s is %s", gpu_last_error(), joint, each->name, SHAPE_OF(each->tensor));
            joint = ",";
        }
    }
    return gpu_fail(GPU_ERR_INVALID, "%s: %s", call->name, gpu_last_error());
}

gpu_status expect_shape(const op_call *call, const gpu_tensor *tensor, int rank,
                        const int64_t *shape)
{
    return !tensor || has_shape(tensor, rank, shape)
               ? GPU_OK
               : refuse_shape(call, tensor, "be", rank, shape);
}

gpu_status expect_like(const op_call *call, const gpu_tensor *tensor, const gpu_tensor *model)
{
    return expect_shape(call, tensor, model->rank, model->shape);
}

gpu_status expect_broadcast(const op_call *call, const gpu_tensor *tensor, const gpu_tensor *model)
{
    bool fits = !tensor || tensor->rank <= model->rank;
    for (int back = 1; fits && tensor && back <= tensor->rank; back++) {
        int64_t length = tensor->shape[tensor->rank - back];
        fits = length == 1 || length == model->shape[model->rank - back];
    }
    return fits ? GPU_OK : refuse_shape(call, tensor, "broadcast to", model->rank, model->shape);
}

gpu_status expect_reduced(const op_call *call, const gpu_tensor *tensor, const gpu_tensor *model,
                          unsigned axes)
{
    int64_t shape[GPU_MAX_RANK] = {0};
    int rank = 0;
    for (int axis = 0; tensor && axis < model->rank; axis++)
        if (!(axes >> axis & 1) || tensor->rank == model->rank)
            shape[rank++] = axes >> axis & 1 ? 1 : model->shape[axis];
    return expect_shape(call, tensor, rank, shape);
}

gpu_status expect_room_for(const op_call *call, const gpu_tensor *indices, int64_t largest)
{
    if (indices && indices->dtype == GPU_I32 && largest > INT32_MAX)
        return op_refuse(call, "%s is i32, which cannot hold %" PRId64 "; make it i64",
                         op_name_of(call, indices), largest);
    return GPU_OK;
}

gpu_status op_resolve_axis(const op_call *call, const gpu_tensor *tensor, int *axis)
{
    int rank = MAX(tensor->rank, 1);
    if (*axis < -rank || *axis >= rank)
        return op_refuse(call, "%s, of shape %s, has no axis %d", op_name_of(call, tensor),
                         SHAPE_OF(tensor), *axis);
    *axis += *axis < 0 ? rank : 0;
    return GPU_OK;
}

gpu_status op_resolve_axes(const op_call *call, const gpu_tensor *tensor, const int *axes,
                           int axis_count, unsigned *mask)
{
    int resolved[GPU_MAX_RANK], count;
    int rank = axis_count ? MAX(tensor->rank, 1) : tensor->rank;
    GPU_TRY(resolve_axes(rank, axes, axis_count, call->name, resolved, &count));
    *mask = 0;
    for (int i = 0; i < count && tensor->rank; i++)
        *mask |= 1u << resolved[i];
    return GPU_OK;
}
