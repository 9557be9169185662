#include "mpi_fftw.h"

#include "bench.h"

#include <fftw3-mpi.h>

#define ROUNDS 3

typedef struct fftw_case {
    const test_signal *signal;
    ptrdiff_t shape[3], spectrum_shape[3];
    unsigned flags;
    double planning_seconds;
} fftw_case;

/* FFTW's two precisions differ in their prefix alone. */
#define DEFINE_TIMER(name, X)                                                                      \
    static double name(const fftw_case *it)                                                        \
    {                                                                                              \
        const test_signal *signal = it->signal;                                                    \
        ptrdiff_t unused[4];                                                                       \
        X##_mpi_init();                                                                            \
        X##_set_timelimit(it->planning_seconds);                                                   \
        size_t count = (size_t)X##_mpi_local_size_transposed(signal->rank, it->spectrum_shape,     \
                                                             MPI_COMM_WORLD, unused, unused + 1,   \
                                                             unused + 2, unused + 3);              \
        void *data = X##_alloc_complex(count + 1);                                                 \
        if (!data)                                                                                 \
            fail("the host has no room for FFTW's array");                                         \
        X##_plan plan = signal->real ? X##_mpi_plan_dft_r2c(signal->rank, it->shape, data, data,   \
                                                            MPI_COMM_WORLD, it->flags)             \
                                     : X##_mpi_plan_dft(signal->rank, it->shape, data, data,       \
                                                        MPI_COMM_WORLD, FFTW_FORWARD, it->flags);  \
        if (!plan)                                                                                 \
            fail("FFTW-MPI has no plan");                                                          \
        double timings[ROUNDS];                                                                    \
        for (int round = 0; round < ROUNDS; round++) {                                             \
            fill_samples(data, signal->f64, 0, 2 * count);                                         \
            MPI_Barrier(MPI_COMM_WORLD);                                                           \
            double start = seconds_now();                                                          \
            X##_execute(plan);                                                                     \
            MPI_Barrier(MPI_COMM_WORLD);                                                           \
            timings[round] = seconds_now() - start;                                                \
        }                                                                                          \
        X##_destroy_plan(plan);                                                                    \
        X##_free(data);                                                                            \
        return median(timings, ROUNDS);                                                            \
    }

DEFINE_TIMER(time_single, fftwf)
DEFINE_TIMER(time_double, fftw)

double time_fftw_mpi(const test_signal *signal, bool transposed, double planning_seconds)
{
    fftw_case it = {signal, .flags = FFTW_MEASURE | (transposed ? FFTW_MPI_TRANSPOSED_OUT : 0),
                    .planning_seconds = planning_seconds};
    for (int axis = 0; axis < signal->rank; axis++)
        it.spectrum_shape[axis] = it.shape[axis] = signal->lengths[axis];
    if (signal->real)
        it.spectrum_shape[signal->rank - 1] = it.shape[signal->rank - 1] / 2 + 1;
    return signal->f64 ? time_double(&it) : time_single(&it);
}
