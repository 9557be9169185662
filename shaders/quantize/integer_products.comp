// sums[m][n] = the sum over k of left[m][k] * right[n][k], of i8 and exact, for `steps` times STEP
// values of k. A group makes a square of TILE sums on a side, and each thread DOWN by ACROSS.
// SUM_TYPE, LOAD_SUM and STORE_SUM are for the sums in memory, which it adds to if `continues`.

#define DOWN 8
#define ACROSS 4
#define THREADS_ACROSS (TILE / ACROSS)

// By k: the tile's rows of `left`, and then those of `right`. A thread brings in one of them.
shared int staged[STEP][2 * TILE];

void stage_word(uint word, int first, int thread)
{
    UNROLL for (int byte = 0; byte < 4; byte++)
        staged[first + byte][thread] = int(word << (24 - 8 * byte)) >> 24;
}

void main()
{
    int thread = int(local_index());
    int first_down = thread / THREADS_ACROSS * DOWN, first_across = rem(thread, THREADS_ACROSS);
    int64_t top = int64_t(group_id().x) * TILE, leftmost = int64_t(group_id().y) * TILE;
    // Past the edge a thread brings in the last row again, for sums that are not stored.
    int64_t own_row = min(top + thread, params.rows - 1l);
    int64_t own_column = min(leftmost + (thread - TILE), params.columns - 1l);
    gpu_address line = thread < TILE ? params.left + gpu_address(own_row * params.left_pitch)
                                     : params.right + gpu_address(own_column * params.right_pitch);

    int sums[DOWN * ACROSS];
    UNROLL for (int i = 0; i < DOWN * ACROSS; i++)
        sums[i] = 0;
    uvec4 coming = load_u32x4(line, 0ul);
    for (uint done = 1u; done <= params.steps; done++) {
        stage_word(coming.x, 0, thread);
        stage_word(coming.y, 4, thread);
        stage_word(coming.z, 8, thread);
        stage_word(coming.w, 12, thread);
        barrier();
        coming = load_u32x4(line, uint64_t(min(done, params.steps - 1u)));
        for (int k = 0; k < STEP; k++) {
            int of_right[ACROSS];
            UNROLL for (int j = 0; j < ACROSS; j++)
                of_right[j] = staged[k][TILE + first_across + j * THREADS_ACROSS];
            UNROLL for (int i = 0; i < DOWN; i++) {
                int of_left = staged[k][first_down + i];
                UNROLL for (int j = 0; j < ACROSS; j++)
                    sums[i * ACROSS + j] += of_left * of_right[j];
            }
        }
        barrier();
    }

    UNROLL for (int i = 0; i < DOWN * ACROSS; i++) {
        int64_t row = top + (first_down + i / ACROSS);
        int64_t column = leftmost + (first_across + rem(i, ACROSS) * THREADS_ACROSS);
        if (row < params.rows && column < params.columns) {
            uint64_t at = uint64_t(row * params.columns + column);
            SUM_TYPE sum = SUM_TYPE(sums[i]);
            if (params.continues != 0u)
                sum += LOAD_SUM(params.sums, at);
            STORE_SUM(params.sums, at, sum);
        }
    }
}
