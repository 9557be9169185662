/* Fast Fourier transforms, with NumPy's conventions.
 *
 *     fft_plan *plan;
 *     fft_plan_create(device, &(fft_params)FFT_PARAMS(.rank = 1, .shape = {1024}), &plan);
 *     fft_execute(stream, plan, FFT_FORWARD, &(fft_buffers)FFT_BUFFERS(.input = x, .output = y));
 *
 * A plan has two sides. Forward reads the signal and writes the spectrum, with the kernel
 * exp(-2 pi i k n / N); inverse reads the spectrum and writes the signal. */
#ifndef TANDEM_FFT_H
#define TANDEM_FFT_H

#include <tandem/buffer.h>
#include <tandem/tensor.h>

typedef struct fft_plan fft_plan;

/* These are not the signs that FFTW, cuFFT and VkFFT take. */
typedef enum fft_direction {
    FFT_FORWARD = 1,
    FFT_INVERSE = 2,
} fft_direction;

/* N is the product of the transformed lengths. As in SciPy, a cosine or sine transform of n points
 * counts as 2n, or 2(n - 1) for DCT-I and 2(n + 1) for DST-I. */
typedef enum fft_norm {
    FFT_NORM_BACKWARD = 0, /* Inverse is scaled by 1/N. */
    FFT_NORM_ORTHO = 1,    /* Both are scaled by 1/sqrt(N). */
    FFT_NORM_FORWARD = 2,  /* Forward is scaled by 1/N. */
    FFT_NORM_NONE = 3,     /* Neither is scaled. */
} fft_norm;

/* What is computed along an axis. Cosine and sine transforms are scipy.fft's dct and dst going
 * forward, and its idct and idst of the same type going back. They keep real data real. */
typedef enum fft_kind {
    FFT_DFT = 0,
    FFT_DCT1 = 1,
    FFT_DCT2 = 2,
    FFT_DCT3 = 3,
    FFT_DCT4 = 4,
    FFT_DST1 = 5,
    FFT_DST2 = 6,
    FFT_DST3 = 7,
    FFT_DST4 = 8,
} fft_kind;

/* Whether a cosine or sine transform scales its end points so that its matrix is orthogonal, up to
 * the normalisation, as by SciPy's `orthogonalize`. */
typedef enum fft_orthogonal {
    FFT_ORTHOGONAL_BY_NORM = 0, /* With FFT_NORM_ORTHO alone. */
    FFT_ORTHOGONAL_ALWAYS = 1,
    FFT_ORTHOGONAL_NEVER = 2,
} fft_orthogonal;

/* How one side lies in memory. The arrays have `rank` entries and are copied by planning. This
 * struct never grows. */
typedef struct fft_side {
    /* The signal is GPU_C64 by default; a real type makes the plan real. The spectrum is complex,
     * unless the signal is real and no axis is FFT_DFT, and by default has the signal's precision,
     * or f32 for integers. Arithmetic is in f64 if either side is, else in f32. A side of u8, i8 or
     * i16, real or complex, can only be read. */
    gpu_dtype dtype;
    /* Real and imaginary parts lie in separate arrays, each with these strides. */
    bool split;
    /* In stored elements, of any sign; NULL for dense row-major. In place, a dense real signal has
     * its halved axis padded to 2 * (n/2 + 1) values, so that it fills the spectrum's bytes. */
    const int64_t *strides;
    /* How much of each transformed axis is stored, if less than all; NULL for all. What is missing
     * reads as zero and is not written. */
    const int64_t *extents;
    /* The type of an array by which each value is multiplied, just after it is read or just before
     * it is written; 0 for none. A real side takes a real one. */
    gpu_dtype multiplier;
    /* In its own elements. NULL for dense row-major over the stored extents of the transformed
     * axes, and shared by the whole batch. */
    const int64_t *multiplier_strides;
    /* The names of functions, in fft_params.functions, that read or write this side's stored values
     * in the library's place; NULL for none. See docs/fft.md. */
    const char *load;
    const char *store;
} fft_side;

typedef struct fft_params {
    size_t struct_size; /* Set by FFT_PARAMS(). */
    int rank;
    /* The signal's shape. The spectrum of a real signal holds n/2 + 1 values along the last
     * FFT_DFT axis named in `axes`, as from numpy.fft.rfftn. */
    int64_t shape[GPU_MAX_RANK];
    /* The axes to transform, negative from the end. The others are batch. A count of 0 means all,
     * in order. */
    int axis_count;
    int axes[GPU_MAX_RANK];
    fft_kind kinds[GPU_MAX_RANK]; /* For each entry of `axes`. */
    fft_norm norm;
    fft_side signal;
    fft_side spectrum;
    /* One of "auto", "native", "vendor", "vkfft" and "cufft". NULL means $TANDEM_FFT_ENGINE, or
     * without that "auto". */
    const char *engine;
    fft_direction only;       /* Plans one direction alone, which is quicker; 0 for both. */
    bool in_place;            /* The output replaces the input. */
    bool may_overwrite_input; /* Out of place, lets the input be spoiled where that saves a pass. */
    /* Chooses by timing candidates on memory of its own, not by rule. That takes seconds, so the
     * choice is remembered: see tuning.h. */
    bool tune;
    /* The most workspace that an execution may take, in bytes; 0 for no limit. A batch is run in
     * parts to stay within it. */
    size_t workspace_limit;
    const char *functions; /* Portable source that defines the sides' `load` and `store`. */
    fft_orthogonal orthogonal;
} fft_params;
#define FFT_PARAMS(...) GPU_SIZED(fft_params, __VA_ARGS__)

/* Compiles a plan. It is immutable and holds none of the caller's buffers, so it serves any
 * buffers, streams and threads at once.
 *
 * Errors: GPU_ERR_INVALID for a malformed problem; GPU_ERR_UNSUPPORTED if the device lacks the
 * precision or the engine declines; GPU_ERR_UNAVAILABLE if the engine is not installed;
 * GPU_ERR_SCRATCH_LIMIT, naming the bytes needed, past `workspace_limit`; GPU_ERR_COMPILE for a
 * fault in `functions`; GPU_ERR_NO_MEMORY, which changes the engine only where it keeps `tune`
 * from timing. */
GPU_API gpu_status fft_plan_create(gpu_device *device, const fft_params *params, fft_plan **out);

GPU_API void fft_plan_destroy(fft_plan *plan);

#define FFT_USER_BUFFERS 4

typedef struct fft_buffers {
    size_t struct_size; /* Set by FFT_BUFFERS(). */
    gpu_buffer *input;
    gpu_buffer *output; /* In place: NULL, or the same place as the input. */
    /* Bytes to the element of index zero; any multiple of the element's size. */
    size_t input_offset;
    size_t output_offset;
    /* The imaginary parts of a split side, whose real parts are above. */
    gpu_buffer *input_imag;
    gpu_buffer *output_imag;
    size_t input_imag_offset;
    size_t output_imag_offset;
    /* For each side that has a multiplier. */
    gpu_location input_multiplier;
    gpu_location output_multiplier;
    /* For the `load` and `store` functions. A side that has one needs no buffer above. */
    gpu_location user[FFT_USER_BUFFERS];
} fft_buffers;
#define FFT_BUFFERS(...) GPU_SIZED(fft_buffers, __VA_ARGS__)

/* Queues a transform. Out of place, the input is left as it was unless the plan may overwrite it.
 * Like numpy.fft.irfftn, the inverse of a real plan takes any spectrum, Hermitian or not.
 *
 * Errors: GPU_ERR_RANGE if a buffer is too small; GPU_ERR_MISALIGNED; GPU_ERR_INVALID for overlap
 * other than in place, or a direction that was not planned; GPU_ERR_SCRATCH_LIMIT. None of them
 * touches the data. */
GPU_API gpu_status fft_execute(gpu_stream *stream, const fft_plan *plan, fft_direction direction,
                               const fft_buffers *buffers);

/* What one direction of a plan costs. All zero for a direction that was not planned. This struct
 * never grows. */
typedef struct fft_cost {
    size_t workspace_bytes; /* Taken from the stream's arena while it runs. */
    /* The same when a real signal starts at an odd element, which costs a staging copy. */
    size_t odd_offset_workspace_bytes;
    /* Kernels and copies over the whole data. For cuFFT each launch counts, though it runs some
     * batches in many parts that fit the cache. */
    int passes;
    int staging_copies; /* Those of the passes that only move data. */
    char engine[16];    /* "native", "vkfft" or "cufft". */
} fft_cost;

typedef struct fft_plan_info {
    size_t struct_size; /* Set by FFT_PLAN_INFO(). */
    char engine[16];    /* Such as "native", or "cufft+native" if forward and inverse differ. */
    /* Each side as it lies in a buffer of its own, and the size of that buffer. Setting `buffer`
     * makes it a tensor for other ops. A split side is described by one of its arrays. */
    gpu_tensor signal;
    gpu_tensor spectrum;
    size_t signal_bytes;
    size_t spectrum_bytes;
    /* Device memory that the plan holds. For cuFFT it is the fall in free memory while planning. */
    size_t table_bytes;
    fft_cost forward;
    fft_cost inverse;
} fft_plan_info;
#define FFT_PLAN_INFO() GPU_SIZED(fft_plan_info, )

GPU_API gpu_status fft_plan_get_info(const fft_plan *plan, fft_plan_info *info);

#endif
