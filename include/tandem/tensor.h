/* Typed, strided views of buffers. */
#ifndef TANDEM_TENSOR_H
#define TANDEM_TENSOR_H

#include <tandem/base.h>

#define GPU_MAX_RANK 8

/* Zero is no type: where a struct has a default type, it stands for that. */
typedef enum gpu_dtype {
    GPU_BOOL = 1, /* One byte. */
    GPU_U8 = 2,
    GPU_I8 = 3,
    GPU_I16 = 4,
    GPU_I32 = 5,
    GPU_I64 = 6,
    GPU_F16 = 7,
    GPU_BF16 = 8,
    GPU_F32 = 9,
    GPU_F64 = 10,
    GPU_C64 = 11,   /* Two f32: real, imaginary. */
    GPU_C128 = 12,  /* Two f64. */
    GPU_C32 = 13,   /* Two f16. */
    GPU_CBF16 = 14, /* Two bf16. */
    GPU_CI8 = 15,   /* Two i8, as a radio's I and Q samples. */
    GPU_CU8 = 16,
    GPU_CI16 = 17,
    GPU_U16 = 18,
    GPU_U32 = 19,
    GPU_U64 = 20,
    GPU_F8_E4M3 = 21, /* Up to 448, with NaN and no infinity. */
    GPU_F8_E5M2 = 22, /* Up to 57344. */
    /* One byte of two 4-bit integers, the first in its low half. A view counts bytes, and its last
     * axis is the one that holds twice as many values. */
    GPU_I4X2 = 23,
    GPU_U4X2 = 24,
} gpu_dtype;

/* A view owns nothing and may be copied freely. This struct never grows.
 *
 * Element [i][j] lies at byte offset + (i * strides[0] + j * strides[1]) * element size. Strides
 * may be negative, and in a view that is only read, zero. */
typedef struct gpu_tensor {
    gpu_buffer *buffer;
    size_t offset; /* Bytes, a multiple of the element's size. */
    gpu_dtype dtype;
    int rank; /* 0 is a scalar. */
    int64_t shape[GPU_MAX_RANK];
    int64_t strides[GPU_MAX_RANK]; /* Elements. */
} gpu_tensor;

/* A number for a tensor of any type: real + integer + imag * i. This struct never grows. */
typedef struct gpu_scalar {
    double real, imag;
    int64_t integer; /* For whole numbers past a double's 53 bits. */
} gpu_scalar;
#ifdef __cplusplus
#define GPU_SCALAR(real, imag, integer) (gpu_scalar{real, imag, integer})
#else
#define GPU_SCALAR(real, imag, integer) ((gpu_scalar){real, imag, integer})
#endif
#define GPU_REAL(value) GPU_SCALAR(value, 0, 0)
#define GPU_INTEGER(value) GPU_SCALAR(0, 0, value)
#define GPU_COMPLEX(real, imag) GPU_SCALAR(real, imag, 0)

/* Makes a dense row-major view from the start of `buffer`. Calls that use it check that it fits.
 *
 * Errors: GPU_ERR_INVALID for a bad type, rank or length, or a size that overflows. */
GPU_API gpu_status gpu_tensor_init(gpu_tensor *tensor, gpu_buffer *buffer, gpu_dtype dtype,
                                   int rank, const int64_t *shape);

/* Bytes per element; 0 if `dtype` is not a type. */
GPU_API size_t gpu_dtype_size(gpu_dtype dtype);

/* Such as "c64"; "unknown" if `dtype` is not a type. */
GPU_API const char *gpu_dtype_name(gpu_dtype dtype);

#endif
