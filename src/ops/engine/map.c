/* Maps: each element on its own. */
#include "ops/engine/plan.h"

/* Below this many elements there are threads to spare, and a launch costs more than the work. */
#define SMALL_MAP 65536
/* A tile whose sides are shorter than this is too empty to pay. */
#define SHORTEST_TILED_AXIS 16

extern const char map_text[];

/* An axis along which some operand is denser than along the leader's fastest; or 0. */
static int find_crossing_axis(const job_plan *plan)
{
    for (int i = 0; i < plan->form.operand_count; i++) {
        uint64_t step = magnitude(plan->axes[0].strides[i]);
        if (!is_walked(&plan->form.operands[i]) || step < SHORTEST_TILED_AXIS)
            continue;
        for (int axis = 1; axis < plan->form.rank; axis++)
            if (magnitude(plan->axes[axis].strides[i]) - 1 < step / SHORTEST_TILED_AXIS &&
                MIN(plan->axes[axis].length, plan->axes[0].length) >= SHORTEST_TILED_AXIS)
                return axis;
    }
    return 0;
}

static void plan_tiles(job_plan *plan)
{
    kernel_form *form = &plan->form;
    int run = form->width > 1 ? 4 : 8;
    form->items = plan->job->heavy ? 1 : 2;
    plan_setting(plan, "TILE_RUN", run);
    plan_value(plan, "packs", plan->extents[0]);
    plan_value(plan, "lines", plan->extents[1]);
    const uint64_t sides[] = {4 * (uint64_t)run,
                              (uint64_t)(form->threads / (4 * run) * form->items)};
    for (int axis = 0; axis < 2; axis++)
        plan->extents[axis] = (int64_t)ceil_div((uint64_t)plan->extents[axis], sides[axis]);
    plan->groups[0] = (uint64_t)plan_extent(plan, 0, form->rank);
}

static void plan_line(job_plan *plan, bool is_small)
{
    kernel_form *form = &plan->form;
    int64_t packs = plan_extent(plan, 0, form->rank);
    form->items = plan->job->heavy || is_small ? 1 : form->width > 2 ? 2 : 4;
    plan_setting(plan, "TILE_RUN", 0);
    plan_value(plan, "packs", packs);
    plan->groups[0] = ceil_div((uint64_t)packs, (uint64_t)form->threads * form->items);
}

static gpu_status launch_map(op_call *call, job_plan *plan, bool is_small)
{
    int crossing = is_small ? 0 : find_crossing_axis(plan);
    if (crossing) {
        plan_axis second = plan->axes[1];
        plan->axes[1] = plan->axes[crossing];
        plan->axes[crossing] = second;
    }
    plan_packs(plan, plan->job->heavy ? 1 : WIDEST_ACCESS);
    plan->form.skeleton = map_text;
    plan->form.threads = (uint16_t)MIN(crossing ? 256u : 128u, plan_most_threads(op_device(call)));
    if (crossing)
        plan_tiles(plan);
    else
        plan_line(plan, is_small);
    return plan_launch(call, plan);
}

/* The last few elements of a long line, which would otherwise keep all of it from wide accesses. */
static gpu_status launch_tail(op_call *call, const job_plan *whole, int64_t first)
{
    job_plan plan = *whole;
    for (int i = 0; i < plan.form.operand_count; i++)
        plan.skipped[i] = first * plan.axes[0].strides[i];
    plan.axes[0].length -= first;
    return launch_map(call, &plan, true);
}

static bool has_positions(const kernel_form *form)
{
    for (int i = 0; i < form->operand_count; i++)
        if (form->operands[i].role & ROLE_POSITION)
            return true;
    return false;
}

gpu_status run_map(op_call *call, const op_job *job)
{
    uint64_t count = tensor_count(job_space(job));
    if (count == 0)
        return GPU_OK;
    job_plan plan;
    plan_axes(&plan, op_device(call), job, ~0u, false);
    if (count >= SMALL_MAP && count % WIDEST_ACCESS && plan.form.rank == 1 &&
        !has_positions(&plan.form)) {
        int64_t most = (int64_t)(count - count % WIDEST_ACCESS);
        GPU_TRY(launch_tail(call, &plan, most));
        plan.axes[0].length = most;
    }
    return launch_map(call, &plan, count < SMALL_MAP);
}
