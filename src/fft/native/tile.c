#include "fft/native/tile.h"

#include <string.h>

#define FULL_RUN 256
/* With more groups than this on a core, one more or less matters little, and the compiler's own
 * choice of registers is the better one. */
#define MOST_HINTED_GROUPS 4
/* A stage's table of twiddles that is larger than this would crowd the cache. */
#define SMALL_TABLE_BYTES 2048

static void add_digit(tile *plan, int owner, int size)
{
    int earlier = 1;
    for (int i = 0; i < plan->digit_count; i++)
        if (plan->digits[i].loop == owner)
            earlier *= plan->digits[i].size;
    int later = plan->work->nest.loops[owner].width / earlier / size;
    plan->digits[plan->digit_count++] = (digit){owner, size, {later, earlier}};
}

static void add_stages(tile *plan, const schedule *stages, int owner, int first, int end)
{
    for (int i = 0, seen = 0; i < stages->stage_count; i++)
        if (stages->stages[i].loop == owner && seen++ >= first && seen <= end)
            add_digit(plan, owner, stages->stages[i].radix);
}

/* The stages are the first digits. Those of the innermost loop go in the middle, so that its points
 * lie across the threads while they load and store. Packing is the exception: it treats frequency
 * zero apart, which is cheap only if that is always in the same register. */
static void list_digits(tile *plan, const schedule *stages)
{
    const pass *work = plan->work;
    const loop_nest *nest = &work->nest;
    int order[MAX_LOOPS], outermost = -1, count = 0;
    order_loops(nest, SOURCE, order);
    for (int i = 0; i < nest->count; i++)
        if (nest->loops[order[i]].transformed)
            outermost = order[i];
    for (int i = 0; i < stages->stage_count; i++)
        count += stages->stages[i].loop == outermost;
    int leading = count > 1 ? outermost : -1;
    if (work->reversed && nest->packed >= 0)
        leading = nest->packed;
    add_stages(plan, stages, leading, 0, 1);
    for (int i = 0; i < nest->count; i++)
        add_stages(plan, stages, order[i], order[i] == leading, MAX_STAGES);
    for (int i = 0; i < nest->count; i++)
        if (!nest->loops[i].transformed && nest->loops[i].width > 1)
            add_digit(plan, i, nest->loops[i].width);
}

static uint64_t step_at(const tile *plan, int index, port_index end)
{
    const digit *one = &plan->digits[index];
    return magnitude(plan->work->nest.loops[one->loop].stride[end]) *
           (uint64_t)one->weight[domain_at(plan->work, end)];
}

/* Orders the lanes as the points lie at a port. The digits from `pending` to `stage_count` are yet
 * to be transformed, and go last: then neighbouring threads use the same twiddles. */
static phase arrange(const tile *plan, int in_registers, port_index end, int pending,
                     int stage_count)
{
    phase made = {.digit = in_registers,
                  .radix = in_registers < 0 ? 1 : plan->digits[in_registers].size};
    made.butterflies = plan->points / made.radix;
    made.slots = (made.butterflies - 1) / plan->threads + 1;
    uint64_t keys[MAX_DIGITS];
    for (int index = 0; index < plan->digit_count; index++) {
        if (index == in_registers)
            continue;
        uint64_t key = step_at(plan, index, end);
        if (index >= pending && index < stage_count)
            key = UINT64_MAX - (uint64_t)index;
        else if (!key && end != FILTER)
            key = INT64_MAX;
        int at = made.lane_count++;
        for (; at > 0 && keys[at - 1] > key; at--) {
            keys[at] = keys[at - 1];
            made.lanes[at] = made.lanes[at - 1];
        }
        keys[at] = key;
        made.lanes[at] = index;
    }
    return made;
}

static phase arrange_at(const tile *plan, int in_registers, port_index end)
{
    return arrange(plan, in_registers, end, 0, 0);
}

/* The bytes that neighbouring threads reach in one piece, given the finest step at that port. */
static uint64_t run_bytes(const tile *plan, const phase *one, port_index end, uint64_t finest)
{
    uint64_t run = finest;
    for (int i = 0; i < one->lane_count && run < FULL_RUN * finest; i++) {
        uint64_t step = step_at(plan, one->lanes[i], end);
        if (!step || step > run + run / 2)
            break;
        run = step * (uint64_t)plan->digits[one->lanes[i]].size;
    }
    return run * (uint64_t)plan->work->nest.element_bytes[end];
}

/* A phase whose threads would reach memory in shorter runs than this gets a phase beside it that
 * only moves data. The less a tile has to compute, the sooner that pays. */
static int shortest_run(const machine *device, const tile *plan)
{
    if (device->style.staging)
        return device->style.staging;
    const pass *work = plan->work;
    return work->round_trip ? 32 : plan->stage_count > 2 || work->nest.packed >= 0 ? 64 : 128;
}

static bool needs_staging(const machine *device, const tile *plan, const phase *one, port_index end)
{
    phase staging = arrange_at(plan, -1, end);
    if (plan->work->rader_prime || !staging.lane_count)
        return plan->work->rader_prime;
    uint64_t finest = step_at(plan, staging.lanes[0], end), run = run_bytes(plan, one, end, finest);
    return run < (uint64_t)shortest_run(device, plan) &&
           run_bytes(plan, &staging, end, finest) >= 2 * run;
}

static phase *add_phase(tile *plan, phase added)
{
    plan->phases[plan->phase_count] = added;
    return &plan->phases[plan->phase_count++];
}

static void list_phases(const machine *device, tile *plan, int stage_count)
{
    const pass *work = plan->work;
    port_index far_end = work->round_trip ? FILTER : TARGET;
    phase first = arrange_at(plan, stage_count ? 0 : -1, SOURCE);
    /* With no stages, the first phase already only moves data. */
    bool staged = stage_count > 0 && needs_staging(device, plan, &first, SOURCE);
    bool packs = work->nest.packed >= 0 && work->reversed;
    if (staged || packs)
        add_phase(plan, staged ? arrange_at(plan, -1, SOURCE) : first)->permuted =
            work->rader_prime;
    for (int stage = 0; stage < MAX(stage_count, 1); stage++) {
        bool loads = stage == 0 && (!staged || stage_count > 1);
        phase *one =
            add_phase(plan, loads ? first : arrange(plan, stage, far_end, stage, stage_count));
        one->outward = stage_count > 0;
        one->mirrored = packs && stage == 0;
        one->stays = one->mirrored && !staged;
    }
    phase *last = &plan->phases[plan->phase_count - 1];
    last->centre = work->round_trip;
    last->homeward = work->round_trip && stage_count > 0;
    for (int stage = stage_count - 2; work->round_trip && stage >= 0; stage--) {
        last = add_phase(plan, stage ? arrange(plan, stage, FILTER, stage, stage_count)
                                     : arrange_at(plan, 0, TARGET));
        last->homeward = true;
    }

    bool unpacks = work->nest.packed >= 0 && !work->reversed;
    if (needs_staging(device, plan, last, TARGET)) {
        last = add_phase(plan, arrange_at(plan, -1, TARGET));
        last->permuted = work->rader_prime;
    } else if (unpacks) {
        last = add_phase(plan, *last);
        last->outward = false;
        last->stays = true;
    }
    last->mirrored |= unpacks;
}

void plan_tile(const machine *device, const pass *work, tile *out)
{
    schedule stages = choose_schedule(device, &work->nest, work->round_trip, work->nest.traffic, 1);
    memset(out, 0, sizeof *out);
    out->work = work;
    out->points = tile_points(&work->nest);
    out->threads = stages.threads;
    out->resident_groups = stages.resident_groups;
    out->stage_count = stages.stage_count;
    list_digits(out, &stages);
    list_phases(device, out, stages.stage_count);

    const native_style *style = &device->style;
    out->largest_table = !style->twiddles       ? SMALL_TABLE_BYTES / device->value_bytes
                         : style->twiddles == 1 ? out->points
                                                : 0;
    out->by_parts = style->exchange ? style->exchange == 2 : !device->roomy;
    out->by_parts |= out->points * device->value_bytes > device->shared_bytes;
    int element_bytes = device->value_bytes / (out->by_parts ? 2 : 1);
    for (int reader = 1; reader < out->phase_count; reader++) {
        plan_exchange(out, reader, element_bytes, device->shared_bytes / element_bytes);
        out->shared_elements = MAX(out->shared_elements, out->phases[reader].arrival.size);
    }
    if (style->registers ? style->registers == 2 : out->resident_groups > MOST_HINTED_GROUPS)
        out->resident_groups = 0;
}
