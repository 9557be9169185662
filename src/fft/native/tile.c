#include "fft/native/tile.h"

#include "fft/native/butterfly.h"
#include "fft/native/cost.h"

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
    plan->digits[plan->digit_count++] =
        (digit){owner, size, {later, earlier}, size <= MAX_PRIME ? butterfly_work(size) : 0};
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
static void list_digits(tile *plan)
{
    const pass *work = plan->work;
    const schedule *stages = &work->stages;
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
    plan->stage_count = plan->digit_count;
    plan->nested = -1;
    for (int i = 0; i < plan->stage_count; i++)
        if (plan->digits[i].size == stages->nested_prime && plan->digits[i].weight[TIME] == 1)
            plan->nested = i;
    for (int i = 0; i < nest->count; i++)
        if (!nest->loops[i].transformed && nest->loops[i].width > 1)
            add_digit(plan, i, nest->loops[i].width);
    plan->first_inner = plan->digit_count;
    add_stages(plan, stages, INNER_LOOP, 0, MAX_STAGES);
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
    uint64_t keys[MAX_DIGITS];
    for (int index = 0; index < plan->first_inner; index++) {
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

/* The same from the finest step that the tile has there. */
static uint64_t lane_run(const tile *plan, const phase *one, port_index end)
{
    uint64_t finest = UINT64_MAX;
    for (int i = 0; i < plan->first_inner; i++)
        finest = MIN(finest, step_at(plan, i, end) - 1);
    return finest == UINT64_MAX ? FULL_RUN : run_bytes(plan, one, end, finest + 1);
}

/* A phase whose threads would reach memory in short runs gets one beside it that only moves data.
 */
static bool needs_staging(const tile *plan, const phase *one, port_index end)
{
    uint64_t run = lane_run(plan, one, end);
    if (run >= (uint64_t)plan->work->stages.shortest_run)
        return false;
    phase staging = arrange_at(plan, -1, end);
    return lane_run(plan, &staging, end) >= 2 * run;
}

static void measure_lanes(tile *plan, const phase *one, port_index end)
{
    uint64_t run = MIN(lane_run(plan, one, end), FULL_RUN), gap = FULL_RUN;
    for (int i = 0; i < one->lane_count; i++) {
        uint64_t step =
            step_at(plan, one->lanes[i], end) * (uint64_t)plan->work->nest.element_bytes[end];
        gap = step > run ? MIN(gap, step) : gap;
    }
    plan->lane_runs[end] = (int)run;
    plan->lane_gaps[end] = (int)gap;
}

static phase *add_phase(tile *plan, phase added)
{
    plan->phases[plan->phase_count] = added;
    return &plan->phases[plan->phase_count++];
}

/* The tile's other digits are the fastest, so that neighbouring threads look up the same entries
 * and meet different banks, however Rader's algorithm scatters the points. */
static phase arrange_inner(const tile *plan, const phase *outer, int stage)
{
    phase made = {.digit = stage, .radix = plan->digits[stage].size, .inner = true};
    for (int i = 0; i < outer->lane_count; i++)
        if (outer->lanes[i] != plan->nested)
            made.lanes[made.lane_count++] = outer->lanes[i];
    for (int index = plan->first_inner; index < stage; index++)
        made.lanes[made.lane_count++] = index;
    for (int index = plan->digit_count - 1; index > stage; index--)
        made.lanes[made.lane_count++] = index;
    made.butterflies = plan->points / plan->digits[plan->nested].size *
                       plan->work->nest.loops[INNER_LOOP].width / made.radix;
    return made;
}

static void add_inner_phases(tile *plan)
{
    phase outer = arrange_at(plan, -1, TARGET);
    int centre = plan->digit_count - 1;
    for (int step = plan->first_inner; step <= 2 * centre - plan->first_inner; step++) {
        phase *one = add_phase(plan, arrange_inner(plan, &outer, MIN(step, 2 * centre - step)));
        one->outward = step <= centre;
        one->centre = step == centre;
        one->homeward = step >= centre;
    }
}

static void add_outward_phases(tile *plan)
{
    const pass *work = plan->work;
    port_index far_end = work->round_trip ? FILTER : TARGET;
    int stage_count = plan->stage_count;
    phase first = arrange_at(plan, stage_count && plan->nested != 0 ? 0 : -1, SOURCE);
    bool staged = first.digit >= 0 && needs_staging(plan, &first, SOURCE);
    bool packs = work->nest.packed >= 0 && work->reversed;
    if (staged || packs)
        add_phase(plan, staged ? arrange_at(plan, -1, SOURCE) : first);
    for (int stage = 0; stage < MAX(stage_count, 1); stage++) {
        if (stage == 0 || stage != plan->nested) {
            bool loads = stage == 0 && (!staged || stage_count > 1);
            phase *one =
                add_phase(plan, loads ? first : arrange(plan, stage, far_end, stage, stage_count));
            one->outward = one->digit >= 0;
            one->mirrored = packs && stage == 0;
            one->stays = one->mirrored && !staged;
        }
        if (stage == plan->nested)
            add_inner_phases(plan);
    }
}

static void list_phases(tile *plan)
{
    const pass *work = plan->work;
    int stage_count = plan->stage_count;
    add_outward_phases(plan);
    phase *last = &plan->phases[plan->phase_count - 1];
    last->centre |= work->round_trip;
    last->homeward |= work->round_trip && stage_count > 0;
    for (int stage = stage_count - 2; work->round_trip && stage >= 0; stage--) {
        last = add_phase(plan, stage ? arrange(plan, stage, FILTER, stage, stage_count)
                                     : arrange_at(plan, 0, TARGET));
        last->homeward = true;
    }

    bool unpacks = work->nest.packed >= 0 && !work->reversed;
    if (last->inner || needs_staging(plan, last, TARGET)) {
        last = add_phase(plan, arrange_at(plan, -1, TARGET));
    } else if (unpacks) {
        last = add_phase(plan, *last);
        last->outward = false;
        last->stays = true;
    }
    last->mirrored |= unpacks;
    measure_lanes(plan, plan->phases, SOURCE);
    measure_lanes(plan, last, TARGET);
}

void outline_tile(const machine *device, const pass *work, tile *out)
{
    const native_style *style = &device->style;
    out->work = work;
    out->points = tile_points(&work->nest);
    out->digit_count = out->phase_count = 0;
    list_digits(out);
    list_phases(out);
    out->largest_table = !style->twiddles       ? SMALL_TABLE_BYTES / device->value_bytes
                         : style->twiddles == 1 ? device->max_points
                                                : 0;
    out->most_points = 0;
    for (const phase *one = out->phases; one < out->phases + out->phase_count; one++)
        out->most_points = MAX(out->most_points, one->butterflies * one->radix);
    out->by_parts = work->stages.exchange != WHOLE_VALUES;
    out->by_parts |= with_gaps(out->most_points) * device->value_bytes > device->shared_bytes;
}

int exchanged_bytes(const machine *device, const tile *plan)
{
    return device->value_bytes / (plan->by_parts ? 2 : 1);
}

int count_chunks(const machine *device, const tile *plan, int points)
{
    int size = with_gaps(points) * exchanged_bytes(device, plan);
    return MAX((size - 1) / device->shared_bytes + 1,
               plan->work->stages.exchange == BY_HALVES_OF_PARTS ? 2 : 1);
}

void set_threads(tile *plan, int threads)
{
    plan->threads = threads;
    for (phase *one = plan->phases; one < plan->phases + plan->phase_count; one++)
        one->slots = (one->butterflies - 1) / threads + 1;
}

void plan_tile(const machine *device, const pass *work, tile *out)
{
    outline_tile(device, work, out);
    set_threads(out, work->stages.threads);
    out->shared_elements = 0;
    for (int reader = 1; reader < out->phase_count; reader++) {
        plan_exchange(device, out, reader);
        out->shared_elements = MAX(out->shared_elements, out->phases[reader].arrival.size);
    }
    out->resident_groups = groups_in_registers(device, out);
    int hint = device->style.registers;
    if (hint ? hint == 2 : out->resident_groups > MOST_HINTED_GROUPS)
        out->resident_groups = 0;
}
