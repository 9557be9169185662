/* The radices of a tile's stages, and the threads that share them. */
#ifndef TANDEM_FFT_NATIVE_SCHEDULE_H
#define TANDEM_FFT_NATIVE_SCHEDULE_H

#include "fft/native/pass.h"

#define MAX_SCHEDULES 6

/* Lists the sets of radices that are worth trying, and returns their count. `nested` is the prime
 * that INNER_LOOP stands for, or 0. */
int list_radices(const machine *device, const loop_nest *nest, int nested,
                 schedule lists[MAX_SCHEDULES]);

/* Completes a pass's schedule, once it has its radices and widths, and returns its time. */
double choose_threads(const machine *device, pass *work, bool hasty);

/* Tries other ways to stage and to exchange than the usual ones, which take `time`. */
double refine_schedule(const machine *device, pass *work, double time);

#endif
