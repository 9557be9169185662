// Reflecting columns that a group holds in its registers from the first reflector to the last.
//
// A team of TEAM neighbouring threads has COLUMNS columns, and each of its members ROWS elements of
// each. Both are dealt out in turn, so that all threads have work as the factored corner grows.
// Elements past the matrix's edges are zeros. A vector reaches the teams through shared memory.

#define TEAMS (int(GROUP_THREADS) / TEAM)
#define HELD_ROWS (TEAM * ROWS)
#define ROW_OF(r) ((r) * TEAM + member)
#define COLUMN_OF(c) ((c) * TEAMS + team)
#define HELD(r, c) held[(c) * ROWS + (r)]

// The odd pitch spreads a row of the staged vectors over the banks.
#define PITCH (HELD_ROWS + 1)
shared VALUE staged_vectors[STAGED * PITCH];
shared VALUE staged_taus[STAGED];

// Each member hears from the one whose number differs from its own in the bits of `gap`. All the
// threads that trade_together() with one another must make these calls.
#if SUBGROUP_LANES >= TEAM
int own_thread() { return int(subgroup_index() * uint(SUBGROUP_LANES) + subgroup_lane()); }
bool trade_together(int thread, int other)
{
    return thread / int(SUBGROUP_LANES) == other / int(SUBGROUP_LANES);
}
uint traded_word(uint word, int gap) { return subgroup_shuffle(word, subgroup_lane() ^ uint(gap)); }
REAL traded_real(REAL x, int gap)
{
#if REAL_BITS == 64
    uint low = traded_word(uint(f64_bits(x)), gap), high = traded_word(uint(f64_bits(x) >> 32), gap);
    return f64_from_bits(JOIN(low, high));
#else
    return f32_from_bits(traded_word(f32_bits(x), gap));
#endif
}
VALUE traded(VALUE x, int gap)
{
#if IS_COMPLEX
    REAL real_part = traded_real(x.x, gap), imaginary_part = traded_real(x.y, gap);
    return VALUE(real_part, imaginary_part);
#else
    return traded_real(x, gap);
#endif
}
#else
shared uint posted_words[GROUP_THREADS];
shared VALUE posted_values[GROUP_THREADS];

int own_thread() { return int(local_index()); }
bool trade_together(int thread, int other) { return true; }
#define DEFINE_TRADE(name, T, posted) \
    T name(T x, int gap) \
    { \
        barrier(); \
        posted[own_thread()] = x; \
        barrier(); \
        return posted[own_thread() ^ gap]; \
    }
DEFINE_TRADE(traded_word, uint, posted_words)
DEFINE_TRADE(traded, VALUE, posted_values)
REAL traded_real(REAL x, int gap) { return real_of(traded(value_of(x, ZERO), gap)); }
#endif

#define FOR_GAPS UNROLL for (int level = 0; level < TEAM_BITS; level++)
#define GAP (1 << level)

// Registers need indices that are known when compiling, so these have constant bounds.
#define FOR_ROWS_FROM(first) UNROLL for (int r = 0; r < ROWS; r++) if (r >= (first))
#define FOR_COLUMNS_FROM(first) UNROLL for (int c = 0; c < COLUMNS; c++) if (c >= (first))

// Declares a thread's place and its elements, for a group whose first column is `start`.
#define HOLD(start) \
    int thread = own_thread(), team = thread / TEAM, member = thread & (TEAM - 1); \
    INDEX first_column = start; \
    int rows = int(result_length1); \
    int columns = int(min(result_length2 - first_column, INDEX(TEAMS * COLUMNS))); \
    VALUE held[COLUMNS * ROWS];
#define IS_INSIDE (ROW_OF(r) < rows && COLUMN_OF(c) < columns)

// Past an edge it loads the last element again, which keeps branches from between the loads.
#define LOAD_COLUMNS \
    FOR_COLUMNS_FROM(0) FOR_ROWS_FROM(0) { \
        VALUE loaded = source_at(matrix, min(ROW_OF(r), rows - 1), \
                                 first_column + min(COLUMN_OF(c), columns - 1)); \
        HELD(r, c) = IS_INSIDE ? loaded : NOTHING; \
    }
#define STORE_COLUMNS \
    FOR_COLUMNS_FROM(0) FOR_ROWS_FROM(0) if (IS_INSIDE) { \
        result_put(matrix, ROW_OF(r), first_column + COLUMN_OF(c), HELD(r, c)); \
    }

// Applies the staged reflector at `place` to a thread's columns from `first_c` on that are WANTED.
// Its vector is zero before `first_r`.
#define REFLECT(place, first_r, first_c, WANTED) \
    { \
        VALUE own[ROWS], along[COLUMNS], minus_tau = -staged_taus[place]; \
        FOR_ROWS_FROM(first_r) own[r] = staged_vectors[(place) * PITCH + ROW_OF(r)]; \
        FOR_COLUMNS_FROM(first_c) { \
            along[c] = NOTHING; \
            FOR_ROWS_FROM(first_r) along[c] = plus_product(along[c], conjugate(own[r]), HELD(r, c)); \
        } \
        FOR_GAPS FOR_COLUMNS_FROM(first_c) along[c] = along[c] + traded(along[c], GAP); \
        FOR_COLUMNS_FROM(first_c) if (WANTED) { \
            VALUE amount = times(minus_tau, along[c]); \
            FOR_ROWS_FROM(first_r) HELD(r, c) = plus_product(HELD(r, c), own[r], amount); \
        } \
    }

// A turn of the outer loop factors one column of each team, and leaves out the registers of the
// rows and columns that earlier turns finished. The two places of the stage alternate, so a column
// needs one barrier: a place is written again only after the barrier of the column between.
KERNEL(factor_held)
{
    INDEX matrix = INDEX(group_id().x);
    HOLD(INDEX(0))
    LOAD_COLUMNS
    UNROLL for (int turn = 0; turn < COLUMNS; turn++) {
        int first_r = turn * TEAMS / TEAM, end = min((turn + 1) * TEAMS, HELD_ROWS);
        for (int k = turn * TEAMS; k < end && k < int(tau_length1); k++) {
            int owner = k - turn * TEAMS, place = k & 1;
// The first test is settled when compiling, and true of most rows.
#define IS_TAIL (r * TEAM >= end || ROW_OF(r) > k)
#define IS_HEAD (r * TEAM < end && ROW_OF(r) == k)
            if (trade_together(thread, owner * TEAM)) {
                VALUE head = NOTHING, tail[ROWS];
                uint size = 0u;
                FOR_ROWS_FROM(first_r) {
                    head = IS_HEAD ? HELD(r, turn) : head;
                    tail[r] = IS_TAIL ? HELD(r, turn) : NOTHING;
                    size = max(size, size_of(tail[r]));
                }
                head = traded(head, member ^ (k & (TEAM - 1)));
                FOR_GAPS size = max(size, traded_word(size, GAP));

                REAL scale = column_scale(head, size), squares = ZERO;
                FOR_ROWS_FROM(first_r) {
                    tail[r] = tail[r] * scale;
                    squares = plus_square(squares, tail[r]);
                }
                FOR_GAPS squares = squares + traded_real(squares, GAP);

                if (team == owner) {
                    reflector made = make_reflector(head, size, squares);
                    FOR_ROWS_FROM(first_r) {
                        VALUE element = times(tail[r], made.factor);
                        HELD(r, turn) = IS_TAIL ? element : IS_HEAD ? made.diagonal : HELD(r, turn);
                        staged_vectors[place * PITCH + ROW_OF(r)] =
                            IS_TAIL ? element : IS_HEAD ? UNITY : NOTHING;
                    }
                    if (member == 0) {
                        staged_taus[place] = conjugate(made.tau);
                        tau_put(matrix, k, made.tau);
                    }
                }
            }
            barrier();
            if (!is_zero(staged_taus[place]))
                REFLECT(place, first_r, turn, c > turn || team > owner)
        }
    }
    STORE_COLUMNS
}

KERNEL(reflect_held)
{
    INDEX matrix = INDEX(group_id().y);
    HOLD(INDEX(group_id().x) * (TEAMS * COLUMNS))
    if (is_of_identity != 0) {
        FOR_COLUMNS_FROM(0) FOR_ROWS_FROM(0)
            HELD(r, c) = INDEX(ROW_OF(r)) == first_column + COLUMN_OF(c) ? UNITY : NOTHING;
    } else {
        LOAD_COLUMNS
    }
    int count = int(tau_length1);
#define REFLECTOR_AT(step) (ascends != 0 ? min(step, count - 1) : max(count - 1 - (step), 0))
    for (int done = 0; done < count; done += STAGED) {
        barrier();
        for (int item = thread; item < STAGED * HELD_ROWS; item += int(GROUP_THREADS)) {
            // Neighbouring threads load neighbouring elements.
            int place = lies_by_rows != 0 ? rem(item, STAGED) : item / HELD_ROWS;
            int row = lies_by_rows != 0 ? item / STAGED : rem(item, HELD_ROWS);
            int k = REFLECTOR_AT(done + place);
            VALUE stored = vectors_at(matrix, min(row, rows - 1), k);
            stored = row < rows ? conjugate_if(conjugates_vectors != 0, stored) : NOTHING;
            staged_vectors[place * PITCH + row] = vector_element(stored, INDEX(row), INDEX(k));
        }
        if (thread < STAGED)
            staged_taus[thread] =
                conjugate_if(conjugates_tau != 0, tau_at(matrix, REFLECTOR_AT(done + thread)));
        barrier();
        for (int place = 0; place < min(STAGED, count - done); place++)
            if (!is_zero(staged_taus[place]))
                REFLECT(place, 0, 0, true)
    }
    STORE_COLUMNS
}
