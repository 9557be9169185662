/* Macros and small helpers that the library and the tools share. */
#ifndef TANDEM_CORE_UTIL_H
#define TANDEM_CORE_UTIL_H

#include <tandem/base.h>

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

#if defined(__MINGW32__) && !defined(__clang__)
/* There, plain "printf" means Microsoft's, which is not the one that is linked. */
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(gnu_printf, format_at, first_at)))
#elif defined(__GNUC__)
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#else
#define PRINTF_LIKE(format_at, first_at)
#endif

#define GPU_TRY(call)                                                                              \
    do {                                                                                           \
        gpu_status try_status = (call);                                                            \
        if (try_status != GPU_OK)                                                                  \
            return try_status;                                                                     \
    } while (0)

static inline uint64_t ceil_div(uint64_t value, uint64_t divisor)
{
    return value / divisor + (value % divisor != 0);
}

static inline uint64_t round_up(uint64_t value, uint64_t multiple)
{
    return ceil_div(value, multiple) * multiple;
}

static inline uint64_t magnitude(int64_t value)
{
    return value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
}

/* Multiplies in place; false, with no change, if the product would not fit an int64_t. */
static inline bool multiply_within_int64(uint64_t *value, uint64_t factor)
{
    /* Spares the division on the path of every launch. */
    bool small = (*value | factor) >> 31 == 0;
    if (!small && factor && *value > INT64_MAX / factor)
        return false;
    *value *= factor;
    return true;
}

typedef struct uuid_text {
    char text[37];
} uuid_text;

static inline uuid_text format_uuid(const uint8_t uuid[16])
{
    uuid_text made;
    for (int i = 0, at = 0; i < 16; i++)
        at += snprintf(made.text + at, sizeof made.text - (size_t)at, "%s%02x",
                       i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", uuid[i]);
    return made;
}

#endif
