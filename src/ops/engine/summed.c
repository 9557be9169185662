/* Outputs that undo a broadcast, as the gradients of broadcast inputs do. */
#include "ops/engine/job.h"

#include <string.h>

#define BODY_BYTES 1024

static unsigned broadcast_axes(const gpu_tensor *view, const gpu_tensor *space)
{
    unsigned axes = 0;
    for (int axis = 0, own = view->rank - space->rank; axis < space->rank; axis++, own++)
        if ((own < 0 ? 1 : view->shape[own]) != space->shape[axis])
            axes |= 1u << axis;
    return axes;
}

static gpu_status run_sum(op_call *call, op_job job, const summed_output *output, unsigned axes)
{
    char body[BODY_BYTES];
    snprintf(body, sizeof body, "SUM(summed, %s) result0 = summed;", output->formula);
    job_add(&job, (job_operand)ROW_OUT(result0, output->view));
    job.body = body;
    job.folded = axes;
    job.folds = 1;
    return run_rows(call, &job);
}

gpu_status run_summed(op_call *call, const op_job *job, const summed_output *outputs, int count)
{
    static const char *const names[] = {"result0", "result1", "result2"};
    op_job whole = *job;
    char body[BODY_BYTES] = "";
    for (int i = 0; i < count && i < (int)COUNT_OF(names); i++) {
        if (!outputs[i].view)
            continue;
        unsigned axes = broadcast_axes(outputs[i].view, job->space);
        if (axes) {
            GPU_TRY(run_sum(call, *job, &outputs[i], axes));
            continue;
        }
        job_add(&whole, (job_operand){names[i], ROLE_WRITE, outputs[i].view});
        size_t used = strlen(body);
        snprintf(body + used, sizeof body - used, "%s = %s; ", names[i], outputs[i].formula);
    }
    whole.body = body;
    return *body ? run_map(call, &whole) : GPU_OK;
}
