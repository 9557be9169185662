// Flash attention and its three gradients, which are all one walk. A group owns some rows and passes
// over one part of the others, a tile at a time:
//
//   scores = own0 x other0'     slopes = own1 x other1'     results += weights x other2
//
//   Pass     Own    own0 other0   own1 other1   other2   Weights
//   output   query  Q    K                      V        P, the softmax of the scores
//   dQ       query  Q    K        dO   V        K        P * (slopes - delta)
//   dV       key    K    Q                      dO       P
//   dK       key    K    Q        V    dO       Q        P * (slopes - delta)
//
// Each product takes a run of panels: slices along its sum that fit the shared memory. A panel is
// fetched while the one before it is multiplied. The own rows stay in registers or in the pool, or
// else come again with each panel.

// As in src/ops/attention/flash_pass.c and src/tiles/engine.h.
const int OF_OWN0 = 0, OF_OWN1 = 1, OF_OTHER0 = 2, OF_OTHER1 = 3, OF_RESULT = 4;
#define IS_CAUSAL ((params.flags & 1u) != 0u)
#define AS_SUMS ((params.flags & 2u) != 0u)
#define IS_ALIGNED ((params.flags & 4u) != 0u)
#define IN_REGISTERS 0
#define IN_POOL 1
#define IN_PANELS 2

#define OTHERS (TEAMS_ACROSS * FRAGS_ACROSS * FRAG_N)
#define RESULT_COLUMNS (TEAMS_ACROSS * RESULT_FRAGS * FRAG_N)
#define SLICE (SLICE_STEPS * FRAG_K)
#define SLICE_CHUNKS (SLICE / CHUNK_VALUES)
#define APPLIED_ROWS (APPLIED_STEPS * FRAG_K)
#define WEIGHT_STEPS (OTHERS / FRAG_K)

#define OTHER_SHARE SHARE_OF(OTHERS, SLICE_CHUNKS)
#define OWN_SHARE (OWN_ROWS == IN_PANELS ? SHARE_OF(TILE_ROWS, SLICE_CHUNKS) : 0)
#define APPLIED_SHARE SHARE_OF(APPLIED_ROWS, RESULT_COLUMNS / CHUNK_VALUES)

// Fragments in registers need indices that the compiler knows.
#if HOLDS_WEIGHTS || OWN_ROWS == IN_REGISTERS
#define EACH_SLICE(count) UNROLL for (int slice = 0; slice < (count); slice++)
#else
#define EACH_SLICE(count) for (int slice = 0; slice < (count); slice++)
#endif

#define PANEL_TILES(stage) \
    Tile of_other = {(stage) * PANEL_CHUNKS, OTHERS, SLICE_CHUNKS, false}; \
    Tile of_own = {(stage) * PANEL_CHUNKS + OWN_SLICE_START, TILE_ROWS, SLICE_CHUNKS, false}; \
    Tile applied = {(stage) * PANEL_CHUNKS, APPLIED_ROWS, RESULT_COLUMNS / CHUNK_VALUES, true};
// MOVE is FETCH or LAND. With two FETCHES each product has registers of its own.
#define SLOT(product) (FETCHES > 1 ? (product) * (OTHER_SHARE + OWN_SHARE) : 0)
#define SCORED(MOVE, product, own, other, first, slice) \
    MOVE(SLOT(product), OTHER_SHARE, of_other, other, BY_CHUNK, first, (slice) * SLICE) \
    MOVE(SLOT(product) + OTHER_SHARE, OWN_SHARE, of_own, own, BY_CHUNK, top, (slice) * SLICE)
#define PANEL_0(MOVE, first, slice) SCORED(MOVE, 0, own0, other0, first, slice)
#define PANEL_1(MOVE, first, slice) SCORED(MOVE, 1, own1, other1, first, slice)
#define PANEL_2(MOVE, first, slice) \
    MOVE(SLOT(SLICES1 != 0 ? 2 : 1), APPLIED_SHARE, applied, \
         other2, BY_CHUNK, (first) + (slice) * APPLIED_ROWS, 0)

// Fetches the panel that comes next, of any product or else of the same one.
#define FETCH_NEXT(count, THIS, NEXT, next_first) \
    { \
        PANEL_TILES(stage) \
        if (slice + 1 < (count)) { \
            THIS(FETCH, at, slice + 1) \
        } else if (FETCHES > 1) { \
            THIS(FETCH, at + OTHERS, 0) \
        } else { \
            NEXT(FETCH, next_first, 0) \
        } \
        END_FETCHES \
    }
// Units that run on are started before that, and other units after.
#define PANELS(count, THIS, NEXT, next_first, multiplying, sums, across) \
    EACH_SLICE(count) { \
        PANEL_TILES(stage) \
        stage = STAGES - 1 - stage; \
        if (STAGES == 1) \
            barrier(); \
        THIS(LAND, at, slice) \
        ARRIVE(0) \
        if (RUNS_ON == 0) FETCH_NEXT(count, THIS, NEXT, next_first) \
        multiplying \
        if (RUNS_ON != 0) FETCH_NEXT(count, THIS, NEXT, next_first) \
        FINISH(sums, across, 0) \
    }

#if OWN_ROWS == IN_REGISTERS
#define SCORE(sums, kept, slices) \
    MULTIPLY_HELD(sums, FRAGS_ACROSS, kept, (slices) * SLICE_STEPS, slice * SLICE_STEPS, of_other, SLICE_STEPS)
#define KEEP(kept, own, start, slices) \
    LEFT kept[FRAGS_DOWN * (slices) * SLICE_STEPS]; \
    { \
        Tile whole = {0, TILE_ROWS, (slices) * SLICE_CHUNKS, false}; \
        COPY_IN(SHARE_OF(TILE_ROWS, (slices) * SLICE_CHUNKS), whole, own, top) \
        END_FETCHES \
        ARRIVE(0) \
        UNROLL for (int f = 0; f < FRAGS_DOWN * (slices) * SLICE_STEPS; f++) \
            load_left(kept[f], whole, row_of_fragment(f / ((slices) * SLICE_STEPS)), rem(f, (slices) * SLICE_STEPS)); \
        barrier(); \
    }
#elif OWN_ROWS == IN_POOL
#define SCORE(sums, kept, slices) MULTIPLY(sums, FRAGS_ACROSS, kept, slice * SLICE_STEPS, of_other, SLICE_STEPS)
#define KEEP(kept, own, start, slices) \
    Tile kept = {start, TILE_ROWS, (slices) * SLICE_CHUNKS, false}; \
    COPY_IN(SHARE_OF(TILE_ROWS, (slices) * SLICE_CHUNKS), kept, own, top)
#else
#define SCORE(sums, kept, slices) MULTIPLY(sums, FRAGS_ACROSS, of_own, 0, of_other, SLICE_STEPS)
#define KEEP(kept, own, start, slices)
#endif

#if HOLDS_WEIGHTS
#define APPLY MULTIPLY_HELD(results, RESULT_FRAGS, weights, WEIGHT_STEPS, slice * APPLIED_STEPS, applied, APPLIED_STEPS)
#else
#define APPLY MULTIPLY(results, RESULT_FRAGS, weights, slice * APPLIED_STEPS, applied, APPLIED_STEPS)
#endif

// Scores are weighed by powers of the base that the hardware has.
#if SUM_f64
#define POWER exp
#define LOWEST (-1.7976931348623157e308lf)
#else
#define POWER rough_exp2
#define LOWEST (-3.402823466e38f)
#endif

// Each matrix has three steps: between batches, heads and rows. The result's columns have one too.
#define MATRIX(which, of_keys, rows, columns) \
    {params.places[which] + gpu_address(int64_t(batch) * params.steps[3 * (which)] + \
                                        int64_t((of_keys) ? head / params.heads_per_key : head) * \
                                            params.steps[3 * (which) + 1]), \
     params.steps[3 * (which) + 2], params.steps[3 * (which) + 3], rows, columns}

#define DOWN (f / FRAGS_ACROSS)
#define OWN_AT (top + row_of_fragment(DOWN) + ROW_AT(e))
#define OTHER_AT (at + column_of_fragment(rem(f, FRAGS_ACROSS)) + COLUMN_AT(e))
// An own row sees the others from one to another. Only a tile at the end, or on the diagonal, has
// scores to hide.
#define FIRST_SEEN(own) (IS_CAUSAL && OWNS_KEYS != 0 ? own : 0)
#define LAST_SEEN(own) (IS_CAUSAL && OWNS_KEYS == 0 ? min(own, end - 1) : end - 1)
#define HIDE(value) \
    if (at < FIRST_SEEN(top + TILE_ROWS - 1) || at + OTHERS - 1 > LAST_SEEN(top)) { \
        FIND_PLACES \
        EACH_SUM(FRAGS_DOWN * FRAGS_ACROSS) { \
            int own = OWN_AT, other = OTHER_AT, lowest = FIRST_SEEN(own), highest = LAST_SEEN(own); \
            SUM score = AT(scores[f], e); \
            AT(scores[f], e) = min(other - lowest, highest - other) < 0 ? value : score; \
        } \
    }

#ifndef SCALES_ALWAYS
#define FILL_ROWS(rows, value) UNROLL for (int s = 0; s < ROW_LENGTH; s++) AT(rows, s) = value;
void scale_rows(INOUT(SUMS) sums, ROWS rows)
{
    UNROLL for (int e = 0; e < SUM_LENGTH; e++)
        AT(sums, e) *= ROW_OF(rows, e);
}
#endif
#define SCALE_RESULTS(rows) \
    UNROLL for (int f = 0; f < FRAGS_DOWN * RESULT_FRAGS; f++) \
        scale_rows(results[f], rows[f / RESULT_FRAGS]);
#define EACH_ROW \
    UNROLL for (int i = 0; i < FRAGS_DOWN; i++) \
        UNROLL for (int s = 0; s < ROW_LENGTH; s++)

uvec4 encoded(uvec4 run)
{
    uvec4 results = uvec4(0u);
    UNROLL for (int i = 0; i < RUN; i++)
        put_bits(results, i, RESULT_BITS, lone(encode_result(sum_in(run, i))));
    return results;
}

void main()
{
    // The rows with the most to see go first.
    uint tiles = uint(params.own_rows + TILE_ROWS - 1) / TILE_ROWS, tile = rem(group_id().x, tiles);
    uint part = group_id().x / tiles, head = group_id().y, batch = group_id().z;
    int top = int(OWNS_KEYS != 0 ? tile : tiles - 1u - tile) * TILE_ROWS;
    int first = int(part * params.part_rows), end = int(min(uint(first) + params.part_rows, uint(params.other_rows)));
    if (IS_CAUSAL && OWNS_KEYS != 0)
        first = max(first, top / OTHERS * OTHERS);
    if (IS_CAUSAL && OWNS_KEYS == 0)
        end = min(end, min(top + TILE_ROWS, params.own_rows));

    Matrix own0 = MATRIX(OF_OWN0, OWNS_KEYS != 0, params.own_rows, params.widths[0]);
    Matrix other0 = MATRIX(OF_OTHER0, OWNS_KEYS == 0, end, params.widths[0]);
    KEEP(kept0, own0, OWN0_START, SLICES0)
#if SLICES1
    Matrix own1 = MATRIX(OF_OWN1, OWNS_KEYS != 0, params.own_rows, params.widths[1]);
    Matrix other1 = MATRIX(OF_OTHER1, OWNS_KEYS == 0, end, params.widths[1]);
    KEEP(kept1, own1, OWN1_START, SLICES1)
#define other2 other0
#else
    Matrix other2 = MATRIX(OF_OTHER1, OWNS_KEYS == 0, end, params.widths[1]);
#endif
    uint64_t sequence = uint64_t(batch) * params.heads + head;
    // POWER(x * unit) is e^x backward, and forward that of a score which is not yet scaled.
    SUM scale = SCALAR(params.scale), unit = SCALAR(params.unit);

    uvec4 coming[SLOT(2) + OTHER_SHARE + OWN_SHARE + APPLIED_SHARE];
    int stage = 0;
    {
        PANEL_TILES(0)
        PANEL_0(FETCH, first, 0)
#if FETCHES > 1 && SLICES1
        PANEL_1(FETCH, first, 0)
#endif
#if FETCHES > 1
        PANEL_2(FETCH, first, 0)
#endif
        END_FETCHES
    }
    SUMS results[FRAGS_DOWN * RESULT_FRAGS];
    CLEAR(results, RESULT_FRAGS)
#if HOLDS_WEIGHTS
    BEGIN_HOLDING
#endif
#if BACKWARD
    // For each query, its log-sum-exp and its delta.
    gpu_address statistics = params.statistics + sequence * params.statistics_pitch * uint(32 / RUN);
#if SUM_f64
#define STATISTICS(query) load_fixed_f64x2(statistics, uint64_t(uint(query)))
#else
#define STATISTICS(query) load_fixed_f32x2(statistics, uint64_t(uint(query)))
#endif
    FIND_PLACES
#if !OWNS_KEYS
    ROWS logs[FRAGS_DOWN], deltas[FRAGS_DOWN];
    EACH_SUM(FRAGS_DOWN) {
        REAL2 pair = STATISTICS(top + row_of_fragment(f) + ROW_AT(e));
        ROW_OF(logs[f], e) = pair.x;
        ROW_OF(deltas[f], e) = pair.y;
    }
#endif
#else
    // Weights are taken against a peak, which is some score of the row that no other is far above.
    ROWS peaks[FRAGS_DOWN], totals[FRAGS_DOWN];
    UNROLL for (int i = 0; i < FRAGS_DOWN; i++) {
        FILL_ROWS(peaks[i], LOWEST)
        FILL_ROWS(totals[i], ZERO)
    }
    // Raising the peaks costs as much as the weights do, so it waits until one would pass 2^8.
    SUM slack = SUM(8) / unit;
#endif

    for (int at = first; at < end; at += OTHERS) {
        SUMS scores[FRAGS_DOWN * FRAGS_ACROSS];
        CLEAR(scores, FRAGS_ACROSS)
#if SLICES1
        SUMS slopes[FRAGS_DOWN * FRAGS_ACROSS];
        CLEAR(slopes, FRAGS_ACROSS)
        PANELS(SLICES0, PANEL_0, PANEL_1, at, SCORE(scores, kept0, SLICES0), scores, FRAGS_ACROSS)
        PANELS(SLICES1, PANEL_1, PANEL_2, at, SCORE(slopes, kept1, SLICES1), slopes, FRAGS_ACROSS)
#else
        PANELS(SLICES0, PANEL_0, PANEL_2, at, SCORE(scores, kept0, SLICES0), scores, FRAGS_ACROSS)
#endif

#if BACKWARD
        EACH_SUM(FRAGS_DOWN * FRAGS_ACROSS) {
#if OWNS_KEYS
            REAL2 pair = STATISTICS(OTHER_AT);
#else
            REAL2 pair = REAL2(ROW_OF(logs[DOWN], e), ROW_OF(deltas[DOWN], e));
#endif
            // Rounded as the log-sum-exp was, so that a huge peak cancels, and never above it.
            SUM power = (AT(scores[f], e) * scale - pair.x) * unit;
            AT(scores[f], e) = POWER(power > ZERO ? ZERO : power);
#if SLICES1
            AT(scores[f], e) *= AT(slopes[f], e) - pair.y;
#endif
        }
        HIDE(ZERO)
#else
#if SCALES_FIRST
        EACH_SUM(FRAGS_DOWN * FRAGS_ACROSS)
            AT(scores[f], e) *= scale;
#endif
        HIDE(-INFINITE)
        ROWS highest[FRAGS_DOWN];
        EACH_ROW
            AT(highest[i], s) = AT(peaks[i], s);
        EACH_SUM(FRAGS_DOWN * FRAGS_ACROSS)
            ROW_OF(highest[DOWN], e) = max(ROW_OF(highest[DOWN], e), AT(scores[f], e));
        SUM rise = ZERO;
        EACH_ROW
            rise = max(rise, AT(highest[i], s) - AT(peaks[i], s));
        ROWS factors[FRAGS_DOWN];
        UNROLL for (int i = 0; i < FRAGS_DOWN; i++)
            FILL_ROWS(factors[i], ONE)
        if (TEAM_ANY(rise > slack)) {
            UNROLL for (int i = 0; i < FRAGS_DOWN; i++)
                fold_rows(highest[i], true);
            EACH_ROW {
                AT(factors[i], s) = POWER((AT(peaks[i], s) - AT(highest[i], s)) * unit);
                AT(totals[i], s) *= AT(factors[i], s);
                AT(peaks[i], s) = AT(highest[i], s);
            }
#ifndef SCALES_ALWAYS
            SCALE_RESULTS(factors)
#endif
        }
#ifdef SCALES_ALWAYS
        SCALE_RESULTS(factors)
#endif
        // Subtracting first leaves a huge peak's own weight exact.
        EACH_SUM(FRAGS_DOWN * FRAGS_ACROSS) {
            AT(scores[f], e) = POWER((AT(scores[f], e) - ROW_OF(peaks[DOWN], e)) * unit);
            ROW_OF(totals[DOWN], e) += AT(scores[f], e);
        }
#endif

#if HOLDS_WEIGHTS
        LEFT weights[FRAGS_DOWN * WEIGHT_STEPS];
        HOLD(weights, scores, FRAGS_DOWN * FRAGS_ACROSS)
#else
        Tile weights = {WEIGHTS_START, TILE_ROWS, OTHERS / CHUNK_VALUES, false};
        UNROLL for (int f = 0; f < FRAGS_DOWN * FRAGS_ACROSS; f++)
            store_as_left(weights, row_of_fragment(DOWN), column_of_fragment(rem(f, FRAGS_ACROSS)), scores[f]);
#endif
        PANELS(WEIGHT_STEPS / APPLIED_STEPS, PANEL_2, PANEL_0, at + OTHERS, APPLY, results, RESULT_FRAGS)
    }

#if BACKWARD
    EACH_SUM(FRAGS_DOWN * RESULT_FRAGS)
        AT(results[f], e) *= SLICES1 != 0 ? scale : ONE;
#else
    UNROLL for (int i = 0; i < FRAGS_DOWN; i++)
        fold_rows(totals[i], false);
    ROWS shares[FRAGS_DOWN];
    EACH_ROW
        AT(shares[i], s) = AT(totals[i], s) == ZERO ? ZERO : ONE / AT(totals[i], s);
    SCALE_RESULTS(shares)
    if (params.statistics != 0ul) {
        uint64_t first_line = (sequence * params.parts + part) * uint(params.own_rows);
        FIND_PLACES
        EACH_SUM(FRAGS_DOWN) {
            int row = top + row_of_fragment(f) + ROW_AT(e);
            SUM peak = ROW_OF(peaks[f], e) * (SCALES_FIRST != 0 ? ONE : scale);
            if (column_of_fragment(0) + COLUMN_AT(e) == 0 && row < params.own_rows)
                store_sum(params.statistics, first_line + uint(row), peak + log(ROW_OF(totals[f], e)));
        }
    }
#endif

    // Parts write their sums as they are, each below the one before.
    Matrix to = MATRIX(OF_RESULT, false, params.own_rows, params.result_columns);
    to.base += gpu_address(int64_t(part) * to.rows * to.row_step);
    EACH_RUN(results, RESULT_FRAGS,
             if (top + row < to.rows && column < to.columns) {
                 if (AS_SUMS)
                     store_u32x4(address_in(to, top + row, column), 0ul, run);
                 else
                     store_run(to, IS_ALIGNED, top + row, column, encoded(run));
             })
}
