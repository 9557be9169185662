/* What a group does with its tile.
 *
 * A point's place in the tile is a list of digits: one for each stage of each transformed loop, and
 * one for each batch loop. In each phase one digit runs over a thread's registers, where a
 * butterfly turns it from a digit of the time index into one of the frequency, and the others run
 * over the threads. Between phases the points change hands through shared memory. The order of the
 * digits there is free, which is how Stockham's algorithm sorts its output on the way.
 *
 * A large prime's digit is never in registers. In the inner phases, which stand for its butterfly,
 * the digits of a convolution take its place. */
#ifndef TANDEM_FFT_NATIVE_TILE_H
#define TANDEM_FFT_NATIVE_TILE_H

#include "fft/native/pass.h"

#define MAX_DIGITS (MAX_STAGES + 1)
#define MAX_PHASES (2 * MAX_STAGES + 2)

typedef enum domain {
    TIME,
    FREQUENCY,
} domain;

typedef struct digit {
    int loop;
    int size;
    int weight[2]; /* In its loop's index, by domain. */
    double work;   /* Of its butterfly, for each point. */
} digit;

/* Where each point lies in shared memory. */
typedef struct layout {
    int strides[MAX_DIGITS];
    int size;
    /* An exchange larger than shared memory goes in chunks of `size` elements. They divide the
     * outermost digit, `per_chunk` values each, or if that is -1, the addresses. */
    int chunks;
    int outermost;
    int per_chunk;
} layout;

typedef struct phase {
    int digit; /* In registers; -1 for none, in a phase that only loads or stores. */
    int radix;
    int lane_count;
    int lanes[MAX_DIGITS]; /* The other digits, fastest first. */
    int butterflies;
    int slots;     /* Butterflies for each thread. */
    bool outward;  /* Runs the digit's butterfly, and then its twiddles. */
    bool centre;   /* Multiplies by the filter. */
    bool homeward; /* Runs the twiddles, and then the butterfly. */
    bool mirrored; /* Also receives the point at the opposite frequency, for a packed loop. */
    bool stays;    /* Keeps the points of the phase before. */
    bool inner;
    layout arrival; /* Of the exchange before it. */
} phase;

typedef struct tile {
    const pass *work;
    int points;
    int most_points; /* Of any phase. */
    int threads;
    int resident_groups;
    bool by_parts;     /* Real and imaginary parts are exchanged in turn. */
    int largest_table; /* A stage with more twiddles than this multiplies most of them up. */
    int shared_elements;
    int stage_count; /* The first digits. */
    int first_inner; /* The digits from this one on are the inner phases'. */
    int digit_count;
    int nested; /* The digit that those stand for; or -1. */
    /* At each port, the bytes that neighbouring threads reach in one piece, and from one such piece
     * to the next. */
    int lane_runs[2], lane_gaps[2];
    digit digits[MAX_DIGITS];
    int phase_count;
    phase phases[MAX_PHASES];
} tile;

/* Lists the digits and the phases, which is enough to estimate the time once it has threads. */
void outline_tile(const machine *device, const pass *work, tile *out);
void set_threads(tile *plan, int threads);

/* All that, and the exchanges. */
void plan_tile(const machine *device, const pass *work, tile *out);

/* The domain of the indices at a port. */
static inline domain domain_at(const pass *work, port_index end)
{
    return end == FILTER || (end == TARGET && !work->round_trip) ? FREQUENCY : TIME;
}

/* About what so many points take of shared memory, with the gaps that keep the banks apart. */
static inline int with_gaps(int points)
{
    return points + points / 32;
}

/* Of what an exchange takes of each point at a time. */
int exchanged_bytes(const machine *device, const tile *plan);

/* The fewest in which so many points can be exchanged. */
int count_chunks(const machine *device, const tile *plan, int points);

/* Lays out the exchange before a phase. */
void plan_exchange(const machine *device, tile *plan, int reader);

#endif
