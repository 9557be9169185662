#include "fft/native/filter.h"

#include "fft/native/butterfly.h"

#include <math.h>
#include <string.h>

#define LINE_ALIGNMENT 256

int padded_lengths(int64_t least, bool few, int64_t lengths[MAX_PADDED_LENGTHS])
{
    static const int odd_parts[] = {1, 3, 5, 9, 15, 7, 25, 27, 21, 11, 13, 35, 45, 33, 75, 81, 125};
    int count = 0;
    for (size_t i = 0; i < (few ? 5 : COUNT_OF(odd_parts)); i++) {
        int64_t length = odd_parts[i];
        while (length < least)
            length *= 2;
        if (i == 0 || length < lengths[0])
            lengths[count++] = length;
    }
    return count;
}

int64_t cheapest_length(int64_t least)
{
    int64_t lengths[MAX_PADDED_LENGTHS], best = 0;
    double best_work = INFINITY;
    for (int i = 0, count = padded_lengths(least, false, lengths); i < count; i++) {
        double work = 30;
        for (int64_t rest = lengths[i]; rest > 1; rest /= smallest_factor(rest))
            work += butterfly_work((int)smallest_factor(rest));
        if (work * (double)lengths[i] < best_work) {
            best_work = work * (double)lengths[i];
            best = lengths[i];
        }
    }
    return best;
}

enum {
    AHEAD,
    BEHIND,
    FIRST,
    PERIOD,
    BACKWARD,
    EVEN
};

static void find_tap(writer *out, const layer *self, site *where, bool writing)
{
    (void)writing;
    const int64_t *rule = self->settings;
    const char *point = where->index[self->axis], *zero = index_literal(out, 0);
    const char *lag =
        let(out, out->index, "lag", "%s < %s ? %s : %s - %s", point,
            index_literal(out, rule[AHEAD]), point, point, index_literal(out, self->length));
    const char *tap = let(out, out->index, "tap", "%s %c %s", index_literal(out, rule[FIRST]),
                          rule[BACKWARD] ? '-' : '+', lag);
    if (rule[EVEN])
        line(out, "if (%s < %s) %s = -%s;", tap, zero, tap, tap);
    if (rule[PERIOD])
        line(out, "if (%s < %s) %s += %s;", tap, zero, tap, index_literal(out, rule[PERIOD]));
    where->live = let(out, "bool", "live", "%s",
                      both(out, where->live,
                           phrase(out, "%s > %s && %s >= %s", lag,
                                  index_literal(out, -rule[BEHIND]), tap, zero)));
    site_move(out, where, self->axis, tap, self->length + rule[FIRST] + rule[PERIOD]);
}

layer lag_layer(int axis, const lag_rule *rule)
{
    return (layer){axis, find_tap, .length = rule->length,
                   .settings = {[AHEAD] = rule->ahead,
                                [BEHIND] = rule->behind,
                                [FIRST] = rule->first,
                                [PERIOD] = rule->period,
                                [BACKWARD] = rule->backward,
                                [EVEN] = rule->even}};
}

computed_line line_for_round_trip(const job *work, const partition *cuts, int axis)
{
    computed_line made = {.length = work->shape[axis], .pass_count = cuts->count};
    for (int index = 0; index < cuts->count; index++)
        made.factors[index] = cuts->factors[index][axis];
    return made;
}

computed_line line_for_nested(const pass *work)
{
    int64_t length = work->nest.loops[INNER_LOOP].length;
    return (computed_line){.length = length, .pass_count = 1, .factors = {length}};
}

typedef struct known_line {
    computed_line what;
    size_t offset;
} known_line;

static bool same_line(const computed_line *a, const computed_line *b)
{
    bool same = a->length == b->length && a->layer_count == b->layer_count &&
                memcmp(a->factors, b->factors, sizeof a->factors) == 0;
    for (int i = 0; same && i < a->layer_count; i++) {
        const layer *one = &a->layers[i], *other = &b->layers[i];
        same = one->move == other->move && one->apply == other->apply &&
               one->length == other->length &&
               memcmp(one->settings, other->settings, sizeof one->settings) == 0;
    }
    return same;
}

static array line_array(const builder *build, place where, size_t offset, int axis, int64_t length)
{
    array made = {.place = where, .offset = offset, .dtype = complex_type(&build->device)};
    for (int other = 0; other < MAX_AXES; other++)
        made.extents[other] = other == axis ? length : UNBOUNDED;
    made.strides[axis] = 1;
    return made;
}

static gpu_status add_setup(builder *build, const computed_line *wanted, size_t offset)
{
    job work = empty_job(JOB_UNSORTED);
    work.shape[0] = wanted->length;
    work.axis_mask = wanted->pass_count > 0;
    work.ports[SOURCE].memory = line_array(build, PLACE_NONE, 0, 0, UNBOUNDED);
    work.ports[TARGET].memory = dense_array(PLACE_COMPUTED, complex_type(&build->device),
                                            work.shape, &work.ports[SOURCE].memory);
    work.ports[TARGET].memory.offset = offset;
    for (int i = 0; i < wanted->layer_count; i++)
        port_add(&work.ports[SOURCE], wanted->layers[i]);
    port_add(&work.ports[TARGET], scale_layer);
    work.scale = wanted->pass_count ? 1 / (double)wanted->length : 1;

    partition cuts = {.count = MAX(wanted->pass_count, 1)};
    for (int index = 0; index < cuts.count; index++)
        for (int axis = 0; axis < MAX_AXES; axis++)
            cuts.factors[index][axis] =
                axis == 0 && wanted->pass_count ? wanted->factors[index] : 1;
    /* The setup runs once, so what counts is that its code is short. */
    int points = build->device.style.points;
    build->device.style.points = FEW_POINTS;
    gpu_status status = add_job(build, &build->setup, &work, &cuts);
    build->device.style.points = points;
    return status;
}

gpu_status compute_line(builder *build, const computed_line *wanted, int axis, array *out)
{
    const known_line *known = (const known_line *)build->computed.data;
    for (size_t i = 0; i < build->computed.size / sizeof *known; i++) {
        if (same_line(&known[i].what, wanted)) {
            *out = line_array(build, PLACE_COMPUTED, known[i].offset, axis, wanted->length);
            return GPU_OK;
        }
    }
    known_line added = {*wanted, build->computed_bytes};
    build->computed_bytes +=
        round_up((uint64_t)wanted->length * (uint64_t)build->device.value_bytes, LINE_ALIGNMENT);
    bytes_add(&build->computed, &added, sizeof added);
    GPU_TRY(bytes_check(&build->computed));
    *out = line_array(build, PLACE_COMPUTED, added.offset, axis, wanted->length);
    return add_setup(build, wanted, added.offset);
}
