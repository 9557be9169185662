#include "fft/native/schedule.h"

#include "fft/native/butterfly.h"
#include "fft/native/cost.h"

#include <math.h>

/* Larger radices leave too few registers for the rest. */
#define MOST_BUTTERFLY_BYTES 320
#define USUAL_THREAD_BYTES 128
#define USUAL_SHORTEST_RUN 64

typedef struct radix_list {
    int count;
    int radices[MAX_STAGES];
} radix_list;

/* The first `count` radices, in falling order and none above `most`, that multiply to `length`. As
 * the smallest are tried first, they are the most even. */
static bool split_length(int length, int count, int most,
                         int *radices) /* NOLINT(misc-no-recursion) */
{
    if (count == 1) {
        radices[0] = length;
        return length <= most;
    }
    for (int radix = 2; radix <= most; radix++) {
        int64_t reach = radix;
        for (int i = 1; i < count && reach < length; i++)
            reach *= radix;
        if (reach >= length && length % radix == 0 && length > radix &&
            split_length(length / radix, count - 1, radix, radices + 1)) {
            radices[0] = radix;
            return true;
        }
    }
    return false;
}

/* The fewest radices up to `most`, after any prime factors beyond it. */
static radix_list choose_radices(int length, int most)
{
    radix_list list = {0};
    for (int prime; (prime = (int)largest_factor(length)) > most; length /= prime)
        list.radices[list.count++] = prime;
    int count = length > 1;
    while (count && !split_length(length, count, most, list.radices + list.count))
        count++;
    list.count += count;
    return list;
}

/* Returns the largest radix up to `most`. */
static int add_stages(schedule *list, int owner, int length, int most)
{
    radix_list found = choose_radices(length, most);
    int largest = 1;
    for (int i = 0; i < found.count; i++) {
        list->stages[list->stage_count].loop = owner;
        list->stages[list->stage_count++].radix = found.radices[i];
        if (found.radices[i] <= most)
            largest = MAX(largest, found.radices[i]);
    }
    return largest;
}

static int fill_radices(const machine *device, const loop_nest *nest, int nested, int most,
                        schedule *list)
{
    const native_style *style = &device->style;
    *list = (schedule){.nested_prime = nested,
                       .shortest_run = style->staging ? style->staging : USUAL_SHORTEST_RUN,
                       .exchange = style->exchange ? (exchange_way)style->exchange
                                   : device->roomy ? WHOLE_VALUES
                                                   : BY_PARTS};
    int largest = 1, waiting = nested;
    for (int i = 0; i < nest->count; i++) {
        if (!nest->loops[i].transformed)
            continue;
        int length = (int)nest->loops[i].length;
        bool has_prime = waiting && length % waiting == 0;
        int found = add_stages(list, i, has_prime ? length / nested : length, most);
        largest = MAX(largest, found);
        if (has_prime) {
            list->stages[list->stage_count].loop = i;
            list->stages[list->stage_count++].radix = nested;
            waiting = 0;
        }
    }
    int inner = nested ? add_stages(list, INNER_LOOP, nest->loops[INNER_LOOP].width, most) : 1;
    return MAX(largest, inner);
}

int list_radices(const machine *device, const loop_nest *nest, int nested,
                 schedule lists[MAX_SCHEDULES])
{
    static const int limits[MAX_SCHEDULES] = {8, 12, 16, 20, 25, MAX_RADIX};
    if (device->style.points) {
        fill_radices(device, nest, nested, MAX(MIN(device->style.points, MAX_RADIX), 4), lists);
        return 1;
    }
    int count = 0, earlier = 0;
    for (int i = 0; i < MAX_SCHEDULES && limits[i] * device->value_bytes <= MOST_BUTTERFLY_BYTES;
         i++) {
        int largest = fill_radices(device, nest, nested, limits[i], &lists[count]);
        count += largest != earlier;
        earlier = largest;
    }
    return count;
}

/* The points that a thread holds by rule: its largest butterfly's, and enough to keep loads in
 * flight. */
static int points_to_hold(const machine *device, const tile *plan)
{
    if (device->style.points)
        return MAX(MIN(device->style.points, MAX_RADIX), 4);
    int held = USUAL_THREAD_BYTES / device->value_bytes;
    for (int i = 0; i < plan->phase_count; i++)
        if (plan->phases[i].radix <= MAX_RADIX)
            held = MAX(held, plan->phases[i].radix);
    return held;
}

/* Each candidate keeps every thread busy in one of the phases. */
double choose_threads(const machine *device, pass *work, bool hasty)
{
    tile plan;
    outline_tile(device, work, &plan);
    int usual = points_to_hold(device, &plan), tried[3 * MAX_PHASES], count = 0;
    const int holdings[] = {usual, usual / 2, 2 * usual};
    int ways = hasty || device->style.points                            ? 1
               : 2 * usual * device->value_bytes > MOST_BUTTERFLY_BYTES ? 2
                                                                        : 3;
    double least = INFINITY;
    for (int way = 0; way < ways; way++) {
        for (const phase *one = plan.phases; one < plan.phases + plan.phase_count; one++) {
            int slots = MAX(MAX(holdings[way] / one->radix, 1),
                            (one->butterflies - 1) / device->threads + 1);
            int threads = tried[count] = (one->butterflies - 1) / slots + 1, seen = 0;
            while (tried[seen] != threads)
                seen++;
            if (seen < count || (one->digit < 0 && plan.stage_count))
                continue;
            count++;
            set_threads(&plan, threads);
            double time = estimate_time(device, &plan);
            work->stages.threads = time < least ? threads : work->stages.threads;
            least = MIN(least, time);
        }
    }
    return least;
}

/* Keeps the pass's schedule if it is quicker than the best, and else goes back to that. */
static void try_change(const machine *device, pass *work, schedule *best, double *least)
{
    double time = choose_threads(device, work, false);
    if (time < *least) {
        *least = time;
        *best = work->stages;
    }
    work->stages = *best;
}

double refine_schedule(const machine *device, pass *work, double time)
{
    static const int shortest_runs[] = {1, USUAL_SHORTEST_RUN / 2, 2 * USUAL_SHORTEST_RUN};
    schedule best = work->stages;
    for (size_t i = 0; i < COUNT_OF(shortest_runs) && !device->style.staging; i++) {
        work->stages.shortest_run = shortest_runs[i];
        try_change(device, work, &best, &time);
    }
    for (exchange_way way = WHOLE_VALUES;
         way <= BY_HALVES_OF_PARTS && !device->roomy && !device->style.exchange; way++) {
        work->stages.exchange = way;
        try_change(device, work, &best, &time);
    }
    return time;
}
