/* The memory that an execution works on, by role. */
#ifndef TANDEM_FFT_PLACES_H
#define TANDEM_FFT_PLACES_H

#include <tandem/fft.h>

/* A side's imaginary plane and its multiplier are this far behind its data. */
#define IMAG_OF(place) ((place) + 1)
#define MULTIPLIER_OF(place) ((place) + 2)
#define SLOT_COUNT 3
/* Each part of scratch starts at such a boundary, as the vendors' libraries want. */
#define SCRATCH_ALIGNMENT 256

typedef enum place {
    PLACE_INPUT,
    PLACE_INPUT_IMAG,
    PLACE_INPUT_MULTIPLIER,
    PLACE_OUTPUT,
    PLACE_OUTPUT_IMAG,
    PLACE_OUTPUT_MULTIPLIER,
    PLACE_USER, /* The first of FFT_USER_BUFFERS. */
    PLACE_FILTER = PLACE_USER + FFT_USER_BUFFERS,
    PLACE_PREPARED,
    PLACE_COMPUTED, /* What the device worked out while planning. */
    PLACE_TABLES,   /* What the host did. */
    PLACE_NONE,
    PLACE_SLOT_A, /* The parts of scratch. */
    PLACE_SLOT_B,
    PLACE_SLOT_C,
    PLACE_COUNT
} place;

static inline bool is_slot(place where)
{
    return where >= PLACE_SLOT_A;
}

/* Arrays with an entry for each direction have forward first. */
static inline int direction_index(fft_direction direction)
{
    return direction == FFT_INVERSE;
}

#endif
