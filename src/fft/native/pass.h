/* A pass: one kernel, and one trip through memory.
 *
 * Its data is a nest of loops. A group of threads takes a tile, which is the whole of each loop
 * that is transformed and a few turns of some others. */
#ifndef TANDEM_FFT_NATIVE_PASS_H
#define TANDEM_FFT_NATIVE_PASS_H

#include "fft/native/access.h"
#include "fft/native/machine.h"

#define MAX_PASSES 16
#define MAX_LOOPS (MAX_AXES + MAX_PASSES)

/* The two ends of a pass, and the spectrum that a round trip multiplies by. */
typedef enum port_index {
    SOURCE,
    TARGET,
    FILTER,
    PORT_COUNT
} port_index;

/* An axis, or one factor of an axis that is cut over several passes. */
typedef struct loop {
    int axis; /* -1 if it stands for several, whose indices nothing needs. */
    int64_t length;
    int64_t weight[PORT_COUNT]; /* What one turn adds to the index along the axis. */
    int64_t stride[PORT_COUNT]; /* And to the address, in elements. */
    bool transformed;
    int width; /* Turns in a tile. */
    /* The factors of a cut axis that earlier passes transformed make up a frequency, in which each
     * has a weight. The next factor is twiddled by the root of this order, to the power of its own
     * index times that frequency. */
    int64_t frequency_weight;
    int64_t twiddle_order;
} loop;

typedef struct loop_nest {
    int count;
    loop loops[MAX_LOOPS];
    /* The loop that takes an even real axis two values at a time, with half its length; or -1. */
    int packed;
    bool permuted; /* For Rader's algorithm. */
    int element_bytes[2];
    double traffic; /* The bytes that it moves, over those of its points. */
} loop_nest;

typedef struct pass {
    loop_nest nest;
    port ports[PORT_COUNT];
    /* Runs from the spectrum's end of a transform to the signal's, which moves the twiddles and the
     * unpacking to the opposite port. */
    bool reversed;
    /* Transforms, multiplies by the filter, conjugates and transforms again. */
    bool round_trip;
    bool has_large_tables; /* The whole batch reads a filter or chirp that is too large to stay
                              cached. */
    int64_t rader_prime;   /* If the round trip is Rader's algorithm. */
    int outer_axis;        /* Whose length comes with each launch; -1 for none. */
    double scale;
    float sign;
} pass;

/* Sets the widths, and returns the pass's time in copies of its data; infinity if no tile fits. */
double choose_tile(const machine *device, loop_nest *nest, bool round_trip);

int tile_points(const loop_nest *nest);

/* Lists the loops by rising stride at a port, with those that do not move there last. */
void order_loops(const loop_nest *nest, port_index end, int order[MAX_LOOPS]);

#endif
