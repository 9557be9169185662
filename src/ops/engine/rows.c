/* Folds and scans over rows. shaders/engine/rows.glsl describes the ways in which they run. */
#include "ops/engine/plan.h"

/* Rows are cut into parts until there are this many groups, which fills any device. As it does not
 * depend on the device, nor does the order of a sum. */
#define WANTED_GROUPS 2048
/* A part is worth its launch of merging, and bounds a thread's work. */
#define FEWEST_TURNS 4
#define MOST_TURNS 256
#define SLOT_BYTES 24

extern const char rows_text[];

typedef struct row_layout {
    int team, spacing;
    int64_t rows, turns, parts; /* The turns are those of one part. */
} row_layout;

static int power_of_two_from(int64_t least, int most)
{
    int power = 1;
    while (power < least && power < most)
        power *= 2;
    return power;
}

static int64_t divide_up(int64_t value, int64_t divisor)
{
    return (value + divisor - 1) / divisor;
}

/* Whether the leader is denser from row to row than along one. */
static bool lies_across(const job_plan *plan)
{
    const plan_axis *along = &plan->axes[0], *across = &plan->axes[plan->form.inner_rank];
    return magnitude(across->strides[plan->leader]) - 1 <
           magnitude(along->strides[plan->leader]) - 1;
}

static void lay_out_along(job_plan *plan, int most_threads, bool is_scan, row_layout *layout)
{
    kernel_form *form = &plan->form;
    plan_packs(plan, plan->job->heavy ? 1 : WIDEST_ACCESS);
    int64_t packs = plan_extent(plan, 0, form->inner_rank);
    int items = form->width == 1 ? 8 : form->width > 8 ? 2 : is_scan ? 1 : 4;
    items = plan->job->heavy ? 1 : items;
    int usual_threads = MIN(256, most_threads);
    /* A few threads side by side read whole sectors even of a short row. */
    layout->team = power_of_two_from(MAX(divide_up(packs, items), MIN(packs, 4)), most_threads);
    if (packs > (int64_t)layout->team * items)
        layout->team = usual_threads;
    layout->spacing = 1;
    form->threads = (uint16_t)MAX(layout->team, MIN(layout->team <= 4 ? 256 : 128, most_threads));
    form->items = (uint8_t)MAX(MIN(items, divide_up(packs, layout->team)), 1);
}

static void lay_out_across(job_plan *plan, int most_threads, row_layout *layout)
{
    kernel_form *form = &plan->form;
    plan_packs(plan, 1);
    int64_t packs = plan_extent(plan, 0, form->inner_rank);
    int size = (int)element_size(&form->operands[plan->leader]);
    int items = plan->job->heavy ? 1 : size < 4 ? 16 : 8;
    form->threads = (uint16_t)MIN(256, most_threads);
    int side_by_side = power_of_two_from(layout->rows, MIN(128 / size, form->threads));
    layout->team = power_of_two_from(divide_up(packs, items), form->threads / side_by_side);
    layout->spacing = form->threads / layout->team;
    form->items = (uint8_t)power_of_two_from(divide_up(packs, layout->team), items);
}

static void cut_into_parts(const job_plan *plan, row_layout *layout)
{
    const kernel_form *form = &plan->form;
    int64_t turns =
        divide_up(plan_extent(plan, 0, form->inner_rank), (int64_t)layout->team * form->items);
    int64_t groups = divide_up(layout->rows, form->threads / layout->team);
    /* Parts cost launches, and a scan a second read, so enough whole rows are left whole. */
    int64_t wanted = groups >= WANTED_GROUPS / 4 ? 1 : divide_up(WANTED_GROUPS, groups);
    layout->turns = MIN(MAX(divide_up(turns, wanted), FEWEST_TURNS), MOST_TURNS);
    layout->parts = MAX(divide_up(turns, layout->turns), 1);
    layout->turns = MIN(turns, layout->turns);
}

static gpu_status launch_stage(op_call *call, job_plan *plan, const row_layout *layout, int stage)
{
    plan_setting(plan, "TEAM", layout->team);
    plan_setting(plan, "SPACING", layout->spacing);
    plan_value(plan, "stage", stage);
    plan->groups[0] = (uint64_t)divide_up(layout->rows, plan->form.threads / layout->team);
    return plan_launch(call, plan);
}

static gpu_status launch_merging(op_call *call, const job_plan *of_parts, const row_layout *layout,
                                 int stage)
{
    job_plan plan = *of_parts;
    plan.form.threads = (uint16_t)MIN(256, plan_most_threads(op_device(call)));
    plan.form.items = 1;
    plan.groups[1] = 1;
    plan_setting(&plan, "MERGING", 1);
    row_layout merging = {layout->parts > 128 ? plan.form.threads : 16, 1, layout->rows};
    return launch_stage(call, &plan, &merging, stage);
}

static bool writes_elements(const kernel_form *form)
{
    for (int i = 0; i < form->operand_count; i++)
        if (form->operands[i].parts &&
            (form->operands[i].role & (ROLE_WRITE | ROLE_ROW)) == ROLE_WRITE)
            return true;
    return false;
}

static gpu_status launch_parts(op_call *call, job_plan *plan, const row_layout *layout, int folds,
                               bool is_scan)
{
    uint64_t scratch_before = call->scratch_used;
    gpu_tensor slots = SCRATCH(call, GPU_U8, folds, layout->rows, layout->parts + 1, SLOT_BYTES);
    plan->partials = view_location(&slots);
    for (int stage = 0; stage < folds; stage++) {
        GPU_TRY(launch_stage(call, plan, layout, stage));
        GPU_TRY(launch_merging(call, plan, layout, stage));
    }
    call->scratch_used = scratch_before;
    return is_scan || folds == 0 || writes_elements(&plan->form)
               ? launch_stage(call, plan, layout, folds)
               : GPU_OK;
}

static gpu_status run(op_call *call, const op_job *job, bool is_scan)
{
    const gpu_tensor *space = job_space(job);
    row_layout layout = {.rows = view_count(space, ~job->folded)};
    if (layout.rows == 0)
        return GPU_OK;
    job_plan plan;
    plan_axes(&plan, op_device(call), job, job->folded & every_axis(space), is_scan);
    int most_threads = (int)plan_most_threads(op_device(call));
    if (is_walked(&plan.form.operands[plan.leader]) && lies_across(&plan))
        lay_out_across(&plan, most_threads, &layout);
    else
        lay_out_along(&plan, most_threads, is_scan, &layout);
    cut_into_parts(&plan, &layout);

    int folds = is_scan ? 1 : job->folds;
    plan.form.skeleton = rows_text;
    plan.form.wide |= layout.rows >= NARROW_LIMIT;
    plan.groups[1] = (uint64_t)layout.parts;
    plan_setting(&plan, "ORDERED", is_scan ? 1 + job->reversed : 0);
    plan_setting(&plan, "RESIDENT", layout.turns == 1);
    plan_setting(&plan, "EMPTY", layout.turns == 0);
    plan_setting(&plan, "MERGING", 0);
    plan_setting(&plan, "FOLDS", folds);
    plan_value(&plan, "rows", layout.rows);
    plan_value(&plan, "packs", plan_extent(&plan, 0, plan.form.inner_rank));
    plan_value(&plan, "turns", layout.turns);
    plan_value(&plan, "parts", layout.parts);
    return layout.parts == 1 ? launch_stage(call, &plan, &layout, 0)
                             : launch_parts(call, &plan, &layout, folds, is_scan);
}

gpu_status run_rows(op_call *call, const op_job *job)
{
    return run(call, job, false);
}

gpu_status run_scan(op_call *call, const op_job *job)
{
    return run(call, job, true);
}
