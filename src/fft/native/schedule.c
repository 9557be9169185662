#include "fft/native/schedule.h"

#include "fft/native/butterfly.h"

#include <math.h>

/* The model of a core. Its figures were fitted on an H100, and are only ever used to compare. */
#define CORE_REGISTERS 65536
#define CORE_THREADS 2048
#define THREAD_REGISTERS 255
#define WARP 32
/* What a core's groups share, unless the device is roomy. */
#define CORE_SHARED_BYTES (72 * 1024)
/* In instructions for each point: a stage's twiddles and exchange, what exchanging by parts adds,
 * packing a real axis, and what a core can run in the time that its share of memory takes to copy a
 * point. */
#define STAGE_WORK 12.0
#define PARTS_WORK 8.0
#define PACKING_WORK 22.0
#define COPY_WORK 180.0
/* Which chunk holds a computed address is known only at run time, so every load is made in every
 * round. */
#define COMPUTED_CHUNKS_FACTOR 2.5
/* Larger radices leave too few registers for the rest. */
#define MOST_BUTTERFLY_BYTES 320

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

/* How many groups fit a core, with `held` values in each thread. Sets `spilled` to the registers
 * that a thread lacks. */
static int count_resident(const machine *device, int threads, int held, int *spilled)
{
    int data = held * device->value_bytes / 4, lanes = (int)round_up((uint64_t)threads, WARP);
    int wanted = (int)round_up((uint64_t)data + 24 + (uint64_t)data / 4, 8);
    /* Each quarter of a core has its own registers. */
    int warps = 4 * (CORE_REGISTERS / 4 / WARP / MIN(wanted, THREAD_REGISTERS));
    int allowed =
        MIN(CORE_REGISTERS / (int)round_up((uint64_t)threads, 4 * WARP), THREAD_REGISTERS);
    *spilled = MAX(data + 24 - allowed, 0);
    return MAX(MIN(warps * WARP, CORE_THREADS) / lanes, 1);
}

static void price(const machine *device, const loop_nest *nest, bool round_trip, double moving,
                  double idle, schedule *plan)
{
    int points = tile_points(nest), threads = plan->threads, held = (points - 1) / threads + 1,
        spilled;
    int lanes = (int)round_up((uint64_t)threads, WARP);
    double work = nest->packed >= 0 ? PACKING_WORK : 0;
    for (int i = 0; i < plan->stage_count; i++) {
        int radix = plan->stages[i].radix, butterflies = points / radix;
        int slots = (butterflies - 1) / threads + 1;
        double busy = (double)round_up((uint64_t)butterflies, WARP) / butterflies;
        double waiting = (double)slots * lanes / butterflies;
        work += (butterfly_work(radix) + STAGE_WORK + (device->roomy ? 0 : PARTS_WORK)) *
                (0.6 * busy + 0.4 * waiting);
        /* A prime's outputs need all its inputs, to the last. */
        held = MAX(held,
                   slots * radix + (radix > 16 && smallest_factor(radix) == radix ? radix / 2 : 0));
    }
    /* Some of the mirrors are held beside them. */
    held += nest->packed >= 0 ? held / 4 : 0;
    /* Values that wait for a later chunk keep their registers meanwhile. */
    if (points * device->value_bytes / 2 > device->shared_bytes) {
        held += held / 4;
        moving *= nest->packed >= 0 || nest->permuted ? COMPUTED_CHUNKS_FACTOR : 1.05;
        work *= nest->permuted ? COMPUTED_CHUNKS_FACTOR : 1;
    }
    int groups = plan->resident_groups = count_resident(device, threads, held, &spilled);
    if (!device->roomy)
        groups = MAX(MIN(groups, CORE_SHARED_BYTES / (points * device->value_bytes / 2)), 1);

    /* A group that loads or waits at a barrier leaves its core to the others, if there are any. */
    double efficiency = groups == 1 ? 0.55 : groups == 2 ? 0.78 : groups == 3 ? 0.92 : 1;
    double sparseness = 1.0 / (groups * lanes);
    double computing = work * (round_trip ? 2 : 1) * idle * (1 + spilled / 16.0) *
                       (1 + 64 * sparseness) / (COPY_WORK * efficiency);
    moving *= 1 + (device->roomy ? 16 : 96) * sparseness;
    double longer = MAX(moving, computing), shorter = MIN(moving, computing);
    plan->cost = longer + 0.15 * shorter * shorter / longer;
}

static void choose_threads(const machine *device, const loop_nest *nest, int held, bool round_trip,
                           double moving, double idle, schedule *plan)
{
    schedule trial = *plan;
    plan->cost = INFINITY;
    for (int i = 0; i < MAX(trial.stage_count, 1); i++) {
        int radix = trial.stage_count ? trial.stages[i].radix : 1,
            butterflies = tile_points(nest) / radix;
        if (i > 0 && radix == trial.stages[i - 1].radix)
            continue;
        int slots = MAX(MAX(held / radix, 1), (butterflies - 1) / device->threads + 1);
        trial.threads = (butterflies - 1) / slots + 1;
        price(device, nest, round_trip, moving, idle, &trial);
        if (trial.cost < plan->cost)
            *plan = trial;
    }
}

schedule choose_schedule(const machine *device, const loop_nest *nest, bool round_trip,
                         double moving, double idle)
{
    static const int largest_radices[] = {8, 12, 16, 20, 25, MAX_RADIX};
    schedule best = {.cost = INFINITY};
    int forced = device->style.points, earlier_largest = 0;
    for (size_t try = 0; try < (forced ? 1 : COUNT_OF(largest_radices)); try++) {
        int most = forced ? MAX(MIN(forced, MAX_RADIX), 4) : largest_radices[try], largest = 1;
        /* A permuted phase works out an address for each point, which takes registers too. */
        if (!forced &&
            (most * device->value_bytes > MOST_BUTTERFLY_BYTES || (nest->permuted && most > 16)))
            break;
        schedule trial = {0};
        for (int i = 0; i < nest->count; i++) {
            if (!nest->loops[i].transformed)
                continue;
            radix_list list = choose_radices(nest->loops[i].width, most);
            for (int stage = 0; stage < list.count; stage++) {
                trial.stages[trial.stage_count].loop = i;
                trial.stages[trial.stage_count++].radix = list.radices[stage];
                if (list.radices[stage] <= most)
                    largest = MAX(largest, list.radices[stage]);
            }
        }
        if (largest == earlier_largest)
            continue;
        earlier_largest = largest;
        int held = forced ? most : MAX(largest, 128 / device->value_bytes);
        choose_threads(device, nest, held, round_trip, moving, idle, &trial);
        if (trial.cost < best.cost)
            best = trial;
    }
    return best;
}
