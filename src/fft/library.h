/* What a vendor's FFT library is asked to do: dense transforms, and nothing else. */
#ifndef TANDEM_FFT_LIBRARY_H
#define TANDEM_FFT_LIBRARY_H

#include "core/stream.h"
#include "fft/places.h"

#define DENSE_MAX_RANK 3

/* Row-major transforms, one after another. In place, the rows of a real signal are padded to fill
 * the spectrum's. Both sides start at a multiple of a complex value's size. */
typedef struct dense_problem {
    int rank;
    int64_t lengths[DENSE_MAX_RANK]; /* Each is 2 or more. */
    int64_t batch;
    bool f64;
    bool real;
    bool in_place;
    bool normalize;      /* The inverse is scaled by 1/N. Only if the library `normalizes`. */
    bool will_scale;     /* The library's `scale` will be called with this plan. */
    unsigned directions; /* fft_direction bits. */
} dense_problem;

/* The bytes of one transform's signal or spectrum. */
static inline uint64_t dense_bytes(const dense_problem *problem, bool spectrum)
{
    uint64_t size = problem->f64 ? sizeof(double) : sizeof(float);
    for (int axis = 0; axis + 1 < problem->rank; axis++)
        size *= (uint64_t)problem->lengths[axis];
    uint64_t last = (uint64_t)problem->lengths[problem->rank - 1];
    if (!problem->real)
        return size * 2 * last;
    return size * (spectrum || problem->in_place ? 2 * (last / 2 + 1) : last);
}

/* The start of a library's own plan. */
typedef struct dense_plan {
    gpu_object object;
    size_t table_bytes;
    size_t workspace_bytes[2];
    int passes[2];
} dense_plan;

typedef struct dense_places {
    gpu_location output;
    gpu_location input;
    gpu_location workspace;
} dense_places;

typedef struct fft_library {
    const char *name;
    bool normalizes;
    /* A batch larger than this is run in parts; 0 for no limit. */
    uint64_t max_batch_bytes;

    /* Optional: whether its transform, with nothing around it, takes less time than the native
     * engine's. */
    bool (*outruns_native)(const gpu_device *device, const dense_problem *problem);

    /* GPU_ERR_UNSUPPORTED declines the problem. `out` is released by the caller, also on failure.
     */
    gpu_status (*plan)(gpu_device *device, const dense_problem *problem, dense_plan **out);

    /* The stream is locked and no dry run. Only the inverse of a real plan may spoil its input, and
     * it is given a spectrum that is exactly Hermitian. */
    gpu_status (*execute)(gpu_stream *stream, dense_plan *plan, fft_direction direction,
                          const dense_places *places);

    /* Optional: multiplies `count` real values, of the plan's precision. */
    gpu_status (*scale)(gpu_stream *stream, dense_plan *plan, gpu_location values, uint64_t count,
                        double factor);
} fft_library;

#endif
