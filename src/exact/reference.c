/* The evidence pipeline in plain C: one cell after another, just as docs/exact.md states it. Stages
 * are hashed as they are made, so only the candidates and a total for each window are kept. */
#include "core/bytes.h"
#include "exact/evidence.h"

#include <stdlib.h>
#include <string.h>

#define U GPU_EVIDENCE_UNIT
#define HISTORY 6

/* An entity's latest windows, with the present one first. Before window 0 all is zero. */
typedef struct history {
    int32_t norm[HISTORY], drift[HISTORY], slew[HISTORY];
    uint32_t consensus[HISTORY];
} history;

typedef struct walk {
    const contract *terms;
    digester digesters[GPU_EVIDENCE_STAGES];
    uint32_t *totals; /* At w + 1, the consensus of window w over all entities. */
    bytes candidates;
    gpu_evidence_candidate run; /* It is open if it has an end. */
} walk;

static int32_t saturated(int64_t value)
{
    return (int32_t)MAX(MIN(value, INT32_MAX), INT32_MIN);
}

static int32_t plus(int32_t a, int32_t b)
{
    return saturated((int64_t)a + b);
}

static int32_t minus(int32_t a, int32_t b)
{
    return saturated((int64_t)a - b);
}

static int32_t size_of(int32_t a)
{
    return saturated(llabs(a));
}

static int32_t times(int32_t a, int32_t b)
{
    int64_t product = (int64_t)a * b;
    int64_t quotient = product / U - (product % U < 0), rest = product - quotient * U;
    return saturated(quotient + (rest > U / 2 || (rest == U / 2 && quotient % 2)));
}

static bool oscillates(const int32_t slew[HISTORY])
{
    int flips = 0, last_sign = 0;
    for (int i = 0; i < 6; i++) {
        int sign = (slew[i] > 0) - (slew[i] < 0);
        flips += sign * last_sign < 0;
        last_sign = sign ? sign : last_sign;
    }
    return flips >= 3;
}

static bool is_plateau(const history *past)
{
    for (int i = 0; i < 3; i++)
        if (past->norm[i] < 5 * U || size_of(past->slew[i]) > U)
            return false;
    return true;
}

static int32_t spread_of(const int32_t norm[HISTORY])
{
    int32_t least = norm[0], most = norm[0];
    for (int i = 1; i < 5; i++) {
        least = MIN(least, norm[i]);
        most = MAX(most, norm[i]);
    }
    return minus(most, least);
}

static uint32_t when(bool holds, gpu_witness bit)
{
    return holds ? bit : 0;
}

static uint32_t witnesses(const history *past, uint32_t window, int32_t a, int32_t b)
{
    const int32_t *n = past->norm, *d = past->drift;
    int32_t slew_size = size_of(past->slew[0]);
    uint32_t mask =
        when(n[0] > 10 * U, GPU_WITNESS_SPIKE) | when(d[0] > 5 * U, GPU_WITNESS_SUSTAINED) |
        when(window >= 3 && d[3] < d[2] && d[2] < d[1] && d[1] < d[0], GPU_WITNESS_RAMP) |
        when(slew_size > 20 * U, GPU_WITNESS_SHOCK) |
        when(window >= 2 && is_plateau(past), GPU_WITNESS_PLATEAU) |
        when(window >= 5 && oscillates(past->slew), GPU_WITNESS_OSCILLATION) |
        when(window >= 1 && n[1] < 2 * U && n[0] > 4 * U, GPU_WITNESS_BAND_EXIT) |
        when(b > U / 4, GPU_WITNESS_BURST) | when(a > 5 * U && b > U / 16, GPU_WITNESS_COUPLING) |
        when(d[0] > 0 && d[0] <= (n[0] - 1) / 4, GPU_WITNESS_OUTLIER) |
        when(n[0] > 10 * U && b > 0, GPU_WITNESS_FAULT_SPIKE) |
        when(d[0] > 3 * U && b > 0, GPU_WITNESS_PRECURSOR) |
        when(window >= 4 && spread_of(n) > 30 * U, GPU_WITNESS_SPREAD) |
        when(window >= 1 && d[0] < d[1] && n[0] > 5 * U, GPU_WITNESS_RECOVERY) |
        when(window >= 1 && n[1] <= U && n[0] > 10 * U, GPU_WITNESS_TRANSIENT);
    return mask | when(!mask && n[0] <= U && d[0] <= U && slew_size <= U, GPU_WITNESS_CLEAN);
}

static uint32_t count_bits(uint32_t mask)
{
    uint32_t count = 0;
    for (; mask; mask &= mask - 1)
        count++;
    return count;
}

static void advance(history *past, uint32_t window, int32_t norm, int32_t alpha)
{
    for (int i = HISTORY - 1; i > 0; i--) {
        past->norm[i] = past->norm[i - 1];
        past->drift[i] = past->drift[i - 1];
        past->slew[i] = past->slew[i - 1];
        past->consensus[i] = past->consensus[i - 1];
    }
    past->norm[0] = norm;
    past->drift[0] = plus(past->drift[1], times(alpha, minus(norm, past->drift[1])));
    past->slew[0] = window ? minus(norm, past->norm[1]) : 0;
}

static void close_run(walk *state)
{
    if (state->run.end)
        bytes_add(&state->candidates, &state->run, sizeof state->run);
    state->run = (gpu_evidence_candidate){0};
}

static void extend_run(gpu_evidence_candidate *run, const history *past, uint32_t window,
                       uint32_t mask, uint32_t trailing)
{
    run->start = run->end ? run->start : window;
    run->end = window + 1;
    run->mask |= mask;
    run->norm = MAX(run->norm, past->norm[0]);
    run->drift = MAX(run->drift, past->drift[0]);
    run->slew = MAX(run->slew, size_of(past->slew[0]));
    run->consensus = MAX(run->consensus, past->consensus[0]);
    run->trailing = MAX(run->trailing, trailing);
    run->own += past->consensus[0];
}

#define EMIT(state, stage, type, ...)                                                              \
    digester_add(&(state)->digesters[stage], (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))

static void walk_entity(walk *state, uint32_t entity, const gpu_evidence_cell *cells)
{
    const contract *terms = state->terms;
    history past = {0};
    for (uint32_t window = 0; window < terms->windows; window++) {
        int32_t a = minus(cells[window].level, terms->level_baseline);
        int32_t b = minus(cells[window].fault_rate, terms->fault_baseline);
        advance(&past, window, plus(size_of(a), size_of(b)), terms->alpha);
        uint32_t mask = witnesses(&past, window, a, b), trailing = 0;
        past.consensus[0] = count_bits(mask);
        for (int i = 0; i < 5; i++)
            trailing += past.consensus[i];
        state->totals[window + 1] += past.consensus[0];

        EMIT(state, STAGE_RESIDUAL, int32_t, a, b);
        EMIT(state, STAGE_SIGN, int32_t, past.norm[0], past.drift[0], past.slew[0]);
        EMIT(state, STAGE_WITNESS, uint32_t, mask);
        EMIT(state, STAGE_CONSENSUS, uint32_t, past.consensus[0], trailing);
        if (past.consensus[0] >= 2 || past.norm[0] >= 3 * U) {
            state->run.entity = entity;
            extend_run(&state->run, &past, window, mask, trailing);
        } else {
            close_run(state);
        }
    }
    close_run(state);
}

static gpu_status run(walk *state, const gpu_evidence_cell *cells, gpu_evidence **out)
{
    const contract *terms = state->terms;
    for (stage_id each = STAGE_INPUT; each <= STAGE_CONSENSUS; each++)
        digester_start(&state->digesters[each], sha256_plain, stage_size(terms, each, 0));
    digester_add(&state->digesters[STAGE_INPUT], cells, stage_size(terms, STAGE_INPUT, 0));
    for (uint32_t entity = 0; entity < terms->entities; entity++)
        walk_entity(state, entity, cells + (size_t)entity * terms->windows);
    GPU_TRY(bytes_check(&state->candidates));

    const gpu_evidence_candidate *found = (const void *)state->candidates.data;
    size_t count = state->candidates.size / sizeof *found;
    GPU_TRY(evidence_create(terms, count, out));
    gpu_evidence *evidence = *out;
    for (uint32_t window = 0; window < terms->windows; window++)
        state->totals[window + 1] += state->totals[window];
    for (size_t i = 0; i < count; i++) {
        evidence->candidates[i] = found[i];
        evidence->candidates[i].all = state->totals[found[i].end] - state->totals[found[i].start];
    }
    evidence_judge(evidence, 0, count);

    for (stage_id each = STAGE_INPUT; each <= STAGE_CONSENSUS; each++)
        digester_finish(&state->digesters[each], evidence->digests.stages[each]);
    digest_bytes(sha256_plain, evidence->digests.stages[STAGE_CANDIDATES], evidence->candidates,
                 stage_size(terms, STAGE_CANDIDATES, count));
    digest_bytes(sha256_plain, evidence->digests.stages[STAGE_VERDICTS], evidence->verdicts,
                 stage_size(terms, STAGE_VERDICTS, count));
    evidence_seal(evidence, sha256_plain);
    return GPU_OK;
}

gpu_status gpu_evidence_reference(const gpu_evidence_params *params, const gpu_evidence_cell *cells,
                                  gpu_evidence **out)
{
    REQUIRE(out);
    *out = NULL;
    REQUIRE(params);
    contract *terms;
    GPU_TRY(contract_create(params, &terms));
    walk state = {.terms = terms, .totals = calloc(terms->windows + 1, sizeof *state.totals)};
    gpu_status status = !cells         ? gpu_fail(GPU_ERR_INVALID, "%s: cells is NULL", __func__)
                        : state.totals ? run(&state, cells, out)
                                       : fail_host_memory();
    bytes_free(&state.candidates);
    free(state.totals);
    free(terms);
    return status;
}
