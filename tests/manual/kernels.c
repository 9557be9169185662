/* The worked example of docs/kernels.md, beside sums on the host. */
#include "kernels.inc"

#include "support.h"

#include <math.h>

#define ROWS 5
#define MOST_COLUMNS 1001

extern const char row_lengths_text[];

static void check_lengths(gpu_dtype dtype, uint32_t columns)
{
    static float matrix[ROWS * MOST_COLUMNS];
    float wanted[ROWS] = {0};
    randomise(matrix, COUNT_OF(matrix));
    gpu_buffer *floats = upload(matrix, sizeof matrix), *stored = upload(matrix, sizeof matrix);
    gpu_buffer *lengths = upload(wanted, sizeof wanted);

    /* There and back, so that the host has the values as they are stored. */
    gpu_tensor wide = {floats, 0, GPU_F32, 1, {COUNT_OF(matrix)}, {1}}, narrow = wide;
    narrow.buffer = stored;
    narrow.dtype = dtype;
    must(gpu_cast(stream, &narrow, &wide));
    must(gpu_cast(stream, &wide, &narrow));
    must(gpu_buffer_read(stream, floats, 0, matrix, sizeof matrix));
    for (size_t row = 0; row < ROWS; row++) {
        double length = 0;
        for (size_t i = 0; i < columns; i++)
            length = hypot(length, matrix[row * columns + i]);
        wanted[row] = (float)length;
    }

    gpu_kernel *kernel;
    must(compile_row_lengths(device, row_lengths_text, dtype == GPU_F16, &kernel));
    must(queue_row_lengths(stream, kernel, (gpu_location){stored}, (gpu_location){lengths}, ROWS,
                           columns));
    expect_floats(gpu_dtype_name(dtype), lengths, wanted, ROWS);
    gpu_kernel_destroy(kernel);
    gpu_buffer_destroy(floats);
    gpu_buffer_destroy(stored);
    gpu_buffer_destroy(lengths);
}

int main(int argc, char **argv)
{
    open_or_skip(argc, argv);
    check_lengths(GPU_F32, MOST_COLUMNS);
    check_lengths(GPU_F16, 37); /* Fewer than a group's threads. */
    gpu_device_close(device);
    return 0;
}
