/* Checking and timing Tandem beside its peer. */
#ifndef TANDEM_BENCH_CONTEST_H
#define TANDEM_BENCH_CONTEST_H

#include "bench.h"
#include "contender.h"

/* The most runs queued for one timing of a large case. So many unscaled transforms of the largest
 * stay within single precision. */
#define MOST_QUEUED 6
/* The same for work that leaves the data as large as it was. */
#define MOST_QUEUED_SCALED 200

typedef struct contender {
    const contender_ops *ops; /* NULL for a peer that this build cannot call. */
    void *self;
} contender;

/* Tandem and its backend's library, each with the same samples. */
typedef struct contest {
    bench *run;
    size_t buffer_bytes;
    contender tandem, peer;
    size_t sample_size; /* Of the samples now in the source buffers. */
    size_t copy_bytes;  /* Of the copy that was timed last. */
    double copy_seconds;
} contest;

contest contest_open(bench *run, size_t buffer_bytes);
void contest_close(contest *match);
/* Puts samples of the signal's precision in the source buffers, unless they are there. */
void contest_load(contest *match, const test_signal *signal);
/* Brings the clocks back up, which fall while the device idles. */
void contest_warm_up(contest *match);
/* The median seconds of a copy on the device. */
double contest_time_copy(contest *match, size_t size);

/* One plan in a contest. Without a plan it sits out. */
typedef struct lane {
    contender by;
    workload work;
    void *plan;
    refusal why;
} lane;

/* Tandem as asked for, Tandem's native engine, and the peer. */
enum {
    OURS,
    NATIVE,
    PEER,
    LANES
};

/* Replaces any plan before. */
void lane_plan(lane *entry);
void lane_drop(lane *entry);
void lane_refill(const lane *entry);
/* Returns the seconds that it took. */
double lane_run_once(const lane *entry, unsigned directions);

/* Each of these checks takes a lane out if it is wrong, and says why. */

/* Runs the samples forward and checks the spectrum, or for a convolution its output. */
void lane_check_forward(contest *match, lane *entry);
/* Runs the samples forward and back, and checks that they return. */
void lane_check_inverse(contest *match, lane *entry);
/* Checks that what a timing left is finite, and not all zero. */
void lane_check_remains(contest *match, lane *entry);

/* Says why a lane is not measured, and drops its plan. For Tandem that fails the run, unless an
 * engine named on the command line has declined. */
void lane_retire(contest *match, lane *entry);

/* The median seconds that the directions take in each lane, or NaN, from `runs` waits for `queued`
 * of them a round. */
void contest_time(contest *match, lane lanes[LANES], unsigned directions, int queued, int runs,
                  double seconds[LANES]);

#endif
