/* Kernels that share out their own work, and take only tables and scalars from the engine. */
#include "ops/engine/plan.h"

static const char skeleton[] = "void main()\n{\n$ACCESS\n{\n$LINES\n}\n}\n";

gpu_status run_groups(op_call *call, const op_job *job, int64_t groups, int threads)
{
    if (groups == 0)
        return GPU_OK;
    job_plan plan;
    plan_axes(&plan, op_device(call), job, ~0u, false);
    plan_packs(&plan, 1);
    plan.form.skeleton = skeleton;
    plan.form.items = 1;
    plan.form.threads = (uint16_t)MIN((uint32_t)threads, plan_most_threads(op_device(call)));
    plan.groups[0] = (uint64_t)groups;
    return plan_launch(call, &plan);
}
