/* The planner, for far more processes and problems than can be launched. */
#include "simulation.h"

static bool random_problems(size_t row)
{
    int count = 1 + (int)random_below(ONE_IN(4) ? 40 : 8);
    fft_mpi_params *each = random_problem(count, 14);
    job planned = job_of(each, count);
    int chunks = ONE_IN(3) ? chunks_of(&planned, 1) : 1 + (int)random_below(ONE_IN(4) ? 64 : 12);
    simulate(&planned, FFT_FORWARD, chunks);
    simulate(&planned, FFT_INVERSE, chunks);
    job_free(&planned);
    free(each);
    return true;
}

static void check_workspace(const job *planned, int stride)
{
    int chunks = chunks_of(planned, stride);
    for (int i = 0; i < planned->count; i += stride) {
        const problem *stated = &planned->problems[i];
        local_array signal = local_array_of(&stated->params, false);
        local_array spectrum = local_array_of(&stated->params, true);
        size_t share = MAX(signal.count * gpu_dtype_size(signal.tensor.dtype), spectrum.bytes);
        footprint needs = footprint_of(planned, i, chunks);
        size_t taken = footprint_bytes(&needs) + scratch_allowance(stated);
        /* A handful of elements cannot be cut finely enough. */
        CHECK(taken <= 2 * share || (share && share < KIB),
              "process %d of %d takes %zu bytes for a share of %zu, in %d chunks", i,
              planned->count, taken, share, chunks);
        CHECK(MAX(needs.chunk_bytes[SENT], needs.chunk_bytes[RECEIVED]) <= INT32_MAX,
              "a chunk passes 2^31 bytes");
    }
}

static bool workspace_of_random_problems(size_t row)
{
    int count = 2 + (int)random_below(30);
    fft_mpi_params *each = random_problem(count, 3000);
    bool enough_lines = true;
    for (int axis = 0; axis < each->rank; axis++)
        enough_lines &= each->shape[axis] >= (each->rank == 2 ? 16 * count : 64);
    if (enough_lines) {
        job planned = job_of(each, count);
        check_workspace(&planned, 1);
        job_free(&planned);
    }
    free(each);
    return enough_lines;
}

static const struct {
    int processes, rank;
    int64_t length;
    split signal, spectrum;
    int exchanges, most_peers;
} routes[] = {
    {1, 3, 256, BRICKS, BRICKS, 0, 0},
    {4, 3, 256, ON_FIRST, ON_FIRST, 0, 0},
    {4, 3, 256, ON_FIRST, SLABS, 1, 3},
    {2, 3, 1024, ON_FIRST, ON_LAST, 1, 1}, /* 4 GiB or more between one pair. */
    {8, 2, 32768, SLABS, SLABS_TRANSPOSED, 1, 7},
    {8, 2, 32768, PENCILS, PENCILS, 2, 7},
    {8, 3, 1024, SLABS, SLABS_TRANSPOSED, 1, 7},
    {8, 3, 1024, SLABS, SLABS, 2, 7},
    {8, 3, 1024, PENCILS, PENCILS, 2, 7}, /* By way of slabs. */
    {8, 3, 1024, BRICKS, BRICKS, 3, 7},
    {256, 3, 256, SLABS, SLABS, 2, 255}, /* A plane each. */
    {64, 3, 2048, PENCILS, PENCILS_TRANSPOSED, 2, 7},
    {4096, 3, 4096, PENCILS, PENCILS_TRANSPOSED, 2, 63},
    {4096, 3, 2048, PENCILS, PENCILS, 3, 255},
    {4096, 3, 2048, BRICKS, BRICKS, 4, 255},
};

/* Each also as a real transform, and in place. */
static bool usual_splits(size_t row)
{
    int64_t length = routes[row / 4].length;
    int count = routes[row / 4].processes;
    fft_mpi_params common =
        FFT_MPI_PARAMS(.rank = routes[row / 4].rank, .shape = {length, length, length},
                       .dtype = row & 1 ? GPU_F32 : GPU_C64, .in_place = row & 2);
    fft_mpi_params *each =
        split_among(&common, routes[row / 4].signal, routes[row / 4].spectrum, count);
    job planned = job_of(each, count);
    CHECK(planned.way.count - 1 == routes[row / 4].exchanges, "%d exchanges",
          planned.way.count - 1);
    check_workspace(&planned, count / 16 + 1);

    schedule list;
    OK(make_schedule(&planned.problems[count / 3], &planned.way, FFT_FORWARD, 8, &list));
    for (size_t i = 0; i < ITEM_COUNT(list.chunks, chunk); i++) {
        const chunk *one = &ITEMS(list.chunks, chunk)[i];
        size_t peers = one->messages[SENT].end - one->messages[SENT].first;
        size_t launches = one->steps[SENT].end - one->steps[SENT].first + one->steps[RECEIVED].end -
                          one->steps[RECEIVED].first;
        CHECK(peers <= (size_t)routes[row / 4].most_peers, "%zu peers", peers);
        CHECK(launches <= 24 || routes[row / 4].exchanges > 2, "%zu launches for a chunk",
              launches);
    }
    schedule_free(&list);
    job_free(&planned);
    free(each);
    return true;
}

const test_case schedules_tests[] = {
    TEST(random_problems, 600, NO_DEVICE),
    TEST(random_problems, 100000, NO_DEVICE | SLOW),
    TEST(workspace_of_random_problems, 100, NO_DEVICE),
    TEST(workspace_of_random_problems, 10000, NO_DEVICE | SLOW),
    TEST(usual_splits, 4 * COUNT_OF(routes), NO_DEVICE),
    {0},
};
