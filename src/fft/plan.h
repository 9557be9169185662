/* A plan. */
#ifndef TANDEM_FFT_PLAN_H
#define TANDEM_FFT_PLAN_H

#include "fft/recipe.h"

typedef struct planned_recipe {
    recipe steps;
    size_t scratch_bytes; /* Both slots, then the library's workspace. */
} planned_recipe;

struct fft_plan {
    gpu_object object;
    fft_problem problem;
    const fft_library *library;
    transform_list transforms;
    dense_plan **dense_plans; /* One for each transform. */
    /* By direction, then by whether a real signal starts at an odd element. */
    planned_recipe recipes[2][2];
};

/* Queues a recipe on a locked stream. `places` has the caller's; the slots are filled in here. */
gpu_status run_recipe(gpu_stream *stream, const fft_plan *plan, fft_direction direction,
                      const planned_recipe *planned, gpu_location places[PLACE_COUNT]);

#endif
