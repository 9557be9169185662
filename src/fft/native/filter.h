/* What Rader's and Bluestein's algorithms and the convolution plan share: a filter's spectrum. */
#ifndef TANDEM_FFT_NATIVE_FILTER_H
#define TANDEM_FFT_NATIVE_FILTER_H

#include "fft/native/job.h"

#define MAX_PADDED_LENGTHS 20

/* Lists lengths from `least` up that transform well, and returns their count. A `few` do for a
 * length of several passes, whose cuts are slow to seek and matter more than a little padding. */
int padded_lengths(int64_t least, bool few, int64_t lengths[MAX_PADDED_LENGTHS]);

/* Of those lengths, the one with the least arithmetic. */
int64_t cheapest_length(int64_t least);

/* How a filter's taps lie around the circle of a transform. Point j of `length` stands for the lag
 * j if that is below `ahead`, and for j - length if that is above -`behind`. */
typedef struct lag_rule {
    int64_t length, ahead, behind;
    int64_t first;  /* The tap of lag 0. */
    bool backward;  /* The taps count down as the lag grows. */
    int64_t period; /* If not 0, a negative tap is taken this much further on. */
    bool even;      /* A negative tap is taken for its opposite. */
} lag_rule;

layer lag_layer(int axis, const lag_rule *rule);

/* A line of values that the setup computes: the DFT of what the layers make of ones, in the order
 * that `cuts` leave it, or with no cuts those values themselves. The layers work on axis 0. */
typedef struct computed_line {
    int64_t length;
    int layer_count;
    layer layers[2];
    int pass_count;
    int64_t factors[MAX_PASSES];
} computed_line;

computed_line line_for_round_trip(const job *work, const partition *cuts, int axis);

/* Has the setup compute it, unless it does already, and gives it as an array along `axis` that is
 * shared along the others. A DFT is divided by its length. */
gpu_status compute_line(builder *build, const computed_line *wanted, int axis, array *out);

/* Rewrites a transform along one axis, of any length, as a round trip of a smooth one. */
partition plan_bluestein(builder *build, const job *transform, int axis, job *round_trip);
/* Completes such a job, once it is chosen. */
gpu_status prepare_bluestein(builder *build, job *round_trip, const partition *cuts, int axis);

/* These have the setup compute the tables of a pass's nested prime. */
gpu_status prepare_nested_rader(builder *build, pass *work);
gpu_status prepare_nested_bluestein(builder *build, pass *work);

/* The line for the filter of such a pass, as yet without layers. */
computed_line line_for_nested(const pass *work);

#endif
