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
/* Past the nest's own loops: the convolution that stands for a large prime. */
#define INNER_LOOP MAX_LOOPS
/* A tile holds fewer than 2^15 points. */
#define MAX_STAGES 15
#define LONG_RUN_BYTES 1024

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
    loop loops[MAX_LOOPS + 1];
    /* The loop that takes an even real axis two values at a time, with half its length; or -1. */
    int packed;
    int element_bytes[2];
    int64_t run_bytes[2]; /* That a tile reaches in one piece. */
    bool moves;           /* Its job does not keep the data in one place. */
    int indexed_layers;   /* At both ports. */
    double traffic;       /* The bytes that it moves, over those of its points. */
} loop_nest;

/* How a tile is transformed. */
typedef struct schedule {
    int stage_count;
    struct {
        int loop, radix;
    } stages[MAX_STAGES]; /* Loop by loop, with INNER_LOOP last. */
    /* The radix, last in its loop, that has no butterfly and is a convolution instead; or 0. */
    int nested_prime;
    int shortest_run; /* Threads that would reach memory in shorter runs go through shared memory.
                       */
    exchange_way exchange;
    int threads;
} schedule;

typedef struct pass {
    loop_nest nest;
    schedule stages;
    port ports[PORT_COUNT];
    /* Runs from the spectrum's end of a transform to the signal's, which moves the twiddles and the
     * unpacking to the opposite port. */
    bool reversed;
    /* Transforms, multiplies by the filter, conjugates and transforms again. */
    bool round_trip;
    bool has_large_tables; /* The whole batch reads a filter or chirp that is too large to stay
                              cached. */
    size_t nested_filter, nested_chirp; /* Where PLACE_COMPUTED has a nested prime's tables. */
    int outer_axis;                     /* Whose length comes with each launch; -1 for none. */
    /* These come with each launch too, so they are no part of the kernel. They stay last. */
    double scale;
    float sign;
} pass;

/* Sets the widths and the schedule, from the nest and the pass's kind, and returns its time;
 * infinity if no tile fits. A `hasty` choice is among a few candidates. */
double choose_tile(const machine *device, pass *work, bool hasty);

/* Whether one tile can transform this length. */
bool fits_tile(const machine *device, int64_t length);

static inline bool is_rader(const pass *work)
{
    return work->stages.nested_prime == work->nest.loops[INNER_LOOP].length + 1;
}

int tile_points(const loop_nest *nest);

/* The index along an axis stays below this. */
int64_t axis_limit(const loop_nest *nest, port_index end, int axis);
bool needs_index(const loop_nest *nest, const port *at, port_index end, int axis);

/* Lists the loops by rising stride at a port, with those that do not move there last. */
void order_loops(const loop_nest *nest, port_index end, int order[MAX_LOOPS]);

#endif
