/* The helpers that choose boxes. */
#include "problems.h"

#include <fftw3-mpi.h>

static void check_range(const fft_mpi_box *ours, int axis, ptrdiff_t start, ptrdiff_t length)
{
    CHECK(ours->shape[axis] == length && ours->start[axis] == start,
          "FFTW-MPI has %td from %td on axis %d, and not %d from %d", length, start, axis,
          (int)ours->shape[axis], (int)ours->start[axis]);
}

static bool slabs_are_fftws(size_t row)
{
    fft_mpi_params params =
        FFT_MPI_PARAMS(.rank = 2 + (int)(row % 2), .dtype = row / 2 % 2 ? GPU_F32 : GPU_C64);
    ptrdiff_t shape[FFT_MPI_MAX_RANK], rows, first_row, columns, first_column;
    for (int axis = 0; axis < params.rank; axis++)
        shape[axis] = params.shape[axis] = 2 + (int64_t)random_below(30);
    if (signal_is_real(&params))
        shape[params.rank - 1] = shape[params.rank - 1] / 2 + 1;
    fftw_mpi_init();
    fftw_mpi_local_size_transposed(params.rank, shape, MPI_COMM_WORLD, &rows, &first_row, &columns,
                                   &first_column);
    OK(fft_mpi_slabs(MPI_COMM_WORLD, false, &params));
    check_range(&params.signal, 0, first_row, rows);
    check_range(&params.spectrum, 0, first_row, rows);
    OK(fft_mpi_slabs(MPI_COMM_WORLD, true, &params));
    check_range(&params.spectrum, 1, first_column, columns);
    return true;
}

static bool pencils_are_balanced(size_t row)
{
    static const int rows_of[] = {[1] = 1, [2] = 2, [3] = 3, [4] = 2, [6] = 3, [8] = 4};
    if ((size_t)processes >= COUNT_OF(rows_of) || !rows_of[processes])
        return false;
    int rows = rows_of[processes], columns = processes / rows;
    fft_mpi_params params = FFT_MPI_PARAMS(.rank = 3, .shape = {13, 11, 16}, .dtype = GPU_F32);
    OK(fft_mpi_pencils(MPI_COMM_WORLD, true, &params));
    const struct {
        int64_t length, whole, shares;
    } axes[] = {{params.signal.shape[0], 13, rows},   {params.signal.shape[1], 11, columns},
                {params.signal.shape[2], 16, 1},      {params.spectrum.shape[0], 13, 1},
                {params.spectrum.shape[1], 11, rows}, {params.spectrum.shape[2], 9, columns}};
    for (size_t i = 0; i < COUNT_OF(axes); i++)
        CHECK(llabs(axes[i].length * axes[i].shares - axes[i].whole) < axes[i].shares,
              "length %zu is %d", i, (int)axes[i].length);

    /* The squarest grid would leave some empty. */
    for (int thin = 0; thin < 2; thin++) {
        params = (fft_mpi_params)FFT_MPI_PARAMS(.rank = 3, .shape = {8, 8, 8});
        params.shape[thin] = 1;
        OK(fft_mpi_pencils(MPI_COMM_WORLD, false, &params));
        CHECK(params.signal.shape[thin] == 1, "a box is empty");
    }
    return true;
}

static bool bad_arguments(size_t row)
{
    fft_mpi_params params = FFT_MPI_PARAMS(.rank = 4);
    REFUSED(fft_mpi_slabs(MPI_COMM_WORLD, false, &params), GPU_ERR_INVALID, "2 or 3");
    REFUSED(fft_mpi_slabs(MPI_COMM_NULL, false, &params), GPU_ERR_INVALID, "MPI_COMM_NULL");
    REFUSED(fft_mpi_pencils(MPI_COMM_WORLD, false, NULL), GPU_ERR_INVALID, "params is NULL");
    params.struct_size = offsetof(fft_mpi_params, spectrum);
    REFUSED(fft_mpi_pencils(MPI_COMM_WORLD, false, &params), GPU_ERR_INVALID, "struct_size");
    return true;
}

const test_case splits_tests[] = {
    TEST(slabs_are_fftws, 40),
    TEST(pencils_are_balanced, 0),
    TEST(bad_arguments, 0),
    {0},
};
