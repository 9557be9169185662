#include "guarded.h"

#include <math.h>

#define MARGIN 64
#define GUARD 0xff
#define ENOUGH_VALUES 256
#define MOST_RUNS 32

guarded guarded_layout(gpu_dtype dtype, bool split, int rank, const int64_t *shape,
                       const int64_t *strides)
{
    guarded array = {.view = {.dtype = split ? dtype_part(dtype) : dtype, .rank = rank},
                     .planes = 1 + split,
                     .count = 1};
    for (int axis = rank - 1; axis >= 0; axis--) {
        array.view.shape[axis] = shape[axis];
        array.view.strides[axis] = strides ? strides[axis] : (int64_t)array.count;
        array.count *= (size_t)shape[axis];
    }
    return array;
}

void guarded_allocate(guarded *array, guarded *twin, size_t offset)
{
    if (!array->planes)
        return;
    const gpu_tensor *other = twin ? &twin->view : &array->view;
    size_t before[2], after[2];
    reach_of(&array->view, &before[0], &after[0]);
    reach_of(other, &before[1], &after[1]);
    size_t element = MAX(gpu_dtype_size(array->view.dtype), gpu_dtype_size(other->dtype));
    array->view.offset = round_up(MAX(before[0], before[1]), 16) + MARGIN + offset * element;
    array->bytes = bytes_of_all(&array->view);
    size_t size = array->view.offset + MAX(after[0], after[1]) + MARGIN;
    for (int plane = 0; plane < array->planes; plane++) {
        array->host[plane] = new_memory(size);
        array->buffers[plane] = new_buffer(size, NULL);
    }
    if (twin) {
        twin->view.offset = array->view.offset;
        twin->bytes = bytes_of_all(&twin->view);
        memcpy(twin->host, array->host, sizeof twin->host);
        memcpy(twin->buffers, array->buffers, sizeof twin->buffers);
    }
}

gpu_location guarded_location(const guarded *array)
{
    return (gpu_location){array->buffers[0], array->view.offset};
}

static void set_bytes(const guarded *array, size_t random_elements)
{
    gpu_dtype part = dtype_part(array->view.dtype);
    size_t part_size = gpu_dtype_size(part), element = gpu_dtype_size(array->view.dtype);
    for (int plane = 0; plane < array->planes; plane++) {
        size_t size = gpu_buffer_size(array->buffers[plane]);
        memset(array->host[plane], GUARD, size);
        for (size_t i = 0; i < random_elements; i++)
            for (size_t byte = 0; byte < element; byte += part_size)
                write_random_number(part, array->host[plane] + array->bytes[i] + byte);
        OK(gpu_buffer_write(stream, array->buffers[plane], 0, array->host[plane], size));
    }
}

static exact value_at(const guarded *array, size_t position)
{
    gpu_dtype part = dtype_part(array->view.dtype);
    const char *real = array->host[0] + array->bytes[position];
    if (array->planes == 1 && part == array->view.dtype)
        return read_number(part, real);
    const char *imag =
        array->planes == 2 ? array->host[1] + array->bytes[position] : real + gpu_dtype_size(part);
    return read_number(part, real) + I * read_number(part, imag);
}

void guarded_clear(const guarded *array)
{
    set_bytes(array, 0);
}

exact *guarded_fill(const guarded *array)
{
    set_bytes(array, array->count);
    /* Read only now, since elements may overlap. */
    exact *values = new_memory(array->count * sizeof *values);
    for (size_t i = 0; i < array->count; i++)
        values[i] = value_at(array, i);
    return values;
}

static void take_elements(const guarded *array, int plane, const char *got)
{
    size_t element = array ? gpu_dtype_size(array->view.dtype) : 0;
    for (size_t i = 0; array && i < array->count; i++)
        memcpy(array->host[plane] + array->bytes[i], got + array->bytes[i], element);
}

bool guarded_fetch(const guarded *array, const guarded *changed, const guarded *spoiled)
{
    size_t mark = owned_mark();
    bool intact = true;
    for (int plane = 0; plane < array->planes; plane++) {
        const char *got = read_all(stream, array->buffers[plane]);
        take_elements(changed, plane, got);
        take_elements(spoiled, plane, got);
        intact &= memcmp(got, array->host[plane], gpu_buffer_size(array->buffers[plane])) == 0;
    }
    drop_since(mark);
    return intact;
}

size_t runs_needed(size_t count)
{
    return MIN(ceil_div(ENOUGH_VALUES, count), MOST_RUNS);
}

void add_errors(error_sum *sum, const guarded *got, const exact *wanted, long double mean_power)
{
    long double energy = 0;
    for (size_t i = 0; i < got->count; i++) {
        sum->error += power_of(value_at(got, i) - wanted[i]);
        sum->rounding += power_of(rounded_to(got->view.dtype, wanted[i]) - wanted[i]);
        energy += power_of(wanted[i]);
    }
    sum->energy += MAX(energy, mean_power * got->count);
}

void check_errors(const error_sum *sum, double tolerance, bool narrowed, const char *name)
{
    double error = (double)sqrtl(sum->error / sum->energy);
    /* An error can tip a value to the farther of its neighbours, which costs up to twice itself.
     * The hundredth is for rounding f64 by way of f32. */
    if (narrowed)
        tolerance = 2 * tolerance + 1.01 * (double)sqrtl(sum->rounding / sum->energy);
    CHECK(error <= tolerance, "off by %.2e, where %.2e is allowed: %s", error, tolerance, name);
}
