/* A model of a GPU, by which the planner compares its choices. Times are in microseconds. */
#ifndef TANDEM_FFT_NATIVE_COST_H
#define TANDEM_FFT_NATIVE_COST_H

#include "fft/native/tile.h"

/* Of a pass whose tile is outlined and has its threads. */
double estimate_time(const machine *device, const tile *plan);

/* The least that a pass of so many bytes takes, and the least that one of those tiles does. */
double copy_time(const machine *device, double size);
double least_time(const machine *device, const loop_nest *nest);

/* How many groups a core has registers for. */
int groups_in_registers(const machine *device, const tile *plan);

#endif
