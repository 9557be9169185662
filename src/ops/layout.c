#include "ops/layout.h"

#include "kernel/builtin.h"

#include <stdio.h>
#include <string.h>

#define ITEMS_PER_THREAD 4
#define WIDEST_ELEMENT 16
/* A tile whose sides are shorter than this is too empty to pay. */
#define SHORTEST_TILED_AXIS 8

GPU_KERNEL_STRUCT(walk_params, gpu_address target, source; uint64_t count, factor_bits;
                  uint32_t rank, roll_axes, roll_rounding; uint64_t shape[GPU_MAX_RANK];
                  int64_t target_strides[GPU_MAX_RANK], source_strides[GPU_MAX_RANK];);

extern const char strided_text[], transpose_text[];
static const builtin_kernel strided_kernel = {"strided", strided_text, walk_params_fields};
static const builtin_kernel transpose_kernel = {"transpose", transpose_text, walk_params_fields};

typedef struct walk_axis {
    int64_t length;
    int64_t target_stride;
    int64_t source_stride;
    bool rolled;
} walk_axis;

/* Two views as few axes as will describe them, the target's fastest first. */
typedef struct walk {
    gpu_location target;
    gpu_location source;
    size_t element_size;
    int rank;
    walk_axis axes[GPU_MAX_RANK];
} walk;

typedef struct element_access {
    size_t size;
    const char *type;
    const char *suffix; /* Of its load and store functions. */
} element_access;

/* Each list ends with the widest. */
static const element_access untyped[] = {
    {1, "uint", "u8"},     {2, "uint", "u16"},     {4, "uint", "u32"},
    {8, "uvec2", "u32x2"}, {16, "uvec4", "u32x4"},
};
static const element_access singles[] = {
    {4, "float", "f32"}, {8, "vec2", "f32x2"}, {16, "vec4", "f32x4"}};
static const element_access doubles[] = {{8, "double", "f64"}, {16, "dvec2", "f64x2"}};

static void insert_by_target_stride(walk *path, walk_axis axis)
{
    int at = path->rank++;
    for (; at > 0 && magnitude(path->axes[at - 1].target_stride) > magnitude(axis.target_stride);
         at--)
        path->axes[at] = path->axes[at - 1];
    path->axes[at] = axis;
}

static bool continues(const walk_axis *inner, const walk_axis *outer)
{
    /* Unsigned, since a step past the last element may wrap. */
    uint64_t length = (uint64_t)inner->length;
    return !inner->rolled && !outer->rolled &&
           (uint64_t)outer->target_stride == (uint64_t)inner->target_stride * length &&
           (uint64_t)outer->source_stride == (uint64_t)inner->source_stride * length;
}

static walk plan_walk(const gpu_tensor *out, const gpu_tensor *in, unsigned roll_mask)
{
    walk path = {{out->buffer, out->offset},
                 {in->buffer, in->offset},
                 gpu_dtype_size(out->dtype),
                 .rank = 0};
    for (int axis = 0; axis < out->rank; axis++)
        if (out->shape[axis] > 1)
            insert_by_target_stride(&path, (walk_axis){out->shape[axis], out->strides[axis],
                                                       in->strides[axis], roll_mask >> axis & 1});
    if (path.rank == 0)
        path.axes[path.rank++] = (walk_axis){1, 1, 1, false};

    int kept = 0;
    for (int axis = 1; axis < path.rank; axis++) {
        if (continues(&path.axes[kept], &path.axes[axis]))
            path.axes[kept].length *= path.axes[axis].length;
        else
            path.axes[++kept] = path.axes[axis];
    }
    path.rank = kept + 1;
    return path;
}

static bool runs_are_contiguous(const walk *path)
{
    return path->axes[0].target_stride == 1 && path->axes[0].source_stride == 1;
}

/* Moves 16 bytes at a time where every run starts and ends on such a boundary. */
static void widen(walk *path)
{
    int64_t factor = WIDEST_ELEMENT / (int64_t)path->element_size;
    bool aligned = runs_are_contiguous(path) &&
                   path->axes[0].length % (path->axes[0].rolled ? 2 * factor : factor) == 0 &&
                   (path->target.offset | path->source.offset) % WIDEST_ELEMENT == 0;
    for (int axis = 1; axis < path->rank; axis++)
        aligned = aligned && path->axes[axis].target_stride % factor == 0 &&
                  path->axes[axis].source_stride % factor == 0;
    if (!aligned)
        return;
    path->element_size = WIDEST_ELEMENT;
    path->axes[0].length /= factor;
    for (int axis = 1; axis < path->rank; axis++) {
        path->axes[axis].target_stride /= factor;
        path->axes[axis].source_stride /= factor;
    }
}

static walk_params params_of(const walk *path)
{
    walk_params params = {.count = 1, .rank = (uint32_t)path->rank};
    for (int axis = 0; axis < path->rank; axis++) {
        params.shape[axis] = (uint64_t)path->axes[axis].length;
        params.target_strides[axis] = path->axes[axis].target_stride;
        params.source_strides[axis] = path->axes[axis].source_stride;
        params.roll_axes |= (uint32_t)path->axes[axis].rolled << axis;
        params.count *= params.shape[axis];
    }
    return params;
}

static gpu_status launch(gpu_stream *stream, const builtin_kernel *kernel, const walk *path,
                         const element_access *access, const char *options,
                         const walk_params *params, uint64_t groups)
{
    while (access->size != path->element_size)
        access++;
    char defines[256];
    snprintf(defines, sizeof defines, "ELEMENT=%s LOAD=load_%s STORE=store_%s %s", access->type,
             access->suffix, access->suffix, options);
    const gpu_location buffers[] = {path->target, path->source};
    return builtin_launch(stream, kernel, defines,
                          &(gpu_launch)GPU_LAUNCH(.groups = {groups}, .params = params,
                                                  .params_size = sizeof *params, .buffers = buffers,
                                                  .buffer_count = COUNT_OF(buffers)));
}

static gpu_status launch_strided(gpu_stream *stream, const walk *path, const element_access *access,
                                 const char *change, const walk_params *params)
{
    char options[128];
    snprintf(options, sizeof options, "INDEX=%s ITEMS=%du ROLL=%d %s",
             params->count <= INT32_MAX ? "uint" : "uint64_t", ITEMS_PER_THREAD,
             params->roll_axes != 0, change);
    return launch(stream, &strided_kernel, path, access, options, params,
                  ceil_div(params->count, (uint64_t)ITEMS_PER_THREAD * BUILTIN_GROUP_THREADS));
}

/* `scale_bits` is the precision of `factor`, or 0 to leave the values as they are. */
static gpu_status run_strided(gpu_stream *stream, walk *path, bool roll_back, int scale_bits,
                              double factor)
{
    widen(path);
    walk_params params = params_of(path);
    params.roll_rounding = !roll_back;
    if (scale_bits == 32) {
        float rounded = (float)factor;
        uint32_t bits;
        memcpy(&bits, &rounded, sizeof bits);
        params.factor_bits = bits;
    } else {
        memcpy(&params.factor_bits, &factor, sizeof factor);
    }
    char change[16];
    snprintf(change, sizeof change, "SCALE_BITS=%d", scale_bits);
    const element_access *access = scale_bits == 32 ? singles : scale_bits ? doubles : untyped;
    return launch_strided(stream, path, access, change, &params);
}

static gpu_status run_transpose(gpu_stream *stream, walk *path, int source_axis)
{
    walk_axis second = path->axes[1];
    path->axes[1] = path->axes[source_axis];
    path->axes[source_axis] = second;

    /* The smaller tile keeps the widest elements within 16 KiB of shared memory. */
    bool small = path->element_size == WIDEST_ELEMENT;
    uint64_t tile = small ? 16 : 32;
    walk_params params = params_of(path);
    uint64_t groups = 1;
    for (int axis = 0; axis < path->rank; axis++)
        groups *= ceil_div(params.shape[axis], axis < 2 ? tile : 1);
    return launch(stream, &transpose_kernel, path, untyped, small ? "TILE=16u" : "TILE=32u",
                  &params, groups);
}

static int fastest_source_axis(const walk *path)
{
    int fastest = 0;
    for (int axis = 1; axis < path->rank; axis++) {
        uint64_t step = magnitude(path->axes[axis].source_stride);
        if (step && step < magnitude(path->axes[fastest].source_stride))
            fastest = axis;
    }
    return fastest;
}

gpu_status layout_copy(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *in)
{
    walk path = plan_walk(out, in, 0);
    /* Where the device would use a kernel anyway, a dry run must compile it. */
    if (path.rank == 1 && runs_are_contiguous(&path) && !stream->object.device->copies_by_kernel)
        return stream->dry_run ? GPU_OK
                               : gpu_buffer_copy(stream, out->buffer, out->offset, in->buffer,
                                                 in->offset, tensor_count(out) * path.element_size);
    int source_axis = fastest_source_axis(&path);
    if (source_axis != 0 && path.axes[0].length >= SHORTEST_TILED_AXIS &&
        path.axes[source_axis].length >= SHORTEST_TILED_AXIS)
        return run_transpose(stream, &path, source_axis);
    return run_strided(stream, &path, false, 0, 0);
}

gpu_status layout_cast(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *in)
{
    walk path = plan_walk(out, in, 0);
    walk_params params = params_of(&path);
    const element_access *access = dtype_part(out->dtype) == GPU_F32 ? singles : doubles;
    char change[96];
    snprintf(change, sizeof change, "SCALE_BITS=0 PART=%s LOAD_PART=load_%s COMPLEX_SIDES=%d",
             access->type, gpu_dtype_name(dtype_part(in->dtype)),
             dtype_is_complex(in->dtype) + dtype_is_complex(out->dtype));
    return launch_strided(stream, &path, access, change, &params);
}

gpu_status layout_copy_words(gpu_stream *stream, gpu_location target, gpu_location source,
                             size_t count)
{
    walk path = {target, source, sizeof(uint32_t), 1, {{(int64_t)count, 1, 1, false}}};
    return run_strided(stream, &path, false, 0, 0);
}

gpu_status layout_roll(gpu_stream *stream, const gpu_tensor *out, const gpu_tensor *in,
                       unsigned axis_mask, bool back)
{
    walk path = plan_walk(out, in, axis_mask);
    return run_strided(stream, &path, back, 0, 0);
}

gpu_status layout_scale(gpu_stream *stream, const gpu_tensor *tensor, double factor)
{
    walk path = plan_walk(tensor, tensor, 0);
    return run_strided(stream, &path, false, dtype_part(tensor->dtype) == GPU_F32 ? 32 : 64,
                       factor);
}
