/* Kernels that place their own threads, and take from the engine only its tables and scalars. */
#include "ops/engine/plan.h"

static const char skeleton[] = "void main()\n{\n$ACCESS\n$LINES\n}\n";

uint32_t most_group_threads(const op_call *call)
{
    return plan_most_threads(op_device(call));
}

gpu_status run_groups(op_call *call, const op_job *job, uint32_t threads, uint64_t groups_x,
                      uint64_t groups_y)
{
    if (groups_x == 0 || groups_y == 0)
        return GPU_OK;
    op_job spaceless = *job;
    spaceless.space = &(const gpu_tensor){0};
    job_plan plan;
    plan_axes(&plan, op_device(call), &spaceless, ~0u, false);
    plan_packs(&plan, 1);
    plan.form.skeleton = skeleton;
    plan.form.threads = (uint16_t)threads;
    plan.form.items = 1;
    plan.groups[0] = groups_x;
    plan.groups[1] = groups_y;
    return plan_launch(call, &plan);
}
