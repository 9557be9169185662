/* The radices of a tile's stages, and the threads that share them. */
#ifndef TANDEM_FFT_NATIVE_SCHEDULE_H
#define TANDEM_FFT_NATIVE_SCHEDULE_H

#include "fft/native/pass.h"

/* A tile holds fewer than 2^15 points. */
#define MAX_STAGES 15

typedef struct schedule {
    int stage_count;
    struct {
        int loop, radix;
    } stages[MAX_STAGES]; /* Loop by loop. */
    int threads;
    int resident_groups; /* That a core's registers have room for. */
    double cost;         /* The pass's time, in copies of its data. */
} schedule;

/* `moving` is the time of the loads and stores alone, and `idle` how many lanes compute for each
 * that has data. */
schedule choose_schedule(const machine *device, const loop_nest *nest, bool round_trip,
                         double moving, double idle);

#endif
