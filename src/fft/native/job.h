/* A job: a DFT between two ports, in as many passes as it takes.
 *
 * Its axes are lined up, innermost first, and the line is cut into passes. A cut may fall inside an
 * axis, between two of its factors. Between passes the data keeps the signal's order, with each
 * factor's frequencies where its time indices were, so every pass but the last works in place. The
 * last one sorts. A reversed job runs the same passes from the last to the first. */
#ifndef TANDEM_FFT_NATIVE_JOB_H
#define TANDEM_FFT_NATIVE_JOB_H

#include "fft/native/pass.h"

typedef enum job_kind {
    JOB_TRANSFORM,
    JOB_UNSORTED,   /* Leaves the spectrum in the order between passes, as a filter must be. */
    JOB_ROUND_TRIP, /* Goes there, multiplies by the filter, and comes back. */
} job_kind;

typedef struct job {
    job_kind kind;
    int64_t shape[MAX_AXES]; /* 1 past the rank. */
    unsigned axis_mask;
    int real_axis; /* Of which the spectrum has half; -1 for none. */
    bool reversed;
    port ports[PORT_COUNT];
    bool may_spoil_source;
    bool in_place; /* Source and target are the same memory, element for element. */
    double scale;
    float sign;
} job;

typedef struct partition {
    int count;
    int64_t factors[MAX_PASSES][MAX_AXES];
    double cost; /* Their time; infinity if there are none. */
} partition;

/* Passes in the order that they run, over one part of the batch at a time. */
typedef struct sequence {
    bytes passes;
    size_t slot_bytes[SLOT_COUNT];
    int outer_axis; /* Along which the parts are taken; -1 for none. */
    int64_t batch, part;
    int copies;     /* Passes that only move data. */
    bool is_padded; /* An axis goes whole through Bluestein's algorithm. */
    double time;    /* Of one part, by the model. */
} sequence;

/* What the jobs of one plan share. */
typedef struct builder {
    machine device;
    bool hasty;     /* Only the time is wanted, and roughly. */
    sequence setup; /* Runs once, while planning, and fills PLACE_COMPUTED. */
    bytes computed; /* Lists what it fills, each once. */
    size_t computed_bytes;
    /* The latest length sought for a padded convolution, and the one chosen. Each direction and
     * each try at the batch's parts asks again. */
    int64_t sought_length, chosen_length;
} builder;

builder start_builder(const machine *device);
void builder_free(builder *build);

job empty_job(job_kind kind);

/* The cheapest cuts, into `least` passes or more, and at most `most`. */
partition cut_job(const machine *device, const job *work, int least, int most);

/* Whether one of the first so many passes takes only part of an axis. */
bool cuts_an_axis(const job *work, const partition *cuts, int passes);

/* The loops of one pass, between the given arrays, which are in the order of the ports. */
void list_loops(const job *work, const partition *cuts, int index, bool is_last,
                const port *const ports[PORT_COUNT], int outer_axis, loop_nest *nest);

gpu_status add_job(builder *build, sequence *steps, const job *work, const partition *cuts);

/* The shape of the data between passes. */
void middle_shape(const job *work, const partition *cuts, int64_t shape[MAX_AXES]);

/* A dense array, with its axes in the same order as those of `like`. */
array dense_array(place where, gpu_dtype dtype, const int64_t shape[MAX_AXES], const array *like);
size_t dense_array_bytes(const array *dense);
/* The same in a slot of scratch, which is made large enough. */
array scratch_array(sequence *steps, place slot, gpu_dtype dtype, const int64_t shape[MAX_AXES],
                    const array *like);

/* Whether an array can hold intermediate data as it is. If so, `plain` is set to it, less its
 * multiplier. */
bool can_hold(const array *memory, gpu_dtype dtype, const int64_t shape[MAX_AXES], array *plain);

static inline gpu_dtype complex_type(const machine *model)
{
    return model->f64 ? GPU_C128 : GPU_C64;
}

#endif
