// The portable engine: a team is one thread, which multiplies squares of RUN values on a side.
// products.glsl says what an engine defines.

LARGE_SHARED(uvec4, pool, POOL_CHUNKS);

#define SUM_LENGTH (RUN * RUN)
#define ROW_LENGTH RUN
struct Square {
    SUM at[SUM_LENGTH];
    COPY_BY_MEMBER
};
struct Side {
    SUM at[ROW_LENGTH];
    COPY_BY_MEMBER
};
#define LEFT Square
#define RIGHT Square
#define SUMS Square
#define ROWS Side
#define AT(fragment, e) fragment.at[e]
#define ROW_OF(rows, e) rows.at[(e) / RUN]
#define FIND_PLACES
#define ROW_AT(e) ((e) / RUN)
#define COLUMN_AT(e) rem(e, RUN)
#define TEAM_ANY(vote) true

// Two neighbours share a column, and four a pair of rows, which halves what their loads cost.
int team_across() { return int(rem(local_index() / 2u, uint(TEAMS_ACROSS))); }
int team_down() { return int(local_index() / uint(2 * TEAMS_ACROSS) * 2u + (local_index() & 1u)); }

// Each square's rows start one chunk later, so that neighbours' squares are in other banks.
int place(Tile tile, int row, int chunk) { return tile.start + row * tile.chunks + int(uint(row) / uint(RUN)) + chunk; }

void load_left(INOUT(LEFT) square, Tile tile, int line, int step)
{
    int first = tile.is_transposed ? place(tile, step * RUN, int(uint(line) / uint(RUN))) : place(tile, line, step);
#if SUM_f64
    // From loops of two turns, NVIDIA's Vulkan compiler leaves the square out of its registers.
    uvec4 upper = pool[first], lower = pool[first + tile.chunks];
    square.at[0] = sum_in(upper, 0);
    square.at[1] = tile.is_transposed ? sum_in(lower, 0) : sum_in(upper, 1);
    square.at[2] = tile.is_transposed ? sum_in(upper, 1) : sum_in(lower, 0);
    square.at[3] = sum_in(lower, 1);
#else
    UNROLL for (int i = 0; i < RUN; i++) {
        uvec4 chunk = pool[first + i * tile.chunks];
        UNROLL for (int j = 0; j < RUN; j++) {
            if (tile.is_transposed)
                square.at[j * RUN + i] = sum_in(chunk, j);
            else
                square.at[i * RUN + j] = sum_in(chunk, j);
        }
    }
#endif
}
#define load_right load_left

#if UNIT_bit
#define ADD_PRODUCT(a, b, sum) (sum + int(bit_count(uint(a ^ b))))
#elif SUM_i32
#define ADD_PRODUCT(a, b, sum) (sum + a * b)
#else
#define ADD_PRODUCT fma
#endif

void multiply(INOUT(SUMS) sums, LEFT left, RIGHT right)
{
    UNROLL for (int k = 0; k < RUN; k++)
        UNROLL for (int e = 0; e < SUM_LENGTH; e++)
            sums.at[e] = ADD_PRODUCT(left.at[ROW_AT(e) * RUN + k], right.at[COLUMN_AT(e) * RUN + k], sums.at[e]);
}

void store_sums(Tile tile, int row, int column, SUMS sums)
{
    UNROLL for (int i = 0; i < RUN; i++) {
        uvec4 run = uvec4(0u);
        UNROLL for (int j = 0; j < RUN; j++)
            put_sum(run, j, sums.at[i * RUN + j]);
        pool[place(tile, row + i, int(uint(column) / uint(RUN)))] = run;
    }
}
#define store_as_left store_sums

#ifdef FOLD_START
void fold_rows(INOUT(ROWS) rows, bool by_maximum)
{
    int first = FOLD_START + team_down() * TEAMS_ACROSS;
    uvec4 own = uvec4(0u);
    UNROLL for (int i = 0; i < RUN; i++)
        put_sum(own, i, rows.at[i]);
    barrier();
    pool[first + team_across()] = own;
    barrier();
    UNROLL_ON_GPU for (int team = 0; team < TEAMS_ACROSS; team++) {
        UNROLL for (int i = 0; i < RUN; i++) {
            SUM other = sum_in(pool[first + team], i);
            rows.at[i] = team == 0 ? other : by_maximum ? max(rows.at[i], other) : rows.at[i] + other;
        }
    }
}
#endif
