/* Groups and packed nibbles, as other views of a job's operands. */
#include "ops/quantize/codes.h"

#include <inttypes.h>

gpu_status expect_codes_for(const op_call *call, const gpu_tensor *codes, const gpu_tensor *values)
{
    if (!(TYPE(codes->dtype) & NIBBLE_CODES))
        return expect_like(call, codes, values);
    GPU_TRY(expect_rank(call, values, 1, GPU_MAX_RANK));
    int64_t length = values->shape[values->rank - 1];
    if (length % 2)
        return op_refuse(call, "%s has rows of %" PRId64 "; they must be even, as %s is %s",
                         op_name_of(call, values), length, op_name_of(call, codes),
                         gpu_dtype_name(codes->dtype));
    return expect_like(call, codes, VIEW(view_slice(values, values->rank - 1, 0, length / 2, 1)));
}

/* Unless `axis` is negative, of one index on that alone. */
static gpu_status run_split(op_call *call, op_job job, int64_t groups, int axis, int64_t index)
{
    gpu_tensor views[MAX_OPERANDS];
    for (int i = 0; job.operands[i].name; i++) {
        const gpu_tensor *whole = job.operands[i].view;
        if (!whole)
            continue;
        gpu_tensor view =
            axis < 0 ? *whole : view_remove(VIEW(view_slice(whole, axis, index, 1, 1)), axis);
        views[i] = view_split(&view, view.rank - 1, view.shape[view.rank - 1] / groups);
        job.operands[i].view = &views[i];
    }
    return run_map(call, &job);
}

gpu_status run_in_groups(op_call *call, const op_job *job, int64_t groups)
{
    const gpu_tensor *space = job->operands[0].view;
    if (groups <= 1 || groups == space->shape[space->rank - 1])
        return run_map(call, job);
    if (space->rank < GPU_MAX_RANK)
        return run_split(call, *job, groups, -1, 0);
    /* There is no room for another axis, so the shortest gives way to a launch for each index. */
    int shortest = 0;
    for (int axis = 1; axis < space->rank - 1; axis++)
        shortest = space->shape[axis] < space->shape[shortest] ? axis : shortest;
    for (int64_t index = 0; index < space->shape[shortest]; index++)
        GPU_TRY(run_split(call, *job, groups, shortest, index));
    return GPU_OK;
}

static gpu_status run_as_it_is(op_call *call, const op_job *job, int64_t groups)
{
    return job->folds ? run_rows(call, job) : run_in_groups(call, job, groups);
}

/* Each two neighbours as one complex number, if they lie so; which keeps their accesses wide. */
static bool view_pairs(const gpu_tensor *values, gpu_tensor *pairs)
{
    static const gpu_dtype paired[] = {
        [GPU_F16] = GPU_C32, [GPU_BF16] = GPU_CBF16, [GPU_F32] = GPU_C64, [GPU_F64] = GPU_C128};
    int last = values->rank - 1;
    *pairs = *values;
    pairs->dtype = paired[values->dtype];
    pairs->shape[last] /= 2;
    bool fits = values->strides[last] == 1 && values->offset % gpu_dtype_size(pairs->dtype) == 0;
    for (int axis = 0; axis < last; axis++) {
        fits = fits && (values->shape[axis] == 1 || values->strides[axis] % 2 == 0);
        pairs->strides[axis] /= 2;
    }
    return fits;
}

/* With a byte for each nibble, in scratch. */
static gpu_status run_unpacked(op_call *call, op_job job, int64_t groups)
{
    const gpu_tensor *values = job.operands[0].view, *codes = job.operands[1].view;
    int last = codes->rank - 1;
    gpu_tensor unpacked = scratch_like(call, GPU_U8, values);
    gpu_tensor even = view_slice(&unpacked, last, 0, codes->shape[last], 2);
    gpu_tensor odd = view_slice(&unpacked, last, 1, codes->shape[last], 2);
    op_job packing = {.body = "q = (even & 15u) | odd << 4;",
                      .operands = {OUT(q, codes), IN(even, &even), IN(odd, &odd)}};
    op_job unpacking = {.body = "even = q & 15u; odd = q >> 4;",
                        .operands = {OUT(even, &even), OUT(odd, &odd), IN(q, codes)}};
    bool packs = job.operands[1].role & ROLE_WRITE;
    job.operands[1].view = &unpacked;
    GPU_TRY(packs ? GPU_OK : run_map(call, &unpacking));
    GPU_TRY(run_as_it_is(call, &job, groups));
    return packs ? run_map(call, &packing) : GPU_OK;
}

gpu_status run_coded(op_call *call, op_job job, int64_t groups)
{
    const gpu_tensor *codes = job.operands[1].view;
    if (!(TYPE(codes->dtype) & NIBBLE_CODES))
        return run_as_it_is(call, &job, groups);
    gpu_tensor pairs;
    bool bytes_straddle_groups = groups > 1 && codes->shape[codes->rank - 1] % groups;
    if (bytes_straddle_groups || !view_pairs(job.operands[0].view, &pairs))
        return run_unpacked(call, job, groups);
    job.operands[0].view = &pairs;
    job.defines = "PAIRED=1";
    return run_as_it_is(call, &job, groups);
}
