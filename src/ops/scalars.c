/* A gpu_scalar as the bits of one element. */
#include "ops/moves.h"

#include <math.h>
#include <string.h>

/* The bits of a binary float of 16 bits, with ties rounded to even. */
static uint64_t narrow_float_bits(double value, int fraction_bits)
{
    int bias = (1 << (14 - fraction_bits)) - 1;
    uint64_t sign = signbit(value) ? 0x8000 : 0,
             infinity = 0x7fff >> fraction_bits << fraction_bits;
    if (!isfinite(value))
        return isnan(value) ? 0x7fff : sign | infinity;
    int exponent = value == 0 ? 1 - bias : MAX(ilogb(value), 1 - bias);
    double scaled = ldexp(fabs(value), fraction_bits - exponent);
    uint64_t digits = (uint64_t)(scaled - remainder(scaled, 1));
    /* The leading digit adds one to the exponent, as does a carry. */
    return sign | MIN(((uint64_t)(exponent + bias - 1) << fraction_bits) + digits, infinity);
}

static bool whole_bits(double real, int64_t integer, gpu_dtype dtype, uint64_t *bits)
{
    bool is_signed = gpu_dtype_name(dtype)[0] == 'i';
    int width = 8 * (int)gpu_dtype_size(dtype);
    if (!(fabs(real) < 0x1p64))
        return false;
    /* The sum, as 64 bits and how many times 2^64 it has beside them. */
    uint64_t size = (uint64_t)fabs(real), first = real < 0 ? 0 - size : size;
    uint64_t sum = first + (uint64_t)integer;
    int above = (sum < first) - (integer < 0) - (real < 0 && size);
    *bits = sum & UINT64_MAX >> (64 - width);
    uint64_t most = UINT64_MAX >> (64 - width + is_signed);
    return above == 0 ? sum <= most : above == -1 && is_signed && ~sum <= most;
}

static bool part_bits(double real, int64_t integer, gpu_dtype dtype, uint64_t *bits)
{
    /* Adding a zero would lose the sign of -0. */
    double value = integer ? real + (double)integer : real;
    float single = (float)value;
    *bits = 0;
    if (dtype == GPU_F64)
        memcpy(bits, &value, sizeof value);
    else if (dtype == GPU_F32)
        memcpy(bits, &single, sizeof single);
    else if (dtype == GPU_F16 || dtype == GPU_BF16)
        *bits = narrow_float_bits(value, dtype == GPU_F16 ? 10 : 7);
    else if (dtype == GPU_BOOL)
        *bits = value != 0;
    else
        return whole_bits(real, integer, dtype, bits);
    return true;
}

gpu_status scalar_to_bits(const op_call *call, const char *what, gpu_scalar value, gpu_dtype dtype,
                          element_bits *bits)
{
    gpu_dtype part = dtype_part(dtype);
    *bits = (element_bits){0};
    if (part == dtype && value.imag != 0)
        return op_refuse(call, "%s has the imaginary part %g, and %s is real", what, value.imag,
                         gpu_dtype_name(dtype));
    if (!part_bits(value.real, value.integer, part, &bits->low) ||
        !part_bits(value.imag, 0, part, &bits->high))
        return op_refuse(call, "%s is %.17g, which %s cannot hold", what,
                         value.real + (double)value.integer, gpu_dtype_name(dtype));
    if (gpu_dtype_size(part) < sizeof bits->low)
        *bits = (element_bits){bits->low | bits->high << 8 * gpu_dtype_size(part)};
    return GPU_OK;
}
