/* A pass takes as long as the slower of two things, or longer where they are close: the memory, and
 * the cores. A core takes the time to issue its instructions, and what its groups wait for their
 * loads and barriers, which is the less the more of them it holds at once. */
#include "fft/native/cost.h"

#include "fft/factors.h"
#include "fft/native/figures.h"

#include <math.h>

#define CORE_REGISTERS 65536
#define CORE_THREADS 2048
#define CORE_GROUPS 32
#define THREAD_REGISTERS 255
#define SPARE_REGISTERS 24
#define SECTOR_BYTES 32
#define LINE_BYTES 128
/* Rows that lie further apart than this are each in a page of their own. */
#define FAR_BYTES (128 * KIB)

static const figures *figures_of(const machine *device)
{
    return device->roomy ? &roomy_figures : &tight_figures;
}

/* The larger of the two, and more the closer they are and the lower the `sharpness`. */
static double soft_max(double a, double b, double sharpness)
{
    double larger = MAX(a, b);
    return larger * pow(1 + pow(MIN(a, b) / larger, sharpness), 1 / sharpness);
}

/* A pass that moves its data fills more of the cache than one that works in place. */
static double streaming_time(const machine *device, double size, bool moves)
{
    const figures *model = figures_of(device);
    double kib = size / device->cores / KIB;
    double excess = kib * (moves ? 2 : 1) / model->cached_kib;
    double cached = 1 / (1 + excess * excess * excess * excess);
    return kib * (model->memory_time * (1 - cached) + model->cache_time * cached);
}

double copy_time(const machine *device, double size)
{
    return figures_of(device)->launch_time + streaming_time(device, size, false);
}

static bool sorts(const loop_nest *nest)
{
    for (int i = 0; i < nest->count; i++)
        if (nest->loops[i].weight[SOURCE] != nest->loops[i].weight[TARGET] && i != nest->packed)
            return true;
    return false;
}

/* What short runs add at a port, as a share of the time of long ones. */
static double run_loss(const figures *model, const loop_nest *nest, port_index end)
{
    int64_t run = nest->run_bytes[end];
    if (run >= LONG_RUN_BYTES)
        return 0;
    bool aligned = true, far = false;
    for (const loop *one = nest->loops; one < nest->loops + nest->count; one++) {
        int64_t step = (int64_t)magnitude(one->stride[end]) * nest->element_bytes[end];
        int64_t apart = step > run ? step : one->width < one->length ? step * one->width : 0;
        aligned = aligned && apart % SECTOR_BYTES == 0;
        far |= one->width > 1 && step >= (int64_t)FAR_BYTES;
    }
    /* In place, the rest of a sector that is partly written is still in the cache. */
    double straddling = end == SOURCE ? model->straddled_load
                        : sorts(nest) ? model->straddled_sort
                                      : model->straddled_store;
    double pieces = (double)SECTOR_BYTES / (double)run;
    return pieces * ((end == SOURCE ? model->short_load : model->short_store) +
                     model->far_run * far + straddling * !aligned) +
           model->part_of_sector * MAX(pieces - 1, 0);
}

/* And what it adds that a warp takes such a run in several pieces. */
static double lane_loss(const figures *model, const tile *plan, port_index end)
{
    double whole = (double)MIN(plan->work->nest.run_bytes[end], (int64_t)2 * LINE_BYTES);
    double pieces = SECTOR_BYTES * MAX(1.0 / plan->lane_runs[end] - 1 / whole, 0);
    /* The cache takes each piece of a sector as a store of its own. */
    double split = end == TARGET ? MAX((double)SECTOR_BYTES / plan->lane_runs[end] - 1, 0) : 0;
    return pieces * (end == SOURCE ? model->scattered_load : model->scattered_store) +
           split * model->split_store;
}

static double nest_time(const machine *device, const loop_nest *nest)
{
    double size = device->value_bytes * nest->traffic;
    for (int i = 0; i < nest->count; i++)
        size *= (double)nest->loops[i].length;
    return streaming_time(device, size, nest->moves);
}

static double run_losses(const figures *model, const loop_nest *nest)
{
    return run_loss(model, nest, SOURCE) + run_loss(model, nest, TARGET);
}

double least_time(const machine *device, const loop_nest *nest)
{
    const figures *model = figures_of(device);
    return model->launch_time + nest_time(device, nest) * (1 + run_losses(model, nest));
}

static int data_registers(const machine *device, const tile *plan)
{
    int held = 0;
    for (const phase *one = plan->phases; one < plan->phases + plan->phase_count; one++) {
        int own = one->slots * one->radix;
        /* A prime's outputs need all its inputs, to the last. */
        own += one->radix > 16 && smallest_factor(one->radix) == one->radix ? one->radix / 2 : 0;
        /* Points that wait for a later chunk keep their registers, and so do some mirrors; all of
         * them, if they arrive in chunks. */
        bool chunked = count_chunks(device, plan, one->butterflies * one->radix) > 1;
        held = MAX(held, own + own / 4 * (chunked + one->mirrored * (chunked ? 4 : 1)));
    }
    return held * device->value_bytes / 4;
}

static int count_warps(const machine *device, int threads)
{
    return (threads - 1) / device->lanes + 1;
}

static int groups_holding(const machine *device, int data, int threads)
{
    int wanted =
        MIN((int)round_up((uint64_t)data + data / 4 + SPARE_REGISTERS, 8), THREAD_REGISTERS);
    /* Each quarter of a core has its own registers. */
    int warps =
        MIN(4 * (CORE_REGISTERS / 4 / device->lanes / wanted), CORE_THREADS / device->lanes);
    return MAX(MIN(warps / count_warps(device, threads), CORE_GROUPS), 1);
}

int groups_in_registers(const machine *device, const tile *plan)
{
    return groups_holding(device, data_registers(device, plan), plan->threads);
}

/* This and the next two give instructions for each point. */
static double arithmetic(const figures *model, const tile *plan, const phase *one)
{
    double work =
        (plan->work->reversed ? model->packing_work : model->unpacking_work) * one->mirrored;
    if (one->digit < 0)
        return work;
    double stage =
        plan->digits[one->digit].work * (one->radix & (one->radix - 1) ? model->odd_factor : 1) +
        model->twiddle_work * (plan->digits[one->digit].weight[TIME] > 1);
    return work + stage * (one->outward + one->homeward);
}

static double exchange_work(const machine *device, const tile *plan, const phase *one,
                            const phase *other)
{
    const figures *model = figures_of(device);
    bool crossing = one->inner != other->inner;
    double work = (device->f64 ? model->wide_exchange_work : model->exchange_work) +
                  model->parts_work * plan->by_parts;
    if (crossing && one->inner)
        work += (is_rader(plan->work) ? model->permuting_work : model->chirp_work);
    /* Which chunk holds a computed address is known only at run time, so each is tried. */
    bool computed = crossing || MAX(one, other)->mirrored || one->digit < 0 || other->digit < 0;
    return work + (count_chunks(device, plan, one->butterflies * one->radix) - 1) *
                      (computed ? model->computed_chunk_work : model->chunk_work);
}

static double transfer_work(const machine *device, const tile *plan, port_index end)
{
    const figures *model = figures_of(device);
    const loop_nest *nest = &plan->work->nest;
    /* The short runs of a warp's threads share lines, if they are close. */
    double spread = MIN(plan->lane_gaps[end], LINE_BYTES);
    double lines = MAX(spread / plan->lane_runs[end], 0.5) * device->value_bytes / 8;
    bool twiddled = false;
    for (int i = 0; i < nest->count; i++)
        twiddled |= nest->loops[i].twiddle_order != 0;
    return model->line_work * lines * (end == SOURCE) + model->layer_work * nest->indexed_layers +
           model->pass_twiddle_work * twiddled;
}

/* That one warp runs. */
static double count_instructions(const machine *device, const tile *plan)
{
    const figures *model = figures_of(device);
    const phase *last = plan->phases + plan->phase_count - 1;
    double serial = 0;
    for (const phase *one = plan->phases; one <= last; one++) {
        double work = arithmetic(model, plan, one) * (device->f64 ? model->f64_factor : 1);
        work += one == plan->phases ? transfer_work(device, plan, SOURCE)
                                    : exchange_work(device, plan, one, one - 1);
        work += one == last ? transfer_work(device, plan, TARGET)
                            : exchange_work(device, plan, one, one + 1);
        serial += (work * one->radix + model->digit_work * one->lane_count) * one->slots;
    }
    return serial;
}

static double count_resident(const machine *device, const tile *plan)
{
    int resident = groups_in_registers(device, plan);
    int points = with_gaps(plan->most_points);
    int shared =
        points * exchanged_bytes(device, plan) / count_chunks(device, plan, plan->most_points);
    double fitting = floor(figures_of(device)->core_shared_kib * KIB / (double)(shared + KIB));
    return plan->phase_count > 1 ? MIN(resident, MAX(fitting, 1)) : resident;
}

static double core_time(const machine *device, const tile *plan, double resident, double losses)
{
    const figures *model = figures_of(device);
    const loop_nest *nest = &plan->work->nest;
    double groups = 1;
    for (int i = 0; i < nest->count; i++)
        groups *= (double)ceil_div((uint64_t)nest->loops[i].length, (uint64_t)nest->loops[i].width);
    double turns = groups <= device->cores ? 1 : groups / device->cores + 1;

    int allowed =
        MIN(CORE_REGISTERS / (int)round_up((uint64_t)plan->threads, 4 * (uint64_t)device->lanes),
            THREAD_REGISTERS);
    double spilling =
        1 + model->spill_factor * MAX(data_registers(device, plan) + SPARE_REGISTERS - allowed, 0);

    double count = count_instructions(device, plan);
    double issuing = count * count_warps(device, plan->threads) * spilling * model->issue_time *
                     (1 + model->long_code * count);
    double tile_kib = plan->points * device->value_bytes * nest->traffic / KIB;
    double alone = model->barrier_time * (plan->phase_count - 1) * (1 + plan->by_parts) *
                       count_chunks(device, plan, plan->most_points) +
                   model->warp_time * count * spilling + model->unshared_issue * issuing +
                   tile_kib * (model->tile_time + model->lossy_tile_time * losses);
    return turns * (issuing + model->dispatch_time) + MAX(turns / resident, 1) * alone;
}

double estimate_time(const machine *device, const tile *plan)
{
    const figures *model = figures_of(device);
    double losses = run_losses(model, &plan->work->nest), resident = count_resident(device, plan);
    double sharpness = resident > 1 ? model->sharpness : model->lone_sharpness;
    double memory = nest_time(device, &plan->work->nest) *
                    (1 + losses + model->few_threads / (resident * plan->threads) +
                     lane_loss(model, plan, SOURCE) + lane_loss(model, plan, TARGET));
    return model->launch_time +
           soft_max(memory, core_time(device, plan, resident, losses), sharpness);
}
