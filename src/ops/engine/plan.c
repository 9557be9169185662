/* Laying a job's operands over few axes, and choosing how wide their accesses are. */
#include "ops/engine/plan.h"

#include <string.h>

/* With more folds than this, loading an operand again in each can crash NVIDIA's Vulkan compiler.
 */
#define MOST_RELOADS 2

static void describe_type(operand_form *form, const job_operand *given)
{
    gpu_dtype dtype = given->view->dtype;
    size_t size = gpu_dtype_size(dtype);
    if (given->raw) {
        form->part = size == 1 ? GPU_U8 : size == 2 ? GPU_U16 : GPU_U32;
        form->parts = (uint8_t)ceil_div(size, sizeof(uint32_t));
    } else {
        form->part = (uint8_t)dtype_part(dtype);
        form->parts = dtype_is_complex(dtype) ? 2 : 1;
    }
}

static bool reaches_far(const gpu_tensor *view)
{
    uint64_t reach = 0;
    for (int axis = 0; axis < view->rank && tensor_count(view); axis++)
        reach += MAX(magnitude(view->strides[axis]), 1) * (uint64_t)(view->shape[axis] - 1);
    return reach >= NARROW_LIMIT;
}

static void describe_operand(kernel_form *kernel, const op_job *job, int index)
{
    const job_operand *given = &job->operands[index];
    operand_form *form = &kernel->operands[index];
    form->name = given->name;
    form->role = (uint8_t)given->role;
    if (!given->view) {
        form->otherwise = given->otherwise;
        return;
    }
    describe_type(form, given);
    for (int other = 0; given->picked_by && other < index; other++)
        if (strcmp(job->operands[other].name, given->picked_by) == 0)
            form->picked_by = (uint8_t)(other + 1);
    form->quiet = given->quiet;
    form->table_rank = given->role & ROLE_TABLE ? (uint8_t)given->view->rank : 0;
    kernel->reports |= form->picked_by && !form->quiet;
    kernel->f64 |= form->part == GPU_F64;
    kernel->narrow |= form->part == GPU_F16 || form->part == GPU_BF16;
    kernel->wide |= reaches_far(given->view);
}

static void describe_job(kernel_form *form, const gpu_device *device, const op_job *job)
{
    memcpy(form->sources, job->sources, sizeof form->sources);
    form->kernel = job->kernel;
    form->per_pack = job->per_pack;
    form->reports = job->reports_indices;
    form->wide = device->wide_indices || tensor_count(job_space(job)) >= NARROW_LIMIT;
    while (form->operand_count < MAX_OPERANDS && job->operands[form->operand_count].name)
        describe_operand(form, job, form->operand_count++);
    for (int i = 0; i < MAX_SCALARS && job->scalars[i].name; i++, form->scalar_count++) {
        form->scalar_names[i] = job->scalars[i].name;
        form->scalar_kinds[i] = (uint8_t)job->scalars[i].kind;
        form->wide |= job->scalars[i].kind == SCALAR_INDEX &&
                      magnitude((int64_t)job->scalars[i].bits) >= NARROW_LIMIT;
    }
    form->narrow &= !form->f64;
}

static plan_axis axis_of_space(const job_plan *plan, int axis)
{
    const gpu_tensor *space = job_space(plan->job);
    plan_axis made = {space->shape[axis]};
    for (int i = 0; i < plan->form.operand_count; i++) {
        const job_operand *given = &plan->job->operands[i];
        if (!given->view || given->role & ROLE_TABLE)
            continue;
        int own = axis - (space->rank - given->view->rank);
        if (own >= 0 && given->view->shape[own] > 1 && !(given->picked_by && own == given->axis))
            made.strides[i] = given->view->strides[own];
    }
    return made;
}

/* The one with the most bytes; of equals an output, since scattered stores cost more than loads. */
static int find_leader(const job_plan *plan)
{
    int leader = 0;
    uint64_t most = 0;
    for (int i = 0; i < plan->form.operand_count; i++) {
        const operand_form *form = &plan->form.operands[i];
        const gpu_tensor *view = plan->job->operands[i].view;
        if (!is_walked(form) || form->picked_by)
            continue;
        uint64_t weight = element_size(form);
        for (int axis = 0; axis < view->rank; axis++)
            weight *= view->strides[axis] ? (uint64_t)view->shape[axis] : 1;
        weight += form->role & ROLE_WRITE ? 1 : 0;
        leader = weight > most ? i : leader;
        most = MAX(most, weight);
    }
    return leader;
}

/* An axis along which the leader repeats sorts last. */
static bool is_faster(const job_plan *plan, const plan_axis *a, const plan_axis *b)
{
    return magnitude(a->strides[plan->leader]) - 1 < magnitude(b->strides[plan->leader]) - 1;
}

static bool continues(const job_plan *plan, const plan_axis *inner, const plan_axis *outer)
{
    /* Unsigned, since a step past the last element may wrap. */
    for (int i = 0; i < plan->form.operand_count; i++)
        if ((uint64_t)outer->strides[i] != (uint64_t)inner->strides[i] * (uint64_t)inner->length)
            return false;
    return true;
}

static void add_axes(job_plan *plan, unsigned mask, bool in_order)
{
    const gpu_tensor *space = job_space(plan->job);
    plan_axis *axes = plan->axes + plan->form.rank;
    int count = 0, last = 0;
    for (int axis = space->rank - 1; axis >= 0; axis--) {
        if (!(mask >> axis & 1) || space->shape[axis] == 1)
            continue;
        plan_axis added = axis_of_space(plan, axis);
        int at = count++;
        for (; !in_order && at > 0 && is_faster(plan, &added, &axes[at - 1]); at--)
            axes[at] = axes[at - 1];
        axes[at] = added;
    }
    if (count == 0 || view_count(space, mask) == 0) {
        axes[0] = (plan_axis){view_count(space, mask)};
        count = 1;
    }
    for (int axis = 1; axis < count; axis++) {
        if (continues(plan, &axes[last], &axes[axis]))
            axes[last].length *= axes[axis].length;
        else
            axes[++last] = axes[axis];
    }
    plan->form.rank += (uint8_t)(last + 1);
}

void plan_axes(job_plan *plan, const gpu_device *device, const op_job *job, unsigned inner,
               bool in_order)
{
    memset(plan, 0, sizeof *plan);
    plan->job = job;
    describe_job(&plan->form, device, job);
    plan->leader = find_leader(plan);
    add_axes(plan, inner, in_order);
    plan->form.inner_rank = plan->form.rank;
    /* A map has no other axes, which it says with a full mask. */
    plan->form.has_rows = inner != ~0u;
    if (plan->form.has_rows)
        add_axes(plan, ~inner, false);
}

static pack_access access_of(const job_plan *plan, int index, int width)
{
    const operand_form *form = &plan->form.operands[index];
    const job_operand *given = &plan->job->operands[index];
    if (form->picked_by && plan->axes[0].strides[form->picked_by - 1] != 0)
        return ACCESS_APART;
    if (plan->axes[0].strides[index] == 0)
        return form->role & ROLE_WRITE ? ACCESS_APART : ACCESS_SAME;
    size_t size = form->role & ROLE_POSITION ? 1 : element_size(form);
    bool aligned = plan->axes[0].strides[index] == 1 && size * (size_t)width <= WIDEST_ACCESS &&
                   given->view->offset % (size * (size_t)width) == 0 &&
                   (!form->picked_by || given->view->strides[given->axis] % width == 0);
    for (int axis = 1; axis < plan->form.rank; axis++)
        aligned = aligned && plan->axes[axis].strides[index] % width == 0;
    return aligned ? ACCESS_TOGETHER : ACCESS_APART;
}

/* That of the widest type that is contiguous, if the leader's accesses can be so wide. */
static int choose_width(const job_plan *plan, int widest)
{
    size_t largest = 1;
    for (int i = 0; i < plan->form.operand_count; i++)
        if (is_walked(&plan->form.operands[i]) && plan->axes[0].strides[i] == 1)
            largest = MAX(largest, element_size(&plan->form.operands[i]));
    int width = MIN(widest, (int)(WIDEST_ACCESS / largest));
    while (plan->axes[0].length % width)
        width /= 2;
    if (!is_walked(&plan->form.operands[plan->leader]) ||
        access_of(plan, plan->leader, width) != ACCESS_TOGETHER)
        return 1;
    for (int i = 0; plan->job->per_pack && i < plan->form.operand_count; i++)
        if (plan->form.operands[i].role & ROLE_POSITION &&
            access_of(plan, i, width) == ACCESS_APART)
            return 1;
    return width;
}

void plan_packs(job_plan *plan, int widest)
{
    kernel_form *kernel = &plan->form;
    kernel->width = (uint8_t)choose_width(plan, widest);
    for (int axis = 0; axis < kernel->rank; axis++)
        plan->extents[axis] = plan->axes[axis].length / (axis ? 1 : kernel->width);
    /* What many rows share, such as weights, comes from the cache when it is needed. */
    bool holds_all =
        plan_extent(plan, kernel->inner_rank, kernel->rank) == 1 || plan->job->folds > MOST_RELOADS;
    for (int i = 0; i < kernel->operand_count; i++) {
        operand_form *form = &kernel->operands[i];
        if (!form->parts || form->role & ROLE_TABLE)
            continue;
        form->access =
            kernel->width > 1 ? (uint8_t)access_of(plan, i, kernel->width) : ACCESS_APART;
        for (int axis = 0; axis < kernel->rank; axis++)
            form->moving |= (uint16_t)((plan->axes[axis].strides[i] != 0) << axis);
        form->held = holds_all || form->moving >> kernel->inner_rank || i == plan->leader;
        if (form->picked_by)
            form->held = kernel->operands[form->picked_by - 1].held = true;
    }
}

int64_t plan_extent(const job_plan *plan, int first, int end)
{
    int64_t product = 1;
    for (int axis = first; axis < end; axis++)
        product *= plan->extents[axis];
    return product;
}

void plan_setting(job_plan *plan, const char *name, int64_t value)
{
    form_setting *setting = plan->form.settings;
    while (setting->name && strcmp(setting->name, name) != 0)
        setting++;
    setting->name = name;
    setting->value = value;
}

void plan_value(job_plan *plan, const char *name, int64_t value)
{
    plan_count *count = plan->counts;
    while (count->name && strcmp(count->name, name) != 0)
        count++;
    *count = (plan_count){name, value};
}
