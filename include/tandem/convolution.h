/* Convolution and correlation by FFT, with the multiplication fused between the transforms. */
#ifndef TANDEM_CONVOLUTION_H
#define TANDEM_CONVOLUTION_H

#include <tandem/fft.h>

typedef struct fft_convolution fft_convolution;

/* The output's length along an axis, for an input of n values and a filter of m. The linear modes
 * are those of scipy.signal.convolve and correlate. */
typedef enum fft_convolution_mode {
    FFT_CIRCULAR = 0, /* n, with m <= n: y[i] is the sum of h[j] x[(i - j) mod n]. */
    FFT_FULL = 1,     /* n + m - 1. */
    FFT_SAME = 2,     /* n, from the middle of the full result. */
    FFT_VALID = 3,    /* n - m + 1, with m <= n. */
} fft_convolution_mode;

typedef struct fft_convolution_params {
    size_t struct_size; /* Set by FFT_CONVOLUTION_PARAMS(). */
    int rank;
    int64_t shape[GPU_MAX_RANK]; /* The input's. */
    /* Along a convolved axis, 0 means the input's length. Along a batch axis it is 1 (or 0) for a
     * filter that is shared, or else the input's length. */
    int64_t filter_shape[GPU_MAX_RANK];
    /* The axes to convolve, negative from the end; the others are batch. A count of 0 means all. */
    int axis_count;
    int axes[GPU_MAX_RANK];
    fft_convolution_mode mode;
    /* Of input, filter and output: any floating-point type, real or complex; by default GPU_C64. */
    gpu_dtype dtype;
    /* In elements, of any sign, with `rank` entries each; NULL for dense row-major. */
    const int64_t *input_strides;
    const int64_t *filter_strides;
    const int64_t *output_strides;
    /* Correlates instead. When circular, y[i] is the sum of conj(h[j]) x[(i + j) mod n]. */
    bool correlate;
    bool in_place; /* The output replaces the input, whose shape and strides it must have. */
    size_t workspace_limit; /* As in fft_params. */
} fft_convolution_params;
#define FFT_CONVOLUTION_PARAMS(...) GPU_SIZED(fft_convolution_params, __VA_ARGS__)

/* Compiles a plan, for the native engine. Like an fft_plan it is immutable and holds none of the
 * caller's buffers.
 *
 * Errors: GPU_ERR_INVALID for a malformed problem; GPU_ERR_UNSUPPORTED if the device lacks the
 * precision; GPU_ERR_SCRATCH_LIMIT, naming the bytes needed, past `workspace_limit`. */
GPU_API gpu_status fft_convolution_create(gpu_device *device, const fft_convolution_params *params,
                                          fft_convolution **out);

GPU_API void fft_convolution_destroy(fft_convolution *plan);

/* Each offset is in bytes, to the element of index zero. */
typedef struct fft_convolution_buffers {
    size_t struct_size; /* Set by FFT_CONVOLUTION_BUFFERS(). */
    gpu_location input;
    gpu_location output; /* In place: no buffer, or the same place as the input. */
    gpu_location filter;
    /* Optional: `prepared_bytes` at a multiple of 16, for the transformed filter, in a form that
     * only this plan can read. With `filter` it is written; without, it stands in for it. */
    gpu_location prepared;
} fft_convolution_buffers;
#define FFT_CONVOLUTION_BUFFERS(...) GPU_SIZED(fft_convolution_buffers, __VA_ARGS__)

/* Queues a convolution. The filter, and out of place the input, are left as they were.
 *
 * Errors: as for fft_execute(). None of them touches the data. */
GPU_API gpu_status fft_convolve(gpu_stream *stream, const fft_convolution *plan,
                                const fft_convolution_buffers *buffers);

typedef struct fft_convolution_info {
    size_t struct_size; /* Set by FFT_CONVOLUTION_INFO(). */
    /* Each array as it lies in a buffer of its own, and the size of that buffer. */
    gpu_tensor input;
    gpu_tensor filter;
    gpu_tensor output;
    size_t input_bytes;
    size_t filter_bytes;
    size_t output_bytes;
    size_t prepared_bytes;
    size_t table_bytes;
    size_t workspace_bytes; /* The most that an execution takes; it is less with `prepared`. */
    int passes;             /* Over the data, the filter's own aside. */
} fft_convolution_info;
#define FFT_CONVOLUTION_INFO() GPU_SIZED(fft_convolution_info, )

GPU_API gpu_status fft_convolution_get_info(const fft_convolution *plan,
                                            fft_convolution_info *info);

#endif
