/* Strided copies, shifts and scaling. */
#include "views.h"

static const gpu_dtype types[] = {GPU_BOOL, GPU_BF16, GPU_F32, GPU_F64, GPU_C64, GPU_C128};

typedef struct placed_view {
    gpu_tensor view;
    char *host; /* The whole buffer, with margins. */
} placed_view;

static placed_view random_view(const gpu_tensor *like)
{
    placed_view placed = {*like};
    random_strides(like->rank, like->shape, placed.view.strides);
    size_t before, after;
    reach_of(&placed.view, &before, &after);
    placed.view.offset = before + 16 + random_below(2) * gpu_dtype_size(like->dtype);
    size_t size = placed.view.offset + after + 16;
    placed.host = random_bytes(size);
    placed.view.buffer = new_buffer(size, placed.host);
    return placed;
}

static gpu_tensor random_shape(gpu_dtype dtype)
{
    static const int64_t lengths[] = {1, 2, 3, 4, 5, 8, 16, 32, 33, 70};
    gpu_tensor tensor = {.dtype = dtype, .rank = (int)random_below(GPU_MAX_RANK + 1)};
    for (int axis = 0; axis < tensor.rank; axis++)
        tensor.shape[axis] = lengths[random_below(tensor.rank > 3 ? 3 : COUNT_OF(lengths))];
    return tensor;
}

static void check_buffer(const placed_view *placed)
{
    gpu_buffer *buffer = placed->view.buffer;
    CHECK(memcmp(read_all(stream, buffer), placed->host, gpu_buffer_size(buffer)) == 0,
          "a %s view of rank %d is wrong", gpu_dtype_name(placed->view.dtype), placed->view.rank);
}

/* numpy.roll by `shifts`. */
static void roll_on_host(const placed_view *out, const placed_view *in, const int64_t *shifts)
{
    const gpu_tensor *view = &in->view;
    for (int64_t position = 0; position < count_of_shape(view->rank, view->shape); position++) {
        int64_t from[GPU_MAX_RANK], to[GPU_MAX_RANK];
        index_at(view->rank, view->shape, position, from);
        for (int axis = 0; axis < view->rank; axis++)
            to[axis] = (from[axis] + shifts[axis] + view->shape[axis]) % view->shape[axis];
        memcpy(out->host + byte_of(&out->view, to), in->host + byte_of(view, from),
               gpu_dtype_size(view->dtype));
    }
}

static void copy(size_t row)
{
    for (int trial = 0; trial < 100; trial++) {
        gpu_tensor shape = random_shape(types[row]);
        placed_view in = random_view(&shape), out = random_view(&shape);
        if (shape.rank && trial % 5 == 0)
            in.view.strides[random_below((uint64_t)shape.rank)] = 0;
        OK(gpu_copy(stream, &out.view, &in.view));
        roll_on_host(&out, &in, (int64_t[GPU_MAX_RANK]){0});
        check_buffer(&out);
    }
}

static void shift(size_t row)
{
    for (int trial = 0; trial < 100; trial++) {
        gpu_tensor shape = random_shape(types[row]);
        placed_view in = random_view(&shape), out = random_view(&shape);
        bool back = trial % 2, all = random_below(3) == 0;
        int axes[GPU_MAX_RANK], count = 0;
        int64_t shifts[GPU_MAX_RANK] = {0};
        for (int axis = 0; axis < shape.rank; axis++) {
            if (!all && random_below(2) && (count || axis + 1 < shape.rank))
                continue;
            axes[count++] = random_below(2) ? axis : axis - shape.rank;
            shifts[axis] = (back ? -1 : 1) * (shape.shape[axis] / 2);
        }
        OK((back ? gpu_ifftshift : gpu_fftshift)(stream, &out.view, &in.view, axes,
                                                 all ? 0 : count));
        roll_on_host(&out, &in, shifts);
        check_buffer(&out);
    }
}

static void scale(size_t row)
{
    gpu_dtype dtype = types[2 + row];
    bool f64 = dtype == GPU_F64 || dtype == GPU_C128;
    skip_unless(!f64 || has(GPU_CAP_F64), "f64");
    for (int trial = 0; trial < 40; trial++) {
        gpu_tensor shape = random_shape(dtype);
        placed_view placed = random_view(&shape);
        size_t size = gpu_buffer_size(placed.view.buffer),
               part = f64 ? sizeof(double) : sizeof(float);
        double *wide = (double *)placed.host;
        float *narrow = (float *)placed.host;
        for (size_t i = 0; i < size / part; i++)
            (void)(f64 ? (wide[i] = random_signed()) : (narrow[i] = (float)random_signed()));
        OK(gpu_buffer_write(stream, placed.view.buffer, 0, placed.host, size));
        OK(gpu_fft_scale(stream, &placed.view, 0.1));
        for (int64_t position = 0; position < count_of_shape(shape.rank, shape.shape); position++) {
            int64_t index[GPU_MAX_RANK];
            index_at(shape.rank, shape.shape, position, index);
            size_t first = byte_of(&placed.view, index) / part;
            for (size_t i = first; i < first + gpu_dtype_size(dtype) / part; i++)
                (void)(f64 ? (wide[i] *= 0.1) : (narrow[i] *= 0.1f));
        }
        check_buffer(&placed);
    }
}

static void refusals(size_t row)
{
    gpu_buffer *buffer = new_zeros(256);
    const gpu_tensor in = {buffer, 0, GPU_F32, 2, {4, 4}, {4, 1}};
    const struct {
        gpu_tensor out;
        gpu_status wanted;
        const char *words;
    } cases[] = {
        {{buffer, 64, GPU_F32, 2, {4, 4}, {4, 1}}, GPU_OK, NULL},
        {{buffer, 60, GPU_F32, 2, {4, 4}, {4, 1}}, GPU_ERR_INVALID, "overlaps input"},
        {{buffer, 66, GPU_F32, 2, {4, 4}, {4, 1}}, GPU_ERR_MISALIGNED, "66"},
        {{buffer, 196, GPU_F32, 2, {4, 4}, {4, 1}}, GPU_ERR_RANGE, "holds 256"},
        {{buffer, 64, GPU_F32, 2, {4, 4}, {-8, 1}}, GPU_ERR_RANGE, "negative strides"},
        {{buffer, 64, GPU_F32, 2, {4, 4}, {3, 1}}, GPU_ERR_INVALID, "cannot be written"},
        {{buffer, 64, GPU_F32, 2, {4, 4}, {INT64_MAX, 1}}, GPU_ERR_INVALID, "overflows"},
        {{buffer, 64, GPU_I32, 2, {4, 4}, {4, 1}}, GPU_ERR_INVALID, "i32"},
        {{buffer, 64, GPU_F32, 2, {4, 3}, {4, 1}}, GPU_ERR_INVALID, "[4, 3]"},
        {{buffer, 64, GPU_F32, 2, {4, -1}, {4, 1}}, GPU_ERR_INVALID, "negative length"},
        {{buffer, 64, GPU_F32, 1, {16}, {1}}, GPU_ERR_INVALID, "[16]"},
        {{buffer, 64, GPU_F32, 9}, GPU_ERR_INVALID, "rank 9"},
        {{buffer, 64, (gpu_dtype)99}, GPU_ERR_INVALID, "99"},
        {{NULL, 0, GPU_F32, 2, {4, 4}, {4, 1}}, GPU_ERR_INVALID, "NULL"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        REFUSED(gpu_copy(stream, &cases[i].out, &in), cases[i].wanted, cases[i].words);
        REFUSED(gpu_fftshift(stream, &cases[i].out, &in, NULL, 0), cases[i].wanted, cases[i].words);
    }
    REFUSED(gpu_fftshift(stream, &cases[0].out, &in, (int[]){2}, 1), GPU_ERR_INVALID, "no axis 2");
    REFUSED(gpu_ifftshift(stream, &cases[0].out, &in, (int[]){1, -1}, 2), GPU_ERR_INVALID, "twice");
    REFUSED(gpu_fft_scale(stream, &cases[7].out, 2), GPU_ERR_INVALID, "i32");

    OK(gpu_cast(stream, &cases[7].out, &in));
    REFUSED(gpu_cast(stream, &in, &(gpu_tensor){buffer, 128, GPU_C64, 2, {4, 4}, {4, 1}}),
            GPU_ERR_INVALID, "imaginary");
    REFUSED(gpu_cast(stream, &in, &(gpu_tensor){buffer, 0, GPU_U8, 2, {4, 4}, {4, 1}}),
            GPU_ERR_INVALID, "overlaps");

    const gpu_tensor empty = {NULL, 0, GPU_F32, 2, {0, 4}, {4, 1}};
    OK(gpu_copy(stream, &empty, &empty));
    OK(gpu_fftshift(stream, &empty, &empty, NULL, 0));
    OK(gpu_fft_scale(stream, &empty, 2));
    /* Two columns of one matrix do not overlap. */
    OK(gpu_copy(stream, &(gpu_tensor){buffer, 4, GPU_F32, 1, {4}, {4}},
                &(gpu_tensor){buffer, 0, GPU_F32, 1, {4}, {4}}));
}

/* More elements than 32 bits can count. */
static void past_32_bits(size_t row)
{
    const int64_t count = (INT64_C(1) << 31) + 3;
    skip_unless(device_info.kind == GPU_DEVICE_DISCRETE && device_info.memory_bytes >= 8 * GIB,
                "a GPU with 8 GiB");
    gpu_tensor in = {new_zeros((size_t)count), 0, GPU_U8, 1, {count}, {1}}, out = in;
    out.buffer = new_buffer((size_t)count, NULL);
    OK(gpu_buffer_write(stream, in.buffer, (size_t)count / 2 - 1, "abc", 3));
    OK(gpu_fftshift(stream, &out, &in, NULL, 0));
    char got[4] = "";
    OK(gpu_buffer_read(stream, out.buffer, (size_t)count - 2, got, 2));
    OK(gpu_buffer_read(stream, out.buffer, 0, got + 2, 1));
    assert_string_equal(got, "abc");
}

const test_case ops_tests[] = {
    TEST(copy, COUNT_OF(types)), TEST(shift, COUNT_OF(types)), TEST(scale, 4),
    TEST(refusals, 0),           TEST(past_32_bits, 0),        {0},
};
