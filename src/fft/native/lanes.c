#include "fft/native/lanes.h"

#include <inttypes.h>

#define TURN_GROUPS 32

const char *const port_names[PORT_COUNT] = {"source", "target", "spectrum"};

static bool is_outer(const pass *work, const loop *one)
{
    return one->axis >= 0 && one->axis == work->outer_axis;
}

static uint64_t count_tiles(const loop *one, int64_t length)
{
    return ceil_div((uint64_t)length, (uint64_t)one->width);
}

/* Whether a tile may reach past the end of the loop. */
static bool is_ragged(const pass *work, const loop *one)
{
    return one->width > 1 && (is_outer(work, one) || one->length % one->width);
}

static bool has_start(const pass *work, const loop *one)
{
    return is_outer(work, one) || one->width < one->length;
}

uint64_t count_groups(const pass *work, int64_t outer_length)
{
    uint64_t groups = 1;
    for (int i = 0; i < work->nest.count; i++) {
        const loop *one = &work->nest.loops[i];
        groups *= count_tiles(one, is_outer(work, one) ? outer_length : one->length);
    }
    return groups;
}

/* Neighbouring groups take neighbouring memory, but the outer loop is the slowest. Where the batch
 * shares tables that are too large to stay cached, it takes turns after a few groups instead. */
static void write_group(writer *out, const pass *work)
{
    uint64_t inner = count_groups(work, 1), run = MIN(inner & (0 - inner), TURN_GROUPS);
    line(out, "uint group = group_id().x;");
    for (int i = 0; i < work->nest.count && work->has_large_tables && run < inner; i++) {
        const loop *one = &work->nest.loops[i];
        if (!is_outer(work, one))
            continue;
        line(out, "uint turns = uint((params.count - 1l) / %dl) + 1u, turn = group / %" PRIu64 "u;",
             one->width, run);
        line(out,
             "group = rem(turn, turns) * %" PRIu64 "u + turn / turns * %" PRIu64
             "u + rem(group, %" PRIu64 "u);",
             inner, run, run);
    }
}

static void write_starts(writer *out, const pass *work)
{
    int order[MAX_LOOPS];
    order_loops(&work->nest, work->reversed ? TARGET : SOURCE, order);
    uint64_t divisor = 1;
    for (int step = 0; step < 2 * work->nest.count; step++) {
        int i = order[step % work->nest.count];
        const loop *one = &work->nest.loops[i];
        bool outer = is_outer(work, one);
        if (outer != (step >= work->nest.count) || !has_start(work, one))
            continue;
        const char *count = divisor > 1 ? phrase(out, "group / %" PRIu64 "u", divisor) : "group";
        if (!outer)
            count = phrase(out, "rem(%s, %" PRIu64 "u)", count, count_tiles(one, one->length));
        line(out, "%s start%d = %s(%s) * %s;", out->index, i, out->index, count,
             index_literal(out, one->width));
        if (is_ragged(work, one))
            line(out, "int last%d = int(min(%s - start%d, %s)) - 1;", i,
                 outer ? phrase(out, "%s(params.count)", out->index)
                       : index_literal(out, one->length),
                 i, index_literal(out, one->width));
        divisor *= count_tiles(one, one->length);
    }
}

/* The site of the first element of this part of the batch. */
static void write_first_site(writer *out, const pass *work, port_index end)
{
    const char *name = port_names[end];
    line(out, "fft_site %s_site;", name);
    for (int axis = 0; axis < GPU_MAX_RANK; axis++)
        line(out, "%s_site.index[%d] = %s;", name, axis,
             axis == work->outer_axis ? "params.first" : "0l");
    line(out, "%s_site.element = params.first * %" PRId64 "l;", name,
         work->outer_axis < 0 ? 0 : work->ports[end].memory.strides[work->outer_axis]);
    line(out, "%s_site.data = params.%s;", name, name);
    line(out, "%s_site.imag = params.%s_imag;", name, name);
    for (int i = 0; i < FFT_USER_BUFFERS; i++)
        line(out, "%s_site.user[%d] = params.user[%d];", name, i, i);
}

void write_origins(writer *out, const pass *work)
{
    /* The mask tells the compiler that sums with it do not wrap. */
    line(out, "uint thread = local_index() & 0xffffu;");
    write_group(out, work);
    write_starts(out, work);
    for (port_index end = SOURCE; end < (work->round_trip ? PORT_COUNT : FILTER); end++) {
        const char *origin = NULL;
        for (int i = 0; i < work->nest.count; i++)
            if (has_start(work, &work->nest.loops[i]))
                origin = plus(out, origin,
                              times(out, "int64_t", phrase(out, "start%d", i),
                                    work->nest.loops[i].stride[end]));
        line(out, "int64_t %s_origin = %s;", port_names[end], origin ? origin : "0l");
    }
    if (work->ports[SOURCE].memory.load)
        write_first_site(out, work, SOURCE);
    if (work->ports[TARGET].memory.store)
        write_first_site(out, work, TARGET);
}

/* The number made of the lanes' digits from `first` up to `end`. */
static const char *lane_digits(const cursor *at, int first, int end)
{
    int below = 1, size = 1;
    for (int i = 0; i < end; i++)
        *(i < first ? &below : &size) *= at->plan->digits[at->now->lanes[i]].size;
    const char *value = below > 1 ? phrase(at->out, "lane / %du", below) : "lane";
    if (end < at->now->lane_count)
        value = phrase(at->out, "rem(%s, %du)", value, size);
    return phrase(at->out, "int(%s)", value);
}

const char *lane_sum(const cursor *at, const char *type, const int64_t weights[MAX_DIGITS])
{
    const phase *now = at->now;
    const char *sum = NULL;
    for (int first = 0, end; first < now->lane_count; first = end) {
        int64_t weight = weights[now->lanes[first]], next = weight;
        for (end = first; end < now->lane_count && weights[now->lanes[end]] == next; end++)
            next *= at->plan->digits[now->lanes[end]].size;
        if (weight)
            sum = plus(at->out, sum, times(at->out, type, lane_digits(at, first, end), weight));
    }
    return sum;
}

const char *lane_position(const cursor *at, int loop_index, domain in)
{
    int64_t weights[MAX_DIGITS] = {0};
    for (int i = 0; i < at->plan->digit_count; i++)
        if (at->plan->digits[i].loop == loop_index)
            weights[i] = at->plan->digits[i].weight[in];
    return lane_sum(at, "int", weights);
}

const char *position(const cursor *at, int loop_index, domain in)
{
    const char *sum = lane_position(at, loop_index, in);
    if (register_loop(at) == loop_index)
        sum = plus(at->out, sum,
                   times(at->out, "int", "r", at->plan->digits[at->now->digit].weight[in]));
    return or_zero(at->out, sum, "int");
}

/* The loop of the slowest digit over the threads, if it is ragged; else -1. The lanes past its end
 * are simply the last ones. */
static int ragged_tail(const tile *plan, const phase *now)
{
    int index = now->lane_count ? plan->digits[now->lanes[now->lane_count - 1]].loop : -1;
    return index >= 0 && is_ragged(plan->work, &plan->work->nest.loops[index]) ? index : -1;
}

static bool needs_clamp(const cursor *at, int loop_index)
{
    const pass *work = at->plan->work;
    return at->use != FOR_STORES && is_ragged(work, &work->nest.loops[loop_index]) &&
           (at->use != FOR_LOADS || loop_index != ragged_tail(at->plan, at->now));
}

/* A lane past the end of the batch stands in for the last one inside. */
static const char *clamped_position(const cursor *at, int loop_index, domain in)
{
    const char *value = lane_position(at, loop_index, in);
    return needs_clamp(at, loop_index) ? phrase(at->out, "min(%s, last%d)", value, loop_index)
                                       : value;
}

static const char *loop_index_of(const cursor *at, int loop_index, domain in)
{
    const pass *work = at->plan->work;
    const char *inside = clamped_position(at, loop_index, in);
    if (inside && at->out->wide)
        inside = widened(at->out, inside);
    if (!has_start(work, &work->nest.loops[loop_index]))
        return inside;
    return plus(at->out, phrase(at->out, "start%d", loop_index), inside);
}

const char *batch_index(const cursor *at, int loop_index)
{
    return loop_index_of(at, loop_index, TIME);
}

cursor open_slots(writer *out, const tile *plan, int phase_index, slot_use use)
{
    const phase *now = &plan->phases[phase_index];
    const loop_nest *nest = &plan->work->nest;
    cursor at = {out, plan, now, use, phrase(out, "v%d[slot]", phase_index - now->stays)};
    open_unrolled(out, "slot", now->slots);
    line(out, "uint lane = thread + uint(slot) * %du;", plan->threads);
    int tail = use == FOR_ARITHMETIC ? -1 : ragged_tail(plan, now);
    const char *end = NULL, *busy = NULL;
    if (tail >= 0) {
        end =
            phrase(out, "uint(last%d + 1) * %du", tail, now->butterflies / nest->loops[tail].width);
        busy = phrase(out, "lane < %s", end);
    } else if (now->butterflies % plan->threads) {
        end = phrase(out, "%du", now->butterflies);
        busy = phrase(out, "(slot < %d || lane < %s)", now->slots - 1, end);
    }
    if (busy && use == FOR_LOADS)
        line(out, "lane = %s ? lane : %s - 1u;", busy, end);
    for (int i = 0; i < nest->count; i++)
        if (is_ragged(plan->work, &nest->loops[i]) && i != tail)
            at.live =
                both(out, at.live, phrase(out, "%s <= last%d", lane_position(&at, i, TIME), i));
    const char *guard = use == FOR_LOADS    ? NULL
                        : use == FOR_STORES ? both(out, busy, at.live)
                                            : busy;
    if ((at.guarded = guard != NULL))
        open_block(out, "if (%s)", guard);
    return at;
}

void close_slots(const cursor *at)
{
    if (at->guarded)
        close_block(at->out);
    close_block(at->out);
}

site slot_site(const cursor *at, port_index end)
{
    writer *out = at->out;
    const pass *work = at->plan->work;
    domain in = domain_at(work, end);
    site made = {port_names[end], &work->ports[end].memory, .fixed = end == FILTER};
    const char *offset = phrase(out, "%s_origin", made.name);
    int64_t weights[MAX_DIGITS] = {0};
    for (int i = 0; i < at->plan->digit_count; i++) {
        const digit *one = &at->plan->digits[i];
        const loop *its = &work->nest.loops[one->loop];
        if (needs_clamp(at, one->loop))
            offset =
                plus(out, offset,
                     times(out, "int64_t", clamped_position(at, one->loop, in), its->stride[end]));
        else
            weights[i] = its->stride[end] * one->weight[in];
    }
    made.at = let(out, "int64_t", "at", "%s", plus(out, offset, lane_sum(at, "int64_t", weights)));

    for (int axis = 0; axis < MAX_AXES; axis++) {
        made.limit[axis] = axis_limit(&work->nest, end, axis);
        if (!needs_index(&work->nest, &work->ports[end], end, axis))
            continue;
        const char *index = NULL;
        for (int i = 0; i < work->nest.count; i++) {
            const loop *one = &work->nest.loops[i];
            if (one->axis == axis)
                index = plus(out, index,
                             times(out, out->index, loop_index_of(at, i, in), one->weight[end]));
        }
        made.index[axis] = index ? let(out, out->index, "n", "%s", index) : index_literal(out, 0);
    }
    return made;
}

site register_site(const cursor *at, port_index end, site first)
{
    if (at->now->digit < 0)
        return first;
    const digit *one = &at->plan->digits[at->now->digit];
    const loop *its = &at->plan->work->nest.loops[one->loop];
    int64_t step = its->weight[end] * one->weight[domain_at(at->plan->work, end)];
    writer *out = at->out;
    first.at =
        plus(out, first.at, times(out, "int64_t", "r", step * first.memory->strides[its->axis]));
    if (first.index[its->axis])
        first.index[its->axis] = let(out, out->index, "n", "%s + %s", first.index[its->axis],
                                     times(out, out->index, "r", step));
    first.stepped_axis = its->axis;
    first.step = step;
    first.steps = one->size;
    return first;
}
